//! Simplifies masks, and removes those that select every lane.

use hir_arith::Select;
use hir_core::prelude::*;
use hir_core::rewrite::Folded;

use super::{Rewritten, definer, rebuild, replace, require};
use crate::attributes::dense_array;
use crate::constant::{constant_bound, constant_index, constant_of, uniform_mask};
use crate::mask::bounded_dims;
use crate::movement::position_of;
use crate::shape::{Dim, dims, is_within, sizes};
use crate::{ConstantMask, CreateMask, Extract, ExtractStridedSlice, Mask, ShapeCast, Transpose};

fn uniform_constant(ty: Type, is_on: bool) -> Attr {
    constant_of(ty, &[Some(Int::from_bool(is_on).into())])
}

/// Folds a mask that is all true or all false.
pub(super) fn uniform(ir: &Ir, op: Op, _: &[Option<Attr>]) -> Option<Folded> {
    let mask = op.result(ir, 0);
    Some(uniform_constant(mask.ty(ir), uniform_mask(ir, mask)?).into())
}

/// Replaces the result of `op` with a constant that is `is_on` in every lane.
fn replace_with_uniform(ir: &mut Ir, op: Op, is_on: bool) -> Rewritten {
    let ty = op.result(ir, 0).ty(ir);
    let constant = Builder::before(ir, op).constant(uniform_constant(ty, is_on), ty, None)?;
    replace(ir, op, constant)
}

/// Replaces the result of `op` with a `vector.constant_mask`.
fn replace_with_constant_mask(ir: &mut Ir, op: Op, bounds: &[i64]) -> Rewritten {
    if bounds.contains(&0) {
        return replace_with_uniform(ir, op, false);
    }
    let ty = op.result(ir, 0).ty(ir);
    rebuild(ir, op, |builder| {
        ConstantMask::build(builder, dense_array(bounds), ty)
    })
}

pub(super) fn constant_bounds(ir: &mut Ir, op: CreateMask) -> Rewritten {
    if let Some(is_on) = uniform_mask(ir, op.output(ir)) {
        return replace_with_uniform(ir, *op, is_on);
    }
    let pairs = op.bounds(ir).zip(bounded_dims(op.output(ir).ty(ir)));
    let bounds: Vec<_> = pairs
        .map(|(bound, dim)| constant_bound(ir, bound, dim))
        .collect::<Option<_>>()?;
    replace_with_constant_mask(ir, *op, &bounds)
}

/// The bounds of a mask that is true in a box at the origin.
enum Bounds {
    Constant(&'static [i64]),
    Dynamic(Vec<Value>),
}

impl Bounds {
    fn of(ir: &Ir, mask: Value) -> Option<Self> {
        let op = mask.defining_op(ir)?;
        require(!sizes(mask.ty(ir)).is_empty())?;
        if let Some(constant) = op.cast::<ConstantMask>(ir) {
            return Some(Self::Constant(constant.mask_dim_sizes(ir).0));
        }
        let create = op.cast::<CreateMask>(ir)?;
        definer(ir, mask)?;
        Some(Self::Dynamic(create.bounds(ir).to_vec()))
    }

    fn constant(&self, ir: &Ir, dimension: usize) -> Option<i64> {
        match self {
            Self::Constant(bounds) => Some(bounds[dimension]),
            Self::Dynamic(bounds) => constant_index(ir, bounds[dimension]),
        }
    }

