//! Finding what an op's results equal, without making any op.

use smallvec::{SmallVec, smallvec};

use super::identities;
use crate::attr::Number;
use crate::interfaces::{Computation, Expression, Numeric};
use crate::number::Sign;
use crate::traits::Flags;
use crate::{Attr, Ir, Op, Term, Type, Value, interface};

/// What each result of an op equals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folded(pub SmallVec<[Term; 1]>);

impl<T: Into<Term>> From<T> for Folded {
    fn from(term: T) -> Self {
        Self(smallvec![term.into()])
    }
}

impl<T: Into<Term>> FromIterator<T> for Folded {
    fn from_iter<I: IntoIterator<Item = T>>(terms: I) -> Self {
        Self(terms.into_iter().map(Into::into).collect())
    }
}

/// An op whose results can sometimes be told without running it.
///
/// An op that implements [`ExpressionOpInterface`](crate::interfaces::ExpressionOpInterface) folds without this.
#[interface(Foldable)]
pub trait Fold {
    /// What the results equal, given the constant that each operand is known or assumed to be.
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded>;
}

impl Op {
    /// What its results equal, given the constant that each operand is known or assumed to be.
    pub fn fold_with(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        let computed = || {
            fold_expression(
                ir,
                self,
                self.interface::<Computation>(ir)?.expression(ir),
                constants,
            )
        };
        let folded = computed()
            .map(Folded::from)
            .or_else(|| self.interface::<Foldable>(ir)?.fold(ir, constants));
        folded.or_else(|| fold_numbers(ir, self.interface(ir)?, constants))
    }
}

fn fold_numbers(ir: &Ir, op: Numeric, constants: &[Option<Attr>]) -> Option<Folded> {
    constants.iter().all(Option::is_some).then_some(())?;
    // It computes on the constants as they are written, and an index is written with 64 bits.
    if ir.index_width().least() != 64 && op.operands(ir).types(ir).any(|ty| ty == Type::INDEX) {
        return None;
    }
    let operands = constants
        .iter()
        .map(|&known| Number::from_attr(known?))
        .collect::<Option<SmallVec<[_; 3]>>>()?;
    let result = |(position, ty)| {
        // Which NaN an operation gives depends on the machine.
        let is_settled =
            |number: &Number| !matches!(number, Number::Float(value) if value.to_f64().is_nan());
        Some(
            op.compute(ir, &operands, position)
                .ok()
                .filter(is_settled)?
                .to_attr(ty),
        )
    };
    op.is_reproducible()
        .then(|| op.results(ir).types(ir).enumerate().map(result).collect())?
}

/// Arithmetic on nothing but constants is done at the greatest width of `index`, as in MLIR, unless the op objects.
fn fold_own_constants(ir: &Ir, op: Op, expression: Expression) -> Option<Term> {
    let ty = op.result(ir, 0).ty(ir);
    let takes_index = op.operands(ir).types(ir).any(|ty| ty == Type::INDEX);
    if !takes_index
        || op.has_flag(ir, Flags::ANY_INDEX_WIDTH)
        || matches!(expression, Expression::Select(..))
    {
        return None;
    }
    let result = expression.evaluate(ir, ty, ir.index_width().greatest(), |value| {
        value.constant_int(ir).cloned()
    })?;
    Some(Term::from_int(
        ty,
        &result.resize(ty.integer_width()?, Sign::Signed),
    ))
}

fn fold_expression(
    ir: &Ir,
    op: Op,
    expression: Expression,
    constants: &[Option<Attr>],
) -> Option<Term> {
    let term = |value: Value| {
        let known = op
            .operands(ir)
            .zip(constants)
            .find(|&(operand, _)| operand == value)
            .and_then(|(_, known)| *known);
        known
            .filter(|known| known.as_int().is_some())
            .map_or(Term::Value(value), Term::Constant)
    };
    let ty = op.result(ir, 0).ty(ir);
    if let Some(folded) = fold_own_constants(ir, op, expression) {
        return Some(folded);
    }
    match expression {
        Expression::Select(condition, first, second) => {
            identities::select(ir, term(condition), first.into(), second.into())
        }
        _ if !ty.is_number() => None,
        Expression::Binary(op, left, right, assumed) => {
            identities::binary(ir, op, term(left), term(right), assumed)
        }
        Expression::Compare(..) if ty != Type::I1 => None,
        Expression::Compare(predicate, left, right) => {
            identities::compare(ir, predicate, term(left), term(right))
        }
        Expression::Cast(value, sign, _) => identities::cast(ir, term(value), ty, sign),
        Expression::Affine(map, combine) => {
            if let [only] = map.results
                && let Some(input) = map.input_position(only.kind())
            {
                return Some(op.operand(ir, input).into());
            }
            let input = |position: usize| constants[position]?.as_int()?.to_i64();
            let pick = |a: i64, b| {
                if matches!(combine, crate::number::IntOp::Min(_)) {
                    a.min(b)
                } else {
                    a.max(b)
                }
            };
            map.results
                .iter()
                .map(|&result| map.evaluate(result, input))
                .reduce(|a, b| Some(pick(a?, b?)))?
                .map(Term::index)
        }
    }
}
