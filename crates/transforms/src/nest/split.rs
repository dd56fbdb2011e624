//! Splits off the one iteration that carries a loop's dependences.
//!
//! ```text
//! for j { a[j] = f(a[j], a[k]) }   =>   for j < k { .. }; for j = k { .. }; for j > k { .. }
//! ```
//!
//! The other two parts then read a cell that they do not write. Floyd-Warshall is the usual example.

use hir_analysis::nest::{Loop, Node, Reference, Scope, Sum};

use super::editor::Editor;

/// Returns the value of the counter of `looping` at which `write` may reach the invariant cell that
/// `read` reads.
fn meeting_point(looping: &Loop, write: &Reference, read: &Reference) -> Option<Sum> {
    if !write.is_write || write.array != read.array || read.has(looping.counter) {
        return None;
    }
    std::iter::zip(&write.subscripts, &read.subscripts).find_map(|(written, read)| {
        let gap = read.clone()? - written.as_ref()?.without(looping.counter);
        let factor = written.as_ref()?.factor(looping.counter);
        (factor.abs() == 1).then(|| gap * factor)
    })
}

impl Editor {
    /// Returns `looping`, which is innermost, in three parts without dependences, if there are such.
    pub(super) fn split_at_dependence(
        &mut self,
        scope: &Scope,
        looping: &Loop,
    ) -> Option<Vec<Node>> {
        let references: Vec<_> = Node::instructions(&looping.body)
            .flat_map(|instruction| &instruction.references)
            .collect();
        let point = references.iter().find_map(|write| {
            references
                .iter()
                .find_map(|read| meeting_point(looping, write, read))
        })?;
        if !looping.carried_variables().is_empty() || !self.carries_dependence(scope, looping) {
            return None;
        }

        let past_point = Sum::from(looping.counter) - point;
        let ranges = [
            vec![past_point.complement()],
            vec![past_point.clone(), -past_point.clone()],
            vec![past_point - 1],
        ];
        let mut parts = Vec::new();
        for range in ranges {
            if let Some(part) = self.part_of(scope, looping, &range) {
                if self.carries_dependence(scope, &part) {
                    return None;
                }
                parts.push(Node::Loop(part));
            }
        }
        Some(parts)
    }
}
