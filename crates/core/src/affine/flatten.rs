//! Flattens an expression to a linear combination of terms, so that quotients and remainders
//! cancel.
//!
//! With `q` for `d0 floordiv 2`, the sum `q * 2 + d0 mod 2` is `2 * q + (d0 - 2 * q)`, which is
//! `d0`.

use std::collections::BTreeMap;

use super::{AffineExpr, AffineOp, ExprKind};

/// `constant + factor * term + ...`, where no factor is zero.
#[derive(Clone, Default)]
struct Sum {
    constant: i64,
    /// The factor of each term, keyed by the term's interned id. Equal sums then give the same
    /// expression. The order of ids is arbitrary, so it must never be printed.
    factors: BTreeMap<u32, i64>,
}

/// Builds `left op right` without simplifying, which would make the result depend on the order of a
/// sum's terms.
fn as_written(op: AffineOp, left: AffineExpr, right: AffineExpr) -> AffineExpr {
    AffineExpr::new(ExprKind::Binary(op, left, right))
}

impl Sum {
    fn of(term: AffineExpr) -> Self {
        match term.as_constant() {
            Some(constant) => Self {
                constant,
                ..Self::default()
            },
            None => Self {
                constant: 0,
                factors: [(term.0, 1)].into(),
            },
        }
    }

    fn as_constant(&self) -> Option<i64> {
        if self.factors.is_empty() {
            Some(self.constant)
        } else {
            None
        }
    }

    /// Returns `self + other * scale`, or `None` on overflow.
    fn plus(mut self, other: &Self, scale: i64) -> Option<Self> {
        self.constant = self
            .constant
            .checked_add(other.constant.checked_mul(scale)?)?;
        for (&term, factor) in &other.factors {
            let known = self.factors.remove(&term).unwrap_or(0);
            let total = known.checked_add(factor.checked_mul(scale)?)?;
            if total != 0 {
                self.factors.insert(term, total);
            }
        }
        Some(self)
    }

    /// Divides by a positive `divisor`. After the common factor is cancelled, any remaining
    /// quotient becomes a single term.
    fn floor_div(mut self, divisor: i64) -> Self {
        let common = self.factors.values().fold(divisor, |common, &factor| {
            num_integer::gcd(common, factor % common)
        });
        self.constant = self.constant.div_euclid(common);
        for factor in self.factors.values_mut() {
            *factor /= common;
        }
        if common == divisor {
            return self;
        }

        let dividend = self.to_expr();
        let remaining_divisor = AffineExpr::from(divisor / common);
        Self::of(as_written(AffineOp::FloorDiv, dividend, remaining_divisor))
    }

    /// Returns `left op right`, or `None` on overflow.
    fn combine(op: AffineOp, left: Self, right: Self) -> Option<Self> {
        match (op, right.as_constant()) {
            (AffineOp::Add, _) => left.plus(&right, 1),
            (AffineOp::Mul, Some(scale)) => Self::default().plus(&left, scale),
            (AffineOp::FloorDiv, Some(divisor @ 1..)) => Some(left.floor_div(divisor)),
            (AffineOp::CeilDiv, Some(divisor @ 1..)) => {
                let raised = left.plus(&Self::of(1.into()), divisor - 1)?;
                Some(raised.floor_div(divisor))
            }
            (AffineOp::Mod, Some(divisor @ 1..)) => {
                let quotient = left.clone().floor_div(divisor);
                left.plus(&quotient, -divisor)
            }
            _ => Some(Self::of(as_written(op, left.to_expr(), right.to_expr()))),
        }
    }

    fn to_expr(&self) -> AffineExpr {
        let mut sum = AffineExpr::from(self.constant);
        for (&term, &factor) in &self.factors {
            let product = as_written(AffineOp::Mul, AffineExpr(term), factor.into());
            sum = as_written(AffineOp::Add, sum, product);
        }
        sum
    }
}

impl AffineExpr {
    /// Returns an equal expression of only sums and products, if all quotients and remainders
    /// cancel. The result is for analysis, and must not be printed.
    pub(crate) fn without_quotients(self) -> Option<Self> {
        let mut leaf = |kind| Some(Sum::of(Self::new(kind)));
        let mut binary =
            |op, left: Option<Sum>, right: Option<Sum>| Sum::combine(op, left?, right?);
        let flat = self.fold(&mut leaf, &mut binary)?.to_expr();
        if flat.has_division() {
            None
        } else {
            Some(flat)
        }
    }

    /// Whether the expression contains a quotient or a remainder.
    fn has_division(self) -> bool {
        self.fold(&mut |_| false, &mut |op, left, right| {
            left || right || !matches!(op, AffineOp::Add | AffineOp::Mul)
        })
    }
}
