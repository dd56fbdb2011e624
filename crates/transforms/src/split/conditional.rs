//! Cuts a loop that has a condition and a recognised counter.
//!
//! The first part gets a stronger condition, and the rest keeps the original one. So the cut is right
//! wherever it is, also if the counter wraps, and needs no alignment. What differs is the seam:
//!
//! ```text
//! at the top:     s = while (test && i < p) { body };  while (test) { body }, from s
//! at the bottom:  if start < p { do { body } while (test && next < p) };  if test still held { do { body } while (test) }
//! ```

use hir_analysis::{Aliases, Induction};
use hir_core::interfaces::{Dimension, Exit, Loop, LoopLike, LoopShape};
use hir_core::number::{Int, IntOp};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Position, Term, Use, Value};
use hir_edit::{CounterArithmetic, CounterRange, copy_stages};

use super::refusal::Refusal;
use crate::{defined, guard};

/// More ops than this are taken for work, and not only a test.
const LONGEST_PLAIN_TEST: usize = 3;

/// Where the work of an iteration is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// After the test, which can be run again at the seam.
    TestAtTop,
    /// Before the test. What comes after that only hands values on, and can be run anywhere.
    TestAtBottom,
}

impl Form {
    pub(super) fn of(ir: &Ir, looping: Loop, induction: &Induction) -> Result<Self, Refusal> {
        let shape = looping.shape(ir);
        let (until_test, after_test) = shape.stages.split_at(induction.exit_stage + 1);
        let rest_of_iteration = after_test
            .iter()
            .flat_map(|stage| stage.region.block(ir).body(ir));
        let only_hands_on = rest_of_iteration.clone().all(|op| op.is_speculatable(ir));
        // If at most the step comes after the test, any work is before it.
        let is_all_before = only_hands_on
            && rest_of_iteration.clone().nth(1).is_none()
            && until_test
                .iter()
                .flat_map(|stage| stage.region.block(ir).body(ir))
                .nth(LONGEST_PLAIN_TEST)
                .is_some();
        let has_fillers = looping.results(ir).types(ir).all(|ty| {
            guard::has_placeholder(ty) || looping.init_values(ir).types(ir).any(|own| own == ty)
        });
        let suits_bottom = induction.tests_successor || is_all_before && has_fillers;
        if !shape.takes_only_state(ir) {
            Err(Refusal::UnknownResults)
        } else if until_test.len() == 1
            && !after_test.is_empty()
            && !suits_bottom
            && guard::can_repeat(ir, until_test)
        {
            Ok(Self::TestAtTop)
        } else if !only_hands_on {
            Err(Refusal::EffectsAtSeam)
        } else if has_fillers {
            guard::require_dialects(ir)
                .map(|_| Self::TestAtBottom)
                .map_err(Refusal::from)
        } else {
            Err(Refusal::UnknownResults)
        }
    }

    /// A loop that tests at its bottom is cut by a test on its start and its bound before its first iteration. If that
    /// iteration can be observed, the source may never get to look at those.
    pub(super) fn check_seam(
        self,
        ir: &Ir,
        looping: Loop,
        induction: &Induction,
        aliases: &mut Aliases<'_>,
    ) -> Result<(), Refusal> {
        if self == Self::TestAtBottom {
            let ends = [induction.start, induction.bound.get(ir)];
            let test = looping.shape(ir).stages[induction.exit_stage]
                .region
                .terminator(ir);
            if ends
                .iter()
                .any(|&end| aliases.may_be_poison_before(ir, end, *looping))
            {
                defined::to_reach(ir, looping, test, aliases)?;
            }
        }
        Ok(())
    }
}

/// Replaces a part that runs at most once with that iteration. One that tests at its bottom is behind its guard already.
pub(super) fn straighten(ir: &mut Ir, looping: Loop, form: Form) {
    let shape = looping.shape(ir);
    let mut state = looping.init_values(ir).to_vec();
    let until_test = &shape.stages[..=shape.leaving_stage(ir)];
    if form == Form::TestAtTop {
        let Ok(()) = guard::check(ir, looping, &shape) else {
            return;
        };
        guard::guard_loop(ir, looping);
        state = copy_stages(
            &mut Builder::before(ir, *looping),
            &shape.stages,
            state,
            &mut Mapping::new(),
        );
    }
    let results = copy_stages(
        &mut Builder::before(ir, *looping),
        until_test,
        state,
        &mut Mapping::new(),
    );
    looping.replace_with(ir, &results);
}

