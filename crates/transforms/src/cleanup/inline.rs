//! `--inline`. Callees are finished before their callers, and a call that would close a cycle stays.
//!
//! A private function with one call is the exception: it waits until its caller has reached its final place. Otherwise
//! a long chain of those would be copied once for each link.

use hashbrown::{HashMap, HashSet};
use hir_core::interfaces::{BranchOps, Call, Callee, Function, Loop};
use hir_core::limits::{MAX_NESTING, recurse};
use hir_core::traits::{ReturnLike, StackAllocation, SymbolTable};
use hir_core::{Builder, Ir, Mapping, Name, Op, Position, Result, Visibility};
use hir_pass::{Pass, PassContext, Pipeline, Scope};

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

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("it is recursive")]
    Recursive,
    #[error("it is marked 'no_inline'")]
    Marked,
    #[error("it or the place of the call holds an op that is not known")]
    UnknownOp,
    #[error("it has several blocks, and the call is where only one may be")]
    SeveralBlocks,
    #[error("its stack memory would pile up in the loop around the call")]
    StackInLoop,
    #[error("its affine symbols would no longer be at the top of a function")]
    Restricted,
    #[error("it is too large")]
    TooLarge,
}

/// What is asked about a callee for each of its calls.
struct Body {
    ir: Ir,
    size: usize,
    depth: usize,
    has_unknown_op: bool,
    has_stack_memory: bool,
    has_restricted_value: bool,
}

impl Body {
    fn new(ir: &Ir) -> Self {
        let (body, ops) = (ir.root().region(ir, 0), ir.root().walk(ir));
        let top_level =
            body.blocks(ir).flat_map(|block| block.arguments(ir)).chain(body.ops(ir).flat_map(|op| op.results(ir)));
        Self {
            size: ops.clone().count(),
            depth: ops
                .clone()
                .filter(|op| op.has_regions(ir))
                .map(|op| op.ancestors(ir).count())
                .max()
                .unwrap_or_default(),
            has_unknown_op: ops.clone().any(|op| !op.is_registered(ir) || op.nested(ir).is_some()),
            has_stack_memory: ops.clone().any(|op| op.has::<StackAllocation>(ir)),
            has_restricted_value: top_level
                .filter(|value| value.constant(ir).is_none())
                .any(|value| value.has_restricted_use(ir)),
            ir: ir.clone(),
        }
    }

    fn check(&self, ir: &Ir, call: Call) -> Result<(), Refusal> {
        let (body, is_top_level) = (self.ir.root().region(&self.ir, 0), call.parent(ir) == Some(ir.root()));
        let is_straight = body.only_block(&self.ir).is_some() && body.terminator(&self.ir).has::<ReturnLike>(&self.ir);
        let refusals = [
            (
                Refusal::Marked,
                call.attribute(ir, "no_inline").or(self.ir.root().attribute(&self.ir, "no_inline")).is_some(),
            ),
            (Refusal::UnknownOp, self.has_unknown_op || call.ancestors(ir).any(|op| !op.is_registered(ir))),
            (Refusal::SeveralBlocks, !(is_straight || is_top_level && ir.context().service::<BranchOps>().is_some())),
            (
                Refusal::StackInLoop,
                self.has_stack_memory
                    && (call.ancestors(ir).any(|op| op.interface::<Loop>(ir).is_some())
                        || call.block(ir).is_some_and(|block| !block.is_entry(ir))),
            ),
            (Refusal::Restricted, self.has_restricted_value && !is_top_level),
            (Refusal::TooLarge, self.depth + call.ancestors(ir).count() > MAX_NESTING / 2),
        ];
        refusals.into_iter().find(|(_, applies)| *applies).map_or(Ok(()), |(refusal, _)| Err(refusal))
    }

