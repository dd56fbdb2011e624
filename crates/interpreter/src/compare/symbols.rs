//! The tables of symbols in two modules, and what each shows to the outside.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use hir_core::interfaces::Function;
use hir_core::traits::SymbolTable;
use hir_core::{HandleMap, HandleSet, IndexWidth, Ir, Module, Name, Op, Symbols, Visibility};

use super::Difference;
use crate::GlobalContents;
use crate::program::Program;

/// One version of one table of symbols.
pub(super) struct Table<'m> {
    pub scope: &'m Ir,
    pub symbols: Rc<Symbols>,
    pub index_width: IndexWidth,
    /// The names that each symbol refers to. Those of the ops that define no symbol are under `None`.
    references: HandleMap<Option<Name>, Vec<Name>>,
    /// One for each width that `index` may have.
    programs: Vec<Rc<Program<'m>>>,
}

impl<'m> Table<'m> {
    fn new(module: &'m Module, scope: &'m Ir, index_width: IndexWidth) -> Self {
        let symbols = Rc::new(Symbols::new(scope, scope.root()).unwrap_or_default());
        let program = |bits| Rc::new(Program::new(module, scope, Rc::clone(&symbols), bits));
        let programs = index_width.candidates().map(program).collect();
        let mut references = HandleMap::<_, Vec<_>>::default();
        for op in scope.root().region(scope, 0).ops(scope) {
            let names = references.entry(op.symbol_name(scope)).or_default();
            op.for_each_symbol_used(scope, &mut |name| names.push(name));
        }
        Self {
            scope,
            symbols,
            index_width,
            references,
            programs,
        }
    }

    pub(super) fn program(&self, index_bits: u32) -> Rc<Program<'m>> {
        let program = self
            .programs
            .iter()
            .find(|program| program.index_bits == index_bits);
        Rc::clone(program.expect("a case has one of the widths of its table"))
    }

    /// The symbols that it defines, in order.
    fn definitions(&self) -> impl Iterator<Item = (Name, Op)> {
        let ops = self.scope.root().region(self.scope, 0).ops(self.scope);
        ops.filter_map(|op| Some((op.symbol_name(self.scope)?, op)))
    }

    fn is_private(&self, op: Op) -> bool {
        op.visibility(self.scope) == Visibility::Private
    }

    /// `start`, and every symbol that it leads to.
    pub(super) fn reachable_from(&self, start: Name) -> Vec<Name> {
        let mut seen = HandleSet::from_iter([start]);
        let mut found = vec![start];
        let mut next = 0;
        while let Some(&name) = found.get(next) {
            let referenced = self.references.get(&Some(name)).into_iter().flatten();
            found.extend(referenced.filter(|&&other| seen.insert(other)));
            next += 1;
        }
        found
    }

    /// The functions to run: those that are public, and the private ones that nothing else refers to and `other` still has.
    pub(super) fn entry_points(&self, other: &Self) -> Vec<(Name, Function)> {
        let used_by_others = |table: &Self| -> HandleSet<Name> {
            let mut used = HandleSet::default();
            for (&user, names) in &table.references {
                used.extend(names.iter().filter(|&&name| Some(name) != user));
            }
            used
        };
        let used = [self, other].map(used_by_others);
        let as_entry_point = |(name, op): (Name, Op)| {
            let function = op.interface::<Function>(self.scope)?;
            let counterpart = other
                .symbols
                .get(name)?
                .interface::<Function>(other.scope)?;
            let is_called = self.is_private(op) && used.iter().any(|used| used.contains(&name));
            let is_runnable = !function.is_external(self.scope)
                && function.signature(self.scope) == counterpart.signature(other.scope);
            (is_runnable && !is_called).then_some((name, function))
        };
        self.definitions().filter_map(as_entry_point).collect()
    }
}

/// Each table of symbols in `before`, and the one with the same names on the way to it in `after`, or else `nothing`.
pub(super) fn paired_tables<'m>(
    before: &'m Module,
    after: &'m Module,
    nothing: &'m Ir,
) -> Vec<[Table<'m>; 2]> {
    let tables = |ir: &'m Ir| {
        ir.children()
            .filter(|child| child.root().has::<SymbolTable>(child))
    };
    let mut pairs = Vec::new();
    let mut pending = VecDeque::from([(&**before, &**after, IndexWidth::UNKNOWN)]);
    while let Some((first, second, outer_width)) = pending.pop_front() {
        let index_width = outer_width.inside(first);
        // Those without a name go in order.
        let mut namesakes = HashMap::<_, VecDeque<_>>::new();
        for table in tables(second) {
            namesakes
                .entry(table.root().symbol_name(table))
                .or_default()
                .push_back(table);
        }
        for table in tables(first) {
            let other = namesakes
                .get_mut(&table.root().symbol_name(table))
                .and_then(VecDeque::pop_front);
            let is_dropped =
                other.is_none() && table.root().visibility(table) == Visibility::Private;
            if !is_dropped {
                pending.push_back((table, other.unwrap_or(nothing), index_width));
            }
        }
        pairs.push([
            Table::new(before, first, index_width),
            Table::new(after, second, index_width),
        ]);
    }
    pairs
}

/// How a public symbol differs, apart from what it does when it runs.
fn symbol_difference(
    before: &Table<'_>,
    old: Op,
    after: &Table<'_>,
    new: Op,
) -> Option<&'static str> {
    let signature = |table: &Table<'_>, op: Op| {
        Some(
            op.interface::<Function>(table.scope)?
                .signature(table.scope),
        )
    };
    let is_global =
        |table: &Table<'_>, op: Op| op.interface::<GlobalContents>(table.scope).is_some();
    if after.is_private(new) {
        Some("it is no longer public")
    } else if signature(before, old) != signature(after, new)
        || is_global(before, old) != is_global(after, new)
    {
        Some("it has another type")
    } else if is_global(before, old) {
        let differs = |name| old.attribute(before.scope, name) != new.attribute(after.scope, name);
        let mut properties = old
            .schema(before.scope)
            .properties
            .iter()
            .map(|property| property.name);
        let has_changed = properties.any(|name| name != "sym_visibility" && differs(name));
        has_changed.then_some("it has another type, initial value or property")
    } else {
        None
    }
}

/// A public symbol that only one of the tables has, or that they declare differently.
pub(super) fn public_difference(before: &Table<'_>, after: &Table<'_>) -> Option<Difference> {
    // A module shows nothing but what it holds, which is compared in its turn.
    let is_shown =
        |table: &Table<'_>, op: Op| !table.is_private(op) && !op.has::<SymbolTable>(table.scope);
    for (name, old) in before.definitions().filter(|&(_, op)| is_shown(before, op)) {
        let what = match after.symbols.get(name) {
            Some(new) => symbol_difference(before, old, after, new),
            None => Some("it is gone"),
        };
        if let Some(what) = what {
            return Some(Difference::of_symbol(
                name,
                old.location(before.scope),
                what,
            ));
        }
    }
    let was_shown = |name: Name| {
        before
            .symbols
            .get(name)
            .is_some_and(|old| !before.is_private(old))
    };
    let (name, _) = after
        .definitions()
        .find(|&(name, op)| is_shown(after, op) && !was_shown(name))?;
    let location = before.scope.root().location(before.scope);
    Some(Difference::of_symbol(
        name,
        location,
        "it is public, and was not",
    ))
}
