//! Lists of affine expressions over the same inputs.

use super::{AffineExpr, ExprKind};
use crate::AttrValue;

/// A function from dimensions and symbols to a list of results: `(d0, d1)[s0] -> (d0 + s0, d1)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap<'a> {
    /// The number of dimensions.
    pub dimensions: u32,
    /// The number of symbols, which follow the dimensions among the inputs.
    pub symbols: u32,
    /// The expression for each result.
    pub results: &'a [AffineExpr],
}

/// The integer points that satisfy some constraints: `(d0)[s0] : (d0 - s0 >= 0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AffineSet<'a> {
    /// The number of dimensions.
    pub dimensions: u32,
    /// The number of symbols, which follow the dimensions among the inputs.
    pub symbols: u32,
    /// The conditions that every point in the set satisfies.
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
    /// Returns the total number of dimensions and symbols.
    pub fn inputs(&self) -> usize {
        self.dimensions as usize + self.symbols as usize
    }

    /// Returns an equal map that borrows only from the interner.
    ///
    /// # Panics
    ///
    /// Panics only if interning is broken, so that the attribute of a map is not a map.
    pub fn interned(self) -> AffineMap<'static> {
        self.to_attr()
            .to()
            .expect("the attribute of a map is a map")
    }

    /// Whether the map's results are exactly its dimensions, in order.
    pub fn is_identity(&self) -> bool {
        self.results.len() == self.dimensions as usize
            && self
                .results
                .iter()
                .zip(0..)
                .all(|(result, position)| result.kind() == ExprKind::Dimension(position))
    }

    /// Returns the position of a dimension or a symbol among the map's inputs.
    pub fn input_position(&self, leaf: ExprKind) -> Option<usize> {
        match leaf {
            ExprKind::Dimension(position) => Some(position as usize),
            ExprKind::Symbol(position) => Some(self.dimensions as usize + position as usize),
            _ => None,
        }
    }

    /// Evaluates `result`, where `input` gives the value of the input at each position. Returns
    /// `None` if a needed input is unknown or an operation has no exact result.
    pub fn evaluate(
        &self,
        result: AffineExpr,
        input: impl Fn(usize) -> Option<i64>,
    ) -> Option<i64> {
        let mut leaf = |kind| match kind {
            ExprKind::Constant(value) => Some(value),
            _ => input(self.input_position(kind)?),
        };
        result.fold(&mut leaf, &mut |op, left, right| op.apply(left?, right?))
    }

    /// Returns the map's value, if it has a single result and that is a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let [result] = self.results {
            result.as_constant()
        } else {
            None
        }
    }
}

impl AffineSet<'_> {
    /// Returns a map with the same inputs and no results, which can evaluate the constraints.
    pub fn domain(&self) -> AffineMap<'static> {
        AffineMap {
            dimensions: self.dimensions,
            symbols: self.symbols,
            results: &[],
        }
    }

    /// Whether a point lies in the set, or `None` if too few of its inputs are known to tell.
    pub fn contains(&self, input: impl Fn(usize) -> Option<i64>) -> Option<bool> {
        let mut is_undecided = false;
        for constraint in self.constraints {
            let Some(value) = self.domain().evaluate(constraint.expr(), &input) else {
                is_undecided = true;
                continue;
            };
            let holds = match constraint {
                Constraint::Zero(_) => value == 0,
                Constraint::NonNegative(_) => value >= 0,
            };
            if !holds {
                return Some(false);
            }
        }
        if is_undecided { None } else { Some(true) }
    }

    /// Returns the total number of dimensions and symbols.
    pub fn inputs(&self) -> usize {
        self.dimensions as usize + self.symbols as usize
    }
}

impl Constraint {
    /// Returns the expression that is compared with zero.
    pub fn expr(self) -> AffineExpr {
        let (Self::Zero(expr) | Self::NonNegative(expr)) = self;
        expr
    }
}
