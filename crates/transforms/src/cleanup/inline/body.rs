//! The body of a finished function: whether it can replace a call, and the copying that does so.
//!
//! An *arena* is the `Ir` of one function or module.

use hir_analysis::{is_marked_convergent, may_be_in_inner_table, may_hide_return};
use hir_core::interfaces::{BranchOps, Call, EarlyExit, Loop};
use hir_core::limits::MAX_NESTING;
use hir_core::traits::{AutomaticAllocationScope, NoAliasArgument, ReturnLike, StackAllocation};
use hir_core::{Block, Builder, Ir, Mapping, Op, Position, Region};

use super::locations::CallSites;
use super::restricted::Versions;

/// Why a call is not inlined. Each reason is shown to users as a remark.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is recursive")]
    Recursive,
    #[error("it is marked 'no_inline'")]
    Marked,
    #[error("it may not be copied, and its mark would be lost")]
    Convergent,
    #[error("it or the place of the call holds an op that is not known")]
    UnknownOp,
    #[error("it has several blocks, and the call is where only one may be")]
    SeveralBlocks,
    #[error("it has loops or conditionals, and the call is in a scope that must stay one block")]
    ControlFlow,
    #[error("its stack memory would live longer")]
    StackMemory,
    #[error("its affine symbols would no longer be valid, and it cannot be lowered")]
    Restricted,
    #[error("it is too large")]
    TooLarge,
}

/// A finished function, with the facts about it that are checked for each of its calls.
pub(super) struct Body<'m> {
    pub ir: &'m mut Ir,
    /// The number of ops.
    pub size: usize,
    /// How deeply ops with regions are nested.
    depth: usize,
    /// Whether some op [prevents inlining](prevents_inlining) at any call.
    has_unknown_op: bool,
    /// Whether some stack allocation lives until the function returns.
    has_stack_memory: bool,
    /// Whether some op at the top level has a region that takes control flow.
    has_control_flow: bool,
    /// Whether some value at the top level, other than a constant, must be an affine symbol.
    has_restricted_value: bool,
    versions: Versions,
}

/// Whether `op` might mean something else in a caller than in its own function.
fn prevents_inlining(ir: &Ir, op: Op) -> bool {
    !op.is_registered(ir)
        // A promise about an argument of the callee does not hold for the whole of a caller.
        || op.has::<NoAliasArgument>(ir)
        || op.nested(ir).is_some()
        || may_leave_function(ir, op)
}

/// Whether `op` allocates stack memory that is freed only when its function returns.
fn allocates_until_return(ir: &Ir, op: Op) -> bool {
    // A loop frees nothing once it is lowered, whatever its traits say.
    let frees_stack = |outer: Op| {
        outer != ir.root()
            && outer.has::<AutomaticAllocationScope>(ir)
            && outer.interface::<Loop>(ir).is_none()
    };
    op.has::<StackAllocation>(ir) && !op.ancestors(ir).any(frees_stack)
}

impl<'m> Body<'m> {
    /// Scans a function once for the facts that decide where it may be inlined.
    pub(super) fn new(arena: &'m mut Ir) -> Self {
        let ir = &*arena;
        let body = ir.root().region(ir, 0);
        let depth = ir
            .all_holders()
            .map(|op| op.ancestors(ir).count())
            .max()
            .unwrap_or_default();
        let has_unknown_op = ir.all_ops().any(|op| prevents_inlining(ir, op));
        let has_stack_memory = ir.all_ops().any(|op| allocates_until_return(ir, op));
        let has_control_flow = body
            .ops(ir)
            .flat_map(|op| op.regions(ir))
            .any(|region| region.takes_control_flow(ir));
        let has_restricted_value = body
            .blocks(ir)
            .flat_map(|block| block.arguments(ir))
            .chain(body.ops(ir).flat_map(|op| op.results(ir)))
            .any(|value| value.constant(ir).is_none() && value.has_restricted_use(ir));
        Self {
            size: ir.op_count(),
            depth,
            has_unknown_op,
            has_stack_memory,
            has_control_flow,
            has_restricted_value,
            versions: Versions::default(),
            ir: arena,
        }
    }

    fn region(&self) -> Region {
        self.ir.root().region(self.ir, 0)
    }

    /// Returns the version of the function whose operands are valid at `call`, if there is one.
    fn source(&self, ir: &Ir, call: Call) -> Option<&Ir> {
        if !self.has_restricted_value || call.parent(ir) == Some(ir.root()) {
            return Some(self.ir);
        }
        self.versions.valid_at(self.ir, ir, call)
    }

    /// Checks that a copy of the body can take the place of `call`.
    pub(super) fn check(&self, ir: &Ir, call: Call) -> Result<(), Refusal> {
        let function = self.ir.root();
        if call.attribute(ir, "no_inline").is_some()
            || function.attribute(self.ir, "no_inline").is_some()
        {
            return Err(Refusal::Marked);
        }
        if is_marked_convergent(ir, *call) || is_marked_convergent(self.ir, function) {
            return Err(Refusal::Convergent);
        }
        if self.has_unknown_op || may_be_in_inner_table(ir, *call) {
            return Err(Refusal::UnknownOp);
        }

        let body = self.region();
        let is_top_level = call.parent(ir) == Some(ir.root());
        let is_straight = body.only_block(self.ir).is_some()
            && body.terminator(self.ir).has::<ReturnLike>(self.ir);
        let can_branch = is_top_level && ir.context().service::<BranchOps>().is_some();
        if !is_straight && !can_branch {
            return Err(Refusal::SeveralBlocks);
        }
        if self.has_control_flow
            && let Some(region) = call.parent_region(ir)
            && !region.takes_control_flow(ir)
        {
            return Err(Refusal::ControlFlow);
        }

        let is_tail_call =
            is_top_level && call.next(ir).is_some_and(|next| next.has::<ReturnLike>(ir));
        if self.has_stack_memory && !is_tail_call {
            return Err(Refusal::StackMemory);
        }
        if self.source(ir, call).is_none() {
            return Err(Refusal::Restricted);
        }
        if self.depth + call.ancestors(ir).count() > MAX_NESTING / 2 {
            return Err(Refusal::TooLarge);
        }
        Ok(())
    }

