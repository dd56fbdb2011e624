//! The contents of values while a program runs.

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::number::{BigInt, Float, Int, Sign};
use hir_core::types::OwnValue;
use hir_core::{Attr, AttrKind, Name, SmallVec, Type, TypeKind};

use crate::frame::misused;
use crate::{Halt, MemRef, Outcome, Tensor};

/// The content of a value at run time.
#[derive(Clone, Debug, Default)]
pub enum Datum {
    /// An integer, builtin or a dialect's, an index or a float.
    Number(Number),
    /// The lanes of a vector in row-major order, each a number or poison.
    Vector(Rc<[Datum]>),
    /// A tensor, which is shared until it is changed.
    Tensor(Rc<Tensor>),
    /// A view of a buffer: a memref, or a dialect's reference.
    MemRef(Rc<MemRef>),
    /// A function, by its name.
    Function(Name),
    /// A value of a type that has a [`ValueTypeInterface`](hir_core::types::ValueTypeInterface).
    Own(Rc<dyn OwnValue>),
    /// The result of an op that broke a promise, or the content of unwritten memory. Poison
    /// propagates through arithmetic. Using it as a condition, a bound, a step, an index or a
    /// divisor is undefined.
    #[default]
    Poison,
}

/// How deeply references may refer to references. A dialect's reference may refer to its own type.
pub(crate) const MOST_NESTING: usize = 16;

/// Returns the memref type that a dialect's reference runs as, or else `ty` itself.
pub(crate) fn as_memref_type(ty: Type) -> Type {
    ty.as_reference()
        .map_or(ty, |reference| Type::new(TypeKind::MemRef(reference)))
}

/// The contents of several values.
pub type Data = SmallVec<[Datum; 2]>;

impl Datum {
    /// Creates an `index`. [`Frame::set`](crate::Frame::set) truncates it to the width of the run.
    #[inline]
    pub fn index(value: i64) -> Self {
        Int::new(64, value).into()
    }

    /// Creates a value of a dialect's own kind.
    pub fn own(value: impl OwnValue) -> Self {
        Self::Own(Rc::new(value))
    }

    /// Returns the content of a value of a dialect's own kind, if it is a `T`.
    pub fn as_own<T: OwnValue>(&self) -> Option<&T> {
        let Self::Own(value) = self else {
            return None;
        };
        let value: &dyn Any = &**value;
        value.downcast_ref()
    }

    /// Whether this condition holds.
    ///
    /// # Errors
    ///
    /// Halts if the datum is poison or is not an integer.
    #[inline]
    pub fn is_true(&self) -> Outcome<bool> {
        if let Self::Number(Number::Int(bit)) = self {
            Ok(!bit.is_zero())
        } else {
            Err(Halt::undefined("the condition is poison"))
        }
    }

    /// Returns this integer as a size or an index. An integer that does not fit gives `i64::MAX`.
    ///
    /// # Errors
    ///
    /// Halts if the datum is poison or is not an integer.
    pub fn to_index(&self) -> Outcome<i64> {
        match self {
            Self::Number(Number::Int(value)) => Ok(value.to_i64().unwrap_or(i64::MAX)),
            other => Err(misused(other)),
        }
    }

    /// Parses `text` as a number of type `ty`. An integer must fit as signed or as unsigned.
    pub fn parse(ty: Type, text: &str) -> Option<Self> {
        if let Some(format) = ty.as_float() {
            return Float::from_decimal(format, text).map(Self::from);
        }
        let value: BigInt = match text {
            "false" => BigInt::from(0),
            "true" => BigInt::from(1),
            _ => text.parse().ok()?,
        };
        let int = Int::from_big(ty.integer_width()?, &value);
        let fits = int.to_big(Sign::Signed) == value || int.to_big(Sign::Unsigned) == value;
        if fits { Some(int.into()) } else { None }
    }

    /// Whether the datum is poison, or is a vector or a tensor with a poison element.
    pub fn has_poison(&self) -> bool {
        match self {
            Self::Poison => true,
            Self::Vector(lanes) => lanes.iter().any(Self::has_poison),
            Self::Tensor(tensor) => tensor.elements().iter().any(Self::has_poison),
            _ => false,
        }
    }

    /// Returns one lane of a vector. Any other datum stands for itself in every lane.
    ///
    /// # Panics
    ///
    /// If the datum is a vector without that lane.
    pub fn lane(&self, lane: usize) -> &Self {
        if let Self::Vector(lanes) = self {
            &lanes[lane]
        } else {
            self
        }
    }

    /// Returns the element of a tensor at a row-major position. Any other datum stands for itself
    /// in every element.
    pub(crate) fn element(&self, position: usize) -> &Self {
        if let Self::Tensor(tensor) = self {
            &tensor.elements()[position]
        } else {
            self
        }
    }

    /// Returns this datum of type `ty`, with each `index` in it resized to `index_bits`.
    pub fn with_index_bits(self, ty: Type, index_bits: u32) -> Self {
        match self {
            Self::Number(Number::Int(value)) if ty == Type::INDEX => {
                value.resize(index_bits, Sign::Signed).into()
            }
            Self::Vector(lanes) if ty.element() == Type::INDEX => Self::Vector(
                lanes
                    .iter()
                    .map(|lane| lane.clone().with_index_bits(Type::INDEX, index_bits))
                    .collect(),
            ),
            Self::Tensor(mut tensor) if tensor.may_have_wide_indices() => {
                Rc::make_mut(&mut tensor).narrow_indices();
                Self::Tensor(tensor)
            }
            other => other,
        }
    }

    /// Like [`with_index_bits`](Self::with_index_bits), for a datum with no `index` that is too narrow.
    #[inline]
    pub(crate) fn narrowed(self, ty: Type, index_bits: u32) -> Self {
        match index_bits {
            64 => self,
            _ => self.with_index_bits(ty, index_bits),
        }
    }

    /// Returns the datum for the attribute of a constant op, if that is a number or a function.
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
            Self::Vector(lanes) => {
                let lanes: Vec<_> = lanes.iter().map(Self::to_string).collect();
                write!(formatter, "<{}>", lanes.join(", "))
            }
            Self::Tensor(tensor) => tensor.fmt(formatter),
            Self::MemRef(memref) => memref.fmt(formatter),
            Self::Function(name) => write!(formatter, "@{name}"),
            Self::Own(value) => fmt::Display::fmt(value, formatter),
            Self::Poison => formatter.write_str("poison"),
        }
    }
}
