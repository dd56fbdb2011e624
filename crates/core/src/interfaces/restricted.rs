//! Ops that care where their operands come from.

use hashbrown::HashSet;

use super::AffineValue;
use crate::schema::Flags;
use crate::traits::AffineScope;
use crate::{Builder, Ir, Op, Type, Value, interface};

/// How many values are followed before the answer is "it may be".
const SEARCH_LIMIT: usize = 256;

/// An op that accepts only some definitions for its operands, as affine maps do for dimensions and symbols.
///
/// Moving a definition outwards, or replacing it with one that dominates it, must always be acceptable.
#[interface(Restricted)]
pub trait RestrictedOperands {
    /// Whether the operand at `position` is such an operand. By default, each index is.
    fn is_restricted(self, ir: &Ir, position: usize) -> bool {
        self.operand(ir, position).ty(ir) == Type::INDEX
    }
}

/// How to compute an index in a way that restricted operands accept. `affine` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct AffineOps {
    /// Gives the only result of a map.
    pub apply: fn(&mut Builder<'_>, &AffineValue) -> Value,
}

impl Op {
    /// The op at or around this one whose result is an affine symbol only because that op is pure.
    ///
    /// MLIR then holds the op to staying what it is, so neither it nor what it holds may be restructured.
    pub fn enclosing_symbol(self, ir: &Ir) -> Option<Op> {
        let mut holders = std::iter::once(self)
            .chain(self.ancestors(ir))
            .filter(|op| op.has_regions(ir));
        holders.find(|op| {
            op.results(ir).types(ir).any(|ty| ty == Type::INDEX)
                && op
                    .parent(ir)
                    .is_some_and(|parent| !parent.has::<AffineScope>(ir))
                && op
                    .results(ir)
                    .any(|result| result.ty(ir) == Type::INDEX && result.has_restricted_use(ir))
        })
    }
}

impl Value {
    /// Whether some op may object if this value's definition moved inwards or were replaced with arbitrary
    /// arithmetic, because it uses this value or an index computed from it.
    pub fn has_restricted_use(self, ir: &Ir) -> bool {
        let matters = |value: &Value| value.ty(ir) == Type::INDEX || value.ty(ir).is_shaped();
        let mut pending: Vec<_> = Some(self).filter(matters).into_iter().collect();
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            for operand in value.uses(ir) {
                if seen.len() > SEARCH_LIMIT
                    || operand
                        .op
                        .interface::<Restricted>(ir)
                        .is_some_and(|op| op.is_restricted(ir, operand.position))
                {
                    return true;
                }
                if operand.op.has_flag(ir, Flags::NO_MEMORY_EFFECT)
                    || operand.op.results(ir).types(ir).any(Type::is_shaped)
                {
                    pending.extend(
                        operand
                            .op
                            .results(ir)
                            .filter(matters)
                            .filter(|&result| seen.insert(result)),
                    );
                }
            }
        }
        false
    }
}
