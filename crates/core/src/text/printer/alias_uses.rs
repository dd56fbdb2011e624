//! Prints the uses and the definitions of [aliases](super::aliases).

use super::Printer;
use super::aliases::{Aliases, Collector, Item, Stem};
use super::attributes::Suffix;
use crate::threads::Load;

/// Where in the file an alias is defined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    BeforeModule,
    AfterModule,
}

impl Printer<'_> {
    /// Prints the alias of `item`, or in the silent round collects the item. Returns `false` if the
    /// caller must still print the item in full.
    pub(super) fn alias(&mut self, item: Item) -> bool {
        let home = self.home;
        // A location that names a place in the source is filed as that place.
        let place = || match item {
            Item::Attr(attr) => home?.place_of(attr),
            _ => None,
        };
        match &mut self.aliases {
            Aliases::Unused => false,
            Aliases::Named(table) => {
                let found = table.positions.get(&item);
                let Some(&position) = found.or_else(|| table.positions.get(&place()?)) else {
                    return false;
                };
                let seen = &table.seen[position as usize];
                let Some(stem) = seen.stem else {
                    return false;
                };
                let suffix = seen.suffix;
                self.alias_name(stem, suffix);
                true
            }
            Aliases::Collecting(collector) => {
                let item = place().unwrap_or(item);
                let parent = collector.parent;
                let (position, is_new) = collector.meet(item);
                if is_new && !item.is_file_location() {
                    collector.parent = Some(position);
                    self.spelled_out(item);
                }
                if let Some(collector) = self.collector() {
                    collector.parent = parent;
                    collector.add_to_parent(position);
                }
                true
            }
        }
    }

    /// Prints the name of an alias.
    fn alias_name(&mut self, stem: Stem, suffix: u32) -> &mut Self {
        self.text(Stem::TEXTS[stem as usize]);
        if suffix == 0 {
            self
        } else {
            self.integer(suffix)
        }
    }

    /// Returns the collector, if this is the silent round.
    pub(super) fn collector(&mut self) -> Option<&mut Collector> {
        if let Aliases::Collecting(collector) = &mut self.aliases {
            Some(collector)
        } else {
            None
        }
    }

    /// Runs `print`, whose aliases may be defined after the module.
    pub(super) fn deferring(&mut self, print: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        if let Some(collector) = self.collector() {
            collector.is_deferring = true;
        }
        print(self);
        if let Some(collector) = self.collector() {
            collector.is_deferring = false;
        }
        self
    }

    /// Prints `item` in full, even if it has an alias.
    pub(super) fn spelled_out(&mut self, item: Item) -> &mut Self {
        match item {
            Item::Type(ty) => self.type_content(ty),
            Item::Attr(attr) if !attr.is_location() => self.attribute_content(attr, Suffix::Always),
            Item::Attr(_) | Item::Place(_) => self.text("loc(").location_content(item).text(")"),
        }
    }

    /// Prints the definitions of the aliases that belong at `placement`.
    pub(super) fn alias_definitions(&mut self, placement: Placement) {
        let Aliases::Named(table) = &self.aliases else {
            return;
        };
        let table = table.clone();
        let is_deferred = placement == Placement::AfterModule;
        let belongs = |&position: &u32| table.seen[position as usize].is_deferred == is_deferred;
        let positions: Vec<_> = table.order.iter().copied().filter(belongs).collect();

        let define = |printer: &mut Printer<'_>, run: &[u32]| {
            for seen in run.iter().map(|&position| &table.seen[position as usize]) {
                if let Some(stem) = seen.stem {
                    printer.alias_name(stem, seen.suffix).text(" = ");
                    printer.spelled_out(seen.item).text("\n").flush_if_full();
                }
            }
        };
        self.in_runs(&positions, |_| Load::anywhere(1), define);
    }
}
