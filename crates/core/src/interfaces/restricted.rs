//! Ops that restrict how their operands may be defined.

use hashbrown::HashSet;

use super::AffineValue;
use crate::schema::Flags;
use crate::traits::AffineScope;
use crate::{Builder, Ir, Op, Type, Use, Value, interface};

/// The most values that a search follows. Past this, a restricted use is assumed.
const SEARCH_LIMIT: usize = 256;
/// The arena remembers a search that found nothing among more uses than this.
const MANY_USES: usize = 128;

/// An op that accepts only some definitions for its operands, as affine maps do for dimensions and
/// symbols.
///
/// Moving a definition outwards, or replacing it with one that dominates it, must always be
/// acceptable.
#[interface(Restricted)]
pub trait RestrictedOperands {
    /// Whether the operand at `position` is restricted. By default, every `index` operand is.
    fn is_restricted(self, ir: &Ir, position: usize) -> bool {
        self.operand(ir, position).ty(ir) == Type::INDEX
    }
}

/// The service that builds indices and loops in a way that restricted operands accept. `affine`
/// [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct AffineOps {
    /// Builds the only result of a map.
    pub apply: fn(&mut Builder<'_>, &AffineValue) -> Value,
    /// Whether the value may be a dimension of a map that is applied just before the op.
    pub is_dimension: fn(&Ir, Value, Op) -> bool,
    /// Builds a loop whose counter may be a dimension. The counter goes up by 1, from the greatest
    /// result of the first map to just below the least of the second. The values are the inits. The
    /// loop's body has a block with the arguments, and no terminator yet.
    pub open_loop: fn(&mut Builder<'_>, &AffineValue, &AffineValue, &[Value]) -> Op,
    /// Ends the body of such a loop with the values for the next iteration.
    pub close_loop: fn(&mut Builder<'_>, &[Value]),
    /// Makes the maps of a function take dimensions in place of symbols, where they can.
    pub relax: fn(&mut Ir),
    /// Replaces the ops of a function that restrict their operands with ops that do not.
    pub lower: fn(&mut Ir) -> crate::Result<()>,
}

impl Op {
    /// Returns this op or the nearest ancestor whose result is an affine symbol only because that
    /// op is pure.
    ///
    /// MLIR requires such an op to stay as it is, so neither the op nor its contents may be
    /// restructured.
    pub fn enclosing_symbol(self, ir: &Ir) -> Option<Op> {
        if !ir.may_hold_restricted {
            return None;
        }
        std::iter::once(self)
            .chain(self.ancestors(ir))
            .find(|op| op.has_regions(ir) && op.defines_symbol_by_purity(ir))
    }

    /// Whether the op stands below the top of an affine scope, and has an `index` result with a
    /// restricted use.
    fn defines_symbol_by_purity(self, ir: &Ir) -> bool {
        let is_symbol =
            |result: Value| result.ty(ir) == Type::INDEX && result.has_restricted_use(ir);
        !self.results(ir).is_empty()
            && self
                .parent(ir)
                .is_some_and(|parent| !parent.has::<AffineScope>(ir))
            && self.results(ir).any(is_symbol)
    }
}

impl Value {
    /// Whether a restricted operand may use this value, or an index computed from it. If so, the
    /// value's definition may not move inwards or be replaced with arbitrary arithmetic.
    pub fn has_restricted_use(self, ir: &Ir) -> bool {
        let may_yield_index =
            |value: Value| value.ty(ir) == Type::INDEX || value.ty(ir).is_shaped();
        if !ir.may_hold_restricted || !may_yield_index(self) || ir.is_known_unrestricted(self) {
            return false;
        }

        let mut pending = vec![self];
        let mut seen = HashSet::new();
        let mut use_count = 0;
        while let Some(value) = pending.pop() {
            for Use { op: user, position } in value.uses(ir) {
                use_count += 1;
                if seen.len() > SEARCH_LIMIT {
                    return true;
                }
                if let Some(restricted) = user.interface::<Restricted>(ir)
                    && restricted.is_restricted(ir, position)
                {
                    return true;
                }
                let propagates = user.has_flag(ir, Flags::NO_MEMORY_EFFECT)
                    || user.results(ir).types(ir).any(Type::is_shaped);
                if !propagates {
                    continue;
                }
                for result in user.results(ir) {
                    if may_yield_index(result) && seen.insert(result) {
                        pending.push(result);
                    }
                }
            }
        }
        if use_count > MANY_USES {
            ir.remember_unrestricted(seen.into_iter().chain([self]));
        }
        false
    }
}
