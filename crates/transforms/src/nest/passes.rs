//! The passes that each reorder nests in one way, and the one that shows their dependences.

use hir_analysis::nest::{DependenceTester, Nest};
use hir_analysis::{Aliases, CallEffects};
use hir_core::interfaces::Loop;
use hir_core::{Ir, Op, Registry, Result};
use hir_pass::{Pass, PassContext, RegisterPass, Snapshot};

use super::refusal::label_ends;
use super::{OptimizeNests, Refusal, ReorderNests, Reordering};
use crate::loop_order::outermost_loops;
use crate::remark_at;

/// The most adjacent loops that are looked at together for fusion.
const LONGEST_RUN: usize = 8;

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<OptimizeNests>();
    registry.add_pass::<ReorderNests>();
    registry.add_pass::<LoopDistribution>();
    registry.add_pass::<LoopFusion>();
    registry.add_pass::<LoopInterchange>();
    registry.add_pass::<LoopSkew>();
    registry.add_pass::<LoopTile>();
    registry.add_pass::<LoopUnrollAndJam>();
    registry.add_pass::<PrintDependences>();
}

/// Whether to go on to the loops inside a loop.
#[derive(Clone, Copy, PartialEq)]
enum Descend {
    Yes,
    No,
}

/// Calls `visit` with each list of loops that have the same loop around them, from the outside in.
/// `visit` returns those of the loops whose inner loops are to be visited.
pub(super) fn for_each_level(ir: &mut Ir, mut visit: impl FnMut(&mut Ir, Vec<Loop>) -> Vec<Loop>) {
    let mut pending = vec![ir.root()];
    while let Some(holder) = pending.pop() {
        let mut loops = outermost_loops(ir, holder);
        // In a graph region, an op may not be moved on the strength of where its operands are.
        loops.retain(|looping| {
            looping
                .parent_region(ir)
                .is_some_and(|region| region.takes_control_flow(ir) && !region.is_graph(ir))
        });
        pending.extend(visit(ir, loops).into_iter().rev().map(|looping| *looping));
    }
}

/// Divides `loops` into runs in which only speculatable ops lie between one loop and the next.
fn adjacent_runs<'a>(ir: &Ir, loops: &'a [Loop]) -> Vec<&'a [Loop]> {
    let are_adjacent = |first: &Loop, second: &Loop| {
        let mut following = std::iter::successors(first.next(ir), |op| op.next(ir));
        following.find(|op| !op.is_speculatable(ir)) == Some(**second)
    };
    loops
        .chunk_by(are_adjacent)
        .flat_map(|run| run.chunks(LONGEST_RUN))
        .collect()
}

/// Plans `edit` for `roots`, and applies it.
fn reorder(
    ir: &mut Ir,
    roots: &[Loop],
    aliases: &mut Aliases<'_>,
    edit: &impl Fn(&mut Reordering) -> Result<(), Refusal>,
) -> Result<Option<Op>, Refusal> {
    aliases.start_afresh();
    let mut plan = Reordering::of(ir, roots, aliases)?;
    edit(&mut plan)?;
    plan.apply(ir, aliases)
}

/// Applies `edit` to each outermost nest that can be analysed. `done` is the participle for remarks.
fn reorder_each(
    ir: &mut Ir,
    context: &mut PassContext<'_>,
    done: &str,
    edit: impl Fn(&mut Reordering) -> Result<(), Refusal>,
) {
    let aliases = &mut Aliases::new(context.snapshot().get());
    for_each_level(ir, |ir, mut loops| {
        loops.retain(|&root| {
            reorder_one(ir, &[root], aliases, context, done, &edit) == Descend::Yes
        });
        loops
    });
}

fn reorder_one(
    ir: &mut Ir,
    roots: &[Loop],
    aliases: &mut Aliases<'_>,
    context: &mut PassContext<'_>,
    done: &str,
    edit: &impl Fn(&mut Reordering) -> Result<(), Refusal>,
) -> Descend {
    let remark = remark_at(roots[0].location(ir));
    match reorder(ir, roots, aliases, edit) {
        Ok(_) => {
            context.did("nests reordered", || remark(done.into()));
            Descend::No
        }
        Err(refusal) => {
            context.declined(|| refusal.remark(ir, *roots[0], &format!("this nest is not {done}")));
            if matches!(refusal, Refusal::CannotLift(_)) {
                Descend::Yes
            } else {
                Descend::No
            }
        }
    }
}

/// Implements [`Pass`] for a pass that applies one edit to each nest.
macro_rules! nest_pass {
    ($pass:ident, $done:literal, $edit:expr) => {
        impl Pass for $pass {
            fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
                snapshot.require::<CallEffects>(module);
            }

            fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
                let edit: fn(&Self, &mut Reordering) -> Result<(), Refusal> = $edit;
                reorder_each(ir, context, $done, |plan| edit(self, plan));
                Ok(())
            }
        }
    };
}

hir_pass::define! {
    /// Gives each part of a loop's body a loop of its own, as far as dependences allow.
    pub struct LoopDistribution = "loop-distribution" {}
}

nest_pass!(LoopDistribution, "distributed", |_, plan| plan.distribute());

hir_pass::define! {
    /// Changes the order of the loops around the most deeply nested statement of each nest.
    pub struct LoopInterchange = "loop-interchange" {
        /// The present depths of the loops, from 0, in their new order. By default the two innermost
        /// loops change places.
        order: Vec<usize> = Vec::new(),
    }
}

