//! Decides which attributes and types get an alias, and in what order the aliases are defined.
//!
//! MLIR orders aliases by how deeply they nest other aliases, then types before attributes, then by
//! name, and then by first appearance. The aliases of ops' locations are *deferred*: they are
//! defined after the module.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::Arc;

use crate::ir::{Recent, Signature};
use crate::{Attr, AttrKind, HandleMap, Ir, Op, Type, TypeKind};

/// How many consecutive offsets in the source share a hash.
const BYTES_PER_BUCKET: u32 = 32;

/// Something that may have an alias.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Type(Type),
    Attr(Attr),
    /// The location at an offset of the [home](super::locations::Home) source.
    Place(u32),
}

impl Item {
    /// Whether the item is a position in a file, which contains no other item.
    pub(super) fn is_file_location(self) -> bool {
        match self {
            Self::Type(_) => false,
            Self::Attr(attr) => attr.is_file_location(),
            Self::Place(_) => true,
        }
    }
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
            Self::Attr(attr) => attr.nearby_key(),
            // Dividing keeps the ops of consecutive lines close together in the table.
            Self::Place(offset) => offset / BYTES_PER_BUCKET,
        });
    }
}

/// How the name of an alias starts. Aliases of equal depth are defined in the order of these
/// variants.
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

    /// Returns the stem of `item`'s alias, or `None` if the item gets no alias.
    fn of(item: Item) -> Option<Self> {
        match item {
            Item::Type(ty) => match ty.kind() {
                TypeKind::Tuple(members) if members.len() > TypeKind::LONGEST_INLINE_TUPLE => {
                    Some(Self::Tuple)
                }
                _ => None,
            },
            Item::Attr(attr) if attr.is_location() => Some(Self::Location),
            Item::Attr(attr) => match attr.kind() {
                AttrKind::AffineMap(_) => Some(Self::Map),
                AttrKind::AffineSet(_) => Some(Self::Set),
                AttrKind::Distinct { referenced, .. } if referenced.kind() != AttrKind::Unit => {
                    Some(Self::Distinct)
                }
                _ => None,
            },
            Item::Place(_) => Some(Self::Location),
        }
    }
}

/// How a printer treats aliases.
#[derive(Default)]
pub(super) enum Aliases {
    /// Everything is printed in full.
    #[default]
    Unused,
    /// The silent round is finding the items that need an alias.
    Collecting(Box<Collector>),
    /// The aliases have their names, and are printed in place of their items.
    Named(Arc<AliasTable>),
}

/// An item that has an alias or may contain one. It holds no text, since with locations there is
/// such an item for each op.
pub(super) struct Seen {
    pub item: Item,
    /// The stem of the item's alias, or `None` if the item only contains aliases.
    pub stem: Option<Stem>,
    /// How many aliases with the same stem come before this one. [`Aliases::named`] sets it.
    pub suffix: u32,
    /// How deeply the item nests aliases. It is 0 if the item neither has nor contains one.
    depth: u32,
    /// Whether only the locations of ops use the item.
    pub is_deferred: bool,
    /// The head of the list of the items that this one contains.
    first_part: Option<PartLink>,
}

/// A node of the linked list of the items that another item contains.
struct Part {
    /// The position of the contained item in [`AliasTable::seen`].
    position: u32,
    next: Option<PartLink>,
}

/// A position in [`Collector::parts`]. It counts from 1, so that an optional link takes four bytes.
#[derive(Clone, Copy)]
struct PartLink(NonZeroU32);

impl PartLink {
    /// Returns a link to the last of `parts`.
    fn to_last(parts: &[Part]) -> Option<Self> {
        NonZeroU32::new(parts.len() as u32).map(Self)
    }

    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub(super) struct AliasTable {
    /// The position of each item in `seen`.
    pub positions: HandleMap<Item, u32>,
    /// The items, in the order of their first appearance.
    pub seen: Vec<Seen>,
    /// The positions of the items with a stem, in the order of their definitions.
    pub order: Vec<u32>,
}

/// Gathers the items that the silent round meets.
#[derive(Default)]
pub(super) struct Collector {
    table: AliasTable,
    /// The nodes of all lists of parts.
    parts: Vec<Part>,
    /// The position of the item whose parts are being printed.
    pub parent: Option<usize>,
    /// Whether the location of an op is being printed.
    pub is_deferring: bool,
    /// Whether the items will be [appended](Self::append) to those of another collector.
    is_fork: bool,
    /// The signatures of the ops that were met recently.
    ops: Recent<()>,
}

impl Collector {
    /// Records `op`, and returns whether a *twin* (an op with the same [`Signature`]) was met
    /// before. If so, `op` has no aliases to add.
    pub(super) fn has_met_twin(&mut self, ir: &Ir, op: Op) -> bool {
        if op.attribute_dictionary(ir).is_some() {
            return false;
        }
        let Some(signature) = Signature::of(ir, op) else {
            return false;
        };
        let is_known = self.ops.get(signature).is_some();
        if !is_known {
            self.ops.insert(signature, ());
        }
        is_known
    }

