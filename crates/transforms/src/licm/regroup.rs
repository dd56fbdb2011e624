//! Regroups integer arithmetic so that its invariant parts meet.
//!
//! ```text
//! (v * a) * b   =>   v * (a * b)            (a + v) - (w + b)   =>   v - w + (a - b)
//! ```
//!
//! This holds because integers wrap. The new ops carry no flags.

use hir_core::interfaces::Expression;
use hir_core::number::IntOp;
use hir_core::{Arithmetic, Ir, Op, SmallVec, Term, Value};

use super::Motion;

/// The most ops that are regrouped at once.
const MOST_OPS: usize = 6;

/// The associative operation that `value` is a part of, whether it is a difference, and its operands.
fn as_associative(ir: &Ir, value: Value) -> Option<(IntOp, bool, [Value; 2])> {
    let Expression::Binary(op, left, right, _) = value.expression(ir)? else {
        return None;
    };
    let family = if op == IntOp::Sub { IntOp::Add } else { op };
    (family.is_commutative() && !matches!(op, IntOp::MulHigh(_))).then_some((
        family,
        op == IntOp::Sub,
        [left, right],
    ))
}

fn combine(
    build: &mut Arithmetic<'_>,
    family: IntOp,
    total: Option<Term>,
    (term, is_negated): (Term, bool),
) -> Option<Term> {
    let zero = is_negated.then(|| Term::integer(term.ty(build), 0));
    Some(total.or(zero).map_or(term, |total| {
        build.binary(if is_negated { IntOp::Sub } else { family }, total, term)
    }))
}

impl Motion<'_, '_, '_> {
    #[inline]
    pub(super) fn regroup(&mut self, ir: &mut Ir, root: Op) {
        let is_private = |value: Value| {
            value.only_use(ir).is_some()
                && value
                    .defining_op(ir)
                    .is_some_and(|op| op.block(ir) == root.block(ir))
        };
        let is_allowed = self.config.enable_hoist
            && self.config.enable_speculative_hoist
            && root.operands(ir).len() == 2
            && root.operands(ir).any(is_private);
        let Some(result) = root
            .results(ir)
            .next()
            .filter(|result| is_allowed && Arithmetic::supports(result.ty(ir)))
        else {
            return;
        };
        let Some((family, ..)) = as_associative(ir, result) else {
            return;
        };
        let mut pending: SmallVec<[_; 8]> = hir_core::smallvec![(result, false)];
        let mut ops: SmallVec<[Op; 8]> = SmallVec::new();
        let mut leaves = [SmallVec::<[(Term, bool); 4]>::new(), SmallVec::new()];
        while let Some((value, is_negated)) = pending.pop() {
            match (ops.is_empty() || ops.len() < MOST_OPS && is_private(value))
                .then(|| as_associative(ir, value))
                .flatten()
            {
                Some((own, is_difference, [left, right])) if own == family => {
                    ops.extend(value.defining_op(ir));
                    pending.extend([(right, is_negated != is_difference), (left, is_negated)]);
                }
                _ => leaves[usize::from(self.is_invariant(ir, value))]
                    .push((value.into(), is_negated)),
            }
        }
        let [mut changing, mut invariant] = leaves;
        // No new op would stand for just one of the old, to take its attributes.
        let has_attributes = ops.iter().any(|op| op.attribute_dictionary(ir).is_some());
        if has_attributes
            || invariant.len() < 2
            || changing.is_empty()
            || !Arithmetic::is_available(ir)
        {
            return;
        }
        self.did(
            ir,
            root,
            "expressions regrouped",
            "regrouped this so that its invariant part leaves the loop",
        );
        invariant.sort_by_key(|leaf| leaf.1);
        let mut before = Arithmetic::before(ir, *self.looping);
        let fixed = invariant.into_iter().fold(None, |total, leaf| {
            combine(&mut before, family, total, leaf)
        });
        changing.extend(fixed.map(|fixed| (before.value(fixed).into(), false)));
        changing.sort_by_key(|leaf| leaf.1);
        let mut build = Arithmetic::before(ir, root);
        let total = changing
            .into_iter()
            .fold(None, |total, leaf| combine(&mut build, family, total, leaf));
        let total = total.map_or(result, |total| build.value(total));
        root.replace_with(ir, &[total]);
        // Folding may have found a use for one of them.
        ops[1..].iter().for_each(|op| {
            if !op.is_used(ir) {
                op.erase(ir)
            }
        });
    }
}
