//! Constants and integer arithmetic. An op that gives its [`Expression`] is folded, bounded and run
//! with no further code.

use hir_core::attr::TypedAttr;
use hir_core::number::Assumptions;
use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Outcome};

use super::{Bool, OwnInteger};

/// Gives an integer. Its value is stored with the builtin type of the same width.
#[op(
    name = "lang.constant",
    traits(ConstantLike),
    implements(Syntax, Verify, NameResults)
)]
pub struct Constant {
    value: Property<TypedAttr>,
    output: OpResult<OwnInteger>,
}

/// Builds a constant. `value` is an integer of one of the dialect's types.
pub fn constant(builder: &mut Builder<'_>, value: Attr) -> Value {
    let ty = value.ty().unwrap_or(Type::NONE);
    Constant::build(builder, TypedAttr(value.with_builtin_type()), ty).output(builder)
}

impl Syntax for Constant {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let location = parser.location();
        let number: i64 = parser.integer()?;
        parser.attributes(state)?;
        let ty = parser.colon_type()?;
        let fits = |width| Int::new(width, number).to_i64() == Some(number) || number == 1;
        if !ty.integer_width().is_some_and(fits) {
            return Err(Diagnostic::error(
                location,
                format_args!("{number} is no {ty}"),
            ));
        }
        state.set(
            Self::VALUE,
            TypedAttr(Attr::integer(ty, number).with_builtin_type()),
        );
        state.result_types.push(ty);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let ty = self.output(ir).ty(ir);
        let number = self.output(ir).constant_i64(ir).unwrap_or_default();
        printer
            .text(" ")
            .integer(if ty.is_boolean() { number & 1 } else { number });
        printer.attributes(*self, &["value"]).text(" : ").ty(ty);
    }
}

impl Verify for Constant {
    fn verify(self, ir: &Ir) -> Result<()> {
        let width = self.value(ir).0.as_int().map(Int::width);
        let ty = self.output(ir).ty(ir);
        ensure!(
            ir,
            self,
            width == ty.integer_width(),
            "needs an integer as wide as {ty}"
        );
        Ok(())
    }
}

impl NameResults for Constant {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        let output = self.output(ir);
        match output.constant_int(ir) {
            Some(bit) if bit.width() == 1 => name(output, format_args!("{}", !bit.is_zero())),
            Some(number) => name(output, format_args!("c{number}")),
            None => {}
        }
    }
}

