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
use hir_core::interfaces::{Dimension, Exit, Loop, LoopShape};
use hir_core::number::{Int, IntOp, Predicate};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Position, Term, Use, Value};

use super::Refusal;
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
        state = Builder::before(ir, *looping).replay(&shape.stages, state, &mut Mapping::new());
    }
    let results = Builder::before(ir, *looping).replay(until_test, state, &mut Mapping::new());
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

pub(super) fn cut(
    ir: &mut Ir,
    [first, rest]: [Loop; 2],
    form: Form,
    point: Term,
    is_entered: bool,
) {
    let shape = first.shape(ir);
    let induction = Induction::of(ir, first).expect("cutting keeps the counter");
    let (counter, (stage, exit)) = (
        induction.dimension(ir),
        shape.exit(ir).expect("it has a counter"),
    );
    let terminator = shape.stages[stage].region.terminator(ir);
    let condition = Use {
        op: terminator,
        position: exit.condition().range(ir, terminator).start,
    };
    let original = condition.get(ir);
    let tested = induction.bound.op.operand(ir, 1 - induction.bound.position);
    let is_before = counter.runs_while.strict();
    let inits = rest.init_values(ir).to_vec();
    let results = rest.results(ir).len();
    let polarized = |build: &mut Arithmetic<'_>, term: Term| {
        if matches!(exit, Exit::When(_)) {
            build.not(term)
        } else {
            term
        }
    };

    // One comparison with the nearer of the bound and the point does for both.
    let is_merged = induction.is_only_test;
    let mut before = Arithmetic::before(ir, *first);
    let (start, bound) = before.range(&counter);
    let past_bound = if counter.is_inclusive() {
        super::points::successor(&mut before, &counter, bound)
    } else {
        bound
    };
    let lags = is_merged && form == Form::TestAtBottom && !induction.tests_successor;
    let limit = if lags {
        step_back(&mut before, &counter, point, start)
    } else {
        point
    };
    let limit = if is_merged {
        before.binary(counter.earlier(), past_bound, limit)
    } else {
        limit
    };
    let limit = before.value(limit);
    let filler = if is_merged {
        induction.start
    } else {
        before.value(Term::boolean(false))
    };
    let mut inside = Arithmetic::before(ir, terminator);
    let next = match form {
        _ if is_merged => tested.into(),
        Form::TestAtTop => induction.variable.into(),
        Form::TestAtBottom if induction.tests_successor => tested.into(),
        Form::TestAtBottom => inside.binary(
            IntOp::Add,
            tested,
            Term::integer(counter.ty, induction.step),
        ),
    };
    let stays = inside.compare(is_before, next, limit);
    let stays = polarized(&mut inside, stays);
    let both = if matches!(exit, Exit::When(_)) {
        IntOp::Or
    } else {
        IntOp::And
    };
    let stronger = if is_merged {
        stays
    } else {
        inside.binary(both, original, stays)
    };
    let stronger = inside.value(stronger);
    condition.set(ir, stronger);

    if form == Form::TestAtTop {
        let state = export(
            ir,
            first,
            &shape,
            &shape.stages[0].state(ir).slice(..inits.len()).to_vec(),
            &inits,
        );
        return rest.set_init_values(ir, &state);
    }
    let witness = export(
        ir,
        first,
        &shape,
        &[if is_merged { tested } else { original }],
        &[filler],
    )[0];
    let left_with = first.loop_results(ir).slice(..results).to_vec();
    let mut seam = Arithmetic::before(ir, *rest);
    let goes_on = if is_merged {
        seam.compare(induction.runs_while, witness, bound)
    } else {
        polarized(&mut seam, witness.into())
    };
    let goes_on = seam.value(goes_on);
    let later_stages = rest.shape(&seam).stages[stage + 1..].to_vec();
    let state = seam
        .builder()
        .replay(&later_stages, left_with.clone(), &mut Mapping::new());
    let mut handed = [&[goes_on][..], &state, &left_with].concat();
    if !is_entered {
        handed = skip_unless_before(
            ir,
            [*first, *rest],
            (is_before, start, point),
            handed,
            &inits,
        );
    }
    rest.set_init_values(ir, &handed[1..=inits.len()]);
    guard::enclose(ir, *rest, handed[0], |_| handed[1 + inits.len()..].to_vec());
}

/// Puts the first part and the seam behind the test that the counter starts before the point. `handed` is whether the
/// rest runs, its inits, and the results for when it does not; the same comes back as seen from outside.
fn skip_unless_before(
    ir: &mut Ir,
    [first, rest]: [Op; 2],
    (is_before, start, point): (Predicate, Term, Term),
    handed: Vec<Value>,
    inits: &[Value],
) -> Vec<Value> {
    let mut build = Arithmetic::before(ir, first);
    let runs = build.compare(is_before, start, point);
    if runs.is_true(&build) {
        return handed;
    }
    let runs = build.value(runs);
    let types: Vec<_> = handed.iter().map(|value| value.ty(&build)).collect();
    let ops: Vec<_> = std::iter::successors(Some(first), |op| op.next(ir))
        .take_while(|&op| op != rest)
        .collect();
    let guard = guard::branch(
        &mut Builder::before(ir, rest),
        runs,
        &types,
        |builder, holds| {
            if holds {
                let end: Position = builder.position();
                ops.iter().for_each(|op| op.move_to(builder, end));
                return handed.clone();
            }
            let mut build = Arithmetic::new(builder);
            let always = build.value(Term::boolean(true));
            let filler = |&ty| {
                inits
                    .iter()
                    .copied()
                    .find(|init| init.ty(&build) == ty)
                    .unwrap_or_else(|| guard::placeholder(&mut build, ty))
            };
            [always]
                .into_iter()
                .chain(inits.iter().copied())
                .chain(types[1 + inits.len()..].iter().map(filler))
                .collect()
        },
    );
    guard.results(ir).to_vec()
}
