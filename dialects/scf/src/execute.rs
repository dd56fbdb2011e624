//! What the ops do when they run.

use hir_core::number::Assumptions;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Halt, Outcome};

use crate::{ExecuteRegion, For, Forall, If, IndexSwitch, Parallel, While};

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Execute: For, While, If, IndexSwitch, ExecuteRegion, Parallel, Forall);
}

impl Execute for For {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let [mut counter, bound, step] = [
            frame.int(self.start(ir))?,
            frame.int(self.bound(ir))?,
            frame.int(self.step(ir))?,
        ]
        .map(Int::clone);
        let is_unsigned = self.unsigned(ir);
        let body = self.body(ir);
        let mut state = frame.values(self.inits(ir));
        let less = if is_unsigned {
            Predicate::Ult
        } else {
            Predicate::Slt
        };
        if !less.holds(&Int::new(step.width(), 0), &step) {
            return Err(Halt::undefined(format_args!(
                "the step is {step}, which is not positive"
            )));
        }
        let exact = Assumptions {
            no_signed_wrap: !is_unsigned,
            no_unsigned_wrap: is_unsigned,
            exact: false,
        };
        while less.holds(&counter, &bound) {
            state = frame.run(body, [counter.clone().into()].into_iter().chain(state))?;
            counter = IntOp::Add.apply(&counter, &step, exact).map_err(|_| {
                Halt::undefined(format_args!("the counter overflows after {counter}"))
            })?;
        }
        frame.set_all(self.finals(ir), state)
    }
}

impl Execute for While {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let mut state = frame.values(self.inits(ir));
        loop {
            let mut forwarded = frame.run(self.before(ir), state)?;
            if !forwarded.remove(0).is_true()? {
                return frame.set_all(self.finals(ir), forwarded);
            }
            state = frame.run(self.after(ir), forwarded)?;
        }
    }
}

impl Execute for If {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.run_for_results(
            *self,
            self.region(ir, (!frame.get(self.condition(ir)).is_true()?).into()),
        )
    }
}

impl Execute for IndexSwitch {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.run_for_results(*self, self.region_for(ir, frame.index(self.selector(ir))?))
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
            for ((total, value), reduction) in totals
                .iter_mut()
                .zip(given)
                .zip(body.terminator(ir).regions(ir))
            {
                *total = frame
                    .run(reduction, [std::mem::take(total), value])?
                    .remove(0);
            }
            Ok(())
        })?;
        frame.set_all(self.finals(ir), totals)
    }
}

impl Execute for Forall {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.for_each_point_in_any_order(&self.dimensions(ir), |frame, point| {
            frame
                .run(self.body(ir), point.iter().copied().map(Datum::index))
                .map(drop)
        })
    }
}
