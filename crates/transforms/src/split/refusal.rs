//! The reasons why a loop is not split.

use hir_core::interfaces::Loop;
use hir_core::{Diagnostic, Ir};

use crate::budget::OverBudget;
use crate::defined::Undefined;
use crate::guard::NoGuard;
use crate::remark::suggest_description;

/// Why a loop is not split. Each reason is shown to users as a remark, and has a test.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The loop declares no counter, and none was recognised.
    #[error("it has no counter")]
    NoCounter,
    /// The kind of loop rules out the transformation, for the reason given.
    #[error("{0}")]
    ByLoop(&'static str),
    /// Neither the ops before the loop's exit test nor those after it can run an extra time.
    #[error(
        "it has effects on both sides of its test, and one of them would be repeated at the seam"
    )]
    EffectsAtSeam,
    /// The loop has results that are not its loop-carried values.
    #[error("its results cannot be handed from one part to the next")]
    UnknownResults,
    /// A point would be computed from a value that may be poison.
    #[error(transparent)]
    Undefined(#[from] Undefined),
    /// The loop holds an op that may be a `break`, after which the later parts would still run.
    #[error("an op in it says nothing about itself, and so may leave it early")]
    EarlyExit,
    /// The parts of a while loop are joined at its test, which another exit would bypass.
    #[error("it is a while loop with a `break` or a `continue` of its own")]
    ExitInWhileLoop,
    /// The parts after a `break` must be skipped, which takes a loop-carried flag.
    #[error("it has a `break`, and its shape has no place for a flag that skips the later parts")]
    CannotCarryFlag,
    /// Threads could end up in different parts, and so at different copies of a barrier.
    #[error("it holds an op that may be a barrier, and its range or the point is not constant")]
    Convergent,
    /// A function that the loop calls may be marked `noduplicate`.
    #[error("it calls a function that may not be copied")]
    ConvergentCall,
    /// The body has arguments that the shape does not explain, and each part would restart them.
    #[error("its body takes arguments that its shape does not explain")]
    UnexplainedArguments,
    /// The loop describes its own counters, and does not implement `CutOpInterface`.
    #[error("it has no way to take another range")]
    FixedRange,
    /// The loop is inside an op whose result would stop being an affine symbol.
    #[error("it is part of an op whose result is an affine symbol")]
    InSymbol,
    /// The counter may wrap, so the condition may flip any number of times.
    #[error("the counter may wrap")]
    MayWrap,
    /// Ranges are known only up to 64 bits.
    #[error("its counter has more than 64 bits")]
    TooWide,
    /// There are too few iterations to gain from a split.
    #[error("it runs too few times")]
    TooShort,
    /// The ops that a split needs cannot be built.
    #[error(transparent)]
    NoGuard(#[from] NoGuard),
    /// The copies of the loop would be too much code.
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

/// Returns the remark that says why `looping` is not split.
pub(super) fn not_split_remark(ir: &Ir, looping: Loop, refusal: Refusal) -> Diagnostic {
    let remark = looping.remark(ir, format_args!("this loop is not split: {refusal}"));
    match refusal {
        Refusal::Convergent => suggest_description(remark, ir, *looping),
        _ => remark,
    }
}
