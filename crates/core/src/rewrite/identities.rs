//! When an integer expression equals a constant or one of its own parts.
//!
//! Each identity holds for wrapping arithmetic at every width. It may turn poison or undefined behaviour
//! into a value, and never the other way round. One that depends on a constant `index` is used only where every possible
//! width agrees.

use crate::interfaces::Expression;
use crate::number::{Assumptions, Int, IntOp, Predicate, Sign};
use crate::{Ir, Term, Type};

fn expression(ir: &Ir, term: Term) -> Option<Expression> {
    term.as_value()?.expression(ir)
}

/// A constant of type `ty` that is what `compute` gives at each width of `index`, once it is cut to that width.
fn constant_at_every_width(
    ir: &Ir,
    ty: Type,
    compute: impl Fn(u32) -> Option<Int>,
) -> Option<Term> {
    let constant = compute(ir.index_width().greatest())?.resize(ty.integer_width()?, Sign::Signed);
    let mut other_widths = ir.index_width().candidates().skip(1);
    other_widths
        .all(|bits| compute(bits) == Some(constant.on_target(ty, bits)))
        .then(|| Term::from_int(ty, &constant))
}

pub(crate) fn binary(
    ir: &Ir,
    op: IntOp,
    left: Term,
    right: Term,
    assumed: Assumptions,
) -> Option<Term> {
    let ty = left.ty(ir);
    let zero = || Term::integer(ty, 0);
    match (left.constant_int(ir), right.constant_int(ir)) {
        (Some(a), Some(b)) if ty != Type::INDEX => op
            .apply(a, b, assumed)
            .ok()
            .map(|result| Term::from_int(ty, &result)),
        (Some(a), Some(b)) => constant_at_every_width(ir, ty, |bits| {
            op.apply(&a.on_target(ty, bits), &b.on_target(ty, bits), assumed)
                .ok()
        }),
        (_, Some(constant)) => {
            with_constant(ir, op, left, right, constant).or_else(|| undone(ir, op, left, right))
        }
        (Some(constant), _) if op.is_commutative() => with_constant(ir, op, right, left, constant),
        _ if left == right && matches!(op, IntOp::Sub | IntOp::Xor) => Some(zero()),
        _ if left == right
            && matches!(op, IntOp::And | IntOp::Or | IntOp::Min(_) | IntOp::Max(_)) =>
        {
            Some(left)
        }
        _ => undone(ir, op, left, right)
            .or_else(|| undone(ir, op, right, left).filter(|_| op.is_commutative())),
    }
}

fn with_constant(ir: &Ir, op: IntOp, other: Term, term: Term, constant: &Int) -> Option<Term> {
    use IntOp::*;
    let value = constant.to_i64();
    let width = constant.width();
    let ty = other.ty(ir);
    let is_limit = |limit: fn(u32, Sign) -> Int, sign| {
        ir.agreed(ty, |bits| {
            Some(constant.on_target(ty, bits) == limit(ty.width_given(bits)?, sign))
        }) == Some(true)
    };
    // In `i1`, the one bit is 1 when unsigned and -1 when signed.
    let is_one = value == Some(1)
        || width == 1 && value == Some(-1) && op.division_sign() != Some(Sign::Signed);
    match op {
        Add | Sub | Or | Xor | ShiftLeft | ShiftRight(_) if value == Some(0) => Some(other),
        Mul | MulHigh(_) | And if value == Some(0) => Some(term),
        Mul | Div(_) | CeilDiv(_) | FloorDiv if is_one => Some(other),
        Rem(_) if is_one => Some(Term::integer(ty, 0)),
        And if value == Some(-1) => Some(other),
        Or if value == Some(-1) => Some(term),
        Min(sign) | Max(sign) if is_limit(Int::min, sign) => {
            Some(if op == Min(sign) { term } else { other })
        }
        Min(sign) | Max(sign) if is_limit(Int::max, sign) => {
            Some(if op == Max(sign) { term } else { other })
        }
        _ => None,
    }
}

