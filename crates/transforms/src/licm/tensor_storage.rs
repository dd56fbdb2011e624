//! What a function says about the buffers that its tensors will have.
//!
//! A tensor is a value, but bufferization follows this tool and takes some things on trust. It does
//! not copy a buffer that a tensor was made from, and it cannot merge tensors from two memory spaces.

use std::cell::OnceCell;

use hir_core::Ir;

/// Where the tensors of one arena may live.
#[derive(Clone, Copy, Default)]
pub(super) struct TensorStorage {
    /// Whether some tensor is made from a buffer. A use of any tensor may then read that buffer, and
    /// must not be delayed past a write or a free.
    pub shares_buffers: bool,
    /// Whether some tensor is in another memory space than a placeholder would be.
    pub has_memory_spaces: bool,
}

impl TensorStorage {
    fn of(ir: &Ir) -> Self {
        let mut storage = Self::default();
        for op in ir.root().walk(ir) {
            if !op.results(ir).types(ir).any(|ty| ty.is_tensor()) {
                continue;
            }
            storage.has_memory_spaces |= op.attribute(ir, "memory_space").is_some();
            for buffer in op.operands(ir).types(ir).filter_map(|ty| ty.as_reference()) {
                storage.shares_buffers = true;
                storage.has_memory_spaces |= buffer.space.is_some();
            }
        }
        storage
    }
}

/// The [`TensorStorage`] of an arena, which is found once however many nests ask for it.
#[derive(Default)]
pub(crate) struct LazyTensorStorage(OnceCell<TensorStorage>);

impl LazyTensorStorage {
    pub(super) fn get(&self, ir: &Ir) -> TensorStorage {
        *self.0.get_or_init(|| TensorStorage::of(ir))
    }
}
