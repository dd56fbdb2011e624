//! Runs the ops that read or write a tensor or a memref.
//!
//! Each op first finds the position of each of its lanes, or that a lane is left out. A lane that is
//! left out is not checked against any bound.

use hir_core::attr::Number;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Frame, Halt, Indices, MemRef, Outcome, Shaped, Sizes};

use super::{LaneData, lanes_of, mismatched, outer_mask, select, set_lanes, sizes_of};
use crate::mask::enclosing_mask;
use crate::movement::Strided;
use crate::shape::{is_vector, scalar, sizes};
use crate::transfer::Transfer;
use crate::*;

/// The position of each lane in the base, or `None` for a lane that is left out. In a base of
/// vectors, one position serves as many lanes as an element has.
type Positions = Vec<Option<i64>>;

/// Reads the lanes at `positions`. `other` gives the element for a position that is left out.
fn load_lanes(
    frame: &mut Frame<'_, '_>,
    base: &Shaped,
    positions: &Positions,
    other: impl Fn(usize) -> Datum,
) -> Outcome<LaneData> {
    let width = frame.machine().lane_count(base.element()).unwrap_or(1);
    let mut lanes = Vec::with_capacity(positions.len() * width);
    for (number, position) in positions.iter().enumerate() {
        let element = match position {
            Some(position) => base.load_at(*position)?,
            None => other(number),
        };
        lanes.extend((0..width).map(|lane| element.lane(lane).clone()));
    }
    Ok(lanes.into())
}

/// Writes the lanes of `value` to `positions` in `base`, and gives `op` its result if it has one.
fn store_lanes(
    op: Op,
    frame: &mut Frame<'_, '_>,
    mut base: Shaped,
    positions: &Positions,
    value: Value,
) -> Outcome {
    let lanes = frame.vector(value)?;
    frame.machine().spend(lanes.len() as u64)?;
    let holds_vectors = is_vector(base.element());
    for (element, position) in lanes.chunks(lanes.len() / positions.len()).zip(positions) {
        match position {
            Some(position) if holds_vectors => {
                base.store_at(*position, Datum::Vector(element.into()))?
            }
            Some(position) => base.store_at(*position, element[0].clone())?,
            None => {}
        }
    }
    frame.set_updated(op, [base])
}

/// Returns the lane of a transfer's mask that each of its elements has.
fn mask_lanes(transfer: &Transfer, sizes: &[i64]) -> Strided {
    let order: SmallVec<[usize; 4]> = transfer.runs().iter().map(|run| run.of_vector).collect();
    Strided::projected(sizes, &order)
}

/// Returns the sizes of the dimensions along which a transfer steps through its base.
fn transfer_sizes(ir: &Ir, frame: &mut Frame<'_, '_>, transfer: &Transfer) -> Outcome<Sizes> {
    if !transfer.has_whole_elements(ir) {
        return Err(Halt::unsupported(
            "a transfer that reinterprets its elements",
        ));
    }
    let mut sizes = frame.machine().vector_shape(transfer.vector)?;
    sizes.truncate(transfer.map.results.len());
    Ok(sizes)
}

fn locate_transfer(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    transfer: &Transfer,
    base: &Shaped,
) -> Outcome<Positions> {
    let sizes = transfer_sizes(ir, frame, transfer)?;
    let start = frame.indices(transfer.indices.iter().copied())?;
    let runs = transfer.runs();
    let mask_lanes = mask_lanes(transfer, &sizes);
    let own_mask = transfer.mask.map(|mask| frame.vector(mask)).transpose()?;
    let masks = [outer_mask(ir, transfer.op, frame)?, own_mask];

    let locate = |(number, steps): (usize, Sizes)| {
        for mask in masks.iter().flatten() {
            if !mask[mask_lanes.at(number)].is_true()? {
                return Ok(None);
            }
        }
        let mut indices = Sizes::from_slice(&start);
        for run in &runs {
            let index = &mut indices[run.of_base];
            *index = index.saturating_add(steps[run.of_vector]);
            if !transfer.in_bounds[run.of_vector] && *index >= base.sizes()[run.of_base] {
                return Ok(None);
            }
        }
        base.locate(&indices).map(Some)
    };
    Indices::new(&sizes).enumerate().map(locate).collect()
}

