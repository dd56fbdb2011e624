//! A finished function, and putting a copy of it in place of one call.

use hir_core::interfaces::{BranchOps, Call, Loop};
use hir_core::limits::MAX_NESTING;
use hir_core::traits::{ReturnLike, StackAllocation};
use hir_core::{Builder, Ir, Mapping, Position};

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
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
pub(super) struct Body<'m> {
    pub ir: &'m mut Ir,
    pub size: usize,
    depth: usize,
    has_unknown_op: bool,
    has_stack_memory: bool,
    has_restricted_value: bool,
}

impl<'m> Body<'m> {
    pub(super) fn new(arena: &'m mut Ir) -> Self {
        let ir = &*arena;
        let body = ir.root().region(ir, 0);
        let has_restricted_value = body
            .blocks(ir)
            .flat_map(|block| block.arguments(ir))
            .chain(body.ops(ir).flat_map(|op| op.results(ir)))
            .any(|value| value.constant(ir).is_none() && value.has_restricted_use(ir));
        let depth = ir.all_holders().map(|op| op.ancestors(ir).count()).max().unwrap_or_default();
        let has_unknown_op = ir.all_ops().any(|op| !op.is_registered(ir) || op.nested(ir).is_some());
        let has_stack_memory = ir.all_ops().any(|op| op.has::<StackAllocation>(ir));
        Self { size: ir.op_count(), depth, has_unknown_op, has_stack_memory, has_restricted_value, ir: arena }
    }

    pub(super) fn check(&self, ir: &Ir, call: Call) -> Result<(), Refusal> {
        let (body, is_top_level) = (self.ir.root().region(self.ir, 0), call.parent(ir) == Some(ir.root()));
        let is_straight = body.only_block(self.ir).is_some() && body.terminator(self.ir).has::<ReturnLike>(self.ir);
        let refusals = [
            (
                Refusal::Marked,
                call.attribute(ir, "no_inline").or(self.ir.root().attribute(self.ir, "no_inline")).is_some(),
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

    pub(super) fn replace(&self, ir: &mut Ir, call: Call, mapping: &mut Mapping) {
        let body = self.ir.root().region(self.ir, 0);
        let (Some(block), Some(region)) = (call.block(ir), call.parent_region(ir)) else { return };
        let (arguments, after) = (call.call_arguments(ir).to_vec(), block.next(ir));
        ir.clone_blocks(Some(self.ir), body, region, after, mapping);
        let (entry, exits) =
            (mapping.block(body.block(self.ir)), body.blocks(self.ir).filter_map(|block| block.last_op(self.ir)));
        let returns: Vec<_> =
            exits.filter(|last| last.has::<ReturnLike>(self.ir)).map(|last| mapping.op(last)).collect();
        if let (Some(_), &[only]) = (body.only_block(self.ir), &returns[..]) {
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
