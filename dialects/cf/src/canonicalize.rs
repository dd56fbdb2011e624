//! The patterns of `--canonicalize` that need more than the interface of branches.

use hashbrown::HashSet;
use hir_core::Arithmetic;
use hir_core::attr::I32Array;
use hir_core::prelude::*;
use hir_ub::Unreachable;

use crate::{Br, CondBr, Switch};

/// A flag with more uses than this is not propagated, since each branch on it would go over all of
/// them.
const MOST_USES: usize = 32;

hir_core::canonicalize_with! {
    CondBr: avoid_unreachable, select_arguments, propagate_condition;
    Switch: drop_idle_cases, propagate_case;
}

fn replace_with_jump(ir: &mut Ir, op: CondBr, target: Block, values: &[Value]) -> bool {
    let jump = Br::build(&mut Builder::before(ir, *op), target, values);
    op.replace_with_op(ir, *jump);
    true
}

/// Takes the other successor, if one does nothing but promise that it is never reached.
fn avoid_unreachable(ir: &mut Ir, op: CondBr) -> bool {
    for (avoided, taken) in [(1, 0), (0, 1)] {
        let first = op.successor(ir, avoided).first_op(ir);
        if first.is_some_and(|first| first.is::<Unreachable>(ir)) {
            let values = op.operands(ir).slice(op.successor_operands(ir, taken));
            let values = values.to_vec();
            return replace_with_jump(ir, op, op.successor(ir, taken), &values);
        }
    }
    false
}

/// Replaces a branch that is the only way to its one successor with a select for each argument.
fn select_arguments(ir: &mut Ir, op: CondBr) -> bool {
    let target = op.if_true(ir);
    if op.if_false(ir) != target
        || target.branches(ir).nth(2).is_some()
        || !Arithmetic::can_build(ir, Type::I1)
    {
        return false;
    }
    let condition = op.condition(ir);
    let pairs: Vec<_> = op.true_values(ir).zip(op.false_values(ir)).collect();
    let build = &mut Arithmetic::before(ir, *op);
    let mut values = Vec::new();
    for (if_true, if_false) in pairs {
        let selected = build.select(condition.into(), if_true, if_false);
        values.push(build.value_as(selected, if_true.ty(build)));
    }
    replace_with_jump(ir, op, target, &values)
}

/// Whether just one edge leads to `block`.
fn has_one_edge(ir: &Ir, block: Block) -> bool {
    block.branches(ir).nth(1).is_none()
}

/// Replaces `flag` with a constant in the ops of each block that only one edge of `branch` leads
/// to. `known` gives the constant for the successor at a position.
fn propagate(
    ir: &mut Ir,
    branch: Op,
    flag: Value,
    known: impl Fn(&Ir, usize) -> Option<Int>,
) -> bool {
    if flag.constant(ir).is_some() || flag.uses(ir).nth(MOST_USES).is_some() {
        return false;
    }
    let mut has_changed = false;
    for used in flag.uses(ir).collect::<SmallVec<[_; 4]>>() {
        let block = used.op.block(ir).filter(|&block| has_one_edge(ir, block));
        let edge = block.and_then(|block| block.branches(ir).next());
        if used.op != branch
            && let Some(edge) = edge.filter(|edge| edge.op == branch)
            && let Some(number) = known(ir, edge.position)
            && let constant = Term::from_int(flag.ty(ir), &number)
            && let Some(constant) = constant.materialize(&mut Builder::before(ir, branch))
        {
            used.set(ir, constant);
            has_changed = true;
        }
    }
    has_changed
}

fn propagate_condition(ir: &mut Ir, op: CondBr) -> bool {
    let outcome = |_: &Ir, position| Some(Int::from_bool(position == 0));
    propagate(ir, *op, op.condition(ir), outcome)
}

fn propagate_case(ir: &mut Ir, op: Switch) -> bool {
    // The default is successor 0, and the cases follow it.
    let case = |ir: &Ir, position: usize| op.cases(ir).nth(position.checked_sub(1)?);
    propagate(ir, *op, op.flag(ir), case)
}

/// Returns the cases that cannot arise at `op`, because it is reached only by the default of another
/// switch on the same flag.
fn cases_taken_earlier(ir: &Ir, op: Switch) -> Option<HashSet<Int>> {
    let block = op.block(ir).filter(|&block| has_one_edge(ir, block))?;
    let edge = block.branches(ir).next()?;
    let earlier = edge.op.cast::<Switch>(ir)?;
    let is_default = edge.position == 0 && earlier != op && earlier.flag(ir) == op.flag(ir);
    is_default.then(|| earlier.cases(ir).collect())
}

/// Drops the cases that do what the default does, and those that cannot arise.
fn drop_idle_cases(ir: &mut Ir, op: Switch) -> bool {
    let mut seen = cases_taken_earlier(ir, op).unwrap_or_default();
    let mut kept = Vec::new();
    let mut rest = op.target_values(ir);
    let sizes = op.case_operand_segments(ir).0;
    for ((case, target), &size) in op.cases(ir).zip(op.targets(ir)).zip(sizes) {
        let values = rest.slice(..size as usize);
        rest = rest.slice(size as usize..);
        let is_default = target == op.default(ir) && values.clone().eq(op.default_values(ir));
        if seen.insert(case.clone()) && !is_default {
            kept.push((case, target, values.to_vec()));
        }
    }
    // An attribute may have an entry for each case.
    if kept.len() == sizes.len() || op.attribute_dictionary(ir).is_some() {
        return false;
    }

    let flag = op.flag(ir);
    let default = op.default(ir);
    let default_values = op.default_values(ir).to_vec();
    let cases: Vec<_> = kept.iter().map(|(case, ..)| case.clone()).collect();
    let targets: Vec<_> = kept.iter().map(|&(_, target, _)| target).collect();
    let sizes: Vec<_> = kept
        .iter()
        .map(|(.., values)| values.len() as i64)
        .collect();
    let values: Vec<_> = kept.into_iter().flat_map(|(.., values)| values).collect();
    let builder = &mut Builder::before(ir, *op);
    let smaller = Switch::build(
        builder,
        flag,
        default,
        &default_values,
        &targets,
        &values,
        I32Array(&[]),
    );
    Switch::CASE_OPERAND_SEGMENTS.set(ir, *smaller, Some(I32Array(&sizes)));
    smaller.set_case_values(ir, Switch::case_attribute(flag.ty(ir), &cases));
    op.erase(ir);
    true
}
