//! The counter of a loop that only has a condition.
//!
//! It is a carried value that goes up or down by a constant in each iteration, and that the exit test
//! compares with something defined before the loop.

use hir_core::interfaces::{Dimension, Exit, Expression, Loop, LoopLike, LoopShape};
use hir_core::number::{Assumptions, Int, IntOp, Predicate, Sign};
use hir_core::{Arithmetic, Ir, Op, Term, Type, Use, Value, ValueOrigin};

use crate::{Interval, Ranges, RangesAt};

/// How many definitions are followed from a use back to the carried value, and from the exit to a comparison.
const SEARCH_LIMIT: usize = 16;

/// A counter that has been recognised. Unlike a declared one, it may wrap.
#[derive(Clone, Debug)]
pub struct Induction {
    /// Its place among the values that the loop carries into its first stage.
    pub position: usize,
    /// The argument of the first stage that holds it.
    pub variable: Value,
    /// Its first value.
    pub start: Value,
    /// What each iteration adds. It is not zero.
    pub step: i64,
    /// The operand of the comparison that holds the bound.
    pub bound: Use,
    /// How the counter compares with the bound while the loop goes on. It is an order, or `ne` with a step of one.
    pub runs_while: Predicate,
    /// Whether the test is on the value that the next iteration will get.
    pub tests_successor: bool,
    /// Whether nothing but this comparison ends the loop.
    pub is_only_test: bool,
    /// The position of the stage that tests.
    pub exit_stage: usize,
    /// Whether its step says that it does not wrap. It would become poison, on which the test is undefined.
    is_promised: bool,
    shape: LoopShape,
}

/// The carried value that `value` is a constant away from in the same iteration: its position, that constant, and what
/// every sum on the way assumes.
fn trace(ir: &Ir, shape: &LoopShape, mut value: Value) -> Option<(usize, i64, Assumptions)> {
    let mut assumed = Assumptions {
        no_signed_wrap: true,
        no_unsigned_wrap: true,
        ..Assumptions::default()
    };
    let width = value
        .ty(ir)
        .integer_width()
        .filter(|width| (2..=64).contains(width))?;
    let mut offset = 0i64;
    for _ in 0..SEARCH_LIMIT {
        if let ValueOrigin::Argument(block, _) = value.origin(ir) {
            let stage = shape
                .stages
                .iter()
                .position(|stage| block.region(ir) == Some(stage.region))?;
            let position = value
                .position(ir)
                .checked_sub(shape.stages[stage].state(ir).get(0)?.position(ir))?;
            match stage.checked_sub(1) {
                Some(previous) => value = shape.stages[previous].next_state(ir).get(position)?,
                None => return Some((position, Int::new(width, offset).to_i64()?, assumed)),
            }
            continue;
        }
        let Expression::Binary(op, left, right, own) = value.expression(ir)? else {
            return None;
        };
        assumed.no_signed_wrap &= own.no_signed_wrap;
        assumed.no_unsigned_wrap &= own.no_unsigned_wrap;
        (value, offset) = match (op, left.constant_i64(ir), right.constant_i64(ir)) {
            (IntOp::Add, _, Some(constant)) => (left, offset.wrapping_add(constant)),
            (IntOp::Add, Some(constant), _) => (right, offset.wrapping_add(constant)),
            (IntOp::Sub, _, Some(constant)) => (left, offset.wrapping_sub(constant)),
            _ => return None,
        };
    }
    None
}

impl Induction {
    /// The counter of a conditional loop, if it has one.
    pub fn of(ir: &Ir, looping: Loop) -> Option<Self> {
        let shape = looping.shape(ir);
        let (exit_stage, exit) = shape.exit(ir)?;
        let condition = shape.exit_condition(ir)?;
        if condition.ty(ir) != Type::I1 || looping.early_exit(ir).is_some() {
            return None;
        }
        // Each is a condition, what it must be for the loop to go on, and whether it alone decides.
        let mut needed: hir_core::SmallVec<[_; 2]> =
            hir_core::smallvec![(condition, matches!(exit, Exit::Unless(_)), true)];
        for _ in 0..SEARCH_LIMIT {
            let (condition, wanted, is_only_test) = needed.pop()?;
            match condition.expression(ir) {
                Some(Expression::Binary(IntOp::Xor, inner, mask, _))
                    if mask.constant_i64(ir) == Some(-1) =>
                {
                    needed.push((inner, !wanted, is_only_test))
                }
                Some(Expression::Binary(op, left, right, _))
                    if op == if wanted { IntOp::And } else { IntOp::Or } =>
                {
                    needed.extend([(right, wanted, false), (left, wanted, false)]);
                }
                Some(Expression::Compare(predicate, left, right)) => {
                    let test = condition.defining_op(ir)?;
                    let predicate = if wanted {
                        predicate
                    } else {
                        predicate.negated()
                    };
                    let sides = [(left, right, predicate), (right, left, predicate.swapped())];
                    let found = sides.into_iter().find_map(|(tested, bound, runs_while)| {
                        Self::from_test(ir, looping, &shape, test, (tested, runs_while, bound))
                    });
                    if let Some(found) = found {
                        return Some(Self {
                            is_only_test,
                            exit_stage,
                            ..found
                        });
                    }
                }
                _ => {}
            }
        }
        None
    }

