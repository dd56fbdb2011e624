//! The schedules that are worth estimating for a kernel.

use hir_core::SmallVec;

use super::ReorderNests;
use super::cost::{Cost, Jam, Schedule};
use super::kernel::Kernel;

/// The factor by which a loop is jammed to reuse what another fills vectors with.
const REUSE_FACTOR: i64 = 4;
/// The factor by which a loop is jammed to keep several scalar sums going. A back end would pack four
/// such sums, and gather their terms, which is slower.
const SCALAR_FACTOR: i64 = 3;
/// The size of a tile for the cache.
const TILE_SIZE: i64 = 32;

/// By how many iterations each row of a wavefront lags behind the one above. A row that reads its
/// neighbours on both sides then never waits for that one.
const WAVEFRONT_SKEW: i64 = 2;

/// Returns `order` with `level` moved to `position`.
fn moved(order: &[usize], level: usize, position: usize) -> SmallVec<[usize; 6]> {
    let mut order: SmallVec<_> = order
        .iter()
        .copied()
        .filter(|&other| other != level)
        .collect();
    order.insert(position, level);
    order
}

/// Returns the schedules that make one loop of the band innermost, and jam or tile some loops.
pub(super) fn schedules(kernel: &Kernel, target: &ReorderNests) -> Vec<Schedule> {
    let source_order: Vec<_> = kernel.band.clone().collect();
    let mut candidates = Candidates {
        kernel,
        lanes: kernel.lane_count(target),
        plain: Schedule::default(),
        found: Vec::new(),
    };
    for &innermost in source_order.iter().rev() {
        let order = moved(&source_order, innermost, source_order.len() - 1);
        let outer = &order[..order.len() - 1];
        candidates.plain.order = order.clone();
        candidates.add_without_outer_jams(innermost);
        for &level in outer.iter().rev() {
            candidates.add_single_jams(level, innermost);
            for &other in outer.iter().rev().filter(|&&other| other != level) {
                candidates.add_blocks(other, level);
            }
        }
    }
    candidates.found
}

struct Candidates<'a> {
    kernel: &'a Kernel,
    /// The number of elements in a vector.
    lanes: i64,
    /// The order that the next candidates have, with nothing jammed.
    plain: Schedule,
    found: Vec<Schedule>,
}

impl Candidates<'_> {
    /// Adds the schedule that has `jams`, unless one of them does nothing or has no full tile.
    fn add(&mut self, jams: &[Jam], skew: i64) {
        let is_useful =
            |jam: &Jam| jam.factor > 1 && self.kernel.levels[jam.level].trips >= jam.factor as f64;
        let schedule = Schedule {
            jams: jams.into(),
            skew,
            ..self.plain.clone()
        };
        if jams.iter().all(is_useful) && self.found.last() != Some(&schedule) {
            self.found.push(schedule);
        }
    }

    fn add_without_outer_jams(&mut self, innermost: usize) {
        self.add(&[], 0);
        if self.plain.order.len() > 1 {
            self.found.push(Schedule {
                tile: Some(TILE_SIZE),
                ..self.plain.clone()
            });
        }
        // Unrolling lets a back end pack a loop that it would not vectorize.
        if self.kernel.shares_array_at(innermost) {
            for factor in [self.lanes, 4 * self.lanes] {
                self.add(&[Jam::new(innermost, factor)], 0);
            }
        }
    }

    fn add_single_jams(&mut self, level: usize, innermost: usize) {
        let mut factors = [
            SCALAR_FACTOR,
            REUSE_FACTOR,
            2 * REUSE_FACTOR,
            2 * self.lanes,
            4 * self.lanes,
        ];
        factors.sort_unstable();
        for factor in factors {
            self.add(&[Jam::new(level, factor)], 0);
        }

        let both = 1 << level | 1 << innermost;
        let mut streams = self.kernel.streams.iter();
        let is_wavefront = self.kernel.levels[level].is_carrying
            && self.kernel.levels[innermost].is_carrying
            && streams.any(|stream| stream.stores > 0.0 && stream.levels & both == both);
        if is_wavefront {
            self.add(&[Jam::new(level, REUSE_FACTOR)], WAVEFRONT_SKEW);
        }
    }

    /// Adds the blocks whose rows come from one level, and whose columns come from another.
    fn add_blocks(&mut self, rows: usize, columns: usize) {
        let blocks = [
            [REUSE_FACTOR, self.lanes],
            [REUSE_FACTOR, 2 * self.lanes],
            [SCALAR_FACTOR; 2],
        ];
        for [height, width] in blocks {
            self.add(&[Jam::new(rows, height), Jam::new(columns, width)], 0);
        }
    }
}

/// Returns `schedule` with another loop outermost, if that saves enough cache misses.
pub(super) fn with_best_outermost(
    kernel: &Kernel,
    schedule: &Schedule,
    cost: Cost,
    target: &ReorderNests,
) -> Option<(Schedule, Cost)> {
    const LEAST_SAVING: f64 = 0.1;
    let middle = schedule.order.get(1..schedule.order.len() - 1)?;
    let variants = middle.iter().filter_map(|&level| {
        let variant = Schedule {
            order: moved(&schedule.order, level, 0),
            ..schedule.clone()
        };
        let cost = kernel.cost(&variant, target)?;
        Some((variant, cost))
    });
    variants
        .min_by(|(_, first), (_, second)| first.cycles.total_cmp(&second.cycles))
        .filter(|(_, best)| best.cycles < cost.cycles * (1.0 - LEAST_SAVING))
}
