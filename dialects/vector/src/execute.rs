//! How the interpreter runs the dialect's ops.
//!
//! An op that can be masked looks for the `vector.mask` around it, which only runs its region.

mod arithmetic;
mod memory;
mod print;

use std::rc::Rc;

use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Halt, Indices, Outcome, Sizes};

use crate::bits::reinterpret;
use crate::mask::enclosing_mask;
use crate::movement::{Movement, NoMovement, lane_count, position_of};
use crate::shape::{dims, is_vector, scalar};
use crate::{Step, *};

/// Implements `Execute` for the ops of each row, and emits the function that registers them all.
macro_rules! meanings {
    ($($($name:ident),+ => |$op:ident, $ir:ident, $frame:ident| $meaning:expr;)*) => {
        $(meanings!(@each $($name),+ => |$op, $ir, $frame| $meaning);)*

        pub(crate) fn register(registry: &mut Registry) {
            hir_core::attach!(registry, Execute: $($($name),+),*);
        }
    };
    (@each $($name:ident),+ => |$op:ident, $ir:ident, $frame:ident| $meaning:expr) => {$(
        impl Execute for $name {
            fn execute(self, $ir: &Ir, $frame: &mut Frame<'_, '_>) -> Outcome {
                let $op = self;
                $meaning
            }
        }
    )+};
}

meanings! {
    Broadcast, Transpose, Shuffle, Interleave, Deinterleave, ToElements, FromElements,
    Extract, Insert, ExtractStridedSlice, InsertStridedSlice, ScalableExtract, ScalableInsert
        => |op, ir, frame| move_lanes(ir, *op, frame);
    ShapeCast => |op, ir, frame| frame.set(op.output(ir), frame.get(op.source(ir)).clone());
    BitCast => |op, ir, frame| cast_bits(ir, op, frame);
    Step => |op, ir, frame| {
        let count = lane_count(&sizes_of(ir, frame, op.output(ir))?);
        set_lanes(ir, frame, op.output(ir), (0..count as i64).map(Datum::index).collect())
    };
    VScale => |op, ir, frame| {
        let scale = frame.machine().vector_scale();
        frame.set(op.output(ir), Datum::index(scale))
    };

    ConstantMask => |op, ir, frame| {
        let mut bounds = Sizes::from_slice(op.mask_dim_sizes(ir).0);
        for (bound, dim) in bounds.iter_mut().zip(dims(op.output(ir).ty(ir))) {
            if dim.is_scalable {
                *bound = bound.saturating_mul(frame.machine().vector_scale());
            }
        }
        set_mask(ir, frame, op.output(ir), &bounds)
    };
    CreateMask => |op, ir, frame| {
        if frame.has_poison_operand(*op) {
            return frame.poison_results(*op);
        }
        let bounds = frame.indices(op.bounds(ir))?;
        set_mask(ir, frame, op.output(ir), &bounds)
    };
    Mask => |op, ir, frame| run_masked(ir, op, frame);

    Reduction => |op, ir, frame| arithmetic::reduce(ir, op, frame);
    MultiReduction => |op, ir, frame| arithmetic::reduce_dimensions(ir, op, frame);
    Scan => |op, ir, frame| arithmetic::scan(ir, op, frame);
    OuterProduct => |op, ir, frame| arithmetic::outer_product(ir, op, frame);
    Contract => |op, ir, frame| arithmetic::contract(ir, op, frame);

    TransferRead => |op, ir, frame| memory::read(ir, op, frame);
    TransferWrite => |op, ir, frame| memory::write(ir, op, frame);
    Load => |op, ir, frame| memory::load(ir, op, frame);
    Store => |op, ir, frame| memory::store(ir, op, frame);
    MaskedLoad => |op, ir, frame| memory::load_masked(ir, op, frame);
    MaskedStore => |op, ir, frame| memory::store_masked(ir, op, frame);
    ExpandLoad => |op, ir, frame| memory::expand(ir, op, frame);
    CompressStore => |op, ir, frame| memory::compress(ir, op, frame);
    Gather => |op, ir, frame| memory::gather(ir, op, frame);
    Scatter => |op, ir, frame| memory::scatter(ir, op, frame);
    TypeCast => |op, ir, frame| memory::retype(ir, op, frame);

    Print => |op, ir, frame| print::print(ir, op, frame);
}

/// The lanes of a vector, or a scalar as one lane.
type LaneData = Rc<[Datum]>;

fn lanes_of(ir: &Ir, frame: &Frame<'_, '_>, value: Value) -> Outcome<LaneData> {
    if is_vector(value.ty(ir)) {
        frame.vector(value)
    } else {
        Ok(Rc::new([frame.get(value).clone()]))
    }
}

/// Returns the sizes that a vector has in this run. A scalar has none.
fn sizes_of(ir: &Ir, frame: &mut Frame<'_, '_>, value: Value) -> Outcome<Sizes> {
    let ty = value.ty(ir);
    if is_vector(ty) {
        frame.machine().vector_shape(ty)
    } else {
        Ok(Sizes::new())
    }
}

