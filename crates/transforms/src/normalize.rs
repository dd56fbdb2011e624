//! Puts a loop in [normal form](NormalForm) before a pass that needs to see its counter.

use hir_core::Ir;
use hir_core::interfaces::Loop;
use hir_edit::NormalForm;
use hir_pass::PassContext;

use crate::Budget;

/// Returns the loops that stand for `looping` in normal form, or else `looping` itself. A remark
/// says what was done, or which builder is missing.
pub(crate) fn normalize(ir: &mut Ir, looping: Loop, context: &mut PassContext<'_>) -> Vec<Loop> {
    let refusal = match NormalForm::of(ir, looping) {
        Ok(None) => return vec![looping],
        Err(reason) => reason.to_string(),
        Ok(Some(form)) => match Budget::of(context, ir).spend(ir, *looping, form.copies()) {
            Err(reason) => reason.to_string(),
            Ok(()) => {
                context.did("loops normalized", || {
                    looping.remark(ir, form.description())
                });
                return form.apply(ir);
            }
        },
    };
    context.declined(|| looping.remark(ir, format_args!("this loop keeps its form: {refusal}")));
    vec![looping]
}
