//! `--inline`. Callees are finished before their callers, and a call that would close a cycle stays.
//!
//! A private function with one call is the exception: it waits until its caller has reached its final place. Otherwise
//! a long chain of those would be copied once for each link.

mod body;

use body::{Body, Refusal};
use hir_analysis::postorder;
use hir_core::interfaces::{Call, Callee, Function};
use hir_core::limits::recurse;
use hir_core::traits::SymbolTable;
use hir_core::{
    ArenaId, HandleMap, HandleSet, Ir, Mapping, Name, Op, Result, SmallVec, Visibility,
};
use hir_pass::{Pass, PassContext, Pipeline, Scope, Snapshot};
use rayon::prelude::*;

use super::symbols;

/// A module may grow by this many times its ops, and `ALLOWANCE` more.
const GROWTH_FACTOR: usize = 8;
const ALLOWANCE: usize = 20_000;

hir_pass::define! {
    /// Replaces calls with the bodies of their functions, and erases the private functions that this leaves unused.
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
    /// How many calls there were of it.
    calls: usize,
    /// Whether it is private, and its one call has not been inlined yet.
    is_waiting: bool,
    /// What it is copied from, once it is finished.
    body: Option<Body<'m>>,
}

type Functions<'m> = HandleMap<Name, Entry<'m>>;
type Calls = SmallVec<[(Call, Name); 2]>;

fn direct_calls(ir: &Ir) -> Calls {
    let calls = ir.root().walk(ir).filter_map(|op| op.interface::<Call>(ir));
    calls
        .filter_map(|call| {
            if let Callee::Symbol(name) = call.target(ir) {
                Some((call, name))
            } else {
                None
            }
        })
        .collect()
}

/// The functions that have a body, and an order in which each comes after those that it calls except along a cycle.
fn callees_first<'m>(ir: &Ir) -> (Functions<'m>, Vec<(Name, ArenaId)>) {
    let defined = |op: Op| {
        let arena = op.nested(ir)?;
        if op.interface::<Function>(ir)?.is_external(ir) {
            return None;
        }
        Some((op.symbol_name(ir)?, arena))
    };
    let symbols = ir
        .root()
        .regions(ir)
        .flat_map(|region| region.ops(ir))
        .filter(|_| ir.root().has::<SymbolTable>(ir));
    let all: Vec<_> = symbols.filter_map(defined).collect();
    let arenas: HandleMap<_, _> = all.iter().copied().collect();
    let mut call_counts: HandleMap<Name, usize> = HandleMap::default();
    let callees = |name| {
        let calls = direct_calls(arenas.get(&name)?);
        for &(_, callee) in &calls {
            *call_counts.entry(callee).or_default() += 1;
        }
        Some(calls.into_iter().map(|(_, callee)| callee))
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
    let context = &mut PassContext::standalone(snapshot);
    pipeline
        .steps()
        .iter()
        .try_for_each(|step| step.pass.run(ir, context))
}

impl Pass for Inline {
    fn scope(&self) -> Scope {
        Scope::Module
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        ir.children_mut()
            .filter(|child| child.root().has::<SymbolTable>(child))
            .try_for_each(|child| recurse(|| self.run(child, context)))?;
        let pipeline = Pipeline::parse(ir.context(), &self.default_pipeline).map_err(|error| {
            ir.root()
                .error(ir, format_args!("cannot be inlined: {}", error.diagnostic))
        })?;
        let room =
            ALLOWANCE + GROWTH_FACTOR * ir.arenas().into_iter().map(Ir::op_count).sum::<usize>();
        let (functions, order) = callees_first(ir);
        let is_parallel = ir.is_worth_threads();
        let defined: HandleSet<_> = functions.keys().copied().collect();
        let mut arenas: HandleMap<_, _> =
            ir.children_mut().map(|child| (child.id(), child)).collect();
        let order = order
            .into_iter()
            .filter_map(|(name, id)| Some((name, arenas.remove(&id)?)))
            .collect();
        Inliner {
            pass: self,
            pipeline,
            context,
            functions,
            room,
        }
        .run(order, is_parallel)?;
        drop(arenas);
        symbols::erase_unreachable(ir, &|name| defined.contains(&name), &HandleSet::default());
        Ok(())
    }
}

struct Inliner<'a, 'c, 'm> {
    pass: &'a Inline,
    pipeline: Pipeline,
    context: &'a mut PassContext<'c>,
    functions: Functions<'m>,
    /// How many ops may still be added.
    room: usize,
}

