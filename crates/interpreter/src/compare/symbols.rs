//! Pairs the symbol tables of two modules, and compares their public symbols.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use hir_core::interfaces::Function;
use hir_core::traits::SymbolTable;
use hir_core::types::Signature;
use hir_core::{HandleMap, HandleSet, IndexWidth, Ir, Name, Op, Symbols, Visibility};

use super::signature::SignatureChange;
use super::{Difference, Version};
use crate::GlobalContents;
use crate::program::Program;

/// One version of one symbol table.
pub(super) struct Table<'m> {
    pub scope: &'m Ir,
    pub symbols: Rc<Symbols>,
    pub index_width: IndexWidth,
    /// The names that each symbol refers to. Those of the ops that define no symbol are under
    /// `None`.
    references: HandleMap<Option<Name>, Vec<Name>>,
    /// A program for each width that `index` may have.
    programs: Vec<Rc<Program<'m>>>,
}

/// Both versions of one symbol table.
pub(super) struct TablePair<'m> {
    pub before: Table<'m>,
    pub after: Table<'m>,
}

impl<'m> Table<'m> {
    fn new(version: Version<'m>, scope: &'m Ir, index_width: IndexWidth) -> Self {
        // Only duplicate names make this fail, and the verifier rejects those.
        let symbols = Rc::new(Symbols::new(scope, scope.root()).unwrap_or_default());
        let program = |bits| {
            let mut program = Program::new(version.module, scope, Rc::clone(&symbols), bits);
            program.shaped_loop = version.shaped_loop;
            Rc::new(program)
        };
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

    /// Yields the symbols that the table defines, in order.
    fn definitions(&self) -> impl Iterator<Item = (Name, Op)> {
        let ops = self.scope.root().region(self.scope, 0).ops(self.scope);
        ops.filter_map(|op| Some((op.symbol_name(self.scope)?, op)))
    }

    fn is_private(&self, op: Op) -> bool {
        op.visibility(self.scope) == Visibility::Private
    }

    /// Returns `start`, and every symbol that it refers to, directly or not.
    pub(super) fn reachable_from(&self, start: Name) -> Vec<Name> {
        let mut seen = HandleSet::from_iter([start]);
        let mut found = vec![start];
        let mut next = 0;
        while let Some(&name) = found.get(next) {
            let referenced = self.references.get(&Some(name)).into_iter().flatten();
            for &other in referenced {
                if seen.insert(other) {
                    found.push(other);
                }
            }
            next += 1;
        }
        found
    }

    fn signature(&self, op: Op) -> Option<Signature<'static>> {
        let function = op.interface::<Function>(self.scope)?;
        Some(function.signature(self.scope))
    }

    /// Returns how the signature of `op` has become that of `counterpart` in `other`, if they differ
    /// and the mappings explain that.
    pub(super) fn signature_change(
        &self,
        op: Op,
        other: &Table<'_>,
        counterpart: Op,
    ) -> Option<SignatureChange> {
        let old = self.signature(op)?;
        let new = other.signature(counterpart)?;
        if old == new {
            return None;
        }
        SignatureChange::find(&self.programs[0].mappings, old, new)
    }

    /// Whether `counterpart` in `other` has the signature of `op`, or a lowering of it.
    fn keeps_signature(&self, op: Op, other: &Table<'_>, counterpart: Op) -> bool {
        self.signature(op) == other.signature(counterpart)
            || self.signature_change(op, other, counterpart).is_some()
    }

    fn is_global(&self, op: Op) -> bool {
        op.interface::<GlobalContents>(self.scope).is_some()
    }

    /// Yields the names that are referred to from outside their own definitions.
    fn referenced_names(&self) -> impl Iterator<Item = Name> {
        self.references.iter().flat_map(|(&user, names)| {
            names
                .iter()
                .copied()
                .filter(move |&name| Some(name) != user)
        })
    }

