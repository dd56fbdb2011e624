//! Arithmetic, and how poison spreads through it.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::attr::Number;
use hir_core::interfaces::{Expression, Numeric};
use hir_core::number::{Assumptions, Fault, Int, IntOp, Sign};
use hir_core::{Op, SmallVec, Value};

use crate::code::Action;
use crate::frame::misused;
use crate::{Datum, Frame, Halt, Outcome};

/// The integer that a datum holds, or nothing for poison.
#[inline]
fn int_or_poison(datum: &Datum) -> Outcome<Option<&Int>> {
    match datum {
        Datum::Number(Number::Int(int)) => Ok(Some(int)),
        Datum::Poison => Ok(None),
        other => Err(misused(other)),
    }
}

#[inline]
fn settle(result: Result<impl Into<Datum>, Fault>) -> Outcome<Datum> {
    match result {
        Ok(value) => Ok(value.into()),
        Err(Fault::Poison) => Ok(Datum::Poison),
        Err(fault) => Err(fault.into()),
    }
}

/// A division of poison, which must be defined whatever number that stands for.
#[cold]
fn divide_poison(sign: Sign, divisor: Option<&Int>) -> Outcome<Datum> {
    match divisor {
        None => Err(Halt::undefined("the divisor is poison")),
        Some(divisor) if divisor.is_zero() => Err(Fault::DivisionByZero.into()),
        Some(divisor) if sign == Sign::Signed && divisor.to_i64() == Some(-1) => {
            Err(Fault::DivisionOverflow.into())
        }
        Some(_) => Ok(Datum::Poison),
    }
}

fn cast(original: &Int, width: u32, sign: Sign, assumed: Assumptions) -> Datum {
    let cast = original.resize(width, sign);
    let loses = |sign| cast.resize(original.width(), sign) != *original;
    let is_lossy = assumed.no_signed_wrap && loses(Sign::Signed)
        || assumed.no_unsigned_wrap && loses(Sign::Unsigned);
    if is_lossy { Datum::Poison } else { cast.into() }
}

