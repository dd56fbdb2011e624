//! Keeps a memory cell in a carried value while a loop runs.
//!
//! ```text
//! for i { t = load p; store f(t), p }   =>   if runs { r = for i (t = load p) { f(t) }; store r, p }
//! ```
//!
//! No store is added to a path that had none: unless the first iteration is sure to store, a flag is
//! carried too, and the last store goes behind it. Where the cell may not even exist, it is not loaded before the loop
//! either: the loads read memory until that flag is set.

use hashbrown::HashMap;
use hir_analysis::{MemoryReference, Place};
use hir_core::affine::AffineMap;
use hir_core::interfaces::{EffectKind, Loop, LoopLike, MemoryAccess};
use hir_core::limits::recurse;
use hir_core::{Arithmetic, Attr, Block, Builder, Ir, Name, Op, Term, Type, Value};

use super::hoist::Path;
use super::{Motion, Refusal};
use crate::guard;
use crate::selection::Selection;

struct Promotion {
    /// The access whose address the new ones take. Its operands are invariant, and valid wherever the cell is accessed.
    model: MemoryAccess,
    /// The first load and the first store of the cell, whose hints and locations the new ones take.
    first_load: Option<MemoryAccess>,
    first_store: MemoryAccess,
    /// The accesses and the ops around them, each with whether it is or holds a store.
    involved: HashMap<Op, bool>,
    /// What must hold for the first iteration to reach the cell, if it is sure to then.
    path: Option<Path>,
    first_value: FirstValue,
    needs_flag: bool,
}

/// Where the value comes from that the cell has until the loop stores to it.
#[derive(Clone, Copy, PartialEq)]
enum FirstValue {
    /// Nothing reads it.
    Unused,
    /// One load before the loop.
    Loaded,
    /// The loads in the loop.
    InMemory,
}

fn is_store(ir: &Ir, op: MemoryAccess) -> bool {
    op.access(ir).stored.is_some()
}

/// The type of what `store` writes.
fn cell_type(ir: &Ir, store: MemoryAccess) -> Type {
    store
        .access(ir)
        .stored
        .expect("a cell is promoted for a store")
        .ty(ir)
}

/// What an access says beside its address: its alignment, whether it is `nontemporal`, and any attributes.
fn hints(ir: &Ir, op: MemoryAccess) -> Vec<(Name, Attr)> {
    let schema = op.schema(ir);
    let mut hints = op.attributes(ir).to_vec();
    for (position, (property, &value)) in schema
        .properties
        .iter()
        .zip(op.stored_properties(ir))
        .enumerate()
    {
        if let Some(value) = value
            && value.to::<AffineMap<'_>>().is_none()
            && schema.segments.map(usize::from) != Some(position)
        {
            hints.push((property.name.into(), value));
        }
    }
    hints
}

/// Gives `new` the hints and the location of `original`, for which it stands in.
fn stand_in(ir: &mut Ir, new: Op, original: MemoryAccess) {
    for (name, value) in hints(ir, original) {
        new.set_attribute(ir, &name.text(), Some(value));
    }
    new.set_location(ir, original.location(ir));
}

