//! The description of a loop from which everything else about it follows.
//!
//! An iteration runs the *stages* in order. Values flow round them:
//!
//! ```text
//! inits ─► stage 0 ─► stage 1 ─► ... ─┐        a counted loop leaves before stage 0,
//!             ▲───────────────────────┘        a conditional one after the stage that tests
//! ```
//!
//! The values that are flowing at the point where the loop is left become its results.

use smallvec::SmallVec;

use super::{Dimension, Dimensions, Expression};
use crate::attr::Unit;
use crate::number::{IntOp, Predicate, Sign};
use crate::schema::Schema;
use crate::{
    ArgumentField, Arithmetic, Ir, Op, OperandField, PropertyField, Region, ResultField, Term,
    Value, Values,
};

/// How a loop runs, and where its bounds and loop-carried values are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopShape {
    /// The loop's regions, in the order in which one iteration runs them. Each is one block.
    pub stages: SmallVec<[Stage; 2]>,
    /// The rule that decides whether there is another iteration.
    pub control: Control,
    /// The operands that hold the initial values of the loop-carried values.
    pub inits: Option<OperandField>,
    /// The results that hold the final values of the loop-carried values.
    pub finals: Option<ResultField>,
    /// The result that holds the counter as it is when the loop ends.
    pub final_counter: Option<ResultField>,
    /// Whether iterations may run in any order. Nothing is then carried from one to the next.
    pub is_parallel: bool,
    /// Whether a counted loop runs once before it first tests its counter.
    pub is_tested_at_bottom: bool,
    /// Whether the stages may differ in the values that they take. Otherwise a loop-carried value
    /// is dropped from all stages at once.
    pub has_independent_stages: bool,
    /// A flag by which the op says that the order of its iterations does not matter. The flag is
    /// cleared when a loop-carried value is added.
    pub unordered_flag: Option<PropertyField<Unit>>,
}

/// One region of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The region.
    pub region: Region,
    /// The region's arguments that receive the loop-carried values.
    pub arguments: Option<ArgumentField>,
    /// The operands of the region's terminator that pass the loop-carried values on.
    pub passed: Option<OperandField>,
}

/// The rule that decides whether a loop runs again.
#[derive(Clone, Copy, Debug)]
pub enum Control {
    /// A counter whose bounds are operands.
    Counted(Counter),
    /// An operand that holds a number of iterations, read as signed.
    Repeated(OperandField),
    /// Counters that the op describes itself, in
    /// [`dimensions`](super::LoopLikeOpInterface::dimensions).
    Described,
    /// A condition that one of the stages computes.
    Conditional(Exit),
    /// The elements of a container, from the first to the last.
    Elements(Elements),
    /// Nothing but an [early exit](super::EarlyExitOpInterface).
    Endless,
}

/// Where a loop over the elements of a container has its parts.
///
/// The container is a [reference](crate::types::ReferenceTypeInterface) or a memref of one
/// dimension. Each iteration starts by reading its element, so it sees what earlier ones stored.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    /// The operand that holds the container.
    pub container: OperandField,
    /// The argument that holds the element.
    pub element: Value,
    /// The argument that holds the element's index, which counts from 0.
    pub index: Option<Value>,
}

/// An induction variable that goes from `start` by `step` for as long as
/// `counter runs_while bound`.
///
/// The counter never wraps: a step past the limit of its type is undefined, or ends the loop.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The argument that holds the counter.
    pub variable: Value,
    /// The operand that holds the counter's first value.
    pub start: OperandField,
    /// The operand with which the counter is compared.
    pub bound: OperandField,
    /// How the counter moves. It must move towards the bound.
    pub step: Step,
    /// The comparison under which the loop runs: any predicate but `eq` and `ne`. It gives the
    /// direction, the signedness, and whether the bound is inclusive.
    pub runs_while: Predicate,
}

/// How a counter moves.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// By a fixed amount, which is negative for a descending loop.
    Constant(i64),
    /// An operand is added.
    Add(OperandField),
    /// An operand is subtracted.
    Subtract(OperandField),
    /// An operand of either sign is added, as in Fortran. The counter's `runs_while` is the signed
    /// comparison for a positive step, and is mirrored for a negative one. A step of 0 is undefined.
    EitherSign(OperandField),
}

