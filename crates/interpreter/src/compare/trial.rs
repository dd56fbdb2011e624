//! Compares both versions of a function on one input.
//!
//! Memory that was never written holds poison, which stands for every filling at once. Real bytes
//! are tried as well only if that poison leaves the first version undefined, or is observed. A
//! difference counts only if the first version behaves the same whatever its addresses are, and in
//! whichever order its parallel loops run.

use std::cell::Cell;

use hir_core::{ArenaId, Block};

use super::Effort;
use super::case::{Case, Input, Overlap};
use super::observation::{Detail, Observation};
use super::run::{Divergence, Run, new_machine};
use super::signature::Side;
use super::subject::Subject;
use crate::buffer::Misfit;
use crate::grid::Order;
use crate::machine::Schedule;
use crate::{Datum, Halt, HaltKind};

/// The bytes with which unwritten memory is filled, in place of poison.
const FILLINGS: [u8; 4] = [0, 0xff, 0x5a, 1];
/// How many orders the first version must agree on before its parallel loops count as free of
/// races.
const ORDERS_FOR_PROOF: u64 = 48;
/// The second version may take this many times the fuel of the first, plus [`SPARE_FUEL`].
const MOST_SLOWDOWN: u64 = 50;
const SPARE_FUEL: u64 = 200_000;

pub(super) enum Verdict {
    /// The second version refines the first, and ran these functions.
    Same(Vec<ArenaId>),
    /// A run halted in a way that shows nothing, with these misfits in its slots.
    Stopped(Halt, Vec<(usize, Misfit)>),
    /// The first version depends on its addresses, or on the order of a parallel loop.
    Unstable,
    Different(Divergence),
}

/// A verdict, with the coverage and cost that guide the search.
pub(super) struct Judgement {
    pub verdict: Verdict,
    /// The blocks of the first version that ran.
    pub blocks: Vec<(ArenaId, Block)>,
    /// The fuel that the first version and the building of its input took together.
    pub cost: u64,
}

/// Judges inputs for one function.
pub(super) struct Trial<'a, 'm> {
    pub subject: &'a Subject<'a, 'm>,
    pub effort: Effort,
    pub detail: Detail,
    /// Whether the first version has been seen to depend on the order of a parallel loop.
    has_race: Cell<bool>,
}

impl<'a, 'm> Trial<'a, 'm> {
    pub(super) fn new(subject: &'a Subject<'a, 'm>, effort: Effort) -> Self {
        Self {
            subject,
            effort,
            detail: Detail::Silent,
            has_race: Cell::new(false),
        }
    }

    /// Whether the first version behaves as in `before` with other addresses, and with its parallel
    /// loops in other orders.
    fn is_stable(&self, case: &Case, before: &Run, schedule: Schedule) -> bool {
        let fuel = 2 * before.spent + 100;
        let agrees = |schedule| before.agrees_with(&self.run(Side::Before, case, schedule, fuel));

        let downwards = Schedule {
            allocates_downwards: true,
            ..schedule
        };
        if before.log.has_allocated && !agrees(downwards) {
            return false;
        }

        let scattered = (0..ORDERS_FOR_PROOF).map(Order::Scattered);
        let mut orders = std::iter::once(Order::Backward).chain(scattered);
        if before.log.has_run_in_parallel
            && !orders.all(|order| agrees(Schedule { order, ..schedule }))
        {
            self.has_race.set(true);
            return false;
        }
        true
    }

    /// Checks that the second version refines `before`, which is a run of the first that has ended.
    fn check_after(&self, case: &Case, before: &Run, schedule: Schedule) -> Verdict {
        let fuel = before
            .spent
            .saturating_mul(MOST_SLOWDOWN)
            .saturating_add(SPARE_FUEL);
        let run_after = |order| self.run(Side::After, case, Schedule { order, ..schedule }, fuel);

        let after = run_after(Order::Forward);
        // Whether an update copies its tensor is the interpreter's choice, so running out of fuel
        // on copies shows nothing. A loop that no longer ends is still found on small tensors.
        if let Some(halt) = &after.halt
            && halt.kind() == HaltKind::Exhausted
            && after.log.fuel_for_copies > fuel - fuel / 10
        {
            return Verdict::Stopped(halt.clone(), Vec::new());
        }
        if let Some(divergence) = before.first_divergence(&after) {
            return if self.is_stable(case, before, schedule) {
                Verdict::Different(divergence)
            } else {
                Verdict::Unstable
            };
        }

        if after.log.has_run_in_parallel && !self.has_race.get() {
            let divergence = [Order::Backward, Order::Scattered(case.world_seed)]
                .into_iter()
                .find_map(|order| before.first_divergence(&run_after(order)));
            if let Some(Divergence { what, halt }) = divergence
                && self.is_stable(case, before, schedule)
            {
                let what = format!("when a parallel loop runs in another order, {what}");
                return Verdict::Different(Divergence { what, halt });
            }
        }

        let mut functions: Vec<_> = after
            .log
            .blocks
            .iter()
            .map(|&(function, _)| function)
            .collect();
        functions.dedup();
        Verdict::Same(functions)
    }

