//! Limits how much a function may grow.

use hir_core::{Ir, Op};
use hir_pass::PassContext;

/// A function may grow by half its ops, and by this many ops more.
const ALLOWANCE: usize = 512;

/// The number of ops that transformations may still add to a function by copying.
///
/// All the passes of a pipeline share one budget, so that growth does not compound: splitting each
/// of 64 nested loops in three must not make 3^64 loops.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    remaining: usize,
}

/// The error for a copy that would exceed the [`Budget`].
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the function has grown as much as it may")]
pub struct OverBudget;

impl Budget {
    /// Returns the budget of the function that a pass is working on.
    ///
    /// The first call sets the budget to half the ops that the function then has, plus a fixed
    /// allowance.
    pub fn of<'a>(context: &'a mut PassContext<'_>, ir: &Ir) -> &'a mut Self {
        context.state(|| Self {
            remaining: ALLOWANCE + ir.op_count() / 2,
        })
    }

    /// Returns the number of ops in `copies` copies of `op`. Counting stops at the budget, so a
    /// large op takes no longer.
    ///
    /// # Errors
    ///
    /// Fails if the copies would exceed the budget.
    pub fn price(self, ir: &Ir, op: Op, copies: usize) -> Result<usize, OverBudget> {
        let affordable_size = self.remaining / copies.max(1);
        let size = op.walk(ir).take(affordable_size + 1).count();
        self.price_of_size(size, copies)
    }

    /// Like [`price`](Self::price), for an op that is known to have `size` ops.
    pub(crate) fn price_of_size(self, size: usize, copies: usize) -> Result<usize, OverBudget> {
        match size.checked_mul(copies) {
            Some(price) if price <= self.remaining => Ok(price),
            _ => Err(OverBudget),
        }
    }

    /// Deducts a price that [`price`](Self::price) returned.
    pub fn pay(&mut self, price: usize) {
        self.remaining = self.remaining.saturating_sub(price);
    }

    /// Deducts the price of `copies` copies of `op`.
    ///
    /// # Errors
    ///
    /// Fails, and deducts nothing, if the copies would exceed the budget.
    pub fn spend(&mut self, ir: &Ir, op: Op, copies: usize) -> Result<(), OverBudget> {
        let price = self.price(ir, op, copies)?;
        self.pay(price);
        Ok(())
    }
}