/// The `i1` operand of a terminator on which a loop is left.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    /// The loop is left when the operand is true.
    When(OperandField),
    /// The loop is left when the operand is false.
    Unless(OperandField),
}

impl Counter {
    /// Reads the counter's range from the operands of `op`, unless its type has no arithmetic.
    fn dimension(self, ir: &Ir, op: Op) -> Option<Dimension> {
        let start = self.start.first(ir, op);
        if !Arithmetic::supports(start.ty(ir)) {
            return None;
        }
        let ty = self.variable.ty(ir);
        let mut runs_while = self.runs_while;
        let (step, is_subtracted) = match self.step {
            Step::Constant(amount) => (Term::integer(ty, amount.wrapping_abs()), amount < 0),
            Step::Add(field) => (field.first(ir, op).into(), false),
            Step::Subtract(field) => (field.first(ir, op).into(), true),
            Step::EitherSign(field) => {
                let step = field.first(ir, op);
                if is_known_negative(ir, step)? {
                    runs_while = runs_while.swapped();
                }
                (step.into(), false)
            }
        };
        Some(Dimension {
            variable: Some(self.variable),
            ty,
            start: start.into(),
            bound: self.bound.first(ir, op).into(),
            step,
            is_subtracted,
            runs_while,
        })
    }
}

/// Returns whether `step` is negative, if its definition shows that: if it is a constant, or is
/// clamped to one side of zero.
fn is_known_negative(ir: &Ir, step: Value) -> Option<bool> {
    let sign_of = |value: Value| match value.constant_i64(ir)? {
        0 => None,
        constant => Some(constant < 0),
    };
    match step.expression(ir) {
        Some(Expression::Binary(IntOp::Max(Sign::Signed), _, limit, _)) => {
            sign_of(limit).filter(|&is_negative| !is_negative)
        }
        Some(Expression::Binary(IntOp::Min(Sign::Signed), _, limit, _)) => {
            sign_of(limit).filter(|&is_negative| is_negative)
        }
        _ => sign_of(step),
    }
}

impl Step {
    /// Returns the operand that holds the step, unless the step is a fixed amount.
    pub fn operand(self) -> Option<OperandField> {
        match self {
            Self::Constant(_) => None,
            Self::Add(field) | Self::Subtract(field) | Self::EitherSign(field) => Some(field),
        }
    }
}

impl Exit {
    /// Returns the operand that is tested.
    pub fn condition(self) -> OperandField {
        let (Self::When(field) | Self::Unless(field)) = self;
        field
    }
}

impl Stage {
    /// Returns the loop-carried values as the stage receives them.
    #[inline]
    pub fn state<'a>(&self, ir: &'a Ir) -> Values<'a> {
        self.arguments
            .map_or(Values::EMPTY, |field| field.values(ir, self.region))
    }

    /// Returns the positions of the loop-carried values among the operands of `terminator`.
    pub(super) fn exit_operands(&self, ir: &Ir, terminator: Op) -> std::ops::Range<usize> {
        self.passed
            .map_or(0..0, |passed| passed.range(ir, terminator))
    }

    /// Returns the loop-carried values as the stage passes them on.
    #[inline]
    pub fn next_state<'a>(&self, ir: &'a Ir) -> Values<'a> {
        self.passed.map_or(Values::EMPTY, |field| {
            field.values(ir, self.region.terminator(ir))
        })
    }

    /// Replaces the last of the values that the stage passes on with `values`. Use this after
    /// [`add_carried`](super::LoopLike::add_carried).
    pub fn pass_last(&self, ir: &mut Ir, values: &[Value]) {
        let terminator = self.region.terminator(ir);
        let end = self.exit_operands(ir, terminator).end;
        terminator.splice_operands(ir, end - values.len()..end, values);
    }
}

