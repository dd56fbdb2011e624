//! Runs the ops that copy boxes of elements from one tensor to another.

use hashbrown::HashSet;
use hir_core::MixedList;
use hir_core::prelude::*;
use hir_core::shape::{shape, with_dynamic_sizes};
use hir_interpreter::{Datum, Frame, Halt, Indices, MemRef, Outcome, Sizes, Tensor};

use super::{compute_element, give, unspecified};
use crate::concat::joined_shape;
use crate::gather::{Indexed, Indexing};
use crate::slice::Slicing;
use crate::{Concat, ExtractSlice, Gather, InsertSlice, Pad, ParallelInsertSlice, Scatter};

/// A box of elements in a tensor.
struct Part {
    offsets: Sizes,
    sizes: Sizes,
    strides: Sizes,
}

impl Part {
    /// Returns the box that the window of `slicing` now stands for.
    fn of_window(ir: &Ir, frame: &Frame<'_, '_>, slicing: Slicing) -> Outcome<Self> {
        let window = slicing.window;
        let part = Self {
            offsets: entries(ir, frame, window.op, window.offsets)?,
            sizes: entries(ir, frame, window.op, window.sizes)?,
            strides: entries(ir, frame, window.op, window.strides)?,
        };
        if part.sizes.iter().any(|&size| size < 0) {
            return Err(Halt::undefined("a size is negative"));
        }
        Ok(part)
    }

    /// Returns the box of adjacent elements from `offsets` on.
    fn contiguous(offsets: &[i64], sizes: &[i64]) -> Self {
        Self {
            offsets: offsets.into(),
            sizes: sizes.into(),
            strides: Sizes::from_elem(1, sizes.len()),
        }
    }

    /// Returns the sizes of the box without the dimensions that the slice's type leaves out.
    fn slice_sizes(&self, ir: &Ir, slicing: Slicing) -> Sizes {
        // The verifier has checked that the slice's type fits the window.
        let kept = slicing.kept_dimensions(ir).unwrap_or_default();
        kept.into_iter()
            .map(|dimension| self.sizes[dimension])
            .collect()
    }

    /// Halts unless every element of the box lies in `container`.
    fn check_bounds(&self, container: &Tensor) -> Outcome {
        if self.sizes.contains(&0) {
            return Ok(());
        }
        let last = |dimension: usize| {
            let reach = (self.sizes[dimension] - 1).saturating_mul(self.strides[dimension]);
            self.offsets[dimension].saturating_add(reach)
        };
        container.locate(&self.offsets)?;
        container.locate(&(0..self.sizes.len()).map(last).collect::<Sizes>())?;
        Ok(())
    }

    /// Yields the position in `container` of each element of the box, in row-major order.
    fn positions(&self, container: &Tensor) -> Outcome<impl Iterator<Item = usize> + use<>> {
        self.check_bounds(container)?;
        let distances = MemRef::contiguous_strides(container.sizes());
        let start = dot(&self.offsets, &distances);
        let strides = self.strides.iter().zip(&distances);
        let mut steps: Sizes = strides
            .map(|(&stride, &distance)| stride.wrapping_mul(distance))
            .collect();

        let mut rows = self.sizes.clone();
        let row_length = rows.pop().unwrap_or(1);
        let step = steps.pop().unwrap_or(0);
        // There may be very many rows without any elements.
        let rows = if row_length == 0 {
            Indices::new(&[0])
        } else {
            Indices::new(&rows)
        };
        Ok(rows.flat_map(move |row| {
            let first = start + dot(&row, &steps);
            (0..row_length).map(move |column| (first + column * step) as usize)
        }))
    }

    /// Copies the box in `container` to the start of `elements`. Returns the number of elements.
    fn read(&self, container: &Tensor, elements: &mut [Datum]) -> Outcome<usize> {
        let mut count = 0;
        for (position, element) in self.positions(container)?.zip(elements) {
            element.clone_from(&container.elements()[position]);
            count += 1;
        }
        Ok(count)
    }

    /// Copies the start of `elements` to the box in `container`. Returns the number of elements.
    fn write(&self, container: &mut Tensor, elements: &[Datum]) -> Outcome<usize> {
        let positions = self.positions(container)?;
        let targets = container.elements_mut();
        let mut count = 0;
        for (position, element) in positions.zip(elements) {
            targets[position].clone_from(element);
            count += 1;
        }
        Ok(count)
    }
}

