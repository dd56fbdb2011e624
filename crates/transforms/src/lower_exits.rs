//! `--lower-early-exits`.

use hir_core::interfaces::{Function, Loop};
use hir_core::{Ir, Op, Result};
use hir_edit::{CannotLower, lower_function_exits, lower_loop_exits};
use hir_pass::{Pass, PassContext};

hir_pass::define! {
    /// Replaces every `break`, `continue` and early `return` with flags, conditionals and while loops.
    pub struct LowerEarlyExits = "lower-early-exits" {}
}

impl Pass for LowerEarlyExits {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        if !ir.may_hold_declared_exit() {
            return Ok(());
        }
        // Lowering a loop replaces the conditionals in it, but no loop around it or after it.
        let loops = ir
            .root()
            .walk_postorder(ir)
            .filter_map(|op| op.interface::<Loop>(ir));
        for looping in loops.collect::<Vec<_>>() {
            let revision = ir.revision();
            lower_loop_exits(ir, looping).map_err(|reason| error(ir, *looping, reason))?;
            if ir.revision() != revision {
                context.count("loops lowered", 1);
            }
        }
        let root = ir.root();
        if root.interface::<Function>(ir).is_some() {
            lower_function_exits(ir, root).map_err(|reason| error(ir, root, reason))?;
        }
        Ok(())
    }
}

fn error(ir: &Ir, op: Op, reason: CannotLower) -> hir_core::Diagnostic {
    op.error(
        ir,
        format_args!("has early exits that cannot be lowered: {reason}"),
    )
}
