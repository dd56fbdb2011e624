//! A finished function, and putting a copy of it in place of one call.

use hir_analysis::is_marked_convergent;
use hir_core::attr::LocationKind;
use hir_core::interfaces::{BranchOps, Call, Loop};
use hir_core::limits::MAX_NESTING;
use hir_core::traits::{AutomaticAllocationScope, ReturnLike, StackAllocation};
use hir_core::{Attr, AttrKind, Builder, Ir, Location, Mapping, Op, Position};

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
    #[error("its affine symbols would no longer be at the top of a function")]
    Restricted,
    #[error("it is too large")]
    TooLarge,
}

/// How many calls deep a location records where an op has come from. More could not be read back.
const DEEPEST_CALL_SITE: usize = 64;

fn call_depth(location: Attr) -> usize {
    let mut pending = vec![location];
    let mut depth = 0;
    while let Some(location) = pending.pop().filter(|_| depth <= DEEPEST_CALL_SITE) {
        if let AttrKind::Location(LocationKind::CallSite { callee, caller }) = location.kind() {
            pending.extend([callee, caller]);
            depth += 1;
        }
    }
    depth
}

/// Makes the location of each of `copies` say that it was inlined at `call`.
fn note_call_site(ir: &mut Ir, call: Call, copies: impl Iterator<Item = Op>) {
    let file = ir.source().map(|source| source.name().into());
    let as_attribute = |ir: &Ir, location: Location| {
        location.attr().or_else(|| {
            let (line, column) = ir.source()?.line_and_column(location.offset()?);
            let point = (line as u32, column as u32);
            Some(Attr::new(AttrKind::Location(LocationKind::File {
                file: file?,
                start: point,
                end: point,
            })))
        })
    };
    let Some(caller) = as_attribute(ir, call.location(ir)) else {
        return;
    };
    let room = DEEPEST_CALL_SITE.saturating_sub(call_depth(caller));
    for copy in copies {
        let location = copy.location(ir);
        if let Some(callee) = as_attribute(ir, location).filter(|&callee| call_depth(callee) < room)
        {
            let call_site = Attr::new(AttrKind::Location(LocationKind::CallSite {
                callee,
                caller,
            }));
            copy.set_location(ir, location.with_attr(call_site));
        }
    }
}

/// What is asked about a callee for each of its calls.
pub(super) struct Body<'m> {
    pub ir: &'m mut Ir,
    pub size: usize,
    depth: usize,
    has_unknown_op: bool,
    has_stack_memory: bool,
    has_control_flow: bool,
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
        let depth = ir
            .all_holders()
            .map(|op| op.ancestors(ir).count())
            .max()
            .unwrap_or_default();
        let is_unknown =
            |op: Op| !op.is_registered(ir) || op.nested(ir).is_some() || op.may_leave_region(ir);
        // A loop frees nothing once it is lowered, whatever its traits say.
        let frees_stack = |op: Op| {
            op != ir.root()
                && op.has::<AutomaticAllocationScope>(ir)
                && op.interface::<Loop>(ir).is_none()
        };
        let outlives_its_op =
            |op: Op| op.has::<StackAllocation>(ir) && !op.ancestors(ir).any(frees_stack);
        let has_unknown_op = ir.all_ops().any(is_unknown);
        let has_stack_memory = ir.all_ops().any(outlives_its_op);
        let has_control_flow = body
            .ops(ir)
            .flat_map(|op| op.regions(ir))
            .any(|region| region.takes_control_flow(ir));
        Self {
            size: ir.op_count(),
            depth,
            has_unknown_op,
            has_stack_memory,
            has_control_flow,
            has_restricted_value,
            ir: arena,
        }
    }

    pub(super) fn check(&self, ir: &Ir, call: Call) -> Result<(), Refusal> {
        let body = self.ir.root().region(self.ir, 0);
        let is_top_level = call.parent(ir) == Some(ir.root());
        let is_straight = body.only_block(self.ir).is_some()
            && body.terminator(self.ir).has::<ReturnLike>(self.ir);
        let is_last = is_top_level && call.next(ir).is_some_and(|next| next.has::<ReturnLike>(ir));
        let refusals = [
            (
                Refusal::Marked,
                call.attribute(ir, "no_inline")
                    .or(self.ir.root().attribute(self.ir, "no_inline"))
                    .is_some(),
            ),
            (
                Refusal::Convergent,
                is_marked_convergent(ir, *call) || is_marked_convergent(self.ir, self.ir.root()),
            ),
            (
                Refusal::UnknownOp,
                self.has_unknown_op || call.ancestors(ir).any(|op| !op.is_registered(ir)),
            ),
            (
                Refusal::SeveralBlocks,
                !(is_straight || is_top_level && ir.context().service::<BranchOps>().is_some()),
            ),
            (
                Refusal::ControlFlow,
                self.has_control_flow
                    && call
                        .parent_region(ir)
                        .is_some_and(|region| !region.takes_control_flow(ir)),
            ),
            (Refusal::StackMemory, self.has_stack_memory && !is_last),
            (
                Refusal::Restricted,
                self.has_restricted_value && !is_top_level,
            ),
            (
                Refusal::TooLarge,
                self.depth + call.ancestors(ir).count() > MAX_NESTING / 2,
            ),
        ];
        refusals
            .into_iter()
            .find(|(_, applies)| *applies)
            .map_or(Ok(()), |(refusal, _)| Err(refusal))
    }

    pub(super) fn replace(&self, ir: &mut Ir, call: Call, mapping: &mut Mapping) {
        let body = self.ir.root().region(self.ir, 0);
        let (Some(block), Some(region)) = (call.block(ir), call.parent_region(ir)) else {
            return;
        };
        let arguments = call.call_arguments(ir).to_vec();
        let after = block.next(ir);
        ir.clone_blocks(Some(self.ir), body, region, after, mapping);
        note_call_site(ir, call, body.walk(self.ir).map(|op| mapping.op(op)));
        let entry = mapping.block(body.block(self.ir));
        let exits = body
            .blocks(self.ir)
            .filter_map(|block| block.last_op(self.ir));
        let returns: Vec<_> = exits
            .filter(|last| last.has::<ReturnLike>(self.ir))
            .map(|last| mapping.op(last))
            .collect();
        if let (Some(_), &[only]) = (body.only_block(self.ir), &returns[..]) {
            entry.inline_at(ir, Position::Before(*call), &arguments);
            let results = only.operands(ir).to_vec();
            only.erase(ir);
            return call.replace_with(ir, &results);
        }
        let jump = ir
            .context()
            .service::<BranchOps>()
            .expect("the plan checks this")
            .jump;
        let rest = block.split_before(ir, *call);
        rest.move_into(ir, region, after);
        let results = rest.insert_arguments(
            ir,
            0,
            &call.results(ir).types(ir).collect::<Vec<_>>(),
            call.location(ir),
        );
        call.replace_with(ir, &results);
        for last in returns {
            let values = last.operands(ir).to_vec();
            jump(&mut Builder::before(ir, last), rest, &values);
            last.erase(ir);
        }
        entry.inline_at(ir, Position::End(block), &arguments);
    }
}
