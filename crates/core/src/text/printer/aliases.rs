//! Which attributes and types get an alias, and in what order those are defined.
//!
//! MLIR orders them by how deeply they nest other aliases, then types first, then by name, and then by
//! first appearance. The aliases of ops' locations are defined after the module.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::ir::{Recent, Signature};
use crate::{Attr, AttrKind, HandleMap, Ir, Op, Type, TypeKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Type(Type),
    Attr(Attr),
    /// The location at an offset of the [home](super::locations::Home) source.
    Place(u32),
}

impl From<Attr> for Item {
    fn from(attr: Attr) -> Self {
        Self::Attr(attr)
    }
}

impl Hash for Item {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(match *self {
            Self::Type(ty) => ty.id(),
            Self::Attr(attr) => attr.id(),
            // This makes neighbours of the ops on consecutive lines.
            Self::Place(offset) => offset / 32,
        });
    }
}

/// How the name of an alias starts, in the order in which they are defined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stem {
    Tuple,
    Distinct,
    Location,
    Map,
    Set,
}

impl Stem {
    pub(super) const TEXTS: [&str; 5] = ["!tuple", "#distinct", "#loc", "#map", "#set"];

    fn of(item: Item) -> Option<Self> {
        match item {
            Item::Type(ty) => {
                matches!(ty.kind(), TypeKind::Tuple(members) if members.len() > TypeKind::LONGEST_INLINE_TUPLE)
                    .then_some(Self::Tuple)
            }
            Item::Attr(attr) => match attr.kind() {
                AttrKind::AffineMap(_) => Some(Self::Map),
                AttrKind::AffineSet(_) => Some(Self::Set),
                AttrKind::Location(_) => Some(Self::Location),
                AttrKind::Distinct { referenced, .. } if referenced.kind() != AttrKind::Unit => Some(Self::Distinct),
                _ => None,
            },
            Item::Place(_) => Some(Self::Location),
        }
    }
}

pub(super) enum Aliases {
    Unused,
    Collecting(Box<Collector>),
    Named(Arc<AliasTable>),
}

/// An item that has an alias or may contain one. With locations there is one for each op, so it holds no text.
pub(super) struct Seen {
    pub item: Item,
    pub stem: Option<Stem>,
    /// How many aliases with the same stem come before it, once that is known.
    pub suffix: u32,
    depth: u32,
    pub is_deferred: bool,
    /// Where the list of its parts starts.
    first_part: u32,
}

#[derive(Default)]
pub(super) struct AliasTable {
    pub positions: HandleMap<Item, u32>,
    pub seen: Vec<Seen>,
    /// The positions of those with a stem, in the order of their definitions.
    pub order: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Collector {
    table: AliasTable,
    /// Lists that are linked by position from 1: the position of a part, and where the list goes on.
    parts: Vec<(u32, u32)>,
    /// The item whose parts are being printed.
    pub parent: Option<usize>,
    /// Whether what is being printed is the location of an op.
    pub is_deferring: bool,
    ops: Recent<()>,
}

impl Collector {
    /// Whether an op just like `op` has been met, so that it has nothing to add. From now on, one has.
    pub(super) fn has_met_twin(&mut self, ir: &Ir, op: Op) -> bool {
        let signature = Signature::of(ir, op).filter(|_| op.attribute_dictionary(ir).is_none());
        let Some(signature) = signature else {
            return false;
        };
        let is_known = self.ops.get(signature).is_some();
        if !is_known {
            self.ops.insert(signature, ());
        }
        is_known
    }

    /// The position of `item`, and whether it is new.
    pub(super) fn meet(&mut self, item: Item) -> (usize, bool) {
        let AliasTable {
            positions, seen, ..
        } = &mut self.table;
        let is_deferred = self.is_deferring;
        let position = *positions.entry(item).or_insert(seen.len() as u32) as usize;
        let is_new = position == seen.len();
        if is_new {
            let stem = Stem::of(item);
            seen.push(Seen {
                item,
                stem,
                suffix: 0,
                depth: stem.is_some().into(),
                is_deferred,
                first_part: 0,
            });
        } else if !is_deferred && seen[position].is_deferred {
            self.require_early(position);
        }
        (position, is_new)
    }

    /// Notes that `position` is needed before the module, and so is all that it is made of.
    fn require_early(&mut self, position: usize) {
        let mut pending = vec![position];
        let part = |link: u32| self.parts.get((link as usize).checked_sub(1)?);
        while let Some(seen) = pending.pop().map(|next| &mut self.table.seen[next]) {
            if std::mem::replace(&mut seen.is_deferred, false) {
                let parts = std::iter::successors(part(seen.first_part), |&&(_, next)| part(next));
                pending.extend(parts.map(|&(position, _)| position as usize));
            }
        }
    }

    pub(super) fn add_to_parent(&mut self, position: usize) {
        let depth = self.table.seen[position].depth;
        if let Some(parent) = self.parent.map(|parent| &mut self.table.seen[parent]) {
            self.parts.push((position as u32, parent.first_part));
            parent.first_part = self.parts.len() as u32;
            parent.depth = parent.depth.max(if depth > 0 { depth + 1 } else { 0 });
        }
    }
}

impl Aliases {
    pub(super) fn collecting() -> Self {
        Self::Collecting(Box::default())
    }

    /// Enough to use the aliases on another thread, once they are named.
    pub(super) fn share(&self) -> Self {
        if let Self::Named(table) = self {
            Self::Named(table.clone())
        } else {
            Self::Unused
        }
    }

    pub(super) fn is_collecting(&self) -> bool {
        matches!(self, Self::Collecting(_))
    }

    /// How many items have been collected.
    pub(super) fn count(&self) -> usize {
        if let Self::Collecting(collector) = self {
            collector.table.seen.len()
        } else {
            0
        }
    }

    pub(super) fn named(self) -> Self {
        let Self::Collecting(collector) = self else {
            return self;
        };
        let AliasTable {
            positions,
            mut seen,
            mut order,
        } = collector.table;
        let mut counts = [0; Stem::TEXTS.len()];
        order.extend(
            (0..)
                .zip(&seen)
                .filter(|(_, seen)| seen.stem.is_some())
                .map(|(position, _)| position),
        );
        order
            .sort_by_key(|&position| (seen[position as usize].depth, seen[position as usize].stem));
        for &position in &order {
            if let Seen {
                stem: Some(stem),
                suffix,
                ..
            } = &mut seen[position as usize]
            {
                *suffix = counts[*stem as usize];
                counts[*stem as usize] += 1;
            }
        }
        Self::Named(Arc::new(AliasTable {
            positions,
            seen,
            order,
        }))
    }
}
