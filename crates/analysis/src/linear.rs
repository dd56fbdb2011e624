//! Integers as sums of other values, and proofs about those sums.
//!
//! A sum is *exact* if it equals the value read as signed, and *modular* if it only does after wrapping.
//! To prove a sum positive, a counter or a minimum in it is replaced with its own bound, and so on outwards.

use std::cmp::Ordering;

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::interfaces::{Bound, Dimension, Expression, Loop};
use hir_core::number::{IntOp, Sign};
use hir_core::{Ir, SmallVec, Term, Type, Value, ValueOrigin};

use crate::{Induction, Interval, RangesAt};

/// How many definitions deep a sum is expanded.
const EXPANSION_DEPTH: u32 = 6;
/// How many definitions are looked at for one sum. The depth alone bounds little, since a map may have many operands.
const MOST_DEFINITIONS: u32 = 256;
/// How many bounds deep a proof goes.
const PROOF_DEPTH: u32 = 4;
const MOST_TERMS: usize = 8;

/// `constant + factor * value + ...`, with each value read as signed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    /// Each value once, in order, with a factor that is not zero.
    pub terms: SmallVec<[(Value, i64); 2]>,
    /// What is added.
    pub constant: i64,
}

impl Linear {
    /// Just a number.
    pub fn constant(constant: i64) -> Self {
        Self {
            terms: SmallVec::new(),
            constant,
        }
    }

    /// Just a value.
    pub fn value(value: Value) -> Self {
        Self {
            terms: hir_core::smallvec![(value, 1)],
            constant: 0,
        }
    }

    /// The number that it is, if it has no values.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + factor * other`, unless that grows too large.
    pub fn plus(mut self, factor: i64, other: &Self) -> Option<Self> {
        self.constant = self
            .constant
            .checked_add(other.constant.checked_mul(factor)?)?;
        for &(value, own) in &other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(found) => {
                    self.terms[found].1 =
                        self.terms[found].1.checked_add(own.checked_mul(factor)?)?
                }
                Err(place) => self.terms.insert(place, (value, own.checked_mul(factor)?)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        (self.terms.len() <= MOST_TERMS).then_some(self)
    }

    /// `-self`, unless that overflows.
    pub fn negated(&self) -> Option<Self> {
        Self::default().plus(-1, self)
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let (factor, scaled) = other
            .as_constant()
            .map(|factor| (factor, self))
            .or(self.as_constant().map(|factor| (factor, other)))?;
        Self::default().plus(factor, scaled)
    }

    /// One result of a map over sums, unless it is not linear.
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

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Exact,
    Modular,
}

/// A sum that equals `term` at each of these widths of `index`. A constant is taken as it is written.
pub(crate) fn expand(ir: &Ir, widths: &mut [RangesAt], term: Term, precision: Precision) -> Linear {
    match term {
        Term::Value(value) => Expansion {
            ir,
            widths,
            fuel: MOST_DEFINITIONS,
        }
        .value(value, precision, EXPANSION_DEPTH),
        Term::Constant(_) => Linear::constant(term.constant_i64(ir).unwrap_or_default()),
    }
}

struct Expansion<'a> {
    ir: &'a Ir,
    widths: &'a mut [RangesAt],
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

    /// `sum`, which wraps to a value of type `ty`, if it is that precise.
    fn accept(&mut self, sum: Linear, ty: Type, precision: Precision) -> Option<Linear> {
        let is_precise = precision == Precision::Modular
            || self.widths.iter_mut().all(|at| at.fits(self.ir, &sum, ty));
        is_precise.then_some(sum)
    }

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
                let [left, right] = [left, right].map(|side| self.value(side, precision, depth));
                let sum = match op {
                    IntOp::Mul => left.times(&right)?,
                    _ => left.plus(if op == IntOp::Add { 1 } else { -1 }, &right)?,
                };
                if assumed.no_signed_wrap {
                    return Some(sum);
                }
                sum
            }
            Expression::Cast(source, sign, _) => {
                return self.cast(source, ty, sign, precision, depth);
            }
            Expression::Affine(
                map @ AffineMap {
                    results: &[only], ..
                },
                _,
            ) => {
                let operands = value.defining_op(ir)?.operands(ir);
                Linear::of_affine(map, only, |input| {
                    self.value(operands.at(input), precision, depth)
                })?
            }
            _ => return None,
        };
        self.accept(sum, ty, precision)
    }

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
        let sum = self.value(
            source,
            if may_keep_width && !may_widen {
                precision
            } else {
                Precision::Exact
            },
            depth,
        );
        if may_narrow {
            self.accept(sum, ty, precision)
        } else {
            Some(sum)
        }
    }
}

