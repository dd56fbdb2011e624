//! Decides whether a cell can be promoted, and how.
//!
//! The *members* of a cell are the loads and stores in the loop that must alias it.

use hir_analysis::{Accessor, MemoryReference, Object, Place};
use hir_core::interfaces::{EffectKind, Loop};
use hir_core::{Ir, Op, Value};

use super::hints::alignment;
use super::versions::Versions;
use super::{FirstValue, Involved, Promotion};
use crate::guard::NoGuard;
use crate::licm::path::Path;
use crate::licm::{Motion, Refusal};
use crate::selection::Selection;

/// A member that proves that the cell exists: the first iteration reaches it, under conditions
/// that all the other members are under too.
struct Anchor {
    member: Accessor,
    path: Path,
}

impl Motion<'_, '_, '_> {
    /// Plans the promotion of the cell of a buffer that `store` writes.
    pub(super) fn plan_in_memory(
        &mut self,
        ir: &Ir,
        store: Accessor,
    ) -> Result<Promotion, Refusal> {
        let members = self.members(ir, store)?;
        self.check_exits(ir)?;
        if let Some(nonterminating) = self.footprint.nonterminating
            && !self.is_private(ir, store)
        {
            return Err(Refusal::MayNotEnd(nonterminating));
        }
        self.plan_promotion(ir, store, &members)
    }

    /// Whether `store` writes a local buffer that no other function or thread can see.
    fn is_private(&mut self, ir: &Ir, store: Accessor) -> bool {
        let cell = Place::Cell(store);
        matches!(self.aliases.object(ir, cell), Some(Object::Allocation(_)))
            && !self.aliases.may_share_memory(ir, cell, Place::Anywhere)
    }

    /// Plans the promotion of the cell that `store` writes in a version of `argument`, which is a
    /// loop-carried tensor or vector.
    pub(super) fn plan_in_carried_value(
        &mut self,
        ir: &Ir,
        store: Accessor,
        argument: Value,
    ) -> Result<Promotion, Refusal> {
        self.check_exits(ir)?;
        let versions = Versions::of(ir, self.looping, argument, self.config);
        let carried = versions.carried?;
        if argument.ty(ir).is_tensor() {
            self.check_tensor_storage(ir, store)?;
        }
        let mut members = Vec::new();
        for &other in &versions.accessors {
            if self.aliases.must_alias(ir, store, other) {
                members.push(other);
            } else if !self.aliases.are_disjoint(ir, store, other) {
                return Err(Refusal::MayOverlap(*other));
            }
        }

        let mut promotion = self.plan_promotion(ir, store, &members)?;
        versions.check_uses_are_current(ir, self.looping, &promotion.involved)?;
        promotion.carried = Some(carried);
        // Writing back the elements that were read from a value is harmless, so no flag is needed.
        if promotion.first_value == FirstValue::Loaded {
            promotion.needs_flag = false;
        }
        Ok(promotion)
    }

    /// Checks that the loop can still be bufferized, to the same effect, once it carries the cell of a
    /// tensor that `store` writes.
    fn check_tensor_storage(&self, ir: &Ir, store: Accessor) -> Result<(), Refusal> {
        let storage = self.nest.tensor_storage(ir);
        if storage.shares_buffers && self.footprint.may_write() {
            // The rest of the tensor would not be copied until after the loop.
            Err(Refusal::InWrittenBuffer)
        } else if storage.has_memory_spaces && store.cell_type(ir).is_tensor() {
            Err(Refusal::MemorySpaces)
        } else {
            Ok(())
        }
    }

    fn check_exits(&self, ir: &Ir) -> Result<(), Refusal> {
        match self.looping.undescribed_exit(ir) {
            Some(exit) => Err(Refusal::EarlyExit(exit)),
            None => Ok(()),
        }
    }

    /// Plans the promotion of the cell that has `members`, of which `store` is the first store.
    fn plan_promotion(
        &mut self,
        ir: &Ir,
        store: Accessor,
        members: &[Accessor],
    ) -> Result<Promotion, Refusal> {
        hir_edit::require_branches(ir, *self.looping).map_err(NoGuard::from)?;
        let involved = self.involved_ops(ir, members)?;
        let first_load = members.iter().copied().find(|member| !member.is_store(ir));
        check_same_hints(ir, members, first_load, store)?;

        let anchor = self.anchor(ir, members);
        let anchor_member = anchor.as_ref().map(|anchor| anchor.member);
        let store_model = self.address_model(ir, members, anchor_member, store)?;
        let load_model = match first_load {
            Some(load) => self.address_model(ir, members, anchor_member, load)?,
            None => store_model,
        };
        let first_value = self.first_value(ir, members, anchor.as_ref(), load_model)?;

        let path = anchor.map(|anchor| anchor.path);
        let needs_placeholder =
            path.as_ref().is_some_and(Path::is_conditional) || first_value == FirstValue::InMemory;
        if needs_placeholder && !self.nest.has_placeholder(ir, store.cell_type(ir)) {
            return Err(Refusal::NoPlaceholder);
        }
        if first_value == FirstValue::InMemory {
            check_loads_can_be_guarded(ir, members)?;
        }

        Ok(Promotion {
            load_model,
            store_model,
            first_load,
            first_store: store,
            carried: None,
            members: members.iter().map(|&member| (*member, member)).collect(),
            involved,
            path,
            first_value,
            needs_flag: !anchor_member.is_some_and(|member| member.is_store(ir)),
        })
    }

    /// Decides where the value that the cell has before the loop comes from.
    fn first_value(
        &mut self,
        ir: &Ir,
        members: &[Accessor],
        anchor: Option<&Anchor>,
        load_model: Accessor,
    ) -> Result<FirstValue, Refusal> {
        let ty = load_model.cell_type(ir);
        let is_unread = members.iter().all(|member| member.is_store(ir))
            || anchor.is_some_and(|anchor| {
                anchor.member.is_store(ir) && self.is_first_member(ir, anchor.member, members)
            });
        // A carried tensor that does not start as the slice that it stands for would get a buffer
        // of its own when it is bufferized.
        if is_unread && !ty.is_tensor() && hir_edit::has_placeholder(ir, ty) {
            Ok(FirstValue::Unused)
        } else if !self.config.enable_hoist {
            Err(Refusal::Disabled("enable-hoist"))
        } else if self.can_load_before_loop(ir, members, anchor, load_model) {
            Ok(FirstValue::Loaded)
        } else if ty.is_tensor() {
            Err(Refusal::UnreadTensor)
        } else {
            Ok(FirstValue::InMemory)
        }
    }

    /// Returns the members of the cell that `store` writes, unless another op may alias the cell.
    fn members(&mut self, ir: &Ir, store: Accessor) -> Result<Vec<Accessor>, Refusal> {
        let reference = MemoryReference {
            op: *store,
            kind: EffectKind::Write,
            place: Place::Cell(store),
        };
        let queries_left = &mut self.queries_left;
        let conflict =
            self.footprint
                .conflict_outside_cell(ir, &reference, self.aliases, queries_left);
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

    /// Returns the members and the ops around them. Fails if a value cannot be carried out of an op
    /// that contains a store.
    fn involved_ops(&self, ir: &Ir, members: &[Accessor]) -> Result<Involved, Refusal> {
        let mut involved = Involved::new();
        for &member in members {
            let is_store = member.is_store(ir);
            involved.insert(*member, is_store);

            let inner_holders = member.ancestors(ir).take_while(|&op| op != *self.looping);
            for holder in inner_holders.chain([*self.looping]) {
                if is_store && !can_add_results(ir, holder) {
                    return Err(Refusal::CannotCarry(holder));
                }
                *involved.entry(holder).or_default() |= is_store;
            }
        }
        // The cell's value must reach every exit, to be passed on or stored there.
        let threaded_loops = involved
            .iter()
            .filter(|&(op, &stores)| stores && op.interface::<Loop>(ir).is_some());
        let exits: Vec<_> = threaded_loops
            .flat_map(|(looping, _)| looping.exits(ir))
            .collect();
        for op in exits.into_iter().map(|exit| *exit) {
            involved.entry(op).or_default();
            for holder in op.ancestors(ir).take_while(|&op| op != *self.looping) {
                involved.entry(holder).or_default();
            }
        }
        Ok(involved)
    }

    /// Chooses an anchor among `members`. A store is preferred, since it makes the flag needless.
    fn anchor(&mut self, ir: &Ir, members: &[Accessor]) -> Option<Anchor> {
        let region_holds_all_members = |op: Op| {
            op.parent_region(ir).is_some_and(|region| {
                members
                    .iter()
                    .all(|member| member.ancestor_in(ir, region).is_some())
            })
        };
        let mut anchors = Vec::new();
        for reached in &self.reached {
            if let Some(&member) = members.iter().find(|&&member| *member == reached.op)
                && (!reached.path.is_conditional() || region_holds_all_members(reached.op))
            {
                let path = reached.path.clone();
                anchors.push(Anchor { member, path });
            }
        }

        anchors.sort_by_key(|anchor| !anchor.member.is_store(ir));
        anchors
            .into_iter()
            .find(|anchor| self.check_entry(ir, anchor.path.stage).is_ok())
    }

    /// Returns a member from which an access such as `like` can be built. Its address is invariant,
    /// and is valid whenever the cell is accessed.
    ///
    /// The address of a member in a branch need not be valid elsewhere: it may go through a cast to
    /// a shape that only that branch has tested.
    fn address_model(
        &mut self,
        ir: &Ir,
        members: &[Accessor],
        anchor: Option<Accessor>,
        like: Accessor,
    ) -> Result<Accessor, Refusal> {
        for &member in members {
            // An access to a subset can only be copied.
            if matches!(member, Accessor::Subset(_)) && member.is_store(ir) != like.is_store(ir) {
                continue;
            }
            let is_valid = anchor.is_some_and(|anchor| member.is_same_place(ir, anchor))
                || members.iter().all(|&other| member.is_same_place(ir, other))
                || self.is_always_readable(ir, member);
            if is_valid && self.nest.depths.has_address_outside(ir, member, self.depth) {
                return Ok(member);
            }
        }
        Err(Refusal::NoValidAddress)
    }

    /// Whether `access` comes before all the other `members` in the text of the loop.
    fn is_first_member(&self, ir: &Ir, access: Accessor, members: &[Accessor]) -> bool {
        let is_member = |op: &Op| members.iter().any(|member| **member == *op);
        self.looping.walk(ir).find(is_member) == Some(*access)
    }

    /// Whether a load like `model` may run before the loop, under the conditions of `anchor`.
    fn can_load_before_loop(
        &mut self,
        ir: &Ir,
        members: &[Accessor],
        anchor: Option<&Anchor>,
        model: Accessor,
    ) -> bool {
        let is_load = |op: Op| {
            members
                .iter()
                .any(|member| **member == op && !member.is_store(ir))
        };
        let is_anchored = match (anchor, model) {
            (None, _) => false,
            (Some(_), Accessor::Element(_)) => true,
            // A read of a subset may promise more than a write does, such as an alignment.
            (Some(anchor), Accessor::Subset(_)) => self
                .reached
                .iter()
                .any(|reached| reached.path == anchor.path && is_load(reached.op)),
        };
        is_anchored || self.config.enable_speculative_hoist && self.is_always_readable(ir, model)
    }

    /// Whether a load like `model` may run before the loop, even if the loop never would run one.
    fn is_always_readable(&mut self, ir: &Ir, model: Accessor) -> bool {
        match model {
            Accessor::Element(op) => self.aliases.is_always_readable(ir, op, *self.looping),
            Accessor::Subset(_) => !model.is_store(ir) && model.is_speculatable(ir),
        }
    }
}

