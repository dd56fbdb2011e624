//! Ops that combine the elements of one vector.

use hir_arith::FastMath;
use hir_core::attr::I64Array;
use hir_core::prelude::*;

use crate::CombiningKind;
use crate::shape::{Dims, Lanes, dims, is_within, scalar, sizes, vector_or_scalar};
use crate::verify::{verify_kind, verify_type};

/// Combines the accumulator, if there is one, with each element of a row in turn.
#[op(
    name = "vector.reduction",
    traits(Pure),
    implements(Verify),
    format = "$kind `,` $source (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($source) `into` type($output)"
)]
pub struct Reduction {
    kind: Property<CombiningKind>,
    source: Operand<AnyVector>,
    #[same_type(output)]
    acc: Option<Operand>,
    #[default]
    fastmath: Property<FastMath>,
    output: OpResult,
}

impl Verify for Reduction {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = self.source(ir).ty(ir);
        ensure!(
            ir,
            self,
            sizes(source).len() <= 1,
            "reduces at most one dimension, so it cannot take {source}"
        );
        verify_type(ir, *self, "result", self.output(ir), scalar(source))?;
        verify_kind(ir, *self, self.kind(ir), self.output(ir))
    }
}

/// Combines the accumulator with the elements along some dimensions.
#[op(
    name = "vector.multi_reduction",
    traits(Pure),
    implements(Verify),
    format = "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($output)"
)]
pub struct MultiReduction {
    kind: Property<CombiningKind>,
    source: Operand<Lanes>,
    #[same_type(output)]
    acc: Operand,
    reduction_dims: Property<I64Array<'static>>,
    output: OpResult,
}

impl MultiReduction {
    /// Returns the dimensions of the source that the result has too.
    pub(crate) fn kept_dimensions(self, ir: &Ir) -> SmallVec<[usize; 4]> {
        let I64Array(reduced) = self.reduction_dims(ir);
        let all = 0..sizes(self.source(ir).ty(ir)).len();
        all.filter(|&dimension| !reduced.contains(&(dimension as i64)))
            .collect()
    }
}

impl Verify for MultiReduction {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = self.source(ir).ty(ir);
        let all = dims(source);
        let kept: Dims = self
            .kept_dimensions(ir)
            .iter()
            .map(|&dimension| all[dimension])
            .collect();
        verify_type(
            ir,
            *self,
            "result",
            self.output(ir),
            vector_or_scalar(&kept, scalar(source)),
        )
    }
}

/// Gives the running combination of the elements along one dimension, and the last slice of that.
/// An exclusive scan starts from the initial value, and an inclusive one from the first element.
#[op(
    name = "vector.scan",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)"
)]
pub struct Scan {
    kind: Property<CombiningKind>,
    source: Operand<Lanes>,
    initial_value: Operand<AnyVector>,
    reduction_dim: Property<i64>,
    inclusive: Property<bool>,
    #[same_type(source)]
    dest: OpResult,
    #[same_type(initial_value)]
    accumulated_value: OpResult,
}

impl Verify for Scan {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = self.source(ir).ty(ir);
        let dimension = self.reduction_dim(ir);
        let mut others = sizes(source).to_vec();
        ensure!(
            ir,
            self,
            is_within(dimension, others.len() as i64),
            "cannot scan dimension #{dimension} of {source}"
        );
        others.remove(dimension as usize);
        ensure!(
            ir,
            self,
            others == sizes(self.initial_value(ir).ty(ir)),
            "needs an initial value of the shape {others:?}"
        );
        verify_kind(ir, *self, self.kind(ir), self.source(ir))
    }
}

impl NameResults for Scan {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.dest(ir), format_args!("dest"));
        name(
            self.accumulated_value(ir),
            format_args!("accumulated_value"),
        );
    }
}
