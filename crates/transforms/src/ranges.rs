//! `--int-range-optimizations`: replaces each value that the ranges of integers decide.

use hir_analysis::{Ranges, RangesAt};
use hir_core::interfaces::{Computation, Expression};
use hir_core::number::{IntOp, Predicate, Sign};
use hir_core::rewrite::{affected_by, apply_greedily};
use hir_core::{Arithmetic, Ir, Op, Result, Term, Value};
use hir_pass::{Pass, PassContext};

hir_pass::define! {
    /// Replaces the integers that can have only one value, and removes the comparisons, minima,
    /// maxima and remainders that the ranges of their operands decide.
    pub struct IntRangeOptimizations = "int-range-optimizations" {}
}

impl Pass for IntRangeOptimizations {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut ranges = Ranges::default();
        let is_computation = |op: &Op| op.interface::<Computation>(ir).is_some();
        let ops: Vec<_> = ir.root().walk(ir).filter(is_computation).collect();
        // Nothing is erased before the end, since the ranges are cached by value.
        let mut replaced = Vec::new();
        let mut affected = affected_by(ir, |ir| {
            for op in ops {
                let Some(result) = candidate(ir, op) else {
                    continue;
                };
                if let Some(known) =
                    ranges.at_every_width(ir, |ranges| known_value(ir, result, ranges))
                {
                    context.did("values decided by range", || {
                        op.remark(ir, "the ranges of its operands decide this")
                    });
                    let ty = result.ty(ir);
                    let known = Arithmetic::before(ir, op).value_as(known, ty);
                    result.replace_uses(ir, known);
                    replaced.push(op);
                }
            }
        });
        affected.extend(replaced);
        if !affected.is_empty() {
            apply_greedily(ir, affected, &mut |_, _| false);
        }
        Ok(())
    }
}

/// Returns the result of the computation `op`, if that is an integer that may be replaced.
fn candidate(ir: &Ir, op: Op) -> Option<Value> {
    let result = op.results(ir).get(0)?;
    let ty = result.ty(ir);
    let is_candidate = Arithmetic::supports(ty)
        && ty.width() <= Some(64)
        && result.is_used(ir)
        && Arithmetic::can_build(ir, ty)
        && !op.is_sealed(ir)
        && !op
            .operands(ir)
            .any(|operand| operand.comes_too_late_for(ir, op));
    is_candidate.then_some(result)
}

/// Returns a constant or an operand that equals `result`, at one width of `index`.
fn known_value(ir: &Ir, result: Value, ranges: &mut RangesAt) -> Option<Term> {
    let ty = result.ty(ir);
    let values = ranges.of(ir, result).get(Sign::Signed);
    if values.low == values.high {
        return Some(Term::integer(ty, values.low as i64));
    }
    match result.expression(ir)? {
        Expression::Compare(predicate, left, right) => {
            let holds = ranges.prove_comparison(ir, predicate, left, right)?;
            Some(Term::integer(ty, -i64::from(holds)))
        }
        // An operand need not be the affine symbol that the result is.
        _ if result.has_restricted_use(ir) => None,
        Expression::Binary(IntOp::Min(sign), left, right, _) => {
            in_order(ir, sign, left, right, ranges).map(|[least, _]| least.into())
        }
        Expression::Binary(IntOp::Max(sign), left, right, _) => {
            in_order(ir, sign, left, right, ranges).map(|[_, greatest]| greatest.into())
        }
        Expression::Binary(IntOp::Rem(sign), left, right, _) => {
            let is_below = ranges.of(ir, left).get(sign).low >= 0
                && ranges.prove_comparison(ir, Predicate::less(sign), left, right)?;
            is_below.then_some(left.into())
        }
        _ => None,
    }
}

/// Returns the two values with the lesser first, if one is known never to exceed the other.
fn in_order(
    ir: &Ir,
    sign: Sign,
    left: Value,
    right: Value,
    ranges: &mut RangesAt,
) -> Option<[Value; 2]> {
    [[left, right], [right, left]]
        .into_iter()
        .find(|&[least, greatest]| {
            ranges.prove_comparison(ir, Predicate::less(sign), greatest, least) == Some(false)
        })
}
