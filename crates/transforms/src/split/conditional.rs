//! Cuts a loop that has a condition and a recognised counter.
//!
//! The first part gets a stronger condition, and the rest keeps the original one. So a cut at any
//! point is correct, even if the counter wraps, and needs no alignment. The seam between the parts
//! depends on where the loop has its test:
//!
//! ```text
//! at the top:     s = while (test && i < p) { body }
//!                 while (test) { body }, from s
//! at the bottom:  if start < p { do { body } while (test && next < p) }
//!                 if test still held { do { body } while (test) }
//! ```

use hashbrown::HashMap;
use hir_analysis::{Aliases, Induction};
use hir_core::interfaces::{Dimension, Exit, Loop, LoopLike, LoopShape, Stage};
use hir_core::number::{Int, IntOp};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Position, Term, Use, Value};
use hir_edit::{CounterArithmetic, CounterRange, copy_stages};

use super::points::successor;
use super::refusal::Refusal;
use crate::{defined, guard};

/// Stages with more ops than this are assumed to do work, and not only to compute the exit test.
const LONGEST_PLAIN_TEST: usize = 3;

/// Where a while loop has its exit test, relative to the work of an iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The work follows the test, and the test can be repeated at the seam.
    TestAtTop,
    /// The work precedes the test. The ops after the test can be speculated at the seam.
    TestAtBottom,
}

/// What is known about the first part of a loop with its test at the bottom.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstPart {
    /// The counter starts before the point, so the part needs no guard.
    Entered,
    MaybeSkipped,
}

/// Returns the ops of `stages`, without their terminators.
fn ops_of(ir: &Ir, stages: &[Stage]) -> impl Iterator<Item = Op> {
    stages
        .iter()
        .flat_map(|stage| stage.region.block(ir).body(ir))
}

impl Form {
    /// Returns the form in which `looping` is best cut.
    pub(super) fn of(ir: &Ir, looping: Loop, induction: &Induction) -> Result<Self, Refusal> {
        let shape = looping.shape(ir);
        if !shape.takes_only_state(ir) {
            return Err(Refusal::UnknownResults);
        }

        let (until_test, after_test) = shape.stages.split_at(induction.exit_stage + 1);
        let can_speculate_after_test = ops_of(ir, after_test).all(|op| op.is_speculatable(ir));
        // If at most the step comes after the test, any work is before the test.
        let works_before_test = can_speculate_after_test
            && ops_of(ir, after_test).nth(1).is_none()
            && ops_of(ir, until_test).nth(LONGEST_PLAIN_TEST).is_some();
        // A first part that is skipped must still give some value for each result.
        let has_fillers = looping.results(ir).types(ir).all(|ty| {
            hir_edit::has_placeholder(ir, ty)
                || looping.init_values(ir).types(ir).any(|init| init == ty)
        });
        let prefers_bottom = induction.tests_successor || works_before_test && has_fillers;

        if until_test.len() == 1
            && !after_test.is_empty()
            && !prefers_bottom
            && guard::can_repeat(ir, until_test)
        {
            return Ok(Self::TestAtTop);
        }
        if !can_speculate_after_test {
            return Err(Refusal::EffectsAtSeam);
        }
        if !has_fillers {
            return Err(Refusal::UnknownResults);
        }
        guard::check_can_branch(ir, looping, &looping.shape(ir))?;
        Ok(Self::TestAtBottom)
    }

    /// Checks that a cut does not branch on poison where the original loop would not.
    ///
    /// Cutting a loop with its test at the bottom adds a test of its start and its bound before the
    /// first iteration. If that iteration is observable, the original may never test those values.
    pub(super) fn check_seam(
        self,
        ir: &Ir,
        looping: Loop,
        induction: &Induction,
        aliases: &mut Aliases<'_>,
    ) -> Result<(), Refusal> {
        if self == Self::TestAtTop {
            return Ok(());
        }
        let may_be_poison = aliases.may_be_poison_before(ir, induction.start, *looping)
            || aliases.may_be_poison_before(ir, induction.bound.get(ir), *looping);
        if may_be_poison {
            let exit_stage = looping.shape(ir).stages[induction.exit_stage];
            defined::precaution_to_reach(ir, looping, exit_stage.region.terminator(ir), aliases)?;
        }
        Ok(())
    }
}

