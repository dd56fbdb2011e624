//! Loop interchange and skewing.
//!
//! ```text
//! for i in 0..n { for j in 0..=i { s } }   =>   for j in 0..n { for i in j..n { s } }
//! ```
//!
//! An interchange reverses each dependence that goes forwards in one loop and backwards in the other,
//! so there may be none. Skewing shifts each row of iterations, which can turn such a dependence
//! forwards in both. It changes no order, and so is always legal.

use hir_analysis::nest::{
    Direction, Loop, LoopKind, Node, Occurrence, Scope, StatementId, Sum, Symbol,
};

use super::Refusal;
use super::editor::Editor;

/// The most bounds that two loops may have between them to change places. Each interchange may square
/// their number.
const MOST_BOUNDS: usize = 32;

/// Shifts the counter of `looping` by `factor` times the `outer` counter.
pub(super) fn skew(looping: &mut Loop, outer: Symbol, factor: i64) {
    let unshifted = Sum::from(looping.counter) - Sum::from(outer) * factor;
    looping.substitute(looping.counter, &unshifted);
    looping.kind = LoopKind::Derived;
}

/// Returns the constraints on the other symbols under which `counter` may have a value.
pub(super) fn eliminate(constraints: &[Sum], counter: Symbol) -> Vec<Sum> {
    let mut shadow = constraints.to_vec();
    shadow.retain(|constraint| !constraint.has(counter));
    for lower in constraints.iter().filter(|bound| bound.factor(counter) > 0) {
        for upper in constraints.iter().filter(|bound| bound.factor(counter) < 0) {
            shadow.push(
                lower.clone() * -upper.factor(counter) + upper.clone() * lower.factor(counter),
            );
        }
    }
    shadow
}

impl Editor {
    /// Checks that `outer` and `inner`, which is all of its body, may change places.
    pub(super) fn check_interchange(
        &mut self,
        scope: &Scope,
        outer: &Loop,
        inner: &Loop,
    ) -> Result<(), Refusal> {
        let is_private = |variable| outer.private_variables().contains(variable);
        if !inner.carried_variables().iter().all(is_private) {
            return Err(Refusal::Scalar(inner.origin));
        }
        let occurrences = Occurrence::distinct_in(&inner.body, &[outer, inner]);
        let reversed = [
            (outer.counter, Direction::Less),
            (inner.counter, Direction::Greater),
        ];
        self.check_independent(scope, &occurrences, &occurrences, &reversed)
    }

    /// Makes `outer` change places with the loop in its body that holds `focus`. Whatever else is in
    /// that body gets loops of its own.
    pub(super) fn interchange(
        &mut self,
        scope: &Scope,
        outer: Loop,
        focus: StatementId,
    ) -> Result<Vec<Node>, Refusal> {
        let holds_focus = |node: &Node| node.as_loop().is_some() && node.contains(focus);
        let (mut loops, position) = self.isolate(scope, outer, holds_focus)?;
        let mut outer = loops.remove(position);
        let Some(Node::Loop(inner)) = outer.body.pop() else {
            return Err(Refusal::NoSuchLoop);
        };
        if outer.constraints.len() + inner.constraints.len() > MOST_BOUNDS {
            return Err(Refusal::IrregularRange(inner.origin));
        }
        self.check_interchange(scope, &outer, &inner)?;
        loops.splice(position..position, self.swapped(scope, outer, inner));
        Ok(loops.into_iter().map(Node::Loop).collect())
    }

    /// Returns the iterations of `outer` around `inner` with the two the other way round, unless
    /// there are none.
    fn swapped(&mut self, scope: &Scope, mut outer: Loop, mut inner: Loop) -> Option<Loop> {
        let both = [&outer.constraints[..], &inner.constraints].concat();
        if inner.is_bounded_by(outer.counter) {
            inner.kind = LoopKind::Derived;
            outer.kind = LoopKind::Derived;
        }
        outer.body = std::mem::take(&mut inner.body);
        inner.constraints = eliminate(&both, outer.counter);
        outer.constraints = both;

        let mut new_outer = self.simplified(scope, inner)?;
        let new_inner = self.simplified(&scope.inside(&new_outer), outer)?;
        new_outer.body = vec![Node::Loop(new_inner)];
        Some(new_outer)
    }
}
