//! Solves a comparison for a counter that is multiplied or divided by a constant.
//!
//! ```text
//! 4 * i < n   =>   i < ceil(n / 4)            i / 4 < n   =>   i < 4 * n
//! ```
//!
//! These hold for true integers, so each side must be known not to wrap. The new limit is built
//! before the loop, and the result is a threshold like any other.

use std::cmp::Ordering;

use hir_analysis::{Interval, Linear, Ranges, RangesAt, power_of_two};
use hir_core::affine::{AffineOp, ExprKind};
use hir_core::interfaces::{Expression, LoopLike};
use hir_core::number::Sign::{Signed, Unsigned};
use hir_core::number::{IntOp, Predicate, Sign};
use hir_core::{Arithmetic, Ir, Term, Type, Value};

use super::decision::{Comparison, Decision};
use super::points::build_sum;
use super::splittable::Splittable;

/// The comparison `factor * moving predicate limit`, of true integers.
pub(super) struct Scaled {
    ty: Type,
    /// The one value that the loop changes.
    moving: Value,
    /// A positive number.
    factor: i64,
    /// An equality or a signed order.
    predicate: Predicate,
    limit: Linear,
    /// A value in `limit` that is compared without sign, and may be negative with one.
    unsigned: Option<Value>,
    /// The division that gives `moving`. If there is none, `moving` is the counter.
    quotient: Option<Quotient>,
}

/// A division by a positive constant that rounds down.
struct Quotient {
    dividend: Value,
    divisor: i64,
}

impl Quotient {
    fn of(ir: &Ir, value: Value, ranges: &mut Ranges) -> Option<Self> {
        let (dividend, divisor, takes_negatives) = match value.expression(ir)? {
            Expression::Binary(IntOp::Div(_), left, right, _) => {
                (left, right.constant_i64(ir)?, false)
            }
            Expression::Binary(IntOp::FloorDiv, left, right, _) => {
                (left, right.constant_i64(ir)?, true)
            }
            Expression::Binary(IntOp::ShiftRight(sign), left, right, _) => {
                (left, power_of_two(ir, right)?, sign == Signed)
            }
            Expression::Affine(map, _) if let [only] = map.results => {
                let ExprKind::Binary(AffineOp::FloorDiv, left, right) = only.kind() else {
                    return None;
                };
                let input = map.input_position(left.kind())?;
                (
                    value.defining_op(ir)?.operand(ir, input),
                    right.as_constant()?,
                    true,
                )
            }
            _ => return None,
        };
        let rounds_down = takes_negatives || ranges.of(ir, dividend).get(Signed).low >= 0;
        let is_usable = rounds_down && divisor > 1 && is_small(ir, divisor, value.ty(ir));
        is_usable.then_some(Self { dividend, divisor })
    }
}

/// Whether a few constants of this size can be added in the type `ty` without overflow.
fn is_small(ir: &Ir, constant: i64, ty: Type) -> bool {
    let width = ty.width_given(ir.index_width().least()).unwrap_or_default();
    width > 3 && constant.unsigned_abs() < 1 << (width.min(64) - 3)
}

/// Whether `sum` is a signed value of the type `ty` at every width, with `margin` to spare above.
fn fits(ir: &Ir, sum: &Linear, ty: Type, margin: i64, ranges: &mut Ranges) -> bool {
    ranges.always(ir, |ranges| {
        let all = ranges.all_values(ty, Signed);
        ranges.proves_within(
            ir,
            sum,
            Interval::new(all.low, all.high - i128::from(margin)),
        )
    })
}

/// Returns the comparison of `decision`, with sides that are exact sums.
fn exact_comparison(ir: &Ir, decision: Decision, ranges: &mut Ranges) -> Option<Comparison> {
    // A map that overflows gives poison, so the sums for its results are exact too.
    let comparison = decision.comparison_of(ir, |value| {
        let sum = ranges.at_every_width(ir, |ranges| Some(ranges.signed_sum(ir, value)));
        sum.unwrap_or_else(|| Linear::value(value))
    })?;
    let sides = [&comparison.left, &comparison.right];
    let is_portable = |side: &&Linear| {
        let mut numbers = side
            .terms
            .iter()
            .map(|&(_, factor)| factor)
            .chain([side.constant]);
        comparison.ty != Type::INDEX || numbers.all(|number| ir.index_width().holds(number))
    };
    let is_exact = sides.iter().all(is_portable);
    is_exact.then_some(comparison)
}

