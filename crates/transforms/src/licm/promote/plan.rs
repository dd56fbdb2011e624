//! Decides whether a cell can be promoted, and how.
//!
//! The *members* of a cell are the loads and stores in the loop that must alias it.

use hir_analysis::{MemoryReference, Place};
use hir_core::interfaces::{EffectKind, Loop, MemoryAccess};
use hir_core::{Ir, Op};

use super::hints::hints;
use super::{FirstValue, Involved, Promotion, cell_type};
use crate::guard::NoGuard;
use crate::licm::path::Path;
use crate::licm::{Motion, Refusal};
use crate::selection::Selection;

/// A member that proves that the cell exists: the first iteration reaches it, under conditions
/// that all the other members are under too.
struct Anchor {
    member: MemoryAccess,
    path: Path,
}

impl Motion<'_, '_, '_> {
    /// Plans the promotion of the cell that `store` writes.
    pub(super) fn plan_promotion(
        &mut self,
        ir: &Ir,
        store: MemoryAccess,
    ) -> Result<Promotion, Refusal> {
        let members = self.members(ir, store)?;
        if let Some(exit) = self.looping.undescribed_exit(ir) {
            return Err(Refusal::EarlyExit(exit));
        }
        if let Some(nonterminating) = self.footprint.nonterminating {
            return Err(Refusal::MayNotEnd(nonterminating));
        }
        hir_edit::require_branches(ir, *self.looping).map_err(NoGuard::from)?;

        let involved = self.involved_ops(ir, &members)?;
        let first_load = members
            .iter()
            .copied()
            .find(|&member| !is_store(ir, member));
        check_same_hints(ir, &members, first_load, store)?;

        let anchor = self.anchor(ir, &members);
        let anchor_member = anchor.as_ref().map(|anchor| anchor.member);
        let model = self.address_model(ir, &members, anchor_member)?;
        let sure_store = anchor_member.filter(|&member| is_store(ir, member));

        let has_placeholder = hir_edit::has_placeholder(ir, cell_type(ir, store));
        let is_unread = first_load.is_none()
            || sure_store.is_some_and(|store| self.is_first_member(ir, store, &members));
        let first_value = if is_unread && has_placeholder {
            FirstValue::Unused
        } else if !self.config.enable_hoist {
            return Err(Refusal::Disabled("enable-hoist"));
        } else if anchor.is_some() || self.can_speculate_load(ir, model) {
            FirstValue::Loaded
        } else {
            FirstValue::InMemory
        };

        let path = anchor.map(|anchor| anchor.path);
        let is_conditional = path.as_ref().is_some_and(Path::is_conditional);
        if !has_placeholder && (is_conditional || first_value == FirstValue::InMemory) {
            return Err(Refusal::NoPlaceholder);
        }
        if first_value == FirstValue::InMemory {
            check_loads_can_be_guarded(ir, &members)?;
        }

        Ok(Promotion {
            model,
            first_load,
            first_store: store,
            involved,
            path,
            first_value,
            needs_flag: sure_store.is_none(),
        })
    }

    /// Returns the members of the cell that `store` writes, unless another op may alias the cell.
    fn members(&mut self, ir: &Ir, store: MemoryAccess) -> Result<Vec<MemoryAccess>, Refusal> {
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
    fn involved_ops(&self, ir: &Ir, members: &[MemoryAccess]) -> Result<Involved, Refusal> {
        let mut involved = Involved::new();
        for &member in members {
            let is_store = is_store(ir, member);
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
    fn anchor(&mut self, ir: &Ir, members: &[MemoryAccess]) -> Option<Anchor> {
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

        anchors.sort_by_key(|anchor| !is_store(ir, anchor.member));
        anchors
            .into_iter()
            .find(|anchor| self.check_entry(ir, anchor.path.stage).is_ok())
    }

    /// Returns a member whose address is invariant, and is valid whenever the cell is accessed.
    ///
    /// The address of a member in a branch need not be valid elsewhere: it may go through a cast to
    /// a shape that only that branch has tested.
    fn address_model(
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

    /// Whether `access` comes before all the other `members` in the text of the loop.
    fn is_first_member(&self, ir: &Ir, access: MemoryAccess, members: &[MemoryAccess]) -> bool {
        let is_member = |op: &Op| members.iter().any(|member| **member == *op);
        self.looping.walk(ir).find(is_member) == Some(*access)
    }

    /// Whether the address of `model` may be loaded before the loop, even if the loop never would.
    fn can_speculate_load(&mut self, ir: &Ir, model: MemoryAccess) -> bool {
        self.config.enable_speculative_hoist
            && self.aliases.is_always_readable(ir, model, *self.looping)
    }
}

fn is_store(ir: &Ir, op: MemoryAccess) -> bool {
    op.access(ir).stored.is_some()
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
    members: &[MemoryAccess],
    first_load: Option<MemoryAccess>,
    first_store: MemoryAccess,
) -> Result<(), Refusal> {
    for &member in members {
        let peer = match first_load {
            Some(load) if !is_store(ir, member) => load,
            _ => first_store,
        };
        if member.alignment(ir) != first_store.alignment(ir) || hints(ir, member) != hints(ir, peer)
        {
            return Err(Refusal::DifferentHints(*member));
        }
    }
    Ok(())
}

/// Checks that each load among `members` is in a region that may hold a conditional.
fn check_loads_can_be_guarded(ir: &Ir, members: &[MemoryAccess]) -> Result<(), Refusal> {
    for &member in members {
        if !is_store(ir, member)
            && let Some(region) = member.parent_region(ir)
            && !region.takes_control_flow(ir)
        {
            return Err(Refusal::NoRoomForTest(*member));
        }
    }
    Ok(())
}
