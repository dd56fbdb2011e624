//! Proofs about [linear sums](Linear).
//!
//! To prove a sum positive, a counter or a minimum in the sum is replaced with its own bound, and
//! so on outwards, until the ranges of the remaining values decide.

use std::cmp::Ordering;

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::interfaces::{Bound, Dimension, Expression, Loop};
use hir_core::number::{IntOp, Predicate, Sign};
use hir_core::{Ir, SmallVec, Term, Type, Value, ValueOrigin};

use crate::linear::{Precision, expand};
use crate::{Ends, Induction, Interval, Linear, RangesAt};

/// How many bounds deep a proof goes.
const PROOF_DEPTH: u32 = 4;

/// How many selects deep the operands of a comparison are taken apart.
const SELECT_DEPTH: u32 = 3;

/// The side from which a value is limited.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Lower,
    Upper,
}

impl RangesAt {
    /// Returns a sum that equals `term`, read as signed.
    fn exact(&mut self, ir: &Ir, term: impl Into<Term>) -> Linear {
        let term = term.into();
        if let Some(constant) = term.constant_int(ir)
            && let Some(constant) = constant.on_target(term.ty(ir), self.index_bits()).to_i64()
        {
            return Linear::constant(constant);
        }
        expand(ir, std::slice::from_mut(self), term, Precision::Exact)
    }

    /// Returns a sum that equals `value`, read as signed, wherever `value` can be used. The value
    /// must have at most 64 bits.
    pub fn signed_sum(&mut self, ir: &Ir, value: Value) -> Linear {
        let modular = expand(
            ir,
            std::slice::from_mut(self),
            value.into(),
            Precision::Modular,
        );
        let exact = self.exact(ir, value);
        let all = self.all_values(value.ty(ir), Sign::Signed);
        if modular != exact && self.proves_within(ir, &modular, all) {
            modular
        } else {
            exact
        }
    }

    /// Returns the outcome of `left predicate right`, if that is always the same. Unlike
    /// [`decide`](Self::decide), this method sees how the two sides depend on the same values.
    pub fn prove_comparison(
        &mut self,
        ir: &Ir,
        predicate: Predicate,
        left: Value,
        right: Value,
    ) -> Option<bool> {
        if !(2..=64).contains(&self.width(left.ty(ir))?) {
            return None;
        }
        self.prove_for_each_choice(ir, predicate, [left, right], SELECT_DEPTH)
    }

    /// Proves a comparison as it stands, or else for both operands of a select on one side.
    fn prove_for_each_choice(
        &mut self,
        ir: &Ir,
        predicate: Predicate,
        sides: [Value; 2],
        depth: u32,
    ) -> Option<bool> {
        let [left, right] = sides;
        let outcome = self
            .decide(ir, predicate, left.into(), right.into())
            .or_else(|| self.prove_by_difference(ir, predicate, left, right));
        if outcome.is_some() || depth == 0 {
            return outcome;
        }
        let choices = match (left.expression(ir), right.expression(ir)) {
            (Some(Expression::Select(_, first, second)), _) => [[first, right], [second, right]],
            (_, Some(Expression::Select(_, first, second))) => [[left, first], [left, second]],
            _ => return None,
        };
        let first = self.prove_for_each_choice(ir, predicate, choices[0], depth - 1)?;
        let second = self.prove_for_each_choice(ir, predicate, choices[1], depth - 1)?;
        (first == second).then_some(first)
    }

    /// Proves a comparison from the sign of the difference between its sides.
    fn prove_by_difference(
        &mut self,
        ir: &Ir,
        predicate: Predicate,
        left: Value,
        right: Value,
    ) -> Option<bool> {
        let left = self.signed_sum(ir, left);
        let right = self.signed_sum(ir, right);
        let gap = right.clone().plus(-1, &left)?;
        let is_signed = predicate.sign() == Sign::Signed;
        // The unsigned order agrees with the signed one if the lesser side is not negative.
        for (order, lesser, gap) in [
            (Ordering::Less, &left, gap.clone()),
            (Ordering::Greater, &right, gap.negated()?),
        ] {
            let holds = predicate.accepts(order);
            let least_gap = i128::from(holds != predicate.accepts(Ordering::Equal));
            if self.proves_at_least(ir, &gap, least_gap)
                && (is_signed || self.proves_at_least(ir, lesser, 0))
            {
                return Some(holds);
            }
        }
        None
    }