    /// Returns the verdict with real bytes in unwritten memory, or `None` unless the first version
    /// ends and behaves the same for each filling.
    fn check_fillings(&self, case: &Case, fuel: u64) -> Option<Verdict> {
        let schedules = FILLINGS.map(|byte| Schedule {
            filling: Some(byte),
            ..Schedule::default()
        });
        let run_before = |schedule| self.run(Side::Before, case, schedule, fuel);
        let before = run_before(schedules[0]);
        let agrees = |&schedule: &Schedule| before.agrees_with(&run_before(schedule));
        if !before.has_ended() || !schedules[1..].iter().all(agrees) {
            return None;
        }

        let mut verdict = None;
        for schedule in schedules {
            verdict = Some(self.check_after(case, &before, schedule));
            if !matches!(verdict, Some(Verdict::Same(_))) {
                break;
            }
        }
        verdict
    }

    /// Runs both versions on `case`. The first version gets `fuel`.
    pub(super) fn judge(&self, case: &Case, fuel: u64) -> Judgement {
        let before = self.run(Side::Before, case, Schedule::default(), fuel);
        let mut verdict = match &before.halt {
            Some(halt) if !before.has_ended() => {
                Verdict::Stopped(halt.clone(), before.misfits.clone())
            }
            _ => self.check_after(case, &before, Schedule::default()),
        };

        let may_be_due_to_poison = match &verdict {
            Verdict::Stopped(halt, misfits) => {
                halt.kind() == HaltKind::Undefined && misfits.is_empty()
            }
            Verdict::Same(_) => before.observations.iter().any(Observation::has_poison),
            Verdict::Unstable | Verdict::Different(_) => false,
        };
        if before.log.has_allocated && may_be_due_to_poison {
            verdict = self.check_fillings(case, fuel).unwrap_or(verdict);
        }
        Judgement {
            verdict,
            blocks: before.log.blocks,
            cost: before.cost,
        }
    }

    /// Puts an input into words, as a line for each slot.
    pub(super) fn describe(&self, case: &Case) -> Vec<String> {
        let slots = &self.subject.slots;
        // If the inputs cannot be built, no slot is described.
        let data = new_machine(self.subject.before, case)
            .build_case(slots, case)
            .unwrap_or_default();
        let mut lines = Vec::new();
        for ((slot, input), datum) in slots.iter().zip(&case.inputs).zip(&data) {
            let mut line = format!("{} = {datum}", slot.role);
            if let (Input::Memory(memory), Datum::MemRef(memref)) = (input, datum) {
                if let Some(declared) = slot.ty.as_memref()
                    && declared.layout.is_some()
                {
                    line += &format!(
                        ", with offset {} and strides {:?}",
                        memref.offset, memref.strides
                    );
                }
                if let Some(overlap) = memory.overlap
                    && let Datum::MemRef(other) = &data[overlap.slot]
                    && other.shares_buffer_with(memref)
                {
                    line += &self.describe_overlap(overlap);
                }
            }
            lines.push(line);
        }
        if case.index_bits != 64 {
            lines.push(format!("an index has {} bits", case.index_bits));
        }
        lines
    }

    fn describe_overlap(&self, overlap: Overlap) -> String {
        let other = self.subject.slots[overlap.slot].role;
        match overlap.distance {
            0 => format!(", at the same address as {other}"),
            distance @ 1.. => format!(", {distance} elements after the start of {other}"),
            distance => format!(", {} elements before the start of {other}", -distance),
        }
    }
}
