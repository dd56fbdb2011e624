//! Integers as sums of other values, and proofs about those sums.
//!
//! A sum is *exact* if it equals the value read as signed, and *modular* if it only does after wrapping.
//! To prove a sum positive, a counter or a minimum in it is replaced with its own bound, and so on outwards.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::interfaces::{Bound, Dimension, Expression, Loop};
use hir_core::number::{IntOp, Sign};
use hir_core::{Ir, SmallVec, Term, Type, Value, ValueOrigin};

use crate::{Induction, Interval, Ranges};

/// How many definitions deep a sum is expanded.
const EXPANSION_DEPTH: u32 = 6;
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
        Self { terms: SmallVec::new(), constant }
    }

    /// Just a value.
    pub fn value(value: Value) -> Self {
        Self { terms: hir_core::smallvec![(value, 1)], constant: 0 }
    }

    /// The number that it is, if it has no values.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + factor * other`, unless that grows too large.
    pub fn plus(mut self, factor: i64, other: &Self) -> Option<Self> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        for &(value, own) in &other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(found) => self.terms[found].1 = self.terms[found].1.checked_add(own.checked_mul(factor)?)?,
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
        let (factor, scaled) =
            other.as_constant().map(|factor| (factor, self)).or(self.as_constant().map(|factor| (factor, other)))?;
        Self::default().plus(factor, scaled)
    }

    /// One result of a map over sums, unless it is not linear.
    pub fn of_affine(map: AffineMap<'_>, result: AffineExpr, mut input: impl FnMut(usize) -> Linear) -> Option<Self> {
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
enum Precision {
    Exact,
    Modular,
}

impl Ranges {
    /// A sum that equals `term`, read as signed.
    pub fn exact(&mut self, ir: &Ir, term: impl Into<Term>) -> Linear {
        self.expand(ir, term.into(), Precision::Exact, EXPANSION_DEPTH)
    }

    /// A sum that equals `term` once it is wrapped to that type, which has at most 64 bits.
    pub fn modular(&mut self, ir: &Ir, term: impl Into<Term>) -> Linear {
        self.expand(ir, term.into(), Precision::Modular, EXPANSION_DEPTH)
    }

    fn expand(&mut self, ir: &Ir, term: Term, precision: Precision, depth: u32) -> Linear {
        match (term.constant_i64(ir), term) {
            (None, Term::Value(value)) => {
                self.expand_definition(ir, value, precision, depth).unwrap_or_else(|| Linear::value(value))
            }
            (constant, _) => Linear::constant(constant.unwrap_or_default()),
        }
    }

    fn expand_definition(&mut self, ir: &Ir, value: Value, precision: Precision, depth: u32) -> Option<Linear> {
        let (depth, width) = (depth.checked_sub(1)?, value.ty(ir).integer_width().filter(|&width| width <= 64)?);
        let (sum, is_promised) = match value.expression(ir)? {
            Expression::Binary(op @ (IntOp::Add | IntOp::Sub | IntOp::Mul), left, right, assumed) => {
                let [left, right] = [left, right].map(|side| self.expand(ir, side.into(), precision, depth));
                (
                    if op == IntOp::Mul {
                        left.times(&right)
                    } else {
                        left.plus(if op == IntOp::Add { 1 } else { -1 }, &right)
                    }?,
                    assumed.no_signed_wrap,
                )
            }
            Expression::Cast(source, sign, _) => match source.ty(ir).integer_width().filter(|&from| from <= 64)? {
                from if from == width => (self.expand(ir, source.into(), precision, depth), true),
                from if from < width && sign == Sign::Unsigned && self.of(ir, source).get(Sign::Signed).low < 0 => {
                    return None;
                }
                from => (self.expand(ir, source.into(), Precision::Exact, depth), from < width),
            },
            Expression::Affine(map @ AffineMap { results: &[only], .. }, _) => {
                let operands = value.defining_op(ir)?.operands(ir);
                (
                    Linear::of_affine(map, only, |input| self.expand(ir, operands.at(input).into(), precision, depth))?,
                    false,
                )
            }
            _ => return None,
        };
        (precision == Precision::Modular || is_promised || self.fits(ir, &sum, value.ty(ir))).then_some(sum)
    }

    /// The values that a sum may have.
    pub fn of_sum(&mut self, ir: &Ir, sum: &Linear) -> Interval {
        sum.terms.iter().fold(Interval::point(sum.constant.into()), |total, &(value, factor)| {
            total.combine(
                self.of(ir, value).get(Sign::Signed).combine(Interval::point(factor.into()), i128::checked_mul),
                i128::checked_add,
            )
        })
    }

    /// Whether a sum is sure to be a signed value of type `ty`, so that computing it cannot wrap.
    fn fits(&mut self, ir: &Ir, sum: &Linear, ty: Type) -> bool {
        Interval::of_type(ty, Sign::Signed).covers(self.of_sum(ir, sum))
    }

    /// Exact sums for one end of a counter's range: the end is the greatest of those for a start, and the least for a
    /// bound, where `None` is a result of a map that is no such sum.
    fn sums_of(&mut self, ir: &Ir, end: &Bound) -> SmallVec<[Option<Linear>; 2]> {
        let affine = match end {
            Bound::Term(term) => return hir_core::smallvec![Some(self.exact(ir, *term))],
            Bound::Affine(affine) => affine,
        };
        let sum = |&result: &AffineExpr| {
            Linear::of_affine(affine.map, result, |input| self.exact(ir, affine.operands[input]))
                .filter(|sum| self.fits(ir, sum, Type::INDEX))
        };
        affine.map.results.iter().map(sum).collect()
    }

    /// The counter that `value` is wherever it can be used, if that is compared as signed and within its bounds there.
    fn as_counter(&mut self, ir: &Ir, value: Value) -> Option<Dimension> {
        let ValueOrigin::Argument(block, _) = value.origin(ir) else { return None };
        let looping =
            block.parent(ir)?.interface::<Loop>(ir).filter(|looping| !looping.shape(ir).is_tested_at_bottom)?;
        let declared = looping.dimensions(ir).into_iter().find(|counter| counter.variable == Some(value));
        let recognised = || {
            let induction = Induction::of(ir, looping)
                .filter(|found| found.offset_of(ir, value) == Some(0) && found.has_passed(ir, value))?;
            (!induction.may_wrap(ir, self)).then(|| induction.dimension(ir))
        };
        declared
            .or_else(recognised)
            .filter(|counter| counter.sign() == Sign::Signed && counter.ty.integer_width() <= Some(64))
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
                .filter_map(|sum| sum?.plus(if wants_lower { gap } else { -gap }, &Linear::constant(1)))
                .collect();
        }
        let wanted = if wants_lower { IntOp::Max(Sign::Signed) } else { IntOp::Min(Sign::Signed) };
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
            && sum.negated().is_some_and(|negated| self.proves_at_least(ir, &negated, interval.high.saturating_neg()))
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
        let Some((value, factor, limits)) = limited.into_iter().find(|(.., limits)| !limits.is_empty()) else {
            return false;
        };
        let replace =
            |limit: &Linear| sum.clone().plus(factor.checked_neg()?, &Linear::value(value))?.plus(factor, limit);
        limits.iter().filter_map(replace).any(|weaker| self.prove(ir, &weaker, least, depth - 1))
    }

    /// Whether two modular sums of 64 bits are sure to differ.
    pub(crate) fn proves_different(&mut self, ir: &Ir, first: &Linear, second: &Linear) -> bool {
        let Some(difference) = first.clone().plus(-1, second) else { return false };
        let common_zeros = difference.terms.iter().map(|term| term.1.trailing_zeros()).min().unwrap_or(64);
        if difference.constant.trailing_zeros() < common_zeros {
            return true;
        }
        Interval::new(1 - (1 << 64), (1 << 64) - 1).covers(self.of_sum(ir, &difference))
            && !difference.terms.is_empty()
            && (self.proves_at_least(ir, &difference, 1)
                || difference.negated().is_some_and(|negated| self.proves_at_least(ir, &negated, 1)))
    }

    /// Whether a counter's start is sure to pass its test, by how its ends depend on the same values.
    pub(crate) fn proves_entry(&mut self, ir: &Ir, counter: &Dimension) -> bool {
        let (starts, bounds) = (self.sums_of(ir, &counter.start), self.sums_of(ir, &counter.bound));
        let mut pairs = starts.iter().flat_map(|start| {
            bounds.iter().map(move |bound| if counter.is_ascending() { (start, bound) } else { (bound, start) })
        });
        let gap = |(near, far): (&Option<Linear>, &Option<Linear>)| far.clone()?.plus(-1, near.as_ref()?);
        counter.sign() == Sign::Signed
            && pairs.all(|pair| {
                gap(pair).is_some_and(|gap| self.proves_at_least(ir, &gap, (!counter.is_inclusive()).into()))
            })
    }
}
