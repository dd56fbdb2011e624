//! Runs the described ops that the interpreter cannot run from their interfaces alone.

use hir_core::prelude::*;
use hir_core::shape::dynamic_count;
use hir_interpreter::{Execute, Frame, Halt, Lifetime, MemRef, Outcome};

use crate::interfaces::Described;
use crate::meaning::{Meaning, Role, View};
use crate::op::Case;

/// Whether the description says all that such an op does.
pub(crate) fn can_run(meaning: &Meaning) -> bool {
    match (&meaning.role, &meaning.effects[..]) {
        (Some(Role::View(View::Element { .. })), []) => true,
        (Some(Role::View(View::Of { kind, .. })), []) => matches!(kind, ViewKind::Same),
        (None, [effect]) => {
            effect.slot.is_some() && matches!(effect.kind, EffectKind::Allocate | EffectKind::Free)
        }
        _ => false,
    }
}

impl Execute for Described {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let meaning = &Case::of(ir, *self).meaning;
        match meaning.role {
            Some(Role::View(View::Of { source, .. })) => {
                let same = frame.get(self.single(ir, source)).clone();
                frame.set(self.result(ir, 0), same)
            }
            Some(Role::View(View::Element { source, indices })) => {
                let mut element = MemRef::clone(frame.memref(self.single(ir, source))?);
                let indices = frame.indices(self.slot(ir, indices))?;
                // Only an access through an address that is out of bounds is undefined.
                match element.locate(|dimension| Ok(indices[dimension])) {
                    Ok(position) => element.offset = position,
                    Err(_) => element.is_reachable = false,
                }
                element.sizes.clear();
                element.strides.clear();
                frame.set(self.result(ir, 0), element)
            }
            _ if meaning.effects[0].kind == EffectKind::Allocate => self.allocate(ir, frame),
            _ => self.free(ir, frame),
        }
    }
}

impl Described {
    fn unsupported(self, ir: &Ir) -> Halt {
        Halt::unsupported(format_args!(
            "'{}', whose description does not say enough to run it",
            self.name(ir)
        ))
    }

    /// Runs an allocation whose operands are the dynamic sizes of its one result.
    fn allocate(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut results = self.results(ir);
        let (Some(result), None) = (results.next(), results.next()) else {
            return Err(self.unsupported(ir));
        };
        let ty = result.ty(ir);
        let shape = ty.as_reference().and_then(|reference| reference.shape);
        let dynamic = shape.map(dynamic_count);
        let operands = self.operands(ir);
        if dynamic != Some(operands.len()) || !operands.types(ir).all(SignlessInteger::allows) {
            return Err(self.unsupported(ir));
        }
        let lifetime = if self.has::<StackAllocation>(ir) {
            Lifetime::Stack
        } else {
            Lifetime::Heap
        };
        let sizes = frame.indices(operands)?;
        let memory = frame.machine().allocate(ty, &sizes, lifetime)?;
        frame.set(result, memory)
    }

    fn free(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if self.operands(ir).len() != 1 || !self.results(ir).is_empty() {
            return Err(self.unsupported(ir));
        }
        let memory = frame.memref(self.operand(ir, 0))?.clone();
        frame.machine().free(&memory)
    }
}
