//! Removes all early exits from a loop or a function.
//!
//! A loop that an exit may end becomes a while loop that carries a flag:
//!
//! ```text
//! r = for i in a..b (x) {            r, returns, v = while (goes_on = a < b, i = a, x, ..) {
//!   if c { break y }            =>     keeps_going, x, returns, v = body, with its exits funnelled
//!   if d { return z }                  goes_on = keeps_going && i + 1 < b
//! }                                  }
//!                                    if returns { return v }
//! ```
//!
//! An exit to a target further out is taken again after the loop, once for each target. So loops are
//! lowered from the innermost outwards, and the function comes last.

mod function;

pub use function::lower_function_exits;
use hir_core::builders::{ContainerOps, WhileLoopOps};
use hir_core::interfaces::{Control, EarlyExit, Exit, ExitKind, Loop, LoopLike, LoopShape};
use hir_core::number::{IntOp, Predicate};
use hir_core::{Arithmetic, Block, Builder, Ir, Mapping, Op, Position, Term, Type, Value};

use crate::conditional::placeholders;
use crate::entry::{compare_along, operand, passes_test};
use crate::final_counter::next_value;
use crate::funnel::{self, Delivery};
use crate::normal_form::{move_stage, require_container, take_over};
use crate::{
    CannotBuild, branch, can_carry_final_counter, carry_final_counter, control_types,
    end_iteration_at, entry_test, replace_with_finals, require, require_branches,
    require_placeholders, require_tests_of,
};

