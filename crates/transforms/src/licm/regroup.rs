//! Reassociates integer arithmetic so that its invariant operands meet, and can leave the loop.
//!
//! ```text
//! (v * a) * b   =>   v * (a * b)            (a + v) - (w + b)   =>   v - w + (a - b)
//! ```
//!
//! This is valid because integers wrap. The new ops carry no overflow flags.

use hir_core::interfaces::Expression;
use hir_core::number::IntOp;
use hir_core::{Arithmetic, Ir, Op, SmallVec, Term, Value};

use super::Motion;

/// The most ops that are regrouped at once.
const MOST_OPS: usize = 6;

/// A binary op that is commutative and associative, where a subtraction counts as an addition.
struct Associative {
    /// The operation, with `Add` in place of `Sub`.
    family: IntOp,
    /// Whether the right operand is subtracted.
    is_difference: bool,
    left: Value,
    right: Value,
}

impl Associative {
    /// Returns the op that defines `value`, if it is associative.
    fn of(ir: &Ir, value: Value) -> Option<Self> {
        let Expression::Binary(op, left, right, _) = value.expression(ir)? else {
            return None;
        };
        let is_difference = op == IntOp::Sub;
        let family = if is_difference { IntOp::Add } else { op };
        if !family.may_regroup() {
            return None;
        }
        Some(Self {
            family,
            is_difference,
            left,
            right,
        })
    }
}

/// An operand of a flattened expression.
#[derive(Clone, Copy)]
struct Operand {
    value: Value,
    is_negated: bool,
}

/// A tree of ops of one family, flattened into its leaves.
#[derive(Default)]
struct Tree {
    /// The ops of the tree in preorder, so the root is first.
    ops: SmallVec<[Op; 8]>,
    invariant: SmallVec<[Operand; 4]>,
    varying: SmallVec<[Operand; 4]>,
}

/// Whether `value` has a single use, and is defined by an op in the block of `root`.
fn is_temporary(ir: &Ir, value: Value, root: Op) -> bool {
    value.only_use(ir).is_some()
        && value
            .defining_op(ir)
            .is_some_and(|op| op.block(ir) == root.block(ir))
}

/// Builds the combination of `operands`, of which there is at least one, under `family`.
fn combine(build: &mut Arithmetic<'_>, family: IntOp, operands: &mut [Operand]) -> Value {
    // With the negated operands last, a subtraction from zero is needed only if all are negated.
    operands.sort_by_key(|operand| operand.is_negated);
    let first = operands[0];
    let mut total = Term::from(first.value);
    if first.is_negated {
        let zero = Term::integer(total.ty(build), 0);
        total = build.binary(IntOp::Sub, zero, total);
    }

    for operand in &operands[1..] {
        let op = if operand.is_negated {
            IntOp::Sub
        } else {
            family
        };
        total = build.binary(op, total, Term::from(operand.value));
    }
    build.value(total)
}

impl Motion<'_, '_, '_> {
    /// Reassociates the expression that ends in `root`, if it mixes varying operands with several
    /// invariant ones. The invariant operands are combined before the loop.
    #[inline]
    pub(super) fn regroup(&mut self, ir: &mut Ir, root: Op) {
        let is_candidate = self.config.enable_hoist
            && self.config.enable_speculative_hoist
            && root.operands(ir).len() == 2
            && root.operands(ir).any(|value| is_temporary(ir, value, root));
        if is_candidate
            && let Some(result) = root.results(ir).next()
            && Arithmetic::supports(result.ty(ir))
            && let Some(Associative { family, .. }) = Associative::of(ir, result)
        {
            let tree = self.flatten(ir, root, result, family);
            if tree.should_regroup(ir) {
                self.rebuild(ir, root, family, tree);
            }
        }
    }

    /// Collects the tree of ops of `family` that computes `result`, the result of `root`.
    fn flatten(&mut self, ir: &Ir, root: Op, result: Value, family: IntOp) -> Tree {
        let mut tree = Tree::default();
        let mut pending: SmallVec<[Operand; 8]> = SmallVec::new();
        pending.push(Operand {
            value: result,
            is_negated: false,
        });

        while let Some(operand) = pending.pop() {
            let Operand { value, is_negated } = operand;
            let is_root = tree.ops.is_empty();
            let can_expand =
                is_root || (tree.ops.len() < MOST_OPS && is_temporary(ir, value, root));
            if can_expand
                && let Some(node) = Associative::of(ir, value)
                && node.family == family
                && let Some(op) = value.defining_op(ir)
            {
                tree.ops.push(op);
                pending.push(Operand {
                    value: node.right,
                    is_negated: is_negated != node.is_difference,
                });
                pending.push(Operand {
                    value: node.left,
                    is_negated,
                });
            } else if self.is_invariant(ir, value) {
                tree.invariant.push(operand);
            } else {
                tree.varying.push(operand);
            }
        }
        tree
    }

    /// Replaces `root` with an expression whose invariant part is computed before the loop.
    fn rebuild(&mut self, ir: &mut Ir, root: Op, family: IntOp, mut tree: Tree) {
        self.did(
            ir,
            root,
            "expressions regrouped",
            "regrouped this so that its invariant part leaves the loop",
        );

        let mut before_loop = Arithmetic::before(ir, *self.looping);
        let invariant_part = combine(&mut before_loop, family, &mut tree.invariant);
        let mut operands = tree.varying;
        operands.push(Operand {
            value: invariant_part,
            is_negated: false,
        });
        let total = combine(&mut Arithmetic::before(ir, root), family, &mut operands);
        root.replace_with(ir, &[total]);

        // Folding may have found a new use for one of the old ops.
        for op in &tree.ops[1..] {
            if !op.is_used(ir) {
                op.erase(ir);
            }
        }
    }
}

impl Tree {
    /// Whether regrouping is possible, and would move at least one op out of the loop.
    fn should_regroup(&self, ir: &Ir) -> bool {
        // No new op corresponds to a single old op, so attributes could not be preserved.
        let has_attributes = self
            .ops
            .iter()
            .any(|op| op.attribute_dictionary(ir).is_some());
        !has_attributes
            && self.invariant.len() >= 2
            && !self.varying.is_empty()
            && Arithmetic::can_build(ir, self.ops[0].result(ir, 0).ty(ir))
    }
}
