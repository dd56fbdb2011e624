//! Runs both versions of a function on one input.
//!
//! Memory that was never written holds poison, which stands for every filling at once. Only where that leaves the first
//! version undefined or vague are real bytes tried as well. A difference counts only if the first version itself gives the
//! same whatever its addresses are and in whichever order its parallel loops run.

use std::cell::Cell;
use std::rc::Rc;

use hir_core::{ArenaId, Block, Name};

use super::case::{Case, Input};
use super::observation::{Mismatch, Observation, Observer};
use super::subject::{Role, Subject};
use super::symbols::Table;
use super::world::World;
use crate::buffer::Misfit;
use crate::grid::Order;
use crate::machine::{Log, Schedule};
use crate::{Data, Datum, Halt, HaltKind, Limits, Machine, Outcome};

const MOST_MEMORY: u64 = 1 << 28;
const FILLINGS: [u8; 4] = [0, 0xff, 0x5a, 1];
/// How many orders the first version must agree on before its parallel loops count as free of races.
const ORDERS_FOR_PROOF: u64 = 48;

/// What came of running one version.
struct Run {
    observations: Vec<Observation>,
    halt: Option<Halt>,
    /// The fuel that the program took, and that it and its input took together.
    spent: u64,
    cost: u64,
    log: Log,
    /// The slots whose memory the program has found wanting.
    misfits: Vec<(usize, Misfit)>,
    /// The globals that were made from the input.
    globals: Vec<Name>,
}

/// How the second version went wrong.
pub(super) struct Fault {
    pub what: String,
    pub halt: Option<Halt>,
}

pub(super) enum Verdict {
    /// The second version refines the first. It ran these functions.
    Same(Vec<ArenaId>),
    /// The first version stopped in this way.
    Stopped(Halt, Vec<(usize, Misfit)>),
    /// What the first version does depends on its addresses, or on the order of a parallel loop.
    Unstable,
    Different(Fault),
}

pub(super) struct Judgement {
    pub verdict: Verdict,
    /// The blocks of the first version that ran, and the fuel that it took with its input.
    pub blocks: Vec<(ArenaId, Block)>,
    pub cost: u64,
}

pub(super) struct Trial<'a, 'm> {
    subject: &'a Subject<'a, 'm>,
    runs_unknown_ops: bool,
    /// Whether faults are put into words, which is slow.
    pub describes: bool,
    /// Whether the first version has been seen to depend on the order of a parallel loop.
    has_race: Cell<bool>,
}

impl Run {
    /// Whether it returned or stopped itself, so that what it did counts.
    fn has_ended(&self) -> bool {
        self.halt
            .as_ref()
            .is_none_or(|halt| halt.kind() == HaltKind::Aborted)
    }

    /// The first thing that it did which `new` does not refine.
    fn fault_of(&self, new: &Self) -> Option<Fault> {
        // A private global that the new version has dropped is not compared.
        let dropped = self
            .globals
            .iter()
            .filter(|name| !new.globals.contains(name));
        let dropped: Vec<_> = dropped
            .map(|&name| afterwards(Role::Global(name)))
            .collect();
        let old = self
            .observations
            .iter()
            .filter(|old| !dropped.contains(&old.subject));
        let mut pairs = old.zip(&new.observations);
        let (old, seen, mismatch) =
            pairs.find_map(|(old, seen)| Some((old, seen, old.mismatch(seen)?)))?;
        let subject = &old.subject;
        let in_words = |seen: &Observation| match &seen.text[..] {
            "" => seen.subject.clone(),
            text => format!("{} ({text})", seen.subject),
        };
        let what = match &new.halt {
            Some(halt) if !new.has_ended() => format!("it was defined and ended, and now: {halt}"),
            _ if *subject != seen.subject => {
                format!(
                    "there was {}, and now there is {}",
                    in_words(old),
                    in_words(seen)
                )
            }
            _ if mismatch == Mismatch::Aliasing => {
                format!("{subject} is in other memory than it was, or is freed otherwise")
            }
            _ if old.text == seen.text => format!(
                "{subject} differs in memory that is not shown: {}",
                old.text
            ),
            _ => format!("{subject} was {}, and now is {}", old.text, seen.text),
        };
        Some(Fault {
            what,
            halt: new.halt.clone(),
        })
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.fault_of(other).is_none() && other.fault_of(self).is_none()
    }
}

