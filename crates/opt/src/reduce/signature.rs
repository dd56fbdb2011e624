//! The edits that change the type of the function that `ir` holds. They leave its callers alone, so
//! they succeed only once those are gone.

use hir_core::interfaces::{Function, SignatureAttributes};
use hir_core::{Block, Ir, Op, Type, Value};

/// A function with a body, and its signature in a form that can be edited.
struct Draft {
    function: Function,
    entry: Block,
    inputs: Vec<Type>,
    results: Vec<Type>,
    attributes: SignatureAttributes,
}

impl Draft {
    fn of(ir: &Ir) -> Option<Self> {
        let function = ir.root().interface::<Function>(ir)?;
        let entry = ir.root().regions(ir).next()?.entry(ir)?;
        let signature = function.signature(ir);
        let arguments =
            (0..signature.inputs.len()).map(|position| function.argument_attributes(ir, position));
        let results =
            (0..signature.results.len()).map(|position| function.result_attributes(ir, position));
        Some(Self {
            function,
            entry,
            inputs: signature.inputs.to_vec(),
            results: signature.results.to_vec(),
            attributes: SignatureAttributes {
                arguments: arguments.collect(),
                results: results.collect(),
            },
        })
    }

    /// Gives the function this signature, and returns whether it took it.
    fn commit(&self, ir: &mut Ir) -> bool {
        let ty = Type::function(&self.inputs, &self.results);
        self.function.set_signature(ir, ty, &self.attributes)
    }
}

pub(super) fn add_argument(ir: &mut Ir, ty: Type) -> Option<Value> {
    let mut draft = Draft::of(ir)?;
    draft.inputs.push(ty);
    draft.attributes.arguments.push(None);
    if !draft.commit(ir) {
        return None;
    }
    let location = ir.root().location(ir);
    Some(draft.entry.add_argument(ir, ty, location))
}

pub(super) fn erase_unused_arguments(ir: &mut Ir) {
    let Some(mut draft) = Draft::of(ir) else {
        return;
    };
    let is_used: Vec<_> = draft
        .entry
        .arguments(ir)
        .map(|argument| argument.is_used(ir))
        .collect();
    if is_used.len() != draft.inputs.len() {
        return;
    }
    let kept = || (0..is_used.len()).filter(|&position| is_used[position]);
    draft.inputs = kept().map(|position| draft.inputs[position]).collect();
    draft.attributes.arguments = kept()
        .map(|position| draft.attributes.arguments[position])
        .collect();
    if draft.commit(ir) {
        draft
            .entry
            .retain_arguments(ir, |position| is_used[position]);
    }
}

/// If `op` is directly in a function of one block, makes that return the results of `op`, and
/// erases the ops in between.
pub(super) fn return_results_of(ir: &mut Ir, op: Op) {
    let Some(mut draft) = Draft::of(ir) else {
        return;
    };
    let Some(exit) = draft.entry.terminator(ir) else {
        return;
    };
    if op.block(ir) != Some(draft.entry) || draft.entry.next(ir).is_some() {
        return;
    }
    let results = op.results(ir).to_vec();
    draft.results = results.iter().map(|result| result.ty(ir)).collect();
    draft.attributes.results = vec![None; results.len()];
    if !draft.commit(ir) {
        return;
    }
    let returned_count = exit.operands(ir).len();
    exit.splice_operands(ir, 0..returned_count, &results);
    while let Some(last) = exit.previous(ir)
        && last != op
        && !last.is_used(ir)
    {
        last.erase(ir);
    }
}
