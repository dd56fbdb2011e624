//! Compaction, which frees the rows of erased ops, blocks, regions and values.
//!
//! Rows keep their order, and so do the uses of each value. Compaction therefore changes only how
//! fast a pass runs, never its output.

use super::{ARGUMENT, ArenaId, ERASED, Handle, Ir, NONE, Run, SourceNames, fresh_stamp};
use crate::limits::recurse;

/// The new index of each row of a table, followed by the table's new length.
///
/// A dropped row has the same entry as the row after it.
pub(super) struct Renumbering(Vec<u32>);

impl Renumbering {
    /// Drops the rows that `is_kept` rejects.
    pub(super) fn retain<T>(table: &mut Vec<T>, is_kept: impl Fn(&T) -> bool) -> Self {
        let mut new_indices = Vec::with_capacity(table.len() + 1);
        let mut kept_count = 0;
        table.retain(|row| {
            new_indices.push(kept_count);
            let keep = is_kept(row);
            kept_count += u32::from(keep);
            keep
        });
        new_indices.push(kept_count);
        Self(new_indices)
    }

    /// Drops the same rows from a parallel table.
    pub(super) fn retain_beside<T>(&self, table: &mut Vec<T>) {
        let mut rows = self.0.windows(2);
        table.retain(|_| rows.next().is_some_and(|pair| pair[0] != pair[1]));
    }

    /// Replaces each old index in `rows` with the new one. `NONE` stays `NONE`.
    #[inline]
    pub(super) fn update<'a>(&self, rows: impl IntoIterator<Item = &'a mut u32>) {
        for row in rows {
            *row = self.0.get(*row as usize).copied().unwrap_or(NONE);
        }
    }

    /// Returns the new handle for `old`, or `None` if its row was dropped.
    fn handle<T: Handle>(&self, old: T, stamp: u32) -> Option<T> {
        let row = self.0[old.index()];
        let is_dropped = row == self.0[old.index() + 1];
        if is_dropped {
            return None;
        }
        Some(T::from_parts(row, stamp))
    }
}

/// The renumbering of each table of an arena.
struct Renumberings {
    ops: Renumbering,
    blocks: Renumbering,
    regions: Renumbering,
    values: Renumbering,
    operand_slots: Renumbering,
    successor_slots: Renumbering,
}

impl SourceNames {
    /// Keys the names by the new handles, and retires the names of dropped values.
    fn renumber(&mut self, new: &Renumberings, stamp: u32) {
        for (&old, &name) in &self.values {
            if new.values.handle(old, stamp).is_none() {
                self.retired.push(name);
            }
        }
        self.values = self
            .values
            .drain()
            .filter_map(|(old, name)| Some((new.values.handle(old, stamp)?, name)))
            .collect();
        self.blocks = self
            .blocks
            .drain()
            .filter_map(|(old, name)| Some((new.blocks.handle(old, stamp)?, name)))
            .collect();
    }
}

/// Appends `run` of `pool` to `kept`, and returns where the run starts in `kept`.
fn copy_run<T: Copy>(pool: &[T], run: Run, kept: &mut Vec<T>) -> u32 {
    for slot in run.range() {
        kept.push(pool[slot]);
    }
    kept.len() as u32 - run.len
}

impl Ir {
    /// Whether more than a third of the arena's ops have been erased.
    pub fn is_worth_compacting(&self) -> bool {
        3 * self.erased_ops > self.ops.len()
    }

    /// Frees the rows of everything that was erased, which makes the arena smaller and faster to
    /// walk. All earlier handles become invalid, but the arena keeps its [`id`](Self::id).
    ///
    /// # Panics
    ///
    /// Panics if called within [`Self::listening`].
    #[track_caller]
    pub fn compact(&mut self) {
        assert!(
            self.journal.is_none(),
            "an arena cannot be compacted while its changes are being listened to"
        );
        let new = self.drop_erased_rows();
        self.renumber_in_ops(&new);
        self.renumber_in_other_rows(&new);
        new.ops.update([&mut self.root]);

        self.stamp = fresh_stamp();
        self.forget_unrestricted();
        if let Some(names) = &mut self.names {
            names.renumber(&new, self.stamp);
        }
        self.erased_ops = 0;
        self.trim();
    }

