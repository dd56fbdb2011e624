//! Value ranges of integers, on a target with one width of `index`.
//!
//! Ranges are found on demand, by following definitions a short way back, and are cached. They stay
//! true while ops move and loops are narrowed. A value that is poison counts as being in any range.

use std::cmp::Ordering;

use hashbrown::HashMap;
use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::interfaces::{Bound, Dimension, Expression, Loop};
use hir_core::number::{Assumptions, IntOp, Predicate, Sign};
use hir_core::{Ir, Term, Type, Value, ValueOrigin};

use crate::{Induction, Interval};

/// How many definitions deep a range is followed.
const DEPTH_LIMIT: u32 = 12;

/// The values that an integer may have, read as signed and as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range([Interval; 2]);

/// The order of the intervals in a [`Range`].
const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];

impl Range {
    #[inline]
    fn from_fn(mut interval_for: impl FnMut(Sign) -> Interval) -> Self {
        Self([interval_for(Sign::Signed), interval_for(Sign::Unsigned)])
    }

    fn full(width: Option<u32>) -> Self {
        Self::from_fn(|sign| Interval::of_width(width, sign))
    }

    /// Returns the values of `width` bits that the numbers in `interval` wrap to.
    fn wrapping(width: Option<u32>, interval: Interval) -> Self {
        Self::from_fn(|sign| {
            let all = Interval::of_width(width, sign);
            if interval.is_empty() {
                return all;
            }
            if all.covers(interval) {
                return interval;
            }
            let size = all.high.saturating_sub(all.low).saturating_add(1);
            let turns = interval.low.saturating_sub(all.low).div_euclid(size);
            let wrapped = interval.shifted(turns.saturating_mul(-size));
            if all.covers(wrapped) { wrapped } else { all }
        })
    }

    /// Intersects two ranges. Where the intersection is empty, the interval of `self` is kept.
    fn meet(self, other: Self) -> Self {
        Self::from_fn(|sign| {
            let both = self.get(sign).intersection(other.get(sign));
            if both.is_empty() {
                self.get(sign)
            } else {
                both
            }
        })
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self::from_fn(|sign| self.get(sign).union(other.get(sign)))
    }

    /// Returns the possible values as `sign` reads them.
    pub fn get(self, sign: Sign) -> Interval {
        self.0[sign as usize]
    }
}

/// Returns the results of `op` before they wrap, if `op` is understood for operands read by `sign`.
/// `all` holds every value of the type.
fn exact_results(
    op: IntOp,
    sign: Sign,
    left: Interval,
    right: Interval,
    all: Interval,
) -> Option<Interval> {
    Some(match op {
        IntOp::Add => left.combine(right, i128::checked_add),
        IntOp::Sub => left.combine(right, i128::checked_sub),
        IntOp::Mul => left.combine(right, i128::checked_mul),
        IntOp::Min(own) if own == sign => left.combine(right, i128::min),
        IntOp::Max(own) if own == sign => left.combine(right, i128::max),
        IntOp::And if sign == Sign::Unsigned => Interval::new(0, left.high.min(right.high)),
        IntOp::Or if sign == Sign::Unsigned => Interval::new(left.low.max(right.low), all.high),
        IntOp::Div(own) if own == sign && right.low > 0 => left.combine(right, |a, b| a / b),
        IntOp::Rem(own) if own == sign && right.low > 0 => {
            let low = left.low.max(1 - right.high).min(0);
            let high = left.high.min(right.high - 1).max(0);
            Interval::new(low, high)
        }
        IntOp::ShiftRight(own) if own == sign && right.low >= 0 && right.high < 64 => {
            left.combine(right, |a, b| a >> b)
        }
        _ => return None,
    })
}

/// The values that the two ends of a counter's range may have.
#[derive(Clone, Copy, Debug)]
pub struct Ends {
    /// The values of the counter's start.
    pub start: Interval,
    /// The values of the counter's bound.
    pub bound: Interval,
}

/// The ranges of an arena's integers where an `index` has one particular width.
#[derive(Debug)]
pub struct RangesAt {
    index_bits: u32,
    known: HashMap<Value, Range>,
    /// How many definitions deep the current query is.
    depth: u32,
}

impl RangesAt {
    pub(crate) fn new(index_bits: u32) -> Self {
        Self {
            index_bits,
            known: HashMap::new(),
            depth: 0,
        }
    }

