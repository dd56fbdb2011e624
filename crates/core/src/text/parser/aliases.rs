//! Reads the definitions and the uses of aliases, such as `#map` and `!tuple`.

use std::sync::Arc;

use super::traces::Traces;
use super::{Kind, Parser, lossy};
use crate::limits::MAX_ALIAS_EXPANSION;
use crate::text::lexer::whole_number;
use crate::{Attr, AttrValue, Diagnostic, HandleMap, Location, Result};

/// How many bytes aliases may expand to for each byte of the file, beyond the fixed allowance.
const EXPANSION_PER_BYTE: usize = 64;

/// The table of numbered aliases has at most one row for this many bytes of text.
const BYTES_PER_ROW: usize = 16;

/// The aliases that have been defined.
///
/// Aliases of aliases can expand exponentially, so each use is charged its expanded size.
#[derive(Clone)]
pub(super) struct Aliases<'s> {
    defined: Arc<Definitions<'s>>,
    /// The limit on the rows of [`Definitions::numbered`].
    max_rows: u32,
    /// The most bytes that all uses together may stand for.
    limit: usize,
}

/// A type is kept as a type attribute.
#[derive(Clone, Default)]
struct Definitions<'s> {
    /// `#loc1`, `#loc2` and so on, by number. A file with locations has one for each op.
    numbered: Vec<Option<Alias>>,
    /// The other aliases by name, including the `#` or `!`.
    named: HandleMap<&'s [u8], Alias>,
    count: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Alias {
    pub value: Attr,
    /// Where the definition starts.
    offset: u32,
    /// The length of the definition, with the aliases in it expanded.
    size: usize,
    /// How deeply the definition nests.
    depth: u16,
}

impl<'s> Aliases<'s> {
    pub(super) fn new(text_length: usize) -> Self {
        Self {
            defined: Arc::default(),
            max_rows: (text_length / BYTES_PER_ROW) as u32,
            limit: MAX_ALIAS_EXPANSION + EXPANSION_PER_BYTE * text_length,
        }
    }

    /// Whether uses of aliases may expand to `bytes` more than `traces` has recorded.
    pub(super) fn has_room(&self, traces: &Traces, bytes: usize) -> bool {
        traces.expanded_bytes + bytes <= self.limit
    }

    pub(super) fn count(&self) -> usize {
        self.defined.count
    }

    pub(super) fn defines(&self, name: &[u8]) -> bool {
        self.get(name).is_some()
    }

    /// Returns the number of `name`, if it is one of the numbered aliases.
    #[inline]
    pub(super) fn number_of(&self, name: &[u8]) -> Option<u32> {
        let digits = name.strip_prefix(b"#loc")?;
        whole_number(digits).filter(|&number| number < self.max_rows)
    }

    #[inline]
    pub(super) fn get(&self, name: &[u8]) -> Option<Alias> {
        match self.number_of(name) {
            Some(number) => self.numbered(number),
            None => self.defined.named.get(name).copied(),
        }
    }

    #[inline]
    pub(super) fn numbered(&self, number: u32) -> Option<Alias> {
        *self.defined.numbered.get(number as usize)?
    }

    fn define(&mut self, name: &'s [u8], alias: Alias) {
        let number = self.number_of(name);
        let defined = Arc::make_mut(&mut self.defined);
        defined.count += 1;
        let Some(row) = number.map(|number| number as usize) else {
            defined.named.insert(name, alias);
            return;
        };
        if row >= defined.numbered.len() {
            defined.numbered.resize(row + 1, None);
        }
        defined.numbered[row] = Some(alias);
    }

    /// Returns where each definition starts.
    fn offsets(&self) -> impl Iterator<Item = u32> {
        let numbered = self.defined.numbered.iter().flatten();
        let all = numbered.chain(self.defined.named.values());
        all.map(|alias| alias.offset)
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
        if let Some(earlier) = self.aliases.get(name) {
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
        self.aliases.define(name, alias);
        Ok(())
    }

    /// Returns the value of the alias `name`, and counts the use against the limits on size and
    /// depth.
    pub(super) fn use_alias(&mut self, name: &[u8], location: Location) -> Result<Attr> {
        let Some(alias) = self.aliases.get(name) else {
            let name = lossy(name);
            let known = self
                .aliases
                .offsets()
                .map(|offset| lossy(self.text_at(offset)));
            let error =
                Diagnostic::error(location, format_args!("the alias '{name}' is not defined"));
            return Err(error.suggest(&name, known));
        };
        let value = self.aliases.expand(&mut self.traces, alias, location)?;
        self.reach_depth(usize::from(alias.depth).saturating_sub(1))?;
        Ok(value)
    }
}