impl Frame<'_, '_> {
    /// The value of an expression, where `read` gives its operands.
    #[inline]
    pub(crate) fn compute<'d>(
        &self,
        op: Op,
        result: Value,
        expression: &Expression,
        read: impl Fn(Value) -> &'d Datum,
    ) -> Outcome<Datum> {
        let ir = self.function.ir;
        let int = |value| int_or_poison(read(value));
        Ok(match *expression {
            Expression::Binary(operation, left, right, assumed) => {
                match (int(left)?, int(right)?) {
                    (Some(left), Some(right)) => settle(operation.apply(left, right, assumed))?,
                    (_, divisor) => match operation.division_sign() {
                        Some(sign) => divide_poison(sign, divisor)?,
                        None => Datum::Poison,
                    },
                }
            }
            Expression::Compare(predicate, left, right) => match (int(left)?, int(right)?) {
                (Some(left), Some(right)) => Int::from_bool(predicate.holds(left, right)).into(),
                _ => Datum::Poison,
            },
            Expression::Select(condition, first, second) => match int(condition)? {
                Some(condition) => read(if condition.is_zero() { second } else { first }).clone(),
                None => Datum::Poison,
            },
            Expression::Cast(value, sign, assumed) => {
                let width = result
                    .ty(ir)
                    .element()
                    .width_given(self.machine.index_bits())
                    .unwrap_or_default();
                int(value)?.map_or(Datum::Poison, |original| {
                    cast(original, width, sign, assumed)
                })
            }
            Expression::Affine(map, combine) => {
                let operands: SmallVec<[_; 4]> = op.operands(ir).collect();
                match self.extreme_result(map, &operands, combine)? {
                    Some(value) => Int::new(self.machine.index_bits(), value).into(),
                    None => Datum::Poison,
                }
            }
        })
    }

    /// The result at `position` of a numeric op, where `read` gives its operands.
    #[inline]
    pub(crate) fn compute_numeric<'d>(
        &self,
        numeric: Numeric,
        operands: &[Value],
        position: usize,
        read: impl Fn(Value) -> &'d Datum,
    ) -> Outcome<Datum> {
        let mut numbers = SmallVec::<[Number; 3]>::new();
        for &operand in operands {
            match read(operand) {
                Datum::Number(number) => numbers.push(number.clone()),
                Datum::Poison => return Ok(Datum::Poison),
                other => return Err(misused(other)),
            }
        }
        settle(numeric.compute(self.function.ir, &numbers, position))
    }

    pub(crate) fn each_lane(&mut self, op: Op, action: &Action, lanes: usize) -> Outcome {
        self.machine.spend(lanes as u64)?;
        for (position, result) in op.results(self.function.ir).enumerate() {
            let compute_lane = |lane: usize| {
                let read = |value| self.get(value).lane(lane);
                match action {
                    Action::Expression(_, expression) => self.compute(op, result, expression, read),
                    Action::Numeric(numeric, operands) => {
                        self.compute_numeric(*numeric, operands, position, read)
                    }
                    _ => unreachable!("only arithmetic is decoded lane by lane"),
                }
            };
            let vector = (0..lanes).map(compute_lane).collect::<Outcome<_>>()?;
            self.set(result, Datum::Vector(vector))?;
        }
        Ok(())
    }

    /// `number`, unless an `index` cannot hold it.
    pub fn as_index(&self, number: i128) -> Option<i64> {
        matches!(number >> (self.machine.index_bits() - 1), 0 | -1).then_some(number as i64)
    }

    /// One result of a map, or nothing for poison.
    ///
    /// A product that overflows is poison. So is a sum, but only by its total, since sums are regrouped as they are read.
    fn evaluate(
        &self,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> Outcome<Option<i64>> {
        let fit = |number: Option<i128>| self.as_index(number?);
        let mut leaf = |leaf| match leaf {
            ExprKind::Constant(value) => Ok(Some(value.into())),
            input => {
                let operand = operands[map.input_position(input).unwrap_or_default()];
                Ok(int_or_poison(self.get(operand))?.and_then(|int| int.to_i128(Sign::Signed)))
            }
        };
        let mut binary = |op, left: Outcome<Option<i128>>, right: Outcome<Option<i128>>| {
            let left = left?;
            let right = right?;
            let checked = || AffineOp::apply(op, fit(left)?, fit(right)?).map(i128::from);
            match (op, fit(right)) {
                (AffineOp::Add, _) => Ok(left.zip(right).map(|(left, right)| left + right)),
                (AffineOp::Mul, _) | (_, Some(1..)) => Ok(fit(checked()).map(i128::from)),
                (_, Some(divisor)) => Err(Halt::undefined(format_args!(
                    "an affine map divides by {divisor}"
                ))),
                (_, None) => Err(Halt::undefined("an affine map divides by poison")),
            }
        };
        Ok(fit(result.fold(&mut leaf, &mut binary)?))
    }

    /// The least or the greatest result of a map, or nothing for poison.
    fn extreme_result(
        &self,
        map: AffineMap<'_>,
        operands: &[Value],
        combine: IntOp,
    ) -> Outcome<Option<i64>> {
        let is_least = matches!(combine, IntOp::Min(_));
        let mut extreme = Some(if is_least { i64::MAX } else { i64::MIN });
        for &result in map.results {
            let value = self.evaluate(map, result, operands)?;
            extreme = extreme
                .zip(value)
                .map(|(old, new)| if is_least { old.min(new) } else { old.max(new) });
        }
        Ok(extreme)
    }

    /// One result of a map, as an index or a condition. Poison is undefined here, and a map that overflows gives poison.
    pub fn affine(
        &self,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> Outcome<i64> {
        self.evaluate(map, result, operands)?
            .ok_or_else(map_gives_poison)
    }

    /// The least or the greatest result of a map, as a bound. Poison is undefined here.
    pub fn affine_reduce(
        &self,
        map: AffineMap<'_>,
        operands: &[Value],
        combine: IntOp,
    ) -> Outcome<i64> {
        self.extreme_result(map, operands, combine)?
            .ok_or_else(map_gives_poison)
    }
}

#[cold]
fn map_gives_poison() -> Halt {
    Halt::undefined("an affine map gives poison, since it overflows or an operand is poison")
}
