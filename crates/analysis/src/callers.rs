//! Facts about arguments that hold at every call site: memrefs that do not overlap, and values that
//! are not poison.
//!
//! These facts are known only of a *closed* function: a private function that nothing refers to but
//! the calls that have been found.
//!
//! An *arena* is the `Ir` of one function or module.

use std::collections::VecDeque;

use hashbrown::HashSet;
use hir_core::interfaces::{Call, Function};
use hir_core::{ArenaId, HandleMap, HandleSet, Ir, Name, SmallVec, Type, Visibility};

use crate::calls::{CallGraph, CallSite, OtherReferences, gather};
use crate::summarize::MOST_CHANGES;
use crate::{Aliases, CallEffects, Object, poison};

/// Callers are compared for this many memref arguments.
const MOST_ARGUMENTS: usize = 24;
/// How many calls deep distinct arguments are followed.
const DISTINCTNESS_ROUNDS: usize = 4;

/// Each pair is the position of an argument, and that of another argument which it never overlaps.
/// `None` as the second stands for every global.
type Pairs = HashSet<(usize, Option<usize>)>;

/// What is known about the arguments of each function.
#[derive(Default)]
pub(crate) struct ArgumentFacts {
    distinct: HandleMap<ArenaId, Pairs>,
    /// Whether each argument is never poison. For a function that is missing here, just the memrefs
    /// are never poison, unless the function is among `may_get_anything`.
    defined: HandleMap<ArenaId, SmallVec<[bool; 8]>>,
    /// The functions to which an unresolved call may pass a poison memref.
    may_get_anything: OtherReferences,
}

fn argument_types(ir: &Ir) -> &'static [Type] {
    ir.root()
        .interface::<Function>(ir)
        .map_or(&[], |function| function.signature(ir).inputs)
}

fn is_memref(ty: Type) -> bool {
    ty.as_reference().is_some()
}

/// Whether the arguments of the function `ir` matter. Only loop transformations ask about them, in
/// that function or in those that it calls.
fn has_use_for_facts(ir: &Ir) -> bool {
    !argument_types(ir).is_empty() && (ir.all_holders().nth(1).is_some() || ir.may_hold::<Call>())
}

impl CallEffects {
    /// Whether no caller of the function `ir` passes an `argument` that overlaps the argument
    /// `other`, or any global if `other` is `None`.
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
        match self.passed.defined.get(&ir.id()) {
            Some(defined) => defined[position],
            None => is_memref(ty) && !self.passed.may_get_anything.contains(ir),
        }
    }

    /// Finds the facts about arguments that all callers agree on.
    pub(crate) fn compare_callers(&mut self, graph: &CallGraph<'_>) {
        let takes_memref = |ir: &Ir| argument_types(ir).iter().copied().any(is_memref);
        let is_candidate = |ir: &&Ir| {
            ir.root().visibility(ir) == Visibility::Private
                && (takes_memref(ir) || has_use_for_facts(ir))
        };
        let mut closed = gather(&graph.called, |share| {
            share.iter().copied().filter(is_candidate).collect()
        });
        let passes_memref = |&CallSite { caller, call }: &CallSite<'_>| {
            call.call_arguments(caller).types(caller).any(is_memref)
        };
        let may_pass_anything = graph.unresolved.iter().any(passes_memref);

        if !closed.is_empty() || may_pass_anything {
            let referenced = OtherReferences::of(graph);
            closed.retain(|ir| !referenced.contains(ir));
            if may_pass_anything {
                self.passed.may_get_anything = referenced;
            }
        }
        self.find_distinct(graph, &closed);
        self.find_defined(graph, &closed);
    }

    /// Finds the arguments that are never poison. The search starts from the best case, and gives
    /// up each argument for which some call may pass poison.
    fn find_defined(&mut self, graph: &CallGraph<'_>, closed: &[&Ir]) {
        let closed: HandleSet<_> = closed.iter().map(|ir| ir.id()).collect();
        let mut tracked = HandleMap::default();
        for &ir in graph.called.iter().filter(|ir| has_use_for_facts(ir)) {
            let is_closed = closed.contains(&ir.id());
            let gets_defined_memrefs = !self.passed.may_get_anything.contains(ir);
            let best = argument_types(ir)
                .iter()
                .map(|&ty| is_closed || (gets_defined_memrefs && is_memref(ty)));
            self.passed.defined.insert(ir.id(), best.collect());
            tracked.insert(ir.id(), ir);
        }
        if tracked.is_empty() {
            return;
        }

        let mut pending: VecDeque<&Ir> = graph.roots.iter().chain(&graph.called).copied().collect();
        let mut is_pending: HandleSet<_> = graph.called.iter().map(|ir| ir.id()).collect();
        let mut revisits = HandleMap::<ArenaId, u32>::default();
        while let Some(caller) = pending.pop_front() {
            is_pending.remove(&caller.id());
            for &(call, callee) in graph.calls_in(caller) {
                if let Some(&ir) = tracked.get(&callee)
                    && self.narrow_defined(CallSite { caller, call }, callee)
                    && is_pending.insert(callee)
                {
                    pending.push_back(ir);
                    let count = revisits.entry(callee).or_default();
                    *count += 1;
                    if *count == MOST_CHANGES {
                        self.give_up_defined(ir);
                    }
                }
            }
        }
    }

    fn give_up_defined(&mut self, function: &Ir) {
        let none_defined = hir_core::smallvec![false; argument_types(function).len()];
        self.passed.defined.insert(function.id(), none_defined);
    }

    /// Gives up each argument of `callee` for which `site` may pass poison. Returns whether anything
    /// changed.
    fn narrow_defined(&mut self, CallSite { caller, call }: CallSite<'_>, callee: ArenaId) -> bool {
        let mut defined = self.passed.defined[&callee].clone();
        let mut has_changed = false;
        for (is_defined, argument) in defined.iter_mut().zip(call.call_arguments(caller)) {
            if *is_defined && poison::search(caller, argument, Some(self), Some(*call)) {
                *is_defined = false;
                has_changed = true;
            }
        }
        if has_changed {
            self.passed.defined.insert(callee, defined);
        }
        has_changed
    }

    /// Finds the arguments that never overlap. Each round carries the facts one call deeper.
    fn find_distinct(&mut self, graph: &CallGraph<'_>, closed: &[&Ir]) {
        // The functions that gained a fact in the previous round. Only their callees can gain one.
        // In the first round, any function can.
        let mut changed: Option<HandleSet<ArenaId>> = None;
        for _ in 0..DISTINCTNESS_ROUNDS {
            let has_changed_caller = |sites: &[CallSite<'_>]| match &changed {
                Some(changed) => sites.iter().any(|site| changed.contains(&site.caller.id())),
                None => true,
            };
            let found = gather(closed, |share| {
                let mut callers = Callers {
                    calls: self,
                    any_global: Object::Global(Name::new("")),
                    aliases: HandleMap::default(),
                };
                let mut found = Vec::new();
                for ir in share {
                    let sites = graph.calls_of(ir);
                    if has_changed_caller(sites) {
                        let pairs = callers.new_distinct_pairs(ir, sites);
                        found.extend(pairs.map(|pair| (ir.id(), pair)));
                    }
                }
                found
            });
            if found.is_empty() {
                break;
            }
            changed = Some(found.iter().map(|&(function, _)| function).collect());
            for (function, pair) in found {
                self.passed
                    .distinct
                    .entry(function)
                    .or_default()
                    .insert(pair);
            }
        }
    }
}

