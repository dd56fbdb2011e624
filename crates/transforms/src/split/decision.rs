//! The ops that a comparison decides: what each compares, and how to rewrite it for an outcome.

use hir_analysis::{Linear, Ranges};
use hir_core::affine::{AffineExpr, AffineMap, AffineSet, Constraint};
use hir_core::interfaces::{Conditional, Expression, Test};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, AttrValue, Ir, Mapping, Op, Term, Type, Value};
use hir_edit::AffineArithmetic;

/// A choice in a loop body that index-set splitting removes, by making the outcome of a comparison
/// known in each part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Decision {
    /// The comparison itself.
    Compare(Op),
    /// A minimum or a maximum, which is its first operand if the comparison holds.
    Pick(Op),
    /// The minimum or maximum of the two results of an affine map.
    AffinePick(Op),
    /// The constraint at a position in a conditional's set.
    Constraint(Op, usize),
}

/// The comparison `left predicate right`, in wrapping arithmetic of type `ty`.
pub(super) struct Comparison {
    pub ty: Type,
    pub predicate: Predicate,
    pub left: Linear,
    pub right: Linear,
}

impl Comparison {
    /// Returns the equivalent comparison whose sides are exchanged.
    pub(super) fn swapped(self) -> Self {
        Self {
            ty: self.ty,
            predicate: self.predicate.swapped(),
            left: self.right,
            right: self.left,
        }
    }
}

impl Decision {
    pub(super) fn op(self) -> Op {
        let (Self::Compare(op) | Self::Pick(op) | Self::AffinePick(op) | Self::Constraint(op, _)) =
            self;
        op
    }

    /// Returns the matching decision in the copy that `mapping` describes.
    pub(super) fn in_copy(self, mapping: &Mapping) -> Self {
        match self {
            Self::Compare(op) => Self::Compare(mapping.op(op)),
            Self::Pick(op) => Self::Pick(mapping.op(op)),
            Self::AffinePick(op) => Self::AffinePick(mapping.op(op)),
            Self::Constraint(op, position) => Self::Constraint(mapping.op(op), position),
        }
    }

    /// Returns the op as a conditional, with the set that it tests, if it tests one.
    fn tested_set(self, ir: &Ir) -> Option<(Conditional, AffineSet<'static>)> {
        let conditional = self.op().interface::<Conditional>(ir)?;
        if let Test::Set(set) = conditional.test(ir) {
            Some((conditional, set))
        } else {
            None
        }
    }

    /// Returns the comparison on which the decision depends, if both its sides are linear sums.
    pub(super) fn comparison(self, ir: &Ir, ranges: &mut Ranges) -> Option<Comparison> {
        self.comparison_of(ir, |value| ranges.as_wrapping_sum(ir, value))
    }

    /// Like [`Self::comparison`], where `sum_of` gives the sum for each operand.
    pub(super) fn comparison_of(
        self,
        ir: &Ir,
        mut sum_of: impl FnMut(Value) -> Linear,
    ) -> Option<Comparison> {
        let op = self.op();
        let mut sum_of_result =
            |map, result| Linear::of_affine(map, result, |input| sum_of(op.operand(ir, input)));
        if let Self::Constraint(_, position) = self
            && let Some((_, set)) = self.tested_set(ir)
        {
            let constraint = set.constraints[position];
            let predicate = if matches!(constraint, Constraint::Zero(_)) {
                Predicate::Eq
            } else {
                Predicate::Sge
            };
            return Some(Comparison {
                ty: Type::INDEX,
                predicate,
                left: sum_of_result(set.domain(), constraint.expr())?,
                right: Linear::constant(0),
            });
        }

        let (predicate, left, right) = match op.result(ir, 0).expression(ir)? {
            Expression::Affine(map, pick) => {
                return Some(Comparison {
                    ty: Type::INDEX,
                    predicate: picks_first_if(pick),
                    left: sum_of_result(map, map.results[0])?,
                    right: sum_of_result(map, map.results[1])?,
                });
            }
            Expression::Compare(predicate, left, right) => (predicate, left, right),
            Expression::Binary(pick, left, right, _) => (picks_first_if(pick), left, right),
            _ => return None,
        };
        let ty = left.ty(ir);
        let is_supported = |ty: Type| Arithmetic::can_build(ir, ty) && ty.width() <= Some(64);
        if !is_supported(ty) || ty.width() < Some(2) || !is_supported(op.result(ir, 0).ty(ir)) {
            return None;
        }
        Some(Comparison {
            ty,
            predicate,
            left: sum_of(left),
            right: sum_of(right),
        })
    }

    /// Rewrites the op, given whether its comparison `holds`.
    pub(super) fn settle(self, ir: &mut Ir, holds: bool) {
        let op = self.op();
        let operands = op.operands(ir).to_vec();
        if let Self::Constraint(_, position) = self
            && let Some((conditional, set)) = self.tested_set(ir)
        {
            let settled = settle_constraint(set, position, holds);
            conditional.set_test(ir, Test::Set(settled), &operands);
            return;
        }

        let expression = op.result(ir, 0).expression(ir);
        let mut build = Arithmetic::before(ir, op);
        let known = match expression {
            Some(Expression::Binary(_, first, second, _)) => {
                Term::from(if holds { first } else { second })
            }
            Some(Expression::Affine(map, _)) => {
                let picked = if holds { 0 } else { 1 };
                build.affine(map, map.results[picked], &operands)
            }
            _ => Term::boolean(holds),
        };
        let known = build.value_as(known, op.result(&build, 0).ty(&build));
        op.replace_with(ir, &[known]);
    }
}

/// Returns `expr` as a wrapping sum, where `op` applies `map` to its operands.
pub(super) fn affine_sum(
    ir: &Ir,
    op: Op,
    map: AffineMap<'_>,
    expr: AffineExpr,
    ranges: &mut Ranges,
) -> Option<Linear> {
    Linear::of_affine(map, expr, |input| {
        ranges.as_wrapping_sum(ir, op.operand(ir, input))
    })
}

/// Returns the predicate under which a minimum or a maximum is its first operand.
fn picks_first_if(pick: IntOp) -> Predicate {
    match pick {
        IntOp::Min(sign) => Predicate::less(sign),
        IntOp::Max(sign) => Predicate::less(sign).swapped(),
        _ => Predicate::Eq,
    }
}

/// Returns `set` with the constraint at `position` replaced by its known outcome.
fn settle_constraint(set: AffineSet<'_>, position: usize, holds: bool) -> AffineSet<'static> {
    let always = Constraint::Zero(0_i64.into());
    let never = Constraint::Zero(1_i64.into());
    let mut constraints = set.constraints.to_vec();
    constraints[position] = if holds { always } else { never };
    constraints.retain(|&constraint| constraint != always);
    if constraints.is_empty() {
        constraints.push(always);
    }

    let interned = AttrValue::to_attr(AffineSet {
        constraints: &constraints,
        ..set
    });
    interned.to().expect("it was just made from a set")
}
