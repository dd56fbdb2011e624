//! Intervals of integers, wide enough to hold any value of 64 bits under either sign.

use hir_core::Type;
use hir_core::number::Sign;

/// The integers from `low` to `high`, both included. With `low > high` it is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// The least.
    pub low: i128,
    /// The greatest.
    pub high: i128,
}

impl Interval {
    const ALL: Self = Self {
        low: i128::MIN,
        high: i128::MAX,
    };
    /// All from `low` to `high`.
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// Just `value`.
    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// All values of an integer type of up to 64 bits, read by `sign`. A wider type gets all of `i128`, and an
    /// `index` counts as having 64 bits: see [`RangesAt::all_values`](crate::RangesAt::all_values).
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

    /// Whether `value` is in it.
    pub fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Whether all of `other` is in it.
    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The least interval that covers both.
    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// What is in both.
    pub fn within(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    /// Each member plus `amount`.
    pub fn shifted(self, amount: i128) -> Self {
        self.combine(Self::point(amount), i128::checked_add)
    }

    /// The results of an operation that is monotonic in each operand. Nothing is known if it overflows.
    pub(crate) fn combine<T: Into<Option<i128>>>(
        self,
        other: Self,
        op: impl Fn(i128, i128) -> T,
    ) -> Self {
        let corner = |a, b| op(a, b).into().map_or(Self::ALL, Self::point);
        let [low, high] =
            [self.low, self.high].map(|end| corner(end, other.low).union(corner(end, other.high)));
        low.union(high)
    }
}
