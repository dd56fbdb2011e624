//! What a loop does to memory.
//!
//! A loop's footprint is put together from those of the loops inside it, and its lists are bounded, so
//! the work is linear however deep the nest.

use hashbrown::HashMap;
use hir_analysis::{Aliases, Place, Touch};
use hir_core::interfaces::EffectKind;
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Ir, Name, Op, Value};

const MOST_TOUCHES: usize = 512;
const MOST_MEMREFS: usize = 64;
/// With more touches than this, it is quicker to ask about their memrefs first.
const FEW_TOUCHES: usize = 12;

#[derive(Default)]
pub(super) struct Footprint {
    /// Every touch, unless there are too many.
    precise: Vec<Touch>,
    /// How many there are.
    pub count: usize,
    /// One touch for each memref and way of touching it, unless there are too many.
    coarse: Vec<Touch>,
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
fn key(ir: &Ir, touch: &Touch) -> (EffectKind, Option<Value>, Option<Name>, bool) {
    let global = if let Place::Global(name) = touch.place { Some(name) } else { None };
    (touch.kind, touch.place.memref(ir), global, matches!(touch.place, Place::Buffer(_)))
}

impl Footprint {
    /// What `top` and the ops inside it do. `known` has the footprints of inner loops.
    pub(super) fn of(ir: &Ir, top: Op, aliases: &mut Aliases<'_>, known: &HashMap<Op, Footprint>) -> Self {
        let (mut this, mut walk) = (Self::default(), top.walk(ir));
        while let Some(op) = walk.next() {
            let has_regions = op.has_regions(ir);
            if !has_regions && op.has::<NoMemoryEffect>(ir) {
                continue;
            } else if let Some(inner) = has_regions.then(|| known.get(&op)).flatten() {
                this.merge(ir, op, inner);
                walk.skip_contents();
                continue;
            }
            let conduct = aliases.conduct(ir, op);
            this.observable = this.observable.or(conduct.is_observable().then_some(op));
            this.endless = this.endless.or(conduct.may_not_end.then_some(op));
            this.is_unknown |= conduct.is_unknown;
            for &touch in &conduct.touches {
                this.count += 1;
                this.precise.extend((this.count <= MOST_TOUCHES).then_some(touch));
                this.add_coarse(ir, touch);
            }
            if !op.has::<RecursiveEffects>(ir) {
                walk.skip_contents();
            }
        }
        this
    }

    fn add_coarse(&mut self, ir: &Ir, touch: Touch) {
        let place =
            if let Place::Cell(cell) = touch.place { Place::Whole(cell.access(ir).memref) } else { touch.place };
        let touch = Touch { place, ..touch };
        let own = key(ir, &touch);
        match self.coarse.iter().any(|known| key(ir, known) == own) {
            false if self.coarse.len() < MOST_MEMREFS => self.coarse.push(touch),
            false => self.overflow = Some(touch.op),
            true => {}
        }
    }

    fn merge(&mut self, ir: &Ir, op: Op, inner: &Self) {
        // Promotion may have erased some of its accesses since.
        let live = inner.precise.iter().filter(|touch| touch.op.is_live(ir));
        self.count += if inner.is_precise() { live.clone().count() } else { inner.count };
        if self.is_precise() {
            self.precise.extend(live.clone());
        }
        let is_still_there = |touch: &&Touch| {
            !inner.is_precise() || touch.op.is_live(ir) || live.clone().any(|other| key(ir, other) == key(ir, touch))
        };
        inner.coarse.iter().filter(is_still_there).for_each(|touch| self.add_coarse(ir, *touch));
        self.overflow = self.overflow.or(inner.overflow);
        self.observable = self.observable.or(inner.observable);
        self.endless = self.endless.or(inner.endless);
        self.is_unknown |= inner.is_unknown;
        self.inner_loops.push(op);
    }

    fn is_precise(&self) -> bool {
        self.count <= MOST_TOUCHES
    }

    /// Every touch, or nothing if there are too many to list.
    pub(super) fn touches(&self) -> &[Touch] {
        if self.is_precise() { &self.precise } else { &[] }
    }

    /// Touches that cover all that is done, unless there are too many to list.
    pub(super) fn covering(&self) -> Option<&[Touch]> {
        if self.is_precise() { Some(&self.precise) } else { Some(&self.coarse[..]).filter(|_| self.overflow.is_none()) }
    }

    /// Forgets the touches of ops that have left the loop.
    pub(super) fn retain(&mut self, is_kept: impl Fn(&Touch) -> bool) {
        if self.is_precise() {
            self.precise.retain(is_kept);
            self.count = self.precise.len();
        }
    }

    /// Whether `op`, which is in the loop, gives the same results anywhere later in its iteration, and may be left out.
    pub(super) fn can_delay(&self, ir: &Ir, op: Op, aliases: &mut Aliases<'_>, queries: &mut u32) -> bool {
        let conduct = aliases.conduct(ir, op);
        let is_steady = |touch: &Touch| {
            touch.kind == EffectKind::Read && self.conflict(ir, touch, aliases, queries, &|_, _| false).is_none()
        };
        !conduct.is_observable() && conduct.touches.iter().all(is_steady)
    }

    /// An op whose order against `touch` may matter, apart from those whose touches `is_exempt` picks.
    pub(super) fn conflict(
        &self,
        ir: &Ir,
        touch: &Touch,
        aliases: &mut Aliases<'_>,
        queries: &mut u32,
        is_exempt: &dyn Fn(&mut Aliases<'_>, &Touch) -> bool,
    ) -> Option<Op> {
        let matters = |other: &&Touch| other.kind != EffectKind::Allocate && (touch.is_write() || other.is_write());
        if self.count > FEW_TOUCHES {
            let assumed = aliases.assumptions().len();
            let shares_memory = |other: &&Touch| aliases.may_share_memory(ir, touch.place, other.place);
            let sharer =
                self.overflow.or_else(|| self.coarse.iter().filter(matters).find(shares_memory).map(|other| other.op));
            if sharer.is_none() || !self.is_precise() {
                return sharer;
            }
            aliases.retract_to(assumed);
        }
        for other in self.precise.iter().filter(matters) {
            if aliases.may_share_memory(ir, touch.place, other.place) && !is_exempt(aliases, other) {
                let Some(left) = queries.checked_sub(1) else { return Some(other.op) };
                *queries = left;
                if aliases.may_alias(ir, touch.place, other.place) {
                    return Some(other.op);
                }
            }
        }
        None
    }
}