    /// Returns how many bits an `index` has.
    pub fn index_bits(&self) -> u32 {
        self.index_bits
    }

    /// Returns how many bits `ty` has, if it is an integer type.
    pub fn width(&self, ty: Type) -> Option<u32> {
        ty.integer_width().and(ty.width_given(self.index_bits))
    }

    /// Returns all values of an integer type, read by `sign`. A type of more than 64 bits gets all
    /// of `i128`.
    pub fn all_values(&self, ty: Type, sign: Sign) -> Interval {
        Interval::of_width(self.width(ty), sign)
    }

    /// Returns the range of a value or a constant. Types wider than 64 bits get the widest range.
    pub fn of(&mut self, ir: &Ir, term: impl Into<Term>) -> Range {
        let term = term.into();
        if let Term::Value(value) = term
            && self.depth < DEPTH_LIMIT
            && let Some(&range) = self.known.get(&value)
        {
            return range;
        }
        self.of_uncached(ir, term)
    }

    fn of_uncached(&mut self, ir: &Ir, term: Term) -> Range {
        let ty = term.ty(ir);
        let width = self.width(ty);
        if width.is_none_or(|width| !(1..=64).contains(&width)) {
            return Range::full(width);
        }
        if let Some(constant) = term.constant_i64(ir) {
            return Range::wrapping(width, Interval::point(constant.into()));
        }
        match term {
            Term::Value(value) if self.depth < DEPTH_LIMIT => self.of_value(ir, value, ty),
            _ => Range::full(width),
        }
    }

    /// Computes the range of `value`, and caches it.
    fn of_value(&mut self, ir: &Ir, value: Value, ty: Type) -> Range {
        self.depth += 1;
        let computed = self.compute(ir, value, ty);
        self.depth -= 1;
        let range = computed.unwrap_or_else(|| Range::full(self.width(ty)));
        *self.known.entry(value).or_insert(range)
    }

    /// Derives the range of `value` from its definition, or returns `None` if that says nothing.
    fn compute(&mut self, ir: &Ir, value: Value, ty: Type) -> Option<Range> {
        let interval = match value.origin(ir) {
            ValueOrigin::Argument(block, _) => {
                self.of_argument(ir, value, block.parent(ir)?.interface(ir)?)?
            }
            ValueOrigin::Result(op, _) => match value.expression(ir)? {
                Expression::Binary(op, left, right, assumed) => {
                    return self.of_binary(ir, op, [left, right], assumed, ty);
                }
                Expression::Cast(source, sign, _) => self.of(ir, source).get(sign),
                Expression::Select(_, first, second) => {
                    return Some(self.of(ir, first).union(self.of(ir, second)));
                }
                Expression::Affine(map, combine) => {
                    self.of_map(ir, map, &op.operands(ir).to_vec(), combine)
                }
                Expression::Compare(predicate, left, right) => {
                    let holds = self.decide(ir, predicate, left.into(), right.into())?;
                    Interval::point(holds.into())
                }
            },
        };
        Some(Range::wrapping(self.width(ty), interval))
    }

    /// Returns the range of a binary op's result, by intersecting its signed and unsigned readings.
    fn of_binary(
        &mut self,
        ir: &Ir,
        op: IntOp,
        operands: [Value; 2],
        assumed: Assumptions,
        ty: Type,
    ) -> Option<Range> {
        let [left, right] = operands.map(|operand| self.of(ir, operand));
        let range_by = |sign: Sign| {
            let all = self.all_values(ty, sign);
            let mut exact = exact_results(op, sign, left.get(sign), right.get(sign), all)?;
            let cannot_wrap = match sign {
                Sign::Signed => assumed.no_signed_wrap,
                Sign::Unsigned => assumed.no_unsigned_wrap,
            };
            if cannot_wrap {
                exact = exact.intersection(all);
            }
            Some(Range::wrapping(self.width(ty), exact))
        };
        SIGNS.into_iter().filter_map(range_by).reduce(Range::meet)
    }

