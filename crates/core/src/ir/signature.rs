//! Most ops are just like an earlier one, apart from which values they use. What was found for that one can be recalled.

use super::{Ir, Op};
use crate::Attr;

/// The kind, the types and the one property of a small op without regions or successors.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Signature([u64; 4]);

impl Signature {
    #[inline(always)]
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        let operands = op.operands(ir);
        let results = op.results(ir);
        (op.is_leaf(ir) && operands.len() <= 4 && results.len() <= 1).then_some(())?;
        let types = operands
            .types(ir)
            .fold(0u128, |types, ty| types << 32 | u128::from(ty.id()));
        let result = results.get(0).map_or(0, |result| result.ty(ir).id());
        let property = match op.stored_properties(ir) {
            [] => 0,
            [first, others @ ..] => others
                .iter()
                .all(Option::is_none)
                .then(|| first.map_or(0, Attr::id))?,
        };
        let kind = std::ptr::from_ref(op.schema(ir)).addr() as u64;
        Some(Self([
            kind,
            types as u64,
            (types >> 64) as u64,
            u64::from(result) << 32 | u64::from(property),
        ]))
    }

    #[inline(always)]
    fn slot(&self) -> usize {
        let [kind, low, high, rest] = self.0;
        let mixed = kind ^ low.rotate_left(7) ^ high.rotate_left(13) ^ rest.rotate_left(19);
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
    }
}

const SLOTS: usize = 512;

/// Something for each of some recent signatures. A new one may push out an old one.
pub(crate) struct Recent<T>(Box<[(Signature, T); SLOTS]>);

impl<T: Copy + Default> Default for Recent<T> {
    fn default() -> Self {
        Self(Box::new([Default::default(); SLOTS]))
    }
}

impl<T> Recent<T> {
    #[inline(always)]
    pub(crate) fn get(&self, signature: Signature) -> Option<&T> {
        let (known, found) = &self.0[signature.slot()];
        (*known == signature).then_some(found)
    }

    pub(crate) fn insert(&mut self, signature: Signature, found: T) {
        self.0[signature.slot()] = (signature, found);
    }
}
