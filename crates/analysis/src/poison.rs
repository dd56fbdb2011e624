//! Whether a value can be poison.
//!
//! Poison may be passed, stored and returned, so an argument, a loaded value and a call's result may all be poison. It is
//! undefined only where it is *demanded*: as a condition, a bound, a step, an index or a divisor. A value is known to be
//! defined if
//!
//! - it is a constant, or comes from defined values through ops that make no poison;
//! - it is an argument with `llvm.noundef`, or one for which every call passes a defined value; or
//! - the program has demanded it already.

use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::attr::Number;
use hir_core::interfaces::{
    Assertion, Bound, Branch, Computation, Conditional, EffectKind, Expression, Function,
    GlobalAddress, Loop, LoopLike, MemoryAccess, Numeric, Promise, Test, ViewLike,
};
use hir_core::number::{Assumptions, IntOp};
use hir_core::traits::{ExposesAddress, ReadsOnlyShape};
use hir_core::{Block, Ir, Op, SmallVec, Use, Value, ValueOrigin};

use crate::{Aliases, CallEffects, Phi, Ranges};

/// How many definitions, and how many uses, are followed before the answer is "it may be".
const SEARCH_LIMIT: usize = 128;

/// Whether `value` may be poison, and so may not become a condition, a bound or an index where it was none.
///
/// This looks only at how it is computed. [`Aliases::may_be_poison_before`] knows more.
pub fn may_be_poison(ir: &Ir, value: Value) -> bool {
    search(ir, value, None, None)
}

impl Aliases<'_> {
    /// Whether `value` may be poison when control gets to `place`. This also looks at what callers pass, and at what the
    /// program has demanded by then, or demands of `place` itself.
    pub fn may_be_poison_before(&self, ir: &Ir, value: Value, place: Op) -> bool {
        search(ir, value, self.calls, Some(place))
    }
}

