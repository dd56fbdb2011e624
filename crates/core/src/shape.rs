//! What ops on tensors and on memrefs share: lists of sizes, windows and reassociations.
//!
//! A *size* here is an entry of a type's shape, and may be [`DYNAMIC`].

mod reassociation;
mod regrouping;
mod terms;
mod window;

pub use reassociation::{Group, groups, verify_groups};
pub use regrouping::{Regrouping, ReshapeOps, collapsed_shape, is_fixed_by_product};
pub use terms::{
    WindowTerms, is_same_index, is_size_of, portable_constant, static_entries, static_entry,
    with_constants,
};
pub use window::Window;

use crate::diagnostic::counted;
use crate::types::DYNAMIC;
use crate::{Ir, Op, Result, Value, ensure};

/// Returns the shape of a value. An unranked value has an empty shape.
pub fn shape(ir: &Ir, value: Value) -> &'static [i64] {
    value.ty(ir).shape().unwrap_or_default()
}

/// Counts the dynamic entries of a list.
pub fn dynamic_count(numbers: &[i64]) -> usize {
    numbers.iter().filter(|&&number| number == DYNAMIC).count()
}

/// Returns the product of `sizes`, wrapping on overflow.
pub fn wrapping_product(sizes: &[i64]) -> i64 {
    sizes
        .iter()
        .fold(1, |product, &size| product.wrapping_mul(size))
}

/// Returns the size of the dimension into which dimensions of these sizes merge.
pub fn merged_size(sizes: &[i64]) -> i64 {
    if sizes.contains(&DYNAMIC) {
        DYNAMIC
    } else {
        wrapping_product(sizes)
    }
}

/// Whether two sizes, strides or offsets may be equal at run time.
pub fn may_agree(first: i64, second: i64) -> bool {
    first == second || first == DYNAMIC || second == DYNAMIC
}

/// Whether two lists of sizes may be equal at run time.
pub fn sizes_may_agree(first: &[i64], second: &[i64]) -> bool {
    first.len() == second.len()
        && first
            .iter()
            .zip(second)
            .all(|(&first, &second)| may_agree(first, second))
}

/// Whether every number that is static in `declared` equals its counterpart in `actual`.
pub fn satisfies(actual: &[i64], declared: &[i64]) -> bool {
    let mut pairs = actual.iter().zip(declared);
    pairs.all(|(&actual, &declared)| declared == DYNAMIC || actual == declared)
}

/// Returns `sizes` with each dynamic one replaced by the next of `dynamic`, while those last.
pub fn with_dynamic_sizes(
    sizes: &[i64],
    dynamic: impl IntoIterator<Item = i64>,
) -> crate::SmallVec<[i64; 4]> {
    let mut dynamic = dynamic.into_iter();
    let fill = |&size: &i64| match size {
        DYNAMIC => dynamic.next().unwrap_or(DYNAMIC),
        _ => size,
    };
    sizes.iter().map(fill).collect()
}

/// Returns the dimension of `container` that `index` names, if `index` is a constant within the
/// rank.
pub fn constant_dimension(ir: &Ir, container: Value, index: Value) -> Option<usize> {
    let dimension = usize::try_from(index.constant_i64(ir)?).ok()?;
    (dimension < shape(ir, container).len()).then_some(dimension)
}

/// Matches the dimensions of a rank-reduced value with those of the `full` window, from the left.
/// Returns the dimension of the window for each of `reduced`, or `None` if a dimension is left over
/// that `may_drop` refuses.
pub fn kept_dimensions<T: PartialEq>(
    full: impl IntoIterator<Item = T>,
    reduced: impl IntoIterator<Item = T>,
    may_drop: impl Fn(&T) -> bool,
) -> Option<Vec<usize>> {
    let mut reduced = reduced.into_iter().peekable();
    let mut kept = Vec::new();
    for (dimension, item) in full.into_iter().enumerate() {
        if reduced.next_if_eq(&item).is_some() {
            kept.push(dimension);
        } else if !may_drop(&item) {
            return None;
        }
    }
    reduced.next().is_none().then_some(kept)
}

/// Checks that `indices`, the number of indices that `op` has, is the rank of `container`.
///
/// # Errors
///
/// If the two differ.
pub fn verify_indices(ir: &Ir, op: Op, container: Value, indices: usize) -> Result<()> {
    ensure!(
        ir,
        op,
        shape(ir, container).len() == indices,
        "needs an index for each dimension of {}, but has {indices}",
        container.ty(ir)
    );
    Ok(())
}

/// Checks that `sizes`, the number of size operands that `op` has, is the number of dynamic
/// dimensions of its first result.
///
/// # Errors
///
/// If the two differ.
pub fn verify_dynamic_sizes(ir: &Ir, op: Op, sizes: usize) -> Result<()> {
    let result = op.result(ir, 0);
    let wanted = dynamic_count(shape(ir, result));
    ensure!(
        ir,
        op,
        sizes == wanted,
        "needs {} for {}, but has {sizes}",
        counted(wanted, "size"),
        result.ty(ir)
    );
    Ok(())
}

/// Checks that `to` has the element type of `from`.
///
/// # Errors
///
/// If the two differ.
pub fn verify_same_element(ir: &Ir, op: Op, from: Value, to: Value) -> Result<()> {
    let from = from.ty(ir);
    let to = to.ty(ir);
    ensure!(
        ir,
        op,
        from.element() == to.element(),
        "cannot change the element type, from {from} to {to}"
    );
    Ok(())
}
