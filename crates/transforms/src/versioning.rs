//! Tests once whether memrefs overlap, and moves code out of loops for when they do not.
//!
//!     nest   =>   if disjoint(a, b) { nest, with code moved } else { nest }
//!
//! Code motion runs on a copy of the nest and assumes away any overlap that a test could rule out. The
//! test then covers just the pairs that some move relied on.

use hashbrown::HashMap;
use hir_analysis::{Aliases, CallEffects};
use hir_core::diagnostic::counted;
use hir_core::interfaces::{AddressOps, Loop};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Result, Term, Value};
use hir_pass::{Pass, PassContext, Snapshot};

use crate::budget::{Budget, OverBudget};
use crate::guard::{self, NoGuard};
use crate::licm::{self, LicmConfig};
use crate::selection::Selection;

hir_pass::define! {
    /// Copies a loop nest behind a test that its memrefs do not overlap, where that lets code leave a loop.
    pub struct LoopVersioning = "loop-versioning" {
        /// The most pairs of memrefs that one test may compare.
        max_pairs: usize = 16,
    }
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("no code would leave it")]
    NothingMoves,
    #[error("it would take comparing {0} pairs of memrefs")]
    TooManyPairs(usize),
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
            let mut aliases = Aliases::new(context.snapshot().get());
            aliases.assume_tested_before(*nest);
            if !licm::would_rely_on_assumptions(ir, nest, &mut aliases) {
                continue;
            }
            if let Err(refusal) = self.version(ir, nest, context) {
                context.declined(|| nest.remark(ir, format_args!("this loop is not versioned: {refusal}")));
            }
        }
        Ok(())
    }
}

/// The loops inside `op` that lie in no other such loop, last first.
fn outermost_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let (mut found, mut walk) = (Vec::new(), op.walk(ir));
    walk.next();
    while let Some(inner) = walk.next() {
        found.extend(inner.interface::<Loop>(ir).inspect(|_| walk.skip_contents()));
    }
    found.reverse();
    found
}

impl LoopVersioning {
    fn version(&self, ir: &mut Ir, nest: Loop, context: &mut PassContext<'_>) -> Result<(), Refusal> {
        let address =
            guard::require_dialects(ir).and(ir.context().service::<AddressOps>().copied().ok_or(NoGuard::NoDialect))?;
        Budget::of(context, ir).spend(ir, *nest, 1)?;
        let undecided = Arithmetic::before(ir, *nest).value(Term::boolean(true));
        let choice = guard::enclose(ir, *nest, undecided, |builder: &mut Builder<'_>| {
            builder.clone_op(*nest, &mut Mapping::new()).results(builder).to_vec()
        });
        let mut aliases = Aliases::new(context.snapshot().get());
        aliases.assume_tested_before(choice);
        let mut trial = context.tentative();
        LicmConfig::default().move_code(ir, *nest, &mut aliases, &mut trial);
        let mut pairs = aliases.assumptions().map(std::mem::take).unwrap_or_default();
        pairs.sort_unstable();
        pairs.dedup();
        if pairs.is_empty() || pairs.len() > self.max_pairs {
            let refusal = if pairs.is_empty() { Refusal::NothingMoves } else { Refusal::TooManyPairs(pairs.len()) };
            context.declined(|| choice.remark(ir, format_args!("this loop is not versioned: {refusal}")));
            Selection::of(ir, choice).into_iter().for_each(|choice| choice.replace_with(ir, choice.0.region(ir, 1)));
            undecided.defining_op(ir).into_iter().for_each(|constant| constant.erase(ir));
            return Ok(());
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
        undecided.defining_op(ir).into_iter().for_each(|constant| constant.replace_with(ir, &[are_apart]));
        Ok(())
    }
}

fn are_apart(build: &mut Arithmetic<'_>, address: AddressOps, pairs: &[[Value; 2]]) -> Term {
    let mut extents = HashMap::new();
    pairs.iter().fold(Term::boolean(true), |all, pair| {
        let [first, second] =
            pair.map(|memref| *extents.entry(memref).or_insert_with(|| (address.extent)(build, memref)));
        let (is_before, is_after) =
            (build.compare(Predicate::Ule, first[1], second[0]), build.compare(Predicate::Ule, second[1], first[0]));
        let is_apart = build.binary(IntOp::Or, is_before, is_after);
        build.binary(IntOp::And, all, is_apart)
    })
}
