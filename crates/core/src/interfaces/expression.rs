//! Ops that compute numbers from numbers.
//!
//! Saying what it computes is all that such an op does to be folded, run, bounded and reasoned about.

use crate::affine::{AffineMap, AffineOp};
use crate::attr::Number;
use crate::number::{Assumptions, Fault, Int, IntOp, Predicate, Sign};
use crate::{Ir, Type, Value, interface};

/// What an op computes. On vectors and tensors, it does so for each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expression {
    /// `left op right`.
    Binary(IntOp, Value, Value, Assumptions),
    /// `left predicate right`.
    Compare(Predicate, Value, Value),
    /// `condition ? first : second`, of any type.
    Select(Value, Value, Value),
    /// The value truncated or extended to the result's type.
    Cast(Value, Sign, Assumptions),
    /// The least or the greatest result of a map, which takes all of the op's operands.
    Affine(AffineMap<'static>, IntOp),
}

/// An op whose only result is an [`Expression`] of its operands.
#[interface(Computation)]
pub trait ExpressionOpInterface {
    /// What it computes.
    fn expression(self, ir: &Ir) -> Expression;
}

/// An op on numbers that no [`Expression`] describes. It can be folded and run, but not reasoned about.
#[interface(Numeric)]
pub trait NumericOpInterface {
    /// The result at `position`, for operands that are single numbers.
    fn compute(self, ir: &Ir, operands: &[Number], position: usize) -> Result<Number, Fault>;

    /// Whether every implementation gives the same bits, so that folding cannot change what a program does.
    fn is_reproducible(self) -> bool {
        true
    }
}

impl Expression {
    /// Its value as a `ty`, where an `index` has `index_bits` and `operand` gives the integers that it takes. There is none
    /// if an operand is not known, if the result is poison or undefined, or if it is a map.
    pub fn evaluate(
        self,
        ir: &Ir,
        ty: Type,
        index_bits: u32,
        operand: impl Fn(Value) -> Option<Int>,
    ) -> Option<Int> {
        let read = |value: Value| Some(operand(value)?.on_target(value.ty(ir), index_bits));
        match self {
            Self::Binary(op, left, right, assumed) => {
                op.apply(&read(left)?, &read(right)?, assumed).ok()
            }
            Self::Compare(predicate, left, right) => {
                Some(Int::from_bool(predicate.holds(&read(left)?, &read(right)?)))
            }
            Self::Select(condition, first, second) => read(if read(condition)?.is_zero() {
                second
            } else {
                first
            }),
            Self::Cast(value, sign, _) => {
                Some(read(value)?.resize(ty.width_given(index_bits)?, sign))
            }
            Self::Affine(..) => None,
        }
    }

    /// Whether it divides by something that is not known to be safe.
    pub fn may_be_undefined(self, ir: &Ir) -> bool {
        match self {
            Self::Binary(op, _, divisor, _) => op.division_sign().is_some_and(|sign| {
                let Some(constant) = divisor.constant_int(ir) else {
                    return true;
                };
                let narrowest = constant.on_target(divisor.ty(ir), ir.index_width().least());
                narrowest.is_zero() || sign == Sign::Signed && narrowest.to_i64() == Some(-1)
            }),
            Self::Affine(map, _) => map.may_be_undefined(),
            _ => false,
        }
    }
}

impl AffineMap<'_> {
    /// Whether it divides by anything but a constant that is positive at every width of `index`.
    pub fn may_be_undefined(&self) -> bool {
        // Each subexpression gives whether it is safe, and whether it is a positive constant.
        let leaf = |kind| {
            (
                true,
                matches!(kind, crate::affine::ExprKind::Constant(1..=0x7fff_ffff)),
            )
        };
        let binary = |op, (left, _), (right, is_positive)| {
            (
                left && right && (is_positive || matches!(op, AffineOp::Add | AffineOp::Mul)),
                false,
            )
        };
        !self
            .results
            .iter()
            .all(|result| result.fold(&mut { leaf }, &mut { binary }).0)
    }
}

impl Value {
    /// What it is, if an op that says so computes it.
    #[inline]
    pub fn expression(self, ir: &Ir) -> Option<Expression> {
        Some(
            self.defining_op(ir)?
                .interface::<Computation>(ir)?
                .expression(ir),
        )
    }
}
