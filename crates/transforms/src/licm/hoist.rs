//! Moves invariant ops to before their loop.
//!
//! ```text
//! for { a; x = p / q; b }   =>   if runs { x = p / q; for { a; b } }
//! ```
//!
//! An op that is not always safe leaves only if the first iteration was sure to reach it with nothing
//! observable before it. If it stood under conditions that are invariant too, it takes them along.

use hir_analysis::{MemoryReference, Object, Place, Ranges};
use hir_core::interfaces::{Conditional, EffectKind, Loop, LoopLike, MemoryAccess, RegionBranch};
use hir_core::limits::recurse;
use hir_core::traits::{NoMemoryEffect, Terminator};
use hir_core::{Arithmetic, Block, Ir, Op, SmallVec, Term, Value};

use super::{Footprint, Motion, Refusal, scratch};
use crate::guard;
use crate::selection::always_runs_once;

/// How the first iteration gets to a place.
#[derive(Clone, Debug)]
pub(super) struct Path {
    pub stage: usize,
    /// The invariant conditions on the way, each with the outcome that leads there.
    pub conditions: SmallVec<[(Value, bool); 2]>,
}

/// The most conditions that an op takes along.
const MOST_CONDITIONS: usize = 8;

/// A path, or why the first iteration is not sure to take one.
type Reach = Result<Path, Refusal>;

/// A load or a store that the first iteration is sure to reach.
pub(super) struct Reached {
    pub op: Op,
    pub path: Path,
}

impl Path {
    /// Whether all its conditions lead there, unless it has none. A later one is looked at only if those before it hold.
    pub(super) fn condition(&self, build: &mut Arithmetic<'_>) -> Option<Value> {
        let all = self
            .conditions
            .iter()
            .fold(Term::boolean(true), |all, &(condition, holds)| {
                let leads_there = if holds {
                    condition.into()
                } else {
                    build.not(condition)
                };
                build.select(all, leads_there, Term::boolean(false))
            });
        (!self.conditions.is_empty()).then(|| build.value(all))
    }
}

