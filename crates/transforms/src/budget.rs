//! How much a function may grow.

use hir_core::{Ir, Op};
use hir_pass::PassContext;

/// The ops that transformations may still add to a function by copying.
///
/// All the passes of a pipeline share it: three parts at each of 64 levels must not mean 3^64 loops.
#[derive(Clone, Copy, Debug)]
pub struct Budget(usize);

/// Why code was not copied.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the function has grown as much as it may")]
pub struct OverBudget;

impl Budget {
    /// A function may grow by half its ops, and this many more.
    pub const ALLOWANCE: usize = 512;

    /// The budget of the function that a pass is working on, which starts when it is first asked for.
    pub fn of<'a>(context: &'a mut PassContext<'_>, ir: &Ir) -> &'a mut Self {
        context.state(|| Self(Self::ALLOWANCE + ir.op_count() / 2))
    }

    /// What `copies` of `op` would cost, if that is left. It takes no longer than the budget is large.
    pub fn price(self, ir: &Ir, op: Op, copies: usize) -> Result<usize, OverBudget> {
        let size = op.walk(ir).take(self.0 / copies.max(1) + 1).count();
        size.checked_mul(copies)
            .filter(|&price| price <= self.0)
            .ok_or(OverBudget)
    }

    /// Takes a price that it has given.
    pub fn pay(&mut self, price: usize) {
        self.0 = self.0.saturating_sub(price);
    }

    /// Takes the price of `copies` of `op`, if that is left.
    pub fn spend(&mut self, ir: &Ir, op: Op, copies: usize) -> Result<(), OverBudget> {
        self.price(ir, op, copies).map(|price| self.pay(price))
    }
}
