//! The `index` dialect: arithmetic on sizes and indices.
//!
//! An op folds only if its result is the same for every width of `index`.

use hir_core::attr::{Definition, IndexValue};
use hir_core::number::Assumptions;
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::prelude::*;
use hir_core::type_constraints;
use hir_interpreter::{Datum, Execute, Frame, Outcome};

/// Defines one op for each row: its struct, its name in IR text, its `IntOp` and its traits.
macro_rules! binary_ops {
    ($($(#[$docs:meta])* $name:ident $text:literal $op:expr, ($($traits:ty),*);)*) => {
        $(
            $(#[$docs])*
            #[op(
                name = $text,
                traits($($traits,)* AnyIndexWidth),
                implements(ExpressionOpInterface),
                format = "$lhs `,` $rhs attr-dict"
            )]
            pub struct $name {
                lhs: Operand<Index>,
                rhs: Operand<Index>,
                output: OpResult<Index>,
            }

            impl ExpressionOpInterface for $name {
                fn expression(self, ir: &Ir) -> Expression {
                    Expression::Binary($op, self.lhs(ir), self.rhs(ir), Assumptions::default())
                }
            }
        )*

        /// Adds the dialect to a context.
        pub fn register(registry: &mut Registry) {
            register_ops!(registry, $($name,)* Cmp, CastS, CastU, Constant, BoolConstant, SizeOf);
            registry.add_attribute(&PREDICATE);
            registry.add_constant_maker("index", make_constant);
        }
    };
}

binary_ops! {
    /// Adds two indices.
    Add "index.add" IntOp::Add, (Pure, Commutative);
    /// Subtracts two indices.
    Sub "index.sub" IntOp::Sub, (Pure);
    /// Multiplies two indices.
    Mul "index.mul" IntOp::Mul, (Pure, Commutative);
    /// Divides as signed, rounding towards zero.
    DivS "index.divs" IntOp::Div(Signed), (NoMemoryEffect, Cost<20>);
    /// Divides as unsigned.
    DivU "index.divu" IntOp::Div(Unsigned), (NoMemoryEffect, Cost<20>);
    /// Divides as signed, rounding up.
    CeilDivS "index.ceildivs" IntOp::CeilDiv(Signed), (NoMemoryEffect, Cost<20>);
    /// Divides as unsigned, rounding up.
    CeilDivU "index.ceildivu" IntOp::CeilDiv(Unsigned), (NoMemoryEffect, Cost<20>);
    /// Divides as signed, rounding down.
    FloorDivS "index.floordivs" IntOp::FloorDiv, (NoMemoryEffect, Cost<20>);
    /// Gives the remainder of a signed division.
    RemS "index.rems" IntOp::Rem(Signed), (NoMemoryEffect, Cost<20>);
    /// Gives the remainder of an unsigned division.
    RemU "index.remu" IntOp::Rem(Unsigned), (NoMemoryEffect, Cost<20>);
    /// Gives the signed minimum.
    MinS "index.mins" IntOp::Min(Signed), (Pure, Commutative);
    /// Gives the unsigned minimum.
    MinU "index.minu" IntOp::Min(Unsigned), (Pure, Commutative);
    /// Gives the signed maximum.
    MaxS "index.maxs" IntOp::Max(Signed), (Pure, Commutative);
    /// Gives the unsigned maximum.
    MaxU "index.maxu" IntOp::Max(Unsigned), (Pure, Commutative);
    /// Shifts left.
    Shl "index.shl" IntOp::ShiftLeft, (Pure);
    /// Shifts right, copying the sign.
    ShrS "index.shrs" IntOp::ShiftRight(Signed), (Pure);
    /// Shifts right, filling with zeros.
    ShrU "index.shru" IntOp::ShiftRight(Unsigned), (Pure);
    /// Gives the bitwise and.
    And "index.and" IntOp::And, (Pure, Commutative);
    /// Gives the bitwise or.
    Or "index.or" IntOp::Or, (Pure, Commutative);
    /// Gives the bitwise exclusive or.
    XOr "index.xor" IntOp::Xor, (Pure, Commutative);
}

/// The attribute that holds an [`IndexPredicate`].
static PREDICATE: Definition = Definition {
    interfaces: hir_core::types::TypeInterfaces::NONE,
    name: "index.cmp_predicate",
    parse: |parser| Ok(vec![Predicate::parse(parser)?]),
    print: |printer, parameters| Predicate::print(parameters[0], printer.text(" ")),
};

/// A predicate as this dialect stores it: `#index<cmp_predicate slt>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexPredicate(pub Predicate);

impl AttrValue for IndexPredicate {
    const DESCRIPTION: &'static str = "#index<cmp_predicate ...>";

    fn from_attr(attr: Attr) -> Option<Self> {
        PREDICATE.of_attribute(attr)?[0].to().map(Self)
    }

    fn to_attr(self) -> Attr {
        PREDICATE.attribute(&[self.0.to_attr()])
    }

    fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
        Ok(PREDICATE.attribute(&[Predicate::parse(parser)?]))
    }

    fn print(attr: Attr, printer: &mut Printer<'_>) {
        if let Some(Self(predicate)) = Self::from_attr(attr) {
            printer.text(predicate.keyword());
        }
    }
}

