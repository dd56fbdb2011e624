//! Prints the uses and the definitions of [aliases](super::aliases).

use super::Printer;
use super::aliases::{Aliases, Collector, Item, Seen, Stem};

impl Printer<'_> {
    /// Deals with an item that has an alias or may contain one, and says whether nothing more needs printing.
    pub(super) fn alias(&mut self, mut item: Item) -> bool {
        if let (Item::Attr(attr), Some(home)) = (item, self.home) {
            item = home.place_of(attr).unwrap_or(item);
        }
        match &mut self.aliases {
            Aliases::Unused => false,
            Aliases::Named(table) => {
                let seen = table
                    .positions
                    .get(&item)
                    .map(|&position| &table.seen[position as usize]);
                let Some(&Seen {
                    stem: Some(stem),
                    suffix,
                    ..
                }) = seen
                else {
                    return false;
                };
                self.alias_name(stem, suffix);
                true
            }
            Aliases::Collecting(collector) => {
                let parent = collector.parent;
                let (position, is_new) = collector.meet(item);
                if is_new && !matches!(item, Item::Place(_)) {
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

    fn alias_name(&mut self, stem: Stem, suffix: u32) -> &mut Self {
        self.text(Stem::TEXTS[stem as usize]);
        if suffix == 0 {
            self
        } else {
            self.integer(suffix)
        }
    }

    pub(super) fn collector(&mut self) -> Option<&mut Collector> {
        if let Aliases::Collecting(collector) = &mut self.aliases {
            Some(collector)
        } else {
            None
        }
    }

    /// Runs `print`, whose aliases may be defined after the module.
    pub(super) fn deferring(&mut self, print: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.collector()
            .into_iter()
            .for_each(|collector| collector.is_deferring = true);
        print(self)
            .collector()
            .into_iter()
            .for_each(|collector| collector.is_deferring = false);
        self
    }

    pub(super) fn spelled_out(&mut self, item: Item) -> &mut Self {
        match item {
            Item::Type(ty) => self.type_content(ty),
            Item::Attr(attr) => self.attribute_content(attr, super::attributes::Suffix::Always),
            Item::Place(_) => self.text("loc(").location_content(item).text(")"),
        }
    }

    pub(super) fn alias_definitions(&mut self, deferred: bool) {
        let Aliases::Named(table) = self.aliases.share() else {
            return;
        };
        let seen = |position: &u32| &table.seen[*position as usize];
        let chosen: Vec<_> = table
            .order
            .iter()
            .copied()
            .filter(|position| seen(position).is_deferred == deferred)
            .collect();
        self.in_runs(
            &chosen,
            |_| 1,
            |printer, position| {
                if let Seen {
                    item,
                    stem: Some(stem),
                    suffix,
                    ..
                } = *seen(position)
                {
                    printer
                        .alias_name(stem, suffix)
                        .text(" = ")
                        .spelled_out(item)
                        .text("\n")
                        .flush_if_full();
                }
            },
        );
    }
}
