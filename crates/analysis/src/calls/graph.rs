//! The call graph, and the references to functions that are not among its calls.

use hir_core::interfaces::Call;
use hir_core::{ArenaId, HandleMap, Ir, Name, SmallVec};

use super::{CallEffects, Coverage, Survey};
use crate::postorder;

/// A call, with the arena that holds it.
#[derive(Clone, Copy)]
pub(crate) struct CallSite<'a> {
    pub caller: &'a Ir,
    pub call: Call,
}

/// The call sites of each function that is called.
type CallSites<'a> = HandleMap<ArenaId, SmallVec<[CallSite<'a>; 1]>>;

/// Who calls whom in a module.
pub(crate) struct CallGraph<'a> {
    pub coverage: Coverage<'a>,
    /// The arenas that have calls with known callees, and that nothing is known to call.
    pub roots: Vec<&'a Ir>,
    /// The functions that are called, each before those that it calls except along a cycle.
    pub called: Vec<&'a Ir>,
    pub sites: CallSites<'a>,
    /// The calls in each arena whose callees are known, with those callees.
    callees: HandleMap<ArenaId, SmallVec<[(Call, ArenaId); 1]>>,
    /// The calls whose callee is not known.
    pub unresolved: Vec<CallSite<'a>>,
    /// The arenas that are marked convergent, or hold a convergent op or a marked call.
    pub convergent: Vec<ArenaId>,
}

impl<'a> CallGraph<'a> {
    /// Resolves the calls that `surveys` found, by the symbol tables of `calls`.
    pub(super) fn new(coverage: Coverage<'a>, surveys: &[Survey<'a>], calls: &CallEffects) -> Self {
        let mut sites = CallSites::default();
        let mut callees = HandleMap::<ArenaId, SmallVec<_>>::default();
        let mut unresolved = Vec::new();
        for &(site, name) in surveys.iter().flat_map(|survey| &survey.calls) {
            if let Some(callee) = name.and_then(|name| calls.function_named(site.caller, name)) {
                sites.entry(callee).or_default().push(site);
                let of_caller = callees.entry(site.caller.id()).or_default();
                of_caller.push((site.call, callee));
            } else {
                unresolved.push(site);
            }
        }

        let mut called = Vec::new();
        let mut roots = Vec::new();
        let mut convergent = Vec::new();
        for survey in surveys {
            convergent.extend_from_slice(&survey.convergent);
            for &(id, ir) in &survey.arenas {
                if sites.contains_key(&id) {
                    called.push(ir);
                } else if callees.contains_key(&id) {
                    roots.push(ir);
                }
            }
        }
        Self {
            coverage,
            roots,
            called: callers_first(&called, &sites),
            sites,
            callees,
            unresolved,
            convergent,
        }
    }

    /// Returns the known calls of `function`.
    pub(crate) fn calls_of(&self, function: &Ir) -> &[CallSite<'a>] {
        self.sites.get(&function.id()).map_or(&[], |sites| sites)
    }

    /// Returns the calls in `caller` whose callees are known, with those callees.
    pub(crate) fn calls_in(&self, caller: &Ir) -> &[(Call, ArenaId)] {
        self.callees.get(&caller.id()).map_or(&[], |calls| calls)
    }
}

/// Orders `called` so that each function comes before those that it calls, except along a cycle.
fn callers_first<'a>(called: &[&'a Ir], sites: &CallSites<'a>) -> Vec<&'a Ir> {
    let arenas: HandleMap<_, _> = called.iter().map(|&ir| (ir.id(), ir)).collect();
    let callers = |callee| Some(sites.get(&callee)?.iter().map(|site| site.caller.id()));
    let order = postorder(called.iter().map(|ir| ir.id()), callers);
    order.iter().map(|id| arenas[id]).collect()
}

/// The names of the functions that something other than their known calls refers to.
///
/// A known call refers to its callee alone. Any other mention of a name counts for the functions of
/// that name in all symbol tables.
#[derive(Default)]
pub(crate) struct OtherReferences(HandleMap<Name, isize>);

impl OtherReferences {
    pub(crate) fn of(graph: &CallGraph<'_>) -> Self {
        let mut counts = HandleMap::<Name, isize>::default();
        for name in graph.coverage.names_referred_to() {
            *counts.entry(name).or_default() += 1;
        }
        for ir in &graph.called {
            let name = ir.root().symbol_name(ir);
            if let Some(count) = name.and_then(|name| counts.get_mut(&name)) {
                *count -= graph.calls_of(ir).len() as isize;
            }
        }
        counts.retain(|_, count| *count != 0);
        Self(counts)
    }

    pub(crate) fn contains(&self, function: &Ir) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let name = function.root().symbol_name(function);
        name.is_some_and(|name| self.0.contains_key(&name))
    }
}
