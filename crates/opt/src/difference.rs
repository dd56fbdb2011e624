//! The differences between two lists of lines.

use std::fmt::Write;
use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// How many unchanged lines a unified diff shows before and after a change.
const CONTEXT: usize = 3;

/// A run of lines, and the run that has replaced it. Either may be empty.
pub(crate) struct Change {
    pub before: Range<usize>,
    pub after: Range<usize>,
}

/// Returns the changes that turn `before` into `after`, in order. Where the lists differ very much,
/// these may not be the fewest.
pub(crate) fn changes<T: Copy + Default + Eq + Hash>(before: &[T], after: &[T]) -> Vec<Change> {
    let mut input = InternedInput::default();
    // Where two lines have changed places, the library keeps the one that comes first in its second
    // list. With the lists swapped, a hoisted op counts as changed, and not the loop that it left.
    input.update_before(after.iter().copied());
    input.update_after(before.iter().copied());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);

    let widen = |run: Range<u32>| run.start as usize..run.end as usize;
    diff.hunks()
        .map(|hunk| Change {
            before: widen(hunk.after),
            after: widen(hunk.before),
        })
        .collect()
}

/// Returns a unified diff of two texts, each of which has at least one line.
pub(crate) fn unified(before: &str, after: &str) -> String {
    let before: Vec<_> = before.lines().collect();
    let after: Vec<_> = after.lines().collect();
    let changes = changes(&before, &after);
    let are_near =
        |first: &Change, next: &Change| next.before.start - first.before.end <= 2 * CONTEXT;

    let mut text = String::new();
    for hunk in changes.chunk_by(are_near) {
        let first = &hunk[0];
        let last = &hunk[hunk.len() - 1];
        let leading = CONTEXT.min(first.before.start);
        let trailing = CONTEXT.min(before.len() - last.before.end);
        let old = first.before.start - leading..last.before.end + trailing;
        let new = first.after.start - leading..last.after.end + trailing;
        _ = writeln!(text, "@@ -{} +{} @@", numbered(&old), numbered(&new));

        let mut shown = old.start;
        for change in hunk {
            push_lines(&mut text, ' ', &before[shown..change.before.start]);
            push_lines(&mut text, '-', &before[change.before.clone()]);
            push_lines(&mut text, '+', &after[change.after.clone()]);
            shown = change.before.end;
        }
        push_lines(&mut text, ' ', &before[shown..old.end]);
    }
    text
}

/// Returns `lines` as the header of a hunk gives them.
fn numbered(lines: &Range<usize>) -> String {
    format!("{},{}", lines.start + 1, lines.len())
}

fn push_lines(text: &mut String, mark: char, lines: &[&str]) {
    for line in lines {
        _ = writeln!(text, "{mark}{line}");
    }
}
