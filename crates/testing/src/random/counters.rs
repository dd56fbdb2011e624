//! Statements on the counters of loops: sums that have closed forms, multiples and quotients, and
//! tests that ranges or a split can decide.
//!
//! An op of `arith` is folded at 64 bits once its operands are constants, and unrolling may make any
//! counter one. So no such op gets operands on which the width of `index` would show.

use super::{Generator, INTEGER_TYPES, MOST_LOOP_DEPTH, Scope};

impl Generator<'_> {
    pub(super) fn counter_statement(&mut self, scope: &mut Scope) {
        match self.below(12) {
            0..3 => self.branch(scope),
            3 | 4 => self.select_or_clamp(scope),
            5..8 => self.threshold(scope),
            8 => self.index_switch(scope),
            _ if scope.depth + 1 >= MOST_LOOP_DEPTH => self.select_or_clamp(scope),
            9 => self.sum_loop(scope),
            10 => self.grid(scope),
            _ => self.any_loop(scope),
        }
    }

    /// Returns an argument of the function that has the integer type `ty`.
    pub(super) fn argument(&mut self, scope: &Scope, ty: &str) -> String {
        match ty {
            "i8" => self.pick(&scope.bytes[..2]),
            "index" => self.pick(&scope.indices[..2]),
            _ => self.pick(&scope.numbers[..2]),
        }
    }

    /// Returns `value` multiplied or divided by a constant.
    pub(super) fn scale(&mut self, value: &str, ty: &str) -> String {
        let (op, flags) = self.pick(&[
            ("muli", "overflow<nsw>"),
            ("muli", ""),
            ("shli", "overflow<nsw>"),
            ("divsi", ""),
            ("divui", ""),
            ("floordivsi", ""),
            ("shrsi", ""),
            ("shrui", ""),
            ("remsi", ""),
            ("remui", ""),
        ]);
        let amount = if op.starts_with("sh") {
            self.constant(&[1, 2], ty)
        } else {
            self.constant(&[2, 3, 4, 7, -3], ty)
        };
        match op.strip_suffix("ui") {
            Some(stem) if ty == "index" => {
                self.define(format_args!("index.{stem}u {value}, {amount}"))
            }
            _ => self.define(format_args!("arith.{op} {value}, {amount} {flags} : {ty}")),
        }
    }

    /// Writes a choice by how the innermost counter, or a multiple or a quotient of it, compares with
    /// an invariant.
    fn threshold(&mut self, scope: &mut Scope) {
        let Some((mut value, ty)) = scope.counters.last().cloned() else {
            return self.select_or_clamp(scope);
        };
        if self.below(3) > 0 {
            value = self.scale(&value, ty);
        }
        let limit = if self.below(2) == 0 {
            self.argument(scope, ty)
        } else {
            self.constant(&[2, 0, 6, 25, 127, -1, -6, -128], ty)
        };
        let holds = self.comparison(&value, &limit, ty);
        let number = self.operand(&scope.numbers);
        self.define_number(
            scope,
            format_args!("arith.select {holds}, {number}, %x : i64"),
        );
    }

    /// Returns `value`, which has the type `from`, extended or truncated to the type `to`.
    pub(super) fn convert(&mut self, value: &str, from: &str, to: &str) -> String {
        let op = match (from, to) {
            _ if from == to => return value.into(),
            ("i8", "i64") => self.pick(&["arith.extsi", "arith.extsi", "arith.extui"]),
            ("i64", "i8") => "arith.trunci",
            ("i64", "index") if self.has_wide_constants => {
                let index = self.define(format_args!("arith.index_cast {value} : i64 to index"));
                return self.define(format_args!("arith.addi {index}, %n : index"));
            }
            _ => self.pick(&["arith.index_cast", "arith.index_cast", "index.castu"]),
        };
        self.define(format_args!("{op} {value} : {from} to {to}"))
    }

    /// Returns `sum` after one or two terms, each an invariant or a multiple of the innermost counter.
    pub(super) fn count(&mut self, scope: &Scope, sum: &str, ty: &str) -> String {
        let mut sum = sum.to_string();
        for _ in 0..1 + self.below(2) {
            let term = match scope.counters.last() {
                Some((counter, from)) if self.below(2) == 1 => self.convert(counter, from, ty),
                _ => self.argument(scope, ty),
            };
            let factor = self.constant(&[1, 3, -2], ty);
            let term = self.define(format_args!("arith.muli {term}, {factor} : {ty}"));
            let op = self.pick(&["addi", "subi"]);
            let flags = self.pick(&["", "", "overflow<nsw>"]);
            sum = self.define(format_args!("arith.{op} {sum}, {term} {flags} : {ty}"));
        }
        sum
    }

    /// Writes a loop that only counts, in a type that may be narrower or wider than its counter's.
    fn sum_loop(&mut self, scope: &mut Scope) {
        let ty = self.pick(&INTEGER_TYPES);
        let init = self.argument(scope, ty);
        let operands = self.loop_operands(scope);
        let counter = self.fresh_name();
        let sum = self.fresh_name();
        let range = self.scf_range(scope, &counter, &operands);
        let result = self.define(format_args!(
            "scf.for {range} iter_args({sum} = {init}) -> ({ty}) : {} {{",
            operands.ty
        ));
        let mut inner = scope.inner();
        inner.counters.push((counter, operands.ty));
        let next = self.count(&inner, &sum, ty);
        self.line(format_args!("scf.yield {next} : {ty}\n}}"));
        scope.numbers.push(self.widen(&result, ty));
    }
}
