//! Simplifies transfers, loads and stores.

use std::ops::Deref;

use hir_core::prelude::*;
use hir_tensor::{retype_result, source_of_forgetful_cast};

use super::constants::few_lanes;
use super::{Rewritten, producer, rebuild, replace, require};
use crate::access::{can_access_slice, has_adjacent_elements};
use crate::constant::{Constant, uniform_mask};
use crate::mask::enclosing_mask;
use crate::shape::{is_scalable, rank, sizes};
use crate::transfer::{Run, Transfer};
use crate::*;

/// If `value` is a cast of a ranked memref that only loses static information, returns that memref.
fn uncast_memref(ir: &Ir, value: Value) -> Option<Value> {
    let cast = producer::<hir_memref::Cast>(ir, value)?;
    require(RankedMemRef::allows(cast.source(ir).ty(ir)) && !cast.may_give_poison(ir))?;
    Some(cast.source(ir))
}

fn uncast(ir: &Ir, base: Value) -> Option<Value> {
    uncast_memref(ir, base).or_else(|| source_of_forgetful_cast(ir, base))
}

impl Transfer {
    fn drop_full_mask(&self, ir: &mut Ir) -> Rewritten {
        require(uniform_mask(ir, self.mask?)?)?;
        self.mask_field.set(ir, self.op, &[]);
        Some(())
    }

    /// Marks the dimensions that constants show to be in bounds. As in MLIR, the broadcast ones are
    /// marked once all others are.
    fn infer_in_bounds(&self, ir: &mut Ir) -> Rewritten {
        let mut in_bounds = self.in_bounds.clone();
        let runs = self.runs();
        for run in &runs {
            in_bounds[run.of_vector] |= self.is_known_to_fit(ir, run.of_base, run.dim);
        }
        if runs.iter().all(|run| in_bounds[run.of_vector]) {
            in_bounds.fill(true);
        }
        require(in_bounds != self.in_bounds)?;
        self.set_in_bounds(ir, in_bounds);
        Some(())
    }

    /// Whether every lane is transferred, as a whole element.
    fn is_total(&self, ir: &Ir) -> bool {
        !self.is_masked(ir) && !self.is_clipped() && self.has_whole_elements(ir)
    }
}

pub(super) fn simplify_read(ir: &mut Ir, op: TransferRead) -> Rewritten {
    if let Some(source) = uncast(ir, op.base(ir)) {
        TransferRead::BASE.set(ir, *op, &[source]);
        return Some(());
    }
    let transfer = op.transfer(ir);
    transfer
        .drop_full_mask(ir)
        .or_else(|| transfer.infer_in_bounds(ir))
}

pub(super) fn simplify_write(ir: &mut Ir, op: TransferWrite) -> Rewritten {
    let Some(source) = uncast(ir, op.base(ir)) else {
        let transfer = op.transfer(ir);
        return transfer
            .drop_full_mask(ir)
            .or_else(|| transfer.infer_in_bounds(ir));
    };
    TransferWrite::BASE.set(ir, *op, &[source]);
    let Some(output) = op.output(ir) else {
        return Some(());
    };

    // The result gets the more static type too, and is cast back for its users.
    let outermost = enclosing_mask(ir, *op).map_or(*op, |masking| *masking);
    retype_result(ir, outermost.result(ir, 0), source.ty(ir));
    output.set_type(ir, source.ty(ir));
    Some(())
}

/// Replaces a read of the box that was just written to a tensor, in another arrangement, with the
/// written vector in that arrangement.
pub(super) fn read_of_write(ir: &mut Ir, op: TransferRead) -> Rewritten {
    let writer = producer::<TransferWrite>(ir, op.base(ir))?;
    let read = op.transfer(ir);
    let write = writer.transfer(ir);
    require(read.is_total(ir) && write.is_total(ir) && read.indices == write.indices)?;
    require(sizes(op.base(ir).ty(ir).element()).is_empty())?;
    let extent = |run: Run| (run.of_base, run.dim);
    let extents = |transfer: &Transfer| transfer.runs().into_iter().map(extent);
    require(extents(&read).eq(extents(&write)))?;

    let written = writer.value(ir);
    require(
        !written.comes_too_late_for(ir, *op) && written.ty(ir).element() == read.vector.element(),
    )?;
    let mut builder = Builder::before(ir, *op);
    let ordered = write.build_in_base_order(&mut builder, written);
    let arranged = read.build_from_base_order(&mut builder, ordered);
    replace(ir, *op, arranged)
}

/// Replaces a write of all of one tensor over all of another with the first tensor.
pub(super) fn copy_of_whole_tensor(ir: &mut Ir, op: TransferWrite) -> Rewritten {
    let ty = op.output(ir)?.ty(ir);
    let reader = producer::<TransferRead>(ir, op.value(ir))?;
    let covers_base = |transfer: Transfer| {
        let is_at_origin = transfer
            .indices
            .iter()
            .all(|index| index.constant_i64(ir) == Some(0));
        let has_same_shape =
            ty.shape() == Some(sizes(transfer.vector)) && !is_scalable(transfer.vector);
        transfer.is_total(ir) && transfer.is_minor_identity() && is_at_origin && has_same_shape
    };
    require(
        reader.base(ir).ty(ir) == ty
            && covers_base(reader.transfer(ir))
            && covers_base(op.transfer(ir)),
    )?;
    replace(ir, *op, reader.base(ir))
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
