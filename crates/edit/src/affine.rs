//! Lowers affine expressions to integer arithmetic.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, Constraint, ExprKind};
use hir_core::interfaces::{Bound, Conditional, Test};
use hir_core::limits::recurse;
use hir_core::number::Sign::Signed;
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Term, Value};

/// Lets [`Arithmetic`] build what affine maps and sets compute.
pub trait AffineArithmetic {
    /// Builds `result`, an expression of `map`, applied to `operands`.
    fn affine(&mut self, map: AffineMap<'_>, result: AffineExpr, operands: &[Value]) -> Term;

    /// Builds all the results of `map`, and reduces them with `combine`.
    ///
    /// # Panics
    ///
    /// If the map has no result.
    fn affine_reduce(&mut self, map: AffineMap<'_>, operands: &[Value], combine: IntOp) -> Term;

    /// Builds one end of a counter's range. If that is a map, `combine` picks among its results.
    fn bound(&mut self, bound: &Bound, combine: IntOp) -> Term;

    /// Builds an `i1` that says whether the test of `conditional` holds.
    fn test_of(&mut self, conditional: Conditional) -> Value;
}

impl AffineArithmetic for Arithmetic<'_> {
    fn affine(&mut self, map: AffineMap<'_>, result: AffineExpr, operands: &[Value]) -> Term {
        let ExprKind::Binary(op, left, mut right) = result.kind() else {
            return match map.input_position(result.kind()) {
                Some(input) => operands[input].into(),
                // A leaf that is not an input is a constant.
                None => Term::index(result.as_constant().unwrap_or_default()),
            };
        };
        let mut int_op = match op {
            AffineOp::Add => IntOp::Add,
            AffineOp::Mul => IntOp::Mul,
            AffineOp::FloorDiv => IntOp::FloorDiv,
            AffineOp::CeilDiv => IntOp::CeilDiv(Signed),
            AffineOp::Mod => IntOp::Rem(Signed),
        };
        // An affine expression holds `a - b` as `a + b * -1`.
        if op == AffineOp::Add
            && let Some((subtrahend, -1)) = right.with_constant(AffineOp::Mul)
        {
            int_op = IntOp::Sub;
            right = subtrahend;
        }

        let left = recurse(|| self.affine(map, left, operands));
        let right = recurse(|| self.affine(map, right, operands));
        let result = self.binary(int_op, left, right);
        if op != AffineOp::Mod {
            return result;
        }

        // `mod` is never negative, though a signed remainder may be.
        let is_negative = self.compare(Predicate::Slt, result, Term::index(0));
        let raised = self.binary(IntOp::Add, result, right);
        self.select(is_negative, raised, result)
    }

    #[track_caller]
    fn affine_reduce(&mut self, map: AffineMap<'_>, operands: &[Value], combine: IntOp) -> Term {
        let mut results = Vec::with_capacity(map.results.len());
        for &result in map.results {
            results.push(self.affine(map, result, operands));
        }
        results
            .into_iter()
            .reduce(|all, next| self.binary(combine, all, next))
            .expect("this map has no result")
    }

    fn bound(&mut self, bound: &Bound, combine: IntOp) -> Term {
        match bound {
            Bound::Term(term) => *term,
            Bound::Affine(affine) => self.affine_reduce(affine.map, &affine.operands, combine),
        }
    }

    fn test_of(&mut self, conditional: Conditional) -> Value {
        let set = match conditional.test(self) {
            Test::Value(condition) => return condition,
            Test::Set(set) => set,
        };
        let operands = conditional.operands(self).to_vec();
        let mut all_hold = Term::boolean(true);
        for constraint in set.constraints {
            let predicate = match constraint {
                Constraint::Zero(_) => Predicate::Eq,
                _ => Predicate::Sge,
            };
            let value = self.affine(set.domain(), constraint.expr(), &operands);
            let holds = self.compare(predicate, value, Term::index(0));
            all_hold = self.binary(IntOp::And, all_hold, holds);
        }
        self.value(all_hold)
    }
}
