//! Algebraic identities by which an integer expression equals a constant or one of its own parts.
//!
//! Each identity holds for wrapping arithmetic at every width. An identity may turn poison or
//! undefined behaviour into a value, but never the other way round. An identity that depends on a
//! constant `index` is used only if it holds at every possible width of `index`.
//!
//! Each identity holds for vectors and tensors too, where a splat takes the place of a constant.

use crate::interfaces::Expression;
use crate::number::{Assumptions, Int, IntOp, Predicate, Sign};
use crate::{Attr, Ir, Term, Type, Value};

fn expression(ir: &Ir, term: Term) -> Option<Expression> {
    term.as_value()?.expression(ir)
}

fn splat(ty: Type, value: Int) -> Option<Term> {
    Attr::splat(ty, &value.into()).map(Term::Constant)
}

/// Returns a number of type `ty` that, truncated to each possible width of `index`, equals the
/// result of `compute` for that width.
pub(super) fn at_every_width(
    ir: &Ir,
    ty: Type,
    compute: impl Fn(u32) -> Option<Int>,
) -> Option<Int> {
    let constant = compute(ir.index_width().greatest())?.resize(ty.integer_width()?, Sign::Signed);
    // The first candidate is the greatest width, which gave `constant`.
    let mut other_widths = ir.index_width().candidates().skip(1);
    if other_widths.any(|bits| compute(bits) != Some(constant.on_target(ty, bits))) {
        return None;
    }
    Some(constant)
}

/// Simplifies `left op right`. Constants wrap, even where the op's flags would make them poison.
pub(crate) fn binary(ir: &Ir, op: IntOp, left: Term, right: Term) -> Option<Term> {
    let assumed = Assumptions::default();
    let ty = left.ty(ir);
    let scalar = ty.scalar();
    match (left.splat_int(ir), right.splat_int(ir)) {
        (Some(lhs), Some(rhs)) if scalar != Type::INDEX => match op.apply(lhs, rhs, assumed) {
            Ok(result) => splat(ty, result),
            Err(_) => with_constant(ir, op, left, right, rhs),
        },
        (Some(lhs), Some(rhs)) => {
            let compute = |bits| {
                let lhs = lhs.on_target(scalar, bits);
                let rhs = rhs.on_target(scalar, bits);
                op.apply(&lhs, &rhs, assumed).ok()
            };
            splat(ty, at_every_width(ir, scalar, compute)?)
        }
        (_, Some(constant)) => with_constant(ir, op, left, right, constant)
            .or_else(|| with_nested_left(ir, op, left, right)),
        (Some(constant), _) if op.is_commutative() => with_constant(ir, op, right, left, constant),
        _ => with_variables(ir, op, left, right),
    }
}

/// Simplifies `left op right` without using the value of a constant operand.
fn with_variables(ir: &Ir, op: IntOp, left: Term, right: Term) -> Option<Term> {
    if left == right {
        match op {
            IntOp::Sub | IntOp::Xor => return Term::splat(left.ty(ir), 0),
            IntOp::And | IntOp::Or | IntOp::Min(_) | IntOp::Max(_) => return Some(left),
            _ => {}
        }
    }
    // `a - (a - b)` is `b`.
    if op == IntOp::Sub
        && let Some(Expression::Binary(IntOp::Sub, first, second, _)) = expression(ir, right)
        && left == first.into()
    {
        return Some(second.into());
    }
    let simpler = with_nested_left(ir, op, left, right);
    if simpler.is_none() && op.is_commutative() {
        return with_nested_left(ir, op, right, left);
    }
    simpler
}

