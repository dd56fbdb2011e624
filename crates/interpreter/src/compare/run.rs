//! Runs one version of a function on one input, and compares two such runs.

use std::rc::Rc;

use hir_core::Name;

use super::case::Case;
use super::observation::{Observation, Observer, Ownership};
use super::refinement::Mismatch;
use super::signature::{Boundary, Part, Side};
use super::subject::Role;
use super::symbols::Table;
use super::trial::Trial;
use super::world::World;
use crate::buffer::Misfit;
use crate::machine::{Log, Schedule};
use crate::tensor::TensorMisfit;
use crate::{Data, Datum, Halt, HaltKind, Limits, Machine, Outcome};

/// The bytes that one run may have allocated at once.
const MOST_MEMORY: u64 = 1 << 28;

/// The result of running one version on one input.
pub(super) struct Run {
    pub observations: Vec<Observation>,
    pub halt: Option<Halt>,
    /// The fuel that the program took.
    pub spent: u64,
    /// The fuel that the program and the building of its input took together.
    pub cost: u64,
    pub log: Log,
    /// The slots whose memrefs or tensors did not meet a requirement of the program.
    pub misfits: Vec<(usize, Misfit)>,
    /// The globals that were made from the input.
    globals: Vec<Name>,
}

/// How the second version fails to refine the first.
pub(super) struct Divergence {
    pub what: String,
    pub halt: Option<Halt>,
}

impl Run {
    /// Whether the program returned or stopped itself, so that its behaviour counts.
    pub(super) fn has_ended(&self) -> bool {
        self.halt
            .as_ref()
            .is_none_or(|halt| halt.kind() == HaltKind::Aborted)
    }

    /// Returns the first observation of this run that `new` does not refine.
    pub(super) fn first_divergence(&self, new: &Self) -> Option<Divergence> {
        // A private global that the new version has dropped is not compared.
        let dropped: Vec<_> = self
            .globals
            .iter()
            .filter(|name| !new.globals.contains(name))
            .map(|&name| final_state_subject(Role::Global(name)))
            .collect();
        let compared = self
            .observations
            .iter()
            .filter(|old| !dropped.contains(&old.subject));
        for (expected, actual) in compared.zip(&new.observations) {
            let Some(mismatch) = expected.mismatch(actual) else {
                continue;
            };
            let what = match &new.halt {
                Some(halt) if !new.has_ended() => {
                    format!("it was defined and ended, and now: {halt}")
                }
                _ => describe_mismatch(expected, actual, mismatch),
            };
            return Some(Divergence {
                what,
                halt: new.halt.clone(),
            });
        }
        None
    }

    /// Whether each run refines the other.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.first_divergence(other).is_none() && other.first_divergence(self).is_none()
    }
}

/// Returns the subject of the observation of a slot's memory after the call.
fn final_state_subject(role: Role) -> String {
    match role {
        Role::Argument(_) => format!("argument {role}, afterwards,"),
        Role::Global(_) => format!("'{role}', afterwards,"),
    }
}

/// Returns a sentence for the user that says how the observation `new` differs from `old`.
fn describe_mismatch(old: &Observation, new: &Observation, mismatch: Mismatch) -> String {
    let in_words = |observation: &Observation| match &observation.text[..] {
        "" => observation.subject.clone(),
        text => format!("{} ({text})", observation.subject),
    };
    let subject = &old.subject;
    if *subject != new.subject {
        format!(
            "there was {}, and now there is {}",
            in_words(old),
            in_words(new)
        )
    } else if mismatch == Mismatch::Aliasing {
        format!("{subject} is in other memory than it was, or is freed otherwise")
    } else if old.text == new.text {
        format!(
            "{subject} differs in memory that is not shown: {}",
            old.text
        )
    } else {
        format!("{subject} was {}, and now is {}", old.text, new.text)
    }
}

/// Creates a machine for `case`, with no limit on fuel yet.
pub(super) fn new_machine<'m>(table: &Table<'m>, case: &Case) -> Machine<'m> {
    let limits = Limits {
        fuel: u64::MAX,
        memory: MOST_MEMORY,
        ..Limits::default()
    };
    Machine::running(table.program(case.index_bits), limits)
}

