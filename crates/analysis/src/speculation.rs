//! Whether an op may be speculated: run where the source would not have run it.

use hir_core::interfaces::{Access, Call, Computation, DestinationStyle, Expression, MemoryAccess};
use hir_core::number::Sign;
use hir_core::traits::{NoMemoryEffect, StackAllocation, Terminator};
use hir_core::{Ir, Op, Type, Value};

use crate::origin::as_view;
use crate::{Aliases, Interval, Linear, ModRef, Object, Place, RangesAt};

impl Aliases<'_> {
    /// Returns the cost of speculating `op` just before `place`, or `None` if that is not safe.
    pub fn speculation_cost(&mut self, ir: &Ir, op: Op, place: Op) -> Option<u32> {
        if let Some(call) = op.interface::<Call>(ir) {
            return self.call_speculation_cost(ir, call, place);
        }
        if op.has_regions(ir) {
            return structured_speculation_cost(ir, op);
        }
        let is_safe = if op.is_speculatable(ir) {
            true
        } else if let Some(access) = op.interface::<MemoryAccess>(ir) {
            access.access(ir).stored.is_none() && self.is_always_readable(ir, access, place)
        } else if let Some(computation) = op.interface::<Computation>(ir) {
            op.has::<NoMemoryEffect>(ir)
                && self.is_safe_division(ir, computation.expression(ir), place)
        } else {
            false
        };
        is_safe.then(|| op.schema(ir).cost())
    }

    fn call_speculation_cost(&self, ir: &Ir, call: Call, place: Op) -> Option<u32> {
        // A call's promises about its own arguments and results need not hold where it did not run.
        let makes_promises = ["arg_attrs", "res_attrs"]
            .iter()
            .any(|name| call.attribute(ir, name).is_some());
        if makes_promises {
            return None;
        }
        let summary = self.calls?.of_call(ir, call)?;
        let cost = summary.speculation_cost?;
        let is_safe = |(argument, mod_ref): (Value, &ModRef)| {
            !mod_ref.must_be_defined || !self.may_be_poison_before(ir, argument, place)
        };
        let mut arguments = call.call_arguments(ir).zip(&summary.arguments);
        arguments.all(is_safe).then_some(cost)
    }

    /// Whether `expression` is a division whose divisor cannot be zero, a signed -1, or poison.
    fn is_safe_division(&mut self, ir: &Ir, expression: Expression, place: Op) -> bool {
        let Expression::Binary(op, _, divisor, _) = expression else {
            return false;
        };
        let Some(sign) = op.division_sign() else {
            return false;
        };
        let is_safe = |ranges: &mut RangesAt| {
            let values = ranges.of(ir, divisor).get(sign);
            values.low > 0 || sign == Sign::Signed && values.high < -1
        };
        self.ranges.always(ir, is_safe) && !self.may_be_poison_before(ir, divisor, place)
    }

    /// Whether the element that `op` accesses can be read just before `place`, even where the
    /// program would not have read it.
    pub fn is_always_readable(&mut self, ir: &Ir, op: MemoryAccess, place: Op) -> bool {
        let access = op.access(ir);
        if !self.is_never_freed(ir, access.memref) {
            return false;
        }
        let ty = access.memref.ty(ir);
        let Some(sizes) = ty.as_reference().and_then(|reference| reference.shape) else {
            return false;
        };
        if is_overaligned(ir, op, ty.element()) {
            return false;
        }
        let operands = access.operands.to_vec();
        self.is_in_bounds(ir, &access, &operands, sizes)
            && !operands
                .iter()
                .any(|&index| self.may_be_poison_before(ir, index, place))
    }

    /// Whether `memref` is itself a global or a stack allocation, and not a view.
    fn is_never_freed(&mut self, ir: &Ir, memref: Value) -> bool {
        if as_view(ir, memref).is_some() {
            return false;
        }
        match self.object(ir, Place::Whole(memref)) {
            Some(Object::Global(_)) => true,
            Some(Object::Allocation(buffer)) => buffer
                .defining_op(ir)
                .is_some_and(|op| op.has::<StackAllocation>(ir)),
            _ => false,
        }
    }

    /// Whether each index of `access`, which has `operands`, is sure to be within its size.
    fn is_in_bounds(
        &mut self,
        ir: &Ir,
        access: &Access<'_>,
        operands: &[Value],
        sizes: &[i64],
    ) -> bool {
        let subscripts = self.subscripts(ir, access);
        if subscripts.len() != sizes.len() {
            return false;
        }
        self.ranges.always(ir, |ranges| {
            if let Some(map) = access.map
                && !map
                    .results
                    .iter()
                    .all(|&result| ranges.never_overflows(ir, map, result, operands))
            {
                return false;
            }
            let is_valid = |(index, &size): (&Option<Linear>, &i64)| {
                let valid = Interval::new(0, i128::from(size) - 1);
                index
                    .as_ref()
                    .is_some_and(|index| valid.covers(ranges.of_sum(ir, index)))
            };
            subscripts.iter().zip(sizes).all(is_valid)
        })
    }
}

/// Returns the cost of an op that runs a harmless region for the elements of tensors of static
/// sizes. The region runs at most once for each combination of the operands' elements.
fn structured_speculation_cost(ir: &Ir, op: Op) -> Option<u32> {
    op.interface::<DestinationStyle>(ir)?;
    if !op.own_effects(ir)?.is_empty() || op.may_be_undefined(ir) || op.may_not_end(ir) {
        return None;
    }
    let mut cost: u32 = 1;
    for inner in op.walk(ir).skip(1) {
        if !inner.is_speculatable(ir) && !inner.has::<Terminator>(ir) {
            return None;
        }
        cost = cost.checked_add(inner.schema(ir).cost())?;
    }
    for ty in op.operands(ir).types(ir).filter(|ty| ty.is_shaped()) {
        cost = cost.checked_mul(ty.element_count()?.max(1).try_into().ok()?)?;
    }
    Some(cost)
}

/// Whether `op` claims a greater alignment than `element` has. Such a claim holds only for the
/// accesses that the program runs.
fn is_overaligned(ir: &Ir, op: MemoryAccess, element: Type) -> bool {
    let width = element.width_given(ir.index_width().least());
    let natural_alignment = width.map_or(1, |width| width / 8).max(1);
    op.alignment(ir)
        .is_some_and(|alignment| alignment > natural_alignment.into())
}