/// Simplifies `left op right`, where `right` equals `constant` and that is a neutral or an
/// absorbing element of `op`.
fn with_constant(ir: &Ir, op: IntOp, left: Term, right: Term, constant: &Int) -> Option<Term> {
    use IntOp::*;
    let value = constant.to_i64();
    let ty = left.ty(ir).scalar();
    let is_limit = |limit: fn(u32, Sign) -> Int, sign| {
        let verdict = ir.at_every_width(ty, |bits| {
            Some(constant.on_target(ty, bits) == limit(ty.width_given(bits)?, sign))
        });
        verdict == Some(true)
    };
    // In `i1`, a set bit is 1 when unsigned and -1 when signed.
    let is_set_bit = constant.width() == 1 && value == Some(-1);
    let is_one = value == Some(1) || (is_set_bit && op.division_sign() != Some(Sign::Signed));

    match op {
        Add | Sub | Or | Xor | ShiftLeft | ShiftRight(_) if value == Some(0) => Some(left),
        Mul | MulHigh(_) | And if value == Some(0) => Some(right),
        Mul | Div(_) | CeilDiv(_) | FloorDiv if is_one => Some(left),
        Rem(_) if is_one => Term::splat(left.ty(ir), 0),
        Rem(Sign::Signed) if value == Some(-1) => Term::splat(left.ty(ir), 0),
        And if value == Some(-1) => Some(left),
        Or if value == Some(-1) => Some(right),
        Min(sign) if is_limit(Int::min, sign) => Some(right),
        Max(sign) if is_limit(Int::min, sign) => Some(left),
        Min(sign) if is_limit(Int::max, sign) => Some(left),
        Max(sign) if is_limit(Int::max, sign) => Some(right),
        _ => None,
    }
}

/// Simplifies `(first inner second) op right` by cancellation, idempotence or absorption.
fn with_nested_left(ir: &Ir, op: IntOp, left: Term, right: Term) -> Option<Term> {
    use IntOp::*;
    let Expression::Binary(inner, first, second, assumed) = expression(ir, left)? else {
        return None;
    };
    let is_right = |value: Value| match right {
        Term::Value(right) => value == right,
        Term::Constant(right) => value.constant(ir) == Some(right),
    };
    let repeats_right = || is_right(first) || is_right(second);
    let is_complement =
        || is_right(first) && second.splat_int(ir).and_then(Int::to_i64) == Some(-1);
    let never_wraps = |sign| match sign {
        Sign::Signed => assumed.no_signed_wrap,
        Sign::Unsigned => assumed.no_unsigned_wrap,
    };

    match (op, inner) {
        (Sub, Add) | (Add, Sub) | (Xor, Xor) if is_right(second) => Some(first.into()),
        (Sub, Add) | (Xor, Xor) if is_right(first) => Some(second.into()),
        (And | Or | Min(_) | Max(_), _) if op == inner && repeats_right() => Some(left),
        (And, Xor) if is_complement() => Term::splat(left.ty(ir), 0),
        (Or, Xor) if is_complement() => Term::splat(left.ty(ir), -1),
        (Div(sign), Mul) if never_wraps(sign) && is_right(second) => Some(first.into()),
        (Div(sign), Mul) if never_wraps(sign) && is_right(first) => Some(second.into()),
        (And, Or) | (Or, And) if repeats_right() => Some(right),
        (Min(sign), Max(inner_sign)) | (Max(sign), Min(inner_sign))
            if sign == inner_sign && repeats_right() =>
        {
            Some(right)
        }
        _ => None,
    }
}

/// Simplifies `left predicate right`.
pub(crate) fn compare(ir: &Ir, predicate: Predicate, left: Term, right: Term) -> Option<Term> {
    let ty = left.ty(ir).scalar();
    let outcome = match (left.splat_int(ir), right.splat_int(ir)) {
        _ if left == right => predicate.accepts(std::cmp::Ordering::Equal),
        (Some(lhs), Some(rhs)) => ir.at_every_width(ty, |bits| {
            Some(predicate.holds(&lhs.on_target(ty, bits), &rhs.on_target(ty, bits)))
        })?,
        (Some(_), None) => return compare(ir, predicate.swapped(), right, left),
        // For an `i1`, both `x == true` and `x != false` are `x`.
        (None, Some(constant))
            if constant.width() == 1 && matches!(predicate, Predicate::Eq | Predicate::Ne) =>
        {
            let tests_for_true = constant.is_zero() == (predicate == Predicate::Ne);
            return tests_for_true.then_some(left);
        }
        (None, Some(constant)) => ir.at_every_width(ty, |bits| {
            let on_target = |number: &Int| number.on_target(ty, bits);
            let clamp = clamp_of(ir, left).map(|(op, limit)| (op, on_target(limit)));
            outcome_for_any_left(predicate, clamp, &on_target(constant))
        })?,
        (None, None) => return None,
    };
    splat(left.ty(ir).with_element(Type::I1), Int::from_bool(outcome))
}

