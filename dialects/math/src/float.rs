//! Functions of floats.
//!
//! A function is computed in `f64` and rounded to the op's format. A function whose result differs
//! between libraries is *approximate*, and is never folded.

use hir_arith::FastMath;
use hir_core::attr::Number;
use hir_core::number::{Fault, Float, FloatOp, FloatType};
use hir_core::prelude::*;

/// Converts a float to `f64`. Wider formats are not supported.
fn to_f64(number: &Number) -> Result<f64, Fault> {
    let value = number.float();
    if value.ty().width() > 64 {
        return Err(Fault::Unsupported);
    }
    Ok(value.to_f64())
}

/// Whether every library gives the same result for a function.
#[derive(Clone, Copy)]
enum Precision {
    Exact,
    Approximate,
}

impl Precision {
    const fn is_reproducible(self) -> bool {
        matches!(self, Self::Exact)
    }

    /// Returns the estimated cost of a function with this precision.
    const fn cost(self) -> u32 {
        match self {
            Self::Exact => 4,
            Self::Approximate => 50,
        }
    }
}

/// Defines one unary or binary op for each row: its struct, its name in IR text, its [`Precision`]
/// and its result in `f64`.
macro_rules! functions {
    ($(
        $(#[$docs:meta])*
        $name:ident $text:literal $precision:ident |$($operand:ident),+| $meaning:expr;
    )*) => {
        $(functions!(@define $(#[$docs])* $name $text $precision |$($operand),+| $meaning);)*

        pub(crate) fn register(registry: &mut Registry) {
            register_ops!(
                registry, $($name,)* Fma, ClampF, FPowI, SinCos, IsFinite, IsInf, IsNaN, IsNormal
            );
        }
    };
    (@define $(#[$docs:meta])* $name:ident $text:literal $precision:ident
        |$x:ident| $meaning:expr
    ) => {
        float_op! {
            $(#[$docs])* $name $text $precision,
            "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
            input {},
            |operands| {
                let $x = to_f64(&operands[0])?;
                Float::from_f64(operands[0].float().ty(), $meaning)
            }
        }
    };
    (@define $(#[$docs:meta])* $name:ident $text:literal $precision:ident
        |$x:ident, $y:ident| $meaning:expr
    ) => {
        float_op! {
            $(#[$docs])* $name $text $precision,
            "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
            lhs { #[same_type(lhs)] rhs: Operand, },
            |operands| {
                let $x = to_f64(&operands[0])?;
                let $y = to_f64(&operands[1])?;
                Float::from_f64(operands[0].float().ty(), $meaning)
            }
        }
    };
}

/// Defines an op whose result has the type of its first operand. The format is followed by the
/// name of that operand, and then by the other operands in braces.
macro_rules! float_op {
    (
        $(#[$docs:meta])* $name:ident $text:literal $precision:ident,
        $format:literal,
        $first:ident {$($fields:tt)*},
        |$operands:ident| $meaning:expr
    ) => {
        $(#[$docs])*
        #[op(
            name = $text,
            traits(Pure, Cost<{ Precision::$precision.cost() }>),
            implements(NumericOpInterface),
            format = $format
        )]
        pub struct $name {
            $first: Operand<FloatLike>,
            $($fields)*
            #[default]
            fastmath: Property<FastMath>,
            #[same_type($first)]
            output: OpResult,
        }

        impl NumericOpInterface for $name {
            fn compute(self, ir: &Ir, $operands: &[Number], _: usize) -> Result<Number, Fault> {
                self.fastmath(ir).check($operands, $meaning)
            }

            fn is_reproducible(self) -> bool {
                Precision::$precision.is_reproducible()
            }
        }
    };
}

functions! {
    /// Gives the absolute value.
    AbsF "math.absf" Exact |x| x.abs();
    /// Gives the first operand the sign of the second.
    CopySign "math.copysign" Exact |x, y| x.copysign(y);
    /// Rounds up.
    Ceil "math.ceil" Exact |x| x.ceil();
    /// Rounds down.
    Floor "math.floor" Exact |x| x.floor();
    /// Rounds to the nearest integer, with ties away from zero.
    Round "math.round" Exact |x| x.round();
    /// Rounds to the nearest integer, with ties to even.
    RoundEven "math.roundeven" Exact |x| x.round_ties_even();
    /// Rounds towards zero.
    Trunc "math.trunc" Exact |x| x.trunc();
    /// Gives the square root.
    Sqrt "math.sqrt" Exact |x| x.sqrt();
    /// Gives one over the square root.
    Rsqrt "math.rsqrt" Approximate |x| x.sqrt().recip();
    /// Gives the cube root.
    Cbrt "math.cbrt" Approximate |x| x.cbrt();
    /// Raises to a float power.
    PowF "math.powf" Approximate |x, y| x.powf(y);
    /// Raises e to a power.
    Exp "math.exp" Approximate |x| x.exp();
    /// Raises 2 to a power.
    Exp2 "math.exp2" Approximate |x| x.exp2();
    /// Raises e to a power, and subtracts one.
    ExpM1 "math.expm1" Approximate |x| x.exp_m1();
    /// Gives the natural logarithm.
    Log "math.log" Approximate |x| x.ln();
    /// Gives the logarithm to base 2.
    Log2 "math.log2" Approximate |x| x.log2();
    /// Gives the logarithm to base 10.
    Log10 "math.log10" Approximate |x| x.log10();
    /// Gives the natural logarithm of one more than the operand.
    Log1p "math.log1p" Approximate |x| x.ln_1p();
    /// Gives the sine.
    Sin "math.sin" Approximate |x| x.sin();
    /// Gives the cosine.
    Cos "math.cos" Approximate |x| x.cos();
    /// Gives the tangent.
    Tan "math.tan" Approximate |x| x.tan();
    /// Gives the inverse sine.
    Asin "math.asin" Approximate |x| x.asin();
    /// Gives the inverse cosine.
    Acos "math.acos" Approximate |x| x.acos();
    /// Gives the inverse tangent.
    Atan "math.atan" Approximate |x| x.atan();
    /// Gives the angle of the point whose `y` and `x` are the operands.
    Atan2 "math.atan2" Approximate |y, x| y.atan2(x);
    /// Gives the hyperbolic sine.
    Sinh "math.sinh" Approximate |x| x.sinh();
    /// Gives the hyperbolic cosine.
    Cosh "math.cosh" Approximate |x| x.cosh();
    /// Gives the hyperbolic tangent.
    Tanh "math.tanh" Approximate |x| x.tanh();
    /// Gives the inverse hyperbolic sine.
    Asinh "math.asinh" Approximate |x| libm::asinh(x);
    /// Gives the inverse hyperbolic cosine.
    Acosh "math.acosh" Approximate |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    /// Gives the inverse hyperbolic tangent.
    Atanh "math.atanh" Approximate |x| libm::atanh(x);
    /// Gives the error function.
    Erf "math.erf" Approximate |x| libm::erf(x);
    /// Gives one minus the error function.
    Erfc "math.erfc" Approximate |x| libm::erfc(x);
}

float_op! {
    /// Multiplies and adds, rounding once.
    Fma "math.fma" Approximate,
    "$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
    a { #[same_type(a)] b: Operand, #[same_type(a)] c: Operand, },
    |operands| operands[0].float().mul_add(operands[1].float(), operands[2].float())?
}

float_op! {
    /// Gives the nearest value in a range.
    ClampF "math.clampf" Exact,
    "$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
    value { #[same_type(value)] min: Operand, #[same_type(value)] max: Operand, },
    |operands| {
        let value = operands[0].float();
        let min = operands[1].float();
        let max = operands[2].float();
        FloatOp::Maximum.apply(FloatOp::Minimum.apply(value, max), min)
    }
}

/// Raises a float to a signed integer power.
#[op(
    name = "math.fpowi",
    traits(Pure),
    implements(Verify, NumericOpInterface),
    format = "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)"
)]
pub struct FPowI {
    lhs: Operand<FloatLike>,
    rhs: Operand<IntegerLike>,
    #[default]
    fastmath: Property<FastMath>,
    #[same_type(lhs)]
    output: OpResult,
}

impl Verify for FPowI {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            self.lhs(ir).ty(ir).may_have_shape_of(self.rhs(ir).ty(ir)),
            "needs operands of one shape"
        );
        Ok(())
    }
}

impl NumericOpInterface for FPowI {
    fn compute(self, ir: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
        let exponent = Float::from_int(FloatType::F64, operands[1].int(), Sign::Signed).to_f64();
        let power = to_f64(&operands[0])?.powf(exponent);
        let result = Float::from_f64(operands[0].float().ty(), power);
        self.fastmath(ir).check(operands, result)
    }

    fn is_reproducible(self) -> bool {
        Precision::Approximate.is_reproducible()
    }
}

/// Gives the sine and the cosine.
#[op(
    name = "math.sincos",
    traits(Pure),
    implements(NumericOpInterface, NameResults),
    format = "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input)"
)]
pub struct SinCos {
    input: Operand<FloatLike>,
    #[default]
    fastmath: Property<FastMath>,
    #[same_type(input)]
    sin: OpResult,
    #[same_type(input)]
    cos: OpResult,
}

impl NameResults for SinCos {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.sin(ir), format_args!("sin"));
        name(self.cos(ir), format_args!("cos"));
    }
}

impl NumericOpInterface for SinCos {
    fn compute(self, ir: &Ir, operands: &[Number], position: usize) -> Result<Number, Fault> {
        let angle = to_f64(&operands[0])?;
        let result = if position == 0 {
            angle.sin()
        } else {
            angle.cos()
        };
        self.fastmath(ir)
            .check(operands, Float::from_f64(operands[0].float().ty(), result))
    }

    fn is_reproducible(self) -> bool {
        Precision::Approximate.is_reproducible()
    }
}

/// Defines one op for each row: its struct, its name in IR text, and the test that it applies.
macro_rules! classifications {
    ($($(#[$docs:meta])* $name:ident $text:literal $test:expr;)*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits(Pure),
            implements(NumericOpInterface),
            format = "$input attr-dict `:` type($input)"
        )]
        pub struct $name {
            input: Operand<FloatLike>,
            #[default]
            fastmath: Property<FastMath>,
            #[type_from(input, bool_like)]
            output: OpResult,
        }

        impl NumericOpInterface for $name {
            fn compute(self, ir: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
                self.fastmath(ir).check(operands, Int::from_bool($test(operands[0].float())))
            }
        }
    )*};
}

fn is_normal(value: Float) -> bool {
    let magnitude = if value.is_sign_negative() {
        value.negated()
    } else {
        value
    };
    let ty = value.ty();
    // Only `f80` stores the leading bit of its significand.
    let significand_bits = ty.precision() - u32::from(ty != FloatType::F80);
    let exponent = magnitude.to_bits().to_big(Sign::Unsigned) >> significand_bits;
    // A format that is all exponent has no zero and no subnormals.
    value.is_finite() && (exponent.bits() > 0 || ty.precision() == 1)
}

classifications! {
    /// Tells whether a float is neither infinite nor NaN.
    IsFinite "math.isfinite" Float::is_finite;
    /// Tells whether a float is infinite.
    IsInf "math.isinf" |value: Float| !value.is_finite() && !value.is_nan();
    /// Tells whether a float is NaN.
    IsNaN "math.isnan" Float::is_nan;
    /// Tells whether a float is finite, and neither zero nor subnormal.
    IsNormal "math.isnormal" is_normal;
}
