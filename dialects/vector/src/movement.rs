//! Where each lane of an op's results comes from, for the ops that only move lanes.
//!
//! The interpreter and the folds both read this. Lanes are numbered in row-major order, a scalar has
//! one lane, and the lanes of several results are numbered in turn. Each vector must have few enough
//! lanes for their number not to overflow.

use hir_core::prelude::*;
use hir_interpreter::{MemRef, Sizes};

use crate::reshape::row_count;
use crate::shape::{Dim, dims, is_scalable, is_within};
use crate::*;

/// One lane of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pick {
    pub operand: usize,
    pub lane: usize,
}

/// A box of lanes, each of which stands for a lane of another vector.
#[derive(Clone, Debug)]
pub(crate) struct Strided {
    sizes: Sizes,
    strides: Sizes,
    start: i64,
}

impl Strided {
    /// Returns the box of `sizes` at `corner` in a vector of the shape `whole`. The box lies along
    /// the last dimensions, and the corner starts with the first.
    pub(crate) fn window(whole: &[i64], corner: &[i64], sizes: &[i64]) -> Self {
        let strides = MemRef::contiguous_strides(whole);
        Self {
            sizes: sizes.into(),
            strides: strides[whole.len() - sizes.len()..].into(),
            start: corner
                .iter()
                .zip(&strides)
                .map(|(index, stride)| index * stride)
                .sum(),
        }
    }

    /// Returns the box of `sizes`, where dimension `i` of the other vector follows dimension
    /// `projection[i]` of the box. Along any other dimension of the box, one lane repeats.
    pub(crate) fn projected(sizes: &[i64], projection: &[usize]) -> Self {
        let mut strides = Sizes::from_elem(0, sizes.len());
        let mut stride = 1;
        for &dimension in projection.iter().rev() {
            strides[dimension] = stride;
            stride *= sizes[dimension];
        }
        Self {
            sizes: sizes.into(),
            strides,
            start: 0,
        }
    }

    /// Returns the lane of the other vector that `lane` of the box stands for.
    pub(crate) fn at(&self, lane: usize) -> usize {
        let mut rest = lane as i64;
        let mut position = self.start;
        for (&size, &stride) in self.sizes.iter().zip(&self.strides).rev() {
            position += rest % size * stride;
            rest /= size;
        }
        position as usize
    }
}

/// Returns the indices of `lane` in a vector of the shape `sizes`.
pub(crate) fn indices_of(lane: usize, sizes: &[i64]) -> Sizes {
    let mut indices = Sizes::from_slice(sizes);
    let mut rest = lane as i64;
    for index in indices.iter_mut().rev() {
        let size = *index;
        *index = rest % size;
        rest /= size;
    }
    indices
}

/// How an op arranges the lanes of its operands.
pub(crate) enum Movement {
    /// The lanes of the only operand, in their order.
    Same,
    /// A box of lanes of the first operand.
    Strided(Strided),
    /// The second operand, which has the shape `whole`, with the first in the box of `sizes` at `corner`.
    Overlay {
        whole: Sizes,
        corner: Sizes,
        sizes: Sizes,
    },
    /// The rows of `length` lanes that `mask` picks, of which the first operand has `first_count`.
    Rows {
        mask: &'static [i64],
        first_count: i64,
        length: usize,
    },
    /// A lane of each of two operands in turn.
    Alternating,
    /// The even lanes of the only operand, of which there are `half`, and then the odd ones.
    Unzipped { half: usize },
    /// Each operand, which is a scalar.
    Scalars,
    /// Poison in every lane.
    Poison,
}

/// Returns the sizes of a vector where scalable dimensions have the factor `scale`.
pub(crate) fn scaled_sizes(ty: Type, scale: i64) -> Sizes {
    let scaled = |dim: Dim| dim.size * if dim.is_scalable { scale } else { 1 };
    dims(ty).into_iter().map(scaled).collect()
}

