//! Holds any number of ways in one integer and a few values.
//!
//! The *selector* holds the label of the target that control is headed for. Control takes only one
//! way, so all ways can keep their values in the same *slots*. A slot that the selected way does not
//! use may hold poison. The selector never does.

use hashbrown::{HashMap, HashSet};
use hir_core::Arithmetic;
use hir_core::prelude::*;

use super::graph::Graph;
use super::poison;
use super::way::{Flag, Way};

/// The place of one of a way's values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    ty: Type,
    /// How many of the way's earlier values have the same type.
    rank: usize,
}

/// Returns the slot of each value of `way`.
fn slots_in_order(ir: &Ir, way: &Way) -> Vec<Slot> {
    let mut counts = HashMap::new();
    let mut slots = Vec::new();
    for value in &way.values {
        let ty = value.ty(ir);
        let count = counts.entry(ty).or_insert(0);
        slots.push(Slot { ty, rank: *count });
        *count += 1;
    }
    slots
}

/// Returns the slots that `ways` use, each once.
pub(super) fn slots_of(ir: &Ir, ways: &[Way]) -> Vec<Slot> {
    let mut seen = HashSet::new();
    ways.iter()
        .flat_map(|way| slots_in_order(ir, way))
        .filter(|&slot| seen.insert(slot))
        .collect()
}

/// A selector, and the contents of the slots.
pub(super) struct Selection {
    selector: Value,
    contents: HashMap<Slot, Value>,
}

impl Selection {
    /// Builds the selection that stands for `ways`.
    pub(super) fn of(builder: &mut Builder<'_>, graph: &Graph, ways: &[Way]) -> Self {
        let mut selector = None;
        let mut contents = HashMap::new();
        // The last way is taken if no other is, so its flag is not needed.
        for way in ways.iter().rev() {
            let build = &mut Arithmetic::new(builder);
            let filled = slots_in_order(build, way)
                .into_iter()
                .zip(way.values.iter().copied());
            match way.flag {
                Flag::Selector(shared) => {
                    selector = Some(shared.into());
                    contents.extend(filled);
                }
                Flag::Condition(flag) => {
                    let label = graph.label(way.target);
                    selector = Some(build.select(flag, label, selector.unwrap_or(label)));
                    for (slot, value) in filled {
                        let content = contents.entry(slot).or_insert(value);
                        let chosen = build.select(flag, value, *content);
                        *content = build.value(chosen);
                    }
                }
            }
        }
        // Without a way, control does not get here, and any label will do.
        let selector = selector.unwrap_or_else(|| graph.label(None));
        Self {
            selector: Arithmetic::new(builder).value(selector),
            contents,
        }
    }

    /// Returns the selector, followed by the contents of `slots`.
    pub(super) fn operands(&self, builder: &mut Builder<'_>, slots: &[Slot]) -> Vec<Value> {
        let mut operands = vec![self.selector];
        for slot in slots {
            operands.push(match self.contents.get(slot) {
                Some(&value) => value,
                None => poison(builder, slot.ty),
            });
        }
        operands
    }

    /// Reads a selection from `results`, in the order that [`Self::operands`] gives them.
    pub(super) fn from_results(slots: &[Slot], results: &[Value]) -> Self {
        let values = results[1..].iter().copied();
        Self {
            selector: results[0],
            contents: slots.iter().copied().zip(values).collect(),
        }
    }

    /// Takes the selector and the slots of `newer`, and keeps the slots that `newer` lacks.
    pub(super) fn update(&mut self, newer: Self) {
        self.selector = newer.selector;
        self.contents.extend(newer.contents);
    }

    /// Returns `way` with its flag and its values taken from this selection.
    pub(super) fn read(&self, ir: &Ir, way: Way) -> Way {
        let slots = slots_in_order(ir, &way);
        Way {
            flag: Flag::Selector(self.selector),
            values: slots.iter().map(|slot| self.contents[slot]).collect(),
            ..way
        }
    }
}
