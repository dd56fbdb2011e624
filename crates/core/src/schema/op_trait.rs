//! How an op trait is defined. The built-in traits are in [`traits`](crate::traits).

use super::{Flags, Schema};
use crate::{Ir, Op, Result};

/// A fact about every op of a kind, with the rules that the verifier checks for those ops.
pub trait OpTrait: 'static {
    #[doc(hidden)]
    const FLAGS: Flags = Flags::NONE;
    #[doc(hidden)]
    const TERMINATOR: Option<fn() -> &'static Schema> = None;
    #[doc(hidden)]
    const COST: Option<u32> = None;
    /// Checks the op, once its operands, results and properties are known to fit its schema.
    const VERIFY: Option<fn(&Ir, Op) -> Result<()>> = None;
    /// Checks where the op stands. For a function or a module, the check is given the stand-in.
    const VERIFY_PLACEMENT: Option<fn(&Ir, Op) -> Result<()>> = None;
}

/// An [`OpTrait`] as data.
#[derive(Clone, Copy)]
pub struct TraitDefinition {
    pub(crate) name: fn() -> &'static str,
    pub(super) id: fn() -> std::any::TypeId,
    pub(super) flags: Flags,
    pub(super) cost: Option<u32>,
    pub(super) terminator: Option<fn() -> &'static Schema>,
    pub(crate) verify: Option<fn(&Ir, Op) -> Result<()>>,
    pub(crate) verify_placement: Option<fn(&Ir, Op) -> Result<()>>,
}

impl TraitDefinition {
    #[doc(hidden)]
    pub const fn of<T: OpTrait>() -> Self {
        Self {
            name: std::any::type_name::<T>,
            id: std::any::TypeId::of::<T>,
            flags: T::FLAGS,
            cost: T::COST,
            terminator: T::TERMINATOR,
            verify: T::VERIFY,
            verify_placement: T::VERIFY_PLACEMENT,
        }
    }

    /// Returns [`Cost`](crate::traits::Cost) for a number that is known only at run time.
    pub const fn of_cost(cost: u32) -> Self {
        Self {
            name: || "Cost",
            cost: Some(cost),
            ..Self::of::<crate::traits::Cost<0>>()
        }
    }

    /// Returns the trait's name, without paths.
    pub fn name(&self) -> String {
        let pieces = (self.name)().split_inclusive(['<', '>', '(', ')', ' ']);
        pieces
            .filter_map(|piece| piece.rsplit("::").next())
            .collect()
    }
}
