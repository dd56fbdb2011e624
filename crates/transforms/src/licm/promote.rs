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
use hir_analysis::{Aliases, Place, Touch};
use hir_core::interfaces::{EffectKind, Loop, MemoryAccess};
use hir_core::limits::recurse;
use hir_core::{Arithmetic, Block, Builder, Ir, Op, Term, Value};

use super::hoist::Path;
use super::{Motion, Refusal};
use crate::guard;
use crate::selection::Selection;

struct Promotion {
    /// The access that the new ones are modelled on. Its operands are invariant.
    model: MemoryAccess,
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

impl Motion<'_, '_, '_> {
    pub(super) fn promote(&mut self, ir: &mut Ir) {
        if self.footprint.count > self.config.promotion_access_cap.min(self.footprint.touches().len()) {
            let most = self.config.promotion_access_cap.min(self.footprint.count - 1);
            return self.declined(ir, *self.looping, "nothing is promoted here", &Refusal::TooManyAccesses(most));
        }
        let stores = self.footprint.touches().iter().filter(|touch| touch.is_write());
        let mut pending: Vec<_> = stores
            .rev()
            .filter_map(|touch| if let Place::Cell(store) = touch.place { Some(store) } else { None })
            .collect();
        while let Some(store) = pending.pop() {
            let access = store.access(ir);
            if !access.operands.clone().chain([access.memref]).all(|value| self.is_invariant(ir, value)) {
                continue;
            }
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

    fn plan_promotion(&mut self, ir: &Ir, model: MemoryAccess) -> Result<Promotion, Refusal> {
        let touch = Touch { op: *model, kind: EffectKind::Write, place: Place::Cell(model) };
        let as_member = |aliases: &mut Aliases<'_>, other: &Touch| match other.place {
            Place::Cell(cell) => aliases.must_alias(ir, model, cell).then_some(cell),
            _ => None,
        };
        if let Some(other) = self.footprint.conflict(ir, &touch, self.aliases, &mut self.queries, &|aliases, other| {
            as_member(aliases, other).is_some()
        }) {
            return Err(Refusal::MayAlias(other));
        } else if let Some(endless) = self.footprint.endless {
            return Err(Refusal::MayNotEnd(endless));
        }
        guard::require_dialects(ir)?;
        let members: Vec<_> =
            self.footprint.touches().iter().filter_map(|other| as_member(self.aliases, other)).collect();
        let (involved, is_member) =
            (self.involved(ir, &members)?, |op: Op| members.iter().any(|member| **member == op));

        // The cell is known to exist if the first iteration reaches it under conditions that all the others are under too.
        let is_store = |op: Op| involved[&op];
        let covers_all = |op: Op| {
            op.parent_region(ir)
                .is_some_and(|region| members.iter().all(|member| member.ancestor_in(ir, region).is_some()))
        };
        let anchors = self
            .reached
            .iter()
            .filter(|reached| is_member(reached.op) && (reached.path.conditions.is_empty() || covers_all(reached.op)));
        let mut anchors: Vec<_> = anchors.map(|reached| (reached.op, reached.path.clone())).collect();
        anchors.sort_by_key(|(op, _)| !is_store(*op));
        let anchor = anchors.into_iter().find(|(_, path)| self.check_entry(ir, path.stage).is_ok());
        let (sure_store, path) =
            (anchor.as_ref().map(|anchor| anchor.0).filter(|&op| is_store(op)), anchor.map(|anchor| anchor.1));
        let has_placeholder = guard::has_placeholder(model.access(ir).memref.ty(ir).element());
        let is_first = |store: Op| self.looping.walk(ir).find(|&op| is_member(op)) == Some(store);
        let is_unread = members.iter().all(|member| is_store(**member)) || sure_store.is_some_and(is_first);
        let first_value = match () {
            () if is_unread && has_placeholder => FirstValue::Unused,
            () if !self.config.enable_hoist => return Err(Refusal::Disabled("enable-hoist")),
            () if path.is_some() => FirstValue::Loaded,
            () if self.config.enable_speculative_hoist && self.aliases.is_always_readable(ir, model) => {
                FirstValue::Loaded
            }
            () => FirstValue::InMemory,
        };
        let is_conditional = path.as_ref().is_some_and(|path| !path.conditions.is_empty());
        if !has_placeholder && (is_conditional || first_value == FirstValue::InMemory) {
            return Err(Refusal::NoPlaceholder);
        }
        Ok(Promotion { model, involved, path, first_value, needs_flag: sure_store.is_none() })
    }

    fn involved(&self, ir: &Ir, members: &[MemoryAccess]) -> Result<HashMap<Op, bool>, Refusal> {
        let mut involved = HashMap::new();
        for member in members {
            let is_store = member.access(ir).stored.is_some();
            involved.insert(**member, is_store);
            for holder in member.ancestors(ir).take_while(|&op| op != *self.looping).chain([*self.looping]) {
                let can_carry = || {
                    holder
                        .interface::<Loop>(ir)
                        .map_or_else(|| Selection::of(ir, holder).is_some(), |inner| inner.shape(ir).can_carry())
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
        let Promotion { model, ref path, first_value, needs_flag, .. } = promotion;
        let needs_load = first_value == FirstValue::Loaded;
        self.did(ir, *model, "cells promoted", "kept this cell in a carried value");
        self.footprint.retain(|touch| !promotion.involved.contains_key(&touch.op));
        self.reached.retain(|reached| !promotion.involved.contains_key(&reached.op));
        if let Some(path) = path {
            self.ensure_entry(ir, path.stage);
        }

        let (ty, mut before) = (model.access(ir).memref.ty(ir).element(), Arithmetic::before(ir, *self.looping));
        let condition = path.as_ref().and_then(|path| path.condition(&mut before));
        let flags = needs_flag.then(|| [false, true].map(|bit| before.value(Term::boolean(bit))));
        let mut first =
            if needs_load { model.build_load(before.builder()) } else { guard::placeholder(&mut before, ty) };
        if let Some((load, condition)) = first.defining_op(ir).zip(condition).filter(|_| needs_load) {
            first = guard::enclose_with_placeholders(ir, load, condition).result(ir, 0);
        }
        // The last store is made while its model still exists, and is given its value afterwards.
        model.build_store(&mut Builder::after(ir, *self.looping), first);
        let store = self.looping.next(ir).expect("it was just made");
        let threader =
            Threader { involved: &promotion.involved, stored_flag: flags.map(|flags| flags[1]), first_value };
        let last = threader.op(ir, *self.looping, [first].into_iter().chain(flags.map(|flags| flags[0])).collect());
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
        let ops: Vec<_> = block.ops(ir).filter(|op| self.involved.contains_key(op)).collect();
        ops.into_iter().fold(state, |state, op| recurse(|| self.op(ir, op, state)))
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
        match (self.involved[&op], op.interface::<Loop>(ir), Selection::of(ir, op)) {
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
            (true, _, Some(selection)) => {
                selection.add_results(ir, |ir, region| self.block(ir, region.block(ir), state.clone()))
            }
            _ => {
                let blocks: Vec<_> = op.regions(ir).flat_map(|region| region.blocks(ir)).collect();
                for block in blocks {
                    self.block(ir, block, state.clone());
                }
                state
            }
        }
    }
}
