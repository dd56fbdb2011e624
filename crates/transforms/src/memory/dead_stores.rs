//! `--dead-store-elimination`: erases the stores whose values nothing can read.
//!
//! A walk keeps the *pending* stores, which nothing has read or could have seen so far. One is dead
//! if its own block goes on to overwrite the cell, or to end the life of the buffer. One that only
//! some arms of a conditional overwrite is merged with the stores in those arms:
//!
//! ```text
//! store a, p; if c { store b, p }   =>   store (if c { b } else { a }), p
//! ```

use hir_analysis::{Accessor, Aliases, CallEffects, Object, Place};
use hir_core::interfaces::EffectKind;
use hir_core::limits::recurse;
use hir_core::traits::NoMemoryEffect;
use hir_core::{Block, Builder, Ir, Op, Region, Result};
use hir_pass::{Pass, PassContext, Snapshot};

use super::{allocations, erase_unread_buffer};
use crate::selection::Selection;

/// The most stores that are pending at once. The oldest makes room, and stays.
const MOST_PENDING: usize = 32;

hir_pass::define! {
    /// Erases the stores that are overwritten or never read, and the buffers that are never read.
    pub struct DeadStoreElimination = "dead-store-elimination" {}
}

impl Pass for DeadStoreElimination {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        // Going backwards, a buffer that is only copied into an unread one is found unread too.
        for &op in allocations(ir).iter().rev() {
            if op.is_live(ir) && erase_unread_buffer(ir, op) {
                context.count("buffers erased", 1);
            }
        }

        let mut eliminator = Eliminator {
            aliases: Aliases::new(context.snapshot().get()),
            pending: Vec::new(),
            erased: 0,
        };
        eliminator.visit_regions(ir, ir.root());
        context.count("stores erased", eliminator.erased);
        Ok(())
    }
}

/// A store whose value nothing has read so far.
struct Pending {
    store: Accessor,
    /// The stores to the same cell directly in the arms of the op that is being visited. `None`
    /// once anything else may have written the cell, since the store can then move no further.
    overwrites: Option<Vec<Accessor>>,
}

struct Eliminator<'a> {
    aliases: Aliases<'a>,
    pending: Vec<Pending>,
    erased: u64,
}

