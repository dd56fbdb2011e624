//! Loop fusion: runs the bodies of two adjacent loops in one.
//!
//! ```text
//! for i { a }; for j { b }   =>   for i { a; b }
//! ```
//!
//! Each iteration of the second loop then runs before the later iterations of the first, so none of
//! those may touch the same cell.

use hir_analysis::nest::{
    Action, Direction, Instruction, Loop, Node, Occurrence, Scope, Sum, Symbol,
};

use super::Refusal;
use super::distribute::VariableUses;
use super::editor::Editor;

/// Which legal fusions to make.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fusions {
    All,
    /// Those of loops that share an array, and whose iterations are independent afterwards. That
    /// saves a pass over memory, and the fused loop can be vectorized if its parts could.
    Streaming,
}

/// The result of fusing the loops of a body.
#[derive(Default)]
pub(super) struct Fused {
    pub count: usize,
    /// Why the first pair that has stayed apart did so.
    pub obstacle: Option<Refusal>,
}

/// Returns `looping` over a new `counter`, which is less than its own by `shift`.
fn with_counter(looping: &Loop, counter: Symbol, shift: Sum) -> Loop {
    let mut renamed = looping.clone();
    renamed.substitute(looping.counter, &(shift + counter));
    renamed.counter = counter;
    renamed
}

impl Editor {
    /// Fuses each loop among `nodes` with the next where that is legal and wanted, and then the
    /// loops inside them.
    pub(super) fn fuse_all(
        &mut self,
        scope: &Scope,
        nodes: &mut Vec<Node>,
        fusions: Fusions,
        fused: &mut Fused,
    ) {
        let mut first = 0;
        while first < nodes.len() {
            let is_loop = |&position: &usize| nodes[position].as_loop().is_some();
            if is_loop(&first)
                && let Some(second) = (first + 1..nodes.len()).find(is_loop)
            {
                let assumption_count = self.assumptions.len();
                match self.fuse(scope, &nodes[first..=second], fusions) {
                    Ok(Some(replacement)) => {
                        nodes.splice(first..=second, replacement);
                        fused.count += 1;
                        continue;
                    }
                    Ok(None) => {}
                    Err(refusal) => _ = fused.obstacle.get_or_insert(refusal),
                }
                self.assumptions.truncate(assumption_count);
            }
            if let Node::Loop(looping) = &mut nodes[first] {
                self.fuse_all(&scope.inside(looping), &mut looping.body, fusions, fused);
            }
            first += 1;
        }
    }

    /// Fuses the first and the last of `nodes`, which are loops with only statements between them.
    /// Returns `None` if that is not wanted.
    fn fuse(
        &mut self,
        scope: &Scope,
        nodes: &[Node],
        fusions: Fusions,
    ) -> Result<Option<Vec<Node>>, Refusal> {
        let [Node::Loop(first), between @ .., Node::Loop(second)] = nodes else {
            return Err(Refusal::NoSuchLoop);
        };
        // The copies of an unrolled loop have variables of their own, which a fused loop would mix up.
        if first.is_unrolled() || second.is_unrolled() {
            return Ok(None);
        }
        // A copy of the first loop may be inside the second, where it would hide the shared counter.
        let first = &with_counter(first, self.nest.new_symbol(), Sum::default());
        let second = self.aligned(scope, first, second)?;
        let scope = &Scope {
            constraints: [&scope.constraints[..], &self.assumptions].concat(),
        };
        let earlier = Occurrence::distinct_in(&first.body, &[first]);
        let later = Occurrence::distinct_in(&second.body, &[first]);
        let reversed = [(first.counter, Direction::Greater)];
        self.check_independent(scope, &earlier, &later, &reversed)?;

        let (before, after) = self.clear_gap(first, between, &second)?;
        let fused = first.with_body([&first.body[..], &second.body].concat());
        if fusions == Fusions::Streaming {
            let shares_array = earlier.iter().any(|one| {
                later
                    .iter()
                    .any(|other| one.reference.has_same_subscripts(other.reference))
            });
            if !shares_array || !self.is_streaming(scope, &fused) {
                return Ok(None);
            }
        }
        let replacement = [before, Some(Node::Loop(fused)), after];
        Ok(Some(replacement.into_iter().flatten().collect()))
    }

    /// Returns `second` with the counter of `first`, shifted so that both start together. If only a
    /// test can show that they end together, assumes that they do.
    fn aligned(&mut self, scope: &Scope, first: &Loop, second: &Loop) -> Result<Loop, Refusal> {
        let different = Refusal::DifferentRanges(second.origin);
        let mut shift = Sum::default();
        if let (Some(start), Some(second_start)) = (first.first(), second.first()) {
            shift = second_start - start;
        }
        let second = with_counter(second, first.counter, shift);
        if second.constraints == first.constraints {
            return Ok(second);
        }

        let (Some(last), Some(second_last)) = (first.last(), second.last()) else {
            return Err(different);
        };
        if first.first().is_none() || first.first() != second.first() {
            return Err(different);
        }
        // Two sizes may well be equal. A size and a number, or sizes that are offset, seldom are.
        let excess = last - second_last;
        let compares_parameters = excess.constant() == 0
            && matches!(excess.terms(), &[(a, 1), (b, -1)] | &[(a, -1), (b, 1)]
                if self.nest.is_parameter(a) && self.nest.is_parameter(b));
        let equality = [excess.clone(), -excess];
        if !compares_parameters || !self.tester.may_hold(scope, &equality) {
            return Err(different);
        }
        self.assumptions.extend(equality);
        Ok(second)
    }

    /// Moves the instructions between two loops to before the first or after the second.
    fn clear_gap(
        &mut self,
        first: &Loop,
        between: &[Node],
        second: &Loop,
    ) -> Result<(Option<Node>, Option<Node>), Refusal> {
        let mut needs_first = first.carried_variables();
        let mut before = Vec::new();
        let mut after = Vec::new();
        for instruction in Node::instructions(between) {
            let is_movable =
                instruction.references.is_empty() && instruction.action != Action::Assign;
            if !is_movable {
                return Err(Refusal::Scalar(second.origin));
            }
            if instruction
                .read_variables()
                .any(|variable| needs_first.contains(&variable))
            {
                needs_first.extend(instruction.outputs.iter().copied());
                after.push(instruction.clone());
            } else {
                before.push(instruction.clone());
            }
        }

        let mut statement = |instructions: Vec<Instruction>| {
            (!instructions.is_empty()).then(|| self.nest.new_statement(instructions))
        };
        let before = statement(before);
        let after = statement(after);
        let in_second = VariableUses::of(&second.body);
        let is_tied = |nodes: &[Node]| VariableUses::of(nodes).is_tied_to(&in_second);
        if is_tied(after.as_slice()) || is_tied(&first.body) {
            return Err(Refusal::Scalar(second.origin));
        }
        Ok((before, after))
    }

    /// Whether all loops at or inside `looping` have independent iterations.
    fn is_streaming(&mut self, scope: &Scope, looping: &Loop) -> bool {
        if !looping.carried_variables().is_empty() || self.carries_dependence(scope, looping) {
            return false;
        }
        let inner_scope = scope.inside(looping);
        let mut inner_loops = looping.body.iter().filter_map(Node::as_loop);
        inner_loops.all(|inner| self.is_streaming(&inner_scope, inner))
    }
}
