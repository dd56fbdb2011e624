//! Reads the definitions and the uses of aliases, such as `#map` and `!tuple`.

use std::sync::Arc;

use super::traces::Traces;
use super::{Kind, Parser, lossy};
use crate::limits::MAX_ALIAS_EXPANSION;
use crate::{Attr, AttrValue, Diagnostic, HandleMap, Location, Result};

/// How many bytes aliases may expand to for each byte of the file, beyond the fixed allowance.
const EXPANSION_PER_BYTE: usize = 64;

/// The aliases that have been defined.
///
/// Aliases of aliases can expand exponentially, so each use is charged its expanded size.
#[derive(Clone)]
pub(super) struct Aliases<'s> {
    /// The aliases by name, including the `#` or `!`. A type is kept as a type attribute.
    defined: Arc<HandleMap<&'s [u8], Alias>>,
    /// The most bytes that all uses together may stand for.
    limit: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Alias {
    value: Attr,
    /// Where the definition starts.
    offset: u32,
    /// The length of the definition, with the aliases in it expanded.
    size: usize,
    /// How deeply the definition nests.
    depth: u16,
}

impl Aliases<'_> {
    pub(super) fn new(text_length: usize) -> Self {
        Self {
            defined: Arc::default(),
            limit: MAX_ALIAS_EXPANSION + EXPANSION_PER_BYTE * text_length,
        }
    }

    /// Whether uses of aliases may expand to `bytes` more than `traces` has recorded.
    pub(super) fn has_room(&self, traces: &Traces, bytes: usize) -> bool {
        traces.expanded_bytes + bytes <= self.limit
    }

    pub(super) fn count(&self) -> usize {
        self.defined.len()
    }

    pub(super) fn defines(&self, name: &[u8]) -> bool {
        self.defined.contains_key(name)
    }

    pub(super) fn get(&self, name: &[u8]) -> Option<Alias> {
        self.defined.get(name).copied()
    }

    /// Returns the value of `alias`, and counts a use of it at `location`.
    pub(super) fn expand(
        &self,
        traces: &mut Traces,
        alias: Alias,
        location: Location,
    ) -> Result<Attr> {
        if self.has_room(traces, alias.size) {
            traces.expanded_bytes += alias.size;
            return Ok(alias.value);
        }
        let mebibytes = self.limit >> 20;
        Err(Diagnostic::error(
            location,
            format_args!("aliases stand for more than this file's limit of {mebibytes} MiB"),
        ))
    }
}

impl Parser<'_> {
    /// Reads `#name = attribute` or `!name = type`.
    pub(super) fn alias_definition(&mut self) -> Result<()> {
        let offset = self.token.start;
        let location = self.location();
        let is_type = self.token.kind == Kind::TypeName;
        let name = self.bump();
        if name.contains(&b'.') {
            return Err(Diagnostic::error(
                location,
                "the name of an alias cannot have a '.', which marks a dialect",
            ));
        }
        if let Some(earlier) = self.aliases.defined.get(name) {
            let error = Diagnostic::error(
                location,
                format_args!("redefinition of the alias '{}'", lossy(name)),
            );
            return Err(error.label(Location::at(earlier.offset as usize), "first defined here"));
        }
        self.expect("=")?;

        let start = self.token.start;
        let expanded_before = self.traces.expanded_bytes;
        self.deepest = 0;
        let value = if is_type {
            self.ty()?.to_attr()
        } else {
            self.attribute()?
        };
        let size = self.previous_end - start + self.traces.expanded_bytes - expanded_before;
        let alias = Alias {
            value,
            offset: offset as u32,
            size,
            depth: self.deepest as u16,
        };
        let defined = Arc::make_mut(&mut self.aliases.defined);
        if defined.len() == defined.capacity() {
            // Growing reads every name again, so make room at once for the aliases that are due.
            defined.reserve(self.traces.late_aliases.len().saturating_sub(defined.len()));
        }
        defined.insert(name, alias);
        Ok(())
    }

    /// Returns the value of the alias `name`, and counts the use against the limits on size and
    /// depth.
    pub(super) fn use_alias(&mut self, name: &[u8], location: Location) -> Result<Attr> {
        let Some(alias) = self.aliases.get(name) else {
            let name = lossy(name);
            let known = self.aliases.defined.keys().map(|known| lossy(known));
            let error =
                Diagnostic::error(location, format_args!("the alias '{name}' is not defined"));
            return Err(error.suggest(&name, known));
        };
        let value = self.aliases.expand(&mut self.traces, alias, location)?;
        self.reach_depth(usize::from(alias.depth).saturating_sub(1))?;
        Ok(value)
    }
}
