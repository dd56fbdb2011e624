//! `--scf-while-to-for`.
//!
//! The new loop carries all that the old one did, the counter too, which gives its final value. A
//! counter that goes up becomes the new loop's own. For any other, the new loop only numbers the
//! iterations, and each carried value that moves by a constant is computed from that number.

use hir_analysis::{Aliases, Induction, Ranges, find_convergent};
use hir_core::prelude::*;
use hir_core::{Arithmetic, HandleMap, HandleSet, Mapping};
use hir_edit::{CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext};

use super::require_arithmetic;
use crate::{For, While, Yield};

hir_pass::define! {
    /// Replaces each `scf.while` that counts up or down by a constant with an `scf.for`. The test
    /// may be at the top or at the bottom.
    pub struct ScfWhileToFor = "scf-while-to-for" {}
}

impl Pass for ScfWhileToFor {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let loops: Vec<While> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
        for looping in loops {
            require_arithmetic(ir, *looping)?;
            match Raising::plan(ir, looping) {
                Ok(raising) => {
                    context.did("loops converted", || {
                        looping.remark(ir, "converted to 'scf.for'")
                    });
                    raising.apply(ir);
                }
                Err(reason) => {
                    context.declined(|| looping.remark(ir, format_args!("not converted: {reason}")))
                }
            }
        }
        Ok(())
    }
}

/// Which iterations the new loop runs.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Those that pass the test. A copy of `before` follows the loop.
    TestAtTop,
    /// All that start, of which the first passes no test. `after` runs once more than it did.
    TestAtBottom,
}

/// A plan to replace one `scf.while`.
struct Raising {
    looping: While,
    induction: Induction,
    counter: Dimension,
    form: Form,
    /// Whether the counter's start is known to pass the test.
    is_entered: bool,
    /// Whether the counter may wrap on its way to a bound that it must equal.
    is_circular: bool,
}

impl Raising {
    /// Returns the plan, or the reason why the loop cannot become an `scf.for`.
    fn plan(ir: &Ir, looping: While) -> Result<Self, &'static str> {
        let general = looping.as_loop(ir);
        let induction = Induction::of(ir, general).ok_or("it has no counter")?;
        if !induction.is_only_test {
            return Err("more than its counter may end it");
        }
        if !SignlessInteger::allows(induction.variable.ty(ir)) {
            return Err("its counter is of a type that 'scf.for' does not take");
        }
        let form = if induction.tests_successor {
            Form::TestAtBottom
        } else {
            Form::TestAtTop
        };
        check_regions(ir, looping, form)?;
        check_range_is_defined(ir, looping, &induction)?;

