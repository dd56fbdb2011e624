//! What the callers of a function always pass: memrefs that do not overlap, and values that are not poison.
//!
//! This is known only of a *closed* function: a private one that nothing refers to but the calls that have been found.

use hashbrown::HashSet;
use hir_core::interfaces::{Call, Function};
use hir_core::{ArenaId, HandleMap, HandleSet, Ir, Name, SmallVec, Type, Visibility};

use crate::calls::CallGraph;
use crate::{Aliases, CallEffects, Object, poison};

/// Callers are compared for this many memref arguments.
const MOST_ARGUMENTS: usize = 24;
/// How many calls deep distinct arguments are followed.
const DISTINCTNESS_ROUNDS: usize = 4;

/// One argument of a function, and another that it never overlaps, or `None` for every global.
type Pairs = HashSet<(usize, Option<usize>)>;

#[derive(Default)]
pub(crate) struct Passed {
    distinct: HandleMap<ArenaId, Pairs>,
    /// Whether each argument is defined. For a function that is missing here, just the memrefs are.
    defined: HandleMap<ArenaId, SmallVec<[bool; 8]>>,
}

fn argument_types(ir: &Ir) -> &'static [Type] {
    ir.root()
        .interface::<Function>(ir)
        .map_or(&[], |function| function.signature(ir).inputs)
}

fn is_memref(ty: Type) -> bool {
    ty.as_memref().is_some()
}

/// Whether it matters what a function is passed: only loop transformations ask, in it or in the functions that it calls.
fn has_use_for_facts(ir: &Ir) -> bool {
    !argument_types(ir).is_empty() && (ir.all_holders().nth(1).is_some() || ir.may_hold::<Call>())
}

impl CallGraph<'_> {
    /// The functions that something other than their known calls refers to.
    fn referenced_otherwise(&self) -> HandleSet<ArenaId> {
        let mut references = HandleMap::<Name, usize>::default();
        for ir in &self.arenas {
            let mut count = |path: &[Name]| {
                path.iter()
                    .for_each(|&name| *references.entry(name).or_default() += 1)
            };
            for op in ir.root().walk(ir).filter(|op| op.nested(ir).is_none()) {
                op.for_each_symbol_reference(ir, &mut count);
            }
        }
        let has_other_references = |ir: &&&Ir| {
            let count = ir
                .root()
                .symbol_name(ir)
                .and_then(|name| references.get(&name));
            count.is_some_and(|&count| count != self.sites.get(&ir.id()).map_or(0, SmallVec::len))
        };
        self.arenas
            .iter()
            .filter(has_other_references)
            .map(|ir| ir.id())
            .collect()
    }
}

impl CallEffects {
    /// Whether no caller passes the function `ir` an argument that overlaps another, or for `None` a global.
    pub(crate) fn are_always_distinct(
        &self,
        ir: &Ir,
        argument: usize,
        other: Option<usize>,
    ) -> bool {
        self.passed
            .distinct
            .get(&ir.id())
            .is_some_and(|pairs| pairs.contains(&(argument, other)))
    }

    /// Whether the argument of the function `ir` at `position`, which is a `ty`, is never poison.
    pub(crate) fn is_passed_defined(&self, ir: &Ir, position: usize, ty: Type) -> bool {
        self.passed
            .defined
            .get(&ir.id())
            .map_or(is_memref(ty), |defined| defined[position])
    }

    pub(crate) fn compare_callers(&mut self, graph: &CallGraph<'_>) {
        let takes_memref = |ir: &Ir| argument_types(ir).iter().copied().any(is_memref);
        let is_candidate = |ir: &Ir| {
            ir.root().visibility(ir) == Visibility::Private
                && (takes_memref(ir) || has_use_for_facts(ir))
        };
        let mut closed: Vec<_> = graph
            .called
            .iter()
            .copied()
            .filter(|ir| is_candidate(ir))
            .collect();
        let passes_memref =
            |&(ir, call): &(&Ir, Call)| call.call_arguments(ir).types(ir).any(is_memref);
        let may_pass_anything = graph.unresolved.iter().any(passes_memref);
        if !closed.is_empty() || may_pass_anything {
            let referenced = graph.referenced_otherwise();
            closed.retain(|ir| !referenced.contains(&ir.id()));
            for ir in graph
                .arenas
                .iter()
                .filter(|ir| may_pass_anything && referenced.contains(&ir.id()))
            {
                self.passed.defined.insert(
                    ir.id(),
                    hir_core::smallvec![false; argument_types(ir).len()],
                );
            }
        }
        self.find_distinct(graph, &closed);
        self.find_defined(graph, &closed);
    }

