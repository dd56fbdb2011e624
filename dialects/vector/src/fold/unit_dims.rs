//! Takes leading dimensions of size 1 out of transfers, where they are only added or dropped again.
//!
//! A read and a write of one box then have one type, so that the box can stay in a vector.

use hir_core::affine::AffineMap;
use hir_core::prelude::*;

use super::{Rewritten, require};
use crate::shape::{is_scalable, is_vector, sizes};
use crate::transfer::Transfer;
use crate::{Broadcast, Extract, ShapeCast, TransferRead, TransferWrite};

impl Transfer {
    /// Makes this a transfer of `narrow`, if its vector only adds leading dimensions of size 1 to
    /// `narrow`. The caller changes the vector's type.
    fn drop_leading_unit_dims(&self, ir: &mut Ir, narrow: Type) -> Rewritten {
        require(is_vector(narrow) && !is_scalable(self.vector) && !sizes(narrow).is_empty())?;
        let leading = sizes(self.vector).strip_suffix(sizes(narrow))?;
        let count = leading.len();
        require(count > 0 && leading.iter().all(|&size| size == 1))?;
        require(!self.is_masked(ir) && self.is_minor_identity() && self.has_whole_elements(ir))?;
        require(self.base_type(ir).element() == narrow.element())?;
        require(!self.in_bounds[..count].contains(&false))?;

        let map = AffineMap {
            results: &self.map.results[count..],
            ..self.map
        };
        self.op
            .set_attribute(ir, "permutation_map", Some(map.to_attr()));
        self.set_in_bounds(ir, self.in_bounds[count..].into());
        Some(())
    }
}

/// Returns the source of `op`, if `op` is of a kind that can add or drop leading dimensions.
fn reshaped(ir: &Ir, op: Op) -> Option<Value> {
    let is_at_origin = |op: Extract| op.static_position(ir).0.iter().all(|&index| index == 0);
    let may_reshape =
        op.is::<ShapeCast>(ir) || op.is::<Broadcast>(ir) || op.cast(ir).is_some_and(is_at_origin);
    require(may_reshape)?;
    Some(op.operand(ir, 0))
}

pub(super) fn narrow_write(ir: &mut Ir, op: TransferWrite) -> Rewritten {
    let narrow = reshaped(ir, op.value(ir).defining_op(ir)?)?;
    require(!narrow.comes_too_late_for(ir, *op))?;
    op.transfer(ir).drop_leading_unit_dims(ir, narrow.ty(ir))?;
    TransferWrite::VALUE.set(ir, *op, &[narrow]);
    Some(())
}

pub(super) fn narrow_read(ir: &mut Ir, op: TransferRead) -> Rewritten {
    let output = op.output(ir);
    let user = output.only_use(ir)?.op;
    require(reshaped(ir, user) == Some(output))?;
    let narrow = user.result(ir, 0).ty(ir);
    op.transfer(ir).drop_leading_unit_dims(ir, narrow)?;
    output.set_type(ir, narrow);
    user.replace_with(ir, &[output]);
    Some(())
}
