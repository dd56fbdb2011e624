//! The spare room in an arena's tables. Growing doubles a table, which across many functions would nearly double the
//! memory.

use super::Ir;

/// A table of more rows than this is not copied to save its room.
const MOST_COPIED_ROWS: usize = 1 << 12;

impl Ir {
    /// Makes room for `count` ops of the usual kind, if that can be had. It costs nothing until it is filled, whereas a
    /// table that grows may have to be copied.
    pub(crate) fn reserve_ops(&mut self, count: usize) {
        _ = (
            self.ops.try_reserve(count),
            self.values.try_reserve(count),
            self.operands.links.try_reserve(2 * count),
        );
    }

    /// Gives back the room that growing left over.
    pub fn trim(&mut self) {
        self.spare_flags = Vec::new();
        self.shed_room(None);
    }

    /// Trims it, and gives the room to `heir`, which is empty. Filling that one need not grow it again.
    pub(crate) fn shed_room(&mut self, mut heir: Option<&mut Self>) {
        macro_rules! shed {
            ($($($table:ident).+),*) => { $(shed(&mut self.$($table).+, heir.as_mut().map(|heir| &mut heir.$($table).+));)* };
        }
        shed!(ops, edges, blocks, regions, values, results, properties);
        shed!(
            operands.targets,
            operands.links,
            operands.heads,
            successors.targets,
            successors.links,
            successors.heads
        );
    }
}

fn shed<T>(table: &mut Vec<T>, heir: Option<&mut Vec<T>>) {
    if table.len() > MOST_COPIED_ROWS {
        table.shrink_to_fit();
    } else if table.len() < table.capacity() || heir.is_some() {
        // Shrinking in place would leave a hole that is too small for the next table.
        let exact = table.split_off(0);
        let roomy = std::mem::replace(table, exact);
        if let Some(heir) = heir {
            *heir = roomy;
        }
    }
}
