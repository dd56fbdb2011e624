//! Symbols: ops that others refer to by name.
//!
//! An *arena* is the `Ir` of one function or module.

mod references;

use crate::schema::Flags;
use crate::{Attr, Diagnostic, HandleMap, Ir, Name, Op, Result};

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
    /// Returns the name of the symbol that the op defines, if it defines one.
    #[inline]
    pub fn symbol_name(self, ir: &Ir) -> Option<Name> {
        if let Some(digest) = self.known_digest(ir) {
            return digest.symbol;
        }
        if self.has_flag(ir, Flags::SYMBOL)
            || !self.is_registered(ir)
            || self.attribute_dictionary(ir).is_some()
        {
            self.attribute(ir, "sym_name")?.to()
        } else {
            None
        }
    }

    /// Returns the visibility of the symbol that the op defines.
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
}

/// The symbols of one table, by name. It is a snapshot, and does not follow later edits.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    by_name: HandleMap<Name, Op>,
}

impl Symbols {
    /// Collects the symbols directly inside `table`.
    ///
    /// # Errors
    ///
    /// If two symbols have the same name.
    pub fn new(ir: &Ir, table: Op) -> Result<Self> {
        Self::collect(ir, table, |_, error| Err(error))
    }

    /// Like [`Self::new`], but gives each op that repeats a name to `on_redefinition`, with its
    /// error, and fails only if that does.
    pub(crate) fn collect(
        ir: &Ir,
        table: Op,
        mut on_redefinition: impl FnMut(Op, Diagnostic) -> Result<()>,
    ) -> Result<Self> {
        let ops = table.regions(ir).flat_map(|region| region.ops(ir));
        let symbols = ops.filter_map(|op| Some((op, op.symbol_name(ir)?)));
        let mut by_name = HandleMap::default();
        by_name.reserve(ir.slot_count());
        for (op, name) in symbols {
            if let Some(first) = by_name.insert(name, op) {
                let error = Diagnostic::error(
                    op.location(ir),
                    format_args!("redefinition of symbol '@{name}'"),
                );
                on_redefinition(op, error.label(first.location(ir), "first defined here"))?;
            }
        }
        Ok(Self { by_name })
    }

    /// Returns the op that defines `name`, in the table's arena.
    pub fn get(&self, name: Name) -> Option<Op> {
        self.by_name.get(&name).copied()
    }

    /// Follows `@outer::@inner` from this table, whose arena is `ir`, through the tables inside it.
    pub fn resolve<'a>(&self, mut ir: &'a Ir, path: &[Name]) -> Option<(&'a Ir, Op)> {
        let mut found = self.get(*path.first()?)?;
        for &name in &path[1..] {
            (found, ir) = found.resolve(ir);
            if !found.has_flag(ir, Flags::SYMBOL_TABLE) {
                return None;
            }
            let mut inside = found.regions(ir).flat_map(|region| region.ops(ir));
            found = inside.find(|op| op.symbol_name(ir) == Some(name))?;
        }
        Some((ir, found))
    }
}

/// The nearest table around an op whose references are being verified.
#[derive(Clone, Copy)]
pub struct SymbolScope<'a> {
    /// The arena of the table, and of the ops that [`Self::require`] gives.
    pub ir: &'a Ir,
    /// The symbols that the table defines.
    pub symbols: &'a Symbols,
}

impl SymbolScope<'_> {
    /// Returns the op that defines `name`.
    ///
    /// # Errors
    ///
    /// If no op defines it. The error points at `user`, and suggests a similar name.
    pub fn require(self, ir: &Ir, user: Op, name: Name) -> Result<Op> {
        self.symbols.get(name).ok_or_else(|| {
            let known = self.symbols.by_name.keys().map(|known| format!("@{known}"));
            let message = format_args!("refers to '@{name}', which is not defined");
            user.error(ir, message).suggest(&format!("@{name}"), known)
        })
    }
}
