//! Chooses how to reorder a nest.
//!
//! The kernels take turns, the heaviest first. Each has its schedules ranked by the cost model, and
//! gets the first that its dependences allow. The partial tiles that this leaves are kernels too, and
//! get a turn if they weigh enough.

use hashbrown::HashSet;
use hir_analysis::nest::{Node, StatementId, Symbol};
use hir_core::{Ir, Op};

use super::candidates::{schedules, with_best_outermost};
use super::cost::{Cost, Schedule};
use super::editor::{has_rolled_loop, loops_around};
use super::estimate::Estimates;
use super::kernel::Kernel;
use super::strip_mine::Strips;
use super::unroll::unrolled_size;
use super::{Refusal, ReorderNests, Reordering};

/// The most kernels of one nest that get a turn.
const MOST_KERNELS: usize = 8;
/// The most loops around a kernel that are reordered.
const MOST_BAND_DEPTH: usize = 6;
/// The most schedules of one kernel whose dependences are checked.
const MOST_ATTEMPTS: usize = 14;
/// The most instructions that unrolling may add to a nest.
const MOST_GROWTH: usize = 1500;
/// The least part of a nest's work that a kernel must do to get a turn.
const LEAST_SHARE: f64 = 0.008;
/// A nest that runs fewer instructions than this is over before a test would pay off.
const LEAST_WORK: f64 = 4000.0;
/// How many times as fast a schedule must promise to be. The model is rough, and a kernel that
/// streams is easily made slower.
const LEAST_GAIN: f64 = 1.4;

/// What was decided for one kernel.
pub(super) struct Choice {
    /// The kernel's innermost loop in the source.
    pub place: Op,
    pub outcome: Outcome,
}

pub(super) enum Outcome {
    Reordered {
        steps: Vec<Step>,
        before: Cost,
        after: Cost,
    },
    /// The one iteration that carried a dependence has been split off.
    Split,
    /// No schedule promises enough.
    Kept(Cost),
    /// The schedule that promised most was refused, and so were all others that promised enough.
    Refused(Refusal),
}

/// One transformation of a loop of the source.
pub(super) enum Step {
    MadeInnermost(Op),
    MadeOutermost(Op),
    Jammed {
        place: Op,
        factor: i64,
        is_skewed: bool,
    },
    Tiled(Op, i64),
}

/// The part of a schedule that was refused. Other schedules with that part are not tried.
#[derive(PartialEq)]
enum Veto {
    Innermost(usize),
    Outermost(usize),
    Jam { level: usize, skew: i64 },
    Tile,
    Size(i64),
}

impl Veto {
    fn applies_to(&self, schedule: &Schedule) -> bool {
        match *self {
            Self::Innermost(level) => schedule.order.last() == Some(&level),
            Self::Outermost(level) => schedule.order[0] == level && schedule.moves_one_outwards(),
            Self::Jam { level, skew } => {
                schedule.skew == skew && schedule.jams.iter().any(|jam| jam.level == level)
            }
            Self::Tile => schedule.tile.is_some(),
            Self::Size(copies) => block_size(schedule) >= copies,
        }
    }
}

impl Schedule {
    /// Whether a loop is made outermost, besides the one that is made innermost.
    fn moves_one_outwards(&self) -> bool {
        !self.order[..self.order.len() - 1].is_sorted()
    }
}

fn block_size(schedule: &Schedule) -> i64 {
    schedule.jams.iter().map(|jam| jam.factor).product()
}

/// Adds each kernel among `nodes` to `kernels`, with the number of instructions that it runs.
fn weigh_kernels(
    nodes: &[Node],
    runs: f64,
    estimates: &mut Estimates,
    kernels: &mut Vec<(StatementId, f64)>,
) {
    for looping in nodes.iter().filter_map(Node::as_loop) {
        let runs = runs * estimates.enter(looping);
        if looping.body.iter().any(has_rolled_loop) {
            weigh_kernels(&looping.body, runs, estimates, kernels);
        } else if !looping.is_unrolled()
            && let Some(statement) = Node::statements(&looping.body).first()
        {
            kernels.push((statement.id, runs * unrolled_size(&looping.body) as f64));
        }
    }
}

/// Returns the steps from the source's order to `schedule`.
fn steps_to(kernel: &Kernel, schedule: &Schedule) -> Vec<Step> {
    let origin = |level: usize| kernel.levels[level].origin;
    let (&innermost, outer) = schedule.order.split_last().expect("a band has a loop");
    let mut steps = Vec::new();
    if innermost != kernel.band.end - 1 {
        steps.push(Step::MadeInnermost(origin(innermost)));
    }
    if schedule.moves_one_outwards() {
        steps.push(Step::MadeOutermost(origin(outer[0])));
    }
    for jam in &schedule.jams {
        steps.push(Step::Jammed {
            place: origin(jam.level),
            factor: jam.factor,
            is_skewed: schedule.skew != 0,
        });
    }
    if let Some(size) = schedule.tile {
        for &level in schedule.order.iter().rev().take(2) {
            steps.push(Step::Tiled(origin(level), size));
        }
    }
    steps
}

