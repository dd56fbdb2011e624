//! The description of a loop from which everything else about it follows.
//!
//! An iteration runs the *stages* in order. Values flow round them:
//!
//! ```text
//! inits ─► stage 0 ─► stage 1 ─► ... ─┐        a counted loop leaves before stage 0,
//!             ▲───────────────────────┘        a conditional one after the stage that tests
//! ```
//!
//! Whatever is flowing where the loop is left becomes its results.

use smallvec::{SmallVec, smallvec};

use super::{BranchPoint, BranchPoints, Dimension, Dimensions};
use crate::number::Predicate;
use crate::schema::Schema;
use crate::{
    ArgumentField, Arithmetic, Ir, Op, OperandField, Region, Result, ResultField, Term, Value,
    Values, ensure,
};

/// How a loop runs, and where its parts are.
#[derive(Clone, Debug)]
pub struct LoopShape {
    /// Its regions, in the order in which one iteration runs them. Each is one block.
    pub stages: SmallVec<[Stage; 2]>,
    /// What decides whether there is another iteration.
    pub control: Control,
    /// The first values of what it carries.
    pub inits: Option<OperandField>,
    /// The last values of what it carries.
    pub finals: Option<ResultField>,
    /// Whether iterations may run in any order. Nothing is then carried from one to the next.
    pub is_parallel: bool,
    /// Whether a counted loop runs once before it first tests its counter.
    pub is_tested_at_bottom: bool,
    /// Whether each stage may take other values than the rest. Otherwise a carried value is dropped from all at once.
    pub has_independent_stages: bool,
}

/// One region of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The region.
    pub region: Region,
    /// Which of its arguments take the carried values.
    pub arguments: Option<ArgumentField>,
    /// Which operands of its terminator pass them on.
    pub passed: Option<OperandField>,
}

/// What decides whether a loop runs again.
#[derive(Clone, Copy, Debug)]
pub enum Control {
    /// A counter whose bounds are operands.
    Counted(Counter),
    /// An operand that holds a number of iterations, read as signed.
    Repeated(OperandField),
    /// Counters that the op describes itself, in [`dimensions`](super::LoopLikeOpInterface::dimensions).
    Described,
    /// A condition that one of the stages computes.
    Conditional(Exit),
}

/// A counter that goes from `start` by `step` for as long as `counter runs_while bound`.
///
/// It never wraps: a step past the limit of its type is undefined, or ends the loop.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The argument that holds it.
    pub variable: Value,
    /// Its first value.
    pub start: OperandField,
    /// What it is compared with.
    pub bound: OperandField,
    /// How it moves, which must be towards the bound.
    pub step: Step,
    /// An order. This gives the direction, the signedness, and whether the bound is inclusive.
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
}

/// The `i1` operand of a terminator on which a loop is left.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    /// It is left when the operand is true.
    When(OperandField),
    /// It is left when the operand is false.
    Unless(OperandField),
}

impl Exit {
    /// The operand.
    pub fn condition(self) -> OperandField {
        let (Self::When(field) | Self::Unless(field)) = self;
        field
    }
}

impl Stage {
    /// The carried values as it receives them.
    #[inline]
    pub fn state<'a>(&self, ir: &'a Ir) -> Values<'a> {
        self.arguments
            .map_or(Values::EMPTY, |field| field.values(ir, self.region))
    }

    pub(super) fn exit_operands(&self, ir: &Ir, terminator: Op) -> std::ops::Range<usize> {
        self.passed
            .map_or(0..0, |passed| passed.range(ir, terminator))
    }

    /// The carried values as it passes them on.
    #[inline]
    pub fn next_state<'a>(&self, ir: &'a Ir) -> Values<'a> {
        self.passed.map_or(Values::EMPTY, |field| {
            field.values(ir, self.region.terminator(ir))
        })
    }

    /// Makes it pass on `values` as the last of what is carried, such as those that were just added.
    pub fn pass_last(&self, ir: &mut Ir, values: &[Value]) {
        let terminator = self.region.terminator(ir);
        let end = self.exit_operands(ir, terminator).end;
        terminator.splice_operands(ir, end - values.len()..end, values);
    }
}

impl LoopShape {
    /// A loop that carries nothing yet, whose first stage is `region`.
    #[inline]
    pub fn new(region: Region, control: Control) -> Self {
        let stages = SmallVec::from_buf_and_len(
            [Stage {
                region,
                arguments: None,
                passed: None,
            }; 2],
            1,
        );
        Self {
            stages,
            control,
            inits: None,
            finals: None,
            is_parallel: false,
            is_tested_at_bottom: false,
            has_independent_stages: false,
        }
    }

