//! The passes that remove accesses to memory, and buffers.

mod dead_stores;
mod mem2reg;
mod unread;

pub use dead_stores::DeadStoreElimination;
pub use mem2reg::Mem2Reg;
pub(crate) use unread::erase_unread_buffer;
