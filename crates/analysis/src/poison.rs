//! Whether a value can be poison.
//!
//! Poison may be passed, stored and returned, so an argument, a loaded value and a call's result
//! may all be poison. Poison is undefined behaviour only where it is *demanded*: as a condition, a
//! bound, a step, an index or a divisor. A value is known to be defined if
//!
//! - it is a constant, or comes from defined values through ops that make no poison;
//! - it is an argument with `llvm.noundef`, or one for which every call passes a defined value; or
//! - the program has demanded it already.

use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::attr::Number;
use hir_core::interfaces::{
    Assertion, Bound, Branch, Computation, Conditional, Control, Expression, Function,
    GlobalAddress, Loop, LoopLike, MemoryAccess, Numeric, Promise, Test, ViewLike,
};
use hir_core::number::{Assumptions, IntOp};
use hir_core::traits::{ExposesAddress, ReadsOnlyShape};
use hir_core::{Block, Ir, Op, SmallVec, Use, Value, ValueOrigin};

use crate::origin::allocates;
use crate::{Aliases, CallEffects, Phi, Ranges};

/// How many definitions, and how many uses, are followed before the answer is "it may be".
const SEARCH_LIMIT: usize = 128;

/// Whether `value` may be poison. Such a value may not become a condition, a bound or an index
/// where it was none.
///
/// This function looks only at how the value is computed. [`Aliases::may_be_poison_before`] knows
/// more.
pub fn may_be_poison(ir: &Ir, value: Value) -> bool {
    search(ir, value, None, None)
}

impl Aliases<'_> {
    /// Whether `value` may be poison when control gets to `place`.
    ///
    /// This method also looks at the arguments that callers pass, and at the values that the
    /// program has demanded by then or that `place` itself demands.
    pub fn may_be_poison_before(&self, ir: &Ir, value: Value, place: Op) -> bool {
        search(ir, value, self.calls, Some(place))
    }
}

/// Whether `value` may be poison, at `place` if one is given. The search goes back through the
/// sources of the value.
pub(crate) fn search(
    ir: &Ir,
    value: Value,
    calls: Option<&CallEffects>,
    place: Option<Op>,
) -> bool {
    let mut pending: SmallVec<[_; 8]> = hir_core::smallvec![(value, place)];
    let mut seen = SmallVec::<[_; 8]>::new();
    let mut sources = SmallVec::<[Value; 4]>::new();
    while let Some((value, place)) = pending.pop() {
        if seen.contains(&(value, place)) {
            continue;
        }
        if seen.len() == SEARCH_LIMIT {
            return true;
        }
        seen.push((value, place));
        let is_demanded = || {
            place.is_some_and(|place| {
                demanders(ir, value)
                    .into_iter()
                    .any(|op| has_run(ir, op, place))
            })
        };
        if !has_many_sources(ir, value)
            && let Some(phi) = Phi::of(ir, value)
        {
            if !is_demanded() {
                // A source of a phi may be from an earlier iteration, so the demands that have run
                // by `place` say nothing about it.
                pending.extend(phi.values(ir).map(|source| (source, None)));
            }
        } else if add_sources(ir, value, calls, &mut sources) {
            pending.extend(sources.drain(..).map(|source| (source, place)));
        } else if !is_demanded() {
            return true;
        }
    }
    false
}

/// Whether `value`, if it is a phi, has more sources than a search would follow.
fn has_many_sources(ir: &Ir, value: Value) -> bool {
    match value.origin(ir) {
        ValueOrigin::Argument(block, _) => block.branches(ir).nth(SEARCH_LIMIT).is_some(),
        ValueOrigin::Result(op, _) => {
            let mut blocks = op.regions(ir).flat_map(|region| region.blocks(ir));
            blocks.nth(SEARCH_LIMIT).is_some()
        }
    }
}

/// Whether `op` has started by the time that control gets to `place`, or is that op.
fn has_run(ir: &Ir, op: Op, place: Op) -> bool {
    let Some(region) = op.parent_region(ir) else {
        return false;
    };
    let Some(sibling) = place.ancestor_in(ir, region) else {
        return false;
    };
    if op == sibling {
        true
    } else if region.is_graph(ir) {
        false
    } else if op.block(ir) == sibling.block(ir) {
        op.is_before(ir, sibling)
    } else {
        op.block(ir).is_some_and(|block| block.is_entry(ir))
    }
}