/// Replaces a part that runs at most once with that one iteration, if the part can be guarded.
///
/// A part with its test at the bottom must be behind its guard already.
pub(super) fn straighten(ir: &mut Ir, looping: Loop, form: Form) {
    let shape = looping.shape(ir);
    let mut state = looping.init_values(ir).to_vec();
    let until_test = &shape.stages[..=shape.leaving_stage(ir)];
    if form == Form::TestAtTop {
        if guard::check_can_guard(ir, looping, &shape).is_err() {
            return;
        }
        guard::guard_loop(ir, looping);
        let mut builder = Builder::before(ir, *looping);
        state = copy_stages(&mut builder, &shape.stages, state, &mut Mapping::new());
    }
    let mut builder = Builder::before(ir, *looping);
    let results = copy_stages(&mut builder, until_test, state, &mut Mapping::new());
    looping.replace_with(ir, &results);
}

/// Returns a result of the loop for each of `values`, which exist at the exit test.
///
/// A value that is not a result yet becomes loop-carried, with the matching one of `inits`.
fn export(
    ir: &mut Ir,
    looping: Loop,
    shape: &LoopShape,
    values: &[Value],
    inits: &[Value],
) -> Vec<Value> {
    let stage = shape.stages[shape.leaving_stage(ir)];
    let mut positions: HashMap<_, _> = stage.next_state(ir).zip(0..).collect();
    let (missing, missing_inits): (Vec<Value>, Vec<Value>) = values
        .iter()
        .zip(inits)
        .filter(|(value, _)| !positions.contains_key(*value))
        .unzip();
    positions.extend(missing.iter().copied().zip(stage.next_state(ir).len()..));

    looping.add_carried(ir, &missing_inits);
    stage.pass_last(ir, &missing);
    values
        .iter()
        .map(|value| looping.loop_results(ir).at(positions[value]))
        .collect()
}

/// Builds the value one step before `point`. Where that would wrap, the result is a value that the
/// counter does not come before.
fn step_back(build: &mut Arithmetic<'_>, counter: &Dimension, point: Term, start: Term) -> Term {
    let stride = build.stride(counter);
    let before = build.binary(counter.backward(), point, stride);
    let is_unit_stride = stride
        .constant_int(build)
        .is_some_and(|stride| *stride == Int::new(stride.width(), 1));
    if is_unit_stride {
        // Only the first value of the type wraps.
        return build.binary(counter.earlier(), point, before);
    }
    let wraps = build.compare(counter.runs_while.strict(), point, before);
    build.select(wraps, start, before)
}

/// Makes the loop `first` stop at `point`, and makes its copy `rest` go on from there.
pub(super) fn cut(
    ir: &mut Ir,
    first: Loop,
    rest: Loop,
    form: Form,
    point: Term,
    first_part: FirstPart,
) {
    let cut = Cut::new(ir, first, rest, form);
    let inits = rest.init_values(ir).to_vec();
    let mut preheader = Arithmetic::before(ir, *first);
    let CounterRange { start, bound } = preheader.range(&cut.counter);
    let limit = cut.limit(&mut preheader, start, bound, point);
    let witness = cut.witness(&mut preheader);
    cut.stop_at(ir, limit);

    if form == Form::TestAtTop {
        let state = cut.shape.stages[0].state(ir).slice(..inits.len()).to_vec();
        let state = export(ir, first, &cut.shape, &state, &inits);
        rest.set_init_values(ir, &state);
        return;
    }
    let mut seam = cut.build_seam(ir, witness, bound);
    if first_part == FirstPart::MaybeSkipped {
        let is_before = cut.counter.runs_while.strict();
        let first_runs = Arithmetic::before(ir, *first).compare(is_before, start, point);
        if !first_runs.is_true(ir) {
            seam = cut.guard_first_part(ir, first_runs, &seam, &inits);
        }
    }
    rest.set_init_values(ir, &seam.state);
    hir_edit::enclose(ir, *rest, seam.is_unfinished, |_| seam.results);
}