impl Eliminator<'_> {
    fn visit_regions(&mut self, ir: &mut Ir, op: Op) {
        for position in 0..op.regions(ir).len() {
            let region = op.region(ir, position);
            let mut next = region.entry(ir);
            while let Some(block) = next {
                self.visit_block(ir, region, block);
                next = block.next(ir);
            }
        }
    }

    fn visit_block(&mut self, ir: &mut Ir, region: Region, block: Block) {
        let is_ordered = !region.is_graph(ir);
        let mut next = block.first_op(ir);
        while let Some(op) = next {
            next = op.next(ir);
            if op.has::<NoMemoryEffect>(ir) && !op.has_regions(ir) {
                continue;
            }
            if let Some(store) = Accessor::of(ir, op)
                && is_ordered
                && *store == op
                && store.is_store(ir)
                && store.is_in_memory(ir)
            {
                self.visit_store(ir, store);
            } else {
                self.visit_other(ir, op);
            }
        }

        // A buffer that does not escape cannot be reached once control has left its region.
        if block.successors(ir).is_empty() {
            self.erase_pending(ir, block, |ir, aliases, store| {
                matches!(aliases.object(ir, Place::Cell(store)), Some(Object::Allocation(buffer))
                    if buffer.region(ir) == Some(region) && !aliases.escapes(ir, buffer))
            });
        }
        self.pending
            .retain(|pending| pending.store.block(ir) != Some(block));
    }

    /// Erases those pending stores of `block` that `is_dead` accepts.
    fn erase_pending(
        &mut self,
        ir: &mut Ir,
        block: Block,
        is_dead: impl Fn(&Ir, &mut Aliases<'_>, Accessor) -> bool,
    ) {
        self.pending.retain(|&Pending { store, .. }| {
            if store.block(ir) != Some(block) || !is_dead(ir, &mut self.aliases, store) {
                return true;
            }
            store.erase(ir);
            self.erased += 1;
            false
        });
    }

    fn visit_store(&mut self, ir: &mut Ir, store: Accessor) {
        if let Some(block) = store.block(ir) {
            self.erase_pending(ir, block, |ir, aliases, earlier| {
                aliases.must_alias(ir, earlier, store)
            });
        }
        let outer_block = store.parent(ir).and_then(|parent| parent.block(ir));
        for pending in &mut self.pending {
            let Some(overwrites) = &mut pending.overwrites else {
                continue;
            };
            if pending.store.block(ir) == outer_block
                && self.aliases.must_alias(ir, pending.store, store)
            {
                overwrites.push(store);
            } else if self
                .aliases
                .may_alias(ir, Place::Cell(pending.store), Place::Cell(store))
            {
                pending.overwrites = None;
            }
        }
        self.add_pending(store);
    }

    fn add_pending(&mut self, store: Accessor) {
        if self.pending.len() == MOST_PENDING {
            self.pending.remove(0);
        }
        self.pending.push(Pending {
            store,
            overwrites: Some(Vec::new()),
        });
    }

    fn visit_other(&mut self, ir: &mut Ir, op: Op) {
        if !self.pending.is_empty() {
            self.apply_effects(ir, op);
        }
        if op.has_regions(ir) {
            recurse(|| self.visit_regions(ir, op));
            self.merge_overwrites(ir, op);
        }
    }

    /// Updates the pending stores for what `op` itself does.
    fn apply_effects(&mut self, ir: &mut Ir, op: Op) {
        let effects = self.aliases.side_effects(ir, op);
        if effects.is_observable() {
            return self.pending.clear();
        }
        for reference in &effects.references {
            self.pending.retain_mut(|pending| {
                let cell = Place::Cell(pending.store);
                if reference.kind == EffectKind::Allocate
                    || !self.aliases.may_alias(ir, cell, reference.place)
                {
                    return true;
                }
                pending.overwrites = None;
                reference.is_write()
            });
        }
        for reference in &effects.references {
            if reference.kind == EffectKind::Free
                && let Some(freed) = self.aliases.object(ir, reference.place)
                && let Some(block) = op.block(ir)
                && is_sure_to_free(ir, op, reference.place)
            {
                self.erase_pending(ir, block, |ir, aliases, store| {
                    aliases.object(ir, Place::Cell(store)) == Some(freed)
                });
            }
        }
    }

    /// Merges each pending store with those that overwrite it in the arms of `op`.
    fn merge_overwrites(&mut self, ir: &mut Ir, op: Op) {
        for pending in &mut self.pending {
            if pending.store.block(ir) != op.block(ir) {
                continue;
            }
            // Once overwritten, the store can move no further, unless it is merged below.
            let mut overwrites = pending
                .overwrites
                .take_if(|stores| !stores.is_empty())
                .unwrap_or_default();
            overwrites.retain(|store| store.is_live(ir));
            let is_plain = |store: &Accessor| {
                matches!(store, Accessor::Element(_))
                    && store.hints(ir).is_empty()
                    && store.cell_type(ir) == pending.store.cell_type(ir)
            };
            if !overwrites.is_empty()
                && overwrites.iter().chain([&pending.store]).all(is_plain)
                && let Some(selection) = Selection::of(ir, op)
            {
                pending.store = merge(ir, pending.store, selection, &overwrites);
                pending.overwrites = Some(Vec::new());
                self.erased += overwrites.len() as u64;
            }
        }
    }
}

/// Whether `op` is sure to free the buffer of `place`: it does nothing else, and has no condition.
fn is_sure_to_free(ir: &Ir, op: Op, place: Place) -> bool {
    op.operands(ir).len() == 1
        && place
            .memref(ir)
            .is_some_and(|memref| hir_analysis::has_only_effect(ir, op, EffectKind::Free, memref))
}

/// Replaces `store`, and the `overwrites` in the arms of `selection`, with one store after the
/// selection. Returns that store.
fn merge(ir: &mut Ir, store: Accessor, selection: Selection, overwrites: &[Accessor]) -> Accessor {
    let op = *selection.branch;
    let mut remaining = overwrites.iter().peekable();
    let results = selection.add_results(ir, &[store.cell_type(ir)], |ir, region| {
        let mut value = store.content(ir);
        while let Some(overwrite) = remaining.next_if(|next| next.parent_region(ir) == Some(region))
        {
            value = overwrite.content(ir);
            overwrite.erase(ir);
        }
        vec![value]
    });

    let container = store.container(ir);
    let location = store.location(ir);
    let mut builder = Builder::after(ir, op);
    builder.set_location(location);
    store.build_store(&mut builder, container, results[0]);
    store.erase(ir);
    let merged = op.next(ir).and_then(|merged| Accessor::of(ir, merged));
    merged.expect("the store was just built")
}
