//! Which attributes and types get an alias, and in what order those are defined.
//!
//! MLIR orders them by how deeply they nest other aliases, then types first, then by name, and then by
//! first appearance. The aliases of ops' locations are defined after the module.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Printer;
use crate::{Attr, AttrKind, Type, TypeKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Type(Type),
    Attr(Attr),
}

impl Item {
    fn stem(self) -> Option<&'static str> {
        match self {
            Self::Type(ty) => {
                matches!(ty.kind(), TypeKind::Tuple(members) if members.len() > TypeKind::LONGEST_INLINE_TUPLE)
                    .then_some("!tuple")
            }
            Self::Attr(attr) => match attr.kind() {
                AttrKind::AffineMap(_) => Some("#map"),
                AttrKind::AffineSet(_) => Some("#set"),
                AttrKind::Location(_) => Some("#loc"),
                AttrKind::Distinct { referenced, .. } if referenced.kind() != AttrKind::Unit => Some("#distinct"),
                _ => None,
            },
        }
    }
}

pub(super) enum Aliases {
    Unused,
    Collecting(Collector),
    Named { order: Vec<(Item, bool)>, names: Arc<Names> },
}

/// With locations there is an alias for each op, so these hold no text.
pub(super) struct Names {
    positions: HashMap<Item, u32>,
    /// By position: how many aliases with the same stem come before.
    suffixes: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Collector {
    positions: HashMap<Item, u32>,
    seen: Vec<Seen>,
    /// The item whose parts are being printed.
    parent: Option<usize>,
    /// Whether what is being printed is the location of an op.
    pub is_deferring: bool,
}

struct Seen {
    item: Item,
    depth: u32,
    is_deferred: bool,
    children: Vec<usize>,
}

impl Collector {
    /// Notes that `position` is needed before the module, and so is all that it is made of.
    fn require_early(&mut self, position: usize) {
        let mut pending = vec![position];
        while let Some(next) = pending.pop() {
            if std::mem::replace(&mut self.seen[next].is_deferred, false) {
                pending.extend(&self.seen[next].children);
            }
        }
    }

    fn add_to_parent(&mut self, position: usize) {
        let depth = self.seen[position].depth;
        if let Some(parent) = self.parent.map(|parent| &mut self.seen[parent]) {
            parent.children.push(position);
            parent.depth = parent.depth.max(if depth > 0 { depth + 1 } else { 0 });
        }
    }
}

impl Aliases {
    pub(super) fn collecting() -> Self {
        Self::Collecting(Collector::default())
    }

    /// Enough to use the aliases on another thread, once they are named.
    pub(super) fn share(&self) -> Self {
        if let Self::Named { names, .. } = self {
            Self::Named { order: Vec::new(), names: names.clone() }
        } else {
            Self::Unused
        }
    }

    pub(super) fn is_collecting(&self) -> bool {
        matches!(self, Self::Collecting(_))
    }

    pub(super) fn named(self) -> Self {
        let Self::Collecting(Collector { seen, positions, .. }) = self else { return self };
        let key = |(position, seen): (usize, &Seen)| Some((seen.depth, seen.item.stem()?, position));
        let mut aliased: Vec<_> = seen.iter().enumerate().filter_map(key).collect();
        aliased.sort_by_key(|&(depth, stem, _)| (depth, stem));
        let (mut counts, mut suffixes) = (HashMap::<_, u32>::new(), vec![0; seen.len()]);
        for &(_, stem, position) in &aliased {
            suffixes[position] = *counts.entry(stem).and_modify(|count| *count += 1).or_default();
        }
        let order = aliased.iter().map(|&(.., position)| (seen[position].item, seen[position].is_deferred)).collect();
        Self::Named { order, names: Arc::new(Names { positions, suffixes }) }
    }
}

impl Printer<'_> {
    /// Deals with an item that has an alias or may contain one, and says whether nothing more needs printing.
    pub(super) fn alias(&mut self, item: Item) -> bool {
        match &mut self.aliases {
            Aliases::Unused => false,
            Aliases::Named { names, .. } => {
                let name =
                    item.stem().and_then(|stem| Some((stem, names.suffixes[*names.positions.get(&item)? as usize])));
                name.map(|(stem, suffix)| if suffix == 0 { self.text(stem) } else { self.text(stem).integer(suffix) })
                    .is_some()
            }
            Aliases::Collecting(collector) => {
                let (fresh, is_deferred) = (collector.seen.len(), collector.is_deferring);
                let position = *collector.positions.entry(item).or_insert(fresh as u32) as usize;
                if position == fresh {
                    collector.seen.push(Seen {
                        item,
                        depth: item.stem().is_some().into(),
                        is_deferred,
                        children: Vec::new(),
                    });
                    let parent = collector.parent.replace(position);
                    self.spelled_out(item);
                    if let Some(collector) = self.collector() {
                        collector.parent = parent;
                    }
                } else if !is_deferred {
                    collector.require_early(position);
                }
                if let Some(collector) = self.collector() {
                    collector.add_to_parent(position);
                }
                true
            }
        }
    }

    pub(super) fn collector(&mut self) -> Option<&mut Collector> {
        if let Aliases::Collecting(collector) = &mut self.aliases { Some(collector) } else { None }
    }

    pub(super) fn spelled_out(&mut self, item: Item) -> &mut Self {
        match item {
            Item::Type(ty) => self.type_content(ty),
            Item::Attr(attr) => self.attribute_content(attr, super::attributes::Suffix::Always),
        }
    }

    pub(super) fn alias_definitions(&mut self, deferred: bool) {
        let Aliases::Named { order, .. } = &self.aliases else { return };
        for (item, _) in order.iter().copied().filter(|&(_, is_deferred)| is_deferred == deferred).collect::<Vec<_>>() {
            self.alias(item);
            self.text(" = ").spelled_out(item).text("\n").flush_if_full();
        }
    }
}
