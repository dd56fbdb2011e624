//! What all edits of a nest's tree share: finding a loop, asking about dependences, and keeping
//! bounds simple.
//!
//! An edit takes a loop and the scope around it, and returns the nodes that replace the loop. One
//! that fails may leave the tree in pieces, so its caller works on a copy.

use hir_analysis::nest::{
    DependenceTester, Direction, Loop, LoopKind, Nest, Node, Occurrence, Scope, StatementId, Sum,
    Symbol,
};

use super::Refusal;

/// The state that the edits of one nest share. The tree is held apart from it.
pub(super) struct Editor {
    /// The nest, with an empty body.
    pub nest: Nest,
    pub tester: DependenceTester,
    /// The constraints on the parameters that edits have relied on, and that must be tested.
    pub assumptions: Vec<Sum>,
}

/// Returns the loops around the statement `id`, outermost first.
pub(super) fn loops_around(mut nodes: &[Node], id: StatementId) -> Vec<&Loop> {
    let mut loops = Vec::new();
    while let Some(Node::Loop(looping)) = nodes.iter().find(|node| node.contains(id)) {
        loops.push(looping);
        nodes = &looping.body;
    }
    loops
}

/// Whether `node` is or holds a loop that will still be one when the nest is built.
pub(super) fn has_rolled_loop(node: &Node) -> bool {
    node.has_loop(&|looping| !looping.is_unrolled())
}

impl Editor {
    /// Returns what is known before the nest.
    pub(super) fn outermost_scope(&self) -> Scope {
        Scope {
            constraints: self.assumptions.clone(),
        }
    }

    /// Replaces the loop with `counter` around the statement `focus` with what `edit` makes of it.
    pub(super) fn edit_loop(
        &mut self,
        mut nodes: &mut Vec<Node>,
        focus: StatementId,
        counter: Symbol,
        edit: impl FnOnce(&mut Self, &Scope, Loop) -> Result<Vec<Node>, Refusal>,
    ) -> Result<(), Refusal> {
        let mut scope = self.outermost_scope();
        loop {
            let position = nodes.iter().position(|node| node.contains(focus));
            let position = position.ok_or(Refusal::NoSuchLoop)?;
            if let Some(looping) = nodes[position].as_loop()
                && looping.counter == counter
            {
                let replacement = edit(self, &scope, looping.clone())?;
                nodes.splice(position..=position, replacement);
                return Ok(());
            }
            let Node::Loop(looping) = &mut nodes[position] else {
                return Err(Refusal::NoSuchLoop);
            };
            scope = scope.inside(looping);
            nodes = &mut looping.body;
        }
    }

    /// Checks that no iteration of `sources` touches a cell of an iteration of `targets` in `order`.
    pub(super) fn check_independent(
        &mut self,
        scope: &Scope,
        sources: &[Occurrence<'_>],
        targets: &[Occurrence<'_>],
        order: &[(Symbol, Direction)],
    ) -> Result<(), Refusal> {
        match self.tester.find_conflict(scope, sources, targets, order) {
            None => Ok(()),
            Some(_) if self.tester.is_exhausted() => Err(Refusal::TooHard),
            Some(pair) => Err(Refusal::Dependence(
                self.tester.describe(scope, pair, order),
            )),
        }
    }

    /// Whether an iteration of `looping` may touch a cell of a later one.
    pub(super) fn carries_dependence(&mut self, scope: &Scope, looping: &Loop) -> bool {
        let occurrences = Occurrence::distinct_in(&looping.body, &[looping]);
        let carried = [(looping.counter, Direction::Less)];
        self.tester
            .find_conflict(scope, &occurrences, &occurrences, &carried)
            .is_some()
    }

    /// Returns `looping` without the bounds that follow from the others, or `None` if it never runs.
    pub(super) fn simplified(&mut self, scope: &Scope, mut looping: Loop) -> Option<Loop> {
        let constraints = std::mem::take(&mut looping.constraints);
        if !self.tester.may_hold(scope, &constraints) {
            return None;
        }
        // A constraint without the counter is left to the loops inside, which have it too.
        looping.constraints = constraints.into_iter().map(Sum::tightened).collect();
        looping
            .constraints
            .retain(|constraint| constraint.has(looping.counter));

        for position in (0..looping.constraints.len()).rev() {
            let bound = looping.constraints.remove(position);
            // Only a bound on the same side may stand for another. One on the other side could imply
            // it only by making the loop empty.
            let side = |constraint: &Sum| constraint.factor(looping.counter).signum();
            let mut known = scope.clone();
            let peers = looping
                .constraints
                .iter()
                .filter(|other| side(other) == side(&bound));
            known.constraints.extend(peers.cloned());
            let has_peer = known.constraints.len() > scope.constraints.len();
            if !has_peer || !self.tester.must_hold(&known, &bound) {
                looping.constraints.insert(position, bound);
            }
        }
        Some(looping)
    }

    /// Returns a copy of `looping` over the part of its range where `constraints` hold too, unless
    /// that part is empty. Each of the constraints must have the counter.
    pub(super) fn part_of(
        &mut self,
        scope: &Scope,
        looping: &Loop,
        constraints: &[Sum],
    ) -> Option<Loop> {
        let mut range = looping.with_body(Vec::new());
        range.constraints.extend_from_slice(constraints);
        range.kind = LoopKind::Derived;
        let range = self.simplified(scope, range)?;
        Some(range.with_body(self.nest.duplicate(looping).body))
    }
}

/// Returns the body of `looping` if it runs exactly once, and else the loop.
pub(super) fn without_single_trip(mut looping: Loop) -> Vec<Node> {
    match looping.first() {
        Some(first) if looping.last().as_ref() == Some(&first) => {
            looping.substitute(looping.counter, &first);
            looping.body
        }
        _ => vec![Node::Loop(looping)],
    }
}
