//! Simplifies `vector.transfer_read` and `vector.transfer_write`.

use hir_core::prelude::*;
use hir_tensor::{retype_result, source_of_forgetful_cast};

use super::memory::uncast_memref;
use super::{Rewritten, producer, replace, require};
use crate::constant::uniform_mask;
use crate::mask::enclosing_mask;
use crate::shape::{is_scalable, sizes};
use crate::transfer::{Run, Transfer};
use crate::{TransferRead, TransferWrite};

/// If `base` is a cast that only loses static information, returns its memref or tensor.
fn uncast(ir: &Ir, base: Value) -> Option<Value> {
    uncast_memref(ir, base).or_else(|| source_of_forgetful_cast(ir, base))
}

impl Transfer {
    /// Drops the mask or the bounds checks, where those leave no lane out.
    fn drop_needless_checks(&self, ir: &mut Ir) -> Rewritten {
        self.drop_full_mask(ir).or_else(|| self.infer_in_bounds(ir))
    }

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
    op.transfer(ir).drop_needless_checks(ir)
}

pub(super) fn simplify_write(ir: &mut Ir, op: TransferWrite) -> Rewritten {
    let Some(source) = uncast(ir, op.base(ir)) else {
        return op.transfer(ir).drop_needless_checks(ir);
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
    require(!written.comes_too_late_for(ir, *op))?;
    require(written.ty(ir).element() == read.vector.element())?;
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
    require(reader.base(ir).ty(ir) == ty)?;
    require(covers_base(reader.transfer(ir)) && covers_base(op.transfer(ir)))?;
    replace(ir, *op, reader.base(ir))
}