impl Motion<'_, '_, '_> {
    pub(super) fn promote(&mut self, ir: &mut Ir) {
        if self.footprint.count
            > self
                .config
                .promotion_access_cap
                .min(self.footprint.references().len())
        {
            let most = self
                .config
                .promotion_access_cap
                .min(self.footprint.count - 1);
            return self.declined(
                ir,
                *self.looping,
                "nothing is promoted here",
                &Refusal::TooManyAccesses(most),
            );
        }
        let stores = self
            .footprint
            .references()
            .iter()
            .filter(|reference| reference.is_write());
        let mut pending: Vec<_> = stores
            .rev()
            .filter_map(|reference| {
                if let Place::Cell(store) = reference.place {
                    Some(store)
                } else {
                    None
                }
            })
            .collect();
        while let Some(store) = pending.pop() {
            if !self.nest.depths.has_address_outside(ir, store, self.depth) {
                continue;
            }
            let access = store.access(ir);
            pending.retain(|other| !other.access(ir).is_same_place(&access));
            match self.attempt(|this| this.plan_promotion(ir, store)) {
                Ok(promotion) => {
                    pending.retain(|other| !promotion.involved.contains_key(&**other));
                    self.apply_promotion(ir, promotion);
                }
                Err(refusal) => self.declined(ir, *store, "this cell stays in memory", &refusal),
            }
        }
    }

    /// The accesses to the cell that `store` writes, if nothing else in the loop may touch it.
    fn members(&mut self, ir: &Ir, store: MemoryAccess) -> Result<Vec<MemoryAccess>, Refusal> {
        let reference = MemoryReference {
            op: *store,
            kind: EffectKind::Write,
            place: Place::Cell(store),
        };
        let conflict =
            self.footprint
                .conflict_outside_cell(ir, &reference, self.aliases, &mut self.queries);
        if let Some(other) = conflict {
            return Err(Refusal::MayAlias(other));
        }
        let mut members = Vec::new();
        for other in self.footprint.references() {
            if let Place::Cell(access) = other.place
                && self.aliases.must_alias(ir, store, access)
            {
                members.push(access);
            }
        }
        Ok(members)
    }

    /// A member that shows the cell to exist: the first iteration reaches it, under conditions that all the others are
    /// under too. A store is better than a load.
    fn anchor(&mut self, ir: &Ir, members: &[MemoryAccess]) -> Option<(MemoryAccess, Path)> {
        let covers_all = |op: Op| {
            op.parent_region(ir).is_some_and(|region| {
                members
                    .iter()
                    .all(|member| member.ancestor_in(ir, region).is_some())
            })
        };
        let mut anchors = Vec::new();
        for reached in &self.reached {
            if let Some(&member) = members.iter().find(|member| ***member == reached.op)
                && (reached.path.conditions.is_empty() || covers_all(reached.op))
            {
                anchors.push((member, reached.path.clone()));
            }
        }
        anchors.sort_by_key(|(member, _)| !is_store(ir, *member));
        anchors
            .into_iter()
            .find(|(_, path)| self.check_entry(ir, path.stage).is_ok())
    }

    /// A member whose address is valid whenever the cell is accessed. That of one in a branch need not be: it may go
    /// through a cast to a shape that only its branch has tested.
    fn model(
        &mut self,
        ir: &Ir,
        members: &[MemoryAccess],
        anchor: Option<MemoryAccess>,
    ) -> Result<MemoryAccess, Refusal> {
        let is_same_place = |first: MemoryAccess, second: MemoryAccess| {
            first.access(ir).is_same_place(&second.access(ir))
        };
        for &member in members {
            let is_valid = anchor.is_some_and(|anchor| is_same_place(member, anchor))
                || members.iter().all(|&other| is_same_place(member, other))
                || self.aliases.is_always_readable(ir, member, *self.looping);
            if is_valid && self.nest.depths.has_address_outside(ir, member, self.depth) {
                return Ok(member);
            }
        }
        Err(Refusal::NoValidAddress)
    }

    fn plan_promotion(&mut self, ir: &Ir, store: MemoryAccess) -> Result<Promotion, Refusal> {
        let members = self.members(ir, store)?;
        if let Some(exit) = self.looping.early_exit(ir) {
            return Err(Refusal::EarlyExit(exit));
        } else if let Some(endless) = self.footprint.endless {
            return Err(Refusal::MayNotEnd(endless));
        }
        guard::require_dialects(ir)?;
        let involved = self.involved(ir, &members)?;
        let first_load = members
            .iter()
            .copied()
            .find(|&member| !is_store(ir, member));
        let has_other_hints = |member: &&MemoryAccess| {
            let peer = first_load
                .filter(|_| !is_store(ir, **member))
                .unwrap_or(store);
            member.alignment(ir) != store.alignment(ir) || hints(ir, **member) != hints(ir, peer)
        };
        if let Some(odd) = members.iter().find(has_other_hints) {
            return Err(Refusal::DifferentHints(**odd));
        }

        let (anchor, path) = self.anchor(ir, &members).unzip();
        let model = self.model(ir, &members, anchor)?;
        let sure_store = anchor.filter(|&anchor| is_store(ir, anchor));
        let has_placeholder = guard::has_placeholder(cell_type(ir, store));
        let is_member = |op: &Op| members.iter().any(|member| **member == *op);
        let is_first = |store: MemoryAccess| self.looping.walk(ir).find(is_member) == Some(*store);
        let is_unread = first_load.is_none() || sure_store.is_some_and(is_first);
        let first_value = if is_unread && has_placeholder {
            FirstValue::Unused
        } else if !self.config.enable_hoist {
            return Err(Refusal::Disabled("enable-hoist"));
        } else if path.is_some()
            || self.config.enable_speculative_hoist
                && self.aliases.is_always_readable(ir, model, *self.looping)
        {
            FirstValue::Loaded
        } else {
            FirstValue::InMemory
        };

        let is_conditional = path
            .as_ref()
            .is_some_and(|path| !path.conditions.is_empty());
        if !has_placeholder && (is_conditional || first_value == FirstValue::InMemory) {
            return Err(Refusal::NoPlaceholder);
        }
        let is_confined_load = |member: &&MemoryAccess| {
            !is_store(ir, **member)
                && member
                    .parent_region(ir)
                    .is_some_and(|region| !region.takes_control_flow(ir))
        };
        if first_value == FirstValue::InMemory
            && let Some(load) = members.iter().find(is_confined_load)
        {
            return Err(Refusal::NoRoomForTest(**load));
        }
        let needs_flag = sure_store.is_none();
        Ok(Promotion {
            model,
            first_load,
            first_store: store,
            involved,
            path,
            first_value,
            needs_flag,
        })
    }

    fn involved(&self, ir: &Ir, members: &[MemoryAccess]) -> Result<HashMap<Op, bool>, Refusal> {
        let mut involved = HashMap::new();
        for member in members {
            let is_store = member.access(ir).stored.is_some();
            involved.insert(**member, is_store);
            for holder in member
                .ancestors(ir)
                .take_while(|&op| op != *self.looping)
                .chain([*self.looping])
            {
                let can_carry = || {
                    holder.interface::<Loop>(ir).map_or_else(
                        || Selection::of(ir, holder).is_some(),
                        |inner| inner.shape(ir).can_carry(),
                    )
                };
                if is_store && !can_carry() {
                    return Err(Refusal::CannotCarry(holder));
                }
                *involved.entry(holder).or_default() |= is_store;
            }
        }
        Ok(involved)
    }

    fn apply_promotion(&mut self, ir: &mut Ir, promotion: Promotion) {
        let Promotion {
            model,
            first_load,
            first_store,
            ref path,
            first_value,
            needs_flag,
            ..
        } = promotion;
        let needs_load = first_value == FirstValue::Loaded;
        self.did(
            ir,
            *first_store,
            "cells promoted",
            "kept this cell in a carried value",
        );
        self.footprint
            .retain(|reference| !promotion.involved.contains_key(&reference.op));
        self.reached
            .retain(|reached| !promotion.involved.contains_key(&reached.op));
        if let Some(path) = path {
            self.ensure_entry(ir, path.stage);
        }

        let ty = cell_type(ir, first_store);
        let mut before = Arithmetic::before(ir, *self.looping);
        let condition = path.as_ref().and_then(|path| path.condition(&mut before));
        let flags = needs_flag.then(|| [false, true].map(|bit| before.value(Term::boolean(bit))));
        let mut first = if needs_load {
            model.build_load(before.builder())
        } else {
            guard::placeholder(&mut before, ty)
        };
        if needs_load && let Some(load) = first.defining_op(ir) {
            if let Some(original) = first_load {
                stand_in(ir, load, original);
            }
            if let Some(condition) = condition {
                first = guard::enclose_with_placeholders(ir, load, condition).result(ir, 0);
            }
        }
        // The last store is made while its model still exists, and is given its value afterwards.
        model.build_store(&mut Builder::after(ir, *self.looping), first);
        let store = self.looping.next(ir).expect("it was just made");
        stand_in(ir, store, first_store);
        let threader = Threader {
            involved: &promotion.involved,
            stored_flag: flags.map(|flags| flags[1]),
            first_value,
        };
        let last = threader.op(
            ir,
            *self.looping,
            [first]
                .into_iter()
                .chain(flags.map(|flags| flags[0]))
                .collect(),
        );
        first.replace_uses_if(ir, last[0], |_, operand| operand.op == store);
        let flag = last.get(1).copied();
        if let Some(condition) = flag.or(condition) {
            guard::enclose_with_placeholders(ir, store, condition);
        }
    }
}

