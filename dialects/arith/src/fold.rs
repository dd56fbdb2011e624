//! Float identities that hold for every value, NaN and negative zero included. Integer ops fold as expressions.

use hir_core::prelude::*;
use hir_core::rewrite::{Fold, Folded};

use crate::{AddF, DivF, MulF, NegF, SubF};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Fold: AddF, SubF, MulF, DivF, NegF);
}

macro_rules! right_identities {
    ($($name:ident $identity:literal),*) => {$(
        impl Fold for $name {
            fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
                let AttrKind::Float(right) = constants[1]?.kind() else { return None };
                let is_identity = right.ty().width() <= 64 && right.to_f64().to_bits() == f64::to_bits($identity);
                (is_identity && constants[0].is_none()).then(|| self.lhs(ir).into())
            }
        }
    )*};
}

right_identities!(AddF -0.0, SubF 0.0, MulF 1.0, DivF 1.0);

impl Fold for NegF {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        self.input(ir)
            .defined_by::<Self>(ir)
            .map(|inner| inner.input(ir).into())
    }
}