/// Returns the numbers that a list of `op` now stands for.
fn entries(ir: &Ir, frame: &Frame<'_, '_>, op: Op, list: MixedList) -> Outcome<Sizes> {
    let dynamic = frame.indices(list.values(ir, op))?;
    Ok(with_dynamic_sizes(list.constants(ir, op), dynamic))
}

/// Returns the sum of the products of two lists. It wraps only for a box without elements.
fn dot(first: &[i64], second: &[i64]) -> i64 {
    let products = first
        .iter()
        .zip(second)
        .map(|(&first, &second)| first.wrapping_mul(second));
    products.fold(0, i64::wrapping_add)
}

fn check_sizes(tensor: &Tensor, sizes: &[i64]) -> Outcome {
    if tensor.has_sizes(sizes) {
        return Ok(());
    }
    Err(Halt::undefined(format_args!(
        "a {} is given for a {}",
        Type::tensor(tensor.sizes(), tensor.element()),
        Type::tensor(sizes, tensor.element())
    )))
}

pub(super) fn extract_slice(ir: &Ir, op: ExtractSlice, frame: &mut Frame<'_, '_>) -> Outcome {
    let slicing = op.slicing(ir);
    let part = Part::of_window(ir, frame, slicing)?;
    let source = frame.tensor(op.source(ir))?;
    part.check_bounds(&source)?;
    let mut slice = unspecified(ir, frame, op.output(ir), &part.slice_sizes(ir, slicing))?;
    part.read(&source, slice.elements_mut())?;
    frame.set(op.output(ir), slice)
}

/// Writes `slice` to the window of `slicing` in `container`.
fn write_slice(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    slicing: Slicing,
    slice: &Tensor,
    container: &mut Tensor,
) -> Outcome {
    let part = Part::of_window(ir, frame, slicing)?;
    check_sizes(slice, &part.slice_sizes(ir, slicing))?;
    let count = part.write(container, slice.elements())?;
    frame.machine().spend(count as u64)
}

pub(super) fn insert_slice(ir: &Ir, op: InsertSlice, frame: &mut Frame<'_, '_>) -> Outcome {
    let slice = frame.tensor(op.source(ir))?;
    let mut container = frame.take_tensor(*op, op.destination(ir))?;
    write_slice(ir, frame, op.slicing(ir), &slice, &mut container)?;
    frame.set(op.output(ir), container)
}

pub(super) fn parallel_insert_slice(
    ir: &Ir,
    op: ParallelInsertSlice,
    frame: &mut Frame<'_, '_>,
) -> Outcome {
    let destination = op.destination(ir);
    let slice = frame.tensor(op.source(ir))?;
    let shared = frame.tensor(destination)?;
    // The frame lets go of the tensor, so that it is changed in place.
    frame.set(destination, Datum::Poison)?;
    let mut container = frame.machine().unshare(shared)?;
    write_slice(ir, frame, op.slicing(ir), &slice, &mut container)?;
    frame.set(destination, container)
}

pub(super) fn pad(ir: &Ir, op: Pad, frame: &mut Frame<'_, '_>) -> Outcome {
    let source = frame.tensor(op.source(ir))?;
    let low = entries(ir, frame, *op, Pad::BEFORE)?;
    let high = entries(ir, frame, *op, Pad::AFTER)?;
    if low.iter().chain(&high).any(|&count| count < 0) {
        return Err(Halt::undefined("the padding is negative"));
    }
    let padded = |(at, &size): (usize, &i64)| size.saturating_add(low[at]).saturating_add(high[at]);
    let sizes: Sizes = source.sizes().iter().enumerate().map(padded).collect();

    let mut tensor = frame.machine().empty_tensor(source.element(), &sizes)?;
    for (element, indices) in tensor.elements_mut().iter_mut().zip(Indices::new(&sizes)) {
        let is_in_source = |at: usize| (low[at]..sizes[at] - high[at]).contains(&indices[at]);
        if !(0..sizes.len()).all(is_in_source) {
            *element = compute_element(frame, op.body(ir), indices)?;
        }
    }
    Part::contiguous(&low, source.sizes()).write(&mut tensor, source.elements())?;
    give(ir, frame, op.output(ir), tensor)
}

