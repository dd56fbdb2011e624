//! Prints locations.
//!
//! Most ops have no location attribute, only an offset in the source. Such a *place* is printed as
//! a file location, but is never interned as an attribute.

use super::Printer;
use super::aliases::Item;
use crate::attr::LocationKind;
use crate::limits::recurse;
use crate::{Attr, AttrKind, Location, Name, Op, Source, Value};

/// The source of the module being printed. A place in it is identified by its offset alone.
#[derive(Clone, Copy)]
pub(super) struct Home<'a> {
    source: &'a Source,
    name: Name,
}

impl<'a> Home<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        Self {
            source,
            name: source.name().into(),
        }
    }

    /// Returns the file location of `offset`.
    fn kind_at(self, offset: usize) -> LocationKind<'static> {
        let (line, column) = self.source.line_and_column(offset);
        let point = (line as u32, column as u32);
        LocationKind::File {
            file: self.name,
            start: point,
            end: point,
        }
    }

    /// Returns the place that the location `attr` denotes, if any. The two must share one alias.
    pub(super) fn place_of(self, attr: Attr) -> Option<Item> {
        let AttrKind::Location(LocationKind::File { file, start, end }) = attr.kind() else {
            return None;
        };
        if file != self.name || start != end {
            return None;
        }
        let (line, column) = start;
        let offset = self.source.offset_of(line as usize, column as usize)?;
        Some(Item::Place(offset as u32))
    }
}

impl Printer<'_> {
    fn item_of(&self, location: Location) -> Item {
        if let Some(attr) = location.attr() {
            return Item::Attr(attr);
        }
        let kind = match location.offset().zip(self.arena().source()) {
            Some((offset, source)) if self.is_home(source) => return Item::Place(offset as u32),
            Some((offset, source)) => Home::new(source).kind_at(offset),
            None => LocationKind::Unknown,
        };
        Item::Attr(Attr::new(AttrKind::Location(kind)))
    }

    fn is_home(&self, source: &Source) -> bool {
        self.home
            .is_some_and(|home| std::ptr::eq(home.source, source))
    }

    /// Prints ` loc(...)` for `op`.
    pub(super) fn op_location(&mut self, op: Op) -> &mut Self {
        let location = self.item_of(op.location(self.arena()));
        self.deferring(|printer| printer.text(" loc(").location(location).text(")"))
    }

    /// Prints the location of a block argument, if locations are being printed.
    pub fn argument_location(&mut self, argument: Value) -> &mut Self {
        if !self.options.debug_info {
            return self;
        }
        let location = self.item_of(argument.location(self.arena()));
        if self.aliases.is_collecting() {
            self.location(location)
        } else {
            self.text(" loc(").location_content(location).text(")")
        }
    }

    /// Prints the inside of `loc(...)`, or its alias.
    fn location(&mut self, location: impl Into<Item>) -> &mut Self {
        let location = location.into();
        if self.alias(location) {
            self
        } else {
            recurse(|| self.location_content(location))
        }
    }

    /// Prints the inside of `loc(...)` in full, even if it has an alias.
    pub(super) fn location_content(&mut self, location: Item) -> &mut Self {
        let kind = match (location, self.home) {
            (Item::Place(offset), Some(home)) => home.kind_at(offset as usize),
            (Item::Attr(attr), _) => match attr.kind() {
                AttrKind::Location(kind) => kind,
                _ => return self.attribute(attr),
            },
            _ => LocationKind::Unknown,
        };
        match kind {
            LocationKind::Unknown => self.text("unknown"),
            LocationKind::File { file, start, end } => self.file_range(file, start, end),
            LocationKind::Named { name, child } => {
                self.string(name.bytes());
                if child.kind() != AttrKind::Location(LocationKind::Unknown) {
                    self.text("(").location(child).text(")");
                }
                self
            }
            LocationKind::CallSite { callee, caller } => self
                .text("callsite(")
                .location(callee)
                .text(" at ")
                .location(caller)
                .text(")"),
            LocationKind::Fused { parts, metadata } => {
                // MLIR collects the aliases of the parts before those of the metadata.
                if self.aliases.is_collecting() {
                    self.list(parts.iter().copied(), Self::location);
                }
                self.text("fused");
                if let Some(metadata) = metadata {
                    self.text("<").attribute(metadata).text(">");
                }
                self.text("[")
                    .list(parts.iter().copied(), Self::location)
                    .text("]")
            }
        }
    }

    /// Prints `"file":1:2`, followed by ` to :4` or ` to 3:4` for a range.
    fn file_range(&mut self, file: Name, start: (u32, u32), end: (u32, u32)) -> &mut Self {
        let (line, column) = start;
        self.string(file.bytes());
        self.text(":").integer(line).text(":").integer(column);
        if end == start {
            return self;
        }
        let (end_line, end_column) = end;
        self.text(" to ");
        if end_line != line {
            self.integer(end_line);
        }
        self.text(":").integer(end_column)
    }
}
