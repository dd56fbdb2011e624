//! Makes the ranges of `scf.forall` static, and stops sharing the tensors that it need not share.

use hir_core::HandleMap;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;

use crate::Forall;

/// Stops sharing each tensor that is never updated, or whose final value is not used. The body
/// then reads the initial value, as it may whenever another iteration's update comes later.
pub(super) fn drop_idle_shared(ir: &mut Ir, op: Forall) -> bool {
    let updates = op
        .updates(ir)
        .ops(ir)
        .map(|op| op.interface::<ParallelCombining>(ir));
    let Some(updates) = updates.collect::<Option<Vec<_>>>() else {
        return false;
    };
    if op.shared(ir).is_empty() || op.undescribed_exit(ir).is_some() {
        return false;
    }

    let mut by_destination = HandleMap::<Value, Vec<Op>>::default();
    for update in updates {
        let own = by_destination.entry(update.updated_destination(ir));
        own.or_default().push(*update);
    }
    let mut is_kept = Vec::new();
    for (position, argument) in op.shared_arguments(ir).to_vec().into_iter().enumerate() {
        let own = by_destination.remove(&argument).unwrap_or_default();
        let result = op.finals(ir).at(position);
        is_kept.push(result.is_used(ir) && !own.is_empty());
        if !is_kept[position] {
            let init = op.shared(ir).at(position);
            ir.erase_all(&own);
            argument.replace_uses(ir, init);
            result.replace_uses(ir, init);
        }
    }
    if !is_kept.contains(&false) {
        return false;
    }

    let rank = op.rank(ir);
    let inits = op.shared(ir).zip(&is_kept).filter(|(_, is_kept)| **is_kept);
    let inits: Vec<_> = inits.map(|(init, _)| init).collect();
    Forall::SHARED.set(ir, *op, &inits);
    op.body(ir)
        .block(ir)
        .retain_arguments(ir, |position| position < rank || is_kept[position - rank]);
    op.retain_results(ir, |position| is_kept[position]);
    true
}

/// Folds constant operands into the static lists.
pub(super) fn fold_constant_ranges(ir: &mut Ir, op: Forall) -> bool {
    let revision = ir.revision();
    for list in Forall::RANGES {
        let terms = list.terms(ir, *op);
        let fold = |&term: &Term| {
            term.constant_i64(ir)
                .filter(|&number| number != DYNAMIC)
                .map_or(term, Term::index)
        };
        let folded: Vec<_> = terms.iter().map(fold).collect();
        if folded[..] != terms[..] {
            list.set(ir, *op, &folded);
        }
    }
    ir.revision() != revision
}
