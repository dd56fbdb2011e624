//! Remembers the values with many uses that have no [restricted use](Value::has_restricted_use).
//! Each op inside the definition of such a value asks about it, and would go over all those uses.
//!
//! The set is closed: it has every value that the search reached. So it stays true until one of its
//! values gains a use, an op that uses one changes, or a type changes. It is then dropped.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::{Ir, Op, Value};
use crate::HandleSet;

/// The set, which nearly every arena does without. It is filled through a shared reference.
#[derive(Default)]
pub(super) struct Unrestricted(OnceLock<Box<Mutex<HandleSet<Value>>>>);

impl Ir {
    /// Whether `value` is remembered to have no restricted use.
    pub(crate) fn is_known_unrestricted(&self, value: Value) -> bool {
        let known = self.unrestricted.0.get();
        known.is_some_and(|known| known.lock().is_ok_and(|known| known.contains(&value)))
    }

    /// Remembers all the `values` that were reached by a search which found no restricted use.
    pub(crate) fn remember_unrestricted(&self, values: impl Iterator<Item = Value>) {
        let known = self.unrestricted.0.get_or_init(Box::default).lock();
        known.unwrap_or_else(PoisonError::into_inner).extend(values);
    }

    #[cold]
    pub(super) fn forget_unrestricted(&mut self) {
        self.unrestricted = Unrestricted::default();
    }

    /// Must be called when `values` gain uses.
    #[inline]
    pub(super) fn note_new_uses(&mut self, values: &[Value]) {
        if self.unrestricted.0.get().is_some()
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
        if self.unrestricted.0.get().is_some() {
            self.note_new_uses(&op.operands(self).to_vec());
        }
    }
}
