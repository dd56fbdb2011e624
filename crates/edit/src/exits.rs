//! Edits to the early exits of a loop.

use hir_core::interfaces::{EarlyExit, ExitKind, Loop, LoopLike};
use hir_core::{Arithmetic, Ir, Op, Term, Value};

use crate::CannotBuild;
use crate::funnel::{self, Delivery};

/// The targets of some exits, noted before an edit that changes the loops around them.
pub(crate) struct Targets(Vec<(EarlyExit, Op)>);

impl Targets {
    /// Notes the target of each of the [exits](Op::exits) of `op`.
    pub(crate) fn of(ir: &Ir, op: Op) -> Self {
        let exits = op.exits(ir).into_iter();
        Self(
            exits
                .filter_map(|exit| Some((exit, exit.target(ir)?)))
                .collect(),
        )
    }

    /// Notes that the exits which went to `old` must go to `new`.
    pub(crate) fn redirect(&mut self, old: Op, new: Op) {
        for (_, target) in &mut self.0 {
            if *target == old {
                *target = new;
            }
        }
    }

    /// Makes each exit that still exists, or what `counterpart` gives for it, name its target again.
    /// An exit that is no longer inside its target is left alone.
    pub(crate) fn restore(&self, ir: &mut Ir, counterpart: impl Fn(Op) -> Op) {
        for &(exit, target) in &self.0 {
            let exit = counterpart(*exit);
            if exit.is_live(ir)
                && target.is_live(ir)
                && target.contains(ir, exit)
                && let Some(exit) = exit.interface::<EarlyExit>(ir)
            {
                exit.set_target(ir, target);
            }
        }
    }
}

/// Returns the exits of one kind whose target is the loop.
pub fn own_exits_of_kind(ir: &Ir, looping: Loop, kind: ExitKind) -> Vec<EarlyExit> {
    let mut exits = looping.own_exits(ir);
    exits.retain(|exit| exit.exit_kind(ir) == kind);
    exits
}

/// Makes the loop carry a flag, as its last value, that is true once one of its own exits has left
/// it. The loop must [be able to carry more](LoopLike::can_change_carried), and
/// [`require_branches`](crate::require_branches) must hold for it.
pub fn carry_left_flag(ir: &mut Ir, looping: Loop) {
    let mut build = Arithmetic::before(ir, *looping);
    let stayed = build.value(Term::boolean(false));
    let left = build.value(Term::boolean(true));
    looping.add_carried(ir, &[stayed]);
    // An iteration starts only while the flag is false, so the flag need not be passed along.
    looping.shape(ir).last_stage().pass_last(ir, &[stayed]);
    for exit in looping.own_exits(ir) {
        let flag = match exit.exit_kind(ir) {
            ExitKind::Leave => left,
            ExitKind::Continue => stayed,
        };
        pass_last(ir, exit, &[flag]);
    }
}

/// Replaces the last operands of `exit` with `values`. Use this after
/// [`add_carried`](LoopLike::add_carried) on the exit's target.
pub fn pass_last(ir: &mut Ir, exit: EarlyExit, values: &[Value]) {
    let end = exit.operands(ir).len();
    exit.splice_operands(ir, end - values.len()..end, values);
}

/// Checks that [`end_iteration_at`] can remove `exits` from the loop.
///
/// # Errors
///
/// If a builder is missing, or one of the exits lies under an op that is no plain conditional.
pub fn check_can_remove(ir: &Ir, looping: Loop, exits: &[EarlyExit]) -> Result<(), CannotBuild> {
    if exits.is_empty() {
        return Ok(());
    }
    funnel::check(ir, *looping, exits)
}

/// Replaces `exits`, which are the loop's own, with control flow that skips to the end of the body
/// and passes their values on from there. That keeps the meaning of a `continue`. It keeps that of
/// a `break` only if no iteration follows.
///
/// The loop must have one stage, and [`check_can_remove`] must hold.
pub fn end_iteration_at(ir: &mut Ir, looping: Loop, exits: &[EarlyExit]) {
    if exits.is_empty() {
        return;
    }
    let stage = looping.shape(ir).stages[0];
    let terminator = stage.region.terminator(ir);
    let passed_count = stage.next_state(ir).len();
    let first_passed = terminator.operands(ir).len() - passed_count;
    let deliveries = Delivery::of_each(ir, exits);
    let merged = funnel::funnel(ir, stage.region.block(ir), first_passed, deliveries);
    stage.pass_last(ir, &merged);
}
