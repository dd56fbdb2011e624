//! `loc(...)`.

use hashbrown::HashSet;

use super::{Kind, Parser, lossy};
use crate::attr::LocationKind;
use crate::{Attr, AttrKind, Brackets, Diagnostic, Location, Result};

fn location(kind: LocationKind<'_>) -> Attr {
    Attr::new(AttrKind::Location(kind))
}

fn checked(attr: Attr, written: Location) -> Result<Attr> {
    match attr.kind() {
        AttrKind::Location(_) | AttrKind::Opaque(..) => Ok(attr),
        _ => Err(Diagnostic::error(
            written,
            format_args!("expected a location, but found {attr}"),
        )),
    }
}

impl Parser<'_> {
    /// Reads `loc(...)` if it comes next, and adds it to `place`.
    #[inline(always)]
    pub fn trailing_location(&mut self, place: Location) -> Result<Location> {
        if self.token.kind == Kind::Word && self.eat("loc") {
            self.enclosed(Brackets::Round, |parser| parser.possibly_late(place))
        } else {
            Ok(place)
        }
    }

    fn possibly_late(&mut self, place: Location) -> Result<Location> {
        if self.token.kind != Kind::AttributeName
            || self.text().contains(&b'.')
            || self.aliases.defines(self.text())
        {
            return self.location_attribute().map(|attr| place.with_attr(attr));
        }
        let offset = *self.traces.late_aliases.push_mut(self.token.start as u32);
        self.advance();
        Ok(place.with_late_alias(offset))
    }

    pub(super) fn resolve_late_aliases(&mut self) -> Result<()> {
        let mut resolved = Vec::with_capacity(self.traces.late_aliases.len());
        for position in 0..self.traces.late_aliases.len() {
            let offset = self.traces.late_aliases[position];
            let name = self.text_at(offset);
            let written = Location::at(offset as usize);
            let Some(attr) = self.aliases.expand(&mut self.traces, name, written)? else {
                return Err(Diagnostic::error(
                    written,
                    format_args!("the alias '{}' is never defined", lossy(name)),
                ));
            };
            resolved.push(checked(attr, written)?);
        }
        if !resolved.is_empty() {
            // They were met in the order of the text.
            let position = |offset| {
                self.traces
                    .late_aliases
                    .partition_point(|&other| other < offset)
            };
            self.ir.map_locations(&|place| {
                place
                    .late_alias()
                    .map_or(place, |offset| place.with_attr(resolved[position(offset)]))
            });
        }
        Ok(())
    }

    /// What is inside `loc(...)`.
    pub(super) fn location_attribute(&mut self) -> Result<Attr> {
        self.nested(|parser| match parser.token.kind {
            Kind::AttributeName => {
                let written = parser.location();
                checked(parser.attribute()?, written)
            }
            Kind::String => parser.file_or_name(),
            _ => match parser.one_of(&["unknown", "callsite", "fused"])? {
                0 => Ok(location(LocationKind::Unknown)),
                1 => parser.enclosed(Brackets::Round, |parser| {
                    let callee = parser.location_attribute()?;
                    parser.expect("at")?;
                    Ok(location(LocationKind::CallSite {
                        callee,
                        caller: parser.location_attribute()?,
                    }))
                }),
                _ => parser.fused(),
            },
        })
    }

    fn coordinate(&mut self) -> Result<u32> {
        let written = self.location();
        self.integer()?
            .try_into()
            .map_err(|_| Diagnostic::error(written, "a line or a column must fit 32 bits"))
    }

    fn file_or_name(&mut self) -> Result<Attr> {
        let name = self.string()?;
        if self.is_at("(") {
            return Ok(location(LocationKind::Named {
                name,
                child: self.enclosed(Brackets::Round, Self::location_attribute)?,
            }));
        } else if !self.eat(":") {
            return Ok(location(LocationKind::Named {
                name,
                child: location(LocationKind::Unknown),
            }));
        }
        let start = (
            self.coordinate()?,
            if self.eat(":") { self.coordinate()? } else { 0 },
        );
        let mut end = start;
        if self.eat("to") {
            end.0 = if self.is_at(":") {
                start.0
            } else {
                self.coordinate()?
            };
            self.expect(":")?;
            end.1 = self.coordinate()?;
        }
        Ok(location(LocationKind::File {
            file: name,
            start,
            end,
        }))
    }

    /// As in MLIR, parts that add nothing are dropped, and so is a fusion of just one.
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
            parts.extend(flattened.iter().filter(|&&part| seen.insert(part)));
        }
        if parts.is_empty() {
            parts.push(location(LocationKind::Unknown));
        }
        Ok(if parts.len() == 1 && metadata.is_none() {
            parts[0]
        } else {
            location(LocationKind::Fused {
                parts: &parts,
                metadata,
            })
        })
    }
}
