//! Whether a value can be poison. Arguments of functions, loaded values and the results of calls cannot.

use hashbrown::HashSet;
use hir_core::attr::Number;
use hir_core::interfaces::{Call, Computation, Expression, Function, GlobalAddress, Loop, MemoryAccess, ViewLike};
use hir_core::number::{Assumptions, IntOp};
use hir_core::traits::NoMemoryEffect;
use hir_core::{Ir, Value, ValueOrigin};

use crate::Phi;

/// How many definitions are followed before the answer is "it may be".
const SEARCH_LIMIT: usize = 128;

/// Whether `value` may be poison, and so may not become a condition, a bound or an index where it was none.
pub fn may_be_poison(ir: &Ir, value: Value) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if seen.insert(value) && (seen.len() > SEARCH_LIMIT || !add_sources(ir, value, &mut pending)) {
            return true;
        }
    }
    false
}

/// Adds the values that `value` is poison only if one of them is. False means that it may be poison anyway.
fn add_sources(ir: &Ir, value: Value, pending: &mut Vec<Value>) -> bool {
    if let Some(phi) = Phi::of(ir, value) {
        pending.extend(phi.values(ir));
        return true;
    }
    let op = match value.origin(ir) {
        ValueOrigin::Result(op, _) => op,
        ValueOrigin::Argument(block, _) => {
            let is_counter = |looping: Loop| looping.induction_variables(ir).contains(&value);
            let is_safe =
                |op: hir_core::Op| op.interface::<Function>(ir).is_some() || op.interface(ir).is_some_and(is_counter);
            return block.is_entry(ir) && block.parent(ir).is_some_and(is_safe);
        }
    };
    if let Some(constant) = value.constant(ir) {
        return Number::from_attr(constant).is_some();
    }
    let is_allocation =
        || op.own_effects(ir).is_some_and(|effects| effects.iter().any(|effect| effect.target == Some(value)));
    if op.interface::<MemoryAccess>(ir).is_some()
        || op.interface::<Call>(ir).is_some()
        || op.interface::<GlobalAddress>(ir).is_some()
        || is_allocation()
    {
        return true;
    }
    pending.extend(op.operands(ir));
    match op.interface::<Computation>(ir).map(|op| op.expression(ir)) {
        Some(Expression::Binary(IntOp::ShiftLeft | IntOp::ShiftRight(_), _, distance, assumed)) => {
            assumed == Assumptions::default()
                && distance.constant_int(ir).is_some_and(|distance| {
                    distance.low_bits() < distance.width().into() && distance.to_i64().is_some()
                })
        }
        Some(Expression::Binary(.., assumed) | Expression::Cast(.., assumed)) => assumed == Assumptions::default(),
        Some(_) => true,
        // Asking a memref about itself or for a view makes no poison, and a float op does only under a flag or on its way
        // to an integer.
        None if op.has::<NoMemoryEffect>(ir) && op.operands(ir).types(ir).any(|ty| ty.as_memref().is_some()) => {
            value.ty(ir).is_number() || op.interface::<ViewLike>(ir).is_some()
        }
        None => {
            let is_plain = op.stored_properties(ir).iter().flatten().all(|property| property.as_int().is_some());
            is_plain
                && op.interface::<hir_core::interfaces::Numeric>(ir).is_some()
                && (value.ty(ir).is_float() || op.operands(ir).len() > 1)
        }
    }
}
