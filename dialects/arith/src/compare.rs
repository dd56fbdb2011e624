//! Comparisons and `arith.select`.

use std::cmp::Ordering;

use hir_core::attr::Number;
use hir_core::keyword_enum;
use hir_core::number::Fault;
use hir_core::prelude::*;

use crate::FastMath;

/// Compares integers.
#[op(
    name = "arith.cmpi",
    traits(Pure),
    implements(ExpressionOpInterface),
    format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)"
)]
pub struct CmpI {
    predicate: Property<Predicate>,
    lhs: Operand<IntegerLike>,
    #[same_type(lhs)]
    rhs: Operand,
    #[type_from(lhs, bool_like)]
    output: OpResult,
}

impl ExpressionOpInterface for CmpI {
    fn expression(self, ir: &Ir) -> Expression {
        Expression::Compare(self.predicate(ir), self.lhs(ir), self.rhs(ir))
    }
}

keyword_enum! {
    /// A comparison of two floats. The unordered predicates, which start with `u`, are also true
    /// if either operand is NaN.
    pub enum FloatPredicate: Type::I64 {
        False = "false",
        Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", Uno = "uno",
        True = "true",
    }
}

impl FloatPredicate {
    /// Whether the predicate holds for operands that compare as `order`. `None` means that an
    /// operand is NaN.
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        use FloatPredicate::*;
        match order {
            None => matches!(self, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True),
            Some(Ordering::Equal) => matches!(self, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True),
            Some(Ordering::Less) => matches!(self, Olt | Ole | One | Ord | Ult | Ule | Une | True),
            Some(Ordering::Greater) => {
                matches!(self, Ogt | Oge | One | Ord | Ugt | Uge | Une | True)
            }
        }
    }
}

/// Compares floats.
#[op(
    name = "arith.cmpf",
    traits(Pure),
    implements(NumericOpInterface),
    format = "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)"
)]
pub struct CmpF {
    predicate: Property<FloatPredicate>,
    lhs: Operand<FloatLike>,
    #[same_type(lhs)]
    rhs: Operand,
    #[default]
    fastmath: Property<FastMath>,
    #[type_from(lhs, bool_like)]
    output: OpResult,
}

impl NumericOpInterface for CmpF {
    fn compute(self, ir: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
        let order = operands[0].float().compare(operands[1].float());
        let holds = self.predicate(ir).accepts(order);
        self.fastmath(ir).check(operands, Int::from_bool(holds))
    }
}

/// Gives one of two values. A condition that is a vector or a tensor chooses for each element.
#[op(
    name = "arith.select",
    traits(Pure),
    implements(Syntax, Verify, ExpressionOpInterface)
)]
pub struct Select {
    condition: Operand<BoolLike>,
    if_true: Operand,
    #[same_type(if_true)]
    if_false: Operand,
    #[same_type(if_true)]
    output: OpResult,
}

impl Syntax for Select {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let names = parser.value_names()?;
        parser.attributes(state)?;
        let first = parser.colon_type()?;
        let (condition, ty) = if parser.eat(",") {
            (first, parser.ty()?)
        } else {
            (Type::I1, first)
        };
        state.add_operands(parser.resolve_each(&names, &[condition, ty, ty])?);
        state.result_types.push(ty);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .values(self.operands(ir))
            .attributes(*self, &[])
            .text(" : ");
        let condition = self.condition(ir).ty(ir);
        if condition != Type::I1 {
            printer.ty(condition).text(", ");
        }
        printer.ty(self.output(ir).ty(ir));
    }
}

impl Verify for Select {
    fn verify(self, ir: &Ir) -> Result<()> {
        let condition = self.condition(ir).ty(ir);
        let ty = self.output(ir).ty(ir);
        ensure!(
            ir,
            self,
            condition == Type::I1 || Some(condition) == bool_like(ty),
            "cannot choose among {ty} by a condition of type {condition}"
        );
        Ok(())
    }
}

impl ExpressionOpInterface for Select {
    fn expression(self, ir: &Ir) -> Expression {
        Expression::Select(self.condition(ir), self.if_true(ir), self.if_false(ir))
    }
}
