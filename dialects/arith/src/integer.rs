//! Integer arithmetic.

use hir_core::attr::Number;
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{Assumptions, Fault};
use hir_core::prelude::*;

use crate::Overflow;

/// Defines one op for each row: its struct, its name in IR text, its `IntOp`, the flags that it
/// takes (`plain`, `overflow` or `exact`) and its traits.
macro_rules! binary_ops {
    ($($(#[$docs:meta])* $name:ident $text:literal $op:expr, $flags:ident, $traits:tt;)*) => {
        $(binary_ops!(@$flags $(#[$docs])* $name $text $op, $traits);)*

        pub(crate) fn register(registry: &mut Registry) {
            register_ops!(registry, $($name,)* AddUIExtended, MulSIExtended, MulUIExtended);
        }

        /// Builds the op that computes `op`, or returns `None` if no op computes only that.
        pub(crate) fn build_binary(
            builder: &mut Builder<'_>,
            op: IntOp,
            lhs: Value,
            rhs: Value,
        ) -> Option<Value> {
            $(if op == $op {
                return Some($name::build(builder, lhs, rhs).output(builder));
            })*
            None
        }
    };
    (@plain $(#[$docs:meta])* $name:ident $text:literal $op:expr, $traits:tt) => {
        binary_ops!(@define $(#[$docs])* $name $text $op, $traits,
            format: "$lhs `,` $rhs attr-dict `:` type($output)",
            fields: {},
            assumptions: |_, _| Assumptions::default()
        );
    };
    (@overflow $(#[$docs:meta])* $name:ident $text:literal $op:expr, $traits:tt) => {
        binary_ops!(@define $(#[$docs])* $name $text $op, $traits,
            format: "$lhs `,` $rhs (`overflow` `` $overflow^)? attr-dict `:` type($output)",
            fields: { #[named("overflowFlags")] #[default] overflow: Property<Overflow>, },
            assumptions: |op: Self, ir| op.overflow(ir).into()
        );
    };
    (@exact $(#[$docs:meta])* $name:ident $text:literal $op:expr, $traits:tt) => {
        binary_ops!(@define $(#[$docs])* $name $text $op, $traits,
            format: "$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($output)",
            fields: { #[named("isExact")] exact: Flag, },
            assumptions: |op: Self, ir| Assumptions { exact: op.exact(ir), ..Default::default() }
        );
    };
    (@define $(#[$docs:meta])* $name:ident $text:literal $op:expr, $traits:tt,
        format: $format:literal,
        fields: {$($fields:tt)*},
        assumptions: $assumptions:expr
    ) => {
        $(#[$docs])*
        #[op(name = $text, traits $traits, implements(ExpressionOpInterface), format = $format)]
        pub struct $name {
            lhs: Operand<IntegerLike>,
            #[same_type(lhs)]
            rhs: Operand,
            $($fields)*
            #[same_type(lhs)]
            output: OpResult,
        }

        impl ExpressionOpInterface for $name {
            fn expression(self, ir: &Ir) -> Expression {
                Expression::Binary($op, self.lhs(ir), self.rhs(ir), $assumptions(self, ir))
            }
        }
    };
}

binary_ops! {
    /// Adds two integers.
    AddI "arith.addi" IntOp::Add, overflow, (Pure, Commutative);
    /// Subtracts two integers.
    SubI "arith.subi" IntOp::Sub, overflow, (Pure);
    /// Multiplies two integers.
    MulI "arith.muli" IntOp::Mul, overflow, (Pure, Commutative);
    /// Divides signed integers, rounding towards zero.
    DivSI "arith.divsi" IntOp::Div(Signed), exact, (NoMemoryEffect, Cost<20>);
    /// Divides unsigned integers.
    DivUI "arith.divui" IntOp::Div(Unsigned), exact, (NoMemoryEffect, Cost<20>);
    /// Divides signed integers, rounding up.
    CeilDivSI "arith.ceildivsi" IntOp::CeilDiv(Signed), plain, (NoMemoryEffect, Cost<20>);
    /// Divides unsigned integers, rounding up.
    CeilDivUI "arith.ceildivui" IntOp::CeilDiv(Unsigned), plain, (NoMemoryEffect, Cost<20>);
    /// Divides signed integers, rounding down.
    FloorDivSI "arith.floordivsi" IntOp::FloorDiv, plain, (NoMemoryEffect, Cost<20>);
    /// Gives the remainder of a signed division, with the sign of the dividend.
    RemSI "arith.remsi" IntOp::Rem(Signed), plain, (NoMemoryEffect, Cost<20>);
    /// Gives the remainder of an unsigned division.
    RemUI "arith.remui" IntOp::Rem(Unsigned), plain, (NoMemoryEffect, Cost<20>);
    /// Gives the bitwise and.
    AndI "arith.andi" IntOp::And, plain, (Pure, Commutative);
    /// Gives the bitwise or.
    OrI "arith.ori" IntOp::Or, plain, (Pure, Commutative);
    /// Gives the bitwise exclusive or.
    XOrI "arith.xori" IntOp::Xor, plain, (Pure, Commutative);
    /// Shifts left. A shift by the width or more is poison.
    ShLI "arith.shli" IntOp::ShiftLeft, overflow, (Pure);
    /// Shifts right, copying the sign.
    ShRSI "arith.shrsi" IntOp::ShiftRight(Signed), exact, (Pure);
    /// Shifts right, filling with zeros.
    ShRUI "arith.shrui" IntOp::ShiftRight(Unsigned), exact, (Pure);
    /// Gives the signed minimum.
    MinSI "arith.minsi" IntOp::Min(Signed), plain, (Pure, Commutative);
    /// Gives the unsigned minimum.
    MinUI "arith.minui" IntOp::Min(Unsigned), plain, (Pure, Commutative);
    /// Gives the signed maximum.
    MaxSI "arith.maxsi" IntOp::Max(Signed), plain, (Pure, Commutative);
    /// Gives the unsigned maximum.
    MaxUI "arith.maxui" IntOp::Max(Unsigned), plain, (Pure, Commutative);
}

/// Adds unsigned integers, and tells whether the sum wrapped.
#[op(
    name = "arith.addui_extended",
    traits(Pure, Commutative),
    implements(NumericOpInterface, NameResults),
    format = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)"
)]
pub struct AddUIExtended {
    lhs: Operand<IntegerLike>,
    #[same_type(lhs)]
    rhs: Operand,
    #[same_type(lhs)]
    sum: OpResult,
    #[type_from(lhs, bool_like)]
    overflow: OpResult,
}

impl NumericOpInterface for AddUIExtended {
    fn compute(self, _: &Ir, operands: &[Number], position: usize) -> Result<Number, Fault> {
        let sum = operands[0].int().wrapping(IntOp::Add, operands[1].int());
        if position == 0 {
            return Ok(sum.into());
        }
        let has_wrapped = Predicate::Ult.holds(&sum, operands[0].int());
        Ok(Int::from_bool(has_wrapped).into())
    }
}

macro_rules! extended_products {
    ($($(#[$docs:meta])* $name:ident $text:literal $sign:ident;)*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits(Pure, Commutative),
            implements(NumericOpInterface, NameResults),
            format = "$lhs `,` $rhs attr-dict `:` type($lhs)"
        )]
        pub struct $name {
            lhs: Operand<IntegerLike>,
            #[same_type(lhs)]
            rhs: Operand,
            #[same_type(lhs)]
            low: OpResult,
            #[same_type(lhs)]
            high: OpResult,
        }

        impl NumericOpInterface for $name {
            fn compute(self, _: &Ir, operands: &[Number], position: usize) -> Result<Number, Fault> {
                let half = if position == 0 { IntOp::Mul } else { IntOp::MulHigh($sign) };
                Ok(operands[0].int().wrapping(half, operands[1].int()).into())
            }
        }
    )*};
}

extended_products! {
    /// Multiplies signed integers, and gives both halves of the product.
    MulSIExtended "arith.mulsi_extended" Signed;
    /// Multiplies unsigned integers, and gives both halves of the product.
    MulUIExtended "arith.mului_extended" Unsigned;
}

/// Names each result of an op after its field.
macro_rules! named_after_fields {
    ($($name:ident),*) => {$(
        impl NameResults for $name {
            fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
                for (result, field) in self.results(ir).zip(Self::SCHEMA.results.fields) {
                    name(result, format_args!("{}", field.name));
                }
            }
        }
    )*};
}

named_after_fields!(AddUIExtended, MulSIExtended, MulUIExtended);

impl NameResults for MulI {
    /// Names a constant multiple of the vector scale as MLIR does: `%c4_vscale`.
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        let output = self.output(ir);
        if output.ty(ir) != Type::INDEX {
            return;
        }
        let lhs = self.lhs(ir);
        let rhs = self.rhs(ir);
        for [factor, scale] in [[lhs, rhs], [rhs, lhs]] {
            if let Some(factor) = factor.constant_i64(ir)
                && let Some(definer) = scale.defining_op(ir)
                && definer.name(ir) == "vector.vscale"
            {
                name(output, format_args!("c{factor}_vscale"));
            }
        }
    }
}
