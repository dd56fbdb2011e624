//! The interface through which every loop transformation works.

use super::{
    Bound, Control, Counter, Dimensions, LoopShape, RegionBranchOpInterface, Step, carried, cut,
};
use crate::{Arithmetic, Builder, Ir, Op, Position, Region, Term, Use, Value, Values, interface};

/// An op that runs its regions over and over.
///
/// [`shape`](Self::shape) is all that a loop has to write. The rest follows from it, as does
/// [`RegionBranchOpInterface`], and may be overridden.
///
/// ```
/// use hir_core::prelude::*;
///
/// #[op(name = "demo.next", traits(Pure, Terminator), format = "attr-dict ($values^ `:` type($values))?")]
/// pub struct Next {
///     values: Variadic<Operand>,
/// }
///
/// #[op(
///     name = "demo.countdown",
///     traits(RecursiveEffects, EndsWith<Next>),
///     implements(LoopLikeOpInterface),
///     format = "$counter `=` $from `downto` $to carried($state, $inits) `:` type($from) $body attr-dict",
/// )]
/// pub struct Countdown {
///     from: Operand<SignlessInteger>,
///     #[same_type(from)]
///     to: Operand,
///     inits: Variadic<Operand>,
///     #[same_types(inits)]
///     finals: Variadic<OpResult>,
///     #[arguments(counter = type_of(from), state = types_of(inits))]
///     body: Region,
/// }
///
/// impl LoopLikeOpInterface for Countdown {
///     fn shape(self, ir: &Ir) -> LoopShape {
///         let (variable, step, runs_while) = (self.counter(ir), Step::Constant(-1), Predicate::Sgt);
///         LoopShape::counted(self.body(ir), Counter { variable, start: Self::FROM, bound: Self::TO, step, runs_while })
///             .carrying(Self::INITS, Self::STATE, Next::VALUES, Self::FINALS)
///     }
/// }
/// ```
#[interface(Loop, implies(RegionBranchOpInterface))]
pub trait LoopLikeOpInterface {
    /// How the loop runs, and where its parts are.
    fn shape(self, ir: &Ir) -> LoopShape;

    /// The regions that an iteration runs, in order.
    fn loop_regions(self, ir: &Ir) -> Vec<Region> {
        self.shape(ir)
            .stages
            .iter()
            .map(|stage| stage.region)
            .collect()
    }

    /// The region with which an iteration starts.
    fn header_region(self, ir: &Ir) -> Region {
        self.shape(ir).stages[0].region
    }

