//! Ops that give the same elements, in the same order, in another shape.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{Group, groups, shape, verify_groups, verify_same_element, wrapping_product};
use hir_core::type_constraints;

/// Merges each group of adjacent dimensions into one.
#[op(
    name = "tensor.collapse_shape",
    traits(NoMemoryEffect),
    format = "$source $reassociation attr-dict `:` type($source) `into` type($output)"
)]
pub struct CollapseShape {
    source: Operand<RankedTensor>,
    /// For each dimension of the result, the source's dimensions that merge into it.
    reassociation: Property<&'static [Attr]>,
    output: OpResult<RankedTensor>,
}

impl Verify for CollapseShape {
    fn verify(self, ir: &Ir) -> Result<()> {
        let collapsed = shape(ir, self.output(ir));
        let expanded = shape(ir, self.source(ir));
        verify_groups(ir, *self, self.reassociation(ir), collapsed, expanded)?;
        verify_same_element(ir, *self, self.source(ir), self.output(ir))
    }
}

/// Splits each dimension into a group of adjacent dimensions. It is undefined if their sizes do not
/// multiply to its size.
#[op(
    name = "tensor.expand_shape",
    traits(NoMemoryEffect),
    format = "$source $reassociation `output_shape` dynamic_list($output_shape, $static_output_shape) attr-dict
        `:` type($source) `into` type($output)"
)]
pub struct ExpandShape {
    source: Operand<RankedTensor>,
    /// For each dimension of the source, the result's dimensions that it splits into.
    reassociation: Property<&'static [Attr]>,
    output_shape: Variadic<Operand<Index>>,
    static_output_shape: Property<I64Array<'static>>,
    output: OpResult<RankedTensor>,
}

impl ExpandShape {
    /// The sizes of the result. Where the result's type has a static size, that one counts.
    pub const SIZES: MixedList = MixedList::new(Self::OUTPUT_SHAPE, Self::STATIC_OUTPUT_SHAPE);

    /// Returns the sizes of the result.
    pub(crate) fn sizes(self, ir: &Ir) -> Vec<Term> {
        let mut sizes = Self::SIZES.terms(ir, *self);
        for (size, &declared) in sizes.iter_mut().zip(shape(ir, self.output(ir))) {
            if declared >= 0 {
                *size = Term::index(declared);
            }
        }
        sizes
    }
}

impl Verify for ExpandShape {
    fn verify(self, ir: &Ir) -> Result<()> {
        let collapsed = shape(ir, self.source(ir));
        let expanded = shape(ir, self.output(ir));
        Self::SIZES.verify(ir, *self, expanded.len(), "output sizes")?;
        verify_groups(ir, *self, self.reassociation(ir), collapsed, expanded)?;
        verify_same_element(ir, *self, self.source(ir), self.output(ir))
    }
}

type_constraints! {
    pub SizeList = "a tensor of signless integers or indices with one dimension",
        |ty| AnyTensor::allows(ty) && ty.rank() == Some(1) && SignlessInteger::allows(ty.element());
}

/// Gives the elements a shape that is read from another tensor. It is undefined if that changes
/// their number.
#[op(
    name = "tensor.reshape",
    traits(NoMemoryEffect),
    format = "$source `(` $sizes `)` attr-dict `:` functional-type($source, $sizes, $output)"
)]
pub struct Reshape {
    source: Operand<AnyTensor>,
    sizes: Operand<SizeList>,
    output: OpResult<AnyTensor>,
}

impl Verify for Reshape {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_same_element(ir, *self, self.source(ir), self.output(ir))?;
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        let Some(sizes) = to.shape() else {
            return Ok(());
        };
        if from.element_count().is_some() && to.element_count().is_some() {
            let count = wrapping_product(shape(ir, self.source(ir)));
            ensure!(
                ir,
                self,
                count == wrapping_product(sizes),
                "cannot change the number of elements, from {from} to {to}"
            );
        }
        ensure!(
            ir,
            self,
            shape(ir, self.sizes(ir)) == [sizes.len() as i64],
            "needs one size for each dimension of its result"
        );
        Ok(())
    }
}

/// If `op` gives the elements of a tensor in another shape, returns that tensor.
pub(crate) fn reshaped_tensor(ir: &Ir, op: Op) -> Option<Value> {
    if op.is::<CollapseShape>(ir) || op.is::<ExpandShape>(ir) || op.is::<Reshape>(ir) {
        return Some(op.operand(ir, 0));
    }
    None
}

/// Returns the groups of a reassociation that has been verified.
pub(crate) fn verified_groups(reassociation: &[Attr]) -> Vec<Group> {
    groups(reassociation).unwrap_or_default()
}
