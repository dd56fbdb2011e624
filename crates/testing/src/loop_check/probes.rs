//! What the check puts into a loop's body.

use hir_analysis::Induction;
use hir_core::attr::{SymbolName, SymbolRef, Unit};
use hir_core::prelude::*;
use hir_core::{Arithmetic, Module};
use hir_func::{CallOp, Func};
use hir_memref::{GetGlobal, Global, Load, Store};

use super::first_loop;

pub(super) const TRACE: &str = "iteration";
pub(super) const RESULTS: &str = "results";
const CELLS: [&str; 2] = ["probe_input", "probe_sum"];

/// Makes each iteration call an external function with its counters and the numbers that it carries, and another get the
/// results. It carries at least two, so that their order shows.
pub(super) fn add_trace(module: &mut Module) -> Result<(), String> {
    let (ir, looping) = first_loop(module)?;
    if looping.shape(ir).can_carry() && looping.init_values(ir).len() < 2 {
        let mut before = Arithmetic::before(ir, *looping);
        let inits = [3, 5].map(|number| before.value(Term::integer(Type::I64, number)));
        looping.add_carried(ir, &inits);
    }
    let header = looping.header_region(ir).block(ir);
    let location = looping.location(ir);
    let calls = [
        (
            TRACE,
            Position::start(ir, header),
            header.arguments(ir).to_vec(),
        ),
        (
            RESULTS,
            Position::after(ir, *looping),
            looping.loop_results(ir).to_vec(),
        ),
    ];
    let callees = calls.map(|(name, position, mut seen)| {
        seen.retain(|value| value.ty(ir).is_number());
        CallOp::build(
            &mut Builder::new(ir, position, location),
            SymbolRef(name.into()),
            &seen,
            &[],
        );
        (
            name,
            Type::function(
                &seen.iter().map(|value| value.ty(ir)).collect::<Vec<_>>(),
                &[],
            ),
        )
    });
    for (name, signature) in callees {
        let body = module.body();
        Func::build(
            &mut Builder::at_end(module, body),
            SymbolName(name.into()),
            signature,
        )
        .set_sym_visibility(module, Some("private".into()));
    }
    Ok(())
}

/// Gives each transformation something to do: an invariant load and division, a sum in memory, an invariant branch, and a
/// condition on the counter.
pub(super) fn add_work(module: &mut Module) -> Result<(), String> {
    let body = module.body();
    let cell = Type::memref(&[], Type::I64);
    for name in CELLS {
        Global::build(
            &mut Builder::at_end(module, body),
            SymbolName(name.into()),
            cell,
        )
        .set_initial_value(module, Some(Unit.to_attr()));
    }
    let (ir, looping) = first_loop(module)?;
    let shape = looping.shape(ir);
    let induction = Induction::of(ir, looping);
    // The stage after the test is the body, where there is one.
    let stage = shape.stages[(shape.exit(ir).map_or(0, |(test, _)| test + 1)) % shape.stages.len()];
    let recognised = induction.as_ref().and_then(|induction| {
        stage
            .state(ir)
            .find(|&value| induction.offset_of(ir, value) == Some(0))
    });
    let counter = looping
        .induction_variables(ir)
        .first()
        .copied()
        .or(recognised);

    let declared = looping.dimensions(ir).first().map(Dimension::sign);
    let sign = declared
        .or(induction.map(|induction| induction.runs_while.sign()))
        .unwrap_or(Sign::Signed);

    let mut before = Arithmetic::before(ir, *looping);
    let [input, sum] = CELLS.map(|name| {
        GetGlobal::build(before.builder(), SymbolRef(name.into()), cell).memref(&before)
    });
    let seven = before.value(Term::integer(Type::I64, 7));
    for memref in [input, sum] {
        Store::build(before.builder(), seven, memref, &[]);
    }
    let first = stage.region.block(ir).first_op(ir).unwrap_or(*looping);
    let mut build = Arithmetic::before(ir, first);
    let [divisor, old] =
        [input, sum].map(|memref| Load::build(build.builder(), memref, &[]).output(&build));
    let quotient = build.binary(
        IntOp::Div(Sign::Signed),
        Term::integer(Type::I64, 1000),
        divisor,
    );
    let scaled = build.binary(IntOp::Mul, old, seven);
    let mut total = build.binary(IntOp::Add, scaled, quotient);
    if let Some(counter) = counter {
        let wide = build.cast(counter, Type::I64, Sign::Signed);
        let is_early = build.compare(
            Predicate::less(sign),
            counter,
            Term::integer(counter.ty(&build), 3),
        );
        let term = build.select(is_early, wide, quotient);
        total = build.binary(IntOp::Xor, total, term);
    }
    let is_large = build.compare(Predicate::Sgt, divisor, Term::integer(Type::I64, 5));
    let [total, is_large] = [total, is_large].map(|term| build.value(term));
    let choice = hir_scf::If::build(build.builder(), is_large, &[Type::I64]);
    for (block, value) in [
        (choice.then_region(ir).block(ir), total),
        (choice.else_region(ir).add_block(ir), old),
    ] {
        hir_scf::Yield::build(&mut Builder::at_end(ir, block), &[value]);
    }
    let chosen = choice.result(ir, 0);
    Store::build(&mut Builder::before(ir, first), chosen, sum, &[]);
    Ok(())
}
