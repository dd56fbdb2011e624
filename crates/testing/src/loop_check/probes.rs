//! The code that the check puts into a loop's body.

use hir_analysis::Induction;
use hir_core::attr::{SymbolName, SymbolRef, Unit};
use hir_core::prelude::*;
use hir_core::{Arithmetic, Location, Module};
use hir_func::{CallOp, Func};
use hir_memref::{GetGlobal, Global, Load, Store};

use super::first_loop;

/// The external function that each iteration calls.
pub(super) const TRACE: &str = "iteration";
/// The external function that gets the loop's results.
pub(super) const RESULTS: &str = "results";
/// The global that the body only reads.
const INPUT: &str = "probe_input";
/// The global in which the body accumulates.
const SUM: &str = "probe_sum";

/// Makes each iteration call [`TRACE`] with its induction variables and loop-carried numbers, and
/// passes the loop's results to [`RESULTS`]. If it can, the loop is made to carry at least two
/// values, so that their order shows.
pub(super) fn add_trace(module: &mut Module) -> Result<(), String> {
    let (ir, looping) = first_loop(module)?;
    if looping.shape(ir).can_carry() && looping.init_values(ir).len() < 2 {
        let mut before = Arithmetic::before(ir, *looping);
        let inits = [3, 5].map(|number| before.value(Term::integer(Type::I64, number)));
        looping.add_carried(ir, &inits);
    }

    let header = looping.header_region(ir).block(ir);
    let location = looping.location(ir);
    let in_header = Position::start(ir, header);
    let after_loop = Position::after(ir, *looping);
    let state = header.arguments(ir).to_vec();
    let results = looping.loop_results(ir).to_vec();
    let trace_type = call_with_numbers(ir, in_header, location, TRACE, state);
    let results_type = call_with_numbers(ir, after_loop, location, RESULTS, results);

    declare_function(module, TRACE, trace_type);
    declare_function(module, RESULTS, results_type);
    Ok(())
}

/// Builds a call that passes the numbers among `values`, and returns the type of its callee.
fn call_with_numbers(
    ir: &mut Ir,
    position: Position,
    location: Location,
    callee: &str,
    mut values: Vec<Value>,
) -> Type {
    values.retain(|value| value.ty(ir).is_number());
    let mut builder = Builder::new(ir, position, location);
    CallOp::build(&mut builder, SymbolRef(callee.into()), &values, &[]);
    let types: Vec<_> = values.iter().map(|value| value.ty(ir)).collect();
    Type::function(&types, &[])
}

fn declare_function(module: &mut Module, name: &str, ty: Type) {
    let body = module.body();
    let function = Func::build(
        &mut Builder::at_end(module, body),
        SymbolName(name.into()),
        ty,
    );
    function.set_sym_visibility(module, Some("private".into()));
}

fn define_global(module: &mut Module, name: &str, ty: Type) {
    let body = module.body();
    let global = Global::build(
        &mut Builder::at_end(module, body),
        SymbolName(name.into()),
        ty,
    );
    global.set_initial_value(module, Some(Unit.to_attr()));
}

/// The place in a loop where work is added.
struct Body {
    /// The op before which the work goes.
    first_op: Op,
    /// The induction variable, if the body can see one.
    counter: Option<Value>,
    /// How the loop compares its induction variable.
    sign: Sign,
}

fn find_body(ir: &Ir, looping: Loop) -> Body {
    let shape = looping.shape(ir);
    let induction = Induction::of(ir, looping);
    // The stage after the test is the body, where there is one.
    let after_test = shape.exit(ir).map_or(0, |(test, _)| test + 1);
    let stage = shape.stages[after_test % shape.stages.len()];

    let declared_counter = looping.induction_variables(ir).first().copied();
    let inferred_counter = induction.as_ref().and_then(|induction| {
        stage
            .state(ir)
            .find(|&value| induction.offset_of(ir, value) == Some(0))
    });
    let declared_sign = looping.dimensions(ir).first().map(Dimension::sign);
    let inferred_sign = induction.map(|induction| induction.runs_while.sign());
    Body {
        first_op: stage.region.block(ir).first_op(ir).unwrap_or(*looping),
        counter: declared_counter.or(inferred_counter),
        sign: declared_sign.or(inferred_sign).unwrap_or(Sign::Signed),
    }
}

/// Gives each transformation something to do: an invariant load and division, a sum in memory, an
/// invariant branch, and a condition on the induction variable.
///
/// ```text
/// input = 7; sum = 7
/// for i {
///     quotient = 1000 / input
///     total = (sum * 7 + quotient) ^ (i < 3 ? i : quotient)
///     sum = if input > 5 { total } else { sum }
/// }
/// ```
pub(super) fn add_work(module: &mut Module) -> Result<(), String> {
    let cell = Type::memref(&[], Type::I64);
    define_global(module, INPUT, cell);
    define_global(module, SUM, cell);
    let (ir, looping) = first_loop(module)?;
    let body = find_body(ir, looping);
    let constant = |number| Term::integer(Type::I64, number);

    let mut before = Arithmetic::before(ir, *looping);
    let input = GetGlobal::build(before.builder(), SymbolRef(INPUT.into()), cell).memref(&before);
    let sum = GetGlobal::build(before.builder(), SymbolRef(SUM.into()), cell).memref(&before);
    let seven = before.value(constant(7));
    Store::build(before.builder(), seven, input, &[]);
    Store::build(before.builder(), seven, sum, &[]);

    let mut build = Arithmetic::before(ir, body.first_op);
    let divisor = Load::build(build.builder(), input, &[]).output(&build);
    let old = Load::build(build.builder(), sum, &[]).output(&build);
    let quotient = build.binary(IntOp::Div(Sign::Signed), constant(1000), divisor);
    let scaled = build.binary(IntOp::Mul, old, seven);
    let mut total = build.binary(IntOp::Add, scaled, quotient);
    if let Some(counter) = body.counter {
        let wide = build.cast(counter, Type::I64, Sign::Signed);
        let three = Term::integer(counter.ty(&build), 3);
        let is_early = build.compare(Predicate::less(body.sign), counter, three);
        let term = build.select(is_early, wide, quotient);
        total = build.binary(IntOp::Xor, total, term);
    }

    let is_large = build.compare(Predicate::Sgt, divisor, constant(5));
    let total = build.value(total);
    let is_large = build.value(is_large);
    let choice = hir_scf::If::build(build.builder(), is_large, &[Type::I64]);
    let then_block = choice.then_region(ir).block(ir);
    let else_block = choice.else_region(ir).add_block(ir);
    hir_scf::Yield::build(&mut Builder::at_end(ir, then_block), &[total]);
    hir_scf::Yield::build(&mut Builder::at_end(ir, else_block), &[old]);
    let chosen = choice.result(ir, 0);
    Store::build(&mut Builder::before(ir, body.first_op), chosen, sum, &[]);
    Ok(())
}