impl Motion<'_, '_, '_> {
    pub(super) fn hoist(&mut self, ir: &mut Ir) {
        let mut reach = Ok(Path {
            stage: 0,
            conditions: SmallVec::new(),
        });
        for (position, stage) in self.shape.stages.clone().into_iter().enumerate() {
            reach = reach.map(|path| Path {
                stage: position,
                ..path
            });
            self.scan(ir, stage.region.block(ir), &mut reach);
        }
    }

    fn scan(&mut self, ir: &mut Ir, block: Block, reach: &mut Reach) {
        let mut next = block.first_op(ir);
        while let Some(op) = next.filter(|op| !op.has::<Terminator>(ir)) {
            next = op.next(ir);
            if self.config.enable_hoist && self.nest.depths.is_fed_from_outside(ir, op, self.depth)
            {
                match self.attempt(|this| this.plan_hoist(ir, op, reach)) {
                    Ok(hoist) => {
                        next = next.and_then(|next| {
                            if hoist.free == Some(next) {
                                next.next(ir)
                            } else {
                                Some(next)
                            }
                        });
                        self.apply_hoist(ir, op, hoist);
                        continue;
                    }
                    Err(refusal) if self.context.wants_remarks() => {
                        self.not_hoisted.push((op, refusal))
                    }
                    Err(_) => {}
                }
            }
            if op.has_regions(ir) {
                recurse(|| self.scan_inside(ir, op, reach));
            } else if op.has::<NoMemoryEffect>(ir) {
                self.regroup(ir, op);
            } else if op.interface::<MemoryAccess>(ir).is_some() {
                if let Ok(path) = reach
                    && !self.footprint.references().is_empty()
                {
                    self.reached.push(Reached {
                        op,
                        path: path.clone(),
                    });
                }
            } else if reach.is_ok() && self.aliases.side_effects(ir, op).is_observable() {
                *reach = Err(Refusal::AfterObservable(op));
            }
        }
    }

    /// An inner loop has had its turn, so only the regions of other ops are searched.
    fn scan_inside(&mut self, ir: &mut Ir, op: Op, reach: &mut Reach) {
        let is_open =
            op.interface::<RegionBranch>(ir).is_some() && op.interface::<Loop>(ir).is_none();
        let is_scope = op
            .interface(ir)
            .is_some_and(|branch| always_runs_once(ir, branch));
        let test = op
            .interface::<Conditional>(ir)
            .and_then(|op| op.condition(ir));
        let test = test.filter(|&test| self.is_invariant(ir, test));
        for region in op.regions(ir).to_vec().into_iter().filter(|_| is_open) {
            let mut inside = match (reach.clone(), test) {
                (Ok(mut path), Some(test)) if path.conditions.len() < MOST_CONDITIONS => {
                    path.conditions.push((test, region.position(ir) == 0));
                    Ok(path)
                }
                (outside, _) if is_scope => outside,
                (outside, _) => outside.and(Err(Refusal::Conditional(op))),
            };
            // In a block that is never reached, an op may use its own result.
            for block in region.reachable_blocks(ir) {
                self.scan(ir, block, &mut inside);
                inside = inside.and(Err(Refusal::Conditional(op)));
            }
        }
        if reach.is_ok()
            && self.footprint.observable.is_some()
            && let Some(observable) = self.nest.footprint_of(ir, op, self.aliases).observable
        {
            *reach = Err(Refusal::AfterObservable(observable));
        }
    }

    fn plan_hoist(&mut self, ir: &Ir, op: Op, reach: &Reach) -> Result<Hoist, Refusal> {
        let footprint = self.nest.footprint_of(ir, op, self.aliases);
        if footprint.is_unknown {
            return Err(Refusal::Unknown);
        } else if !self.config.may_move(ir, op) {
            return Err(Refusal::Disabled("hoist-calls"));
        }
        let free = self.check_allocations(ir, op, &footprint)?;
        for reference in footprint
            .covering()
            .ok_or_else(|| Refusal::TooManyAccesses(footprint.count - 1))?
        {
            let is_private = matches!(self.aliases.object(ir, reference.place), Some(Object::Allocation(buffer)) if buffer.defining_op(ir).is_some_and(|made| op.contains(ir, made)));
            if !is_private && reference.kind != EffectKind::Allocate {
                self.check_reference(ir, op, reference)?;
                self.check_repeatable(ir, op, reference, &footprint)?;
            }
        }
        if let Some(store) = footprint.endless.and_then(|_| self.store_before(ir, op)) {
            return Err(Refusal::AfterStore(store));
        }
        let touches_memory = footprint.count > 0;
        let is_conditional = !reach.as_ref().is_ok_and(|path| path.conditions.is_empty());
        let cost = match free {
            Some(_) => (is_conditional && scratch::is_small(ir, op)).then(|| op.schema(ir).cost()),
            None => self.aliases.speculation_cost(ir, op, *self.looping),
        };
        if self.config.enable_speculative_hoist
            && cost.is_some_and(|cost| cost <= self.config.max_hoist_cost)
            || op.schema(ir).cost() == 0
        {
            return Ok(Hoist {
                path: None,
                free,
                touches_memory,
            });
        }
        let path = reach.clone()?;
        // What an affine map takes as a symbol would stop being one if it came out of a conditional.
        let can_be_skipped =
            |result: Value| guard::has_placeholder(result.ty(ir)) && !result.has_restricted_use(ir);
        let can_be_conditional =
            || guard::require_dialects(ir).is_ok() && op.results(ir).all(can_be_skipped);
        if !path.conditions.is_empty() && !can_be_conditional() {
            return Err(Refusal::NoPlaceholder);
        }
        self.check_entry(ir, path.stage).map(|()| Hoist {
            path: Some(path),
            free,
            touches_memory,
        })
    }

    /// A read needs its memory never to be written in the loop. A write needs that no other op touches it.
    fn check_reference(
        &mut self,
        ir: &Ir,
        op: Op,
        reference: &MemoryReference,
    ) -> Result<(), Refusal> {
        if reference.is_write() && !self.config.hoist_stores {
            return Err(Refusal::Disabled("hoist-stores"));
        } else if reference.kind == EffectKind::Free {
            return Err(Refusal::MayAlias(reference.op));
        }
        let is_own = |_: &mut hir_analysis::Aliases<'_>, other: &MemoryReference| {
            reference.is_write() && op.contains(ir, other.op)
        };
        self.footprint
            .conflict(ir, reference, self.aliases, &mut self.queries, &is_own)
            .map_or(Ok(()), |other| Err(Refusal::MayAlias(other)))
    }

    /// An op with regions may read what it wrote when the values inside it were different. A second run then differs too.
    fn check_repeatable(
        &mut self,
        ir: &Ir,
        op: Op,
        reference: &MemoryReference,
        own: &Footprint,
    ) -> Result<(), Refusal> {
        let Some(memref) = reference.place.memref(ir) else {
            return Ok(());
        };
        if !op.has_regions(ir) || reference.is_write() {
            return Ok(());
        }
        let place = match reference.place {
            _ if memref.is_defined_inside(ir, op) => Place::Buffer(memref),
            Place::Cell(cell)
                if cell
                    .operands(ir)
                    .any(|index| index.is_defined_inside(ir, op)) =>
            {
                Place::Whole(memref)
            }
            _ => return Ok(()),
        };
        let writer = own.conflict(
            ir,
            &MemoryReference {
                place,
                ..*reference
            },
            self.aliases,
            &mut self.queries,
            &|_, _| false,
        );
        writer.map_or(Ok(()), |writer| Err(Refusal::MayAlias(writer)))
    }

    /// An op that may write before an iteration gets to `op`.
    fn store_before(&mut self, ir: &Ir, op: Op) -> Option<Op> {
        self.footprint
            .covering()
            .is_none_or(|references| references.iter().any(MemoryReference::is_write))
            .then_some(())?;
        self.shape.ops_before(ir, op).find(|&other| {
            self.aliases
                .side_effects(ir, other)
                .references
                .iter()
                .any(MemoryReference::is_write)
        })
    }

    fn apply_hoist(
        &mut self,
        ir: &mut Ir,
        op: Op,
        Hoist {
            path,
            free,
            touches_memory,
        }: Hoist,
    ) {
        self.did(ir, op, "ops hoisted", "hoisted");
        if touches_memory {
            self.footprint
                .retain(|reference| !op.contains(ir, reference.op) && Some(reference.op) != free);
        }
        if let Some(path) = &path {
            self.ensure_entry(ir, path.stage);
        }
        let condition =
            path.and_then(|path| path.condition(&mut Arithmetic::before(ir, *self.looping)));
        self.looping.move_out_of_loop(ir, op);
        if let Some(condition) = condition {
            guard::enclose_with_placeholders(ir, op, condition);
            // What is computed from a placeholder may leave its old range.
            self.aliases.ranges = Ranges::default();
        }
        if let Some(free) = free {
            free.move_to(ir, hir_core::Position::after(ir, *self.looping));
        }
    }
}

struct Hoist {
    /// What must hold for it to run before the loop, unless it is safe anywhere.
    path: Option<Path>,
    /// What frees the buffer that it allocates, and goes to after the loop.
    free: Option<Op>,
    touches_memory: bool,
}
