//! The dimensions of vector types, and the sets of types that the ops accept.

use hir_core::prelude::*;
use hir_core::type_constraints;

/// One dimension of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dim {
    pub size: i64,
    /// Whether the size is multiplied by the target's scale.
    pub is_scalable: bool,
}

impl Dim {
    pub(crate) const UNIT: Self = Self::fixed(1);

    pub(crate) const fn fixed(size: i64) -> Self {
        Self {
            size,
            is_scalable: false,
        }
    }
}

/// The dimensions of a vector, outermost first.
pub(crate) type Dims = SmallVec<[Dim; 4]>;

/// Returns the dimensions of a vector type. Any other type has none.
pub(crate) fn dims(ty: Type) -> Dims {
    let TypeKind::Vector {
        shape, scalable, ..
    } = ty.kind()
    else {
        return Dims::new();
    };
    let pairs = shape.iter().zip(scalable);
    pairs
        .map(|(&size, &is_scalable)| Dim { size, is_scalable })
        .collect()
}

/// Returns the sizes that a vector type states, scalable or not. Any other type has none.
pub(crate) fn sizes(ty: Type) -> &'static [i64] {
    match ty.kind() {
        TypeKind::Vector { shape, .. } => shape,
        _ => &[],
    }
}

pub(crate) fn is_vector(ty: Type) -> bool {
    AnyVector::allows(ty)
}

pub(crate) fn is_scalable(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Vector { scalable, .. } if scalable.contains(&true))
}

/// Returns the element type of a vector, or else `ty` itself.
pub(crate) fn scalar(ty: Type) -> Type {
    if is_vector(ty) { ty.element() } else { ty }
}

pub(crate) fn vector_of(dims: &[Dim], element: Type) -> Type {
    let shape: SmallVec<[i64; 4]> = dims.iter().map(|dim| dim.size).collect();
    let scalable: SmallVec<[bool; 4]> = dims.iter().map(|dim| dim.is_scalable).collect();
    Type::new(TypeKind::Vector {
        shape: &shape,
        scalable: &scalable,
        element,
    })
}

/// Returns a vector with these dimensions, or `element` itself if there are none.
pub(crate) fn vector_or_scalar(dims: &[Dim], element: Type) -> Type {
    if dims.is_empty() {
        element
    } else {
        vector_of(dims, element)
    }
}

/// Returns the rank of a memref or a tensor that is known to have one.
pub(crate) fn rank(ty: Type) -> usize {
    ty.rank().unwrap_or_default()
}

/// Whether `index` is at least zero and less than `size`.
pub(crate) fn is_within(index: i64, size: i64) -> bool {
    (0..size).contains(&index)
}

type_constraints! {
    pub Lanes = "a vector with at least one dimension", |ty| !sizes(ty).is_empty();
    pub FixedVector = "a vector that is not scalable", |ty| is_vector(ty) && !is_scalable(ty);
    pub Row = "a vector with one dimension", |ty| sizes(ty).len() == 1;
    pub ScalableRow = "a scalable vector with one dimension", |ty| Row::allows(ty) && is_scalable(ty);
    pub IndexRow = "a vector of index with one dimension",
        |ty| Row::allows(ty) && ty.element() == Type::INDEX;
    pub FloatVector = "a vector of floats", |ty| is_vector(ty) && ty.element().is_float();
    pub BoolVector = "a vector of i1", |ty| is_vector(ty) && ty.element() == Type::I1;
    pub MaskLanes = "a vector of i1 with at least one dimension",
        |ty| Lanes::allows(ty) && ty.element() == Type::I1;
    pub FixedMaskLanes = "a vector of i1 with at least one dimension that is not scalable",
        |ty| MaskLanes::allows(ty) && !is_scalable(ty);
    pub OffsetLanes = "a vector of integers or of index with at least one dimension",
        |ty| Lanes::allows(ty) && (ty.element().is_integer() || ty.element() == Type::INDEX);
    pub Container = "a ranked memref or tensor", |ty| RankedMemRef::allows(ty) || RankedTensor::allows(ty);
    pub StaticMemRef = "a memref with a static shape",
        |ty| RankedMemRef::allows(ty) && ty.shape().is_some_and(|sizes| sizes.iter().all(|&size| size >= 0));
    pub Printable = "a number or a vector", |ty| ty.is_number() || is_vector(ty);
}
