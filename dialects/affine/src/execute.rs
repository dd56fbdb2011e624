//! Runs the ops in the interpreter.

use hir_arith::ReductionKind;
use hir_core::affine::Constraint;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Halt, MemRef, Outcome};

use crate::access::VectorAccess;
use crate::{
    DelinearizeIndex, For, If, LinearizeIndex, Parallel, Prefetch, VectorLoad, VectorStore,
};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Execute: For, Parallel, If, Prefetch, DelinearizeIndex, LinearizeIndex);
    hir_core::attach!(registry, Execute: VectorLoad, VectorStore);
}

impl Execute for For {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let body = self.body(ir);
        let mut state = frame.take_all(*self, self.inits(ir));
        frame.for_each_point(&self.dimensions(ir), |frame, point| {
            let arguments = [Datum::index(point[0])].into_iter().chain(state.drain(..));
            state = frame.run(body, arguments)?;
            Ok(())
        })?;
        frame.set_all(self.finals(ir), state)
    }
}

impl Execute for Parallel {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let index_bits = frame.machine().index_bits();
        let identity = |(kind, ty): (ReductionKind, Type)| {
            let ty = if ty == Type::INDEX {
                Type::integer(index_bits)
            } else {
                ty
            };
            kind.identity(ty).map_or(Datum::Poison, Datum::Number)
        };
        let reductions = self.reduction_kinds(ir).zip(self.finals(ir).types(ir));
        let mut totals: Vec<_> = reductions.map(identity).collect();
        frame.for_each_point_in_any_order(&self.dimensions(ir), |frame, point| {
            let given = frame.run(self.body(ir), point.iter().copied().map(Datum::index))?;
            for ((total, value), kind) in totals.iter_mut().zip(given).zip(self.reduction_kinds(ir))
            {
                *total = hir_memref::reduce(kind, total, &value);
            }
            Ok(())
        })?;
        frame.set_all(self.finals(ir), totals)
    }
}

impl Execute for If {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let set = self.condition(ir);
        let operands = self.inputs(ir).to_vec();
        let mut holds = true;
        for constraint in set.constraints {
            let value = frame.affine(set.domain(), constraint.expr(), &operands)?;
            holds &= match constraint {
                Constraint::Zero(_) => value == 0,
                Constraint::NonNegative(_) => value >= 0,
            };
        }
        frame.run_for_results(*self, self.region_for(ir, holds))
    }
}

impl Execute for Prefetch {
    fn execute(self, _: &Ir, _: &mut Frame<'_, '_>) -> Outcome {
        Ok(())
    }
}

/// Returns the position in `memref` of each lane of a vector of type `ty`, whose first lane is at
/// the element that `map` gives.
fn lane_positions(
    ir: &Ir,
    frame: &Frame<'_, '_>,
    memref: &MemRef,
    access: &VectorAccess,
) -> Outcome<Vec<i64>> {
    let map = access.map;
    let ty = access.vector.ty(ir);
    // A verified op has a vector type here, which has a shape.
    let lanes = ty.shape().unwrap_or_default();
    if memref.sizes.len() < lanes.len() || memref.element != ty.element() {
        return Err(Halt::unsupported(format_args!(
            "a {ty} that does not fit the shape of its memref"
        )));
    }
    // The vector spans only the innermost dimensions of the memref.
    let outer = memref.sizes.len() - lanes.len();
    let first = map
        .results
        .iter()
        .map(|&result| frame.affine(map, result, &access.operands))
        .collect::<Outcome<Vec<_>>>()?;
    let strides = MemRef::contiguous_strides(lanes);
    let position = |lane: i64| {
        memref.locate(|dimension| {
            let step = dimension
                .checked_sub(outer)
                .map_or(0, |inner| lane / strides[inner] % lanes[inner]);
            Ok(first[dimension].saturating_add(step))
        })
    };
    (0..lanes.iter().product()).map(position).collect()
}

impl Execute for VectorLoad {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let memref = frame.memref(self.memref(ir))?;
        let positions = lane_positions(ir, frame, memref, &self.vector_access(ir))?;
        let lanes = positions
            .into_iter()
            .map(|position| memref.load(position))
            .collect::<Outcome<_>>()?;
        frame.set(self.value(ir), Datum::Vector(lanes))
    }
}

impl Execute for VectorStore {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let memref = frame.memref(self.memref(ir))?;
        let positions = lane_positions(ir, frame, memref, &self.vector_access(ir))?;
        let vector = frame.get(self.value(ir));
        for (lane, position) in positions.into_iter().enumerate() {
            memref.store(position, vector.lane(lane))?;
        }
        Ok(())
    }
}

impl Execute for DelinearizeIndex {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let sizes = frame.indices(Self::BASIS.terms(ir, *self))?;
        if sizes.iter().any(|&size| size <= 0) {
            return Err(Halt::undefined("a size is not positive"));
        }
        if frame.has_poison_operand(*self) {
            return frame.poison_results(*self);
        }
        let mut rest = frame.index(self.linear(ir))?;
        // The outermost digit is skipped here, since it takes whatever is left.
        for (digit, &size) in self.digits(ir).skip(1).rev().zip(sizes.iter().rev()) {
            frame.set(digit, Datum::index(rest.rem_euclid(size)))?;
            rest = rest.div_euclid(size);
        }
        if let Some(outermost) = self.digits(ir).get(0) {
            frame.set(outermost, Datum::index(rest))?;
        }
        Ok(())
    }
}

impl Execute for LinearizeIndex {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if frame.has_poison_operand(*self) {
            return frame.poison_results(*self);
        }
        let digits = frame.indices(self.digits(ir))?;
        let sizes = frame.indices(Self::BASIS.terms(ir, *self))?;
        // The outermost digit may be negative, and its size is only a hint.
        let mut inner = digits.iter().skip(1).rev().zip(sizes.iter().rev());
        if self.disjoint(ir).0 && inner.any(|(digit, &size)| !(0..size).contains(digit)) {
            return frame.poison_results(*self);
        }
        let sizes = std::iter::repeat_n(1, digits.len() - sizes.len()).chain(sizes);
        let linear = digits
            .iter()
            .zip(sizes)
            .try_fold(0i64, |linear, (&digit, size)| {
                frame.as_index(i128::from(linear) * i128::from(size) + i128::from(digit))
            });
        frame.set(self.linear(ir), linear.map_or(Datum::Poison, Datum::index))
    }
}
