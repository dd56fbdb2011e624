//! What a value holds while a program runs.

use std::fmt;
use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::number::{BigInt, Float, Int, Sign};
use hir_core::{Attr, AttrKind, Name, SmallVec, Type, TypeKind};

use crate::MemRef;

/// What a value holds.
#[derive(Clone, Debug, Default)]
pub enum Datum {
    /// An integer, an index or a float.
    Number(Number),
    /// The lanes of a vector in row-major order, each a number or poison.
    Vector(Rc<[Datum]>),
    /// A view of a buffer.
    MemRef(Rc<MemRef>),
    /// A function, by its name.
    Function(Name),
    /// The result of an op that broke a promise, or what memory holds before it is written. It spreads, and is undefined
    /// as a condition, a bound, a step, an index or a divisor.
    #[default]
    Poison,
}

/// The most lanes that a vector may have.
const MOST_LANES: u64 = 1 << 16;

/// How many lanes a vector of this type has, unless it is no vector, is scalable or is too large to run.
pub(crate) fn lane_count(ty: Type) -> Option<usize> {
    let TypeKind::Vector {
        scalable, element, ..
    } = ty.kind()
    else {
        return None;
    };
    let count = ty.element_count()?;
    (element.is_number() && !scalable.contains(&true) && count <= MOST_LANES)
        .then_some(count as usize)
}

/// What several values hold.
pub type Data = SmallVec<[Datum; 2]>;

impl Datum {
    /// An `index`. A [frame](crate::Frame::set) cuts it to the width of the run.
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

    /// The integer that it holds, as a size or an index. Poison is undefined.
    pub fn to_index(&self) -> crate::Outcome<i64> {
        match self {
            Self::Number(Number::Int(value)) => Ok(value.to_i64().unwrap_or(i64::MAX)),
            other => Err(crate::frame::misused(other)),
        }
    }

    /// The number of type `ty` that `text` spells. An integer must fit as signed or as unsigned.
    pub fn parse(ty: Type, text: &str) -> Option<Self> {
        if let Some(format) = ty.as_float() {
            return Float::from_decimal(format, text).map(Self::from);
        }
        let value: BigInt = ["false", "true"]
            .iter()
            .position(|word| *word == text)
            .map(BigInt::from)
            .or_else(|| text.parse().ok())?;
        let int = Int::from_big(ty.integer_width()?, &value);
        [Sign::Signed, Sign::Unsigned]
            .into_iter()
            .any(|sign| int.to_big(sign) == value)
            .then(|| int.into())
    }

    /// Whether it is poison, or is a vector with a lane that is.
    pub fn has_poison(&self) -> bool {
        match self {
            Self::Poison => true,
            Self::Vector(lanes) => lanes.iter().any(Self::has_poison),
            _ => false,
        }
    }

    /// One lane of a vector. Anything else stands for itself in every lane.
    pub fn lane(&self, lane: usize) -> &Self {
        if let Self::Vector(lanes) = self {
            &lanes[lane]
        } else {
            self
        }
    }

    /// The same as a value of type `ty`, with each `index` in it cut to `index_bits`.
    pub fn fitted(self, ty: Type, index_bits: u32) -> Self {
        match self {
            Self::Number(Number::Int(value)) if ty == Type::INDEX => {
                value.resize(index_bits, Sign::Signed).into()
            }
            Self::Vector(lanes) if ty.element() == Type::INDEX => Self::Vector(
                lanes
                    .iter()
                    .map(|lane| lane.clone().fitted(Type::INDEX, index_bits))
                    .collect(),
            ),
            other => other,
        }
    }

    /// What a constant op gives, unless it is a tensor.
    pub(crate) fn of_constant(attr: Attr) -> Option<Self> {
        match attr.kind() {
            AttrKind::SymbolRef(&[name]) => Some(Self::Function(name)),
            AttrKind::Dense(dense) => {
                let lanes = 0..lane_count(dense.ty())?;
                Some(Self::Vector(
                    lanes.map(|lane| dense.number(lane).into()).collect(),
                ))
            }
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
            Self::Vector(lanes) => {
                let lanes: Vec<_> = lanes.iter().map(Self::to_string).collect();
                write!(formatter, "<{}>", lanes.join(", "))
            }
            Self::MemRef(memref) => memref.fmt(formatter),
            Self::Function(name) => write!(formatter, "@{name}"),
            Self::Poison => formatter.write_str("poison"),
        }
    }
}
