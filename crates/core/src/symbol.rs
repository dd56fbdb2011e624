//! Symbols: ops that others refer to by name.

use crate::attr::Opaque;
use crate::traits::{Flags, SymbolTable};
use crate::{
    Attr, AttrKind, Diagnostic, HandleMap, Ir, Name, Op, Result, Type, TypeKind, ensure, limits,
};

/// Who may refer to a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Anyone, also from outside this file.
    Public,
    /// Only ops inside its table.
    Private,
    /// Ops anywhere in this file.
    Nested,
}

impl Visibility {
    /// The keyword of each variant, in order.
    pub const KEYWORDS: [&str; 3] = ["public", "private", "nested"];
}

impl Op {
    /// The name that it defines.
    #[inline]
    pub fn symbol_name(self, ir: &Ir) -> Option<Name> {
        if self.has_flag(ir, Flags::SYMBOL)
            || !self.is_registered(ir)
            || self.attribute_dictionary(ir).is_some()
        {
            self.attribute(ir, "sym_name")?.to()
        } else {
            None
        }
    }

    /// Who may refer to the name that it defines.
    pub fn visibility(self, ir: &Ir) -> Visibility {
        match self
            .attribute(ir, "sym_visibility")
            .and_then(Attr::to::<Name>)
            .map(Name::bytes)
        {
            Some(b"private") => Visibility::Private,
            Some(b"nested") => Visibility::Nested,
            _ => Visibility::Public,
        }
    }

    /// Calls `visit` with each name in each reference from it or from the ops inside it, in any arena.
    pub fn for_each_symbol_used(self, ir: &Ir, visit: &mut dyn FnMut(Name)) {
        let (top, ir) = self.resolve(ir);
        for inner in top.walk(ir) {
            if inner.nested(ir).is_some() {
                limits::recurse(|| inner.for_each_symbol_used(ir, visit));
            } else {
                inner.for_each_symbol_reference(ir, &mut |path| {
                    path.iter().for_each(|&name| visit(name))
                });
            }
        }
    }

