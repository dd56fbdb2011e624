//! Restores dominance after lifting, by passing values out of the regions that now hide them.
//!
//! A definition that dominated a use has run on every path to that use. So the value can be made a
//! result of each op that now lies between the two, and the other arms can yield poison for it.

use hashbrown::{HashMap, HashSet};
use hir_core::Use;
use hir_core::prelude::*;

use super::poison;
use crate::While;

/// What one op has to pass out. An op grows only once, since growing copies its operands and results.
#[derive(Default)]
struct Exports {
    /// The hidden values, as their uses name them.
    values: Vec<Value>,
    /// The uses for which this op is the last that hides the value.
    uses: Vec<Use>,
}

/// Makes every operand in `region` refer to a value that is in scope.
pub(super) fn export_hidden_values(ir: &mut Ir, region: Region) {
    let mut plan = plan_exports(ir, region);
    // Each hidden value's outermost copy so far.
    let mut copies = HashMap::new();
    let holders: Vec<_> = region
        .ops(ir)
        .flat_map(|op| op.walk_postorder(ir))
        .collect();
    for holder in holders {
        let Some(Exports { values, uses }) = plan.remove(&holder) else {
            continue;
        };
        let latest = |value: &Value| *copies.get(value).unwrap_or(value);
        let inner: Vec<_> = values.iter().map(latest).collect();
        let exported = export(ir, holder, &inner);
        copies.extend(values.iter().copied().zip(exported.results));
        let arguments: HashMap<_, _> = values.into_iter().zip(exported.after_arguments).collect();
        for operand in uses {
            let value = operand.get(ir);
            if holder.contains(ir, operand.op) {
                operand.set(ir, arguments[&value]);
            } else {
                operand.set(ir, copies[&value]);
            }
        }
    }
}

/// Finds what each op has to pass out. A hidden constant is moved to the start of `region` instead,
/// where it stays a constant for its users.
fn plan_exports(ir: &mut Ir, region: Region) -> HashMap<Op, Exports> {
    let operands: Vec<_> = region
        .walk(ir)
        .flat_map(|op| (0..op.operands(ir).len()).map(move |position| Use { op, position }))
        .collect();
    let mut plan = HashMap::<Op, Exports>::new();
    let mut planned = HashSet::new();
    for operand in operands {
        let value = operand.get(ir);
        let holders = hiding_ops(ir, value, operand.op);
        let Some(&outermost) = holders.last() else {
            continue;
        };
        if value.constant(ir).is_some()
            && let Some(constant) = value.defining_op(ir)
        {
            constant.move_to(ir, Position::start(ir, region.block(ir)));
            continue;
        }
        plan.entry(outermost).or_default().uses.push(operand);
        for holder in holders {
            if planned.insert((holder, value)) {
                plan.entry(holder).or_default().values.push(value);
            }
        }
    }
    plan
}

/// Returns the ops whose regions hide `value` from `user`, innermost first.
fn hiding_ops(ir: &Ir, value: Value, user: Op) -> Vec<Op> {
    let mut home = value.region(ir);
    if home.is_none_or(|region| user.ancestor_in(ir, region).is_some()) {
        return Vec::new();
    }
    let around_user: HashSet<_> = std::iter::once(user)
        .chain(user.ancestors(ir))
        .filter_map(|op| op.parent_region(ir))
        .collect();
    let mut holders = Vec::new();
    while let Some(region) = home
        && !around_user.contains(&region)
        && let Some(holder) = region.parent(ir)
    {
        holders.push(holder);
        home = holder.parent_region(ir);
    }
    holders
}

/// The values through which hidden values can be seen outside their own region.
struct Exported {
    /// The new results of the op that holds the region.
    results: Vec<Value>,
    /// The new arguments of the `after` region, if that op is a loop.
    after_arguments: Vec<Value>,
}

/// Makes `values`, which are defined in the regions of `holder`, results of `holder`. For a loop,
/// the values also become arguments of `after`.
fn export(ir: &mut Ir, holder: Op, values: &[Value]) -> Exported {
    let types: Vec<_> = values.iter().map(|value| value.ty(ir)).collect();
    let mut after_arguments = Vec::new();
    if let Some(looping) = holder.cast::<While>(ir) {
        yield_also(ir, looping.before(ir), values);
        let after = looping.after(ir).block(ir);
        let end = after.arguments(ir).len();
        after_arguments = after.insert_arguments(ir, end, &types, holder.location(ir));
    } else {
        for region in holder.regions(ir).to_vec() {
            yield_also(ir, region, values);
        }
    }
    Exported {
        results: holder.insert_results(ir, holder.results(ir).len(), &types),
        after_arguments,
    }
}

/// Adds `values` to the terminator of `region`, with poison for those that are defined elsewhere.
fn yield_also(ir: &mut Ir, region: Region, values: &[Value]) {
    let terminator = region.terminator(ir);
    let builder = &mut Builder::before(ir, terminator);
    let mut poisons = HashMap::new();
    let mut yielded = Vec::new();
    for &value in values {
        let ty = value.ty(builder);
        yielded.push(if value.region(builder) == Some(region) {
            value
        } else {
            *poisons.entry(ty).or_insert_with(|| poison(builder, ty))
        });
    }
    let end = terminator.operands(ir).len();
    terminator.splice_operands(ir, end..end, &yielded);
}
