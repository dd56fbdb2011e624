//! How a dialect gives `--canonicalize` the patterns for its ops.

use crate::{Ir, Op, interface};

/// An op with patterns of its own, which `--canonicalize` applies.
#[interface(Canonicalizable)]
pub trait Canonicalize {
    /// Rewrites the op into something simpler and returns `true`, or changes nothing and returns
    /// `false`.
    fn canonicalize(self, ir: &mut Ir) -> bool;
}

/// Implements [`crate::rewrite::Canonicalize`] for the ops of each row, which tries the row's
/// patterns in order: `canonicalize_with! { Add, Sub: cancel, reorder; }`.
///
/// A pattern takes `(&mut Ir, op)`, and returns whether it changed anything. None is tried on an op
/// that [may be in a cycle](Op::may_be_in_cycle).
#[macro_export]
macro_rules! canonicalize_with {
    ($($($name:ty),+: $($pattern:path),+;)*) => {
        $($crate::canonicalize_with!(@row [$($name),+] [$($pattern),+]);)*
    };
    (@row [$($name:ty),+] $patterns:tt) => {
        $($crate::canonicalize_with!(@op $name, $patterns);)+
    };
    (@op $name:ty, [$($pattern:path),+]) => {
        impl $crate::rewrite::Canonicalize for $name {
            fn canonicalize(self, ir: &mut $crate::Ir) -> bool {
                !self.may_be_in_cycle(ir) && ($($pattern(ir, self))||+)
            }
        }
    };
}

impl Op {
    /// Whether the op may use its own result, as an op in a graph region or an unreachable block
    /// may. A pattern that follows definitions from there might never end.
    pub fn may_be_in_cycle(self, ir: &Ir) -> bool {
        let Some(result) = self.results(ir).get(0) else {
            return false;
        };
        self.parent_region(ir)
            .is_none_or(|region| region.is_graph(ir))
            || self.operands(ir).any(|operand| operand == result)
    }

    /// Replaces the op with `replacement`, which has the same results and gets the op's attributes.
    pub fn replace_with_op(self, ir: &mut Ir, replacement: Op) {
        replacement.inherit_attributes(ir, self);
        let results = replacement.results(ir).to_vec();
        self.replace_with(ir, &results);
    }
}
