//! Float arithmetic.

use hir_core::attr::Number;
use hir_core::number::{Fault, FloatOp};
use hir_core::prelude::*;

use crate::FastMath;

/// Defines one op for each row: its struct, its name in IR text, its `FloatOp` and its traits.
macro_rules! binary_ops {
    ($($(#[$docs:meta])* $name:ident $text:literal $op:ident $traits:tt;)*) => {
        $(
            $(#[$docs])*
            #[op(
                name = $text,
                traits $traits,
                implements(NumericOpInterface),
                format = "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($output)"
            )]
            pub struct $name {
                lhs: Operand<FloatLike>,
                #[same_type(lhs)]
                rhs: Operand,
                #[default]
                fastmath: Property<FastMath>,
                #[same_type(lhs)]
                output: OpResult,
            }

            impl NumericOpInterface for $name {
                fn compute(self, ir: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
                    let result = FloatOp::$op.apply(operands[0].float(), operands[1].float());
                    self.fastmath(ir).check(operands, result)
                }
            }
        )*

        pub(crate) fn register(registry: &mut Registry) {
            register_ops!(registry, $($name,)* NegF);
        }

        /// Builds the op that computes `op`.
        pub(crate) fn build_binary(
            builder: &mut Builder<'_>,
            op: FloatOp,
            lhs: Value,
            rhs: Value,
        ) -> Value {
            match op {
                $(FloatOp::$op => $name::build(builder, lhs, rhs).output(builder),)*
            }
        }
    };
}

binary_ops! {
    /// Adds two floats.
    AddF "arith.addf" Add (Pure, Commutative);
    /// Subtracts two floats.
    SubF "arith.subf" Sub (Pure);
    /// Multiplies two floats.
    MulF "arith.mulf" Mul (Pure, Commutative);
    /// Divides two floats.
    DivF "arith.divf" Div (Pure, Cost<20>);
    /// Gives the remainder, with the sign of the dividend.
    RemF "arith.remf" Rem (Pure, Cost<20>);
    /// Gives the minimum, or NaN if either operand is NaN.
    MinimumF "arith.minimumf" Minimum (Pure, Commutative);
    /// Gives the maximum, or NaN if either operand is NaN.
    MaximumF "arith.maximumf" Maximum (Pure, Commutative);
    /// Gives the minimum. If one operand is NaN, gives the other.
    MinNumF "arith.minnumf" MinNum (Pure, Commutative);
    /// Gives the maximum. If one operand is NaN, gives the other.
    MaxNumF "arith.maxnumf" MaxNum (Pure, Commutative);
}

/// Negates a float.
#[op(
    name = "arith.negf",
    traits(Pure),
    implements(NumericOpInterface),
    format = "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($output)"
)]
pub struct NegF {
    input: Operand<FloatLike>,
    #[default]
    fastmath: Property<FastMath>,
    #[same_type(input)]
    output: OpResult,
}

impl NumericOpInterface for NegF {
    fn compute(self, ir: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
        self.fastmath(ir)
            .check(operands, operands[0].float().negated())
    }
}
