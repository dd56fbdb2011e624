//! Early exits: `break`, `continue` and `return` from under any depth of conditionals and loops.

use super::{Function, Loop, LoopLike};
use crate::schema::Flags;
use crate::text::type_list;
use crate::{Ir, Op, Result, Type, ensure, interface};

/// What an early exit does to its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExitKind {
    /// Ends the target, as `break` and `return` do. The exit's operands become the final values of
    /// what a loop carries, or the results of a function.
    Leave,
    /// Starts the next iteration of a loop. The exit's operands become the loop-carried values.
    Continue,
}

/// A terminator that passes control, and all its operands, to a loop or the function around it.
///
/// An exit ends a block of a conditional. Each op on the way to the target, and a target that is a
/// loop, needs the trait [`AllowsExits`](crate::traits::AllowsExits). Give the exit the trait
/// `Terminator`, and do not say that it is `Pure`.
#[interface(EarlyExit)]
pub trait EarlyExitOpInterface {
    /// Returns the loop or the function that this op exits, or `None` if it names none.
    fn target(self, ir: &Ir) -> Option<Op>;

    /// Says whether this op ends its target, or starts the target's next iteration.
    fn exit_kind(self, ir: &Ir) -> ExitKind;

    /// Makes this op name `target`, an op around it. A pass calls this after it has replaced the
    /// target, or has removed a loop in between. An op whose target is always the nearest loop, or
    /// the function, has nothing to do.
    fn set_target(self, _ir: &mut Ir, _target: Op) {}
}

impl Op {
    /// Returns the exits inside this op whose target is this op or lies outside it, in the order of
    /// the text. This walks the op, unless its function has no exit at all.
    #[inline]
    pub fn exits(self, ir: &Ir) -> Vec<EarlyExit> {
        if ir.may_hold_declared_exit() {
            self.find_exits(ir)
        } else {
            Vec::new()
        }
    }

    fn find_exits(self, ir: &Ir) -> Vec<EarlyExit> {
        let exits = self
            .walk(ir)
            .skip(1)
            .filter_map(|op| op.interface::<EarlyExit>(ir));
        let reaches_this_op = |exit: &EarlyExit| {
            exit.target(ir)
                .is_none_or(|target| target.contains(ir, self))
        };
        exits.filter(reaches_this_op).collect()
    }

    /// Returns the exits whose target is this op.
    pub fn own_exits(self, ir: &Ir) -> Vec<EarlyExit> {
        let mut exits = self.exits(ir);
        exits.retain(|exit| exit.target(ir) == Some(self));
        exits
    }

    /// Returns the exits that pass through this op, on their way to a target outside it.
    pub fn outward_exits(self, ir: &Ir) -> Vec<EarlyExit> {
        let mut exits = self.exits(ir);
        exits.retain(|exit| exit.target(ir) != Some(self));
        exits
    }
}

impl EarlyExit {
    /// Whether this exit ends `op` before its time: whether it leaves `op`, or goes to a target
    /// outside it. The exit must be one of the op's [exits](Op::exits).
    pub fn ends(self, ir: &Ir, op: Op) -> bool {
        self.exit_kind(ir) == ExitKind::Leave || self.target(ir) != Some(op)
    }
}

/// Checks that the exit can get to its target, and passes the values that the target takes.
pub(crate) fn verify_exit(ir: &Ir, exit: EarlyExit) -> Result<()> {
    let is_plain_terminator = exit.has_flag(ir, Flags::TERMINATOR)
        && !exit.has_flag(ir, Flags::NO_MEMORY_EFFECT)
        && !exit.has_flag(ir, Flags::RETURN_LIKE);
    ensure!(
        ir,
        exit,
        is_plain_terminator,
        "is an early exit, so it needs the trait `Terminator`, and may be neither `Pure` nor `ReturnLike`"
    );
    let target = exit
        .target(ir)
        .filter(|target| *target != *exit && target.contains(ir, *exit));
    let Some(target) = target else {
        return Err(exit.error(ir, "is not inside the op that it would exit"));
    };
    if exit.parent(ir) == Some(target) && target.interface::<Function>(ir).is_none() {
        let error = exit.error(ir, "cannot end the body of a loop");
        return Err(error.help("put it in a conditional, whose condition may be constant"));
    }
    for outer in exit.ancestors(ir) {
        if !outer.has_flag(ir, Flags::ALLOWS_EXITS) && outer.interface::<Function>(ir).is_none() {
            let error = exit.error(ir, format_args!("cannot exit from '{}'", outer.name(ir)));
            return Err(error.label(outer.location(ir), "this op lacks the trait `AllowsExits`"));
        }
        if outer == target {
            break;
        }
    }

    let taken = taken_types(ir, exit, target)?;
    let given = exit.operands(ir).types(ir);
    if !given.clone().eq(taken.iter().copied()) {
        let given = type_list(given);
        let taken = type_list(taken.iter().copied());
        let error = exit.error(
            ir,
            format_args!("passes {given}, but '{}' takes {taken}", target.name(ir)),
        );
        return Err(error.label(target.location(ir), "this is its target"));
    }
    Ok(())
}

/// Returns the types that `target` takes from `exit`, or an error if it takes no such exit.
fn taken_types(ir: &Ir, exit: EarlyExit, target: Op) -> Result<Vec<Type>> {
    let kind = exit.exit_kind(ir);
    if let Some(looping) = target.interface::<Loop>(ir)
        && !looping.shape(ir).is_parallel
    {
        let receivers = match kind {
            ExitKind::Leave => looping.loop_results(ir),
            ExitKind::Continue => looping.region_iter_args(ir),
        };
        return Ok(receivers.types(ir).collect());
    }
    match target.interface::<Function>(ir) {
        Some(function) if kind == ExitKind::Leave => Ok(function.signature(ir).results.to_vec()),
        _ => Err(exit.error(
            ir,
            "can only leave a function, or leave or continue a loop that is not parallel",
        )),
    }
}