/// The two copies of a while loop that is being cut, and the facts about its exit test.
struct Cut {
    first: Loop,
    rest: Loop,
    form: Form,
    /// The shape of the first part.
    shape: LoopShape,
    induction: Induction,
    counter: Dimension,
    exit: Exit,
    /// The position of the stage that tests the exit condition.
    exit_stage: usize,
    /// The operand of that stage's terminator which holds the exit condition.
    condition: Use,
}

/// The value from which the seam learns whether the first part stopped at the point, or at the
/// loop's own exit.
#[derive(Clone, Copy)]
struct Witness {
    value: Value,
    /// A value of the same type that exists before the loop.
    init: Value,
}

/// The values that the first part of a loop with its test at the bottom hands to the second.
struct Seam {
    /// Whether the original loop would run another iteration.
    is_unfinished: Value,
    /// The loop-carried values with which that iteration starts.
    state: Vec<Value>,
    /// The results of the original loop, if it is finished.
    results: Vec<Value>,
}

impl Seam {
    /// Returns all the values in one list, as a conditional gives them.
    fn values(&self) -> Vec<Value> {
        [&[self.is_unfinished][..], &self.state, &self.results].concat()
    }

    /// Rebuilds a seam from a list of [values](Self::values), divided as in `self`.
    fn with_values(&self, values: &[Value]) -> Self {
        let (state, results) = values[1..].split_at(self.state.len());
        Self {
            is_unfinished: values[0],
            state: state.to_vec(),
            results: results.to_vec(),
        }
    }
}

impl Cut {
    /// Gathers the induction variable and the exit test of `first`, a while loop that was just cut.
    fn new(ir: &Ir, first: Loop, rest: Loop, form: Form) -> Self {
        let shape = first.shape(ir);
        let induction = Induction::of(ir, first).expect("cutting keeps the induction variable");
        let counter = induction.dimension(ir);
        let (exit_stage, exit) = shape.exit(ir).expect("a while loop has an exit");
        let terminator = shape.stages[exit_stage].region.terminator(ir);
        let position = exit.condition().range(ir, terminator).start;
        let condition = Use {
            op: terminator,
            position,
        };
        Self {
            first,
            rest,
            form,
            shape,
            induction,
            counter,
            exit,
            exit_stage,
            condition,
        }
    }

    /// Whether the loop exits only at its bound. One comparison with the nearer of the bound and
    /// the point then replaces the exit test.
    fn merges_tests(&self) -> bool {
        self.induction.is_only_test
    }

    /// Returns the value that the exit test compares with the bound.
    fn tested(&self, ir: &Ir) -> Value {
        let bound = self.induction.bound;
        bound.op.operand(ir, 1 - bound.position)
    }

    /// Turns a condition for staying in the loop into the terminator's operand, or the reverse.
    fn polarize(&self, build: &mut Arithmetic<'_>, condition: Term) -> Term {
        match self.exit {
            Exit::When(_) => build.not(condition),
            Exit::Unless(_) => condition,
        }
    }

    /// Builds the value before which the first part stops.
    fn limit(&self, build: &mut Arithmetic<'_>, start: Term, bound: Term, point: Term) -> Value {
        let mut past_bound = bound;
        if self.counter.is_inclusive() {
            past_bound = successor(build, &self.counter, bound);
        }
        let mut limit = point;
        if self.merges_tests() {
            // This test sees the counter of the iteration that has run, but decides about the next.
            if self.form == Form::TestAtBottom && !self.induction.tests_successor {
                limit = step_back(build, &self.counter, point, start);
            }
            limit = build.binary(self.counter.earlier(), past_bound, limit);
        }
        build.value(limit)
    }

