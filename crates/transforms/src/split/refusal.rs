//! The reasons why a loop is not split.

use hir_core::interfaces::Loop;
use hir_core::{Diagnostic, Ir};

use crate::budget::OverBudget;
use crate::defined::Undefined;
use crate::guard::NoGuard;

/// Why a loop is not split. Each reason is shown to users as a remark, and has a test.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It declares none, and none was recognised.
    #[error("it has no counter")]
    NoCounter,
    /// The loop itself objects.
    #[error("{0}")]
    ByLoop(&'static str),
    /// Neither side of its exit test can be run once more.
    #[error(
        "it has effects on both sides of its test, and one of them would be repeated at the seam"
    )]
    EffectsAtSeam,
    /// It has results that are not what it carries.
    #[error("its results cannot be handed from one part to the next")]
    UnknownResults,
    /// A point would be computed from a value that may be poison.
    #[error(transparent)]
    Undefined(#[from] Undefined),
    /// It holds an op that may be a `break`, after which the later parts would still run.
    #[error("an op in it says nothing about itself, and so may leave it early")]
    EarlyExit,
    /// Threads could end up in different parts, and so at different copies of a barrier.
    #[error("it holds an op that may be a barrier, and its range or the point is not constant")]
    Convergent,
    /// What it calls may be marked `noduplicate`.
    #[error("it calls a function that may not be copied")]
    ConvergentCall,
    /// Each part would start them again.
    #[error("its body takes arguments that its shape does not explain")]
    UnexplainedArguments,
    /// The loop describes its own counters, and does not implement `CutOpInterface`.
    #[error("it has no way to take another range")]
    FixedRange,
    /// It would stop being an affine symbol.
    #[error("it is part of an op whose result is an affine symbol")]
    InSymbol,
    /// The condition may flip any number of times.
    #[error("the counter may wrap")]
    MayWrap,
    /// Ranges are known only up to 64 bits.
    #[error("its counter has more than 64 bits")]
    TooWide,
    /// There are too few iterations to gain from it.
    #[error("it runs too few times")]
    TooShort,
    /// The ops that it needs cannot be made.
    #[error(transparent)]
    NoGuard(#[from] NoGuard),
    /// It would be too much code.
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

pub(super) fn not_split(ir: &Ir, looping: Loop, refusal: Refusal) -> Diagnostic {
    looping.remark(ir, format_args!("this loop is not split: {refusal}"))
}
