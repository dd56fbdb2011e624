//! Rewrites a loop in a form that declares, or shows, a counter with a known direction.
//!
//! | Loop | Normal form |
//! |---|---|
//! | over the elements of a container | a counted loop over the indices, which loads each element |
//! | with a step of either sign | one copy for each sign, under a test of the sign |
//! | endless, with a `break` that ends it | a while loop, whose test is that of the `break` |

use hir_core::builders::{ContainerOps, CountedLoopOps, WhileLoopOps};
use hir_core::interfaces::{
    Conditional, Control, Counter, EarlyExit, Elements, ExitKind, Loop, LoopLike, Step,
};
use hir_core::number::Sign::Signed;
use hir_core::number::{IntOp, Predicate};
use hir_core::{
    Arithmetic, Block, Builder, HandleMap, Ir, Mapping, Op, OperandField, Position, Term, Value,
};

use crate::builders::require_exits_allowed;
use crate::entry::operand;
use crate::exits::Targets;
use crate::{CannotBuild, enclose_with_copy, require, require_branches, require_tests_of};

/// A plan to rewrite one loop in its normal form.
pub struct NormalForm {
    looping: Loop,
    rewrite: Rewrite,
}

enum Rewrite {
    Index(Elements, ContainerOps, CountedLoopOps),
    SplitOnSign(OperandField),
    Rotate(BreakTest, WhileLoopOps),
}

/// A conditional directly in the body of an endless loop, which does nothing but leave that loop.
#[derive(Clone, Copy)]
struct BreakTest {
    conditional: Op,
    condition: Value,
    exit: EarlyExit,
}

impl NormalForm {
    /// Plans the rewrite. Returns `None` if the loop is in normal form, or has none.
    ///
    /// # Errors
    ///
    /// If a builder for the normal form is missing.
    pub fn of(ir: &Ir, looping: Loop) -> Result<Option<Self>, CannotBuild> {
        let shape = looping.shape(ir);
        let is_plain = shape.stages.len() == 1
            && !looping.has_unexplained_arguments(ir)
            && looping.results(ir).len() == looping.loop_results(ir).len();
        let rewrite = match shape.control {
            Control::Elements(elements) if is_plain && !shape.is_parallel => {
                plan_index(ir, looping, elements)?
            }
            Control::Counted(Counter {
                step: Step::EitherSign(step),
                variable,
                ..
            }) if looping.dimensions(ir).is_empty() => {
                require_branches(ir, *looping)?;
                require_tests_of(ir, *looping, variable.ty(ir))?;
                Rewrite::SplitOnSign(step)
            }
            Control::Endless if is_plain && let Some(test) = BreakTest::of(ir, looping) => {
                let ops = require::<WhileLoopOps>(ir, *looping, test.condition.ty(ir))?;
                if looping.exits(ir).len() > 1 {
                    require_exits_allowed(ir, *looping, ops.schema)?;
                }
                Rewrite::Rotate(test, ops)
            }
            _ => return Ok(None),
        };
        if looping.undescribed_exit(ir).is_some() {
            return Ok(None);
        }
        Ok(Some(Self { looping, rewrite }))
    }

    /// Returns how many copies of the loop the rewrite adds.
    pub fn copies(&self) -> usize {
        usize::from(matches!(self.rewrite, Rewrite::SplitOnSign(_)))
    }

    /// Says what the rewrite does, for a remark.
    pub fn description(&self) -> &'static str {
        match self.rewrite {
            Rewrite::Index(..) => "rewrote this loop to count the indices of its elements",
            Rewrite::SplitOnSign(_) => "copied this loop for each sign of its step",
            Rewrite::Rotate(..) => "rewrote this loop as a while loop",
        }
    }

    /// Rewrites the loop, and returns the loops that stand for it.
    pub fn apply(self, ir: &mut Ir) -> Vec<Loop> {
        let looping = self.looping;
        let ops = match self.rewrite {
            Rewrite::Index(elements, container, counted) => {
                vec![index(ir, looping, elements, container, counted)]
            }
            Rewrite::SplitOnSign(step) => vec![*looping, split_on_sign(ir, looping, step)],
            Rewrite::Rotate(test, ops) => vec![rotate(ir, looping, test, ops)],
        };
        ops.into_iter().filter_map(|op| op.interface(ir)).collect()
    }
}

