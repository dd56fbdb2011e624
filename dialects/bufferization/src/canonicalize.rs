//! The patterns of `--canonicalize`.
//!
//! A buffer never stands in for the buffer of a tensor that was made from it, since either may be
//! written in the meantime.

use hir_core::prelude::*;
use hir_core::rewrite::Canonicalize;
use hir_core::shape::shape;
use hir_tensor::{Dim, make_sizes_static};

use crate::{AllocTensor, Dealloc, ToBuffer, ToTensor};

impl Canonicalize for AllocTensor {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        make_sizes_static(ir, *self, Self::SIZES)
    }
}

impl Canonicalize for ToTensor {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        if !self.is_used(ir) {
            self.erase(ir);
            return true;
        }
        self.undo_to_buffer(ir) || self.ask_buffer_for_sizes(ir)
    }
}

impl ToTensor {
    /// Replaces the tensor of a buffer with the tensor that the buffer has just been made from.
    fn undo_to_buffer(self, ir: &mut Ir) -> bool {
        let Some(conversion) = self.buffer(ir).defined_by::<ToBuffer>(ir) else {
            return false;
        };
        let tensor = conversion.tensor(ir);
        let is_next = conversion.next(ir) == Some(*self) && !tensor.comes_too_late_for(ir, *self);
        if !is_next || tensor.ty(ir) != self.tensor(ir).ty(ir) {
            return false;
        }
        self.replace_with(ir, &[tensor]);
        true
    }

    /// Replaces each query for a size of the tensor with one for that size of the buffer.
    fn ask_buffer_for_sizes(self, ir: &mut Ir) -> bool {
        let buffer = self.buffer(ir);
        if shape(ir, buffer).is_empty() {
            return false;
        }
        // An affine op may take a size of the tensor where it could not take one of the buffer.
        let users = self.tensor(ir).users(ir);
        let queries: Vec<_> = users
            .filter_map(|user| user.cast::<Dim>(ir))
            .filter(|query| !query.size(ir).has_restricted_use(ir))
            .collect();
        for &query in &queries {
            let index = query.index(ir);
            let replacement =
                hir_memref::Dim::build(&mut Builder::before(ir, *query), buffer, index);
            query.replace_with_op(ir, *replacement);
        }
        !queries.is_empty()
    }
}

impl Canonicalize for Dealloc {
    /// Drops each memref whose condition is false, and the op once it has no memref left.
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let pairs = self.memrefs(ir).zip(self.conditions(ir));
        let (memrefs, conditions): (Vec<_>, Vec<_>) = pairs
            .filter(|(_, condition)| condition.constant_i64(ir) != Some(0))
            .unzip();
        if memrefs.is_empty() {
            return self.replace_with_false(ir);
        }
        if memrefs.len() == self.memrefs(ir).len() {
            return false;
        }
        Self::MEMREFS.set(ir, *self, &memrefs);
        Self::CONDITIONS.set(ir, *self, &conditions);
        true
    }
}

impl Dealloc {
    fn replace_with_false(self, ir: &mut Ir) -> bool {
        let count = self.ownerships(ir).len();
        if count == 0 {
            self.erase(ir);
            return true;
        }
        let Some(never) = Term::boolean(false).materialize(&mut Builder::before(ir, *self)) else {
            return false;
        };
        self.replace_with(ir, &vec![never; count]);
        true
    }
}
