//! The places in a front end's own source that a `loc(...)` names.

use std::fmt;

use hashbrown::HashSet;

use crate::attr::LocationKind;
use crate::{Attr, AttrKind, Location, Name, Source};

/// The most origins that are reported for one location. Inlining and fusing can pile up thousands.
const MOST_ORIGINS: usize = 16;

/// One place that a `loc(...)` names. It has a position, a name, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The position in the front end's source.
    pub position: Option<FilePosition>,
    /// The name from the innermost `"name"(...)` around the place.
    pub name: Option<Name>,
    /// Whether this is a call site that the op was inlined into, and not the op's own place.
    pub is_caller: bool,
}

impl Origin {
    const EMPTY: Self = Self {
        position: None,
        name: None,
        is_caller: false,
    };
}

/// A position in a front end's source: `"file":line:column`.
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
    /// Returns the places that the location attribute names, each callee before its caller. The
    /// location's own place in `source` is left out.
    pub fn origins(self, source: Option<&Source>) -> Vec<Origin> {
        let Some(root) = self.attr() else {
            return Vec::new();
        };
        let mut origins = Vec::new();
        let mut seen = HashSet::new();
        // Each location attribute still to visit, with what the attributes around it contribute.
        let mut pending: Vec<(Attr, Origin)> = vec![(root, Origin::EMPTY)];
        while origins.len() < MOST_ORIGINS
            && let Some((attr, mut origin)) = pending.pop()
        {
            if !seen.insert((attr, origin.name)) {
                continue;
            }
            match attr.kind() {
                AttrKind::Location(LocationKind::File { file, start, .. }) => {
                    let (line, column) = start;
                    let position = FilePosition { file, line, column };
                    if !source.is_some_and(|source| self.is_at(position, source)) {
                        origin.position = Some(position);
                        origins.push(origin);
                    }
                }
                AttrKind::Location(LocationKind::Named { name, child }) => {
                    origin.name = Some(name);
                    pending.push((child, origin));
                }
                AttrKind::Location(LocationKind::CallSite { callee, caller }) => {
                    let call_site = Origin {
                        is_caller: true,
                        ..Origin::EMPTY
                    };
                    pending.push((caller, call_site));
                    pending.push((callee, origin));
                }
                AttrKind::Location(LocationKind::Fused { parts, .. }) => {
                    pending.extend(parts.iter().rev().map(|&part| (part, origin)));
                }
                _ if origin.name.is_some() => origins.push(origin),
                _ => {}
            }
        }
        origins
    }

    /// Whether `position` is this location's own place in `source`. Line 0 stands for the whole
    /// file.
    fn is_at(self, position: FilePosition, source: &Source) -> bool {
        if position.file != source.name() {
            return false;
        }
        position.line == 0
            || source.offset_of(position.line as usize, position.column as usize) == self.offset()
    }
}