impl RangesAt {
    /// A sum that equals `term`, read as signed.
    fn exact(&mut self, ir: &Ir, term: impl Into<Term>) -> Linear {
        let term = term.into();
        match term
            .constant_int(ir)
            .and_then(|constant| constant.on_target(term.ty(ir), self.index_bits()).to_i64())
        {
            Some(constant) => Linear::constant(constant),
            None => expand(ir, std::slice::from_mut(self), term, Precision::Exact),
        }
    }

    /// Whether no sum or product in one result of a map can overflow.
    pub fn never_overflows(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> bool {
        let all = self.all_values(Type::INDEX, Sign::Signed);
        let mut fits = true;
        result.for_each_checked_part(&mut |part| {
            fits = fits
                && match Linear::of_affine(map, part, |input| self.exact(ir, operands[input])) {
                    Some(sum) => self.proves_within(ir, &sum, all),
                    // A quotient or a remainder is no larger than its operands.
                    None => {
                        let divides = !matches!(
                            part.kind(),
                            ExprKind::Binary(AffineOp::Add | AffineOp::Mul, ..)
                        );
                        divides || self.of_affine(ir, map, part, operands) != all
                    }
                };
        });
        fits
    }

    /// The values that a sum may have.
    pub fn of_sum(&mut self, ir: &Ir, sum: &Linear) -> Interval {
        sum.terms.iter().fold(
            Interval::point(sum.constant.into()),
            |total, &(value, factor)| {
                total.combine(
                    self.of(ir, value)
                        .get(Sign::Signed)
                        .combine(Interval::point(factor.into()), i128::checked_mul),
                    i128::checked_add,
                )
            },
        )
    }

    /// Whether a sum is sure to be a signed value of type `ty`, so that computing it cannot wrap.
    fn fits(&mut self, ir: &Ir, sum: &Linear, ty: Type) -> bool {
        self.all_values(ty, Sign::Signed)
            .covers(self.of_sum(ir, sum))
    }

    /// Exact sums for one end of a counter's range: the end is the greatest of those for a start, and the least for a
    /// bound, where `None` is a result of a map that is no such sum.
    fn sums_of(&mut self, ir: &Ir, end: &Bound) -> SmallVec<[Option<Linear>; 2]> {
        let affine = match end {
            Bound::Term(term) => return hir_core::smallvec![Some(self.exact(ir, *term))],
            Bound::Affine(affine) => affine,
        };
        let sum = |&result: &AffineExpr| {
            Linear::of_affine(affine.map, result, |input| {
                self.exact(ir, affine.operands[input])
            })
            .filter(|sum| self.fits(ir, sum, Type::INDEX))
        };
        affine.map.results.iter().map(sum).collect()
    }

    /// The counter that `value` is wherever it can be used, if that is compared as signed and within its bounds there.
    fn as_counter(&mut self, ir: &Ir, value: Value) -> Option<Dimension> {
        let ValueOrigin::Argument(block, _) = value.origin(ir) else {
            return None;
        };
        let looping = block
            .parent(ir)?
            .interface::<Loop>(ir)
            .filter(|looping| !looping.shape(ir).is_tested_at_bottom)?;
        let declared = looping
            .dimensions(ir)
            .into_iter()
            .find(|counter| counter.variable == Some(value));
        let recognised = || {
            let induction = Induction::of(ir, looping).filter(|found| {
                found.offset_of(ir, value) == Some(0) && found.has_passed(ir, value)
            })?;
            (!induction.may_wrap_at(ir, self)).then(|| induction.dimension(ir))
        };
        declared.or_else(recognised).filter(|counter| {
            counter.sign() == Sign::Signed && counter.ty.integer_width() <= Some(64)
        })
    }

    /// Sums that `value` is at least, or else at most.
    fn limits(&mut self, ir: &Ir, value: Value, wants_lower: bool) -> SmallVec<[Linear; 2]> {
        if let Some(counter) = self.as_counter(ir, value) {
            let (end, gap) = if wants_lower == counter.is_ascending() {
                (&counter.start, 0)
            } else {
                (&counter.bound, i64::from(!counter.is_inclusive()))
            };
            return self
                .sums_of(ir, end)
                .into_iter()
                .filter_map(|sum| {
                    sum?.plus(if wants_lower { gap } else { -gap }, &Linear::constant(1))
                })
                .collect();
        }
        let wanted = if wants_lower {
            IntOp::Max(Sign::Signed)
        } else {
            IntOp::Min(Sign::Signed)
        };
        match value.expression(ir) {
            Some(Expression::Binary(op, left, right, _))
                if op == wanted && value.ty(ir).integer_width() <= Some(64) =>
            {
                [left, right].map(|side| self.exact(ir, side)).into()
            }
            _ => SmallVec::new(),
        }
    }

    /// Whether a sum is sure to be at least `least`, wherever all its values can be used.
    pub fn proves_at_least(&mut self, ir: &Ir, sum: &Linear, least: i128) -> bool {
        self.prove(ir, sum, least, PROOF_DEPTH)
    }

    /// Whether a sum is sure to lie in `interval`, wherever all its values can be used.
    pub fn proves_within(&mut self, ir: &Ir, sum: &Linear, interval: Interval) -> bool {
        self.proves_at_least(ir, sum, interval.low)
            && sum.negated().is_some_and(|negated| {
                self.proves_at_least(ir, &negated, interval.high.saturating_neg())
            })
    }

    fn prove(&mut self, ir: &Ir, sum: &Linear, least: i128, depth: u32) -> bool {
        if self.of_sum(ir, sum).low >= least {
            return true;
        }
        // The value that was made last is most likely the innermost.
        let limited = sum
            .terms
            .iter()
            .rev()
            .filter(|_| depth > 0)
            .map(|&(value, factor)| (value, factor, self.limits(ir, value, factor > 0)));
        let Some((value, factor, limits)) =
            limited.into_iter().find(|(.., limits)| !limits.is_empty())
        else {
            return false;
        };
        let replace = |limit: &Linear| {
            sum.clone()
                .plus(factor.checked_neg()?, &Linear::value(value))?
                .plus(factor, limit)
        };
        limits
            .iter()
            .filter_map(replace)
            .any(|weaker| self.prove(ir, &weaker, least, depth - 1))
    }

    /// Whether two modular sums of indices are sure to differ.
    pub(crate) fn proves_different(&mut self, ir: &Ir, first: &Linear, second: &Linear) -> bool {
        let Some(difference) = first.clone().plus(-1, second) else {
            return false;
        };
        let common_zeros = difference
            .terms
            .iter()
            .map(|term| term.1.trailing_zeros())
            .fold(self.index_bits(), u32::min);
        if difference.constant.trailing_zeros() < common_zeros {
            return true;
        }
        Interval::new(1 - (1 << self.index_bits()), (1 << self.index_bits()) - 1)
            .covers(self.of_sum(ir, &difference))
            && !difference.terms.is_empty()
            && (self.proves_at_least(ir, &difference, 1)
                || difference
                    .negated()
                    .is_some_and(|negated| self.proves_at_least(ir, &negated, 1)))
    }

    /// Whether a counter's start is sure to pass its test, by how its ends depend on the same values.
    pub(crate) fn proves_entry(&mut self, ir: &Ir, counter: &Dimension) -> bool {
        let starts = self.sums_of(ir, &counter.start);
        let bounds = self.sums_of(ir, &counter.bound);
        let mut pairs = starts.iter().flat_map(|start| {
            bounds.iter().map(move |bound| {
                if counter.is_ascending() {
                    (start, bound)
                } else {
                    (bound, start)
                }
            })
        });
        let gap =
            |(near, far): (&Option<Linear>, &Option<Linear>)| far.clone()?.plus(-1, near.as_ref()?);
        counter.sign() == Sign::Signed
            && pairs.all(|pair| {
                gap(pair).is_some_and(|gap| {
                    self.proves_at_least(ir, &gap, (!counter.is_inclusive()).into())
                })
            })
    }
}
