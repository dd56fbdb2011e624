//! The `cf` dialect: branches between blocks, and assertions.

mod canonicalize;
mod switch;

use std::ops::Range;

use hir_core::attr::I32Array;
use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Halt, HaltKind, Outcome};
pub use switch::Switch;

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    register_ops!(registry, Assert, Br, CondBr, Switch);
    registry.provide(BranchOps {
        jump: |builder, target, values| _ = Br::build(builder, target, values),
    });
}

/// Stops the program with a message unless a condition holds.
#[op(
    name = "cf.assert",
    implements(MemoryEffectOpInterface, AssertionOpInterface, Execute),
    format = "$condition `,` $msg attr-dict"
)]
pub struct Assert {
    condition: Operand<I1>,
    msg: Property<Name>,
}

impl MemoryEffectOpInterface for Assert {
    fn memory_effects(self, _: &Ir) -> Effects {
        smallvec![Effect {
            kind: EffectKind::Abort,
            target: None
        }]
    }
}

impl AssertionOpInterface for Assert {
    fn asserted(self, ir: &Ir) -> Value {
        self.condition(ir)
    }
}

impl Execute for Assert {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if frame.get(self.condition(ir)).is_true()? {
            Ok(())
        } else {
            Err(Halt::new(HaltKind::Aborted, self.msg(ir)))
        }
    }
}

/// Goes to another block.
#[op(
    name = "cf.br",
    traits(Pure, Terminator),
    implements(BranchOpInterface),
    format = "$target (`(` $values^ `:` type($values) `)`)? attr-dict"
)]
pub struct Br {
    target: Successor,
    values: Variadic<Operand>,
}

impl BranchOpInterface for Br {
    fn successor_operands(self, ir: &Ir, _: usize) -> Range<usize> {
        Self::VALUES.range(ir, *self)
    }

    fn set_successor_operands(self, ir: &mut Ir, _: usize, values: &[Value]) {
        Self::VALUES.set(ir, *self, values);
    }

    fn taken_successor(self, _: &Ir, _: &[Option<Attr>]) -> Option<usize> {
        Some(0)
    }
}

/// Goes to one of two blocks.
#[op(
    name = "cf.cond_br",
    traits(NoMemoryEffect, Terminator),
    implements(Verify, BranchOpInterface),
    format = "$condition (`weights` `(` $branch_weights^ `)`)? `,`
        $if_true (`(` $true_values^ `:` type($true_values) `)`)? `,`
        $if_false (`(` $false_values^ `:` type($false_values) `)`)? attr-dict"
)]
pub struct CondBr {
    condition: Operand<I1>,
    if_true: Successor,
    true_values: Variadic<Operand>,
    if_false: Successor,
    false_values: Variadic<Operand>,
    /// The relative likelihood of each successor.
    branch_weights: Option<Property<I32Array<'static>>>,
}

impl Verify for CondBr {
    fn verify(self, ir: &Ir) -> Result<()> {
        let weights = self.branch_weights(ir).map_or(&[][..], |weights| weights.0);
        ensure!(
            ir,
            self,
            matches!(weights, [] | [_, _]) && weights != [0, 0],
            "needs two weights, which are not both zero"
        );
        Ok(())
    }
}

impl BranchOpInterface for CondBr {
    fn successor_operands(self, ir: &Ir, position: usize) -> Range<usize> {
        [Self::TRUE_VALUES, Self::FALSE_VALUES][position].range(ir, *self)
    }

    fn set_successor_operands(self, ir: &mut Ir, position: usize, values: &[Value]) {
        [Self::TRUE_VALUES, Self::FALSE_VALUES][position].set(ir, *self, values);
    }

    fn taken_successor(self, _: &Ir, constants: &[Option<Attr>]) -> Option<usize> {
        let is_false = constants[0]?.as_int()?.is_zero();
        Some(usize::from(is_false))
    }
}
