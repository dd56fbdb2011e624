//! Runs a loop from its shape, so that a loop op needs no `Execute`.

use std::ops::ControlFlow;

use hir_core::interfaces::{Control, Dimension, Elements, Exit, Loop, LoopLike, LoopShape};
use hir_core::number::{Int, Predicate, Sign};
use hir_core::{Ir, SmallVec, Type, Value};

use crate::counter::RunningCounter;
use crate::{Data, Datum, Frame, Halt, Iteration, Outcome};

/// A decoded loop.
pub(crate) struct ShapedLoop {
    looping: Loop,
    shape: LoopShape,
    /// The test of a conditional loop.
    test: Option<StageTest>,
    wrong_step: WrongStep,
}

/// What a step does that does not move towards the bound.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WrongStep {
    IsUndefined,
    /// The loop ends as if the step had wrapped. A shape that is compared with an `Execute` runs so,
    /// since an `Execute` need not look at the step of a zero-trip loop.
    EndsLoop,
}

struct StageTest {
    /// The position of the stage that ends with the test.
    stage: usize,
    condition: Value,
    /// The value of the condition on which the loop is left.
    leaves_on: bool,
}

impl ShapedLoop {
    /// Decodes a loop, or says what its shape leaves open.
    pub(crate) fn new(ir: &Ir, looping: Loop, wrong_step: WrongStep) -> Result<Self, &'static str> {
        let shape = looping.shape(ir);
        let final_count = looping.loop_results(ir).len();
        let described_results = final_count + usize::from(shape.final_counter.is_some());
        if looping.has_unexplained_arguments(ir) {
            return Err("what all the arguments of its regions hold");
        }
        if described_results != looping.results(ir).len() {
            return Err("what all its results hold");
        }
        if shape.is_parallel && final_count > 0 {
            return Err("how its reductions are combined");
        }
        if matches!(shape.control, Control::Described) && looping.dimensions(ir).is_empty() {
            return Err("what its counters are");
        }

        let test = match (shape.exit(ir), shape.exit_condition(ir)) {
            (Some((stage, exit)), Some(condition)) => Some(StageTest {
                stage,
                condition,
                leaves_on: matches!(exit, Exit::When(_)),
            }),
            _ => None,
        };
        Ok(Self {
            looping,
            shape,
            test,
            wrong_step,
        })
    }
}

/// Whether a counter is of the kind that can be visited in any order.
fn is_grid_axis(dimension: &Dimension) -> bool {
    dimension.ty == Type::INDEX
        && dimension.runs_while == Predicate::Slt
        && !dimension.is_subtracted
}

/// Moves to the next combination of counters, the last fastest. Returns whether there is one.
fn step_counters(counters: &mut [RunningCounter]) -> bool {
    for (position, counter) in counters.iter_mut().enumerate().rev() {
        if counter.step() {
            return true;
        }
        if position > 0 {
            counter.restart();
        }
    }
    false
}

impl Frame<'_, '_> {
    /// Runs a loop, and sets its results.
    pub(crate) fn run_loop(&mut self, code: &ShapedLoop) -> Outcome {
        let ir = self.function.ir;
        let looping = code.looping;
        if code.shape.is_parallel && looping.results(ir).is_empty() {
            let dimensions = looping.dimensions(ir);
            if !dimensions.is_empty() && dimensions.iter().all(is_grid_axis) {
                return self.run_in_any_order(code, &dimensions);
            }
        }

        let mut state = self.take_all(*looping, looping.init_values(ir));
        match code.shape.control {
            Control::Counted(counter) => {
                let mut counters = [self.start_counter(*looping, counter)?];
                self.run_counted(code, &mut counters, &mut state)?;
                if let Some(result) = code.shape.final_counter {
                    let [counter] = counters;
                    self.set_all(result.values(ir, *looping), [counter.current.into()])?;
                }
            }
            Control::Described => {
                let mut counters = SmallVec::<[_; 2]>::new();
                for dimension in &looping.dimensions(ir) {
                    counters.push(self.start_dimension(dimension)?);
                }
                self.run_counted(code, &mut counters, &mut state)?;
            }
            Control::Repeated(count) => {
                self.run_repeated(code, count.values(ir, *looping).at(0), &mut state)?;
            }
            Control::Elements(elements) => self.run_over_elements(code, elements, &mut state)?,
            Control::Conditional(_) | Control::Endless => {
                while self.run_stages(code, &mut state)?.is_continue() {}
            }
        }
        self.set_all(looping.loop_results(ir), state)
    }

