//! Random programs that are made of what `--canonicalize` looks for: chains of casts, views and
//! digits, selects, nested conditionals, scopes, and loops that run once.
//!
//! Each shape comes with near misses, which a pattern must leave alone.

mod flow;
mod numbers;
mod views;

use hir_core::Context;

use super::{Generator, MOST_BRANCH_DEPTH, PRELUDE, Scope};

impl Generator<'_> {
    /// Writes up to `most` statements that invite a cleanup, among a few ordinary ones.
    fn bait(&mut self, scope: &mut Scope, most: usize) {
        for _ in 0..self.below(most + 1) {
            match self.below(12) {
                0..4 => self.number_bait(scope),
                4..7 => self.view_bait(scope),
                7..11 if scope.depth < MOST_BRANCH_DEPTH - 1 => self.flow_bait(scope),
                11 => self.store(scope),
                _ => self.notify(scope),
            }
        }
    }

    /// Passes a number to an external function, which shows that this point was reached.
    fn notify(&mut self, scope: &Scope) {
        let number = self.operand(&scope.numbers);
        self.line(format_args!("func.call @notify({number}) : (i64) -> ()"));
    }

    /// Shows `value` to an external function, and adds it to `scope` as an `i64`. A digest alone
    /// would be poison as soon as one of its numbers is.
    fn reveal(&mut self, scope: &mut Scope, value: &str, ty: &str) {
        let number = match ty {
            "i64" => value.to_owned(),
            "index" => self.define(format_args!("arith.index_cast {value} : index to i64")),
            _ => self.define(format_args!("arith.extsi {value} : {ty} to i64")),
        };
        self.line(format_args!("func.call @notify({number}) : (i64) -> ()"));
        scope.numbers.push(number);
    }
}

/// Returns the program that `choices` stand for: a function `@main` that is made of the shapes which
/// `--canonicalize` simplifies.
pub fn random_cleanup_program(context: &Context, choices: &[u8]) -> String {
    let mut generator = Generator::new(context, choices);
    generator.text.push_str(PRELUDE);
    generator.main_signature();
    let mut scope = Scope::of_main();
    for _ in 0..3 {
        generator.bait(&mut scope, 4);
    }
    let result = generator.operand(&scope.numbers);
    generator.line(format_args!("return {result} : i64\n}}"));
    generator.text
}
