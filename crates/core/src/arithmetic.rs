//! Building integer arithmetic and conditionals without knowing their dialect.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::number::{Assumptions, Int, IntOp, Predicate, Sign};
use crate::rewrite::identities;
use crate::{Attr, AttrKind, Builder, Ir, Op, Type, Value};

/// A value, or a constant that no op gives yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "OpFoldResult")]
pub enum Term {
    /// A value.
    Value(Value),
    /// A constant.
    Constant(Attr),
}

impl Term {
    /// An integer constant.
    pub fn integer(ty: Type, value: i64) -> Self {
        Self::Constant(Attr::integer(ty, value))
    }

    /// An `index` constant.
    pub fn index(value: i64) -> Self {
        Self::integer(Type::INDEX, value)
    }

    /// An `i1` constant.
    pub fn boolean(value: bool) -> Self {
        Self::integer(Type::I1, value.into())
    }

    /// An integer constant of any width.
    pub fn from_int(ty: Type, value: &Int) -> Self {
        Self::Constant(Attr::new(AttrKind::Integer(ty, value)))
    }

    /// The least and the greatest value of an integer type, unless they depend on the width of `index`.
    pub fn extremes(ir: &Ir, ty: Type, sign: Sign) -> Option<[Self; 2]> {
        ir.at_every_width(ty, |bits| {
            let width = ty.width_given(bits)?;
            let stored_width = ty.integer_width()?;
            Some([Int::min, Int::max].map(|limit| {
                Self::from_int(ty, &limit(width, sign).resize(stored_width, Sign::Signed))
            }))
        })
    }

    /// Its type.
    pub fn ty(self, ir: &Ir) -> Type {
        match self {
            Self::Value(value) => value.ty(ir),
            Self::Constant(attr) => attr.ty().unwrap_or(Type::NONE),
        }
    }

    /// The value, unless it is a bare constant.
    pub fn as_value(self) -> Option<Value> {
        if let Self::Value(value) = self {
            Some(value)
        } else {
            None
        }
    }

    /// The integer that it is known to be.
    #[inline]
    pub fn constant_int(self, ir: &Ir) -> Option<&'static Int> {
        match self {
            Self::Value(value) => value.constant_int(ir),
            Self::Constant(attr) => attr.as_int(),
        }
    }

    /// The same as a signed number, if that fits.
    pub fn constant_i64(self, ir: &Ir) -> Option<i64> {
        self.constant_int(ir)?.to_i64()
    }

    /// Whether this term is the constant `true`.
    pub fn is_true(self, ir: &Ir) -> bool {
        self.constant_int(ir)
            .is_some_and(|constant| constant.width() == 1 && !constant.is_zero())
    }

    /// A value for it, if some dialect can make one.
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

