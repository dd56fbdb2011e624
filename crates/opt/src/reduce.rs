//! Shrinks a module for as long as it stays interesting, which mostly means that it shows a bug.
//!
//! This is delta debugging. Each [`Edit`] is tried on a run of ops at once: first on all, then on
//! halves, and so down to single ops. A candidate is tested only if it is smaller and verifies, so
//! an edit need not know the rules of any dialect, and the search ends.

mod edits;
mod flag;
mod signature;

use std::ops::Range;

use hir_core::interfaces::Function;
use hir_core::limits::recurse;
use hir_core::{Ir, Module, Op};

use edits::Edit;
pub(crate) use flag::{run, silence_panics_of_passes};

/// How large a module is. The fields are compared in order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    /// The ops that are not constants.
    computations: usize,
    ops: usize,
    /// The arguments of functions, and the attributes that ops do not declare.
    details: usize,
}

impl Size {
    fn of(module: &Module) -> Self {
        let mut size = Self::default();
        for ir in module.arenas() {
            if let Some(function) = ir.root().interface::<Function>(ir) {
                size.details += function.signature(ir).inputs.len();
            }
            for op in ir.root().walk(ir) {
                size.ops += 1;
                size.computations += usize::from(!edits::is_constant(ir, op));
                size.details += op.attributes(ir).len();
            }
        }
        size
    }
}

/// Applies `edit` to the ops of `ir` whose numbers are in `chosen`, and returns the number after
/// that of its last op. The ops are numbered from `first`, and those of nested arenas come last.
///
/// Ops are edited from last to first, so that uses go before their definitions, and an edit never
/// erases an op that still waits for its turn.
fn apply(ir: &mut Ir, edit: Edit, chosen: &Range<usize>, first: usize) -> usize {
    let ops: Vec<Op> = ir.root().walk(ir).collect();
    let mut next = first + ops.len();
    for child in ir.children_mut() {
        next = recurse(|| apply(child, edit, chosen, next));
    }
    for (position, &op) in ops.iter().enumerate().rev() {
        if chosen.contains(&(first + position)) && op.is_live(ir) {
            edit.apply(ir, op);
        }
    }
    next
}

struct Reducer<'a> {
    /// The smallest interesting module so far.
    module: Module,
    size: Size,
    is_interesting: &'a mut dyn FnMut(&str) -> bool,
}

impl Reducer<'_> {
    /// Edits a copy, and keeps it if it is smaller, valid and interesting.
    fn try_edit(&mut self, edit: Edit, chosen: &Range<usize>) {
        let mut copy = self.module.clone();
        apply(&mut copy, edit, chosen, 0);
        let size = Size::of(&copy);
        if size < self.size && copy.verify().is_ok() && (self.is_interesting)(&copy.to_string()) {
            self.module = copy;
            self.size = size;
        }
    }

    /// Tries each edit on each run of `length` ops, from the last run to the first.
    fn sweep(&mut self, length: usize) {
        for edit in Edit::ALL {
            let mut end = self.size.ops;
            while end > 0 {
                let start = end.saturating_sub(length);
                self.try_edit(edit, &(start..end));
                end = start.min(self.size.ops);
            }
        }
    }

    /// Sweeps with ever shorter runs.
    fn round(&mut self) {
        let mut length = self.size.ops;
        while length > 0 {
            self.sweep(length);
            length = length.min(self.size.ops) / 2;
        }
    }
}

/// Returns the smallest valid module that it can make from `module` and whose text
/// `is_interesting`, or else `module` itself. It does not preserve what the module computes.
///
/// ```
/// use hir_core::Module;
///
/// let text = "func.func private @kept()\nfunc.func private @other()";
/// let module = Module::parse(&hir_opt::context(&[]), text)?;
/// let reduced = hir_opt::reduce(module, &mut |text| text.contains("@kept"));
/// assert!(!reduced.to_string().contains("@other"));
/// # Ok::<(), hir_core::Error>(())
/// ```
pub fn reduce(module: Module, is_interesting: &mut dyn FnMut(&str) -> bool) -> Module {
    let mut reducer = Reducer {
        size: Size::of(&module),
        module,
        is_interesting,
    };
    loop {
        let before = reducer.size;
        reducer.round();
        if reducer.size == before {
            return reducer.module;
        }
    }
}
