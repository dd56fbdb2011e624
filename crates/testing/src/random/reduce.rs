//! Removes ops from a program for as long as the program still fails.

use hir_core::traits::Terminator;
use hir_core::{Context, Ir, Module, Op};

use super::checks::parse;

/// Erases `op`, after replacing each of its used results with another value of the same type: the
/// last such operand of `op`, or else the first such argument of the function.
///
/// Returns `false`, and changes nothing, if a used result has no such replacement.
fn bypass(ir: &mut Ir, op: Op) -> bool {
    let mut replacements = Vec::new();
    for result in op.results(ir).filter(|result| result.is_used(ir)) {
        let arguments = ir.root().region(ir, 0).arguments(ir);
        let mut candidates = op.operands(ir).rev().chain(arguments);
        let Some(replacement) = candidates.find(|&candidate| {
            candidate.ty(ir) == result.ty(ir) && candidate.defining_op(ir) != Some(op)
        }) else {
            return false;
        };
        replacements.push((result, replacement));
    }

    for (result, replacement) in replacements {
        result.replace_uses(ir, replacement);
    }
    op.erase(ir);
    true
}

/// Returns the `Ir` of the last function, which is the one that was generated.
fn main_function(module: &mut Module) -> &mut Ir {
    module
        .children_mut()
        .last()
        .expect("a random program has a function")
}

struct Reducer<'a> {
    context: &'a Context,
    /// The smallest failing program so far.
    module: Module,
    /// Whether the text of a program still shows the failure.
    fails: &'a dyn Fn(&str) -> bool,
}

impl Reducer<'_> {
    /// Applies `edit` to a copy, and keeps the copy if it is valid and fails. Returns whether it
    /// was kept.
    fn try_edit(&mut self, edit: impl FnOnce(&mut Module) -> bool) -> bool {
        let mut copy = self.module.clone();
        if !edit(&mut copy) {
            return false;
        }
        let text = copy.to_string();
        if parse(self.context, &text).is_err() || !(self.fails)(&text) {
            return false;
        }
        self.module = copy;
        true
    }

    /// Tries to remove each op of the main function, and then each other symbol. Returns whether
    /// any was removed.
    fn sweep(&mut self) -> bool {
        let mut other_symbols: Vec<_> = self.module.body().ops(&self.module).collect();
        // The last symbol is the main function, which must stay.
        other_symbols.pop();
        let ir = main_function(&mut self.module);
        // The walk starts with the main function itself, which is skipped.
        let ops: Vec<_> = ir
            .root()
            .walk(ir)
            .skip(1)
            .filter(|op| !op.has::<Terminator>(ir))
            .collect();

        let mut has_shrunk = false;
        for &op in ops.iter().rev() {
            has_shrunk |= self.try_edit(|copy| {
                let ir = main_function(copy);
                bypass(ir, ir.counterpart(op))
            });
        }
        for symbol in other_symbols {
            has_shrunk |= self.try_edit(|copy| {
                let symbol = copy.counterpart(symbol);
                bypass(copy, symbol)
            });
        }
        has_shrunk
    }
}

/// Returns a smaller program for which `fails` holds, or else `program` itself.
pub(super) fn reduce(context: &Context, program: String, fails: &dyn Fn(&str) -> bool) -> String {
    let Ok(module) = parse(context, &program) else {
        return program;
    };
    let mut reducer = Reducer {
        context,
        module,
        fails,
    };
    while reducer.sweep() {}

    let reduced = reducer.module.to_string();
    if fails(&reduced) { reduced } else { program }
}
