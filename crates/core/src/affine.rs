//! Affine expressions, maps and sets.

mod flatten;
mod map;
mod simplify;

use std::ops::{Add, Mul, Neg, Sub};

pub use map::{AffineMap, AffineSet, Constraint};

use crate::intern::Interner;
use crate::limits::recurse;

static EXPRESSIONS: Interner<Entry> = Interner::new();

/// An interned expression, with cached facts so that simplification never has to walk it.
struct Entry {
    kind: ExprKind,
    /// Whether the expression uses no dimension.
    is_symbolic: bool,
    /// The largest number that is known to divide the expression.
    divisor: u64,
    /// The height of the expression's tree. A leaf has depth 0.
    depth: u32,
}

/// An interned expression over dimensions and symbols. The operators simplify as MLIR's do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AffineExpr(u32);

/// The root of an [`AffineExpr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// `d0`.
    Dimension(u32),
    /// `s0`.
    Symbol(u32),
    /// `42`.
    Constant(i64),
    /// `left op right`.
    Binary(AffineOp, AffineExpr, AffineExpr),
}

/// An operator of affine expressions. A difference is a sum with a product by -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `+`.
    Add,
    /// `*`.
    Mul,
    /// `mod`, which is never negative.
    Mod,
    /// `floordiv`.
    FloorDiv,
    /// `ceildiv`.
    CeilDiv,
}

impl AffineOp {
    /// Returns the exact result, or `None` on overflow, a zero divisor or a modulus below one.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Mul => left.checked_mul(right),
            Self::Mod if right < 1 => None,
            Self::Mod => Some(left.rem_euclid(right)),
            Self::FloorDiv | Self::CeilDiv if left.checked_div(right).is_none() => None,
            Self::FloorDiv => Some(num_integer::div_floor(left, right)),
            Self::CeilDiv => Some(num_integer::div_ceil(left, right)),
        }
    }
}

impl AffineExpr {
    /// Interns the expression exactly as given, without simplifying it.
    pub fn new(kind: ExprKind) -> Self {
        Self(EXPRESSIONS.intern(kind, |known| known.kind == kind, || Entry::new(kind)))
    }

    /// Returns the dimension `d<position>`.
    pub fn dimension(position: u32) -> Self {
        Self::new(ExprKind::Dimension(position))
    }

    /// Returns the symbol `s<position>`.
    pub fn symbol(position: u32) -> Self {
        Self::new(ExprKind::Symbol(position))
    }

    /// Returns `self op right`, simplified.
    pub fn combine(self, op: AffineOp, right: impl Into<Self>) -> Self {
        let right = right.into();
        recurse(|| simplify::binary(op, self, right))
    }

    fn entry(self) -> &'static Entry {
        EXPRESSIONS.get(self.0)
    }

    /// Returns the root of the expression.
    pub fn kind(self) -> ExprKind {
        self.entry().kind
    }

    /// Whether the expression uses no dimension.
    pub fn is_symbolic(self) -> bool {
        self.entry().is_symbolic
    }

    pub(crate) fn depth(self) -> usize {
        self.entry().depth as usize
    }

    /// Returns the expression's value, if it is a constant.
    pub fn as_constant(self) -> Option<i64> {
        if let ExprKind::Constant(value) = self.kind() {
            Some(value)
        } else {
            None
        }
    }

    /// Returns the operands, if the root of the expression is `op`.
    pub fn as_binary(self, op: AffineOp) -> Option<(Self, Self)> {
        match self.kind() {
            ExprKind::Binary(root, left, right) if root == op => Some((left, right)),
            _ => None,
        }
    }

    /// Returns the operands, if the root of the expression is `op` and the right operand is a
    /// constant.
    pub fn with_constant(self, op: AffineOp) -> Option<(Self, i64)> {
        let (left, right) = self.as_binary(op)?;
        Some((left, right.as_constant()?))
    }

    /// Folds the expression bottom-up. `leaf` is called for each dimension, symbol and constant,
    /// and `binary` for each operator.
    pub fn fold<T>(
        self,
        leaf: &mut impl FnMut(ExprKind) -> T,
        binary: &mut impl FnMut(AffineOp, T, T) -> T,
    ) -> T {
        match self.kind() {
            ExprKind::Binary(op, left, right) => recurse(|| {
                let left = left.fold(leaf, binary);
                let right = right.fold(leaf, binary);
                binary(op, left, right)
            }),
            kind => leaf(kind),
        }
    }

    /// Replaces each dimension, symbol and constant with the result of `leaf`, and simplifies.
    pub fn substitute(self, mut leaf: impl FnMut(ExprKind) -> Self) -> Self {
        self.fold(&mut leaf, &mut |op, left, right| left.combine(op, right))
    }

    /// Calls `visit` with each subexpression that gives poison if it overflows. That is every
    /// binary subexpression, except that a sum of several terms counts only as a whole.
    pub fn for_each_checked_part(self, visit: &mut dyn FnMut(Self)) {
        let mut pending = vec![(self, false)];
        while let Some((part, is_inside_sum)) = pending.pop() {
            let ExprKind::Binary(op, left, right) = part.kind() else {
                continue;
            };
            let is_sum = op == AffineOp::Add;
            let is_partial_sum = is_sum && is_inside_sum;
            if !is_partial_sum {
                visit(part);
            }
            pending.push((left, is_sum));
            pending.push((right, is_sum));
        }
    }
}

impl Entry {
    fn new(kind: ExprKind) -> Self {
        let divisor = match kind {
            ExprKind::Dimension(_) | ExprKind::Symbol(_) => 1,
            ExprKind::Constant(value) => value.unsigned_abs(),
            ExprKind::Binary(op, left, right) => {
                let left = left.entry();
                let right = right.entry();
                return Self {
                    kind,
                    is_symbolic: left.is_symbolic && right.is_symbolic,
                    divisor: Self::known_divisor(op, left, right),
                    depth: left.depth.max(right.depth) + 1,
                };
            }
        };
        Self {
            kind,
            is_symbolic: !matches!(kind, ExprKind::Dimension(_)),
            divisor,
            depth: 0,
        }
    }

    /// Returns the largest number that is known to divide `left op right`.
    fn known_divisor(op: AffineOp, left: &Self, right: &Self) -> u64 {
        match op {
            AffineOp::Add | AffineOp::Mod => num_integer::gcd(left.divisor, right.divisor),
            AffineOp::Mul => left.divisor.checked_mul(right.divisor).unwrap_or(1),
            AffineOp::FloorDiv | AffineOp::CeilDiv => {
                let is_by_constant = matches!(right.kind, ExprKind::Constant(value) if value != 0);
                if is_by_constant && left.divisor.is_multiple_of(right.divisor) {
                    left.divisor / right.divisor
                } else {
                    1
                }
            }
        }
    }
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::new(ExprKind::Constant(value))
    }
}

impl<T: Into<AffineExpr>> Add<T> for AffineExpr {
    type Output = Self;

    fn add(self, right: T) -> Self {
        self.combine(AffineOp::Add, right)
    }
}

impl<T: Into<AffineExpr>> Mul<T> for AffineExpr {
    type Output = Self;

    fn mul(self, right: T) -> Self {
        self.combine(AffineOp::Mul, right)
    }
}

impl<T: Into<AffineExpr>> Sub<T> for AffineExpr {
    type Output = Self;

    fn sub(self, right: T) -> Self {
        self.combine(AffineOp::Add, -right.into())
    }
}

impl Neg for AffineExpr {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}
