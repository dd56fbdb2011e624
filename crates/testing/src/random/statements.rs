//! The ordinary statements of a random program: arithmetic, conditions, branches and calls.

use super::{Generator, INTEGER_TYPES, MEMREF, MOST_BRANCH_DEPTH, MOST_LOOP_DEPTH, Scope};

const PREDICATES: [&str; 10] = [
    "slt", "sge", "sle", "sgt", "eq", "ne", "ult", "uge", "ule", "ugt",
];

const BYTE_CONSTANTS: [i64; 12] = [0, 1, 3, 7, -1, 100, 120, 126, 127, -128, -127, -100];
const SMALL_CONSTANTS: [i64; 9] = [0, 1, 2, 3, 5, 9, -1, -4, 16];
/// The small constants, and some that need all of 64 bits.
const WIDE_CONSTANTS: [i64; 12] = [
    0,
    1,
    2,
    3,
    5,
    9,
    -1,
    -4,
    16,
    i64::MAX,
    i64::MIN + 1,
    -0x61C8_8646_80B5_83EB,
];

impl Generator<'_> {
    /// Writes up to `most` statements.
    pub(super) fn statements(&mut self, scope: &mut Scope, most: usize) {
        for _ in 0..self.below(most + 1) {
            if self.favours_counters && self.below(8) < 7 {
                self.counter_statement(scope);
                continue;
            }
            match self.below(25) {
                0..3 => self.arithmetic(scope),
                3..5 => self.load(scope),
                5..7 => self.store(scope),
                7..9 => self.update(scope),
                9..12 => self.branch(scope),
                12 => self.select_or_clamp(scope),
                13 => self.call(scope),
                14 if self.below(3) == 0 => self.stencil(scope),
                14 => self.rare_statement(scope),
                15 => self.affine(scope),
                16 => self.sweep(scope),
                17..21 => self.hazard(scope),
                _ if scope.depth < MOST_LOOP_DEPTH => self.any_loop(scope),
                _ => self.division(scope),
            }
        }
    }

    /// Writes a hash of the numbers in `scope` from position `first` on, and returns it. The last
    /// number is always included.
    pub(super) fn digest(&mut self, scope: &Scope, first: usize) -> String {
        let factor = self.constant(&[31], "i64");
        let first = first.min(scope.numbers.len() - 1);
        let mut total = scope.numbers[first].clone();
        for next in &scope.numbers[first + 1..] {
            let scaled = self.define(format_args!("arith.muli {total}, {factor} : i64"));
            total = self.define(format_args!("arith.addi {scaled}, {next} : i64"));
        }
        total
    }

    /// Returns an operand or a new constant of the integer type `ty`.
    pub(super) fn operand_or_constant(&mut self, scope: &Scope, ty: &str) -> String {
        match (self.below(3), ty) {
            (0, "i8") => self.constant(&BYTE_CONSTANTS, ty),
            (0, _) if !self.has_wide_constants => self.constant(&SMALL_CONSTANTS, ty),
            // Wide indices are rare, because a program that has one is run only at 64 bits.
            (0, "index") if self.below(8) < 7 => self.constant(&SMALL_CONSTANTS, ty),
            (0, _) => self.constant(&WIDE_CONSTANTS, ty),
            (_, "i8") => self.operand(&scope.bytes),
            (_, "index") => self.operand(&scope.indices),
            _ => self.pick(&scope.numbers[..2]),
        }
    }

    pub(super) fn arithmetic(&mut self, scope: &mut Scope) {
        let op = self.pick(&[
            "addi", "muli", "subi", "xori", "andi", "ori", "minsi", "maxui", "shrui", "nsw", "div",
        ]);
        let left = self.operand(&scope.numbers);
        let right = if self.below(3) == 2 {
            self.operand_or_constant(scope, "i64")
        } else {
            self.operand(&scope.numbers)
        };
        match op {
            "div" => self.division(scope),
            "nsw" => self.define_number(
                scope,
                format_args!("arith.addi {left}, {right} overflow<nsw> : i64"),
            ),
            _ => self.define_number(scope, format_args!("arith.{op} {left}, {right} : i64")),
        }
    }

    fn division(&mut self, scope: &mut Scope) {
        let op = self.pick(&["divsi", "remui", "floordivsi", "ceildivui"]);
        let left = self.operand(&scope.numbers);
        let right = self.pick(&scope.numbers[..2]);
        let clamp = self.pick(&[None, None, Some("maxsi"), Some("ori"), Some("minsi")]);
        let limit = self.constant(&[1, 0, -2, -1], "i64");
        let right = match clamp {
            Some(clamp) => self.define(format_args!("arith.{clamp} {right}, {limit} : i64")),
            None => right,
        };
        self.define_number(scope, format_args!("arith.{op} {left}, {right} : i64"));
    }

    /// Returns an induction variable, which may be shifted, reversed, scaled or cast, with the
    /// resulting type.
    fn counter_expression(&mut self, scope: &Scope) -> (String, &'static str) {
        let (mut value, mut ty) = if scope.counters.is_empty() {
            ("%x".into(), "i64")
        } else {
            let innermost_first: Vec<_> = scope.counters.iter().rev().cloned().collect();
            self.pick(&innermost_first)
        };
        for _ in 0..self.below(3) {
            match self.below(3) {
                0 => value = self.shift(scope, &value, ty),
                1 => {
                    let to = self.pick(&INTEGER_TYPES);
                    value = self.convert(&value, ty, to);
                    ty = to;
                }
                _ if self.favours_counters => value = self.scale(&value, ty),
                _ => value = self.shift(scope, &value, ty),
            }
        }
        (value, ty)
    }

    /// Returns `value` plus or minus some other number, or that number minus `value`.
    fn shift(&mut self, scope: &Scope, value: &str, ty: &str) -> String {
        let other = self.operand_or_constant(scope, ty);
        match self.below(3) {
            0 => self.define(format_args!("arith.addi {value}, {other} : {ty}")),
            1 => self.define(format_args!("arith.subi {other}, {value} : {ty}")),
            _ => self.define(format_args!("arith.subi {value}, {other} : {ty}")),
        }
    }

    /// Writes a comparison with any predicate, and returns its result.
    pub(super) fn comparison(&mut self, left: &str, right: &str, ty: &str) -> String {
        let predicate = self.pick(&PREDICATES);
        self.define(format_args!(
            "arith.cmpi {predicate}, {left}, {right} : {ty}"
        ))
    }

    /// Returns a value of type `i1`, which often depends on an induction variable.
    pub(super) fn condition(&mut self, scope: &mut Scope) -> String {
        let condition = match self.below(8) {
            0..4 => {
                let (value, ty) = self.counter_expression(scope);
                let limit = self.operand_or_constant(scope, ty);
                self.comparison(&value, &limit, ty)
            }
            4 | 5 => return self.operand(&scope.conditions),
            6 => {
                let left = self.operand(&scope.numbers);
                let right = self.operand(&scope.numbers);
                self.comparison(&left, &right, "i64")
            }
            _ => {
                let op = self.pick(&["andi", "ori", "xori"]);
                let left = self.condition(scope);
                let right = self.operand(&scope.conditions);
                self.define(format_args!("arith.{op} {left}, {right} : i1"))
            }
        };
        scope.conditions.push(condition.clone());
        condition
    }

    /// Returns `value`, which has type `ty`, as an `i64`.
    pub(super) fn widen(&mut self, value: &str, ty: &str) -> String {
        match ty {
            "i8" => self.define(format_args!("arith.extsi {value} : i8 to i64")),
            "index" => self.define(format_args!("arith.index_cast {value} : index to i64")),
            _ => value.into(),
        }
    }

    pub(super) fn select_or_clamp(&mut self, scope: &mut Scope) {
        let chosen = if self.below(2) == 0 {
            let condition = self.condition(scope);
            let first = self.operand(&scope.numbers);
            let second = self.operand(&scope.numbers);
            self.define(format_args!(
                "arith.select {condition}, {first}, {second} : i64"
            ))
        } else {
            let op = self.pick(&["minsi", "maxsi", "minui", "maxui"]);
            let (value, ty) = self.counter_expression(scope);
            let limit = self.operand_or_constant(scope, ty);
            let clamped = self.define(format_args!("arith.{op} {value}, {limit} : {ty}"));
            self.widen(&clamped, ty)
        };
        scope.numbers.push(chosen);
    }

    /// Writes `opening { ... } else { ... }`, with a number as its result.
    fn if_else(&mut self, scope: &mut Scope, opening: &str, dialect: &str) {
        let opening = format!("{opening} -> (i64) {{");
        self.op_with_regions(scope, &opening, &["} else {", "}"], dialect);
    }

    /// Writes an op that has a number as its result, and a region before each of `closings`. The
    /// regions end with the `yield` of `dialect`.
    fn op_with_regions(
        &mut self,
        scope: &mut Scope,
        opening: &str,
        closings: &[&str],
        dialect: &str,
    ) {
        let result = self.define(opening);
        for closing in closings {
            let inner = self.branch_body(scope);
            let yielded = self.operand(&inner.numbers);
            self.line(format_args!("{dialect}.yield {yielded} : i64\n{closing}"));
        }
        scope.numbers.push(result);
    }

    /// Writes the statements of one branch of a conditional, and returns the scope at their end.
    fn branch_body(&mut self, scope: &Scope) -> Scope {
        let most = if scope.depth < MOST_BRANCH_DEPTH {
            2
        } else {
            0
        };
        let mut inner = scope.inner();
        self.statements(&mut inner, most);
        inner
    }

    pub(super) fn branch(&mut self, scope: &mut Scope) {
        let condition = self.condition(scope);
        if self.below(2) == 1 {
            return self.if_else(scope, &format!("scf.if {condition}"), "scf");
        }
        self.line(format_args!("scf.if {condition} {{"));
        let mut inner = self.branch_body(scope);
        self.update(&mut inner);
        self.line("}");
    }

    fn call(&mut self, scope: &mut Scope) {
        let memref = self.operand(&scope.memrefs);
        let first = self.operand(&scope.numbers);
        let second = self.operand(&scope.numbers);
        let call = match self.below(5) {
            0 => format!("@peek({memref}) : ({MEMREF}) -> i64"),
            1 => format!("@quotient({first}, {second}) : (i64, i64) -> i64"),
            2 => {
                self.line(format_args!(
                    "func.call @poke({memref}, {first}) : ({MEMREF}, i64) -> ()"
                ));
                return;
            }
            3 => format!("@external({first}) : (i64) -> i64"),
            _ => format!("@square({first}) : (i64) -> i64"),
        };
        self.define_number(scope, format_args!("func.call {call}"));
    }

    fn rare_statement(&mut self, scope: &mut Scope) {
        let condition = self.condition(scope);
        let first = self.operand(&scope.memrefs);
        let second = self.operand(&scope.memrefs);
        match self.below(7) {
            0 => self.line(format_args!("cf.assert {condition}, \"stopped\"")),
            1 => {
                let chosen = self.define(format_args!(
                    "arith.select {condition}, {first}, {second} : {MEMREF}"
                ));
                scope.memrefs.push(chosen);
            }
            2 => self.table_lookup(scope),
            3 => self.temporary_buffer(scope),
            4 => self.index_switch(scope),
            5 => self.early_exit(scope, &condition),
            _ => {
                let buffer = self.local_copy(scope, "alloca");
                scope.memrefs.push(buffer);
            }
        }
    }

    pub(super) fn index_switch(&mut self, scope: &mut Scope) {
        let index = self.operand(&scope.indices);
        let opening = format!("scf.index_switch {index} -> i64\ncase 1 {{");
        let closings = ["}\ncase 2 {", "}\ndefault {", "}"];
        self.op_with_regions(scope, &opening, &closings, "scf");
    }

    /// Writes a region of several blocks, which skips its statements if `condition` holds.
    fn early_exit(&mut self, scope: &mut Scope, condition: &str) {
        let early = self.operand(&scope.numbers);
        let passed = self.fresh_name();
        let opening = format!(
            "scf.execute_region -> i64 {{\ncf.cond_br {condition}, ^early({early} : i64), ^late\n\
             ^early({passed}: i64):\nscf.yield {passed} : i64\n^late:"
        );
        self.op_with_regions(scope, &opening, &["}"], "scf");
    }

    /// Emits an `affine.load`, an `affine.min` or an `affine.if`.
    fn affine(&mut self, scope: &mut Scope) {
        let symbol = self.operand(&scope.symbols);
        let first = self.operand(&scope.dimensions);
        let second = self.operand(&scope.dimensions);
        let memref = self.operand(&scope.memrefs);
        let constraint = self.pick(&[
            "d0 - d1 >= 0",
            "d0 - 2 == 0",
            "d1 - d0 - 1 >= 0",
            "d0 - 1 >= 0, 4 - d0 >= 0",
            "d0 + d1 - 5 == 0",
            "d0 + d1 - s0 >= 0",
            "d0 - s0 >= 0",
        ]);
        match self.below(4) {
            0 => self.define_number(
                scope,
                format_args!("affine.load {memref}[{first} + 1] : {MEMREF}"),
            ),
            1 => {
                let map = "affine_map<(d0, d1) -> (3, d1 - d0)>";
                let least = self.define(format_args!("affine.min {map}({first}, {second})"));
                scope.numbers.push(self.widen(&least, "index"));
            }
            _ => {
                let set = format!("affine_set<(d0, d1)[s0] : ({constraint})>");
                let opening = format!("affine.if {set}({first}, {second})[{symbol}]");
                self.if_else(scope, &opening, "affine");
            }
        }
    }
}
