//! Which code may not be copied under a new condition.
//!
//! All the threads of a group must meet at the same barrier. If a loop that holds one is copied, and a condition that
//! differs between threads picks the copy, they no longer do.

use hir_core::attr::Unit;
use hir_core::interfaces::Call;
use hir_core::{ArenaId, Attr, HandleSet, Ir, Name, Op};

use crate::CallEffects;
use crate::calls::CallGraph;

/// LLVM's attributes for a function or a call that may not be copied.
const MARKS: [&str; 2] = ["convergent", "noduplicate"];

#[derive(Default)]
pub(crate) struct Convergence {
    /// The functions that are marked, hold a convergent op, or call one of these.
    functions: HandleSet<ArenaId>,
}

/// Whether a function or a call has one of LLVM's attributes for code that may not be copied.
pub fn is_marked_convergent(ir: &Ir, op: Op) -> bool {
    op.attributes(ir).iter().any(|&(name, value)| {
        let name = name.text();
        let name = name.strip_prefix("llvm.").unwrap_or(&name);
        let lists_mark = |item: &Attr| {
            item.to::<Name>()
                .is_some_and(|item| MARKS.iter().any(|mark| item == *mark))
        };
        match name {
            "passthrough" => value
                .to::<&[Attr]>()
                .is_some_and(|items| items.iter().any(lists_mark)),
            _ => {
                MARKS.contains(&name) && (value.to::<Unit>().is_some() || value.to() == Some(true))
            }
        }
    })
}

impl Convergence {
    pub(crate) fn new(graph: &CallGraph<'_>) -> Self {
        let holds_one =
            |ir: &Ir| ir.may_hold_convergent() && ir.all_ops().any(|op| op.is_convergent(ir));
        let mut pending: Vec<_> = graph
            .arenas
            .iter()
            .copied()
            .filter(|ir| is_marked_convergent(ir, ir.root()) || holds_one(ir))
            .collect();
        let calls = graph.sites.values().flatten().chain(&graph.unresolved);
        pending.extend(
            calls
                .filter(|(ir, call)| is_marked_convergent(ir, **call))
                .map(|(ir, _)| ir),
        );
        if !pending.is_empty() {
            pending.extend(graph.unresolved.iter().map(|(ir, _)| ir));
        }
        let mut functions = HandleSet::default();
        while let Some(ir) = pending.pop() {
            if functions.insert(ir.id()) {
                pending.extend(
                    graph
                        .sites
                        .get(&ir.id())
                        .into_iter()
                        .flatten()
                        .map(|(caller, _)| caller),
                );
            }
        }
        Self { functions }
    }
}

/// An op at or inside `top` that may not be copied under a new condition, as a GPU barrier may not.
///
/// Without `calls`, what a call runs is not looked at.
pub fn find_convergent(ir: &Ir, top: Op, calls: Option<&CallEffects>) -> Option<Op> {
    let own = if ir.may_hold_convergent() {
        top.walk(ir).find(|op| op.is_convergent(ir))
    } else {
        None
    };
    own.or_else(|| find_convergent_call(ir, top, calls?).map(|call| *call))
}

/// A call at or inside `top` that is [marked](is_marked_convergent), or may run code that is marked or convergent.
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
