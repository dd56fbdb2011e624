//! Simplifies loads, stores, gathers and scatters.

use std::ops::Deref;

use hir_core::prelude::*;

use super::constants::few_lanes;
use super::{Rewritten, producer, rebuild, replace, require};
use crate::access::{can_access_slice, has_adjacent_elements};
use crate::constant::{Constant, uniform_mask};
use crate::mask::enclosing_mask;
use crate::shape::{rank, sizes};
use crate::*;

/// If `value` is a cast of a ranked memref that only loses static information, returns that memref.
pub(super) fn uncast_memref(ir: &Ir, value: Value) -> Option<Value> {
    let cast = producer::<hir_memref::Cast>(ir, value)?;
    require(RankedMemRef::allows(cast.source(ir).ty(ir)) && !cast.may_give_poison(ir))?;
    Some(cast.source(ir))
}

/// Loads from or stores to the source of a cast of a memref.
pub(super) fn bypass_cast(ir: &mut Ir, op: impl Deref<Target = Op>) -> Rewritten {
    let position = usize::from(op.is::<Store>(ir));
    let base = op.operand(ir, position);
    let source = uncast_memref(ir, base)?;
    require(has_adjacent_elements(source.ty(ir)) || !has_adjacent_elements(base.ty(ir)))?;
    op.set_operand(ir, position, source);
    Some(())
}

/// The operands of a load or a store with a mask, which all have them in this order.
struct MaskedAccess {
    base: Value,
    indices: Vec<Value>,
    /// The stored value, or the one that a load passes through.
    vector: Value,
    /// The value of every lane of the mask.
    is_on: bool,
    alignment: Option<i64>,
}

impl MaskedAccess {
    /// Reads the operands of `op`, if its mask is all false, or is all true and the op can do without.
    fn uniform(ir: &Ir, op: Op) -> Option<Self> {
        let operands = op.operands(ir).to_vec();
        let [base, ref indices @ .., mask, vector] = operands[..] else {
            return None;
        };
        let is_on = uniform_mask(ir, mask)?;
        let is_packed = op.is::<ExpandLoad>(ir) || op.is::<CompressStore>(ir);
        let is_slice = !is_packed || sizes(vector.ty(ir)).len() == 1;
        require(!is_on || (is_slice && can_access_slice(base.ty(ir), vector.ty(ir))))?;
        Some(Self {
            base,
            indices: indices.to_vec(),
            vector,
            is_on,
            alignment: op.attribute(ir, "alignment").and_then(Attr::to),
        })
    }
}

pub(super) fn uniform_load(ir: &mut Ir, op: impl Deref<Target = Op>) -> Rewritten {
    let access = MaskedAccess::uniform(ir, *op)?;
    if !access.is_on {
        return replace(ir, *op, access.vector);
    }
    let ty = access.vector.ty(ir);
    rebuild(ir, *op, |builder| {
        let load = Load::build(builder, access.base, &access.indices, ty);
        load.set_alignment(builder, access.alignment);
        load
    })
}

pub(super) fn uniform_store(ir: &mut Ir, op: impl Deref<Target = Op>) -> Rewritten {
    let access = MaskedAccess::uniform(ir, *op)?;
    if !access.is_on {
        op.erase(ir);
        return Some(());
    }
    rebuild(ir, *op, |builder| {
        let store = Store::build(builder, access.vector, access.base, &access.indices);
        store.set_alignment(builder, access.alignment);
        store
    })
}

pub(super) fn empty_gather(ir: &mut Ir, op: Gather) -> Rewritten {
    require(!uniform_mask(ir, op.mask(ir))? && enclosing_mask(ir, *op).is_none())?;
    replace(ir, *op, op.pass_thru(ir))
}

pub(super) fn empty_scatter(ir: &mut Ir, op: Scatter) -> Rewritten {
    require(!uniform_mask(ir, op.mask(ir))?)?;
    if op.output(ir).is_some() {
        return replace(ir, *op, op.base(ir));
    }
    op.erase(ir);
    Some(())
}

/// Whether `offsets` counts up from zero in `base`, which is a memref with one contiguous row. In any
/// other base, the offsets may reach further than a masked load can.
fn are_adjacent(ir: &Ir, base: Value, offsets: Value) -> bool {
    let memref = base.ty(ir);
    if rank(memref) != 1 || !has_adjacent_elements(memref) || sizes(offsets.ty(ir)).len() != 1 {
        return false;
    }
    let constant = offsets.constant(ir).and_then(Constant::of);
    let (Some(constant), Some(count)) = (constant, few_lanes(offsets.ty(ir))) else {
        return offsets.defined_by::<crate::Step>(ir).is_some();
    };
    let offset_at = |lane| constant.lane(lane)?.int().to_i64();
    (0..count).all(|lane| offset_at(lane) == Some(lane as i64))
}

pub(super) fn adjacent_gather(ir: &mut Ir, op: Gather) -> Rewritten {
    let base = op.base(ir);
    require(are_adjacent(ir, base, op.offsets(ir)))?;
    require(op.alignment(ir).is_none() && enclosing_mask(ir, *op).is_none())?;
    let indices = op.indices(ir).to_vec();
    let mask = op.mask(ir);
    let pass_thru = op.pass_thru(ir);
    rebuild(ir, *op, |builder| {
        MaskedLoad::build(builder, base, &indices, mask, pass_thru)
    })
}

pub(super) fn adjacent_scatter(ir: &mut Ir, op: Scatter) -> Rewritten {
    let base = op.base(ir);
    require(are_adjacent(ir, base, op.offsets(ir)) && op.alignment(ir).is_none())?;
    let indices = op.indices(ir).to_vec();
    let mask = op.mask(ir);
    let value = op.value(ir);
    rebuild(ir, *op, |builder| {
        MaskedStore::build(builder, base, &indices, mask, value)
    })
}
