//! Gives a counted copy to a while loop whose step is known only at run time, so that the copy can
//! be split.
//!
//! ```text
//! while i < n { body; i += s }   =>   if 0 < s && n < n + s { for i in i..n step s { body } }
//!                                     else { the loop as it was }
//! ```

use hir_analysis::{Aliases, carried_position, find_convergent};
use hir_core::builders::CountedLoopOps;
use hir_core::interfaces::{Exit, Expression, Loop, LoopLike};
use hir_core::number::{IntOp, Predicate};
use hir_core::traits::StackAllocation;
use hir_core::{Arithmetic, Builder, Ir, Mapping, Op, Position, Term, Value};
use hir_edit::copy_stages;
use hir_pass::PassContext;

use super::chain::check_can_chain;
use super::find::direct_decisions;
use super::refusal::{Refusal, not_split_remark};
use crate::defined::Undefined;
use crate::guard::{self, NoGuard};
use crate::{Budget, cleanup};

/// How many copies the budget must allow: the counted loop, and one more part of it.
const COPIES: usize = 2;

/// A carried value that goes up by an invariant while it is less than an invariant.
struct StridedCounter {
    position: usize,
    bound: Value,
    step: Value,
}

impl StridedCounter {
    /// Returns the counter of a loop that has a test and then a body.
    fn of(ir: &Ir, looping: Loop) -> Option<Self> {
        let shape = looping.shape(ir);
        let ([_, body], Some((0, Exit::Unless(_)))) = (&shape.stages[..], shape.exit(ir)) else {
            return None;
        };
        let (tested, bound) = match shape.exit_condition(ir)?.expression(ir)? {
            Expression::Compare(Predicate::Slt, tested, bound)
            | Expression::Compare(Predicate::Sgt, bound, tested) => (tested, bound),
            _ => return None,
        };
        let position = carried_position(ir, &shape, tested)?;
        let Expression::Binary(IntOp::Add, left, right, _) =
            body.next_state(ir).get(position)?.expression(ir)?
        else {
            return None;
        };
        let is_invariant = |value| looping.is_defined_outside_of_loop(ir, value);
        let (current, step) = if is_invariant(right) {
            (left, right)
        } else {
            (right, left)
        };
        let is_threshold = |user: Op| {
            user.operands(ir)
                .any(|value| is_invariant(value) || value.constant(ir).is_some())
        };
        let is_worthwhile = carried_position(ir, &shape, current) == Some(position)
            && is_invariant(step)
            && is_invariant(bound)
            && step.constant(ir).is_none()
            && direct_decisions(ir, current).any(is_threshold);
        is_worthwhile.then_some(Self {
            position,
            bound,
            step,
        })
    }

    /// Checks that the loop can be versioned, pays for the copy, and returns the builder for it.
    fn check(
        &self,
        ir: &Ir,
        looping: Loop,
        context: &mut PassContext<'_>,
    ) -> Result<CountedLoopOps, Refusal> {
        let shape = looping.shape(ir);
        let calls = context.snapshot().get();
        check_can_chain(ir, looping, &shape, calls)?;
        guard::check_can_guard(ir, looping, &shape)?;
        let ty = self.step.ty(ir);
        hir_edit::require_tests_of(ir, *looping, ty).map_err(NoGuard::from)?;
        let ops = hir_edit::require(ir, *looping, ty).map_err(NoGuard::from)?;
        if find_convergent(ir, *looping, calls).is_some() {
            return Err(Refusal::Convergent);
        }
        if !looping.exits(ir).is_empty() || looping.walk(ir).any(|op| op.has::<StackAllocation>(ir))
        {
            return Err(Refusal::ByLoop(
                "its step is no constant, and it has exits or allocates on the stack",
            ));
        }
        // The loop's first test demands the start and the bound, but not the step.
        if Aliases::new(calls).may_be_poison_before(ir, self.step, *looping) {
            return Err(Undefined::MayBePoison.into());
        }
        let budget = Budget::of(context, ir);
        let price = budget.price(ir, *looping, COPIES)?;
        budget.pay(price / COPIES);
        Ok(ops)
    }

    /// Builds whether the step is positive, and cannot take the counter past the end of its type.
    fn build_test(&self, build: &mut Arithmetic<'_>) -> Value {
        let zero = Term::integer(self.step.ty(build), 0);
        let is_positive = build.compare(Predicate::Sgt, self.step, zero);
        let beyond = build.binary(IntOp::Add, self.bound, self.step);
        let has_room = build.compare(Predicate::Slt, self.bound, beyond);
        let test = build.binary(IntOp::And, is_positive, has_room);
        build.value(test)
    }

    /// Builds the counted copy of `looping`, and returns it.
    fn build_copy(&self, builder: &mut Builder<'_>, looping: Loop, ops: CountedLoopOps) -> Op {
        let stages = looping.shape(builder).stages;
        let inits = looping.init_values(builder).to_vec();
        let copy = (ops.open)(builder, inits[self.position], self.bound, self.step, &inits);
        copy.inherit_attributes(builder, *looping);
        let body = copy.region(builder, 0).block(builder);
        let mut state = body.arguments(builder).to_vec();
        let counter = state.remove(0);
        state[self.position] = counter;
        let inside = &mut builder.at(Position::End(body));
        let next = copy_stages(inside, &stages, state, &mut Mapping::new());
        (ops.close)(inside, &next);
        copy
    }
}

/// Versions `looping` if its counter decides something and has a step that is no constant. Returns
/// the counted copy.
pub(super) fn version_on_step(
    ir: &mut Ir,
    looping: Loop,
    context: &mut PassContext<'_>,
) -> Option<Loop> {
    let counter = StridedCounter::of(ir, looping)?;
    let ops = counter
        .check(ir, looping, context)
        .map_err(|refusal| context.declined(|| not_split_remark(ir, looping, refusal)))
        .ok()?;
    context.did("loops normalized", || {
        looping.remark(
            ir,
            "copied this loop as a counted one, for when its step is positive",
        )
    });

    let test_stage = looping.shape(ir).stages[0];
    let mut build = Arithmetic::before(ir, *looping);
    let can_count = counter.build_test(&mut build);
    let cannot_count = build.not(can_count);
    let cannot_count = build.value(cannot_count);
    let mut copy = None;
    hir_edit::enclose(ir, *looping, cannot_count, |builder| {
        let counted = *copy.insert(counter.build_copy(builder, looping, ops));
        let finals = counted.results(builder).to_vec();
        copy_stages(builder, &[test_stage], finals, &mut Mapping::new())
    });
    let copy = copy?;
    cleanup::simplify(ir, copy);
    if copy.is_live(ir) {
        copy.interface(ir)
    } else {
        None
    }
}
