//! Control flow that no interface describes: ops that may leave their region, and ops that may not
//! be copied.
//!
//! An *undescribed* op declares nothing about itself. It may be a `break`, a `continue` or a
//! `return`, and may pass its operands to any op around it. Unregistered ops are exempt: they come
//! from MLIR's text, where no op can leave a registered op in that way.
//!
//! An *arena* is the `Ir` of one function or module.

use super::{Call, Conditional, EarlyExit, Loop, MemoryEffects, RegionBranch};
use crate::schema::{Flags, Schema};
use crate::{Ir, Op, Region, Registry};

impl Schema {
    /// Whether neither the traits nor the fields say what an op of this kind does.
    fn declares_nothing(&self) -> bool {
        let declarations = Flags::NO_MEMORY_EFFECT
            .with(Flags::FIELD_EFFECTS)
            .with(Flags::RECURSIVE_EFFECTS)
            .with(Flags::FALLS_THROUGH)
            .with(Flags::ISOLATED);
        !self.flags.intersects(declarations)
    }

    /// Whether the op's regions may end with any terminator at all.
    fn takes_any_terminator(&self) -> bool {
        self.flags.contains(Flags::RECURSIVE_EFFECTS) && self.terminator().is_none()
    }

    /// Whether the op ends a block with neither a branch nor a plain return.
    fn is_custom_terminator(&self) -> bool {
        self.flags.contains(Flags::TERMINATOR)
            && !self.flags.contains(Flags::RETURN_LIKE)
            && self.successors.is_empty()
    }

    /// Whether an arena must record that it holds an op of this kind. An arena without such ops is
    /// never searched for early exits or barriers.
    #[inline]
    pub(crate) fn may_hide_control_flow(&self) -> bool {
        self.declares_nothing() || self.is_custom_terminator() || self.takes_any_terminator()
    }

    /// Whether ops of this kind say nothing about themselves, through traits, fields or interfaces.
    fn is_undescribed(&self, registry: &Registry) -> bool {
        self.declares_nothing()
            && !registry.implements::<Call>(self)
            && !registry.implements::<MemoryEffects>(self)
            && !registry.implements::<EarlyExit>(self)
    }
}

/// What the kinds of op that have been made in an arena may do. Erased ops still count.
#[derive(Clone, Copy, Default)]
pub(crate) struct UndeclaredKinds {
    has_declared_exit: bool,
    has_undescribed: bool,
    /// Whether an undescribed op is registered, and so may leave its region.
    has_registered_undescribed: bool,
    has_custom_terminator: bool,
    /// Whether some op other than a loop has region branches, and takes any terminator.
    has_open_selection: bool,
}

impl UndeclaredKinds {
    /// Records that an op of the kind `schema` has been made.
    #[inline]
    pub(crate) fn note(&mut self, registry: &Registry, schema: &Schema) {
        if schema.may_hide_control_flow() {
            self.note_unusual(registry, schema);
        }
    }

    fn note_unusual(&mut self, registry: &Registry, schema: &Schema) {
        let is_undescribed = schema.is_undescribed(registry);
        self.has_undescribed |= is_undescribed;
        self.has_declared_exit |= registry.implements::<EarlyExit>(schema);
        if registry.has_schema(schema) {
            self.has_registered_undescribed |= is_undescribed;
            self.has_custom_terminator |= schema.is_custom_terminator();
            self.has_open_selection |= schema.takes_any_terminator()
                && registry.implements::<RegionBranch>(schema)
                && !registry.implements::<Loop>(schema);
        }
    }
}

impl Ir {
    /// Whether the arena may hold an [`EarlyExit`]. This needs no walk, and may count erased ops.
    #[inline]
    pub fn may_hold_declared_exit(&self) -> bool {
        self.undeclared_kinds.has_declared_exit
    }

    /// Whether some op in the arena [may leave its region](Op::may_leave_region). This needs no
    /// walk, and may count erased ops.
    #[inline]
    fn may_hold_exit(&self) -> bool {
        let kinds = self.undeclared_kinds;
        kinds.has_registered_undescribed
            || (kinds.has_open_selection && kinds.has_custom_terminator)
    }

    /// Whether some op in the arena may be [convergent](Op::is_convergent). This needs no walk, and
    /// may count erased ops.
    #[inline]
    pub fn may_hold_convergent(&self) -> bool {
        self.undeclared_kinds.has_undescribed
    }
}

