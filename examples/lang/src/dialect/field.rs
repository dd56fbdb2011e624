//! Arithmetic in the prime field. No interface describes these ops, so each has an `Execute`.

use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Outcome};

use super::{Felt, Integer, Residue};

/// Reduces an integer, read as unsigned, to an element of the field.
#[op(
    name = "lang.to_felt",
    traits(Pure),
    implements(Execute),
    format = "$input attr-dict"
)]
pub struct ToFelt {
    input: Operand<Integer>,
    output: OpResult<Felt>,
}

/// Gives the least integer that is not negative and stands for an element of the field.
#[op(
    name = "lang.from_felt",
    traits(Pure),
    implements(Execute),
    format = "$input attr-dict"
)]
pub struct FromFelt {
    input: Operand<Felt>,
    output: OpResult<Integer>,
}

/// Adds in the field.
#[op(name = "lang.felt_add", traits(Pure, Commutative, Cost<3>), implements(Execute), format = "$lhs `,` $rhs attr-dict")]
pub struct FeltAdd {
    lhs: Operand<Felt>,
    rhs: Operand<Felt>,
    output: OpResult<Felt>,
}

/// Multiplies in the field.
#[op(name = "lang.felt_mul", traits(Pure, Commutative, Cost<8>), implements(Execute), format = "$lhs `,` $rhs attr-dict")]
pub struct FeltMul {
    lhs: Operand<Felt>,
    rhs: Operand<Felt>,
    output: OpResult<Felt>,
}

impl Execute for ToFelt {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if frame.has_poison_operand(*self) {
            return frame.poison_results(*self);
        }
        let unsigned = frame.index(self.input(ir))? as u32;
        frame.set(self.output(ir), Datum::own(Residue::new(unsigned.into())))
    }
}

impl Execute for FromFelt {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if frame.has_poison_operand(*self) {
            return frame.poison_results(*self);
        }
        let number = frame.own::<Residue>(self.input(ir))?.get();
        frame.set(self.output(ir), Int::new(32, number.cast_signed()))
    }
}

impl Execute for FeltAdd {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        combine(ir, *self, frame, |lhs, rhs| lhs + rhs)
    }
}

impl Execute for FeltMul {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        combine(ir, *self, frame, |lhs, rhs| lhs * rhs)
    }
}

/// Runs an op on two elements of the field. A `Pure` op must pass poison on, and not halt.
fn combine(ir: &Ir, op: Op, frame: &mut Frame<'_, '_>, operation: fn(u64, u64) -> u64) -> Outcome {
    if frame.has_poison_operand(op) {
        return frame.poison_results(op);
    }
    let lhs = frame.own::<Residue>(op.operand(ir, 0))?.get();
    let rhs = frame.own::<Residue>(op.operand(ir, 1))?.get();
    frame.set(
        op.result(ir, 0),
        Datum::own(Residue::new(operation(lhs, rhs))),
    )
}