    /// Returns the signed values of one result of a map.
    pub(crate) fn of_affine(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> Interval {
        let all = self.all_values(Type::INDEX, Sign::Signed);
        let mut leaf = |leaf| {
            if let ExprKind::Constant(value) = leaf
                && all.contains(value.into())
            {
                Interval::point(value.into())
            } else if let Some(input) = map.input_position(leaf) {
                self.of(ir, operands[input]).get(Sign::Signed)
            } else {
                all
            }
        };
        result.fold(&mut leaf, &mut |op, left: Interval, right: Interval| {
            let exact = match op {
                AffineOp::Add => left.combine(right, i128::checked_add),
                AffineOp::Mul => left.combine(right, i128::checked_mul),
                _ if right.low <= 0 => all,
                AffineOp::Mod => Interval::new(0, right.high - 1),
                AffineOp::FloorDiv => left.combine(right, i128::div_euclid),
                AffineOp::CeilDiv => left.combine(right, |a, b| (a + b - 1).div_euclid(b)),
            };
            if all.covers(exact) { exact } else { all }
        })
    }

    /// Returns the signed values of the least or greatest result of a map, as `combine` says.
    fn of_map(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        operands: &[Value],
        combine: IntOp,
    ) -> Interval {
        let pick = if matches!(combine, IntOp::Min(_)) {
            i128::min
        } else {
            i128::max
        };
        let all = self.all_values(Type::INDEX, Sign::Signed);
        let each = map
            .results
            .iter()
            .map(|&result| self.of_affine(ir, map, result, operands));
        each.reduce(|picked, next| picked.combine(next, pick))
            .unwrap_or(all)
    }

    /// Returns the values of a counter's start and those of its bound.
    pub fn of_ends(&mut self, ir: &Ir, counter: &Dimension) -> Ends {
        let mut of_end = |end: &Bound, combine| match end {
            Bound::Term(term) => self.of(ir, *term).get(counter.sign()),
            Bound::Affine(affine) => self.of_map(ir, affine.map, &affine.operands, combine),
        };
        let start = of_end(&counter.start, counter.later());
        let bound = of_end(&counter.bound, counter.earlier());
        Ends { start, bound }
    }

    /// Returns the values that a counter takes, read by its sign. The interval is empty if the loop
    /// never runs.
    pub fn of_counter(&mut self, ir: &Ir, counter: &Dimension) -> Interval {
        let Ends { start, bound } = self.of_ends(ir, counter);
        let gap = i128::from(!counter.is_inclusive());
        if counter.is_ascending() {
            Interval::new(start.low, bound.high.saturating_sub(gap))
        } else {
            Interval::new(bound.low.saturating_add(gap), start.high)
        }
    }

    /// Returns the values of an argument of `looping`, if it is a declared or a recognised counter.
    fn of_argument(&mut self, ir: &Ir, value: Value, looping: Loop) -> Option<Interval> {
        let dimensions = looping.dimensions(ir);
        if let Some(counter) = dimensions
            .iter()
            .find(|counter| counter.variable == Some(value))
        {
            let values = self.of_counter(ir, counter);
            if looping.shape(ir).is_tested_at_bottom {
                let start = self.of_ends(ir, counter).start;
                return Some(values.union(start));
            }
            return Some(values);
        }

        let induction = Induction::of(ir, looping)?;
        if induction.offset_of(ir, value) != Some(0) || induction.may_wrap_at(ir, self) {
            return None;
        }
        let (start, passed) = induction.started_and_passed(ir, self);
        Some(if induction.has_passed(ir, value) {
            passed
        } else if induction.tests_successor {
            passed.union(start)
        } else {
            passed.shifted(induction.step.into()).union(start)
        })
    }

    /// Returns the outcome of `left predicate right`, if that is always the same.
    pub fn decide(
        &mut self,
        ir: &Ir,
        predicate: Predicate,
        left: Term,
        right: Term,
    ) -> Option<bool> {
        let ty = left.ty(ir);
        let left = self.of(ir, left).get(predicate.sign());
        let right = self.of(ir, right).get(predicate.sign());
        if self.width(ty)? > 64 {
            return None;
        }
        let is_possible = |order: &Ordering| match order {
            Ordering::Less => left.low < right.high,
            Ordering::Equal => left.low <= right.high && right.low <= left.high,
            Ordering::Greater => left.high > right.low,
        };
        let mut outcomes = [Ordering::Less, Ordering::Equal, Ordering::Greater]
            .into_iter()
            .filter(is_possible)
            .map(|order| predicate.accepts(order));
        let first = outcomes.next()?;
        outcomes.all(|other| other == first).then_some(first)
    }
}