    /// A loop that runs `body` for each value of `counter`.
    #[inline]
    pub fn counted(body: Region, counter: Counter) -> Self {
        Self::new(body, Control::Counted(counter))
    }

    /// A loop that runs `body` `count` times, or never if that is negative. It counts as going from 0.
    pub fn repeated(body: Region, count: OperandField) -> Self {
        Self::new(body, Control::Repeated(count))
    }

    /// A loop that starts with `first`, and is left by the stage whose terminator has the operand of `exit`.
    pub fn conditional(first: Region, exit: Exit) -> Self {
        Self::new(first, Control::Conditional(exit))
    }

    /// Says where the carried values are: the op's operands, the first stage's arguments, the operands of
    /// that stage's terminator, and the op's results.
    #[inline]
    #[must_use]
    pub fn carrying(
        mut self,
        inits: OperandField,
        state: ArgumentField,
        passed: OperandField,
        finals: ResultField,
    ) -> Self {
        (self.stages[0].arguments, self.stages[0].passed) = (Some(state), Some(passed));
        Self {
            inits: Some(inits),
            finals: Some(finals),
            ..self
        }
    }

    /// Adds a stage, which takes what the one before it passes.
    #[must_use]
    pub fn then(mut self, region: Region, state: ArgumentField, passed: OperandField) -> Self {
        self.stages.push(Stage {
            region,
            arguments: Some(state),
            passed: Some(passed),
        });
        self
    }

    /// Says that the stages need not take the same number and types of values.
    #[must_use]
    pub fn with_independent_stages(self) -> Self {
        Self {
            has_independent_stages: true,
            ..self
        }
    }

    /// Says that the iterations may run in any order, and where the op takes and gives what it accumulates.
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

    /// The exit of a conditional loop, and the position of the stage that tests it.
    pub fn exit(&self, ir: &Ir) -> Option<(usize, Exit)> {
        let Control::Conditional(exit) = self.control else {
            return None;
        };
        let is_test =
            |stage: &Stage| stage.region.terminator(ir).schema(ir) == exit.condition().schema();
        Some((self.stages.iter().position(is_test)?, exit))
    }

    /// The value on which a conditional loop is left.
    pub fn exit_condition(&self, ir: &Ir) -> Option<Value> {
        let (stage, exit) = self.exit(ir)?;
        exit.condition()
            .values(ir, self.stages[stage].region.terminator(ir))
            .get(0)
    }

    /// Whether its regions have no arguments but the carried values.
    pub fn takes_only_state(&self, ir: &Ir) -> bool {
        self.stages
            .iter()
            .all(|stage| stage.region.arguments(ir).len() == stage.state(ir).len())
    }

    /// Whether it says that ops of this kind pass its values on, or test its exit.
    pub(super) fn names_terminator(&self, schema: &Schema) -> bool {
        let is_test = matches!(self.control, Control::Conditional(exit) if exit.condition().schema() == schema);
        is_test
            || self
                .stages
                .iter()
                .filter_map(|stage| stage.passed)
                .any(|passed| passed.schema() == schema)
    }

    /// The position of the stage whose passed values become the results, once the loop has run.
    pub fn leaving_stage(&self, ir: &Ir) -> usize {
        self.exit(ir)
            .map_or(self.stages.len() - 1, |(stage, _)| stage)
    }

    /// Whether `region` runs at least once, whatever the operands are.
    pub fn is_sure_to_run(&self, ir: &Ir, region: Region) -> bool {
        let is_entered =
            self.is_tested_at_bottom || matches!(self.control, Control::Conditional(_));
        is_entered
            && self.stages[..=self.leaving_stage(ir)]
                .iter()
                .any(|stage| stage.region == region)
    }

    /// Whether values can be added to what it carries.
    pub fn can_carry(&self) -> bool {
        !self.is_parallel && self.inits.is_some()
    }

    pub(super) fn successors(&self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        let (next, may_leave) = match from {
            BranchPoint::Parent => (0, !self.is_sure_to_run(ir, self.stages[0].region)),
            BranchPoint::Region(region) => {
                match self.stages.iter().position(|stage| stage.region == region) {
                    Some(stage) => (
                        (stage + 1) % self.stages.len(),
                        stage == self.leaving_stage(ir),
                    ),
                    None => return smallvec![BranchPoint::Parent],
                }
            }
        };
        SmallVec::from_buf_and_len(
            [
                BranchPoint::Region(self.stages[next].region),
                BranchPoint::Parent,
            ],
            1 + usize::from(may_leave),
        )
    }

