//! Conversions between number types.

use hir_core::attr::Number;
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{Assumptions, Fault, Float, FloatOp, FloatType, Rounding};
use hir_core::prelude::*;
use hir_core::type_constraints;

use crate::{FastMath, Overflow};

type_constraints! {
    pub IndexCastable = "signless integers or indices",
        |ty| SignlessInteger::allows(ty.element());
    pub BitCastable = "signless integers or floats",
        |ty| ty.element().is_signless_integer() || ty.element().is_float();
}

/// A rule that relates the element types of a cast's input and output.
struct Rule {
    allows: fn(from: Type, to: Type) -> bool,
    /// The output that the rule asks for, as the error describes it.
    expected: &'static str,
}

const ANY: Rule = Rule {
    allows: |_, _| true,
    expected: "",
};
const WIDENS: Rule = Rule {
    allows: |from, to| from.width() < to.width(),
    expected: "a wider type",
};
const NARROWS: Rule = Rule {
    allows: |from, to| from.width() > to.width(),
    expected: "a narrower type",
};
const KEEPS_WIDTH: Rule = Rule {
    allows: |from, to| from.width() == to.width(),
    expected: "a type of the same width",
};
const CROSSES_INDEX: Rule = Rule {
    allows: |from, to| (from == Type::INDEX) != (to == Type::INDEX),
    expected: "index from an integer, or the reverse",
};

fn tensor_encoding(ty: Type) -> Option<Attr> {
    match ty.kind() {
        TypeKind::Tensor { encoding, .. } => encoding,
        _ => None,
    }
}

/// Checks that a cast keeps its shape and encoding, that any scale fits that shape, and that the
/// rule allows the two element types.
fn verify_cast(ir: &Ir, op: Op, Rule { allows, expected }: Rule) -> Result<()> {
    let from = op.operand(ir, 0).ty(ir);
    let to = op.result(ir, 0).ty(ir);
    ensure!(
        ir,
        op,
        from.has_shape_of(to),
        "cannot change the shape, from {from} to {to}"
    );
    ensure!(
        ir,
        op,
        tensor_encoding(from) == tensor_encoding(to),
        "cannot change the encoding, from {from} to {to}"
    );
    // Only the scaling casts have a second operand, which is the scale.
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
        allows(from.element(), to.element()),
        "cannot cast {from} to {to}: it must give {expected}"
    );
    Ok(())
}

