//! The local simplifications that MLIR makes as it builds an expression.
//!
//! They show in printed text, so there must be neither more nor fewer of them here.

use super::AffineOp::{Add, CeilDiv, FloorDiv, Mod, Mul};
use super::{AffineExpr, AffineOp, ExprKind};
use crate::limits::recurse;

pub(super) fn binary(op: AffineOp, left: AffineExpr, right: AffineExpr) -> AffineExpr {
    let simpler = match (left.as_constant(), right.as_constant(), op) {
        (Some(left), Some(right), _) => op.apply(left, right).map(AffineExpr::from),
        (_, _, Add) => sum(left, right),
        (_, _, Mul) => product(left, right),
        (_, Some(modulus @ 1..), Mod) => remainder(left, modulus),
        (_, Some(divisor), FloorDiv | CeilDiv) if divisor != 0 => quotient(op, left, divisor),
        _ => None,
    };
    simpler.unwrap_or_else(|| {
        let is_swapped = matches!(op, Add | Mul) && is_out_of_order(left, right);
        let (left, right) = if is_swapped {
            (right, left)
        } else {
            (left, right)
        };
        AffineExpr::new(ExprKind::Binary(op, left, right))
    })
}

/// Dimensions go first and symbols go by position.
fn is_out_of_order(left: AffineExpr, right: AffineExpr) -> bool {
    match (left.kind(), right.kind()) {
        (ExprKind::Dimension(a), ExprKind::Dimension(b))
        | (ExprKind::Symbol(a), ExprKind::Symbol(b)) => a > b,
        (ExprKind::Symbol(_), ExprKind::Dimension(_)) => true,
        _ => false,
    }
}

fn is_multiple(expr: AffineExpr, of: i64) -> bool {
    expr.entry().divisor.is_multiple_of(of.unsigned_abs())
}

fn sum(left: AffineExpr, right: AffineExpr) -> Option<AffineExpr> {
    if left.as_constant().is_some() || left.is_symbolic() && !right.is_symbolic() {
        return Some(right + left);
    }
    match (left.with_constant(Add), right.as_constant()) {
        (_, Some(0)) => return Some(left),
        (Some((rest, first)), Some(second)) => return Some(rest + first.checked_add(second)?),
        _ => {}
    }
    let scaled = |expr: AffineExpr| expr.with_constant(Mul).unwrap_or((expr, 1));
    let (first, first_scale) = scaled(left);
    let (second, second_scale) = scaled(right);
    if first == second {
        return Some(first * first_scale.checked_add(second_scale)?);
    }
    if let Some((rest, constant)) = left.with_constant(Add) {
        return Some(rest + right + constant);
    }
    as_remainder(left, right).or_else(|| with_last_addend(left, right))
}

/// Turns `(a + b) + right` into `a + (b + right)` if the inner sum simplifies. MLIR tries this only where `right` is a
/// multiple of a quotient.
fn with_last_addend(left: AffineExpr, right: AffineExpr) -> Option<AffineExpr> {
    let (scaled, _) = right.as_binary(Mul)?;
    scaled.as_binary(FloorDiv)?;
    let (first, last) = left.as_binary(Add)?;
    Some(first + recurse(|| sum(last, right))?)
}

/// Recognises `e - (e floordiv q) * q`.
fn as_remainder(left: AffineExpr, right: AffineExpr) -> Option<AffineExpr> {
    let (negated, scale) = right.as_binary(Mul)?;
    if scale.as_constant() == Some(-1)
        && let Some((quotient, divisor)) = negated.as_binary(Mul)
    {
        return (quotient.as_binary(FloorDiv)? == (left, divisor))
            .then(|| left.combine(Mod, divisor));
    }
    let (dividend, divisor) = negated.with_constant(FloorDiv)?;
    (dividend == left && divisor > 0 && scale.as_constant() == Some(-divisor))
        .then(|| left.combine(Mod, divisor))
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
    let (first, second) = left.as_binary(Add)?;
    if op != FloorDiv {
        return None;
    }
    (is_multiple(first, divisor) || is_multiple(second, divisor))
        .then(|| first.combine(op, divisor) + second.combine(op, divisor))
}

fn remainder(left: AffineExpr, modulus: i64) -> Option<AffineExpr> {
    let rest = match left.kind() {
        _ if is_multiple(left, modulus) => return Some(0.into()),
        ExprKind::Binary(Add, first, second) if is_multiple(first, modulus) => second,
        ExprKind::Binary(Add, first, second) if is_multiple(second, modulus) => first,
        _ => {
            left.with_constant(Mod)
                .filter(|&(_, inner)| inner >= 1 && inner % modulus == 0)?
                .0
        }
    };
    Some(rest.combine(Mod, modulus))
}