/// Returns the slots that are to blame for a tensor that did not fit. A tensor that is no version of
/// an input most likely has its sizes from the inputs that have the same, or else from any.
fn blamed_slots(data: &[Datum], blamed: &TensorMisfit) -> Vec<usize> {
    if let Some(slot) = blamed.slot {
        return vec![slot];
    }
    let mut tensors = Vec::new();
    let mut alike = Vec::new();
    for (slot, datum) in data.iter().enumerate() {
        if let Datum::Tensor(tensor) = datum {
            tensors.push(slot);
            if *tensor.sizes() == *blamed.misfit.sizes {
                alike.push(slot);
            }
        }
    }
    if alike.is_empty() { tensors } else { alike }
}

/// Returns each slot whose memref or tensor did not fit, with that misfit.
fn collect_misfits(machine: &Machine<'_>, data: &[Datum]) -> Vec<(usize, Misfit)> {
    let mut misfits = Vec::new();
    if let Some(blamed) = &*machine.tensors.misfit.borrow() {
        for slot in blamed_slots(data, blamed) {
            misfits.push((slot, blamed.misfit.clone()));
        }
    }
    for (slot, datum) in data.iter().enumerate() {
        if let Datum::MemRef(memref) = datum
            && let Some(misfit) = &*memref.buffer.misfit.borrow()
        {
            misfits.push((slot, misfit.clone()));
        }
    }
    misfits
}

impl<'m> Trial<'_, 'm> {
    /// Runs one version of the function. Building the input takes none of `fuel`.
    pub(super) fn run(&self, side: Side, case: &Case, schedule: Schedule, fuel: u64) -> Run {
        let table = match side {
            Side::Before => self.subject.before,
            Side::After => self.subject.after,
        };
        let mut machine = new_machine(table, case);
        machine.schedule = schedule;
        let data = machine.build_case(&self.subject.slots, case);
        let globals = machine.globals.keys().copied().collect();
        let setup_cost = machine.spent();

        machine.refuel(fuel);
        let outcome = match &data {
            Ok(data) => self.call(&mut machine, side, case, data),
            Err(halt) => Err(halt.clone()),
        };

        let mut observations = match machine.world.take() {
            Some(world) => world.into_trace(&machine),
            None => Vec::new(),
        };
        let halt = match outcome {
            Ok(final_state) => {
                observations.extend(final_state);
                None
            }
            Err(halt) => {
                observations.push(Observation::event(format!("the end ({halt})")));
                Some(halt)
            }
        };
        let cost = machine.spent();
        Run {
            observations,
            halt,
            spent: cost - setup_cost,
            cost,
            // If the inputs could not be built, there are no misfits to report.
            misfits: collect_misfits(&machine, data.as_deref().unwrap_or_default()),
            log: machine.log,
            globals,
        }
    }

    /// Calls the function on the data of its slots, and observes its results and the final memory.
    fn call(
        &self,
        machine: &mut Machine<'m>,
        side: Side,
        case: &Case,
        data: &[Datum],
    ) -> Outcome<Vec<Observation>> {
        let slots = &self.subject.slots;
        let mut shared = Vec::new();
        let mut arguments = Data::new();
        for (slot, datum) in slots.iter().zip(data) {
            if let Datum::MemRef(memref) = datum
                && slot.may_overlap
            {
                shared.push(Rc::clone(memref));
            }
            if let Role::Argument(_) = slot.role {
                arguments.push(datum.clone());
            }
        }
        let boundary = Boundary {
            side,
            changes: Rc::clone(&self.subject.changes),
        };
        let world = World::new(
            case.world_seed,
            shared,
            boundary.clone(),
            self.detail,
            self.effort,
        );
        machine.world = Some(Box::new(world));
        let name = self.subject.name;
        let arguments = boundary.lower(machine, name, Part::Arguments, Side::After, arguments)?;
        let results = machine.call(name, arguments)?;
        let results = boundary.lower(machine, name, Part::Results, Side::Before, results)?;

        let mut observer = Observer::new(self.detail, Ownership::Taken);
        let mut observations = vec![observer.observe("the result".into(), &results)];
        for (slot, datum) in slots.iter().zip(data) {
            let is_dropped =
                matches!(slot.role, Role::Global(name) if !machine.globals.contains_key(&name));
            if matches!(datum, Datum::MemRef(_)) && !is_dropped {
                let subject = final_state_subject(slot.role);
                observations.push(observer.observe(subject, std::slice::from_ref(datum)));
            }
        }
        Ok(observations)
    }
}
