//! Whether a test of overlap could let anything leave a nest. This costs much less than trying it on a copy.

use hashbrown::HashMap;
use hir_analysis::{Aliases, MemoryReference, Place};
use hir_core::interfaces::Loop;
use hir_core::{Ir, Op};

use super::{Depths, Footprint, LicmConfig};
use crate::loops_innermost_first;

/// Whether some op could leave a loop of `nest`, but only if overlap is assumed away.
pub(crate) fn would_rely_on_assumptions(ir: &Ir, nest: Loop, aliases: &mut Aliases<'_>) -> bool {
    let mut depths = Depths::default();
    let mut footprints = HashMap::new();
    loops_innermost_first(ir, *nest).into_iter().any(|looping| {
        let footprint = Footprint::of(ir, *looping, aliases, &footprints);
        let shape = looping.shape(ir);
        let depth = depths.of(ir, shape.stages[0].region);
        let mut queries = LicmConfig::default().clobber_query_cap;
        let mut fed = |op: Op| depths.is_fed_from_outside(ir, op, depth);
        let steady_loops: Vec<_> = footprint
            .inner_loops
            .iter()
            .copied()
            .filter(|&inner| fed(inner))
            .collect();
        let mut is_steady = |reference: &MemoryReference| {
            let is_near = || {
                reference
                    .op
                    .ancestors(ir)
                    .take(2)
                    .any(|outer| outer == *looping)
            };
            let mut is_outside = |value| depths.is_outside(ir, value, depth);
            let has_fixed_place = match reference.place {
                Place::Cell(cell) => {
                    let access = cell.access(ir);
                    is_outside(access.memref) && access.operands.into_iter().all(is_outside)
                }
                _ => reference.op.operands(ir).all(is_outside),
            };
            has_fixed_place && is_near()
                || steady_loops
                    .iter()
                    .any(|inner| inner.contains(ir, reference.op))
        };
        let found = footprint
            .references()
            .iter()
            .filter(|reference| is_steady(reference))
            .any(|reference| {
                let is_same = |aliases: &mut Aliases<'_>, other: &MemoryReference| match (
                    reference.place,
                    other.place,
                ) {
                    (Place::Cell(own), Place::Cell(other)) => {
                        shape.can_carry() && aliases.must_alias(ir, own, other)
                    }
                    _ => false,
                };
                aliases.retract_to(0);
                footprint
                    .conflict(ir, reference, aliases, &mut queries, &is_same)
                    .is_none()
                    && !aliases.assumptions().is_empty()
            });
        footprints.insert(*looping, footprint);
        found
    })
}