pub(super) fn read(ir: &Ir, op: TransferRead, frame: &mut Frame<'_, '_>) -> Outcome {
    let transfer = op.transfer(ir);
    let base = frame.shaped(op.base(ir))?;
    let positions = locate_transfer(ir, frame, &transfer, &base)?;
    let padding = frame.get(op.padding(ir)).clone();
    let mut lanes = load_lanes(frame, &base, &positions, |_| padding.clone())?;

    if let Some(masking) = enclosing_mask(ir, *op)
        && let Some(passthru) = masking.passthru(ir)
    {
        let mask = frame.vector(masking.mask(ir))?;
        let mask_lanes = mask_lanes(&transfer, &sizes_of(ir, frame, passthru)?);
        let others = frame.vector(passthru)?;
        let choose = |lane| {
            select(
                &mask[mask_lanes.at(lane)],
                lanes[lane].clone(),
                &others[lane],
            )
        };
        lanes = (0..lanes.len()).map(choose).collect();
    }
    set_lanes(ir, frame, op.output(ir), lanes)
}

pub(super) fn write(ir: &Ir, op: TransferWrite, frame: &mut Frame<'_, '_>) -> Outcome {
    let base = frame.take_shaped(*op, op.base(ir))?;
    let positions = locate_transfer(ir, frame, &op.transfer(ir), &base)?;
    store_lanes(*op, frame, base, &positions, op.value(ir))
}

/// The place at which a load or a store starts.
struct Start {
    base: Shaped,
    indices: Sizes,
}

impl Start {
    /// Halts unless the start has the `alignment` that its op promises.
    fn new(
        frame: &Frame<'_, '_>,
        base: Shaped,
        indices: Values<'_>,
        alignment: Option<i64>,
    ) -> Outcome<Self> {
        let indices = frame.indices(indices)?;
        if let (Shaped::MemRef(memref), Some(alignment)) = (&base, alignment) {
            let mut view = MemRef::clone(memref);
            for (index, stride) in indices.iter().zip(&memref.strides) {
                view.offset = view.offset.wrapping_add(index.wrapping_mul(*stride));
            }
            if !view.is_aligned_to(alignment.cast_unsigned()) {
                return Err(Halt::undefined(format_args!(
                    "the address is not a multiple of {alignment}"
                )));
            }
        }
        Ok(Self { base, indices })
    }

    /// Returns the indices that lie `steps` further on in the last dimensions.
    fn moved(&self, steps: &[i64]) -> Outcome<Sizes> {
        let mut indices = self.indices.clone();
        let mut steps = steps.iter().rev();
        for (index, step) in indices.iter_mut().rev().zip(&mut steps) {
            *index = index.saturating_add(*step);
        }
        if steps.any(|&step| step != 0) {
            return Err(Halt::undefined(
                "this steps along a dimension that its base lacks",
            ));
        }
        Ok(indices)
    }

    /// Returns the position that lies `steps` further on, which must be in bounds.
    fn locate(&self, steps: &[i64]) -> Outcome<i64> {
        self.base.locate(&self.moved(steps)?)
    }

    /// Returns the position that lies `steps` further on. In a contiguous base, that may be in
    /// another row.
    fn locate_across_rows(&self, steps: &[i64]) -> Outcome<i64> {
        let indices = self.moved(steps)?;
        let sizes = self.base.sizes();
        let is_in_bounds = indices
            .iter()
            .zip(sizes)
            .all(|(index, &size)| (0..size).contains(index));
        if is_in_bounds {
            return self.base.locate(&indices);
        }

        let strides = MemRef::contiguous_strides(sizes);
        let terms = indices.iter().zip(&strides);
        let distance = terms.fold(0i64, |sum, (index, stride)| {
            sum.saturating_add(index.saturating_mul(*stride))
        });
        let count = sizes
            .iter()
            .fold(1i64, |count, size| count.saturating_mul(*size));
        if self.base.strides() == strides && (0..count).contains(&distance) {
            return Ok(self.base.offset().wrapping_add(distance));
        }
        self.base.locate(&indices)
    }

