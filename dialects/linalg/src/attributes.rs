//! The dialect's attributes, and the Rust types of its properties.

use hir_core::affine::AffineMap;
use hir_core::attr::DenseElements;
use hir_core::prelude::*;
use hir_core::{keyword_attribute, keyword_enum};

keyword_attribute! {
    /// Whether the iterations of a loop are independent, or combine into the same elements.
    pub enum IteratorType: "linalg.iterator_type" { Parallel = "parallel", Reduction = "reduction" }
}

keyword_attribute! {
    /// How integers are read when an input is converted to the type of the output.
    pub enum TypeFn: "linalg.type_fn" { Signed = "cast_signed", Unsigned = "cast_unsigned" }
}

keyword_enum! {
    /// The size of the output tile and of the filter in a Winograd convolution.
    pub enum WinogradSizes: Type::I32 { F2x3 = "F_2_3", F4x3 = "F_4_3", F2x5 = "F_2_5" }
}

/// Defines an enum for the functions of each arity, and one for all of them.
macro_rules! functions {
    ($($(#[$docs:meta])* $name:ident $text:literal $arity:literal { $($variant:ident = $keyword:literal),* })*) => {
        $(keyword_attribute! { $(#[$docs])* pub enum $name: $text { $($variant = $keyword),* } })*

        keyword_attribute! {
            /// A function of one, two or three elements.
            pub enum ElementwiseKind: "linalg.elementwise_kind" { $($($variant = $keyword,)*)* }
        }

        impl ElementwiseKind {
            /// Returns how many operands the function takes.
            pub fn arity(self) -> usize {
                match self {
                    $($(Self::$variant)|* => $arity,)*
                }
            }
        }
    };
}

functions! {
    /// A function of one element.
    UnaryFn "linalg.unary_fn" 1 {
        Exp = "exp", Log = "log", Abs = "abs", Ceil = "ceil", Floor = "floor", NegF = "negf",
        Reciprocal = "reciprocal", Round = "round", Sqrt = "sqrt", Rsqrt = "rsqrt",
        Square = "square", Tanh = "tanh", Erf = "erf"
    }
    /// A function of two elements.
    BinaryFn "linalg.binary_fn" 2 {
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", DivUnsigned = "div_unsigned",
        MaxSigned = "max_signed", MinSigned = "min_signed", MaxUnsigned = "max_unsigned",
        MinUnsigned = "min_unsigned", PowF = "powf"
    }
    /// A function of three elements.
    TernaryFn "linalg.ternary_fn" 3 { Select = "select" }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_attribute(IteratorType::DEFINITION);
    registry.add_attribute(TypeFn::DEFINITION);
    registry.add_attribute(UnaryFn::DEFINITION);
    registry.add_attribute(BinaryFn::DEFINITION);
    registry.add_attribute(TernaryFn::DEFINITION);
    registry.add_attribute(ElementwiseKind::DEFINITION);
}

/// Returns the items of `attr`, if it is an array that holds only values of `T`.
fn array_of<T: AttrValue>(attr: Attr) -> Option<&'static [Attr]> {
    let items: &[Attr] = attr.to()?;
    if items.iter().all(|item| item.to::<T>().is_some()) {
        Some(items)
    } else {
        None
    }
}

/// For each operand, the map from the loops' indices to the element that is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexingMaps(&'static [Attr]);

impl IndexingMaps {
    /// Returns the list of `maps`.
    pub fn new<'a>(maps: impl IntoIterator<Item = AffineMap<'a>>) -> Self {
        let items: Vec<_> = maps.into_iter().map(AttrValue::to_attr).collect();
        Self(Attr::array(&items).to().unwrap_or_default())
    }

    /// Returns the maps, in the order of the operands.
    pub fn iter(self) -> impl Iterator<Item = AffineMap<'static>> + Clone {
        self.0.iter().filter_map(|item| item.to())
    }
}

impl AttrValue for IndexingMaps {
    const DESCRIPTION: &'static str = "an array of affine maps";

    fn from_attr(attr: Attr) -> Option<Self> {
        array_of::<AffineMap<'_>>(attr).map(Self)
    }

    fn to_attr(self) -> Attr {
        Attr::array(self.0)
    }
}

/// The type of each loop, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IteratorTypes(&'static [Attr]);

impl IteratorTypes {
    /// Returns the list of `types`.
    pub fn new(types: impl IntoIterator<Item = IteratorType>) -> Self {
        let items: Vec<_> = types.into_iter().map(AttrValue::to_attr).collect();
        Self(Attr::array(&items).to().unwrap_or_default())
    }

    /// Returns the types.
    pub fn iter(self) -> impl Iterator<Item = IteratorType> {
        self.0.iter().filter_map(|item| item.to())
    }
}

impl AttrValue for IteratorTypes {
    const DESCRIPTION: &'static str = "an array of #linalg.iterator_type";

    fn from_attr(attr: Attr) -> Option<Self> {
        array_of::<IteratorType>(attr).map(Self)
    }

    fn to_attr(self) -> Attr {
        Attr::array(self.0)
    }
}

/// The strides or the dilations of a sliding window: a number for each of its dimensions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WindowSteps(DenseElements<'static>);

impl WindowSteps {
    /// Returns the number for `dimension`, if there is one for each of `rank` dimensions.
    pub(crate) fn get(self, dimension: usize, rank: usize) -> Option<i64> {
        if self.0.ty().shape()? != [rank as i64] {
            return None;
        }
        self.0.number(dimension).int().to_i64()
    }
}

impl AttrValue for WindowSteps {
    const DESCRIPTION: &'static str = "dense elements of i64";

    fn from_attr(attr: Attr) -> Option<Self> {
        match attr.kind() {
            AttrKind::Dense(elements) if elements.ty().element() == Type::I64 => {
                Some(Self(elements))
            }
            _ => None,
        }
    }

    fn to_attr(self) -> Attr {
        Attr::new(AttrKind::Dense(self.0))
    }
}
