//! The ops that a comparison decides: what each compares, and what it becomes once that is known.

use hir_analysis::{Linear, Ranges};
use hir_core::affine::{AffineSet, Constraint};
use hir_core::interfaces::{Conditional, Expression, Test};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Mapping, Op, Term, Type};
use hir_edit::AffineArithmetic;

/// A choice in a loop body that index-set splitting removes, by making the outcome of a comparison known in each part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Decision {
    /// The comparison itself.
    Compare(Op),
    /// A minimum or a maximum, which is its first operand if the comparison holds.
    Pick(Op),
    /// The same for a map with two results.
    AffinePick(Op),
    /// One constraint of a conditional's set.
    Constraint(Op, usize),
}

impl Decision {
    pub(super) fn op(self) -> Op {
        let (Self::Compare(op) | Self::Pick(op) | Self::AffinePick(op) | Self::Constraint(op, _)) =
            self;
        op
    }

    pub(super) fn within(self, mapping: &Mapping) -> Self {
        match self {
            Self::Compare(op) => Self::Compare(mapping.op(op)),
            Self::Pick(op) => Self::Pick(mapping.op(op)),
            Self::AffinePick(op) => Self::AffinePick(mapping.op(op)),
            Self::Constraint(op, position) => Self::Constraint(mapping.op(op), position),
        }
    }

    fn set(self, ir: &Ir) -> Option<(Conditional, AffineSet<'static>)> {
        let conditional = self.op().interface::<Conditional>(ir)?;
        if let Test::Set(set) = conditional.test(ir) {
            Some((conditional, set))
        } else {
            None
        }
    }

    /// The comparison that decides it: its type, its predicate and its two sides.
    pub(super) fn comparison(
        self,
        ir: &Ir,
        ranges: &mut Ranges,
    ) -> Option<(Type, Predicate, [Linear; 2])> {
        let op = self.op();
        let mut affine = |map, result| {
            Linear::of_affine(map, result, |input| {
                ranges.modular(ir, op.operand(ir, input))
            })
        };
        if let (Self::Constraint(_, position), Some((_, set))) = (self, self.set(ir)) {
            let constraint = set.constraints[position];
            let predicate = if matches!(constraint, Constraint::Zero(_)) {
                Predicate::Eq
            } else {
                Predicate::Sge
            };
            return Some((
                Type::INDEX,
                predicate,
                [
                    affine(set.domain(), constraint.expr())?,
                    Linear::constant(0),
                ],
            ));
        }
        let picks_first = |pick| match pick {
            IntOp::Min(sign) => Predicate::less(sign),
            IntOp::Max(sign) => Predicate::less(sign).swapped(),
            _ => Predicate::Eq,
        };
        let (predicate, sides) = match op.result(ir, 0).expression(ir)? {
            Expression::Affine(map, pick) => {
                return Some((
                    Type::INDEX,
                    picks_first(pick),
                    [affine(map, map.results[0])?, affine(map, map.results[1])?],
                ));
            }
            Expression::Compare(predicate, left, right) => (predicate, [left, right]),
            Expression::Binary(pick, left, right, _) => (picks_first(pick), [left, right]),
            _ => return None,
        };
        let ty = sides[0].ty(ir);
        let is_plain = |ty: Type| Arithmetic::supports(ty) && ty.width() <= Some(64);
        if !is_plain(ty) || ty.width() < Some(2) || !is_plain(op.result(ir, 0).ty(ir)) {
            return None;
        }
        Some((ty, predicate, sides.map(|side| ranges.modular(ir, side))))
    }

    /// Rewrites it for where its comparison is known.
    pub(super) fn settle(self, ir: &mut Ir, holds: bool) {
        let op = self.op();
        let operands = self.op().operands(ir).to_vec();
        if let (Self::Constraint(_, position), Some((conditional, set))) = (self, self.set(ir)) {
            let mut constraints = set.constraints.to_vec();
            constraints[position] = Constraint::Zero(i64::from(!holds).into());
            constraints.retain(|&constraint| constraint != Constraint::Zero(0.into()));
            if constraints.is_empty() {
                constraints.push(Constraint::Zero(0.into()));
            }
            let narrowed = hir_core::AttrValue::to_attr(AffineSet {
                constraints: &constraints,
                ..set
            });
            return conditional.set_test(
                ir,
                Test::Set(narrowed.to().expect("it was just made from a set")),
                &operands,
            );
        }
        let expression = op.result(ir, 0).expression(ir);
        let mut build = Arithmetic::before(ir, op);
        let known = match expression {
            Some(Expression::Binary(_, first, second, _)) => {
                if holds { first } else { second }.into()
            }
            Some(Expression::Affine(map, _)) => {
                build.affine(map, map.results[usize::from(!holds)], &operands)
            }
            _ => Term::boolean(holds),
        };
        let known = build.value(known);
        op.replace_with(ir, &[known]);
    }
}
