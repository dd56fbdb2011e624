//! Between `scf.for` and `scf.while`.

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
        for looping in ir
            .root()
            .walk(ir)
            .filter_map(|op| op.cast::<For>(ir))
            .collect::<Vec<_>>()
        {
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

/// The counter becomes the first carried value.
pub(super) fn to_while(ir: &mut Ir, looping: For) -> While {
    let bound = looping.bound(ir);
    let step = looping.step(ir);
    let runs_while = looping.dimensions(ir)[0].runs_while;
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
    let converted = While::build_with(
        &mut Builder::before(ir, *looping),
        &inits,
        &types,
        test,
        |builder, state| {
            let position = builder.position();
            let mut build = Arithmetic::new(builder);
            let next = build.binary(IntOp::Add, state[0], step);
            let next = build.value(next);
            body.inline_at(&mut build, position, state);
            let passed = [next].into_iter().chain(end.operands(&build)).collect();
            end.erase(&mut build);
            passed
        },
    );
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
        for looping in ir
            .root()
            .walk(ir)
            .filter_map(|op| op.cast::<While>(ir))
            .collect::<Vec<_>>()
        {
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
    match () {
        () if induction.step < 0 || induction.tests_successor || !induction.is_only_test => {
            Err("it does not simply count up to a bound")
        }
        () if !looping.before(ir).ops(ir).all(is_pure) => {
            Err("its 'before' region does more than test")
        }
        () if induction.may_wrap(ir, &mut Ranges::default()) => Err("its counter may wrap"),
        () if looping
            .walk(ir)
            .any(|op| op.has::<StackAllocation>(ir) && !is_scoped(op)) =>
        {
            Err("what it allocates on the stack would be freed after each iteration")
        }
        () => Ok(induction),
    }
}

/// Builds a copy of `before` on `state`, without what is then unused, and returns what it forwards.
fn forward(builder: &mut Builder<'_>, looping: While, state: &[Value]) -> Vec<Value> {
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
        if !copy
            .results(builder)
            .any(|result| result.is_used(builder) || forwarded.contains(&result))
        {
            copy.erase(builder);
        }
    }
    forwarded
}

/// The counter stays among the carried values too, for its final value.
fn to_for(ir: &mut Ir, looping: While, induction: &Induction) {
    let counter = induction.dimension(ir);
    let inits = looping.inits(ir).to_vec();
    let mut build = Arithmetic::before(ir, *looping);
    let bound = build.range(&counter).bound;
    let bound = build.binary(
        IntOp::Add,
        bound,
        Term::integer(counter.ty, counter.is_inclusive().into()),
    );
    let [bound, step] = [bound, counter.step].map(|term| build.value(term));
    let converted = For::build(build.builder(), induction.start, bound, step, &inits);
    converted.set_unsigned(ir, counter.sign() == Sign::Unsigned);
    converted.inherit_attributes(ir, *looping);
    let body = converted.body(ir).block(ir);
    let mut state = converted.state(ir).to_vec();
    state[induction.position] = converted.counter(ir);
    let forwarded = forward(&mut Builder::at_end(ir, body), looping, &state);
    looping
        .after(ir)
        .block(ir)
        .inline_at(ir, Position::End(body), &forwarded);
    debug_assert!(converted.body(ir).terminator(ir).is::<Yield>(ir));
    let last = converted.finals(ir).to_vec();
    let results = forward(&mut Builder::before(ir, *looping), looping, &last);
    looping.replace_with(ir, &results);
}
