//! Arithmetic in the prime field.

use hir_core::prelude::*;

use super::{Felt, Integer};

/// Reduces an integer, read as unsigned, to an element of the field.
#[op(name = "lang.to_felt", traits(Pure), format = "$input attr-dict")]
pub struct ToFelt {
    input: Operand<Integer>,
    output: OpResult<Felt>,
}

/// Gives the least integer that is not negative and stands for an element of the field.
#[op(name = "lang.from_felt", traits(Pure), format = "$input attr-dict")]
pub struct FromFelt {
    input: Operand<Felt>,
    output: OpResult<Integer>,
}

/// Adds in the field.
#[op(name = "lang.felt_add", traits(Pure, Commutative, Cost<3>), format = "$lhs `,` $rhs attr-dict")]
pub struct FeltAdd {
    lhs: Operand<Felt>,
    rhs: Operand<Felt>,
    output: OpResult<Felt>,
}

/// Multiplies in the field.
#[op(name = "lang.felt_mul", traits(Pure, Commutative, Cost<8>), format = "$lhs `,` $rhs attr-dict")]
pub struct FeltMul {
    lhs: Operand<Felt>,
    rhs: Operand<Felt>,
    output: OpResult<Felt>,
}
