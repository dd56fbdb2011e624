//! Affine expressions, maps and sets.

mod flatten;
mod map;
mod simplify;

use std::ops::{Add, Mul, Neg, Sub};

pub use map::{AffineMap, AffineSet, Constraint};

use crate::intern::Interner;
use crate::limits::recurse;

static EXPRESSIONS: Interner<Entry> = Interner::new();

/// An expression with the facts that simplifying asks for, so that asking never walks it.
struct Entry {
    kind: ExprKind,
    is_symbolic: bool,
    /// The largest number known to divide it.
    divisor: u64,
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
    /// The exact result, or `None` on overflow, a zero divisor or a modulus below one.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Mul => left.checked_mul(right),
            Self::Mod => (right > 0).then(|| left.rem_euclid(right)),
            Self::FloorDiv => left
                .checked_div(right)
                .map(|_| num_integer::div_floor(left, right)),
            Self::CeilDiv => left
                .checked_div(right)
                .map(|_| num_integer::div_ceil(left, right)),
        }
    }
}

impl AffineExpr {
    /// The expression exactly as given, not simplified.
    pub fn new(kind: ExprKind) -> Self {
        Self(EXPRESSIONS.intern(kind, |known| known.kind == kind, || Entry::new(kind)))
    }

    /// `d<position>`.
    pub fn dimension(position: u32) -> Self {
        Self::new(ExprKind::Dimension(position))
    }

    /// `s<position>`.
    pub fn symbol(position: u32) -> Self {
        Self::new(ExprKind::Symbol(position))
    }

    /// `self op right`, simplified.
    pub fn combine(self, op: AffineOp, right: impl Into<Self>) -> Self {
        let right = right.into();
        recurse(|| simplify::binary(op, self, right))
    }

    fn entry(self) -> &'static Entry {
        EXPRESSIONS.get(self.0)
    }

    /// Its root.
    pub fn kind(self) -> ExprKind {
        self.entry().kind
    }

    /// Whether it uses no dimension.
    pub fn is_symbolic(self) -> bool {
        self.entry().is_symbolic
    }

    pub(crate) fn depth(self) -> usize {
        self.entry().depth as usize
    }

    /// Its value, if it is a constant.
    pub fn as_constant(self) -> Option<i64> {
        if let ExprKind::Constant(value) = self.kind() {
            Some(value)
        } else {
            None
        }
    }

    /// The operands, if its root is `op`.
    pub fn as_binary(self, op: AffineOp) -> Option<(Self, Self)> {
        match self.kind() {
            ExprKind::Binary(root, left, right) if root == op => Some((left, right)),
            _ => None,
        }
    }

    /// The operands, if its root is `op` and the right one is a constant.
    pub fn with_constant(self, op: AffineOp) -> Option<(Self, i64)> {
        self.as_binary(op)
            .and_then(|(left, right)| Some((left, right.as_constant()?)))
    }

    /// Computes something from the leaves up. `leaf` never gets a binary expression.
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

    /// Replaces each dimension, symbol and constant, and simplifies.
    pub fn substitute(self, mut leaf: impl FnMut(ExprKind) -> Self) -> Self {
        self.fold(&mut leaf, &mut |op, left, right| left.combine(op, right))
    }
}

impl AffineExpr {
    /// Calls `visit` with each part that gives poison if it overflows: every product, and every sum as a whole.
    pub fn for_each_checked_part(self, visit: &mut dyn FnMut(Self)) {
        let mut pending = vec![(self, false)];
        while let Some((part, is_term)) = pending.pop() {
            let ExprKind::Binary(op, left, right) = part.kind() else {
                continue;
            };
            let is_sum = op == AffineOp::Add;
            if !(is_sum && is_term) {
                visit(part);
            }
            pending.extend([(left, is_sum), (right, is_sum)]);
        }
    }
}

impl Entry {
    fn new(kind: ExprKind) -> Self {
        let leaf = |is_symbolic, divisor| Self {
            kind,
            is_symbolic,
            divisor,
            depth: 0,
        };
        let (op, left, right) = match kind {
            ExprKind::Dimension(_) => return leaf(false, 1),
            ExprKind::Symbol(_) => return leaf(true, 1),
            ExprKind::Constant(value) => return leaf(true, value.unsigned_abs()),
            ExprKind::Binary(op, left, right) => (op, left.entry(), right.entry()),
        };
        let divides = matches!(right.kind, ExprKind::Constant(by) if by != 0 && left.divisor % right.divisor == 0);
        let divisor = match op {
            AffineOp::Add | AffineOp::Mod => num_integer::gcd(left.divisor, right.divisor),
            AffineOp::Mul => left.divisor.checked_mul(right.divisor).unwrap_or(1),
            _ if divides => left.divisor / right.divisor,
            _ => 1,
        };
        Self {
            kind,
            is_symbolic: left.is_symbolic && right.is_symbolic,
            divisor,
            depth: left.depth.max(right.depth) + 1,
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
