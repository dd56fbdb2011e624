//! Reserving and releasing the spare capacity of an arena's tables.
//!
//! A table doubles when it grows. Across many functions, the spare capacity would nearly double the
//! memory in use.

use super::Ir;

/// A table with more rows than this is shrunk in place instead of being copied.
const MOST_COPIED_ROWS: usize = 1 << 12;

impl Ir {
    /// Reserves capacity for `count` typical ops, if the memory is available. Unused capacity costs
    /// nothing, whereas a table that grows may have to be copied.
    pub(crate) fn reserve_ops(&mut self, count: usize) {
        _ = self.ops.try_reserve(count);
        _ = self.values.try_reserve(count);
        _ = self.operands.links.try_reserve(2 * count);
    }

    /// Frees the spare capacity of the arena's tables.
    pub fn trim(&mut self) {
        self.spare_flags = Vec::new();
        self.trim_into(None);
    }

    /// Trims the arena's tables, and passes their old buffers to `heir`, an empty arena that can
    /// then be filled without growing.
    pub(crate) fn trim_into(&mut self, mut heir: Option<&mut Self>) {
        macro_rules! shed {
            ($($($table:ident).+),*) => {$(
                let heir_table = heir.as_mut().map(|heir| &mut heir.$($table).+);
                shed_table(&mut self.$($table).+, heir_table);
            )*};
        }
        shed!(
            ops, edges, blocks, regions, values, results, properties, nested
        );
        shed!(operands.targets, operands.links);
        if let Some(slots) = &mut self.successors {
            shed_table(&mut slots.targets, None);
            shed_table(&mut slots.links, None);
        }
    }
}

/// Trims `table`. A small table moves to a buffer of its exact size, and `heir` gets the old
/// buffer.
fn shed_table<T>(table: &mut Vec<T>, heir: Option<&mut Vec<T>>) {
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