/// Compares two indices.
#[op(
    name = "index.cmp",
    traits(Pure, AnyIndexWidth),
    implements(ExpressionOpInterface),
    format = "$pred `(` $lhs `,` $rhs `)` attr-dict"
)]
pub struct Cmp {
    pred: Property<IndexPredicate>,
    lhs: Operand<Index>,
    rhs: Operand<Index>,
    output: OpResult<I1>,
}

impl ExpressionOpInterface for Cmp {
    fn expression(self, ir: &Ir) -> Expression {
        Expression::Compare(self.pred(ir).0, self.lhs(ir), self.rhs(ir))
    }
}

type_constraints! {
    pub IntegerOrIndex = "an integer or an index", |ty| ty.is_integer() || ty == Type::INDEX;
}

macro_rules! casts {
    ($($(#[$docs:meta])* $name:ident $text:literal $sign:ident;)*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits(Pure, AnyIndexWidth),
            implements(Verify, ExpressionOpInterface),
            format = "$input attr-dict `:` type($input) `to` type($output)"
        )]
        pub struct $name {
            input: Operand<IntegerOrIndex>,
            output: OpResult<IntegerOrIndex>,
        }

        impl Verify for $name {
            fn verify(self, ir: &Ir) -> Result<()> {
                let from = self.input(ir).ty(ir);
                let to = self.output(ir).ty(ir);
                ensure!(
                    ir,
                    self,
                    from.is_integer() != to.is_integer(),
                    "casts to or from index, and not {from} to {to}"
                );
                Ok(())
            }
        }

        impl ExpressionOpInterface for $name {
            fn expression(self, ir: &Ir) -> Expression {
                Expression::Cast(self.input(ir), $sign, Assumptions::default())
            }
        }
    )*};
}

casts! {
    /// Converts between an index and an integer, copying the sign.
    CastS "index.casts" Signed;
    /// Converts between an index and an integer, filling with zeros.
    CastU "index.castu" Unsigned;
}

/// Gives a constant index.
#[op(
    name = "index.constant",
    traits(ConstantLike, AnyIndexWidth),
    implements(NameResults),
    format = "attr-dict $value"
)]
pub struct Constant {
    value: Property<IndexValue>,
    output: OpResult<Index>,
}

impl NameResults for Constant {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.output(ir), format_args!("idx{}", self.value(ir).0));
    }
}

/// Gives true or false.
#[op(
    name = "index.bool.constant",
    traits(ConstantLike),
    implements(NameResults),
    format = "attr-dict $value"
)]
pub struct BoolConstant {
    value: Property<bool>,
    output: OpResult<I1>,
}

impl NameResults for BoolConstant {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.output(ir), format_args!("{}", self.value(ir)));
    }
}

/// Builds a constant of type `ty`, if that type is `index` or `i1`.
fn make_constant(builder: &mut Builder<'_>, value: Attr, ty: Type) -> Option<Value> {
    Some(match ty {
        Type::INDEX => Constant::build(builder, value.to()?).output(builder),
        Type::I1 => BoolConstant::build(builder, value.to()?).output(builder),
        _ => return None,
    })
}

/// Gives the number of bits in an index.
#[op(
    name = "index.sizeof",
    traits(Pure),
    implements(Execute),
    format = "attr-dict"
)]
pub struct SizeOf {
    output: OpResult<Index>,
}

impl Execute for SizeOf {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let bits = frame.machine().index_bits();
        frame.set(self.output(ir), Datum::index(bits.into()))
    }
}
