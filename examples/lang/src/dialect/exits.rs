//! `break`, `continue` and `return`, each of which ends a block of a `lang.if`.

use hir_core::prelude::*;

/// Ends a loop, and gives it its results. The nearest loop has `depth` 0.
#[op(
    name = "lang.break",
    traits(Terminator),
    implements(EarlyExitOpInterface),
    format = "$depth attr-dict ($values^ `:` type($values))?"
)]
pub struct Break {
    depth: Property<i64>,
    values: Variadic<Operand>,
}

impl EarlyExitOpInterface for Break {
    fn target(self, ir: &Ir) -> Option<Op> {
        loop_at(ir, *self, self.depth(ir))
    }

    fn exit_kind(self, _: &Ir) -> ExitKind {
        ExitKind::Leave
    }

    fn set_target(self, ir: &mut Ir, target: Op) {
        self.set_depth(ir, depth_of(ir, *self, target));
    }
}

/// Starts the next iteration of a loop, with the given values. The nearest loop has `depth` 0.
#[op(
    name = "lang.continue",
    traits(Terminator),
    implements(EarlyExitOpInterface),
    format = "$depth attr-dict ($values^ `:` type($values))?"
)]
pub struct Continue {
    depth: Property<i64>,
    values: Variadic<Operand>,
}

impl EarlyExitOpInterface for Continue {
    fn target(self, ir: &Ir) -> Option<Op> {
        loop_at(ir, *self, self.depth(ir))
    }

    fn exit_kind(self, _: &Ir) -> ExitKind {
        ExitKind::Continue
    }

    fn set_target(self, ir: &mut Ir, target: Op) {
        self.set_depth(ir, depth_of(ir, *self, target));
    }
}

/// Ends the function, and gives it its results.
#[op(
    name = "lang.return",
    traits(Terminator),
    implements(EarlyExitOpInterface),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Return {
    values: Variadic<Operand>,
}

impl EarlyExitOpInterface for Return {
    fn target(self, ir: &Ir) -> Option<Op> {
        self.ancestors(ir)
            .find(|op| op.interface::<Function>(ir).is_some())
    }

    fn exit_kind(self, _: &Ir) -> ExitKind {
        ExitKind::Leave
    }
}

/// Returns the loops around `exit`, nearest first.
fn loops_around(ir: &Ir, exit: Op) -> impl Iterator<Item = Op> {
    exit.ancestors(ir)
        .filter(|op| op.interface::<Loop>(ir).is_some())
}

fn loop_at(ir: &Ir, exit: Op, depth: i64) -> Option<Op> {
    loops_around(ir, exit).nth(usize::try_from(depth).ok()?)
}

/// Counts the loops between `exit` and `target`.
fn depth_of(ir: &Ir, exit: Op, target: Op) -> i64 {
    loops_around(ir, exit)
        .take_while(|&op| op != target)
        .count() as i64
}
