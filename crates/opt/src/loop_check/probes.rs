//! The work that the check puts into a loop's body, in whichever ops the context can build.

use hir_analysis::Induction;
use hir_core::attr::{SymbolName, SymbolRef, Unit};
use hir_core::prelude::*;
use hir_core::{Arithmetic, Module};
use hir_memref::{GetGlobal, Global, Store};

use super::trace::Externals;
use super::{first_loop, work_type};

/// The global that the body only reads.
const INPUT: &str = "probe_input";
/// The global in which the body accumulates.
const SUM: &str = "probe_sum";
/// The external function that gives a divisor, which is sometimes zero.
const DIVISOR: &str = "probe_divisor";
/// The external function that gets each total, where there is no memory to keep it in.
const TOTAL: &str = "probe_total";

/// What [`add_work`] could not put into the loop, with the reason for each.
#[derive(Default)]
pub(super) struct Gaps {
    pub arithmetic: Option<String>,
    pub memory: Option<String>,
    pub branch: Option<String>,
}

/// The place in a loop where work is added.
pub(super) struct Body {
    /// The op before which the work goes.
    first_op: Op,
    /// The induction variable, if the body can see one.
    pub counter: Option<Value>,
    /// How the loop compares its induction variable. The work reads its integers the same way, since
    /// a dialect may have no ops for the other sign.
    sign: Sign,
}

pub(super) fn find_body(ir: &Ir, looping: Loop) -> Body {
    let shape = looping.shape(ir);
    let induction = Induction::of(ir, looping);
    // The stage after the test is the body, where there is one.
    let after_test = shape.exit(ir).map_or(0, |(test, _)| test + 1);
    let stage = shape.stages[after_test % shape.stages.len()];

    let inferred_counter = induction.as_ref().and_then(|induction| {
        stage
            .state(ir)
            .find(|&value| induction.offset_of(ir, value) == Some(0))
    });
    let declared_sign = looping.dimensions(ir).first().map(Dimension::sign);
    let inferred_sign = induction.map(|induction| induction.runs_while.sign());
    Body {
        first_op: stage.region.block(ir).first_op(ir).unwrap_or(*looping),
        counter: declared_counter(ir, looping).or(inferred_counter),
        sign: declared_sign.or(inferred_sign).unwrap_or(Sign::Signed),
    }
}

/// Returns the counter, or the index of the element, that the shape names.
pub(super) fn declared_counter(ir: &Ir, looping: Loop) -> Option<Value> {
    match looping.shape(ir).control {
        Control::Counted(counter) => Some(counter.variable),
        Control::Elements(elements) => elements.index,
        _ => looping.induction_variables(ir).first().copied(),
    }
}

/// The memory that the work uses. Each cell is given by an access to it before the loop.
struct Cells {
    /// A cell that the body only reads.
    input: Option<MemoryAccess>,
    sum: Option<MemoryAccess>,
}

/// Stores 7 to a global before the loop, and returns that store.
fn global_cell(ir: &mut Ir, looping: Loop, name: &str, ty: Type) -> Option<MemoryAccess> {
    let mut before = Arithmetic::before(ir, *looping);
    let cell = Type::memref(&[], ty);
    let global = GetGlobal::build(before.builder(), SymbolRef(name.into()), cell).memref(&before);
    let seven = before.value(Term::integer(ty, 7));
    Store::build(before.builder(), seven, global, &[]).interface(&before)
}

/// Finds the cells of type `ty` that the example accesses just before the loop.
fn example_cells(ir: &Ir, looping: Loop, ty: Type) -> Cells {
    let earlier = std::iter::successors(looping.previous(ir), |op| op.previous(ir));
    let mut accesses = earlier
        .filter_map(|op| op.interface::<MemoryAccess>(ir))
        .filter(|op| op.access(ir).memref.ty(ir).element() == ty);
    let sum = accesses.next();
    let input = accesses.next();
    Cells { input, sum }
}

fn define_global(module: &mut Module, name: &str, ty: Type) {
    let body = module.body();
    let global = Global::build(
        &mut Builder::at_end(module, body),
        SymbolName(name.into()),
        Type::memref(&[], ty),
    );
    global.set_initial_value(module, Some(Unit.to_attr()));
}

