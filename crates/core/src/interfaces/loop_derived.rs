//! What follows from a loop's shape. None of it can be overridden.

use super::{Bound, Control, Loop, LoopLikeOpInterface, carried};
use crate::{Ir, Op, Position, Region, Term, Use, Value, Values};

/// The questions and simple edits that every loop supports.
///
/// This is implemented for the [`Loop`] handle and for each op that has a
/// [shape](LoopLikeOpInterface::shape). The names follow MLIR's. `hir-edit` has the edits that build
/// code, such as cutting a loop in two.
pub trait LoopLike: Copy {
    /// Returns the op as a loop of no particular kind.
    ///
    /// # Panics
    ///
    /// If the op's dialect is not registered in the context of `ir`.
    fn as_loop(self, ir: &Ir) -> Loop;

    /// Returns the regions that an iteration runs, in order.
    fn loop_regions(self, ir: &Ir) -> Vec<Region> {
        let stages = self.as_loop(ir).shape(ir).stages;
        stages.iter().map(|stage| stage.region).collect()
    }

    /// Returns the region with which an iteration starts.
    fn header_region(self, ir: &Ir) -> Region {
        self.as_loop(ir).shape(ir).stages[0].region
    }

    /// Returns the initial values of the loop-carried values.
    fn init_values(self, ir: &Ir) -> Values<'_> {
        let looping = self.as_loop(ir);
        looping.shape(ir).init_values(ir, *looping)
    }

    /// Returns the operands that hold the initial values.
    fn init_operands(self, ir: &Ir) -> Vec<Use> {
        let looping = self.as_loop(ir);
        match looping.shape(ir).inits {
            Some(inits) => inits.uses(ir, *looping).collect(),
            None => Vec::new(),
        }
    }

    /// Replaces the initial values of the loop-carried values.
    fn set_init_values(self, ir: &mut Ir, values: &[Value]) {
        let looping = self.as_loop(ir);
        if let Some(inits) = looping.shape(ir).inits {
            inits.set(ir, *looping, values);
        }
    }

    /// Returns the arguments through which an iteration receives the loop-carried values.
    fn region_iter_args(self, ir: &Ir) -> Values<'_> {
        self.as_loop(ir).shape(ir).stages[0].state(ir)
    }

    /// Returns the values that an iteration passes to the next one.
    fn yielded_values(self, ir: &Ir) -> Values<'_> {
        self.as_loop(ir).shape(ir).last_stage().next_state(ir)
    }

    /// Returns the operands through which an iteration passes values to the next one.
    fn yielded_operands(self, ir: &Ir) -> Vec<Use> {
        let last = self.as_loop(ir).shape(ir).last_stage();
        match last.passed {
            Some(passed) => passed.uses(ir, last.region.terminator(ir)).collect(),
            None => Vec::new(),
        }
    }

    /// Returns the results that hold the final values of the loop-carried values.
    fn loop_results(self, ir: &Ir) -> Values<'_> {
        let looping = self.as_loop(ir);
        looping.shape(ir).final_values(ir, *looping)
    }

    /// Returns the argument that holds each counter.
    fn induction_variables(self, ir: &Ir) -> Vec<Value> {
        let counters = self.as_loop(ir).dimensions(ir).into_iter();
        counters.filter_map(|counter| counter.variable).collect()
    }

    /// Returns the first value of each counter. In a descending loop that is the greatest value.
    fn lower_bounds(self, ir: &Ir) -> Vec<Bound> {
        let counters = self.as_loop(ir).dimensions(ir).into_iter();
        counters.map(|counter| counter.start).collect()
    }

    /// Returns the bound with which each counter is compared.
    fn upper_bounds(self, ir: &Ir) -> Vec<Bound> {
        let counters = self.as_loop(ir).dimensions(ir).into_iter();
        counters.map(|counter| counter.bound).collect()
    }

    /// Returns the step of each counter.
    fn steps(self, ir: &Ir) -> Vec<Term> {
        let counters = self.as_loop(ir).dimensions(ir).into_iter();
        counters.map(|counter| counter.step).collect()
    }

    /// Whether the loop terminates if each iteration does. This holds for every loop with a counter.
    fn is_sure_to_end(self, ir: &Ir) -> bool {
        let looping = self.as_loop(ir);
        match looping.shape(ir).control {
            Control::Counted(_) | Control::Repeated(_) | Control::Elements(_) => true,
            Control::Described => !looping.dimensions(ir).is_empty(),
            Control::Conditional(_) | Control::Endless => false,
        }
    }

    /// Whether `value` is defined before the loop starts.
    fn is_defined_outside_of_loop(self, ir: &Ir, value: Value) -> bool {
        !value.is_defined_inside(ir, *self.as_loop(ir))
    }

    /// Whether the loop's regions take arguments that are neither induction variables,
    /// elements nor loop-carried values.
    fn has_unexplained_arguments(self, ir: &Ir) -> bool {
        let shape = self.as_loop(ir).shape(ir);
        let explained = match shape.control {
            Control::Elements(elements) => 1 + usize::from(elements.index.is_some()),
            Control::Counted(_) => 1,
            _ => self.induction_variables(ir).len(),
        };
        shape.other_argument_count(ir) != explained
    }

    /// Moves `op` from inside the loop to just before the loop.
    fn move_out_of_loop(self, ir: &mut Ir, op: Op) {
        let looping = self.as_loop(ir);
        op.move_to(ir, Position::Before(*looping));
    }

    /// Whether loop-carried values can be added and dropped. The shape must allow that, and no
    /// [undescribed op](Op::undescribed_exit) in the loop may leave it with values of its own.
    fn can_change_carried(self, ir: &Ir) -> bool {
        let looping = self.as_loop(ir);
        looping.shape(ir).can_change_carried(ir, *looping)
    }

    /// Adds a loop-carried value for each of `inits`, after the others. Each stage, and each
    /// early exit whose target is the loop, passes the new values on unchanged.
    ///
    /// # Panics
    ///
    /// If the shape does not [allow it](super::LoopShape::can_carry).
    #[track_caller]
    fn add_carried(self, ir: &mut Ir, inits: &[Value]) {
        let looping = self.as_loop(ir);
        carried::add(ir, looping, inits);
    }

    /// Drops loop-carried values on their way into the stage at position `stage`. `is_kept` gets the
    /// position of each value. If the loop's results take the same values, those are dropped too.
    ///
    /// # Panics
    ///
    /// If the shape does not [allow it](super::LoopShape::can_carry), or a dropped value is used.
    #[track_caller]
    fn retain_carried(self, ir: &mut Ir, stage: usize, is_kept: &dyn Fn(usize) -> bool) {
        let looping = self.as_loop(ir);
        carried::retain(ir, looping, stage, is_kept);
    }
}

impl LoopLike for Loop {
    #[inline]
    fn as_loop(self, _: &Ir) -> Loop {
        self
    }
}

impl<T: LoopLikeOpInterface> LoopLike for T {
    #[track_caller]
    fn as_loop(self, ir: &Ir) -> Loop {
        self.interface(ir).expect("this loop op is not registered")
    }
}