/// Sets a vector to `lanes`, or a scalar to the only one of them.
fn set_lanes(ir: &Ir, frame: &mut Frame<'_, '_>, value: Value, lanes: LaneData) -> Outcome {
    frame.machine().spend(lanes.len() as u64)?;
    if is_vector(value.ty(ir)) {
        frame.set(value, Datum::Vector(lanes))
    } else {
        frame.set(value, lanes[0].clone())
    }
}

/// Returns the halt for types that MLIR accepts, although they do not fit together.
fn mismatched() -> Halt {
    Halt::unsupported("operands whose types do not fit together")
}

/// Returns the lanes of the mask that a `vector.mask` puts on `op`, if it stands in one.
fn outer_mask(ir: &Ir, op: Op, frame: &Frame<'_, '_>) -> Outcome<Option<LaneData>> {
    let masking = enclosing_mask(ir, op);
    masking
        .map(|masking| frame.vector(masking.mask(ir)))
        .transpose()
}

/// Returns `chosen` or `other` as the lane of a mask says, or poison if that lane is poison.
fn select(mask: &Datum, chosen: Datum, other: &Datum) -> Datum {
    match mask.is_true() {
        Ok(true) => chosen,
        Ok(false) => other.clone(),
        Err(_) => Datum::Poison,
    }
}

fn move_lanes(ir: &Ir, op: Op, frame: &mut Frame<'_, '_>) -> Outcome {
    let mut sources = SmallVec::<[LaneData; 2]>::new();
    for operand in op.operands(ir) {
        // This halts on a vector that is too large, whose lanes could not be numbered.
        sizes_of(ir, frame, operand)?;
        sources.push(lanes_of(ir, frame, operand)?);
    }
    let count = lane_count(&sizes_of(ir, frame, op.result(ir, 0))?);
    let position = frame.indices(position_of(ir, op))?;
    let movement = match Movement::of(ir, op, frame.machine().vector_scale(), &position) {
        Ok(movement) => movement,
        Err(NoMovement::OutOfBounds) => {
            return Err(Halt::undefined("this reaches outside the vector"));
        }
        Err(NoMovement::Unknown) => return Err(mismatched()),
    };

    let datum_at = |lane| match movement.pick(lane) {
        Some(pick) => sources[pick.operand][pick.lane].clone(),
        None => Datum::Poison,
    };
    for (position, result) in op.results(ir).enumerate() {
        let lanes = position * count..(position + 1) * count;
        set_lanes(ir, frame, result, lanes.map(datum_at).collect())?;
    }
    Ok(())
}

fn cast_bits(ir: &Ir, op: BitCast, frame: &mut Frame<'_, '_>) -> Outcome {
    let source = frame.vector(op.source(ir))?;
    let count = lane_count(&sizes_of(ir, frame, op.output(ir))?);
    let from = scalar(op.source(ir).ty(ir));
    let to = scalar(op.output(ir).ty(ir));
    let index_bits = frame.machine().index_bits();
    let [from_width, to_width] =
        [from, to].map(|ty| ty.width_given(index_bits).unwrap_or_default());
    if from_width == 0 || source.len() * from_width as usize != count * to_width as usize {
        return Err(mismatched());
    }

    let number_at = |lane: usize| match &source[lane] {
        Datum::Number(number) => Some(number.clone()),
        _ => None,
    };
    let datum_at = |lane| {
        reinterpret(number_at, from_width, to, to_width, lane).map_or(Datum::Poison, Datum::from)
    };
    set_lanes(ir, frame, op.output(ir), (0..count).map(datum_at).collect())
}

/// Sets `mask` to be true where each index is less than its bound.
fn set_mask(ir: &Ir, frame: &mut Frame<'_, '_>, mask: Value, bounds: &[i64]) -> Outcome {
    let mut sizes = sizes_of(ir, frame, mask)?;
    sizes.resize(bounds.len(), 1);
    let is_on = |indices: Sizes| {
        indices
            .iter()
            .zip(bounds)
            .all(|(index, bound)| index < bound)
    };
    let lanes = Indices::new(&sizes).map(|indices| Int::from_bool(is_on(indices)).into());
    set_lanes(ir, frame, mask, lanes.collect())
}

fn run_masked(ir: &Ir, op: Mask, frame: &mut Frame<'_, '_>) -> Outcome {
    frame.run_for_results(*op, op.body(ir))?;
    let (None, Some(passthru)) = (op.masked_op(ir), op.passthru(ir)) else {
        return Ok(());
    };

    // With no op to apply the pass-through value, the mask chooses between that and what is yielded.
    if !op.is_selection(ir) {
        return Err(mismatched());
    }
    let output = op.result(ir, 0);
    let mask = frame.vector(op.mask(ir))?;
    let yielded = frame.vector(output)?;
    let others = frame.vector(passthru)?;
    let lanes =
        (0..mask.len()).map(|lane| select(&mask[lane], yielded[lane].clone(), &others[lane]));
    set_lanes(ir, frame, output, lanes.collect())
}
