//! The box of elements that each access and each part of a vector covers.
//!
//! Without an arrangement, the lanes and the mask lie along the box in row-major order. Each op that
//! has a subset moves whole elements, and has no scalable lanes.

mod read_back;
mod rows;

use hir_core::Use;
use hir_core::prelude::*;

use self::rows::stays_in_rows;
use crate::mask::enclosing_mask;
use crate::shape::{dims, is_scalable, is_vector, sizes};
use crate::transfer::Transfer;
use crate::*;

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, SubsetOpInterface:
        TransferRead, TransferWrite, Mask, Load, Store, MaskedLoad, MaskedStore,
        Extract, Insert, ExtractStridedSlice, InsertStridedSlice
    );
}

type Axes = SmallVec<[SubsetAxis; 4]>;

fn operand(op: Op, position: usize) -> Use {
    Use { op, position }
}

/// Returns the box of the shape `part` at `corner`. It lies along the last dimensions.
fn trailing_box(corner: impl ExactSizeIterator<Item = Term>, part: &[i64]) -> Option<Axes> {
    let leading = corner.len().checked_sub(part.len())?;
    let lengths = std::iter::repeat_n(1, leading).chain(part.iter().copied());
    Some(
        corner
            .zip(lengths)
            .map(|(offset, size)| SubsetAxis::run(offset, size))
            .collect(),
    )
}

impl Transfer {
    /// Returns the subset that the transfer has by itself, whatever op it stands in.
    fn own_subset(&self, ir: &Ir) -> Option<Subset> {
        if is_scalable(self.vector) || !self.has_whole_elements(ir) {
            return None;
        }
        let axes = self.indices.iter().map(|&index| SubsetAxis::run(index, 1));
        let mut subset = Subset::read(self.base, axes);
        for run in self.runs() {
            let axis = &mut subset.axes[run.of_base];
            axis.size = Term::index(run.dim.size);
            axis.is_clipped = !self.in_bounds[run.of_vector];
        }
        if !self.is_minor_identity() {
            subset.arrangement = Some(self.map.to_attr());
        }
        if self.op.is::<TransferWrite>(ir) {
            subset.written = Some(operand(self.op, 0));
        }
        subset.mask = self.mask;
        Some(subset)
    }

    /// A transfer in a `vector.mask` has no subset, so that only the mask is moved or replaced.
    fn subset(&self, ir: &Ir) -> Option<Subset> {
        match enclosing_mask(ir, self.op) {
            Some(_) => None,
            None => self.own_subset(ir),
        }
    }

    fn assume_in_bounds(&self, ir: &mut Ir, position: usize) -> bool {
        let Some(run) = self.runs().into_iter().find(|run| run.of_base == position) else {
            return false;
        };
        if self.in_bounds[run.of_vector] {
            return false;
        }
        let mut in_bounds = self.in_bounds.clone();
        in_bounds[run.of_vector] = true;
        self.set_in_bounds(ir, in_bounds);
        true
    }
}

impl SubsetOpInterface for TransferRead {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        self.transfer(ir).subset(ir)
    }

    fn build_read_back(self, builder: &mut Builder<'_>, written: Value) -> Value {
        let mask = self.mask(builder);
        read_back::padded(builder, self, mask, written)
    }

    fn assume_in_bounds(self, ir: &mut Ir, position: usize) -> bool {
        self.transfer(ir).assume_in_bounds(ir, position)
    }
}

impl SubsetOpInterface for TransferWrite {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        self.transfer(ir).subset(ir)
    }

    fn assume_in_bounds(self, ir: &mut Ir, position: usize) -> bool {
        self.transfer(ir).assume_in_bounds(ir, position)
    }
}

impl Mask {
    pub(crate) fn masked_transfer(self, ir: &Ir) -> Option<Transfer> {
        Transfer::of(ir, self.masked_op(ir)?)
    }
}

impl SubsetOpInterface for Mask {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let transfer = self.masked_transfer(ir)?;
        if transfer.mask.is_some() || is_vector(transfer.base_type(ir).element()) {
            return None;
        }
        let mut subset = transfer.own_subset(ir)?;
        subset.mask = Some(self.mask(ir));
        Some(subset)
    }

    fn build_read_back(self, builder: &mut Builder<'_>, written: Value) -> Value {
        let Some(read) = self
            .masked_op(builder)
            .and_then(|op| op.cast::<TransferRead>(builder))
        else {
            return written;
        };
        let mask = self.mask(builder);
        let Some(passthru) = self.passthru(builder) else {
            return read_back::padded(builder, read, Some(mask), written);
        };
        let padded = read_back::padded(builder, read, None, written);
        let transfer = read.transfer(builder);
        let selected = transfer.build_from_base_order(builder, mask);
        read_back::select(builder, selected, padded, passthru)
    }

    fn assume_in_bounds(self, ir: &mut Ir, position: usize) -> bool {
        self.masked_transfer(ir)
            .is_some_and(|transfer| transfer.assume_in_bounds(ir, position))
    }
}

