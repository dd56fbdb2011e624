//! The `linalg` dialect: whole loop nests over tensors or buffers, each as one op.
//!
//! Most ops are [`Structured`]: they have a [`Nest`] of loops, and a body that computes one element.
//! The named ops, such as `linalg.matmul` and `linalg.conv_2d`, are rows of a table and have no
//! structs of their own. Build one with [`build_named`], and read it through [`Structured`].

mod attributes;
mod contraction;
mod destination;
mod elementwise;
mod execute;
mod fold;
mod formula;
mod generic;
mod lower;
mod named;
mod pack;
mod payload;
mod rearrange;
mod softmax;
mod structured;
mod syntax;
mod winograd;

pub use attributes::{
    BinaryFn, ElementwiseKind, IndexingMaps, IteratorType, IteratorTypes, TernaryFn, TypeFn,
    UnaryFn, WinogradSizes,
};
pub use contraction::Contract;
pub use elementwise::ElementwiseOp;
pub use generic::{Generic, LoopIndex, Yield};
use hir_core::attr::TypedAttr;
use hir_core::prelude::*;
use hir_core::type_constraints;
use hir_core::types::DYNAMIC;
pub use lower::ConvertLinalgToLoops;
pub use named::build_named;
pub use pack::{Pack, Unpack};
pub use payload::{Map, Reduce};
pub use rearrange::{Broadcast, Transpose};
pub use softmax::Softmax;
pub use structured::{Nest, Structured, StructuredOpInterface};
pub use winograd::{
    Tensor4D, Tensor6D, WinogradFilterTransform, WinogradInputTransform, WinogradOutputTransform,
};

use crate::structured::shape_of;

/// Adds the dialect to a context, with the dialects that its bodies, folds and loops are made of.
pub fn register(registry: &mut Registry) {
    hir_math::register(registry);
    hir_affine::register(registry);
    hir_tensor::register(registry);
    hir_pass::RegisterPass::add_pass::<ConvertLinalgToLoops>(registry);
    registry.allow_unknown_ops("linalg");
    attributes::register(registry);
    execute::register(registry);
    register_ops!(registry, Generic, Yield, LoopIndex, Map, Reduce);
    register_ops!(registry, Transpose, Broadcast, ElementwiseOp, Contract);
    register_ops!(registry, Pack, Unpack, Softmax);
    register_ops!(
        registry,
        WinogradFilterTransform,
        WinogradInputTransform,
        WinogradOutputTransform
    );
    registry.add_variants::<contraction::MatrixProduct>(&contraction::SCHEMAS);
    named::register(registry);
}

type_constraints! {
    pub AnyShaped = "a tensor, a memref or a vector", |ty| ty.is_shaped();
    pub TensorOrMemRef = "a ranked tensor or memref",
        |ty| RankedTensor::allows(ty) || RankedMemRef::allows(ty);
}

/// Returns the rank of the last operand of `op`, which is an output.
fn rank_of_last(ir: &Ir, op: Op) -> usize {
    let last = op.operands(ir).next_back();
    last.map_or(0, |output| shape_of(output.ty(ir)).len())
}

/// Whether no operand of `op` is a memref or has a dynamic size.
fn has_static_shapes(ir: &Ir, op: Op) -> bool {
    let mut types = op.operands(ir).types(ir);
    types.all(|ty| ty.as_memref().is_none() && !shape_of(ty).contains(&DYNAMIC))
}

/// Builds the constant `index` that has `value`.
fn build_index(builder: &mut Builder<'_>, value: i64) -> Value {
    let value = TypedAttr(Attr::integer(Type::INDEX, value));
    hir_arith::Constant::build(builder, value).output(builder)
}
