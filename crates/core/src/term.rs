//! A value, or a constant that has not been built yet.

use std::sync::OnceLock;

use crate::number::{Int, Sign};
use crate::{Attr, AttrKind, Builder, Ir, Type, Value};

/// A value, or a constant for which no op has been built yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "OpFoldResult")]
pub enum Term {
    /// A value.
    Value(Value),
    /// A constant.
    Constant(Attr),
}

impl Term {
    /// Returns an integer constant.
    pub fn integer(ty: Type, value: i64) -> Self {
        Self::Constant(Attr::integer(ty, value))
    }

    /// Returns an `index` constant.
    pub fn index(value: i64) -> Self {
        // Offsets, sizes and strides are mostly small, and analyses ask for them over and over.
        static SMALL: [OnceLock<Term>; 65] = [const { OnceLock::new() }; 65];
        let make = || Self::integer(Type::INDEX, value);
        match usize::try_from(value)
            .ok()
            .and_then(|value| SMALL.get(value))
        {
            Some(known) => *known.get_or_init(make),
            None => make(),
        }
    }

    /// Returns an `i1` constant.
    pub fn boolean(value: bool) -> Self {
        Self::integer(Type::I1, value.into())
    }

    /// Returns an integer constant of any width.
    pub fn from_int(ty: Type, value: &Int) -> Self {
        Self::Constant(Attr::new(AttrKind::Integer(ty, value)))
    }

    /// Returns the integer constant `value`, or a vector or a tensor with it in every element.
    /// Returns `None` if `ty` holds no integers, or its shape is not static.
    pub fn splat(ty: Type, value: i64) -> Option<Self> {
        let number = Int::new(ty.scalar().integer_width()?, value);
        Attr::splat(ty, &number.into()).map(Self::Constant)
    }

    /// Returns the least and the greatest value of an integer type, unless they depend on the width
    /// of `index`.
    pub fn extremes(ir: &Ir, ty: Type, sign: Sign) -> Option<[Self; 2]> {
        ir.at_every_width(ty, |bits| {
            let width = ty.width_given(bits)?;
            let stored_width = ty.integer_width()?;
            let term = |limit: Int| Self::from_int(ty, &limit.resize(stored_width, Sign::Signed));
            Some([term(Int::min(width, sign)), term(Int::max(width, sign))])
        })
    }

    /// Returns the term's type.
    pub fn ty(self, ir: &Ir) -> Type {
        match self {
            Self::Value(value) => value.ty(ir),
            Self::Constant(attr) => attr.ty().unwrap_or(Type::NONE),
        }
    }

    /// Returns the value, unless the term is a bare constant.
    pub fn as_value(self) -> Option<Value> {
        if let Self::Value(value) = self {
            Some(value)
        } else {
            None
        }
    }

    /// Returns the term's value, if it is known to be a constant integer.
    #[inline]
    pub fn constant_int(self, ir: &Ir) -> Option<&'static Int> {
        match self {
            Self::Value(value) => value.constant_int(ir),
            Self::Constant(attr) => attr.as_int(),
        }
    }

    /// Returns the integer that the term is known to be, or to have in every element.
    #[inline]
    pub fn splat_int(self, ir: &Ir) -> Option<&'static Int> {
        match self {
            Self::Value(value) => value.splat_int(ir),
            Self::Constant(attr) => attr.as_splat()?.as_int(),
        }
    }

    /// Returns the term's constant value as a signed number, if it has one that fits.
    pub fn constant_i64(self, ir: &Ir) -> Option<i64> {
        self.constant_int(ir)?.to_i64()
    }

    /// Whether this term is the constant `true`.
    pub fn is_true(self, ir: &Ir) -> bool {
        self.constant_int(ir)
            .is_some_and(|constant| constant.width() == 1 && !constant.is_zero())
    }

    /// Returns a value for the term. A constant is built, if some dialect can build it.
    pub fn materialize(self, builder: &mut Builder<'_>) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            Self::Constant(attr) => builder.constant(attr, attr.ty()?, None),
        }
    }
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Attr> for Term {
    fn from(attr: Attr) -> Self {
        Self::Constant(attr)
    }
}
