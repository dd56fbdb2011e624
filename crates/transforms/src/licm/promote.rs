//! Scalar promotion and subset hoisting: keeps a cell in a loop-carried value while a loop runs.
//!
//! ```text
//! for i { t = load p; store f(t), p }
//!   =>   if runs { r = for i (t = load p) { f(t) }; store r, p }
//! ```
//!
//! A cell is an element or a subset. Its container is a buffer, or a tensor or a vector that the
//! loop carries and [treats like a buffer](versions).
//!
//! No store is added to a path that had none: unless the first iteration is sure to store, a flag
//! is carried too, and the final store runs only if the flag is set. Where the cell may not even
//! exist, it is not loaded before the loop either: the loads read memory until the flag is set.

mod apply;
mod hints;
mod plan;
mod thread;
mod versions;

use hashbrown::HashMap;
use hir_analysis::{Accessor, Place};
use hir_core::{Ir, Op, Type, Value};
use versions::{Carried, Versions};

use super::path::Path;
use super::{Motion, Refusal};

/// The accesses to a cell and the ops around them, up to and including the loop. Each maps to
/// whether it is or contains a store to the cell.
type Involved = HashMap<Op, bool>;

/// The plan for promoting one cell.
struct Promotion {
    /// The accesses whose addresses the new load and the new store copy. Their operands are
    /// invariant, and valid wherever the cell is accessed.
    load_model: Accessor,
    store_model: Accessor,
    /// The first load of the cell, whose hints and location the new load takes.
    first_load: Option<Accessor>,
    /// The first store to the cell, whose hints and location the new store takes.
    first_store: Accessor,
    /// How the loop carries the cell's container, unless that is a buffer.
    carried: Option<Carried>,
    /// The loads and the stores of the cell.
    members: HashMap<Op, Accessor>,
    involved: Involved,
    /// The path on which the first iteration is sure to access the cell, if there is one.
    path: Option<Path>,
    first_value: FirstValue,
    /// Whether a flag must record that the loop has stored to the cell.
    needs_flag: bool,
}

/// The source of the value that the cell has until the loop first stores to it.
#[derive(Clone, Copy, PartialEq)]
enum FirstValue {
    /// Nothing reads the value, so a placeholder will do.
    Unused,
    /// One load before the loop reads the value.
    Loaded,
    /// The loads in the loop read the value from memory, as they did before.
    InMemory,
}

