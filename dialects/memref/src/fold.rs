//! Folds queries about a memref's shape, and removes casts that an op does not need.

use hir_core::prelude::*;
use hir_core::rewrite::{Canonicalize, Fold, Folded};

use crate::{Cast, CopyOp, Dealloc, Dim, Load, Rank, Store};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Fold: Dim, Rank, Cast);
    hir_core::attach!(registry, Canonicalize: Load, Store, CopyOp, Dealloc, Dim, Cast);
}

impl Fold for Dim {
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        let index = usize::try_from(constants[1]?.as_int()?.to_i64()?).ok()?;
        match self.source(ir).size(ir, index) {
            Size::Term(size) => Some(size.into()),
            Size::Of(..) => None,
        }
    }
}

impl Fold for Rank {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let rank = self.source(ir).ty(ir).rank()?;
        Some(Term::index(rank as i64).into())
    }
}

impl Fold for Cast {
    /// Folds a cast that changes nothing, or that undoes another cast.
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let ty = self.output(ir).ty(ir);
        let source = self.source(ir);
        if source.ty(ir) == ty {
            return Some(source.into());
        }
        let original = source.defined_by::<Self>(ir)?.source(ir);
        if original.ty(ir) == ty {
            return Some(original.into());
        }
        None
    }
}

/// Replaces the first operand of `op` that is a cast of a ranked memref with that memref, and
/// returns whether there was one. The operand at position `spared` is never replaced.
pub fn bypass_operand_cast(ir: &mut Ir, op: Op, spared: Option<usize>) -> bool {
    let found = op
        .operands(ir)
        .enumerate()
        .filter(|&(position, _)| Some(position) != spared)
        .find_map(|(position, operand)| Some((position, source_of_cast(ir, operand)?)));
    let Some((position, source)) = found else {
        return false;
    };
    op.set_operand(ir, position, source);
    true
}

/// If `value` is a cast of a ranked memref that can be used in its place, returns that memref.
fn source_of_cast(ir: &Ir, value: Value) -> Option<Value> {
    let source = value.defined_by::<Cast>(ir)?.source(ir);
    // In a graph region, casts can form a cycle.
    if source.region(ir)?.is_graph(ir) {
        return None;
    }
    // `memref.dim` accepts an unranked memref, but not one of rank 0.
    if source.ty(ir).rank()? == 0 && value.ty(ir).rank().is_none() {
        return None;
    }
    Some(source)
}

/// Canonicalizes each op with [`bypass_operand_cast`].
macro_rules! through_casts {
    ($($name:ident spares $spared:expr),*) => {$(
        impl Canonicalize for $name {
            fn canonicalize(self, ir: &mut Ir) -> bool {
                bypass_operand_cast(ir, *self, $spared)
            }
        }
    )*};
}

// The first operand of a store is the stored value, which must keep its type.
through_casts!(Load spares None, Store spares Some(0), Dealloc spares None, Dim spares None);

impl Canonicalize for CopyOp {
    /// Erases a copy of a memref onto itself.
    fn canonicalize(self, ir: &mut Ir) -> bool {
        if self.source(ir) != self.target(ir) {
            return false;
        }
        self.erase(ir);
        true
    }
}

impl Canonicalize for Cast {
    /// Merges two casts in a row, if one cast can do the work of both.
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let Some(inner) = self.source(ir).defined_by::<Self>(ir) else {
            return false;
        };
        let from = inner.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        Self::is_possible(from, to) && bypass_operand_cast(ir, *self, None)
    }
}
