//! Moves invariant ops to before their loop.
//!
//! ```text
//! for { a; x = p / q; b }   =>   if runs { x = p / q; for { a; b } }
//! ```
//!
//! An op that cannot be speculated leaves only if the first iteration was sure to reach it with no
//! observable op before it. If the op stood under invariant conditions, it takes them along.

use hir_analysis::{Accessor, Aliases, MemoryReference, Object, Place, Ranges};
use hir_core::interfaces::{Conditional, EffectKind, Loop, LoopLike, RegionBranch};
use hir_core::limits::recurse;
use hir_core::traits::{NoMemoryEffect, Terminator};
use hir_core::{Arithmetic, Block, Ir, Op, Position, Value};

use super::path::{Path, Reach, Reached};
use super::{Footprint, Motion, Refusal, scratch};
use crate::cleanup;
use crate::selection::always_runs_once;

/// The plan for hoisting one op.
struct Hoist {
    /// The path under whose conditions the op runs before the loop, or `None` if it is speculated.
    path: Option<Path>,
    /// If the op allocates a scratch buffer, the op that frees it, which moves to after the loop.
    free: Option<Op>,
    has_memory_references: bool,
}

impl Motion<'_, '_, '_> {
    /// Hoists the loop's invariant ops, and records the accesses that promotion can rely on.
    pub(super) fn hoist(&mut self, ir: &mut Ir) {
        if self.config.enable_hoist {
            cleanup::forward_unchanged_state(ir, self.looping, &self.shape, cleanup::Users::Keep);
        }
        self.reached.clear();
        self.not_hoisted.clear();
        self.unsearched = None;

        let mut reach = Ok(Path::default());
        for position in 0..self.shape.stages.len() {
            if let Ok(path) = &mut reach {
                path.stage = position;
            }
            let block = self.shape.stages[position].region.block(ir);
            self.hoist_from_block(ir, block, &mut reach);
        }
    }

    /// Hoists from `block`, and advances `reach` from the start of the block to its end.
    fn hoist_from_block(&mut self, ir: &mut Ir, block: Block, reach: &mut Reach) {
        let mut next = block.first_op(ir);
        while let Some(op) = next
            && !op.has::<Terminator>(ir)
        {
            next = op.next(ir);
            if self.config.enable_hoist && self.nest.depths.is_fed_from_outside(ir, op, self.depth)
            {
                match self.attempt(|this| this.plan_hoist(ir, op, reach)) {
                    Ok(hoist) => {
                        // The free is about to leave the block too, so the scan must step over it.
                        if let Some(free) = hoist.free
                            && next == Some(free)
                        {
                            next = free.next(ir);
                        }
                        self.apply_hoist(ir, op, hoist);
                        continue;
                    }
                    Err(refusal) if self.context.wants_remarks() => {
                        self.not_hoisted.push((op, refusal));
                    }
                    Err(_) => {}
                }
            }
            self.visit_staying_op(ir, op, reach);
        }
    }

    /// Hoists any invariant parts of `op`, which stays in the loop, and advances `reach` past it.
    #[inline]
    fn visit_staying_op(&mut self, ir: &mut Ir, op: Op, reach: &mut Reach) {
        if let Some(access) = Accessor::of(ir, op) {
            let may_be_promoted =
                !access.is_in_memory(ir) || !self.footprint.references().is_empty();
            if may_be_promoted && let Ok(path) = reach {
                let path = path.clone();
                self.reached.push(Reached { op, path });
            }
        } else if op.has_regions(ir) {
            recurse(|| self.hoist_from_regions(ir, op, reach));
            if reach.is_ok()
                && self.footprint.observable.is_some()
                && let Some(observable) = self.nest.footprint_of(ir, op, self.aliases).observable
            {
                *reach = Err(Refusal::AfterObservable(observable));
            }
        } else if op.has::<NoMemoryEffect>(ir) {
            self.regroup(ir, op);
        } else if reach.is_ok() && self.aliases.side_effects(ir, op).is_observable() {
            *reach = Err(Refusal::AfterObservable(op));
        }
    }

    /// Hoists from the regions of `op`. An inner loop has had its turn, so it is not searched.
    fn hoist_from_regions(&mut self, ir: &mut Ir, op: Op, reach: &Reach) {
        if op.interface::<Loop>(ir).is_some() {
            return;
        }
        let Some(branch) = op.interface::<RegionBranch>(ir) else {
            return;
        };
        let invariant_condition = op
            .interface::<Conditional>(ir)
            .and_then(|conditional| conditional.condition(ir))
            .filter(|&condition| self.is_invariant(ir, condition));

        let is_scope = always_runs_once(ir, branch);
        for region in op.regions(ir).to_vec() {
            let mut inner_reach = reach.clone();
            if let Ok(path) = &mut inner_reach {
                if let Some(condition) = invariant_condition
                    && path.can_extend()
                {
                    let is_then_region = region.position(ir) == 0;
                    path.extend(condition, is_then_region);
                } else if !is_scope {
                    inner_reach = Err(Refusal::Conditional(op));
                }
            }

            // Unreachable blocks are skipped, since an op there may use its own result.
            for block in region.reachable_blocks(ir) {
                self.hoist_from_block(ir, block, &mut inner_reach);
                // Only the entry block is sure to run.
                if inner_reach.is_ok() {
                    inner_reach = Err(Refusal::Conditional(op));
                }
            }
        }
    }

    /// Decides whether and how `op`, whose operands are invariant, can be hoisted.
    fn plan_hoist(&mut self, ir: &Ir, op: Op, reach: &Reach) -> Result<Hoist, Refusal> {
        let footprint = self.nest.footprint_of(ir, op, self.aliases);
        if footprint.is_unknown {
            return Err(Refusal::Unknown);
        }
        if !self.config.may_move(ir, op) {
            return Err(Refusal::Disabled("hoist-calls"));
        }

        if footprint.observable.is_some()
            && let Some(exit) = op.outward_exits(ir).first()
        {
            return Err(Refusal::HoldsExit(**exit));
        }

        let free = self.check_allocations(ir, op, &footprint)?;
        self.check_references(ir, op, &footprint)?;
        if footprint.nonterminating.is_some()
            && let Some(store) = self.store_before(ir, op)
        {
            return Err(Refusal::AfterStore(store));
        }

        let path = if self.should_speculate(ir, op, free, reach) {
            None
        } else {
            let path = reach.clone()?;
            if path.is_conditional() && !self.can_run_conditionally(ir, op) {
                return Err(Refusal::NoPlaceholder);
            }
            self.check_entry(ir, path.stage)?;
            Some(path)
        };
        Ok(Hoist {
            path,
            free,
            has_memory_references: footprint.reference_count > 0,
        })
    }

    /// Whether `op` is harmless and cheap enough to run before the loop unconditionally. `free` is
    /// the op that frees its scratch buffer, if it allocates one.
    fn should_speculate(&mut self, ir: &Ir, op: Op, free: Option<Op>, reach: &Reach) -> bool {
        let is_always_reached = reach.as_ref().is_ok_and(|path| !path.is_conditional());
        let cost = if free.is_none() {
            self.aliases.speculation_cost(ir, op, *self.looping)
        } else if !is_always_reached && scratch::is_small_static_allocation(ir, op) {
            Some(op.schema(ir).cost())
        } else {
            None
        };
        let is_cheap = cost.is_some_and(|cost| cost <= self.config.max_hoist_cost);
        (self.config.enable_speculative_hoist && is_cheap) || op.schema(ir).cost() == 0
    }

    /// Checks that the memory references of `op`, which are in `footprint`, allow it to run once
    /// for all iterations.
    fn check_references(&mut self, ir: &Ir, op: Op, footprint: &Footprint) -> Result<(), Refusal> {
        let Some(references) = footprint.covering() else {
            return Err(Refusal::TooManyAccesses(footprint.reference_count - 1));
        };
        for reference in references {
            if !self.is_allocated_within(ir, reference.place, op)
                && reference.kind != EffectKind::Allocate
            {
                self.check_no_conflict(ir, op, reference)?;
                self.check_idempotent(ir, op, reference, footprint)?;
            }
        }
        Ok(())
    }

    /// Whether `place` lies in a buffer that `op`, or an op inside it, allocates.
    fn is_allocated_within(&mut self, ir: &Ir, place: Place, op: Op) -> bool {
        let Some(Object::Allocation(buffer)) = self.aliases.object(ir, place) else {
            return false;
        };
        buffer
            .defining_op(ir)
            .is_some_and(|allocation| op.contains(ir, allocation))
    }

    /// Checks one reference of `op` against the loop. Memory that `op` reads must not be written
    /// in the loop, and memory that it writes must not be accessed by any other op.
    fn check_no_conflict(
        &mut self,
        ir: &Ir,
        op: Op,
        reference: &MemoryReference,
    ) -> Result<(), Refusal> {
        if reference.is_write() && !self.config.hoist_stores {
            return Err(Refusal::Disabled("hoist-stores"));
        }
        if reference.kind == EffectKind::Free {
            return Err(Refusal::MayAlias(reference.op));
        }

        let is_exempt = |_: &mut Aliases<'_>, other: &MemoryReference| {
            reference.is_write() && op.contains(ir, other.op)
        };
        let queries_left = &mut self.queries_left;
        match self
            .footprint
            .conflict_except(ir, reference, self.aliases, queries_left, &is_exempt)
        {
            Some(other) => Err(Refusal::MayAlias(other)),
            None => Ok(()),
        }
    }

    /// Checks that a read inside `op` cannot see a write of `op` itself, which would make a second
    /// run of `op` differ from the first.
    ///
    /// An address that is computed inside `op` may have been different at the time of the write.
    /// So the read is widened to its whole memref or buffer.
    fn check_idempotent(
        &mut self,
        ir: &Ir,
        op: Op,
        reference: &MemoryReference,
        own_footprint: &Footprint,
    ) -> Result<(), Refusal> {
        let Some(memref) = reference.place.memref(ir) else {
            return Ok(());
        };
        if !op.has_regions(ir) || reference.is_write() {
            return Ok(());
        }

        let is_local = |value: Value| value.is_defined_inside(ir, op);
        let place = if is_local(memref) {
            Place::Buffer(memref)
        } else if let Place::Cell(cell) = reference.place
            && cell.inputs(ir).any(|input| is_local(input.get(ir)))
        {
            Place::Whole(memref)
        } else {
            return Ok(());
        };

        let widened = MemoryReference {
            place,
            ..*reference
        };
        match own_footprint.conflict(ir, &widened, self.aliases, &mut self.queries_left) {
            Some(writer) => Err(Refusal::MayAlias(writer)),
            None => Ok(()),
        }
    }

    /// Returns an op that may write to memory before an iteration reaches `op`. Ops are asked about
    /// in order, so each search goes on where the last one stopped.
    fn store_before(&mut self, ir: &Ir, op: Op) -> Option<Op> {
        if !self.footprint.may_write() {
            return None;
        }
        let unsearched = self.unsearched.get_or_insert_with(|| {
            let stages = self.shape.stages.iter();
            stages.flat_map(|stage| stage.region.walk(ir)).collect()
        });
        let mut is_store = |earlier: Op| {
            let references = self.aliases.references(ir, earlier);
            references.iter().any(MemoryReference::is_write)
        };
        while let Some(&earlier) = unsearched.front()
            && earlier != op
        {
            if earlier.is_live(ir) && is_store(earlier) && self.looping.contains(ir, earlier) {
                return Some(earlier);
            }
            unsearched.pop_front();
        }
        None
    }

    /// Moves `op` before the loop, under a guard if it ran conditionally, and moves the matching
    /// free, if any, after the loop. Updates the footprint and the cached ranges.
    fn apply_hoist(&mut self, ir: &mut Ir, op: Op, hoist: Hoist) {
        self.did(ir, op, "ops hoisted", "hoisted");
        if hoist.has_memory_references {
            self.footprint.retain(|reference| {
                !op.contains(ir, reference.op) && Some(reference.op) != hoist.free
            });
        }

        let mut condition = None;
        if let Some(path) = &hoist.path {
            self.ensure_entry(ir, path.stage);
            condition = path.build_condition(&mut Arithmetic::before(ir, *self.looping));
        }
        self.looping.move_out_of_loop(ir, op);
        if let Some(condition) = condition {
            hir_edit::enclose_with_placeholders(ir, op, condition);
            // A value that is computed from a placeholder may leave its cached range.
            self.aliases.ranges = Ranges::default();
        }

        if let Some(free) = hoist.free {
            free.move_to(ir, Position::after(ir, *self.looping));
        }
    }

    /// Whether `op` can go into a conditional that yields placeholders when it is skipped.
    fn can_run_conditionally(&self, ir: &Ir, op: Op) -> bool {
        // An affine symbol would stop being one if it were the result of a conditional.
        let can_be_skipped = |result: Value| {
            self.nest.has_placeholder(ir, result.ty(ir)) && !result.has_restricted_use(ir)
        };
        hir_edit::require_branches(ir, op).is_ok() && op.results(ir).all(can_be_skipped)
    }
}
