//! mlir-opt's names and options for passes that have other names here.

use hir_analysis::CallEffects;
use hir_core::interfaces::{Loop, Restricted};
use hir_core::{Ir, Registry, Result};
use hir_pass::{Pass, PassContext, RegisterPass, Snapshot};

use crate::nest::{LoopFusion, LoopTile, LoopUnrollAndJam};
use crate::split::{MOST_MILLION_OPS, known_trips, unroll_fully_within};
use crate::{Cse, LicmConfig, LoopUnroll, innermost_loops, loops_innermost_first};

/// How many loops of a nest get the one size that `tile-size` gives.
const DEEPEST_TILED: usize = 16;

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<AffineLoopFusion>();
    registry.add_pass::<AffineLoopInvariantCodeMotion>();
    registry.add_pass::<AffineLoopTile>();
    registry.add_pass::<AffineLoopUnroll>();
    registry.add_pass::<AffineLoopUnrollJam>();
    registry.add_pass::<AffineScalrep>();
}

/// Implements [`Pass`] for a name that stands for another pass.
macro_rules! stands_for {
    ($name:ident, $pass:ty, $convert:expr) => {
        impl $name {
            fn pass(&self) -> $pass {
                let convert: fn(&Self) -> $pass = $convert;
                convert(self)
            }
        }

        impl Pass for $name {
            fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
                self.pass().prepare(module, snapshot);
            }

            fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
                self.pass().run(ir, context)
            }
        }
    };
}

hir_pass::define! {
    /// mlir-opt's name for `--loop-invariant-code-motion`. It takes loops of every dialect.
    pub struct AffineLoopInvariantCodeMotion = "affine-loop-invariant-code-motion" {}
}

stands_for!(AffineLoopInvariantCodeMotion, LicmConfig, |_| {
    LicmConfig::default()
});

hir_pass::define! {
    /// mlir-opt's name for forwarding stores to loads and loading each cell once, which `--cse` does.
    pub struct AffineScalrep = "affine-scalrep" {}
}

stands_for!(AffineScalrep, Cse, |_| Cse::default());

hir_pass::define! {
    /// mlir-opt's name for `--loop-unroll-and-jam`, on the outermost loop of each nest.
    pub struct AffineLoopUnrollJam = "affine-loop-unroll-jam" {
        /// The number of copies.
        unroll_jam_factor: i64 = 4,
    }
}

stands_for!(AffineLoopUnrollJam, LoopUnrollAndJam, |name| {
    LoopUnrollAndJam {
        factor: name.unroll_jam_factor,
        depth: Some(0),
    }
});

hir_pass::define! {
    /// mlir-opt's name for `--loop-tile`.
    pub struct AffineLoopTile = "affine-loop-tile" {
        /// The size of a tile along every loop. It overrides 'tile-sizes'.
        tile_size: Option<i64> = None,
        /// The size of a tile along each loop, from the outermost.
        tile_sizes: Vec<i64> = Vec::new(),
        /// Has no effect: without sizes, those of `--loop-tile` are used.
        cache_size: u64 = 512,
        /// Has no effect: partial tiles are always apart from the full ones.
        separate: bool = false,
    }
}

stands_for!(AffineLoopTile, LoopTile, |name| match name.tile_size {
    Some(size) => LoopTile {
        sizes: vec![size; DEEPEST_TILED]
    },
    None if name.tile_sizes.is_empty() => LoopTile::default(),
    None => LoopTile {
        sizes: name.tile_sizes.clone()
    },
});

hir_pass::define! {
    /// mlir-opt's name for `--loop-fusion`, which repeats no work and makes no buffer.
    pub struct AffineLoopFusion = "affine-loop-fusion" {
        /// Has no effect.
        compute_tolerance: String = "0.3".into(),
        /// Has no effect.
        fast_mem_space: u32 = 0,
        /// Has no effect.
        local_buf_threshold: u64 = 0,
        /// Has no effect: every fusion that dependences allow is made.
        maximal: bool = false,
        /// Has no effect: producers and siblings are both fused.
        mode: String = "greedy".into(),
    }
}

