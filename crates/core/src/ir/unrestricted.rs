//! Remembers the values with many uses that have no [restricted use](Value::has_restricted_use).
//! Each op inside the definition of such a value asks about it, and would go over all those uses.
//!
//! The set is closed: it has every value that the search reached. So it stays true until one of its
//! values gains a use, an op that uses one changes, or a type changes. It is then dropped.

use std::sync::{Mutex, OnceLock};

use super::{Ir, Op, Value};
use crate::{HandleSet, threads};

/// The set, which nearly every arena does without. It is filled through a shared reference.
///
/// The cell is boxed. Inside the [`Ir`] itself it would keep the compiler from assuming that an
/// `&Ir` stays the same, and each check of a handle would be repeated after every call.
#[derive(Default)]
pub(super) struct Unrestricted(Option<Box<OnceLock<Mutex<HandleSet<Value>>>>>);

impl Unrestricted {
    /// Returns an empty set that can be filled. The default one stays empty.
    fn fillable() -> Self {
        Self(Some(Box::default()))
    }

    /// Returns an empty set for a copy of the arena.
    pub(super) fn emptied(&self) -> Self {
        Self(self.0.as_ref().map(|_| Box::default()))
    }

    #[inline]
    fn get(&self) -> Option<&Mutex<HandleSet<Value>>> {
        self.0.as_ref()?.get()
    }
}

impl Ir {
    /// Whether `value` is remembered to have no restricted use.
    pub(crate) fn is_known_unrestricted(&self, value: Value) -> bool {
        let known = self.unrestricted.get();
        known.is_some_and(|known| known.lock().is_ok_and(|known| known.contains(&value)))
    }

    /// Remembers all the `values` that were reached by a search which found no restricted use.
    pub(crate) fn remember_unrestricted(&self, values: impl Iterator<Item = Value>) {
        if let Some(cell) = &self.unrestricted.0 {
            threads::lock(cell.get_or_init(Mutex::default)).extend(values);
        }
    }

    #[cold]
    pub(super) fn forget_unrestricted(&mut self) {
        if self.may_hold_restricted {
            self.unrestricted = Unrestricted::fillable();
        }
    }

    /// Must be called when `values` gain uses.
    #[inline]
    pub(super) fn note_new_uses(&mut self, values: &[Value]) {
        if self.unrestricted.get().is_some()
            && values
                .iter()
                .any(|&value| self.is_known_unrestricted(value))
        {
            self.forget_unrestricted();
        }
    }

    /// Must be called when `op` may have come to do something else with its operands.
    #[inline]
    pub(super) fn note_changed_user(&mut self, op: Op) {
        if self.unrestricted.get().is_some() {
            self.note_new_uses(&op.operands(self).to_vec());
        }
    }
}
