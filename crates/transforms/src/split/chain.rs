//! Lets a copy of a loop take over where the original stops.

use hir_analysis::{CallEffects, find_convergent_call};
use hir_core::interfaces::{ExitKind, Loop, LoopLike, LoopShape};
use hir_core::{Arithmetic, Ir, Position, Term, Value};

use super::refusal::Refusal;
use crate::guard::{self, NoGuard};

/// Checks that `looping` can be copied, and that a copy can take over where the original stops.
pub(super) fn check_can_chain(
    ir: &Ir,
    looping: Loop,
    shape: &LoopShape,
    calls: Option<&CallEffects>,
) -> Result<(), Refusal> {
    if !guard::has_no_other_results(ir, looping) {
        return Err(Refusal::UnknownResults);
    }
    guard::check_control(ir, looping, shape)?;
    if looping.has_unexplained_arguments(ir) {
        return Err(Refusal::UnexplainedArguments);
    }
    if looping.undescribed_exit(ir).is_some() {
        return Err(Refusal::EarlyExit);
    }
    if !hir_edit::can_carry_final_counter(ir, looping) {
        return Err(Refusal::UnknownResults);
    }
    if shape.exit(ir).is_some() && !looping.own_exits(ir).is_empty() {
        return Err(Refusal::ExitInWhileLoop);
    }
    if may_be_left(ir, looping) {
        hir_edit::require_branches(ir, *looping).map_err(NoGuard::from)?;
        if !shape.can_carry() || shape.stages.len() > 1 {
            return Err(Refusal::CannotCarryFlag);
        }
    }
    if looping.enclosing_symbol(ir).is_some() {
        return Err(Refusal::InSymbol);
    }
    if calls.is_some_and(|calls| find_convergent_call(ir, *looping, calls).is_some()) {
        return Err(Refusal::ConvergentCall);
    }
    Ok(())
}

/// Whether one of the loop's own exits may leave it.
fn may_be_left(ir: &Ir, looping: Loop) -> bool {
    !hir_edit::own_exits_of_kind(ir, looping, ExitKind::Leave).is_empty()
}

/// When a part of a loop must not run, although its range is not empty.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Skipping {
    None,
    /// After a `break` in an earlier part, which sets the last loop-carried value.
    AfterBreak,
}

impl Skipping {
    pub(super) fn apply_to(self, ir: &mut Ir, part: Loop) {
        let inits = part.init_values(ir);
        if self == Self::AfterBreak
            && let Some(was_left) = inits.get(inits.len() - 1)
        {
            let mut build = Arithmetic::before(ir, *part);
            let runs = build.not(was_left);
            let runs = build.value(runs);
            run_only_if(ir, part, runs);
        }
    }
}

/// Makes the loop carry all that a copy needs in order to take over from it: its final counter, and
/// whether it was left.
pub(super) fn prepare_to_chain(ir: &mut Ir, looping: Loop) -> Skipping {
    hir_edit::carry_final_counter(ir, looping);
    if !may_be_left(ir, looping) {
        return Skipping::None;
    }
    hir_edit::carry_left_flag(ir, looping);
    Skipping::AfterBreak
}

/// Puts `part` behind a guard on `runs`, unless that is always true. A skipped part gives its
/// inits.
pub(super) fn run_only_if(ir: &mut Ir, part: Loop, runs: Value) {
    if !Term::from(runs).is_true(ir) {
        let results = hir_edit::results_of_zero_trips(ir, part);
        hir_edit::enclose(ir, *part, runs, |_| results);
    }
}

/// Puts `rest`, a copy of `first`, right after it, and gives it the inits and the users of `first`.
pub(super) fn chain(ir: &mut Ir, first: Loop, rest: Loop) {
    rest.move_to(ir, Position::after(ir, *first));
    rest.set_init_values(ir, &first.init_values(ir).to_vec());
    for position in 0..first.results(ir).len() {
        first
            .result(ir, position)
            .replace_uses(ir, rest.result(ir, position));
    }
}
