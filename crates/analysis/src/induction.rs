//! Recognises the induction variable of a loop that only has a condition.
//!
//! Such a counter is a loop-carried value that goes up or down by a constant in each iteration, and
//! that the exit test compares with something defined before the loop.

use hir_core::interfaces::{Dimension, Exit, Expression, Loop, LoopLike, LoopShape};
use hir_core::number::{Assumptions, Int, IntOp, Predicate, Sign};
use hir_core::{Arithmetic, Ir, Op, SmallVec, Term, Type, Use, Value, ValueOrigin};

use crate::{Interval, Ranges, RangesAt};

/// How many definitions are followed from a use back to the carried value, and from the exit to a
/// comparison.
const SEARCH_LIMIT: usize = 16;

/// An induction variable that has been recognised. Unlike a declared counter, it may wrap.
#[derive(Clone, Debug)]
pub struct Induction {
    /// The counter's position among the values that the loop carries into its first stage.
    pub position: usize,
    /// The argument of the first stage that holds the counter.
    pub variable: Value,
    /// The counter's first value.
    pub start: Value,
    /// The amount that each iteration adds, which is not zero.
    pub step: i64,
    /// The operand of the comparison that holds the bound.
    pub bound: Use,
    /// How the counter compares with the bound while the loop goes on: by an order, or by `ne` with
    /// a step of one.
    pub runs_while: Predicate,
    /// Whether the test is on the value that the next iteration will get.
    pub tests_successor: bool,
    /// Whether nothing but this comparison ends the loop.
    pub is_only_test: bool,
    /// The position of the stage that tests.
    pub exit_stage: usize,
    /// Whether the increment has a no-wrap flag. A counter that wrapped would then be poison, on
    /// which the test is undefined.
    has_no_wrap_flag: bool,
    /// Whether that flag is the one for signed numbers.
    has_signed_flag: bool,
    shape: LoopShape,
}

/// A value, expressed as a carried value of the same iteration plus a constant.
struct Traced {
    /// The position of the carried value.
    position: usize,
    offset: i64,
    /// The no-wrap flags that every addition on the way has.
    assumed: Assumptions,
    /// Whether `offset` is known to be the true total of the constants, at any width of `index`.
    is_exact: bool,
}

/// A condition that must have a certain outcome for the loop to go on.
struct Requirement {
    condition: Value,
    outcome: bool,
    /// Whether this condition alone decides.
    is_only_test: bool,
}

impl Requirement {
    /// Returns the requirement on `operand`, of which this condition is the negation.
    fn negated(&self, operand: Value) -> Self {
        Self {
            condition: operand,
            outcome: !self.outcome,
            ..*self
        }
    }

    /// Returns the requirement on `operand`, which is one of several that this condition needs.
    fn part(&self, operand: Value) -> Self {
        Self {
            condition: operand,
            outcome: self.outcome,
            is_only_test: false,
        }
    }
}

/// A comparison, read as: the loop goes on only while `tested runs_while bound` holds.
struct ExitTest {
    op: Op,
    tested: Value,
    runs_while: Predicate,
    bound: Value,
}

impl ExitTest {
    /// Returns the same test, read from right to left.
    fn swapped(&self) -> Self {
        Self {
            op: self.op,
            tested: self.bound,
            runs_while: self.runs_while.swapped(),
            bound: self.tested,
        }
    }

    /// Whether adding `step` moves the tested value towards the bound.
    fn is_approached_by(&self, step: i64) -> bool {
        match self.runs_while {
            Predicate::Ne => step.unsigned_abs() == 1,
            Predicate::Eq => false,
            order => (order.strict() == Predicate::less(order.sign())) == (step > 0),
        }
    }
}

