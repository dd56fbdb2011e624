//! What a loop does to memory.
//!
//! A loop's footprint is put together from those of the loops inside it, and its lists are bounded, so
//! the work is linear however deep the nest.

use hashbrown::HashMap;
use hir_analysis::{Aliases, MemoryReference, Place};
use hir_core::interfaces::EffectKind;
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Ir, Name, Op, Value};

const MOST_REFERENCES: usize = 512;
const MOST_MEMREFS: usize = 64;
/// With more touches than this, it is quicker to ask about their memrefs first.
const FEW_TOUCHES: usize = 12;

#[derive(Default)]
pub(super) struct Footprint {
    /// Every touch, unless there are too many.
    precise: Vec<MemoryReference>,
    /// How many there are.
    pub count: usize,
    /// One touch for each memref and way of touching it, unless there are too many.
    coarse: Vec<MemoryReference>,
    /// An op whose touch is in neither list.
    overflow: Option<Op>,
    /// An op that may stop or hang.
    pub observable: Option<Op>,
    /// An op that may hang.
    pub endless: Option<Op>,
    pub is_unknown: bool,
    pub inner_loops: Vec<Op>,
}

/// What tells one coarse touch from another.
fn key(ir: &Ir, reference: &MemoryReference) -> (EffectKind, Option<Value>, Option<Name>, bool) {
    let global = if let Place::Global(name) = reference.place {
        Some(name)
    } else {
        None
    };
    (
        reference.kind,
        reference.place.memref(ir),
        global,
        matches!(reference.place, Place::Buffer(_)),
    )
}

impl Footprint {
    /// What `top` and the ops inside it do. `known` has the footprints of inner loops.
    pub(super) fn of(
        ir: &Ir,
        top: Op,
        aliases: &mut Aliases<'_>,
        known: &HashMap<Op, Footprint>,
    ) -> Self {
        let mut this = Self::default();
        let mut walk = top.walk(ir);
        while let Some(op) = walk.next() {
            let has_regions = op.has_regions(ir);
            if !has_regions && op.has::<NoMemoryEffect>(ir) {
                continue;
            } else if let Some(inner) = has_regions.then(|| known.get(&op)).flatten() {
                this.merge(ir, op, inner);
                walk.skip_contents();
                continue;
            }
            let side_effects = aliases.side_effects(ir, op);
            this.observable = this
                .observable
                .or(side_effects.is_observable().then_some(op));
            this.endless = this.endless.or(side_effects.may_not_end.then_some(op));
            this.is_unknown |= side_effects.is_unknown;
            for &reference in &side_effects.references {
                this.count += 1;
                if this.count <= MOST_REFERENCES {
                    this.precise.push(reference);
                }
                this.add_coarse(ir, reference);
            }
            if !op.has::<RecursiveEffects>(ir) {
                walk.skip_contents();
            }
        }
        this
    }

    fn add_coarse(&mut self, ir: &Ir, reference: MemoryReference) {
        let place = if let Place::Cell(cell) = reference.place {
            Place::Whole(cell.access(ir).memref)
        } else {
            reference.place
        };
        let reference = MemoryReference { place, ..reference };
        let own = key(ir, &reference);
        match self.coarse.iter().any(|known| key(ir, known) == own) {
            false if self.coarse.len() < MOST_MEMREFS => self.coarse.push(reference),
            false => self.overflow = Some(reference.op),
            true => {}
        }
    }

    fn merge(&mut self, ir: &Ir, op: Op, inner: &Self) {
        // Promotion may have erased some of its accesses since.
        let live = inner
            .precise
            .iter()
            .filter(|reference| reference.op.is_live(ir));
        self.count += if inner.is_precise() {
            live.clone().count()
        } else {
            inner.count
        };
        if self.is_precise() {
            self.precise.extend(live.clone());
        }
        let is_still_there = |reference: &&MemoryReference| {
            !inner.is_precise()
                || reference.op.is_live(ir)
                || live
                    .clone()
                    .any(|other| key(ir, other) == key(ir, reference))
        };
        inner
            .coarse
            .iter()
            .filter(is_still_there)
            .for_each(|reference| self.add_coarse(ir, *reference));
        self.overflow = self.overflow.or(inner.overflow);
        self.observable = self.observable.or(inner.observable);
        self.endless = self.endless.or(inner.endless);
        self.is_unknown |= inner.is_unknown;
        self.inner_loops.push(op);
    }

