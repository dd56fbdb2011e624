//! Tells the `index` constants that a program gives from those that passes make.
//!
//! As in MLIR, `arith` on a program's own constants folds at 64 bits. But unrolling or inlining
//! also leaves `arith` on constants, and those must keep their meaning at 32 bits. The two look
//! alike, so each function is classified before any pass runs.

use crate::interfaces::{Computation, Expression};
use crate::number::Int;
use crate::schema::Flags;
use crate::{HandleMap, IndexWidth, Ir, Op, Type, Value};

/// How the constant expressions of a function depend on the width of `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexConstants {
    /// Each fits every width. An op on constants is not folded to a wider one, which MLIR's lowering
    /// would take for a constant that the program gave.
    Fit,
    /// Some do not fit, but every width gives the same low bits.
    Wrap,
    /// The widths disagree on one, so the function is taken to be meant for the greatest.
    NeedGreatestWidth,
}

impl IndexConstants {
    /// Evaluates the constant expressions in the arena `ir`, for an `index` of unknown width.
    pub(super) fn classify(ir: &Ir) -> Self {
        let width = IndexWidth::UNKNOWN;
        let mut class = Self::Fit;
        let mut pending = Vec::new();
        for op in ir.all_ops() {
            if op.has_flag(ir, Flags::CONSTANT) {
                if is_wide_constant(ir, op) {
                    class = Self::Wrap;
                }
            } else if op.interface::<Computation>(ir).is_some()
                && op.operands(ir).all(|value| value.constant(ir).is_some())
            {
                pending.push(op);
            }
        }

        let mut computed = HandleMap::<Value, Int>::default();
        while let Some(op) = pending.pop() {
            let Some(computation) = op.interface::<Computation>(ir) else {
                continue;
            };
            let known = |value: Value| value.constant_int(ir).or_else(|| computed.get(&value));
            if !op.operands(ir).all(|operand| known(operand).is_some()) {
                continue;
            }
            let result = op.result(ir, 0);
            let ty = result.ty(ir);
            let expression = computation.expression(ir);
            let evaluate = |bits| {
                let number = expression.evaluate(ir, ty, bits, |value| known(value).cloned());
                number.filter(|number| number.width() <= MAX_FOLLOWED_BITS)
            };
            let Some(wide) = evaluate(width.greatest()) else {
                continue;
            };

            let has_index =
                ty == Type::INDEX || op.operands(ir).types(ir).any(|ty| ty == Type::INDEX);
            if has_index && evaluate(width.least()) != Some(wide.on_target(ty, width.least())) {
                if folds_at_greatest_width(ir, op, expression, known) {
                    return Self::NeedGreatestWidth;
                }
                continue;
            }
            if !width.fits(ty, &wide) {
                class = Self::Wrap;
            }
            if computed.insert(result, wide).is_none() {
                pending.extend(result.users(ir));
            }
        }
        class
    }
}

fn is_wide_constant(ir: &Ir, constant: Op) -> bool {
    let is_wide = |result: Value| {
        let fits = |number| IndexWidth::UNKNOWN.fits(Type::INDEX, number);
        result.ty(ir) == Type::INDEX && !result.constant_int(ir).is_none_or(fits)
    };
    constant.results(ir).any(is_wide)
}

/// Arithmetic on wider integers is slow, and is not followed.
const MAX_FOLLOWED_BITS: u32 = 128;

/// Whether `op` is of the kind that MLIR folds at the greatest width of `index`. `known` gives the
/// value of each operand.
pub(crate) fn folds_at_greatest_width<'a>(
    ir: &Ir,
    op: Op,
    expression: Expression,
    known: impl Fn(Value) -> Option<&'a Int>,
) -> bool {
    // The output of unrolling, which may be read again, has small negative constants in place of
    // counters. What those mean as unsigned numbers depends on the width.
    let is_small_negative = |value: Value| {
        let number = known(value).and_then(Int::to_i64);
        value.ty(ir) == Type::INDEX
            && number.is_some_and(|number| number < 0 && ir.index_width().holds(number))
    };
    !op.has_flag(ir, Flags::ANY_INDEX_WIDTH)
        && !matches!(expression, Expression::Select(..))
        && !op.operands(ir).any(is_small_negative)
}

impl Ir {
    /// Whether this function, as the passes were given it, has `arith` on constants whose result
    /// depends on the width of `index`. Passes then keep its meaning at the greatest width alone.
    pub fn needs_greatest_index_width(&self) -> bool {
        let class = self
            .index_constants
            .unwrap_or_else(|| IndexConstants::classify(self));
        class == IndexConstants::NeedGreatestWidth
    }
}
