//! Runs `linalg.softmax`, in the steps into which MLIR decomposes it.

use hir_core::number::{Float, FloatOp};
use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Indices, Outcome, Sizes};

use super::floats::{self, Element, apply};
use super::require_sizes;
use crate::Softmax;

fn exponential(power: Element) -> Element {
    power.map(|power| Float::from_f64(power.ty(), power.to_f64().exp()))
}

impl Execute for Softmax {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let input = frame.shaped(self.input(ir))?;
        let mut output = frame.take_shaped(*self, self.output(ir))?;
        require_sizes(&output, 1, input.sizes())?;
        let format = floats::format_of(&input)?;

        let dimension = self.dimension(ir) as usize;
        let length = input.sizes()[dimension];
        let mut row_starts = Sizes::from_slice(input.sizes());
        row_starts[dimension] = length.min(1);
        for mut indices in Indices::new(&row_starts) {
            frame.machine().spend(length as u64)?;
            let mut row = Vec::new();
            for index in 0..length {
                indices[dimension] = index;
                row.push(floats::load(&input, &indices)?);
            }

            let larger = |left, right| apply(FloatOp::MaxNum, left, right);
            let greatest = row.iter().copied().reduce(larger).flatten();
            for element in &mut row {
                *element = exponential(apply(FloatOp::Sub, *element, greatest));
            }
            let sum = floats::sum(format, row.iter().copied());
            for (index, element) in (0..).zip(row) {
                indices[dimension] = index;
                floats::store(&mut output, &indices, apply(FloatOp::Div, element, sum))?;
            }
        }
        frame.set_updated(*self, [output])
    }
}
