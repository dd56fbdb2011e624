//! Whether two ops without effects compute the same results.

use hir_core::limits::recurse;
use hir_core::traits::{Commutative, Pinned};
use hir_core::{Ir, Mapping, Op, Region, Value};

/// Whether two ops are the same but for their locations and the names of their own values.
#[inline]
pub(super) fn are_equivalent(ir: &Ir, first: Op, second: Op) -> bool {
    have_same_signature(ir, first, second, |value| value)
        && (!first.has::<Pinned>(ir) || first.block(ir) == second.block(ir))
        && (!first.has_regions(ir) || have_same_regions(ir, first, second, &mut Mapping::new()))
}

/// Whether two ops agree in all but their regions. `counterpart` gives the value that `second` must
/// use where `first` uses a value.
#[inline]
fn have_same_signature(
    ir: &Ir,
    first: Op,
    second: Op,
    counterpart: impl Fn(Value) -> Value,
) -> bool {
    let operands = || first.operands(ir).map(&counterpart);
    let has_same_operands = || {
        operands().eq(second.operands(ir))
            || first.has::<Commutative>(ir)
                && first.operands(ir).len() == 2
                && operands().eq(second.operands(ir).rev())
    };
    first.schema(ir) == second.schema(ir)
        && has_same_operands()
        && first
            .stored_properties(ir)
            .iter()
            .eq(second.stored_properties(ir))
        && first.attribute_dictionary(ir) == second.attribute_dictionary(ir)
        && first.results(ir).types(ir).eq(second.results(ir).types(ir))
        && first.regions(ir).len() == second.regions(ir).len()
}

/// `mapping` pairs the values of `first` that have been compared so far with those of `second`.
fn have_same_regions(ir: &Ir, first: Op, second: Op, mapping: &mut Mapping) -> bool {
    std::iter::zip(first.regions(ir), second.regions(ir))
        .all(|(first, second)| recurse(|| is_same_region(ir, first, second, mapping)))
}

fn is_same_region(ir: &Ir, first: Region, second: Region, mapping: &mut Mapping) -> bool {
    let (Some(first), Some(second)) = (first.only_block(ir), second.only_block(ir)) else {
        return first.is_empty(ir) && second.is_empty(ir);
    };
    if !first
        .arguments(ir)
        .types(ir)
        .eq(second.arguments(ir).types(ir))
        || first.ops(ir).count() != second.ops(ir).count()
    {
        return false;
    }

    for (argument, other) in first.arguments(ir).zip(second.arguments(ir)) {
        mapping.insert(argument, other);
    }
    for (op, other) in first.ops(ir).zip(second.ops(ir)) {
        if !have_same_signature(ir, op, other, |value| mapping.value(value))
            || !have_same_regions(ir, op, other, mapping)
        {
            return false;
        }
        for (result, other_result) in op.results(ir).zip(other.results(ir)) {
            mapping.insert(result, other_result);
        }
    }
    true
}
