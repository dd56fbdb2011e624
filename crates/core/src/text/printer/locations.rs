//! Locations.
//!
//! Most ops have no location attribute, only a place in the source. That is printed as one, but never interned.

use super::Printer;
use super::aliases::Item;
use crate::attr::LocationKind;
use crate::limits::recurse;
use crate::{Attr, AttrKind, Location, Name, Op, Source, Value};

/// The source whose places are told by their offsets alone.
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

    fn kind_at(self, offset: usize) -> LocationKind<'static> {
        let (line, column) = self.source.line_and_column(offset);
        let point = (line as u32, column as u32);
        LocationKind::File {
            file: self.name,
            start: point,
            end: point,
        }
    }

    /// The place that `attr` spells out, since the two must get one alias.
    pub(super) fn place_of(self, attr: Attr) -> Option<Item> {
        let AttrKind::Location(LocationKind::File { file, start, end }) = attr.kind() else {
            return None;
        };
        (file == self.name && start == end).then_some(())?;
        self.source
            .offset_of(start.0 as usize, start.1 as usize)
            .map(|offset| Item::Place(offset as u32))
    }
}

impl Printer<'_> {
    fn item_of(&self, location: Location) -> Item {
        let spelled = |kind| Item::Attr(Attr::new(AttrKind::Location(kind)));
        let is_home = |source| {
            self.home
                .is_some_and(|home| std::ptr::eq(home.source, source))
        };
        match (
            location.attr(),
            location.offset().zip(self.arena().source()),
        ) {
            (Some(attr), _) => Item::Attr(attr),
            (_, Some((offset, source))) if is_home(source) => Item::Place(offset as u32),
            (_, Some((offset, source))) => spelled(Home::new(source).kind_at(offset)),
            (_, None) => spelled(LocationKind::Unknown),
        }
    }

    pub(super) fn op_location(&mut self, op: Op) -> &mut Self {
        let location = self.item_of(op.location(self.arena()));
        self.deferring(|printer| printer.text(" loc(").location(location).text(")"))
    }

    /// Prints where an argument came from, if locations are being printed.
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

    /// Prints what is inside `loc(...)`, or its alias.
    fn location(&mut self, location: impl Into<Item>) -> &mut Self {
        let location = location.into();
        if self.alias(location) {
            self
        } else {
            recurse(|| self.location_content(location))
        }
    }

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
            LocationKind::File { file, start, end } => {
                self.string(file.bytes())
                    .text(":")
                    .integer(start.0)
                    .text(":")
                    .integer(start.1);
                match end {
                    _ if end == start => self,
                    (line, column) if line == start.0 => self.text(" to :").integer(column),
                    (line, column) => self.text(" to ").integer(line).text(":").integer(column),
                }
            }
            LocationKind::Named { name, child } => {
                self.string(name.bytes());
                let is_shown = child.kind() != AttrKind::Location(LocationKind::Unknown);
                if is_shown {
                    self.text("(").location(child).text(")")
                } else {
                    self
                }
            }
            LocationKind::CallSite { callee, caller } => self
                .text("callsite(")
                .location(callee)
                .text(" at ")
                .location(caller)
                .text(")"),
            LocationKind::Fused { parts, metadata } => {
                // MLIR meets the parts first as it collects aliases.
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
}
