//! Shrinks the expressions of a map, by cancelling terms and by what is known of its operands.
//!
//! A map is replaced only if it gets fewer operators, and has no sum or product that could overflow
//! where the old one did not.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::limits::recurse;
use hir_core::prelude::*;

use crate::compose::stays_defined;
use crate::operands::{MapBuilder, substitute_inputs};
use crate::{DelinearizeIndex, For, Role};

/// A map with more operators than this is left alone, since terms are compared in pairs.
const MOST_OPERATORS: usize = 128;

/// `factor * term + ... + constant`, with the terms in the order in which they were first met.
#[derive(Clone, Default)]
struct Sum {
    terms: SmallVec<[(AffineExpr, i64); 4]>,
    constant: i64,
}

impl Sum {
    /// Adds `expr * factor`. Returns `None` if a factor overflows.
    fn add(&mut self, expr: AffineExpr, factor: i64) -> Option<()> {
        if let Some(constant) = expr.as_constant() {
            self.constant = self.constant.checked_add(constant.checked_mul(factor)?)?;
        } else if let Some((left, right)) = expr.as_binary(AffineOp::Add) {
            recurse(|| self.add(left, factor))?;
            self.add(right, factor)?;
        } else if let Some((scaled, scale)) = expr.with_constant(AffineOp::Mul) {
            self.add(scaled, factor.checked_mul(scale)?)?;
        } else if let Some((_, known)) = self.terms.iter_mut().find(|(term, _)| *term == expr) {
            *known = known.checked_add(factor)?;
        } else {
            self.terms.push((expr, factor));
        }
        Some(())
    }

    fn of(expr: AffineExpr) -> Option<Self> {
        let mut sum = Self::default();
        sum.add(expr, 1)?;
        Some(sum)
    }

    fn factor_of(&self, term: AffineExpr) -> i64 {
        let found = self.terms.iter().find(|&&(other, _)| other == term);
        found.map_or(0, |&(_, factor)| factor)
    }

    /// Replaces a multiple of the sum of `parts` with that multiple of `whole`, if there is one. The
    /// last part has the weight 1.
    fn join(
        &mut self,
        parts: &[(AffineExpr, i64)],
        whole: impl FnOnce() -> AffineExpr,
    ) -> Option<()> {
        let multiple = self.factor_of(parts.last()?.0);
        let is_present = |&(part, weight): &(AffineExpr, i64)| {
            multiple.checked_mul(weight) == Some(self.factor_of(part))
        };
        if multiple == 0 || !parts.iter().all(is_present) {
            return Some(());
        }
        self.terms
            .retain(|(term, _)| parts.iter().all(|(part, _)| part != term));
        self.add(whole(), multiple)
    }

    fn to_expr(&self) -> AffineExpr {
        let products = self.terms.iter().map(|&(term, factor)| term * factor);
        products.fold(AffineExpr::from(0), |sum, product| sum + product) + self.constant
    }
}

/// The values `first, first + step, ..., last`.
#[derive(Clone, Copy)]
struct Progression {
    first: i64,
    step: i64,
    last: i64,
}

impl Progression {
    /// Returns the values of `value`, if it is the counter of an `affine.for` with constant bounds.
    fn of_counter(ir: &Ir, value: Value) -> Option<Self> {
        if value.defining_op(ir).is_some() {
            return None;
        }
        let looping = value.block(ir)?.parent(ir)?.cast::<For>(ir)?;
        let first = looping.start_map(ir).as_constant()?;
        let bound = looping.bound_map(ir).as_constant()?;
        let step = looping.step(ir).0;
        let is_portable = [first, bound, step]
            .iter()
            .all(|&number| ir.index_width().holds(number));
        if value != looping.counter(ir) || first >= bound || !is_portable {
            return None;
        }
        let last = first + (bound - 1).checked_sub(first)? / step * step;
        Some(Self { first, step, last })
    }
}

struct Simplifier<'a> {
    ir: &'a Ir,
    map: AffineMap<'static>,
    /// The operands of the map, with any new ones at the end.
    operands: SmallVec<[Value; 4]>,
    /// The expressions that equal something which the old map computed, and so cannot overflow.
    computed: Vec<AffineExpr>,
}

