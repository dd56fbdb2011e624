//! Finds the private functions that have a body, with their calls.
//!
//! An *arena* is the `Ir` of one function or module.

use hir_core::interfaces::{Call, EarlyExit};
use hir_core::traits::ReturnLike;
use hir_core::{ArenaId, Ir, Op, Visibility};

use crate::CallEffects;
use crate::calls::{Coverage, OtherReferences, has_body};

/// A private function that has a body, and that is called.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PrivateFunction {
    /// The function's arena.
    pub id: ArenaId,
    /// The direct calls of the function, each after the arena that holds it.
    pub calls: Vec<(ArenaId, Call)>,
    /// Whether nothing but those calls refers to the function, and some other function makes one.
    pub is_closed: bool,
}

/// The private functions of a module.
pub struct PrivateFunctions {
    /// The functions, each before those that it calls, except along a cycle.
    pub callers_first: Vec<PrivateFunction>,
    /// Holds the symbol tables, and no summaries.
    tables: CallEffects,
}

impl PrivateFunctions {
    /// Finds the functions in `module` and in the modules inside it.
    pub fn new(module: &Ir) -> Self {
        Self::among(Coverage::Module(module))
    }

    /// Finds the functions of `table`. It sees neither the functions of the tables inside it, nor
    /// the references that those tables hold.
    pub fn of_table(table: &Ir) -> Self {
        Self::among(Coverage::Table(table))
    }

    fn among(coverage: Coverage<'_>) -> Self {
        let (tables, graph) = CallEffects::with_graph(coverage);
        let mut private = graph
            .called
            .iter()
            .filter(|ir| ir.root().visibility(ir) == Visibility::Private && has_body(ir))
            .peekable();
        let mut callers_first = Vec::new();
        if private.peek().is_some() {
            let referenced = OtherReferences::of(&graph);
            for ir in private {
                let sites = graph.calls_of(ir).iter();
                let is_called_by_others = sites.clone().any(|site| site.caller.id() != ir.id());
                callers_first.push(PrivateFunction {
                    id: ir.id(),
                    calls: sites.map(|site| (site.caller.id(), site.call)).collect(),
                    is_closed: is_called_by_others && !referenced.contains(ir),
                });
            }
        }
        Self {
            callers_first,
            tables,
        }
    }

    /// Returns the arena of the function that `call` calls, if that is known.
    pub fn callee(&self, ir: &Ir, call: Call) -> Option<ArenaId> {
        self.tables.callee(ir, call)
    }
}

/// Returns the ops whose operands the function `ir` returns, unless some other op may return too.
pub fn returns(ir: &Ir) -> Option<Vec<Op>> {
    let function = ir.root();
    let mut found = Vec::new();
    for op in function.walk(ir).skip(1) {
        let ends_body = op.parent(ir) == Some(function) && op.next(ir).is_none();
        if let Some(exit) = op.interface::<EarlyExit>(ir) {
            if exit.target(ir) == Some(function) {
                found.push(op);
            }
        } else if ends_body && op.has::<ReturnLike>(ir) {
            found.push(op);
        } else if op.may_leave_region(ir) || may_hide_return(ir, op) {
            return None;
        }
    }
    Some(found)
}

/// Whether `op` ends a block of the function `ir`, and may return although it does not say so. A
/// terminator like `unreachable` does not.
pub fn may_hide_return(ir: &Ir, op: Op) -> bool {
    let ends_body = op.next(ir).is_none() && op.parent(ir) == Some(ir.root());
    if !ends_body || op.has::<ReturnLike>(ir) {
        return false;
    }
    let is_dead_end = op.operands(ir).is_empty() && op.may_be_undefined(ir);
    !op.is_registered(ir) || op.successors(ir).is_empty() && !is_dead_end
}