/// Returns the box of an access to `vector` at `indices` in `base`.
fn slice(ir: &Ir, base: Value, indices: Values<'_>, vector: Value) -> Option<Axes> {
    let ty = vector.ty(ir);
    let corner = indices.map(Term::from);
    if base.ty(ir).element() == ty {
        trailing_box(corner, &[])
    } else if is_scalable(ty) {
        None
    } else {
        trailing_box(corner, sizes(ty))
    }
}

impl SubsetOpInterface for Load {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = slice(ir, self.base(ir), self.indices(ir), self.output(ir))?;
        Some(Subset::read(operand(*self, 0), axes))
    }

    fn keeps_to_subset(self, ir: &Ir) -> bool {
        self.subset(ir)
            .is_some_and(|subset| stays_in_rows(ir, &subset))
    }
}

impl SubsetOpInterface for Store {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = slice(ir, self.base(ir), self.indices(ir), self.value(ir))?;
        Some(Subset::write(operand(*self, 1), axes, operand(*self, 0)))
    }

    fn keeps_to_subset(self, ir: &Ir) -> bool {
        self.subset(ir)
            .is_some_and(|subset| stays_in_rows(ir, &subset))
    }
}

impl SubsetOpInterface for MaskedLoad {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = slice(ir, self.base(ir), self.indices(ir), self.output(ir))?;
        with_mask(ir, Subset::read(operand(*self, 0), axes), self.mask(ir))
    }

    fn build_read_back(self, builder: &mut Builder<'_>, written: Value) -> Value {
        let mask = self.mask(builder);
        let pass_thru = self.pass_thru(builder);
        read_back::select(builder, mask, written, pass_thru)
    }
}

impl SubsetOpInterface for MaskedStore {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = slice(ir, self.base(ir), self.indices(ir), self.value(ir))?;
        let written = Self::VALUE.uses(ir, *self).next()?;
        with_mask(
            ir,
            Subset::write(operand(*self, 0), axes, written),
            self.mask(ir),
        )
    }
}

fn with_mask(ir: &Ir, mut subset: Subset, mask: Value) -> Option<Subset> {
    if is_scalable(mask.ty(ir)) {
        return None;
    }
    subset.mask = Some(mask);
    Some(subset)
}

/// Returns the box of everything at `position` in `vector`.
fn part_at(ir: &Ir, vector: Value, position: &[Term]) -> Option<Axes> {
    let all = dims(vector.ty(ir));
    let rest = &all[position.len()..];
    if rest.iter().any(|dim| dim.is_scalable) {
        return None;
    }
    let leading = position.iter().map(|&index| SubsetAxis::run(index, 1));
    let whole = rest
        .iter()
        .map(|dim| SubsetAxis::run(Term::index(0), dim.size));
    Some(leading.chain(whole).collect())
}

/// Whether `position` has the index that gives poison.
fn gives_poison(ir: &Ir, position: &[Term]) -> bool {
    position
        .iter()
        .any(|index| index.constant_i64(ir) == Some(POISON_INDEX))
}

impl SubsetOpInterface for Extract {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = part_at(ir, self.source(ir), &Self::POSITION.terms(ir, *self))?;
        Some(Subset::read(operand(*self, 0), axes))
    }

    fn keeps_to_subset(self, ir: &Ir) -> bool {
        !gives_poison(ir, &Self::POSITION.terms(ir, *self))
    }
}

impl SubsetOpInterface for Insert {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        if !self.has_exact_type(ir) {
            return None;
        }
        let axes = part_at(ir, self.dest(ir), &Self::POSITION.terms(ir, *self))?;
        Some(Subset::write(operand(*self, 1), axes, operand(*self, 0)))
    }

    fn keeps_to_subset(self, ir: &Ir) -> bool {
        !gives_poison(ir, &Self::POSITION.terms(ir, *self))
    }
}

/// Returns the box that `part` takes at `corner`.
fn strided_box(ir: &Ir, corner: &[i64], part: Value) -> Option<Axes> {
    let ty = part.ty(ir);
    if is_scalable(ty) {
        return None;
    }
    trailing_box(corner.iter().copied().map(Term::index), sizes(ty))
}

impl SubsetOpInterface for ExtractStridedSlice {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = strided_box(ir, &self.corner(ir), self.output(ir))?;
        Some(Subset::read(operand(*self, 0), axes))
    }
}

impl SubsetOpInterface for InsertStridedSlice {
    fn subset(self, ir: &Ir) -> Option<Subset> {
        let axes = strided_box(ir, &self.offsets(ir).0, self.value(ir))?;
        Some(Subset::write(operand(*self, 1), axes, operand(*self, 0)))
    }
}