    fn drop_erased_rows(&mut self) -> Renumberings {
        let ops = Renumbering::retain(&mut self.ops, |op| op.links.parent != ERASED);
        let blocks = Renumbering::retain(&mut self.blocks, |block| block.links.parent != ERASED);
        let regions = Renumbering::retain(&mut self.regions, |region| region.parent != ERASED);
        let values = Renumbering::retain(&mut self.values, |value| value.owner != ERASED);
        let operand_slots = self.operands.compact(&mut self.values, &ops, &values);
        let successor_slots = match &mut self.successors {
            Some(slots) => slots.compact(&mut self.blocks, &ops, &blocks),
            None => Renumbering(vec![0]),
        };
        Renumberings {
            ops,
            blocks,
            regions,
            values,
            operand_slots,
            successor_slots,
        }
    }

    /// Updates the indices that ops hold, and rebuilds the pools of results, properties and edges.
    fn renumber_in_ops(&mut self, new: &Renumberings) {
        let mut results = Vec::with_capacity(self.values.len());
        let mut properties = Vec::new();
        let mut edges = Vec::new();
        for op in &mut self.ops {
            new.blocks.update([&mut op.links.parent]);
            new.ops.update([&mut op.links.previous, &mut op.links.next]);
            new.operand_slots.update([&mut op.operands.start]);
            op.results.start = copy_run(&self.results, op.results, &mut results);
            if op.is_stand_in() {
                continue;
            }

            let property_run = Run {
                start: op.properties,
                len: op.schema.properties.len() as u32,
            };
            op.properties = copy_run(&self.properties, property_run, &mut properties);
            if let Some(op_edges) = self.edges.get_mut(op.edges as usize) {
                op.edges = edges.len() as u32;
                edges.push(std::mem::take(op_edges));
            }
        }

        new.values.update(&mut results);
        for op_edges in &mut edges {
            new.regions.update(&mut op_edges.regions);
            new.successor_slots.update([&mut op_edges.successors.start]);
        }
        self.results = results;
        self.properties = properties;
        self.edges = edges;
    }

    /// Updates the indices that blocks, regions and values hold.
    fn renumber_in_other_rows(&mut self, new: &Renumberings) {
        let Renumberings {
            ops,
            blocks,
            regions,
            values,
            ..
        } = new;
        for block in &mut self.blocks {
            regions.update([&mut block.links.parent]);
            blocks.update([&mut block.links.previous, &mut block.links.next]);
            ops.update([&mut block.ops.first, &mut block.ops.last]);
            values.update(&mut block.arguments);
        }
        for region in &mut self.regions {
            ops.update([&mut region.parent]);
            blocks.update([&mut region.blocks.first, &mut region.blocks.last]);
        }
        for value in &mut self.values {
            let is_result = value.position & ARGUMENT == 0;
            let owners = if is_result { ops } else { blocks };
            owners.update([&mut value.owner]);
        }
    }

    /// Returns a compacted copy of the arena with an [`id`](Self::id) of its own.
    ///
    /// [`Clone`] is faster, and gives a snapshot in which each handle has a
    /// [counterpart](Self::counterpart).
    pub fn duplicate(&self) -> Self {
        let mut copy = self.clone();
        copy.become_distinct();
        copy
    }

    /// Compacts this arena and those inside it, and gives each a new id.
    fn become_distinct(&mut self) {
        self.compact();
        self.id = ArenaId(self.stamp);
        for child in self.children_mut() {
            recurse(|| child.become_distinct());
        }
    }
}
