//! What the check puts into a loop's body.

use hir_analysis::Induction;
use hir_core::attr::{SymbolName, SymbolRef, Unit};
use hir_core::prelude::*;
use hir_core::{Arithmetic, Module};
use hir_func::{CallOp, Func};
use hir_memref::{GetGlobal, Global, Load, Store};

use super::first_loop;

pub(super) const TRACE: &str = "iteration";
const CELLS: [&str; 2] = ["probe_input", "probe_sum"];

/// Makes each iteration call an external function with its counters and the numbers that it carries.
pub(super) fn add_trace(module: &mut Module) -> Result<(), String> {
    let (ir, looping) = first_loop(module)?;
    let header = looping.header_region(ir).block(ir);
    let seen: Vec<_> = header.arguments(ir).filter(|value| value.ty(ir).is_number()).collect();
    let (types, position, location): (Vec<_>, _, _) =
        (seen.iter().map(|value| value.ty(ir)).collect(), Position::start(ir, header), looping.location(ir));
    CallOp::build(&mut Builder::new(ir, position, location), SymbolRef(TRACE.into()), &seen, &[]);
    let body = module.body();
    Func::build(&mut Builder::at_end(module, body), SymbolName(TRACE.into()), Type::function(&types, &[]))
        .set_sym_visibility(module, Some("private".into()));
    Ok(())
}

/// Gives each transformation something to do: an invariant load and division, a sum in memory, an invariant branch, and a
/// condition on the counter.
pub(super) fn add_work(module: &mut Module) -> Result<(), String> {
    let (body, cell) = (module.body(), Type::memref(&[], Type::I64));
    for name in CELLS {
        Global::build(&mut Builder::at_end(module, body), SymbolName(name.into()), cell)
            .set_initial_value(module, Some(Unit.to_attr()));
    }
    let (ir, looping) = first_loop(module)?;
    let (shape, induction) = (looping.shape(ir), Induction::of(ir, looping));
    // The stage after the test is the body, where there is one.
    let stage = shape.stages[(shape.exit(ir).map_or(0, |(test, _)| test + 1)) % shape.stages.len()];
    let recognised =
        induction.and_then(|induction| stage.state(ir).find(|&value| induction.offset_of(ir, value) == Some(0)));
    let counter = looping.induction_variables(ir).first().copied().or(recognised);

    let mut before = Arithmetic::before(ir, *looping);
    let [input, sum] =
        CELLS.map(|name| GetGlobal::build(before.builder(), SymbolRef(name.into()), cell).memref(&before));
    let seven = before.value(Term::integer(Type::I64, 7));
    [input, sum].into_iter().for_each(|memref| _ = Store::build(before.builder(), seven, memref, &[]));
    let first = stage.region.block(ir).first_op(ir).unwrap_or(*looping);
    let mut build = Arithmetic::before(ir, first);
    let [divisor, old] = [input, sum].map(|memref| Load::build(build.builder(), memref, &[]).output(&build));
    let (quotient, scaled) = (
        build.binary(IntOp::Div(Sign::Signed), Term::integer(Type::I64, 1000), divisor),
        build.binary(IntOp::Mul, old, seven),
    );
    let mut total = build.binary(IntOp::Add, scaled, quotient);
    if let Some(counter) = counter {
        let (wide, is_early) = (
            build.cast(counter, Type::I64, Sign::Signed),
            build.compare(Predicate::Slt, counter, Term::integer(counter.ty(&build), 3)),
        );
        let term = build.select(is_early, wide, quotient);
        total = build.binary(IntOp::Xor, total, term);
    }
    let is_large = build.compare(Predicate::Sgt, divisor, Term::integer(Type::I64, 5));
    let [total, is_large] = [total, is_large].map(|term| build.value(term));
    let choice = hir_scf::If::build(build.builder(), is_large, &[Type::I64]);
    for (block, value) in [(choice.then_region(ir).block(ir), total), (choice.else_region(ir).add_block(ir), old)] {
        hir_scf::Yield::build(&mut Builder::at_end(ir, block), &[value]);
    }
    let chosen = choice.result(ir, 0);
    Store::build(&mut Builder::before(ir, first), chosen, sum, &[]);
    Ok(())
}
