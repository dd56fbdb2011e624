//! Folds queries about a memref's shape, and views that equal their source.

use hir_core::prelude::*;
use hir_core::rewrite::{Fold, Folded};

use crate::{AssumeAlignment, Cast, Dim, MemorySpaceCast, Rank, View};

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

impl Fold for MemorySpaceCast {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let source = self.source(ir);
        (source.ty(ir) == self.output(ir).ty(ir)).then(|| source.into())
    }
}

impl Fold for AssumeAlignment {
    /// Folds a promise that an earlier one implies.
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let source = self.source(ir);
        let earlier = source.defined_by::<Self>(ir)?;
        (earlier.alignment(ir) >= self.alignment(ir)).then(|| source.into())
    }
}

impl Fold for View {
    /// Folds a view of all the bytes as bytes.
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        let source = self.source(ir);
        let is_whole = constants[1]?.as_int()?.is_zero()
            && self.sizes(ir).is_empty()
            && source.ty(ir) == self.output(ir).ty(ir);
        is_whole.then(|| source.into())
    }
}
