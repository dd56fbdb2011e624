//! The patterns of `--canonicalize` that need more than the interfaces of loops and conditionals.

mod conditional;
mod forall;
mod parallel;
mod scope;
mod while_loop;

use hir_core::prelude::*;
use hir_core::rewrite::Canonicalize;

use crate::{ExecuteRegion, Forall, If, IndexSwitch, Parallel, While};

/// Implements `Canonicalize` for the op of each row, which tries the row's patterns in order.
macro_rules! patterns {
    ($($name:ident: $($pattern:path),*;)*) => {$(
        impl Canonicalize for $name {
            fn canonicalize(self, ir: &mut Ir) -> bool {
                erase_if_empty(ir, *self) || may_restructure(ir, *self) && ($($pattern(ir, self))||*)
            }
        }
    )*};
}

patterns! {
    If: conditional::merge_nested, conditional::align_with_neighbour,
        scope::merge_equal_results;
    IndexSwitch: scope::merge_equal_results;
    ExecuteRegion: scope::forward_results, scope::merge_equal_results, scope::inline_blocks;
    While: while_loop::propagate_comparison, while_loop::move_conditional_down;
    Parallel: parallel::drop_single_trips, parallel::merge_nested;
    Forall: forall::fold_constant_ranges, forall::drop_idle_shared,
        parallel::drop_single_trips_of_forall;
}

/// Erases a parallel loop that does nothing and gives nothing. Its terminator stands for its
/// reductions or its updates, and so keeps the loop from being found dead.
fn erase_if_empty(ir: &mut Ir, op: Op) -> bool {
    let is_empty = (op.is::<Parallel>(ir) || op.is::<Forall>(ir))
        && op.results(ir).is_empty()
        && op.region(ir, 0).walk(ir).nth(1).is_none();
    if is_empty {
        op.erase(ir);
    }
    is_empty
}

/// Whether the ops around `op` run in order, and no affine map needs `op` to stay as it is.
fn may_restructure(ir: &Ir, op: Op) -> bool {
    op.parent_region(ir)
        .is_some_and(|region| !region.is_graph(ir))
        && op.enclosing_symbol(ir).is_none()
}

/// Returns the only op of `region` beside its terminator, if that is a `T`.
fn only_op<T: OpKind>(ir: &Ir, region: Region) -> Option<T> {
    let first = region.only_block(ir)?.first_op(ir)?;
    if first.next(ir)?.next(ir).is_some() {
        return None;
    }
    first.cast(ir)
}

/// Whether `region` has no op but its terminator.
fn is_idle(ir: &Ir, region: Region) -> bool {
    region.ops(ir).nth(1).is_none()
}
