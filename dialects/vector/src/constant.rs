//! What is known of a value from the constant or the mask that defines it.

use hir_core::attr::{DenseElements, DenseNumbers, Number};
use hir_core::prelude::*;
use hir_ub::PoisonKind;

use crate::mask::bounded_dims;
use crate::shape::{Dim, is_vector};
use crate::{Broadcast, ConstantMask, CreateMask, VScale};

/// The lanes of a constant vector, or a constant scalar as one lane.
pub(crate) enum Constant {
    Poison,
    /// One number in every lane.
    Splat(Number),
    Lanes(DenseNumbers<'static>),
}

impl Constant {
    pub(crate) fn of(attr: Attr) -> Option<Self> {
        match attr.kind() {
            _ if attr == poison() => Some(Self::Poison),
            AttrKind::Dense(dense) if !dense.ty().element().is_number() => None,
            AttrKind::Dense(dense) if dense.is_splat() => Some(Self::Splat(dense.number(0))),
            AttrKind::Dense(dense) => Some(Self::Lanes(dense.numbers())),
            _ => Number::from_attr(attr).map(Self::Splat),
        }
    }

    /// Returns the number in `lane`, or `None` for poison.
    pub(crate) fn lane(&self, lane: usize) -> Option<Number> {
        match self {
            Self::Poison => None,
            Self::Splat(number) => Some(number.clone()),
            Self::Lanes(numbers) => Some(numbers.get(lane)),
        }
    }
}

pub(crate) fn poison() -> Attr {
    PoisonKind::default().0
}

pub(crate) fn is_poison(ir: &Ir, value: Value) -> bool {
    value.constant(ir) == Some(poison())
}

/// Returns the constant of type `ty` with these lanes, or with the only one in every lane. A lane that
/// is poison may be any number, and gets that of another lane.
pub(crate) fn constant_of(ty: Type, lanes: &[Option<Number>]) -> Attr {
    let Some(filler) = lanes.iter().flatten().next() else {
        return poison();
    };
    if !is_vector(ty) {
        return filler.to_attr(ty);
    }
    let mut bytes = Vec::new();
    for lane in lanes {
        lane.as_ref()
            .unwrap_or(filler)
            .to_bits()
            .write_bytes(&mut bytes);
    }
    Attr::new(AttrKind::Dense(DenseElements::new(ty, &bytes)))
}

/// Returns the value of a constant `index`, unless that depends on the width of `index`.
pub(crate) fn constant_index(ir: &Ir, index: impl Into<Term>) -> Option<i64> {
    let value = index.into().constant_i64(ir)?;
    let is_portable = i32::try_from(value).is_ok() || ir.index_width().least() == 64;
    is_portable.then_some(value)
}

/// Returns how much of `dim` a mask with this bound covers, in the terms of `vector.constant_mask`.
pub(crate) fn constant_bound(ir: &Ir, bound: Value, dim: Dim) -> Option<i64> {
    match constant_index(ir, bound) {
        Some(constant) if constant <= 0 => Some(0),
        Some(constant) if !dim.is_scalable => Some(constant.min(dim.size)),
        Some(_) => None,
        // A much greater factor might overflow.
        None => {
            let factor = multiple_of_scale(ir, bound)?;
            (dim.size..=i16::MAX.into())
                .contains(&factor)
                .then_some(dim.size)
        }
    }
}

/// Returns the constant by which `value` multiplies the vector scale, if that is all it does.
fn multiple_of_scale(ir: &Ir, value: Value) -> Option<i64> {
    let is_scale = |value: Value| value.defined_by::<VScale>(ir).is_some();
    if is_scale(value) {
        return Some(1);
    }
    match value.expression(ir)? {
        Expression::Binary(IntOp::Mul, scale, factor, _)
        | Expression::Binary(IntOp::Mul, factor, scale, _)
            if is_scale(scale) =>
        {
            factor.constant_i64(ir)
        }
        _ => None,
    }
}

/// Returns the value that every lane of a mask is known to have.
pub(crate) fn uniform_mask(ir: &Ir, mask: Value) -> Option<bool> {
    let dims = bounded_dims(mask.ty(ir));
    let bounds: SmallVec<[Option<i64>; 4]>;
    if let Some(constant) = mask.defined_by::<ConstantMask>(ir) {
        let stated = constant.mask_dim_sizes(ir).0;
        bounds = stated.iter().copied().map(Some).collect();
    } else if let Some(create) = mask.defined_by::<CreateMask>(ir) {
        let known = |(bound, &dim)| constant_bound(ir, bound, dim);
        bounds = create.bounds(ir).zip(&dims).map(known).collect();
    } else {
        let source = mask
            .defined_by::<Broadcast>(ir)
            .map_or(mask, |broadcast| broadcast.source(ir));
        return match Constant::of(source.constant(ir)?)? {
            Constant::Splat(bit) => Some(!bit.int().is_zero()),
            _ => None,
        };
    }

    if bounds.contains(&Some(0)) {
        return Some(false);
    }
    let is_full = bounds
        .iter()
        .zip(&dims)
        .all(|(&bound, dim)| bound == Some(dim.size));
    is_full.then_some(true)
}
