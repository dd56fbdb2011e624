//! Loop versioning: tests once whether memrefs overlap, and optimizes a copy of the loop nest for
//! the case in which they do not.
//!
//! ```text
//! nest   =>   if disjoint(a, b) { nest, with code moved } else { nest }
//! ```
//!
//! Code motion and load reuse run on one version of the nest, and assume away any overlap that a
//! run-time test could rule out. The test then covers just the pairs of memrefs that they relied
//! on. If the test would cost more than it saves, the optimized version is dropped.

use hashbrown::HashMap;
use hir_analysis::{Aliases, CallEffects, Ranges, find_convergent};
use hir_core::builders::{AddressOps, Extent};
use hir_core::diagnostic::counted;
use hir_core::interfaces::Loop;
use hir_core::limits::recurse;
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Ir, Mapping, Op, Region, Result, Term, Value};
use hir_edit::CannotBuild;
use hir_pass::{Pass, PassContext, Snapshot};

use crate::budget::{Budget, OverBudget};
use crate::licm::{self, LicmConfig};
use crate::loop_order::outermost_loops;
use crate::selection::Selection;
use crate::{remark_at, reuse};

/// The trip count that is assumed for a loop, unless the loop is known to be shorter.
const ASSUMED_TRIPS: u64 = 64;
/// The approximate number of ops that it takes to test one pair of memrefs.
const TEST_OPS_PER_PAIR: f64 = 12.0;

/// The region of the new conditional that holds the optimized nest.
const FAST_ARM: usize = 0;
/// The region of the new conditional that holds the unchanged nest.
const SLOW_ARM: usize = 1;

hir_pass::define! {
    /// Copies a loop nest behind a test that its memrefs do not overlap, where that lets code leave
    /// a loop.
    pub struct LoopVersioning = "loop-versioning" {
        /// The most pairs of memrefs that one test may compare.
        max_pairs: usize = 16,
    }
}

/// Why a nest is not versioned.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the test would cost more than it saves")]
    NoGain,
    #[error("it would take comparing {} of memrefs", counted(*.0, "pair"))]
    TooManyPairs(usize),
    #[error("it holds an op that may be a barrier, which may not be copied under a new condition")]
    Convergent,
    #[error(transparent)]
    CannotBuild(#[from] CannotBuild),
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

impl Pass for LoopVersioning {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        licm::rotate_endless_loops(ir, context);
        let tensor_storage = licm::LazyTensorStorage::default();
        let mut aliases = Aliases::new(context.snapshot().get());
        for nest in outermost_loops(ir, ir.root()) {
            // A nest that is too large to copy is worth analysing only to explain the refusal.
            if !context.wants_remarks() && Budget::of(context, ir).price(ir, *nest, 1).is_err() {
                continue;
            }
            if !may_benefit(ir, nest, &mut aliases) {
                continue;
            }

            let remark = remark_at(nest.location(ir));
            if let Err(refusal) = self.version(ir, nest, &mut aliases, &tensor_storage, context) {
                context.declined(|| remark(format!("this loop is not versioned: {refusal}")));
            }
        }
        Ok(())
    }
}

/// Whether a test of overlap might enable code motion or load reuse in `nest`.
fn may_benefit(ir: &Ir, nest: Loop, aliases: &mut Aliases<'_>) -> bool {
    aliases.start_afresh();
    aliases.assume_tested_before(*nest);
    licm::would_rely_on_assumptions(ir, nest, aliases)
        || reuse::would_rely_on_assumptions(ir, nest, aliases)
}

