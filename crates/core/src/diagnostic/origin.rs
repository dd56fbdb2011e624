//! The places in a front end's own source that a `loc(...)` names.

use std::fmt;

use hashbrown::HashSet;

use crate::attr::LocationKind;
use crate::{Attr, AttrKind, Location, Name, Source};

/// How many origins are given for one location. Inlining and fusing can pile up thousands.
const MOST_ORIGINS: usize = 16;

/// One place that a `loc(...)` names. It has a position, a name, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Where it is.
    pub position: Option<FilePosition>,
    /// What the innermost `"name"(...)` around it calls it.
    pub name: Option<Name>,
    /// Whether it is a call that the op was inlined into, and not the op's own place.
    pub is_caller: bool,
}

/// `"file":line:column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FilePosition {
    /// The name of the file, which need not exist.
    pub file: Name,
    /// The line, as the front end counts.
    pub line: u32,
    /// The column, as the front end counts.
    pub column: u32,
}

impl fmt::Display for FilePosition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Location {
    /// The places that its attribute names, each callee before its caller. The place in `source` itself is left out.
    pub fn origins(self, source: Option<&Source>) -> Vec<Origin> {
        let mut origins = Vec::new();
        let mut seen = HashSet::new();
        let mut pending: Vec<(Attr, Origin)> = Vec::new();
        if let Some(attr) = self.attr() {
            pending.push((
                attr,
                Origin {
                    position: None,
                    name: None,
                    is_caller: false,
                },
            ));
        }
        while origins.len() < MOST_ORIGINS
            && let Some((attr, around)) = pending.pop()
        {
            if !seen.insert((attr, around.name)) {
                continue;
            }
            match attr.kind() {
                AttrKind::Location(LocationKind::File {
                    file,
                    start: (line, column),
                    ..
                }) => {
                    let position = FilePosition { file, line, column };
                    if !source.is_some_and(|source| self.is_at(position, source)) {
                        origins.push(Origin {
                            position: Some(position),
                            ..around
                        });
                    }
                }
                AttrKind::Location(LocationKind::Named { name, child }) => {
                    pending.push((
                        child,
                        Origin {
                            name: Some(name),
                            ..around
                        },
                    ));
                }
                AttrKind::Location(LocationKind::CallSite { callee, caller }) => {
                    pending.push((
                        caller,
                        Origin {
                            position: None,
                            name: None,
                            is_caller: true,
                        },
                    ));
                    pending.push((callee, around));
                }
                AttrKind::Location(LocationKind::Fused { parts, .. }) => {
                    pending.extend(parts.iter().rev().map(|&part| (part, around)));
                }
                _ if around.name.is_some() => origins.push(around),
                _ => {}
            }
        }
        origins
    }

    /// Whether `position` is where this lies in `source`. Line 0 stands for the whole file.
    fn is_at(self, position: FilePosition, source: &Source) -> bool {
        if position.file != source.name() {
            return false;
        }
        position.line == 0
            || source.offset_of(position.line as usize, position.column as usize) == self.offset()
    }
}
