//! The three things that can make it matter where an op runs: what it does to memory, whether it may be
//! undefined, and whether it may not end.

use smallvec::SmallVec;

use super::{Computation, Loop, LoopLike};
use crate::schema::Flags;
use crate::{Ir, Op, Value, interface};

/// A way to affect the world.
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
    /// May stop the program in a way that can be seen, as a failed assertion does.
    Abort,
}

/// One thing that an op does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effect {
    /// What it does.
    pub kind: EffectKind,
    /// The memref that it does that to. `None` stands for any memory.
    pub target: Option<Value>,
}

/// All that an op does.
pub type Effects = SmallVec<[Effect; 2]>;

/// Effects that `#[reads]`, `#[writes]`, `#[allocates]` and `#[frees]` cannot express.
#[interface(MemoryEffects)]
pub trait MemoryEffectOpInterface {
    /// Everything that the op itself does. By implementing this, it also promises to end.
    fn memory_effects(self, ir: &Ir) -> Effects;
}

/// For an op that is undefined on some inputs, and can sometimes tell that it will not get those.
#[interface(Speculatable)]
pub trait ConditionallySpeculatable {
    /// Whether the op is defined whatever its operands turn out to be, poison included.
    fn is_always_defined(self, ir: &Ir) -> bool;
}

impl Op {
    /// What the op does, apart from the ops inside it. `None` means that it may do anything.
    pub fn own_effects(self, ir: &Ir) -> Option<Effects> {
        let schema = self.schema(ir);
        if schema.flags.contains(Flags::FIELD_EFFECTS) {
            let mut effects = Effects::new();
            for slot in schema.slots() {
                for &kind in schema.slot(slot).effects {
                    schema.slot_values(ir, self, slot).for_each(|value| {
                        effects.push(Effect {
                            kind,
                            target: Some(value),
                        })
                    });
                }
            }
            if schema.flags.contains(Flags::SYNCHRONIZES) {
                effects.extend(
                    [EffectKind::Read, EffectKind::Write].map(|kind| Effect { kind, target: None }),
                );
            }
            return Some(effects);
        }
        if schema.flags.contains(Flags::NO_MEMORY_EFFECT) {
            return Some(Effects::new());
        } else if schema.flags.contains(Flags::SYNCHRONIZES) {
            return None;
        }
        let declared = self
            .interface::<MemoryEffects>(ir)
            .map(|op| op.memory_effects(ir));
        declared.or_else(|| {
            schema
                .flags
                .contains(Flags::RECURSIVE_EFFECTS)
                .then(Effects::new)
        })
    }

    /// What the op does, with the ops inside it. `None` means that it may do anything.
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
        !self.has_flag(ir, Flags::NEVER_UNDEFINED)
            && match self.interface::<Speculatable>(ir) {
                Some(op) => !op.is_always_defined(ir),
                None => self
                    .interface::<Computation>(ir)
                    .is_none_or(|op| op.expression(ir).may_be_undefined(ir)),
            }
    }

    /// Whether control may never get past the op, even if it gets past each op inside it.
    pub fn may_not_end(self, ir: &Ir) -> bool {
        match self.interface::<Loop>(ir) {
            Some(looping) => !looping.is_sure_to_end(ir),
            None => {
                self.own_effects(ir).is_none()
                    || self
                        .regions(ir)
                        .any(|region| region.blocks(ir).nth(1).is_some())
                    || self.has_stray_terminator(ir)
                    || self
                        .interface::<super::RegionBranch>(ir)
                        .is_some_and(|branch| branch.has_loop(ir))
            }
        }
    }

    /// Whether the op holds no regions, and may be run anywhere that its operands exist, or not at all.
    #[inline]
    pub fn is_speculatable(self, ir: &Ir) -> bool {
        self.has_flag(ir, Flags::NO_MEMORY_EFFECT)
            && !self.has_flag(ir, Flags::TERMINATOR)
            && !self.has_regions(ir)
            && !self.may_be_undefined(ir)
    }
}
