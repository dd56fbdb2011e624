//! What each function does to its arguments and to globals, and what its callers always pass.
//!
//! Effects start from "none" and grow along calls until nothing changes, so recursion adds nothing of its own.
//! Termination starts from "may not end" and is proven from the leaves up, so recursion never gets it.

use hir_core::interfaces::{Call, Callee, EffectKind, Function, GlobalBuffer, ViewKind};
use hir_core::traits::{ExposesAddress, ReturnLike, SymbolTable};
use hir_core::{ArenaId, HandleMap, HandleSet, Ir, Name, SmallVec, Value, Visibility};
use hir_pass::Analysis;

use crate::origin::{VIEW_LIMIT, as_view};
use crate::{Aliases, Object, Place, Touch, may_be_poison};

/// A function that touches more globals than this counts as unknown.
const MOST_GLOBALS: usize = 64;
/// Callers are compared for this many memref arguments.
const MOST_ARGUMENTS: usize = 24;
/// How many calls deep distinct arguments are followed.
const DISTINCTNESS_ROUNDS: usize = 4;

/// What is done to some memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// It may be read.
    pub reads: bool,
    /// It may be written.
    pub writes: bool,
    /// That may happen anywhere in its buffer, and not only to its elements.
    pub strays: bool,
}

/// All that a call of a function may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// To each argument.
    pub arguments: Vec<Modes>,
    /// To globals.
    pub globals: Vec<(Name, Modes)>,
    /// Whether it may stop the program.
    pub may_abort: bool,
    /// Whether it may run for ever.
    pub may_not_end: bool,
    /// Whether it may turn a memref into an address.
    pub exposes_addresses: bool,
    /// The sum of the costs of its ops, if each may run anywhere and what it returns is never poison.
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
    distinct: HandleMap<ArenaId, Pairs>,
}

/// One argument of a function, and another that it never overlaps, or `None` for every global.
type Pairs = hashbrown::HashSet<(usize, Option<usize>)>;

type CallSites<'a> = HandleMap<ArenaId, SmallVec<[(&'a Ir, Call); 1]>>;

