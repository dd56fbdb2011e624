//! Tests once whether memrefs overlap, and moves code out of loops for when they do not.
//!
//! ```text
//! nest   =>   if disjoint(a, b) { nest, with code moved } else { nest }
//! ```
//!
//! Code motion and the reuse of loads run on a copy of the nest, and assume away any overlap that a test could
//! rule out. The test then covers just the pairs that they relied on. If it would cost more than the copy saves,
//! the copy is dropped.

use hashbrown::HashMap;
use hir_analysis::{Aliases, CallEffects, Ranges, find_convergent};
use hir_core::diagnostic::counted;
use hir_core::interfaces::{AddressOps, Loop};
use hir_core::limits::recurse;
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Region, Result, Term, Value};
use hir_pass::{Pass, PassContext, Snapshot};

use crate::budget::{Budget, OverBudget};
use crate::guard::{self, NoGuard};
use crate::licm::{self, LicmConfig};
use crate::selection::Selection;
use crate::{remark_at, reuse, uses_later_values};

/// How often a loop is taken to run, unless it is known to run less.
const USUAL_TRIPS: u64 = 64;
/// About how many ops it takes to test one pair.
const TEST_OPS: f64 = 12.0;

hir_pass::define! {
    /// Copies a loop nest behind a test that its memrefs do not overlap, where that lets code leave a loop.
    pub struct LoopVersioning = "loop-versioning" {
        /// The most pairs of memrefs that one test may compare.
        max_pairs: usize = 16,
    }
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the test would cost more than it saves")]
    NoGain,
    #[error("it would take comparing {} of memrefs", counted(*.0, "pair"))]
    TooManyPairs(usize),
    #[error("it holds an op that may be a barrier, which may not be copied under a new condition")]
    Convergent,
    #[error(transparent)]
    NoGuard(#[from] NoGuard),
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

impl Pass for LoopVersioning {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut pending = outermost_loops(ir, ir.root());
        while let Some(nest) = pending.pop() {
            if !context.wants_remarks() && Budget::of(context, ir).price(ir, *nest, 1).is_err() {
                continue;
            }
            let mut aliases = Aliases::new(context.snapshot().get());
            aliases.assume_tested_before(*nest);
            if !licm::would_rely_on_assumptions(ir, nest, &mut aliases)
                && !reuse::would_rely_on_assumptions(ir, nest, &mut aliases)
            {
                continue;
            }
            let remark = remark_at(nest.location(ir));
            if let Err(refusal) = self.version(ir, nest, context) {
                context.declined(|| remark(format!("this loop is not versioned: {refusal}")));
            }
        }
        Ok(())
    }
}

/// The loops inside `op` that lie in no other such loop, last first.
fn outermost_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let mut found = Vec::new();
    let mut walk = op.walk(ir);
    walk.next();
    while let Some(inner) = walk.next() {
        if let Some(looping) = inner.interface::<Loop>(ir) {
            walk.skip_contents();
            if !uses_later_values(ir, inner) {
                found.push(looping);
            }
        }
    }
    found.reverse();
    found
}

impl LoopVersioning {
    fn version(
        &self,
        ir: &mut Ir,
        nest: Loop,
        context: &mut PassContext<'_>,
    ) -> Result<(), Refusal> {
        let address = guard::require_dialects(ir).and(
            ir.context()
                .service::<AddressOps>()
                .copied()
                .ok_or(NoGuard::NoDialect),
        )?;
        if find_convergent(ir, *nest, context.snapshot().get()).is_some() {
            return Err(Refusal::Convergent);
        }
        // A copy that is dropped still counts, which bounds the time and the memory that go into trying.
        Budget::of(context, ir).spend(ir, *nest, 1)?;
        let undecided = Arithmetic::before(ir, *nest).value(Term::boolean(true));
        let choice = guard::enclose(ir, *nest, undecided, |builder: &mut Builder<'_>| {
            builder
                .clone_op(*nest, &mut Mapping::new())
                .results(builder)
                .to_vec()
        });
        let mut aliases = Aliases::new(context.snapshot().get());
        aliases.assume_tested_before(choice);
        let mut trial = context.tentative();
        LicmConfig::default().move_code(ir, *nest, &mut aliases, &mut trial);
        reuse::reuse_loads(ir, *nest, &mut aliases, &mut trial);
        let mut pairs = aliases.assumptions().to_vec();
        pairs.sort_unstable();
        pairs.dedup();
        let [fast, slow] =
            [0, 1].map(|arm| estimated_ops(ir, choice.region(ir, arm), &mut aliases.ranges));
        if pairs.is_empty()
            || pairs.len() > self.max_pairs
            || slow - fast < TEST_OPS * pairs.len() as f64
        {
            if let Some(choice) = Selection::of(ir, choice) {
                choice.replace_with(ir, choice.0.region(ir, 1));
            }
            if let Some(constant) = undecided.defining_op(ir) {
                constant.erase(ir);
            }
            return Err(if pairs.len() > self.max_pairs {
                Refusal::TooManyPairs(pairs.len())
            } else {
                Refusal::NoGain
            });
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
        let mut build = Arithmetic::before(ir, choice);
        let are_apart = are_apart(&mut build, address, &pairs);
        let are_apart = build.value(are_apart);
        if let Some(constant) = undecided.defining_op(ir) {
            constant.replace_with(ir, &[are_apart]);
        }
        Ok(())
    }
}

/// About how many ops one run of `region` takes, if it goes into every branch.
fn estimated_ops(ir: &Ir, region: Region, ranges: &mut Ranges) -> f64 {
    let estimate = |op: Op| {
        let trips = op.interface(ir).map_or(1, |looping| {
            ranges
                .most_trips(ir, looping)
                .map_or(USUAL_TRIPS, |trips| trips.min(USUAL_TRIPS))
        });
        let inside: f64 = op
            .regions(ir)
            .map(|inner| recurse(|| estimated_ops(ir, inner, ranges)))
            .sum();
        f64::from(op.schema(ir).cost().min(1)) + trips as f64 * inside
    };
    region.ops(ir).map(estimate).sum()
}

fn are_apart(build: &mut Arithmetic<'_>, address: AddressOps, pairs: &[[Value; 2]]) -> Term {
    let mut extents = HashMap::new();
    pairs.iter().fold(Term::boolean(true), |all, pair| {
        let [first, second] = pair.map(|memref| {
            *extents
                .entry(memref)
                .or_insert_with(|| (address.extent)(build, memref))
        });
        let is_before = build.compare(Predicate::Ule, first[1], second[0]);
        let is_after = build.compare(Predicate::Ule, second[1], first[0]);
        let is_apart = build.binary(IntOp::Or, is_before, is_after);
        build.binary(IntOp::And, all, is_apart)
    })
}