    /// Calls `visit` with the path of each symbol that its properties, its attributes or the types that it defines refer to.
    pub fn for_each_symbol_reference(self, ir: &Ir, visit: &mut dyn FnMut(&'static [Name])) {
        let own = self.stored_properties(ir).iter().flatten().copied();
        own.chain(self.attribute_dictionary(ir))
            .for_each(|attr| search_attribute(attr, visit));
        self.results(ir)
            .types(ir)
            .for_each(|ty| search_type(ty, visit));
        for block in self.regions(ir).flat_map(|region| region.blocks(ir)) {
            block
                .arguments(ir)
                .types(ir)
                .for_each(|ty| search_type(ty, visit));
        }
    }
}

/// Nothing tells where the text of another dialect refers to a symbol, so whatever looks like a reference counts.
fn search_text(opaque: Opaque, visit: &mut dyn FnMut(&'static [Name])) {
    crate::text::symbols_in(opaque.body.bytes()).for_each(|found| search_attribute(found, visit));
}

fn search_attributes(
    attributes: impl IntoIterator<Item = Attr>,
    visit: &mut dyn FnMut(&'static [Name]),
) {
    for attr in attributes {
        limits::recurse(|| search_attribute(attr, visit));
    }
}

fn search_types<'a>(
    types: impl IntoIterator<Item = &'a Type>,
    visit: &mut dyn FnMut(&'static [Name]),
) {
    for &ty in types.into_iter().filter(|ty| !ty.is_number()) {
        limits::recurse(|| search_type(ty, visit));
    }
}

fn search_attribute(attr: Attr, visit: &mut dyn FnMut(&'static [Name])) {
    match attr.kind() {
        AttrKind::Integer(..) | AttrKind::Float(_) | AttrKind::AffineMap(_) => {}
        AttrKind::SymbolRef(path) => visit(path),
        AttrKind::Array(items) => search_attributes(items.iter().copied(), visit),
        AttrKind::Dictionary(entries) => {
            search_attributes(entries.iter().map(|&(_, value)| value), visit)
        }
        AttrKind::Dialect(member) => search_attributes(member.parameters.iter().copied(), visit),
        AttrKind::Distinct { referenced, .. } => search_attributes([referenced], visit),
        AttrKind::Type(ty) => search_types([&ty], visit),
        AttrKind::Opaque(opaque, ty) => {
            search_text(opaque, visit);
            search_types([&ty], visit);
        }
        _ => search_types(&attr.ty(), visit),
    }
}

#[inline]
fn search_type(ty: Type, visit: &mut dyn FnMut(&'static [Name])) {
    if ty.is_number() {
        return;
    }
    match ty.kind() {
        TypeKind::Tuple(members) => search_types(members, visit),
        TypeKind::Function(signature) => {
            search_types(signature.inputs.iter().chain(signature.results), visit)
        }
        TypeKind::Vector { element, .. } => search_types([&element], visit),
        TypeKind::Tensor {
            element, encoding, ..
        } => {
            search_types([&element], visit);
            search_attributes(encoding, visit);
        }
        TypeKind::MemRef(memref) => {
            search_types([&memref.element], visit);
            search_attributes(memref.layout.into_iter().chain(memref.space), visit);
        }
        TypeKind::Dialect(member) => search_attributes(member.parameters.iter().copied(), visit),
        TypeKind::Opaque(opaque) => search_text(opaque, visit),
        _ => {}
    }
}

/// The symbols of one table, by name. It is a snapshot, and does not follow later edits.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    by_name: HandleMap<Name, Op>,
}

impl Symbols {
    /// Collects the symbols directly inside `table`, or reports a name that two of them share.
    pub fn new(ir: &Ir, table: Op) -> Result<Self> {
        let mut by_name = HandleMap::default();
        for op in table.regions(ir).flat_map(|region| region.ops(ir)) {
            let Some(name) = op.symbol_name(ir) else {
                continue;
            };
            if let Some(first) = by_name.insert(name, op) {
                let error = Diagnostic::error(
                    op.location(ir),
                    format_args!("redefinition of symbol '@{name}'"),
                );
                return Err(error.label(first.location(ir), "first defined here"));
            }
        }
        Ok(Self { by_name })
    }

    /// The op that defines `name`, in the table's arena.
    pub fn get(&self, name: Name) -> Option<Op> {
        self.by_name.get(&name).copied()
    }

    /// Follows `@outer::@inner` from this table, whose arena is `ir`, through the tables inside it.
    pub fn resolve<'a>(&self, mut ir: &'a Ir, path: &[Name]) -> Option<(&'a Ir, Op)> {
        let mut found = self.get(*path.first()?)?;
        for &name in &path[1..] {
            (found, ir) = found.resolve(ir);
            let inside = found.regions(ir).flat_map(|region| region.ops(ir));
            found = inside
                .filter(|_| found.has::<SymbolTable>(ir))
                .find(|op| op.symbol_name(ir) == Some(name))?;
        }
        Some((ir, found))
    }
}

/// The nearest table around an op whose references are being verified.
#[derive(Clone, Copy)]
pub struct SymbolScope<'a> {
    /// The arena of the table, and of the ops that [`Self::require`] gives.
    pub ir: &'a Ir,
    /// What the table defines.
    pub symbols: &'a Symbols,
}

impl SymbolScope<'_> {
    /// The op that defines `name`, or an error at `user` that suggests another name.
    pub fn require(self, ir: &Ir, user: Op, name: Name) -> Result<Op> {
        self.symbols.get(name).ok_or_else(|| {
            let known = self.symbols.by_name.keys().map(|known| format!("@{known}"));
            user.error(
                ir,
                format_args!("refers to '@{name}', which is not defined"),
            )
            .suggest(&format!("@{name}"), known)
        })
    }
}

pub(crate) fn verify_visibility(ir: &Ir, op: Op) -> Result<()> {
    if let Some(visibility) = op
        .symbol_name(ir)
        .and_then(|_| op.attribute(ir, "sym_visibility"))
    {
        let is_known = visibility
            .to::<Name>()
            .is_some_and(|name| Visibility::KEYWORDS.iter().any(|known| name == *known));
        ensure!(
            ir,
            op,
            is_known,
            "must be \"public\", \"private\" or \"nested\", not {visibility}"
        );
    }
    Ok(())
}

pub(crate) fn verify_placement(ir: &Ir, op: Op) -> Result<()> {
    let is_in_table = op
        .parent(ir)
        .is_none_or(|parent| parent.has::<SymbolTable>(ir) || !parent.is_registered(ir));
    ensure!(
        ir,
        op,
        is_in_table || op.symbol_name(ir).is_none(),
        "defines a symbol, so it must stand directly in a module"
    );
    Ok(())
}