fn afterwards(role: Role) -> String {
    match role {
        Role::Argument(_) => format!("argument {role}, afterwards,"),
        Role::Global(_) => format!("'{role}', afterwards,"),
    }
}

impl<'a, 'm> Trial<'a, 'm> {
    pub(super) fn new(subject: &'a Subject<'a, 'm>, runs_unknown_ops: bool) -> Self {
        Self {
            subject,
            runs_unknown_ops,
            describes: false,
            has_race: Cell::new(false),
        }
    }

    fn machine(table: &Table<'m>, case: &Case) -> Machine<'m> {
        let limits = Limits {
            fuel: u64::MAX,
            memory: MOST_MEMORY,
            ..Limits::default()
        };
        Machine::running(table.program(case.index_bits), limits)
    }

    /// Calls the function on the data of its slots, and observes what it leaves.
    fn call(
        &self,
        machine: &mut Machine<'m>,
        case: &Case,
        data: &[Datum],
    ) -> Outcome<Vec<Observation>> {
        let slots = || self.subject.slots.iter().zip(data);
        let mut shared = Vec::new();
        let mut arguments = Data::new();
        for (slot, datum) in slots() {
            if let Datum::MemRef(memref) = datum
                && slot.may_overlap
            {
                shared.push(Rc::clone(memref));
            }
            if let Role::Argument(_) = slot.role {
                arguments.push(datum.clone());
            }
        }
        machine.world = Some(Box::new(World::new(
            case.world_seed,
            shared,
            self.describes,
            self.runs_unknown_ops,
        )));
        let results = machine.call(self.subject.name, arguments)?;

        let mut observer = Observer::new(self.describes, true);
        let mut seen = vec![observer.observe("the result".into(), &results)];
        for (slot, datum) in slots() {
            let is_dropped =
                matches!(slot.role, Role::Global(name) if !machine.globals.contains_key(&name));
            if matches!(datum, Datum::MemRef(_)) && !is_dropped {
                seen.push(observer.observe(afterwards(slot.role), std::slice::from_ref(datum)));
            }
        }
        Ok(seen)
    }

    fn run(&self, table: &Table<'m>, case: &Case, schedule: Schedule, fuel: u64) -> Run {
        let mut machine = Self::machine(table, case);
        machine.schedule = schedule;
        let data = machine.build_case(&self.subject.slots, case);
        let globals = machine.globals.keys().copied().collect();
        let setup = machine.spent();
        machine.refuel(fuel);
        let outcome = data
            .as_ref()
            .map_err(Halt::clone)
            .and_then(|data| self.call(&mut machine, case, data));

        let mut observations = machine
            .world
            .take()
            .map_or_else(Vec::new, |world| world.into_trace());
        let halt = outcome.as_ref().err().cloned();
        observations.extend(
            outcome.unwrap_or_else(|halt| vec![Observation::event(format!("the end ({halt})"))]),
        );
        let misfit = |(slot, datum): (usize, &Datum)| match datum {
            Datum::MemRef(memref) => Some((slot, memref.buffer.misfit.borrow().clone()?)),
            _ => None,
        };
        let misfits = data
            .iter()
            .flatten()
            .enumerate()
            .filter_map(misfit)
            .collect();
        let cost = machine.spent();
        Run {
            observations,
            halt,
            spent: cost - setup,
            cost,
            log: machine.log,
            misfits,
            globals,
        }
    }

    /// Whether the first version does the same as in `before` with other addresses and in other orders.
    fn is_stable(&self, case: &Case, before: &Run, schedule: Schedule) -> bool {
        let agrees = |schedule| {
            before.agrees_with(&self.run(
                self.subject.before,
                case,
                schedule,
                2 * before.spent + 100,
            ))
        };
        if before.log.has_allocated
            && !agrees(Schedule {
                allocates_downwards: true,
                ..schedule
            })
        {
            return false;
        }
        let mut orders = [Order::Backward]
            .into_iter()
            .chain((0..ORDERS_FOR_PROOF).map(Order::Scattered));
        let has_race = before.log.has_run_in_parallel
            && !orders.all(|order| agrees(Schedule { order, ..schedule }));
        self.has_race.set(self.has_race.get() || has_race);
        !has_race
    }

    /// Holds the second version to `before`, a run of the first that has ended.
    fn check_after(&self, case: &Case, before: &Run, schedule: Schedule) -> Verdict {
        let run_after = |order| {
            let fuel = before.spent.saturating_mul(50).saturating_add(200_000);
            self.run(
                self.subject.after,
                case,
                Schedule { order, ..schedule },
                fuel,
            )
        };
        let after = run_after(Order::Forward);
        if let Some(fault) = before.fault_of(&after) {
            return if self.is_stable(case, before, schedule) {
                Verdict::Different(fault)
            } else {
                Verdict::Unstable
            };
        }
        if after.log.has_run_in_parallel && !self.has_race.get() {
            let orders = [Order::Backward, Order::Scattered(case.world_seed)];
            if let Some(fault) = orders
                .into_iter()
                .find_map(|order| before.fault_of(&run_after(order)))
                && self.is_stable(case, before, schedule)
            {
                let what = format!("when a parallel loop runs in another order, {}", fault.what);
                return Verdict::Different(Fault { what, ..fault });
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

    /// The verdict with real bytes in unwritten memory, if the first version gives the same whichever they are.
    fn check_fillings(&self, case: &Case, fuel: u64) -> Option<Verdict> {
        let schedules = FILLINGS.map(|byte| Schedule {
            filling: Some(byte),
            ..Schedule::default()
        });
        let run_before = |schedule| self.run(self.subject.before, case, schedule, fuel);
        let before = run_before(schedules[0]);
        if !before.has_ended()
            || !schedules[1..]
                .iter()
                .all(|&schedule| before.agrees_with(&run_before(schedule)))
        {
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

    pub(super) fn judge(&self, case: &Case, fuel: u64) -> Judgement {
        let before = self.run(self.subject.before, case, Schedule::default(), fuel);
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
            Verdict::Same(_) => before.observations.iter().any(Observation::is_vague),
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

    /// An input in words, as a line for each slot.
    pub(super) fn describe(&self, case: &Case) -> Vec<String> {
        let slots = &self.subject.slots;
        let data = Self::machine(self.subject.before, case)
            .build_case(slots, case)
            .unwrap_or_default();
        let mut lines = Vec::new();
        for ((slot, input), datum) in slots.iter().zip(&case.inputs).zip(&data) {
            let mut line = format!("{} = {datum}", slot.role);
            if let (Input::Memory(memory), Datum::MemRef(memref)) = (input, datum) {
                if slot
                    .ty
                    .as_memref()
                    .is_some_and(|declared| declared.layout.is_some())
                {
                    line += &format!(
                        ", with offset {} and strides {:?}",
                        memref.offset, memref.strides
                    );
                }
                if let Some(overlap) = memory.overlap
                    && matches!(&data[overlap.slot], Datum::MemRef(other) if Rc::ptr_eq(&other.buffer, &memref.buffer))
                {
                    let other = slots[overlap.slot].role;
                    line += &match overlap.distance {
                        0 => format!(", at the same address as {other}"),
                        distance @ 1.. => {
                            format!(", {distance} elements after the start of {other}")
                        }
                        distance => format!(", {} elements before the start of {other}", -distance),
                    };
                }
            }
            lines.push(line);
        }
        if case.index_bits != 64 {
            lines.push(format!("an index has {} bits", case.index_bits));
        }
        lines
    }
}