/// `(a op' b) op right`, where the two cancel or the second adds nothing.
fn undone(ir: &Ir, op: IntOp, left: Term, right: Term) -> Option<Term> {
    use IntOp::*;
    let Expression::Binary(inner, a, b, _) = expression(ir, left)? else {
        return None;
    };
    let is_right = |value: crate::Value| {
        Term::Value(value) == right
            || value
                .constant(ir)
                .is_some_and(|known| Term::Constant(known) == right)
    };
    match (op, inner) {
        (Sub, Add) | (Add, Sub) | (Xor, Xor) if is_right(b) => Some(a.into()),
        (Sub, Add) | (Xor, Xor) if is_right(a) => Some(b.into()),
        (And | Or | Min(_) | Max(_), _) if op == inner && (is_right(a) || is_right(b)) => {
            Some(left)
        }
        (And, Or) | (Or, And) if is_right(a) || is_right(b) => Some(right),
        (Min(one), Max(other)) | (Max(one), Min(other))
            if one == other && (is_right(a) || is_right(b)) =>
        {
            Some(right)
        }
        _ => None,
    }
}

pub(crate) fn compare(ir: &Ir, predicate: Predicate, left: Term, right: Term) -> Option<Term> {
    let ty = left.ty(ir);
    match (left.constant_int(ir), right.constant_int(ir)) {
        _ if left == right => Some(Term::boolean(predicate.accepts(std::cmp::Ordering::Equal))),
        (Some(a), Some(b)) => ir.agreed(ty, |bits| {
            Some(Term::boolean(
                predicate.holds(&a.on_target(ty, bits), &b.on_target(ty, bits)),
            ))
        }),
        (Some(_), None) => compare(ir, predicate.swapped(), right, left),
        (None, Some(constant)) if matches!(predicate, Predicate::Eq | Predicate::Ne) => {
            (constant.width() == 1 && constant.is_zero() == (predicate == Predicate::Ne))
                .then_some(left)
        }
        (None, Some(constant)) => ir.agreed(ty, |bits| {
            let constant = constant.on_target(ty, bits);
            let [at_least, at_greatest] = [Int::min, Int::max].map(|limit| {
                predicate.holds(&limit(constant.width(), predicate.sign()), &constant)
            });
            (at_least == at_greatest).then(|| Term::boolean(at_least))
        }),
        (None, None) => None,
    }
}

pub(crate) fn select(ir: &Ir, condition: Term, first: Term, second: Term) -> Option<Term> {
    if let Some(known) = condition.constant_int(ir) {
        return Some(if known.is_zero() { second } else { first });
    }
    let is_bit = |term: Term, bit| term.constant_int(ir) == Some(&Int::from_bool(bit));
    let is_of_arms = |a: crate::Value, b: crate::Value| {
        [(first, second), (second, first)].contains(&(a.into(), b.into()))
    };
    match expression(ir, condition) {
        _ if first == second => Some(first),
        _ if is_bit(first, true) && is_bit(second, false) => Some(condition),
        // Each arm is chosen only when the condition is known.
        _ if second == condition && is_bit(first, false) => Some(first),
        _ if first == condition && is_bit(second, true) => Some(second),
        Some(Expression::Compare(Predicate::Eq, a, b)) if is_of_arms(a, b) => Some(second),
        Some(Expression::Compare(Predicate::Ne, a, b)) if is_of_arms(a, b) => Some(first),
        _ => None,
    }
}

pub(crate) fn cast(ir: &Ir, term: Term, ty: Type, sign: Sign) -> Option<Term> {
    let from = term.ty(ir);
    let is_narrowing = || {
        ir.index_width()
            .candidates()
            .all(|bits| from.width_given(bits) >= ty.width_given(bits))
    };
    match (term.constant_int(ir), expression(ir, term)) {
        _ if from.integer_width().is_none() || ty.integer_width().is_none() => None,
        _ if from == ty => Some(term),
        (Some(constant), _) => constant_at_every_width(ir, ty, |bits| {
            Some(
                constant
                    .on_target(from, bits)
                    .resize(ty.width_given(bits)?, sign),
            )
        }),
        // Widening and then narrowing again loses nothing. The other order does.
        (_, Some(Expression::Cast(original, ..))) if original.ty(ir) == ty && is_narrowing() => {
            Some(original.into())
        }
        _ => None,
    }
}
