//! The parallel loops of a random program, none of which has a race.

use super::{Generator, MEMREF, Scope};

#[derive(Clone, Copy)]
enum GridForm {
    ScfParallel,
    AffineParallel,
    Forall,
}

impl Generator<'_> {
    pub(super) fn parallel_loop(&mut self, scope: &mut Scope) {
        let start = self.operand_or_constant(scope, "index");
        let bound = self.operand_or_constant(scope, "index");
        let step = self.constant(&[1, 2], "index");
        let init = self.operand(&scope.numbers);
        let counter = self.fresh_name();
        let mut inner = scope.inner_without_loops();
        self.define_number(scope, format_args!(
            "scf.parallel ({counter}) = ({start}) to ({bound}) step ({step}) init ({init}) -> i64 {{"
        ));
        self.add_counter(&mut inner, &counter, "index");
        // The body stores nothing, so that the loop has no race.
        for _ in 0..self.below(4) {
            match self.below(4) {
                0 => self.arithmetic(&mut inner),
                2 => self.select_or_clamp(&mut inner),
                _ => self.load(&mut inner),
            }
        }
        let yielded = self.digest(&inner, scope.numbers.len() - 1);
        self.reduce(&yielded);
    }

    /// Writes a parallel loop with two induction variables, whose iterations really are
    /// independent.
    pub(super) fn grid(&mut self, scope: &mut Scope) {
        let form = self.pick(&[
            GridForm::ScfParallel,
            GridForm::AffineParallel,
            GridForm::Forall,
        ]);
        let row = self.fresh_name();
        let column = self.fresh_name();
        let start = self.operand_or_constant(scope, "index");
        let bound = self.operand_or_constant(scope, "index");
        let init = self.operand(&scope.numbers);
        let low = self.constant(&[0, 1], "index");
        let high = self.constant(&[4, 3, 1, 0], "index");
        let step = self.constant(&[1, 2], "index");

        let counters = format!("({row}, {column})");
        let first = scope.numbers.len() - 1;
        let mut inner = scope.clone();
        match form {
            GridForm::ScfParallel => {
                let range = format!("({low}, {start}) to ({high}, {bound}) step ({step}, {step})");
                let op = format!("scf.parallel {counters} = {range} init ({init}) -> i64 {{");
                self.define_number(scope, op);
            }
            GridForm::AffineParallel => {
                let end = self.operand(&scope.dimensions);
                let stride = self.pick(&[1, 2]);
                let range = format!("(0, 1) to (3, min({end}, 9)) step (1, {stride})");
                let op =
                    format!("affine.parallel {counters} = {range} reduce (\"addi\") -> i64 {{");
                self.define_number(scope, op);
            }
            GridForm::Forall => {
                let range = format!("({low}, 0) to ({high}, {high}) step ({step}, 1)");
                self.line(format_args!("scf.forall {counters} = {range} {{"));
            }
        }

        for counter in [&row, &column] {
            self.add_counter(&mut inner, counter, "index");
            self.select_or_clamp(&mut inner);
            self.arithmetic(&mut inner);
        }
        let yielded = self.digest(&inner, first);
        match form {
            GridForm::ScfParallel => self.reduce(&yielded),
            GridForm::AffineParallel => self.line(format_args!("affine.yield {yielded} : i64\n}}")),
            GridForm::Forall => {
                let width = self.constant(&[4], "index");
                let offset = self.define(format_args!("arith.muli {row}, {width} : index"));
                let index = self.define(format_args!("arith.addi {offset}, {column} : index"));
                self.line(format_args!(
                    "memref.store {yielded}, %a[{index}] : {MEMREF}\n}}"
                ));
            }
        }
    }

    /// Ends an `scf.parallel` with a sum.
    fn reduce(&mut self, yielded: &str) {
        let left = self.fresh_name();
        let right = self.fresh_name();
        self.line(format_args!(
            "scf.reduce({yielded} : i64) {{\n^bb0({left}: i64, {right}: i64):"
        ));
        let sum = self.define(format_args!("arith.addi {left}, {right} : i64"));
        self.line(format_args!("scf.reduce.return {sum} : i64\n}}\n}}"));
    }
}
