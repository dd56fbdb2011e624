//! The sequential loops of a random program. Each carries a running total, and a second number that
//! it may or may not change.

use std::fmt;

use super::{Generator, INTEGER_TYPES, Scope};

/// The operands that every sequential loop takes.
pub(super) struct Operands {
    /// The type of the induction variable.
    pub ty: &'static str,
    start: String,
    bound: String,
    inits: Carried,
}

/// The names of the two loop-carried numbers, at one point in a loop.
#[derive(Clone)]
struct Carried {
    total: String,
    other: String,
}

/// The values that a conditional loop passes from region to region.
#[derive(Clone)]
struct State {
    counter: String,
    carried: Carried,
}

/// How a conditional loop updates its induction variable.
struct Increment {
    /// The `arith` op: `addi` or `subi`.
    op: &'static str,
    stride: String,
    /// The overflow flags, which may be empty.
    flags: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum ConditionalForm {
    /// An `scf.while` with its body after the test.
    While,
    /// A `While` that may also have statements in the region of its test.
    WhileWithStatements,
    /// An `scf.while` with its body before the test.
    DoWhile,
    /// A `toy.until`, which has its body before the test.
    Until,
}

impl fmt::Display for Carried {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.total, self.other)
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.counter, self.carried)
    }
}

impl Carried {
    /// Returns the text that initializes these values with `inits`.
    fn assigned(&self, inits: &Self) -> String {
        format!(
            "{} = {}, {} = {}",
            self.total, inits.total, self.other, inits.other
        )
    }
}

impl State {
    /// Returns these values as the arguments of a block, where the induction variable has type
    /// `ty`.
    fn as_arguments(&self, ty: &str) -> String {
        let Carried { total, other } = &self.carried;
        format!("{}: {ty}, {total}: i64, {other}: i64", self.counter)
    }
}

