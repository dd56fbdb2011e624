//! Shares the functions of two modules among threads. Each thread has its own tables and machines.

use std::sync::atomic::{AtomicUsize, Ordering};

use hir_core::interfaces::Function;
use hir_core::{Location, Module, Name};
use rayon::prelude::*;

use super::search::{self, Finding};
use super::subject::Subject;
use super::symbols::{self, Table, TablePair};
use super::{Difference, Effort, Version};
use crate::code::unsupported_type_name;

/// A module with fewer functions than this is compared on one thread.
const LEAST_ARENAS_FOR_THREADS: usize = 8;

/// Returns what is found about each function, in the order of the module. The list is complete up
/// to the first difference.
pub(super) fn find_all(before: Version<'_>, after: Version<'_>, effort: Effort) -> Vec<Found> {
    let share_count = if before.module.arenas().len() < LEAST_ARENAS_FOR_THREADS {
        1
    } else {
        rayon::current_num_threads()
    };
    let first_difference = &AtomicUsize::new(usize::MAX);
    let compare_share = |number| {
        let share = Share {
            number,
            count: share_count,
            first_difference,
        };
        share.compare(before, after, effort)
    };
    let mut findings: Vec<_> = if share_count == 1 {
        compare_share(0)
    } else {
        (0..share_count)
            .into_par_iter()
            .flat_map_iter(compare_share)
            .collect()
    };
    findings.sort_by_key(|found| found.position);
    findings
}

/// What has been found about one symbol.
pub(super) struct Found {
    /// The place of the finding among all, in the order of the module.
    position: usize,
    pub function: Name,
    pub location: Location,
    pub finding: Finding,
}

/// The functions that one thread compares: each `count`th, from `number` on.
struct Share<'a> {
    number: usize,
    count: usize,
    /// The least position at which any thread has found a difference. Later ones do not matter.
    first_difference: &'a AtomicUsize,
}

impl Share<'_> {
    fn compare(&self, before: Version<'_>, after: Version<'_>, effort: Effort) -> Vec<Found> {
        let mut findings = Vec::new();
        let mut position = 0;
        let empty = Module::new(after.module.context());
        for TablePair { before, after } in symbols::paired_tables(before, after, &empty) {
            if let Some(difference) = symbols::public_difference(&before, &after) {
                findings.push(Found::of_symbol(position, difference));
                break;
            }
            for (name, function) in before.entry_points(&after) {
                if position > self.first_difference.load(Ordering::Relaxed) {
                    return findings;
                }
                if position % self.count == self.number {
                    let finding = compare_function(&before, &after, name, function, effort);
                    if matches!(finding, Finding::Different { .. }) {
                        self.first_difference.fetch_min(position, Ordering::Relaxed);
                    }
                    findings.push(Found {
                        position,
                        function: name,
                        location: function.location(before.scope),
                        finding,
                    });
                }
                position += 1;
            }
        }
        findings
    }
}

fn compare_function<'m>(
    before: &Table<'m>,
    after: &Table<'m>,
    name: Name,
    function: Function,
    effort: Effort,
) -> Finding {
    match Subject::new(before, after, name, function) {
        Ok(subject) => search::search(&subject, effort),
        Err(ty) => Finding::Unrunnable(format!(
            "there is no way to make up a {}",
            unsupported_type_name(ty)
        )),
    }
}

impl Found {
    fn of_symbol(position: usize, difference: Difference) -> Self {
        Self {
            position,
            function: difference.function,
            location: difference.location,
            finding: Finding::Different {
                what: difference.what,
                input: difference.input,
                halt: difference.halt,
            },
        }
    }
}
