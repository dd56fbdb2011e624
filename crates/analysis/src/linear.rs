//! Integers as linear sums of other values.
//!
//! A sum is *exact* if it equals the value read as signed, and *modular* if it only does after
//! wrapping.

use std::cmp::Ordering;

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::interfaces::Expression;
use hir_core::number::{IntOp, Sign};
use hir_core::{Ir, SmallVec, Term, Type, Value};

use crate::RangesAt;

/// How many definitions deep a sum is expanded.
const EXPANSION_DEPTH: u32 = 6;
/// How many definitions are looked at for one sum. The depth alone bounds little, since a map may
/// have many operands.
const MOST_DEFINITIONS: u32 = 256;
/// How many values a sum may have.
const MOST_TERMS: usize = 8;

/// `constant + factor * value + ...`, with each value read as signed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Linear {
    /// Each value once, in order, with a factor that is not zero.
    pub terms: SmallVec<[(Value, i64); 2]>,
    /// The constant term.
    pub constant: i64,
}

/// The derived implementation would copy the terms one by one.
impl Clone for Linear {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            terms: SmallVec::from_slice(&self.terms),
            constant: self.constant,
        }
    }
}

impl Linear {
    /// Returns the sum that is only a number.
    pub fn constant(constant: i64) -> Self {
        Self {
            terms: SmallVec::new(),
            constant,
        }
    }

    /// Returns the sum that is only a value.
    pub fn value(value: Value) -> Self {
        Self {
            terms: SmallVec::from_buf_and_len([(value, 1); 2], 1),
            constant: 0,
        }
    }

    /// Returns the sum as a number, if it has no values.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Returns `self + factor * other`, unless that overflows or has too many terms.
    pub fn plus(mut self, factor: i64, other: &Self) -> Option<Self> {
        self.constant = self
            .constant
            .checked_add(other.constant.checked_mul(factor)?)?;
        for &(value, coefficient) in &other.terms {
            let scaled = coefficient.checked_mul(factor)?;
            match self.terms.binary_search_by_key(&value, |&(value, _)| value) {
                Ok(position) => {
                    let (_, total) = &mut self.terms[position];
                    *total = total.checked_add(scaled)?;
                    if *total == 0 {
                        self.terms.remove(position);
                    }
                }
                Err(position) if scaled != 0 => self.terms.insert(position, (value, scaled)),
                Err(_) => {}
            }
        }
        (self.terms.len() <= MOST_TERMS).then_some(self)
    }

    /// Returns `-self`, unless that overflows.
    pub fn negated(&self) -> Option<Self> {
        Self::default().plus(-1, self)
    }

    /// Returns the product of two sums, if one of them is a constant.
    fn times(&self, other: &Self) -> Option<Self> {
        match other.as_constant() {
            Some(factor) => Self::default().plus(factor, self),
            None => Self::default().plus(self.as_constant()?, other),
        }
    }

    /// Returns one result of a map as a sum, if that result is linear. `input` gives the sum for
    /// each input of the map.
    pub fn of_affine(
        map: AffineMap<'_>,
        result: AffineExpr,
        mut input: impl FnMut(usize) -> Linear,
    ) -> Option<Self> {
        let mut leaf = |leaf| {
            if let ExprKind::Constant(value) = leaf {
                Some(Self::constant(value))
            } else {
                map.input_position(leaf).map(&mut input)
            }
        };
        result.fold(&mut leaf, &mut |op, left: Option<Self>, right| match op {
            AffineOp::Add => left?.plus(1, &right?),
            AffineOp::Mul => left?.times(&right?),
            _ => None,
        })
    }
}

/// How closely a sum must equal the value that it stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Exact,
    Modular,
}

/// Returns a sum that equals `term` at each of these widths of `index`. A constant is taken as it
/// is written.
pub(crate) fn expand(ir: &Ir, widths: &mut [RangesAt], term: Term, precision: Precision) -> Linear {
    match term {
        Term::Value(value) => {
            let mut expansion = Expansion {
                ir,
                widths,
                fuel: MOST_DEFINITIONS,
            };
            expansion.value(value, precision, EXPANSION_DEPTH)
        }
        // The constant is assumed to fit an `i64`. A wider one would be read as 0.
        Term::Constant(_) => Linear::constant(term.constant_i64(ir).unwrap_or_default()),
    }
}

