//! Simulates the code outside the module: external functions, and other threads.
//!
//! An external function observes all the memory that it can reach, and then changes that memory.
//! Its behaviour depends only on how many calls came before, so it is the same for both versions of
//! a program for as long as they agree.

use std::rc::Rc;

use fastrand::Rng;
use hir_core::interfaces::{DeclaredEffects, Function, Promise};
use hir_core::shape::satisfies;
use hir_core::{Name, Type};

use super::Effort;
use super::declared::seed_of_call;
use super::numbers::Flavor;
use super::observation::{Detail, Observation, Observer, Ownership};
use super::signature::{Boundary, Part, Side};
use crate::{Data, Datum, Machine, MemRef, Outcome};

/// How many of the memrefs that have escaped to external functions they go on using.
const REMEMBERED_MEMREFS: usize = 6;
/// How many elements of each memref an external function changes.
const CHANGED_ELEMENTS: usize = 24;
/// An external call adds three observations to the trace: the text that was printed before it, its
/// arguments, and the reachable memory.
const OBSERVATIONS_PER_CALL: usize = 3;
/// Observing this many bytes takes one unit of fuel.
const BYTES_PER_FUEL: u64 = 16;
/// The fuel that an external call takes for each memref that it can reach.
const FUEL_PER_MEMREF: u64 = 8;

/// The state of the external functions and other threads during one run.
pub(crate) struct World {
    pub(crate) runs_unknown_ops: bool,
    seed: u64,
    detail: Detail,
    boundary: Boundary,
    /// The memory that outside code can reach without being passed it.
    shared: Vec<Rc<MemRef>>,
    /// The memrefs that have most recently escaped to external functions.
    remembered: Vec<Rc<MemRef>>,
    /// The observations that the external calls have made, in order.
    trace: Vec<Observation>,
    /// How many bytes of the printed text the trace holds.
    observed_text: usize,
    /// How many synchronizing ops have run.
    synchronizations: u64,
}

/// Writes new numbers into the start of a memref, unless it is constant, freed or holds other
/// memrefs.
fn overwrite(memref: &MemRef, seed: u64) {
    if memref.element.as_reference().is_some() {
        return;
    }
    let mut random = Rng::with_seed(seed);
    for position in memref.positions().take(CHANGED_ELEMENTS) {
        let number = Flavor::Small.datum(memref.element, memref.buffer.index_bits, &mut random);
        if memref.store(position, &number).is_err() {
            return;
        }
    }
}

/// Writes poison into the elements that [`overwrite`] would change.
fn overwrite_with_poison(memref: &MemRef) -> Outcome {
    for position in memref.positions().take(CHANGED_ELEMENTS) {
        memref.store(position, &Datum::Poison)?;
    }
    Ok(())
}

impl World {
    pub(super) fn new(
        seed: u64,
        shared: Vec<Rc<MemRef>>,
        boundary: Boundary,
        detail: Detail,
        effort: Effort,
    ) -> Self {
        Self {
            runs_unknown_ops: effort.runs_unknown_ops,
            seed,
            detail,
            boundary,
            shared,
            remembered: Vec::new(),
            trace: Vec::new(),
            observed_text: 0,
            synchronizations: 0,
        }
    }

    pub(super) fn into_trace(mut self, machine: &Machine<'_>) -> Vec<Observation> {
        self.observe_text(machine);
        self.trace
    }

    /// Adds the text that has been printed since the last external call to the trace.
    fn observe_text(&mut self, machine: &Machine<'_>) {
        let printed = machine.printed();
        self.trace.push(Observation::of_text(
            &printed[self.observed_text..],
            self.detail,
        ));
        self.observed_text = printed.len();
    }

    fn reachable(&self) -> impl Iterator<Item = &Rc<MemRef>> {
        self.shared.iter().chain(&self.remembered)
    }

    fn change_memory(&self, seed: u64) {
        for (memref, salt) in self.reachable().zip(0..) {
            overwrite(memref, seed.wrapping_add(salt));
        }
    }

    /// Lets the writes of other threads become visible. Most inputs have no other thread, so that
    /// atomics still count.
    pub(crate) fn synchronize(&mut self) {
        self.synchronizations += 1;
        if self.seed.is_multiple_of(4) {
            self.change_memory(self.seed ^ (self.synchronizations << 32));
        }
    }

    /// Simulates a call of an external function, and returns its results.
    pub(crate) fn call(
        &mut self,
        machine: &mut Machine<'_>,
        name: Name,
        arguments: &[Datum],
        result_types: &[Type],
        declaration: Option<Function>,
    ) -> Outcome<Data> {
        let arguments: Data = arguments
            .iter()
            .map(|argument| resolve_handle(machine, argument))
            .collect();
        let boundary = self.boundary.clone();
        let arguments = boundary.lower(machine, name, Part::Arguments, Side::Before, arguments)?;
        let result_types = boundary.old_result_types(name).unwrap_or(result_types);
        let scope = machine.program.scope;
        if let Some(effects) = declaration.and_then(|callee| callee.declared_effects(scope)) {
            let results = self.call_declared(machine, name, &effects, &arguments, result_types)?;
            return boundary.lower(machine, name, Part::Results, Side::After, results);
        }

        let call_number = self.trace.len() / OBSERVATIONS_PER_CALL;
        let subject = format!("external call #{call_number} to '@{name}'");
        self.observe_call(machine, &subject, &arguments)?;
        self.remember(&arguments);

        let mut random = Rng::with_seed(self.seed.wrapping_add(call_number as u64));
        self.change_memory(random.u64(..));

        let mut results = Data::new();
        for (position, &ty) in result_types.iter().enumerate() {
            let promises = |promise| {
                declaration.is_some_and(|callee| callee.result_promises(scope, position, promise))
            };
            results.push(self.make_up_result(machine, ty, promises, &mut random)?);
        }
        boundary.lower(machine, name, Part::Results, Side::After, results)
    }

