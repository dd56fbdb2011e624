//! Ops that compute numbers from numbers.
//!
//! Such an op only has to say what it computes. Folding, interpreting, range analysis and other
//! reasoning follow from that.

use crate::affine::{AffineMap, AffineOp, ExprKind};
use crate::attr::Number;
use crate::number::{Assumptions, Fault, Int, IntOp, Predicate, Sign};
use crate::rewrite::elementwise::all_elements;
use crate::{Ir, Type, Value, interface};

/// The computation that an op performs. On vectors and tensors, it applies to each element.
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
    /// Returns the expression that the op computes.
    fn expression(self, ir: &Ir) -> Expression;
}

/// An op on numbers that no [`Expression`] describes. It can be folded and run, but not reasoned
/// about.
#[interface(Numeric)]
pub trait NumericOpInterface {
    /// Computes the result at `position`, for operands that are single numbers.
    ///
    /// # Errors
    ///
    /// If the result is poison, is undefined, or cannot be computed for this type.
    fn compute(self, ir: &Ir, operands: &[Number], position: usize) -> Result<Number, Fault>;

    /// Whether every implementation gives the same bits, so that folding cannot change what a
    /// program does.
    fn is_reproducible(self) -> bool {
        true
    }
}

impl Expression {
    /// Evaluates the expression to a value of type `ty`, where an `index` has `index_bits` bits and
    /// `operand` gives the value of each operand.
    ///
    /// Returns `None` if an operand is not known, if the result is poison or undefined, or if the
    /// expression is an affine map.
    pub fn evaluate(
        self,
        ir: &Ir,
        ty: Type,
        index_bits: u32,
        operand: impl Fn(Value) -> Option<Int>,
    ) -> Option<Int> {
        let read =
            |value: Value| Some(operand(value)?.on_target(value.ty(ir).scalar(), index_bits));
        match self {
            Self::Binary(op, left, right, assumed) => {
                op.apply(&read(left)?, &read(right)?, assumed).ok()
            }
            Self::Compare(predicate, left, right) => {
                Some(Int::from_bool(predicate.holds(&read(left)?, &read(right)?)))
            }
            Self::Select(condition, first, second) => {
                let is_true = !read(condition)?.is_zero();
                read(if is_true { first } else { second })
            }
            Self::Cast(value, sign, _) => {
                Some(read(value)?.resize(ty.width_given(index_bits)?, sign))
            }
            Self::Affine(..) => None,
        }
    }

    /// Whether the expression has a divisor that is not known to be safe.
    pub fn may_be_undefined(self, ir: &Ir) -> bool {
        match self {
            Self::Binary(op, _, divisor, _) => op.division_sign().is_some_and(|sign| {
                let is_safe = |number: &Number| {
                    let ty = divisor.ty(ir).scalar();
                    let narrowest = number.to_bits().on_target(ty, ir.index_width().least());
                    !narrowest.is_zero()
                        && (sign == Sign::Unsigned || narrowest.to_i64() != Some(-1))
                };
                !divisor
                    .constant(ir)
                    .is_some_and(|constant| all_elements(constant, is_safe))
            }),
            Self::Affine(map, _) => map.may_be_undefined(),
            _ => false,
        }
    }
}

/// The facts about an affine subexpression that decide whether a division is defined.
#[derive(Clone, Copy)]
struct DivisionFacts {
    /// Whether every division inside the subexpression is defined.
    is_defined: bool,
    /// Whether the subexpression is a constant that is positive at every width of `index`.
    is_positive_constant: bool,
}

impl AffineMap<'_> {
    /// Whether the map divides by anything but a constant that is positive at every width of
    /// `index`.
    pub fn may_be_undefined(&self) -> bool {
        const MAX_PORTABLE_CONSTANT: i64 = i32::MAX as i64;
        let mut leaf = |kind| DivisionFacts {
            is_defined: true,
            is_positive_constant: matches!(kind, ExprKind::Constant(1..=MAX_PORTABLE_CONSTANT)),
        };
        let mut binary = |op, left: DivisionFacts, right: DivisionFacts| {
            let is_safe = right.is_positive_constant || matches!(op, AffineOp::Add | AffineOp::Mul);
            DivisionFacts {
                is_defined: left.is_defined && right.is_defined && is_safe,
                is_positive_constant: false,
            }
        };
        self.results
            .iter()
            .any(|result| !result.fold(&mut leaf, &mut binary).is_defined)
    }
}

impl Value {
    /// Returns the expression that defines the value, if its defining op is a [`Computation`].
    #[inline]
    pub fn expression(self, ir: &Ir) -> Option<Expression> {
        let computation = self.defining_op(ir)?.interface::<Computation>(ir)?;
        Some(computation.expression(ir))
    }
}
