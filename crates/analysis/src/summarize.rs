//! Finds the [`Summary`] of every function that is called, from the leaves of the call graph up.
//!
//! A function that is on no cycle is summarized once. The functions of a cycle all reach one
//! another, so they have the same effects on everything but their arguments, and none of them is
//! proven to terminate. Their effects on their arguments start from "none", and grow along calls
//! until nothing changes.

use std::collections::BTreeSet;

use hir_core::{ArenaId, HandleMap, Ir};

use crate::calls::{CallGraph, gather, has_body};
use crate::{CallEffects, Summary, components};

/// After this many changes, a recursive function is taken to do anything with its arguments. One
/// that passes them on in rotation would otherwise change once for each.
pub(crate) const MOST_CHANGES: u32 = 32;

impl CallEffects {
    pub(crate) fn summarize_all(&mut self, graph: &CallGraph<'_>) {
        let (leaves, callers): (Vec<&Ir>, Vec<&Ir>) = graph
            .called
            .iter()
            .partition(|ir| graph.calls_in(ir).is_empty());
        let of_leaves = gather(&leaves, |share| {
            share.iter().filter_map(|ir| self.summarize(ir)).collect()
        });
        self.summaries.reserve(graph.called.len());
        self.summaries.extend(of_leaves);

        let arenas: HandleMap<_, _> = callers.iter().map(|&ir| (ir.id(), ir)).collect();
        let ids: Vec<_> = callers.iter().map(|ir| ir.id()).collect();
        let callers_of = |id| {
            graph
                .calls_of(arenas[&id])
                .iter()
                .map(|site| site.caller.id())
        };
        let callees_of = |id| {
            graph
                .calls_in(arenas[&id])
                .iter()
                .map(|&(_, callee)| callee)
        };
        for component in components(&ids, callers_of, callees_of) {
            if let [only] = component[..]
                && !callees_of(only).any(|callee| callee == only)
            {
                if let Some((id, summary)) = self.summarize(arenas[&only]) {
                    self.summaries.insert(id, summary);
                }
            } else {
                let members = component.iter().map(|id| arenas[id]).collect();
                self.summarize_cycle(graph, members);
            }
        }
    }

    /// Summarizes a function whose callees have been summarized, unless it may do anything.
    fn summarize(&self, ir: &Ir) -> Option<(ArenaId, Summary)> {
        let summary = if has_body(ir) {
            Summary::of(ir, self)?
        } else {
            Summary::declared(ir)?
        };
        Some((ir.id(), summary))
    }

    /// Summarizes `members`, which are a strongly connected component with callees first.
    fn summarize_cycle(&mut self, graph: &CallGraph<'_>, mut members: Vec<&Ir>) {
        // A large function waits until the small ones are stable, since it may call them all.
        members.sort_by_key(|ir| ir.op_count().ilog2());
        let shared = self.iterate_on_arguments(graph, &members);
        for ir in members {
            if let Some(own) = self.summaries.remove(&ir.id())
                && let Some(shared) = &shared
            {
                let summary = Summary {
                    arguments: own.arguments,
                    ..shared.clone()
                };
                self.summaries.insert(ir.id(), summary);
            }
        }
    }

    /// Records what each of `members` does with its arguments. Returns the other effects of them
    /// all, or `None` if they may do anything.
    fn iterate_on_arguments(&mut self, graph: &CallGraph<'_>, members: &[&Ir]) -> Option<Summary> {
        let mut shared = Summary {
            may_not_end: true,
            ..Summary::default()
        };
        let mut positions = HandleMap::<ArenaId, usize>::default();
        for (position, ir) in members.iter().enumerate() {
            positions.insert(ir.id(), position);
            self.summaries.insert(ir.id(), shared.clone());
        }

        let mut changes = vec![0; members.len()];
        let mut pending: BTreeSet<_> = (0..members.len()).collect();
        while let Some(position) = pending.pop_first() {
            let ir = members[position];
            let mut summary = Summary::of(ir, self)?;
            shared.add_shared_effects(&summary)?;
            if changes[position] >= MOST_CHANGES {
                summary.assume_worst_of_arguments(ir);
            }
            let recorded = &mut self.summaries.get_mut(&ir.id())?.arguments;
            if *recorded != summary.arguments {
                *recorded = summary.arguments;
                changes[position] += 1;
                let callers = graph.calls_of(ir).iter();
                pending.extend(callers.filter_map(|site| positions.get(&site.caller.id())));
            }
        }
        Some(shared)
    }
}
