//! Resolves the calls of a module, and keeps the [`Summary`] of each function that is called.
//!
//! An *arena* is the `Ir` of one function or module.

mod graph;

use hir_core::interfaces::{Call, Callee, Function, GlobalBuffer};
use hir_core::traits::SymbolTable;
use hir_core::{Analysis, ArenaId, HandleMap, HandleSet, Ir, Name, Op};

pub(crate) use self::graph::{CallGraph, CallSite, OtherReferences};
use crate::Summary;
use crate::callers::ArgumentFacts;
use crate::convergence::{Convergence, is_convergent_itself, is_marked_convergent};

/// Divides `arenas` among threads, and returns all that `work` finds, in their order.
pub(crate) fn gather<'a, T: Send>(
    arenas: &[&'a Ir],
    work: impl Fn(&[&'a Ir]) -> Vec<T> + Sync,
) -> Vec<T> {
    Ir::map_runs(arenas, work).into_iter().flatten().collect()
}

/// Whether an op between `op` and the root of its arena may be a symbol table, as an unregistered
/// one may. The names that `op` uses may then stand for other symbols than those of the module.
pub fn may_be_in_inner_table(ir: &Ir, op: Op) -> bool {
    let mut between = op.ancestors(ir).filter(|&outer| outer != ir.root());
    between.any(|outer| !outer.is_registered(ir) || outer.has::<SymbolTable>(ir))
}

/// Whether the root of `ir` is a function that has a body.
pub(crate) fn has_body(ir: &Ir) -> bool {
    ir.root()
        .interface::<Function>(ir)
        .is_some_and(|function| !function.is_external(ir))
}

/// Returns `table` and the arenas inside it, leaving out other symbol tables and all that they hold.
fn own_arenas(table: &Ir) -> Vec<&Ir> {
    let mut arenas = vec![table];
    let mut next = 0;
    while let Some(&ir) = arenas.get(next) {
        let children = ir.children();
        arenas.extend(children.filter(|child| !child.root().has::<SymbolTable>(child)));
        next += 1;
    }
    arenas
}

/// The arenas that an analysis covers.
#[derive(Clone, Copy)]
pub(crate) enum Coverage<'a> {
    /// A module, with all that is inside it.
    Module(&'a Ir),
    /// A symbol table, without the tables inside it.
    Table(&'a Ir),
}

impl<'a> Coverage<'a> {
    /// Gives `visit` each arena, as [`Ir::fold_arenas`] does.
    fn fold<T: Default + Send>(self, visit: impl Fn(&mut T, &'a Ir) + Sync) -> Vec<T> {
        match self {
            Self::Module(module) => module.fold_arenas(visit),
            Self::Table(table) => Ir::map_runs(&own_arenas(table), |run| {
                let mut total = T::default();
                for ir in run {
                    visit(&mut total, ir);
                }
                total
            }),
        }
    }

    /// Returns each name in each symbol reference.
    fn names_referred_to(self) -> Vec<Name> {
        let parts = self.fold(|names: &mut Vec<Name>, ir| {
            for op in ir.all_ops().filter(|op| op.nested(ir).is_none()) {
                op.for_each_symbol_reference(ir, &mut |path| names.extend(path));
            }
        });
        parts.concat()
    }
}

/// Returns each name in each symbol reference in `table`, leaving out the tables inside it.
pub fn names_used_in_table(table: &Ir) -> Vec<Name> {
    Coverage::Table(table).names_referred_to()
}

/// The symbols of one symbol table.
struct Table {
    /// The arena whose root is the table.
    arena: ArenaId,
    functions: HandleMap<Name, ArenaId>,
    /// The globals that are never written.
    read_only: HandleSet<Name>,
}

impl Table {
    /// Returns the functions and read-only globals of `ir`, if its root is a symbol table in which
    /// a call or a global may be looked up.
    fn of(ir: &Ir) -> Option<Self> {
        if !ir.root().has::<SymbolTable>(ir) {
            return None;
        }
        let is_needed = ir.may_hold::<GlobalBuffer>()
            || ir.may_hold::<Call>()
            || ir.children().any(Ir::may_hold::<Call>);
        if !is_needed {
            return None;
        }
        let mut table = Self {
            arena: ir.id(),
            functions: HandleMap::default(),
            read_only: HandleSet::default(),
        };
        for op in ir.root().regions(ir).flat_map(|region| region.ops(ir)) {
            let Some(name) = op.symbol_name(ir) else {
                continue;
            };
            if let Some(body) = op.nested(ir)
                && op.interface::<Function>(ir).is_some()
            {
                table.functions.insert(name, body.id());
            } else if let Some(global) = op.interface::<GlobalBuffer>(ir)
                && global.is_read_only(ir)
            {
                table.read_only.insert(name);
            }
        }
        Some(table)
    }
}

/// The effects of every function that is called, by its arena.
///
/// The analysis stays true while passes transform the functions, so a function pass can use a
/// result that was computed before the pass started.
#[derive(Default)]
pub struct CallEffects {
    tables: Vec<Table>,
    /// For each arena, the position in `tables` of the table in which its symbols are looked up.
    scopes: HandleMap<ArenaId, usize>,
    /// A function that is missing here is unknown.
    pub(crate) summaries: HandleMap<ArenaId, Summary>,
    pub(crate) passed: ArgumentFacts,
    pub(crate) convergence: Convergence,
}

/// Returns the name by which `call` finds its callee in the table of its arena, if it does so.
fn callee_name(ir: &Ir, call: Call) -> Option<Name> {
    match call.target(ir) {
        Callee::Symbol(name) if !may_be_in_inner_table(ir, *call) => Some(name),
        _ => None,
    }
}

/// What some arenas show by themselves. It is all found at once, since a look at a small arena costs
/// less than getting it into the cache.
#[derive(Default)]
struct Survey<'a> {
    /// The arenas, each with its id, which takes a cache miss to read later.
    arenas: Vec<(ArenaId, &'a Ir)>,
    tables: Vec<Table>,
    /// Each call, with its [`callee_name`].
    calls: Vec<(CallSite<'a>, Option<Name>)>,
    convergent: Vec<ArenaId>,
}

impl<'a> Survey<'a> {
    fn add(&mut self, ir: &'a Ir) {
        self.arenas.push((ir.id(), ir));
        if let Some(table) = Table::of(ir) {
            self.tables.push(table);
        }
        let mut is_convergent = is_convergent_itself(ir);
        if ir.may_hold::<Call>() {
            for call in ir.root().walk(ir).filter_map(|op| op.interface::<Call>(ir)) {
                let site = CallSite { caller: ir, call };
                self.calls.push((site, callee_name(ir, call)));
                is_convergent |= is_marked_convergent(ir, *call);
            }
        }
        if is_convergent {
            self.convergent.push(ir.id());
        }
    }
}

impl Analysis for CallEffects {
    fn compute(module: &Ir) -> Self {
        let (mut effects, graph) = Self::with_graph(Coverage::Module(module));
        effects.summarize_all(&graph);
        effects.compare_callers(&graph);
        effects.convergence = Convergence::new(&graph);
        effects
    }
}

impl CallEffects {
    /// Finds the effects of the functions of `table`, leaving out the tables inside it. It does not
    /// compare what callers pass.
    pub fn of_table(table: &Ir) -> Self {
        let (mut effects, graph) = Self::with_graph(Coverage::Table(table));
        effects.summarize_all(&graph);
        effects.convergence = Convergence::new(&graph);
        effects
    }

    /// Returns an analysis that knows only the symbol tables in `coverage`, and the call graph.
    pub(crate) fn with_graph(coverage: Coverage<'_>) -> (Self, CallGraph<'_>) {
        let mut surveys = coverage.fold(Survey::add);
        let mut effects = Self::default();
        for survey in &mut surveys {
            effects.tables.append(&mut survey.tables);
        }
        for (position, table) in effects.tables.iter().enumerate() {
            let members = table.functions.values().chain([&table.arena]);
            effects
                .scopes
                .extend(members.map(|&arena| (arena, position)));
        }
        let graph = CallGraph::new(coverage, &surveys, &effects);
        (effects, graph)
    }

    fn table(&self, ir: &Ir) -> Option<&Table> {
        Some(&self.tables[*self.scopes.get(&ir.id())?])
    }

    fn function_named(&self, ir: &Ir, name: Name) -> Option<ArenaId> {
        self.table(ir)?.functions.get(&name).copied()
    }

    /// Returns the arena of the function that `call` calls, if that is known.
    pub(crate) fn callee(&self, ir: &Ir, call: Call) -> Option<ArenaId> {
        self.function_named(ir, callee_name(ir, call)?)
    }

    /// Returns what `call` may do, or `None` if it may do anything.
    pub fn of_call(&self, ir: &Ir, call: Call) -> Option<&Summary> {
        let summary = self.summaries.get(&self.callee(ir, call)?)?;
        if is_marked_convergent(ir, *call) {
            return None;
        }
        Some(summary)
    }

    /// Whether the global that `name` stands for in `ir` may never be written.
    pub fn is_read_only(&self, ir: &Ir, name: Name) -> bool {
        self.table(ir)
            .is_some_and(|table| table.read_only.contains(&name))
    }
}