impl Generator<'_> {
    /// Writes a loop of any kind, and adds its results to `scope`.
    pub(super) fn any_loop(&mut self, scope: &mut Scope) {
        let result = self.fresh_name();
        let operands = self.loop_operands(scope);
        if self.favours_counters && self.below(3) == 2 {
            return self.conditional_loop(scope, &operands);
        }
        let Operands {
            ty,
            start,
            bound,
            inits,
        } = &operands;
        let counter = self.fresh_name();
        let state = self.fresh_carried();
        let header = format!("{result}:2 =");
        let carried = format!("iter_args({}) -> (i64, i64)", state.assigned(inits));

        let mut inner = scope.inner();
        let terminator = match self.below(if self.has_toy { 12 } else { 9 }) {
            0..4 => {
                let range = self.scf_range(scope, &counter, &operands);
                let suffix = if *ty == "index" {
                    String::new()
                } else {
                    format!(": {ty}")
                };
                self.line(format_args!(
                    "{header} scf.for {range} {carried} {suffix} {{"
                ));
                self.add_counter(&mut inner, &counter, ty);
                "scf.yield"
            }
            4 | 5 => {
                let range = self.affine_range(scope, &counter);
                self.line(format_args!("{header} affine.for {range} {carried} {{"));
                inner.dimensions.push(counter.clone());
                self.add_counter(&mut inner, &counter, "index");
                "affine.yield"
            }
            6 | 7 | 11 => return self.conditional_loop(scope, &operands),
            8 if self.below(2) == 0 => return self.parallel_loop(scope),
            8 => return self.grid(scope),
            9 => {
                self.line(format_args!(
                    "{header} toy.countdown {counter} = {start} downto {bound} {carried} : {ty} {{"
                ));
                self.add_counter(&mut inner, &counter, ty);
                "toy.next"
            }
            _ => {
                self.line(format_args!(
                    "{header} toy.repeat {bound} {carried} : {ty} {{"
                ));
                "toy.next"
            }
        };

        let passed = self.body(inner, &state);
        let hint = self.pick(&["", "", "", "{llvm.hint = 2}"]);
        self.line(format_args!("{terminator} {passed} : i64, i64\n}} {hint}"));
        scope
            .numbers
            .extend([format!("{result}#0"), format!("{result}#1")]);
    }

    pub(super) fn loop_operands(&mut self, scope: &Scope) -> Operands {
        let ty = self.pick(&INTEGER_TYPES);
        let start = self.operand_or_constant(scope, ty);
        let bound = self.operand_or_constant(scope, ty);
        let total = self.operand(&scope.numbers);
        let other = self.operand(&scope.numbers);
        Operands {
            ty,
            start,
            bound,
            inits: Carried { total, other },
        }
    }

    fn fresh_carried(&mut self) -> Carried {
        Carried {
            total: self.fresh_name(),
            other: self.fresh_name(),
        }
    }

    fn fresh_state(&mut self) -> State {
        State {
            counter: self.fresh_name(),
            carried: self.fresh_carried(),
        }
    }

    /// Returns the induction variable, bounds and step of an `scf.for` as text.
    pub(super) fn scf_range(
        &mut self,
        scope: &Scope,
        counter: &str,
        operands: &Operands,
    ) -> String {
        let Operands {
            ty, start, bound, ..
        } = operands;
        let step = if self.below(4) == 3 {
            self.operand_or_constant(scope, ty)
        } else {
            self.constant(&[1, 1, 2, 3, 7, 50], ty)
        };
        let unsigned = self.pick(&["", "", "unsigned"]);
        format!("{unsigned} {counter} = {start} to {bound} step {step}")
    }

    /// Returns the induction variable, bounds and step of an `affine.for` as text.
    fn affine_range(&mut self, scope: &Scope, counter: &str) -> String {
        let start = self.affine_bound(scope);
        let bound = self.affine_bound(scope);
        let step = self.pick(&[1, 1, 2, 3]);
        format!("{counter} = {start} to {bound} step {step}")
    }

    fn affine_bound(&mut self, scope: &Scope) -> String {
        let dimension = self.operand(&scope.dimensions);
        let constant = self.pick(&[0, 1, 6, 11]);
        self.pick(&[
            constant.to_string(),
            format!("affine_map<(d0) -> (d0)>({dimension})"),
            format!("affine_map<(d0) -> (d0 + {constant})>({dimension})"),
        ])
    }

    /// Makes an induction variable available in `scope`, both as it is and as an `i64`.
    pub(super) fn add_counter(&mut self, scope: &mut Scope, counter: &str, ty: &'static str) {
        scope.counters.push((counter.into(), ty));
        match ty {
            "index" => scope.indices.push(counter.into()),
            "i8" => scope.bytes.push(counter.into()),
            _ => {}
        }
        scope.numbers.push(self.widen(counter, ty));
    }

    /// Writes the body of a loop, and returns the numbers that it passes to the next iteration.
    fn body(&mut self, mut scope: Scope, state: &Carried) -> Carried {
        let first = scope.numbers.len() - 1;
        scope.numbers.push(state.total.clone());
        // The second number is a flag if it decides something, and is then set to an invariant.
        let is_flag = self.below(6) == 5;
        if is_flag {
            let is_less = self.define(format_args!("arith.cmpi slt, {}, %y : i64", state.other));
            self.define_number(
                &mut scope,
                format_args!("arith.select {is_less}, %x, %y : i64"),
            );
            scope.conditions.push(is_less);
        } else if self.below(3) == 0 {
            scope.numbers.push(state.other.clone());
        }
        self.statements(&mut scope, 5);

        let total = self.digest(&scope, first);
        let number = self.operand(&scope.numbers);
        let square = self.define(format_args!("arith.muli {number}, {number} : i64"));
        let other = match self.below(6) {
            0 => state.other.clone(),
            1 => number,
            _ if is_flag => "%y".into(),
            2 => square,
            3 => "%y".into(),
            _ => self.count(&scope, &state.other, "i64"),
        };
        Carried { total, other }
    }

    /// Writes a loop that updates its induction variable by hand, and may well wrap.
    fn conditional_loop(&mut self, scope: &mut Scope, operands: &Operands) {
        let Operands {
            ty, start, inits, ..
        } = operands;
        let result = self.fresh_name();
        let (increment, predicate) = self.increment_and_predicate(scope, ty);
        let form = self.conditional_form();
        let before = self.fresh_state();
        let after = self.fresh_state();

        let types = format!("{ty}, i64, i64");
        let assignments = format!(
            "({} = {start}, {})",
            before.counter,
            before.carried.assigned(inits)
        );
        let opening = match form {
            ConditionalForm::Until => format!("toy.until iter_args{assignments} -> ({types})"),
            _ => format!("scf.while {assignments} : ({types}) -> ({types})"),
        };
        self.line(format_args!("{result}:3 = {opening} {{"));

        let tests_first = matches!(
            form,
            ConditionalForm::While | ConditionalForm::WhileWithStatements
        );
        let at_test = if tests_first {
            before.clone()
        } else {
            self.iteration(scope, &before, ty, &increment)
        };
        let goes_on = self.loop_test(predicate, operands, &before, &at_test);

        if form == ConditionalForm::Until {
            let always = self.define("arith.constant true");
            let is_done = self.define(format_args!("arith.xori {goes_on}, {always} : i1"));
            self.line(format_args!("toy.done({is_done}) {at_test} : {types}\n}}"));
        } else {
            if form == ConditionalForm::WhileWithStatements && self.below(2) == 1 {
                self.statements(&mut scope.inner_without_loops(), 2);
            }
            self.line(format_args!("scf.condition({goes_on}) {at_test} : {types}"));
            self.line(format_args!("}} do {{\n^bb0({}):", after.as_arguments(ty)));
            let yielded = if tests_first {
                self.iteration(scope, &after, ty, &increment)
            } else {
                after
            };
            self.line(format_args!("scf.yield {yielded} : {types}\n}}"));
        }

        let last = self.widen(&format!("{result}#0"), ty);
        scope
            .numbers
            .extend([last, format!("{result}#1"), format!("{result}#2")]);
    }

    /// Returns how a conditional loop updates its induction variable, and how it compares that with
    /// its bound.
    fn increment_and_predicate(&mut self, scope: &Scope, ty: &str) -> (Increment, &'static str) {
        let (op, predicates, stride) = match self.below(5) {
            0 | 1 => ("addi", &["slt", "sle", "ult", "ule", "ne"][..], None),
            2 | 3 => ("subi", &["sgt", "sge", "ugt", "uge", "ne"][..], None),
            _ => ("addi", &["slt"][..], Some(self.argument(scope, ty))),
        };
        let stride = stride.unwrap_or_else(|| self.constant(&[1, 1, 2, 3], ty));
        let flags = self.pick(&["", "", "", "overflow<nsw>", "overflow<nuw>"]);
        (Increment { op, stride, flags }, self.pick(predicates))
    }

    fn conditional_form(&mut self) -> ConditionalForm {
        match self.below(if self.has_toy { 4 } else { 3 }) {
            0 => ConditionalForm::While,
            1 => ConditionalForm::WhileWithStatements,
            2 => ConditionalForm::DoWhile,
            _ => ConditionalForm::Until,
        }
    }

    /// Writes the body and the increment of a conditional loop, and returns the next state.
    fn iteration(
        &mut self,
        scope: &Scope,
        state: &State,
        ty: &'static str,
        increment: &Increment,
    ) -> State {
        let mut inner = scope.inner();
        self.add_counter(&mut inner, &state.counter, ty);
        let carried = self.body(inner, &state.carried);

        let Increment { op, stride, flags } = increment;
        let current = &state.counter;
        let counter = self.define(format_args!(
            "arith.{op} {current}, {stride} {flags} : {ty}"
        ));
        State { counter, carried }
    }

    /// Writes the test of a conditional loop, and returns the condition under which the loop goes
    /// on. The test sometimes reads the induction variable from before its increment.
    fn loop_test(
        &mut self,
        predicate: &str,
        operands: &Operands,
        at_start: &State,
        at_test: &State,
    ) -> String {
        let Operands { ty, bound, .. } = operands;
        let tested = self.pick(&[&at_test.counter, &at_test.counter, &at_start.counter]);
        let mut goes_on = self.define(format_args!(
            "arith.cmpi {predicate}, {tested}, {bound} : {ty}"
        ));
        if self.below(5) == 4 {
            let total = &at_start.carried.total;
            let differs = self.define(format_args!("arith.cmpi ne, {total}, %y : i64"));
            goes_on = self.define(format_args!("arith.andi {goes_on}, {differs} : i1"));
        }
        goes_on
    }
}