    /// Picks the witness, and builds its init if necessary.
    fn witness(&self, build: &mut Arithmetic<'_>) -> Witness {
        if self.merges_tests() {
            Witness {
                value: self.tested(build),
                init: self.induction.start,
            }
        } else {
            Witness {
                value: self.condition.get(build),
                init: build.value(Term::boolean(false)),
            }
        }
    }

    /// Makes the first part also exit when its induction variable reaches `limit`.
    fn stop_at(&self, ir: &mut Ir, limit: Value) {
        let original = self.condition.get(ir);
        let tested = self.tested(ir);
        let mut build = Arithmetic::before(ir, self.condition.op);
        let compared = match self.form {
            _ if self.merges_tests() => tested.into(),
            Form::TestAtTop => self.induction.variable.into(),
            Form::TestAtBottom if self.induction.tests_successor => tested.into(),
            Form::TestAtBottom => {
                let step = Term::integer(self.counter.ty, self.induction.step);
                build.binary(IntOp::Add, tested, step)
            }
        };
        let stays = build.compare(self.counter.runs_while.strict(), compared, limit);
        let mut condition = self.polarize(&mut build, stays);
        if !self.merges_tests() {
            let combine = match self.exit {
                Exit::When(_) => IntOp::Or,
                Exit::Unless(_) => IntOp::And,
            };
            condition = build.binary(combine, original, condition);
        }
        let condition = build.value(condition);
        self.condition.set(ir, condition);
    }

    /// Builds the code between the parts: the loop's own test, and the stages after that test.
    fn build_seam(&self, ir: &mut Ir, witness: Witness, bound: Term) -> Seam {
        let result_count = self.rest.results(ir).len();
        let witness = export(
            ir,
            self.first,
            &self.shape,
            &[witness.value],
            &[witness.init],
        )[0];
        let results = self.first.loop_results(ir).slice(..result_count).to_vec();
        let later_stages = self.rest.shape(ir).stages[self.exit_stage + 1..].to_vec();
        let mut build = Arithmetic::before(ir, *self.rest);
        let is_unfinished = if self.merges_tests() {
            build.compare(self.induction.runs_while, witness, bound)
        } else {
            self.polarize(&mut build, witness.into())
        };
        let is_unfinished = build.value(is_unfinished);
        let state = copy_stages(
            build.builder(),
            &later_stages,
            results.clone(),
            &mut Mapping::new(),
        );
        Seam {
            is_unfinished,
            state,
            results,
        }
    }

    /// Puts the first part and `seam` behind the condition `runs`, and returns the seam as seen
    /// from outside. Where the first part is skipped, the second starts with `inits`.
    fn guard_first_part(&self, ir: &mut Ir, runs: Term, seam: &Seam, inits: &[Value]) -> Seam {
        let runs = Arithmetic::before(ir, *self.first).value(runs);
        let types: Vec<_> = seam.values().iter().map(|value| value.ty(ir)).collect();
        let following = std::iter::successors(Some(*self.first), |op| op.next(ir));
        let guarded: Vec<Op> = following.take_while(|&op| op != *self.rest).collect();
        let mut builder = Builder::before(ir, *self.rest);
        let guard = hir_edit::branch(&mut builder, runs, &types, |builder, holds| {
            if !holds {
                return skipped_seam(&mut Arithmetic::new(builder), seam, inits).values();
            }
            let end: Position = builder.position();
            for op in &guarded {
                op.move_to(builder, end);
            }
            seam.values()
        });
        seam.with_values(&guard.results(ir).to_vec())
    }
}

/// Builds the seam after a first part that did not run. Its results are never used, so any value of
/// the right type will do.
fn skipped_seam(build: &mut Arithmetic<'_>, seam: &Seam, inits: &[Value]) -> Seam {
    let is_unfinished = build.value(Term::boolean(true));
    let mut results = Vec::new();
    for result in &seam.results {
        let ty = result.ty(build);
        let init = inits.iter().copied().find(|init| init.ty(build) == ty);
        results.push(init.unwrap_or_else(|| hir_edit::placeholder(build, ty)));
    }
    Seam {
        is_unfinished,
        state: inits.to_vec(),
        results,
    }
}
