//! The reasons why a nest is not reordered. Each is shown to users as a remark.

use hir_analysis::nest::{CannotLift, Dependence};
use hir_core::{Diagnostic, Ir, Op};
use hir_edit::CannotBuild;

use crate::remark::{suggest_description, with_obstacle};

/// Why a nest is left as it is. An `Op` in a variant is the obstacle.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The loops cannot be read as a nest.
    #[error(transparent)]
    CannotLift(#[from] CannotLift),
    /// The new order would reverse a dependence.
    #[error("it would reverse this {0}")]
    Dependence(Dependence),
    /// A scalar ties the iterations or the statements of a loop together.
    #[error("a value is passed from one part of the loop to another, and has no cell to wait in")]
    Scalar(Op),
    /// The analysis has reached its bound on the work.
    #[error("its dependences take too long to analyse")]
    TooHard,
    /// The transformation needs a loop that the nest lacks.
    #[error("it has no such loop")]
    NoSuchLoop,
    /// Each loop's body is one statement.
    #[error("no loop has two parts that share no value")]
    Indivisible,
    /// A loop starts at the greatest of several values, or has several bounds that vary.
    #[error("the range of a loop has too irregular a shape")]
    IrregularRange(Op),
    /// Two loops have different ranges.
    #[error("the loops have different ranges")]
    DifferentRanges(Op),
    /// A tile size, an unrolling factor or a skewing factor is out of range.
    #[error("a size or a factor must be from {least} to {greatest}")]
    BadFactor {
        /// The least that is allowed.
        least: i64,
        /// The greatest that is allowed.
        greatest: i64,
    },
    /// The nest would have too many ops.
    #[error("it would grow to more than {0} ops")]
    TooLarge(usize),
    /// A bound or a subscript could wrap, whatever is tested before the nest.
    #[error("a bound or a subscript may wrap around")]
    MayWrap,
    /// The test before the nest would branch on a value that may be poison.
    #[error(
        "it depends on a value that may be poison where the nest would not have used it; an argument marked 'llvm.noundef' never is"
    )]
    MayBePoison,
    /// The new affine loops would use a value that may not be an operand of theirs.
    #[error("it mixes affine loops with values that no affine map may use")]
    NotAffine,
    /// The counters and parameters are of several dialects.
    #[error("no dialect can convert between the types of its counters and bounds")]
    MixedTypes,
    /// A builder is missing.
    #[error(transparent)]
    CannotBuild(#[from] CannotBuild),
}

impl Refusal {
    /// Returns the remark at `op` that `summary` is so for this reason.
    pub(crate) fn remark(&self, ir: &Ir, op: Op, summary: &str) -> Diagnostic {
        let remark = op.remark(ir, format_args!("{summary}: {self}"));
        let obstacle = match self {
            Self::Dependence(dependence) => return label_ends(ir, remark, dependence),
            Self::CannotLift(cause) => cause.obstacle(),
            Self::Scalar(op) | Self::IrregularRange(op) | Self::DifferentRanges(op) => Some(*op),
            _ => None,
        };
        match obstacle {
            Some(obstacle) if obstacle != op => with_obstacle(remark, ir, obstacle),
            Some(_) => suggest_description(remark, ir, op),
            _ => remark,
        }
    }
}

/// Makes `remark` point at the accesses of `dependence`.
pub(super) fn label_ends(ir: &Ir, remark: Diagnostic, dependence: &Dependence) -> Diagnostic {
    if dependence.source == dependence.target {
        return remark.label(dependence.source.location(ir), "from this access to itself");
    }
    remark
        .label(dependence.source.location(ir), "from this access")
        .label(dependence.target.location(ir), "to this one")
}
