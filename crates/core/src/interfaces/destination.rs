//! Ops that write into operands that they are given.

use super::Loop;
use crate::{Builder, Ir, Value, Values, interface};

/// An op in destination-passing style.
///
/// A destination that is a buffer is written in place. Each other destination has a result of the
/// same sizes, in the same order, which is the destination as the op has updated it. If the op
/// is a parallel loop, the last arguments of its body stand for the destinations.
#[interface(DestinationStyle)]
pub trait DestinationStyleOpInterface {
    /// Returns the operands that are written into.
    #[doc(alias = "getDpsInits")]
    fn destinations(self, ir: &Ir) -> Values<'_>;
}

/// An op through which one iteration of a parallel loop updates a destination of that loop. It
/// stands in a terminator with the trait [`CombinesInParallel`](crate::traits::CombinesInParallel).
///
/// The op has no result, so it must declare a write to the destination. To run it is to set the
/// destination to its updated value.
#[interface(ParallelCombining)]
pub trait ParallelCombiningOpInterface {
    /// Returns the argument of the loop's body that stands for the destination.
    fn updated_destination(self, ir: &Ir) -> Value;

    /// Builds the same update of `destination` outside any parallel loop, and returns the result.
    fn build_update(self, builder: &mut Builder<'_>, destination: Value) -> Value;
}

impl Loop {
    /// Returns the arguments of the body that stand for the destinations, if this is a parallel loop
    /// in destination-passing style.
    pub fn destination_arguments(self, ir: &Ir) -> Option<Values<'_>> {
        let destinations = self.interface::<DestinationStyle>(ir)?.destinations(ir);
        let shape = self.shape(ir);
        if !shape.is_parallel {
            return None;
        }
        let arguments = shape.stages[0].region.arguments(ir);
        let first = arguments.len().checked_sub(destinations.len())?;
        Some(arguments.slice(first..))
    }
}

impl Value {
    /// Returns the destination that this result is an update of.
    #[doc(alias = "getTiedOpOperand")]
    pub fn tied_destination(self, ir: &Ir) -> Option<Value> {
        let op = self.defining_op(ir)?.interface::<DestinationStyle>(ir)?;
        op.destinations(ir)
            .filter(|destination| destination.ty(ir).as_reference().is_none())
            .nth(self.position(ir))
    }
}