    fn replace(&self, ir: &mut Ir, call: Call, mapping: &mut Mapping) {
        let body = self.ir.root().region(&self.ir, 0);
        let (Some(block), Some(region)) = (call.block(ir), call.parent_region(ir)) else { return };
        let (arguments, after) = (call.call_arguments(ir).to_vec(), block.next(ir));
        ir.clone_blocks(Some(&self.ir), body, region, after, mapping);
        let (entry, exits) =
            (mapping.block(body.block(&self.ir)), body.blocks(&self.ir).filter_map(|block| block.last_op(&self.ir)));
        let returns: Vec<_> =
            exits.filter(|last| last.has::<ReturnLike>(&self.ir)).map(|last| mapping.op(last)).collect();
        if let (Some(_), &[only]) = (body.only_block(&self.ir), &returns[..]) {
            entry.inline_at(ir, Position::Before(*call), &arguments);
            let results = only.operands(ir).to_vec();
            only.erase(ir);
            return call.replace_with(ir, &results);
        }
        let (jump, rest) =
            (ir.context().service::<BranchOps>().expect("the plan checks this").jump, block.split_before(ir, *call));
        rest.move_into(ir, region, after);
        let results = rest.insert_arguments(ir, 0, &call.results(ir).types(ir).collect::<Vec<_>>(), call.location(ir));
        call.replace_with(ir, &results);
        for last in returns {
            let values = last.operands(ir).to_vec();
            jump(&mut Builder::before(ir, last), rest, &values);
            last.erase(ir);
        }
        entry.inline_at(ir, Position::End(block), &arguments);
    }
}

fn direct_calls(ir: &Ir) -> Vec<(Call, Name)> {
    let calls = ir.root().walk(ir).filter_map(|op| op.interface::<Call>(ir));
    calls
        .filter_map(|call| if let Callee::Symbol(name) = call.target(ir) { Some((call, name)) } else { None })
        .collect()
}

/// The functions that have a body, each after those that it calls except along a cycle.
fn callees_first(ir: &Ir) -> Vec<(Name, Op)> {
    let is_defined = |op: &Op| {
        op.nested(ir).is_some() && op.interface::<Function>(ir).is_some_and(|function| !function.is_external(ir))
    };
    let all: Vec<_> =
        ir.root().region(ir, 0).ops(ir).filter(is_defined).filter_map(|op| Some((op.symbol_name(ir)?, op))).collect();
    let (mut unseen, mut order): (HashMap<_, _>, _) = (all.iter().copied().collect(), Vec::new());
    let mut pending: Vec<_> = all.iter().rev().map(|&(name, _)| (name, None)).collect();
    while let Some((name, finished)) = pending.pop() {
        order.extend(finished.map(|op| (name, op)));
        if let Some(op) = unseen.remove(&name) {
            pending.push((name, Some(op)));
            pending.extend(direct_calls(op.resolve(ir).1).into_iter().map(|(_, callee)| (callee, None)));
        }
    }
    order
}

impl Pass for Inline {
    fn scope(&self) -> Scope {
        Scope::Module
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        ir.children_mut()
            .filter(|child| child.root().has::<SymbolTable>(child))
            .try_for_each(|child| recurse(|| self.run(child, context)))?;
        let pipeline = Pipeline::parse(ir.context(), &self.default_pipeline)
            .map_err(|error| ir.root().error(ir, format_args!("cannot be inlined: {}", error.diagnostic)))?;
        let room = ALLOWANCE + GROWTH_FACTOR * ir.arenas().iter().map(|ir| ir.op_capacity()).sum::<usize>();
        let order = if ir.root().has::<SymbolTable>(ir) { callees_first(ir) } else { Vec::new() };
        let mut calls: HashMap<_, _> = order.iter().map(|function| (function.0, 0)).collect();
        for (_, callee) in order.iter().flat_map(|(_, op)| direct_calls(op.resolve(ir).1)) {
            calls.entry(callee).and_modify(|count| *count += 1);
        }
        let waits = |(name, op): &&(Name, Op)| calls[name] == 1 && op.visibility(ir) == Visibility::Private;
        let waiting = order.iter().filter(waits).map(|function| function.0).collect();
        let mut inliner = Inliner { pass: self, pipeline, context, calls, waiting, bodies: HashMap::new(), room };
        for &(name, op) in &order {
            let Some(function) = op.nested_mut(ir) else { continue };
            inliner.finish(function, name)?;
            inliner.bodies.extend((inliner.calls[&name] > 0).then(|| (name, Body::new(function))));
        }
        // Those that could not be inlined are in their final place after all.
        for &(name, op) in order.iter().rev() {
            if let Some(function) = op.nested_mut(ir).filter(|_| inliner.waiting.remove(&name)) {
                inliner.finish(function, name)?;
            }
        }
        symbols::erase_unreachable(ir, &|name| inliner.calls.contains_key(&name), &HashSet::new());
        Ok(())
    }
}

