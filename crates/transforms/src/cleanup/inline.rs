//! `--inline`: replaces calls with copies of their callees.
//!
//! Callees are finished before their callers, and a call that would close a cycle stays.
//!
//! A private function with one call is the exception: it *waits* until its caller has reached its
//! final place. Otherwise a long chain of such functions would be copied once for each link.
//!
//! An *arena* is the `Ir` of one function or module.

mod body;
mod locations;
mod restricted;

use body::{Body, Refusal, Returned};
use hir_analysis::postorder;
use hir_core::interfaces::{Call, Callee, Function};
use hir_core::limits::recurse;
use hir_core::{
    ArenaId, HandleMap, HandleSet, Ir, Mapping, Name, Op, Result, SmallVec, Visibility,
};
use hir_pass::{Pass, PassContext, Pipeline, Scope, Snapshot};
use locations::CallSites;
use rayon::prelude::*;

use super::symbols;

/// A module may grow by this many times its ops, and `ALLOWANCE` more.
const GROWTH_FACTOR: usize = 8;
const ALLOWANCE: usize = 20_000;

hir_pass::define! {
    /// Replaces calls with the bodies of their functions, and erases the private functions that
    /// this leaves unused.
    pub struct Inline = "inline" {
        /// The passes to run on each function, before it is copied into others.
        default_pipeline: String = "canonicalize".into(),
        /// The most rounds of inlining. One is enough unless the pipeline turns up new calls.
        max_iterations: u32 = 4,
        /// Keep a call if its callee has more than this percentage of the caller's ops.
        inlining_threshold: Option<u64> = None,
    }
}

/// A function that has a body.
struct Entry<'m> {
    /// How many calls of the function there were before inlining.
    calls: usize,
    /// Whether the function is private, and its one call has not been inlined yet.
    is_waiting: bool,
    /// The body to copy, once the function is finished.
    body: Option<Body<'m>>,
}

type Functions<'m> = HandleMap<Name, Entry<'m>>;
type Calls = SmallVec<[DirectCall; 2]>;

/// A call that names its callee.
#[derive(Clone, Copy)]
struct DirectCall {
    op: Call,
    callee: Name,
}

/// A piece of the work on one function.
enum Step {
    Inline(DirectCall),
    ReplaceResults(Returned),
}

/// What is left to do after the body of a callee has been copied.
#[derive(Default)]
struct Inlined {
    /// The copied calls whose callees have been waiting for this one to reach its final place.
    released: Calls,
    returned: Option<Returned>,
}

/// Returns the direct calls in `ir`, in the order of the text.
fn direct_calls(ir: &Ir) -> Calls {
    let mut calls = Calls::new();
    for op in ir.root().walk(ir) {
        if let Some(op) = op.interface::<Call>(ir)
            && let Callee::Symbol(callee) = op.target(ir)
        {
            calls.push(DirectCall { op, callee });
        }
    }
    calls
}

/// Returns the name and the arena of `op`, if it is a function that has a body.
fn definition(ir: &Ir, op: Op) -> Option<(Name, &Ir)> {
    let arena = op.nested(ir)?;
    if op.interface::<Function>(ir)?.is_external(ir) {
        return None;
    }
    Some((op.symbol_name(ir)?, arena))
}

/// Returns the functions that have a body, and an order in which each comes after its callees,
/// except along a cycle.
fn callees_first<'m>(ir: &Ir) -> (Functions<'m>, Vec<(Name, ArenaId)>) {
    let all: Vec<_> = symbols::table_ops(ir)
        .filter_map(|op| definition(ir, op))
        .collect();
    let arenas: HandleMap<_, _> = all.iter().copied().collect();
    let mut call_counts: HandleMap<Name, usize> = HandleMap::default();
    let callees = |name| {
        let calls = direct_calls(arenas.get(&name)?);
        for call in &calls {
            *call_counts.entry(call.callee).or_default() += 1;
        }
        Some(calls.into_iter().map(|call| call.callee))
    };
    let names = postorder(all.iter().map(|&(name, _)| name), callees);

    let mut functions = Functions::default();
    let mut order = Vec::with_capacity(names.len());
    for name in names {
        let arena = arenas[&name];
        let calls = call_counts.get(&name).copied().unwrap_or(0);
        let is_private = arena.root().visibility(arena) == Visibility::Private;
        let entry = Entry {
            calls,
            is_waiting: is_private && calls == 1,
            body: None,
        };
        functions.insert(name, entry);
        order.push((name, arena.id()));
    }
    (functions, order)
}