/// Follows `value` back through additions of constants to a value carried into the first stage.
fn trace(ir: &Ir, shape: &LoopShape, mut value: Value) -> Option<Traced> {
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
    let mut is_exact = true;
    for _ in 0..SEARCH_LIMIT {
        if let ValueOrigin::Argument(block, _) = value.origin(ir) {
            let stage = shape
                .stages
                .iter()
                .position(|stage| block.region(ir) == Some(stage.region))?;
            let first_carried = shape.stages[stage].state(ir).get(0)?;
            let position = value.position(ir).checked_sub(first_carried.position(ir))?;
            match stage.checked_sub(1) {
                Some(previous) => value = shape.stages[previous].next_state(ir).get(position)?,
                None => {
                    let wrapped = Int::new(width, offset).to_i64()?;
                    is_exact &= wrapped == offset;
                    let offset = wrapped;
                    return Some(Traced {
                        position,
                        offset,
                        assumed,
                        is_exact,
                    });
                }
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
        is_exact &= i32::try_from(offset).is_ok();
    }
    None
}

/// Returns the position of the carried value that `value` equals, in the same iteration.
pub fn carried_position(ir: &Ir, shape: &LoopShape, value: Value) -> Option<usize> {
    let traced = trace(ir, shape, value)?;
    (traced.offset == 0).then_some(traced.position)
}

impl Induction {
    /// Returns the counter of a conditional loop, if the loop has one.
    pub fn of(ir: &Ir, looping: Loop) -> Option<Self> {
        let shape = looping.shape(ir);
        let (exit_stage, exit) = shape.exit(ir)?;
        let condition = shape.exit_condition(ir)?;
        if !condition.ty(ir).is_boolean() || looping.undescribed_exit(ir).is_some() {
            return None;
        }

        let mut pending = SmallVec::<[Requirement; 2]>::new();
        pending.push(Requirement {
            condition,
            outcome: matches!(exit, Exit::Unless(_)),
            is_only_test: true,
        });
        for _ in 0..SEARCH_LIMIT {
            let required = pending.pop()?;
            // The op whose operands must both have the outcome that its result must have.
            let conjunction = if required.outcome {
                IntOp::And
            } else {
                IntOp::Or
            };
            match required.condition.expression(ir) {
                Some(Expression::Binary(IntOp::Xor, negated, mask, _))
                    if mask.constant_i64(ir) == Some(-1) =>
                {
                    pending.push(required.negated(negated));
                }
                Some(Expression::Binary(op, left, right, _)) if op == conjunction => {
                    pending.extend([required.part(right), required.part(left)]);
                }
                Some(Expression::Compare(predicate, tested, bound)) => {
                    let op = required.condition.defining_op(ir)?;
                    let runs_while = if required.outcome {
                        predicate
                    } else {
                        predicate.negated()
                    };
                    let test = ExitTest {
                        op,
                        tested,
                        runs_while,
                        bound,
                    };
                    let found = Self::from_test(ir, looping, &shape, &test)
                        .or_else(|| Self::from_test(ir, looping, &shape, &test.swapped()));
                    if let Some(found) = found {
                        let found = Self {
                            is_only_test: required.is_only_test,
                            exit_stage,
                            ..found
                        };
                        return found.with_exits(ir, looping);
                    }
                }
                _ => {}
            }
        }
        None
    }

    /// Accounts for the early exits of the loop. A `continue` must come after the test, and step the
    /// counter as the end of an iteration does.
    fn with_exits(mut self, ir: &Ir, looping: Loop) -> Option<Self> {
        for exit in looping.exits(ir) {
            if exit.ends(ir, *looping) {
                self.is_only_test = false;
                continue;
            }
            let mut later_stages = self.shape.stages[self.exit_stage + 1..].iter();
            let is_after_test =
                later_stages.any(|stage| exit.ancestor_in(ir, stage.region).is_some());
            let next = trace(ir, &self.shape, exit.operands(ir).get(self.position)?)?;
            if !is_after_test || next.position != self.position || next.offset != self.step {
                return None;
            }
            self.has_signed_flag &= next.assumed.no_signed_wrap && next.is_exact;
            self.has_no_wrap_flag &= next.assumed.no_signed_wrap || next.assumed.no_unsigned_wrap;
        }
        Some(self)
    }

    /// Returns the counter that `test` tests. The caller sets `is_only_test` and `exit_stage`.
    fn from_test(ir: &Ir, looping: Loop, shape: &LoopShape, test: &ExitTest) -> Option<Self> {
        let Traced {
            position, offset, ..
        } = trace(ir, shape, test.tested)?;
        let next_value = shape.stages.last()?.next_state(ir).get(position)?;
        let next = trace(ir, shape, next_value)?;
        let step = next.offset;
        if next.position != position || step == 0 {
            return None;
        }

        let ty = test.tested.ty(ir);
        if !Arithmetic::supports(ty) || ty == Type::INDEX && !ir.index_width().holds(step) {
            return None;
        }
        let tests_successor = offset == step;
        if !test.is_approached_by(step) || offset != 0 && !tests_successor {
            return None;
        }
        if test.bound.constant(ir).is_none() && !looping.is_defined_outside_of_loop(ir, test.bound)
        {
            return None;
        }

        let bound = Use {
            op: test.op,
            position: test
                .op
                .operands(ir)
                .position(|operand| operand == test.bound)?,
        };
        Some(Self {
            position,
            variable: shape.stages[0].state(ir).get(position)?,
            start: shape.init_values(ir, *looping).get(position)?,
            step,
            bound,
            runs_while: test.runs_while,
            tests_successor,
            is_only_test: true,
            exit_stage: 0,
            has_no_wrap_flag: next.assumed.no_signed_wrap || next.assumed.no_unsigned_wrap,
            has_signed_flag: next.assumed.no_signed_wrap && next.is_exact,
            shape: shape.clone(),
        })
    }

    /// Returns `value` minus the counter of the same iteration, if that is a constant.
    pub fn offset_of(&self, ir: &Ir, value: Value) -> Option<i64> {
        let traced = trace(ir, &self.shape, value)?;
        (traced.position == self.position).then_some(traced.offset)
    }

    /// Returns the constant that each iteration adds to the carried value at `position`, if there
    /// is one. The loop must have no early exit.
    pub fn step_of(&self, ir: &Ir, position: usize) -> Option<i64> {
        let next = trace(
            ir,
            &self.shape,
            self.shape.last_stage().next_state(ir).get(position)?,
        )?;
        (next.position == position).then_some(next.offset)
    }

    /// Whether the counter is tested by a signed order, and is poison once a step overflows.
    pub fn is_undefined_on_overflow(&self) -> bool {
        self.has_signed_flag
            && self.runs_while != Predicate::Ne
            && self.runs_while.sign() == Sign::Signed
    }

    /// Returns the counter as if it were declared, where `ne` counts as a signed order. The result
    /// is right only if the counter [cannot wrap](Self::may_wrap).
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
        let step = Term::integer(ty, self.step.wrapping_abs());
        Dimension {
            is_subtracted: self.step < 0,
            runs_while,
            ..Dimension::ascending(self.variable, ty, self.start, bound, step)
        }
    }

    /// Returns the values that the counter may start with, and those that may pass the test.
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
        let passed = if self.step > 0 {
            Interval::new(start.low, bound.high - gap)
        } else {
            Interval::new(bound.low + gap, start.high)
        };
        (start, passed)
    }

    /// Whether some step may take the counter past a limit of its type, or past a bound that it
    /// must meet exactly.
    pub fn may_wrap(&self, ir: &Ir, ranges: &mut Ranges) -> bool {
        !ranges.always(ir, |ranges| !self.may_wrap_at(ir, ranges))
    }

    /// Whether the counter [may wrap](Self::may_wrap) at one width of `index`.
    pub fn may_wrap_at(&self, ir: &Ir, ranges: &mut RangesAt) -> bool {
        let (start, passed) = self.started_and_passed(ir, ranges);
        let stepped_from = if self.tests_successor {
            passed.union(start)
        } else {
            passed
        };
        self.may_start_past_bound(ir, ranges, start) || self.may_overflow(ir, ranges, stepped_from)
    }

    /// Whether the test is `ne`, and the first value that is tested may be past the bound already.
    fn may_start_past_bound(&self, ir: &Ir, ranges: &mut RangesAt, start: Interval) -> bool {
        if self.runs_while != Predicate::Ne {
            return false;
        }
        let bound = ranges.of(ir, self.bound.get(ir)).get(Sign::Signed);
        let offset = if self.tests_successor { self.step } else { 0 };
        let first = start.shifted(offset.into());
        if self.step > 0 {
            first.high > bound.low
        } else {
            first.low < bound.high
        }
    }

    /// Whether a step from one of `values` may leave the range of the counter's type.
    fn may_overflow(&self, ir: &Ir, ranges: &RangesAt, values: Interval) -> bool {
        let all = ranges.all_values(self.variable.ty(ir), self.runs_while.sign());
        let last = if self.step > 0 {
            values.high
        } else {
            values.low
        };
        !all.contains(last + i128::from(self.step))
    }

    /// Whether the counter is sure to fail its test some time. With a step of one it meets every
    /// value, even if it wraps.
    pub fn terminates(&self, ir: &Ir, ranges: &mut Ranges) -> bool {
        let is_strict = self.runs_while == self.runs_while.strict();
        let cannot_step_over_the_end = |ranges: &mut RangesAt| {
            let (_, passed) = self.started_and_passed(ir, ranges);
            !self.may_overflow(ir, ranges, passed)
        };
        self.has_no_wrap_flag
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