    /// Returns the distance from the start of a counter to its bound, in the counter's
    /// direction, if that is a constant.
    pub(crate) fn constant_span(&mut self, ir: &Ir, counter: &Dimension) -> Option<i64> {
        if self.width(counter.ty)? > 64 {
            return None;
        }
        let direction = if counter.is_ascending() { 1 } else { -1 };
        let Ends { start, bound } = self.of_ends(ir, counter);
        if start.low == start.high && bound.low == bound.high {
            return i64::try_from((bound.low - start.low) * i128::from(direction)).ok();
        }
        if counter.sign() != Sign::Signed {
            return None;
        }
        let bounds = self.sums_of(ir, &counter.bound);
        let mut spans = Vec::new();
        for start in self.sums_of(ir, &counter.start) {
            for bound in &bounds {
                let span = bound.clone()?.plus(-1, start.as_ref()?)?;
                spans.push(span.as_constant()?.checked_mul(direction)?);
            }
        }
        spans.into_iter().min()
    }

    /// Whether no sum or product in one result of a map can overflow.
    pub fn never_overflows(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> bool {
        let mut all_fit = true;
        result.for_each_checked_part(&mut |part| {
            all_fit = all_fit && self.part_fits_index(ir, map, part, operands);
        });
        all_fit
    }

    /// Whether the value of one subexpression of a map is sure to fit an `index`.
    fn part_fits_index(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        part: AffineExpr,
        operands: &[Value],
    ) -> bool {
        let all = self.all_values(Type::INDEX, Sign::Signed);
        if let Some(sum) = Linear::of_affine(map, part, |input| self.exact(ir, operands[input])) {
            return self.proves_within(ir, &sum, all);
        }
        // A quotient or a remainder is no larger than its operands.
        let divides = !matches!(
            part.kind(),
            ExprKind::Binary(AffineOp::Add | AffineOp::Mul, ..)
        );
        divides || self.of_affine(ir, map, part, operands) != all
    }

    /// Returns the values that a sum may have.
    pub fn of_sum(&mut self, ir: &Ir, sum: &Linear) -> Interval {
        let mut total = Interval::point(sum.constant.into());
        for &(value, factor) in &sum.terms {
            total = total.plus(factor, self.of(ir, value).get(Sign::Signed));
        }
        total
    }

    /// Whether a sum is sure to be a signed value of type `ty`, so that computing it cannot wrap.
    pub(crate) fn fits(&mut self, ir: &Ir, sum: &Linear, ty: Type) -> bool {
        self.all_values(ty, Sign::Signed)
            .covers(self.of_sum(ir, sum))
    }

    /// Returns exact sums for one end of a counter's range. A start is the greatest of its sums,
    /// and a bound is the least. `None` stands for a result of a map that has no exact sum.
    fn sums_of(&mut self, ir: &Ir, end: &Bound) -> SmallVec<[Option<Linear>; 2]> {
        let affine = match end {
            Bound::Term(term) => return hir_core::smallvec![Some(self.exact(ir, *term))],
            Bound::Affine(affine) => affine,
        };
        let exact_sum = |&result: &AffineExpr| {
            let input = |position: usize| self.exact(ir, affine.operands[position]);
            let sum = Linear::of_affine(affine.map, result, input)?;
            self.fits(ir, &sum, Type::INDEX).then_some(sum)
        };
        affine.map.results.iter().map(exact_sum).collect()
    }

    /// Returns the counter that `value` equals, if the counter is compared as signed and is within
    /// its bounds wherever `value` can be used.
    fn as_counter(&mut self, ir: &Ir, value: Value) -> Option<Dimension> {
        let ValueOrigin::Argument(block, _) = value.origin(ir) else {
            return None;
        };
        let looping = block.parent(ir)?.interface::<Loop>(ir)?;
        if looping.shape(ir).is_tested_at_bottom {
            return None;
        }
        let declared = looping
            .dimensions(ir)
            .into_iter()
            .find(|counter| counter.variable == Some(value));
        let counter = declared.or_else(|| self.as_recognised_counter(ir, looping, value))?;
        let is_usable = counter.sign() == Sign::Signed && counter.ty.integer_width() <= Some(64);
        is_usable.then_some(counter)
    }

    /// Returns the counter of a while loop, if `value` equals it after the test and it cannot wrap.
    fn as_recognised_counter(&mut self, ir: &Ir, looping: Loop, value: Value) -> Option<Dimension> {
        let induction = Induction::of(ir, looping)?;
        if induction.offset_of(ir, value) != Some(0)
            || !induction.has_passed(ir, value)
            || induction.may_wrap_at(ir, self)
        {
            return None;
        }
        Some(induction.dimension(ir))
    }

    /// Returns sums that are each a lower or an upper bound of `value`.
    fn limits(&mut self, ir: &Ir, value: Value, side: Side) -> SmallVec<[Linear; 2]> {
        if let Some(counter) = self.as_counter(ir, value) {
            return self.counter_limits(ir, &counter, side);
        }
        let limiting_op = match side {
            Side::Lower => IntOp::Max(Sign::Signed),
            Side::Upper => IntOp::Min(Sign::Signed),
        };
        if let Some(Expression::Binary(op, left, right, _)) = value.expression(ir)
            && op == limiting_op
            && value.ty(ir).integer_width() <= Some(64)
        {
            return [self.exact(ir, left), self.exact(ir, right)].into();
        }
        SmallVec::new()
    }

    fn counter_limits(
        &mut self,
        ir: &Ir,
        counter: &Dimension,
        side: Side,
    ) -> SmallVec<[Linear; 2]> {
        let is_start = (side == Side::Lower) == counter.is_ascending();
        let (end, gap) = if is_start {
            (&counter.start, 0)
        } else {
            (&counter.bound, i64::from(!counter.is_inclusive()))
        };
        let inwards = match side {
            Side::Lower => gap,
            Side::Upper => -gap,
        };
        self.sums_of(ir, end)
            .into_iter()
            .filter_map(|sum| sum?.plus(inwards, &Linear::constant(1)))
            .collect()
    }

    /// Whether a sum is sure to be at least `least`, wherever all its values can be used.
    pub fn proves_at_least(&mut self, ir: &Ir, sum: &Linear, least: i128) -> bool {
        self.prove(ir, sum, least, PROOF_DEPTH)
    }

    /// Whether a sum is sure to be at most `most`, wherever all its values can be used.
    fn proves_at_most(&mut self, ir: &Ir, sum: &Linear, most: i128) -> bool {
        sum.negated()
            .is_some_and(|negated| self.proves_at_least(ir, &negated, most.saturating_neg()))
    }

    /// Whether a sum is sure to lie in `interval`, wherever all its values can be used.
    pub fn proves_within(&mut self, ir: &Ir, sum: &Linear, interval: Interval) -> bool {
        self.proves_at_least(ir, sum, interval.low) && self.proves_at_most(ir, sum, interval.high)
    }

    /// Tries to prove `sum >= least`, replacing at most `depth` values with their limits.
    fn prove(&mut self, ir: &Ir, sum: &Linear, least: i128, depth: u32) -> bool {
        if self.of_sum(ir, sum).low >= least {
            return true;
        }
        if depth == 0 {
            return false;
        }
        // Only one value is replaced. The value that was made last is most likely the innermost.
        for &(value, factor) in sum.terms.iter().rev() {
            let side = if factor > 0 { Side::Lower } else { Side::Upper };
            let limits = self.limits(ir, value, side);
            if limits.is_empty() {
                continue;
            }
            let replace_value = |limit: &Linear| {
                let rest = sum
                    .clone()
                    .plus(factor.checked_neg()?, &Linear::value(value))?;
                rest.plus(factor, limit)
            };
            return limits
                .iter()
                .filter_map(replace_value)
                .any(|weaker| self.prove(ir, &weaker, least, depth - 1));
        }
        false
    }

    /// Whether two modular sums of indices are sure to differ.
    pub(crate) fn proves_different(&mut self, ir: &Ir, first: &Linear, second: &Linear) -> bool {
        let Some(difference) = first.clone().plus(-1, second) else {
            return false;
        };
        // The GCD test for powers of two: no term can cancel the lowest set bit of the constant.
        let common_zeros = difference
            .terms
            .iter()
            .map(|(_, factor)| factor.trailing_zeros())
            .fold(self.index_bits(), u32::min);
        if difference.constant.trailing_zeros() < common_zeros {
            return true;
        }

        // A difference that is smaller than the modulus wraps to zero only if it is zero.
        let modulus = 1i128 << self.index_bits();
        Interval::new(1 - modulus, modulus - 1).covers(self.of_sum(ir, &difference))
            && !difference.terms.is_empty()
            && (self.proves_at_least(ir, &difference, 1)
                || self.proves_at_most(ir, &difference, -1))
    }

    /// Whether a counter is sure to pass its entry test, judging by how its start and its bound
    /// depend on the same values.
    pub(crate) fn proves_entry(&mut self, ir: &Ir, counter: &Dimension) -> bool {
        let starts = self.sums_of(ir, &counter.start);
        let bounds = self.sums_of(ir, &counter.bound);
        if counter.sign() != Sign::Signed {
            return false;
        }
        let least_distance = i128::from(!counter.is_inclusive());
        let mut passes = |start: &Option<Linear>, bound: &Option<Linear>| {
            let (Some(start), Some(bound)) = (start, bound) else {
                return false;
            };
            let distance = if counter.is_ascending() {
                bound.clone().plus(-1, start)
            } else {
                start.clone().plus(-1, bound)
            };
            distance.is_some_and(|distance| self.proves_at_least(ir, &distance, least_distance))
        };
        starts
            .iter()
            .all(|start| bounds.iter().all(|bound| passes(start, bound)))
    }
}
