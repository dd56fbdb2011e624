//! Ops that turn a buffer into a tensor, or a tensor into a buffer.

use hir_core::prelude::*;
use hir_core::shape::{shape, sizes_may_agree, verify_same_element};
use hir_core::type_constraints;

use crate::on_any_memory;

type_constraints! {
    pub TensorLike = "a tensor", |ty| AnyTensor::allows(ty) || ty.is_opaque();
    pub BufferLike = "a memref", |ty| AnyMemRef::allows(ty) || ty.is_opaque();
    pub TensorOrMemRef = "a tensor or a memref", |ty| AnyTensor::allows(ty) || AnyMemRef::allows(ty);
}

/// Gives a tensor with the elements that a buffer has now. The tensor may go on living in the
/// buffer, so the buffer escapes.
#[op(
    name = "bufferization.to_tensor",
    traits(ExposesAddress),
    format = "$buffer (`restrict` $restrict^)? (`writable` $writable^)? attr-dict
        `:` type($buffer) `to` type($tensor)"
)]
pub struct ToTensor {
    buffer: Operand<BufferLike>,
    /// Whether this is the only way in which tensors reach the buffer.
    restrict: Flag,
    /// Whether updates of the tensor may be made in the buffer.
    writable: Flag,
    tensor: OpResult<TensorLike>,
}

/// Gives the buffer that a tensor will have, which may be one that has escaped.
#[op(
    name = "bufferization.to_buffer",
    format = "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($buffer)"
)]
pub struct ToBuffer {
    tensor: Operand<TensorLike>,
    /// Whether it is undefined to write to the buffer.
    read_only: Flag,
    buffer: OpResult<BufferLike>,
}

/// Checks that the result of `op` has the shape and the elements of its operand.
fn verify_counterparts(ir: &Ir, op: Op) -> Result<()> {
    let from = op.operand(ir, 0);
    let to = op.result(ir, 0);
    if from.ty(ir).is_opaque() || to.ty(ir).is_opaque() {
        return Ok(());
    }
    verify_same_element(ir, op, from, to)?;
    ensure!(
        ir,
        op,
        shape(ir, from) == shape(ir, to),
        "cannot change the shape, from {} to {}",
        from.ty(ir),
        to.ty(ir)
    );
    Ok(())
}

impl Verify for ToTensor {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_counterparts(ir, *self)
    }
}

impl Verify for ToBuffer {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_counterparts(ir, *self)
    }
}

impl MemoryEffectOpInterface for ToTensor {
    fn memory_effects(self, ir: &Ir) -> Effects {
        let target = Some(self.buffer(ir));
        let mut effects: Effects = smallvec![Effect {
            kind: EffectKind::Read,
            target
        }];
        if self.writable(ir) {
            effects.push(Effect {
                kind: EffectKind::Write,
                target,
            });
        }
        effects
    }
}

/// The op may copy the tensor to a new buffer, but its result is not known to be new.
impl MemoryEffectOpInterface for ToBuffer {
    fn memory_effects(self, _: &Ir) -> Effects {
        [EffectKind::Allocate, EffectKind::Read]
            .into_iter()
            .map(on_any_memory)
            .collect()
    }
}

impl ResultSizesOpInterface for ToTensor {
    fn result_size(self, ir: &Ir, _: usize, dimension: usize) -> Option<Size> {
        Some(Size::Of(self.buffer(ir), dimension))
    }
}

impl ResultSizesOpInterface for ToBuffer {
    fn result_size(self, ir: &Ir, _: usize, dimension: usize) -> Option<Size> {
        Some(Size::Of(self.tensor(ir), dimension))
    }
}

/// Puts the elements of a tensor in a buffer, or in the buffer that another tensor will have. In
/// that case it gives the updated tensor. It is undefined if the shapes differ.
#[op(
    name = "bufferization.materialize_in_destination",
    traits(ExposesAddress),
    format = "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $destination attr-dict
        `:` functional-type($source, $destination, $output)"
)]
pub struct MaterializeInDestination {
    source: Operand<AnyTensor>,
    destination: Operand<TensorOrMemRef>,
    /// Whether this is the only way in which tensors reach the buffer.
    restrict: Flag,
    /// Set exactly if the destination is a buffer.
    writable: Flag,
    output: Option<OpResult<AnyTensor>>,
}

impl MaterializeInDestination {
    fn has_buffer(self, ir: &Ir) -> bool {
        AnyMemRef::allows(self.destination(ir).ty(ir))
    }
}

impl Verify for MaterializeInDestination {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = self.source(ir);
        let destination = self.destination(ir);
        verify_same_element(ir, *self, source, destination)?;
        let output = self.output(ir).map(|output| output.ty(ir));
        if self.has_buffer(ir) {
            ensure!(ir, self, output.is_none(), "gives no result for a memref");
            ensure!(ir, self, self.writable(ir), "needs 'writable' for a memref");
        } else {
            ensure!(
                ir,
                self,
                output == Some(destination.ty(ir)),
                "gives the updated {}",
                destination.ty(ir)
            );
            ensure!(
                ir,
                self,
                !self.restrict(ir) && !self.writable(ir),
                "takes 'restrict' and 'writable' only for a memref"
            );
        }

        let may_fit = match (source.ty(ir).shape(), destination.ty(ir).shape()) {
            (Some(from), Some(to)) => sizes_may_agree(from, to),
            (from, to) => from == to,
        };
        ensure!(
            ir,
            self,
            may_fit,
            "needs the same shape in {} and {}",
            source.ty(ir),
            destination.ty(ir)
        );
        Ok(())
    }
}

impl MemoryEffectOpInterface for MaterializeInDestination {
    fn memory_effects(self, ir: &Ir) -> Effects {
        // A tensor may live in any buffer that has escaped.
        let target = self.has_buffer(ir).then_some(self.destination(ir));
        let on_target = |kind| Effect { kind, target };
        [EffectKind::Read, EffectKind::Write]
            .into_iter()
            .map(on_target)
            .collect()
    }
}

impl DestinationStyleOpInterface for MaterializeInDestination {
    fn destinations(self, ir: &Ir) -> Values<'_> {
        Self::DESTINATION.values(ir, *self)
    }
}
