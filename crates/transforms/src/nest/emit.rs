//! Builds the ops of a reordered nest.
//!
//! The ops of the source are copied, with new operands. Each variable becomes SSA values, and a
//! loop-carried value wherever a loop assigns it.

use hashbrown::HashMap;
use hir_analysis::nest::{
    Action, Instruction, Loop, LoopKind, Nest, Node, Operand, Sum, Symbol, Variable,
};
use hir_core::affine::{AffineExpr, AffineMap, AffineOp};
use hir_core::interfaces::{AffineValue, Loop as LoopOp, LoopLike, MemoryAccess};
use hir_core::number::Sign::Signed;
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Position, Term, Value};

use super::precondition::{Check, Precondition, used_parameters};
use super::style::{LoopStyle, Style};
use crate::versioning::build_disjointness_test;

/// Replaces the source of `nest` with its body. Unless `precondition` always holds, the source stays
/// as the other branch of that test. Returns the op that then holds both.
pub(super) fn replace_source(
    ir: &mut Ir,
    nest: &Nest,
    style: Style,
    precondition: &Precondition,
) -> Option<Op> {
    let first_root = nest.roots[0];
    for &op in &nest.preamble {
        op.move_to(ir, Position::Before(first_root));
    }
    let mut builder = Builder::before(ir, first_root);
    let mut emitter = Emitter {
        style,
        symbols: HashMap::new(),
        variables: HashMap::new(),
        indices: HashMap::new(),
    };
    for parameter in used_parameters(nest) {
        let mut build = Arithmetic::new(&mut builder);
        let value = build.cast(parameter.value, style.ty, Signed);
        emitter.symbols.insert(parameter.symbol, build.value(value));
    }
    let sources: Vec<_> = nest.results.iter().map(|&(result, _)| result).collect();

    if precondition.always_holds() {
        let results = emitter.build_nest(&mut builder, nest);
        for (source, result) in sources.into_iter().zip(results) {
            source.replace_uses(ir, result);
        }
        for root in nest.roots.iter().rev() {
            root.erase(ir);
        }
        return None;
    }

    let test = emitter.build_test(&mut builder, precondition);
    let types: Vec<_> = sources.iter().map(|source| source.ty(&builder)).collect();
    let choice = hir_edit::branch(&mut builder, test, &types, |builder, holds| {
        if holds {
            return emitter.build_nest(builder, nest);
        }
        let end = builder.position();
        for root in &nest.roots {
            root.move_to(builder, end);
        }
        sources.clone()
    });
    for (position, source) in sources.into_iter().enumerate() {
        let result = choice.result(ir, position);
        source.replace_uses_if(ir, result, |ir, operand| !choice.contains(ir, operand.op));
    }
    Some(choice)
}

struct Emitter {
    style: Style,
    symbols: HashMap<Symbol, Value>,
    /// The current content of each variable.
    variables: HashMap<Variable, Value>,
    /// The sums that have been computed in the blocks around the builder.
    indices: HashMap<Sum, Value>,
}

/// One end of a loop's range: `sum / divisor`, rounded down.
struct Quotient {
    sum: Sum,
    divisor: i64,
}

/// Returns the values of which the greatest is the first that the counter of `looping` takes.
fn starts(looping: &Loop) -> Vec<Quotient> {
    let start = |bound: &Sum| {
        let divisor = bound.factor(looping.counter);
        Quotient {
            sum: -bound.without(looping.counter) + (divisor - 1),
            divisor,
        }
    };
    looping.lower_bounds().map(start).collect()
}

/// Returns the values of which the least is just past the last that the counter of `looping` takes.
fn stops(looping: &Loop) -> Vec<Quotient> {
    let stop = |bound: &Sum| {
        let divisor = -bound.factor(looping.counter);
        Quotient {
            sum: bound.without(looping.counter) + divisor,
            divisor,
        }
    };
    looping.upper_bounds().map(stop).collect()
}

impl Emitter {
    /// Builds the nest, and returns its results.
    fn build_nest(&mut self, builder: &mut Builder<'_>, nest: &Nest) -> Vec<Value> {
        self.build_nodes(builder, &nest.body);
        nest.results
            .iter()
            .map(|(_, variable)| self.variables[variable])
            .collect()
    }

    fn build_test(&mut self, builder: &mut Builder<'_>, precondition: &Precondition) -> Value {
        let mut build = Arithmetic::new(builder);
        let mut holds = build_disjointness_test(&mut build, &precondition.apart);
        for check in &precondition.checks {
            let outcome = match *check {
                Check::AtLeast(value, least) => build.compare(
                    Predicate::Sge,
                    value,
                    Term::integer(value.ty(&build), least),
                ),
                Check::AtMost(value, most) => {
                    build.compare(Predicate::Sle, value, Term::integer(value.ty(&build), most))
                }
                Check::NotNegative(ref sum) => self.build_constraint(&mut build, sum),
            };
            // A select, unlike an `and`, is false even if the later outcome is poison.
            holds = build.select(holds, outcome, Term::boolean(false));
        }
        build.value(holds)
    }

