//! Simulates a call of an external function whose attributes limit what it does.
//!
//! Such a call is no event, since passes may move it, merge it or drop it. Its results, and what it
//! writes, depend on nothing but what it may read.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use hir_core::Name;
use hir_core::interfaces::DeclaredEffects;

use crate::{Datum, MemRef};

/// How many elements of each memref such a function reads.
const READ_ELEMENTS: usize = 24;

/// Adds `datum` to the hash. Returns `None` if it holds poison.
fn digest(datum: &Datum, hasher: &mut DefaultHasher) -> Option<()> {
    match datum {
        Datum::Poison => return None,
        Datum::Number(number) => number.to_bits().to_i64().hash(hasher),
        Datum::Vector(lanes) => lanes.iter().try_for_each(|lane| digest(lane, hasher))?,
        _ => {}
    }
    Some(())
}

fn digest_memory(memref: &MemRef, hasher: &mut DefaultHasher) -> Option<()> {
    let mut positions = memref.positions().take(READ_ELEMENTS);
    positions.try_for_each(|position| digest(&memref.load(position).ok()?, hasher))
}

/// Returns a hash of all that the function `name` may read, unless some of that is poison. `shared`
/// is the memory that it can reach without being passed it.
pub(super) fn seed_of_call(
    name: Name,
    effects: &DeclaredEffects,
    arguments: &[Datum],
    shared: &[Rc<MemRef>],
) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    name.bytes().hash(&mut hasher);
    for (argument, permission) in arguments.iter().zip(&effects.arguments) {
        match argument {
            Datum::MemRef(memref) if permission.reads => digest_memory(memref, &mut hasher)?,
            _ => digest(argument, &mut hasher)?,
        }
    }
    if effects.reads_other_memory {
        for memref in shared {
            digest_memory(memref, &mut hasher)?;
        }
    }
    Some(hasher.finish())
}