        let counter = induction.dimension(ir);
        let ranges = &mut Ranges::default();
        let is_entered = ranges.passes_first_test(ir, general, &counter);
        let stops_at_bound = is_entered && induction.step.unsigned_abs() == 1;
        // An `scf.for` is undefined after the same iteration.
        let overflows_alike = induction.is_undefined_on_overflow()
            && counter.is_ascending()
            && (is_entered || form == Form::TestAtTop);
        let is_safe = !counter.is_inclusive() && (stops_at_bound || overflows_alike);
        let is_circular = !is_safe && induction.may_wrap(ir, ranges);
        if is_circular && (induction.runs_while != Predicate::Ne || form == Form::TestAtBottom) {
            return Err("its counter may wrap");
        }
        Ok(Self {
            looping,
            induction,
            counter,
            form,
            is_entered,
            is_circular,
        })
    }

    fn apply(self, ir: &mut Ir) {
        let looping = self.looping;
        let converted = self.open_loop(ir);
        converted.inherit_attributes(ir, *looping);
        let body = converted.body(ir).block(ir);
        let state = self.state_in(ir, converted);
        let results = match self.form {
            Form::TestAtTop => {
                let forwarded = copy_before(&mut Builder::at_end(ir, body), looping, &state);
                looping
                    .after(ir)
                    .block(ir)
                    .inline_at(ir, Position::End(body), &forwarded);
                let last = converted.finals(ir).to_vec();
                copy_before(&mut Builder::before(ir, *looping), looping, &last)
            }
            Form::TestAtBottom => move_both_regions(ir, looping, converted, &state),
        };
        debug_assert!(converted.body(ir).terminator(ir).is::<Yield>(ir));
        looping.replace_with(ir, &results);
    }

    /// Whether the new loop's counter takes the values of the old one's.
    fn keeps_counter(&self) -> bool {
        self.counter.is_ascending() && !self.is_circular
    }

    /// Builds the counter's range, with an exclusive bound that lets every iteration run.
    fn exclusive_range(&self, build: &mut Arithmetic<'_>) -> CounterRange {
        let counter = &self.counter;
        let CounterRange { start, bound } = build.range(counter);
        let past_bound = Term::integer(counter.ty, counter.is_inclusive().into());
        let mut bound = build.binary(counter.forward(), bound, past_bound);
        if self.form == Form::TestAtBottom && !self.is_entered {
            let past_start = build.binary(counter.forward(), start, Term::integer(counter.ty, 1));
            bound = build.binary(counter.later(), bound, past_start);
        }
        CounterRange { start, bound }
    }

    /// Builds the new loop, with an empty body.
    fn open_loop(&self, ir: &mut Ir) -> For {
        let counter = &self.counter;
        let inits = self.looping.inits(ir).to_vec();
        let zero = Term::integer(counter.ty, 0);
        let one = Term::integer(counter.ty, 1);
        let build = &mut Arithmetic::before(ir, *self.looping);
        let CounterRange { start, bound } = self.exclusive_range(build);
        let (range, sign) = if self.keeps_counter() {
            ([start, bound, counter.step], counter.sign())
        } else if self.is_circular {
            (
                [zero, build.distance(counter, start, bound), one],
                Sign::Unsigned,
            )
        } else if self.induction.step == -1 {
            ([bound, start, one], counter.sign())
        } else {
            // With a stride of two or more, the trip count is a positive signed number.
            let runs_while = counter.runs_while.strict();
            let exclusive = Dimension {
                bound: bound.into(),
                runs_while,
                ..counter.clone()
            };
            let last = build.last_iteration(&exclusive);
            let trips = build.binary(IntOp::Add, last, one);
            let runs = build.compare(runs_while, start, bound);
            ([zero, build.select(runs, trips, zero), one], Sign::Signed)
        };
        let [start, bound, step] = range.map(|term| build.value(term));
        let converted = For::build(build.builder(), start, bound, step, &inits);
        converted.set_unsigned(ir, sign == Sign::Unsigned);
        converted
    }

    /// Builds the values with which an iteration of the old loop starts, in the body of the new.
    fn state_in(&self, ir: &mut Ir, converted: For) -> Vec<Value> {
        let mut state = converted.state(ir).to_vec();
        let counter = converted.counter(ir);
        if self.keeps_counter() {
            state[self.induction.position] = counter;
            return state;
        }

        let ty = self.counter.ty;
        let start = converted.start(ir);
        let body = converted.body(ir).block(ir);
        let mut builder = Builder::at_end(ir, body);
        let build = &mut Arithmetic::new(&mut builder);
        let number = build.binary(IntOp::Sub, counter, start);
        for (position, value) in state.iter_mut().enumerate() {
            if value.ty(build) == ty
                && let Some(step) = self.induction.step_of(build, position)
            {
                let direction = if step < 0 { IntOp::Sub } else { IntOp::Add };
                let init = converted.inits(build).at(position);
                let distance =
                    build.binary(IntOp::Mul, number, Term::integer(ty, step.wrapping_abs()));
                let current = build.binary(direction, init, distance);
                *value = build.value(current);
            }
        }
        state
    }
}

/// Checks that the ops of the loop may be copied or repeated as `form` needs.
fn check_regions(ir: &Ir, looping: While, form: Form) -> Result<(), &'static str> {
    let can_copy = |op: Op| {
        !op.has_regions(ir)
            && op.own_effects(ir).is_some()
            && find_convergent(ir, op, None).is_none()
    };
    let is_scoped = |op: Op| {
        op.ancestors(ir)
            .take_while(|&outer| outer != *looping)
            .any(|outer| outer.has::<AutomaticAllocationScope>(ir))
    };
    let is_unscoped_alloca = |op: Op| op.has::<StackAllocation>(ir) && !is_scoped(op);

    if form == Form::TestAtTop && !looping.before(ir).ops(ir).all(can_copy) {
        return Err("its 'before' region runs once more than the other, and cannot be copied");
    }
    let mut after_test = looping.after(ir).block(ir).body(ir);
    if form == Form::TestAtBottom && !after_test.all(|op| op.is_speculatable(ir)) {
        return Err("it tests the next value of its counter, and has effects after that test");
    }
    if looping.walk(ir).any(is_unscoped_alloca) {
        return Err("what it allocates on the stack would be freed after each iteration");
    }
    Ok(())
}

