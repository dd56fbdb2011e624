//! `--inline`. Callees are finished before their callers, and a call that would close a cycle stays.

use hashbrown::{HashMap, HashSet};
use hir_core::interfaces::{BranchOps, Call, Callee, Function, Loop};
use hir_core::limits::{MAX_NESTING, recurse};
use hir_core::traits::{ReturnLike, StackAllocation, SymbolTable};
use hir_core::{Builder, Ir, Mapping, Name, Op, Position, Result};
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

    fn replace(&self, ir: &mut Ir, call: Call) {
        let (body, mut mapping) = (self.ir.root().region(&self.ir, 0), Mapping::new());
        let (Some(block), Some(region)) = (call.block(ir), call.parent_region(ir)) else { return };
        let (arguments, after) = (call.call_arguments(ir).to_vec(), block.next(ir));
        ir.clone_blocks(Some(&self.ir), body, region, after, &mut mapping);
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
        let mut room = ALLOWANCE + GROWTH_FACTOR * ir.arenas().iter().map(|ir| ir.op_capacity()).sum::<usize>();
        let order = if ir.root().has::<SymbolTable>(ir) { callees_first(ir) } else { Vec::new() };
        let defined: HashSet<_> = order.iter().map(|function| function.0).collect();
        let called: HashSet<_> =
            order.iter().flat_map(|(_, op)| direct_calls(op.resolve(ir).1)).map(|call| call.1).collect();
        let mut bodies = HashMap::new();
        for (name, op) in order {
            let Some(caller) = op.nested_mut(ir) else { continue };
            let mut settled = HashSet::new();
            for _ in 0..self.max_iterations {
                let calls: Vec<_> = direct_calls(caller)
                    .into_iter()
                    .filter(|(call, callee)| defined.contains(callee) && settled.insert(**call))
                    .collect();
                let is_last = calls.is_empty();
                calls
                    .into_iter()
                    .for_each(|(call, callee)| self.inline(caller, call, bodies.get(&callee), &mut room, context));
                // The calls that came along with a body were declined there, or are recursive.
                settled.extend(direct_calls(caller).into_iter().map(|(call, _)| *call));
                pipeline
                    .steps()
                    .iter()
                    .try_for_each(|step| step.pass.run(caller, &mut PassContext::standalone(context.snapshot())))?;
                if is_last || direct_calls(caller).iter().all(|(call, _)| settled.contains(&**call)) {
                    break;
                }
            }
            bodies.extend(called.contains(&name).then(|| (name, Body::new(caller))));
        }
        symbols::erase_unreachable(ir, &|name| defined.contains(&name), &HashSet::new());
        Ok(())
    }
}

impl Inline {
    fn inline(&self, ir: &mut Ir, call: Call, body: Option<&Body>, room: &mut usize, context: &mut PassContext<'_>) {
        let is_small = |body: &&Body| {
            body.size <= *room
                && self
                    .inlining_threshold
                    .is_none_or(|percent| body.size as u64 * 100 <= percent.saturating_mul(ir.op_capacity() as u64))
        };
        let plan = body
            .ok_or(Refusal::Recursive)
            .and_then(|body| body.check(ir, call).and(Some(body).filter(is_small).ok_or(Refusal::TooLarge)));
        match plan {
            Ok(body) => {
                context.did("calls inlined", || call.remark(ir, "inlined"));
                *room -= body.size;
                body.replace(ir, call);
            }
            Err(refusal) => context.declined(|| call.remark(ir, format_args!("not inlined: {refusal}"))),
        }
    }
}
