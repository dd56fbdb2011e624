//! `tensor.pad`.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{satisfies, shape};
use hir_core::types::DYNAMIC;

use crate::Yield;
use crate::create::verify_element_body;

/// Surrounds a tensor with elements that the body computes from their indices in the result.
/// Negative padding is undefined.
#[op(
    name = "tensor.pad",
    traits(RecursiveEffects, EndsWith<Yield>),
    format = "$source (`nofold` $nofold^)? `low` `` dynamic_list($low, $static_low)
        `high` `` dynamic_list($high, $static_high) $body attr-dict `:` type($source) `to` type($output)"
)]
pub struct Pad {
    source: Operand<RankedTensor>,
    low: Variadic<Operand<Index>>,
    high: Variadic<Operand<Index>>,
    static_low: Property<I64Array<'static>>,
    static_high: Property<I64Array<'static>>,
    /// Whether the op stays even if it adds no element.
    nofold: Flag,
    output: OpResult<RankedTensor>,
    body: Region,
}

impl Pad {
    /// The number of elements before the source in each dimension.
    pub const BEFORE: MixedList = MixedList::new(Self::LOW, Self::STATIC_LOW);
    /// The number of elements after the source in each dimension.
    pub const AFTER: MixedList = MixedList::new(Self::HIGH, Self::STATIC_HIGH);

    /// Returns the value of all padding, if the body only yields a constant or a value from outside.
    pub fn padding(self, ir: &Ir) -> Option<Value> {
        let body = self.body(ir);
        let terminator = body.terminator(ir);
        let is_idle = body
            .ops(ir)
            .all(|op| op == terminator || op.has::<ConstantLike>(ir));
        let value = terminator.operand(ir, 0);
        let is_index = value.defining_op(ir).is_none() && value.region(ir) == Some(body);
        (is_idle && !is_index).then_some(value)
    }
}

/// Returns the shape that padding gives. Any entry of the three lists may be dynamic.
pub(crate) fn padded_shape(source: &[i64], low: &[i64], high: &[i64]) -> Vec<i64> {
    let padded = |dimension: usize| {
        let parts = [low[dimension], source[dimension], high[dimension]];
        if parts.contains(&DYNAMIC) {
            return DYNAMIC;
        }
        parts.into_iter().fold(0, i64::wrapping_add)
    };
    (0..source.len()).map(padded).collect()
}

impl Verify for Pad {
    fn verify(self, ir: &Ir) -> Result<()> {
        let source = shape(ir, self.source(ir));
        Self::BEFORE.verify(ir, *self, source.len(), "low paddings")?;
        Self::AFTER.verify(ir, *self, source.len(), "high paddings")?;

        let inferred = padded_shape(source, self.static_low(ir).0, self.static_high(ir).0);
        let declared = shape(ir, self.output(ir));
        ensure!(
            ir,
            self,
            declared.len() == inferred.len() && satisfies(declared, &inferred),
            "needs each size of {} to be that of the source with its padding",
            self.output(ir).ty(ir)
        );
        verify_element_body(ir, *self)
    }
}
