//! Finds the underlying object of a memref, by following views to their source.

use hir_core::interfaces::{EffectKind, Function, GlobalAddress, ViewKind, ViewLike};
use hir_core::{Block, Ir, Name, Op, Value, ValueOrigin};

/// How many views are followed.
pub(crate) const VIEW_LIMIT: usize = 64;

/// The underlying object of a memref: the buffer that the memref is a view of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// The buffer that an op allocated as this value.
    Allocation(Value),
    /// A global.
    Global(Name),
    /// Whatever the function was given at this position.
    Argument(usize),
    /// An object that could be any of the other kinds, and is reached as this value.
    Unknown(Value),
}

/// What following the views behind a memref shows about it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub object: Object,
    /// The nearest view on the way whose op promises that its results share no memory, as that op
    /// and the position of the result.
    pub distinct: Option<(Op, usize)>,
}

/// Returns the source of a value that is a view, and how the two relate.
pub(crate) fn as_view(ir: &Ir, value: Value) -> Option<(Value, ViewKind)> {
    let view = value.defining_op(ir)?.interface::<ViewLike>(ir)?;
    // Beside its view, an op may give that view's offset and sizes.
    if value.ty(ir).is_plain_data() {
        return None;
    }
    Some(view.view(ir, value.position(ir)))
}

/// Whether `op` allocates the buffer `result`.
pub(crate) fn allocates(ir: &Ir, op: Op, result: Value) -> bool {
    // An op with unknown effects is not known to allocate.
    let effects = op.own_effects(ir).unwrap_or_default();
    effects
        .iter()
        .any(|effect| effect.kind == EffectKind::Allocate && effect.target == Some(result))
}

impl Origin {
    pub(crate) fn of(ir: &Ir, mut memref: Value) -> Self {
        let mut distinct = None;
        // Whether every view so far lies within its source.
        let mut is_contained = true;
        for _ in 0..VIEW_LIMIT {
            let Some((source, kind)) = as_view(ir, memref) else {
                break;
            };
            match kind {
                ViewKind::Distinct if is_contained && distinct.is_none() => {
                    distinct = memref.defining_op(ir).map(|op| (op, memref.position(ir)));
                }
                ViewKind::Buffer => is_contained = false,
                _ => {}
            }
            memref = source;
        }
        Self {
            object: Object::defined_as(ir, memref),
            distinct,
        }
    }

    /// Whether the two origins are different results of an op that promises distinct objects.
    pub(crate) fn is_promised_distinct_from(self, other: Self) -> bool {
        let (Some((op, position)), Some((other_op, other_position))) =
            (self.distinct, other.distinct)
        else {
            return false;
        };
        op == other_op && position != other_position
    }
}

impl Object {
    /// Returns the underlying object of `memref`.
    pub fn of(ir: &Ir, memref: Value) -> Self {
        Origin::of(ir, memref).object
    }

    /// Classifies `memref` by its own definition, without following views.
    fn defined_as(ir: &Ir, memref: Value) -> Self {
        let is_function_entry = |block: Block| {
            block.is_entry(ir)
                && block.parent(ir) == Some(ir.root())
                && ir.root().interface::<Function>(ir).is_some()
        };
        match memref.origin(ir) {
            ValueOrigin::Argument(block, position) if is_function_entry(block) => {
                Self::Argument(position)
            }
            ValueOrigin::Result(op, _) if let Some(global) = op.interface::<GlobalAddress>(ir) => {
                Self::Global(global.global_name(ir))
            }
            ValueOrigin::Result(op, _) if allocates(ir, op, memref) => Self::Allocation(memref),
            _ => Self::Unknown(memref),
        }
    }
}
