//! Prints a long list on threads. Each thread prints a run of items, and the runs are written in
//! order.

use rayon::prelude::*;

use super::Printer;
use crate::limits::recurse;

/// About how many ops one thread prints at a time. It bounds the text that is held.
pub(super) const RUN_WEIGHT: usize = 1024;

/// How many runs a batch has for each thread.
const RUNS_PER_THREAD: usize = 3;

/// Cuts `items` into runs that weigh about [`RUN_WEIGHT`] each.
fn split_into_runs<T>(items: &[T], weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut load = 0;
    let continues_run = |item: &T, _next: &T| {
        load += weight(item);
        let is_full = load >= RUN_WEIGHT;
        if is_full {
            load = 0;
        }
        !is_full
    };
    items.chunk_by(continues_run).collect()
}

impl Printer<'_> {
    /// Prints each of `items`, on threads if that is allowed and worthwhile. `weight` says how many
    /// ops an item is worth.
    pub(super) fn in_runs<T: Sync>(
        &mut self,
        items: &[T],
        weight: impl Fn(&T) -> usize,
        print: impl Fn(&mut Printer<'_>, &T) + Sync,
    ) {
        let runs = split_into_runs(items, weight);
        if self.may_fork && runs.len() > 1 && rayon::current_num_threads() > 1 {
            self.runs_on_threads(&runs, print);
        } else {
            for item in items {
                print(self, item);
            }
        }
    }

    /// Prints each of `runs` into its own buffer on a thread, and writes the buffers in order.
    fn runs_on_threads<T: Sync>(
        &mut self,
        runs: &[&[T]],
        print: impl Fn(&mut Printer<'_>, &T) + Sync,
    ) {
        let Self {
            options,
            arena,
            home,
            indent,
            default_dialect,
            ..
        } = *self;
        let aliases = self.aliases.share();
        let names = self.names.clone();
        let print_run = |(run, out): (&&[T], &mut Vec<u8>)| {
            let mut printer = Printer {
                arena,
                names: names.clone(),
                home,
                indent,
                default_dialect,
                aliases: aliases.share(),
                ..Printer::new(options)
            };
            std::mem::swap(&mut printer.out, out);
            recurse(|| {
                for item in *run {
                    print(&mut printer, item);
                }
            });
            *out = printer.out;
        };

        // One batch is written while the next is printed. An empty batch at the end lets the last
        // real one be written.
        let batch_size = RUNS_PER_THREAD * rayon::current_num_threads();
        let mut written = vec![Vec::new(); batch_size];
        let mut printed = vec![Vec::new(); batch_size];
        for batch in runs.chunks(batch_size).chain([&[][..]]) {
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| batch.par_iter().zip(&mut printed).for_each(print_run));
                for text in &mut written {
                    self.flush();
                    std::mem::swap(&mut self.out, text);
                }
                self.flush();
            });
            std::mem::swap(&mut written, &mut printed);
        }
    }
}
