//! The cost model: how many cycles one iteration of a kernel takes under a schedule.
//!
//! An iteration takes as long as it takes to issue its instructions or to wait for its recurrence,
//! whichever is longer, and then as long again as its cache misses. The back end is trusted to
//! vectorize an innermost loop without dependences, or to pack the adjacent cells of a jammed one.

use std::fmt;

use hir_core::SmallVec;

use super::ReorderNests;
use super::kernel::{Kernel, Stream, has_level, levels_where};

/// The cycles that a load and a store take to issue.
const LOAD_CYCLES: f64 = 0.5;
const STORE_CYCLES: f64 = 1.0;
/// The cycles that it takes to gather one lane of a vector.
const GATHER_CYCLES: f64 = 1.2;
/// The fewest adjacent results that a back end packs even if it must gather their operands.
const FEWEST_GATHERED: f64 = 4.0;
/// The most iterations of constant loops that a back end unrolls in full by itself.
const MOST_UNROLLED: f64 = 48.0;
/// The bytes after which addresses fall into the same set of a cache again.
const WAY_BYTES: u64 = 4096;
/// The cycles that the branch of a loop takes in each iteration, and those that it takes to start and
/// to end a loop.
const BRANCH_CYCLES: f64 = 0.3;
const ENTRY_CYCLES: f64 = 8.0;
/// The cycles that fetching a line into the first and into the second cache adds, if the hardware has
/// seen it coming.
const MISS_CYCLES: [f64; 2] = [1.0, 2.0];
/// How many times as long a miss takes that the hardware has not seen coming.
const UNFORESEEN: f64 = 2.5;
/// The part of a cache, and of the registers, that a kernel can count on.
const USABLE_CACHE: f64 = 0.75;
const USABLE_REGISTERS: f64 = 0.75;
/// How many times as long an iteration in a partial tile takes.
const PARTIAL_TILE: f64 = 3.0;

/// One loop that is unrolled and jammed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Jam {
    pub level: usize,
    pub factor: i64,
}

impl Jam {
    pub(super) fn new(level: usize, factor: i64) -> Self {
        Self { level, factor }
    }
}

/// An order in which to run the iterations of a kernel's band.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Schedule {
    /// The levels, outermost first.
    pub order: SmallVec<[usize; 6]>,
    pub jams: SmallVec<[Jam; 2]>,
    /// By how many iterations each jammed copy lags behind the one before.
    pub skew: i64,
    /// The size of the tiles into which the two innermost loops are cut, if they are.
    pub tile: Option<i64>,
}

/// What a kernel waits for most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bottleneck {
    Issue,
    Recurrence,
    Cache,
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Issue => "its loads, stores and arithmetic",
            Self::Recurrence => "the latency of a recurrence",
            Self::Cache => "cache misses",
        })
    }
}

/// The estimate for one iteration.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    pub cycles: f64,
    pub bottleneck: Bottleneck,
}

/// A kernel under one schedule. Its *block* is the iterations that one unrolled body runs.
struct Model<'a> {
    kernel: &'a Kernel,
    schedule: &'a Schedule,
    target: &'a ReorderNests,
    /// For each level, the number of its iterations in a block.
    factors: SmallVec<[f64; 16]>,
    innermost: usize,
}

/// The level whose iterations fill the lanes of vectors, and how many lanes they fill.
#[derive(Clone, Copy)]
struct Lanes {
    level: usize,
    count: f64,
}

impl Kernel {
    /// Returns how many of the kernel's widest elements fit a vector.
    pub(super) fn lane_count(&self, target: &ReorderNests) -> i64 {
        let widest = self
            .streams
            .iter()
            .map(|stream| stream.element_bytes)
            .fold(1.0, f64::max);
        (target.vector_bytes as f64 / widest).clamp(1.0, 16.0) as i64
    }

    /// Estimates one iteration in the source's order. A back end unrolls short constant loops, and
    /// may then vectorize the loop around them.
    pub(super) fn cost_of_source(&self, target: &ReorderNests) -> Cost {
        let mut schedule = Schedule {
            order: self.band.clone().collect(),
            ..Schedule::default()
        };
        let mut copies = 1.0;
        while let [_, .., level] = schedule.order[..]
            && self.levels[level].is_constant
            && copies * self.levels[level].trips <= MOST_UNROLLED
        {
            copies *= self.levels[level].trips;
            schedule.order.pop();
            schedule
                .jams
                .push(Jam::new(level, self.levels[level].trips as i64));
        }
        let cost = self.cost_within(&schedule, target, f64::INFINITY);
        cost.expect("any block fits unlimited registers")
    }