    /// Runs one iteration, which replaces `state`. Returns whether the iteration left the loop.
    fn run_stages(&mut self, code: &ShapedLoop, state: &mut Data) -> Outcome<ControlFlow<()>> {
        let ir = self.function.ir;
        for (position, stage) in code.shape.stages.iter().enumerate() {
            self.release_passed();
            self.set_all(stage.state(ir), std::mem::take(state))?;
            let ending = match self.enter(stage.region) {
                Ok(_) => Iteration::Finished(self.values(stage.next_state(ir))),
                Err(halt) => self.catch(halt, stage.region)?,
            };
            match ending {
                Iteration::Finished(passed) => *state = passed,
                Iteration::Continued(next) => {
                    *state = next;
                    break;
                }
                Iteration::Left(finals) => {
                    *state = finals;
                    return Ok(ControlFlow::Break(()));
                }
            }
            if let Some(test) = &code.test
                && test.stage == position
                && self.get(test.condition).is_true()? == test.leaves_on
            {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn run_counted(
        &mut self,
        code: &ShapedLoop,
        counters: &mut [RunningCounter],
        state: &mut Data,
    ) -> Outcome {
        if code.wrong_step == WrongStep::IsUndefined {
            counters.iter().try_for_each(RunningCounter::check_step)?;
        }
        let mut goes_on =
            code.shape.is_tested_at_bottom || counters.iter().all(RunningCounter::is_in_range);
        while goes_on {
            for counter in &*counters {
                if let Some(variable) = counter.variable {
                    self.put(variable, counter.current.clone().into())?;
                }
            }
            goes_on = self.run_stages(code, state)?.is_continue() && step_counters(counters);
        }
        Ok(())
    }

    fn run_repeated(&mut self, code: &ShapedLoop, count: Value, state: &mut Data) -> Outcome {
        let count = if self.int(count)?.is_negative() {
            0
        } else {
            self.get(count).to_index()?
        };
        let least = i64::from(code.shape.is_tested_at_bottom);
        for _ in 0..count.max(least) {
            if self.run_stages(code, state)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn run_over_elements(
        &mut self,
        code: &ShapedLoop,
        elements: Elements,
        state: &mut Data,
    ) -> Outcome {
        let ir = self.function.ir;
        let container = elements.container.values(ir, *code.looping).at(0);
        let container = self.memref(container)?.clone();
        let [length] = container.sizes[..] else {
            return Err(Halt::unsupported("the container has not one dimension"));
        };
        for index in 0..length {
            let element = container.load(container.locate(|_| Ok(index))?)?;
            self.put(elements.element, element)?;
            if let Some(variable) = elements.index {
                self.set_element_index(variable, index)?;
            }
            if self.run_stages(code, state)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn set_element_index(&mut self, variable: Value, index: i64) -> Outcome {
        let ty = variable.ty(self.function.ir);
        let Some(width) = ty.width_given(self.machine.index_bits()) else {
            return Err(Halt::unsupported(format_args!("an index of type {ty}")));
        };
        let number = Int::new(width, index);
        if number.to_i128(Sign::Signed) != Some(index.into()) {
            return Err(Halt::undefined(format_args!(
                "the index {index} does not fit {ty}"
            )));
        }
        self.put(variable, number.into())
    }

    fn run_in_any_order(&mut self, code: &ShapedLoop, dimensions: &[Dimension]) -> Outcome {
        self.for_each_point_in_any_order(dimensions, |frame, point| {
            for (dimension, &counter) in dimensions.iter().zip(point) {
                if let Some(variable) = dimension.variable {
                    frame.set(variable, Datum::index(counter))?;
                }
            }
            // The verifier lets no exit leave a parallel loop.
            frame.run_stages(code, &mut Data::new()).map(drop)
        })
    }
}
