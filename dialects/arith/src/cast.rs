//! Conversions between number types.

use hir_core::attr::Number;
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{Assumptions, Fault, Float, FloatOp, FloatType, Rounding};
use hir_core::prelude::*;
use hir_core::type_constraints;

use crate::{FastMath, Overflow};

type_constraints! {
    pub IndexCastable = "signless integers or indices", |ty| SignlessInteger::allows(ty.element());
    pub BitCastable = "signless integers or floats", |ty| ty.element().is_signless_integer() || ty.element().is_float();
}

/// A rule about the element types of a cast, and what it asks for.
type Rule = (fn(Type, Type) -> bool, &'static str);

const ANY: Rule = (|_, _| true, "");
const WIDENS: Rule = (|from, to| from.width() < to.width(), "a wider type");
const NARROWS: Rule = (|from, to| from.width() > to.width(), "a narrower type");
const KEEPS_WIDTH: Rule = (
    |from, to| from.width() == to.width(),
    "a type of the same width",
);
const CROSSES_INDEX: Rule = (
    |from, to| (from == Type::INDEX) != (to == Type::INDEX),
    "index from an integer, or the reverse",
);

fn verify_cast(ir: &Ir, op: Op, (is_allowed, wanted): Rule) -> Result<()> {
    let from = op.operand(ir, 0).ty(ir);
    let to = op.result(ir, 0).ty(ir);
    ensure!(
        ir,
        op,
        from.has_shape_of(to),
        "cannot change the shape, from {from} to {to}"
    );
    let encoding = |ty: Type| {
        if let TypeKind::Tensor { encoding, .. } = ty.kind() {
            encoding
        } else {
            None
        }
    };
    ensure!(
        ir,
        op,
        encoding(from) == encoding(to),
        "cannot change the encoding, from {from} to {to}"
    );
    for scale in op.operands(ir).types(ir).skip(1) {
        ensure!(
            ir,
            op,
            !scale.is_shaped() || scale.has_shape_of(to),
            "needs one scale, or one for each element"
        );
    }
    ensure!(
        ir,
        op,
        is_allowed(from.element(), to.element()),
        "cannot cast {from} to {to}: it must give {wanted}"
    );
    Ok(())
}

macro_rules! casts {
    ($($(#[$docs:meta])* $name:ident $text:literal $from:ident -> $to:ident, $rule:ident, $meaning:ident
       $(, $format:literal {$($fields:tt)*})?;)*) => {
        $(casts!(@define $(#[$docs])* $name $text $from $to $rule $meaning
            $($format {$($fields)*})? "$input attr-dict `:` type($input) `to` type($output)" {});)*

        pub(crate) fn register(registry: &mut Registry) {
            register_ops!(registry, $($name),*);
        }
    };
    (@define $(#[$docs:meta])* $name:ident $text:literal $from:ident $to:ident $rule:ident $meaning:ident
     $format:literal {$($fields:tt)*} $($default:literal {})?) => {
        $(#[$docs])*
        #[op(name = $text, traits(Pure), implements(Verify, $meaning), format = $format)]
        pub struct $name {
            input: Operand<$from>,
            $($fields)*
            output: OpResult<$to>,
        }

        impl Verify for $name {
            fn verify(self, ir: &Ir) -> Result<()> {
                verify_cast(ir, *self, $rule)
            }
        }
    };
}

casts! {
    /// Widens an integer, copying its sign.
    ExtSI "arith.extsi" FixedWidthIntegerLike -> FixedWidthIntegerLike, WIDENS, ExpressionOpInterface;
    /// Widens an integer, filling with zeros.
    ExtUI "arith.extui" FixedWidthIntegerLike -> FixedWidthIntegerLike, WIDENS, ExpressionOpInterface;
    /// Keeps the low bits of an integer.
    TruncI "arith.trunci" FixedWidthIntegerLike -> FixedWidthIntegerLike, NARROWS, ExpressionOpInterface,
        "$input (`overflow` `` $overflow^)? attr-dict `:` type($input) `to` type($output)"
        { #[named("overflowFlags")] #[default] overflow: Property<Overflow>, };
    /// Converts between a signed integer and an index.
    IndexCast "arith.index_cast" IndexCastable -> IndexCastable, CROSSES_INDEX, ExpressionOpInterface;
    /// Converts between an unsigned integer and an index.
    IndexCastUI "arith.index_castui" IndexCastable -> IndexCastable, CROSSES_INDEX, ExpressionOpInterface;
    /// Gives the float nearest to a signed integer.
    SIToFP "arith.sitofp" FixedWidthIntegerLike -> FloatLike, ANY, NumericOpInterface;
    /// Gives the float nearest to an unsigned integer.
    UIToFP "arith.uitofp" FixedWidthIntegerLike -> FloatLike, ANY, NumericOpInterface;
    /// Cuts a float to a signed integer. One that does not fit is poison.
    FPToSI "arith.fptosi" FloatLike -> FixedWidthIntegerLike, ANY, NumericOpInterface;
    /// Cuts a float to an unsigned integer. One that does not fit is poison.
    FPToUI "arith.fptoui" FloatLike -> FixedWidthIntegerLike, ANY, NumericOpInterface;
    /// Reads the same bits as another type.
    Bitcast "arith.bitcast" BitCastable -> BitCastable, KEEPS_WIDTH, NumericOpInterface;
    /// Widens a float.
    ExtF "arith.extf" FloatLike -> FloatLike, WIDENS, NumericOpInterface,
        "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($output)"
        { fastmath: Option<Property<FastMath>>, };
    /// Rounds a float to a narrower format.
    TruncF "arith.truncf" FloatLike -> FloatLike, NARROWS, NumericOpInterface,
        "$input ($roundingmode^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($output)"
        { roundingmode: Option<Property<Rounding>>, fastmath: Option<Property<FastMath>>, };
    /// Widens a float, and multiplies it by a power of two.
    ScalingExtF "arith.scaling_extf" FloatLike -> FloatLike, WIDENS, NumericOpInterface,
        "$input `,` $scale (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `,` type($scale) `to` type($output)"
        { scale: Operand<FloatLike>, fastmath: Option<Property<FastMath>>, };
    /// Divides a float by a power of two, and rounds it to a narrower format.
    ScalingTruncF "arith.scaling_truncf" FloatLike -> FloatLike, NARROWS, NumericOpInterface,
        "$input `,` $scale ($roundingmode^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `,` type($scale) `to` type($output)"
        { scale: Operand<FloatLike>, roundingmode: Option<Property<Rounding>>, fastmath: Option<Property<FastMath>>, };
}

macro_rules! integer_meanings {
    ($($name:ident $sign:ident),*) => {$(
        impl ExpressionOpInterface for $name {
            fn expression(self, ir: &Ir) -> Expression {
                Expression::Cast(self.input(ir), $sign, Assumptions::default())
            }
        }
    )*};
}

integer_meanings!(ExtSI Signed, ExtUI Unsigned, IndexCast Signed, IndexCastUI Unsigned);

impl ExpressionOpInterface for TruncI {
    fn expression(self, ir: &Ir) -> Expression {
        Expression::Cast(self.input(ir), Signed, self.overflow(ir).into())
    }
}

macro_rules! float_meanings {
    ($($name:ident |$op:ident, $ir:ident, $operands:ident, $to:ident| $meaning:expr;)*) => {$(
        impl NumericOpInterface for $name {
            fn compute(self, $ir: &Ir, $operands: &[Number], _: usize) -> Result<Number, Fault> {
                let $op = self;
                let $to = $op.output($ir).ty($ir).element();
                $meaning
            }
        }
    )*};
}

fn format(ty: Type) -> Result<FloatType, Fault> {
    ty.as_float().ok_or(Fault::Unsupported)
}

fn rounded(value: Float, ty: Type, rounding: Option<Rounding>) -> Result<Float, Fault> {
    let format = format(ty)?;
    if !value.is_convertible_to(format) {
        return Err(Fault::Unsupported);
    }
    Ok(value.convert_rounding(format, rounding.unwrap_or(Rounding::NearestEven)))
}

/// The power of two that a scale stands for: just its exponent.
fn power(scale: &Number, like: Float) -> Float {
    let exponent = f64::from_bits(scale.float().to_f64().to_bits() & f64::INFINITY.to_bits());
    Float::from_f64(FloatType::F8E8M0FNU, exponent).convert(like.ty())
}

float_meanings! {
    SIToFP |op, ir, x, to| Ok(Float::from_int(format(to)?, x[0].int(), Signed).into());
    UIToFP |op, ir, x, to| Ok(Float::from_int(format(to)?, x[0].int(), Unsigned).into());
    FPToSI |op, ir, x, to| x[0].float().to_int(to.width().unwrap_or_default(), Signed).map(Number::Int);
    FPToUI |op, ir, x, to| x[0].float().to_int(to.width().unwrap_or_default(), Unsigned).map(Number::Int);
    Bitcast |op, ir, x, to| Ok(Number::from_bits(to, x[0].to_bits()));
    ExtF |op, ir, x, to| op.fastmath(ir).unwrap_or_default().check(x, rounded(x[0].float(), to, None)?);
    TruncF |op, ir, x, to| op.fastmath(ir).unwrap_or_default().check(x, rounded(x[0].float(), to, op.roundingmode(ir))?);
    ScalingExtF |op, ir, x, to| {
        let wide = x[0].float().convert(format(to)?);
        op.fastmath(ir).unwrap_or_default().check(x, FloatOp::Mul.apply(wide, power(&x[1], wide)))
    };
    ScalingTruncF |op, ir, x, to| {
        let scaled = FloatOp::Div.apply(x[0].float(), power(&x[1], x[0].float()));
        op.fastmath(ir).unwrap_or_default().check(x, rounded(scaled, to, op.roundingmode(ir))?)
    };
}
