//! How large an integer can be, on a target with one width of `index`.
//!
//! Ranges are found on demand, by following definitions a short way back, and are remembered. They stay
//! true while ops move and loops are narrowed. A value that is poison counts as being in any range.

use hashbrown::HashMap;
use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::interfaces::{Bound, Dimension, Expression, Loop};
use hir_core::number::{Assumptions, IntOp, Predicate, Sign};
use hir_core::{Ir, Term, Type, Value, ValueOrigin};

use crate::{Induction, Interval};

/// How many definitions deep a range is followed.
const DEPTH_LIMIT: u32 = 12;

/// What is known of an integer, read each way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range([Interval; 2]);

const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];

impl Range {
    fn full(width: Option<u32>) -> Self {
        Self(SIGNS.map(|sign| Interval::of_width(width, sign)))
    }

    /// The values of `width` bits that the numbers in `interval` wrap to.
    fn wrapping(width: Option<u32>, interval: Interval) -> Self {
        Self(Self::full(width).0.map(|all| {
            let size = all.high.saturating_sub(all.low).saturating_add(1);
            let turns = interval.low.saturating_sub(all.low).div_euclid(size);
            Some(interval.shifted(turns.saturating_mul(-size)))
                .filter(|moved| interval.low <= interval.high && all.covers(*moved))
                .unwrap_or(all)
        }))
    }

    fn meet(self, other: Self) -> Self {
        Self([0, 1].map(|at| {
            Some(self.0[at].within(other.0[at]))
                .filter(|both| both.low <= both.high)
                .unwrap_or(self.0[at])
        }))
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(SIGNS.map(|sign| self.get(sign).union(other.get(sign))))
    }

    /// Its values as `sign` reads them.
    pub fn get(self, sign: Sign) -> Interval {
        self.0[sign as usize]
    }
}

/// The ranges of an arena's integers where an `index` has one particular width.
#[derive(Debug)]
pub struct RangesAt {
    index_bits: u32,
    known: HashMap<Value, Range>,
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

    /// How many bits an `index` has.
    pub fn index_bits(&self) -> u32 {
        self.index_bits
    }

    /// How many bits an integer of this type has.
    pub fn width(&self, ty: Type) -> Option<u32> {
        ty.integer_width().and(ty.width_given(self.index_bits))
    }

    /// All values of an integer type, read by `sign`. One of more than 64 bits gets all of `i128`.
    pub fn all_values(&self, ty: Type, sign: Sign) -> Interval {
        Interval::of_width(self.width(ty), sign)
    }

