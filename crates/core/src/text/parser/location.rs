//! Reads `loc(...)`.
//!
//! A trailing location may name a *late alias*, which only the end of the file defines. The
//! location then holds a [key](LateAlias::key) to that name until the whole file has been read.

use hashbrown::HashSet;

use super::aliases::{Alias, Aliases};
use super::{Kind, Parser, lossy};
use crate::attr::LocationKind;
use crate::limits::MAX_INPUT_BYTES;
use crate::text::lexer::next_token;
use crate::{Attr, AttrKind, Brackets, Diagnostic, Location, Name, Result};

/// A key from this one up stands for a numbered alias. The keys below it are offsets.
const FIRST_NUMBERED: u32 = MAX_INPUT_BYTES as u32;

/// One use of a late alias.
#[derive(Clone, Copy)]
pub(super) struct LateAlias {
    offset: u32,
    /// The alias's number above [`FIRST_NUMBERED`] if it has one, and otherwise `offset`.
    pub key: u32,
}

impl Aliases<'_> {
    /// Returns the alias for the [key](LateAlias::key) of a use in `source`, if it is defined.
    #[inline]
    pub(super) fn by_key(&self, source: &[u8], key: u32) -> Option<Alias> {
        match key.checked_sub(FIRST_NUMBERED) {
            Some(number) => self.numbered(number),
            None => self.get(&source[key as usize..next_token(source, key as usize).end]),
        }
    }
}

fn location_attr(kind: LocationKind<'_>) -> Attr {
    Attr::new(AttrKind::Location(kind))
}

/// Returns `attr` if it may serve as a location, and otherwise an error at `written`.
fn require_location(attr: Attr, written: Location) -> Result<Attr> {
    if attr.is_location() || attr.is_opaque() {
        return Ok(attr);
    }
    let message = format_args!("expected a location, but found {attr}");
    Err(Diagnostic::error(written, message))
}

impl Parser<'_> {
    /// Reads `loc(...)` if it comes next, and returns `place` with that location attached.
    ///
    /// # Errors
    ///
    /// Fails if the location is malformed.
    #[inline(always)]
    pub fn trailing_location(&mut self, place: Location) -> Result<Location> {
        if self.token.kind == Kind::Word && self.eat("loc") {
            self.enclosed(Brackets::Round, |parser| {
                parser.location_or_late_alias(place)
            })
        } else {
            Ok(place)
        }
    }

    fn location_or_late_alias(&mut self, place: Location) -> Result<Location> {
        let Some(late) = self.next_late_alias() else {
            return self.location_attribute().map(|attr| place.with_attr(attr));
        };
        self.traces.late_aliases.push(late);
        self.advance();
        Ok(place.with_late_alias(late.key))
    }

    /// Returns the next token, if it names an alias that is not defined yet.
    fn next_late_alias(&self) -> Option<LateAlias> {
        if self.token.kind != Kind::AttributeName {
            return None;
        }
        let offset = self.token.start as u32;
        let key = match self.aliases.number_of(self.text()) {
            Some(number) => FIRST_NUMBERED + number,
            None if self.text().contains(&b'.') => return None,
            None => offset,
        };
        match self.aliases.by_key(self.source, key) {
            Some(_) => None,
            None => Some(LateAlias { offset, key }),
        }
    }

    /// Replaces each use of a late alias with the location that the alias stands for.
    pub(super) fn resolve_late_aliases(&mut self) -> Result<()> {
        let uses = std::mem::take(&mut self.traces.late_aliases);
        if uses.is_empty() {
            return Ok(());
        }
        for LateAlias { offset, key } in uses {
            let written = Location::at(offset as usize);
            let Some(alias) = self.aliases.by_key(self.source, key) else {
                let name = lossy(self.text_at(offset));
                let message = format!("the alias '{name}' is never defined");
                return Err(Diagnostic::error(written, message));
            };
            let attr = self.aliases.expand(&mut self.traces, alias, written)?;
            require_location(attr, written)?;
        }

        let source = self.source;
        let aliases = &self.aliases;
        self.ir.map_locations(&|place| {
            let late = place
                .late_alias()
                .and_then(|key| aliases.by_key(source, key));
            late.map_or(place, |alias| place.with_attr(alias.value))
        });
        Ok(())
    }

    /// Reads the inside of `loc(...)`.
    pub(super) fn location_attribute(&mut self) -> Result<Attr> {
        self.nested(|parser| match parser.token.kind {
            Kind::AttributeName => {
                let written = parser.location();
                require_location(parser.attribute()?, written)
            }
            Kind::String => parser.file_or_name(),
            _ => match parser.one_of(&["unknown", "callsite", "fused"])? {
                0 => Ok(location_attr(LocationKind::Unknown)),
                1 => parser.enclosed(Brackets::Round, Self::call_site),
                _ => parser.fused(),
            },
        })
    }

    /// Reads a line or a column.
    fn coordinate(&mut self) -> Result<u32> {
        let written = self.location();
        self.integer()?
            .try_into()
            .map_err(|_| Diagnostic::error(written, "a line or a column must fit 32 bits"))
    }

    /// Reads `callee at caller`.
    fn call_site(&mut self) -> Result<Attr> {
        let callee = self.location_attribute()?;
        self.expect("at")?;
        let caller = self.location_attribute()?;
        Ok(location_attr(LocationKind::CallSite { callee, caller }))
    }

    /// Reads a location that starts with a string: `"file":1:2`, `"name"` or `"name"(child)`.
    fn file_or_name(&mut self) -> Result<Attr> {
        let name = self.string()?;
        if self.eat(":") {
            return self.file_range(name);
        }
        let child = if self.is_at("(") {
            self.enclosed(Brackets::Round, Self::location_attribute)?
        } else {
            location_attr(LocationKind::Unknown)
        };
        Ok(location_attr(LocationKind::Named { name, child }))
    }

    /// Reads `1`, `1:2`, `1:2 to :4` or `1:2 to 3:4`, a position or a range in `file`.
    fn file_range(&mut self, file: Name) -> Result<Attr> {
        let line = self.coordinate()?;
        let column = if self.eat(":") { self.coordinate()? } else { 0 };
        let start = (line, column);
        let mut end = start;
        if self.eat("to") {
            let end_line = if self.is_at(":") {
                line
            } else {
                self.coordinate()?
            };
            self.expect(":")?;
            end = (end_line, self.coordinate()?);
        }
        Ok(location_attr(LocationKind::File { file, start, end }))
    }

    /// Reads the rest of a fused location. As in MLIR, unknown and repeated parts are dropped, and
    /// a single part without metadata stands for itself.
    fn fused(&mut self) -> Result<Attr> {
        let metadata = if self.is_at("<") {
            Some(self.enclosed(Brackets::Angle, Self::attribute)?)
        } else {
            None
        };
        let mut parts = Vec::new();
        let mut seen = HashSet::new();
        for part in self.list(Brackets::Square, Self::location_attribute)? {
            let flattened = match part.kind() {
                AttrKind::Location(LocationKind::Unknown) => &[],
                AttrKind::Location(LocationKind::Fused {
                    parts,
                    metadata: inner,
                }) if inner == metadata => parts,
                _ => std::slice::from_ref(&part),
            };
            for &part in flattened {
                if seen.insert(part) {
                    parts.push(part);
                }
            }
        }
        if parts.is_empty() {
            parts.push(location_attr(LocationKind::Unknown));
        }
        if parts.len() == 1 && metadata.is_none() {
            return Ok(parts[0]);
        }
        Ok(location_attr(LocationKind::Fused {
            parts: &parts,
            metadata,
        }))
    }
}