    /// Locates a plain load or store of `vector`.
    fn slice(&self, ir: &Ir, frame: &mut Frame<'_, '_>, vector: Value) -> Outcome<Positions> {
        let first = self.locate(&[])?;
        let sizes = sizes_of(ir, frame, vector)?;
        if is_vector(self.base.element()) {
            return Ok(vec![Some(first)]);
        }
        Indices::new(&sizes)
            .map(|steps| self.locate_across_rows(&steps).map(Some))
            .collect()
    }

    /// Locates the lanes of a slice that `mask` selects.
    fn masked_slice(
        &self,
        ir: &Ir,
        frame: &mut Frame<'_, '_>,
        vector: Value,
        mask: Value,
    ) -> Outcome<Positions> {
        let sizes = sizes_of(ir, frame, vector)?;
        let steps: Vec<_> = Indices::new(&sizes).collect();
        selected(ir, frame, vector, mask, |lane| {
            self.locate(&steps[lane]).map(Some)
        })
    }

    /// Locates the lanes that `mask` selects at adjacent elements.
    fn packed(
        &self,
        ir: &Ir,
        frame: &mut Frame<'_, '_>,
        vector: Value,
        mask: Value,
    ) -> Outcome<Positions> {
        if sizes(vector.ty(ir)).len() > 1 {
            return Err(Halt::unsupported(
                "expanding or compressing in several dimensions",
            ));
        }
        let mut step = -1;
        selected(ir, frame, vector, mask, |_| {
            step += 1;
            self.locate(&[step]).map(Some)
        })
    }

    /// Locates a lane of a gather or a scatter.
    fn locate_offset(&self, offset: &Datum) -> Outcome<i64> {
        self.locate_across_rows(&[offset.to_index()?])
    }
}

/// Returns what `locate` gives for each lane of `vector` that `mask` selects.
fn selected(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    vector: Value,
    mask: Value,
    mut locate: impl FnMut(usize) -> Outcome<Option<i64>>,
) -> Outcome<Positions> {
    if sizes_of(ir, frame, vector)? != sizes_of(ir, frame, mask)? {
        return Err(mismatched());
    }
    let mask = frame.vector(mask)?;
    let position_of = |lane: usize| {
        if mask[lane].is_true()? {
            locate(lane)
        } else {
            Ok(None)
        }
    };
    (0..mask.len()).map(position_of).collect()
}

pub(super) fn load(ir: &Ir, op: Load, frame: &mut Frame<'_, '_>) -> Outcome {
    let base = frame.shaped(op.base(ir))?;
    let start = Start::new(frame, base, op.indices(ir), op.alignment(ir))?;
    let positions = start.slice(ir, frame, op.output(ir))?;
    let lanes = load_lanes(frame, &start.base, &positions, |_| Datum::Poison)?;
    set_lanes(ir, frame, op.output(ir), lanes)
}

pub(super) fn store(ir: &Ir, op: Store, frame: &mut Frame<'_, '_>) -> Outcome {
    let base = frame.shaped(op.base(ir))?;
    let start = Start::new(frame, base, op.indices(ir), op.alignment(ir))?;
    let positions = start.slice(ir, frame, op.value(ir))?;
    store_lanes(*op, frame, start.base, &positions, op.value(ir))
}

/// Defines the functions that run a load and a store with a mask, whose lanes a method of [`Start`]
/// locates.
macro_rules! masked_accesses {
    ($($load:ident: $load_op:ident, $store:ident: $store_op:ident, by $locate:ident;)*) => {$(
        pub(super) fn $load(ir: &Ir, op: $load_op, frame: &mut Frame<'_, '_>) -> Outcome {
            let base = frame.shaped(op.base(ir))?;
            let start = Start::new(frame, base, op.indices(ir), op.alignment(ir))?;
            let positions = start.$locate(ir, frame, op.output(ir), op.mask(ir))?;
            let others = frame.vector(op.pass_thru(ir))?;
            let lanes = load_lanes(frame, &start.base, &positions, |lane| others[lane].clone())?;
            set_lanes(ir, frame, op.output(ir), lanes)
        }

        pub(super) fn $store(ir: &Ir, op: $store_op, frame: &mut Frame<'_, '_>) -> Outcome {
            let base = frame.shaped(op.base(ir))?;
            let start = Start::new(frame, base, op.indices(ir), op.alignment(ir))?;
            let positions = start.$locate(ir, frame, op.value(ir), op.mask(ir))?;
            store_lanes(*op, frame, start.base, &positions, op.value(ir))
        }
    )*};
}