impl Reordering {
    /// Reorders each kernel that gains from it on `target`. Returns what was decided for each.
    pub(super) fn choose(&mut self, ir: &Ir, target: &ReorderNests) -> Vec<Choice> {
        let scope = self.editor.outermost_scope();
        self.editor.privatize_temporaries(&scope, &mut self.body);
        let size_limit = unrolled_size(&self.body) + MOST_GROWTH;

        let mut settled = HashSet::new();
        let mut choices = Vec::new();
        while choices.len() < MOST_KERNELS {
            let mut kernels = Vec::new();
            weigh_kernels(&self.body, 1.0, &mut Estimates::default(), &mut kernels);
            let total: f64 = kernels.iter().map(|(_, weight)| weight).sum();
            kernels.retain(|(id, weight)| !settled.contains(id) && *weight >= total * LEAST_SHARE);
            let heaviest = kernels
                .into_iter()
                .reduce(|best, next| if next.1 > best.1 { next } else { best });
            let Some((focus, _)) = heaviest else { break };
            if total < LEAST_WORK && choices.is_empty() {
                break;
            }
            settled.insert(focus);
            choices.push(self.choose_for(ir, focus, target, size_limit));
        }
        choices
    }

    fn choose_for(
        &mut self,
        ir: &Ir,
        focus: StatementId,
        target: &ReorderNests,
        size_limit: usize,
    ) -> Choice {
        let loops = loops_around(&self.body, focus);
        let kernel = Kernel::of(ir, &mut self.editor, &loops, MOST_BAND_DEPTH);
        let innermost = &kernel.levels[kernel.band.end - 1];
        let place = innermost.origin;
        let is_split =
            innermost.is_carrying && self.split_at_dependence(focus, innermost.counter).is_ok();
        let outcome = if is_split {
            Outcome::Split
        } else {
            self.search(&kernel, focus, target, size_limit)
        };
        Choice { place, outcome }
    }

    /// Splits off the one iteration that carries the dependences of the loop with `counter`.
    fn split_at_dependence(&mut self, focus: StatementId, counter: Symbol) -> Result<(), Refusal> {
        self.editor
            .edit_loop(&mut self.body, focus, counter, |editor, scope, looping| {
                let parts = editor.split_at_dependence(scope, &looping);
                parts.ok_or(Refusal::NoSuchLoop)
            })
    }

    /// Gives `kernel` the best schedule that is legal.
    fn search(
        &mut self,
        kernel: &Kernel,
        focus: StatementId,
        target: &ReorderNests,
        size_limit: usize,
    ) -> Outcome {
        let before = kernel.cost_of_source(target);
        let mut ranked: Vec<_> = schedules(kernel, target)
            .into_iter()
            .filter_map(|schedule| Some((kernel.cost(&schedule, target)?, schedule)))
            .filter(|(cost, _)| cost.cycles * LEAST_GAIN <= before.cycles)
            .collect();
        // Of two schedules that are about as good, the one with less code is better.
        let rank = |(cost, schedule): &(Cost, Schedule)| {
            cost.cycles * (1.0 + block_size(schedule) as f64 / 400.0)
        };
        ranked.sort_by(|first, second| rank(first).total_cmp(&rank(second)));

        let mut vetoes = Vec::<Veto>::new();
        let mut first_refusal = None;
        let candidates = ranked.into_iter().flat_map(|(cost, schedule)| {
            let refined = with_best_outermost(kernel, &schedule, cost, target);
            [refined, Some((schedule, cost))].into_iter().flatten()
        });
        for (schedule, after) in candidates {
            if vetoes.len() == MOST_ATTEMPTS {
                break;
            }
            if vetoes.iter().any(|veto| veto.applies_to(&schedule)) {
                continue;
            }
            match self.attempt(|this| this.realize(kernel, &schedule, focus, size_limit)) {
                Ok(()) => {
                    return Outcome::Reordered {
                        steps: steps_to(kernel, &schedule),
                        before,
                        after,
                    };
                }
                Err((veto, refusal)) => {
                    vetoes.push(veto);
                    first_refusal.get_or_insert(refusal);
                }
            }
        }
        first_refusal.map_or(Outcome::Kept(before), Outcome::Refused)
    }

    /// Edits the tree so that the kernel around `focus` has `schedule`.
    fn realize(
        &mut self,
        kernel: &Kernel,
        schedule: &Schedule,
        focus: StatementId,
        size_limit: usize,
    ) -> Result<(), (Veto, Refusal)> {
        let counter = |level: usize| kernel.levels[level].counter;
        let order: Vec<_> = schedule.order.iter().map(|&level| counter(level)).collect();
        let veto = if schedule.moves_one_outwards() {
            Veto::Outermost(schedule.order[0])
        } else {
            Veto::Innermost(schedule.order[order.len() - 1])
        };
        self.permute(focus, &order)
            .map_err(|refusal| (veto, refusal))?;

        if let Some(size) = schedule.tile {
            let strips = Strips::tiles(size);
            for &counter in &order[order.len() - 2..] {
                self.strip_mine(focus, counter, strips)
                    .map_err(|refusal| (Veto::Tile, refusal))?;
            }
        }
        for jam in &schedule.jams {
            let strips = Strips::jammed(jam.factor, schedule.skew);
            let veto = Veto::Jam {
                level: jam.level,
                skew: schedule.skew,
            };
            self.strip_mine(focus, counter(jam.level), strips)
                .map_err(|refusal| (veto, refusal))?;
        }
        if unrolled_size(&self.body) > size_limit {
            return Err((
                Veto::Size(block_size(schedule)),
                Refusal::TooLarge(size_limit),
            ));
        }
        Ok(())
    }
}
