//! Folds float identities that hold for every value, including NaN and negative zero.
//!
//! Integer ops need no folds here, because they fold through their expressions.

use hir_core::prelude::*;
use hir_core::rewrite::{Fold, Folded};

use crate::{AddF, DivF, MulF, NegF, SubF};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Fold: AddF, SubF, MulF, DivF, NegF);
}

/// Folds `x op identity` to `x`. Bits are compared, to tell the two zeros apart.
macro_rules! right_identities {
    ($($name:ident $identity:literal),*) => {$(
        impl Fold for $name {
            fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
                let AttrKind::Float(right) = constants[1]?.as_splat()?.kind() else { return None };
                let is_identity = right.ty().width() <= 64
                    && right.to_f64().to_bits() == f64::to_bits($identity);
                if !is_identity || constants[0].and_then(Attr::as_splat).is_some() {
                    return None;
                }
                Some(self.lhs(ir).into())
            }
        }
    )*};
}

right_identities!(AddF -0.0, SubF 0.0, MulF 1.0, DivF 1.0);

impl Fold for NegF {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let inner = self.input(ir).defined_by::<Self>(ir)?;
        Some(inner.input(ir).into())
    }
}
