//! The side effects of one op. Those of a call come from the summary of its callee.

use hir_core::interfaces::{Call, Effect, EffectKind};
use hir_core::traits::NoMemoryEffect;
use hir_core::{Ir, Op, SmallVec};

use crate::{Accessor, Aliases, ModRef, Place, Ranges, Summary};

/// One read, write, allocation or free of some memory by an op.
#[derive(Clone, Copy, Debug)]
pub struct MemoryReference {
    /// The op that makes the reference.
    pub op: Op,
    /// The kind of the reference, which is never an abort.
    pub kind: EffectKind,
    /// The memory that is referenced.
    pub place: Place,
}

impl MemoryReference {
    /// Whether the reference may change the result of a later read, or make that read undefined.
    pub fn is_write(&self) -> bool {
        matches!(self.kind, EffectKind::Write | EffectKind::Free)
    }
}

/// The side effects of an op, without those of the ops in its regions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SideEffects {
    /// The memory references that the op may make.
    pub references: SmallVec<[MemoryReference; 2]>,
    /// Whether the op may abort the program.
    pub may_abort: bool,
    /// Whether the op may fail to terminate.
    pub may_not_end: bool,
    /// Whether nothing is known about the op. It may then abort, fail to terminate, and reference
    /// any memory.
    pub is_unknown: bool,
}

impl SideEffects {
    /// Whether the op may keep the program from going on. Code that may be undefined cannot move
    /// above such an op.
    pub fn is_observable(&self) -> bool {
        self.may_abort || self.may_not_end
    }

    fn add_reference(&mut self, op: Op, kind: EffectKind, place: Place) {
        self.references.push(MemoryReference { op, kind, place });
    }

    fn add_mod_ref(&mut self, op: Op, mod_ref: ModRef, place: Place) {
        if mod_ref.reads {
            self.add_reference(op, EffectKind::Read, place);
        }
        if mod_ref.writes {
            self.add_reference(op, EffectKind::Write, place);
        }
    }

    /// Adds the effects of a call whose callee has `summary`.
    fn add_call(&mut self, ir: &Ir, call: Call, summary: &Summary) {
        let op = *call;
        for (memref, &mod_ref) in call.call_arguments(ir).zip(&summary.arguments) {
            let place = if mod_ref.reaches_whole_buffer {
                Place::Buffer(memref)
            } else {
                Place::Whole(memref)
            };
            self.add_mod_ref(op, mod_ref, place);
        }
        for &(name, mod_ref) in &summary.globals {
            self.add_mod_ref(op, mod_ref, Place::Global(name));
        }
        if summary.reads_anywhere {
            self.add_reference(op, EffectKind::Read, Place::Anywhere);
        }

        // A memref that is returned may be a new allocation.
        for result in op
            .results(ir)
            .filter(|result| !result.ty(ir).is_plain_data())
        {
            self.add_reference(op, EffectKind::Allocate, Place::Whole(result));
        }
        if summary.allocates {
            self.add_reference(op, EffectKind::Allocate, Place::Anywhere);
        }
        self.may_abort = summary.may_abort;
        self.may_not_end = summary.may_not_end;
    }

    /// Adds the effects that `op` declares.
    fn add_declared(&mut self, op: Op, effects: &[Effect]) {
        for effect in effects {
            match (effect.kind, effect.target) {
                (EffectKind::Abort, _) => self.may_abort = true,
                (kind @ EffectKind::Free, Some(memref)) => {
                    self.add_reference(op, kind, Place::Buffer(memref))
                }
                (kind, Some(memref)) => self.add_reference(op, kind, Place::Whole(memref)),
                (kind, None) => self.add_reference(op, kind, Place::Anywhere),
            }
        }
    }

    /// Adds the worst case, for an op about which nothing is known.
    fn add_unknown(&mut self, ir: &Ir, op: Op) {
        let mut read_and_write = |place| {
            self.add_reference(op, EffectKind::Read, place);
            self.add_reference(op, EffectKind::Write, place);
        };
        // The op's regions may use any value in scope, even an allocation that does not escape.
        if op.has_regions(ir) {
            for value in op.walk(ir).flat_map(|inner| inner.operands(ir)) {
                if !value.ty(ir).is_plain_data() {
                    read_and_write(Place::Buffer(value));
                }
            }
        }
        read_and_write(Place::Anywhere);
        self.may_abort = true;
        self.may_not_end = true;
        self.is_unknown = true;
    }
}

impl Aliases<'_> {
    /// Returns the side effects of `op`, without those of the ops in its regions.
    pub fn side_effects(&mut self, ir: &Ir, op: Op) -> SideEffects {
        self.side_effects_given(ir, op, |ranges| ranges.may_not_end(ir, op))
    }

    /// Returns just the memory references among the [side effects](Self::side_effects) of `op`. This
    /// does not try to prove that a loop ends.
    pub fn references(&mut self, ir: &Ir, op: Op) -> SmallVec<[MemoryReference; 2]> {
        self.side_effects_given(ir, op, |_| true).references
    }

    /// Returns the side effects of `op`. If it has regions, `may_not_end` is asked about it.
    #[inline]
    fn side_effects_given(
        &mut self,
        ir: &Ir,
        op: Op,
        may_not_end: impl FnOnce(&mut Ranges) -> bool,
    ) -> SideEffects {
        let mut side_effects = SideEffects::default();
        if op.has::<NoMemoryEffect>(ir) && !op.has_regions(ir) {
            return side_effects;
        }
        // An accessor with a region leaves its reference to the op inside it.
        if !op.has_regions(ir)
            && let Some(access) = Accessor::of(ir, op)
        {
            let kind = if access.is_store(ir) {
                EffectKind::Write
            } else {
                EffectKind::Read
            };
            if access.is_in_memory(ir) {
                side_effects.add_reference(*access, kind, Place::Cell(access));
            }
        } else if let Some(call) = op.interface::<Call>(ir)
            && let Some(calls) = self.calls
            && let Some(summary) = calls.of_call(ir, call)
        {
            side_effects.add_call(ir, call, summary);
        } else if let Some(effects) = op.own_effects(ir)
            && !(op.has_regions(ir) && op.has_undescribed_terminator(ir))
        {
            side_effects.add_declared(op, &effects);
            side_effects.may_not_end = op.has_regions(ir) && may_not_end(&mut self.ranges);
        } else {
            side_effects.add_unknown(ir, op);
        }
        side_effects
    }
}
