//! Builds integer arithmetic without knowing its dialect.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::builders::IntegerOps;
use crate::number::{IntOp, Predicate, Sign};
use crate::rewrite::identities;
use crate::{Attr, Builder, Ir, Op, Term, Type, Value};

/// Builds integer expressions. It folds as it goes, and makes an op for a constant only when one is
/// needed.
///
/// Each op comes from the [`IntegerOps`] for the type of its operands. Booleans of different types
/// may be mixed, and are converted. A method that has to build an op panics unless
/// [`can_build`](Self::can_build) holds for that type. A vector or a tensor goes to the ops for its
/// elements, so pass one only in place of an op of that dialect which takes it.
pub struct Arithmetic<'a> {
    builder: Builder<'a>,
    /// The constants that have been built, so that each is built only once.
    constants: SmallVec<[(Attr, Value); 4]>,
}

impl<'a> Arithmetic<'a> {
    /// Builds at the position of `builder`.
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

    /// Whether the type is one that analyses and passes reason about: a signless integer, `index`,
    /// or a dialect's integer.
    pub fn supports(ty: Type) -> bool {
        ty.is_signless_integer() || ty == Type::INDEX || ty.is_own_integer()
    }

    /// Whether some dialect provides [`IntegerOps`] for the type.
    pub fn can_build(ir: &Ir, ty: Type) -> bool {
        ir.context().builder::<IntegerOps>(ty, None).is_some()
    }

    /// Whether one dialect builds arithmetic on both types, and so can cast between them.
    pub fn can_mix(ir: &Ir, first: Type, second: Type) -> bool {
        let dialect = |ty| ir.context().provider::<IntegerOps>(ty);
        dialect(first).is_some_and(|own| first == second || dialect(second) == Some(own))
    }

    /// Returns the type for a new flag or condition at `op`. That is the boolean of the nearest
    /// dialect, at or around `op`, that builds arithmetic, or else `i1`, or else any boolean.
    pub fn boolean_at(ir: &Ir, op: Op) -> Option<Type> {
        let mut providers = ir.context().builders::<IntegerOps>();
        let (_, first) = providers.next()?;
        if providers.next().is_none() {
            return Some(first.boolean);
        }
        let own_boolean = |op: Op| {
            let mut providers = ir.context().builders::<IntegerOps>();
            let (_, ops) = providers.find(|&(dialect, _)| dialect == op.schema(ir).dialect())?;
            Some(ops.boolean)
        };
        let nearest = std::iter::once(op)
            .chain(op.ancestors(ir))
            .find_map(own_boolean);
        let fallback = if Self::can_build(ir, Type::I1) {
            Type::I1
        } else {
            first.boolean
        };
        Some(nearest.unwrap_or(fallback))
    }

    #[track_caller]
    fn ops(&self, ty: Type) -> IntegerOps {
        let dialect = self
            .builder
            .position()
            .neighbour(self)
            .map(|op| op.schema(self).dialect());
        match self.context().builder(ty.scalar(), dialect) {
            Some(ops) => ops,
            None => panic!("no dialect provides `IntegerOps` for {ty}"),
        }
    }

    /// Returns a value for `term`, and builds a constant op if that is needed. The constant `true`
    /// or `false` gets the type that [`Self::boolean_at`] gives.
    pub fn value(&mut self, term: Term) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Constant(attr) if attr.ty() == Some(Type::I1) => {
                let boolean = self
                    .builder
                    .position()
                    .neighbour(self)
                    .and_then(|op| Self::boolean_at(self, op));
                self.constant_value(attr.retyped(boolean.unwrap_or(Type::I1)))
            }
            Term::Constant(attr) => self.constant_value(attr),
        }
    }

    /// Returns a value of type `ty` for `term`, which is of that type unless both are booleans.
    pub fn value_as(&mut self, term: Term, ty: Type) -> Value {
        match term {
            Term::Constant(attr) => self.constant_value(attr.retyped(ty)),
            Term::Value(value) if value.ty(self) == ty => value,
            Term::Value(condition) => {
                let if_true = self.value_as(Term::boolean(true), ty);
                let if_false = self.value_as(Term::boolean(false), ty);
                let ops = self.ops(condition.ty(self));
                (ops.select)(&mut self.builder, condition, if_true, if_false)
            }
        }
    }

    /// Returns the value of a constant, whose op is built on first use.
    fn constant_value(&mut self, attr: Attr) -> Value {
        if let Some(&(_, value)) = self.constants.iter().find(|(known, _)| *known == attr) {
            return value;
        }
        let ops = self.ops(attr.ty().unwrap_or(Type::NONE));
        let value = (ops.constant)(&mut self.builder, attr);
        self.constants.push((attr, value));
        value
    }

    /// Returns values of one type for two operands. That is the type of the first that is a value.
    fn operands(&mut self, left: Term, right: Term) -> (Value, Value) {
        let left = match (left, right) {
            (Term::Constant(_), Term::Value(value)) => self.value_as(left, value.ty(self)),
            _ => self.value(left),
        };
        (left, self.value_as(right, left.ty(self)))
    }

    /// Builds `left op right`, which wraps on overflow.
    pub fn binary(&mut self, op: IntOp, left: impl Into<Term>, right: impl Into<Term>) -> Term {
        let left = left.into();
        let right = right.into();
        if let Some(folded) = identities::binary(self, op, left, right) {
            return folded;
        }
        let (left, right) = self.operands(left, right);
        (self.ops(left.ty(self)).binary)(&mut self.builder, op, left, right).into()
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
        if let Some(folded) = identities::compare(self, predicate, left, right) {
            return folded;
        }
        let (left, right) = self.operands(left, right);
        (self.ops(left.ty(self)).compare)(&mut self.builder, predicate, left, right).into()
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
        if let Some(folded) = identities::select(self, condition, first, second) {
            return folded;
        }
        let condition = self.value(condition);
        let (first, second) = self.operands(first, second);
        (self.ops(condition.ty(self)).select)(&mut self.builder, condition, first, second).into()
    }

    /// Builds the negation of a boolean.
    pub fn not(&mut self, condition: impl Into<Term>) -> Term {
        self.binary(IntOp::Xor, condition, Term::boolean(true))
    }

    /// Truncates or extends `term` to `ty`. One dialect must [build both types](Self::can_mix).
    pub fn cast(&mut self, term: impl Into<Term>, ty: Type, sign: Sign) -> Term {
        let term = term.into();
        if let Some(folded) = identities::cast(self, term, ty, sign) {
            return folded;
        }
        let value = self.value(term);
        (self.ops(ty).cast)(&mut self.builder, value, ty, sign).into()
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
