//! What each function does to its arguments and to globals.
//!
//! Effects start from "none" and grow along calls until nothing changes, so recursion adds nothing of its own.
//! Termination starts from "may not end" and is proven from the leaves up, so recursion never gets it.

use hir_core::interfaces::{Call, Callee, EffectKind, Function, GlobalBuffer, Promise, ViewKind};
use hir_core::traits::{ReturnLike, SymbolTable};
use hir_core::{Analysis, ArenaId, HandleMap, HandleSet, Ir, Name, SmallVec, Value};

use crate::callers::Passed;
use crate::convergence::{Convergence, is_marked_convergent};
use crate::origin::{VIEW_LIMIT, as_view};
use crate::{Aliases, MemoryReference, Object, Place, postorder};

/// A function that touches more globals than this counts as unknown.
const MOST_GLOBALS: usize = 64;

/// The mod/ref information of a function for one argument or global.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModRef {
    /// The function may read the memory.
    pub reads: bool,
    /// The function may write the memory.
    pub writes: bool,
    /// Those accesses may fall outside the view that was passed, anywhere in the underlying buffer.
    pub reaches_whole_buffer: bool,
    /// A pointer to the memory may outlive the call.
    pub escapes: bool,
    /// Passing poison for the argument is undefined behaviour.
    pub must_be_defined: bool,
}

/// All that a call of a function may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// To each argument.
    pub arguments: Vec<ModRef>,
    /// To globals.
    pub globals: Vec<(Name, ModRef)>,
    /// Whether it may stop the program.
    pub may_abort: bool,
    /// Whether it may run for ever.
    pub may_not_end: bool,
    /// Whether it may allocate a buffer that others can tell from those of other calls, if only by its address.
    pub allocates: bool,
    /// The sum of the costs of its ops, if each may run anywhere.
    pub speculation_cost: Option<u32>,
}

#[derive(Default)]
struct Table {
    functions: HandleMap<Name, ArenaId>,
    read_only: HandleSet<Name>,
}

/// The effects of every function that is called, by its arena.
///
/// It stays true while passes transform the functions, so a function pass can use one that was made before it started.
#[derive(Default)]
pub struct CallEffects {
    tables: Vec<Table>,
    /// The table around each arena.
    scopes: HandleMap<ArenaId, usize>,
    /// A function that is missing here is unknown.
    summaries: HandleMap<ArenaId, Summary>,
    pub(crate) passed: Passed,
    pub(crate) convergence: Convergence,
}

/// The calls of each function, each with the arena that it stands in.
pub(crate) type CallSites<'a> = HandleMap<ArenaId, SmallVec<[(&'a Ir, Call); 1]>>;

/// Who calls whom in a module.
pub(crate) struct CallGraph<'a> {
    pub arenas: Vec<&'a Ir>,
    /// The functions that are called, each before those that it calls except along a cycle.
    pub called: Vec<&'a Ir>,
    pub sites: CallSites<'a>,
    /// The calls whose callee is not known.
    pub unresolved: Vec<(&'a Ir, Call)>,
}

impl Analysis for CallEffects {
    fn compute(module: &Ir) -> Self {
        let mut this = Self::default();
        let arenas = module.arenas();
        arenas.iter().for_each(|ir| this.add_table(ir));
        let mut sites = CallSites::default();
        let mut unresolved = Vec::new();
        for &ir in arenas.iter().filter(|ir| ir.may_hold::<Call>()) {
            for call in ir.root().walk(ir).filter_map(|op| op.interface::<Call>(ir)) {
                match this.callee(ir, call) {
                    Some(callee) => sites.entry(callee).or_default().push((ir, call)),
                    None => unresolved.push((ir, call)),
                }
            }
        }
        let called: Vec<_> = arenas
            .iter()
            .copied()
            .filter(|ir| sites.contains_key(&ir.id()))
            .collect();
        let graph = CallGraph {
            called: callers_first(&called, &sites),
            arenas,
            sites,
            unresolved,
        };
        this.summarize_all(&graph);
        this.compare_callers(&graph);
        this.convergence = Convergence::new(&graph);
        this
    }
}

impl CallEffects {
    fn add_table(&mut self, ir: &Ir) {
        if !ir.root().has::<SymbolTable>(ir) {
            return;
        }
        let mut table = Table::default();
        for op in ir.root().regions(ir).flat_map(|region| region.ops(ir)) {
            let Some(name) = op.symbol_name(ir) else {
                continue;
            };
            match op.nested(ir) {
                Some(body) if op.interface::<Function>(ir).is_some() => {
                    table.functions.insert(name, body.id());
                    self.scopes.insert(body.id(), self.tables.len());
                }
                _ => table.read_only.extend(
                    op.interface::<GlobalBuffer>(ir)
                        .filter(|global| global.is_read_only(ir))
                        .map(|_| name),
                ),
            }
        }
        self.scopes.insert(ir.id(), self.tables.len());
        self.tables.push(table);
    }

    fn table(&self, ir: &Ir) -> Option<&Table> {
        Some(&self.tables[*self.scopes.get(&ir.id())?])
    }

    /// An op that is not registered may be a table of its own, so a call inside one is not resolved.
    pub(crate) fn callee(&self, ir: &Ir, call: Call) -> Option<ArenaId> {
        let Callee::Symbol(name) = call.target(ir) else {
            return None;
        };
        self.table(ir)?
            .functions
            .get(&name)
            .copied()
            .filter(|_| call.ancestors(ir).all(|op| op.is_registered(ir)))
    }

    /// What `call` may do, unless that is anything.
    pub fn of_call(&self, ir: &Ir, call: Call) -> Option<&Summary> {
        self.summaries
            .get(&self.callee(ir, call)?)
            .filter(|_| !is_marked_convergent(ir, *call))
    }