/// Defines one op for each row, and the functions that register and build them.
macro_rules! binary_ops {
    ($($(#[$docs:meta])* $name:ident = $text:literal, $operation:expr, ($($traits:tt)*);)*) => {
        $(
            $(#[$docs])*
            #[op(
                name = $text,
                traits($($traits)*),
                implements(ExpressionOpInterface),
                format = "$lhs `,` $rhs attr-dict `:` type($lhs)"
            )]
            pub struct $name {
                lhs: Operand<OwnInteger>,
                #[same_type(lhs)]
                rhs: Operand,
                #[same_type(lhs)]
                output: OpResult,
            }

            impl ExpressionOpInterface for $name {
                fn expression(self, ir: &Ir) -> Expression {
                    Expression::Binary($operation, self.lhs(ir), self.rhs(ir), Assumptions::default())
                }
            }
        )*

        pub(super) fn register_binary_ops(registry: &mut Registry) {
            register_ops!(registry, $($name),*);
        }

        /// Builds `lhs operation rhs`.
        ///
        /// # Panics
        ///
        /// If the dialect has no op for `operation`. Passes ask for no such operation.
        pub fn binary(builder: &mut Builder<'_>, operation: IntOp, lhs: Value, rhs: Value) -> Value {
            $(if operation == $operation {
                return $name::build(builder, lhs, rhs).output(builder);
            })*
            panic!("'lang' has no op for {operation:?}")
        }
    };
}

binary_ops! {
    /// Adds, and wraps.
    Add = "lang.add", IntOp::Add, (Pure, Commutative);
    /// Subtracts, and wraps.
    Sub = "lang.sub", IntOp::Sub, (Pure);
    /// Multiplies, and wraps.
    Mul = "lang.mul", IntOp::Mul, (Pure, Commutative);
    /// Divides, and rounds towards zero. A divisor of zero and an overflow are undefined.
    Div = "lang.div", IntOp::Div(Sign::Signed), (NoMemoryEffect, Cost<20>);
    /// Gives the remainder of `lang.div`.
    Rem = "lang.rem", IntOp::Rem(Sign::Signed), (NoMemoryEffect, Cost<20>);
    /// Divides unsigned numbers. A divisor of zero is undefined.
    UDiv = "lang.udiv", IntOp::Div(Sign::Unsigned), (NoMemoryEffect, Cost<20>);
    /// Gives the remainder of `lang.udiv`.
    URem = "lang.urem", IntOp::Rem(Sign::Unsigned), (NoMemoryEffect, Cost<20>);
    /// Gives the bits that both operands have.
    And = "lang.and", IntOp::And, (Pure, Commutative);
    /// Gives the bits that either operand has.
    Or = "lang.or", IntOp::Or, (Pure, Commutative);
    /// Gives the bits in which the operands differ.
    Xor = "lang.xor", IntOp::Xor, (Pure, Commutative);
    /// Gives the lesser of two signed numbers.
    Min = "lang.min", IntOp::Min(Sign::Signed), (Pure, Commutative);
    /// Gives the greater of two signed numbers.
    Max = "lang.max", IntOp::Max(Sign::Signed), (Pure, Commutative);
    /// Gives the lesser of two unsigned numbers.
    UMin = "lang.umin", IntOp::Min(Sign::Unsigned), (Pure, Commutative);
    /// Gives the greater of two unsigned numbers.
    UMax = "lang.umax", IntOp::Max(Sign::Unsigned), (Pure, Commutative);
}

/// Compares integers.
#[op(
    name = "lang.cmp",
    traits(Pure),
    implements(ExpressionOpInterface),
    format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)"
)]
pub struct Compare {
    predicate: Property<Predicate>,
    lhs: Operand<OwnInteger>,
    #[same_type(lhs)]
    rhs: Operand,
    output: OpResult<Bool>,
}

impl ExpressionOpInterface for Compare {
    fn expression(self, ir: &Ir) -> Expression {
        Expression::Compare(self.predicate(ir), self.lhs(ir), self.rhs(ir))
    }
}

/// Gives one of two values of any type.
#[op(
    name = "lang.select",
    traits(Pure),
    implements(ExpressionOpInterface),
    format = "$condition `,` $if_true `,` $if_false attr-dict `:` type($if_true)"
)]
pub struct Select {
    condition: Operand<Bool>,
    if_true: Operand,
    #[same_type(if_true)]
    if_false: Operand,
    #[same_type(if_true)]
    output: OpResult,
}

impl ExpressionOpInterface for Select {
    fn expression(self, ir: &Ir) -> Expression {
        Expression::Select(self.condition(ir), self.if_true(ir), self.if_false(ir))
    }
}

/// Truncates an integer, or extends it with zeros or, if `signed`, with its sign.
#[op(
    name = "lang.cast",
    traits(Pure),
    implements(ExpressionOpInterface),
    format = "(`signed` $signed^)? $input attr-dict `:` type($input) `to` type($output)"
)]
pub struct Cast {
    input: Operand<OwnInteger>,
    signed: Flag,
    output: OpResult<OwnInteger>,
}

impl ExpressionOpInterface for Cast {
    fn expression(self, ir: &Ir) -> Expression {
        let sign = if self.signed(ir) {
            Sign::Signed
        } else {
            Sign::Unsigned
        };
        Expression::Cast(self.input(ir), sign, Assumptions::default())
    }
}

/// Gives a value that no run may look at.
#[op(
    name = "lang.undefined",
    traits(Pure),
    implements(Execute),
    format = "attr-dict `:` type($output)"
)]
pub struct Undefined {
    output: OpResult,
}

impl Execute for Undefined {
    fn execute(self, _: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.poison_results(*self)
    }
}
