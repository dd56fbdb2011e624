//! What a value holds while a program runs.

use std::fmt;
use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::number::{BigInt, Float, Int, Sign};
use hir_core::{Attr, AttrKind, Name, SmallVec, Type};

use crate::MemRef;

/// What a value holds.
#[derive(Clone, Debug, Default)]
pub enum Datum {
    /// An integer, an index or a float.
    Number(Number),
    /// A view of a buffer.
    MemRef(Rc<MemRef>),
    /// A function, by its name.
    Function(Name),
    /// The result of an op that broke a promise. It spreads, and is undefined once it matters.
    #[default]
    Poison,
}

/// What several values hold.
pub type Data = SmallVec<[Datum; 2]>;

impl Datum {
    /// An `index`.
    #[inline]
    pub fn index(value: i64) -> Self {
        Int::new(64, value).into()
    }

    /// Whether a condition holds. Poison is undefined.
    #[inline]
    pub fn is_true(&self) -> crate::Outcome<bool> {
        if let Self::Number(Number::Int(bit)) = self {
            Ok(!bit.is_zero())
        } else {
            Err(crate::Halt::undefined("the condition is poison"))
        }
    }

    /// The number of type `ty` that `text` spells. An integer must fit as signed or as unsigned.
    pub fn parse(ty: Type, text: &str) -> Option<Self> {
        if let Some(format) = ty.as_float() {
            return Float::from_decimal(format, text).map(Self::from);
        }
        let value: BigInt =
            ["false", "true"].iter().position(|word| *word == text).map(BigInt::from).or_else(|| text.parse().ok())?;
        let int = Int::from_big(ty.integer_width()?, &value);
        [Sign::Signed, Sign::Unsigned].into_iter().any(|sign| int.to_big(sign) == value).then(|| int.into())
    }

    /// What a constant op gives, unless it is a vector or a tensor.
    pub(crate) fn of_constant(attr: Attr) -> Option<Self> {
        match attr.kind() {
            AttrKind::SymbolRef(&[name]) => Some(Self::Function(name)),
            _ => Number::from_attr(attr).map(Self::Number),
        }
    }
}

impl<T: Into<Number>> From<T> for Datum {
    #[inline]
    fn from(number: T) -> Self {
        Self::Number(number.into())
    }
}

impl From<MemRef> for Datum {
    fn from(memref: MemRef) -> Self {
        Self::MemRef(Rc::new(memref))
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(Number::Int(bit)) if bit.width() == 1 => (!bit.is_zero()).fmt(formatter),
            Self::Number(Number::Int(value)) => value.fmt(formatter),
            Self::Number(Number::Float(value)) => match value.ty().width() {
                64 => write!(formatter, "{:?}", value.to_f64()),
                ..64 => write!(formatter, "{:?}", value.to_f64() as f32),
                _ => value.fmt(formatter),
            },
            Self::MemRef(memref) => memref.fmt(formatter),
            Self::Function(name) => write!(formatter, "@{name}"),
            Self::Poison => formatter.write_str("poison"),
        }
    }
}
