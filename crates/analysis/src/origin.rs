//! Which buffer a memref points into.

use hir_core::interfaces::{EffectKind, Function, GlobalAddress, ViewKind, ViewLike};
use hir_core::{Ir, Name, Op, Value, ValueOrigin};

/// How many views are followed.
pub(crate) const VIEW_LIMIT: usize = 64;

/// What a memref is a view of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// The buffer that an op allocated as this value.
    Allocation(Value),
    /// A global.
    Global(Name),
    /// Whatever the function was given at this position.
    Argument(usize),
    /// Any of those, reached as this value.
    Unknown(Value),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub object: Object,
    /// The nearest result on the way that its op promises to share nothing with its other results.
    pub distinct: Option<(Op, usize)>,
}

/// The source of a value that is a view, and how the two relate.
pub(crate) fn as_view(ir: &Ir, value: Value) -> Option<(Value, ViewKind)> {
    Some(
        value
            .defining_op(ir)?
            .interface::<ViewLike>(ir)?
            .view(ir, value.position(ir)),
    )
}

impl Origin {
    pub(crate) fn of(ir: &Ir, mut memref: Value) -> Self {
        let mut distinct = None;
        let mut is_contained = true;
        for _ in 0..VIEW_LIMIT {
            let Some((source, kind)) = as_view(ir, memref) else {
                break;
            };
            match kind {
                ViewKind::Distinct if is_contained => {
                    distinct = distinct.or(memref.defining_op(ir).zip(Some(memref.position(ir))))
                }
                ViewKind::Buffer => is_contained = false,
                _ => {}
            }
            memref = source;
        }
        let object = match memref.origin(ir) {
            ValueOrigin::Argument(block, position) => {
                let is_of_function = block.is_entry(ir)
                    && block.parent(ir) == Some(ir.root())
                    && ir.root().interface::<Function>(ir).is_some();
                is_of_function.then_some(Object::Argument(position))
            }
            ValueOrigin::Result(op, _) => op
                .interface::<GlobalAddress>(ir)
                .map(|global| Object::Global(global.global_name(ir)))
                .or_else(|| {
                    let mut effects = op.own_effects(ir)?.into_iter();
                    effects
                        .any(|effect| {
                            effect.kind == EffectKind::Allocate && effect.target == Some(memref)
                        })
                        .then_some(Object::Allocation(memref))
                }),
        };
        Self {
            object: object.unwrap_or(Object::Unknown(memref)),
            distinct,
        }
    }
}

impl Object {
    /// What `memref` is a view of.
    pub fn of(ir: &Ir, memref: Value) -> Self {
        Origin::of(ir, memref).object
    }
}