    fn from_test(
        ir: &Ir,
        looping: Loop,
        shape: &LoopShape,
        test: Op,
        (tested, runs_while, bound): (Value, Predicate, Value),
    ) -> Option<Self> {
        let (position, offset, _) = trace(ir, shape, tested)?;
        let (_, step, assumed) = trace(
            ir,
            shape,
            shape.stages.last()?.next_state(ir).get(position)?,
        )
        .filter(|&(next, step, _)| next == position && step != 0)?;
        let ty = tested.ty(ir);
        if !Arithmetic::supports(ty) || ty == Type::INDEX && !ir.index_width().holds(step) {
            return None;
        }
        let is_towards_bound = match runs_while {
            Predicate::Ne => step.unsigned_abs() == 1,
            Predicate::Eq => false,
            _ => (runs_while.strict() == Predicate::less(runs_while.sign())) == (step > 0),
        };
        let is_fixed =
            || bound.constant(ir).is_some() || looping.is_defined_outside_of_loop(ir, bound);
        let bound = Use {
            op: test,
            position: test.operands(ir).position(|operand| operand == bound)?,
        };
        let variable = shape.stages[0].state(ir).get(position)?;
        let start = looping.init_values(ir).get(position)?;
        let tests_successor = offset == step;
        let shape = shape.clone();
        let found = Self {
            position,
            variable,
            start,
            step,
            bound,
            runs_while,
            tests_successor,
            is_only_test: true,
            exit_stage: 0,
            is_promised: assumed.no_signed_wrap || assumed.no_unsigned_wrap,
            shape,
        };
        (is_towards_bound && (offset == 0 || tests_successor) && is_fixed()).then_some(found)
    }

    /// What `value` is more than the counter, in the same iteration, if that is a constant.
    pub fn offset_of(&self, ir: &Ir, value: Value) -> Option<i64> {
        trace(ir, &self.shape, value)
            .filter(|&(position, ..)| position == self.position)
            .map(|(_, offset, _)| offset)
    }

    /// The counter as if it were declared, where `ne` counts as a signed order. It is right only if the counter [cannot wrap](Self::may_wrap).
    pub fn dimension(&self, ir: &Ir) -> Dimension {
        let ty = self.variable.ty(ir);
        let runs_while = match self.runs_while {
            Predicate::Ne if self.step > 0 => Predicate::Slt,
            Predicate::Ne => Predicate::Sgt,
            order => order,
        };
        let bound = self.bound.get(ir);
        let bound = bound
            .constant(ir)
            .map_or(Term::Value(bound), Term::Constant);
        Dimension {
            is_subtracted: self.step < 0,
            runs_while,
            ..Dimension::ascending(
                self.variable,
                ty,
                self.start,
                bound,
                Term::integer(ty, self.step.wrapping_abs()),
            )
        }
    }

    /// The values that the counter may start with, and those that may pass the test.
    pub(crate) fn started_and_passed(
        &self,
        ir: &Ir,
        ranges: &mut RangesAt,
    ) -> (Interval, Interval) {
        let counter = self.dimension(ir);
        let sign = self.runs_while.sign();
        let start = ranges.of(ir, self.start).get(sign);
        let bound = ranges.of(ir, self.bound.get(ir)).get(sign);
        let gap = i128::from(!counter.is_inclusive());
        (
            start,
            if self.step > 0 {
                Interval::new(start.low, bound.high - gap)
            } else {
                Interval::new(bound.low + gap, start.high)
            },
        )
    }

    /// Whether some step may take the counter past a limit of its type, or past a bound that it must meet exactly.
    pub fn may_wrap(&self, ir: &Ir, ranges: &mut Ranges) -> bool {
        !ranges.always(ir, |ranges| !self.may_wrap_at(ir, ranges))
    }

    /// The same at one width of `index`.
    pub fn may_wrap_at(&self, ir: &Ir, ranges: &mut RangesAt) -> bool {
        let all = ranges.all_values(self.variable.ty(ir), self.runs_while.sign());
        let step = i128::from(self.step);
        let (start, passed) = self.started_and_passed(ir, ranges);
        let stepped_from = if self.tests_successor {
            passed.union(start)
        } else {
            passed
        };
        let may_miss = self.runs_while == Predicate::Ne && {
            let bound = ranges.of(ir, self.bound.get(ir)).get(Sign::Signed);
            let first = start.shifted(if self.tests_successor { step } else { 0 });
            if step > 0 {
                first.high > bound.low
            } else {
                first.low < bound.high
            }
        };
        may_miss
            || !all.contains(if step > 0 {
                stepped_from.high + step
            } else {
                stepped_from.low + step
            })
    }

    /// Whether the counter is sure to fail its test some time. With a step of one it meets every value, even if it wraps.
    pub fn ends(&self, ir: &Ir, ranges: &mut Ranges) -> bool {
        let is_strict = self.runs_while == self.runs_while.strict();
        let cannot_step_over_the_end = |ranges: &mut RangesAt| {
            let (_, passed) = self.started_and_passed(ir, ranges);
            let last = if self.step > 0 {
                passed.high
            } else {
                passed.low
            };
            ranges
                .all_values(self.variable.ty(ir), self.runs_while.sign())
                .contains(last + i128::from(self.step))
        };
        self.is_promised
            || self.step.unsigned_abs() == 1 && is_strict
            || ranges.always(ir, cannot_step_over_the_end)
    }

    /// Whether `value`, which equals the counter, is only ever seen after it has passed the test.
    pub(crate) fn has_passed(&self, ir: &Ir, value: Value) -> bool {
        !self.tests_successor
            && self.shape.stages[self.exit_stage + 1..]
                .iter()
                .any(|stage| value.region(ir) == Some(stage.region))
    }
}
