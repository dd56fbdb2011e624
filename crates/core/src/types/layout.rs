//! Memref layouts, as an offset and strides.

use super::MemRefType;
use crate::affine::{AffineExpr, AffineOp, ExprKind};
use crate::limits::recurse;
use crate::{Attr, AttrKind};

/// Stands for a size, a stride or an offset that is known only at run time: `?` in text.
pub const DYNAMIC: i64 = i64::MIN;

/// A layout in which element `i, j` lies at `offset + i * strides[0] + j * strides[1]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strides {
    /// The position of the first element, or [`DYNAMIC`].
    pub offset: i64,
    /// The distance between neighbours in each dimension, or [`DYNAMIC`].
    pub strides: Vec<i64>,
}

impl Strides {
    /// Multiplies two numbers that may be [`DYNAMIC`]. The product is 0 if either factor is 0, and
    /// otherwise dynamic if a factor is dynamic or the product overflows.
    pub fn product(left: i64, right: i64) -> i64 {
        match (left, right) {
            (0, _) | (_, 0) => 0,
            (DYNAMIC, _) | (_, DYNAMIC) => DYNAMIC,
            _ => left.checked_mul(right).unwrap_or(DYNAMIC),
        }
    }

    /// Adds two numbers that may be [`DYNAMIC`]. The sum is dynamic if a term is dynamic or the sum
    /// overflows.
    pub fn sum(left: i64, right: i64) -> i64 {
        if left == DYNAMIC || right == DYNAMIC {
            DYNAMIC
        } else {
            left.checked_add(right).unwrap_or(DYNAMIC)
        }
    }

    /// Returns the row-major layout of `shape`. As in MLIR, the strides of the dimensions before an
    /// empty dimension are dynamic.
    pub fn contiguous(shape: &[i64]) -> Self {
        let mut strides = vec![0; shape.len()];
        let mut running = 1;
        for (stride, &size) in strides.iter_mut().zip(shape).rev() {
            *stride = running;
            running = if size > 0 {
                Self::product(running, size)
            } else {
                DYNAMIC
            };
        }
        Self { offset: 0, strides }
    }

    /// Returns the layout as the attribute `strided<[...], offset: ...>`.
    pub fn to_attr(&self) -> Attr {
        Attr::new(AttrKind::Strided {
            offset: self.offset,
            strides: &self.strides,
        })
    }

    /// Returns the layout that `expr` describes for `rank` dimensions, if `expr` is linear in them.
    fn of_linear(expr: AffineExpr, rank: usize) -> Option<Self> {
        let mut layout = Self {
            offset: 0,
            strides: vec![0; rank],
        };
        layout.accumulate(expr, 1)?;
        Some(layout)
    }

    /// Adds `expr * factor` to the layout. Returns `None` if `expr` is not linear in the
    /// dimensions.
    fn accumulate(&mut self, expr: AffineExpr, factor: i64) -> Option<()> {
        let value = |expr: AffineExpr| expr.as_constant().unwrap_or(DYNAMIC);
        match expr.kind() {
            ExprKind::Dimension(position) => {
                let stride = self.strides.get_mut(position as usize)?;
                *stride = Self::sum(*stride, factor);
            }
            ExprKind::Binary(AffineOp::Add, left, right) => {
                recurse(|| {
                    self.accumulate(left, factor)?;
                    self.accumulate(right, factor)
                })?;
            }
            // MLIR does not look into a multiple of a symbolic expression, even if that
            // expression contains a quotient.
            ExprKind::Binary(AffineOp::Mul, _, right)
                if expr.is_symbolic() && right.as_constant().is_some() =>
            {
                self.offset = Self::sum(self.offset, Self::product(factor, DYNAMIC));
            }
            ExprKind::Binary(AffineOp::Mul, left, right) => {
                let (scaled, scale) = if right.is_symbolic() {
                    (left, right)
                } else {
                    (right, left)
                };
                let factor = Self::product(factor, value(scale));
                recurse(|| self.accumulate(scaled, factor))?;
            }
            ExprKind::Binary(..) => return None,
            _ => self.offset = Self::sum(self.offset, Self::product(factor, value(expr))),
        }
        Some(())
    }
}

impl MemRefType<'_> {
    /// Whether the memref's layout maps each index to itself. For one dimension, `strided<[1]>`
    /// does so too.
    pub fn has_identity_layout(&self) -> bool {
        self.layout.is_none_or(|layout| {
            matches!(
                layout.kind(),
                AttrKind::Strided {
                    offset: 0,
                    strides: [1]
                }
            )
        })
    }

    /// Whether the last dimension, if there is one, is known to have a stride of 1.
    pub fn has_adjacent_elements(&self) -> bool {
        self.strides()
            .is_some_and(|layout| layout.strides.last().is_none_or(|&last| last == 1))
    }

    /// Returns the layout as strides, if the memref is ranked and its layout is linear.
    pub fn strides(&self) -> Option<Strides> {
        let shape = self.shape?;
        match self.layout.map(Attr::kind) {
            None => Some(Strides::contiguous(shape)),
            Some(AttrKind::Strided { offset, strides }) => Some(Strides {
                offset,
                strides: strides.to_vec(),
            }),
            Some(AttrKind::AffineMap(map)) if map.results.len() == 1 => {
                let expr = map.results[0];
                Strides::of_linear(expr, shape.len())
                    .or_else(|| Strides::of_linear(expr.without_quotients()?, shape.len()))
            }
            Some(_) => None,
        }
    }
}