    /// Estimates one iteration under `schedule`. Returns `None` if the block would not fit the
    /// registers.
    pub(super) fn cost(&self, schedule: &Schedule, target: &ReorderNests) -> Option<Cost> {
        let registers = if schedule.jams.is_empty() {
            f64::INFINITY
        } else {
            target.registers as f64 * USABLE_REGISTERS
        };
        self.cost_within(schedule, target, registers)
    }

    fn cost_within(
        &self,
        schedule: &Schedule,
        target: &ReorderNests,
        registers: f64,
    ) -> Option<Cost> {
        let unrolled_trips = self
            .levels
            .iter()
            .map(|level| if level.is_unrolled { level.trips } else { 1.0 });
        let mut model = Model {
            kernel: self,
            schedule,
            target,
            factors: unrolled_trips.collect(),
            innermost: *schedule.order.last()?,
        };
        for jam in &schedule.jams {
            model.factors[jam.level] = jam.factor as f64;
        }

        let block = model.copies(u32::MAX);
        let mut best: Option<Cost> = None;
        for lanes in model.ways_to_vectorize() {
            if model.registers(lanes) > registers {
                continue;
            }
            let issue = model.issue_cycles(lanes) / block;
            let recurrence = model.recurrence_cycles(lanes) / block;
            let bottleneck = if recurrence > issue {
                Bottleneck::Recurrence
            } else {
                Bottleneck::Issue
            };
            let cycles = issue.max(recurrence);
            if best.is_none_or(|best| cycles < best.cycles) {
                best = Some(Cost { cycles, bottleneck });
            }
        }

        let core = best?;
        let misses = model.miss_cycles();
        Some(Cost {
            cycles: core.cycles * model.partial_tile_penalty() + misses,
            bottleneck: if misses > core.cycles {
                Bottleneck::Cache
            } else {
                core.bottleneck
            },
        })
    }
}