impl<'m> Inliner<'_, '_, 'm> {
    fn run(&mut self, mut order: Vec<(Name, &'m mut Ir)>, is_parallel: bool) -> Result<()> {
        // A first round that has nothing to inline depends on no other function.
        let pipeline = &self.pipeline;
        let snapshot = self.context.snapshot();
        let functions = &self.functions;
        let rounds = self.pass.max_iterations;
        let start_alone = |(name, ir): &mut (Name, &mut Ir)| {
            let is_alone = rounds > 0 && calls_to_inline(functions, ir, *name).is_empty();
            is_alone.then(|| run_pipeline(pipeline, ir, snapshot))
        };
        let starts: Vec<_> = if is_parallel {
            order.par_iter_mut().map(start_alone).collect()
        } else {
            order.iter_mut().map(start_alone).collect()
        };

        let names: Vec<_> = order.iter().map(|function| function.0).collect();
        for ((name, ir), start) in order.into_iter().zip(starts) {
            let has_had_a_round = start.transpose()?.is_some();
            self.finish(ir, name, has_had_a_round.into())?;
        }
        // Those that could not be inlined are in their final place after all.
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

    fn entry(&mut self, name: Name) -> &mut Entry<'m> {
        self.functions
            .get_mut(&name)
            .expect("only functions with a body are worked on")
    }

    /// Inlines into the function `name` and runs the pipeline on it, by turns.
    fn finish(&mut self, ir: &'m mut Ir, name: Name, first_round: u32) -> Result<()> {
        let mut settled = HandleSet::default();
        for round in first_round..self.pass.max_iterations {
            let mut pending = calls_to_inline(&self.functions, ir, name);
            pending.retain(|(call, _)| !settled.contains(&**call));
            if round > 0 && pending.is_empty() {
                break;
            }
            pending.reverse();
            while let Some((call, callee)) = pending.pop() {
                pending.extend(self.inline(ir, call, callee).into_iter().rev());
            }
            // The other calls that came along with a body were declined there, or are recursive.
            settled.extend(direct_calls(ir).into_iter().map(|(call, _)| *call));
            run_pipeline(&self.pipeline, ir, self.context.snapshot())?;
        }
        let entry = self.entry(name);
        entry.body = (entry.calls > 0).then(|| Body::new(ir));
        Ok(())
    }

    /// Returns the calls that have been waiting for this one.
    fn inline(&mut self, ir: &mut Ir, call: Call, callee: Name) -> Calls {
        let is_small = |body: &&Body<'_>| {
            let is_within = |percent: u64| {
                body.size as u64 * 100 <= percent.saturating_mul(ir.op_count() as u64)
            };
            body.size <= self.room && self.pass.inlining_threshold.is_none_or(is_within)
        };
        let Entry {
            body, is_waiting, ..
        } = &self.functions[&callee];
        let plan = body.as_ref().ok_or(Refusal::Recursive);
        let body = match plan.and_then(|body| {
            body.check(ir, call)
                .and(Some(body).filter(is_small).ok_or(Refusal::TooLarge))
        }) {
            Ok(body) => body,
            Err(refusal) => {
                self.context
                    .declined(|| call.remark(ir, format_args!("not inlined: {refusal}")));
                return Calls::new();
            }
        };
        self.context
            .did("calls inlined", || call.remark(ir, "inlined"));
        self.room -= body.size;
        let mut mapping = Mapping::new();
        body.replace(ir, call, &mut mapping);
        let held_back = if *is_waiting {
            direct_calls(body.ir)
        } else {
            Calls::new()
        };
        self.entry(callee).is_waiting = false;
        let waits = |(_, callee): &(Call, Name)| {
            self.functions
                .get(callee)
                .is_some_and(|entry| entry.is_waiting)
        };
        let copy = |(call, callee): (Call, Name)| Some((mapping.op(*call).interface(ir)?, callee));
        held_back
            .into_iter()
            .filter(waits)
            .filter_map(copy)
            .collect()
    }
}

/// The calls in the function `name` whose turn it is.
fn calls_to_inline(functions: &Functions<'_>, ir: &Ir, name: Name) -> Calls {
    let is_final = !functions[&name].is_waiting;
    let mut calls = direct_calls(ir);
    calls.retain(|(_, callee)| {
        functions
            .get(callee)
            .is_some_and(|callee| is_final || !callee.is_waiting)
    });
    calls
}