    /// Records a use of `item`. Returns the item's position, and whether it is new.
    pub(super) fn meet(&mut self, item: Item) -> (usize, bool) {
        self.meet_with_stem(item, || Stem::of(item))
    }

    #[inline]
    fn meet_with_stem(&mut self, item: Item, stem: impl FnOnce() -> Option<Stem>) -> (usize, bool) {
        let AliasTable {
            positions, seen, ..
        } = &mut self.table;
        let is_deferred = self.is_deferring;
        // Positions in a file seldom repeat, so a fork leaves finding the repeats to `append`.
        let position = if self.is_fork && item.is_file_location() {
            seen.len()
        } else {
            *positions.entry(item).or_insert(seen.len() as u32) as usize
        };
        let is_new = position == seen.len();
        if is_new {
            let stem = stem();
            seen.push(Seen {
                item,
                stem,
                suffix: 0,
                depth: stem.is_some().into(),
                is_deferred,
                first_part: None,
            });
        } else if !is_deferred && seen[position].is_deferred {
            self.require_early(position);
        }
        (position, is_new)
    }

    /// Adds the items that `later` has met, as if this collector had gone on to meet them.
    fn append(&mut self, later: Self) {
        let mut positions = Vec::with_capacity(later.table.seen.len());
        let first_new = self.table.seen.len();
        for seen in &later.table.seen {
            self.is_deferring = seen.is_deferred;
            let (position, _) = self.meet_with_stem(seen.item, || seen.stem);
            self.table.seen[position].depth = seen.depth;
            positions.push(position);
        }
        self.is_deferring = false;

        for (seen, &position) in later.table.seen.iter().zip(&positions) {
            if position >= first_new {
                self.parent = Some(position);
                for part in later.parts_of(seen) {
                    self.add_to_parent(positions[part]);
                }
            }
        }
        self.parent = None;
    }

    /// Returns the positions of the items that `seen` contains.
    fn parts_of(&self, seen: &Seen) -> impl Iterator<Item = usize> {
        let links = std::iter::successors(seen.first_part, |link| self.parts[link.index()].next);
        links.map(|link| self.parts[link.index()].position as usize)
    }

    /// Marks the item at `position`, and all the items in it, as needed before the module.
    fn require_early(&mut self, position: usize) {
        let mut pending = vec![position];
        while let Some(position) = pending.pop() {
            let seen = &mut self.table.seen[position];
            if !seen.is_deferred {
                continue;
            }
            seen.is_deferred = false;
            pending.extend(self.parts_of(&self.table.seen[position]));
        }
    }

    /// Records that the current parent, if there is one, contains the item at `position`.
    pub(super) fn add_to_parent(&mut self, position: usize) {
        let Some(parent) = self.parent else {
            return;
        };
        let depth = self.table.seen[position].depth;
        let parent = &mut self.table.seen[parent];
        self.parts.push(Part {
            position: position as u32,
            next: parent.first_part,
        });
        parent.first_part = PartLink::to_last(&self.parts);
        if depth > 0 {
            parent.depth = parent.depth.max(depth + 1);
        }
    }
}

impl Aliases {
    /// Starts a collection, with room for `count` items.
    pub(super) fn collecting(count: usize) -> Self {
        let mut collector = Box::<Collector>::default();
        collector.table.positions.reserve(count);
        collector.table.seen.reserve(count);
        Self::Collecting(collector)
    }

    /// Returns the aliases for another thread, which shares the named ones or collects its own.
    pub(super) fn fork(&self) -> Self {
        match self {
            Self::Unused => Self::Unused,
            Self::Collecting(_) => Self::Collecting(Box::new(Collector {
                is_fork: true,
                ..Collector::default()
            })),
            Self::Named(table) => Self::Named(table.clone()),
        }
    }

    /// Adds what a [fork](Self::fork) has collected from the text that comes next.
    pub(super) fn join(&mut self, fork: Self) {
        if let (Self::Collecting(collector), Self::Collecting(later)) = (self, fork) {
            collector.append(*later);
        }
    }

    pub(super) fn is_collecting(&self) -> bool {
        matches!(self, Self::Collecting(_))
    }

    /// Ends the collection: orders the aliases, and gives each its suffix.
    pub(super) fn named(self) -> Self {
        let Self::Collecting(collector) = self else {
            return self;
        };
        let mut table = collector.table;
        let mut groups = BTreeMap::<_, Vec<u32>>::new();
        for (position, seen) in (0..).zip(&table.seen) {
            if let Some(stem) = seen.stem {
                groups.entry((seen.depth, stem)).or_default().push(position);
            }
        }
        table.order = groups.into_values().flatten().collect();

        let mut counts = [0; Stem::TEXTS.len()];
        for &position in &table.order {
            let seen = &mut table.seen[position as usize];
            if let Some(stem) = seen.stem {
                seen.suffix = counts[stem as usize];
                counts[stem as usize] += 1;
            }
        }
        Self::Named(Arc::new(table))
    }
}