impl Simplifier<'_> {
    fn operand_of(&self, term: AffineExpr) -> Option<Value> {
        Some(self.operands[self.map.input_position(term.kind())?])
    }

    /// Simplifies a part of the old map that gives poison if it overflows.
    fn simplify(&mut self, expr: AffineExpr) -> Option<AffineExpr> {
        let simpler = match expr.kind() {
            ExprKind::Binary(AffineOp::Add, ..) => {
                let mut sum = Sum::default();
                self.add_addends(expr, &mut sum)?;
                self.join_parts(&mut sum)?;
                sum.to_expr()
            }
            ExprKind::Binary(op, left, right) => {
                let left = recurse(|| self.simplify(left))?;
                let right = recurse(|| self.simplify(right))?;
                self.divide(op, left, right)
                    .unwrap_or_else(|| left.combine(op, right))
            }
            _ => expr,
        };
        self.computed.push(simpler);
        Some(simpler)
    }

    fn add_addends(&mut self, expr: AffineExpr, sum: &mut Sum) -> Option<()> {
        let Some((left, right)) = expr.as_binary(AffineOp::Add) else {
            return sum.add(self.simplify(expr)?, 1);
        };
        recurse(|| self.add_addends(left, sum))?;
        recurse(|| self.add_addends(right, sum))
    }

    /// Joins each quotient with its remainder, and the digits of each delinearized index.
    fn join_parts(&mut self, sum: &mut Sum) -> Option<()> {
        for (term, _) in sum.terms.clone() {
            if let Some((dividend, divisor @ 1..)) = term.with_constant(AffineOp::Mod) {
                let quotient = dividend.combine(AffineOp::FloorDiv, divisor);
                sum.join(&[(quotient, divisor), (term, 1)], || dividend)?;
            } else if let Some((linear, digits)) = self.digits_ending_in(term) {
                sum.join(&digits, || self.add_operand(linear))?;
            }
        }
        Some(())
    }

    /// If `term` is the last digit of a delinearized index, and all its digits are operands, returns
    /// that index, and each digit with its weight.
    fn digits_ending_in(&self, term: AffineExpr) -> Option<(Value, Vec<(AffineExpr, i64)>)> {
        let ir = self.ir;
        let last = self.operand_of(term)?;
        let op = last.defined_by::<DelinearizeIndex>(ir)?;
        if op.digits(ir).next_back() != Some(last) || !op.dynamic_basis(ir).is_empty() {
            return None;
        }
        let mut sizes = op.static_basis(ir).0.iter().rev();
        let mut digits = Vec::new();
        let mut weight = Some(1i64);
        for digit in op.digits(ir).rev() {
            let position = self.operands.iter().position(|&operand| operand == digit)?;
            digits.push((self.input(position), weight?));
            weight = sizes.next().and_then(|&size| weight?.checked_mul(size));
        }
        digits.reverse();
        Some((op.linear(ir), digits))
    }

    fn input(&self, position: usize) -> AffineExpr {
        match (position as u32).checked_sub(self.map.dimensions) {
            Some(symbol) => AffineExpr::symbol(symbol),
            None => AffineExpr::dimension(position as u32),
        }
    }

    /// Returns a new symbol for `value`. Its true role is settled when the map is rebuilt.
    fn add_operand(&mut self, value: Value) -> AffineExpr {
        self.operands.push(value);
        self.input(self.operands.len() - 1)
    }

    fn values_of(&self, term: AffineExpr) -> Option<Progression> {
        Progression::of_counter(self.ir, self.operand_of(term)?)
    }

    /// Simplifies a quotient or a remainder whose dividend is a multiple of the divisor, plus terms
    /// that together stay below the divisor.
    fn divide(
        &self,
        op: AffineOp,
        dividend: AffineExpr,
        divisor: AffineExpr,
    ) -> Option<AffineExpr> {
        let divisor = divisor.as_constant().filter(|&divisor| divisor > 0)?;
        if !matches!(op, AffineOp::FloorDiv | AffineOp::Mod) {
            return None;
        }
        let sum = Sum::of(dividend)?;
        let mut multiples = Sum::default();
        let mut rest = Sum::default();
        rest.add(sum.constant.rem_euclid(divisor).into(), 1)?;
        multiples.add(sum.constant.checked_sub(rest.constant)?.into(), 1)?;
        for &(term, factor) in &sum.terms {
            let values = self.values_of(term);
            let divides = |number: i64| {
                number
                    .checked_mul(factor)
                    .is_some_and(|product| product % divisor == 0)
            };
            if divides(1)
                || values.is_some_and(|values| divides(values.first) && divides(values.step))
            {
                multiples.add(term, factor)?;
            } else {
                rest.add(term, factor)?;
            }
        }
        let (least, greatest) = self.extremes(&rest)?;
        if least < 0 || greatest >= divisor {
            return None;
        }
        Some(match op {
            AffineOp::Mod => rest.to_expr(),
            _ => multiples.to_expr().combine(op, divisor),
        })
    }

    /// Returns the least and the greatest value of `sum`, if all its terms are known counters.
    fn extremes(&self, sum: &Sum) -> Option<(i64, i64)> {
        let mut least = sum.constant;
        let mut greatest = sum.constant;
        for &(term, factor) in &sum.terms {
            let values = self.values_of(term)?;
            let first = values.first.checked_mul(factor)?;
            let last = values.last.checked_mul(factor)?;
            least = least.checked_add(first.min(last))?;
            greatest = greatest.checked_add(first.max(last))?;
        }
        Some((least, greatest))
    }

    fn may_overflow(&self, expr: AffineExpr) -> bool {
        let width = self.ir.index_width();
        let is_small = |part| {
            let extremes = Sum::of(part).and_then(|sum| self.extremes(&sum));
            extremes.is_some_and(|(least, greatest)| width.holds(least) && width.holds(greatest))
        };
        let mut has_new_part = false;
        expr.for_each_checked_part(&mut |part| {
            has_new_part |= !self.computed.contains(&part) && !is_small(part);
        });
        has_new_part
    }
}