    /// Simulates a call that has no more than the declared `effects`, and returns its results.
    fn call_declared(
        &self,
        machine: &mut Machine<'_>,
        name: Name,
        effects: &DeclaredEffects,
        arguments: &[Datum],
        result_types: &[Type],
    ) -> Outcome<Data> {
        let seed = seed_of_call(name, effects, arguments, &self.shared);
        for (argument, permission) in arguments.iter().zip(&effects.arguments) {
            if let Datum::MemRef(memref) = argument
                && permission.writes
            {
                match seed {
                    Some(seed) => overwrite(memref, seed),
                    None => overwrite_with_poison(memref)?,
                }
            }
        }
        let Some(seed) = seed else {
            return Ok(result_types.iter().map(|_| Datum::Poison).collect());
        };
        let mut random = Rng::with_seed(seed);
        let make_up = |&ty| machine.make_up(ty, Flavor::Small, &mut random);
        result_types.iter().map(make_up).collect()
    }

    /// Adds the arguments of a call, and the memory that the callee can reach, to the trace.
    fn observe_call(
        &mut self,
        machine: &mut Machine<'_>,
        subject: &str,
        arguments: &[Datum],
    ) -> Outcome {
        self.observe_text(machine);
        let reachable: Vec<_> = self.reachable().cloned().map(Datum::MemRef).collect();
        let mut observer = Observer::new(self.detail, Ownership::Borrowed);
        let of_arguments = observer.observe(subject.into(), arguments);
        let of_memory = observer.observe(format!("the memory at {subject}"), &reachable);
        self.trace.extend([of_arguments, of_memory]);
        machine.spend(
            observer.recorded_bytes / BYTES_PER_FUEL + FUEL_PER_MEMREF * reachable.len() as u64,
        )
    }

    /// Lets the memrefs among `arguments` escape, and forgets the oldest of the earlier ones.
    fn remember(&mut self, arguments: &[Datum]) {
        let old_count = self.remembered.len();
        for argument in arguments {
            if let Datum::MemRef(memref) = argument {
                self.remembered.push(Rc::clone(memref));
            }
        }
        let kept = REMEMBERED_MEMREFS.max(self.remembered.len() - old_count);
        let forgotten = self.remembered.len().saturating_sub(kept);
        self.remembered.drain(..forgotten);
    }

    /// Generates a result of type `ty` that keeps the promises for which `promises` holds.
    fn make_up_result(
        &mut self,
        machine: &mut Machine<'_>,
        ty: Type,
        promises: impl Fn(Promise) -> bool,
        random: &mut Rng,
    ) -> Outcome<Datum> {
        let flavor = match (self.seed >> 8) % 8 {
            0 if !promises(Promise::NoUndef) => Flavor::Poisoned,
            1 => Flavor::Extreme,
            2 => Flavor::Mixed,
            _ => Flavor::Small,
        };
        let may_alias = random.u8(..4) == 0 && !promises(Promise::NoAlias);
        let result =
            if may_alias && let Some(old) = self.reachable().find(|memref| has_type(memref, ty)) {
                Datum::MemRef(Rc::clone(old))
            } else {
                machine.make_up(ty, flavor, random)?
            };
        if let Datum::MemRef(memref) = &result
            && !promises(Promise::NoAlias)
        {
            self.remembered.push(Rc::clone(memref));
        }
        Ok(result)
    }
}

/// Returns the memref that `datum` was cast from, if it is such an integer, or else `datum` itself.
fn resolve_handle(machine: &Machine<'_>, datum: &Datum) -> Datum {
    if let Datum::Number(number) = datum
        && let Some(address) = number.to_bits().to_i64()
        && let Some(memref) = machine.handles.get(&address)
    {
        return Datum::MemRef(Rc::clone(memref));
    }
    datum.clone()
}

/// Whether `memref` is contiguous, and could be a value of the type `ty`, which has no layout.
fn has_type(memref: &MemRef, ty: Type) -> bool {
    let Some(declared) = ty.as_reference() else {
        return false;
    };
    if declared.layout.is_some() {
        return false;
    }

    let has_sizes =
        |sizes: &[i64]| sizes.len() == memref.sizes.len() && satisfies(&memref.sizes, sizes);
    let is_contiguous =
        memref.offset == 0 && memref.strides == MemRef::contiguous_strides(&memref.sizes);
    declared.element == memref.element && declared.shape.is_none_or(has_sizes) && is_contiguous
}