struct Inliner<'a, 'c> {
    pass: &'a Inline,
    pipeline: Pipeline,
    context: &'a mut PassContext<'c>,
    /// How many calls there were of each function that has a body.
    calls: HashMap<Name, usize>,
    /// The private functions with one call that have not been inlined yet.
    waiting: HashSet<Name>,
    bodies: HashMap<Name, Body>,
    /// How many ops may still be added.
    room: usize,
}

impl Inliner<'_, '_> {
    /// Inlines into the function `name`, and runs the pipeline on it.
    fn finish(&mut self, ir: &mut Ir, name: Name) -> Result<()> {
        let (is_final, mut settled) = (!self.waiting.contains(&name), HashSet::new());
        for round in 0..self.pass.max_iterations {
            let mut pending = direct_calls(ir);
            pending.retain(|(call, callee)| {
                self.calls.contains_key(callee)
                    && (is_final || !self.waiting.contains(callee))
                    && !settled.contains(&**call)
            });
            if round > 0 && pending.is_empty() {
                break;
            }
            pending.reverse();
            while let Some((call, callee)) = pending.pop() {
                pending.extend(self.inline(ir, call, callee).into_iter().rev());
            }
            // The other calls that came along with a body were declined there, or are recursive.
            settled.extend(direct_calls(ir).into_iter().map(|(call, _)| *call));
            let context = &mut PassContext::standalone(self.context.snapshot());
            self.pipeline.steps().iter().try_for_each(|step| step.pass.run(ir, context))?;
        }
        Ok(())
    }

    /// Returns the calls that have been waiting for this one.
    fn inline(&mut self, ir: &mut Ir, call: Call, callee: Name) -> Vec<(Call, Name)> {
        let is_small = |body: &&Body| {
            let is_within = |percent: u64| body.size as u64 * 100 <= percent.saturating_mul(ir.op_capacity() as u64);
            body.size <= self.room && self.pass.inlining_threshold.is_none_or(is_within)
        };
        let body = self.bodies.get(&callee).ok_or(Refusal::Recursive);
        let body = match body
            .and_then(|body| body.check(ir, call).and(Some(body).filter(is_small).ok_or(Refusal::TooLarge)))
        {
            Ok(body) => body,
            Err(refusal) => {
                self.context.declined(|| call.remark(ir, format_args!("not inlined: {refusal}")));
                return Vec::new();
            }
        };
        self.context.did("calls inlined", || call.remark(ir, "inlined"));
        self.room -= body.size;
        let mut mapping = Mapping::new();
        body.replace(ir, call, &mut mapping);
        let held_back = if self.waiting.remove(&callee) { direct_calls(&body.ir) } else { Vec::new() };
        let copy = |(call, callee): (Call, Name)| Some((mapping.op(*call).interface(ir)?, callee));
        held_back.into_iter().filter(|(_, callee)| self.waiting.contains(callee)).filter_map(copy).collect()
    }
}
