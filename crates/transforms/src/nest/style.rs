//! Chooses the ops from which a reordered nest is built.
//!
//! Loops and indices are affine if the source's are, and otherwise come from the dialect that builds
//! them for the counter's type.

use hir_analysis::nest::Nest;
use hir_core::builders::CountedLoopOps;
use hir_core::interfaces::{AffineOps, Bound, Loop as LoopOp};
use hir_core::{Arithmetic, Ir, Type, Value};

use super::Refusal;
use super::precondition::used_parameters;

/// The ops that the new loops are made of.
#[derive(Clone, Copy)]
pub(super) enum LoopStyle {
    Affine(AffineOps),
    Counted(CountedLoopOps),
}

/// How a nest will be built.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub loops: LoopStyle,
    /// The type of every counter.
    pub ty: Type,
}

impl Style {
    /// Chooses the style for `nest`, as the source has it, and checks that all can be built.
    pub(super) fn of(ir: &Ir, nest: &Nest) -> Result<Self, Refusal> {
        let root = nest.roots[0];
        let source_loops = nest
            .roots
            .iter()
            .flat_map(|root| root.walk(ir))
            .filter_map(|op| op.interface::<LoopOp>(ir));
        let dimensions: Vec<_> = source_loops
            .flat_map(|looping| looping.dimensions(ir))
            .collect();
        let is_affine = dimensions
            .iter()
            .any(|dimension| matches!(dimension.start, Bound::Affine(_)));
        let ty = if is_affine {
            Type::INDEX
        } else {
            dimensions[0].ty
        };
        hir_edit::require_branches(ir, root)?;
        hir_edit::require_tests_of(ir, root, ty)?;

        let parameters = used_parameters(nest);
        let mut types = nest.obligations.iter().map(|obligation| obligation.ty);
        if !types.all(|other| Arithmetic::can_mix(ir, ty, other)) {
            return Err(Refusal::MixedTypes);
        }
        if !is_affine {
            let loops = LoopStyle::Counted(hir_edit::require(ir, root, ty)?);
            return Ok(Self { loops, ty });
        }

        let ops = *ir
            .context()
            .service::<AffineOps>()
            .ok_or(Refusal::NotAffine)?;
        // A value of the preamble is still inside the nest, and must be asked about where it is.
        let is_dimension = |value: Value| {
            let place = value
                .defining_op(ir)
                .filter(|op| nest.preamble.contains(op));
            (ops.is_dimension)(ir, value, place.unwrap_or(root))
        };
        if !parameters
            .iter()
            .all(|parameter| is_dimension(parameter.value))
        {
            return Err(Refusal::NotAffine);
        }
        Ok(Self {
            loops: LoopStyle::Affine(ops),
            ty,
        })
    }
}
