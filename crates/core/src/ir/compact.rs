//! Squeezing out the rows of what was erased.
//!
//! Rows keep their order, and so do the uses of each value. So no pass can tell, except by how long it takes.

use super::{ARGUMENT, ArenaId, ERASED, Handle, Ir, NONE, Run, fresh_stamp};
use crate::limits::recurse;

/// Where each row of a table goes. One that is dropped goes where the next does, and so does the end.
pub(super) struct Renumbering(Vec<u32>);

impl Renumbering {
    /// Drops the rows that `is_kept` rejects.
    pub(super) fn retain<T>(table: &mut Vec<T>, is_kept: impl Fn(&T) -> bool) -> Self {
        let mut rows = Vec::with_capacity(table.len() + 1);
        let mut kept = 0;
        table.retain(|row| {
            rows.push(kept);
            kept += u32::from(is_kept(row));
            is_kept(row)
        });
        rows.push(kept);
        Self(rows)
    }

    /// Drops the same rows from a table that runs beside the first.
    pub(super) fn retain_beside<T>(&self, table: &mut Vec<T>) {
        let mut rows = self.0.windows(2);
        table.retain(|_| rows.next().is_some_and(|pair| pair[0] != pair[1]));
    }

    /// Follows each row to its new place. `NONE` stays as it is.
    #[inline]
    pub(super) fn update<'a>(&self, rows: impl IntoIterator<Item = &'a mut u32>) {
        rows.into_iter()
            .for_each(|row| *row = self.0.get(*row as usize).copied().unwrap_or(NONE));
    }

    fn handle<T: Handle>(&self, old: T, stamp: u32) -> Option<T> {
        let row = self.0[old.index()];
        (row != self.0[old.index() + 1]).then(|| T::from_parts(row, stamp))
    }
}

/// Copies `run` to the end of `kept`, and returns where it starts there.
fn keep<T: Copy>(pool: &[T], run: Run, kept: &mut Vec<T>) -> u32 {
    run.range().for_each(|slot| kept.push(pool[slot]));
    kept.len() as u32 - run.len
}

impl Ir {
    /// Whether a third of its ops have been erased.
    pub fn is_worth_compacting(&self) -> bool {
        3 * self.erased_ops > self.ops.len()
    }

    /// Frees the rows of what was erased, which makes it smaller and faster to walk. No earlier handle into it is valid
    /// afterwards, but it keeps its [`id`](Self::id).
    #[track_caller]
    pub fn compact(&mut self) {
        assert!(
            self.journal.is_none(),
            "an arena cannot be compacted while its changes are being listened to"
        );
        let ops = Renumbering::retain(&mut self.ops, |op| op.links.parent != ERASED);
        let blocks = Renumbering::retain(&mut self.blocks, |block| block.links.parent != ERASED);
        let regions = Renumbering::retain(&mut self.regions, |region| region.parent != ERASED);
        let values = Renumbering::retain(&mut self.values, |value| value.owner != ERASED);
        let operands = self.operands.compact(&ops, &values);
        let successors = self.successors.compact(&ops, &blocks);

        let mut results = Vec::with_capacity(self.values.len());
        let mut properties = Vec::new();
        let mut edges = Vec::new();
        for op in &mut self.ops {
            blocks.update([&mut op.links.parent]);
            ops.update([&mut op.links.previous, &mut op.links.next]);
            operands.update([&mut op.operands.start]);
            op.results.start = keep(&self.results, op.results, &mut results);
            if op.properties != NONE {
                let own = Run {
                    start: op.properties,
                    len: op.schema.properties.len() as u32,
                };
                op.properties = keep(&self.properties, own, &mut properties);
                if let Some(own) = self.edges.get_mut(op.edges as usize) {
                    op.edges = edges.len() as u32;
                    edges.push(std::mem::take(own));
                }
            }
        }
        values.update(&mut results);
        for own in &mut edges {
            regions.update(&mut own.regions);
            successors.update([&mut own.successors.start]);
        }
        (self.results, self.properties, self.edges) = (results, properties, edges);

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
            if value.position & ARGUMENT == 0 {
                &ops
            } else {
                &blocks
            }
            .update([&mut value.owner]);
        }
        ops.update([&mut self.root]);

        let stamp = fresh_stamp();
        if let Some(names) = &mut self.names {
            names.retired.extend(
                names
                    .values
                    .iter()
                    .filter(|(old, _)| values.handle(**old, stamp).is_none())
                    .map(|named| *named.1),
            );
            names.values = names
                .values
                .drain()
                .filter_map(|(old, name)| Some((values.handle(old, stamp)?, name)))
                .collect();
            names.blocks = names
                .blocks
                .drain()
                .filter_map(|(old, name)| Some((blocks.handle(old, stamp)?, name)))
                .collect();
        }
        (self.stamp, self.erased_ops) = (stamp, 0);
        self.trim();
    }

    /// A copy with an [`id`](Self::id) of its own, and without the rows of what was erased.
    ///
    /// [`Clone`] is faster, and gives a snapshot in which each handle has a [counterpart](Self::counterpart).
    pub fn duplicate(&self) -> Self {
        let mut copy = self.clone();
        copy.become_distinct();
        copy
    }

    fn become_distinct(&mut self) {
        self.compact();
        self.id = ArenaId(self.stamp);
        self.children_mut()
            .for_each(|child| recurse(|| child.become_distinct()));
    }
}