impl LoopShape {
    /// Returns the shape of a loop whose first stage is `region`, and that carries nothing yet.
    #[inline]
    pub fn new(region: Region, control: Control) -> Self {
        let first = Stage {
            region,
            arguments: None,
            passed: None,
        };
        Self {
            stages: SmallVec::from_buf_and_len([first; 2], 1),
            control,
            inits: None,
            finals: None,
            final_counter: None,
            is_parallel: false,
            is_tested_at_bottom: false,
            has_independent_stages: false,
            unordered_flag: None,
        }
    }

    /// Returns the shape of a loop that runs `body` for each value of `counter`.
    #[inline]
    pub fn counted(body: Region, counter: Counter) -> Self {
        Self::new(body, Control::Counted(counter))
    }

    /// Returns the shape of a loop that runs `body` `count` times, or never if `count` is negative.
    /// Its implicit counter starts at 0.
    pub fn repeated(body: Region, count: OperandField) -> Self {
        Self::new(body, Control::Repeated(count))
    }

    /// Returns the shape of a loop that starts with `first`, and is left by the stage whose
    /// terminator has the operand of `exit`.
    #[inline]
    pub fn conditional(first: Region, exit: Exit) -> Self {
        Self::new(first, Control::Conditional(exit))
    }

    /// Describes a loop that runs `body` for each element of a container.
    pub fn over_elements(body: Region, elements: Elements) -> Self {
        Self::new(body, Control::Elements(elements))
    }

    /// Describes a loop that runs `body` again and again, until an early exit leaves it.
    pub fn endless(body: Region) -> Self {
        Self::new(body, Control::Endless)
    }

    /// Says which result holds the final value of the counter. That is the value which failed the
    /// test, in wrapping arithmetic, or the counter's value in the iteration that left early.
    #[must_use]
    pub fn with_final_counter(self, result: ResultField) -> Self {
        Self {
            final_counter: Some(result),
            ..self
        }
    }

    /// Says where the carried values are: the op's operands, the first stage's arguments, the
    /// operands of that stage's terminator, and the op's results.
    #[inline]
    #[must_use]
    pub fn carrying(
        mut self,
        inits: OperandField,
        state: ArgumentField,
        passed: OperandField,
        finals: ResultField,
    ) -> Self {
        self.stages[0].arguments = Some(state);
        self.stages[0].passed = Some(passed);
        Self {
            inits: Some(inits),
            finals: Some(finals),
            ..self
        }
    }

    /// Adds a stage, which receives the values that the previous stage passes on.
    #[inline]
    #[must_use]
    pub fn then(mut self, region: Region, state: ArgumentField, passed: OperandField) -> Self {
        let stage = Stage {
            region,
            arguments: Some(state),
            passed: Some(passed),
        };
        // Without a push, the shape of a loop with two stages is made of constants.
        match self.stages[..] {
            [first] => self.stages = SmallVec::from_buf([first, stage]),
            _ => self.stages.push(stage),
        }
        self
    }

    /// Says that the stages need not take the same number and types of values.
    #[inline]
    #[must_use]
    pub fn with_independent_stages(self) -> Self {
        Self {
            has_independent_stages: true,
            ..self
        }
    }

    /// Says that the iterations may run in any order, and which operands and results hold the
    /// initial and final values of the reductions.
    #[must_use]
    pub fn parallel(self, inits: Option<OperandField>, finals: ResultField) -> Self {
        Self {
            is_parallel: true,
            inits,
            finals: Some(finals),
            ..self
        }
    }

    /// Says that a counted loop runs once before it first tests its counter.
    #[must_use]
    pub fn tested_at_bottom(self) -> Self {
        Self {
            is_tested_at_bottom: true,
            ..self
        }
    }

