//! The dialect's attributes, and the arrays that its ops keep as properties.

use hir_arith::ReductionKind;
use hir_core::affine::AffineMap;
use hir_core::attr::I64Array;
use hir_core::prelude::*;

hir_core::keyword_attribute! {
    /// How a reduction combines two elements.
    pub enum CombiningKind: "vector.kind" {
        Add = "add", Mul = "mul", MinUI = "minui", MinSI = "minsi", MinNumF = "minnumf",
        MaxUI = "maxui", MaxSI = "maxsi", MaxNumF = "maxnumf", And = "and", Or = "or", Xor = "xor",
        MaximumF = "maximumf", MinimumF = "minimumf",
    }
}

hir_core::keyword_attribute! {
    /// Whether a contraction keeps a dimension or reduces it.
    pub enum IteratorType: "vector.iterator_type" { Parallel = "parallel", Reduction = "reduction" }
}

hir_core::keyword_attribute! {
    /// What `vector.print` writes after its operand.
    pub enum Punctuation: "vector.punctuation" {
        Nothing = "no_punctuation", Newline = "newline", Comma = "comma", Open = "open", Close = "close",
    }
}

impl CombiningKind {
    /// Returns the operation on two elements of type `ty`, unless this kind cannot combine them.
    pub fn on(self, ty: Type) -> Option<ReductionKind> {
        let kind = match self {
            Self::Add if ty.is_float() => ReductionKind::AddF,
            Self::Mul if ty.is_float() => ReductionKind::MulF,
            Self::Add => ReductionKind::AddI,
            Self::Mul => ReductionKind::MulI,
            Self::MinUI => ReductionKind::MinU,
            Self::MinSI => ReductionKind::MinS,
            Self::MaxUI => ReductionKind::MaxU,
            Self::MaxSI => ReductionKind::MaxS,
            Self::And => ReductionKind::AndI,
            Self::Or => ReductionKind::OrI,
            Self::Xor => ReductionKind::XOrI,
            Self::MinNumF => ReductionKind::MinNumF,
            Self::MaxNumF => ReductionKind::MaxNumF,
            Self::MinimumF => ReductionKind::MinimumF,
            Self::MaximumF => ReductionKind::MaximumF,
        };
        let fits = ty.is_number() && kind.on_floats().is_some() == ty.is_float();
        fits.then_some(kind)
    }
}

/// Defines a property that is an array attribute whose members are all of one kind.
macro_rules! arrays {
    ($($(#[$docs:meta])* $name:ident of $member:ty, $description:literal;)*) => {$(
        $(#[$docs])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(pub SmallVec<[$member; 4]>);

        impl AttrValue for $name {
            const DESCRIPTION: &'static str = $description;

            fn from_attr(attr: Attr) -> Option<Self> {
                let members = attr.to::<&[Attr]>()?.iter().map(|member| member.to());
                members.collect::<Option<_>>().map(Self)
            }

            fn to_attr(self) -> Attr {
                let members: Vec<_> = self.0.into_iter().map(AttrValue::to_attr).collect();
                Attr::array(&members)
            }
        }
    )*};
}

arrays! {
    /// An array such as `[0, 4]`.
    Integers of i64, "an array of i64";
    /// An array such as `[true, false]`.
    Booleans of bool, "an array of booleans";
    /// An array of affine maps.
    Maps of AffineMap<'static>, "an array of affine maps";
    /// An array of `#vector.iterator_type<...>`.
    IteratorTypes of IteratorType, "an array of #vector.iterator_type";
}

/// Returns `numbers` in the form that an op's `build` takes.
pub(crate) fn dense_array(numbers: &[i64]) -> I64Array<'static> {
    let attr = I64Array(numbers).to_attr();
    attr.to().expect("a dense array is read as it was made")
}
