//! Writes out iterations of a counted loop, for unrolling in part and in full.

use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::interfaces::{AffineOps, AffineValue, Dimension, Loop};
use hir_core::number::IntOp;
use hir_core::{Arithmetic, Ir, Mapping, Term, Value, smallvec};
use hir_edit::{CounterArithmetic, copy_stages};

use super::chain::Skipping;

/// Builds copies of the body of a loop.
pub(super) struct BodyCopier<'a> {
    pub looping: Loop,
    pub counter: &'a Dimension,
    /// The value of the counter in the first copy.
    pub base: Term,
    /// Whether an iteration is skipped once the last loop-carried value says that the loop was left.
    pub skipping: Skipping,
}

impl BodyCopier<'_> {
    /// Builds `count` iterations, and returns the loop-carried values that the last passes on.
    pub(super) fn build_iterations(
        &self,
        build: &mut Arithmetic<'_>,
        count: u64,
        mut state: Vec<Value>,
    ) -> Vec<Value> {
        let stages = self.looping.shape(build).stages;
        for steps in 0..count {
            let mut mapping = Mapping::new();
            self.map_counter(build, steps, &mut mapping);
            state = match state.last() {
                Some(&was_left) if self.skipping == Skipping::AfterBreak && steps > 0 => {
                    let types: Vec<_> = state.iter().map(|value| value.ty(build)).collect();
                    let iteration =
                        hir_edit::branch(build.builder(), was_left, &types, |builder, was_left| {
                            if was_left {
                                state.clone()
                            } else {
                                copy_stages(builder, &stages, state.clone(), &mut mapping)
                            }
                        });
                    iteration.results(build).to_vec()
                }
                _ => copy_stages(build.builder(), &stages, state, &mut mapping),
            };
        }
        state
    }

    /// Builds the value of the counter after `steps` steps, if it is used, and adds it to `mapping`.
    pub(super) fn map_counter(
        &self,
        build: &mut Arithmetic<'_>,
        steps: u64,
        mapping: &mut Mapping,
    ) {
        let Some(variable) = self
            .counter
            .variable
            .filter(|variable| variable.is_used(build))
        else {
            return;
        };
        // A builder of its own keeps the search among the constants short.
        let build = &mut Arithmetic::new(build.builder());
        let distance = self.distance(build, steps);
        let value = if steps > 0
            && has_restricted_use(build, self.counter)
            && let Some(sum) = affine_add(build, self.base, distance)
        {
            sum
        } else {
            let sum = build.binary(self.counter.forward(), self.base, distance);
            build.value(sum)
        };
        mapping.insert(variable, value);
    }

    /// Builds the distance that the counter covers in `steps` steps.
    fn distance(&self, build: &mut Arithmetic<'_>, steps: u64) -> Term {
        let stride = build.stride(self.counter);
        let steps = Term::integer(self.counter.ty, steps as i64);
        build.binary(IntOp::Mul, stride, steps)
    }
}

/// Whether some user needs the counter to be an affine dimension or symbol.
pub(super) fn has_restricted_use(ir: &Ir, counter: &Dimension) -> bool {
    counter
        .variable
        .is_some_and(|variable| variable.has_restricted_use(ir))
}

/// Builds `base + distance` as an affine op, if `base` is a value and `distance` is a constant.
fn affine_add(build: &mut Arithmetic<'_>, base: Term, distance: Term) -> Option<Value> {
    let ops = *build.context().service::<AffineOps>()?;
    let base = base.as_value()?;
    let distance = distance.constant_i64(build)?;
    let map = AffineMap {
        dimensions: 1,
        symbols: 0,
        results: &[AffineExpr::dimension(0) + distance],
    }
    .interned();
    let sum = AffineValue {
        map,
        operands: smallvec![base],
    };
    Some((ops.apply)(build.builder(), &sum))
}
