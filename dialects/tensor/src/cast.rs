//! Ops that give back the same tensor with a different type.

use hir_core::prelude::*;
use hir_core::shape::{satisfies, verify_same_element};
use hir_core::type_constraints;

use crate::shape::encoding;

/// Makes sizes or the rank static or dynamic. It is undefined if the source has another shape.
#[op(
    name = "tensor.cast",
    traits(NoMemoryEffect),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct Cast {
    source: Operand<AnyTensor>,
    output: OpResult<AnyTensor>,
}

/// Whether a cast from the tensor type `from` to `to` only loses static information: every tensor of
/// the first type also has the second.
#[doc(alias = "preservesStaticInformation")]
pub fn only_forgets(from: Type, to: Type) -> bool {
    from.element() == to.element() && encoding(from) == encoding(to) && implies_shape(from, to)
}

/// Whether every tensor of the shape of `from` also has the shape of `to`.
pub(crate) fn implies_shape(from: Type, to: Type) -> bool {
    match (from.shape(), to.shape()) {
        (_, None) => true,
        (None, Some(_)) => false,
        (Some(from), Some(to)) => from.len() == to.len() && satisfies(from, to),
    }
}

/// If `value` is a cast that [only forgets](only_forgets) sizes of a ranked tensor, returns that
/// tensor. It has the same rank, and a user of `value` may take it instead if its own rules allow
/// the more static type.
#[doc(alias = "canFoldIntoConsumerOp")]
pub fn source_of_forgetful_cast(ir: &Ir, value: Value) -> Option<Value> {
    let source = value.defined_by::<Cast>(ir)?.source(ir);
    // In a graph region, casts can form a cycle.
    if source.region(ir)?.is_graph(ir) || value.ty(ir).rank().is_none() {
        return None;
    }
    only_forgets(source.ty(ir), value.ty(ir)).then_some(source)
}

/// Returns `tensor` as a value of type `ty`. A cast is built unless the tensor has that type.
pub fn cast_to(builder: &mut Builder<'_>, tensor: Value, ty: Type) -> Value {
    if tensor.ty(builder) == ty {
        return tensor;
    }
    Cast::build(builder, tensor, ty).output(builder)
}

fn verify_shapes_agree(ir: &Ir, op: Op) -> Result<()> {
    let from = op.operand(ir, 0).ty(ir);
    let to = op.result(ir, 0).ty(ir);
    ensure!(
        ir,
        op,
        from.may_have_shape_of(to),
        "cannot change the shape, from {from} to {to}"
    );
    Ok(())
}

impl Verify for Cast {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_same_element(ir, *self, self.source(ir), self.output(ir))?;
        verify_shapes_agree(ir, *self)
    }
}

type_constraints! {
    pub OfFixedWidth = "a tensor of integers or floats",
        |ty| AnyTensor::allows(ty) && (ty.element().is_integer() || ty.element().is_float());
}

/// Reads the bits of each element as a number of another type of the same width.
#[op(
    name = "tensor.bitcast",
    traits(NoMemoryEffect),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct Bitcast {
    source: Operand<OfFixedWidth>,
    output: OpResult<OfFixedWidth>,
}

impl Verify for Bitcast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let from = self.source(ir).ty(ir).element();
        let to = self.output(ir).ty(ir).element();
        ensure!(
            ir,
            self,
            from.width() == to.width(),
            "cannot change the width, from {from} to {to}"
        );
        verify_shapes_agree(ir, *self)
    }
}