/// Gives each transformation something to do: an invariant load, invariant divisions of which one
/// may trap, a sum in memory, an invariant branch, and a condition on the induction variable.
///
/// ```text
/// divisor = @probe_divisor(); input = 7; sum = 7
/// for i {
///     quotient = 100 / input + 100 / divisor
///     total = (sum * 7 + quotient) ^ (i < 3 ? i : quotient)
///     sum = if input > 5 { total } else { sum }
/// }
/// ```
///
/// Without `memref`, the cells are those that the example accesses before the loop.
pub(super) fn add_work(module: &mut Module) -> Result<Gaps, String> {
    let has_globals = module.context().op(Global::SCHEMA.name).is_some();
    let (ir, looping) = first_loop(module)?;
    let mut gaps = Gaps::default();
    let ty = match work_type(ir, looping) {
        Ok(ty) => ty,
        Err(reason) => {
            gaps.arithmetic = Some(reason);
            return Ok(gaps);
        }
    };

    let mut externals = Externals::default();
    let call = externals.call(&mut Builder::before(ir, *looping), DIVISOR, &[], &[ty]);
    let divisor = call.result(ir, 0);
    let cells = if has_globals {
        Cells {
            input: global_cell(ir, looping, INPUT, ty),
            sum: global_cell(ir, looping, SUM, ty),
        }
    } else {
        example_cells(ir, looping, ty)
    };

    let body = find_body(ir, looping);
    gaps.branch = hir_edit::require_tests_of(ir, *looping, ty)
        .err()
        .map(|missing| missing.to_string());
    let mut build = Arithmetic::before(ir, body.first_op);
    let [input, old] = [cells.input, cells.sum].map(|cell| match cell {
        Some(cell) => cell.build_load(build.builder()),
        None => divisor,
    });
    let mut total = build_total(&mut build, &body, [input, divisor], old);
    if gaps.branch.is_none() {
        total = build_choice(&mut build, body.sign, input, total, old);
    }
    match cells.sum {
        Some(cell) => cell.build_store(build.builder(), total),
        None => {
            externals.call(build.builder(), TOTAL, &[total], &[]);
            gaps.memory = Some(format!(
                "the example loads or stores no {ty} before the loop"
            ));
        }
    }

    externals.declare(module);
    if has_globals {
        define_global(module, INPUT, ty);
        define_global(module, SUM, ty);
    }
    Ok(gaps)
}

/// Builds the next value of the sum from the `old` one.
fn build_total(build: &mut Arithmetic<'_>, body: &Body, divisors: [Value; 2], old: Value) -> Value {
    let ty = old.ty(build);
    let [first, second] = divisors
        .map(|divisor| build.binary(IntOp::Div(body.sign), Term::integer(ty, 100), divisor));
    let quotient = build.binary(IntOp::Add, first, second);
    let scaled = build.binary(IntOp::Mul, old, Term::integer(ty, 7));
    let mut total = build.binary(IntOp::Add, scaled, quotient);
    if let Some(counter) = body.counter
        && Arithmetic::can_mix(build, counter.ty(build), ty)
    {
        let wide = build.cast(counter, ty, body.sign);
        let three = Term::integer(counter.ty(build), 3);
        let is_early = build.compare(Predicate::less(body.sign), counter, three);
        let term = build.select(is_early, wide, quotient);
        total = build.binary(IntOp::Xor, total, term);
    }
    build.value(total)
}

/// Builds `if input > 5 { total } else { old }`.
fn build_choice(
    build: &mut Arithmetic<'_>,
    sign: Sign,
    input: Value,
    total: Value,
    old: Value,
) -> Value {
    let ty = input.ty(build);
    let is_large = build.compare(Predicate::less(sign).swapped(), input, Term::integer(ty, 5));
    let is_large = build.value(is_large);
    let choice = hir_edit::branch(build.builder(), is_large, &[ty], |_, holds| {
        vec![if holds { total } else { old }]
    });
    choice.result(build, 0)
}
