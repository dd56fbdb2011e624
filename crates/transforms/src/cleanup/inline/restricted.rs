//! Keeps the restricted operands of a callee, such as the dimensions and symbols of affine maps,
//! valid at a call that is not at the top of its function.

use std::sync::OnceLock;

use hir_core::interfaces::{AffineOps, Call, Computation, Expression, MemoryAccess, Restricted};
use hir_core::{HandleMap, Ir, Op, Type, Use, Value};

/// What a value must be where the callee is inlined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    Dimension,
    Symbol,
}

/// What the restricted operands of a function need of each of its arguments.
struct Needs(Vec<Need>);

/// A copy of a function that asks as little of its arguments as its maps allow.
struct Relaxed {
    ir: Ir,
    needs: Needs,
}

/// The versions of a function for calls below the top level. Each is made when it is first needed.
#[derive(Default)]
pub(super) struct Versions {
    relaxed: OnceLock<Option<Box<Relaxed>>>,
    lowered: OnceLock<Option<Box<Ir>>>,
}

impl Versions {
    /// Returns a version of the function `callee` that is valid at `call`, if there is one.
    pub(super) fn valid_at(&self, callee: &Ir, ir: &Ir, call: Call) -> Option<&Ir> {
        if let Some(version) = self.relaxed.get_or_init(|| relaxed(callee).map(Box::new))
            && version.needs.are_met(ir, call)
        {
            return Some(&version.ir);
        }
        self.lowered
            .get_or_init(|| lowered(callee).map(Box::new))
            .as_deref()
    }
}

/// Returns the number of dimensions, if `op` does nothing but apply a map of one result.
fn applied_dimensions(ir: &Ir, op: Op) -> Option<usize> {
    match op.interface::<Computation>(ir)?.expression(ir) {
        Expression::Affine(map, _) if op.interface::<Restricted>(ir).is_some() => {
            Some(map.dimensions as usize)
        }
        _ => None,
    }
}

/// Whether `usage` of `value` is content with a dimension. `needs` covers the values after it.
fn takes_dimension(ir: &Ir, usage: Use, value: Value, needs: &HandleMap<Value, Need>) -> bool {
    let op = usage.op;
    if let Some(access) = op.interface::<MemoryAccess>(ir) {
        let access = access.access(ir);
        let dimensions = access.map.map_or(usize::MAX, |map| map.dimensions as usize);
        return !access
            .operands
            .skip(dimensions)
            .any(|operand| operand == value);
    }
    let need_of = |result: Value| match needs.get(&result) {
        Some(&need) => need,
        None if result.has_restricted_use(ir) => Need::Symbol,
        None => Need::Nothing,
    };
    let need = op.results(ir).map(need_of).max().unwrap_or(Need::Nothing);
    match applied_dimensions(ir, op) {
        Some(dimensions) => usage.position < dimensions && need != Need::Symbol,
        None => op.interface::<Restricted>(ir).is_none() && need == Need::Nothing,
    }
}

fn need_of(ir: &Ir, value: Value, needs: &HandleMap<Value, Need>) -> Need {
    if value.constant(ir).is_some() || !value.has_restricted_use(ir) {
        Need::Nothing
    } else if value.ty(ir) == Type::INDEX
        && value
            .uses(ir)
            .all(|usage| takes_dimension(ir, usage, value, needs))
    {
        Need::Dimension
    } else {
        Need::Symbol
    }
}

impl Needs {
    /// Returns the needs of the function `ir`, unless one of its own values is valid only because
    /// it is defined at the top of a function.
    fn of(ir: &Ir) -> Option<Self> {
        let body = ir.root().region(ir, 0);
        let mut needs = HandleMap::default();
        let ops: Vec<_> = body.ops(ir).collect();
        for &op in ops.iter().rev() {
            for result in op.results(ir) {
                let need = need_of(ir, result, &needs);
                if need != Need::Nothing && applied_dimensions(ir, op).is_none() {
                    return None;
                }
                needs.insert(result, need);
            }
        }
        let arguments = body.arguments(ir);
        Some(Self(
            arguments.map(|value| need_of(ir, value, &needs)).collect(),
        ))
    }

    /// Whether the arguments of `call` are what the callee needs.
    fn are_met(&self, ir: &Ir, call: Call) -> bool {
        let ops = ir.context().service::<AffineOps>();
        let is_met = |(need, argument): (&Need, Value)| match need {
            Need::Nothing => true,
            Need::Dimension => ops.is_some_and(|ops| (ops.is_dimension)(ir, argument, *call)),
            Need::Symbol => {
                argument.constant_i64(ir).is_some()
                    || argument.block(ir).and_then(|block| block.parent(ir)) == Some(ir.root())
            }
        };
        self.0.iter().zip(call.call_arguments(ir)).all(is_met)
    }
}

fn relaxed(ir: &Ir) -> Option<Relaxed> {
    let mut copy = ir.clone();
    (ir.context().service::<AffineOps>()?.relax)(&mut copy);
    let needs = Needs::of(&copy)?;
    Some(Relaxed { ir: copy, needs })
}

/// Returns a copy of the function `ir` that has no restricted operands, if one can be made.
fn lowered(ir: &Ir) -> Option<Ir> {
    let mut copy = ir.clone();
    (ir.context().service::<AffineOps>()?.lower)(&mut copy).ok()?;
    let is_restricted = |op: Op| op.interface::<Restricted>(&copy).is_some();
    if copy.all_ops().any(is_restricted) {
        return None;
    }
    Some(copy)
}