/// Checks that testing the range before the first iteration cannot hide what that iteration does.
fn check_range_is_defined(
    ir: &Ir,
    looping: While,
    induction: &Induction,
) -> Result<(), &'static str> {
    let mut aliases = Aliases::new(None);
    let ends = [induction.start, induction.bound.get(ir)];
    let may_be_poison = ends
        .iter()
        .any(|&end| aliases.may_be_poison_before(ir, end, *looping));
    let mut before_test = looping.before(ir).walk(ir);
    if may_be_poison && before_test.any(|op| aliases.side_effects(ir, op).is_observable()) {
        return Err(
            "it can be observed before it tests a value that may be poison; an argument marked 'llvm.noundef' never is",
        );
    }
    Ok(())
}

/// Builds a copy of the `before` region with `state` as its arguments, and returns the values that
/// the copy forwards. Ops that only served the test are erased again.
fn copy_before(builder: &mut Builder<'_>, looping: While, state: &[Value]) -> Vec<Value> {
    let mut mapping: Mapping = looping
        .before_arguments(builder)
        .zip(state.iter().copied())
        .collect();
    let ops: Vec<_> = looping
        .before(builder)
        .block(builder)
        .body(builder)
        .collect();
    let copies: Vec<_> = ops
        .into_iter()
        .map(|op| builder.clone_op(op, &mut mapping))
        .collect();
    let forwarded: Vec<_> = looping
        .condition_op(builder)
        .forwarded(builder)
        .map(|value| mapping.value(value))
        .collect();

    let is_forwarded: HandleSet<_> = forwarded.iter().copied().collect();
    for copy in copies.into_iter().rev() {
        let is_needed = |result: Value| result.is_used(builder) || is_forwarded.contains(&result);
        if copy.is_dispensable(builder) && !copy.results(builder).any(is_needed) {
            copy.erase(builder);
        }
    }
    forwarded
}

/// Makes both regions of `looping` the body of `converted`, which runs at least once. Returns the
/// results of `converted` that hold what the last iteration forwards.
fn move_both_regions(ir: &mut Ir, looping: While, converted: For, state: &[Value]) -> Vec<Value> {
    let end = Position::End(converted.body(ir).block(ir));
    let test = looping.condition_op(ir);
    let last = looping.yield_op(ir);
    looping.before(ir).block(ir).inline_at(ir, end, state);
    let forwarded = test.forwarded(ir).to_vec();
    let comparison = test.condition(ir).defining_op(ir);
    test.erase(ir);
    looping.after(ir).block(ir).inline_at(ir, end, &forwarded);

    let positions = carry_out(ir, converted, *last, &forwarded);
    if let Some(comparison) = comparison
        && !comparison.is_used(ir)
    {
        comparison.erase(ir);
    }
    positions
        .into_iter()
        .map(|position| converted.finals(ir).at(position))
        .collect()
}

/// Makes `converted`, whose body ends with `last`, carry those of `values` that it does not yet.
/// Returns the position of each value among those that it carries.
fn carry_out(ir: &mut Ir, converted: For, last: Op, values: &[Value]) -> Vec<usize> {
    let count = last.operands(ir).len();
    let mut positions = HandleMap::default();
    for (position, yielded) in last.operands(ir).enumerate() {
        positions.entry(yielded).or_insert(position);
    }

    let mut added = Vec::new();
    let mut inits = Vec::new();
    for &value in values {
        if positions.try_insert(value, count + added.len()).is_err() {
            continue;
        }
        let ty = value.ty(ir);
        let build = &mut Arithmetic::before(ir, *converted);
        inits.push(if hir_edit::has_placeholder(build, ty) {
            hir_edit::placeholder(build, ty)
        } else {
            hir_ub::Poison::build(build.builder(), ty).output(build)
        });
        added.push(value);
    }
    converted.add_carried(ir, &inits);
    last.splice_operands(ir, count..count + added.len(), &added);
    values.iter().map(|value| positions[value]).collect()
}