/// Whether `value`, an argument of `block`, is a counter or a function argument that is never
/// poison.
fn is_defined_argument(ir: &Ir, value: Value, block: Block, calls: Option<&CallEffects>) -> bool {
    let Some(holder) = block.parent(ir) else {
        return false;
    };
    if !block.is_entry(ir) {
        return false;
    }
    if let Some(function) = holder.interface::<Function>(ir) {
        let position = value.position(ir);
        return function.argument_promises(ir, position, Promise::NoUndef)
            || calls.is_some_and(|calls| calls.is_passed_defined(ir, position, value.ty(ir)));
    }
    holder
        .interface::<Loop>(ir)
        .is_some_and(|looping| match looping.shape(ir).control {
            Control::Counted(counter) => counter.variable == value,
            Control::Elements(elements) => elements.index == Some(value),
            _ => looping.induction_variables(ir).contains(&value),
        })
}

/// Whether `op`, which computes `expression`, may give poison from defined operands.
fn may_make_poison(ir: &Ir, op: Op, expression: Expression) -> bool {
    match expression {
        Expression::Binary(IntOp::ShiftLeft | IntOp::ShiftRight(_), _, distance, assumed) => {
            // A vector or a tensor has no width. With 0, no distance counts as short.
            let width = distance
                .ty(ir)
                .width_given(ir.index_width().least())
                .unwrap_or_default();
            let is_short = distance
                .constant_i64(ir)
                .is_some_and(|distance| (0..width.into()).contains(&distance));
            assumed != Assumptions::default() || !is_short
        }
        Expression::Binary(.., assumed) | Expression::Cast(.., assumed) => {
            assumed != Assumptions::default()
        }
        Expression::Affine(map, _) => {
            let operands = op.operands(ir).to_vec();
            !Ranges::default().always(ir, |ranges| {
                map.results
                    .iter()
                    .all(|&result| ranges.never_overflows(ir, map, result, &operands))
            })
        }
        Expression::Compare(..) | Expression::Select(..) => false,
    }
}

/// Adds values to `sources` such that `value` is poison only if one of them is. Returns false if
/// there are no such values, because `value` may be poison anyway.
fn add_sources(
    ir: &Ir,
    value: Value,
    calls: Option<&CallEffects>,
    sources: &mut SmallVec<[Value; 4]>,
) -> bool {
    let op = match value.origin(ir) {
        ValueOrigin::Result(op, _) => op,
        ValueOrigin::Argument(block, _) => return is_defined_argument(ir, value, block, calls),
    };
    if let Some(constant) = value.constant(ir) {
        return Number::from_attr(constant).is_some();
    }
    let ty = value.ty(ir);
    if ty.scalar() != ty && ty.element_count().is_none() {
        // An elementwise op gives poison if the sizes of its tensors differ.
        return false;
    }
    let only_passes_poison_on = if let Some(computation) = op.interface::<Computation>(ir) {
        !may_make_poison(ir, op, computation.expression(ir))
    } else if let Some(view) = op.interface::<ViewLike>(ir) {
        !view.may_give_poison(ir)
    } else if op.interface::<Numeric>(ir).is_some() {
        !float_op_may_make_poison(ir, op, value)
    } else if op.interface::<GlobalAddress>(ir).is_some() || allocates(ir, op, value) {
        return true;
    } else {
        op.has::<ReadsOnlyShape>(ir) || op.has::<ExposesAddress>(ir)
    };
    if only_passes_poison_on {
        sources.extend(op.operands(ir));
    }
    only_passes_poison_on
}

/// A float op makes poison only under a flag, or when it converts to an integer.
fn float_op_may_make_poison(ir: &Ir, op: Op, result: Value) -> bool {
    let mut properties = op.stored_properties(ir).iter().flatten();
    let has_flags = properties.any(|property| property.as_int().is_none());
    let operands = op.operands(ir);
    let compares = operands.len() == 2 && operands.types(ir).all(|ty| ty.is_float());
    has_flags || !(result.ty(ir).is_float() || compares)
}

/// Whether one of `results`, which are over the inputs of `map`, depends on the operand `value`.
fn any_depends_on(
    map: AffineMap<'_>,
    mut results: impl Iterator<Item = AffineExpr>,
    operands: &[Value],
    value: Value,
) -> bool {
    let mut is_value = |leaf| {
        map.input_position(leaf)
            .is_some_and(|position| operands[position] == value)
    };
    results.any(|result| result.fold(&mut is_value, &mut |_, left, right| left || right))
}

fn map_depends_on(map: AffineMap<'_>, operands: &[Value], value: Value) -> bool {
    any_depends_on(map, map.results.iter().copied(), operands, value)
}