nest_pass!(LoopInterchange, "interchanged", |pass, plan| {
    if !pass.order.is_empty() {
        return plan.interchange(&pass.order);
    }
    let outer = plan.depth().checked_sub(2).ok_or(Refusal::NoSuchLoop)?;
    let order: Vec<_> = (0..outer).chain([outer + 1, outer]).collect();
    plan.interchange(&order)
});

hir_pass::define! {
    /// Shifts the innermost loop of each nest by a multiple of the counter around it, so that the two
    /// may be interchanged or tiled.
    pub struct LoopSkew = "loop-skew" {
        /// The multiple.
        factor: i64 = 1,
    }
}

nest_pass!(LoopSkew, "skewed", |pass, plan| {
    let depth = plan.depth().saturating_sub(2);
    plan.skew(depth, pass.factor)
});

hir_pass::define! {
    /// Cuts each nest into tiles, with the partial tiles apart from the full ones.
    pub struct LoopTile = "loop-tile" {
        /// The size of a tile along each loop, from the outermost. Any that a nest has no loop for are
        /// ignored.
        sizes: Vec<i64> = vec![32, 32, 32],
    }
}

nest_pass!(LoopTile, "tiled", |pass, plan| {
    let count = pass.sizes.len().min(plan.depth());
    plan.tile(&pass.sizes[..count])
});

hir_pass::define! {
    /// Unrolls an outer loop, jams the copies of the loops inside it together, and holds the block of
    /// cells that they work on in registers.
    pub struct LoopUnrollAndJam = "loop-unroll-and-jam" {
        /// The number of copies.
        factor: i64 = 4,
        /// The depth of the loop, from 0. By default it is the loop around the innermost one.
        depth: Option<usize> = None,
    }
}

nest_pass!(LoopUnrollAndJam, "unrolled and jammed", |pass, plan| {
    let depth = pass.depth.unwrap_or(plan.depth().saturating_sub(2));
    plan.unroll_and_jam(depth, pass.factor)
});

hir_pass::define! {
    /// Fuses adjacent loops that have the same range, as far as dependences allow.
    pub struct LoopFusion = "loop-fusion" {}
}

impl Pass for LoopFusion {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let aliases = &mut Aliases::new(context.snapshot().get());
        for_each_level(ir, |ir, loops| {
            let mut unlifted = Vec::new();
            let runs = liftable_runs(ir, &loops, aliases, context, &mut unlifted);
            for run in runs {
                reorder_one(ir, &run, aliases, context, "fused", &Reordering::fuse);
            }
            unlifted
        });
        Ok(())
    }
}

/// Returns the runs of adjacent `loops` that can be analysed together, and adds each loop that cannot
/// be analysed at all to `unlifted`.
pub(super) fn liftable_runs(
    ir: &Ir,
    loops: &[Loop],
    aliases: &mut Aliases<'_>,
    context: &mut PassContext<'_>,
    unlifted: &mut Vec<Loop>,
) -> Vec<Vec<Loop>> {
    aliases.start_afresh();
    let mut runs = Vec::new();
    for adjacent in adjacent_runs(ir, loops) {
        let mut run = Vec::new();
        for &root in adjacent {
            run.push(root);
            if run.len() > 1 && Nest::lift(ir, &run, aliases).is_ok() {
                continue;
            }
            run.pop();
            runs.push(std::mem::take(&mut run));
            match Nest::lift(ir, &[root], aliases) {
                Ok(_) => run.push(root),
                Err(cause) => {
                    context.declined(|| {
                        Refusal::from(cause).remark(ir, *root, "this nest is left alone")
                    });
                    unlifted.push(root);
                }
            }
        }
        runs.push(run);
    }
    runs.retain(|run| !run.is_empty());
    runs
}

hir_pass::define! {
    /// Shows each dependence of each nest on the source, with its distance or direction in each loop.
    pub struct PrintDependences = "print-dependences" {}
}

impl Pass for PrintDependences {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for_each_level(ir, |ir, mut loops| {
            loops.retain(|&root| report_dependences(ir, root, context) == Descend::Yes);
            loops
        });
        Ok(())
    }
}

fn report_dependences(ir: &Ir, root: Loop, context: &mut PassContext<'_>) -> Descend {
    let mut aliases = Aliases::new(context.snapshot().get());
    let nest = match Nest::lift(ir, &[root], &mut aliases) {
        Ok(nest) => nest,
        Err(cause) => {
            context.show(Refusal::from(cause).remark(ir, *root, "this nest is not analysed"));
            return Descend::Yes;
        }
    };

    let mut tester = DependenceTester::new(&nest);
    let dependences = tester.dependences(&nest.body);
    let mut summary = format!(
        "this nest has {}",
        hir_core::diagnostic::counted(dependences.len(), "dependence")
    );
    if tester.is_exhausted() {
        summary += ", and may have more, which take too long to find";
    }
    if !nest.assumed_apart.is_empty() {
        summary += ", if its memrefs do not overlap";
    }
    context.show(root.remark(ir, summary));
    for dependence in dependences {
        let remark = dependence.target.remark(ir, &dependence);
        context.show(label_ends(ir, remark, &dependence));
    }
    Descend::No
}
