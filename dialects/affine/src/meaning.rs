//! What the ops do when they run. Parallel loops run in order.

use hir_core::affine::Constraint;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Halt, Outcome};

use crate::{DelinearizeIndex, For, If, LinearizeIndex, Parallel, Prefetch};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Execute: For, Parallel, If, Prefetch, DelinearizeIndex, LinearizeIndex);
}

impl Execute for For {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let (body, mut state) = (self.body(ir), frame.values(self.inits(ir)));
        frame.for_each_point(&self.dimensions(ir), |frame, point| {
            frame.run(body, [Datum::index(point[0])].into_iter().chain(state.drain(..))).map(|next| state = next)
        })?;
        frame.set_all(self.finals(ir), state)
    }
}

impl Execute for Parallel {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let identities = self
            .reduction_kinds(ir)
            .zip(self.finals(ir).types(ir))
            .map(|(kind, ty)| kind.identity(ty).map_or(Datum::Poison, Datum::Number));
        let mut totals: Vec<_> = identities.collect();
        frame.for_each_point(&self.dimensions(ir), |frame, point| {
            let given = frame.run(self.body(ir), point.iter().copied().map(Datum::index))?;
            for ((total, value), kind) in totals.iter_mut().zip(given).zip(self.reduction_kinds(ir)) {
                *total = match (&*total, value) {
                    (Datum::Number(old), Datum::Number(new)) => kind.combine(old, &new).into(),
                    (_, value) if kind == hir_arith::ReductionKind::Assign => value,
                    _ => Datum::Poison,
                };
            }
            Ok(())
        })?;
        frame.set_all(self.finals(ir), totals)
    }
}

impl Execute for If {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let (set, operands, mut holds) = (self.condition(ir), self.inputs(ir).to_vec(), true);
        for constraint in set.constraints {
            let value = frame.affine(set.domain(), constraint.expr(), &operands)?;
            holds &= if matches!(constraint, Constraint::Zero(_)) { value == 0 } else { value >= 0 };
        }
        frame.run_for_results(*self, self.region(ir, (!holds).into()))
    }
}

impl Execute for Prefetch {
    fn execute(self, _: &Ir, _: &mut Frame<'_, '_>) -> Outcome {
        Ok(())
    }
}

fn is_poisoned(ir: &Ir, op: Op, frame: &Frame<'_, '_>) -> bool {
    op.operands(ir).any(|operand| matches!(frame.get(operand), Datum::Poison))
}

impl Execute for DelinearizeIndex {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let sizes = frame.indices(Self::BASIS.terms(ir, *self))?;
        if sizes.iter().any(|&size| size <= 0) {
            return Err(Halt::undefined("a size is not positive"));
        } else if is_poisoned(ir, *self, frame) {
            return frame.set_all(self.digits(ir), std::iter::repeat(Datum::Poison));
        }
        let mut rest = frame.index(self.linear(ir))?;
        for (digit, &size) in self.digits(ir).skip(1).rev().zip(sizes.iter().rev()) {
            frame.set(digit, Datum::index(rest.rem_euclid(size)))?;
            rest = rest.div_euclid(size);
        }
        frame.set_all(self.digits(ir), [Datum::index(rest)])
    }
}

impl Execute for LinearizeIndex {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if is_poisoned(ir, *self, frame) {
            return frame.set(self.linear(ir), Datum::Poison);
        }
        let (digits, sizes) = (frame.indices(self.digits(ir))?, frame.indices(Self::BASIS.terms(ir, *self))?);
        let sizes = std::iter::repeat_n(1, digits.len() - sizes.len()).chain(sizes);
        let linear =
            digits.iter().zip(sizes).fold(0i64, |linear, (&digit, size)| linear.wrapping_mul(size).wrapping_add(digit));
        frame.set(self.linear(ir), Datum::index(linear))
    }
}
