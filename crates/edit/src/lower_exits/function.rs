//! Removes the early returns from a function, by passing their values to the return that follows.

use hir_core::interfaces::EarlyExit;
use hir_core::traits::ReturnLike;
use hir_core::{Ir, Op};

use super::CannotLower;
use crate::funnel::{self, Delivery};

/// Removes the exits from `function`, after those in all its loops have been removed.
///
/// # Errors
///
/// If a builder is missing, or an exit is in a block that does not end by returning.
pub fn lower_function_exits(ir: &mut Ir, function: Op) -> Result<(), CannotLower> {
    let exits = function.exits(ir);
    if exits.is_empty() {
        return Ok(());
    }
    funnel::check(ir, function, &exits)?;
    let body = function.region(ir, 0);
    let block_of =
        |ir: &Ir, exit: &EarlyExit| exit.ancestor_in(ir, body).and_then(|op| op.block(ir));
    let mut groups = Vec::new();
    for group in exits.chunk_by(|first, second| block_of(ir, first) == block_of(ir, second)) {
        let block = block_of(ir, &group[0]);
        match block.and_then(|block| block.last_op(ir)) {
            Some(last) if last.has::<ReturnLike>(ir) => groups.push((last, group)),
            _ => {
                return Err(CannotLower::Unsupported(
                    "an exit is in a block that does not end by returning",
                ));
            }
        }
    }
    for (last, group) in groups {
        let deliveries = Delivery::of_each(ir, group);
        if let Some(block) = last.block(ir) {
            let merged = funnel::funnel(ir, block, 0, deliveries);
            last.splice_operands(ir, 0..merged.len(), &merged);
        }
    }
    Ok(())
}