masked_accesses! {
    load_masked: MaskedLoad, store_masked: MaskedStore, by masked_slice;
    expand: ExpandLoad, compress: CompressStore, by packed;
}

/// Returns the lanes of `offsets`, of which there must be one for each lane of `vector`.
fn offsets_for(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    vector: Value,
    offsets: Value,
) -> Outcome<LaneData> {
    if sizes_of(ir, frame, vector)? != sizes_of(ir, frame, offsets)? {
        return Err(mismatched());
    }
    lanes_of(ir, frame, offsets)
}

pub(super) fn gather(ir: &Ir, op: Gather, frame: &mut Frame<'_, '_>) -> Outcome {
    let output = op.output(ir);
    let base = frame.shaped(op.base(ir))?;
    let start = Start::new(frame, base, op.indices(ir), None)?;
    let offsets = offsets_for(ir, frame, output, op.offsets(ir))?;
    let outer = outer_mask(ir, *op, frame)?;
    let positions = selected(ir, frame, output, op.mask(ir), |lane| match &outer {
        Some(outer) if !outer[lane].is_true()? => Ok(None),
        _ => start.locate_offset(&offsets[lane]).map(Some),
    })?;
    let others = frame.vector(op.pass_thru(ir))?;
    let mut lanes = load_lanes(frame, &start.base, &positions, |lane| others[lane].clone())?;

    if let Some(outer) = outer {
        // Without a pass-through value, MLIR's lowering puts zero in the lanes that are masked off.
        let others = match enclosing_mask(ir, *op).and_then(|masking| masking.passthru(ir)) {
            Some(passthru) => Datum::Vector(frame.vector(passthru)?),
            None => zero(frame, scalar(output.ty(ir))),
        };
        let choose = |lane: usize| select(&outer[lane], lanes[lane].clone(), others.lane(lane));
        lanes = (0..lanes.len()).map(choose).collect();
    }
    set_lanes(ir, frame, output, lanes)
}

fn zero(frame: &mut Frame<'_, '_>, ty: Type) -> Datum {
    let width = ty
        .width_given(frame.machine().index_bits())
        .unwrap_or_default();
    Number::from_bits(ty, Int::new(width, 0)).into()
}

pub(super) fn scatter(ir: &Ir, op: Scatter, frame: &mut Frame<'_, '_>) -> Outcome {
    let base = frame.take_shaped(*op, op.base(ir))?;
    let start = Start::new(frame, base, op.indices(ir), None)?;
    let offsets = offsets_for(ir, frame, op.value(ir), op.offsets(ir))?;
    let positions = selected(ir, frame, op.value(ir), op.mask(ir), |lane| {
        start.locate_offset(&offsets[lane]).map(Some)
    })?;
    store_lanes(*op, frame, start.base, &positions, op.value(ir))
}

pub(super) fn retype(ir: &Ir, op: TypeCast, frame: &mut Frame<'_, '_>) -> Outcome {
    if frame.has_poison_operand(*op) {
        return frame.poison_results(*op);
    }
    let ty = op.output(ir).ty(ir);
    let mut view = MemRef::clone(frame.memref(op.source(ir))?);
    // Memory pads each row of a vector to a power of two, and does not pad scalars.
    let row = match [view.element, ty.element()].map(sizes) {
        [[], [.., length]] | [[.., length], []] => *length,
        _ => 1,
    };
    if row.count_ones() != 1 {
        return Err(Halt::unsupported(format_args!(
            "a view of scalars as rows of {row}"
        )));
    }
    view.element = ty.element();
    view.sizes = ty.shape().unwrap_or_default().into();
    view.strides = MemRef::contiguous_strides(&view.sizes);
    frame.set(op.output(ir), view)
}