    fn is_precise(&self) -> bool {
        self.count <= MOST_REFERENCES
    }

    /// Every touch, or nothing if there are too many to list.
    pub(super) fn references(&self) -> &[MemoryReference] {
        if self.is_precise() {
            &self.precise
        } else {
            &[]
        }
    }

    /// Touches that cover all that is done, unless there are too many to list.
    pub(super) fn covering(&self) -> Option<&[MemoryReference]> {
        if self.is_precise() {
            Some(&self.precise)
        } else {
            Some(&self.coarse[..]).filter(|_| self.overflow.is_none())
        }
    }

    /// Forgets the touches of ops that have left the loop.
    pub(super) fn retain(&mut self, is_kept: impl Fn(&MemoryReference) -> bool) {
        if self.is_precise() {
            self.precise.retain(is_kept);
            self.count = self.precise.len();
        }
    }

    /// Whether `op`, which is in the loop, gives the same results anywhere later in its iteration, and may be left out.
    pub(super) fn can_delay(
        &self,
        ir: &Ir,
        op: Op,
        aliases: &mut Aliases<'_>,
        queries: &mut u32,
    ) -> bool {
        let side_effects = aliases.side_effects(ir, op);
        let is_steady = |reference: &MemoryReference| {
            reference.kind == EffectKind::Read
                && self
                    .conflict(ir, reference, aliases, queries, &|_, _| false)
                    .is_none()
        };
        !side_effects.is_observable() && side_effects.references.iter().all(is_steady)
    }

    /// Returns an op that conflicts with `reference`, other than accesses to the very same cell.
    /// If there is none, the cell can be promoted.
    pub(super) fn conflict_outside_cell(
        &self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
        queries: &mut u32,
    ) -> Option<Op> {
        let is_same_cell = |aliases: &mut Aliases<'_>, other: &MemoryReference| match (
            reference.place,
            other.place,
        ) {
            (Place::Cell(own), Place::Cell(other)) => aliases.must_alias(ir, own, other),
            _ => false,
        };
        self.conflict(ir, reference, aliases, queries, &is_same_cell)
    }

    /// An op whose order against `reference` may matter, apart from those whose touches `is_exempt` picks.
    pub(super) fn conflict(
        &self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
        queries: &mut u32,
        is_exempt: &dyn Fn(&mut Aliases<'_>, &MemoryReference) -> bool,
    ) -> Option<Op> {
        let matters = |other: &&MemoryReference| {
            other.kind != EffectKind::Allocate && (reference.is_write() || other.is_write())
        };
        if self.count > FEW_TOUCHES {
            let assumed = aliases.assumptions().len();
            let shares_memory = |other: &&MemoryReference| {
                aliases.may_share_memory(ir, reference.place, other.place)
            };
            let sharer = self.overflow.or_else(|| {
                self.coarse
                    .iter()
                    .filter(matters)
                    .find(shares_memory)
                    .map(|other| other.op)
            });
            if sharer.is_none() || !self.is_precise() {
                return sharer;
            }
            aliases.retract_to(assumed);
        }
        for other in self.precise.iter().filter(matters) {
            if aliases.may_share_memory(ir, reference.place, other.place)
                && !is_exempt(aliases, other)
            {
                let Some(left) = queries.checked_sub(1) else {
                    return Some(other.op);
                };
                *queries = left;
                if aliases.may_alias(ir, reference.place, other.place) {
                    return Some(other.op);
                }
            }
        }
        None
    }
}