    /// Whether the global that `name` stands for in `ir` may never be written.
    pub fn is_read_only(&self, ir: &Ir, name: Name) -> bool {
        self.table(ir)
            .is_some_and(|table| table.read_only.contains(&name))
    }

    fn summarize_all(&mut self, CallGraph { called, sites, .. }: &CallGraph<'_>) {
        let has_body = |ir: &&Ir| {
            ir.root()
                .interface::<Function>(ir)
                .is_some_and(|function| !function.is_external(ir))
        };
        let mut pending = called.clone();
        pending.retain(has_body);
        self.summaries.extend(pending.iter().map(|ir| {
            (
                ir.id(),
                Summary {
                    may_not_end: true,
                    ..Summary::default()
                },
            )
        }));
        let mut is_pending: HandleSet<_> = pending.iter().map(|ir| ir.id()).collect();
        while let Some(ir) = pending.pop() {
            let id = ir.id();
            let summary = self.summarize(ir);
            is_pending.remove(&id);
            if summary.as_ref() != self.summaries.get(&id) {
                match summary {
                    Some(summary) => self.summaries.insert(id, summary),
                    None => self.summaries.remove(&id),
                };
                let callers = sites[&id]
                    .iter()
                    .map(|site| site.0)
                    .filter(|caller| self.summaries.contains_key(&caller.id()));
                pending.extend(callers.filter(|caller| is_pending.insert(caller.id())));
            }
        }
    }

    fn summarize(&self, ir: &Ir) -> Option<Summary> {
        let body = ir.root().region(ir, 0);
        let mut aliases = Aliases::new(Some(self));
        let has_branches = body.only_block(ir).is_none();
        let function = ir.root().interface::<Function>(ir)?;
        if is_marked_convergent(ir, ir.root()) {
            return None;
        }
        let untouched = |(position, argument): (usize, Value)| ModRef {
            escapes: !argument.ty(ir).is_number() && aliases.escapes(ir, argument),
            must_be_defined: function.argument_promises(ir, position, Promise::NoUndef),
            ..ModRef::default()
        };
        let mut results = 0..function.signature(ir).results.len();
        let must_return_defined =
            results.any(|position| function.result_promises(ir, position, Promise::NoUndef));
        let mut summary = Summary {
            arguments: body.arguments(ir).enumerate().map(untouched).collect(),
            may_not_end: has_branches,
            speculation_cost: (!has_branches && !must_return_defined).then_some(0),
            ..Summary::default()
        };
        for op in body.walk(ir) {
            let side_effects = Some(aliases.side_effects(ir, op))
                .filter(|side_effects| !side_effects.is_unknown)?;
            summary.may_abort |= side_effects.may_abort;
            summary.may_not_end |= side_effects.may_not_end;
            summary.speculation_cost = match summary.speculation_cost {
                Some(cost) if op.has::<ReturnLike>(ir) || op.is_speculatable(ir) => {
                    Some(cost.saturating_add(op.schema(ir).cost()))
                }
                _ => None,
            };
            side_effects
                .references
                .iter()
                .try_for_each(|reference| summary.add(ir, reference, &mut aliases))?;
        }
        summary.globals.sort_by_key(|(name, _)| name.bytes());
        Some(summary)
    }
}

/// The functions that are called, each before those that it calls except along a cycle.
fn callers_first<'a>(called: &[&'a Ir], sites: &CallSites<'a>) -> Vec<&'a Ir> {
    let arenas: HandleMap<_, _> = called.iter().map(|&ir| (ir.id(), ir)).collect();
    let callers = |callee| Some(sites.get(&callee)?.iter().map(|(caller, _)| caller.id()));
    let order = postorder(called.iter().map(|ir| ir.id()), callers);
    order.iter().map(|id| arenas[id]).collect()
}

fn leaves_its_source(ir: &Ir, memref: Value) -> bool {
    let views = std::iter::successors(as_view(ir, memref), |(source, _)| as_view(ir, *source));
    views
        .take(VIEW_LIMIT)
        .any(|(_, kind)| matches!(kind, ViewKind::Buffer))
}

impl Summary {
    /// Notes a touch, or gives `None` if callers cannot be told where it is.
    fn add(
        &mut self,
        ir: &Ir,
        reference: &MemoryReference,
        aliases: &mut Aliases<'_>,
    ) -> Option<()> {
        // Memory that holds memrefs lets them be reached in ways that nothing here follows.
        if reference
            .place
            .memref(ir)
            .is_some_and(|memref| memref.ty(ir).element().as_memref().is_some())
        {
            return None;
        }
        if reference.kind == EffectKind::Allocate {
            self.allocates |= reference
                .place
                .memref(ir)
                .is_none_or(|buffer| aliases.escapes(ir, buffer));
            return Some(());
        }
        let mod_ref = match aliases.object(ir, reference.place)? {
            Object::Allocation(_) => return Some(()),
            Object::Unknown(_) => return None,
            _ if reference.kind == EffectKind::Free => return None,
            Object::Argument(position) => &mut self.arguments[position],
            Object::Global(name) => match self.globals.iter().position(|global| global.0 == name) {
                Some(position) => &mut self.globals[position].1,
                None if self.globals.len() == MOST_GLOBALS => return None,
                None => &mut self.globals.push_mut((name, ModRef::default())).1,
            },
        };
        mod_ref.writes |= reference.is_write();
        mod_ref.reads |= !reference.is_write();
        mod_ref.reaches_whole_buffer |= matches!(reference.place, Place::Buffer(_))
            || reference
                .place
                .memref(ir)
                .is_some_and(|memref| leaves_its_source(ir, memref));
        Some(())
    }
}