/// How to make integer ops. `arith` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct IntegerOps {
    /// Gives a constant.
    pub constant: fn(&mut Builder<'_>, Attr) -> Value,
    /// Gives `left op right`.
    pub binary: fn(&mut Builder<'_>, IntOp, Value, Value) -> Value,
    /// Gives `left predicate right`.
    pub compare: fn(&mut Builder<'_>, Predicate, Value, Value) -> Value,
    /// Gives `condition ? first : second`.
    pub select: fn(&mut Builder<'_>, Value, Value, Value) -> Value,
    /// Truncates or extends to another integer or index type.
    pub cast: fn(&mut Builder<'_>, Value, Type, Sign) -> Value,
}

/// How to make an op that runs one of two regions. `scf` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct ConditionalOps {
    /// Gives an op with results of these types, whose first region runs if the condition holds and whose second
    /// runs if not. The first has an empty block, and the second has no block yet.
    pub open: fn(&mut Builder<'_>, Value, &[Type]) -> Op,
    /// Ends one of its blocks with the values that become its results.
    pub close: fn(&mut Builder<'_>, &[Value]),
}

/// Builds integer expressions. It folds as it goes, and makes an op for a constant only when one is needed.
pub struct Arithmetic<'a> {
    builder: Builder<'a>,
    constants: SmallVec<[(Attr, Value); 4]>,
}

impl<'a> Arithmetic<'a> {
    /// Builds where `builder` does. Whatever needs an op panics unless arithmetic [is available](Self::is_available).
    pub fn new(builder: &'a mut Builder<'_>) -> Self {
        Self {
            builder: builder.at(builder.position()),
            constants: SmallVec::new(),
        }
    }

    /// Builds just before `op`.
    pub fn before(ir: &'a mut Ir, op: Op) -> Self {
        Self {
            builder: Builder::before(ir, op),
            constants: SmallVec::new(),
        }
    }

    /// Whether some dialect provides [`IntegerOps`].
    pub fn is_available(ir: &Ir) -> bool {
        ir.context().service::<IntegerOps>().is_some()
    }

    /// Whether it can compute with values of this type: signless integers and `index`.
    pub fn supports(ty: Type) -> bool {
        ty.is_signless_integer() || ty == Type::INDEX
    }

    #[track_caller]
    fn ops(&self) -> IntegerOps {
        *self
            .builder
            .context()
            .service()
            .expect("no dialect provides integer arithmetic; register `arith`")
    }

    /// A value for `term`.
    pub fn value(&mut self, term: Term) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Constant(attr) => self
                .constants
                .iter()
                .find(|known| known.0 == attr)
                .map(|known| known.1)
                .unwrap_or_else(|| {
                    let value = (self.ops().constant)(&mut self.builder, attr);
                    self.constants.push((attr, value));
                    value
                }),
        }
    }

    /// `left op right`, wrapping.
    pub fn binary(&mut self, op: IntOp, left: impl Into<Term>, right: impl Into<Term>) -> Term {
        let left = left.into();
        let right = right.into();
        identities::binary(self, op, left, right, Assumptions::default()).unwrap_or_else(|| {
            let left = self.value(left);
            let right = self.value(right);
            (self.ops().binary)(&mut self.builder, op, left, right).into()
        })
    }

    /// `left predicate right`.
    pub fn compare(
        &mut self,
        predicate: Predicate,
        left: impl Into<Term>,
        right: impl Into<Term>,
    ) -> Term {
        let left = left.into();
        let right = right.into();
        identities::compare(self, predicate, left, right).unwrap_or_else(|| {
            let left = self.value(left);
            let right = self.value(right);
            (self.ops().compare)(&mut self.builder, predicate, left, right).into()
        })
    }

    /// `condition ? first : second`.
    pub fn select(
        &mut self,
        condition: Term,
        first: impl Into<Term>,
        second: impl Into<Term>,
    ) -> Term {
        let first = first.into();
        let second = second.into();
        identities::select(self, condition, first, second).unwrap_or_else(|| {
            let [condition, first, second] =
                [condition, first, second].map(|term| self.value(term));
            (self.ops().select)(&mut self.builder, condition, first, second).into()
        })
    }

    /// The opposite of an `i1`.
    pub fn not(&mut self, condition: impl Into<Term>) -> Term {
        self.binary(IntOp::Xor, condition, Term::boolean(true))
    }

    /// `term` truncated or extended to `ty`.
    pub fn cast(&mut self, term: impl Into<Term>, ty: Type, sign: Sign) -> Term {
        let term = term.into();
        identities::cast(self, term, ty, sign).unwrap_or_else(|| {
            let value = self.value(term);
            (self.ops().cast)(&mut self.builder, value, ty, sign).into()
        })
    }

    /// The builder underneath, to make other ops at the same place.
    pub fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}

impl Deref for Arithmetic<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        &self.builder
    }
}

impl DerefMut for Arithmetic<'_> {
    fn deref_mut(&mut self) -> &mut Ir {
        &mut self.builder
    }
}
