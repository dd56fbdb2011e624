//! What reading an op may leave behind in the parser, beside the op itself.
//!
//! An op that is [read ahead](super::ahead) on another thread must leave the main parser just as
//! reading it in order would. So all such state is in [`Traces`], and [`Traces::detach`] names
//! every field: a new one does not compile until it is handled there.

use hashbrown::HashMap;

use super::location::LateAlias;
use crate::attr::Holdings;
use crate::{Attr, Diagnostic};

#[derive(Default)]
pub(super) struct Traces {
    pub warnings: Vec<Diagnostic>,
    /// The attribute that each `distinct[n]` stands for.
    pub distinct: HashMap<u64, Attr>,
    /// The places where a location names an alias that only the end of the file defines.
    pub late_aliases: Vec<LateAlias>,
    /// The large constants that have been read, which must live until an arena holds them.
    pub constants: Holdings,
    /// The number of bytes that all uses of aliases so far stand for.
    pub expanded_bytes: usize,
}

/// The traces of one op, which another parser can take over.
pub(super) struct Detached {
    pub late_aliases: Vec<LateAlias>,
    constants: Holdings,
    pub expanded_bytes: usize,
}

impl Traces {
    /// Takes out what one op has left, given `expanded_bytes` as it was before that op. Returns
    /// `None` if the op left something that depends on the ops before it.
    pub(super) fn detach(&mut self, expanded_before: usize) -> Option<Detached> {
        let Self {
            warnings,
            distinct,
            late_aliases,
            constants,
            expanded_bytes,
        } = self;
        if !warnings.is_empty() || !distinct.is_empty() {
            return None;
        }
        Some(Detached {
            late_aliases: std::mem::take(late_aliases),
            constants: std::mem::take(constants),
            expanded_bytes: *expanded_bytes - expanded_before,
        })
    }

    /// Adds what another parser detached.
    pub(super) fn attach(&mut self, detached: Detached) {
        let Detached {
            late_aliases,
            constants,
            expanded_bytes,
        } = detached;
        self.constants.append(constants);
        self.late_aliases.extend(late_aliases);
        self.expanded_bytes += expanded_bytes;
    }
}
