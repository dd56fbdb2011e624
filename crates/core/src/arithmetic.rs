//! Builds integer arithmetic and conditionals without knowing their dialect.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::number::{Assumptions, Int, IntOp, Predicate, Sign};
use crate::rewrite::identities;
use crate::{Attr, AttrKind, Builder, Ir, Op, Type, Value};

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
        Self::integer(Type::INDEX, value)
    }

    /// Returns an `i1` constant.
    pub fn boolean(value: bool) -> Self {
        Self::integer(Type::I1, value.into())
    }

    /// Returns an integer constant of any width.
    pub fn from_int(ty: Type, value: &Int) -> Self {
        Self::Constant(Attr::new(AttrKind::Integer(ty, value)))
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

/// The service that builds integer ops. `arith` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct IntegerOps {
    /// Builds a constant.
    pub constant: fn(&mut Builder<'_>, Attr) -> Value,
    /// Builds `left op right`.
    pub binary: fn(&mut Builder<'_>, IntOp, Value, Value) -> Value,
    /// Builds `left predicate right`.
    pub compare: fn(&mut Builder<'_>, Predicate, Value, Value) -> Value,
    /// Builds `condition ? first : second`.
    pub select: fn(&mut Builder<'_>, Value, Value, Value) -> Value,
    /// Truncates or extends to another integer or index type.
    pub cast: fn(&mut Builder<'_>, Value, Type, Sign) -> Value,
}

/// The service that builds conditionals. `scf` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct ConditionalOps {
    /// Builds an op with results of the given types, whose first region runs if the condition holds
    /// and whose second runs otherwise. The first region has an empty block, and the second has no
    /// block yet.
    pub open: fn(&mut Builder<'_>, Value, &[Type]) -> Op,
    /// Ends a block of such an op with the values that become the op's results.
    pub close: fn(&mut Builder<'_>, &[Value]),
}

/// Builds integer expressions. It folds as it goes, and makes an op for a constant only when one is
/// needed.
pub struct Arithmetic<'a> {
    builder: Builder<'a>,
    /// The constants that have been built, so that each is built only once.
    constants: SmallVec<[(Attr, Value); 4]>,
}

impl<'a> Arithmetic<'a> {
    /// Builds at the position of `builder`. Any method that has to build an op panics unless
    /// arithmetic [is available](Self::is_available).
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

    /// Whether arithmetic can be built on values of this type, which holds for signless integers
    /// and `index`.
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

    /// Returns a value for `term`, and builds a constant op if that is needed.
    pub fn value(&mut self, term: Term) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Constant(attr) => self.constant_value(attr),
        }
    }

    /// Returns the value of a constant, whose op is built on first use.
    fn constant_value(&mut self, attr: Attr) -> Value {
        if let Some(&(_, value)) = self.constants.iter().find(|(known, _)| *known == attr) {
            return value;
        }
        let value = (self.ops().constant)(&mut self.builder, attr);
        self.constants.push((attr, value));
        value
    }

    /// Builds `left op right`, which wraps on overflow.
    pub fn binary(&mut self, op: IntOp, left: impl Into<Term>, right: impl Into<Term>) -> Term {
        let left = left.into();
        let right = right.into();
        identities::binary(self, op, left, right, Assumptions::default()).unwrap_or_else(|| {
            let left = self.value(left);
            let right = self.value(right);
            (self.ops().binary)(&mut self.builder, op, left, right).into()
        })
    }

    /// Builds `left predicate right`.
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

    /// Builds `condition ? first : second`.
    pub fn select(
        &mut self,
        condition: Term,
        first: impl Into<Term>,
        second: impl Into<Term>,
    ) -> Term {
        let first = first.into();
        let second = second.into();
        identities::select(self, condition, first, second).unwrap_or_else(|| {
            let condition = self.value(condition);
            let first = self.value(first);
            let second = self.value(second);
            (self.ops().select)(&mut self.builder, condition, first, second).into()
        })
    }

    /// Builds the negation of an `i1`.
    pub fn not(&mut self, condition: impl Into<Term>) -> Term {
        self.binary(IntOp::Xor, condition, Term::boolean(true))
    }

    /// Truncates or extends `term` to `ty`.
    pub fn cast(&mut self, term: impl Into<Term>, ty: Type, sign: Sign) -> Term {
        let term = term.into();
        identities::cast(self, term, ty, sign).unwrap_or_else(|| {
            let value = self.value(term);
            (self.ops().cast)(&mut self.builder, value, ty, sign).into()
        })
    }

    /// Returns the underlying builder, for building other ops at the same position.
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
