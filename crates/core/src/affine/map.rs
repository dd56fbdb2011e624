//! Lists of affine expressions over the same inputs.

use super::{AffineExpr, ExprKind};
use crate::AttrValue;

/// `(d0, d1)[s0] -> (d0 + s0, d1)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap<'a> {
    /// How many dimensions it takes.
    pub dimensions: u32,
    /// How many symbols it takes, after the dimensions.
    pub symbols: u32,
    /// What it gives.
    pub results: &'a [AffineExpr],
}

/// `(d0)[s0] : (d0 - s0 >= 0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AffineSet<'a> {
    /// How many dimensions it takes.
    pub dimensions: u32,
    /// How many symbols it takes, after the dimensions.
    pub symbols: u32,
    /// What is true of every point in the set.
    pub constraints: &'a [Constraint],
}

/// One condition of an [`AffineSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// `expr == 0`.
    Zero(AffineExpr),
    /// `expr >= 0`.
    NonNegative(AffineExpr),
}

impl AffineMap<'_> {
    /// The number of dimensions and symbols.
    pub fn inputs(&self) -> usize {
        self.dimensions as usize + self.symbols as usize
    }

    /// The same map, borrowing nothing.
    pub fn interned(self) -> AffineMap<'static> {
        self.to_attr()
            .to()
            .expect("the attribute of a map is a map")
    }

    /// Whether it gives back its dimensions, in order.
    pub fn is_identity(&self) -> bool {
        self.results.len() == self.dimensions as usize
            && self
                .results
                .iter()
                .zip(0..)
                .all(|(result, position)| result.kind() == ExprKind::Dimension(position))
    }

    /// The position among its inputs of a dimension or a symbol.
    pub fn input_position(&self, leaf: ExprKind) -> Option<usize> {
        match leaf {
            ExprKind::Dimension(position) => Some(position as usize),
            ExprKind::Symbol(position) => Some(self.dimensions as usize + position as usize),
            _ => None,
        }
    }

    /// The value of one of its results, if the inputs that it uses are known and nothing overflows.
    pub fn evaluate(
        &self,
        result: AffineExpr,
        input: impl Fn(usize) -> Option<i64>,
    ) -> Option<i64> {
        let mut leaf = |leaf| {
            if let ExprKind::Constant(value) = leaf {
                Some(value)
            } else {
                input(self.input_position(leaf)?)
            }
        };
        result.fold(&mut leaf, &mut |op, left, right| op.apply(left?, right?))
    }

    /// Its only result, if that is a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let [result] = self.results {
            result.as_constant()
        } else {
            None
        }
    }
}

impl AffineSet<'_> {
    /// A map with the same inputs and no results, which can evaluate the constraints.
    pub fn domain(&self) -> AffineMap<'static> {
        AffineMap {
            dimensions: self.dimensions,
            symbols: self.symbols,
            results: &[],
        }
    }

    /// Whether a point lies in the set, if enough of its inputs are known to tell.
    pub fn contains(&self, input: impl Fn(usize) -> Option<i64>) -> Option<bool> {
        let holds = |constraint: &Constraint| {
            let value = self.domain().evaluate(constraint.expr(), &input)?;
            Some(if matches!(constraint, Constraint::Zero(_)) {
                value == 0
            } else {
                value >= 0
            })
        };
        let verdicts = self.constraints.iter().map(holds);
        if verdicts.clone().any(|verdict| verdict == Some(false)) {
            Some(false)
        } else {
            verdicts.reduce(Option::and).unwrap_or(Some(true))
        }
    }
    /// The number of dimensions and symbols.
    pub fn inputs(&self) -> usize {
        self.dimensions as usize + self.symbols as usize
    }
}

impl Constraint {
    /// What is compared with zero.
    pub fn expr(self) -> AffineExpr {
        let (Self::Zero(expr) | Self::NonNegative(expr)) = self;
        expr
    }
}
