//! The three facts that limit where an op may run: its memory effects, whether it may be undefined,
//! and whether it may fail to terminate.

use smallvec::{SmallVec, smallvec};

use super::{Computation, Control, EarlyExit, Loop, LoopLike, RegionBranch};
use crate::schema::Flags;
use crate::{Ir, Op, Region, Value, interface};

/// A kind of side effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EffectKind {
    /// Reads memory.
    Read,
    /// Writes memory.
    Write,
    /// Makes new memory.
    Allocate,
    /// Ends the life of memory.
    Free,
    /// May keep the next op from running, in a way that can be seen. A failed assertion does, and
    /// so does an early exit.
    Abort,
}

/// One side effect of an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effect {
    /// The kind of effect.
    pub kind: EffectKind,
    /// The memref that is affected. `None` stands for any memory.
    pub target: Option<Value>,
}

/// All the side effects of an op.
pub type Effects = SmallVec<[Effect; 2]>;

/// An op with effects that `#[reads]`, `#[writes]`, `#[allocates]` and `#[frees]` cannot express.
#[interface(MemoryEffects)]
pub trait MemoryEffectOpInterface {
    /// Returns all effects of the op itself. An op that implements this also promises to terminate.
    fn memory_effects(self, ir: &Ir) -> Effects;
}

/// An op that is undefined on some inputs, and can sometimes prove that it will not get those
/// inputs.
#[interface(Speculatable)]
pub trait ConditionallySpeculatable {
    /// Whether the op is defined whatever its operands turn out to be, poison included.
    fn is_always_defined(self, ir: &Ir) -> bool;
}

impl Op {
    /// Returns the op's effects, without those of the ops inside it. `None` means that the op may
    /// do anything.
    pub fn own_effects(self, ir: &Ir) -> Option<Effects> {
        let flags = self.schema(ir).flags;
        if flags.contains(Flags::FIELD_EFFECTS) {
            return Some(self.field_effects(ir));
        }
        if flags.contains(Flags::NO_MEMORY_EFFECT) {
            return Some(Effects::new());
        }
        if flags.contains(Flags::SYNCHRONIZES) {
            return None;
        }
        if let Some(op) = self.interface::<MemoryEffects>(ir) {
            return Some(op.memory_effects(ir));
        }
        if flags.contains(Flags::RECURSIVE_EFFECTS) {
            return Some(self.element_reads(ir));
        }
        self.interface::<EarlyExit>(ir)?;
        Some(smallvec![Effect {
            kind: EffectKind::Abort,
            target: None
        }])
    }

    /// Returns the effect of reading the container, if the op is a loop over its elements.
    fn element_reads(self, ir: &Ir) -> Effects {
        // A loop over elements has a container among its operands, which is quicker to look for.
        if self.operands(ir).types(ir).any(|ty| !ty.is_number())
            && let Some(looping) = self.interface::<Loop>(ir)
            && let Control::Elements(elements) = looping.shape(ir).control
        {
            let target = elements.container.values(ir, self).get(0);
            return smallvec![Effect {
                kind: EffectKind::Read,
                target
            }];
        }
        Effects::new()
    }

    /// Returns the effects that the op's fields declare, and those of synchronizing if it does.
    fn field_effects(self, ir: &Ir) -> Effects {
        let schema = self.schema(ir);
        let mut effects = Effects::new();
        for slot in schema.slots() {
            for &kind in schema.slot(slot).effects {
                for value in schema.slot_values(ir, self, slot) {
                    effects.push(Effect {
                        kind,
                        target: Some(value),
                    });
                }
            }
        }
        if schema.flags.contains(Flags::SYNCHRONIZES) {
            for kind in [EffectKind::Read, EffectKind::Write] {
                effects.push(Effect { kind, target: None });
            }
        }
        effects
    }

    /// Returns the op's effects, including those of the ops inside it. `None` means that the op may
    /// do anything.
    pub fn effects(self, ir: &Ir) -> Option<Effects> {
        let mut all = Effects::new();
        let mut walk = self.walk(ir);
        while let Some(op) = walk.next() {
            all.extend(op.own_effects(ir)?);
            if !op.has_flag(ir, Flags::RECURSIVE_EFFECTS) {
                walk.skip_contents();
            }
        }
        Some(all)
    }

    /// Whether the op itself is undefined on some values of its operands.
    #[inline]
    pub fn may_be_undefined(self, ir: &Ir) -> bool {
        if self.has_flag(ir, Flags::NEVER_UNDEFINED) {
            return false;
        }
        if let Some(op) = self.interface::<Speculatable>(ir) {
            return !op.is_always_defined(ir);
        }
        self.interface::<Computation>(ir)
            .is_none_or(|op| op.expression(ir).may_be_undefined(ir))
    }

    /// Whether the op may fail to terminate, even if each op inside it terminates.
    pub fn may_not_end(self, ir: &Ir) -> bool {
        if let Some(looping) = self.interface::<Loop>(ir) {
            return !looping.is_sure_to_end(ir);
        }
        let has_several_blocks = |region: Region| region.blocks(ir).nth(1).is_some();
        self.own_effects(ir).is_none()
            || self.regions(ir).any(has_several_blocks)
            || self.has_undescribed_terminator(ir)
            || self
                .interface::<RegionBranch>(ir)
                .is_some_and(|branch| branch.has_loop(ir))
    }

    /// Whether the op may be erased if its results are unused. This does not look inside the op's
    /// regions.
    #[inline]
    pub fn is_dispensable(self, ir: &Ir) -> bool {
        let schema = self.schema(ir);
        if schema
            .flags
            .intersects(Flags::TERMINATOR.with(Flags::SYNCHRONIZES))
        {
            return false;
        }
        if schema.flags.contains(Flags::NO_MEMORY_EFFECT) {
            return true;
        }

        let is_harmless =
            |kind: &EffectKind| matches!(kind, EffectKind::Read | EffectKind::Allocate);
        if schema.flags.contains(Flags::FIELD_EFFECTS) {
            return schema
                .slots()
                .flat_map(|slot| schema.slot(slot).effects)
                .all(is_harmless);
        }
        self.own_effects(ir)
            .is_some_and(|effects| effects.iter().all(|effect| is_harmless(&effect.kind)))
    }

    /// Whether the op has no regions, and may be run wherever its operands are available, or not at
    /// all.
    #[inline]
    pub fn is_speculatable(self, ir: &Ir) -> bool {
        self.has_flag(ir, Flags::NO_MEMORY_EFFECT)
            && !self.has_flag(ir, Flags::TERMINATOR)
            && !self.has_regions(ir)
            && !self.may_be_undefined(ir)
            && !self.may_pair_unequal_tensors(ir)
    }

    /// Whether the op is elementwise on tensors whose sizes may differ. Compiled code then reads past
    /// the end of one.
    #[inline]
    fn may_pair_unequal_tensors(self, ir: &Ir) -> bool {
        let mut tensors = self
            .operands(ir)
            .filter(|operand| operand.ty(ir).is_tensor());
        let Some(first) = tensors.next() else {
            return false;
        };
        let is_dynamic = |tensor: Value| tensor.ty(ir).element_count().is_none();
        self.is_elementwise(ir)
            && tensors.any(|other| other != first && (is_dynamic(first) || is_dynamic(other)))
    }
}
