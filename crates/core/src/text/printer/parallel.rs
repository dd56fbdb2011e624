//! Printing a large region on threads. Each prints a run of its lines, and the runs are written in order.

use rayon::prelude::*;

use super::Printer;
use super::operation::Line;
use crate::limits::recurse;

/// About how many ops one thread prints at a time. It bounds the text that is held.
const RUN_WEIGHT: usize = 1024;

impl Printer<'_> {
    pub(super) fn lines_on_threads(&mut self, lines: &[Line]) {
        let (ir, mut load) = (self.arena().0, 0);
        let longest = lines.len().div_ceil(64);
        let is_same_run = |line: &Line, _: &Line| {
            load += if let Line::Op(op) = *line { op.weight(ir) } else { 0 }.max(RUN_WEIGHT / longest);
            load < RUN_WEIGHT || std::mem::take(&mut load) == 0
        };
        let runs: Vec<_> = lines.chunk_by(is_same_run).collect();
        let Self { options, arena, all_names, indent, default_dialect, .. } = *self;
        let aliases = self.aliases.share();
        let print = |(run, out): (&&[Line], &mut Vec<u8>)| {
            let mut printer = Printer {
                arena,
                all_names,
                indent,
                default_dialect,
                aliases: aliases.share(),
                ..Printer::new(options)
            };
            std::mem::swap(&mut printer.out, out);
            recurse(|| run.iter().for_each(|&line| printer.line(line)));
            *out = printer.out;
        };
        // One batch is written while the next is printed.
        let [mut written, mut printed] = [(); 2].map(|()| vec![Vec::new(); 3 * rayon::current_num_threads()]);
        for batch in runs.chunks(printed.len()).chain([&[][..]]) {
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| batch.par_iter().zip(&mut printed).for_each(print));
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