/// Returns the signed order that matches an unsigned one, and `None` for any other predicate.
fn with_sign(predicate: Predicate) -> Option<Predicate> {
    match predicate {
        Predicate::Ult => Some(Predicate::Slt),
        Predicate::Ule => Some(Predicate::Sle),
        Predicate::Ugt => Some(Predicate::Sgt),
        Predicate::Uge => Some(Predicate::Sge),
        _ => None,
    }
}

/// Returns the greatest signed value that the type `ty` has at every width.
fn portable_greatest(ir: &Ir, ty: Type) -> i64 {
    let width = ty.width_given(ir.index_width().least()).unwrap_or(1);
    i64::MAX >> (64 - width.clamp(1, 64))
}

/// Returns the value that is all of `side`, if an unsigned comparison with `other` is the same as a
/// signed one once that value is limited to [`portable_greatest`].
fn value_to_clamp(
    ir: &Ir,
    side: &Linear,
    other: &Linear,
    ty: Type,
    ranges: &mut Ranges,
) -> Option<Value> {
    let &(value, _) = side.terms.first()?;
    let below_clamp = Interval::new(0, i128::from(portable_greatest(ir, ty)) - 1);
    let can_clamp = *side == Linear::value(value)
        && value.ty(ir) == ty
        && other.terms.iter().all(|&(term, _)| term != value)
        && ranges.always(ir, |ranges| ranges.proves_within(ir, other, below_clamp));
    can_clamp.then_some(value)
}

/// Whether `value` is one of `counters`, divided or shifted right by a constant.
fn divides_counter(ir: &Ir, value: Value, counters: &[Value]) -> bool {
    let Some(Expression::Binary(op, dividend, divisor, _)) = value.expression(ir) else {
        return false;
    };
    matches!(op, IntOp::Div(_) | IntOp::ShiftRight(_))
        && counters.contains(&dividend)
        && divisor.constant(ir).is_some()
}

impl Splittable {
    /// Returns the comparison of `decision`, if it tests a multiple or a quotient of the counter.
    pub(super) fn scaled(
        &self,
        ir: &Ir,
        decision: Decision,
        ranges: &mut Ranges,
    ) -> Option<Scaled> {
        let Comparison {
            ty,
            mut predicate,
            left,
            right,
        } = exact_comparison(ir, decision, ranges)?;
        let is_invariant = |value| self.looping.is_defined_outside_of_loop(ir, value);
        let mut unsigned = None;
        if let Some(signed) = with_sign(predicate) {
            predicate = signed;
            let are_non_negative = ranges.always(ir, |ranges| {
                ranges.proves_at_least(ir, &left, 0) && ranges.proves_at_least(ir, &right, 0)
            });
            if !are_non_negative {
                let value = value_to_clamp(ir, &right, &left, ty, ranges)
                    .or_else(|| value_to_clamp(ir, &left, &right, ty, ranges));
                unsigned = Some(value.filter(|&value| is_invariant(value))?);
            }
        }

        let mut limit = right.plus(-1, &left)?;
        let position = limit
            .terms
            .iter()
            .position(|&(value, _)| !is_invariant(value))?;
        let (moving, negated_factor) = limit.terms.remove(position);
        if negated_factor > 0 {
            limit = limit.negated()?;
            predicate = predicate.swapped();
        }
        let factor = negated_factor.checked_abs()?;
        let can_convert = |value: Value| Arithmetic::can_mix(ir, value.ty(ir), ty);
        let is_limit = limit
            .terms
            .iter()
            .all(|&(value, _)| is_invariant(value) && can_convert(value));
        if !is_limit || !is_small(ir, factor, ty) {
            return None;
        }

        let quotient = Quotient::of(ir, moving, ranges);
        let is_solvable = match quotient {
            Some(_) => factor == 1 && moving.ty(ir) == ty,
            None => {
                factor > 1
                    && self.counter_values(ir).contains(&moving)
                    && fits(ir, &Linear::value(moving), ty, 0, ranges)
            }
        };
        is_solvable.then_some(Scaled {
            ty,
            moving,
            factor,
            predicate,
            limit,
            unsigned,
            quotient,
        })
    }

