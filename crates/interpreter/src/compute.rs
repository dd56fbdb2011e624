//! Arithmetic, and how poison spreads through it.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::attr::Number;
use hir_core::interfaces::{Expression, Numeric};
use hir_core::number::{Assumptions, Fault, Int, IntOp, Sign};
use hir_core::{Op, SmallVec, Value};

use crate::code::Action;
use crate::frame::misused;
use crate::vector::lane_count;
use crate::{Datum, Frame, Halt, Outcome, Sizes};

/// Returns the integer that `datum` holds, or `None` for poison.
#[inline]
fn int_or_poison(datum: &Datum) -> Outcome<Option<&Int>> {
    match datum {
        Datum::Number(Number::Int(int)) => Ok(Some(int)),
        Datum::Poison => Ok(None),
        other => Err(misused(other)),
    }
}

/// Converts the result of an operation to a datum. Every fault but poison halts the run.
#[inline]
fn datum_or_poison(result: Result<impl Into<Datum>, Fault>) -> Outcome<Datum> {
    match result {
        Ok(value) => Ok(value.into()),
        Err(Fault::Poison) => Ok(Datum::Poison),
        Err(fault) => Err(fault.into()),
    }
}

/// Divides where an operand is poison. The division is undefined unless it is defined for every
/// number that the poison could stand for.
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

/// Resizes an integer. The result is poison if the cast loses bits that `assumed` promises to keep.
fn cast(original: &Int, width: u32, sign: Sign, assumed: Assumptions) -> Datum {
    let resized = original.resize(width, sign);
    let loses_bits = |sign| resized.resize(original.width(), sign) != *original;
    let breaks_promise = (assumed.no_signed_wrap && loses_bits(Sign::Signed))
        || (assumed.no_unsigned_wrap && loses_bits(Sign::Unsigned));
    if breaks_promise {
        Datum::Poison
    } else {
        resized.into()
    }
}