fn plan_index(ir: &Ir, looping: Loop, elements: Elements) -> Result<Rewrite, CannotBuild> {
    let container = require_container(ir, looping, elements)?;
    let counted = require::<CountedLoopOps>(ir, *looping, container.index)?;
    require_exits_allowed(ir, *looping, counted.schema)?;
    Ok(Rewrite::Index(elements, container, counted))
}

/// Returns the builder for the loop's container, if it counts in the type of the loop's index.
pub(crate) fn require_container(
    ir: &Ir,
    looping: Loop,
    elements: Elements,
) -> Result<ContainerOps, CannotBuild> {
    let ty = operand(ir, looping, elements.container).ty(ir);
    let ops = require::<ContainerOps>(ir, *looping, ty)?;
    require_tests_of(ir, *looping, ops.index)?;
    if elements
        .index
        .is_some_and(|index| index.ty(ir) != ops.index)
    {
        return Err(CannotBuild::NoBuilder {
            builder: "ContainerOps",
            ty,
        });
    }
    Ok(ops)
}

fn index(
    ir: &mut Ir,
    looping: Loop,
    elements: Elements,
    container_ops: ContainerOps,
    counted_ops: CountedLoopOps,
) -> Op {
    let mut targets = Targets::of(ir, *looping);
    let container = operand(ir, looping, elements.container);
    let inits = looping.init_values(ir).to_vec();
    let mut build = Arithmetic::before(ir, *looping);
    let zero = build.value(Term::integer(container_ops.index, 0));
    let one = build.value(Term::integer(container_ops.index, 1));
    let length = (container_ops.length)(build.builder(), container);
    let counted = (counted_ops.open)(build.builder(), zero, length, one, &inits);

    let body = counted.region(ir, 0).block(ir);
    let arguments = body.arguments(ir).to_vec();
    let mut builder = Builder::new(ir, Position::End(body), looping.location(ir));
    let element = (container_ops.load)(&mut builder, container, arguments[0]);
    take_over(ir, elements.element, element);
    if let Some(index) = elements.index {
        take_over(ir, index, arguments[0]);
    }
    let passed = move_stage(ir, looping, 0, &arguments[1..], body);
    (counted_ops.close)(
        &mut Builder::new(ir, Position::End(body), looping.location(ir)),
        &passed,
    );

    targets.redirect(*looping, counted);
    replace_loop(ir, looping, counted);
    targets.restore(ir, |exit| exit);
    counted
}

/// Gives the users and the name of `old` to `new`.
pub(crate) fn take_over(ir: &mut Ir, old: Value, new: Value) {
    new.inherit_name(ir, old);
    old.replace_uses(ir, new);
}

/// Moves the body of one stage to the end of `block`, where it receives `state`. Returns the values
/// that the stage passes on.
pub(crate) fn move_stage(
    ir: &mut Ir,
    looping: Loop,
    stage: usize,
    state: &[Value],
    block: Block,
) -> Vec<Value> {
    let stage = looping.shape(ir).stages[stage];
    for (argument, &value) in stage.state(ir).to_vec().into_iter().zip(state) {
        take_over(ir, argument, value);
    }
    for op in stage.region.block(ir).body(ir).collect::<Vec<_>>() {
        op.move_to(ir, Position::End(block));
    }
    stage.next_state(ir).to_vec()
}

/// Replaces `old` with the first results of `new`, which also gets its attributes.
fn replace_loop(ir: &mut Ir, old: Loop, new: Op) {
    new.inherit_attributes(ir, *old);
    for position in 0..old.results(ir).len() {
        take_over(ir, old.result(ir, position), new.result(ir, position));
    }
    old.erase(ir);
}

/// Copies the loop for a negative step, and returns that copy. Each version has its step clamped to
/// its own side of zero, which shows its direction.
fn split_on_sign(ir: &mut Ir, looping: Loop, field: OperandField) -> Op {
    let step = operand(ir, looping, field);
    let ty = step.ty(ir);
    let mut build = Arithmetic::before(ir, *looping);
    let is_positive = build.compare(Predicate::Sgt, step, Term::integer(ty, 0));
    let is_positive = build.value(is_positive);
    let mut mapping = Mapping::new();
    enclose_with_copy(ir, *looping, is_positive, &mut mapping);

    let copy = mapping.op(*looping);
    for (version, clamp, limit) in [
        (*looping, IntOp::Max(Signed), 1),
        (copy, IntOp::Min(Signed), -1),
    ] {
        let mut build = Arithmetic::before(ir, version);
        let clamped = build.binary(clamp, step, Term::integer(ty, limit));
        let clamped = build.value(clamped);
        field.set(ir, version, &[clamped]);
    }
    copy
}

