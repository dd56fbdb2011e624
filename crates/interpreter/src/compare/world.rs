//! What lies outside the module: external functions, and other threads.
//!
//! An external function sees all that it can reach, and then changes it. What it does depends only on how many calls came
//! before, so it is the same for both versions of a program for as long as they agree.

use std::rc::Rc;

use fastrand::Rng;
use hir_core::interfaces::{Function, Promise};
use hir_core::types::DYNAMIC;
use hir_core::{Name, Type};

use super::numbers::Flavor;
use super::observation::{Observation, Observer};
use crate::{Data, Datum, Machine, MemRef, Outcome};

/// How many of the memrefs that it has been given an external function goes on using.
const REMEMBERED: usize = 6;
/// How many elements of each memref it changes.
const CHANGED_ELEMENTS: usize = 24;

pub(crate) struct World {
    pub(crate) runs_unknown_ops: bool,
    seed: u64,
    describes: bool,
    /// The memory that others can reach without being given it.
    shared: Vec<Rc<MemRef>>,
    /// The last memrefs that external functions have been given.
    remembered: Vec<Rc<MemRef>>,
    trace: Vec<Observation>,
    synchronizations: u64,
}

/// Writes new numbers into the start of a memref, unless it is constant, freed or holds other memrefs.
fn overwrite(memref: &MemRef, seed: u64) {
    if memref.element.as_memref().is_some() {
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

impl World {
    pub(super) fn new(
        seed: u64,
        shared: Vec<Rc<MemRef>>,
        describes: bool,
        runs_unknown_ops: bool,
    ) -> Self {
        Self {
            runs_unknown_ops,
            seed,
            describes,
            shared,
            remembered: Vec::new(),
            trace: Vec::new(),
            synchronizations: 0,
        }
    }

    pub(super) fn into_trace(self) -> Vec<Observation> {
        self.trace
    }

    fn reachable(&self) -> impl Iterator<Item = &Rc<MemRef>> {
        self.shared.iter().chain(&self.remembered)
    }

    fn change_memory(&self, seed: u64) {
        for (memref, salt) in self.reachable().zip(0..) {
            overwrite(memref, seed.wrapping_add(salt));
        }
    }

    /// Lets the writes of other threads become visible. Most inputs have no other thread, so that atomics still count.
    pub(crate) fn synchronize(&mut self) {
        self.synchronizations += 1;
        if self.seed.is_multiple_of(4) {
            self.change_memory(self.seed ^ self.synchronizations << 32);
        }
    }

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
            .map(|argument| behind_handle(machine, argument))
            .collect();
        let number = self.trace.len() / 2;
        let subject = format!("external call #{number} to '@{name}'");
        let reachable: Vec<_> = self.reachable().cloned().map(Datum::MemRef).collect();
        let mut observer = Observer::new(self.describes, false);
        self.trace
            .push(observer.observe(subject.clone(), &arguments));
        self.trace
            .push(observer.observe(format!("the memory at {subject}"), &reachable));
        machine.spend(observer.work / 16 + 8 * reachable.len() as u64)?;

        let given = arguments.iter().filter_map(|datum| {
            if let Datum::MemRef(memref) = datum {
                Some(memref)
            } else {
                None
            }
        });
        let kept = REMEMBERED.max(given.clone().count());
        self.remembered.extend(given.cloned());
        self.remembered
            .drain(..self.remembered.len().saturating_sub(kept));
        let mut random = Rng::with_seed(self.seed.wrapping_add(number as u64));
        self.change_memory(random.u64(..));

        let scope = machine.program.scope;
        let mut results = Data::new();
        for (position, &ty) in result_types.iter().enumerate() {
            let promises = |promise| {
                declaration.is_some_and(|callee| callee.result_promises(scope, position, promise))
            };
            let flavor = match (self.seed >> 8) % 8 {
                0 if !promises(Promise::NoUndef) => Flavor::Poisoned,
                1 => Flavor::Extreme,
                2 => Flavor::Mixed,
                _ => Flavor::Small,
            };
            let may_alias = random.u8(..4) == 0 && !promises(Promise::NoAlias);
            let result = match self
                .reachable()
                .find(|memref| may_alias && has_type(memref, ty))
            {
                Some(old) => Datum::MemRef(Rc::clone(old)),
                None => machine.make_up(ty, flavor, &mut random)?,
            };
            if let Datum::MemRef(memref) = &result
                && !promises(Promise::NoAlias)
            {
                self.remembered.push(Rc::clone(memref));
            }
            results.push(result);
        }
        Ok(results)
    }
}

/// The memref that an integer stands for, if it came from converting one, or else the datum itself.
fn behind_handle(machine: &Machine<'_>, datum: &Datum) -> Datum {
    let memref = match datum {
        Datum::Number(number) => number
            .to_bits()
            .to_i64()
            .and_then(|address| machine.handles.get(&address)),
        _ => None,
    };
    memref.map_or_else(|| datum.clone(), |memref| Datum::MemRef(Rc::clone(memref)))
}

/// Whether `memref` is contiguous, and could be a value of the type `ty`, which has no layout.
fn has_type(memref: &MemRef, ty: Type) -> bool {
    let Some(declared) = ty.as_memref().filter(|declared| declared.layout.is_none()) else {
        return false;
    };
    let agree = |sizes: &[i64]| {
        sizes.len() == memref.sizes.len()
            && sizes
                .iter()
                .zip(&memref.sizes)
                .all(|(&a, &b)| a == DYNAMIC || a == b)
    };
    let is_contiguous =
        memref.offset == 0 && memref.strides == MemRef::contiguous_strides(&memref.sizes);
    declared.element == memref.element && declared.shape.is_none_or(agree) && is_contiguous
}
