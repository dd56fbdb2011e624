//! A loop's induction variable and its range, in one form for all kinds of loop.

use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};
use smallvec::SmallVec;

use crate::affine::AffineMap;
use crate::number::{Int, IntOp, Predicate, Sign};
use crate::{Attr, Ir, Term, Type, Value};

/// An affine map with its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AffineValue {
    /// The map.
    pub map: AffineMap<'static>,
    /// The map's dimensions, then its symbols.
    pub operands: SmallVec<[Value; 4]>,
}

/// One end of a counter's range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    /// A value or a constant.
    Term(Term),
    /// The results of a map. A start is their maximum, and a bound is their minimum.
    Affine(AffineValue),
}

impl<T: Into<Term>> From<T> for Bound {
    fn from(term: T) -> Self {
        Self::Term(term.into())
    }
}

impl Bound {
    /// Returns the bound as a single value or constant, if it is that simple.
    #[inline]
    pub fn as_term(&self) -> Option<Term> {
        let AffineValue { map, operands } = match self {
            Self::Term(term) => return Some(*term),
            Self::Affine(affine) => affine,
        };
        let [result] = map.results else { return None };
        match map.input_position(result.kind()) {
            Some(position) => Some(operands[position].into()),
            None => result.as_constant().map(Term::index),
        }
    }
}

/// The counters of a loop, outermost first.
pub type Dimensions = SmallVec<[Dimension; 1]>;

/// One counter (induction variable) of a loop, with its range. It follows the rules of
/// [`Counter`](super::Counter).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// The argument that holds the counter. A loop that only repeats has none.
    pub variable: Option<Value>,
    /// The counter's type.
    pub ty: Type,
    /// The counter's first value.
    pub start: Bound,
    /// The limit with which the counter is compared.
    pub bound: Bound,
    /// The amount that each iteration adds to the counter, or subtracts from it.
    pub step: Term,
    /// Whether the step is subtracted.
    pub is_subtracted: bool,
    /// The comparison between the counter and the bound that holds while the loop runs.
    pub runs_while: Predicate,
}

impl Dimension {
    /// Returns the usual counter, which is signed, goes up, and stops short of its bound.
    pub fn ascending(
        variable: impl Into<Option<Value>>,
        ty: Type,
        start: impl Into<Bound>,
        bound: impl Into<Bound>,
        step: impl Into<Term>,
    ) -> Self {
        let variable = variable.into();
        let start = start.into();
        let bound = bound.into();
        let step = step.into();
        Self {
            variable,
            ty,
            start,
            bound,
            step,
            is_subtracted: false,
            runs_while: Predicate::Slt,
        }
    }

    /// Returns the signedness with which the counter is compared.
    pub fn sign(&self) -> Sign {
        self.runs_while.sign()
    }

    /// Whether the counter goes up.
    pub fn is_ascending(&self) -> bool {
        self.runs_while.strict() == Predicate::less(self.sign())
    }

    /// Whether the loop also runs when the counter equals the bound.
    pub fn is_inclusive(&self) -> bool {
        self.runs_while != self.runs_while.strict()
    }

    /// Returns the operation that picks whichever of two values the counter meets first.
    pub fn earlier(&self) -> IntOp {
        if self.is_ascending() {
            IntOp::Min(self.sign())
        } else {
            IntOp::Max(self.sign())
        }
    }

    /// Returns the operation that picks whichever of two values the counter meets last.
    pub fn later(&self) -> IntOp {
        if self.is_ascending() {
            IntOp::Max(self.sign())
        } else {
            IntOp::Min(self.sign())
        }
    }

    /// Returns the operation that moves a value the way the counter goes.
    pub fn forward(&self) -> IntOp {
        if self.is_ascending() {
            IntOp::Add
        } else {
            IntOp::Sub
        }
    }

    /// Returns the operation that moves a value against the way the counter goes.
    pub fn backward(&self) -> IntOp {
        if self.is_ascending() {
            IntOp::Sub
        } else {
            IntOp::Add
        }
    }

    /// Whether [`step`](Self::step) is negative, as it is if a descending counter adds it or an
    /// ascending counter subtracts it.
    pub fn has_negative_step(&self) -> bool {
        self.is_ascending() == self.is_subtracted
    }

    /// Returns the trip count, if constants decide it and it is the same at every width of `index`.
    pub fn trip_count(&self, ir: &Ir) -> Option<u64> {
        self.trip_count_given(ir, |value| value.constant(ir))
    }

    /// Returns the trip count, where `known` gives the values that are constant.
    pub(super) fn trip_count_given(
        &self,
        ir: &Ir,
        known: impl Fn(Value) -> Option<Attr>,
    ) -> Option<u64> {
        let constant = |term: Term| match term {
            Term::Constant(attr) => attr.as_int(),
            Term::Value(value) => known(value)?.as_int(),
        };
        let start = self.start.as_term()?;
        let bound = self.bound.as_term()?;
        if start == bound && !self.is_inclusive() {
            return Some(0);
        }
        // The bound is the likelier to be unknown.
        let bound = constant(bound)?;
        let start = constant(start)?;
        let step = constant(self.step);
        ir.at_every_width(self.ty, |bits| {
            let step = step.map(|step| step.on_target(self.ty, bits));
            self.count_between(
                &start.on_target(self.ty, bits),
                &bound.on_target(self.ty, bits),
                step,
            )
        })
    }

    /// Returns the trip count for constant ends. A zero-trip loop needs no known step.
    fn count_between(&self, start: &Int, bound: &Int, step: Option<Int>) -> Option<u64> {
        if !self.runs_while.holds(start, bound) {
            return Some(0);
        }
        let step = step?;
        let step_sign = if self.has_negative_step() {
            Sign::Signed
        } else {
            self.sign()
        };
        if start.width().max(step.width()) <= 64 {
            let read = |number: &Int| number.to_i128(self.sign());
            self.count_steps(read(bound)? - read(start)?, step.to_i128(step_sign)?)
        } else {
            let span = bound.to_big(self.sign()) - start.to_big(self.sign());
            self.count_steps(span, step.to_big(step_sign))
        }
    }

    /// Returns the trip count of a loop that runs, and whose bound lies `span` from its start.
    fn count_steps<N: Integer + Signed + ToPrimitive>(&self, span: N, step: N) -> Option<u64> {
        let stride = if self.has_negative_step() {
            -step
        } else {
            step
        };
        if !stride.is_positive() {
            return None;
        }
        let mut distance = span.abs();
        if self.is_inclusive() {
            distance = distance + N::one();
        }
        Integer::div_ceil(&distance, &stride).to_u64()
    }
}
