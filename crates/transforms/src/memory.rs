//! The passes that remove accesses to memory, and buffers.

mod dead_stores;
mod mem2reg;
mod unread;

use hir_analysis::allocated_buffer;
use hir_core::traits::NoMemoryEffect;
use hir_core::{Ir, Op};

pub use dead_stores::DeadStoreElimination;
pub use mem2reg::Mem2Reg;
pub(crate) use unread::erase_unread_buffer;

/// Returns the ops of `ir` that do nothing but allocate a buffer, in the order of the text.
fn allocations(ir: &Ir) -> Vec<Op> {
    let allocates = |&op: &Op| !op.has::<NoMemoryEffect>(ir) && allocated_buffer(ir, op).is_some();
    // Many functions allocate nothing, which the table of ops shows sooner than a walk.
    if !ir.all_ops().any(|op| allocates(&op)) {
        return Vec::new();
    }
    ir.root().walk(ir).filter(allocates).collect()
}
