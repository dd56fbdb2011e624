//! Writes segments one after another, each behind a test of the selector.
//!
//! ```text
//! s1, v1 = if s0 == A { segment A; yield next, value } else { yield s0, v0 }
//! s2     = if s1 == B { segment B; yield next }        else { yield s1 }
//! ```
//!
//! A link of the chain yields only the slots that its segment fills. So the size of a link, and the
//! time to write it, do not depend on how many other ways are waiting.

use std::collections::BTreeMap;

use hir_core::prelude::*;

use super::graph::Graph;
use super::selection::{Selection, slots_of};
use super::way::Way;
use super::{Choice, Scope, Segment};

/// The ways that a chain has yet to take. Their flags and values are those of its selection.
#[derive(Default)]
struct Waiting {
    /// The ways, by the number of their target.
    ways: BTreeMap<usize, Way>,
    /// The numbers of the targets that can be written out.
    ready: Vec<usize>,
}

impl Waiting {
    fn add(&mut self, graph: &Graph, ways: Vec<Way>, scope: Scope) {
        for mut way in ways.into_iter().rev() {
            let number = graph.number(way.target);
            if let Some(same) = self.ways.get(&number) {
                way.edges += same.edges;
            }
            if graph.is_ready(&way, scope.header) {
                self.ready.push(number);
            }
            self.ways.insert(number, way);
        }
    }

    /// Removes a way that is ready, unless it is the only way and so needs no test.
    fn take_ready(&mut self) -> Option<Way> {
        if self.ways.len() == 1 {
            return None;
        }
        self.ways.remove(&self.ready.pop()?)
    }
}

impl Graph {
    /// Writes links until one way is left or none is ready, and returns the ways that are left.
    pub(super) fn write_chain(
        &self,
        builder: &mut Builder<'_>,
        ways: Vec<Way>,
        scope: Scope,
    ) -> Vec<Way> {
        if self.first_ready(&ways, scope).is_none() {
            return ways;
        }
        let mut selection = Selection::of(builder, self, &ways);
        let mut waiting = Waiting::default();
        waiting.add(self, ways, scope);
        while let Some(way) = waiting.take_ready() {
            let onward = self.write_link(builder, way, &mut selection, scope);
            waiting.add(self, onward, scope);
        }
        let left = waiting.ways.into_values();
        left.map(|way| selection.read(builder, way)).collect()
    }

    /// Writes the segment that `way` leads to, and returns the ways on from the segment.
    fn write_link(
        &self,
        builder: &mut Builder<'_>,
        way: Way,
        selection: &mut Selection,
        scope: Scope,
    ) -> Vec<Way> {
        let way = selection.read(builder, way);
        let choice = Choice::open(builder, self, &way);
        let inside = &mut builder.at(choice.then_end);
        let onward =
            self.write_segment(inside, vec![way], scope.inside_choice(), &mut Segment::Open);

        let slots = slots_of(inside, &onward);
        let taken = Selection::of(inside, self, &onward).operands(inside, &slots);
        let skipped = selection.operands(&mut builder.at(choice.else_end), &slots);
        let results = choice.close(builder, &taken, &skipped);
        selection.update(Selection::from_results(&slots, &results));
        onward
    }
}
