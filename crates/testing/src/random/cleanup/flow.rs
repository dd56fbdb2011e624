//! Conditionals, scopes, branches and loops that may merge, shrink or go.

use super::{Generator, Scope};
use crate::random::MEMREF;

impl Generator<'_> {
    pub(super) fn flow_bait(&mut self, scope: &mut Scope) {
        match self.below(9) {
            0 | 1 => self.conditional_in_conditional(scope),
            2 => self.conditionals_in_a_row(scope),
            3 | 4 => self.scope_with_blocks(scope),
            5 => self.short_loop(scope),
            6 => self.short_affine_loop(scope),
            7 => self.guarded_while(scope),
            _ => self.short_parallel_loop(scope),
        }
    }

    /// Writes the statements of a region, and returns a number that is available at its end.
    fn bait_in_region(&mut self, inner: &mut Scope) -> String {
        self.bait(inner, 2);
        self.operand(&inner.numbers)
    }

    /// Returns a condition that is new, old, or the opposite of an old one.
    fn related_condition(&mut self, scope: &mut Scope) -> String {
        let old = self.operand(&scope.conditions);
        match self.below(4) {
            0 => self.condition(scope),
            1 => {
                let yes = self.define("arith.constant true");
                self.define(format_args!("arith.xori {old}, {yes} : i1"))
            }
            _ => old,
        }
    }

    fn conditional_in_conditional(&mut self, scope: &mut Scope) {
        let outer = self.related_condition(scope);
        let inner = self.related_condition(scope);
        let alternative = self.operand(&scope.numbers);
        let result = self.define(format_args!("scf.if {outer} -> i64 {{"));
        let nested = self.define(format_args!("scf.if {inner} -> i64 {{"));
        let mut body = scope.inner();
        self.reveal(&mut body, &outer, "i1");
        let computed = self.bait_in_region(&mut body);
        self.line(format_args!("scf.yield {computed} : i64\n}} else {{"));
        let other = self.pick(&[alternative.as_str(), &alternative, "%y"]);
        self.line(format_args!("scf.yield {other} : i64\n}}"));
        self.line(format_args!("scf.yield {nested} : i64\n}} else {{"));
        self.line(format_args!("scf.yield {alternative} : i64\n}}"));
        self.reveal(scope, &result, "i64");
    }

    fn conditionals_in_a_row(&mut self, scope: &mut Scope) {
        let conditions = [(); 3].map(|()| self.related_condition(scope));
        for condition in &conditions {
            self.line(format_args!("scf.if {condition} {{"));
            let mut body = scope.inner();
            self.reveal(&mut body, &conditions[0], "i1");
            self.bait(&mut body, 1);
            self.line("}");
        }
    }

    /// Writes a branch to `^first` and `^second`, each of which takes a number.
    fn fork(&mut self, scope: &Scope, condition: &str, [first, second]: [&str; 2]) {
        let [first, second] = [first, second].map(|block| {
            let number = self.operand(&scope.numbers);
            format!("{block}({number} : i64)")
        });
        if self.below(3) < 2 {
            return self.line(format_args!("cf.cond_br {condition}, {first}, {second}"));
        }
        let third = self.pick(&[&first, &second]);
        let case = self.pick(&[1, 2]);
        self.line(format_args!(
            "cf.switch %p : i8, [default: {first}, 0: {second}, {case}: {third}]"
        ));
    }

    fn scope_with_blocks(&mut self, scope: &mut Scope) {
        let condition = self.related_condition(scope);
        let results = self.fresh_name();
        let no_inline = self.pick(&["", "", "", " no_inline"]);
        self.line(format_args!(
            "{results}:2 = scf.execute_region -> (i64, i64){no_inline} {{"
        ));
        let labels = [(); 4].map(|()| self.fresh_name().replace('%', "^"));
        self.fork(scope, &condition, [&labels[0], &labels[1]]);
        for (position, label) in labels.iter().enumerate() {
            let mut block = scope.inner();
            let argument = self.fresh_name();
            self.line(format_args!("{label}({argument}: i64):"));
            if position == 3 && self.below(4) == 3 {
                self.line("ub.unreachable");
                continue;
            }
            self.reveal(&mut block, &argument, "i64");
            let number = self.bait_in_region(&mut block);
            if position < 2 && self.below(3) > 0 {
                let condition = self.pick(&[condition.as_str(), "%c"]);
                let other = &labels[2 + self.below(2)];
                self.fork(&block, condition, [&labels[2], other]);
            } else {
                let other = self.pick(&[number.as_str(), "%x"]);
                self.line(format_args!("scf.yield {number}, {other} : i64, i64"));
            }
        }
        self.line("}");
        self.reveal_pair(scope, &results);
    }

    fn reveal_pair(&mut self, scope: &mut Scope, results: &str) {
        for position in self.below(2)..2 {
            self.reveal(scope, &format!("{results}#{position}"), "i64");
        }
    }

    /// Writes `iter_args` for two numbers that often start alike, and the body that follows them.
    fn body_with_twins(
        &mut self,
        mut body: Scope,
        opening: &str,
        suffix: &str,
        dialect: &str,
    ) -> String {
        let init = self.operand(&body.numbers);
        let other_init = self.pick(&[init.as_str(), "%x"]);
        let [results, first, second] = [(); 3].map(|()| self.fresh_name());
        self.line(format_args!(
            "{results}:2 = {opening} iter_args({first} = {init}, {second} = {other_init}) -> (i64, i64){suffix} {{"
        ));
        self.define_number(
            &mut body,
            format_args!("arith.addi {first}, {second} : i64"),
        );
        let next = self.bait_in_region(&mut body);
        let other_next = self.pick(&[next.as_str(), "%y", &first]);
        self.line(format_args!(
            "{dialect}.yield {next}, {other_next} : i64, i64\n}}"
        ));
        results
    }

    /// Writes a loop whose bound is its start plus a constant.
    fn short_loop(&mut self, scope: &mut Scope) {
        let start = self.operand(&scope.bytes);
        let span = self.constant(&[1, 2, 0, -2, 3], "i8");
        let flags = self.pick(&[" overflow<nsw>", " overflow<nuw>", ""]);
        let bound = self.define(format_args!("arith.addi {start}, {span}{flags} : i8"));
        let step = match self.below(4) {
            3 => self.operand(&scope.bytes),
            _ => self.constant(&[2, 1], "i8"),
        };
        let sign = self.pick(&["", "", "unsigned "]);
        let counter = self.fresh_name();
        let opening = format!("scf.for {sign}{counter} = {start} to {bound} step {step}");
        let mut body = scope.inner();
        body.bytes.push(counter);
        let results = self.body_with_twins(body, &opening, " : i8", "scf");
        self.reveal_pair(scope, &results);
    }

    fn short_affine_loop(&mut self, scope: &mut Scope) {
        let range = self.pick(&[
            "0 to 4",
            "0 to 12 step 4",
            "3 to 4",
            "-2 to 3",
            "2 to 9 step 4",
            "0 to 0",
        ]);
        let counter = self.fresh_name();
        let opening = format!("affine.for {counter} = {range}");
        let mut body = scope.inner();
        body.dimensions.push(counter);
        let results = self.body_with_twins(body, &opening, "", "affine");
        self.reveal_pair(scope, &results);
    }

    /// Writes a while loop that works under its own condition, and then repeats its test.
    fn guarded_while(&mut self, scope: &mut Scope) {
        let [start, one, bound] = [0, 1, 3].map(|number| self.constant(&[number], "i64"));
        let [results, counter, received, value] = [(); 4].map(|()| self.fresh_name());
        self.line(format_args!(
            "{results}:2 = scf.while ({counter} = {start}) : (i64) -> (i64, i64) {{"
        ));
        let goes_on = self.define(format_args!("arith.cmpi slt, {counter}, {bound} : i64"));
        let condition = self.pick(&[goes_on.as_str(), &goes_on, "%c"]);
        let chosen = self.define(format_args!("scf.if {condition} -> i64 {{"));
        let mut body = scope.inner();
        body.numbers.push(counter.clone());
        let computed = self.bait_in_region(&mut body);
        let other = self.pick(&[counter.as_str(), "%x"]);
        self.line(format_args!(
            "scf.yield {computed} : i64\n}} else {{\nscf.yield {other} : i64\n}}
            scf.condition({goes_on}) {counter}, {chosen} : i64, i64
            }} do {{\n^body({received}: i64, {value}: i64):"
        ));
        let predicate = self.pick(&["slt", "sge", "ult", "sgt"]);
        let limit = self.pick(&[&bound, &one]);
        let again = self.define(format_args!(
            "arith.cmpi {predicate}, {received}, {limit} : i64"
        ));
        self.reveal(&mut scope.inner(), &again, "i1");
        self.reveal(&mut scope.inner(), &value, "i64");
        let next = self.define(format_args!("arith.addi {received}, {one} : i64"));
        self.line(format_args!("scf.yield {next} : i64\n}}"));
        self.reveal_pair(scope, &results);
    }

    /// Writes the start of a parallel loop with one or two short counters, and adds those to
    /// `counters`.
    fn short_ranges(&mut self, counters: &mut Vec<String>) -> String {
        let mut lists: [Vec<String>; 4] = Default::default();
        for _ in 0..1 + self.below(2) {
            let range = self.pick(&[[0, 1, 1], [0, 2, 1], [1, 2, 3], [1, 1, 1]]);
            lists[0].push(self.fresh_name());
            for (list, number) in lists[1..].iter_mut().zip(range) {
                list.push(self.constant(&[number], "index"));
            }
        }
        counters.extend_from_slice(&lists[0]);
        let [names, starts, bounds, steps] = lists.map(|list| list.join(", "));
        format!("({names}) = ({starts}) to ({bounds}) step ({steps})")
    }

    /// Writes parallel loops whose iterations each update a cell of their own, or reduce.
    fn short_parallel_loop(&mut self, scope: &mut Scope) {
        let memref = self.operand(&scope.memrefs);
        let number = self.operand(&scope.numbers);
        let kind = self.pick(&["parallel", "forall", "nest", "reduction"]);
        let mut counters = Vec::new();
        let ranges = self.short_ranges(&mut counters);
        let result = self.fresh_name();
        match kind {
            "nest" => {
                let inner = self.short_ranges(&mut counters);
                self.line(format_args!(
                    "scf.parallel {ranges} {{\nscf.parallel {inner} {{"
                ));
            }
            "reduction" => self.line(format_args!(
                "{result} = scf.parallel {ranges} init ({number}) -> i64 {{"
            )),
            _ => self.line(format_args!("scf.{kind} {ranges} {{")),
        }

        let basis = vec!["2"; counters.len()].join(", ");
        let digits = counters.join(", ");
        let index = self.define(format_args!(
            "affine.linearize_index [{digits}] by ({basis}) : index"
        ));
        let old = self.define(format_args!("memref.load {memref}[{index}] : {MEMREF}"));
        if kind == "reduction" {
            let [left, right, sum] = [(); 3].map(|()| self.fresh_name());
            self.line(format_args!(
                "scf.reduce({old} : i64) {{\n^join({left}: i64, {right}: i64):
                {sum} = arith.addi {left}, {right} : i64\nscf.reduce.return {sum} : i64\n}}\n}}"
            ));
            return self.reveal(scope, &result, "i64");
        }
        if self.below(4) < 3 {
            let new = self.define(format_args!("arith.addi {old}, {number} : i64"));
            self.line(format_args!(
                "memref.store {new}, {memref}[{index}] : {MEMREF}"
            ));
        }
        self.line(if kind == "nest" { "}\n}" } else { "}" });
    }
}
