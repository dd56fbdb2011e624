//! Intervals of integers, wide enough to hold any value of 64 bits under either sign.

use hir_core::Type;
use hir_core::number::Sign;

/// The integers from `low` to `high`, both included. With `low > high` it is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The least member.
    pub low: i128,
    /// The greatest member.
    pub high: i128,
}

impl Interval {
    const ALL: Self = Self {
        low: i128::MIN,
        high: i128::MAX,
    };

    /// Returns the interval from `low` to `high`, both included.
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// Returns the interval that holds only `value`.
    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// Returns all values of an integer type of up to 64 bits, read by `sign`.
    ///
    /// A wider type gets all of `i128`. An `index` counts as having 64 bits: see
    /// [`RangesAt::all_values`](crate::RangesAt::all_values) for other widths.
    pub fn of_type(ty: Type, sign: Sign) -> Self {
        Self::of_width(ty.integer_width(), sign)
    }

    pub(crate) fn of_width(width: Option<u32>, sign: Sign) -> Self {
        match (width.filter(|width| (1..=64).contains(width)), sign) {
            (Some(width), Sign::Signed) => Self::new(-1 << (width - 1), (1 << (width - 1)) - 1),
            (Some(width), Sign::Unsigned) => Self::new(0, (1 << width) - 1),
            (None, _) => Self::ALL,
        }
    }

    /// Whether the interval contains `value`.
    pub fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Whether the interval contains all of `other`.
    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// Returns the least interval that covers both intervals.
    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Returns the intersection of the two intervals.
    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    /// Returns the interval with `amount` added to each member.
    pub fn shifted(self, amount: i128) -> Self {
        self.combine(Self::point(amount), i128::checked_add)
    }

    /// Returns the possible values of `self + factor * other`, where neither interval is empty. If
    /// that overflows, nothing is known about them.
    pub(crate) fn plus(self, factor: i64, other: Self) -> Self {
        let scaled = match factor {
            1 => other,
            -1 if other.low != i128::MIN => Self::new(-other.high, -other.low),
            _ => other.combine(Self::point(factor.into()), i128::checked_mul),
        };
        match (
            self.low.checked_add(scaled.low),
            self.high.checked_add(scaled.high),
        ) {
            (Some(low), Some(high)) => Self::new(low, high),
            _ => Self::ALL,
        }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.low > self.high
    }

    /// Returns the possible results of `op`, which must be monotonic in each operand. If `op`
    /// overflows, nothing is known about them.
    pub(crate) fn combine<T: Into<Option<i128>>>(
        self,
        other: Self,
        op: impl Fn(i128, i128) -> T,
    ) -> Self {
        let corner = |a, b| op(a, b).into().map_or(Self::ALL, Self::point);
        let from_low = corner(self.low, other.low).union(corner(self.low, other.high));
        let from_high = corner(self.high, other.low).union(corner(self.high, other.high));
        from_low.union(from_high)
    }
}