/// Why the exits of an op cannot be removed.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CannotLower {
    /// The ops that stand for the exits cannot be built.
    #[error(transparent)]
    CannotBuild(#[from] CannotBuild),
    /// The loop or the function has a form that cannot be rebuilt.
    #[error("{0}")]
    Unsupported(&'static str),
}

/// Removes the exits from `looping`, after those in all the loops inside it have been removed. An
/// exit whose target is further out moves to after the loop.
///
/// # Errors
///
/// If a builder is missing, or the loop's shape does not explain all that it does.
pub fn lower_loop_exits(ir: &mut Ir, looping: Loop) -> Result<(), CannotLower> {
    let exits = looping.exits(ir);
    if exits.is_empty() {
        return Ok(());
    }
    funnel::check(ir, *looping, &exits)?;
    let only_continues = exits.iter().all(|exit| !exit.ends(ir, *looping));
    if only_continues && looping.shape(ir).stages.len() == 1 && looping.shape(ir).exit(ir).is_none()
    {
        end_iteration_at(ir, looping, &exits);
        return Ok(());
    }
    let lowering = Lowering::plan(ir, looping, &exits)?;
    lowering.apply(ir, &exits);
    Ok(())
}

/// The exits that do the same to one target outside the loop.
struct OutwardExit {
    /// The first such exit, which is copied to after the loop.
    model: EarlyExit,
    target: Option<Op>,
    kind: ExitKind,
    types: Vec<Type>,
}

/// The values that the while loop carries.
#[derive(Clone)]
struct Carried {
    /// Whether another iteration follows.
    goes_on: Value,
    /// What the original loop carries.
    state: Vec<Value>,
    /// The results of a conditional loop, which need not be of the types of its state.
    finals: Vec<Value>,
    /// For each outward exit, whether it was taken, and then its values.
    outward: Vec<Vec<Value>>,
}

impl Carried {
    fn to_values(&self) -> Vec<Value> {
        let mut values = vec![self.goes_on];
        values.extend(&self.state);
        values.extend(&self.finals);
        values.extend(self.outward.iter().flatten());
        values
    }

    /// Returns `values`, divided as those of `self` are.
    fn with_values(&self, values: &[Value]) -> Self {
        let mut rest = values[1..].iter().copied();
        let mut take = |like: &Vec<Value>| rest.by_ref().take(like.len()).collect::<Vec<_>>();
        Self {
            goes_on: values[0],
            state: take(&self.state),
            finals: take(&self.finals),
            outward: self.outward.iter().map(take).collect(),
        }
    }
}

struct Lowering {
    looping: Loop,
    shape: LoopShape,
    while_ops: WhileLoopOps,
    container_ops: Option<ContainerOps>,
    boolean: Type,
    outward: Vec<OutwardExit>,
}

/// What the loop counts through, built before the loop.
#[derive(Clone, Copy)]
struct Counting {
    start: Value,
    /// The number of iterations, unless the loop has a counter with a bound of its own.
    count: Option<Value>,
}

impl Lowering {
    fn plan(ir: &Ir, looping: Loop, exits: &[EarlyExit]) -> Result<Self, CannotLower> {
        let shape = looping.shape(ir);
        let known_results =
            looping.loop_results(ir).len() + usize::from(shape.final_counter.is_some());
        if shape.is_parallel
            || matches!(shape.control, Control::Described)
            || looping.has_unexplained_arguments(ir)
            || looping.results(ir).len() != known_results
            || looping.undescribed_exit(ir).is_some()
            || !can_carry_final_counter(ir, looping)
        {
            return Err(CannotLower::Unsupported(
                "its shape does not explain all that it does",
            ));
        }
        let boolean = require_branches(ir, *looping)?;
        for ty in control_types(ir, looping)? {
            require_tests_of(ir, *looping, ty)?;
        }
        require_placeholders(ir, looping.init_values(ir).types(ir))?;
        require_placeholders(ir, looping.loop_results(ir).types(ir))?;
        let container_ops = match shape.control {
            Control::Elements(elements) => Some(require_container(ir, looping, elements)?),
            _ => None,
        };

        let mut outward: Vec<OutwardExit> = Vec::new();
        for &exit in exits {
            let target = exit.target(ir);
            let kind = exit.exit_kind(ir);
            if target != Some(*looping)
                && !outward
                    .iter()
                    .any(|known| known.target == target && known.kind == kind)
            {
                let types = exit.operands(ir).types(ir).collect();
                outward.push(OutwardExit {
                    model: exit,
                    target,
                    kind,
                    types,
                });
            }
        }
        Ok(Self {
            looping,
            while_ops: require(ir, *looping, boolean)?,
            shape,
            container_ops,
            boolean,
            outward,
        })
    }

    fn apply(&self, ir: &mut Ir, exits: &[EarlyExit]) {
        let looping = self.looping;
        carry_final_counter(ir, looping);
        let counting = self.build_counting(ir);
        let initial = self.initial_values(ir);
        // Once the body has moved, the exits no longer find their targets.
        let groups: Vec<_> = exits
            .iter()
            .map(|&exit| self.outward_position(ir, exit))
            .collect();

        let mut inits = initial.to_values();
        inits.extend(counting.map(|counting| counting.start));
        let types: Vec<_> = inits.iter().map(|init| init.ty(ir)).collect();
        let lowered = (self.while_ops.open)(&mut Builder::before(ir, *looping), &inits, &types);
        lowered.inherit_attributes(ir, *looping);
        let test = lowered.region(ir, 0).block(ir);
        let tested = test.arguments(ir).to_vec();
        (self.while_ops.test)(&mut self.at_end(ir, test), tested[0], &tested);

        let finals = initial.with_values(&lowered.results(ir).to_vec());
        self.take_outward_exits_again(ir, &finals);

        let body = lowered.region(ir, 1).block(ir);
        let arguments = body.arguments(ir).to_vec();
        let counter = counting.map(|counting| (counting, arguments[arguments.len() - 1]));
        let idle = Carried {
            state: initial.with_values(&arguments).state,
            ..initial
        };
        let at_end = self.move_body(ir, body, &idle, counter.map(|(_, counter)| counter));
        (self.while_ops.close)(&mut self.at_end(ir, body), &at_end.to_values());
        let deliveries = self.deliveries(ir, exits, &groups, &idle);
        let merged = funnel::funnel(ir, body, 0, deliveries);
        self.step(ir, body, merged, counter);

        let results = if self.shape.exit(ir).is_some() {
            finals.finals
        } else {
            finals.state
        };
        for (old, &new) in looping.loop_results(ir).to_vec().into_iter().zip(&results) {
            new.inherit_name(ir, old);
        }
        replace_with_finals(ir, looping, results);
    }

    fn at_end<'a>(&self, ir: &'a mut Ir, block: Block) -> Builder<'a> {
        let location = self.looping.location(ir);
        Builder::new(ir, Position::End(block), location)
    }

    /// Returns the position of `exit` among the outward exits, or `None` for one of the loop's own.
    fn outward_position(&self, ir: &Ir, exit: EarlyExit) -> Option<usize> {
        let is_alike = |known: &OutwardExit| {
            known.target == exit.target(ir) && known.kind == exit.exit_kind(ir)
        };
        self.outward.iter().position(is_alike)
    }

    fn build_counting(&self, ir: &mut Ir) -> Option<Counting> {
        let looping = self.looping;
        let mut build = Arithmetic::before(ir, *looping);
        let count = match (self.shape.control, self.container_ops) {
            (Control::Counted(counter), _) => {
                let start = operand(&build, looping, counter.start);
                return Some(Counting { start, count: None });
            }
            (Control::Repeated(field), _) => operand(&build, looping, field),
            (Control::Elements(elements), Some(ops)) => {
                let container = operand(&build, looping, elements.container);
                (ops.length)(build.builder(), container)
            }
            _ => return None,
        };
        let start = build.value(Term::integer(count.ty(&build), 0));
        Some(Counting {
            start,
            count: Some(count),
        })
    }

    fn initial_values(&self, ir: &mut Ir) -> Carried {
        let looping = self.looping;
        let is_conditional = self.shape.exit(ir).is_some();
        let is_entered = self.shape.is_sure_to_run(ir, self.shape.stages[0].region);
        let mut final_types = Vec::new();
        if is_conditional {
            final_types.extend(looping.loop_results(ir).types(ir));
        }

        let mut build = Arithmetic::before(ir, *looping);
        let goes_on = if is_entered {
            Term::boolean(true)
        } else {
            entry_test(&mut build, looping)
        };
        let mut outward = Vec::new();
        for exit in &self.outward {
            let mut values = vec![build.value_as(Term::boolean(false), self.boolean)];
            values.extend(placeholders(&mut build, &exit.types));
            outward.push(values);
        }
        Carried {
            goes_on: build.value_as(goes_on, self.boolean),
            state: looping.init_values(&build).to_vec(),
            finals: placeholders(&mut build, &final_types),
            outward,
        }
    }

    /// Builds `if taken { exit }` for each outward exit, between the new loop and the old one.
    fn take_outward_exits_again(&self, ir: &mut Ir, finals: &Carried) {
        for (outward, values) in self.outward.iter().zip(&finals.outward) {
            let copy =
                Builder::before(ir, *self.looping).clone_op(*outward.model, &mut Mapping::new());
            copy.splice_operands(ir, 0..copy.operands(ir).len(), &values[1..]);
            funnel::exit_only_if(ir, copy, values[0]);
            if let (Some(exit), Some(target)) = (copy.interface::<EarlyExit>(ir), outward.target) {
                exit.set_target(ir, target);
            }
        }
    }

    /// Derives the loop's counter, or its element and index, from the while loop's `counter`.
    fn bind_induction_variables(&self, ir: &mut Ir, body: Block, counter: Value) {
        let looping = self.looping;
        match self.shape.control {
            Control::Counted(declared) => take_over(ir, declared.variable, counter),
            Control::Elements(elements) if let Some(ops) = self.container_ops => {
                let container = operand(ir, looping, elements.container);
                let element = (ops.load)(&mut self.at_end(ir, body), container, counter);
                take_over(ir, elements.element, element);
                if let Some(index) = elements.index {
                    take_over(ir, index, counter);
                }
            }
            _ => {}
        }
    }

    /// Moves the loop's stages into `body`, and returns what is carried if no exit is taken. `idle`
    /// holds the state that an iteration receives, and the initial values of all else.
    fn move_body(
        &self,
        ir: &mut Ir,
        body: Block,
        idle: &Carried,
        counter: Option<Value>,
    ) -> Carried {
        let looping = self.looping;
        if let Some(counter) = counter {
            self.bind_induction_variables(ir, body, counter);
        }

        let stage_count = self.shape.stages.len();
        let tested_stages = self
            .shape
            .exit(ir)
            .map_or(stage_count, |(stage, _)| stage + 1);
        let mut state = idle.state.clone();
        for stage in 0..tested_stages {
            state = move_stage(ir, looping, stage, &state, body);
        }
        let (Some((_, exit)), Some(condition)) =
            (self.shape.exit(ir), self.shape.exit_condition(ir))
        else {
            let goes_on = self.flag(&mut self.at_end(ir, body), true);
            return Carried {
                goes_on,
                state,
                ..idle.clone()
            };
        };

        // The stages after the test run in one arm of a conditional, and the other arm ends the loop.
        let types: Vec<_> = idle.to_values().iter().map(|value| value.ty(ir)).collect();
        let build_arm = |builder: &mut Builder<'_>, holds| {
            let mut carried = idle.clone();
            let leaves = holds == matches!(exit, Exit::When(_));
            if leaves {
                carried.finals = state.clone();
            } else {
                carried.state = state.clone();
                if let Position::End(arm) = builder.position() {
                    for stage in tested_stages..stage_count {
                        carried.state = move_stage(builder, looping, stage, &carried.state, arm);
                    }
                }
            }
            carried.goes_on = self.flag(builder, !leaves);
            carried.to_values()
        };
        let test = branch(&mut self.at_end(ir, body), condition, &types, build_arm);
        idle.with_values(&test.results(ir).to_vec())
    }

    fn flag(&self, builder: &mut Builder<'_>, value: bool) -> Value {
        Arithmetic::new(builder).value_as(Term::boolean(value), self.boolean)
    }

    /// Says what is carried after each of `exits`. `groups` has their places among the outward exits.
    fn deliveries(
        &self,
        ir: &mut Ir,
        exits: &[EarlyExit],
        groups: &[Option<usize>],
        idle: &Carried,
    ) -> Vec<Delivery> {
        let is_conditional = self.shape.exit(ir).is_some();
        let mut deliveries = Vec::with_capacity(exits.len());
        for (&exit, &group) in exits.iter().zip(groups) {
            let passed = exit.operands(ir).to_vec();
            let goes_on = group.is_none() && exit.exit_kind(ir) == ExitKind::Continue;
            let mut builder = Builder::before(ir, *exit);
            let mut carried = idle.clone();
            carried.goes_on = self.flag(&mut builder, goes_on);
            match group {
                Some(group) => {
                    carried.outward[group] =
                        [&[self.flag(&mut builder, true)], &passed[..]].concat()
                }
                None if is_conditional && !goes_on => carried.finals = passed,
                None => carried.state = passed,
            }
            deliveries.push(Delivery {
                exit: *exit,
                values: carried.to_values(),
            });
        }
        deliveries
    }

    /// Ends `body` with `carried` and the counter's next value. The loop goes on only if that value
    /// passes the test, and has not wrapped.
    fn step(
        &self,
        ir: &mut Ir,
        body: Block,
        mut carried: Vec<Value>,
        counter: Option<(Counting, Value)>,
    ) {
        let terminator = body.last_op(ir).expect("the body has been closed");
        if let Some((counting, current)) = counter {
            let mut build = Arithmetic::before(ir, terminator);
            let (next, has_more) = match (self.shape.control, counting.count) {
                (Control::Counted(declared), _) => {
                    let next = next_value(&mut build, self.looping, declared, current);
                    let order = declared.runs_while.strict();
                    let has_advanced = compare_along(
                        &mut build,
                        self.looping,
                        declared,
                        order,
                        current.into(),
                        next,
                    );
                    let passes = passes_test(&mut build, self.looping, declared, next);
                    (next, build.binary(IntOp::And, has_advanced, passes))
                }
                (_, count) => {
                    let one = Term::integer(current.ty(&build), 1);
                    let next = build.binary(IntOp::Add, current, one);
                    let has_more = build.compare(Predicate::Slt, next, count.unwrap_or(current));
                    (next, has_more)
                }
            };
            let goes_on = build.binary(IntOp::And, carried[0], has_more);
            carried[0] = build.value_as(goes_on, self.boolean);
            carried.push(build.value(next));
        }
        terminator.erase(ir);
        (self.while_ops.close)(&mut self.at_end(ir, body), &carried);
    }
}