/// If `term` is the minimum or the maximum of something and a constant, returns which, and that
/// constant.
fn clamp_of(ir: &Ir, term: Term) -> Option<(IntOp, &'static Int)> {
    match expression(ir, term)? {
        Expression::Binary(op @ (IntOp::Min(_) | IntOp::Max(_)), _, limit, _) => {
            Some((op, limit.splat_int(ir)?))
        }
        _ => None,
    }
}

/// Returns the outcome of `x predicate right`, if it is the same for every `x` that `clamp` lets
/// through.
fn outcome_for_any_left(
    predicate: Predicate,
    clamp: Option<(IntOp, Int)>,
    right: &Int,
) -> Option<bool> {
    let is_ordering = !matches!(predicate, Predicate::Eq | Predicate::Ne);
    let sign = match clamp {
        Some((IntOp::Min(sign) | IntOp::Max(sign), _)) if !is_ordering => sign,
        None if !is_ordering => return None,
        _ => predicate.sign(),
    };
    let mut least = Int::min(right.width(), sign);
    let mut greatest = Int::max(right.width(), sign);
    match clamp {
        Some((op, limit)) if op == IntOp::Max(sign) => least = limit,
        Some((op, limit)) if op == IntOp::Min(sign) => greatest = limit,
        _ => {}
    }

    let outcome = predicate.holds(&least, right);
    let is_constant = if is_ordering {
        predicate.holds(&greatest, right) == outcome
    } else {
        right.compare(&least, sign).is_lt() || right.compare(&greatest, sign).is_gt()
    };
    is_constant.then_some(outcome)
}

/// Simplifies `condition ? first : second`.
pub(crate) fn select(ir: &Ir, condition: Term, first: Term, second: Term) -> Option<Term> {
    if let Some(known) = condition.splat_int(ir) {
        return Some(if known.is_zero() { second } else { first });
    }
    if first == second {
        return Some(first);
    }

    let is_true = |term: Term| term.splat_int(ir) == Some(&Int::from_bool(true));
    let is_false = |term: Term| term.splat_int(ir) == Some(&Int::from_bool(false));
    if is_true(first) && is_false(second) && condition.ty(ir).has_shape_of(first.ty(ir)) {
        return Some(condition);
    }
    // `c ? false : c` is false, and `c ? c : true` is true.
    if second == condition && is_false(first) {
        return Some(first);
    }
    if first == condition && is_true(second) {
        return Some(second);
    }

    // `x == y ? x : y` is `y`, and `x != y ? x : y` is `x`.
    let Expression::Compare(predicate, left, right) = expression(ir, condition)? else {
        return None;
    };
    let compared = (Term::Value(left), Term::Value(right));
    let compares_arms = compared == (first, second) || compared == (second, first);
    match predicate {
        Predicate::Eq if compares_arms => Some(second),
        Predicate::Ne if compares_arms => Some(first),
        _ => None,
    }
}

/// Simplifies the truncation or extension of `term` to `ty`.
pub(crate) fn cast(ir: &Ir, term: Term, ty: Type, sign: Sign) -> Option<Term> {
    let from = term.ty(ir).scalar();
    let to = ty.scalar();
    if from.integer_width().is_none() || to.integer_width().is_none() {
        return None;
    }
    if term.ty(ir) == ty {
        return Some(term);
    }
    if let Some(constant) = term.splat_int(ir) {
        let compute = |bits| {
            let source = constant.on_target(from, bits);
            Some(source.resize(to.width_given(bits)?, sign))
        };
        return splat(ty, at_every_width(ir, to, compute)?);
    }

    // Widening and then narrowing again loses nothing, whereas the other order loses bits.
    let Expression::Cast(original, ..) = expression(ir, term)? else {
        return None;
    };
    let narrows = |bits| from.width_given(bits) >= to.width_given(bits);
    if original.ty(ir) == ty && ir.index_width().candidates().all(narrows) {
        return Some(original.into());
    }
    None
}
