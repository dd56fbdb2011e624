//! The facts that code motion gathers about a loop nest, from the innermost loop outwards.

use hashbrown::HashMap;
use hir_analysis::Aliases;
use hir_core::interfaces::{Loop, LoopLike};
use hir_core::{Ir, Op, Type};

use super::depth::Depths;
use super::footprint::Footprint;
use super::tensor_storage::{LazyTensorStorage, TensorStorage};

/// The facts that outlive the work on a single loop.
pub(super) struct Nest<'a> {
    pub depths: Depths,
    /// The footprints of the finished loops whose parent loop is not finished yet.
    footprints: HashMap<Op, Footprint>,
    tensor_storage: &'a LazyTensorStorage,
}

impl<'a> Nest<'a> {
    pub(super) fn new(tensor_storage: &'a LazyTensorStorage) -> Self {
        Self {
            depths: Depths::default(),
            footprints: HashMap::new(),
            tensor_storage,
        }
    }

    /// Returns how many loops are around the body of `looping`, itself included.
    pub(super) fn depth_of(&mut self, ir: &Ir, looping: Loop) -> u32 {
        self.depths.of(ir, looping.header_region(ir))
    }

    /// Returns the footprint of `op`, without walking the finished loops in it again.
    pub(super) fn footprint_of(&self, ir: &Ir, op: Op, aliases: &mut Aliases<'_>) -> Footprint {
        Footprint::of(ir, op, aliases, &self.footprints)
    }

    pub(super) fn tensor_storage(&self, ir: &Ir) -> TensorStorage {
        self.tensor_storage.get(ir)
    }

    /// Whether a placeholder can be merged with any value of type `ty`.
    pub(super) fn has_placeholder(&self, ir: &Ir, ty: Type) -> bool {
        hir_edit::has_placeholder(ir, ty)
            && !(ty.is_tensor() && self.tensor_storage(ir).has_memory_spaces)
    }

    /// Drops the footprints of the finished loops that `has_changed` picks.
    pub(super) fn forget(&mut self, has_changed: impl Fn(Op) -> bool) {
        self.footprints.retain(|&inner, _| !has_changed(inner));
    }

    /// Records the footprint of a finished loop, which covers those of the loops inside it.
    pub(super) fn finish(&mut self, looping: Loop, footprint: Footprint) {
        for inner in &footprint.inner_loops {
            self.footprints.remove(inner);
        }
        self.footprints.insert(*looping, footprint);
    }
}