pub(crate) fn search(
    ir: &Ir,
    value: Value,
    calls: Option<&CallEffects>,
    place: Option<Op>,
) -> bool {
    // Behind a phi, a value may be from an earlier iteration, of which what has been demanded since says nothing.
    let mut pending: SmallVec<[_; 8]> = hir_core::smallvec![(value, place)];
    let mut seen = SmallVec::<[_; 8]>::new();
    let mut sources = SmallVec::<[Value; 4]>::new();
    while let Some((value, place)) = pending.pop() {
        if seen.contains(&(value, place)) {
            continue;
        } else if seen.len() == SEARCH_LIMIT {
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
        if let Some(phi) = Phi::of(ir, value) {
            if !is_demanded() {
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

/// Whether `op` has started by the time that control gets to `place`, or is that op.
fn has_run(ir: &Ir, op: Op, place: Op) -> bool {
    let Some(region) = op.parent_region(ir) else {
        return false;
    };
    let Some(beside) = place.ancestor_in(ir, region) else {
        return false;
    };
    let is_earlier = || match op.block(ir) == beside.block(ir) {
        true => op.is_before(ir, beside),
        false => op.block(ir).is_some_and(|block| block.is_entry(ir)),
    };
    op == beside || !region.is_graph(ir) && is_earlier()
}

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
        .is_some_and(|looping| looping.induction_variables(ir).contains(&value))
}

fn may_make_poison(ir: &Ir, op: Op, expression: Expression) -> bool {
    match expression {
        Expression::Binary(IntOp::ShiftLeft | IntOp::ShiftRight(_), _, distance, assumed) => {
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

/// Adds the values that `value` is poison only if one of them is. False means that it may be poison anyway.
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
    let is_allocation = || {
        let effects = op.own_effects(ir).unwrap_or_default();
        effects
            .iter()
            .any(|effect| effect.kind == EffectKind::Allocate && effect.target == Some(value))
    };
    let only_passes_poison_on = if let Some(computation) = op.interface::<Computation>(ir) {
        !may_make_poison(ir, op, computation.expression(ir))
    } else if let Some(view) = op.interface::<ViewLike>(ir) {
        !view.may_give_poison(ir)
    } else if op.interface::<Numeric>(ir).is_some() {
        // A float op makes poison only under a flag, or on its way to an integer.
        let is_plain = op
            .stored_properties(ir)
            .iter()
            .flatten()
            .all(|property| property.as_int().is_some());
        let compares =
            op.operands(ir).len() == 2 && op.operands(ir).types(ir).all(|ty| ty.is_float());
        is_plain && (value.ty(ir).is_float() || compares)
    } else if op.interface::<GlobalAddress>(ir).is_some() || is_allocation() {
        return true;
    } else {
        op.has::<ReadsOnlyShape>(ir) || op.has::<ExposesAddress>(ir)
    };
    if only_passes_poison_on {
        sources.extend(op.operands(ir));
    }
    only_passes_poison_on
}

/// Whether some of `results` depends on the input that `value` is.
fn takes(
    map: AffineMap<'_>,
    mut results: impl Iterator<Item = AffineExpr>,
    operands: &[Value],
    value: Value,
) -> bool {
    let mut is_it = |leaf| {
        map.input_position(leaf)
            .is_some_and(|position| operands[position] == value)
    };
    results.any(|result| result.fold(&mut is_it, &mut |_, left, right| left || right))
}

fn map_takes(map: AffineMap<'_>, operands: &[Value], value: Value) -> bool {
    takes(map, map.results.iter().copied(), operands, value)
}

/// Whether it is undefined to get to the op of `operand` while that is poison.
fn is_demanding(ir: &Ir, operand: Use) -> bool {
    let op = operand.op;
    let value = operand.get(ir);
    if let Some(access) = op.interface::<MemoryAccess>(ir).map(|op| op.access(ir)) {
        let indices = access.operands.to_vec();
        access.memref == value
            || access.map.map_or(indices.contains(&value), |map| {
                map_takes(map, &indices, value)
            })
    } else if let Some(conditional) = op.interface::<Conditional>(ir) {
        match conditional.test(ir) {
            Test::Value(condition) => condition == value,
            Test::Set(set) => takes(
                set.domain(),
                set.constraints.iter().map(|side| side.expr()),
                &op.operands(ir).to_vec(),
                value,
            ),
        }
    } else if let Some(looping) = op.interface::<Loop>(ir) {
        let is_end = |end: &Bound| match end {
            Bound::Term(term) => term.as_value() == Some(value),
            Bound::Affine(affine) => map_takes(affine.map, &affine.operands, value),
        };
        // The later counters of a loop are looked at only if the first has a value.
        looping
            .dimensions(ir)
            .first()
            .is_some_and(|counter| is_end(&counter.start) || is_end(&counter.bound))
    } else if let Some(computation) = op.interface::<Computation>(ir) {
        matches!(computation.expression(ir), Expression::Binary(op, _, divisor, _) if divisor == value && op.division_sign().is_some())
    } else if let Some(branch) = op.interface::<Branch>(ir) {
        // Asking a switch for each of its successors would take long.
        op.successors(ir).len() == 2
            && (0..2).all(|way| {
                !branch
                    .successor_operands(ir, way)
                    .contains(&operand.position)
            })
    } else if let Some(assertion) = op.interface::<Assertion>(ir) {
        assertion.asserted(ir) == value
    } else {
        let looping = op
            .parent(ir)
            .filter(|_| op.next(ir).is_none())
            .and_then(|parent| parent.interface::<Loop>(ir));
        looping
            .map(|looping| looping.shape(ir))
            .is_some_and(|shape| {
                let is_test = shape
                    .exit(ir)
                    .is_some_and(|(_, exit)| exit.condition().schema() == op.schema(ir));
                is_test && shape.exit_condition(ir) == Some(value)
            })
    }
}

/// The result that is poison whenever `operand` is, if its op has one.
fn infected(ir: &Ir, operand: Use) -> Option<Value> {
    let op = operand.op;
    let value = operand.get(ir);
    let spreads = match op.interface::<Computation>(ir).map(|op| op.expression(ir)) {
        Some(Expression::Select(condition, ..)) => condition == value,
        Some(Expression::Affine(map, _)) => map_takes(map, &op.operands(ir).to_vec(), value),
        Some(_) => true,
        None => op.interface::<Numeric>(ir).is_some() || op.has::<ReadsOnlyShape>(ir),
    };
    op.results(ir)
        .get(0)
        .filter(|result| spreads && result.ty(ir).is_number())
}

/// Some of the ops that it is undefined to get to while `value` is poison.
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
            pending.extend(infected(ir, operand));
        }
    }
    found
}