impl Op {
    /// Whether the op may pass control to somewhere other than the next op, a successor, or a
    /// target that its parent describes.
    pub fn may_leave_region(self, ir: &Ir) -> bool {
        if !self.is_registered(ir) {
            return false;
        }
        let is_undescribed = self.schema(ir).is_undescribed(ir.context());
        if !self.has_flag(ir, Flags::TERMINATOR) {
            return is_undescribed;
        }
        let Some(parent) = self.parent(ir) else {
            return false;
        };
        if !self.successors(ir).is_empty() {
            return false;
        }
        if self.interface::<EarlyExit>(ir).is_some() {
            return true;
        }
        if parent.schema(ir).terminator() == Some(self.schema(ir)) {
            return false;
        }
        if let Some(looping) = parent.interface::<Loop>(ir) {
            return is_undescribed && !looping.shape(ir).names_terminator(self.schema(ir));
        }
        match parent.interface::<RegionBranch>(ir) {
            Some(branch) => branch.exit_operands(ir, self).is_none(),
            None => is_undescribed && !self.has_flag(ir, Flags::RETURN_LIKE),
        }
    }

    /// Returns a nested op that may end this op or start its next iteration: one of its
    /// [exits](Self::exits), or an [undescribed](Self::undescribed_exit) op.
    ///
    /// A conditional is never the target of an exit, though an exit may pass through it.
    pub fn early_exit(self, ir: &Ir) -> Option<Op> {
        let may_hold_any = ir.may_hold_exit() || ir.may_hold_declared_exit();
        if !may_hold_any || self.interface::<Conditional>(ir).is_some() {
            return None;
        }
        let declared = || self.exits(ir).first().map(|exit| **exit);
        self.undescribed_exit(ir).or_else(declared)
    }

    /// Returns a nested op that is no [`EarlyExit`], but may end this op or start its next
    /// iteration with values that no interface shows. A conditional has none.
    #[inline]
    pub fn undescribed_exit(self, ir: &Ir) -> Option<Op> {
        if ir.may_hold_exit() {
            self.find_undescribed_exit(ir)
        } else {
            None
        }
    }

    fn find_undescribed_exit(self, ir: &Ir) -> Option<Op> {
        if self.interface::<Conditional>(ir).is_some() {
            return None;
        }
        // The walk starts with this op itself, which is skipped.
        let mut inside = self.walk(ir).skip(1);
        inside.find(|inner| inner.is_undescribed_exit(ir))
    }

    fn is_undescribed_exit(self, ir: &Ir) -> bool {
        self.may_leave_region(ir) && self.interface::<EarlyExit>(ir).is_none()
    }

    /// Whether one of the op's own blocks ends with an op that is no [`EarlyExit`], but [may leave
    /// its region](Self::may_leave_region).
    pub fn has_undescribed_terminator(self, ir: &Ir) -> bool {
        let kinds = ir.undeclared_kinds;
        (kinds.has_undescribed || kinds.has_open_selection)
            && self.schema(ir).takes_any_terminator()
            && self
                .regions(ir)
                .flat_map(|region| region.blocks(ir))
                .filter_map(|block| block.terminator(ir))
                .any(|terminator| terminator.is_undescribed_exit(ir))
    }

    /// Whether all threads may have to meet at the same copy of the op, as at a GPU barrier. This
    /// does not look into the callee of a call.
    pub fn is_convergent(self, ir: &Ir) -> bool {
        let is_plain_terminator = self.is_registered(ir) && self.has_flag(ir, Flags::TERMINATOR);
        self.schema(ir).is_undescribed(ir.context()) && !is_plain_terminator
    }
}

impl Region {
    /// Whether a loop or a conditional may be put directly into the region, and still be lowered to
    /// branches.
    ///
    /// This is false for a plain scope that must stay one block, such as `memref.alloca_scope`.
    pub fn takes_control_flow(self, ir: &Ir) -> bool {
        self.parent(ir).is_none_or(|holder| {
            let is_choice =
                holder.interface::<RegionBranch>(ir).is_some() && holder.regions(ir).len() > 1;
            !holder.has_flag(ir, Flags::SINGLE_BLOCK)
                || is_choice
                || holder.interface::<Loop>(ir).is_some()
        })
    }
}
