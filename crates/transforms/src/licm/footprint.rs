//! The footprint of a loop: its memory references and its other side effects.
//!
//! A loop's footprint is put together from those of the loops inside it, and its lists are bounded,
//! so the work is linear however deep the nest is.

use hashbrown::HashMap;
use hir_analysis::{Aliases, MemoryReference, Place};
use hir_core::interfaces::EffectKind;
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Ir, Name, Op, SmallVec, Value};

use super::Refusal;
use crate::indivisible::reads_tensor;

/// The longest that the precise list of references may be.
const MOST_PRECISE_REFERENCES: usize = 512;
/// The longest that the coarse list of references may be.
const MOST_COARSE_REFERENCES: usize = 64;
/// With more references than this, it is quicker to search the coarse list first.
const FEW_REFERENCES: usize = 12;

/// Code leaves at most this many loops one by one. Each may add a guard, so the output for a taller
/// nest could be too deep to be read again.
const MOST_LEVELS: u32 = 64;

/// The side effects of an op and of all the ops inside it.
#[derive(Default)]
pub(super) struct Footprint {
    /// Every memory reference. The list is incomplete unless [`Self::is_precise`] holds.
    precise: SmallVec<[MemoryReference; 4]>,
    /// The number of memory references, whether or not they are listed.
    pub reference_count: usize,
    /// One reference for each [`CoarseKey`], with a cell widened to its whole memref.
    coarse: SmallVec<[MemoryReference; 2]>,
    /// An op with a reference that did not fit in the coarse list.
    overflow: Option<Op>,
    /// The first op that may abort or fail to terminate.
    pub observable: Option<Op>,
    /// The first op that may fail to terminate.
    pub nonterminating: Option<Op>,
    /// Whether some op has unknown effects.
    pub is_unknown: bool,
    /// The loops whose footprints were merged into this one.
    pub inner_loops: SmallVec<[Op; 2]>,
    /// How many levels of loops were inside before any code moved.
    pub height: u32,
}

/// The parts of a memory reference that distinguish the entries of the coarse list.
#[derive(PartialEq)]
struct CoarseKey {
    kind: EffectKind,
    memref: Option<Value>,
    global: Option<Name>,
    /// Whether the reference is to the memref's underlying buffer.
    is_buffer: bool,
}

impl CoarseKey {
    fn of(ir: &Ir, reference: &MemoryReference) -> Self {
        let global = match reference.place {
            Place::Global(name) => Some(name),
            _ => None,
        };
        Self {
            kind: reference.kind,
            memref: reference.place.memref(ir),
            global,
            is_buffer: matches!(reference.place, Place::Buffer(_)),
        }
    }
}

impl Footprint {
    /// Computes the footprint of `top`. An inner loop that is in `known` is not walked again.
    pub(super) fn of(
        ir: &Ir,
        top: Op,
        aliases: &mut Aliases<'_>,
        known: &HashMap<Op, Footprint>,
    ) -> Self {
        let mut footprint = Self::default();
        let mut walk = top.walk(ir);
        while let Some(op) = walk.next() {
            let has_regions = op.has_regions(ir);
            if !has_regions && op.has::<NoMemoryEffect>(ir) {
                continue;
            }
            if has_regions && let Some(inner) = known.get(&op) {
                footprint.add_inner_loop(ir, op, inner);
                walk.skip_contents();
                continue;
            }

            footprint.add_op(ir, op, aliases);
            if !op.has::<RecursiveEffects>(ir) {
                walk.skip_contents();
            }
        }
        footprint
    }

    /// Adds the side effects of `op`, without those of the ops inside it.
    fn add_op(&mut self, ir: &Ir, op: Op, aliases: &mut Aliases<'_>) {
        let side_effects = aliases.side_effects(ir, op);
        if side_effects.is_observable() {
            self.observable.get_or_insert(op);
        }
        if side_effects.may_not_end {
            self.nonterminating.get_or_insert(op);
        }
        self.is_unknown |= side_effects.is_unknown;

        for &reference in &side_effects.references {
            self.reference_count += 1;
            if self.is_precise() {
                self.precise.push(reference);
            }
            self.add_coarse(ir, reference);
        }
    }

    fn add_coarse(&mut self, ir: &Ir, reference: MemoryReference) {
        let place = reference.place.widened(ir);
        let reference = MemoryReference { place, ..reference };
        let key = CoarseKey::of(ir, &reference);
        if self
            .coarse
            .iter()
            .any(|listed| CoarseKey::of(ir, listed) == key)
        {
            return;
        }

        if self.coarse.len() < MOST_COARSE_REFERENCES {
            self.coarse.push(reference);
        } else {
            self.overflow = Some(reference.op);
        }
    }

    /// Merges in `inner`, which is the footprint of the loop `op`.
    fn add_inner_loop(&mut self, ir: &Ir, op: Op, inner: &Self) {
        // Promotion may have erased some of the inner loop's accesses since they were listed.
        let live = inner
            .precise
            .iter()
            .filter(|reference| reference.op.is_live(ir));
        self.reference_count += if inner.is_precise() {
            live.clone().count()
        } else {
            inner.reference_count
        };
        if self.is_precise() {
            self.precise.extend(live.clone().copied());
        }

        for reference in &inner.coarse {
            let has_same_key = |other| CoarseKey::of(ir, other) == CoarseKey::of(ir, reference);
            let may_cover_live_reference =
                !inner.is_precise() || reference.op.is_live(ir) || live.clone().any(has_same_key);
            if may_cover_live_reference {
                self.add_coarse(ir, *reference);
            }
        }

        self.overflow = self.overflow.or(inner.overflow);
        self.observable = self.observable.or(inner.observable);
        self.nonterminating = self.nonterminating.or(inner.nonterminating);
        self.is_unknown |= inner.is_unknown;
        self.inner_loops.push(op);
        self.height = self.height.max(inner.height + 1);
    }

