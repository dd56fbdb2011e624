//! Finds the arguments and results of private functions that are always one constant.
//!
//! Nothing is assumed at first, so the facts hold after every step. Arguments are found from the
//! callers down and results from the callees up, a fixed number of times.
//!
//! An *arena* is the `Ir` of one function or module.

use hir_analysis::dataflow::{ForwardFacts, Lattice};
use hir_analysis::{PrivateFunction, PrivateFunctions, returns};
use hir_core::interfaces::Call;
use hir_core::{Analysis, ArenaId, HandleMap, Ir, Op, Value};

use super::{Constancy, ConstantPropagation};

/// How often a constant may go down the call graph and come up again.
const MOST_ROUNDS: usize = 4;

/// The constants that pass between the functions of a module.
pub(super) struct CallConstants {
    functions: PrivateFunctions,
    arguments: HandleMap<ArenaId, Vec<Constancy>>,
    results: HandleMap<ArenaId, Vec<Constancy>>,
}

impl CallConstants {
    /// Returns what every call passes as `value`, if that is an argument of the function `ir`.
    pub(super) fn of_argument(&self, ir: &Ir, value: Value) -> Option<Constancy> {
        let arguments = self.arguments.get(&ir.id())?;
        let position = value.position(ir);
        let is_argument = ir.root().region(ir, 0).arguments(ir).get(position) == Some(value);
        if !is_argument {
            return None;
        }
        Some(arguments[position])
    }

    /// Returns what the callee of `call` always returns.
    pub(super) fn of_call(&self, ir: &Ir, call: Call) -> Option<&[Constancy]> {
        Some(self.results.get(&self.functions.callee(ir, call)?)?)
    }
}

impl Analysis for CallConstants {
    fn compute(module: &Ir) -> Self {
        let functions = PrivateFunctions::new(module);
        let order = functions.callers_first.clone();
        let mut search = Search {
            arenas: module
                .arenas()
                .into_iter()
                .map(|ir| (ir.id(), ir))
                .collect(),
            facts: HandleMap::default(),
            found: Self {
                functions,
                arguments: HandleMap::default(),
                results: HandleMap::default(),
            },
        };
        for _ in 0..MOST_ROUNDS {
            let mut has_changed = false;
            for function in order.iter().filter(|function| function.is_closed) {
                has_changed |= search.find_arguments(function);
            }
            for function in order.iter().rev() {
                has_changed |= search.find_results(function);
            }
            if !has_changed {
                break;
            }
        }
        search.found
    }
}

struct Search<'a> {
    arenas: HandleMap<ArenaId, &'a Ir>,
    /// The facts of each arena, until more is known about its arguments or its callees.
    facts: HandleMap<ArenaId, ForwardFacts<Constancy>>,
    found: CallConstants,
}

impl Search<'_> {
    /// Returns the fact of `value` as `user` gets it, which is unseen if `user` never runs.
    fn fact(&mut self, ir: &Ir, user: Op, value: Value) -> Constancy {
        let facts = self.facts.entry(ir.id()).or_insert_with(|| {
            let calls = Some(&self.found);
            ForwardFacts::compute(ir, &mut ConstantPropagation { calls })
        });
        if user
            .block(ir)
            .is_some_and(|block| facts.is_reachable(block))
        {
            *facts.of(value)
        } else {
            Constancy::Unseen
        }
    }

    /// Joins what the calls of `function` pass. Returns whether that shows something new.
    fn find_arguments(&mut self, function: &PrivateFunction) -> bool {
        let callee = self.arenas[&function.id];
        let arguments = callee.root().region(callee, 0).arguments(callee);
        let mut joined = vec![Constancy::Unseen; arguments.len()];
        for &(caller, call) in &function.calls {
            let ir = self.arenas[&caller];
            for (position, passed) in call.call_arguments(ir).enumerate().take(joined.len()) {
                // A recursive call that hands an argument on adds nothing to it.
                if caller != function.id || passed != arguments.at(position) {
                    joined[position] = joined[position].join(&self.fact(ir, *call, passed));
                }
            }
        }
        let is_new = record(&mut self.found.arguments, function.id, joined);
        if is_new {
            self.facts.remove(&function.id);
        }
        is_new
    }

    /// Joins what `function` returns. Returns whether that shows something new.
    fn find_results(&mut self, function: &PrivateFunction) -> bool {
        let ir = self.arenas[&function.id];
        let mut joined = Vec::new();
        for op in returns(ir).unwrap_or_default() {
            joined.resize(op.operands(ir).len(), Constancy::Unseen);
            for (known, value) in joined.iter_mut().zip(op.operands(ir)) {
                *known = known.join(&self.fact(ir, op, value));
            }
        }
        let is_new = record(&mut self.found.results, function.id, joined);
        if is_new {
            for (caller, _) in &function.calls {
                self.facts.remove(caller);
            }
        }
        is_new
    }
}

/// Records the constants among `facts`, and returns whether any of them is new.
fn record(
    all: &mut HandleMap<ArenaId, Vec<Constancy>>,
    id: ArenaId,
    facts: Vec<Constancy>,
) -> bool {
    let mut is_new = false;
    for (position, &fact) in facts.iter().enumerate() {
        if matches!(fact, Constancy::Constant(_)) {
            let known = all
                .entry(id)
                .or_insert_with(|| vec![Constancy::Varying; facts.len()]);
            is_new |= known[position] != fact;
            known[position] = fact;
        }
    }
    is_new
}
