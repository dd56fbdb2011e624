//! Finds the loops of a module at one moment, and the ops in each.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use hir_core::interfaces::{self, MemoryAccess};
use hir_core::traits::Terminator;
use hir_core::{HandleMap, Ir, Location, Module, Op, Value};

use super::Place;

/// All the copies of one loop.
#[derive(Clone)]
pub(super) struct Loop {
    pub location: Location,
    pub name: Cow<'static, str>,
    /// The loop around its first copy.
    pub parent: Option<Place>,
    pub copies: usize,
    /// The ops that are in some copy, and in no loop inside that.
    pub ops: BTreeMap<Place, Member>,
    /// The number of such ops in the copy that has the fewest, leaving out the trivial ones.
    pub fewest_ops: usize,
    pub most_ops: usize,
}

/// An op in a loop.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub location: Location,
    /// Whether it is a constant or a terminator, which costs nothing worth telling.
    pub is_trivial: bool,
    /// Whether it has results and no region, and all its operands are the same in each iteration.
    pub is_invariant: bool,
    /// How many copies of the op the copies of the loop hold.
    pub copies: usize,
}

#[derive(Default)]
pub(super) struct Survey {
    pub loops: BTreeMap<Place, Loop>,
    /// The places of all ops.
    pub places: HashSet<Place>,
    /// The places of the ops that have successors.
    pub branches: HashSet<Place>,
    /// The memref that the first copy of each load and store in a loop accesses.
    pub containers: HashMap<Place, Value>,
    /// The loops that hold each op directly.
    holders: HashMap<Place, Vec<Place>>,
}

/// One copy of a loop.
struct LoopCopy {
    op: Op,
    place: Place,
    op_count: usize,
}

impl Loop {
    /// Whether the op at `place` is invariant, and no copy of the loop has got rid of it.
    pub(super) fn keeps_invariant(&self, place: Place) -> bool {
        let member = self.ops.get(&place);
        member.is_some_and(|op| op.is_invariant && !op.is_trivial && op.copies >= self.copies)
    }
}

impl Member {
    fn of(ir: &Ir, op: Op, looping: Op) -> Self {
        let has_results = !op.results(ir).is_empty();
        let is_constant = has_results && op.result(ir, 0).constant(ir).is_some();
        let has_fixed_operands = op
            .operands(ir)
            .all(|value| value.constant(ir).is_some() || !value.is_defined_inside(ir, looping));
        Self {
            location: op.location(ir),
            is_trivial: is_constant || op.has::<Terminator>(ir),
            is_invariant: has_results && !op.has_regions(ir) && has_fixed_operands,
            copies: 1,
        }
    }
}

impl Survey {
    pub(super) fn of(module: &Module) -> Self {
        let mut survey = Self::default();
        for ir in module.arenas() {
            survey.add_arena(ir);
        }
        survey
    }

    fn add_arena(&mut self, ir: &Ir) {
        let mut copies: Vec<LoopCopy> = Vec::new();
        // For each op with regions, the position in `copies` of the innermost loop at or around it.
        let mut enclosing: HandleMap<Op, usize> = HandleMap::default();
        for op in ir.root().walk(ir) {
            let around = op
                .parent(ir)
                .and_then(|parent| enclosing.get(&parent))
                .copied();
            if let Some(position) = around
                && op.has_regions(ir)
            {
                enclosing.insert(op, position);
            }
            let Some(place) = op.location(ir).offset() else {
                continue;
            };
            self.places.insert(place);
            if !op.successors(ir).is_empty() {
                self.branches.insert(place);
            }
            if let Some(position) = around {
                if let Some(access) = op.interface::<MemoryAccess>(ir) {
                    self.containers
                        .entry(place)
                        .or_insert(access.access(ir).memref);
                }
                self.add_member(
                    place,
                    Member::of(ir, op, copies[position].op),
                    &mut copies[position],
                );
            }
            if op.interface::<interfaces::Loop>(ir).is_some() {
                self.add_loop(ir, op, place, around.map(|position| copies[position].place));
                enclosing.insert(op, copies.len());
                copies.push(LoopCopy {
                    op,
                    place,
                    op_count: 0,
                });
            }
        }
        for copy in copies {
            if let Some(looping) = self.loops.get_mut(&copy.place) {
                looping.fewest_ops = looping.fewest_ops.min(copy.op_count);
                looping.most_ops = looping.most_ops.max(copy.op_count);
            }
        }
    }

    fn add_loop(&mut self, ir: &Ir, op: Op, place: Place, parent: Option<Place>) {
        let looping = self.loops.entry(place).or_insert_with(|| Loop {
            location: op.location(ir),
            name: op.name(ir),
            parent,
            copies: 0,
            ops: BTreeMap::new(),
            fewest_ops: usize::MAX,
            most_ops: 0,
        });
        looping.copies += 1;
    }

    fn add_member(&mut self, place: Place, member: Member, copy: &mut LoopCopy) {
        copy.op_count += usize::from(!member.is_trivial);
        let Some(looping) = self.loops.get_mut(&copy.place) else {
            return;
        };
        match looping.ops.get_mut(&place) {
            Some(known) if known.is_trivial => *known = member,
            Some(_) if member.is_trivial => {}
            Some(known) => {
                known.is_invariant &= member.is_invariant;
                known.copies += 1;
            }
            None => {
                looping.ops.insert(place, member);
                self.holders.entry(place).or_default().push(copy.place);
            }
        }
    }

    /// Returns the innermost loop that holds a copy of the op at `place`.
    pub(super) fn innermost_loop(&self, place: Place) -> Option<Place> {
        // An inner loop starts later in the text.
        self.holders.get(&place)?.iter().copied().max()
    }

    /// Whether a copy of the op at `place` is in `looping`, at any depth.
    pub(super) fn is_inside(&self, place: Place, looping: Place) -> bool {
        let parent = |inner: &Place| self.loops.get(inner)?.parent;
        let holders = self.holders.get(&place).into_iter().flatten();
        holders
            .flat_map(|&holder| std::iter::successors(Some(holder), parent))
            .any(|around| around == looping)
    }
}