    /// Starts from the best case, and gives up each argument for which some call may pass poison.
    fn find_defined(&mut self, graph: &CallGraph<'_>, closed: &[&Ir]) {
        let closed: HandleSet<_> = closed.iter().map(|ir| ir.id()).collect();
        let mut pending: Vec<_> = graph
            .called
            .iter()
            .copied()
            .filter(|ir| has_use_for_facts(ir))
            .rev()
            .collect();
        let mut callees = HandleMap::<ArenaId, Vec<&Ir>>::default();
        for &ir in &pending {
            let is_closed = closed.contains(&ir.id());
            let best = argument_types(ir)
                .iter()
                .map(|&ty| is_closed || is_memref(ty));
            self.passed
                .defined
                .entry(ir.id())
                .or_insert_with(|| best.collect());
            for (caller, _) in &graph.sites[&ir.id()] {
                callees.entry(caller.id()).or_default().push(ir);
            }
        }
        let mut is_pending: HandleSet<_> = pending.iter().map(|ir| ir.id()).collect();
        while let Some(ir) = pending.pop() {
            is_pending.remove(&ir.id());
            let mut defined = self.passed.defined[&ir.id()].clone();
            for &(caller, call) in &graph.sites[&ir.id()] {
                for (is_defined, argument) in defined.iter_mut().zip(call.call_arguments(caller)) {
                    *is_defined =
                        *is_defined && !poison::search(caller, argument, Some(self), Some(*call));
                }
            }
            if self.passed.defined.insert(ir.id(), defined.clone()) != Some(defined) {
                let affected = callees.get(&ir.id()).into_iter().flatten();
                pending.extend(affected.filter(|callee| is_pending.insert(callee.id())));
            }
        }
    }

    fn find_distinct(&mut self, CallGraph { sites, .. }: &CallGraph<'_>, closed: &[&Ir]) {
        // The functions that the round before has learnt something about, which their callees may share in.
        let mut informed: Option<HandleSet<ArenaId>> = None;
        for _ in 0..DISTINCTNESS_ROUNDS {
            let mut found = Vec::new();
            for ir in closed {
                let sites = &sites[&ir.id()];
                if informed.as_ref().is_some_and(|informed| {
                    !sites.iter().any(|site| informed.contains(&site.0.id()))
                }) {
                    continue;
                }
                let types = argument_types(ir);
                let memrefs = (0..types.len())
                    .filter(|&position| is_memref(types[position]))
                    .take(MOST_ARGUMENTS);
                let others = memrefs.clone().map(Some).chain([None]);
                let pairs =
                    memrefs.flat_map(|argument| others.clone().map(move |other| (argument, other)));
                let is_news = |&(argument, other): &(usize, Option<usize>)| {
                    other != Some(argument)
                        && !self.are_always_distinct(ir, argument, other)
                        && sites.iter().all(|&(caller, call)| {
                            self.passes_distinct(caller, call, argument, other)
                        })
                };
                found.extend(pairs.filter(is_news).map(|pair| (ir.id(), pair)));
            }
            if found.is_empty() {
                break;
            }
            informed = Some(found.iter().map(|found| found.0).collect());
            for (function, pair) in found {
                self.passed
                    .distinct
                    .entry(function)
                    .or_default()
                    .insert(pair);
            }
        }
    }

    fn passes_distinct(&self, ir: &Ir, call: Call, argument: usize, other: Option<usize>) -> bool {
        let object = |position| Object::of(ir, call.call_arguments(ir).at(position));
        // Any one global stands for all of them, and is not told apart from any other.
        match (
            object(argument),
            other.map_or_else(|| Object::Global(Name::new("")), object),
        ) {
            (Object::Global(_), _) if other.is_none() => false,
            (first, second) => !Aliases::new(Some(self)).may_be_same(ir, Some(first), Some(second)),
        }
    }
}