    /// Returns the functions to run: the public ones, and the private ones that nothing else refers
    /// to. Each has a body here, and the same or a lowered signature in `other`.
    pub(super) fn entry_points(&self, other: &Self) -> Vec<(Name, Function)> {
        let referenced: HandleSet<Name> = self
            .referenced_names()
            .chain(other.referenced_names())
            .collect();
        let mut entry_points = Vec::new();
        for (name, op) in self.definitions() {
            let is_called = self.is_private(op) && referenced.contains(&name);
            if !is_called
                && let Some(function) = op.interface::<Function>(self.scope)
                && !function.is_external(self.scope)
                && let Some(counterpart) = other.symbols.get(name)
                && self.keeps_signature(op, other, counterpart)
            {
                entry_points.push((name, function));
            }
        }
        entry_points
    }
}

/// Pairs each symbol table in `before` with the one at the same path of names in `after`, or with
/// `empty` if there is none. A private table that `after` has dropped is left out.
pub(super) fn paired_tables<'m>(
    before: Version<'m>,
    after: Version<'m>,
    empty: &'m Ir,
) -> Vec<TablePair<'m>> {
    let nested_tables = |ir: &'m Ir| {
        ir.children()
            .filter(|child| child.root().has::<SymbolTable>(child))
    };
    let mut pairs = Vec::new();
    let mut pending = VecDeque::from([(&**before.module, &**after.module, IndexWidth::UNKNOWN)]);
    while let Some((old_scope, new_scope, outer_width)) = pending.pop_front() {
        let index_width = outer_width.inside(old_scope);
        // Tables without a name are paired in order.
        let mut tables_by_name = HashMap::<_, VecDeque<_>>::new();
        for table in nested_tables(new_scope) {
            tables_by_name
                .entry(table.root().symbol_name(table))
                .or_default()
                .push_back(table);
        }
        for table in nested_tables(old_scope) {
            let other = tables_by_name
                .get_mut(&table.root().symbol_name(table))
                .and_then(VecDeque::pop_front);
            let is_dropped =
                other.is_none() && table.root().visibility(table) == Visibility::Private;
            if !is_dropped {
                pending.push_back((table, other.unwrap_or(empty), index_width));
            }
        }
        pairs.push(TablePair {
            before: Table::new(before, old_scope, index_width),
            after: Table::new(after, new_scope, index_width),
        });
    }
    pairs
}

/// Describes how the declarations of a public symbol differ, if they do.
fn symbol_difference(
    before: &Table<'_>,
    old: Op,
    after: &Table<'_>,
    new: Op,
) -> Option<&'static str> {
    if after.is_private(new) {
        return Some("it is no longer public");
    }
    if !before.keeps_signature(old, after, new) {
        return Some("it has another type, which no `ValueMapping` explains");
    }
    if before.is_global(old) != after.is_global(new) {
        return Some("it has another type");
    }
    if before.is_global(old) {
        let differs = |name| old.attribute(before.scope, name) != new.attribute(after.scope, name);
        for property in old.schema(before.scope).properties {
            if property.name != "sym_visibility" && differs(property.name) {
                return Some("it has another type, initial value or property");
            }
        }
    }
    None
}

/// Finds a public symbol that only one of the tables has, or that they declare differently.
pub(super) fn public_difference(before: &Table<'_>, after: &Table<'_>) -> Option<Difference> {
    // A nested module exports only its symbols, which are compared with its own table.
    let is_exported =
        |table: &Table<'_>, op: Op| !table.is_private(op) && !op.has::<SymbolTable>(table.scope);
    for (name, old) in before
        .definitions()
        .filter(|&(_, op)| is_exported(before, op))
    {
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

    let was_exported = |name: Name| {
        before
            .symbols
            .get(name)
            .is_some_and(|old| !before.is_private(old))
    };
    let (name, _) = after
        .definitions()
        .find(|&(name, op)| is_exported(after, op) && !was_exported(name))?;
    let location = before.scope.root().location(before.scope);
    Some(Difference::of_symbol(
        name,
        location,
        "it is public, and was not",
    ))
}