    fn build_constraint(&self, build: &mut Arithmetic<'_>, constraint: &Sum) -> Term {
        let terms = self.build_sum(build, &(constraint.clone() - constraint.constant()));
        build.compare(
            Predicate::Sge,
            terms,
            Term::integer(self.style.ty, -constraint.constant()),
        )
    }

    fn build_nodes(&mut self, builder: &mut Builder<'_>, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Statement(statement) => {
                    for instruction in &statement.instructions {
                        self.build_instruction(builder, instruction);
                    }
                }
                Node::Loop(looping) => {
                    builder.set_location(looping.origin.location(builder));
                    let carried = looping.carried_variables();
                    let inits = self.contents(&carried);
                    let op = match looping.kind {
                        LoopKind::Guard => self.build_guard(builder, looping, &carried, inits),
                        _ => self.build_loop(builder, looping, &carried, &inits),
                    };
                    self.variables
                        .extend(carried.into_iter().zip(op.results(builder)));
                }
            }
        }
    }

    fn contents(&self, variables: &[Variable]) -> Vec<Value> {
        variables
            .iter()
            .map(|variable| self.variables[variable])
            .collect()
    }

    /// Builds the body of `looping` in a block of its own, and returns what `carried` then hold.
    fn build_body(
        &mut self,
        builder: &mut Builder<'_>,
        looping: &Loop,
        carried: &[Variable],
    ) -> Vec<Value> {
        let outer_indices = self.indices.clone();
        self.build_nodes(builder, &looping.body);
        self.indices = outer_indices;
        builder.set_location(looping.origin.location(builder));
        self.contents(carried)
    }

    fn build_guard(
        &mut self,
        builder: &mut Builder<'_>,
        guard: &Loop,
        carried: &[Variable],
        inits: Vec<Value>,
    ) -> Op {
        let mut build = Arithmetic::new(builder);
        let mut holds = Term::boolean(true);
        for constraint in &guard.constraints {
            let outcome = self.build_constraint(&mut build, constraint);
            holds = build.binary(IntOp::And, holds, outcome);
        }
        let test = build.value(holds);
        let types: Vec<_> = inits.iter().map(|init| init.ty(builder)).collect();
        hir_edit::branch(builder, test, &types, |builder, holds| {
            if holds {
                self.build_body(builder, guard, carried)
            } else {
                inits.clone()
            }
        })
    }

    fn build_loop(
        &mut self,
        builder: &mut Builder<'_>,
        looping: &Loop,
        carried: &[Variable],
        inits: &[Value],
    ) -> Op {
        let (op, close) = match self.style.loops {
            LoopStyle::Affine(ops) => {
                let start = self.affine_value(&starts(looping));
                let stop = self.affine_value(&stops(looping));
                (
                    (ops.open_loop)(builder, &start, &stop, inits),
                    ops.close_loop,
                )
            }
            LoopStyle::Counted(ops) => {
                let mut build = Arithmetic::new(builder);
                let start = self.build_extreme(&mut build, &starts(looping), IntOp::Max(Signed));
                let stop = self.build_extreme(&mut build, &stops(looping), IntOp::Min(Signed));
                let step = build.value(Term::integer(self.style.ty, 1));
                ((ops.open)(builder, start, stop, step, inits), ops.close)
            }
        };

        let built = op
            .interface::<LoopOp>(builder)
            .expect("a builder of loops builds a loop");
        self.symbols
            .insert(looping.counter, built.induction_variables(builder)[0]);
        self.variables
            .extend(carried.iter().copied().zip(built.region_iter_args(builder)));
        let block = built.header_region(builder).block(builder);
        let inside = &mut builder.at(Position::End(block));
        let passed = self.build_body(inside, looping, carried);
        close(inside, &passed);
        op
    }

    fn affine_value(&self, quotients: &[Quotient]) -> AffineValue {
        let mut symbols = Vec::new();
        let mut results = Vec::new();
        for Quotient { sum, divisor } in quotients {
            let mut result = AffineExpr::from(0);
            for &(symbol, factor) in sum.terms() {
                let position = symbols
                    .iter()
                    .position(|&other| other == symbol)
                    .unwrap_or_else(|| {
                        symbols.push(symbol);
                        symbols.len() - 1
                    });
                result = result + AffineExpr::dimension(position as u32) * factor;
            }
            results.push((result + sum.constant()).combine(AffineOp::FloorDiv, *divisor));
        }
        let map = AffineMap {
            dimensions: symbols.len() as u32,
            symbols: 0,
            results: &results,
        };
        AffineValue {
            map: map.interned(),
            operands: symbols.iter().map(|symbol| self.symbols[symbol]).collect(),
        }
    }

    /// Builds the one of `quotients` that `pick` picks.
    fn build_extreme(
        &self,
        build: &mut Arithmetic<'_>,
        quotients: &[Quotient],
        pick: IntOp,
    ) -> Value {
        let mut extreme = None;
        for quotient in quotients {
            let value = self.build_quotient(build, quotient);
            extreme = Some(extreme.map_or(value, |earlier| build.binary(pick, earlier, value)));
        }
        build.value(extreme.expect("a loop has bounds on both sides"))
    }

    fn build_quotient(&self, build: &mut Arithmetic<'_>, quotient: &Quotient) -> Term {
        let integer = |number| Term::integer(self.style.ty, number);
        let dividend = self.build_sum(build, &quotient.sum);
        if quotient.divisor == 1 {
            return dividend;
        }
        // A signed division rounds towards zero.
        let is_negative = build.compare(Predicate::Slt, dividend, integer(0));
        let lowered = build.binary(IntOp::Sub, dividend, integer(quotient.divisor - 1));
        let dividend = build.select(is_negative, lowered, dividend);
        build.binary(IntOp::Div(Signed), dividend, integer(quotient.divisor))
    }

    fn build_sum(&self, build: &mut Arithmetic<'_>, sum: &Sum) -> Term {
        let integer = |number| Term::integer(self.style.ty, number);
        let mut total = integer(0);
        let added = sum.terms().iter().filter(|(_, factor)| *factor > 0);
        let subtracted = sum.terms().iter().filter(|(_, factor)| *factor < 0);
        for (symbol, factor) in added.chain(subtracted) {
            let term = build.binary(IntOp::Mul, self.symbols[symbol], integer(factor.abs()));
            let op = if *factor > 0 { IntOp::Add } else { IntOp::Sub };
            total = build.binary(op, total, term);
        }
        build.binary(IntOp::Add, total, integer(sum.constant()))
    }

    /// Returns a value for `sum`, which is computed once in each block.
    fn index(&mut self, builder: &mut Builder<'_>, sum: &Sum) -> Value {
        if let ([(symbol, 1)], 0) = (sum.terms(), sum.constant()) {
            return self.symbols[symbol];
        }
        if let Some(&value) = self.indices.get(sum) {
            return value;
        }

        let value = match self.style.loops {
            LoopStyle::Affine(ops) if !sum.terms().is_empty() => {
                let whole = Quotient {
                    sum: sum.clone(),
                    divisor: 1,
                };
                (ops.apply)(builder, &self.affine_value(&[whole]))
            }
            _ if sum.constant() != 0 && !sum.terms().is_empty() => {
                let terms = self.index(builder, &(sum.clone() - sum.constant()));
                let constant = self.index(builder, &Sum::from(sum.constant()));
                let mut build = Arithmetic::new(builder);
                let total = build.binary(IntOp::Add, terms, constant);
                build.value(total)
            }
            _ => {
                let mut build = Arithmetic::new(builder);
                let total = self.build_sum(&mut build, sum);
                build.value(total)
            }
        };
        self.indices.insert(sum.clone(), value);
        value
    }

    fn value_of(&mut self, builder: &mut Builder<'_>, operand: &Operand) -> Value {
        match operand {
            Operand::Outer(value) => *value,
            Operand::Variable(variable) => self.variables[variable],
            Operand::Index(sum, ty) => {
                let index = self.index(builder, sum);
                let mut build = Arithmetic::new(builder);
                let cast = build.cast(index, *ty, Signed);
                build.value(cast)
            }
        }
    }

    fn build_instruction(&mut self, builder: &mut Builder<'_>, instruction: &Instruction) {
        let source = match instruction.action {
            Action::Load(op) | Action::Store { op, .. } | Action::Compute(op) => op,
            Action::Copy | Action::Assign => {
                let value = self.value_of(builder, &instruction.inputs[0]);
                self.variables.insert(instruction.outputs[0], value);
                return;
            }
        };
        builder.set_location(source.location(builder));
        let mut inputs: Vec<_> = instruction
            .inputs
            .iter()
            .map(|input| self.value_of(builder, input))
            .collect();

        // A load from the cell of a store is built from a copy of that store.
        if let Action::Load(_) = instruction.action
            && let Some(store) = source.interface::<MemoryAccess>(builder)
            && let Some(stored) = store.access(builder).stored
        {
            let position = source
                .operands(builder)
                .position(|operand| operand == stored);
            inputs.insert(
                position.expect("a store has its value as an operand"),
                stored,
            );
            let copy = copy_with_inputs(builder, source, inputs);
            let store = copy
                .interface::<MemoryAccess>(builder)
                .expect("a copy of a store is a store");
            self.variables
                .insert(instruction.outputs[0], store.build_load(builder));
            copy.erase(builder);
            return;
        }

        let copy = copy_with_inputs(builder, source, inputs);
        let outputs = instruction.outputs.iter().copied();
        self.variables.extend(outputs.zip(copy.results(builder)));
    }
}

/// Builds a copy of `source` that takes `inputs` in the place of its own.
fn copy_with_inputs(builder: &mut Builder<'_>, source: Op, inputs: Vec<Value>) -> Op {
    let copy = builder.clone_op(source, &mut Mapping::new());
    let operands: Vec<_> = copy.inputs(builder).collect();
    for (operand, value) in operands.into_iter().zip(inputs) {
        operand.set(builder, value);
    }
    copy
}