fn operator_count(expr: AffineExpr) -> usize {
    expr.fold(&mut |_| 0, &mut |_, left, right| left + right + 1)
}

/// Whether one of `exprs` has a constant that an `index` may be too narrow for. Constants that are
/// merged can give one, though each of them fits.
pub(crate) fn has_wide_constant(ir: &Ir, exprs: &[AffineExpr]) -> bool {
    let mut is_wide =
        |leaf| matches!(leaf, ExprKind::Constant(number) if !ir.index_width().holds(number));
    exprs
        .iter()
        .any(|expr| expr.fold(&mut is_wide, &mut |_, left, right| left || right))
}

/// Returns the number of operators in `map`.
pub(crate) fn map_size(map: AffineMap<'_>) -> usize {
    map.results.iter().copied().map(operator_count).sum()
}

/// Returns a map with fewer operators that equals `value`, if one is found. It may have operands
/// that it does not use.
pub(crate) fn simplify(ir: &Ir, user: Op, value: &AffineValue) -> Option<AffineValue> {
    let size = map_size(value.map);
    if !(1..=MOST_OPERATORS).contains(&size) {
        return None;
    }
    let mut simplifier = Simplifier {
        ir,
        map: value.map,
        operands: value.operands.clone(),
        computed: Vec::new(),
    };
    let mut results = value.map.results.to_vec();
    for result in &mut results {
        let operands = simplifier.operands.clone();
        match simplifier.simplify(*result) {
            Some(simpler)
                if operator_count(simpler) < operator_count(*result)
                    && !simplifier.may_overflow(simpler)
                    && (!has_wide_constant(ir, &[simpler])
                        || has_wide_constant(ir, &[*result])) =>
            {
                *result = simpler
            }
            _ => simplifier.operands = operands,
        }
    }
    if results == value.map.results {
        return None;
    }
    rebuild(ir, user, value.map, &simplifier.operands, &results)
}

/// Returns `results` as a map over `operands`, which are the inputs of `old` and then new ones.
fn rebuild(
    ir: &Ir,
    user: Op,
    old: AffineMap<'_>,
    operands: &[Value],
    results: &[AffineExpr],
) -> Option<AffineValue> {
    let mut map = MapBuilder::default();
    let mut inputs = Vec::new();
    for (position, &operand) in operands.iter().enumerate() {
        let mut role = Role::at(position as u32, old.dimensions);
        if position >= old.inputs() {
            role = Role::strongest(ir, operand, user);
            // A dimension cannot take the place of symbols in a product or a divisor.
            let is_valid = role.surely_admits(ir, operand, user)
                && (role == Role::Symbol || results.iter().all(|&result| is_purely_affine(result)));
            if !is_valid {
                return None;
            }
        }
        inputs.push(map.input(operand, role));
    }
    map.results = results
        .iter()
        .map(|&result| substitute_inputs(old, result, &inputs))
        .collect();
    // Operands that are one value have just been merged, and so have their terms.
    let rebuilt = map.finish();
    stays_defined(ir, AffineMap { results, ..old }, &inputs, rebuilt.map).then_some(rebuilt)
}

/// Whether each product, quotient and remainder in `expr` is by a constant.
fn is_purely_affine(expr: AffineExpr) -> bool {
    let mut is_pure = true;
    expr.for_each_checked_part(&mut |part| {
        if let ExprKind::Binary(op, _, right) = part.kind() {
            is_pure &= op == AffineOp::Add || right.as_constant().is_some();
        }
    });
    is_pure
}
