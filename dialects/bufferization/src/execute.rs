//! How the interpreter runs the dialect's ops.
//!
//! Tensors stay values: each op that crosses between a tensor and a buffer copies the elements.

use hir_core::prelude::*;
use hir_core::shape::{shape, with_dynamic_sizes};
use hir_core::types::DYNAMIC;
use hir_interpreter::{Datum, Execute, Frame, Halt, Indices, Lifetime, MemRef, Outcome, Shaped};

use crate::*;

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Execute:
        AllocTensor, DeallocTensor, CloneOp, Dealloc, ToTensor, ToBuffer, MaterializeInDestination
    );
}

/// Copies every element. Halts if the two shapes differ.
fn copy(frame: &mut Frame<'_, '_>, source: &Shaped, target: &mut Shaped) -> Outcome {
    if !target.has_sizes(source.sizes()) || source.element() != target.element() {
        return Err(Halt::undefined("the two shapes differ"));
    }
    for indices in Indices::new(source.sizes()) {
        frame.machine().spend(1)?;
        target.store(&indices, source.load(&indices)?)?;
    }
    Ok(())
}

/// Sets the result of `op` to a new buffer with the elements of its operand.
fn copy_to_new_buffer(ir: &Ir, op: Op, frame: &mut Frame<'_, '_>) -> Outcome {
    let source = frame.shaped(op.operand(ir, 0))?;
    let result = op.result(ir, 0);
    let ty = match result.ty(ir).rank() {
        Some(_) => result.ty(ir),
        None => Type::memref(source.sizes(), result.ty(ir).element()),
    };
    let sizes = ty.shape().unwrap_or_default().iter().zip(source.sizes());
    let dynamic: Vec<_> = sizes
        .filter(|(declared, _)| **declared == DYNAMIC)
        .map(|(_, &size)| size)
        .collect();

    let memref = frame.machine().allocate(ty, &dynamic, Lifetime::Heap)?;
    let mut target = Shaped::MemRef(memref.into());
    copy(frame, &source, &mut target)?;
    frame.set(result, target)
}

impl Execute for AllocTensor {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let result = self.output(ir);
        if let Some(copy) = self.copy(ir) {
            return frame.set(result, frame.get(copy).clone());
        }
        let sizes = with_dynamic_sizes(shape(ir, result), frame.indices(self.sizes(ir))?);
        let tensor = frame
            .machine()
            .empty_tensor(result.ty(ir).element(), &sizes)?;
        frame.set(result, tensor)
    }
}

/// A tensor that is a value has no buffer to free.
impl Execute for DeallocTensor {
    fn execute(self, _: &Ir, _: &mut Frame<'_, '_>) -> Outcome {
        Ok(())
    }
}

impl Execute for CloneOp {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        copy_to_new_buffer(ir, *self, frame)
    }
}

impl Execute for ToBuffer {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        copy_to_new_buffer(ir, *self, frame)
    }
}

impl Execute for ToTensor {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let source = frame.shaped(self.buffer(ir))?;
        let result = self.tensor(ir);
        if result
            .ty(ir)
            .shape()
            .is_some_and(|sizes| !source.has_sizes(sizes))
        {
            return Err(Halt::undefined("the two shapes differ"));
        }
        let tensor = frame
            .machine()
            .empty_tensor(source.element(), source.sizes())?;
        let mut target = Shaped::Tensor(tensor.into());
        copy(frame, &source, &mut target)?;
        frame.set(result, target)
    }
}

impl Execute for MaterializeInDestination {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let source = frame.shaped(self.source(ir))?;
        let mut target = frame.take_shaped(*self, self.destination(ir))?;
        copy(frame, &source, &mut target)?;
        frame.set_updated(*self, [target])
    }
}

impl Execute for Dealloc {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut owned: Vec<MemRef> = Vec::new();
        for (memref, condition) in self.memrefs(ir).zip(self.conditions(ir)) {
            if !frame.get(condition).is_true()? {
                continue;
            }
            let memref = frame.memref(memref)?;
            if !owned
                .iter()
                .any(|earlier| earlier.shares_buffer_with(memref))
            {
                owned.push(MemRef::clone(memref));
            }
        }

        let mut unretained = owned.clone();
        for (view, ownership) in self.retained(ir).zip(self.ownerships(ir)) {
            let view = frame.memref(view)?;
            unretained.retain(|memref| !memref.shares_buffer_with(view));
            let is_owned = owned.iter().any(|memref| memref.shares_buffer_with(view));
            frame.set(ownership, Datum::from(Int::from_bool(is_owned)))?;
        }
        unretained
            .iter()
            .try_for_each(|memref| frame.machine().free(memref))
    }
}