    /// What is wrong with the shape itself, whatever the op holds.
    fn mistake(&self, ir: &Ir, op: Op) -> Option<String> {
        let mut own = [self.inits, None, None, None];
        let counter = if let Control::Counted(counter) = self.control {
            Some(counter)
        } else {
            None
        };
        match self.control {
            Control::Counted(Counter {
                start, bound, step, ..
            }) => {
                let step = if let Step::Add(field) | Step::Subtract(field) = step {
                    Some(field)
                } else {
                    None
                };
                own = [self.inits, Some(start), Some(bound), step];
            }
            Control::Repeated(count) => own[1] = Some(count),
            Control::Described | Control::Conditional(_) => {}
        }
        if let Some(foreign) = own
            .into_iter()
            .flatten()
            .find(|field| field.schema() != op.schema(ir))
        {
            return Some(format!(
                "it takes an operand of '{}' for one of its own",
                foreign.schema().name
            ));
        }
        let Counter {
            step, runs_while, ..
        } = counter?;
        let is_ascending = runs_while.strict() == Predicate::less(runs_while.sign());
        match step {
            _ if matches!(runs_while, Predicate::Eq | Predicate::Ne) => {
                Some("`runs_while` is not an order".into())
            }
            Step::Constant(amount) if amount == 0 || (amount > 0) != is_ascending => Some(format!(
                "a step of {amount} never ends a loop that runs while '{}'",
                runs_while.keyword()
            )),
            _ => None,
        }
    }

    pub(super) fn verify(&self, ir: &Ir, op: Op) -> Result<()> {
        if let Some(mistake) = self.mistake(ir, op) {
            let error = op.error(ir, format_args!("has a wrong shape: {mistake}"));
            return Err(error.help("correct `shape` in its `LoopLikeOpInterface`"));
        }
        for stage in &self.stages {
            let position = stage.region.position(ir);
            let last = stage
                .region
                .only_block(ir)
                .and_then(|block| block.last_op(ir));
            ensure!(
                ir,
                op,
                last.is_some(),
                "needs region #{position} to be one block with a terminator"
            );
            if let Some(wanted) = stage
                .passed
                .map(OperandField::schema)
                .filter(|&wanted| last.is_some_and(|last| last.schema(ir) != wanted))
            {
                let error = op.error(
                    ir,
                    format_args!("needs region #{position} to end with '{}'", wanted.name),
                );
                return Err(error.help(
                    "the loop's shape says that this op passes the carried values on from there",
                ));
            }
        }
        if let Control::Conditional(exit) = self.control {
            ensure!(
                ir,
                op,
                self.exit(ir).is_some(),
                "needs a region that ends with '{}'",
                exit.condition().schema().name
            );
        }
        Ok(())
    }

    pub(super) fn dimensions(&self, ir: &Ir, op: Op) -> Dimensions {
        let operand = |field: OperandField| field.values(ir, op).at(0);
        match self.control {
            Control::Counted(Counter { start: field, .. }) | Control::Repeated(field)
                if !Arithmetic::supports(operand(field).ty(ir)) =>
            {
                Dimensions::new()
            }
            Control::Counted(Counter {
                variable,
                start,
                bound,
                step,
                runs_while,
            }) => {
                let ty = variable.ty(ir);
                let (step, is_subtracted) = match step {
                    Step::Constant(amount) => {
                        (Term::integer(ty, amount.wrapping_abs()), amount < 0)
                    }
                    Step::Add(field) => (operand(field).into(), false),
                    Step::Subtract(field) => (operand(field).into(), true),
                };
                let ascending =
                    Dimension::ascending(variable, ty, operand(start), operand(bound), step);
                Dimensions::from_buf([Dimension {
                    is_subtracted,
                    runs_while,
                    ..ascending
                }])
            }
            Control::Repeated(count) => {
                let ty = operand(count).ty(ir);
                smallvec![Dimension::ascending(
                    None,
                    ty,
                    Term::integer(ty, 0),
                    operand(count),
                    Term::integer(ty, 1)
                )]
            }
            Control::Described | Control::Conditional(_) => Dimensions::new(),
        }
    }

    /// The ops, nested ones too, that stand before `op` in an iteration, stage by stage.
    pub fn ops_before(&self, ir: &Ir, op: Op) -> impl Iterator<Item = Op> {
        self.stages
            .iter()
            .flat_map(|stage| stage.region.walk(ir))
            .take_while(move |&other| other != op)
    }
}