/// Returns the lane at which `part` starts in a scalable vector. `pos` is scaled if the part is.
fn scaled_start(pos: i64, part: Type, scale: i64) -> i64 {
    if is_scalable(part) {
        pos.saturating_mul(scale)
    } else {
        pos
    }
}

pub(crate) fn lane_count(sizes: &[i64]) -> usize {
    sizes.iter().product::<i64>() as usize
}

/// Why an op has no movement.
#[derive(Debug)]
pub(crate) enum NoMovement {
    /// The op does more than move lanes, or its types are ones that MLIR accepts but gives no meaning.
    Unknown,
    /// An index is out of bounds.
    OutOfBounds,
}

impl Movement {
    /// Returns the movement of `op`. `position` is that of an extraction or an insertion.
    pub(crate) fn of(ir: &Ir, op: Op, scale: i64, position: &[i64]) -> Result<Self, NoMovement> {
        let operand_sizes = |operand| scaled_sizes(op.operand(ir, operand).ty(ir), scale);
        let result_sizes = || scaled_sizes(op.result(ir, 0).ty(ir), scale);

        if op.is::<Extract>(ir) {
            let whole = operand_sizes(0);
            Self::part(&whole, position, &whole[position.len()..], Self::window)
        } else if op.is::<Insert>(ir) {
            let whole = operand_sizes(1);
            if operand_sizes(0)[..] != whole[position.len()..] {
                return Err(NoMovement::Unknown);
            }
            Self::part(&whole, position, &whole[position.len()..], Self::overlay)
        } else if op.is::<Broadcast>(ir) {
            Ok(Self::broadcast(&operand_sizes(0), &result_sizes()))
        } else if op.is::<ShapeCast>(ir) || op.is::<ToElements>(ir) {
            Ok(Self::Same)
        } else if let Some(transpose) = op.cast::<Transpose>(ir) {
            Self::transpose(
                &operand_sizes(0),
                transpose.permutation(ir).0,
                &result_sizes(),
            )
        } else if let Some(slice) = op.cast::<ExtractStridedSlice>(ir) {
            Ok(Self::window(
                &operand_sizes(0),
                &slice.corner(ir),
                &result_sizes(),
            ))
        } else if let Some(slice) = op.cast::<InsertStridedSlice>(ir) {
            Ok(Self::overlay(
                &operand_sizes(1),
                &slice.offsets(ir).0,
                &operand_sizes(0),
            ))
        } else if let Some(extract) = op.cast::<ScalableExtract>(ir) {
            let start = scaled_start(extract.pos(ir), extract.output(ir).ty(ir), scale);
            Self::run(&operand_sizes(0), start, &result_sizes(), Self::window)
        } else if let Some(insert) = op.cast::<ScalableInsert>(ir) {
            let start = scaled_start(insert.pos(ir), insert.value(ir).ty(ir), scale);
            Self::run(&operand_sizes(1), start, &operand_sizes(0), Self::overlay)
        } else if let Some(shuffle) = op.cast::<Shuffle>(ir) {
            Ok(Self::Rows {
                mask: shuffle.mask(ir).0,
                first_count: row_count(shuffle.first(ir).ty(ir)),
                length: lane_count(&result_sizes()[1..]),
            })
        } else if op.is::<Interleave>(ir) {
            Ok(Self::Alternating)
        } else if op.is::<Deinterleave>(ir) {
            let half = lane_count(&result_sizes());
            Ok(Self::Unzipped { half })
        } else if op.is::<FromElements>(ir) {
            Ok(Self::Scalars)
        } else {
            Err(NoMovement::Unknown)
        }
    }

    fn window(whole: &[i64], corner: &[i64], sizes: &[i64]) -> Self {
        Self::Strided(Strided::window(whole, corner, sizes))
    }