impl Analysis for CallEffects {
    fn compute(module: &Ir) -> Self {
        let (mut this, arenas) = (Self::default(), module.arenas());
        arenas.iter().for_each(|ir| this.add_table(ir));
        let mut sites = CallSites::default();
        for &ir in arenas.iter().filter(|ir| ir.may_hold::<Call>()) {
            for call in ir.root().walk(ir).filter_map(|op| op.interface::<Call>(ir)) {
                if let Some(callee) = this.callee(ir, call) {
                    sites.entry(callee).or_default().push((ir, call));
                }
            }
        }
        let called: Vec<_> = arenas.iter().copied().filter(|ir| sites.contains_key(&ir.id())).collect();
        this.summarize_all(&called, &sites);
        this.compare_callers(&arenas, &called, &sites);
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
            let Some(name) = op.symbol_name(ir) else { continue };
            match op.nested(ir) {
                Some(body) if op.interface::<Function>(ir).is_some() => {
                    table.functions.insert(name, body.id());
                    self.scopes.insert(body.id(), self.tables.len());
                }
                _ => table
                    .read_only
                    .extend(op.interface::<GlobalBuffer>(ir).filter(|global| global.is_read_only(ir)).map(|_| name)),
            }
        }
        self.scopes.insert(ir.id(), self.tables.len());
        self.tables.push(table);
    }

    fn table(&self, ir: &Ir) -> Option<&Table> {
        Some(&self.tables[*self.scopes.get(&ir.id())?])
    }

    /// An op that is not registered may be a table of its own, so a call inside one is not resolved.
    fn callee(&self, ir: &Ir, call: Call) -> Option<ArenaId> {
        let Callee::Symbol(name) = call.target(ir) else { return None };
        self.table(ir)?.functions.get(&name).copied().filter(|_| call.ancestors(ir).all(|op| op.is_registered(ir)))
    }

    /// What `call` may do, unless that is anything.
    pub fn of_call(&self, ir: &Ir, call: Call) -> Option<&Summary> {
        self.summaries.get(&self.callee(ir, call)?)
    }

    /// Whether the global that `name` stands for in `ir` may never be written.
    pub fn is_read_only(&self, ir: &Ir, name: Name) -> bool {
        self.table(ir).is_some_and(|table| table.read_only.contains(&name))
    }

    /// Whether no caller passes the function `ir` an argument that overlaps another, or for `None` a global.
    pub(crate) fn are_always_distinct(&self, ir: &Ir, argument: usize, other: Option<usize>) -> bool {
        self.distinct.get(&ir.id()).is_some_and(|pairs| pairs.contains(&(argument, other)))
    }

    fn summarize_all<'a>(&mut self, called: &[&'a Ir], sites: &CallSites<'a>) {
        let has_body = |ir: &&Ir| ir.root().interface::<Function>(ir).is_some_and(|function| !function.is_external(ir));
        let mut pending = callers_first(called, sites);
        pending.retain(has_body);
        self.summaries.extend(pending.iter().map(|ir| (ir.id(), Summary { may_not_end: true, ..Summary::default() })));
        let mut is_pending: HandleSet<_> = pending.iter().map(|ir| ir.id()).collect();
        while let Some(ir) = pending.pop() {
            let (id, summary) = (ir.id(), self.summarize(ir));
            is_pending.remove(&id);
            if summary.as_ref() != self.summaries.get(&id) {
                match summary {
                    Some(summary) => self.summaries.insert(id, summary),
                    None => self.summaries.remove(&id),
                };
                let callers =
                    sites[&id].iter().map(|site| site.0).filter(|caller| self.summaries.contains_key(&caller.id()));
                pending.extend(callers.filter(|caller| is_pending.insert(caller.id())));
            }
        }
    }

    fn summarize(&self, ir: &Ir) -> Option<Summary> {
        let (body, mut aliases) = (ir.root().region(ir, 0), Aliases::new(Some(self)));
        let has_branches = body.only_block(ir).is_none();
        let mut summary = Summary {
            arguments: vec![Modes::default(); body.arguments(ir).len()],
            may_not_end: has_branches,
            speculation_cost: Some(0).filter(|_| !has_branches),
            ..Summary::default()
        };
        for op in body.walk(ir) {
            let conduct = Some(aliases.conduct(ir, op)).filter(|conduct| !conduct.is_unknown)?;
            summary.may_abort |= conduct.may_abort;
            summary.may_not_end |= conduct.may_not_end;
            let callee = op.interface::<Call>(ir).and_then(|call| self.of_call(ir, call));
            summary.exposes_addresses |=
                op.has::<ExposesAddress>(ir) || callee.is_some_and(|callee| callee.exposes_addresses);
            let is_harmless = |_: &u32| match op.has::<ReturnLike>(ir) {
                true => !op.operands(ir).any(|value| may_be_poison(ir, value)),
                false => op.is_speculatable(ir),
            };
            summary.speculation_cost =
                summary.speculation_cost.filter(is_harmless).map(|cost| cost.saturating_add(op.schema(ir).cost()));
            conduct.touches.iter().try_for_each(|touch| summary.add(ir, touch, &mut aliases))?;
        }
        summary.globals.sort_by_key(|(name, _)| name.bytes());
        Some(summary)
    }

    fn compare_callers(&mut self, arenas: &[&Ir], called: &[&Ir], sites: &CallSites<'_>) {
        let memrefs = |ir: &Ir| {
            let types = ir.root().interface::<Function>(ir).map_or(&[][..], |function| function.signature(ir).inputs);
            (0..types.len())
                .filter(|&position| types[position].as_memref().is_some())
                .take(MOST_ARGUMENTS)
                .collect::<SmallVec<[_; 2]>>()
        };
        let mut private: Vec<_> = called
            .iter()
            .filter(|ir| ir.root().visibility(ir) == Visibility::Private)
            .map(|&ir| (ir, memrefs(ir)))
            .collect();
        private.retain(|(_, memrefs)| !memrefs.is_empty());
        let mut references = HandleMap::<Name, usize>::default();
        for ir in arenas.iter().filter(|_| !private.is_empty()) {
            let mut count = |path: &[Name]| path.iter().for_each(|&name| *references.entry(name).or_default() += 1);
            ir.root()
                .walk(ir)
                .filter(|op| op.nested(ir).is_none())
                .for_each(|op| op.for_each_symbol_reference(ir, &mut count));
        }
        private.retain(|(ir, _)| {
            ir.root().symbol_name(ir).is_some_and(|name| references.get(&name) == Some(&sites[&ir.id()].len()))
        });
        // The functions that the round before has learnt something about, which their callees may share in.
        let mut informed: Option<HandleSet<ArenaId>> = None;
        for _ in 0..DISTINCTNESS_ROUNDS {
            let mut found = Vec::new();
            let may_learn = |ir: &Ir| {
                informed
                    .as_ref()
                    .is_none_or(|informed| sites[&ir.id()].iter().any(|site| informed.contains(&site.0.id())))
            };
            for (ir, memrefs) in private.iter().filter(|(ir, _)| may_learn(ir)) {
                let others = || memrefs.iter().copied().map(Some).chain([None]);
                let pairs = memrefs.iter().flat_map(|&argument| others().map(move |other| (argument, other)));
                let is_news = |&(argument, other): &(usize, Option<usize>)| {
                    other != Some(argument)
                        && !self.are_always_distinct(ir, argument, other)
                        && sites[&ir.id()]
                            .iter()
                            .all(|&(caller, call)| self.passes_distinct(caller, call, argument, other))
                };
                found.extend(pairs.filter(is_news).map(|pair| (ir.id(), pair)));
            }
            if found.is_empty() {
                break;
            }
            informed = Some(found.iter().map(|found| found.0).collect());
            found.into_iter().for_each(|(id, pair)| _ = self.distinct.entry(id).or_default().insert(pair));
        }
    }

    fn passes_distinct(&self, ir: &Ir, call: Call, argument: usize, other: Option<usize>) -> bool {
        let object = |position| Object::of(ir, call.call_arguments(ir).at(position));
        // Any one global stands for all of them, and is not told apart from any other.
        match (object(argument), other.map_or_else(|| Object::Global(Name::new("")), object)) {
            (Object::Global(_), _) if other.is_none() => false,
            (first, second) => !Aliases::new(Some(self)).may_be_same(ir, Some(first), Some(second)),
        }
    }
}

