//! Finds convergent code, which may not be copied under a new condition.
//!
//! All the threads of a group must meet at the same barrier. They no longer do if a loop that holds
//! a barrier is copied, and a condition that differs between threads picks the copy.

use hir_core::interfaces::{Call, has_llvm_flag};
use hir_core::{ArenaId, HandleSet, Ir, Op};

use crate::CallEffects;
use crate::calls::CallGraph;

/// LLVM's attributes for a function or a call that may not be copied.
const MARKS: [&str; 2] = ["convergent", "noduplicate"];

#[derive(Default)]
pub(crate) struct Convergence {
    /// The functions that are marked, hold a convergent op, or call such a function.
    functions: HandleSet<ArenaId>,
}

/// Whether a function or a call has one of LLVM's attributes for code that may not be copied.
pub fn is_marked_convergent(ir: &Ir, op: Op) -> bool {
    MARKS
        .iter()
        .any(|mark| has_llvm_flag(op.attributes(ir), mark))
}

/// Whether the root of `ir` is marked convergent, or holds a convergent op.
pub(crate) fn is_convergent_itself(ir: &Ir) -> bool {
    is_marked_convergent(ir, ir.root())
        || (ir.may_hold_convergent() && ir.all_ops().any(|op| op.is_convergent(ir)))
}

impl Convergence {
    /// Finds the transitive callers of the functions that are convergent by themselves.
    pub(crate) fn new(graph: &CallGraph<'_>) -> Self {
        let mut pending = graph.convergent.clone();
        // An unresolved call may reach any convergent function.
        if !pending.is_empty() {
            pending.extend(graph.unresolved.iter().map(|site| site.caller.id()));
        }

        let mut functions = HandleSet::default();
        while let Some(function) = pending.pop() {
            if functions.insert(function)
                && let Some(sites) = graph.sites.get(&function)
            {
                pending.extend(sites.iter().map(|site| site.caller.id()));
            }
        }
        Self { functions }
    }
}

/// Returns an op at or inside `top` that may not be copied under a new condition, such as a GPU
/// barrier.
///
/// Without `calls`, the code that a call runs is not looked at.
pub fn find_convergent(ir: &Ir, top: Op, calls: Option<&CallEffects>) -> Option<Op> {
    if ir.may_hold_convergent()
        && let Some(op) = top.walk(ir).find(|op| op.is_convergent(ir))
    {
        return Some(op);
    }
    find_convergent_call(ir, top, calls?).map(|call| *call)
}

/// Returns a call at or inside `top` that is [marked](is_marked_convergent), or that may run marked
/// or convergent code.
pub fn find_convergent_call(ir: &Ir, top: Op, calls: &CallEffects) -> Option<Call> {
    let functions = &calls.convergence.functions;
    if functions.is_empty() {
        return None;
    }
    let is_convergent = |call: &Call| {
        is_marked_convergent(ir, **call)
            || calls
                .callee(ir, *call)
                .is_none_or(|id| functions.contains(&id))
    };
    top.walk(ir)
        .filter_map(|op| op.interface(ir))
        .find(is_convergent)
}