    /// Replaces `call`, which must have passed [`Self::check`], with a copy of the body. Returns
    /// the arena that was copied from, and the results of the call if they are still to be replaced.
    pub(super) fn replace_call(
        &self,
        ir: &mut Ir,
        call: Call,
        mapping: &mut Mapping,
        call_sites: &mut CallSites,
    ) -> (&Ir, Option<Returned>) {
        let source = self
            .source(ir, call)
            .expect("`Body::check` has found a version");
        let body = source.root().region(source, 0);
        let (Some(block), Some(region)) = (call.block(ir), call.parent_region(ir)) else {
            return (source, None);
        };
        let next_block = block.next(ir);
        ir.clone_blocks(Some(source), body, region, next_block, mapping);
        call_sites.note(ir, call, body.walk(source).map(|op| mapping.op(op)));

        let entry = mapping.block(body.block(source));
        let returns: Vec<_> = body
            .blocks(source)
            .filter_map(|block| block.last_op(source))
            .filter(|last| last.has::<ReturnLike>(source))
            .map(|last| mapping.op(last))
            .collect();
        if body.only_block(source).is_some()
            && let [only_return] = returns[..]
        {
            let arguments = call.call_arguments(ir).to_vec();
            entry.inline_at(ir, Position::Before(*call), &arguments);
            (source, Some(Returned { call, only_return }))
        } else {
            let [head, continuation] = split(ir, block, *call);
            let arguments = call.call_arguments(ir).to_vec();
            continuation.move_into(ir, region, next_block);
            return_by_jumps(ir, call, &returns, continuation);
            entry.inline_at(ir, Position::End(head), &arguments);
            (source, None)
        }
    }
}

/// A call whose callee has been copied, and the copied op that has the values for its results.
#[derive(Clone, Copy)]
pub(super) struct Returned {
    call: Call,
    only_return: Op,
}

impl Returned {
    /// How many ops stay in the arena until [`Self::replace_results`].
    pub(super) const OPS: usize = 2;

    /// Moves both ops to the end of `aside`, so that the function looks as it will without them.
    pub(super) fn set_aside(self, ir: &mut Ir, aside: Block) {
        self.call.move_to(ir, Position::End(aside));
        self.only_return.move_to(ir, Position::End(aside));
    }

    /// Replaces the results of the call with the returned values, and erases both ops.
    pub(super) fn replace_results(self, ir: &mut Ir) {
        let results = self.only_return.operands(ir).to_vec();
        self.only_return.erase(ir);
        self.call.replace_with(ir, &results);
    }
}

/// Splits `block` before `op`, and returns the two parts. If the part before `op` is much the
/// shorter, that part moves, so that a block with many calls is not moved once for each.
fn split(ir: &mut Ir, block: Block, op: Op) -> [Block; 2] {
    const MARGIN: usize = 64;
    // Both parts are walked in step, so that only the shorter is walked to its end.
    let mut after = std::iter::successors(Some(op), |op| op.next(ir)).skip(MARGIN);
    let before = block.ops(ir).take_while(|&earlier| earlier != op);
    let is_head_shorter = before.chain([op]).all(|_| after.next().is_some());
    if !is_head_shorter {
        return [block, block.split_before(ir, op)];
    }

    let region = block.region(ir).expect("a call is in a function");
    let head = ir.create_block();
    head.move_into(ir, region, Some(block));
    for argument in block.arguments(ir).to_vec() {
        let copy = head.add_argument(ir, argument.ty(ir), argument.location(ir));
        copy.inherit_name(ir, argument);
        argument.replace_uses(ir, copy);
    }
    block.retain_arguments(ir, |_| false);
    for edge in block.branches(ir).collect::<Vec<_>>() {
        edge.op.set_successor(ir, edge.position, head);
    }
    while let Some(first) = block.first_op(ir)
        && first != op
    {
        first.move_to(ir, Position::End(head));
    }
    [head, block]
}

/// Replaces `call` with new arguments of `continuation`, and each of `returns` with a jump there.
fn return_by_jumps(ir: &mut Ir, call: Call, returns: &[Op], continuation: Block) {
    let jump = ir
        .context()
        .service::<BranchOps>()
        .expect("`Body::check` has found the branch ops")
        .jump;
    let types: Vec<_> = call.results(ir).types(ir).collect();
    let results = continuation.insert_arguments(ir, 0, &types, call.location(ir));
    call.replace_with(ir, &results);
    for &op in returns {
        let values = op.operands(ir).to_vec();
        jump(&mut Builder::before(ir, op), continuation, &values);
        op.erase(ir);
    }
}

/// Whether `op` may return from its function before the end. An exit from a loop is copied with
/// that loop, and so is no obstacle.
fn may_leave_function(ir: &Ir, op: Op) -> bool {
    if let Some(exit) = op.interface::<EarlyExit>(ir) {
        return exit.target(ir) == Some(ir.root());
    }
    op.may_leave_region(ir) || may_hide_return(ir, op)
}
