//! Finds convergent code, which may not be copied under a new condition.
//!
//! All the threads of a group must meet at the same barrier. They no longer do if a loop that holds
//! a barrier is copied, and a condition that differs between threads picks the copy.

use hir_core::interfaces::{Call, has_llvm_flag};
use hir_core::{ArenaId, HandleSet, Ir, Op};

use crate::CallEffects;
use crate::calls::{CallGraph, gather};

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

impl Convergence {
    /// Finds the functions that are marked convergent or hold a convergent op or call, and then
    /// their transitive callers.
    pub(crate) fn new(graph: &CallGraph<'_>) -> Self {
        let holds_convergent_op =
            |ir: &Ir| ir.may_hold_convergent() && ir.all_ops().any(|op| op.is_convergent(ir));
        let is_convergent = |ir: &&Ir| {
            let mut calls = graph.calls_in(ir).iter();
            is_marked_convergent(ir, ir.root())
                || holds_convergent_op(ir)
                || calls.any(|&(call, _)| is_marked_convergent(ir, *call))
        };
        let mut pending = gather(&graph.arenas, |share| {
            share.iter().copied().filter(is_convergent).collect()
        });
        for site in &graph.unresolved {
            if is_marked_convergent(site.caller, *site.call) {
                pending.push(site.caller);
            }
        }
        // An unresolved call may reach any convergent function.
        if !pending.is_empty() {
            pending.extend(graph.unresolved.iter().map(|site| site.caller));
        }

        let mut functions = HandleSet::default();
        while let Some(ir) = pending.pop() {
            if functions.insert(ir.id()) {
                pending.extend(graph.calls_of(ir).iter().map(|site| site.caller));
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
