//! The spare room in an arena's tables. Growing doubles a table, which across many functions would nearly double the
//! memory.

use super::Ir;

/// A table of more rows than this is not copied to save its room.
const MOST_COPIED_ROWS: usize = 1 << 12;

impl Ir {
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
        shed!(operands.targets, operands.links, operands.heads, successors.targets, successors.links, successors.heads);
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
