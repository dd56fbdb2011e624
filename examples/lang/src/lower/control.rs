//! Patterns for the conditional and the loops.
//!
//! Counters run in 64 bits, since a step past the limit of an `int` ends a `lang` loop, and is
//! undefined in `scf.for`.

use hir_arith::integer_op;
use hir_conversion::{Declined, Operands, PatternSet, Replacement, Rewriter, Rewritten};
use hir_core::prelude::*;

use super::data::load;
use super::{cast, constant};
use crate::dialect::{Do, For, Foreach, Forever, If, While};

pub(super) fn add_patterns(patterns: &mut PatternSet) {
    patterns
        .add("if", lower_if)
        .add("for", lower_for)
        .add("foreach", lower_foreach)
        .add("do", lower_do)
        .add("loop", lower_forever)
        .add("while", lower_while);
}

/// Declines an op with exits, which `scf` cannot express.
fn require_no_exit(ir: &Ir, op: Op) -> Result<(), Declined> {
    if op.exits(ir).is_empty() {
        return Ok(());
    }
    Err("it has an early exit, which --lower-early-exits would remove".into())
}

/// Moves a region that ends with a `lang.yield` into an op of `scf`.
fn move_yielding(rewriter: &mut Rewriter<'_>, from: Region, to: Region) {
    let terminator = from.terminator(rewriter);
    rewriter.move_region(from, to);
    rewriter.replace_terminator(terminator, hir_scf::Yield::build);
}

/// Moves `body` into `lowered`. `leading` makes the arguments that come before the carried values
/// from the new counter.
fn move_body(
    rewriter: &mut Rewriter<'_>,
    body: Region,
    lowered: hir_scf::For,
    leading: impl FnOnce(&mut Builder<'_>, Value) -> Vec<Value>,
) {
    let inside = Position::End(lowered.body(rewriter).block(rewriter));
    let counter = lowered.counter(rewriter);
    let mut arguments = leading(&mut rewriter.at(inside), counter);
    arguments.extend(lowered.state(rewriter));
    let terminator = body.terminator(rewriter);
    let block = body.block(rewriter);
    rewriter.inline_block(block, inside, &arguments);
    rewriter.replace_terminator(terminator, hir_scf::Yield::build);
}

/// Returns the start, the bound and the step of a loop, in 64 bits.
fn wide_range(builder: &mut Builder<'_>, operands: &Operands) -> [Value; 3] {
    [0, 1, 2].map(|position| cast(builder, operands[position][0], Type::I64, Sign::Signed))
}

fn lower_if(rewriter: &mut Rewriter<'_>, op: If, operands: &Operands) -> Rewritten {
    require_no_exit(rewriter, *op)?;
    let types = rewriter.result_types(*op);
    let lowered = hir_scf::If::build(rewriter, operands[0][0], &types);
    for position in 0..2 {
        move_yielding(
            rewriter,
            op.region(rewriter, position),
            lowered.region(rewriter, position),
        );
    }
    Ok(Replacement::results_of(rewriter, *lowered))
}

fn lower_for(rewriter: &mut Rewriter<'_>, op: For, operands: &Operands) -> Rewritten {
    require_no_exit(rewriter, *op)?;
    let [start, bound, step] = wide_range(rewriter, operands);
    let inits = operands.field(rewriter, For::INITS);
    let lowered = hir_scf::For::build(rewriter, start, bound, step, inits);
    move_body(rewriter, op.body(rewriter), lowered, |builder, counter| {
        vec![cast(builder, counter, Type::I32, Sign::Signed)]
    });
    Ok(Replacement::results_of(rewriter, *lowered))
}

fn lower_foreach(rewriter: &mut Rewriter<'_>, op: Foreach, operands: &Operands) -> Rewritten {
    require_no_exit(rewriter, *op)?;
    let [memref, length] = operands.parts(rewriter, Foreach::ARRAY)?;
    let inits = operands.field(rewriter, Foreach::INITS);
    let zero = constant(rewriter, Type::I32, 0);
    let one = constant(rewriter, Type::I32, 1);
    let lowered = hir_scf::For::build(rewriter, zero, length, one, inits);
    move_body(rewriter, op.body(rewriter), lowered, |builder, index| {
        vec![load(builder, memref, index), index]
    });
    Ok(Replacement::results_of(rewriter, *lowered))
}

/// Counts the iterations first, as Fortran does: `max(0, (bound - start + step) / step)`.
fn lower_do(rewriter: &mut Rewriter<'_>, op: Do, operands: &Operands) -> Rewritten {
    require_no_exit(rewriter, *op)?;
    let [start, bound, step] = wide_range(rewriter, operands);
    let zero = constant(rewriter, Type::I64, 0);
    let one = constant(rewriter, Type::I64, 1);
    let distance = integer_op(rewriter, IntOp::Sub, bound, start);
    let reach = integer_op(rewriter, IntOp::Add, distance, step);
    let quotient = integer_op(rewriter, IntOp::Div(Sign::Signed), reach, step);
    let count = integer_op(rewriter, IntOp::Max(Sign::Signed), quotient, zero);
    let counter_after = |builder: &mut Builder<'_>, iterations| {
        let offset = integer_op(builder, IntOp::Mul, iterations, step);
        let counter = integer_op(builder, IntOp::Add, start, offset);
        vec![cast(builder, counter, Type::I32, Sign::Signed)]
    };

    let inits = operands.field(rewriter, Do::INITS);
    let lowered = hir_scf::For::build(rewriter, zero, count, one, inits);
    move_body(rewriter, op.body(rewriter), lowered, counter_after);
    let mut results = counter_after(rewriter, count);
    results.extend(lowered.finals(rewriter));
    Ok(Replacement::Flat(results))
}

/// Lowers a loop that has no exit, and so never ends.
fn lower_forever(rewriter: &mut Rewriter<'_>, op: Forever, operands: &Operands) -> Rewritten {
    require_no_exit(rewriter, *op)?;
    let types = rewriter.result_types(*op);
    let always = constant(rewriter, Type::I1, 1);
    let lowered = hir_scf::While::build(rewriter, operands.flat(), &types);
    let state = lowered.before_arguments(rewriter).to_vec();
    let before = Position::End(lowered.before(rewriter).block(rewriter));
    hir_scf::Condition::build(&mut rewriter.at(before), always, &state);
    move_yielding(rewriter, op.body(rewriter), lowered.after(rewriter));
    Ok(Replacement::results_of(rewriter, *lowered))
}

fn lower_while(rewriter: &mut Rewriter<'_>, op: While, operands: &Operands) -> Rewritten {
    require_no_exit(rewriter, *op)?;
    let types = rewriter.result_types(*op);
    let lowered = hir_scf::While::build(rewriter, operands.flat(), &types);
    let before = op.before(rewriter);
    let test = before.terminator(rewriter);
    let new_before = lowered.before(rewriter);
    rewriter.move_region(before, new_before);
    rewriter.replace_terminator(test, |builder, values| {
        hir_scf::Condition::build(builder, values[0], &values[1..])
    });
    move_yielding(rewriter, op.after(rewriter), lowered.after(rewriter));
    Ok(Replacement::results_of(rewriter, *lowered))
}
