//! Functions of floats.
//!
//! They are computed in `f64` and rounded to the op's format. Those that libraries round differently
//! are *approximate*, and are never folded.

use hir_arith::FastMath;
use hir_core::attr::Number;
use hir_core::number::{Fault, Float, FloatOp, FloatType};
use hir_core::prelude::*;

fn double(number: &Number) -> Result<f64, Fault> {
    Some(number.float())
        .filter(|value| value.ty().width() <= 64)
        .map(Float::to_f64)
        .ok_or(Fault::Unsupported)
}

const EXACT: bool = true;
const APPROXIMATE: bool = false;

macro_rules! functions {
    ($($(#[$docs:meta])* $name:ident $text:literal $precision:ident |$first:ident $(, $rest:ident)*| $meaning:expr;)*) => {
        $(functions!(@define $(#[$docs])* $name $text $precision |$first $(, $rest)*| $meaning);)*

        pub(crate) fn register(registry: &mut Registry) {
            register_ops!(registry, $($name,)* Fma, ClampF, FPowI, SinCos, IsFinite, IsInf, IsNaN, IsNormal);
        }
    };
    (@define $(#[$docs:meta])* $name:ident $text:literal $precision:ident |$x:ident| $meaning:expr) => {
        float_op!($(#[$docs])* $name $text $precision, "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
            input {}, |operands| { let $x = double(&operands[0])?; Float::from_f64(operands[0].float().ty(), $meaning) });
    };
    (@define $(#[$docs:meta])* $name:ident $text:literal $precision:ident |$x:ident, $y:ident| $meaning:expr) => {
        float_op!($(#[$docs])* $name $text $precision, "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
            lhs { #[same_type(lhs)] rhs: Operand, }, |operands| {
                let $x = double(&operands[0])?;
                let $y = double(&operands[1])?;
                Float::from_f64(operands[0].float().ty(), $meaning)
            });
    };
}

macro_rules! float_op {
    ($(#[$docs:meta])* $name:ident $text:literal $precision:ident, $format:literal, $first:ident {$($fields:tt)*}, |$operands:ident| $meaning:expr) => {
        $(#[$docs])*
        #[op(name = $text, traits(Pure, Cost<{ if $precision { 4 } else { 50 } }>), implements(NumericOpInterface), format = $format)]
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
                $precision
            }
        }
    };
}

functions! {
    /// Drops the sign.
    AbsF "math.absf" EXACT |x| x.abs();
    /// Gives the first operand the sign of the second.
    CopySign "math.copysign" EXACT |x, y| x.copysign(y);
    /// Rounds up.
    Ceil "math.ceil" EXACT |x| x.ceil();
    /// Rounds down.
    Floor "math.floor" EXACT |x| x.floor();
    /// Rounds to the nearest integer, with ties away from zero.
    Round "math.round" EXACT |x| x.round();
    /// Rounds to the nearest integer, with ties to even.
    RoundEven "math.roundeven" EXACT |x| x.round_ties_even();
    /// Rounds towards zero.
    Trunc "math.trunc" EXACT |x| x.trunc();
    /// The square root.
    Sqrt "math.sqrt" EXACT |x| x.sqrt();
    /// One over the square root.
    Rsqrt "math.rsqrt" APPROXIMATE |x| x.sqrt().recip();
    /// The cube root.
    Cbrt "math.cbrt" APPROXIMATE |x| x.cbrt();
    /// Raises to a float power.
    PowF "math.powf" APPROXIMATE |x, y| x.powf(y);
    /// Raises e to a power.
    Exp "math.exp" APPROXIMATE |x| x.exp();
    /// Raises 2 to a power.
    Exp2 "math.exp2" APPROXIMATE |x| x.exp2();
    /// Raises e to a power, and subtracts one.
    ExpM1 "math.expm1" APPROXIMATE |x| x.exp_m1();
    /// The natural logarithm.
    Log "math.log" APPROXIMATE |x| x.ln();
    /// The logarithm to base 2.
    Log2 "math.log2" APPROXIMATE |x| x.log2();
    /// The logarithm to base 10.
    Log10 "math.log10" APPROXIMATE |x| x.log10();
    /// The natural logarithm of one more than the operand.
    Log1p "math.log1p" APPROXIMATE |x| x.ln_1p();
    /// The sine.
    Sin "math.sin" APPROXIMATE |x| x.sin();
    /// The cosine.
    Cos "math.cos" APPROXIMATE |x| x.cos();
    /// The tangent.
    Tan "math.tan" APPROXIMATE |x| x.tan();
    /// The inverse sine.
    Asin "math.asin" APPROXIMATE |x| x.asin();
    /// The inverse cosine.
    Acos "math.acos" APPROXIMATE |x| x.acos();
    /// The inverse tangent.
    Atan "math.atan" APPROXIMATE |x| x.atan();
    /// The angle of the point whose `y` and `x` are the operands.
    Atan2 "math.atan2" APPROXIMATE |y, x| y.atan2(x);
    /// The hyperbolic sine.
    Sinh "math.sinh" APPROXIMATE |x| x.sinh();
    /// The hyperbolic cosine.
    Cosh "math.cosh" APPROXIMATE |x| x.cosh();
    /// The hyperbolic tangent.
    Tanh "math.tanh" APPROXIMATE |x| x.tanh();
    /// The inverse hyperbolic sine.
    Asinh "math.asinh" APPROXIMATE |x| libm::asinh(x);
    /// The inverse hyperbolic cosine.
    Acosh "math.acosh" APPROXIMATE |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    /// The inverse hyperbolic tangent.
    Atanh "math.atanh" APPROXIMATE |x| libm::atanh(x);
    /// The error function.
    Erf "math.erf" APPROXIMATE |x| libm::erf(x);
    /// One minus the error function.
    Erfc "math.erfc" APPROXIMATE |x| libm::erfc(x);
}

float_op! {
    /// Multiplies and adds, rounding once.
    Fma "math.fma" APPROXIMATE, "$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
    a { #[same_type(a)] b: Operand, #[same_type(a)] c: Operand, },
    |operands| {
        let ty = operands[0].float().ty();
        let a = double(&operands[0])?;
        let b = double(&operands[1])?;
        let c = double(&operands[2])?;
        Float::from_f64(ty, if ty == FloatType::F32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) })
    }
}

float_op! {
    /// Gives the nearest value in a range.
    ClampF "math.clampf" EXACT, "$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($output)",
    value { #[same_type(value)] min: Operand, #[same_type(value)] max: Operand, },
    |operands| FloatOp::Maximum.apply(FloatOp::Minimum.apply(operands[0].float(), operands[2].float()), operands[1].float())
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
        self.fastmath(ir).check(
            operands,
            Float::from_f64(
                operands[0].float().ty(),
                double(&operands[0])?.powf(exponent),
            ),
        )
    }

    fn is_reproducible(self) -> bool {
        APPROXIMATE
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
        let result = [f64::sin, f64::cos][position](double(&operands[0])?);
        self.fastmath(ir)
            .check(operands, Float::from_f64(operands[0].float().ty(), result))
    }

    fn is_reproducible(self) -> bool {
        APPROXIMATE
    }
}

macro_rules! tests {
    ($($(#[$docs:meta])* $name:ident $text:literal $test:expr;)*) => {$(
        $(#[$docs])*
        #[op(name = $text, traits(Pure), implements(NumericOpInterface), format = "$input attr-dict `:` type($input)")]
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
    let exponent = magnitude.to_bits().to_big(Sign::Unsigned)
        >> (value.ty().precision() - u32::from(value.ty() != FloatType::F80));
    value.is_finite() && (exponent.bits() > 0 || value.ty().precision() == 1)
}

tests! {
    /// Tells whether a float is neither infinite nor NaN.
    IsFinite "math.isfinite" Float::is_finite;
    /// Tells whether a float is infinite.
    IsInf "math.isinf" |value: Float| !value.is_finite() && !value.is_nan();
    /// Tells whether a float is NaN.
    IsNaN "math.isnan" Float::is_nan;
    /// Tells whether a float is finite, and neither zero nor subnormal.
    IsNormal "math.isnormal" is_normal;
}
