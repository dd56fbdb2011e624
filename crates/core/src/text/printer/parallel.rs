//! Prints a long list on threads. Each thread prints a run of items, and the runs are written in
//! order.

use std::sync::Mutex;

use hashbrown::HashMap;

use super::Printer;
use super::aliases::Aliases;
use crate::limits::recurse;
use crate::threads::{Load, PerThread, RUN_WEIGHT, Run};
use crate::{Attr, Name, threads};

/// What a thread has made of one run.
struct Printed {
    text: Vec<u8>,
    /// What only the silent round finds. A file with distinct attributes or resources is not
    /// printed on threads after that.
    aliases: Aliases,
    distinct_numbers: HashMap<Attr, usize>,
    resources: Vec<Name>,
}

impl Printer<'_> {
    /// Gives `print` each run of `items`, on threads if that is allowed and worthwhile.
    pub(super) fn in_runs<T: Sync>(
        &mut self,
        items: &[T],
        load: impl Fn(&T) -> Load,
        print: impl Fn(&mut Printer<'_>, &[T]) + Sync,
    ) {
        let runs = threads::split(items, load, RUN_WEIGHT);
        if self.may_fork && runs.len() > 1 && threads::are_available() {
            self.runs_on_threads(runs, print);
        } else {
            for run in runs {
                print(self, run.items);
            }
        }
    }

    /// Prints each of `runs` into its own buffer on a thread, and writes the buffers in order.
    fn runs_on_threads<T: Sync>(
        &mut self,
        runs: Vec<Run<&[T]>>,
        print: impl Fn(&mut Printer<'_>, &[T]) + Sync,
    ) {
        let Self {
            options,
            arena,
            home,
            indent,
            default_dialect,
            ..
        } = *self;
        let aliases = self.aliases.fork();
        let names = self.names.clone();
        let spare_buffers = Mutex::new(Vec::new());
        let spare_buffers = || threads::lock(&spare_buffers);
        let spellings = PerThread::new();
        let print_run = |run: &[T]| {
            let out = spare_buffers().pop().unwrap_or_default();
            let mut printer = Printer {
                out,
                arena,
                names: names.clone(),
                home,
                indent,
                default_dialect,
                aliases: aliases.fork(),
                spellings: spellings.take().unwrap_or_default(),
                ..Printer::new(options)
            };
            recurse(|| print(&mut printer, run));
            spellings.keep(printer.spellings);
            Printed {
                text: printer.out,
                aliases: printer.aliases,
                distinct_numbers: printer.distinct_numbers,
                resources: printer.resources,
            }
        };

        threads::stream(runs, print_run, |printed| {
            self.flush();
            let emptied = std::mem::replace(&mut self.out, printed.text);
            spare_buffers().push(emptied);
            self.aliases.join(printed.aliases);
            self.distinct_numbers.extend(printed.distinct_numbers);
            self.resources.extend(printed.resources);
        });
    }
}