    /// Returns a function that gives the values of the counter for which `decision` could be solved,
    /// if it tests a multiple of the counter that may wrap, or divides a counter that may be negative
    /// when it is read as signed.
    pub(super) fn solvable_values(
        &self,
        ir: &Ir,
        decision: Decision,
        ranges: &mut Ranges,
    ) -> Option<impl Fn(&RangesAt) -> Interval + use<>> {
        let Comparison {
            ty,
            predicate,
            left,
            right,
        } = decision.comparison(ir, ranges)?;
        let counters = self.counter_values(ir);
        // A wide `index` may exceed the value to which an unsigned limit is clamped.
        let may_exceed_clamp = ty == Type::INDEX && with_sign(predicate).is_some();
        let is_unsigned = self.counter.sign() == Unsigned || may_exceed_clamp;
        let is_scaled = |side: &Linear| match side.terms[..] {
            [(value, factor)] if counters.contains(&value) => factor.unsigned_abs() > 1,
            [(value, 1)] => is_unsigned && divides_counter(ir, value, &counters),
            _ => false,
        };
        let is_limit = |side: &Linear| {
            side.terms
                .iter()
                .all(|&(value, _)| self.looping.is_defined_outside_of_loop(ir, value))
        };
        let side = if is_limit(&right) {
            left
        } else if is_limit(&left) {
            right
        } else {
            return None;
        };
        if !is_scaled(&side) {
            return None;
        }
        let factor = i128::from(side.terms[0].1).abs();
        let offset = i128::from(side.constant).abs();
        Some(move |ranges: &RangesAt| {
            let greatest = (ranges.all_values(ty, Signed).high - offset) / factor - 1;
            Interval::new(-greatest, greatest)
        })
    }
}

impl Scaled {
    /// Returns the loop-invariant values that the comparison reads.
    pub(super) fn inputs(&self) -> Vec<Value> {
        self.limit.terms.iter().map(|&(value, _)| value).collect()
    }

    /// Builds the new limit, and returns an equivalent comparison that has no product or quotient.
    pub(super) fn solve(
        mut self,
        build: &mut Arithmetic<'_>,
        ranges: &mut Ranges,
    ) -> Option<Comparison> {
        if let Some(value) = self.unsigned {
            let greatest = Term::integer(self.ty, portable_greatest(build, self.ty));
            let clamped = build
                .binary(IntOp::Min(Unsigned), value, greatest)
                .as_value()?;
            let &(_, factor) = self.limit.terms.iter().find(|&&(term, _)| term == value)?;
            let change = Linear::value(clamped).plus(-1, &Linear::value(value))?;
            self.limit = self.limit.plus(factor, &change)?;
        }

        let is_equality = matches!(self.predicate, Predicate::Eq | Predicate::Ne);
        match &self.quotient {
            Some(quotient) if is_equality => self.solve_equal_quotient(build, quotient, ranges),
            Some(quotient) => {
                let (limit, sign) = self.least_dividend_past(build, quotient, ranges)?;
                let dividend = ranges.as_wrapping_sum(build, quotient.dividend);
                self.comparison(build, dividend, self.order(sign), limit)
            }
            None if is_equality => self.solve_equal_multiple(build, ranges),
            None => {
                let limit = self.least_counter_past(build, ranges)?;
                self.comparison(build, Linear::value(self.moving), self.order(Signed), limit)
            }
        }
    }

    /// Returns the comparison `left predicate limit`.
    fn comparison(
        &self,
        ir: &Ir,
        left: Linear,
        predicate: Predicate,
        limit: Term,
    ) -> Option<Comparison> {
        let right = match limit.constant_i64(ir) {
            Some(constant) => Linear::constant(constant),
            None => Linear::value(limit.as_value()?),
        };
        Some(Comparison {
            ty: self.ty,
            predicate,
            left,
            right,
        })
    }

    /// Returns the predicate that has the comparison's outcome for the values below the new limit.
    fn order(&self, sign: Sign) -> Predicate {
        if self.predicate.accepts(Ordering::Less) {
            Predicate::less(sign)
        } else {
            Predicate::less(sign).negated()
        }
    }

    /// Returns 1 if the limit itself has the outcome of the values below it, and 0 otherwise.
    fn offset_past_limit(&self) -> i64 {
        i64::from(self.predicate.accepts(Ordering::Equal) == self.predicate.accepts(Ordering::Less))
    }