    fn overlay(whole: &[i64], corner: &[i64], sizes: &[i64]) -> Self {
        let mut corner = Sizes::from_slice(corner);
        corner.resize(whole.len(), 0);
        let mut padded = Sizes::from_elem(1, whole.len() - sizes.len());
        padded.extend_from_slice(sizes);
        Self::Overlay {
            whole: whole.into(),
            corner,
            sizes: padded,
        }
    }

    /// Checks a position in `whole`, and returns what `make` makes of the part there.
    fn part(
        whole: &[i64],
        position: &[i64],
        sizes: &[i64],
        make: Maker,
    ) -> Result<Self, NoMovement> {
        let mut pairs = position.iter().zip(whole);
        if position.contains(&POISON_INDEX) {
            Ok(Self::Poison)
        } else if pairs.all(|(&index, &size)| is_within(index, size)) {
            Ok(make(whole, position, sizes))
        } else {
            Err(NoMovement::OutOfBounds)
        }
    }

    /// Checks adjacent lanes of the row `whole`, and returns what `make` makes of them.
    fn run(whole: &[i64], start: i64, sizes: &[i64], make: Maker) -> Result<Self, NoMovement> {
        if (0..=whole[0] - sizes[0]).contains(&start) {
            Ok(make(whole, &[start], sizes))
        } else {
            Err(NoMovement::OutOfBounds)
        }
    }

    fn broadcast(from: &[i64], to: &[i64]) -> Self {
        let leading = to.len() - from.len();
        let is_kept = |dimension: &usize| from[dimension - leading] == to[*dimension];
        let kept: SmallVec<[usize; 4]> = (leading..to.len()).filter(is_kept).collect();
        Self::Strided(Strided::projected(to, &kept))
    }

    fn transpose(from: &[i64], permutation: &[i64], to: &[i64]) -> Result<Self, NoMovement> {
        let mut projection = SmallVec::<[usize; 4]>::from_elem(0, from.len());
        for (position, &dimension) in permutation.iter().enumerate() {
            if from[dimension as usize] != to[position] {
                return Err(NoMovement::Unknown);
            }
            projection[dimension as usize] = position;
        }
        Ok(Self::Strided(Strided::projected(to, &projection)))
    }

    /// Returns the source of `lane`, or `None` if that lane is poison.
    pub(crate) fn pick(&self, lane: usize) -> Option<Pick> {
        let from = |operand, lane| Some(Pick { operand, lane });
        match self {
            Self::Same => from(0, lane),
            Self::Strided(strided) => from(0, strided.at(lane)),
            Self::Overlay {
                whole,
                corner,
                sizes,
            } => {
                let mut inner = 0;
                for (dimension, index) in indices_of(lane, whole).into_iter().enumerate() {
                    let index = index - corner[dimension];
                    if !is_within(index, sizes[dimension]) {
                        return from(1, lane);
                    }
                    inner = inner * sizes[dimension] + index;
                }
                from(0, inner as usize)
            }
            Self::Rows {
                mask,
                first_count,
                length,
            } => {
                let in_row = |row: i64| row as usize * length + lane % length;
                match mask[lane / length] {
                    POISON_INDEX => None,
                    row if row < *first_count => from(0, in_row(row)),
                    row => from(1, in_row(row - first_count)),
                }
            }
            Self::Alternating => from(lane % 2, lane / 2),
            Self::Unzipped { half } => from(0, lane % half * 2 + lane / half),
            Self::Scalars => from(lane, 0),
            Self::Poison => None,
        }
    }
}

/// Makes a movement of the shape of a vector, a corner in it, and the shape of a part.
type Maker = fn(&[i64], &[i64], &[i64]) -> Movement;

/// Returns the position of an extraction or an insertion. Any other op has an empty one.
pub(crate) fn position_of(ir: &Ir, op: Op) -> Vec<Term> {
    if op.is::<Extract>(ir) {
        Extract::POSITION.terms(ir, op)
    } else if op.is::<Insert>(ir) {
        Insert::POSITION.terms(ir, op)
    } else {
        Vec::new()
    }
}
