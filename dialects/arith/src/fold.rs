//! Folds float identities that hold for every value, including NaN and negative zero.
//!
//! Integer ops need no folds here, because they fold through their expressions.

use hir_core::attr::Number;
use hir_core::prelude::*;
use hir_core::rewrite::{Fold, Folded};

use crate::{
    AddF, Bitcast, DivF, ExtF, MaxNumF, MaximumF, MinNumF, MinimumF, MulF, NegF, SubF, TruncF,
};

/// A float format of this many bits holds every value of a narrower one.
pub(crate) const EXACT_WIDTH: u32 = 32;

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Fold: AddF, SubF, MulF, DivF, MinimumF, MaximumF, MinNumF, MaxNumF);
    hir_core::attach!(registry, Fold: NegF, TruncF, Bitcast);
}

/// Whether the operands of a binary op are a variable and the constant `identity`, or a splat of it.
/// Bits are compared, to tell the two zeros apart, but all NaNs are alike.
fn has_right_identity(constants: &[Option<Attr>], identity: f64) -> bool {
    let number = |position: usize| constants[position]?.as_splat();
    let (None, Some(AttrKind::Float(right))) = (number(0), number(1).map(Attr::kind)) else {
        return false;
    };
    let is_same = right.to_f64().to_bits() == identity.to_bits();
    right.ty().width() <= 64 && (is_same || (right.is_nan() && identity.is_nan()))
}

/// Folds `x op identity` to `x`, and also `x op x` if the op is idempotent.
macro_rules! identities {
    ($($name:ident $identity:expr, idempotent: $is_idempotent:literal;)*) => {$(
        impl Fold for $name {
            fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
                let repeats = $is_idempotent && self.lhs(ir) == self.rhs(ir);
                if repeats || has_right_identity(constants, $identity) {
                    return Some(self.lhs(ir).into());
                }
                None
            }
        }
    )*};
}

identities! {
    AddF -0.0, idempotent: false;
    SubF 0.0, idempotent: false;
    MulF 1.0, idempotent: false;
    DivF 1.0, idempotent: false;
    MinimumF f64::INFINITY, idempotent: true;
    MaximumF f64::NEG_INFINITY, idempotent: true;
    MinNumF f64::NAN, idempotent: true;
    MaxNumF f64::NAN, idempotent: true;
}

/// Returns the number in a scalar constant or in a splat.
fn splat_number(constant: Option<Attr>) -> Option<Number> {
    Number::from_attr(constant?.as_splat()?)
}

impl Fold for NegF {
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        // Unlike arithmetic, a negation gives the same NaN on every machine.
        if let Some(number) = splat_number(constants[0]) {
            let negated = number.float().negated().into();
            return Attr::splat(self.output(ir).ty(ir), &negated).map(Folded::from);
        }
        let inner = self.input(ir).defined_by::<Self>(ir)?;
        Some(inner.input(ir).into())
    }
}

impl Fold for TruncF {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let wide = self.input(ir);
        let original = wide.defined_by::<ExtF>(ir)?.input(ir);
        let is_exact = wide.ty(ir).element().width()? >= EXACT_WIDTH;
        if is_exact && original.ty(ir) == self.output(ir).ty(ir) {
            return Some(original.into());
        }
        None
    }
}

impl Fold for Bitcast {
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        let input = self.input(ir);
        let ty = self.output(ir).ty(ir);
        if let Some(number) = splat_number(constants[0]) {
            let same_bits = Number::from_bits(ty.element(), number.to_bits());
            return Attr::splat(ty, &same_bits).map(Folded::from);
        }
        if input.ty(ir) == ty {
            return Some(input.into());
        }
        let original = input.defined_by::<Self>(ir)?.input(ir);
        if original.ty(ir) == ty {
            return Some(original.into());
        }
        None
    }
}