    /// Returns the reason to leave the loop alone, if it holds too many levels of loops.
    pub(super) fn too_tall(&self) -> Option<Refusal> {
        (self.height >= MOST_LEVELS).then_some(Refusal::TooTall(MOST_LEVELS))
    }

    /// Whether the precise list holds every reference.
    pub(super) fn is_precise(&self) -> bool {
        self.reference_count <= MOST_PRECISE_REFERENCES
    }

    /// Returns every memory reference, or none at all if there are too many to list.
    pub(super) fn references(&self) -> &[MemoryReference] {
        if self.is_precise() {
            &self.precise
        } else {
            &[]
        }
    }

    /// Returns the most precise list that covers every reference, or `None` if neither list does.
    pub(super) fn covering(&self) -> Option<&[MemoryReference]> {
        if self.is_precise() {
            Some(&self.precise)
        } else if self.overflow.is_none() {
            Some(&self.coarse)
        } else {
            None
        }
    }

    /// Whether some reference may be a write.
    pub(super) fn may_write(&self) -> bool {
        self.covering()
            .is_none_or(|references| references.iter().any(MemoryReference::is_write))
    }

    /// Whether some reference may be an allocation.
    pub(super) fn may_allocate(&self) -> bool {
        let is_allocation = |reference: &MemoryReference| reference.kind == EffectKind::Allocate;
        self.covering()
            .is_none_or(|references| references.iter().any(is_allocation))
    }

    /// Forgets the references that `is_kept` rejects, because their ops have left the loop.
    pub(super) fn retain(&mut self, is_kept: impl Fn(&MemoryReference) -> bool) {
        if self.is_precise() {
            self.precise.retain(|reference| is_kept(reference));
            self.reference_count = self.precise.len();
        }
    }

    /// Whether `op`, which is in the loop, may be skipped, and gives the same results at any later
    /// point of its iteration.
    pub(super) fn can_delay(
        &self,
        ir: &Ir,
        op: Op,
        aliases: &mut Aliases<'_>,
        queries_left: &mut u32,
    ) -> bool {
        if reads_tensor(ir, op) && self.may_write() {
            return false;
        }
        op.walk(ir).all(|inner| {
            let side_effects = aliases.side_effects(ir, inner);
            let is_unclobbered_read = |reference: &MemoryReference| {
                reference.kind == EffectKind::Read
                    && self
                        .conflict(ir, reference, aliases, queries_left)
                        .is_none()
            };
            !side_effects.is_observable() && side_effects.references.iter().all(is_unclobbered_read)
        })
    }

    /// Returns an op that conflicts with `reference`: the two may alias, and at least one writes.
    ///
    /// Each precise alias query counts against `queries_left`. Once none is left, any two
    /// references that may share memory are taken to alias.
    pub(super) fn conflict(
        &self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
        queries_left: &mut u32,
    ) -> Option<Op> {
        self.conflict_except(ir, reference, aliases, queries_left, &|_, _| false)
    }

    /// Returns an op that conflicts with `reference`, other than accesses to the very same cell.
    /// If there is none, the cell can be promoted.
    pub(super) fn conflict_outside_cell(
        &self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
        queries_left: &mut u32,
    ) -> Option<Op> {
        let is_same_cell = |aliases: &mut Aliases<'_>, other: &MemoryReference| {
            let (Place::Cell(own), Place::Cell(other)) = (reference.place, other.place) else {
                return false;
            };
            aliases.must_alias(ir, own, other)
        };
        self.conflict_except(ir, reference, aliases, queries_left, &is_same_cell)
    }

    /// Like [`Self::conflict`], but ignores the precise references that `is_exempt` accepts.
    pub(super) fn conflict_except(
        &self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
        queries_left: &mut u32,
        is_exempt: &dyn Fn(&mut Aliases<'_>, &MemoryReference) -> bool,
    ) -> Option<Op> {
        let memory = reference.place.widened(ir);
        if self.reference_count > FEW_REFERENCES {
            let assumption_count = aliases.assumptions().len();
            let coarse_conflict = self.coarse_conflict(ir, reference, aliases);
            if coarse_conflict.is_none() || !self.is_precise() {
                return coarse_conflict;
            }
            aliases.retract_to(assumption_count);
        }

        for other in &self.precise {
            let is_candidate = order_matters(reference, other)
                && aliases.may_share_memory(ir, memory, other.place)
                && !is_exempt(aliases, other);
            if !is_candidate {
                continue;
            }
            if *queries_left == 0 {
                return Some(other.op);
            }
            *queries_left -= 1;
            if aliases.may_overlap(ir, reference.place, other.place) {
                return Some(other.op);
            }
        }
        None
    }

    /// Returns an op that may conflict with `reference`, judging by whole memrefs alone.
    fn coarse_conflict(
        &self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
    ) -> Option<Op> {
        if self.overflow.is_some() {
            return self.overflow;
        }
        let conflict = self.coarse.iter().find(|other| {
            order_matters(reference, other)
                && aliases.may_share_memory(ir, reference.place, other.place)
        })?;
        Some(conflict.op)
    }
}

/// Whether `reference` would have to keep its order against `other` if the two aliased.
fn order_matters(reference: &MemoryReference, other: &MemoryReference) -> bool {
    other.kind != EffectKind::Allocate && (reference.is_write() || other.is_write())
}
