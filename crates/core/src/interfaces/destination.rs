//! Ops that write into operands that they are given.

use crate::{Ir, Value, Values, interface};

/// An op in destination-passing style.
///
/// A destination that is a buffer is written in place. Each other destination has a result of the
/// same sizes, in the same order, which is the destination as the op has updated it.
#[interface(DestinationStyle)]
pub trait DestinationStyleOpInterface {
    /// Returns the operands that are written into.
    #[doc(alias = "getDpsInits")]
    fn destinations(self, ir: &Ir) -> Values<'_>;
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