impl BreakTest {
    /// Finds the test, if it holds the loop's first exit and the only one that leaves the loop.
    fn of(ir: &Ir, looping: Loop) -> Option<Self> {
        let exits = looping.exits(ir);
        let leaves = |exit: &EarlyExit| {
            exit.exit_kind(ir) == ExitKind::Leave && exit.target(ir) == Some(*looping)
        };
        let (&exit, others) = exits.split_first()?;
        let conditional = exit.parent(ir)?;
        let condition = conditional.interface::<Conditional>(ir)?.condition(ir)?;
        // The walk holds the conditional, and a terminator for each of its arms.
        let arms = conditional
            .regions(ir)
            .filter(|region| !region.is_empty(ir))
            .count();
        let is_bare =
            conditional.walk(ir).nth(arms + 1).is_none() && conditional.results(ir).is_empty();
        let is_test = is_bare
            && leaves(&exit)
            && conditional.parent(ir) == Some(*looping)
            && !others
                .iter()
                .any(|other| leaves(other) || other.parent(ir) == Some(conditional));
        is_test.then_some(Self {
            conditional,
            condition,
            exit,
        })
    }

    /// Returns what the while loop must pass from its test to its body or its results: the values
    /// of the `break`, and then the other values from before the test that the rest uses.
    fn forwarded_values(&self, ir: &Ir, body: Block) -> Vec<Value> {
        let mut forwarded = self.exit.operands(ir).to_vec();
        let region = body.region(ir).expect("a body lies in a region");
        let is_later = |user: Op| {
            user.ancestor_in(ir, region)
                .is_some_and(|user| self.conditional.is_before(ir, user))
        };
        let prefix = body.ops(ir).take_while(|&op| op != self.conditional);
        for value in body
            .arguments(ir)
            .chain(prefix.flat_map(|op| op.results(ir)))
        {
            if value.users(ir).any(is_later)
                && !self.exit.operands(ir).any(|passed| passed == value)
            {
                forwarded.push(value);
            }
        }
        forwarded
    }
}

fn rotate(ir: &mut Ir, looping: Loop, test: BreakTest, ops: WhileLoopOps) -> Op {
    let mut targets = Targets::of(ir, *looping);
    let location = looping.location(ir);
    let old_body = looping.header_region(ir).block(ir);
    let forwarded = test.forwarded_values(ir, old_body);
    let types: Vec<_> = forwarded.iter().map(|value| value.ty(ir)).collect();
    let inits = looping.init_values(ir).to_vec();
    let rotated = (ops.open)(&mut Builder::before(ir, *looping), &inits, &types);
    let before = rotated.region(ir, 0).block(ir);
    let after = rotated.region(ir, 1).block(ir);

    // The rest of the body takes the values from before the test as its arguments.
    let mut received = HandleMap::default();
    for (&value, argument) in forwarded.iter().zip(after.arguments(ir)) {
        if value.block(ir) == Some(old_body) {
            received.entry(value).or_insert(argument);
        }
    }
    let rest = std::iter::successors(test.conditional.next(ir), |op| op.next(ir));
    let rest: Vec<_> = rest.collect();
    for user in rest.iter().flat_map(|op| op.walk(ir)).collect::<Vec<_>>() {
        for position in 0..user.operands(ir).len() {
            if let Some(&argument) = received.get(&user.operand(ir, position)) {
                user.set_operand(ir, position, argument);
            }
        }
    }
    for &op in &rest[..rest.len() - 1] {
        op.move_to(ir, Position::End(after));
    }

    let mut build = Arithmetic::before(ir, test.conditional);
    let leaves_if_true =
        test.exit.parent_region(&build) == Some(test.conditional.region(&build, 0));
    let goes_on = if leaves_if_true {
        build.not(test.condition)
    } else {
        test.condition.into()
    };
    let goes_on = build.value_as(goes_on, test.condition.ty(&build));
    test.conditional.erase(ir);
    (ops.test)(
        &mut Builder::new(ir, Position::End(before), location),
        goes_on,
        &forwarded,
    );
    let end_of_test = before.last_op(ir).expect("it was just built");
    let passed = move_stage(ir, looping, 0, &before.arguments(ir).to_vec(), before);
    end_of_test.move_to(ir, Position::End(before));
    (ops.close)(
        &mut Builder::new(ir, Position::End(after), location),
        &passed,
    );

    targets.redirect(*looping, rotated);
    replace_loop(ir, looping, rotated);
    targets.restore(ir, |exit| exit);
    rotated
}