impl Frame<'_, '_> {
    /// Returns the value of `expression`, which `op` computes for its result `result`. The type of
    /// `result` gives the width of a cast.
    ///
    /// `read` looks up an operand, or one lane of it. An affine expression bypasses `read`: its
    /// inputs are the operands of `op`, which are scalars and come straight from the frame.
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
                    (Some(left), Some(right)) => {
                        datum_or_poison(operation.apply(left, right, assumed))?
                    }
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
            Expression::Select(condition, if_true, if_false) => match int(condition)? {
                Some(condition) => {
                    let chosen = if condition.is_zero() {
                        if_false
                    } else {
                        if_true
                    };
                    read(chosen).clone()
                }
                None => Datum::Poison,
            },
            Expression::Cast(value, sign, assumed) => {
                // A cast gives an integer or an index, and both have a width.
                let width = result
                    .ty(ir)
                    .element()
                    .width_given(self.machine.index_bits())
                    .unwrap_or_default();
                match int(value)? {
                    Some(original) => cast(original, width, sign, assumed),
                    None => Datum::Poison,
                }
            }
            Expression::Affine(map, combine) => {
                let operands: SmallVec<[_; 4]> = op.operands(ir).collect();
                match self.affine_reduce_or_poison(map, &operands, combine)? {
                    Some(value) => Int::new(self.machine.index_bits(), value).into(),
                    None => Datum::Poison,
                }
            }
        })
    }

    /// Returns the result at `position` of a numeric op, whose operands `read` looks up.
    ///
    /// Unlike an [`Expression`], a numeric op does not describe its arithmetic, but computes the
    /// result itself. So any poison operand makes the result poison.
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
        datum_or_poison(numeric.compute(self.function.ir, &numbers, position))
    }

    /// Returns one element of `result`, by the scalar `action` of `op`. `read` looks up that element
    /// of an operand.
    #[inline]
    fn compute_one<'d>(
        &self,
        op: Op,
        action: &Action,
        result: Value,
        read: impl Fn(Value) -> &'d Datum,
    ) -> Outcome<Datum> {
        match action {
            Action::Expression(_, expression) => self.compute(op, result, expression, read),
            Action::Numeric(numeric, operands) => {
                self.compute_numeric(*numeric, operands, result.position(self.function.ir), read)
            }
            _ => unreachable!("only arithmetic is decoded element by element"),
        }
    }

    /// Runs an op on vectors, by applying the scalar `action` to each lane.
    pub(crate) fn compute_lanes(&mut self, op: Op, action: &Action, lanes: usize) -> Outcome {
        self.machine.spend(lanes as u64)?;
        for result in op.results(self.function.ir) {
            let compute_lane =
                |lane| self.compute_one(op, action, result, |value| self.get(value).lane(lane));
            let vector = (0..lanes).map(compute_lane).collect::<Outcome<_>>()?;
            self.set(result, Datum::Vector(vector))?;
        }
        Ok(())
    }

    /// Returns the sizes that the tensors among the operands of `op` share. Returns `None` if they
    /// differ, or if all are poison.
    fn common_sizes(&self, op: Op) -> Option<Sizes> {
        let operands = op.operands(self.function.ir);
        let mut tensors = operands.filter_map(|operand| match self.get(operand) {
            Datum::Tensor(tensor) => Some(tensor),
            _ => None,
        });
        let sizes = tensors.next()?.sizes();
        if tensors.all(|tensor| tensor.has_sizes(sizes)) {
            Some(sizes.into())
        } else {
            None
        }
    }

    /// Runs an op on tensors, by applying the scalar `action` to each element. Tensors of different
    /// sizes count as poison, so that an op which is defined on all numbers may be speculated.
    pub(crate) fn compute_elements(&mut self, op: Op, action: &Action) -> Outcome {
        let ir = self.function.ir;
        let Some(sizes) = self.common_sizes(op) else {
            self.compute_one(op, action, op.result(ir, 0), |_| &Datum::Poison)?;
            return self.poison_results(op);
        };
        for result in op.results(ir) {
            let element_type = result.ty(ir).element();
            let lanes = lane_count(element_type);
            let mut tensor = self.machine.tensor(element_type, &sizes, Datum::Poison)?;
            let count = tensor.elements().len() * lanes.unwrap_or(1);
            self.machine.spend(count as u64)?;
            for (position, element) in tensor.elements_mut().iter_mut().enumerate() {
                let compute_lane = |lane| {
                    let read = |value| self.get(value).element(position).lane(lane);
                    self.compute_one(op, action, result, read)
                };
                *element = match lanes {
                    Some(lanes) => {
                        Datum::Vector((0..lanes).map(compute_lane).collect::<Outcome<_>>()?)
                    }
                    None => compute_lane(0)?,
                };
            }
            self.set(result, tensor)?;
        }
        Ok(())
    }

    /// Returns `number` if an `index` can hold it.
    pub fn as_index(&self, number: i128) -> Option<i64> {
        let sign_bits = number >> (self.machine.index_bits() - 1);
        if matches!(sign_bits, 0 | -1) {
            Some(number as i64)
        } else {
            None
        }
    }

    /// Evaluates one result of `map`. Returns `None` for poison.
    ///
    /// A product that overflows is poison. A sum is poison only if its total overflows, because
    /// sums are reassociated as they are parsed.
    fn affine_or_poison(
        &self,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> Outcome<Option<i64>> {
        let mut leaf = |leaf| match leaf {
            ExprKind::Constant(value) => Ok(Some(value.into())),
            input => {
                // A leaf that is not a constant is an input of the map.
                let operand = operands[map.input_position(input).unwrap_or_default()];
                let int = int_or_poison(self.get(operand))?;
                Ok(int.and_then(|int| int.to_i128(Sign::Signed)))
            }
        };
        let mut binary = |op, left: Outcome<Option<i128>>, right: Outcome<Option<i128>>| {
            self.apply_affine_op(op, left?, right?)
        };
        let total = result.fold(&mut leaf, &mut binary)?;
        Ok(total.and_then(|total| self.as_index(total)))
    }

    /// Applies one operator of an affine expression. `None` stands for poison.
    #[inline]
    fn apply_affine_op(
        &self,
        op: AffineOp,
        left: Option<i128>,
        right: Option<i128>,
    ) -> Outcome<Option<i128>> {
        let narrow = |number: Option<i128>| self.as_index(number?);
        let checked = || {
            let exact = AffineOp::apply(op, narrow(left)?, narrow(right)?)?;
            self.as_index(exact.into()).map(i128::from)
        };
        match (op, narrow(right)) {
            (AffineOp::Add, _) => Ok(left.zip(right).map(|(left, right)| left + right)),
            (AffineOp::Mul, _) => Ok(checked()),
            // The other operators divide, which is defined only for a positive divisor.
            (_, Some(1..)) => Ok(checked()),
            (_, Some(divisor)) => Err(Halt::undefined(format_args!(
                "an affine map divides by {divisor}"
            ))),
            (_, None) => Err(Halt::undefined("an affine map divides by poison")),
        }
    }

    /// Returns the least or the greatest result of `map`, as `combine` says, or `None` for poison.
    fn affine_reduce_or_poison(
        &self,
        map: AffineMap<'_>,
        operands: &[Value],
        combine: IntOp,
    ) -> Outcome<Option<i64>> {
        let is_least = matches!(combine, IntOp::Min(_));
        let mut extreme = Some(if is_least { i64::MAX } else { i64::MIN });
        for &result in map.results {
            let value = self.affine_or_poison(map, result, operands)?;
            extreme = match (extreme, value) {
                (Some(old), Some(new)) if is_least => Some(old.min(new)),
                (Some(old), Some(new)) => Some(old.max(new)),
                _ => None,
            };
        }
        Ok(extreme)
    }

    /// Evaluates one result of `map`, for use as an index or a condition.
    ///
    /// # Errors
    ///
    /// Halts if an operand is poison, or if the map overflows or has a divisor that is not
    /// positive.
    pub fn affine(
        &self,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> Outcome<i64> {
        self.affine_or_poison(map, result, operands)?
            .ok_or_else(poison_map_halt)
    }

    /// Returns the least or the greatest result of `map`, as `combine` says, for use as a bound.
    ///
    /// # Errors
    ///
    /// Halts if [`affine`](Self::affine) would halt for any of the results.
    pub fn affine_reduce(
        &self,
        map: AffineMap<'_>,
        operands: &[Value],
        combine: IntOp,
    ) -> Outcome<i64> {
        self.affine_reduce_or_poison(map, operands, combine)?
            .ok_or_else(poison_map_halt)
    }
}

/// Returns the halt for an affine map that gives poison where a number is needed.
#[cold]
fn poison_map_halt() -> Halt {
    Halt::undefined("an affine map gives poison, since it overflows or an operand is poison")
}
