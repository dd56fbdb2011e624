//! `--mem2reg`: turns the cells of small local buffers into values.
//!
//! ```text
//! p = alloca; store a, p; if c { store b, p }; use (load p)   =>   use (if c { b } else { a })
//! ```
//!
//! [`plan`] finds the ops and blocks at which the values of each cell merge. [`rename`] then
//! rewrites all cells in one walk, so that each loop, conditional and block is edited once.

mod fuel;
mod merges;
mod plan;
mod rename;

use hir_analysis::Cells;
use hir_core::traits::StackAllocation;
use hir_core::{Ir, Result};
use hir_pass::{Pass, PassContext};
use plan::Plan;

/// How many levels of buffers that hold buffers are promoted.
const MOST_ROUNDS: usize = 4;

hir_pass::define! {
    /// Replaces the loads and stores of a local variable with values, through branches, loops and
    /// conditionals.
    pub struct Mem2Reg = "mem2reg" {
        /// The most elements in a buffer. Each access to one must have constant indices.
        max_elements: u64 = 1,
        /// Promote buffers on the heap too.
        heap: bool = false,
        /// Accepted as in mlir-opt. Blocks are never simplified.
        region_simplify: bool = true,
    }
}

impl Pass for Mem2Reg {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            let plan = self.plan(ir, context);
            if plan.buffers.is_empty() {
                break;
            }
            rename::apply(ir, &plan);
            // A buffer that was stored in a promoted cell no longer escapes there.
            if plan
                .buffers
                .iter()
                .all(|cells| cells.element.is_plain_data())
            {
                break;
            }
        }
        Ok(())
    }
}

impl Mem2Reg {
    fn plan(&self, ir: &Ir, context: &mut PassContext<'_>) -> Plan {
        let mut plan = Plan::default();
        let mut fuel = fuel::Fuel::new(ir);
        for op in super::allocations(ir) {
            if (self.heap || op.has::<StackAllocation>(ir))
                && let Some(cells) = Cells::of(ir, op, self.max_elements)
            {
                match plan.add(ir, cells, &mut fuel) {
                    Ok(()) => context.did("buffers promoted", || {
                        op.remark(ir, "replaced this buffer with values")
                    }),
                    Err(refusal) => context.declined(|| {
                        op.remark(ir, format_args!("this buffer stays in memory: {refusal}"))
                    }),
                }
            }
        }
        plan
    }
}