fn run_pipeline(pipeline: &Pipeline, ir: &mut Ir, snapshot: &Snapshot) -> Result<()> {
    let mut context = PassContext::standalone(snapshot);
    for step in pipeline.steps() {
        step.pass.run(ir, &mut context)?;
    }
    Ok(())
}

impl Pass for Inline {
    fn scope(&self) -> Scope {
        Scope::Module
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let pipeline = Pipeline::parse(ir.context(), &self.default_pipeline).map_err(|error| {
            ir.root()
                .error(ir, format_args!("cannot be inlined: {}", error.diagnostic))
        })?;
        self.inline_in_table(ir, &pipeline, context)?;
        symbols::erase_unreachable(ir, |ir, op| definition(ir, op).is_some());
        Ok(())
    }
}

impl Inline {
    /// Inlines in the tables inside `ir`, and then in `ir` itself.
    fn inline_in_table(
        &self,
        ir: &mut Ir,
        pipeline: &Pipeline,
        context: &mut PassContext<'_>,
    ) -> Result<()> {
        let mut module_size = ir.op_count();
        for child in ir.children_mut() {
            module_size += child.op_count();
            if symbols::is_table(child) {
                recurse(|| self.inline_in_table(child, pipeline, context))?;
            }
        }

        let (functions, order) = callees_first(ir);
        let mut inliner = Inliner {
            pass: self,
            pipeline,
            context,
            functions,
            room: ALLOWANCE + GROWTH_FACTOR * module_size,
            call_sites: CallSites::default(),
            is_parallel: ir.is_worth_threads(),
        };
        inliner.run(borrow_arenas(ir, order))
    }
}

/// Returns the functions of `order`, each with its arena in place of the arena's id.
fn borrow_arenas(ir: &mut Ir, order: Vec<(Name, ArenaId)>) -> Vec<(Name, &mut Ir)> {
    let mut arenas: HandleMap<_, _> = ir.children_mut().map(|child| (child.id(), child)).collect();
    order
        .into_iter()
        .filter_map(|(name, id)| Some((name, arenas.remove(&id)?)))
        .collect()
}

/// The state of inlining in one module.
struct Inliner<'a, 'c, 'm> {
    pass: &'a Inline,
    /// The passes to run on a function after each round.
    pipeline: &'a Pipeline,
    context: &'a mut PassContext<'c>,
    functions: Functions<'m>,
    /// How many ops may still be added.
    room: usize,
    call_sites: CallSites,
    /// Whether the module is large enough to share out among threads.
    is_parallel: bool,
}

impl<'m> Inliner<'_, '_, 'm> {
    /// Finishes each function of `order`, in which callees come first.
    fn run(&mut self, mut order: Vec<(Name, &'m mut Ir)>) -> Result<()> {
        let names: Vec<_> = order.iter().map(|&(name, _)| name).collect();
        let rounds_done = self.run_independent_rounds(&mut order);
        for ((name, ir), first_round) in order.into_iter().zip(rounds_done) {
            self.finish(ir, name, first_round?)?;
        }

        // A function that is still waiting could not be inlined, so it is in its final place.
        for name in names.into_iter().rev() {
            let entry = self.entry(name);
            if std::mem::take(&mut entry.is_waiting)
                && let Some(body) = entry.body.take()
            {
                self.finish(body.ir, name, 0)?;
            }
        }
        Ok(())
    }

    /// Runs the first round of each function that has nothing to inline, and so depends on no
    /// other. Returns, for each function, how many rounds it has had.
    fn run_independent_rounds(&self, order: &mut [(Name, &mut Ir)]) -> Vec<Result<u32>> {
        let pipeline = self.pipeline;
        let snapshot = self.context.snapshot();
        let functions = &self.functions;
        let most_rounds = self.pass.max_iterations;
        let run_if_independent = |(name, ir): &mut (Name, &mut Ir)| {
            if most_rounds == 0 || !calls_to_inline(functions, ir, *name).is_empty() {
                return Ok(0);
            }
            run_pipeline(pipeline, ir, snapshot)?;
            Ok(1)
        };
        if self.is_parallel {
            order.par_iter_mut().map(run_if_independent).collect()
        } else {
            order.iter_mut().map(run_if_independent).collect()
        }
    }

    fn entry(&mut self, name: Name) -> &mut Entry<'m> {
        self.functions
            .get_mut(&name)
            .expect("only functions with a body are worked on")
    }

