//! The journal that tells a listener about edits.

use super::{Ir, Op, Value};

/// One edit, as [`Ir::drain_changes`] reports it. Its handle may have been erased since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// An op was made or moved.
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

pub(super) struct Journal {
    unheard: Vec<Change>,
    /// That of a listener who started earlier, and has yet to hear what this one has heard.
    outer: Option<Box<Journal>>,
}

impl Journal {
    fn hand_on(&mut self) {
        match &mut self.outer {
            Some(outer) => outer.unheard.append(&mut self.unheard),
            None => self.unheard.clear(),
        }
    }
}

impl Ir {
    #[inline]
    pub(super) fn note(&mut self, change: Change) {
        self.revision += 1;
        if let Some(journal) = &mut self.journal {
            journal.unheard.push(change);
        }
    }

    /// Runs `edit` with every change being recorded, whoever makes it, for [`Self::drain_changes`]. Listeners may nest,
    /// and each then hears everything.
    pub fn listening<T>(&mut self, edit: impl FnOnce(&mut Self) -> T) -> T {
        self.journal = Some(Box::new(Journal {
            unheard: Vec::new(),
            outer: self.journal.take(),
        }));
        let result = edit(self);
        if let Some(mut journal) = self.journal.take() {
            journal.hand_on();
            self.journal = journal.outer;
        }
        result
    }

    /// Hands `listener` the changes since the last call, oldest first. It works within [`Self::listening`].
    pub fn drain_changes(&mut self, mut listener: impl FnMut(&Self, Change)) {
        if let Some(mut journal) = self.journal.take() {
            journal
                .unheard
                .iter()
                .for_each(|&change| listener(self, change));
            journal.hand_on();
            self.journal = Some(journal);
        }
    }
}
