//! Makes a loop show each of its iterations to the checker, through calls of external functions.

use hir_core::attr::{SymbolName, SymbolRef};
use hir_core::prelude::*;
use hir_core::{Arithmetic, Module};
use hir_func::{CallOp, Func};

use super::{first_loop, work_type};

/// The external function that each iteration calls.
pub(super) const ITERATION: &str = "iteration";
/// The external function that gets the loop's results.
pub(super) const RESULTS: &str = "results";

/// The external functions that have been called, and have yet to be declared.
#[derive(Default)]
pub(super) struct Externals {
    called: Vec<(&'static str, Type)>,
}

impl Externals {
    /// Builds the only call of the external function `name`.
    pub(super) fn call(
        &mut self,
        builder: &mut Builder<'_>,
        name: &'static str,
        arguments: &[Value],
        results: &[Type],
    ) -> CallOp {
        let inputs: Vec<_> = arguments.iter().map(|value| value.ty(builder)).collect();
        self.called.push((name, Type::function(&inputs, results)));
        CallOp::build(builder, SymbolRef(name.into()), arguments, results)
    }

    pub(super) fn declare(self, module: &mut Module) {
        let body = module.body();
        for (name, ty) in self.called {
            let function = Func::build(
                &mut Builder::at_end(module, body),
                SymbolName(name.into()),
                ty,
            );
            function.set_sym_visibility(module, Some("private".into()));
        }
    }
}

fn plain_data(ir: &Ir, values: Values<'_>) -> Vec<Value> {
    values
        .filter(|value| value.ty(ir).is_plain_data())
        .collect()
}

/// Makes each iteration call [`ITERATION`] with its induction variables and loop-carried data, and
/// passes the loop's results to [`RESULTS`]. If it can, the loop is made to carry at least two
/// values, so that their order shows.
pub(super) fn add(module: &mut Module, untried: &mut Vec<String>) -> Result<(), String> {
    let (ir, looping) = first_loop(module)?;
    if looping.shape(ir).can_carry() && looping.init_values(ir).len() < 2 {
        match work_type(ir, looping) {
            Ok(ty) => {
                let mut before = Arithmetic::before(ir, *looping);
                let inits = [3, 5].map(|number| before.value(Term::integer(ty, number)));
                looping.add_carried(ir, &inits);
            }
            Err(reason) => untried.push(format!("the order of carried values ({reason})")),
        }
    }

    let header = looping.header_region(ir).block(ir);
    let location = looping.location(ir);
    let in_header = Position::start(ir, header);
    let after_loop = Position::after(ir, *looping);
    let state = plain_data(ir, header.arguments(ir));
    let results = plain_data(ir, looping.results(ir));
    let mut externals = Externals::default();
    externals.call(
        &mut Builder::new(ir, in_header, location),
        ITERATION,
        &state,
        &[],
    );
    externals.call(
        &mut Builder::new(ir, after_loop, location),
        RESULTS,
        &results,
        &[],
    );
    externals.declare(module);
    Ok(())
}
