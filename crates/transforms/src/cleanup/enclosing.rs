//! Rewrites that depend on the ops around an op, or on what an op encloses.

use hir_core::interfaces::{Conditional, Loop};
use hir_core::traits::AutomaticAllocationScope;
use hir_core::{Builder, Ir, Op, Term, Type, Value};

/// How many enclosing regions are searched for a conditional on an operand.
const SEARCH_DEPTH: usize = 16;

/// The arm of a conditional that some op lies in.
pub(super) struct EnclosingTest {
    conditional: Op,
    /// Whether the condition holds in that arm.
    pub holds: bool,
}

/// Returns the nearest test of `condition` around `op`.
pub(super) fn enclosing_test(ir: &Ir, op: Op, condition: Value) -> Option<EnclosingTest> {
    for arm in op.enclosing_regions(ir).take(SEARCH_DEPTH) {
        if let Some(conditional) = arm.parent(ir)?.interface::<Conditional>(ir)
            && conditional.has_condition(ir, condition)
        {
            return Some(EnclosingTest {
                conditional: *conditional,
                holds: arm.position(ir) == 0,
            });
        }
    }
    None
}

/// Replaces each operand of `op` that is the condition of a conditional around `op` with the value
/// that it has there. Returns whether there was one.
pub(super) fn use_known_conditions(ir: &mut Ir, op: Op) -> bool {
    let mut has_changed = false;
    for position in 0..op.operands(ir).len() {
        let operand = op.operand(ir, position);
        if operand.ty(ir) != Type::I1 || operand.constant(ir).is_some() {
            continue;
        }
        if let Some(EnclosingTest { conditional, holds }) = enclosing_test(ir, op, operand)
            && let builder = &mut Builder::before(ir, conditional)
            && let Some(constant) = Term::boolean(holds).materialize(builder)
        {
            op.set_operand(ir, position, constant);
            has_changed = true;
        }
    }
    has_changed
}

/// Returns the ops that may simplify after edits inside them, which do not queue them again. An
/// allocation scope may have lost its buffers, and an op may be left holding only one of its kind.
pub(super) fn holders_to_revisit(ir: &Ir) -> impl Iterator<Item = Op> {
    ir.all_holders()
        .filter(|&op| match op.interface::<Loop>(ir) {
            Some(looping) => holds_only_its_kind(ir, op) && looping.shape(ir).is_parallel,
            None if op == ir.root() => false,
            None => op.has::<AutomaticAllocationScope>(ir) || holds_only_its_kind(ir, op),
        })
}

/// Whether the first region of `op` has, beside its terminator, just one op of the same kind.
fn holds_only_its_kind(ir: &Ir, op: Op) -> bool {
    let region = op.region(ir, 0);
    let first = region.entry(ir).and_then(|block| block.first_op(ir));
    first.is_some_and(|first| first.schema(ir) == op.schema(ir)) && region.ops(ir).nth(2).is_none()
}