/// Returns the factor of a shift by `amount`, if that is a positive constant of the amount's type.
pub fn power_of_two(ir: &Ir, amount: Value) -> Option<i64> {
    let width = amount.ty(ir).width_given(ir.index_width().least())?;
    let amount = amount.constant_i64(ir)?;
    (0..i64::from(width.min(64)) - 1)
        .contains(&amount)
        .then(|| 1 << amount)
}

/// The state of expanding one value into a sum.
struct Expansion<'a> {
    ir: &'a Ir,
    widths: &'a mut [RangesAt],
    /// How many more definitions may be looked at.
    fuel: u32,
}

impl Expansion<'_> {
    fn value(&mut self, value: Value, precision: Precision, depth: u32) -> Linear {
        let expanded = match value.constant_i64(self.ir) {
            Some(constant) => self.accept(Linear::constant(constant), value.ty(self.ir), precision),
            None => self.definition(value, precision, depth),
        };
        expanded.unwrap_or_else(|| Linear::value(value))
    }

    /// Returns `sum`, which wraps to a value of type `ty`, if it has the wanted precision.
    fn accept(&mut self, sum: Linear, ty: Type, precision: Precision) -> Option<Linear> {
        let is_precise = precision == Precision::Modular
            || self.widths.iter_mut().all(|at| at.fits(self.ir, &sum, ty));
        is_precise.then_some(sum)
    }

    /// Expands the op that defines `value`, if that op is linear.
    fn definition(&mut self, value: Value, precision: Precision, depth: u32) -> Option<Linear> {
        let ir = self.ir;
        let ty = value.ty(ir);
        let depth = depth.checked_sub(1)?;
        self.fuel = self.fuel.checked_sub(1)?;
        if ty.integer_width()? > 64 {
            return None;
        }
        let sum = match value.expression(ir)? {
            Expression::Binary(
                op @ (IntOp::Add | IntOp::Sub | IntOp::Mul),
                left,
                right,
                assumed,
            ) => {
                let left = self.value(left, precision, depth);
                let right = self.value(right, precision, depth);
                let sum = match op {
                    IntOp::Add => left.plus(1, &right)?,
                    IntOp::Sub => left.plus(-1, &right)?,
                    _ => left.times(&right)?,
                };
                if assumed.no_signed_wrap {
                    return Some(sum);
                }
                sum
            }
            Expression::Binary(IntOp::ShiftLeft, shifted, amount, assumed) => {
                let factor = power_of_two(ir, amount)?;
                let sum = Linear::default().plus(factor, &self.value(shifted, precision, depth))?;
                if assumed.no_signed_wrap {
                    return Some(sum);
                }
                sum
            }
            Expression::Cast(source, sign, _) => {
                return self.cast(source, ty, sign, precision, depth);
            }
            Expression::Affine(map, _) if let &[only] = map.results => {
                let operands = value.defining_op(ir)?.operands(ir);
                Linear::of_affine(map, only, |input| {
                    self.value(operands.at(input), precision, depth)
                })?
            }
            _ => return None,
        };
        self.accept(sum, ty, precision)
    }

    /// Expands a cast of `source` to `ty`, which extends by `sign`.
    fn cast(
        &mut self,
        source: Value,
        ty: Type,
        sign: Sign,
        precision: Precision,
        depth: u32,
    ) -> Option<Linear> {
        let ir = self.ir;
        let from = source.ty(ir);
        let may_flip_sign = |at: &mut RangesAt| {
            at.width(from) < at.width(ty) && at.of(ir, source).get(Sign::Signed).low < 0
        };
        if from.integer_width()? > 64
            || sign == Sign::Unsigned && self.widths.iter_mut().any(may_flip_sign)
        {
            return None;
        }
        let orders = self
            .widths
            .iter()
            .map(|at| at.width(from).cmp(&at.width(ty)));
        let may_widen = orders.clone().any(Ordering::is_lt);
        let may_narrow = orders.clone().any(Ordering::is_gt);
        let may_keep_width = orders.clone().any(Ordering::is_eq);
        // A sum that wraps in a narrower type does not in a wider one.
        let source_precision = if may_keep_width && !may_widen {
            precision
        } else {
            Precision::Exact
        };
        let sum = self.value(source, source_precision, depth);
        if may_narrow {
            self.accept(sum, ty, precision)
        } else {
            Some(sum)
        }
    }
}