/// The functions that are called, each before those that it calls except along a cycle.
fn callers_first<'a>(called: &[&'a Ir], sites: &CallSites<'a>) -> Vec<&'a Ir> {
    let (mut order, mut seen) = (Vec::with_capacity(called.len()), HandleSet::default());
    let mut pending: Vec<_> = called.iter().rev().map(|&ir| (ir, false)).collect();
    while let Some((ir, is_finished)) = pending.pop() {
        if is_finished {
            order.push(ir);
        } else if let Some(sites) = sites.get(&ir.id()).filter(|_| seen.insert(ir.id())) {
            pending.push((ir, true));
            pending.extend(sites.iter().map(|site| (site.0, false)));
        }
    }
    order
}

fn leaves_its_source(ir: &Ir, memref: Value) -> bool {
    let views = std::iter::successors(as_view(ir, memref), |(source, _)| as_view(ir, *source));
    views.take(VIEW_LIMIT).any(|(_, kind)| matches!(kind, ViewKind::Buffer))
}

impl Summary {
    /// Notes a touch, or gives `None` if callers cannot be told where it is.
    fn add(&mut self, ir: &Ir, touch: &Touch, aliases: &mut Aliases<'_>) -> Option<()> {
        // Memory that holds memrefs lets them be reached in ways that nothing here follows.
        if touch.place.memref(ir).is_some_and(|memref| memref.ty(ir).element().as_memref().is_some()) {
            return None;
        }
        let modes = match aliases.object(ir, touch.place)? {
            _ if touch.kind == EffectKind::Allocate => return Some(()),
            Object::Allocation(_) => return Some(()),
            Object::Unknown(_) => return None,
            _ if touch.kind == EffectKind::Free => return None,
            Object::Argument(position) => &mut self.arguments[position],
            Object::Global(name) => match self.globals.iter().position(|global| global.0 == name) {
                Some(position) => &mut self.globals[position].1,
                None if self.globals.len() == MOST_GLOBALS => return None,
                None => &mut self.globals.push_mut((name, Modes::default())).1,
            },
        };
        modes.writes |= touch.is_write();
        modes.reads |= !touch.is_write();
        modes.strays |= matches!(touch.place, Place::Buffer(_))
            || touch.place.memref(ir).is_some_and(|memref| leaves_its_source(ir, memref));
        Some(())
    }
}
