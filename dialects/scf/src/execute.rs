//! Runs the ops in the interpreter.

use hir_core::number::Assumptions;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Halt, Outcome};

use crate::{ExecuteRegion, For, Forall, If, IndexSwitch, Parallel, While};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Execute: For, While, If, IndexSwitch, ExecuteRegion, Parallel, Forall);
}

impl Execute for For {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut counter = frame.int(self.start(ir))?.clone();
        let bound = frame.int(self.bound(ir))?.clone();
        let step = frame.int(self.step(ir))?.clone();
        let is_unsigned = self.unsigned(ir);
        let body = self.body(ir);
        let mut state = frame.take_all(*self, self.inits(ir));
        let less = self.runs_while(ir);
        if !less.holds(&Int::new(step.width(), 0), &step) {
            return Err(Halt::undefined(format_args!(
                "the step is {step}, which is not positive"
            )));
        }

        let no_wrap = Assumptions {
            no_signed_wrap: !is_unsigned,
            no_unsigned_wrap: is_unsigned,
            exact: false,
        };
        while less.holds(&counter, &bound) {
            state = frame.run(body, [counter.clone().into()].into_iter().chain(state))?;
            counter = IntOp::Add.apply(&counter, &step, no_wrap).map_err(|_| {
                Halt::undefined(format_args!("the counter overflows after {counter}"))
            })?;
        }
        frame.set_all(self.finals(ir), state)
    }
}

impl Execute for While {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut state = frame.take_all(*self, self.inits(ir));
        loop {
            let mut forwarded = frame.run(self.before(ir), state)?;
            let condition = forwarded.remove(0);
            if !condition.is_true()? {
                return frame.set_all(self.finals(ir), forwarded);
            }
            state = frame.run(self.after(ir), forwarded)?;
        }
    }
}

impl Execute for If {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let holds = frame.get(self.condition(ir)).is_true()?;
        frame.run_for_results(*self, self.region_for(ir, holds))
    }
}

impl Execute for IndexSwitch {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let selector = frame.index(self.selector(ir))?;
        frame.run_for_results(*self, self.region_for(ir, selector))
    }
}

impl Execute for ExecuteRegion {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.run_for_results(*self, self.body(ir))
    }
}

impl Execute for Parallel {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let body = self.body(ir);
        let mut totals = frame.values(self.inits(ir));
        frame.for_each_point_in_any_order(&self.dimensions(ir), |frame, point| {
            let given = frame.run(body, point.iter().copied().map(Datum::index))?;
            let reductions = body.terminator(ir).regions(ir);
            for ((total, value), reduction) in totals.iter_mut().zip(given).zip(reductions) {
                let mut combined = frame.run(reduction, [std::mem::take(total), value])?;
                *total = combined.remove(0);
            }
            Ok(())
        })?;
        frame.set_all(self.finals(ir), totals)
    }
}

impl Execute for Forall {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let body = self.body(ir);
        let updates = self.updates(ir);
        let arguments = self.shared_arguments(ir);
        let mut shared = frame.take_all(*self, self.shared(ir));
        frame.for_each_point_in_any_order(&self.dimensions(ir), |frame, point| {
            let counters = point.iter().copied().map(Datum::index);
            frame.run(body, counters.chain(shared.drain(..)))?;
            if !arguments.is_empty() {
                // Each update sets the argument that stands for its shared tensor.
                frame.run(updates, [])?;
                shared = frame.values(arguments.clone());
            }
            Ok(())
        })?;
        frame.set_all(self.finals(ir), shared)
    }
}
