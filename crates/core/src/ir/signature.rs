//! A cache for facts about ops, keyed by the op's signature.
//!
//! Most ops differ from some earlier op only in which values they use, so a result that was
//! computed for the earlier op can be reused.

use super::{Ir, Op};
use crate::Attr;

/// The most operands whose 32-bit type ids fit in a signature.
const MAX_OPERANDS: usize = 4;
/// The number of entries in a [`Recent`] cache.
const SLOTS: usize = 512;
/// 2^64 divided by the golden ratio: the multiplier of Fibonacci hashing.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The kind, the types and the first property of a small op without regions or successors.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Signature {
    /// The address of the op's schema.
    kind: u64,
    /// The type ids of the last two operands.
    low_operands: u64,
    /// The type ids of the operands before those.
    high_operands: u64,
    /// The id of the result's type in the upper half, and the id of the property in the lower.
    result_and_property: u64,
}

impl Signature {
    /// Returns the signature of `op`, or `None` if the op does not fit in one.
    #[inline(always)]
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        let operands = op.operands(ir);
        let results = op.results(ir);
        if !op.is_leaf(ir) || operands.len() > MAX_OPERANDS || results.len() > 1 {
            return None;
        }

        let types = operands
            .types(ir)
            .fold(0u128, |types, ty| types << 32 | u128::from(ty.id()));
        let result = results.get(0).map_or(0, |result| result.ty(ir).id());
        let property = match op.stored_properties(ir) {
            [] => 0,
            [first, others @ ..] if others.iter().all(Option::is_none) => first.map_or(0, Attr::id),
            _ => return None,
        };
        Some(Self {
            kind: std::ptr::from_ref(op.schema(ir)).addr() as u64,
            low_operands: types as u64,
            high_operands: (types >> 64) as u64,
            result_and_property: u64::from(result) << 32 | u64::from(property),
        })
    }

    /// Hashes the signature to its slot in a [`Recent`] cache.
    #[inline(always)]
    fn slot(&self) -> usize {
        let mixed = self.kind
            ^ self.low_operands.rotate_left(7)
            ^ self.high_operands.rotate_left(13)
            ^ self.result_and_property.rotate_left(19);
        (mixed.wrapping_mul(GOLDEN_RATIO) >> (64 - SLOTS.ilog2())) as usize
    }
}

/// A direct-mapped cache from signatures to values. A new entry may evict an old one.
pub(crate) struct Recent<T>(Box<[(Signature, T); SLOTS]>);

impl<T: Copy + Default> Default for Recent<T> {
    fn default() -> Self {
        Self(Box::new([Default::default(); SLOTS]))
    }
}

impl<T> Recent<T> {
    #[inline(always)]
    pub(crate) fn get(&self, signature: Signature) -> Option<&T> {
        let (key, value) = &self.0[signature.slot()];
        (*key == signature).then_some(value)
    }

    pub(crate) fn insert(&mut self, signature: Signature, value: T) {
        self.0[signature.slot()] = (signature, value);
    }
}
