//! Conversions between `scf.for` and `scf.while`.

use hir_analysis::{Induction, Ranges};
use hir_core::prelude::*;
use hir_core::{Arithmetic, Mapping};
use hir_edit::CounterArithmetic;
use hir_pass::{Pass, PassContext};

use super::require_arithmetic;
use crate::{For, While, Yield};

hir_pass::define! {
    /// Replaces each `scf.for` with an `scf.while`.
    pub struct ScfForToWhile = "scf-for-to-while" {}
}

impl Pass for ScfForToWhile {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let loops: Vec<For> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
        for looping in loops {
            require_arithmetic(ir, *looping)?;
            let reason = if looping.enclosing_symbol(ir).is_some() {
                "it is part of an op whose result is an affine symbol"
            } else if looping.early_exit(ir).is_some() {
                "an op in it says nothing about itself, and so may leave it early"
            } else {
                to_while(ir, looping);
                continue;
            };
            context.declined(|| looping.remark(ir, format_args!("not converted: {reason}")));
        }
        Ok(())
    }
}

/// Replaces `looping` with an `scf.while`, whose first loop-carried value is the counter.
pub(super) fn to_while(ir: &mut Ir, looping: For) -> While {
    let bound = looping.bound(ir);
    let step = looping.step(ir);
    let runs_while = looping.runs_while(ir);
    let inits: Vec<_> = [looping.start(ir)]
        .into_iter()
        .chain(looping.inits(ir))
        .collect();
    let types: Vec<_> = inits.iter().map(|init| init.ty(ir)).collect();
    let body = looping.body(ir).block(ir);
    let end = looping.body(ir).terminator(ir);

    let test = |builder: &mut Builder<'_>, state: &[Value]| {
        let mut build = Arithmetic::new(builder);
        let goes_on = build.compare(runs_while, state[0], bound);
        (build.value(goes_on), state.to_vec())
    };
    let iterate = |builder: &mut Builder<'_>, state: &[Value]| {
        let position = builder.position();
        let mut build = Arithmetic::new(builder);
        let next = build.binary(IntOp::Add, state[0], step);
        let next = build.value(next);
        body.inline_at(&mut build, position, state);
        let passed = [next].into_iter().chain(end.operands(&build)).collect();
        end.erase(&mut build);
        passed
    };

    let builder = &mut Builder::before(ir, *looping);
    let converted = While::build_with(builder, &inits, &types, test, iterate);
    converted.inherit_attributes(ir, *looping);
    looping.replace_with(ir, &converted.finals(ir).slice(1..).to_vec());
    converted
}

hir_pass::define! {
    /// Replaces each `scf.while` that counts up, without wrapping, with an `scf.for`.
    pub struct ScfWhileToFor = "scf-while-to-for" {}
}

impl Pass for ScfWhileToFor {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let loops: Vec<While> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
        for looping in loops {
            require_arithmetic(ir, *looping)?;
            match plan(ir, looping) {
                Ok(induction) => {
                    context.did("loops converted", || {
                        looping.remark(ir, "converted to 'scf.for'")
                    });
                    to_for(ir, looping, &induction);
                }
                Err(reason) => {
                    context.declined(|| looping.remark(ir, format_args!("not converted: {reason}")))
                }
            }
        }
        Ok(())
    }
}

/// Returns the counter of `looping`, or the reason why the loop cannot become an `scf.for`.
fn plan(ir: &Ir, looping: While) -> Result<Induction, &'static str> {
    let induction = looping
        .interface(ir)
        .and_then(|looping| Induction::of(ir, looping))
        .ok_or("it has no counter")?;
    let is_pure = |op: Op| op.has::<NoMemoryEffect>(ir) && !op.has_regions(ir);
    let is_scoped = |op: Op| {
        op.ancestors(ir)
            .take_while(|&outer| outer != *looping)
            .any(|outer| outer.has::<AutomaticAllocationScope>(ir))
    };
    let is_unscoped_alloca = |op: Op| op.has::<StackAllocation>(ir) && !is_scoped(op);

    if induction.step < 0 || induction.tests_successor || !induction.is_only_test {
        return Err("it does not simply count up to a bound");
    }
    if !looping.before(ir).ops(ir).all(is_pure) {
        return Err("its 'before' region does more than test");
    }
    if induction.may_wrap(ir, &mut Ranges::default()) {
        return Err("its counter may wrap");
    }
    if looping.walk(ir).any(is_unscoped_alloca) {
        return Err("what it allocates on the stack would be freed after each iteration");
    }
    Ok(induction)
}

/// Builds a copy of the `before` region with `state` as its arguments, and returns the values that
/// the copy forwards. Ops that only served the test are erased again.
fn copy_before(builder: &mut Builder<'_>, looping: While, state: &[Value]) -> Vec<Value> {
    let mut mapping: Mapping = looping
        .before_arguments(builder)
        .zip(state.iter().copied())
        .collect();
    let ops: Vec<_> = looping
        .before(builder)
        .block(builder)
        .body(builder)
        .collect();
    let copies: Vec<_> = ops
        .into_iter()
        .map(|op| builder.clone_op(op, &mut mapping))
        .collect();
    let forwarded: Vec<_> = looping
        .condition_op(builder)
        .forwarded(builder)
        .map(|value| mapping.value(value))
        .collect();

    for copy in copies.into_iter().rev() {
        let is_needed = |result: Value| result.is_used(builder) || forwarded.contains(&result);
        if !copy.results(builder).any(is_needed) {
            copy.erase(builder);
        }
    }
    forwarded
}

/// Replaces `looping` with an `scf.for`. The counter also stays among the loop-carried values,
/// which gives its final value.
fn to_for(ir: &mut Ir, looping: While, induction: &Induction) {
    let counter = induction.dimension(ir);
    let inits = looping.inits(ir).to_vec();
    let mut build = Arithmetic::before(ir, *looping);
    let bound = build.range(&counter).bound;
    // The bound of `scf.for` is exclusive.
    let past_bound = Term::integer(counter.ty, counter.is_inclusive().into());
    let bound = build.binary(IntOp::Add, bound, past_bound);
    let bound = build.value(bound);
    let step = build.value(counter.step);
    let converted = For::build(build.builder(), induction.start, bound, step, &inits);
    converted.set_unsigned(ir, counter.sign() == Sign::Unsigned);
    converted.inherit_attributes(ir, *looping);

    let body = converted.body(ir).block(ir);
    let mut state = converted.state(ir).to_vec();
    state[induction.position] = converted.counter(ir);
    let forwarded = copy_before(&mut Builder::at_end(ir, body), looping, &state);
    looping
        .after(ir)
        .block(ir)
        .inline_at(ir, Position::End(body), &forwarded);
    debug_assert!(converted.body(ir).terminator(ir).is::<Yield>(ir));

    // The `before` region runs once more than the body does.
    let last = converted.finals(ir).to_vec();
    let results = copy_before(&mut Builder::before(ir, *looping), looping, &last);
    looping.replace_with(ir, &results);
}