/// Whether `op` is a loop or a selection that can be given results for the state of a cell.
fn can_add_results(ir: &Ir, op: Op) -> bool {
    match op.interface::<Loop>(ir) {
        Some(looping) => looping.shape(ir).can_carry(),
        None => Selection::with_exits(ir, op).is_some(),
    }
}

/// Checks that all members have one alignment, that the loads have the hints of `first_load`, and
/// that the stores have the hints of `first_store`.
fn check_same_hints(
    ir: &Ir,
    members: &[Accessor],
    first_load: Option<Accessor>,
    first_store: Accessor,
) -> Result<(), Refusal> {
    for &member in members {
        let peer = match first_load {
            Some(load) if !member.is_store(ir) => load,
            _ => first_store,
        };
        if alignment(ir, member) != alignment(ir, first_store) || member.hints(ir) != peer.hints(ir)
        {
            return Err(Refusal::DifferentHints(*member));
        }
    }
    Ok(())
}

/// Checks that each load among `members` is in a region that may hold a conditional.
fn check_loads_can_be_guarded(ir: &Ir, members: &[Accessor]) -> Result<(), Refusal> {
    for &member in members {
        if !member.is_store(ir)
            && let Some(region) = member.parent_region(ir)
            && !region.takes_control_flow(ir)
        {
            return Err(Refusal::NoRoomForTest(*member));
        }
    }
    Ok(())
}
