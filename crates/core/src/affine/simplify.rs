//! The local simplifications that MLIR makes as it builds an expression.
//!
//! They show in printed text, so this module must make exactly the same ones. Each private rule
//! returns `None` if it finds nothing to simplify.

use super::AffineOp::{Add, CeilDiv, FloorDiv, Mod, Mul};
use super::{AffineExpr, AffineOp, ExprKind};
use crate::limits::recurse;

/// Builds `left op right`, simplified.
pub(super) fn binary(op: AffineOp, left: AffineExpr, right: AffineExpr) -> AffineExpr {
    let simpler = match (left.as_constant(), right.as_constant(), op) {
        (Some(left), Some(right), _) => op.apply(left, right).map(AffineExpr::from),
        (_, _, Add) => sum(left, right),
        (_, _, Mul) => product(left, right),
        (_, Some(modulus @ 1..), Mod) => remainder(left, modulus),
        (_, Some(divisor), FloorDiv | CeilDiv) if divisor != 0 => quotient(op, left, divisor),
        _ => None,
    };
    if let Some(simpler) = simpler {
        return simpler;
    }

    if matches!(op, Add | Mul) && is_out_of_order(left, right) {
        AffineExpr::new(ExprKind::Binary(op, right, left))
    } else {
        AffineExpr::new(ExprKind::Binary(op, left, right))
    }
}

/// Whether two commutative operands must be swapped. Dimensions come before symbols, and each kind
/// is sorted by position.
fn is_out_of_order(left: AffineExpr, right: AffineExpr) -> bool {
    match (left.kind(), right.kind()) {
        (ExprKind::Dimension(first), ExprKind::Dimension(second))
        | (ExprKind::Symbol(first), ExprKind::Symbol(second)) => first > second,
        (ExprKind::Symbol(_), ExprKind::Dimension(_)) => true,
        _ => false,
    }
}

fn is_multiple(expr: AffineExpr, of: i64) -> bool {
    expr.entry().divisor.is_multiple_of(of.unsigned_abs())
}

/// Returns a simpler or more canonical form of `left + right`, or `None` if no rule applies.
fn sum(left: AffineExpr, right: AffineExpr) -> Option<AffineExpr> {
    // Constants and symbolic terms go to the right.
    if left.as_constant().is_some() || (left.is_symbolic() && !right.is_symbolic()) {
        return Some(right + left);
    }

    match (left.with_constant(Add), right.as_constant()) {
        (_, Some(0)) => return Some(left),
        (Some((rest, first)), Some(second)) => return Some(rest + first.checked_add(second)?),
        _ => {}
    }

    // `e * c1 + e * c2` is `e * (c1 + c2)`.
    let scaled = |expr: AffineExpr| expr.with_constant(Mul).unwrap_or((expr, 1));
    let (first, first_scale) = scaled(left);
    let (second, second_scale) = scaled(right);
    if first == second {
        return Some(first * first_scale.checked_add(second_scale)?);
    }

    // A constant term stays last.
    if let Some((rest, constant)) = left.with_constant(Add) {
        return Some(rest + right + constant);
    }
    as_remainder(left, right).or_else(|| with_last_addend(left, right))
}

/// Turns `(a + b) + right` into `a + (b + right)` if the inner sum simplifies. MLIR tries this only
/// where `right` is a multiple of a quotient.
fn with_last_addend(left: AffineExpr, right: AffineExpr) -> Option<AffineExpr> {
    let (scaled, _) = right.as_binary(Mul)?;
    scaled.as_binary(FloorDiv)?;
    let (first, last) = left.as_binary(Add)?;
    Some(first + recurse(|| sum(last, right))?)
}

/// Turns `e - (e floordiv q) * q` into `e mod q`.
fn as_remainder(left: AffineExpr, right: AffineExpr) -> Option<AffineExpr> {
    let (scaled, scale) = right.as_binary(Mul)?;

    // `right` may be `((e floordiv q) * q) * -1`, for any `q`.
    if scale.as_constant() == Some(-1)
        && let Some((quotient, divisor)) = scaled.as_binary(Mul)
    {
        if quotient.as_binary(FloorDiv)? != (left, divisor) {
            return None;
        }
        return Some(left.combine(Mod, divisor));
    }

    // Or it may be `(e floordiv q) * -q`, for a positive constant `q`.
    let (dividend, divisor) = scaled.with_constant(FloorDiv)?;
    if dividend == left && divisor > 0 && scale.as_constant() == Some(-divisor) {
        return Some(left.combine(Mod, divisor));
    }
    None
}

fn product(left: AffineExpr, right: AffineExpr) -> Option<AffineExpr> {
    if !left.is_symbolic() && !right.is_symbolic() {
        return None;
    }
    if !right.is_symbolic() || left.as_constant().is_some() {
        return Some(right * left);
    }
    match (left.with_constant(Mul), right.as_constant()) {
        (_, Some(1)) => Some(left),
        (_, Some(0)) => Some(right),
        (Some((rest, first)), Some(second)) => Some(rest * first.checked_mul(second)?),
        (Some((rest, constant)), None) => Some(rest * right * constant),
        (None, _) => None,
    }
}

fn quotient(op: AffineOp, left: AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if divisor == 1 {
        return Some(left);
    }
    if let Some((rest, scale)) = left.with_constant(Mul)
        && scale.checked_rem(divisor) == Some(0)
    {
        return Some(rest * (scale / divisor));
    }
    if op == FloorDiv
        && let Some((first, second)) = left.as_binary(Add)
        && (is_multiple(first, divisor) || is_multiple(second, divisor))
    {
        return Some(first.combine(op, divisor) + second.combine(op, divisor));
    }
    None
}

fn remainder(left: AffineExpr, modulus: i64) -> Option<AffineExpr> {
    if is_multiple(left, modulus) {
        return Some(0.into());
    }
    let rest = match left.kind() {
        ExprKind::Binary(Add, first, second) if is_multiple(first, modulus) => second,
        ExprKind::Binary(Add, first, second) if is_multiple(second, modulus) => first,
        _ => {
            let (dividend, inner_modulus) = left.with_constant(Mod)?;
            if inner_modulus < 1 || inner_modulus % modulus != 0 {
                return None;
            }
            dividend
        }
    };
    Some(rest.combine(Mod, modulus))
}