    /// Returns the initial values of what `op`, which has this shape, carries.
    #[inline]
    pub fn init_values<'a>(&self, ir: &'a Ir, op: Op) -> Values<'a> {
        self.inits
            .map_or(Values::EMPTY, |inits| inits.values(ir, op))
    }

    /// Returns the final values of what `op`, which has this shape, carries.
    #[inline]
    pub fn final_values<'a>(&self, ir: &'a Ir, op: Op) -> Values<'a> {
        self.finals
            .map_or(Values::EMPTY, |finals| finals.values(ir, op))
    }

    /// Returns the position of the stage that tests a conditional loop's exit, and that exit.
    #[inline]
    pub fn exit(&self, ir: &Ir) -> Option<(usize, Exit)> {
        let Control::Conditional(exit) = self.control else {
            return None;
        };
        Some((self.stage_ended_by(ir, exit.condition().schema())?, exit))
    }

    /// Returns the position of the first stage whose terminator is of the kind `schema`.
    fn stage_ended_by(&self, ir: &Ir, schema: &Schema) -> Option<usize> {
        let mut stages = self.stages.iter();
        stages.position(|stage| stage.region.terminator(ir).schema(ir) == schema)
    }

    /// Returns the value that decides whether a conditional loop is left.
    pub fn exit_condition(&self, ir: &Ir) -> Option<Value> {
        let (stage, exit) = self.exit(ir)?;
        exit.condition()
            .values(ir, self.stages[stage].region.terminator(ir))
            .get(0)
    }

    /// Returns the stage that ends an iteration.
    pub fn last_stage(&self) -> Stage {
        self.stages[self.stages.len() - 1]
    }

    /// Whether the stages have no arguments but the loop-carried values.
    pub fn takes_only_state(&self, ir: &Ir) -> bool {
        self.other_argument_count(ir) == 0
    }

    /// Counts the arguments of all stages that are not loop-carried values.
    pub fn other_argument_count(&self, ir: &Ir) -> usize {
        let others = |stage: &Stage| stage.region.arguments(ir).len() - stage.state(ir).len();
        self.stages.iter().map(others).sum()
    }

    /// Whether the shape names ops of this kind as passing values on, or as testing the exit.
    pub(super) fn names_terminator(&self, schema: &Schema) -> bool {
        if let Control::Conditional(exit) = self.control
            && exit.condition().schema() == schema
        {
            return true;
        }
        self.stages
            .iter()
            .filter_map(|stage| stage.passed)
            .any(|passed| passed.schema() == schema)
    }

    /// Returns the position of the stage whose passed values become the results, once the loop has
    /// run.
    pub fn leaving_stage(&self, ir: &Ir) -> usize {
        self.exit(ir)
            .map_or(self.stages.len() - 1, |(stage, _)| stage)
    }

    /// Whether `region` runs at least once, whatever the operands are.
    pub fn is_sure_to_run(&self, ir: &Ir, region: Region) -> bool {
        let is_entered = self.is_tested_at_bottom
            || matches!(self.control, Control::Conditional(_) | Control::Endless);
        is_entered
            && self.stages[..=self.leaving_stage(ir)]
                .iter()
                .any(|stage| stage.region == region)
    }

    /// Whether the shape has a place for more loop-carried values.
    pub fn can_carry(&self) -> bool {
        !self.is_parallel && self.inits.is_some()
    }

    /// Whether loop-carried values can be added to `op`, which has this shape, or dropped from it.
    pub fn can_change_carried(&self, ir: &Ir, op: Op) -> bool {
        self.can_carry() && op.undescribed_exit(ir).is_none()
    }

    /// Describes the counter of `op`, which has this shape, if its bounds are operands.
    pub(super) fn dimensions(&self, ir: &Ir, op: Op) -> Dimensions {
        let dimension = match self.control {
            Control::Counted(counter) => counter.dimension(ir, op),
            Control::Repeated(count) => {
                let count = count.first(ir, op);
                let ty = count.ty(ir);
                if !Arithmetic::supports(ty) {
                    return Dimensions::new();
                }
                let start = Term::integer(ty, 0);
                let step = Term::integer(ty, 1);
                Some(Dimension::ascending(None, ty, start, count, step))
            }
            Control::Described
            | Control::Conditional(_)
            | Control::Elements(_)
            | Control::Endless => None,
        };
        match dimension {
            Some(dimension) => Dimensions::from_buf([dimension]),
            None => Dimensions::new(),
        }
    }

    /// Returns the ops that come before `op` in an iteration, nested ones included.
    pub fn ops_before(&self, ir: &Ir, op: Op) -> impl Iterator<Item = Op> {
        self.stages
            .iter()
            .flat_map(|stage| stage.region.walk(ir))
            .take_while(move |&other| other != op)
    }
}
