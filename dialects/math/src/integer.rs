//! Functions of integers.

use hir_core::attr::Number;
use hir_core::number::{BigInt, Fault};
use hir_core::prelude::*;

/// The widest integer, in bits, for which a power is computed.
const MAX_POWER_WIDTH: u32 = 1024;

/// Defines one unary op for each row: its struct, its name in IR text, and its result in terms of
/// the operand and the operand's width.
macro_rules! functions {
    ($($(#[$docs:meta])* $name:ident $text:literal |$x:ident, $width:ident| $meaning:expr;)*) => {
        $(
            $(#[$docs])*
            #[op(
                name = $text,
                traits(Pure),
                implements(NumericOpInterface),
                format = "$input attr-dict `:` type($output)"
            )]
            pub struct $name {
                input: Operand<IntegerLike>,
                #[same_type(input)]
                output: OpResult,
            }

            impl NumericOpInterface for $name {
                fn compute(self, _: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
                    let $x = operands[0].int();
                    let $width = $x.width();
                    Ok(Int::from_big($width, &BigInt::from($meaning)).into())
                }
            }
        )*

        pub(crate) fn register(registry: &mut Registry) {
            register_ops!(registry, $($name,)* IPowI);
        }
    };
}

functions! {
    /// Gives the absolute value. The most negative integer stays as it is.
    AbsI "math.absi" |x, width| x.to_big(Sign::Signed).into_parts().1;
    /// Counts the zeros above the highest set bit.
    CountLeadingZeros "math.ctlz"
        |x, width| u64::from(width) - x.to_big(Sign::Unsigned).bits();
    /// Counts the zeros below the lowest set bit.
    CountTrailingZeros "math.cttz"
        |x, width| x.to_big(Sign::Unsigned).trailing_zeros().unwrap_or(width.into());
    /// Counts the set bits.
    CountOnes "math.ctpop" |x, width| x.to_big(Sign::Unsigned).magnitude().count_ones();
}

/// Raises a signed integer to a signed power. Zero to a negative power divides by zero.
#[op(
    name = "math.ipowi",
    traits(NoMemoryEffect),
    implements(NumericOpInterface),
    format = "$lhs `,` $rhs attr-dict `:` type($output)"
)]
pub struct IPowI {
    lhs: Operand<IntegerLike>,
    #[same_type(lhs)]
    rhs: Operand,
    #[same_type(lhs)]
    output: OpResult,
}

impl NumericOpInterface for IPowI {
    fn compute(self, _: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
        let base = operands[0].int();
        let exponent = operands[1].int();
        let width = base.width();
        if exponent.is_negative() {
            match base.to_i64() {
                Some(0) => return Err(Fault::DivisionByZero),
                // Only the parity of the exponent matters, so it can be read as unsigned.
                Some(1 | -1) => {}
                _ => return Ok(Int::new(width, 0).into()),
            }
        }
        if width > MAX_POWER_WIDTH {
            return Err(Fault::Unsupported);
        }

        let modulus = BigInt::from(1) << width;
        let exponent = exponent.to_big(Sign::Unsigned);
        let power = base.to_big(Sign::Unsigned).modpow(&exponent, &modulus);
        Ok(Int::from_big(width, &power).into())
    }
}