/// Compares the memrefs that calls pass.
struct Callers<'a> {
    calls: &'a CallEffects,
    /// Against an object that is no global, any one global stands for all of them.
    any_global: Object,
    /// The analysis of each caller that passes an unknown object. The calls in a function
    /// share it, since each may pass the same buffer.
    aliases: HandleMap<ArenaId, Box<Aliases<'a>>>,
}

impl Callers<'_> {
    /// Returns the pairs that are distinct at all `sites` of `function`, and are not yet recorded.
    fn new_distinct_pairs(
        &mut self,
        function: &Ir,
        sites: &[CallSite<'_>],
    ) -> impl Iterator<Item = (usize, Option<usize>)> {
        let types = argument_types(function);
        let memrefs = (0..types.len())
            .filter(|&position| is_memref(types[position]))
            .take(MOST_ARGUMENTS);
        let others = memrefs.clone().map(Some).chain([None]);
        let pairs =
            memrefs.flat_map(move |argument| others.clone().map(move |other| (argument, other)));
        pairs.filter(move |&(argument, other)| {
            other != Some(argument)
                && !self.calls.are_always_distinct(function, argument, other)
                && sites
                    .iter()
                    .all(|&site| self.passes_distinct(site, argument, other))
        })
    }

    /// Whether one call passes an `argument` that cannot overlap the argument `other`, or any
    /// global if `other` is `None`.
    fn passes_distinct(
        &mut self,
        site: CallSite<'_>,
        argument: usize,
        other: Option<usize>,
    ) -> bool {
        let ir = site.caller;
        let object_at = |position| Object::of(ir, site.call.call_arguments(ir).at(position));
        let first = object_at(argument);
        let second = match other {
            Some(other) => object_at(other),
            None if matches!(first, Object::Global(_)) => return false,
            None => self.any_global,
        };
        let new_aliases = || Aliases::new(Some(self.calls));
        let is_unknown = |object| matches!(object, Object::Unknown(_));
        if !is_unknown(first) && !is_unknown(second) {
            return !new_aliases().may_be_same(ir, Some(first), Some(second));
        }
        let aliases = self.aliases.entry(ir.id());
        let aliases = aliases.or_insert_with(|| Box::new(new_aliases()));
        !aliases.may_be_same(ir, Some(first), Some(second))
    }
}