impl Model<'_> {
    /// Returns how many copies a block has of something that depends on `levels`.
    fn copies(&self, levels: u32) -> f64 {
        let factors = self.factors.iter().enumerate();
        factors
            .filter(|&(level, _)| has_level(levels, level))
            .map(|(_, factor)| factor)
            .product()
    }

    /// Returns how many vectors or scalars the copies of something that depends on `levels` fill.
    fn packed_copies(&self, levels: u32, lanes: Option<Lanes>) -> f64 {
        match lanes {
            Some(lanes) if has_level(levels, lanes.level) => self.copies(levels) / lanes.count,
            _ => self.copies(levels),
        }
    }

    fn innermost_trips(&self) -> f64 {
        let trips = self.kernel.levels[self.innermost].trips / self.factors[self.innermost];
        self.schedule
            .tile
            .map_or(trips, |size| trips.min(size as f64))
    }

    /// Returns for how many blocks in a row something that depends on `levels` stays the same.
    fn lifetime(&self, levels: u32) -> f64 {
        let order = self.schedule.order.iter().rev();
        let invariant = order.take_while(|&&level| !has_level(levels, level));
        invariant
            .map(|&level| self.kernel.levels[level].trips / self.factors[level])
            .product()
    }

    fn ways_to_vectorize(&self) -> SmallVec<[Option<Lanes>; 4]> {
        let width = self.kernel.lane_count(self.target) as f64;
        let mut ways = hir_core::smallvec![None];
        // A back end that vectorizes a loop with gathers is no longer free to pack its body.
        let invites_gathers =
            !self.kernel.levels[self.innermost].is_carrying && !self.is_innermost_contiguous();
        if self.schedule.skew != 0 || invites_gathers {
            return ways;
        }
        for (level, info) in self.kernel.levels.iter().enumerate() {
            // A back end starts from adjacent stores, or from the results of a loop that go there.
            let is_stored_apart = |stream: &Stream| {
                stream.stores > 0.0
                    && !stream.is_contiguous_at(level)
                    && has_level(stream.levels, level)
            };
            if self.kernel.streams.iter().any(is_stored_apart) {
                continue;
            }
            let is_packed = self.factors[level] > 1.0;
            if is_packed && !info.is_carrying {
                let count = self.factors[level].min(width);
                ways.push(Some(Lanes { level, count }));
            } else if !is_packed && level == self.innermost && self.can_vectorize_loop(width) {
                ways.push(Some(Lanes {
                    level,
                    count: width,
                }));
            }
        }
        let is_sure_to_pack = |lanes: &Option<Lanes>| {
            lanes.is_some_and(|lanes| self.factors[lanes.level] >= FEWEST_GATHERED)
        };
        if ways.iter().any(is_sure_to_pack) {
            ways.retain(|lanes| is_sure_to_pack(lanes));
        }
        ways
    }

    /// Whether a back end will vectorize the innermost loop with `width` lanes.
    fn can_vectorize_loop(&self, width: f64) -> bool {
        let level = &self.kernel.levels[self.innermost];
        (!level.is_carrying || level.carries_only_integers)
            && self.innermost_trips() >= width
            && self.is_innermost_contiguous()
            && !self.kernel.shares_array_at(self.innermost)
    }

    fn is_innermost_contiguous(&self) -> bool {
        let mut streams = self.kernel.streams.iter();
        streams.all(|stream| {
            !has_level(stream.levels, self.innermost) || stream.is_contiguous_at(self.innermost)
        })
    }

    /// Returns how many registers the cells and variables take that the innermost loop holds on to.
    fn registers(&self, lanes: Option<Lanes>) -> f64 {
        let held = self
            .kernel
            .streams
            .iter()
            .filter(|stream| !has_level(stream.levels, self.innermost));
        // A cell that is only read costs little more if it is spilled.
        let weight = |stream: &Stream| if stream.stores > 0.0 { 1.0 } else { 0.5 };
        let cells: f64 = held
            .map(|stream| weight(stream) * stream.loads * self.packed_copies(stream.levels, lanes))
            .sum();
        let variables: f64 = self
            .kernel
            .accumulators
            .iter()
            .map(|&levels| self.packed_copies(levels, lanes))
            .sum();
        cells + variables
    }

    fn issue_cycles(&self, lanes: Option<Lanes>) -> f64 {
        let mut accesses = 0.0;
        let mut arithmetic = 0.0;
        for stream in &self.kernel.streams {
            let cycles = stream.loads * LOAD_CYCLES + stream.stores * STORE_CYCLES;
            let lifetime = self.lifetime(stream.levels);
            match lanes {
                Some(lanes)
                    if has_level(stream.levels, lanes.level)
                        && !stream.is_contiguous_at(lanes.level) =>
                {
                    let copies = self.copies(stream.levels) / lifetime;
                    accesses += cycles * copies;
                    arithmetic += stream.loads * GATHER_CYCLES * copies;
                }
                _ => accesses += cycles * self.packed_copies(stream.levels, lanes) / lifetime,
            }
        }
        for work in &self.kernel.work {
            let lanes = if work.has_vector_form { lanes } else { None };
            arithmetic +=
                work.cycles * self.packed_copies(work.levels, lanes) / self.lifetime(work.levels);
        }

        let blocks_per_branch = match lanes {
            Some(lanes) if self.factors[lanes.level] == 1.0 => lanes.count,
            _ => 1.0,
        };
        let overhead = BRANCH_CYCLES / blocks_per_branch + ENTRY_CYCLES / self.innermost_trips();
        // Accesses and arithmetic have units of their own, but never overlap in full.
        accesses.max(arithmetic) + accesses.min(arithmetic) / 4.0 + overhead
    }

    fn recurrence_cycles(&self, lanes: Option<Lanes>) -> f64 {
        let levels = &self.kernel.levels;
        if !levels[self.innermost].is_carrying
            || lanes.is_some_and(|lanes| lanes.level == self.innermost)
        {
            return 0.0;
        }
        if self.schedule.skew != 0 {
            return self.kernel.latency;
        }

        // Copies that add to one cell or variable wait for one another.
        let streams = self.kernel.streams.iter();
        let cells = streams
            .filter(|stream| stream.stores > 0.0 && !has_level(stream.levels, self.innermost));
        let sums = cells
            .map(|stream| stream.levels)
            .chain(self.kernel.accumulators.iter().copied());
        let chain = sums.map(|levels| self.copies(!levels)).reduce(f64::max);
        let carrying = levels_where(levels, |level| level.is_carrying);
        self.kernel.latency * chain.unwrap_or_else(|| self.copies(carrying))
    }

    /// Returns by what factor the partial tiles slow the whole kernel down.
    fn partial_tile_penalty(&self) -> f64 {
        let penalty = |jam: &Jam| {
            let trips = self.kernel.levels[jam.level].trips;
            let mut share = (trips % jam.factor as f64) / trips;
            // A loop whose range depends on the jammed one has a fringe that is not jammed.
            if has_level(self.kernel.levels[self.innermost].bounded_by, jam.level) {
                share += 2.0 * jam.factor as f64 / self.kernel.levels[self.innermost].trips;
            }
            1.0 + (PARTIAL_TILE - 1.0) * share
        };
        self.schedule.jams.iter().map(penalty).product()
    }

    /// Returns the cycles for which one iteration waits for memory.
    fn miss_cycles(&self) -> f64 {
        // The loops that run, innermost first, each as a level and that level's extent so far.
        let levels = &self.kernel.levels;
        let whole = |&level: &usize| (level, levels[level].trips);
        let mut loops = SmallVec::<[(usize, f64); 16]>::new();
        if let Some(size) = self.schedule.tile {
            let tiled = self.schedule.order.iter().rev().take(2);
            loops.extend(tiled.map(|&level| (level, levels[level].trips.min(size as f64))));
        }
        loops.extend(self.schedule.order.iter().rev().map(whole));
        loops.extend((0..self.kernel.band.start).rev().map(|level| whole(&level)));

        let caches = [self.target.l1_bytes, self.target.l2_bytes];
        let mut extents = self.factors.clone();
        let mut inner_bytes = 0.0;
        let mut cycles = [0.0; 2];
        for (level, extent) in loops {
            extents[level] = extent;
            let mut bytes = 0.0;
            let mut weighted_lines = 0.0;
            for stream in &self.kernel.streams {
                let touched = self.lines(stream, &extents);
                bytes += touched * self.bytes_for_each_line(stream);
                weighted_lines += touched * self.miss_weight(stream);
            }

            // A loop reuses lines only if one of its iterations fits the cache.
            let iterations: f64 = extents.iter().product();
            for (cache, &size) in caches.iter().enumerate() {
                if inner_bytes <= size as f64 * USABLE_CACHE {
                    cycles[cache] = MISS_CYCLES[cache] * weighted_lines / iterations;
                }
            }
            inner_bytes = bytes;
        }
        cycles.iter().sum()
    }

    /// Returns how many foreseen misses one miss of `stream` is worth.
    fn miss_weight(&self, stream: &Stream) -> f64 {
        let is_streaming = stream.is_contiguous_at(self.innermost) && self.schedule.tile.is_none();
        if is_streaming || !has_level(stream.levels, self.innermost) {
            1.0
        } else if stream.stores > 0.0 {
            // Loads overlap their misses, while stores wait in line.
            2.0 * UNFORESEEN
        } else {
            UNFORESEEN
        }
    }

    /// Returns how much of a cache each line of `stream` takes up. Lines that are a large power of
    /// two apart compete for a few sets.
    fn bytes_for_each_line(&self, stream: &Stream) -> f64 {
        let spacing = stream.step_alignment(self.innermost).min(WAY_BYTES);
        spacing.max(self.target.line_bytes as u64) as f64
    }

    /// Returns how many cache lines `stream` touches while each level takes `extents` values.
    fn lines(&self, stream: &Stream, extents: &[f64]) -> f64 {
        if !stream.is_linear {
            let moving = extents
                .iter()
                .enumerate()
                .filter(|&(level, _)| has_level(stream.levels, level));
            return moving.map(|(_, extent)| extent).product();
        }
        let mut lines = 1.0;
        for (dimension, factors) in stream.factors.iter().enumerate() {
            let mut span = 1.0 + stream.spread[dimension] as f64;
            let mut distinct = span;
            for (&factor, extent) in factors
                .iter()
                .zip(extents)
                .filter(|&(&factor, _)| factor != 0)
            {
                span += factor.unsigned_abs() as f64 * (extent - 1.0);
                distinct *= extent;
            }
            if dimension + 1 == stream.factors.len() {
                span = (span * stream.element_bytes / self.target.line_bytes as f64).ceil();
            }
            lines *= span.min(distinct);
        }
        lines
    }
}
