//! Linear sums of a nest's counters and parameters, over the unbounded integers.

use std::ops::{Add, Mul, Neg, Sub};

use hir_core::SmallVec;
use num_integer::Integer;

/// A counter or a parameter of a nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub(super) u32);

impl Symbol {
    /// Returns a small number that is unique to the symbol in its nest.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// `constant + factor * symbol + ...`. As a *constraint*, a sum says that it is not negative.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum {
    /// Each symbol once, in order, with a factor that is not zero.
    terms: SmallVec<[(Symbol, i64); 3]>,
    constant: i64,
    /// Whether a factor or the constant has left the range of `i64`. The sum then means nothing.
    has_overflowed: bool,
}

impl From<i64> for Sum {
    fn from(constant: i64) -> Self {
        Self {
            constant,
            ..Self::default()
        }
    }
}

impl From<Symbol> for Sum {
    fn from(symbol: Symbol) -> Self {
        Self {
            terms: hir_core::smallvec![(symbol, 1)],
            ..Self::default()
        }
    }
}

impl Sum {
    /// Returns each symbol with its factor.
    pub fn terms(&self) -> &[(Symbol, i64)] {
        &self.terms
    }

    /// Returns the constant term.
    pub fn constant(&self) -> i64 {
        self.constant
    }

    /// Whether the sum is meaningless, because a number in it has become too large.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    /// Returns the sum as a number, if it has no symbols.
    pub fn as_constant(&self) -> Option<i64> {
        (self.terms.is_empty() && !self.has_overflowed).then_some(self.constant)
    }

    /// Returns the factor of `symbol`, which is 0 if the sum lacks it.
    pub fn factor(&self, symbol: Symbol) -> i64 {
        let term = self.terms.iter().find(|&&(other, _)| other == symbol);
        term.map_or(0, |&(_, factor)| factor)
    }

    /// Whether the sum depends on `symbol`.
    pub fn has(&self, symbol: Symbol) -> bool {
        self.factor(symbol) != 0
    }

    /// Returns the sum without its term in `symbol`.
    pub fn without(&self, symbol: Symbol) -> Self {
        let mut rest = self.clone();
        rest.terms.retain(|(other, _)| *other != symbol);
        rest
    }

    /// Puts `replacement` in the place of `symbol`.
    pub fn substitute(&mut self, symbol: Symbol, replacement: &Self) {
        let factor = self.factor(symbol);
        if factor != 0 {
            self.terms.retain(|(other, _)| *other != symbol);
            self.add_multiple(factor, replacement);
        }
    }

    /// Returns the sum with `replacement` in the place of `symbol`.
    pub fn at(&self, symbol: Symbol, replacement: impl Into<Self>) -> Self {
        let mut sum = self.clone();
        sum.substitute(symbol, &replacement.into());
        sum
    }

    /// Returns the constraint that holds exactly where this one does not.
    pub fn complement(&self) -> Self {
        -self.clone() - 1
    }

    /// Returns the same constraint with the smallest factors that it can have.
    pub fn tightened(mut self) -> Self {
        let divisor = self
            .terms
            .iter()
            .fold(0, |all: i64, (_, factor)| all.gcd(factor));
        if divisor > 1 {
            for (_, factor) in &mut self.terms {
                *factor /= divisor;
            }
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }

    fn add_multiple(&mut self, multiple: i64, other: &Self) {
        let mut has_overflowed = self.has_overflowed || other.has_overflowed;
        let mut add = |total: i64, term: i64| {
            let exact = i128::from(total) + i128::from(term) * i128::from(multiple);
            // The least `i64` has no negation.
            let fits = exact.unsigned_abs() <= i64::MAX as u128;
            has_overflowed |= !fits;
            if fits { exact as i64 } else { 1 }
        };
        self.constant = add(self.constant, other.constant);
        for &(symbol, factor) in &other.terms {
            match self
                .terms
                .binary_search_by_key(&symbol, |&(symbol, _)| symbol)
            {
                Ok(position) => self.terms[position].1 = add(self.terms[position].1, factor),
                Err(position) => self.terms.insert(position, (symbol, add(0, factor))),
            }
        }
        self.terms.retain(|(_, factor)| *factor != 0);
        self.has_overflowed = has_overflowed;
    }
}

impl<T: Into<Sum>> Add<T> for Sum {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        self.add_multiple(1, &other.into());
        self
    }
}

impl<T: Into<Sum>> Sub<T> for Sum {
    type Output = Self;

    fn sub(mut self, other: T) -> Self {
        self.add_multiple(-1, &other.into());
        self
    }
}

impl Mul<i64> for Sum {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        let mut product = Self::default();
        product.add_multiple(factor, &self);
        product
    }
}

impl Neg for Sum {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}
