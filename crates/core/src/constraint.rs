//! The sets of types that an operand or a result may have.

use crate::{Type, TypeKind};

/// A set of types, named in `Operand<...>` and `OpResult<...>`. Define one with
/// [`type_constraints!`](crate::type_constraints).
pub trait TypeConstraint {
    /// A description of the set for error messages. It finishes the sentence "it must be ...".
    const DESCRIPTION: &'static str;
    /// The only type in the set, if the set has just one.
    const FIXED: Option<Type> = None;
    /// Returns the only type in the set, if the set has just one and that type is no constant.
    const LAZY: Option<fn() -> Type> = None;

    /// Whether the set contains every type, so that the verifier can skip the check.
    #[doc(hidden)]
    const ALLOWS_ANY: bool = false;

    /// Whether `ty` is in the set.
    fn allows(ty: Type) -> bool;
}

/// Defines [type constraints](TypeConstraint).
///
/// ```
/// hir_core::type_constraints! {
///     /// What a port reads and writes.
///     pub Byte = "an 8-bit number", |ty| ty.width() == Some(8);
/// }
/// ```
#[macro_export]
macro_rules! type_constraints {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident $(($fixed:expr))? = $description:literal, |$ty:pat_param| $test:expr;)*) => {$(
        $(#[$attribute])*
        #[doc = ""]
        #[doc = concat!("Allows ", $description, ".")]
        #[derive(Clone, Copy, Debug)]
        $visibility struct $name;

        $(impl From<$name> for $crate::Type {
            fn from(_: $name) -> Self {
                $fixed
            }
        })?

        impl $crate::constraint::TypeConstraint for $name {
            const DESCRIPTION: &'static str = $description;
            $(const FIXED: Option<$crate::Type> = Some($fixed);)?

            #[inline]
            fn allows($ty: $crate::Type) -> bool {
                $test
            }
        }
    )*};
}

/// Returns the element type of a vector or a tensor, or else `ty` itself.
#[inline]
pub fn lane(ty: Type) -> Type {
    if ty.is_number() || ty.as_memref().is_some() {
        ty
    } else {
        ty.element()
    }
}

/// Returns `i1` in the shape of `ty`, which is the type of a comparison of two `ty` values. For use
/// in `#[type_from]`.
#[inline]
pub fn bool_like(ty: Type) -> Option<Type> {
    Some(ty.with_element(Type::I1))
}

/// Returns the element type of a memref. For use in `#[type_from]`.
#[inline]
pub fn memref_element(ty: Type) -> Option<Type> {
    Some(ty.as_memref()?.element)
}

/// Returns the [element type](Type::element) of `ty`. For use in `#[type_from]`.
#[inline]
pub fn element_of(ty: Type) -> Option<Type> {
    Some(ty.element())
}

/// Allows any type.
#[derive(Clone, Copy, Debug)]
pub struct AnyType;

impl TypeConstraint for AnyType {
    const DESCRIPTION: &'static str = "any type";
    const ALLOWS_ANY: bool = true;

    fn allows(_: Type) -> bool {
        true
    }
}

type_constraints! {
    pub Index(Type::INDEX) = "index", |ty| ty == Type::INDEX;
    pub I1(Type::I1) = "i1", |ty| ty == Type::I1;
    pub I8(Type::I8) = "i8", |ty| ty == Type::I8;
    pub I16(Type::I16) = "i16", |ty| ty == Type::I16;
    pub I32(Type::I32) = "i32", |ty| ty == Type::I32;
    pub I64(Type::I64) = "i64", |ty| ty == Type::I64;
    pub F32(Type::F32) = "f32", |ty| ty == Type::F32;
    pub F64(Type::F64) = "f64", |ty| ty == Type::F64;
    pub AnyInteger = "an integer", |ty| ty.is_integer();
    pub AnyFloat = "a float", |ty| ty.is_float();
    pub SignlessInteger = "a signless integer or an index",
        |ty| ty.is_signless_integer() || ty == Type::INDEX;
    pub BoolLike = "i1, or a vector or tensor of it", |ty| lane(ty) == Type::I1;
    pub IntegerLike = "a signless integer or an index, or a vector or tensor of them",
        |ty| SignlessInteger::allows(lane(ty));
    pub FixedWidthIntegerLike = "a signless integer, or a vector or tensor of them",
        |ty| lane(ty).is_signless_integer();
    pub FloatLike = "a float, or a vector or tensor of them", |ty| lane(ty).is_float();
    pub AnyVector = "a vector", |ty| matches!(ty.kind(), TypeKind::Vector { .. });
    pub AnyTensor = "a tensor", |ty| matches!(ty.kind(), TypeKind::Tensor { .. });
    pub RankedTensor = "a ranked tensor",
        |ty| matches!(ty.kind(), TypeKind::Tensor { shape: Some(_), .. });
    pub AnyMemRef = "a memref", |ty| ty.as_memref().is_some();
    pub RankedMemRef = "a ranked memref",
        |ty| ty.as_memref().is_some_and(|memref| memref.shape.is_some());
    pub AnyFunction = "a function type", |ty| ty.as_function().is_some();
}