pub(super) fn concat(ir: &Ir, op: Concat, frame: &mut Frame<'_, '_>) -> Outcome {
    let axis = op.axis(ir);
    let inputs: Vec<_> = op
        .inputs(ir)
        .map(|input| frame.tensor(input))
        .collect::<Outcome<_>>()?;
    let mut common = Sizes::from_slice(inputs[0].sizes());
    for input in &inputs {
        common[axis] = input.sizes()[axis];
        check_sizes(input, &common)?;
    }

    let sizes = joined_shape(inputs.iter().map(|input| input.sizes()), axis).unwrap_or_default();
    let mut tensor = unspecified(ir, frame, op.output(ir), &sizes)?;
    let mut offsets = Sizes::from_elem(0, sizes.len());
    for input in &inputs {
        Part::contiguous(&offsets, input.sizes()).write(&mut tensor, input.elements())?;
        offsets[axis] = offsets[axis].saturating_add(input.sizes()[axis]);
    }
    give(ir, frame, op.output(ir), tensor)
}

/// Returns the slice of `container` at each of the `coordinates`.
fn indexed_parts(
    indexing: &Indexing,
    coordinates: &Tensor,
    container: &Tensor,
) -> Outcome<Vec<Part>> {
    let origin = Sizes::from_elem(0, container.sizes().len());
    let part_at = |indices: &[Datum]| {
        let mut part = Part::contiguous(&origin, container.sizes());
        for (&dimension, index) in indexing.dimensions.iter().zip(indices) {
            part.offsets[dimension as usize] = index.to_index()?;
            part.sizes[dimension as usize] = 1;
        }
        Ok(part)
    };
    coordinates
        .elements()
        .chunks(indexing.dimensions.len())
        .map(part_at)
        .collect()
}

fn check_unique(parts: &[Part]) -> Outcome {
    let mut seen = HashSet::new();
    if parts.iter().all(|part| seen.insert(&part.offsets)) {
        return Ok(());
    }
    Err(Halt::undefined("the coordinates repeat"))
}

/// Returns the sizes of the slices of a gather or a scatter, in the rank that their type has.
fn slices_sizes(
    ir: &Ir,
    indexing: &Indexing,
    coordinates: &Tensor,
    container: &Tensor,
) -> Vec<i64> {
    let sizes = |indexed| indexing.slices_shape(coordinates.sizes(), container.sizes(), indexed);
    let full = sizes(Indexed::KeptAsOne);
    if full.len() == shape(ir, indexing.slices).len() {
        full
    } else {
        sizes(Indexed::Dropped)
    }
}

pub(super) fn gather(ir: &Ir, op: Gather, frame: &mut Frame<'_, '_>) -> Outcome {
    let indexing = op.indexing(ir);
    let source = frame.tensor(op.source(ir))?;
    let coordinates = frame.tensor(op.coordinates(ir))?;
    let parts = indexed_parts(&indexing, &coordinates, &source)?;
    frame.machine().spend(parts.len() as u64)?;
    if op.unique(ir) {
        check_unique(&parts)?;
    }

    let sizes = slices_sizes(ir, &indexing, &coordinates, &source);
    let mut slices = unspecified(ir, frame, op.output(ir), &sizes)?;
    let mut done = 0;
    for part in parts {
        done += part.read(&source, &mut slices.elements_mut()[done..])?;
    }
    frame.set(op.output(ir), slices)
}

pub(super) fn scatter(ir: &Ir, op: Scatter, frame: &mut Frame<'_, '_>) -> Outcome {
    let indexing = op.indexing(ir);
    let slices = frame.tensor(op.source(ir))?;
    let coordinates = frame.tensor(op.coordinates(ir))?;
    let mut container = frame.take_tensor(*op, op.destination(ir))?;
    let parts = indexed_parts(&indexing, &coordinates, &container)?;
    frame
        .machine()
        .spend((parts.len() + slices.elements().len()) as u64)?;
    check_unique(&parts)?;
    check_sizes(
        &slices,
        &slices_sizes(ir, &indexing, &coordinates, &container),
    )?;

    let mut done = 0;
    for part in parts {
        done += part.write(&mut container, &slices.elements()[done..])?;
    }
    give(ir, frame, op.output(ir), container)
}