/// Makes `values`, which exist at the exit test, results of the loop.
fn export(
    ir: &mut Ir,
    looping: Loop,
    shape: &LoopShape,
    values: &[Value],
    fillers: &[Value],
) -> Vec<Value> {
    let stage = shape.stages[shape.leaving_stage(ir)];
    let mut positions: hashbrown::HashMap<_, _> = stage.next_state(ir).zip(0..).collect();
    let (missing, fillers): (Vec<Value>, Vec<Value>) = values
        .iter()
        .zip(fillers)
        .filter(|(value, _)| !positions.contains_key(*value))
        .unzip();
    positions.extend(missing.iter().copied().zip(stage.next_state(ir).len()..));
    looping.add_carried(ir, &fillers);
    stage.pass_last(ir, &missing);
    values
        .iter()
        .map(|value| looping.loop_results(ir).at(positions[value]))
        .collect()
}

/// One step before `point`. Where that would wrap, it is a value that the counter does not come before.
fn step_back(build: &mut Arithmetic<'_>, counter: &Dimension, point: Term, start: Term) -> Term {
    let stride = build.stride(counter);
    let before = build.binary(
        if counter.is_ascending() {
            IntOp::Sub
        } else {
            IntOp::Add
        },
        point,
        stride,
    );
    if stride
        .constant_int(build)
        .is_some_and(|stride| *stride == Int::new(stride.width(), 1))
    {
        // Only the first value of the type wraps.
        return build.binary(counter.earlier(), point, before);
    }
    let wraps = build.compare(counter.runs_while.strict(), point, before);
    build.select(wraps, start, before)
}

/// Makes the loop `first` stop at `point`, and makes its copy `rest` go on from there.
///
/// `is_entered` promises that the induction variable starts before `point`.
pub(super) fn cut(
    ir: &mut Ir,
    [first, rest]: [Loop; 2],
    form: Form,
    point: Term,
    is_entered: bool,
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
    if !is_entered {
        let is_before = cut.counter.runs_while.strict();
        let first_runs = Arithmetic::before(ir, *first).compare(is_before, start, point);
        if !first_runs.is_true(ir) {
            seam = cut.guard_first_part(ir, first_runs, &seam, &inits);
        }
    }
    rest.set_init_values(ir, &seam.state);
    guard::enclose(ir, *rest, seam.is_unfinished, |_| seam.results);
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

/// The value from which the seam learns whether the first part stopped at the point, or at the loop's own exit.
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
    fn values(&self) -> Vec<Value> {
        [&[self.is_unfinished][..], &self.state, &self.results].concat()
    }

    /// The seam whose [values](Self::values) are `values`, divided as this one's are.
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

    /// Whether the loop exits only at its bound. One comparison with the nearer of the bound and the point then replaces
    /// the exit test.
    fn merges_tests(&self) -> bool {
        self.induction.is_only_test
    }

    /// The value that the exit test compares with the bound.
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
            past_bound = super::points::successor(build, &self.counter, bound);
        }
        let mut limit = point;
        if self.merges_tests() {
            // Such a test sees the iteration that has run, and decides about the next.
            if self.form == Form::TestAtBottom && !self.induction.tests_successor {
                limit = step_back(build, &self.counter, point, start);
            }
            limit = build.binary(self.counter.earlier(), past_bound, limit);
        }
        build.value(limit)
    }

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
            let both = match self.exit {
                Exit::When(_) => IntOp::Or,
                Exit::Unless(_) => IntOp::And,
            };
            condition = build.binary(both, original, condition);
        }
        let condition = build.value(condition);
        self.condition.set(ir, condition);
    }

    /// Builds the code between the parts: the loop's own test, and the stages that follow that test.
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

    /// Puts the first part and `seam` behind the condition `runs`, and returns the seam as seen from outside.
    /// Where the first part is skipped, the second starts with `inits`.
    fn guard_first_part(&self, ir: &mut Ir, runs: Term, seam: &Seam, inits: &[Value]) -> Seam {
        let runs = Arithmetic::before(ir, *self.first).value(runs);
        let types: Vec<_> = seam.values().iter().map(|value| value.ty(ir)).collect();
        let following = std::iter::successors(Some(*self.first), |op| op.next(ir));
        let guarded: Vec<Op> = following.take_while(|&op| op != *self.rest).collect();
        let mut builder = Builder::before(ir, *self.rest);
        let guard = guard::branch(&mut builder, runs, &types, |builder, holds| {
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

/// The seam after a first part that did not run. Its results are never used, so any value of the right type will do.
fn skipped_seam(build: &mut Arithmetic<'_>, seam: &Seam, inits: &[Value]) -> Seam {
    let is_unfinished = build.value(Term::boolean(true));
    let mut results = Vec::new();
    for result in &seam.results {
        let ty = result.ty(build);
        let init = inits.iter().copied().find(|init| init.ty(build) == ty);
        results.push(init.unwrap_or_else(|| guard::placeholder(build, ty)));
    }
    Seam {
        is_unfinished,
        state: inits.to_vec(),
        results,
    }
}
