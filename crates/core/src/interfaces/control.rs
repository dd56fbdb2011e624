//! Control flow that no interface describes: ops that may leave their region, and ops that may not be copied.
//!
//! An op that says nothing about itself may be a `break`, a `continue` or a `return`, and may pass its operands to any
//! op around it. An op of a dialect that is not registered comes from MLIR's text, where no op can leave a registered
//! one in that way.

use super::{Call, Conditional, Loop, MemoryEffects, RegionBranch};
use crate::schema::{Flags, Schema};
use crate::{Ir, Op, Region};

impl Schema {
    /// Whether neither its traits nor its fields say what an op of this kind does.
    fn declares_nothing(&self) -> bool {
        let declarations = Flags::NO_MEMORY_EFFECT
            .with(Flags::FIELD_EFFECTS)
            .with(Flags::RECURSIVE_EFFECTS)
            .with(Flags::FALLS_THROUGH)
            .with(Flags::ISOLATED);
        !self.flags.intersects(declarations)
    }

    /// Whether its regions may end with any terminator at all.
    fn takes_any_terminator(&self) -> bool {
        self.flags.contains(Flags::RECURSIVE_EFFECTS) && self.terminator().is_none()
    }

    /// Whether it ends a block with neither a branch nor a plain return.
    fn is_odd_terminator(&self) -> bool {
        self.flags.contains(Flags::TERMINATOR)
            && !self.flags.contains(Flags::RETURN_LIKE)
            && self.successors.is_empty()
    }

    /// Whether an arena must note that it holds such an op. One that holds none is never searched for exits or barriers.
    #[inline]
    pub(crate) fn may_be_unusual(&self) -> bool {
        self.declares_nothing() || self.is_odd_terminator() || self.takes_any_terminator()
    }
}

impl Ir {
    /// Whether ops of this kind say nothing about themselves, through traits, fields or interfaces.
    fn is_silent(&self, schema: &Schema) -> bool {
        let context = self.context();
        schema.declares_nothing()
            && !context.implements::<Call>(schema)
            && !context.implements::<MemoryEffects>(schema)
    }

    /// Whether some op here [may leave its region](Op::may_leave_region). This takes no walk, and may count erased ops.
    fn may_hold_exit(&self) -> bool {
        let context = self.context();
        let kinds = || {
            self.unusual_kinds
                .iter()
                .copied()
                .filter(|&schema| context.has_schema(schema))
        };
        let may_hold_stray = |schema: &Schema| {
            schema.takes_any_terminator()
                && context.implements::<RegionBranch>(schema)
                && !context.implements::<Loop>(schema)
        };
        kinds().any(|schema| self.is_silent(schema))
            || kinds().any(may_hold_stray) && kinds().any(Schema::is_odd_terminator)
    }

    /// Whether some op here may be [convergent](Op::is_convergent). This takes no walk, and may count erased ops.
    pub fn may_hold_convergent(&self) -> bool {
        self.unusual_kinds
            .iter()
            .any(|schema| self.is_silent(schema))
    }
}

impl Op {
    /// Whether it may pass control to somewhere other than the next op, a successor or what its parent describes.
    pub fn may_leave_region(self, ir: &Ir) -> bool {
        if !self.is_registered(ir) {
            return false;
        }
        let is_silent = ir.is_silent(self.schema(ir));
        if !self.has_flag(ir, Flags::TERMINATOR) {
            return is_silent;
        }
        let Some(parent) = self.parent(ir) else {
            return false;
        };
        if !self.successors(ir).is_empty() {
            return false;
        }
        if parent.schema(ir).terminator() == Some(self.schema(ir)) {
            return false;
        }
        if let Some(looping) = parent.interface::<Loop>(ir) {
            return is_silent && !looping.shape(ir).names_terminator(self.schema(ir));
        }
        match parent.interface::<RegionBranch>(ir) {
            Some(branch) => branch.exit_operands(ir, self).is_none(),
            None => is_silent && !self.has_flag(ir, Flags::RETURN_LIKE),
        }
    }

    /// An op inside it that may end it or start its next iteration, with values that its interfaces do not show.
    ///
    /// A conditional is never the target of such an op, though one may pass through it.
    pub fn early_exit(self, ir: &Ir) -> Option<Op> {
        if !ir.may_hold_exit() || self.interface::<Conditional>(ir).is_some() {
            return None;
        }
        self.walk(ir)
            .skip(1)
            .find(|inner| inner.may_leave_region(ir))
    }

    /// Whether one of its own blocks ends with an op that [may leave its region](Self::may_leave_region).
    pub fn has_stray_terminator(self, ir: &Ir) -> bool {
        let blocks = self.regions(ir).flat_map(|region| region.blocks(ir));
        self.schema(ir).takes_any_terminator()
            && blocks
                .filter_map(|block| block.terminator(ir))
                .any(|terminator| terminator.may_leave_region(ir))
    }

    /// Whether all threads may have to meet at the same copy of it, as at a GPU barrier. This does not look into what a call runs.
    pub fn is_convergent(self, ir: &Ir) -> bool {
        let is_plain_terminator = self.is_registered(ir) && self.has_flag(ir, Flags::TERMINATOR);
        ir.is_silent(self.schema(ir)) && !is_plain_terminator
    }
}

impl Region {
    /// Whether a loop or a conditional may be put directly into it, and still be lowered to branches.
    ///
    /// A plain scope that must stay one block, as `memref.alloca_scope` must, takes none.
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