    /// The first values of what it carries.
    fn init_values(self, ir: &Ir) -> Values<'_> {
        self.shape(ir)
            .inits
            .map_or(Values::EMPTY, |inits| inits.values(ir, *self))
    }

    /// The same, to edit.
    fn init_operands(self, ir: &Ir) -> Vec<Use> {
        self.shape(ir)
            .inits
            .map_or_else(Vec::new, |inits| inits.uses(ir, *self).collect())
    }

    /// Makes it start with other values.
    fn set_init_values(self, ir: &mut Ir, values: &[Value]) {
        if let Some(inits) = self.shape(ir).inits {
            inits.set(ir, *self, values);
        }
    }

    /// What it carries, as an iteration receives it.
    fn region_iter_args(self, ir: &Ir) -> Values<'_> {
        self.shape(ir).stages[0].state(ir)
    }

    /// What it carries, as an iteration hands it to the next.
    fn yielded_values(self, ir: &Ir) -> Values<'_> {
        self.shape(ir)
            .stages
            .last()
            .map_or(Values::EMPTY, |stage| stage.next_state(ir))
    }

    /// The same, to edit.
    fn yielded_operands(self, ir: &Ir) -> Vec<Use> {
        let last = self
            .shape(ir)
            .stages
            .pop()
            .and_then(|stage| Some((stage.passed?, stage.region.terminator(ir))));
        last.map_or_else(Vec::new, |(passed, terminator)| {
            passed.uses(ir, terminator).collect()
        })
    }

    /// The last values of what it carries.
    fn loop_results(self, ir: &Ir) -> Values<'_> {
        self.shape(ir)
            .finals
            .map_or(Values::EMPTY, |finals| finals.values(ir, *self))
    }

    /// The counters that it declares. A conditional loop declares none, and one of a dialect's own type does not count.
    fn dimensions(self, ir: &Ir) -> Dimensions {
        self.shape(ir).dimensions(ir, *self)
    }

    /// The argument that holds each counter.
    fn induction_variables(self, ir: &Ir) -> Vec<Value> {
        self.dimensions(ir)
            .iter()
            .filter_map(|dimension| dimension.variable)
            .collect()
    }

    /// The first value of each counter. In a descending loop it is the greatest.
    fn lower_bounds(self, ir: &Ir) -> Vec<Bound> {
        self.dimensions(ir)
            .into_iter()
            .map(|dimension| dimension.start)
            .collect()
    }

    /// What each counter is compared with.
    fn upper_bounds(self, ir: &Ir) -> Vec<Bound> {
        self.dimensions(ir)
            .into_iter()
            .map(|dimension| dimension.bound)
            .collect()
    }

    /// The step of each counter.
    fn steps(self, ir: &Ir) -> Vec<Term> {
        self.dimensions(ir)
            .iter()
            .map(|dimension| dimension.step)
            .collect()
    }

    /// Whether it ends if each iteration does. A loop that has counters does.
    fn is_sure_to_end(self, ir: &Ir) -> bool {
        match self.shape(ir).control {
            Control::Counted(_) | Control::Repeated(_) => true,
            Control::Described => !self.dimensions(ir).is_empty(),
            Control::Conditional(_) => false,
        }
    }

    /// Whether `value` is defined before the loop starts.
    fn is_defined_outside_of_loop(self, ir: &Ir, value: Value) -> bool {
        !value.is_defined_inside(ir, *self)
    }

    /// Moves an op from inside the loop to just before it.
    fn move_out_of_loop(self, ir: &mut Ir, op: Op) {
        op.move_to(ir, Position::Before(*self));
    }

    /// Replaces a counted loop that is known to run once with its body, and says whether it did.
    fn promote_if_single_iteration(self, ir: &mut Ir) -> bool {
        let dimensions = self.dimensions(ir);
        !dimensions.is_empty()
            && dimensions
                .iter()
                .all(|dimension| dimension.trip_count(ir) == Some(1))
            && self.replace_with_first_iteration(ir)
    }

    /// Replaces a counted loop with its first iteration, for a caller who knows that it has just that one, and says whether it could.
    fn replace_with_first_iteration(self, ir: &mut Ir) -> bool {
        carried::inline_only_iteration(ir, *self, &self.shape(ir), &self.dimensions(ir))
    }

    /// Whether [`set_step`](Self::set_step) can be used.
    fn has_adjustable_step(self, ir: &Ir) -> bool {
        matches!(
            self.shape(ir).control,
            Control::Counted(Counter {
                step: Step::Add(_) | Step::Subtract(_),
                ..
            })
        )
    }

    /// Gives its only counter another constant step. `arithmetic` builds before the loop.
    fn set_step(self, arithmetic: &mut Arithmetic<'_>, step: Term) {
        if let Control::Counted(Counter {
            step: Step::Add(field) | Step::Subtract(field),
            ..
        }) = self.shape(arithmetic).control
        {
            let step = arithmetic.value(step);
            field.set(arithmetic, *self, &[step]);
        }
    }

    /// Carries one more value for each of `inits`, after the others, and passes each on unchanged.
    ///
    /// The shape must [allow it](LoopShape::can_carry).
    fn add_carried(self, ir: &mut Ir, inits: &[Value]) {
        carried::add(ir, *self, &self.shape(ir), inits);
    }

    /// Stops passing the values whose positions `is_kept` rejects to the stage at `stage`, and to the results if
    /// they get the same. Nothing may use those.
    fn retain_carried(self, ir: &mut Ir, stage: usize, is_kept: &dyn Fn(usize) -> bool) {
        carried::retain(ir, *self, &self.shape(ir), stage, is_kept);
    }

    /// Gives a counter another range. `arithmetic` builds before the loop.
    ///
    /// A loop that [describes its own counters](Control::Described) overrides this, or else [`cut`](Self::cut).
    /// Without either, its range stays as it is and it is not split.
    fn set_range(
        self,
        arithmetic: &mut Arithmetic<'_>,
        _dimension: usize,
        start: Term,
        bound: Term,
    ) {
        let control = self.shape(arithmetic).control;
        cut::set_range(arithmetic, *self, control, start, bound);
    }

    /// Why [`cut`](Self::cut) cannot be used at `point`, if it cannot.
    fn refuse_cut(self, _ir: &Ir, _dimension: usize, _point: &Bound) -> Option<&'static str> {
        None
    }

    /// Makes this counted loop stop when a counter reaches `point`, and makes `rest`, a copy of it, go on from there.
    /// `builder` is before both. Either may then be empty.
    fn cut(self, builder: &mut Builder<'_>, rest: Op, dimension: usize, point: &Bound) {
        let counter = self.dimensions(builder).swap_remove(dimension);
        let mut arithmetic = Arithmetic::new(builder);
        let point = arithmetic.bound(point, counter.earlier());
        for (part, (start, bound)) in
            [*self, rest]
                .into_iter()
                .zip(cut::ranges(&mut arithmetic, &counter, point))
        {
            Self::from_op_unchecked(part).set_range(&mut arithmetic, dimension, start, bound);
        }
    }
}

impl Loop {
    /// Whether values can be added to and dropped from what it carries: its shape must allow that, and nothing inside it may
    /// [leave it](Op::early_exit) with values of its own.
    pub fn can_change_carried(self, ir: &Ir) -> bool {
        self.shape(ir).can_carry() && self.early_exit(ir).is_none()
    }

    /// Whether its regions take arguments that are neither counters nor carried values, such as a container's element.
    pub fn has_unexplained_arguments(self, ir: &Ir) -> bool {
        let stages = self.shape(ir).stages;
        let others: usize = stages
            .iter()
            .map(|stage| stage.region.arguments(ir).len() - stage.state(ir).len())
            .sum();
        others != self.induction_variables(ir).len()
    }
}
