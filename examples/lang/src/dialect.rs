//! The `lang` dialect. It has its own types, arithmetic, memory, conditional, loops and exits, and
//! needs no other dialect but `func`.

mod array;
mod builders;
mod conditional;
mod exits;
mod field;
mod integer;
mod loops;
mod types;

pub use array::{Address, Length, Load, New, Store};
pub use conditional::{If, Yield};
pub use exits::{Break, Continue, Return};
pub use field::{FeltAdd, FeltMul, FromFelt, ToFelt};
use hir_core::prelude::*;
pub use integer::*;
pub use loops::{Condition, Do, For, Foreach, Forever, While};
pub use types::{Array, Bool, Felt, Integer, Long, OwnInteger, PRIME, Residue};

/// Adds the dialect to a context, and no other dialect.
pub fn register(registry: &mut Registry) {
    types::register(registry);
    integer::register_binary_ops(registry);
    register_ops!(registry, Constant, Compare, Select, Cast, Undefined);
    register_ops!(registry, ToFelt, FromFelt, FeltAdd, FeltMul);
    register_ops!(registry, New, Length, Load, Store, Address);
    register_ops!(registry, If, Yield, Break, Continue, Return);
    register_ops!(registry, For, Foreach, Do, Forever, While, Condition);
    builders::register(registry);
}