    /// Alternates between inlining into the function `name` and running the pipeline on it. Then
    /// makes its body available to its callers.
    fn finish(&mut self, ir: &'m mut Ir, name: Name, first_round: u32) -> Result<()> {
        let mut declined = HandleSet::default();
        for round in first_round..self.pass.max_iterations {
            let mut pending = calls_to_inline(&self.functions, ir, name);
            pending.retain(|call| !declined.contains(&*call.op));
            if round > 0 && pending.is_empty() {
                break;
            }

            self.inline_all(ir, pending);
            // Any other call that was copied with a body was declined there, or is recursive.
            declined.extend(direct_calls(ir).into_iter().map(|call| *call.op));
            run_pipeline(self.pipeline, ir, self.context.snapshot())?;
        }

        let entry = self.entry(name);
        if entry.calls > 0 {
            entry.body = Some(Body::new(ir));
        }
        Ok(())
    }

    /// Inlines `calls` in their order, each followed by the calls that it releases.
    ///
    /// The results of a call are replaced only after those that it releases. Otherwise, where each
    /// function of a chain returns what the next does, all uses so far would move along every link.
    fn inline_all(&mut self, ir: &mut Ir, calls: Calls) {
        let mut steps: Vec<_> = calls.into_iter().rev().map(Step::Inline).collect();
        // A detached block holds the calls whose results are yet to be replaced. Their ops do not
        // count towards the size of the caller.
        let mut aside = None;
        let mut ops_aside = 0;
        while let Some(step) = steps.pop() {
            let Inlined { released, returned } = match step {
                Step::Inline(call) => self.inline(ir, call, ir.op_count() - ops_aside),
                Step::ReplaceResults(returned) => {
                    returned.replace_results(ir);
                    ops_aside -= Returned::OPS;
                    continue;
                }
            };
            match returned {
                Some(returned) if released.is_empty() => returned.replace_results(ir),
                Some(returned) => {
                    let block = *aside.get_or_insert_with(|| ir.create_block());
                    returned.set_aside(ir, block);
                    ops_aside += Returned::OPS;
                    steps.push(Step::ReplaceResults(returned));
                }
                None => {}
            }
            steps.extend(released.into_iter().rev().map(Step::Inline));
        }
        if let Some(block) = aside {
            block.erase(ir);
        }
    }

    /// Inlines `call` in a function of `caller_size` ops, if that is allowed.
    fn inline(&mut self, ir: &mut Ir, call: DirectCall, caller_size: usize) -> Inlined {
        let callee = &self.functions[&call.callee];
        let body = match self.pass.plan(ir, call.op, callee, caller_size, self.room) {
            Ok(body) => body,
            Err(refusal) => {
                self.context
                    .declined(|| call.op.remark(ir, format_args!("not inlined: {refusal}")));
                return Inlined::default();
            }
        };
        self.context
            .did("calls inlined", || call.op.remark(ir, "inlined"));
        self.room -= body.size;
        let mut mapping = Mapping::new();
        let (source, returned) = body.replace_call(ir, call.op, &mut mapping, &mut self.call_sites);
        let mut released = Calls::new();
        if !callee.is_waiting {
            return Inlined { released, returned };
        }

        let inner_calls = direct_calls(source);
        self.entry(call.callee).is_waiting = false;
        for DirectCall { op, callee } in inner_calls {
            if self
                .functions
                .get(&callee)
                .is_some_and(|entry| entry.is_waiting)
                && let Some(op) = mapping.op(*op).interface(ir)
            {
                released.push(DirectCall { op, callee });
            }
        }
        Inlined { released, returned }
    }
}

impl Inline {
    /// Returns the body with which to replace `call`, given that `room` ops may still be added.
    fn plan<'e, 'm>(
        &self,
        ir: &Ir,
        call: Call,
        callee: &'e Entry<'m>,
        caller_size: usize,
        room: usize,
    ) -> Result<&'e Body<'m>, Refusal> {
        // Callees come first, so one that is not finished is on a cycle.
        let body = callee.body.as_ref().ok_or(Refusal::Recursive)?;
        body.check(ir, call)?;
        let exceeds_threshold = self.inlining_threshold.is_some_and(|percent| {
            body.size as u64 * 100 > percent.saturating_mul(caller_size as u64)
        });
        if body.size > room || exceeds_threshold {
            return Err(Refusal::TooLarge);
        }
        Ok(body)
    }
}

/// Returns the calls in the function `name` that can be inlined now. A waiting callee is left out
/// while that function is itself waiting.
fn calls_to_inline(functions: &Functions<'_>, ir: &Ir, name: Name) -> Calls {
    let is_in_final_place = !functions[&name].is_waiting;
    let mut calls = direct_calls(ir);
    calls.retain(|call| {
        functions
            .get(&call.callee)
            .is_some_and(|callee| is_in_final_place || !callee.is_waiting)
    });
    calls
}
