//! Folding: finding the values or constants that an op's results equal, without creating any op.

use smallvec::{SmallVec, smallvec};

use super::elementwise::fold_elements;
use super::identities;
use crate::affine::AffineMap;
use crate::attr::Number;
use crate::index_width::{IndexConstants, folds_at_greatest_width};
use crate::interfaces::{Computation, Expression, Numeric};
use crate::number::{IntOp, Sign};
use crate::shape::portable_constant;
use crate::{Attr, Ir, Op, Term, Type, Value, interface};

/// The outcome of a fold: one value or constant for each result of the op.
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

/// An op whose results can sometimes be determined without running it.
///
/// An op that implements [`ExpressionOpInterface`](crate::interfaces::ExpressionOpInterface) folds
/// without this interface.
#[interface(Foldable)]
pub trait Fold {
    /// Returns the terms that the results equal, or `None` if the op does not fold. `constants` has
    /// the constant that each operand is known or assumed to be.
    fn fold(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded>;
}

impl Op {
    /// Returns the terms that this op's results equal, or `None` if the op does not fold.
    /// `constants` has the constant that each operand is known or assumed to be.
    pub fn fold_with(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<Folded> {
        if let Some(computation) = self.interface::<Computation>(ir)
            && let expression = computation.expression(ir)
            && let Some(term) = fold_expression(ir, self, expression, constants)
                .or_else(|| fold_dense(ir, self, expression, constants))
            && !is_first_wide_index(ir, expression, term)
        {
            return Some(term.into());
        }
        if let Some(foldable) = self.interface::<Foldable>(ir)
            && let Some(folded) = foldable.fold(ir, constants)
        {
            return Some(folded);
        }
        fold_numbers(ir, self.interface::<Numeric>(ir)?, constants)
    }
}

/// Whether `term`, which `expression` equals, would be the function's first constant that an `index`
/// may be too narrow for. An affine map does not count, since it gives poison where it overflows.
fn is_first_wide_index(ir: &Ir, expression: Expression, term: Term) -> bool {
    let Term::Constant(constant) = term else {
        return false;
    };
    let is_wide = |number| !ir.index_width().fits(term.ty(ir), number);
    ir.index_constants == Some(IndexConstants::Fit)
        && !matches!(expression, Expression::Affine(..))
        && constant.as_int().is_some_and(is_wide)
}

/// Folds a numeric op whose operands are all constants, by computing its results.
fn fold_numbers(ir: &Ir, op: Numeric, constants: &[Option<Attr>]) -> Option<Folded> {
    if constants.iter().any(Option::is_none) {
        return None;
    }
    // The op computes on the constants as they are stored, and an index is stored with 64 bits.
    let takes_index = op
        .operands(ir)
        .types(ir)
        .any(|ty| ty.scalar() == Type::INDEX);
    if (takes_index && ir.index_width().least() != 64) || !op.is_reproducible() {
        return None;
    }

    let compute_result = |(position, ty)| {
        fold_elements(ty, constants, |operands| {
            match op.compute(ir, operands, position).ok()? {
                // Which NaN an operation gives depends on the machine.
                Number::Float(value) if value.to_f64().is_nan() => None,
                number => Some(number),
            }
        })
    };
    op.results(ir)
        .types(ir)
        .enumerate()
        .map(compute_result)
        .collect()
}

/// Folds an expression on constant vectors or tensors, if it is the same at every width of `index`.
fn fold_dense(ir: &Ir, op: Op, expression: Expression, constants: &[Option<Attr>]) -> Option<Term> {
    let ty = op.result(ir, 0).ty(ir);
    if ty.scalar() == ty {
        return None;
    }
    let folded = fold_elements(ty, constants, |numbers| {
        let number = |value| {
            let position = op.operands(ir).position(|operand| operand == value)?;
            numbers.get(position)
        };
        if let Expression::Select(condition, first, second) = expression {
            let is_false = number(condition)?.to_bits().is_zero();
            return number(if is_false { second } else { first }).cloned();
        }
        let int = |value| Some(number(value)?.to_bits());
        let compute = |bits| expression.evaluate(ir, ty.scalar(), bits, int);
        identities::at_every_width(ir, ty.scalar(), compute).map(Number::Int)
    });
    folded.map(Term::Constant)
}

/// Folds an expression on `index` operands that constant ops define, at the greatest width of
/// `index` as MLIR does. Declines if the function was given to the passes right for every width.
fn fold_index_constants(ir: &Ir, op: Op, expression: Expression) -> Option<Term> {
    if let Some(IndexConstants::Fit | IndexConstants::Wrap) = ir.index_constants {
        return None;
    }
    let takes_index = op.operands(ir).types(ir).any(|ty| ty == Type::INDEX);
    if !takes_index || !folds_at_greatest_width(ir, op, expression, |value| value.constant_int(ir))
    {
        return None;
    }

    let ty = op.result(ir, 0).ty(ir);
    let index_bits = ir.index_width().greatest();
    let result =
        expression.evaluate(ir, ty, index_bits, |value| value.constant_int(ir).cloned())?;
    let stored = result.resize(ty.integer_width()?, Sign::Signed);
    Some(Term::from_int(ty, &stored))
}

/// Returns the integer or splat that `constants` gives for `value`, an operand of `op`, or else `value`.
fn operand_term(ir: &Ir, op: Op, constants: &[Option<Attr>], value: Value) -> Term {
    let mut operands = op.operands(ir).zip(constants);
    match operands.find(|&(operand, _)| operand == value) {
        Some((_, &Some(constant))) if constant.as_splat().and_then(Attr::as_int).is_some() => {
            Term::Constant(constant)
        }
        _ => Term::Value(value),
    }
}

/// Folds an op that computes `expression`, by evaluation or by an algebraic identity.
fn fold_expression(
    ir: &Ir,
    op: Op,
    expression: Expression,
    constants: &[Option<Attr>],
) -> Option<Term> {
    if let Some(folded) = fold_index_constants(ir, op, expression) {
        return Some(folded);
    }

    let ty = op.result(ir, 0).ty(ir);
    let scalar = ty.scalar();
    let term = |value| operand_term(ir, op, constants, value);
    match expression {
        Expression::Select(condition, first, second) => {
            let chosen = identities::select(ir, term(condition), first.into(), second.into())?;
            // A select between two booleans may equal its condition, which may be of another type.
            if chosen.ty(ir) == ty {
                Some(chosen)
            } else {
                None
            }
        }
        _ if !scalar.is_number() && !ty.is_own_integer() => None,
        Expression::Binary(operation, left, right, _) => {
            identities::binary(ir, operation, term(left), term(right))
        }
        Expression::Compare(..) if !scalar.is_boolean() => None,
        Expression::Compare(predicate, left, right) => {
            match identities::compare(ir, predicate, term(left), term(right))? {
                Term::Constant(outcome) => Some(outcome.retyped(ty).into()),
                Term::Value(value) if value.ty(ir) == ty => Some(value.into()),
                Term::Value(_) => None,
            }
        }
        Expression::Cast(value, sign, _) => identities::cast(ir, term(value), ty, sign),
        Expression::Affine(map, combine) => fold_affine(ir, op, map, combine, constants),
    }
}

/// Folds the minimum or the maximum, as `combine` says, of the results of an affine map.
fn fold_affine(
    ir: &Ir,
    op: Op,
    map: AffineMap<'_>,
    combine: IntOp,
    constants: &[Option<Attr>],
) -> Option<Term> {
    if let [only] = map.results
        && let Some(input) = map.input_position(only.kind())
    {
        return Some(op.operand(ir, input).into());
    }

    let input = |position: usize| portable_constant(ir, constants[position]?);
    let (&first, others) = map.results.split_first()?;
    let mut extreme = map.evaluate(first, input)?;
    for &result in others {
        let value = map.evaluate(result, input)?;
        extreme = match combine {
            IntOp::Min(_) => extreme.min(value),
            _ => extreme.max(value),
        };
    }
    Some(Term::index(extreme))
}
