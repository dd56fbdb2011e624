//! `--scf-forall-to-for` and `--scf-forall-to-parallel`.

use hir_core::prelude::*;
use hir_core::{Arithmetic, AttrValue};
use hir_pass::{Pass, PassContext};

use super::require_arithmetic;
use super::to_branches::to_nest;
use crate::{Forall, Parallel, Reduce};

hir_pass::define! {
    /// Replaces each `scf.forall` with a nest of `scf.for`. It fails on one that shares tensors.
    pub struct ScfForallToFor = "scf-forall-to-for" {}
}

impl Pass for ScfForallToFor {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        for looping in convertible_loops(ir)? {
            to_nest(ir, looping.as_loop(ir));
            looping.erase(ir);
        }
        Ok(())
    }
}

hir_pass::define! {
    /// Replaces each `scf.forall` with an `scf.parallel`. It fails on one that shares tensors.
    pub struct ScfForallToParallel = "scf-forall-to-parallel" {}
}

impl Pass for ScfForallToParallel {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        for looping in convertible_loops(ir)? {
            if has_parallel_form(ir, looping) {
                to_parallel(ir, looping);
            } else {
                to_nest(ir, looping.as_loop(ir));
            }
            looping.erase(ir);
        }
        Ok(())
    }
}

/// Whether an `scf.parallel` with these ranges verifies: it needs a counter, and positive steps.
fn has_parallel_form(ir: &Ir, looping: Forall) -> bool {
    let [_, _, steps] = Forall::RANGES;
    let steps = steps.terms(ir, *looping);
    let may_be_positive = |step: &Term| step.constant_i64(ir).is_none_or(|step| step > 0);
    !steps.is_empty() && steps.iter().all(may_be_positive)
}

/// Returns every `scf.forall`, or an error for the first that cannot be converted.
fn convertible_loops(ir: &Ir) -> Result<Vec<Forall>> {
    let loops: Vec<Forall> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
    for &looping in &loops {
        require_arithmetic(ir, *looping)?;
        ensure!(
            ir,
            looping,
            looping.shared(ir).is_empty(),
            "cannot be converted while it shares tensors"
        );
    }
    Ok(loops)
}

/// Moves the body of `looping` into a new `scf.parallel` before it.
fn to_parallel(ir: &mut Ir, looping: Forall) {
    let build = &mut Arithmetic::before(ir, *looping);
    let [starts, bounds, steps] = Forall::RANGES.map(|list| {
        let terms = list.terms(build, *looping);
        terms
            .into_iter()
            .map(|term| build.value(term))
            .collect::<Vec<_>>()
    });
    let converted = Parallel::build(build.builder(), &starts, &bounds, &steps, &[]);
    converted.inherit_attributes(ir, *looping);
    if let Some(mapping) = looping.mapping(ir) {
        converted.set_attribute(ir, "mapping", Some(mapping.to_attr()));
    }

    let body = converted.body(ir).block(ir);
    let counters = converted.counters(ir).to_vec();
    looping.body(ir).terminator(ir).erase(ir);
    looping
        .body(ir)
        .block(ir)
        .inline_at(ir, Position::End(body), &counters);
    Reduce::build(&mut Builder::at_end(ir, body), &[], 0);
}
