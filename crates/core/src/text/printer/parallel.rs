//! Printing a long list on threads. Each prints a run of it, and the runs are written in order.

use rayon::prelude::*;

use super::Printer;
use crate::limits::recurse;

/// About how many ops one thread prints at a time. It bounds the text that is held.
pub(super) const RUN_WEIGHT: usize = 1024;

impl Printer<'_> {
    /// Prints each of `items`, whose `weight` is how many ops it is worth.
    pub(super) fn in_runs<T: Sync>(
        &mut self,
        items: &[T],
        weight: impl Fn(&T) -> usize,
        print: impl Fn(&mut Printer<'_>, &T) + Sync,
    ) {
        let mut load = 0;
        let is_same_run = |item: &T, _: &T| {
            load += weight(item);
            load < RUN_WEIGHT || std::mem::take(&mut load) == 0
        };
        let runs: Vec<_> = items.chunk_by(is_same_run).collect();
        if !self.may_fork || runs.len() < 2 || rayon::current_num_threads() < 2 {
            return items.iter().for_each(|item| print(self, item));
        }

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
            recurse(|| run.iter().for_each(|item| print(&mut printer, item)));
            *out = printer.out;
        };
        // One batch is written while the next is printed.
        let [mut written, mut printed] =
            [(); 2].map(|()| vec![Vec::new(); 3 * rayon::current_num_threads()]);
        for batch in runs.chunks(printed.len()).chain([&[][..]]) {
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