/// Whether reaching the op of `operand` is undefined while that operand is poison.
fn is_demanding(ir: &Ir, operand: Use) -> bool {
    let op = operand.op;
    let value = operand.get(ir);
    if let Some(access) = op.interface::<MemoryAccess>(ir) {
        access_demands(ir, access, value)
    } else if let Some(conditional) = op.interface::<Conditional>(ir) {
        conditional_demands(ir, conditional, value)
    } else if let Some(looping) = op.interface::<Loop>(ir) {
        loop_demands(ir, looping, value)
    } else if let Some(computation) = op.interface::<Computation>(ir) {
        match computation.expression(ir) {
            Expression::Binary(op, _, divisor, _) => {
                divisor == value && op.division_sign().is_some()
            }
            _ => false,
        }
    } else if let Some(branch) = op.interface::<Branch>(ir) {
        let is_passed_to = |successor| {
            branch
                .successor_operands(ir, successor)
                .contains(&operand.position)
        };
        // Only two-way branches count: asking a switch for each of its successors would take long.
        op.successors(ir).len() == 2 && !is_passed_to(0) && !is_passed_to(1)
    } else if let Some(assertion) = op.interface::<Assertion>(ir) {
        assertion.asserted(ir) == value
    } else {
        exits_loop_on(ir, op, value)
    }
}

fn access_demands(ir: &Ir, op: MemoryAccess, value: Value) -> bool {
    let access = op.access(ir);
    if access.memref == value {
        return true;
    }
    let indices = access.operands.to_vec();
    match access.map {
        Some(map) => map_depends_on(map, &indices, value),
        None => indices.contains(&value),
    }
}

fn conditional_demands(ir: &Ir, conditional: Conditional, value: Value) -> bool {
    match conditional.test(ir) {
        Test::Value(condition) => condition == value,
        Test::Set(set) => {
            let sides = set.constraints.iter().map(|constraint| constraint.expr());
            any_depends_on(
                set.domain(),
                sides,
                &conditional.operands(ir).to_vec(),
                value,
            )
        }
    }
}

fn loop_demands(ir: &Ir, looping: Loop, value: Value) -> bool {
    let depends_on_value = |end: &Bound| match end {
        Bound::Term(term) => term.as_value() == Some(value),
        Bound::Affine(affine) => map_depends_on(affine.map, &affine.operands, value),
    };
    // A loop evaluates its later counters only if the range of the first is not empty.
    looping
        .dimensions(ir)
        .first()
        .is_some_and(|counter| depends_on_value(&counter.start) || depends_on_value(&counter.bound))
}

/// Whether `op` is the terminator that tests the exit condition of a loop, and that is `value`.
fn exits_loop_on(ir: &Ir, op: Op, value: Value) -> bool {
    if op.next(ir).is_some() {
        return false;
    }
    let Some(looping) = op
        .parent(ir)
        .and_then(|parent| parent.interface::<Loop>(ir))
    else {
        return false;
    };
    let shape = looping.shape(ir);
    let is_test = shape
        .exit(ir)
        .is_some_and(|(_, exit)| exit.condition().schema() == op.schema(ir));
    is_test && shape.exit_condition(ir) == Some(value)
}

/// Returns the result that is poison whenever `operand` is, if the op of `operand` has one.
fn poisoned_result(ir: &Ir, operand: Use) -> Option<Value> {
    let op = operand.op;
    let value = operand.get(ir);
    let spreads = match op.interface::<Computation>(ir).map(|op| op.expression(ir)) {
        Some(Expression::Select(condition, ..)) => condition == value,
        Some(Expression::Affine(map, _)) => map_depends_on(map, &op.operands(ir).to_vec(), value),
        Some(_) => true,
        // A tensor has a shape even if some of its elements are poison.
        None => {
            op.interface::<Numeric>(ir).is_some()
                || (op.has::<ReadsOnlyShape>(ir) && value.ty(ir).scalar() == value.ty(ir))
        }
    };
    if !spreads {
        return None;
    }
    op.results(ir)
        .get(0)
        .filter(|result| result.ty(ir).is_plain_data())
}

/// Returns some of the ops that demand `value`: reaching one is undefined if `value` is poison.
pub fn demanders(ir: &Ir, value: Value) -> SmallVec<[Op; 4]> {
    let mut found = SmallVec::new();
    let mut pending: SmallVec<[_; 8]> = hir_core::smallvec![value];
    let mut fuel = SEARCH_LIMIT;
    while let Some(value) = pending.pop() {
        for operand in value.uses(ir).take(fuel) {
            fuel -= 1;
            if is_demanding(ir, operand) {
                found.push(operand.op);
            }
            if let Some(result) = poisoned_result(ir, operand) {
                pending.push(result);
            }
        }
    }
    found
}
