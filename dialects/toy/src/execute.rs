//! What the loops do when they run. This is written without their shapes, so that tests can hold the two together.

use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Outcome};

use crate::{Countdown, Repeat, Until};

impl Execute for Countdown {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut counter = frame.int(self.from(ir))?.clone();
        let to = frame.int(self.to(ir))?.clone();
        let mut state = frame.values(self.inits(ir));
        while Predicate::Sgt.holds(&counter, &to) {
            state = frame.run(
                self.body(ir),
                [counter.clone().into()].into_iter().chain(state),
            )?;
            counter = counter.wrapping(IntOp::Sub, &Int::new(counter.width(), 1));
        }
        frame.set_all(self.finals(ir), state)
    }
}

impl Execute for Repeat {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut state = frame.values(self.inits(ir));
        for _ in 0..frame.index(self.count(ir))? {
            state = frame.run(self.body(ir), state)?;
        }
        frame.set_all(self.finals(ir), state)
    }
}

impl Execute for Until {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut state = frame.values(self.inits(ir));
        loop {
            state = frame.run(self.body(ir), state)?;
            if state.remove(0).is_true()? {
                return frame.set_all(self.finals(ir), state);
            }
        }
    }
}
