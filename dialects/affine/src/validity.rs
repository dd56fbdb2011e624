//! Which values may be dimensions and symbols.
//!
//! An op of a dialect that is not registered may be an affine scope, so what is defined directly inside one counts as a symbol.

use hashbrown::HashSet;
use hir_core::prelude::*;
use hir_memref::{Alloc, Cast, Dim, SubView, View};

use crate::{Apply, DelinearizeIndex, For, LinearizeIndex, Parallel};

/// How many definitions are followed for one operand, which keeps verifying linear.
const SEARCH_LIMIT: usize = 512;

/// What an operand is to an affine map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A symbol, the counter of an affine loop, or an affine function of dimensions.
    Dimension,
    /// A value that does not change within the function: one defined at its top level, a constant, or a
    /// pure function of symbols.
    Symbol,
}

fn may_be_scope(ir: &Ir, op: Op) -> bool {
    op.has::<AffineScope>(ir) || !op.is_registered(ir) && op.name(ir).contains('.')
}

fn is_top_level(ir: &Ir, value: Value) -> bool {
    value.block(ir).and_then(|block| block.parent(ir)).is_none_or(|op| may_be_scope(ir, op))
}

impl Role {
    /// Whether `value` may have this role at `user`, or `None` if that would take too long to tell.
    pub fn admits(self, ir: &Ir, value: Value, user: Op) -> Option<bool> {
        let (mut pending, mut seen): (SmallVec<[_; 4]>, _) = (smallvec![(value, self)], HashSet::new());
        while let Some((value, role)) = pending.pop() {
            match role.conditions(ir, value, user) {
                None => return Some(false),
                Some(_) if seen.len() > SEARCH_LIMIT => return None,
                Some((values, role)) => {
                    pending.extend(values.map(|value| (value, role)).filter(|&next| seen.insert(next)))
                }
            }
        }
        Some(true)
    }

    /// What must have which role for `value` to have this one, or `None` if it cannot.
    fn conditions<'a>(self, ir: &'a Ir, value: Value, user: Op) -> Option<(Values<'a>, Self)> {
        let (nothing, holder) = (Some((Values::EMPTY, self)), value.block(ir)?.parent(ir)?);
        let is_counter = || holder.is::<For>(ir) || holder.is::<Parallel>(ir);
        let is_outside_scope = || user.ancestors(ir).take_while(|&op| op != holder).any(|op| may_be_scope(ir, op));
        match value.defining_op(ir) {
            _ if value.ty(ir) != Type::INDEX => None,
            _ if is_top_level(ir, value) => nothing,
            None if self == Self::Dimension && is_counter() => nothing,
            _ if is_outside_scope() => nothing,
            None => None,
            Some(op)
                if self == Self::Dimension
                    && (op.is::<Apply>(ir) || op.is::<DelinearizeIndex>(ir) || op.is::<LinearizeIndex>(ir)) =>
            {
                Some((op.operands(ir), self))
            }
            Some(op) if op.is::<Dim>(ir) => size_behind(ir, op.cast(ir)?).map(|size| (size, Self::Symbol)),
            Some(op) => is_pure_for_mlir(ir, op).then(|| (op.operands(ir), Self::Symbol)),
        }
    }
}

/// MLIR counts remainders and floor divisions as pure, and so accepts their results as symbols.
fn is_pure_for_mlir(ir: &Ir, op: Op) -> bool {
    let is_remainder = || {
        matches!(
            op.result(ir, 0).expression(ir),
            Some(Expression::Binary(IntOp::Rem(_) | IntOp::FloorDiv, ..) | Expression::Affine(..))
        )
    };
    op.is_speculatable(ir) || is_remainder() || op.is::<DelinearizeIndex>(ir)
}

/// The operand that a size is, or nothing if it is fixed. `None` means that it may change.
fn size_behind(ir: &Ir, dim: Dim) -> Option<Values<'_>> {
    let mut source = dim.source(ir);
    if is_top_level(ir, source) {
        return Some(Values::EMPTY);
    }
    let index = dim.known_index(ir)?;
    for _ in 0..SEARCH_LIMIT {
        let Some(cast) = source.defined_by::<Cast>(ir) else { break };
        source = cast.source(ir);
    }
    let (op, shape) = (source.defining_op(ir)?, source.ty(ir).shape()?);
    let sizes = (op.cast::<Alloc>(ir).map(|alloc| alloc.sizes(ir)))
        .or_else(|| op.cast::<View>(ir).map(|view| view.sizes(ir)))
        .or_else(|| op.cast::<SubView>(ir).map(|view| view.sizes(ir)))?;
    let dynamic = |sizes: &[i64]| sizes.iter().filter(|&&size| size == hir_core::types::DYNAMIC).count();
    let (start, end) = (dynamic(shape.get(..index)?), dynamic(shape.get(..=index)?));
    (end <= sizes.len()).then(|| sizes.slice(start..end))
}

/// Checks that `operands` are `inputs` values, of which the first `dimensions` are dimensions and the rest symbols.
pub(crate) fn verify_operands(ir: &Ir, op: Op, operands: Values<'_>, dimensions: u32, inputs: usize) -> Result<()> {
    verify_operand_count(ir, op, operands.len(), inputs)?;
    for (position, operand) in (0..).zip(operands) {
        let (role, noun, rule) = match position < dimensions {
            true => {
                (Role::Dimension, "dimension", "a symbol, an affine loop's counter, or an affine function of those")
            }
            false => (
                Role::Symbol,
                "symbol",
                "defined at the top of the function, a constant, or a pure function of symbols",
            ),
        };
        if role.admits(ir, operand, op) == Some(false) {
            let error = op
                .error(ir, format_args!("cannot use this operand as a {noun}"))
                .label(operand.location(ir), "defined here");
            return Err(error.help(format_args!("a {noun} is an index that is {rule}")));
        }
    }
    Ok(())
}

pub(crate) fn verify_operand_count(ir: &Ir, op: Op, operands: usize, inputs: usize) -> Result<()> {
    ensure!(
        ir,
        op,
        operands == inputs,
        "needs an operand for each of {inputs} dimensions and symbols, but has {operands}"
    );
    Ok(())
}
