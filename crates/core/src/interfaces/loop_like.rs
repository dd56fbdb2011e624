//! The interfaces that the author of a loop op implements.
//!
//! Most loops write [`shape`](LoopLikeOpInterface::shape) and nothing else. A loop whose bounds are
//! not single operands also describes its counters, and may say how to change them. Everything
//! else is derived: see [`LoopLike`](super::LoopLike).

use super::{Bound, Dimensions, LoopShape, RegionBranchOpInterface};
use crate::{Builder, Ir, Op, interface};

/// An op that runs its regions over and over.
///
/// [`shape`](Self::shape) is all that a loop has to write. The methods of
/// [`LoopLike`](super::LoopLike) and of [`RegionBranchOpInterface`] follow from the shape.
///
/// ```
/// use hir_core::prelude::*;
///
/// #[op(name = "demo.next", traits(Pure, Terminator), format = "attr-dict ($values^ `:` type($values))?")]
/// pub struct Next {
///     values: Variadic<Operand>,
/// }
///
/// #[op(
///     name = "demo.countdown",
///     traits(RecursiveEffects, EndsWith<Next>),
///     implements(LoopLikeOpInterface),
///     format = "$counter `=` $from `downto` $to carried($state, $inits) `:` type($from) $body attr-dict",
/// )]
/// pub struct Countdown {
///     from: Operand<SignlessInteger>,
///     #[same_type(from)]
///     to: Operand,
///     inits: Variadic<Operand>,
///     #[same_types(inits)]
///     finals: Variadic<OpResult>,
///     #[arguments(counter = type_of(from), state = types_of(inits))]
///     body: Region,
/// }
///
/// impl LoopLikeOpInterface for Countdown {
///     fn shape(self, ir: &Ir) -> LoopShape {
///         let counter = Counter {
///             variable: self.counter(ir),
///             start: Self::FROM,
///             bound: Self::TO,
///             step: Step::Constant(-1),
///             runs_while: Predicate::Sgt,
///         };
///         LoopShape::counted(self.body(ir), counter)
///             .carrying(Self::INITS, Self::STATE, Next::VALUES, Self::FINALS)
///     }
/// }
/// ```
#[interface(Loop, implies(RegionBranchOpInterface))]
pub trait LoopLikeOpInterface {
    /// Says how the loop runs, and where its bounds and loop-carried values are.
    fn shape(self, ir: &Ir) -> LoopShape;

    /// Returns the loop's induction variables with their ranges, outermost first.
    ///
    /// Override this only if the shape's control is [`Described`](super::Control::Described). A
    /// conditional loop has none, and neither has a loop whose counter is of a dialect's own type.
    fn dimensions(self, ir: &Ir) -> Dimensions {
        self.shape(ir).dimensions(ir, *self)
    }
}

/// How to split the range of a loop that [describes its own counters](super::Control::Described).
///
/// Without this interface such a loop is never split, peeled or partly unrolled. Other loops do not
/// need it, since their shape says which operands to change.
#[interface(Cuttable)]
pub trait CutOpInterface {
    /// Makes this loop stop when the counter at `dimension` reaches `point`, and makes `rest`, a
    /// copy of this loop, go on from there. Either may then be a zero-trip loop.
    ///
    /// `builder` stands before both loops. `hir_edit::cut_range` builds the new bounds.
    fn cut(self, builder: &mut Builder<'_>, rest: Op, dimension: usize, point: &Bound);

    /// Returns the reason why the loop cannot be cut at `point`, if there is one. Users see the
    /// reason in a remark.
    fn refuse_cut(self, _ir: &Ir, _dimension: usize, _point: &Bound) -> Option<&'static str> {
        None
    }
}

/// How to change a step that is a property of the loop, and not an operand.
///
/// Unrolling uses this where it can. Otherwise it computes the induction variable anew.
#[interface(AdjustableStep)]
pub trait AdjustableStepOpInterface {
    /// Gives the loop's only counter another step.
    fn adjust_step(self, ir: &mut Ir, step: i64);
}
