//! The reasons why code motion declines. Each is shown to users as a remark, and has a test.

use hir_core::Op;

use crate::guard::NoGuard;

/// Why a loop, an op or a cell is left as it is. An `Op` in a variant is the obstacle.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is nested more than {0} loops deep")]
    TooDeep(u32),
    #[error("it holds {0} or more levels of loops")]
    TooTall(u32),
    #[error("it runs only {0} times")]
    TooFewTrips(u64),
    #[error("another op may touch the same memory")]
    MayAlias(Op),
    #[error("another op may touch some of the same elements")]
    MayOverlap(Op),
    #[error("another op uses the whole of the value that it is part of")]
    UsedWhole(Op),
    #[error("an op uses the value that it is part of as that was before a write")]
    UsedStale(Op),
    #[error("the loop may replace the value that it is part of with another")]
    Replaced(Op),
    #[error("it is a tensor that the first iteration is not sure to read")]
    UnreadTensor,
    #[error("its tensor may live in a buffer that the loop writes")]
    InWrittenBuffer,
    #[error("the slice that is read and the one that is written may be in different memory spaces")]
    MemorySpaces,
    #[error("it runs only under a condition that changes, and is not safe to run otherwise")]
    Conditional(Op),
    #[error("the program may stop or hang before it gets here")]
    AfterObservable(Op),
    #[error("the loop may not end, and a store may not move across that")]
    MayNotEnd(Op),
    #[error("it may not end, and may not move across a store")]
    AfterStore(Op),
    #[error("nothing is known about what it does")]
    Unknown,
    #[error("each iteration needs its own buffer")]
    NeedsOwnBuffer,
    #[error("the loop has more than {0} memory accesses")]
    TooManyAccesses(usize),
    #[error("the loop carries more than {0} tensors and vectors")]
    TooManyCarried(usize),
    #[error("a value cannot be carried through here")]
    CannotCarry(Op),
    #[error("an op that says nothing about itself may leave the loop with values of its own")]
    EarlyExit(Op),
    #[error("it holds an early exit, which must stay where it is")]
    HoldsExit(Op),
    #[error("it is part of an op whose result is an affine symbol")]
    InSymbol(Op),
    #[error("its accesses differ in their alignment or their attributes")]
    DifferentHints(Op),
    #[error("it is reached in several ways, none of which is sure to be valid outside its branch")]
    NoValidAddress,
    #[error("a load would need a test, in a scope that must stay one block")]
    NoRoomForTest(Op),
    #[error("there is no value for its result to have when it does not run")]
    NoPlaceholder,
    #[error("'{0}' is turned off")]
    Disabled(&'static str),
    #[error(transparent)]
    NoGuard(#[from] NoGuard),
}

impl Refusal {
    /// Returns the op that prevents the transformation, if the reason names one.
    pub(super) fn obstacle(&self) -> Option<Op> {
        match *self {
            Self::MayAlias(op)
            | Self::MayOverlap(op)
            | Self::UsedWhole(op)
            | Self::UsedStale(op)
            | Self::Replaced(op)
            | Self::Conditional(op)
            | Self::AfterObservable(op)
            | Self::MayNotEnd(op)
            | Self::AfterStore(op)
            | Self::EarlyExit(op)
            | Self::HoldsExit(op)
            | Self::InSymbol(op)
            | Self::DifferentHints(op)
            | Self::NoRoomForTest(op)
            | Self::CannotCarry(op) => Some(op),
            _ => None,
        }
    }
}