    /// The range of a value or a constant. Types wider than 64 bits get the widest one.
    pub fn of(&mut self, ir: &Ir, term: impl Into<Term>) -> Range {
        let term = term.into();
        let ty = term.ty(ir);
        let width = self.width(ty);
        match (term, term.constant_i64(ir)) {
            _ if width.is_none_or(|width| !(1..=64).contains(&width)) => Range::full(width),
            (_, Some(constant)) => Range::wrapping(width, Interval::point(constant.into())),
            (Term::Value(value), _) if self.depth < DEPTH_LIMIT => {
                self.known.get(&value).copied().unwrap_or_else(|| {
                    self.depth += 1;
                    let range = self.compute(ir, value, ty).unwrap_or(Range::full(width));
                    self.depth -= 1;
                    *self.known.entry(value).or_insert(range)
                })
            }
            _ => Range::full(width),
        }
    }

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
                Expression::Compare(predicate, left, right) => Interval::point(
                    self.decide(ir, predicate, left.into(), right.into())?
                        .into(),
                ),
            },
        };
        Some(Range::wrapping(self.width(ty), interval))
    }

    fn of_binary(
        &mut self,
        ir: &Ir,
        op: IntOp,
        operands: [Value; 2],
        assumed: Assumptions,
        ty: Type,
    ) -> Option<Range> {
        let [left, right] = operands.map(|operand| self.of(ir, operand));
        let reading = |sign: Sign| {
            let a = left.get(sign);
            let b = right.get(sign);
            let exact = match op {
                IntOp::Add => a.combine(b, i128::checked_add),
                IntOp::Sub => a.combine(b, i128::checked_sub),
                IntOp::Mul => a.combine(b, i128::checked_mul),
                IntOp::Min(own) if own == sign => a.combine(b, i128::min),
                IntOp::Max(own) if own == sign => a.combine(b, i128::max),
                IntOp::And if sign == Sign::Unsigned => Interval::new(0, a.high.min(b.high)),
                IntOp::Or if sign == Sign::Unsigned => {
                    Interval::new(a.low.max(b.low), self.all_values(ty, sign).high)
                }
                IntOp::Div(own) if own == sign && b.low > 0 => a.combine(b, |a, b| a / b),
                IntOp::Rem(own) if own == sign && b.low > 0 => {
                    Interval::new(a.low.max(1 - b.high).min(0), a.high.min(b.high - 1).max(0))
                }
                IntOp::ShiftRight(own) if own == sign && b.low >= 0 && b.high < 64 => {
                    a.combine(b, |a, b| a >> b)
                }
                _ => return None,
            };
            let is_promised = if sign == Sign::Signed {
                assumed.no_signed_wrap
            } else {
                assumed.no_unsigned_wrap
            };
            let exact = if is_promised {
                exact.within(self.all_values(ty, sign))
            } else {
                exact
            };
            Some(Range::wrapping(self.width(ty), exact))
        };
        SIGNS.into_iter().filter_map(reading).reduce(Range::meet)
    }

    /// The signed values of one result of a map.
    pub(crate) fn of_affine(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> Interval {
        let all = self.all_values(Type::INDEX, Sign::Signed);
        let mut leaf = |leaf| match (leaf, map.input_position(leaf)) {
            (ExprKind::Constant(value), _) if all.contains(value.into()) => {
                Interval::point(value.into())
            }
            (_, input) => input.map_or(all, |input| self.of(ir, operands[input]).get(Sign::Signed)),
        };
        result.fold(&mut leaf, &mut |op, a: Interval, b: Interval| {
            let exact = match op {
                AffineOp::Add => a.combine(b, i128::checked_add),
                AffineOp::Mul => a.combine(b, i128::checked_mul),
                _ if b.low <= 0 => all,
                AffineOp::Mod => Interval::new(0, b.high - 1),
                AffineOp::FloorDiv => a.combine(b, i128::div_euclid),
                AffineOp::CeilDiv => a.combine(b, |a, b| (a + b - 1).div_euclid(b)),
            };
            if all.covers(exact) { exact } else { all }
        })
    }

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
        each.reduce(|all, next| all.combine(next, pick))
            .unwrap_or(all)
    }

    /// The values of a counter's start and of its bound.
    pub fn of_ends(&mut self, ir: &Ir, counter: &Dimension) -> [Interval; 2] {
        [
            (&counter.start, counter.later()),
            (&counter.bound, counter.earlier()),
        ]
        .map(|(end, combine)| match end {
            Bound::Term(term) => self.of(ir, *term).get(counter.sign()),
            Bound::Affine(affine) => self.of_map(ir, affine.map, &affine.operands, combine),
        })
    }

    /// The values that a counter takes, read by its sign. It is empty if the loop never runs.
    pub fn of_counter(&mut self, ir: &Ir, counter: &Dimension) -> Interval {
        let [start, bound] = self.of_ends(ir, counter);
        let gap = i128::from(!counter.is_inclusive());
        if counter.is_ascending() {
            Interval::new(start.low, bound.high.saturating_sub(gap))
        } else {
            Interval::new(bound.low.saturating_add(gap), start.high)
        }
    }

    fn of_argument(&mut self, ir: &Ir, value: Value, looping: Loop) -> Option<Interval> {
        if let Some(counter) = looping
            .dimensions(ir)
            .iter()
            .find(|counter| counter.variable == Some(value))
        {
            let values = self.of_counter(ir, counter);
            return Some(if looping.shape(ir).is_tested_at_bottom {
                values.union(self.of_ends(ir, counter)[0])
            } else {
                values
            });
        }
        let induction = Induction::of(ir, looping).filter(|induction| {
            induction.offset_of(ir, value) == Some(0) && !induction.may_wrap_at(ir, self)
        })?;
        let (start, passed) = induction.started_and_passed(ir, self);
        Some(match induction.tests_successor {
            _ if induction.has_passed(ir, value) => passed,
            true => passed.union(start),
            false => passed.shifted(induction.step.into()).union(start),
        })
    }

    /// Whether `left predicate right` is always true or always false, if it is.
    pub fn decide(
        &mut self,
        ir: &Ir,
        predicate: Predicate,
        left: Term,
        right: Term,
    ) -> Option<bool> {
        let a = self.of(ir, left).get(predicate.sign());
        let b = self.of(ir, right).get(predicate.sign());
        self.width(left.ty(ir)).filter(|&width| width <= 64)?;
        let orders = [
            (a.low < b.high).then_some(std::cmp::Ordering::Less),
            (a.low <= b.high && b.low <= a.high).then_some(std::cmp::Ordering::Equal),
            (a.high > b.low).then_some(std::cmp::Ordering::Greater),
        ];
        let mut verdicts = orders
            .into_iter()
            .flatten()
            .map(|order| predicate.accepts(order));
        verdicts
            .next()
            .filter(|&first| verdicts.all(|other| other == first))
    }
}