stands_for!(AffineLoopFusion, LoopFusion, |_| LoopFusion::default());

hir_pass::define! {
    /// mlir-opt's name for `--loop-unroll`, on the innermost affine loops.
    pub struct AffineLoopUnroll = "affine-loop-unroll" {
        /// How many iterations to run at a time, or -1 for all.
        unroll_factor: i64 = 4,
        /// Unroll fully a loop that has fewer iterations than the factor.
        unroll_up_to_factor: bool = false,
        /// How many times to unroll the loops that are then innermost.
        unroll_num_reps: u32 = 1,
        /// With a factor of -1, unroll the loops at any depth that have at most this many iterations.
        unroll_full_threshold: Option<u64> = None,
        /// Unroll the remainder loop fully, if its trip count is known.
        cleanup_unroll: bool = false,
    }
}

impl Pass for AffineLoopUnroll {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let Ok(factor) = u32::try_from(self.unroll_factor) else {
            if self.unroll_factor != -1 {
                return Err(ir
                    .root()
                    .error(ir, "cannot be unrolled: 'unroll-factor' is out of range"));
            }
            return match self.unroll_full_threshold {
                Some(threshold) => {
                    unroll_short(ir, loops_innermost_first(ir, ir.root()), threshold, context)
                }
                None => self.repeat(ir, |ir, looping| unroll_fully(ir, looping, context)),
            };
        };
        self.repeat(ir, |ir, looping| {
            self.unroll_by(ir, looping, factor, context)
        })
    }
}

impl AffineLoopUnroll {
    /// Calls `unroll` on each innermost affine loop, and does so again as often as was asked.
    fn repeat(
        &self,
        ir: &mut Ir,
        mut unroll: impl FnMut(&mut Ir, Loop) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..self.unroll_num_reps {
            let revision = ir.revision();
            for looping in innermost_loops(ir, ir.root()) {
                if is_affine(ir, looping) {
                    unroll(ir, looping)?;
                }
            }
            if ir.revision() == revision {
                break;
            }
        }
        Ok(())
    }

    fn unroll_by(
        &self,
        ir: &mut Ir,
        looping: Loop,
        factor: u32,
        context: &mut PassContext<'_>,
    ) -> Result<()> {
        if self.unroll_up_to_factor && runs_at_most(ir, looping, factor.into()) {
            return unroll_fully(ir, looping, context);
        }
        let follower = looping.next(ir);
        LoopUnroll {
            factor,
            ..LoopUnroll::default()
        }
        .unroll_and_remark(ir, looping, context);
        if !self.cleanup_unroll || !looping.is_live(ir) {
            return Ok(());
        }
        let following = std::iter::successors(looping.next(ir), |op| op.next(ir));
        let added = following.take_while(|&op| Some(op) != follower);
        let remainders = added.filter_map(|op| op.interface(ir)).collect();
        unroll_short(ir, remainders, factor.into(), context)
    }
}

/// Whether the loop is sequential, and its bounds are restricted as those of `affine.for` are.
fn is_affine(ir: &Ir, looping: Loop) -> bool {
    looping.interface::<Restricted>(ir).is_some() && !looping.shape(ir).is_parallel
}

fn runs_at_most(ir: &Ir, looping: Loop, most: u64) -> bool {
    known_trips(ir, looping).is_some_and(|trips| trips.iter().all(|&trips| trips <= most))
}

/// Unrolls fully the affine loops among `loops` that have at most `most` iterations.
fn unroll_short(
    ir: &mut Ir,
    loops: Vec<Loop>,
    most: u64,
    context: &mut PassContext<'_>,
) -> Result<()> {
    for looping in loops {
        if is_affine(ir, looping) && runs_at_most(ir, looping, most) {
            unroll_fully(ir, looping, context)?;
        }
    }
    Ok(())
}

fn unroll_fully(ir: &mut Ir, looping: Loop, context: &mut PassContext<'_>) -> Result<()> {
    if let Err(refusal) = unroll_fully_within(ir, looping, MOST_MILLION_OPS, context)? {
        context
            .declined(|| looping.remark(ir, format_args!("this loop is not unrolled: {refusal}")));
    }
    Ok(())
}