    /// Replaces the result of `op` with a mask that has the bounds of `dimensions`.
    fn replace(&self, ir: &mut Ir, op: Op, dimensions: impl Iterator<Item = usize>) -> Rewritten {
        match self {
            Self::Constant(bounds) => {
                let kept: Vec<_> = dimensions.map(|dimension| bounds[dimension]).collect();
                replace_with_constant_mask(ir, op, &kept)
            }
            Self::Dynamic(bounds) => {
                let kept: Vec<_> = dimensions.map(|dimension| bounds[dimension]).collect();
                let ty = op.result(ir, 0).ty(ir);
                rebuild(ir, op, |builder| CreateMask::build(builder, &kept, ty))
            }
        }
    }
}

pub(super) fn transpose_of_mask(ir: &mut Ir, op: Transpose) -> Rewritten {
    let bounds = Bounds::of(ir, op.source(ir))?;
    require(op.has_exact_type(ir))?;
    let permutation = op.permutation(ir).0.iter();
    bounds.replace(ir, *op, permutation.map(|&dimension| dimension as usize))
}

/// Makes a mask without the dimensions of size one that a cast drops, if their only lane is on.
pub(super) fn cast_of_mask(ir: &mut Ir, op: ShapeCast) -> Rewritten {
    let bounds = Bounds::of(ir, op.source(ir))?;
    let to = dims(op.output(ir).ty(ir));
    let mut kept = Vec::new();
    for (dimension, dim) in dims(op.source(ir).ty(ir)).into_iter().enumerate() {
        if to.get(kept.len()) == Some(&dim) {
            kept.push(dimension);
        } else {
            require(dim == Dim::UNIT && bounds.constant(ir, dimension)? >= 1)?;
        }
    }
    require(!to.is_empty() && kept.len() == to.len())?;
    bounds.replace(ir, *op, kept.into_iter())
}

/// Makes the part of a mask at a position that is known to be inside or outside its box.
pub(super) fn extract_of_mask(ir: &mut Ir, op: Extract) -> Rewritten {
    let bounds = Bounds::of(ir, op.source(ir))?;
    require(op.has_exact_type(ir))?;
    let whole = dims(op.source(ir).ty(ir));
    let position = position_of(ir, *op);
    for (dimension, &index) in position.iter().enumerate() {
        let dim = whole[dimension];
        let bound = bounds.constant(ir, dimension)?;
        match constant_index(ir, index) {
            Some(index) if is_within(index, bound) => {}
            _ if dim.is_scalable => return None,
            _ if bound >= dim.size => {}
            Some(_) => return replace_with_uniform(ir, *op, false),
            None => return None,
        }
    }
    if position.len() == whole.len() {
        return replace_with_uniform(ir, *op, true);
    }
    bounds.replace(ir, *op, position.len()..whole.len())
}

pub(super) fn slice_of_mask(ir: &mut Ir, op: ExtractStridedSlice) -> Rewritten {
    let bounds = Bounds::of(ir, op.source(ir))?;
    let corner = op.corner(ir);
    let Bounds::Constant(bounds) = bounds else {
        // Subtracting an offset from a dynamic bound might overflow.
        require(corner.iter().all(|&offset| offset == 0))?;
        return bounds.replace(ir, *op, 0..corner.len());
    };
    let part = sizes(op.output(ir).ty(ir));
    let sliced =
        |dimension: usize| (bounds[dimension] - corner[dimension]).clamp(0, part[dimension]);
    let bounds: Vec<_> = (0..part.len()).map(sliced).collect();
    replace_with_constant_mask(ir, *op, &bounds)
}

/// Removes a `vector.mask` whose mask is all true, or that masks no op.
pub(super) fn needless_mask(ir: &mut Ir, op: Mask) -> Rewritten {
    let mask = op.mask(ir);
    let mut yielded = op.terminator(ir)?.operands(ir).to_vec();
    if let Some(masked) = op.masked_op(ir) {
        require(uniform_mask(ir, mask)?)?;
        masked.move_to(ir, Position::Before(*op));
    } else {
        let is_late = |value: &Value| value.comes_too_late_for(ir, *op);
        require(!yielded.iter().any(is_late))?;
        if let Some(passthru) = op.passthru(ir) {
            require(op.is_selection(ir))?;
            let select = Select::build(&mut Builder::before(ir, *op), mask, yielded[0], passthru);
            yielded[0] = select.output(ir);
        }
    }
    op.replace_with(ir, &yielded);
    Some(())
}
