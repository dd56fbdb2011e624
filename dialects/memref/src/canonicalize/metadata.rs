//! Answers queries about a memref from its type, or from the op that made it.

use hir_core::Arithmetic;
use hir_core::prelude::*;
use hir_core::shape::{portable_constant, shape};
use hir_core::types::DYNAMIC;

use crate::shape::memref_type;
use crate::{Cast, Dim, ExtractStridedMetadata, Load, Reshape};

/// How far after a reshape a query of its result is looked for.
const MOST_OPS_BETWEEN: usize = 16;

/// Reads a size of a reshaped memref from the list that the reshape has read.
pub(super) fn read_listed_size(ir: &mut Ir, op: Dim) -> bool {
    let Some(reshape) = op.source(ir).defined_by::<Reshape>(ir) else {
        return false;
    };
    let list = reshape.sizes(ir);
    if !Arithmetic::can_build(ir, Type::INDEX) {
        return false;
    }
    // The list may change, so it is read right after the reshape. A dimension that is not known to
    // exist may be read there only if the query is sure to follow.
    let index = match portable_constant(ir, op.index(ir)) {
        Some(index) if (0..shape(ir, list)[0]).contains(&index) => Term::index(index),
        _ if is_sure_to_follow(ir, op, reshape) => op.index(ir).into(),
        _ => return false,
    };

    let location = op.location(ir);
    let position = Position::after(ir, *reshape);
    let builder = &mut Builder::new(ir, position, location);
    let build = &mut Arithmetic::new(builder);
    let index = build.value(index);
    let size = Load::build(build.builder(), list, &[index]).output(build);
    let size = build.cast(size, Type::INDEX, Sign::Signed);
    let size = build.value(size);
    op.replace_with(ir, &[size]);
    true
}

/// Whether `query` runs soon after `reshape` whenever that does, with an index that is known there.
fn is_sure_to_follow(ir: &Ir, query: Dim, reshape: Reshape) -> bool {
    let definer = query.index(ir).defining_op(ir);
    let falls_through =
        |op: &Op| op.is_speculatable(ir) || op.interface::<MemoryAccess>(ir).is_some();
    let following = std::iter::successors(reshape.next(ir), |op| op.next(ir));
    let mut stops = following
        .take(MOST_OPS_BETWEEN)
        .filter(|op| *op == *query || Some(*op) == definer || !falls_through(op));
    stops.next() == Some(*query)
}

/// Returns the offset, the sizes and the strides that the type of `memref` states, in the order in
/// which `memref.extract_strided_metadata` gives them.
pub(super) fn static_parts(ir: &Ir, memref: Value) -> Option<Vec<i64>> {
    let layout = memref_type(ir, memref).strides()?;
    Some([&[layout.offset], shape(ir, memref), &layout.strides].concat())
}

/// Replaces the results that the source's type states with constants.
pub(super) fn use_static_parts(ir: &mut Ir, op: ExtractStridedMetadata) -> bool {
    let parts = static_parts(ir, op.source(ir)).unwrap_or_default();
    let results = op.results(ir).slice(1..).to_vec();
    let mut has_changed = false;
    for (result, number) in results.into_iter().zip(parts) {
        if number != DYNAMIC
            && result.is_used(ir)
            && let Some(constant) = Term::index(number).materialize(&mut Builder::before(ir, *op))
        {
            result.replace_uses(ir, constant);
            has_changed = true;
        }
    }
    has_changed
}

/// Takes the source of a cast apart, in place of the cast.
pub(super) fn bypass_cast(ir: &mut Ir, op: ExtractStridedMetadata) -> bool {
    let Some(cast) = op.source(ir).defined_by::<Cast>(ir) else {
        return false;
    };
    let source = cast.source(ir);
    if memref_type(ir, source).strides().is_none() {
        return false;
    }
    op.set_operand(ir, 0, source);
    true
}
