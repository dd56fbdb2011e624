//! The loops of a random program. Each carries a running total, and a second number that it may or may not change.

use super::{Generator, Scope};

impl Generator<'_> {
    pub(super) fn any_loop(&mut self, scope: &mut Scope) {
        let result = self.fresh();
        let ty = self.pick(&["index", "i8", "i64"]);
        let start = self.of_type(scope, ty);
        let bound = self.of_type(scope, ty);
        let inits = [self.operand(&scope.numbers), self.operand(&scope.numbers)];
        let counter = self.fresh();
        let state = [self.fresh(), self.fresh()];
        let header = format!("{result}:2 =");
        let carried = format!(
            "iter_args({} = {}, {} = {}) -> (i64, i64)",
            state[0], inits[0], state[1], inits[1]
        );
        let mut inner = scope.inner();
        let terminator = match self.below(if self.has_toy { 12 } else { 9 }) {
            0..4 => {
                let step = if self.below(4) == 3 {
                    self.of_type(scope, ty)
                } else {
                    self.constant(&[1, 1, 2, 3, 7, 50], ty)
                };
                let unsigned = self.pick(&["", "", "unsigned"]);
                let suffix = if ty == "index" {
                    String::new()
                } else {
                    format!(": {ty}")
                };
                self.line(format_args!(
                    "{header} scf.for {unsigned} {counter} = {start} to {bound} step {step} {carried} {suffix} {{"
                ));
                self.count_with(&mut inner, &counter, ty);
                "scf.yield"
            }
            4 | 5 => {
                let from = self.affine_bound(scope);
                let to = self.affine_bound(scope);
                let step = self.pick(&[1, 1, 2, 3]);
                self.line(format_args!(
                    "{header} affine.for {counter} = {from} to {to} step {step} {carried} {{"
                ));
                inner.dimensions.push(counter.clone());
                self.count_with(&mut inner, &counter, "index");
                "affine.yield"
            }
            6 | 7 | 11 => return self.conditional_loop(scope, ty, [start, bound], inits),
            8 if self.below(2) == 0 => return self.parallel_loop(scope),
            8 => return self.grid(scope),
            9 => {
                self.line(format_args!(
                    "{header} toy.countdown {counter} = {start} downto {bound} {carried} : {ty} {{"
                ));
                self.count_with(&mut inner, &counter, ty);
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

    fn affine_bound(&mut self, scope: &Scope) -> String {
        let dimension = self.operand(&scope.dimensions);
        let constant = self.pick(&[0, 1, 6, 11]);
        self.pick(&[
            constant.to_string(),
            format!("affine_map<(d0) -> (d0)>({dimension})"),
            format!("affine_map<(d0) -> (d0 + {constant})>({dimension})"),
        ])
    }

    fn count_with(&mut self, scope: &mut Scope, counter: &str, ty: &'static str) {
        scope.counters.push((counter.into(), ty));
        match ty {
            "index" => scope.indices.push(counter.into()),
            "i8" => scope.bytes.push(counter.into()),
            _ => {}
        }
        scope.numbers.push(self.widened(counter, ty));
    }

    /// Writes a body, and returns the two numbers that it passes on.
    fn body(&mut self, mut scope: Scope, state: &[String; 2]) -> String {
        let first = scope.numbers.len() - 1;
        scope.numbers.push(state[0].clone());
        match self.below(4) {
            0 => scope.numbers.push(state[1].clone()),
            1 => scope
                .conditions
                .push(self.define(format_args!("arith.cmpi slt, {}, %y : i64", state[1]))),
            _ => {}
        }
        self.statements(&mut scope, 5);
        let total = self.digest(&scope, first);
        let other = self.operand(&scope.numbers);
        let square = self.define(format_args!("arith.muli {other}, {other} : i64"));
        format!(
            "{total}, {}",
            self.pick(&[state[1].clone(), other, square, "%y".into()])
        )
    }

    /// A loop that counts by hand, and may well wrap.
    fn conditional_loop(
        &mut self,
        scope: &mut Scope,
        ty: &'static str,
        [start, bound]: [String; 2],
        inits: [String; 2],
    ) {
        let result = self.fresh();
        let types = format!("{ty}, i64, i64");
        let is_down = self.below(2) == 1;
        let predicate = self.pick(if is_down {
            &["sgt", "sge", "ugt", "uge", "ne"]
        } else {
            &["slt", "sle", "ult", "ule", "ne"]
        });
        let stride = self.constant(&[1, 1, 2, 3], ty);
        let form = self.below(if self.has_toy { 4 } else { 3 });
        let [before, after] = [(); 2].map(|()| [self.fresh(), self.fresh(), self.fresh()]);
        let assignments = format!(
            "({} = {start}, {} = {}, {} = {})",
            before[0], before[1], inits[0], before[2], inits[1]
        );
        let flags = self.pick(&["", "", "", "overflow<nsw>", "overflow<nuw>"]);
        let iterate = |this: &mut Self, [counter, state @ ..]: &[String; 3]| {
            let mut inner = scope.inner();
            this.count_with(&mut inner, counter, ty);
            (
                this.body(inner, state),
                this.define(format_args!(
                    "arith.{} {counter}, {stride} {flags} : {ty}",
                    if is_down { "subi" } else { "addi" }
                )),
            )
        };
        let opening = if form == 3 {
            format!("toy.until iter_args{assignments} -> ({types})")
        } else {
            format!("scf.while {assignments} : ({types}) -> ({types})")
        };
        self.line(format_args!("{result}:3 = {opening} {{"));
        let (passed, next) = if form < 2 {
            (before[1..].join(", "), before[0].clone())
        } else {
            iterate(self, &before)
        };
        let tested = self.pick(&[&next, &next, &before[0]]).clone();
        let mut goes_on = self.define(format_args!(
            "arith.cmpi {predicate}, {tested}, {bound} : {ty}"
        ));
        if self.below(5) == 4 {
            let also = self.define(format_args!("arith.cmpi ne, {}, %y : i64", before[1]));
            goes_on = self.define(format_args!("arith.andi {goes_on}, {also} : i1"));
        }
        if form == 3 {
            let always = self.define("arith.constant true");
            let is_done = self.define(format_args!("arith.xori {goes_on}, {always} : i1"));
            self.line(format_args!(
                "toy.done({is_done}) {next}, {passed} : {types}\n}}"
            ));
        } else {
            if form == 1 && self.below(2) == 1 {
                self.statements(
                    &mut Scope {
                        depth: 3,
                        ..scope.inner()
                    },
                    2,
                );
            }
            self.line(format_args!(
                "scf.condition({goes_on}) {next}, {passed} : {types}\n}} do {{\n^bb0({}: {ty}, {}: i64, {}: i64):",
                after[0], after[1], after[2]
            ));
            let (passed, next) = if form < 2 {
                iterate(self, &after)
            } else {
                (after[1..].join(", "), after[0].clone())
            };
            self.line(format_args!("scf.yield {next}, {passed} : {types}\n}}"));
        }
        let last = self.widened(&format!("{result}#0"), ty);
        scope
            .numbers
            .extend([last, format!("{result}#1"), format!("{result}#2")]);
    }

    fn parallel_loop(&mut self, scope: &mut Scope) {
        let start = self.of_type(scope, "index");
        let bound = self.of_type(scope, "index");
        let step = self.constant(&[1, 2], "index");
        let init = self.operand(&scope.numbers);
        let counter = self.fresh();
        let mut inner = Scope {
            depth: 3,
            ..scope.inner()
        };
        scope.numbers.push(self.define(format_args!(
            "scf.parallel ({counter}) = ({start}) to ({bound}) step ({step}) init ({init}) -> i64 {{"
        )));
        self.count_with(&mut inner, &counter, "index");
        // It writes nothing, so that it has no race.
        for _ in 0..self.below(4) {
            self.pick(&[Self::arithmetic, Self::load, Self::choice, Self::load])(self, &mut inner);
        }
        let given = self.digest(&inner, scope.numbers.len() - 1);
        self.reduce(&given);
    }

    /// A parallel loop of two counters, whose iterations really are independent.
    fn grid(&mut self, scope: &mut Scope) {
        let form = self.below(3);
        let row = self.fresh();
        let column = self.fresh();
        let start = self.of_type(scope, "index");
        let bound = self.of_type(scope, "index");
        let init = self.operand(&scope.numbers);
        let low = self.constant(&[0, 1], "index");
        let high = self.constant(&[4, 3, 1, 0], "index");
        let step = self.constant(&[1, 2], "index");
        let counters = format!("({row}, {column})");
        let first = scope.numbers.len() - 1;
        let mut inner = scope.clone();
        match form {
            0 => scope.numbers.push(self.define(format_args!(
                "scf.parallel {counters} = ({low}, {start}) to ({high}, {bound}) step ({step}, {step}) init ({init}) -> i64 {{"
            ))),
            1 => {
                let end = self.operand(&scope.dimensions);
                let stride = self.pick(&[1, 2]);
                scope.numbers.push(self.define(format_args!(
                    "affine.parallel {counters} = (0, 1) to (3, min({end}, 9)) step (1, {stride}) reduce (\"addi\") -> i64 {{"
                )));
            }
            _ => self.line(format_args!("scf.forall {counters} = ({low}, 0) to ({high}, {high}) step ({step}, 1) {{")),
        }
        for counter in [&row, &column] {
            self.count_with(&mut inner, counter, "index");
            self.choice(&mut inner);
            self.arithmetic(&mut inner);
        }
        let given = self.digest(&inner, first);
        match form {
            0 => self.reduce(&given),
            1 => self.line(format_args!("affine.yield {given} : i64\n}}")),
            _ => {
                let width = self.constant(&[4], "index");
                let offset = self.define(format_args!("arith.muli {row}, {width} : index"));
                let index = self.define(format_args!("arith.addi {offset}, {column} : index"));
                self.line(format_args!(
                    "memref.store {given}, %a[{index}] : memref<16xi64>\n}}"
                ));
            }
        }
    }

    /// Ends an `scf.parallel` with a sum.
    fn reduce(&mut self, given: &str) {
        let left = self.fresh();
        let right = self.fresh();
        self.line(format_args!(
            "scf.reduce({given} : i64) {{\n^bb0({left}: i64, {right}: i64):"
        ));
        let sum = self.define(format_args!("arith.addi {left}, {right} : i64"));
        self.line(format_args!("scf.reduce.return {sum} : i64\n}}\n}}"));
    }
}