impl Motion<'_, '_, '_> {
    /// Tries to promote each cell of a buffer that the loop stores to at an invariant address.
    pub(super) fn promote_in_memory(&mut self, ir: &mut Ir) {
        match self.check_access_count() {
            Ok(()) => self.promote_cells(ir, self.stores_last_first(), None),
            Err(refusal) => self.declined(ir, *self.looping, "nothing is promoted here", &refusal),
        }
    }

    /// Tries to promote the cells of each tensor and vector that the loop carries. A promoted slice
    /// is carried too, and gets its turn.
    pub(super) fn promote_in_carried_values(&mut self, ir: &mut Ir) {
        let is_container = |ty: Type| ty.is_shaped() && ty.as_reference().is_none();
        let cap = self.config.promotion_access_cap;
        let types = self.shape.stages[0].state(ir).types(ir);
        let container_count = types.filter(|&ty| is_container(ty)).count();
        if container_count == 0 {
            return;
        }
        if container_count > cap {
            let refusal = Refusal::TooManyCarried(cap);
            return self.declined(ir, *self.looping, "no subset is hoisted here", &refusal);
        }

        let mut position = 0;
        while let Some(argument) = self.shape.stages[0].state(ir).get(position) {
            position += 1;
            if !is_container(argument.ty(ir)) {
                continue;
            }
            let versions = Versions::of(ir, self.looping, argument, self.config);
            let mut stores = versions.accessors.clone();
            stores.retain(|access| access.is_store(ir));
            stores.reverse();
            self.promote_cells(ir, stores, Some(argument));
            self.read_unwritten_cells_from_init(ir, argument);
        }
    }

    /// Tries to promote the cell of each of the `pending` stores, from the last of them on. If the
    /// cells are not in memory, `argument` is their container as the loop carries it.
    fn promote_cells(&mut self, ir: &mut Ir, mut pending: Vec<Accessor>, argument: Option<Value>) {
        while let Some(store) = pending.pop() {
            if !self.nest.depths.has_address_outside(ir, store, self.depth) {
                continue;
            }
            // Each cell is tried once, for its first store.
            pending.retain(|other| !other.is_same_place(ir, store));

            let plan = |this: &mut Self| match argument {
                Some(argument) => this.plan_in_carried_value(ir, store, argument),
                None => this.plan_in_memory(ir, store),
            };
            match self.attempt(plan) {
                Ok(promotion) => {
                    pending.retain(|other| !promotion.involved.contains_key(&**other));
                    self.apply_promotion(ir, &promotion);
                }
                Err(refusal) if argument.is_some() => {
                    self.declined(ir, *store, "this subset is not hoisted", &refusal)
                }
                Err(refusal) => self.declined(ir, *store, "this cell stays in memory", &refusal),
            }
        }
    }

    /// Makes each read of a cell of `argument` that the loop never writes read the loop's init, so
    /// that the read can be hoisted.
    fn read_unwritten_cells_from_init(&mut self, ir: &mut Ir, argument: Value) {
        let versions = Versions::of(ir, self.looping, argument, self.config);
        let Ok(carried) = versions.carried else {
            return;
        };
        let (stores, loads): (Vec<Accessor>, Vec<Accessor>) = versions
            .accessors
            .iter()
            .partition(|access| access.is_store(ir));
        for load in loads {
            // A read that stayed in the loop would keep the init from being updated in place.
            let will_leave = self.config.enable_hoist
                && self.nest.depths.has_address_outside(ir, load, self.depth)
                && self.reached.iter().any(|reached| reached.op == *load);
            if will_leave
                && stores
                    .iter()
                    .all(|&store| self.aliases.are_disjoint(ir, load, store))
                && let Some(subset) = load.subset(ir)
            {
                subset.container.set(ir, carried.init.get(ir));
            }
        }
    }

    /// Checks that the loop's accesses are within the cap, and that the footprint lists them all.
    fn check_access_count(&self) -> Result<(), Refusal> {
        let cap = self.config.promotion_access_cap;
        let count = self.footprint.reference_count;
        if count > cap || count > self.footprint.references().len() {
            return Err(Refusal::TooManyAccesses(cap.min(count - 1)));
        }
        Ok(())
    }

    /// Returns the loop's stores to single cells, last first.
    fn stores_last_first(&self) -> Vec<Accessor> {
        let mut stores = Vec::new();
        for reference in self.footprint.references().iter().rev() {
            if reference.is_write()
                && let Place::Cell(store) = reference.place
            {
                stores.push(store);
            }
        }
        stores
    }

    fn apply_promotion(&mut self, ir: &mut Ir, promotion: &Promotion) {
        let message = "kept this cell in a carried value";
        self.did(ir, *promotion.first_store, "cells promoted", message);

        let involved = &promotion.involved;
        // A loop around a member is involved too, and still reads its container.
        self.footprint.retain(|reference| {
            !matches!(reference.place, Place::Cell(_)) || !involved.contains_key(&reference.op)
        });
        self.reached
            .retain(|reached| !involved.contains_key(&reached.op));

        if !self.looping.outward_exits(ir).is_empty() {
            // Inner loops gain stores at their exits, which their cached footprints lack.
            self.nest.forget(|inner| involved.contains_key(&inner));
        }
        if let Some(path) = &promotion.path {
            self.ensure_entry(ir, path.stage);
        }
        promotion.apply(ir, *self.looping);
    }
}
