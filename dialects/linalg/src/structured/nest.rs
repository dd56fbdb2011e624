//! The loops of a structured op, and how their bounds follow from the sizes of its operands.

use hir_core::affine::{AffineExpr, AffineMap, ExprKind};
use hir_core::prelude::*;

use crate::{IndexingMaps, IteratorType};

/// The index into each dimension of one operand, in terms of the loops' indices.
pub(crate) type Subscripts = SmallVec<[AffineExpr; 4]>;

/// A perfect nest of loops, each of which counts from zero in steps of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nest {
    /// The type of each loop, outermost first.
    pub iterators: SmallVec<[IteratorType; 8]>,
    /// For each operand, the index into each of its dimensions.
    pub subscripts: SmallVec<[SmallVec<[AffineExpr; 4]>; 3]>,
}

/// One dimension of one operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub operand: usize,
    pub dimension: usize,
    pub subscript: AffineExpr,
}

/// Returns the loop whose index `subscript` is, if it is no more than that.
pub(crate) fn plain_loop(subscript: AffineExpr) -> Option<usize> {
    match subscript.kind() {
        ExprKind::Dimension(position) => Some(position as usize),
        _ => None,
    }
}

/// Returns the subscripts that are the indices of `loops`.
pub(crate) fn indices_of(loops: impl IntoIterator<Item = usize>) -> Subscripts {
    let index = |position| AffineExpr::dimension(position as u32);
    loops.into_iter().map(index).collect()
}

/// Whether each of `subscripts` is the index of another loop.
pub(crate) fn is_projected_permutation(subscripts: &[AffineExpr]) -> bool {
    let mut loops: Vec<_> = subscripts.iter().map(|&each| plain_loop(each)).collect();
    loops.sort_unstable();
    !loops.contains(&None) && loops.windows(2).all(|pair| pair[0] != pair[1])
}

impl Nest {
    /// Returns a nest of `depth` parallel loops.
    pub(crate) fn parallel(depth: usize, subscripts: impl IntoIterator<Item = Subscripts>) -> Self {
        Self {
            iterators: smallvec![IteratorType::Parallel; depth],
            subscripts: subscripts.into_iter().collect(),
        }
    }

    /// Returns a nest of `depth` loops, of which those that do not index the last operand reduce.
    pub(crate) fn reducing(depth: usize, subscripts: impl IntoIterator<Item = Subscripts>) -> Self {
        let mut nest = Self {
            iterators: smallvec![IteratorType::Reduction; depth],
            subscripts: subscripts.into_iter().collect(),
        };
        for &subscript in nest.subscripts.last().into_iter().flatten() {
            if let Some(iterator) = plain_loop(subscript).and_then(|at| nest.iterators.get_mut(at))
            {
                *iterator = IteratorType::Parallel;
            }
        }
        nest
    }

    /// Returns the number of loops.
    pub fn depth(&self) -> usize {
        self.iterators.len()
    }

    /// Returns the map of the operand at `position`.
    pub fn map(&self, position: usize) -> AffineMap<'_> {
        AffineMap {
            dimensions: self.depth() as u32,
            symbols: 0,
            results: &self.subscripts[position],
        }
    }

    /// Returns the maps of all operands.
    pub fn maps(&self) -> IndexingMaps {
        IndexingMaps::new((0..self.subscripts.len()).map(|position| self.map(position)))
    }

    /// Returns every dimension of every operand.
    pub(crate) fn axes(&self) -> impl Iterator<Item = Axis> {
        let operands = self.subscripts.iter().enumerate();
        operands.flat_map(|(operand, subscripts)| {
            let dimensions = subscripts.iter().enumerate();
            dimensions.map(move |(dimension, &subscript)| Axis {
                operand,
                dimension,
                subscript,
            })
        })
    }

    /// Returns, for each loop, the axis whose size is its bound: the first that it alone indexes.
    /// Returns `None` if some loop has no such axis.
    pub(crate) fn bounding_axes(&self) -> Option<SmallVec<[Axis; 8]>> {
        let mut found: SmallVec<[_; 8]> = smallvec![None; self.depth()];
        for axis in self.axes() {
            if let Some(position) = plain_loop(axis.subscript) {
                found.get_mut(position)?.get_or_insert(axis);
            }
        }
        found.into_iter().collect()
    }

    /// Returns the value of `subscript` in the iteration `point`, unless that overflows.
    pub(crate) fn evaluate(&self, subscript: AffineExpr, point: &[i64]) -> Option<i64> {
        let domain = AffineMap {
            dimensions: self.depth() as u32,
            symbols: 0,
            results: &[],
        };
        domain.evaluate(subscript, |position| point.get(position).copied())
    }
}

impl IndexingMaps {
    /// Returns the results of each map.
    pub(crate) fn subscripts(self) -> impl Iterator<Item = Subscripts> {
        self.iter().map(|map| map.results.into())
    }

    /// Returns the number of loops that the first map takes.
    pub(crate) fn depth(self) -> usize {
        self.iter().next().map_or(0, |map| map.dimensions as usize)
    }

    /// Checks that each map takes the indices of `depth` loops, and nothing else.
    pub(crate) fn check_inputs(self, ir: &Ir, op: Op, depth: usize) -> Result<()> {
        for (position, map) in self.iter().enumerate() {
            ensure!(
                ir,
                op,
                map.symbols == 0,
                "cannot have symbols in indexing map #{position}"
            );
            ensure!(
                ir,
                op,
                map.dimensions as usize == depth,
                "has {depth} loops, but indexing map #{position} takes {}",
                map.dimensions
            );
        }
        Ok(())
    }
}