impl LoopVersioning {
    /// Copies `nest` and optimizes one version. Keeps both only if that pays for the test.
    fn version<'m>(
        &self,
        ir: &mut Ir,
        nest: Loop,
        aliases: &mut Aliases<'m>,
        tensor_storage: &'m licm::LazyTensorStorage,
        context: &mut PassContext<'_>,
    ) -> Result<(), Refusal> {
        hir_edit::require_branches(ir, *nest)?;
        if find_convergent(ir, *nest, context.snapshot().get()).is_some() {
            return Err(Refusal::Convergent);
        }
        // A dropped copy still counts, which bounds the time and the memory spent on trials.
        Budget::of(context, ir).spend(ir, *nest, 1)?;

        // A constant stands in for the test until the pairs to compare are known.
        let dummy_test = Arithmetic::before(ir, *nest).value(Term::boolean(true));
        let choice = hir_edit::enclose_with_copy(ir, *nest, dummy_test, &mut Mapping::new());

        aliases.start_afresh();
        aliases.assume_tested_before(choice);
        let mut trial = context.tentative();
        LicmConfig::default().move_code(ir, *nest, aliases, tensor_storage, &mut trial);
        reuse::reuse_loads(ir, *nest, aliases, &mut trial);

        let mut pairs = aliases.assumptions().to_vec();
        pairs.sort_unstable();
        pairs.dedup();
        if let Err(refusal) = self.check_gain(ir, choice, pairs.len(), &mut aliases.ranges) {
            keep_only_slow_arm(ir, choice, dummy_test);
            return Err(refusal);
        }

        context.did("nests versioned", || {
            choice.remark(
                ir,
                format_args!(
                    "copied this loop for when its memrefs do not overlap, testing {}",
                    counted(pairs.len(), "pair")
                ),
            )
        });
        context.adopt(trial);

        let boolean = dummy_test.ty(ir);
        let mut build = Arithmetic::before(ir, choice);
        let test = build_disjointness_test(&mut build, &pairs);
        let test = build.value_as(test, boolean);
        if let Some(constant) = dummy_test.defining_op(ir) {
            constant.replace_with(ir, &[test]);
        }
        Ok(())
    }

    /// Checks that the fast arm of `choice` saves enough to pay for testing `pair_count` pairs.
    fn check_gain(
        &self,
        ir: &Ir,
        choice: Op,
        pair_count: usize,
        ranges: &mut Ranges,
    ) -> Result<(), Refusal> {
        if pair_count > self.max_pairs {
            return Err(Refusal::TooManyPairs(pair_count));
        }

        let fast_ops = estimated_ops(ir, choice.region(ir, FAST_ARM), ranges);
        let slow_ops = estimated_ops(ir, choice.region(ir, SLOW_ARM), ranges);
        let test_ops = TEST_OPS_PER_PAIR * pair_count as f64;
        if pair_count == 0 || slow_ops - fast_ops < test_ops {
            return Err(Refusal::NoGain);
        }
        Ok(())
    }
}

/// Undoes a trial: replaces `choice` with the unchanged nest, and erases its condition.
fn keep_only_slow_arm(ir: &mut Ir, choice: Op, dummy_test: Value) {
    if let Some(selection) = Selection::of(ir, choice) {
        selection.replace_with(ir, choice.region(ir, SLOW_ARM));
    }
    if let Some(constant) = dummy_test.defining_op(ir) {
        constant.erase(ir);
    }
}

/// Estimates how many ops one run of `region` executes, if it takes every branch.
fn estimated_ops(ir: &Ir, region: Region, ranges: &mut Ranges) -> f64 {
    let estimate = |op: Op| {
        let trips = match op.interface::<Loop>(ir) {
            Some(looping) => ranges
                .most_trips(ir, looping)
                .map_or(ASSUMED_TRIPS, |trips| trips.min(ASSUMED_TRIPS)),
            None => 1,
        };
        let nested_ops: f64 = op
            .regions(ir)
            .map(|inner| recurse(|| estimated_ops(ir, inner, ranges)))
            .sum();
        let own_ops = f64::from(op.schema(ir).cost().min(1));
        own_ops + trips as f64 * nested_ops
    };
    region.ops(ir).map(estimate).sum()
}

/// Builds the condition that the two memrefs of every pair occupy disjoint ranges of addresses.
pub(crate) fn build_disjointness_test(build: &mut Arithmetic<'_>, pairs: &[[Value; 2]]) -> Term {
    let mut extents = HashMap::new();
    let mut extent_of = |build: &mut Arithmetic<'_>, memref: Value| {
        let ops = build
            .context()
            .builder::<AddressOps>(memref.ty(build), None);
        let ops =
            ops.expect("overlap is assumed away only between references that can be measured");
        *extents
            .entry(memref)
            .or_insert_with(|| (ops.extent)(build, memref))
    };

    let mut all_disjoint = Term::boolean(true);
    for &[first, second] in pairs {
        let first: Extent = extent_of(build, first);
        let second = extent_of(build, second);
        let is_before = build.compare(Predicate::Ule, first.end, second.start);
        let is_after = build.compare(Predicate::Ule, second.end, first.start);
        let is_disjoint = build.binary(IntOp::Or, is_before, is_after);
        all_disjoint = build.binary(IntOp::And, all_disjoint, is_disjoint);
    }
    all_disjoint
}