    /// Builds the least value of the counter for which the outcome has flipped.
    fn least_counter_past(&self, build: &mut Arithmetic<'_>, ranges: &mut Ranges) -> Option<Term> {
        let ty = self.ty;
        let factor = Term::integer(ty, self.factor);
        let mut dividend = self.limit.clone();
        dividend.constant = dividend
            .constant
            .checked_add(self.offset_past_limit() + self.factor - 1)?;
        if fits(build, &dividend, ty, 0, ranges) {
            let dividend = build_sum(build, &dividend, ty);
            return Some(build.binary(IntOp::FloorDiv, dividend, factor));
        }

        // The constant is added to the remainder of the other terms, where it cannot overflow.
        let constant = std::mem::take(&mut dividend.constant);
        if !is_small(build, constant, ty) || !fits(build, &dividend, ty, 0, ranges) {
            return None;
        }
        let dividend = build_sum(build, &dividend, ty);
        let whole = build.binary(IntOp::Div(Signed), dividend, factor);
        let remainder = build.binary(IntOp::Rem(Signed), dividend, factor);
        let remainder = build.binary(IntOp::Add, remainder, Term::integer(ty, constant));
        let carried = build.binary(IntOp::FloorDiv, remainder, factor);
        Some(build.binary(IntOp::Add, whole, carried))
    }

    /// Builds the least dividend for which the outcome has flipped, or else a value above every
    /// dividend. Also returns the sign by which the two must be compared.
    fn least_dividend_past(
        &self,
        build: &mut Arithmetic<'_>,
        quotient: &Quotient,
        ranges: &mut Ranges,
    ) -> Option<(Term, Sign)> {
        let ty = self.ty;
        let offset = self.offset_past_limit();
        let product =
            Linear::constant(offset * quotient.divisor).plus(quotient.divisor, &self.limit)?;
        if fits(build, &product, ty, 0, ranges) {
            return Some((build_sum(build, &product, ty), Signed));
        }

        let dividend = Linear::value(quotient.dividend);
        let extremes = Term::extremes(build, ty, Signed);
        let can_saturate = ranges
            .always(build, |ranges| ranges.proves_at_least(build, &dividend, 0))
            && fits(build, &dividend, ty, 1, ranges)
            && fits(build, &self.limit, ty, 0, ranges);
        // A product of constants would later be folded at one width of `index`.
        if !can_saturate || extremes.is_none() && self.limit.terms.is_empty() {
            return None;
        }
        let divisor = Term::integer(ty, quotient.divisor);
        let limit = build_sum(build, &self.limit, ty);
        let limit = build.binary(IntOp::Max(Signed), limit, Term::integer(ty, -offset));
        let past = build.binary(IntOp::Add, limit, Term::integer(ty, offset));
        let product = build.binary(IntOp::Mul, past, divisor);
        let undone = build.binary(IntOp::Div(Unsigned), product, divisor);
        let overflows = build.compare(Predicate::Ne, undone, past);
        let saturated = build.select(overflows, Term::integer(ty, -1), product);
        // Only the greatest unsigned value is the same constant at every width.
        Some(match extremes {
            Some([_, greatest]) => (
                build.binary(IntOp::Min(Unsigned), saturated, greatest),
                Signed,
            ),
            None => (saturated, Unsigned),
        })
    }

    /// Solves `k * x == n` as `x == n / k`, if `n` is a constant that `k` divides.
    fn solve_equal_multiple(&self, ir: &Ir, ranges: &mut Ranges) -> Option<Comparison> {
        let product = self.limit.as_constant()?;
        let limit = product / self.factor;
        if product % self.factor != 0 || !fits(ir, &Linear::constant(limit), self.ty, 0, ranges) {
            return None;
        }
        let limit = Term::integer(self.ty, limit);
        self.comparison(ir, Linear::value(self.moving), self.predicate, limit)
    }

    /// Solves `x / k == n` as `x - k * n < k`, without sign.
    fn solve_equal_quotient(
        &self,
        ir: &Ir,
        quotient: &Quotient,
        ranges: &mut Ranges,
    ) -> Option<Comparison> {
        let first = Linear::default().plus(quotient.divisor, &self.limit)?;
        if !fits(ir, &first, self.ty, quotient.divisor, ranges) {
            return None;
        }
        Some(Comparison {
            ty: self.ty,
            predicate: if self.predicate == Predicate::Eq {
                Predicate::Ult
            } else {
                Predicate::Uge
            },
            left: ranges
                .as_wrapping_sum(ir, quotient.dividend)
                .plus(-1, &first)?,
            right: Linear::constant(quotient.divisor),
        })
    }
}