/// Passes the cell's value, and its flag if it has one, through the ops that access it.
struct Threader<'a> {
    involved: &'a HashMap<Op, bool>,
    /// What the flag becomes at a store.
    stored_flag: Option<Value>,
    first_value: FirstValue,
}

impl Threader<'_> {
    fn block(&self, ir: &mut Ir, block: Block, state: Vec<Value>) -> Vec<Value> {
        let ops: Vec<_> = block
            .ops(ir)
            .filter(|op| self.involved.contains_key(op))
            .collect();
        ops.into_iter()
            .fold(state, |state, op| recurse(|| self.op(ir, op, state)))
    }

    fn access(&self, ir: &mut Ir, op: MemoryAccess, state: Vec<Value>) -> Vec<Value> {
        if let Some(stored) = op.access(ir).stored {
            op.erase(ir);
            return [stored].into_iter().chain(self.stored_flag).collect();
        }
        if self.first_value == FirstValue::InMemory && Some(state[1]) != self.stored_flag {
            let mut build = Arithmetic::before(ir, *op);
            let is_untouched = build.not(state[1]);
            let is_untouched = build.value(is_untouched);
            guard::enclose(ir, *op, is_untouched, |_| vec![state[0]]);
        } else {
            op.replace_with(ir, &[state[0]]);
        }
        state
    }

    fn op(&self, ir: &mut Ir, op: Op, state: Vec<Value>) -> Vec<Value> {
        if let Some(access) = op.interface(ir) {
            return self.access(ir, access, state);
        }
        match (
            self.involved[&op],
            op.interface::<Loop>(ir),
            Selection::of(ir, op),
        ) {
            (true, Some(looping), _) => {
                looping.add_carried(ir, &state);
                for stage in looping.shape(ir).stages {
                    let received = stage.state(ir);
                    let received = received.slice(received.len() - state.len()..).to_vec();
                    let passed = self.block(ir, stage.region.block(ir), received);
                    stage.pass_last(ir, &passed);
                }
                let results = looping.loop_results(ir);
                results.slice(results.len() - state.len()..).to_vec()
            }
            (true, _, Some(selection)) => selection.add_results(ir, |ir, region| {
                self.block(ir, region.block(ir), state.clone())
            }),
            _ => {
                let blocks: Vec<_> = op
                    .regions(ir)
                    .flat_map(|region| region.blocks(ir))
                    .collect();
                for block in blocks {
                    self.block(ir, block, state.clone());
                }
                state
            }
        }
    }
}