/// Defines one op for each row: its struct, its name in IR text, its type constraints, its [`Rule`]
/// and the interface that gives it meaning. A row may add its own format and extra fields.
macro_rules! casts {
    ($($(#[$docs:meta])* $name:ident $text:literal $from:ident -> $to:ident,
       $rule:ident, $meaning:ident $(, $format:literal {$($fields:tt)*})?;)*) => {
        $(casts!(@define $(#[$docs])* $name $text $from $to $rule $meaning
            $($format {$($fields)*})? "$input attr-dict `:` type($input) `to` type($output)" {});)*

        pub(crate) fn register(registry: &mut Registry) {
            register_ops!(registry, $($name),*);
        }
    };
    // The first format counts, so the default applies only to a row without its own.
    (@define $(#[$docs:meta])* $name:ident $text:literal $from:ident $to:ident
     $rule:ident $meaning:ident $format:literal {$($fields:tt)*} $($default:literal {})?) => {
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
    ExtSI "arith.extsi"
        FixedWidthIntegerLike -> FixedWidthIntegerLike, WIDENS, ExpressionOpInterface;
    /// Widens an integer, filling with zeros.
    ExtUI "arith.extui"
        FixedWidthIntegerLike -> FixedWidthIntegerLike, WIDENS, ExpressionOpInterface;
    /// Keeps the low bits of an integer.
    TruncI "arith.trunci"
        FixedWidthIntegerLike -> FixedWidthIntegerLike, NARROWS, ExpressionOpInterface,
        "$input (`overflow` `` $overflow^)? attr-dict `:` type($input) `to` type($output)"
        { #[named("overflowFlags")] #[default] overflow: Property<Overflow>, };
    /// Converts between a signed integer and an index.
    IndexCast "arith.index_cast"
        IndexCastable -> IndexCastable, CROSSES_INDEX, ExpressionOpInterface;
    /// Converts between an unsigned integer and an index.
    IndexCastUI "arith.index_castui"
        IndexCastable -> IndexCastable, CROSSES_INDEX, ExpressionOpInterface;
    /// Gives the float nearest to a signed integer.
    SIToFP "arith.sitofp"
        FixedWidthIntegerLike -> FloatLike, ANY, NumericOpInterface;
    /// Gives the float nearest to an unsigned integer.
    UIToFP "arith.uitofp"
        FixedWidthIntegerLike -> FloatLike, ANY, NumericOpInterface;
    /// Truncates a float to a signed integer. A value that does not fit gives poison.
    FPToSI "arith.fptosi"
        FloatLike -> FixedWidthIntegerLike, ANY, NumericOpInterface;
    /// Truncates a float to an unsigned integer. A value that does not fit gives poison.
    FPToUI "arith.fptoui"
        FloatLike -> FixedWidthIntegerLike, ANY, NumericOpInterface;
    /// Reads the same bits as another type.
    Bitcast "arith.bitcast"
        BitCastable -> BitCastable, KEEPS_WIDTH, NumericOpInterface;
    /// Widens a float.
    ExtF "arith.extf"
        FloatLike -> FloatLike, WIDENS, NumericOpInterface,
        "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($output)"
        { fastmath: Option<Property<FastMath>>, };
    /// Rounds a float to a narrower format.
    TruncF "arith.truncf"
        FloatLike -> FloatLike, NARROWS, NumericOpInterface,
        "$input ($roundingmode^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($output)"
        { roundingmode: Option<Property<Rounding>>, fastmath: Option<Property<FastMath>>, };
    /// Widens a float, and multiplies it by a power of two.
    ScalingExtF "arith.scaling_extf"
        FloatLike -> FloatLike, WIDENS, NumericOpInterface,
        "$input `,` $scale (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `,` type($scale) `to` type($output)"
        { scale: Operand<FloatLike>, fastmath: Option<Property<FastMath>>, };
    /// Divides a float by a power of two, and rounds it to a narrower format.
    ScalingTruncF "arith.scaling_truncf"
        FloatLike -> FloatLike, NARROWS, NumericOpInterface,
        "$input `,` $scale ($roundingmode^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `,` type($scale) `to` type($output)"
        {
            scale: Operand<FloatLike>,
            roundingmode: Option<Property<Rounding>>,
            fastmath: Option<Property<FastMath>>,
        };
}

/// Gives each cast the meaning of an extension with the given signedness.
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

/// Defines how each cast computes its result. `to` is the element type of the output.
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

fn float_type(ty: Type) -> Result<FloatType, Fault> {
    ty.as_float().ok_or(Fault::Unsupported)
}

fn int_to_float(value: &Number, to: Type, sign: Sign) -> Result<Number, Fault> {
    Ok(Float::from_int(float_type(to)?, value.int(), sign).into())
}

fn float_to_int(value: &Number, to: Type, sign: Sign) -> Result<Number, Fault> {
    // The verifier ensures that `to` is an integer type, which has a width.
    let width = to.width().unwrap_or_default();
    value.float().to_int(width, sign).map(Number::Int)
}

/// Converts `value` to the float type `to`. The default rounding is to nearest, ties to even.
fn convert_float(value: Float, to: Type, rounding: Option<Rounding>) -> Result<Float, Fault> {
    let format = float_type(to)?;
    if !value.is_convertible_to(format) {
        return Err(Fault::Unsupported);
    }
    Ok(value.convert_rounding(format, rounding.unwrap_or(Rounding::NearestEven)))
}

/// Returns the power of two that `scale` stands for, as a `ty`. Only the scale's exponent counts.
fn scale_factor(scale: &Number, ty: FloatType) -> Float {
    const EXPONENT_MASK: u64 = f64::INFINITY.to_bits();
    let power = f64::from_bits(scale.float().to_f64().to_bits() & EXPONENT_MASK);
    Float::from_f64(FloatType::F8E8M0FNU, power).convert(ty)
}

float_meanings! {
    SIToFP |op, ir, operands, to| int_to_float(&operands[0], to, Signed);
    UIToFP |op, ir, operands, to| int_to_float(&operands[0], to, Unsigned);
    FPToSI |op, ir, operands, to| float_to_int(&operands[0], to, Signed);
    FPToUI |op, ir, operands, to| float_to_int(&operands[0], to, Unsigned);
    Bitcast |op, ir, operands, to| Ok(Number::from_bits(to, operands[0].to_bits()));
    ExtF |op, ir, operands, to| {
        let result = convert_float(operands[0].float(), to, None)?;
        op.fastmath(ir).unwrap_or_default().check(operands, result)
    };
    TruncF |op, ir, operands, to| {
        let result = convert_float(operands[0].float(), to, op.roundingmode(ir))?;
        op.fastmath(ir).unwrap_or_default().check(operands, result)
    };
    ScalingExtF |op, ir, operands, to| {
        let wide = operands[0].float().convert(float_type(to)?);
        let result = FloatOp::Mul.apply(wide, scale_factor(&operands[1], wide.ty()));
        op.fastmath(ir).unwrap_or_default().check(operands, result)
    };
    ScalingTruncF |op, ir, operands, to| {
        let input = operands[0].float();
        let scaled = FloatOp::Div.apply(input, scale_factor(&operands[1], input.ty()));
        let result = convert_float(scaled, to, op.roundingmode(ir))?;
        op.fastmath(ir).unwrap_or_default().check(operands, result)
    };
}
