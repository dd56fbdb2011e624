//! What is known about a memref without running the program, and casts that need not be gone through.

use hir_core::prelude::*;
use hir_core::rewrite::{Canonicalize, Fold, Folded};
use hir_core::types::DYNAMIC;

use crate::{
    Alloc, Alloca, Cast, CopyOp, Dealloc, Dim, Load, Rank, Store, SubView, View, dynamic_count,
    shape,
};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Fold: Dim, Rank, Cast);
    hir_core::attach!(registry, Canonicalize: Load, Store, CopyOp, Dealloc, Dim, Cast);
}

impl Fold for Dim {
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        let index = usize::try_from(constants[1]?.as_int()?.to_i64()?).ok()?;
        let sizes = shape(ir, self.source(ir));
        if *sizes.get(index)? != DYNAMIC {
            return Some(Term::index(sizes[index]).into());
        }
        let op = self.source(ir).defining_op(ir)?;
        let dynamic = (op.cast::<Alloc>(ir).map(|op| op.sizes(ir)))
            .or_else(|| op.cast::<Alloca>(ir).map(|op| op.sizes(ir)))
            .or_else(|| op.cast::<View>(ir).map(|op| op.sizes(ir)))
            .or_else(|| op.cast::<SubView>(ir).map(|op| op.sizes(ir)))?;
        dynamic
            .get(dynamic_count(&sizes[..index]))
            .map(Folded::from)
    }
}

impl Fold for Rank {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        self.source(ir)
            .ty(ir)
            .rank()
            .map(|rank| Term::index(rank as i64).into())
    }
}

impl Fold for Cast {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let sources = [
            Some(self.source(ir)),
            self.source(ir)
                .defined_by::<Self>(ir)
                .map(|inner| inner.source(ir)),
        ];
        sources
            .into_iter()
            .flatten()
            .find(|source| source.ty(ir) == self.output(ir).ty(ir))
            .map(Folded::from)
    }
}

/// Makes `op` use a ranked memref in place of a cast of it, except at `spared`, and says whether it did.
pub fn see_through_casts(ir: &mut Ir, op: Op, spared: Option<usize>) -> bool {
    let source = |(position, operand): (usize, Value)| {
        let source = operand
            .defined_by::<Cast>(ir)
            .filter(|_| Some(position) != spared)?
            .source(ir);
        // In a graph region, casts can form a cycle.
        let is_ordered = source.region(ir).is_some_and(|region| !region.is_graph(ir));
        (is_ordered
            && source
                .ty(ir)
                .rank()
                .is_some_and(|rank| rank > 0 || operand.ty(ir).rank().is_some()))
        .then_some((position, source))
    };
    let found = op.operands(ir).enumerate().find_map(source);
    let Some((position, source)) = found else {
        return false;
    };
    op.set_operand(ir, position, source);
    true
}

macro_rules! through_casts {
    ($($name:ident $spared:expr),*) => {$(
        impl Canonicalize for $name {
            fn canonicalize(self, ir: &mut Ir) -> bool {
                see_through_casts(ir, *self, $spared)
            }
        }
    )*};
}

through_casts!(Load None, Store Some(0), Dealloc None, Dim None);

impl Canonicalize for CopyOp {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let is_onto_itself = self.source(ir) == self.target(ir);
        if is_onto_itself {
            self.erase(ir);
        }
        is_onto_itself
    }
}

impl Canonicalize for Cast {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let is_direct =
            |inner: Self| Self::is_possible(inner.source(ir).ty(ir), self.output(ir).ty(ir));
        self.source(ir)
            .defined_by::<Self>(ir)
            .is_some_and(is_direct)
            && see_through_casts(ir, *self, None)
    }
}
