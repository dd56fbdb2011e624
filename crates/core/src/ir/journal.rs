//! The journal that tells a listener about edits.

use super::{Ir, Op, Value};

/// One edit, as [`Ir::drain_changes`] reports it. The op or value may have been erased since the
/// edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// An op was created or moved.
    Inserted(Op),
    /// An op got other operands, results, successors, properties or attributes.
    Modified(Op),
    /// An op was erased.
    Erased(Op),
    /// The op before this one was erased or moved.
    Uncovered(Op),
    /// A value lost a use.
    Released(Value),
}

/// The changes that are recorded for one listener.
pub(super) struct Journal {
    /// The changes that the listener has not drained yet, oldest first.
    unheard: Vec<Change>,
    /// The journal of the enclosing listener, which gets each change after this listener.
    outer: Option<Box<Journal>>,
}

impl Journal {
    /// Empties this journal into that of the enclosing listener, if there is one.
    fn flush_to_outer(&mut self) {
        match &mut self.outer {
            Some(outer) => outer.unheard.append(&mut self.unheard),
            None => self.unheard.clear(),
        }
    }
}

impl Ir {
    /// Counts an edit in the revision, and records it for any listener.
    #[inline]
    pub(super) fn note(&mut self, change: Change) {
        self.revision += 1;
        if let Some(journal) = &mut self.journal {
            journal.unheard.push(change);
        }
    }

    /// Runs `edit`, and records every change to the arena meanwhile for [`Self::drain_changes`].
    /// Listeners may nest, and each then receives every change.
    pub fn listening<T>(&mut self, edit: impl FnOnce(&mut Self) -> T) -> T {
        self.journal = Some(Box::new(Journal {
            unheard: Vec::new(),
            outer: self.journal.take(),
        }));
        let result = edit(self);
        if let Some(mut journal) = self.journal.take() {
            journal.flush_to_outer();
            self.journal = journal.outer;
        }
        result
    }

    /// Calls `listener` with each change since the last call, oldest first. This does nothing
    /// outside [`Self::listening`].
    pub fn drain_changes(&mut self, mut listener: impl FnMut(&Self, Change)) {
        let Some(mut journal) = self.journal.take() else {
            return;
        };
        for &change in &journal.unheard {
            listener(self, change);
        }
        journal.flush_to_outer();
        self.journal = Some(journal);
    }
}
