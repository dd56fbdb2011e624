//! Turns early exits into plain control flow that ends at the terminator of one block.
//!
//! ```text
//! if c { exit a }              taken, p = if c { true, a } else { false, _ }
//! x = f()                 =>   x = if !taken { f() } else { _ }
//! next x                       next (taken ? p : x)
//! ```
//!
//! The ops from one conditional with an exit up to the next form a *segment*, which is skipped once
//! an exit has been taken. Segments follow one another and do not nest, so the result is no more
//! than twice as deep as the input, and its size is linear in the input's.

use hir_core::builders::ConditionalOps;
use hir_core::interfaces::{Conditional, EarlyExit};
use hir_core::limits::recurse;
use hir_core::traits::{AffineScope, ReadsOnlyShape};
use hir_core::{Arithmetic, Block, Builder, HandleSet, Ir, Op, Position, Term, Type, Value};

use crate::builders::require_conditionals_allow_exits;
use crate::conditional::placeholders;
use crate::{CannotBuild, require, require_placeholders, require_tests_of};

/// An exit to remove, with the values that it delivers to the end of the block.
pub(crate) struct Delivery {
    pub exit: Op,
    pub values: Vec<Value>,
}

impl Delivery {
    /// Returns a delivery for each of `exits`, of its own operands.
    pub(crate) fn of_each(ir: &Ir, exits: &[EarlyExit]) -> Vec<Self> {
        let deliver = |exit: &EarlyExit| Self {
            exit: **exit,
            values: exit.operands(ir).to_vec(),
        };
        exits.iter().map(deliver).collect()
    }
}

/// Returns the type of a flag that stands for `exit`. The exit's own dialect decides, since the
/// function that it leaves may be of a dialect without booleans.
fn flag_type(ir: &Ir, exit: Op) -> Type {
    Arithmetic::boolean_at(ir, exit).unwrap_or(Type::I1)
}

/// Checks that [`funnel`] can remove `exits` from the op `holder`. They may be under conditionals,
/// but under no other op.
pub(crate) fn check(ir: &Ir, holder: Op, exits: &[EarlyExit]) -> Result<(), CannotBuild> {
    require_conditionals_allow_exits(ir, holder)?;
    let mut holders = HandleSet::default();
    // In the order of the text, so that the same obstacle is reported in each run.
    let mut ordered_holders = Vec::new();
    for exit in exits {
        require_tests_of(ir, **exit, flag_type(ir, **exit))?;
        require_placeholders(ir, exit.operands(ir).types(ir))?;
        for outer in exit.ancestors(ir).take_while(|&outer| outer != holder) {
            if !holders.insert(outer) {
                break;
            }
            let conditional = outer.interface::<Conditional>(ir);
            if conditional
                .and_then(|conditional| conditional.condition(ir))
                .is_none()
            {
                return Err(CannotBuild::ExitUnder(outer.schema(ir).name));
            }
            require_placeholders(ir, outer.results(ir).types(ir))?;
            ordered_holders.push(outer);
        }
    }
    for outer in ordered_holders {
        check_can_skip(ir, &segment_after(ir, outer, &holders))?;
    }
    Ok(())
}

/// Returns the ops after `holder`, up to and including the next of `holders`, but no terminator.
fn segment_after(ir: &Ir, holder: Op, holders: &HandleSet<Op>) -> Vec<Op> {
    let mut segment = Vec::new();
    let later_ops = std::iter::successors(holder.next(ir), |op| op.next(ir));
    for op in later_ops.take_while(|op| op.next(ir).is_some()) {
        segment.push(op);
        if holders.contains(&op) {
            break;
        }
    }
    segment
}

/// Checks that `segment` can go under a conditional, which gives placeholders if it is skipped.
fn check_can_skip(ir: &Ir, segment: &[Op]) -> Result<(), CannotBuild> {
    if segment.is_empty() {
        return Ok(());
    }
    let live_outs = live_outs(ir, segment);
    require_placeholders(ir, live_outs.iter().map(|value| value.ty(ir)))?;

    // What outlives the segment becomes a result of the conditional.
    let is_top_level = segment[0]
        .parent(ir)
        .is_some_and(|op| op.has::<AffineScope>(ir));
    let is_restricted = |value: Value| value.has_restricted_use(ir);
    let loses_symbol =
        |op: &Op| !is_function_of_symbols(ir, *op) && op.results(ir).any(is_restricted);
    if segment.iter().any(loses_symbol) || !is_top_level && live_outs.into_iter().any(is_restricted)
    {
        return Err(CannotBuild::SkipsSymbol);
    }
    Ok(())
}

/// Whether the results of `op` are affine symbols wherever it stands, provided that its operands are.
fn is_function_of_symbols(ir: &Ir, op: Op) -> bool {
    let is_index = |ty| ty == Type::INDEX;
    op.is_speculatable(ir)
        && op.results(ir).types(ir).all(is_index)
        && (op.has::<ReadsOnlyShape>(ir) || op.operands(ir).types(ir).all(is_index))
}

/// Removes the exits of `deliveries` from inside `block`, and returns what reaches the block's end:
/// the values of the exit that was taken, or else the operands of the block's terminator from
/// position `first_passed` on. The new ops stand before that terminator.
pub(crate) fn funnel(
    ir: &mut Ir,
    block: Block,
    first_passed: usize,
    deliveries: Vec<Delivery>,
) -> Vec<Value> {
    let terminator = block.last_op(ir).expect("the block has a terminator");
    let mut funnel = Funnel {
        types: terminator
            .operands(ir)
            .slice(first_passed..)
            .types(ir)
            .collect(),
        boolean: flag_type(
            ir,
            deliveries.first().map_or(terminator, |first| first.exit),
        ),
        holders: HandleSet::default(),
        exits: HandleSet::default(),
    };
    for Delivery { exit, values } in deliveries {
        for outer in exit.ancestors(ir) {
            if !funnel.holders.insert(outer) || outer.block(ir) == Some(block) {
                break;
            }
        }
        // As operands, the values follow any replacement that is made while the exit still exists.
        exit.splice_operands(ir, 0..exit.operands(ir).len(), &values);
        funnel.exits.insert(exit);
    }

    let outcome = funnel.block(ir, block);
    let passed = terminator.operands(ir).slice(first_passed..).to_vec();
    let Some(outcome) = outcome else {
        return passed;
    };
    let mut build = Arithmetic::before(ir, terminator);
    let mut merged = Vec::with_capacity(passed.len());
    for (&delivered, passed) in outcome.delivered.iter().zip(passed) {
        let chosen = build.select(outcome.is_taken.into(), delivered, passed);
        merged.push(build.value_as(chosen, passed.ty(&build)));
    }
    merged
}

/// Whether an exit has been taken so far, and if so what it delivered.
#[derive(Clone)]
struct Outcome {
    is_taken: Value,
    delivered: Vec<Value>,
}

impl Outcome {
    fn from_values(values: &[Value]) -> Self {
        Self {
            is_taken: values[0],
            delivered: values[1..].to_vec(),
        }
    }

    fn append_to(&self, values: &mut Vec<Value>) {
        values.push(self.is_taken);
        values.extend(&self.delivered);
    }
}

struct Funnel {
    /// The types of what each exit delivers.
    types: Vec<Type>,
    /// The type of the flags.
    boolean: Type,
    /// The conditionals that hold an exit which is to be removed.
    holders: HandleSet<Op>,
    /// The exits to remove. Their operands are what they deliver.
    exits: HandleSet<Op>,
}

impl Funnel {
    /// Removes the exits from the ops of `block`, but leaves its terminator. Returns the outcome
    /// before that terminator, or `None` if there was no such exit.
    fn block(&mut self, ir: &mut Ir, block: Block) -> Option<Outcome> {
        let mut ops: Vec<_> = block.ops(ir).collect();
        ops.pop();
        let mut outcome = None;
        let segments: Vec<_> = ops
            .split_inclusive(|op| self.holders.contains(op))
            .collect();
        for segment in segments {
            let mut segment = segment.to_vec();
            let mut own_outcome = None;
            if let Some(last) = segment.last_mut()
                && self.holders.contains(last)
            {
                let (replacement, found) = recurse(|| self.conditional(ir, *last));
                *last = replacement;
                own_outcome = Some(found);
            }
            outcome = match outcome {
                Some(earlier) => Some(self.skip_if_taken(ir, &segment, earlier, own_outcome)),
                None => own_outcome,
            };
        }
        outcome
    }

    /// Replaces a conditional with one that also gives the outcome of the exits inside it.
    fn conditional(&mut self, ir: &mut Ir, op: Op) -> (Op, Outcome) {
        let condition = op
            .interface::<Conditional>(ir)
            .and_then(|op| op.condition(ir));
        let condition = condition.expect("the plan has checked every op around an exit");
        let own_types: Vec<_> = op.results(ir).types(ir).collect();
        let (replacement, ops) = self.open(ir, op, condition, &own_types);
        replacement.inherit_attributes(ir, op);
        for position in 0..2 {
            let target = arm(ir, replacement, position);
            let values = match op.region(ir, position).entry(ir) {
                Some(source) => self.move_arm(ir, source, target, &own_types),
                None => self.values_of_arm(ir, target, Vec::new(), None),
            };
            (ops.close)(
                &mut Builder::new(ir, Position::End(target), op.location(ir)),
                &values,
            );
        }
        let results = replacement.results(ir).to_vec();
        let (own, outcome) = results.split_at(own_types.len());
        op.replace_with(ir, own);
        (replacement, Outcome::from_values(outcome))
    }

    /// Builds a conditional before `op` that gives values of `types`, and then an outcome.
    fn open(&self, ir: &mut Ir, op: Op, condition: Value, types: &[Type]) -> (Op, ConditionalOps) {
        let ops = require::<ConditionalOps>(ir, op, condition.ty(ir));
        let ops = ops.expect("the plan has checked for this builder");
        let types = [types, &[self.boolean], &self.types].concat();
        let conditional = (ops.open)(&mut Builder::before(ir, op), condition, &types);
        (conditional, ops)
    }

    /// Moves the ops of the arm `source` to `target`, and returns the values for `target` to give.
    fn move_arm(
        &mut self,
        ir: &mut Ir,
        source: Block,
        target: Block,
        own_types: &[Type],
    ) -> Vec<Value> {
        let mut outcome = self.block(ir, source);
        let terminator = source.last_op(ir).expect("an arm has a terminator");
        let operands = terminator.operands(ir).to_vec();
        let is_exit = terminator.interface::<EarlyExit>(ir).is_some();
        let own = if is_exit {
            placeholders(&mut Arithmetic::before(ir, terminator), own_types)
        } else {
            operands.clone()
        };

        if self.exits.contains(&terminator) {
            outcome = Some(self.take(ir, terminator, outcome, operands));
            terminator.erase(ir);
        } else if is_exit {
            self.keep_exit(ir, terminator, outcome.as_ref());
        } else {
            terminator.erase(ir);
        }
        for op in source.ops(ir).collect::<Vec<_>>() {
            op.move_to(ir, Position::End(target));
        }
        self.values_of_arm(ir, target, own, outcome)
    }

    /// Returns the outcome after `exit`, which delivers `values` unless an earlier exit was taken.
    fn take(
        &self,
        ir: &mut Ir,
        exit: Op,
        earlier: Option<Outcome>,
        mut values: Vec<Value>,
    ) -> Outcome {
        let mut build = Arithmetic::before(ir, exit);
        if let Some(earlier) = earlier {
            for (value, &delivered) in values.iter_mut().zip(&earlier.delivered) {
                let chosen = build.select(earlier.is_taken.into(), delivered, *value);
                *value = build.value_as(chosen, delivered.ty(&build));
            }
        }
        Outcome {
            is_taken: build.value_as(Term::boolean(true), self.boolean),
            delivered: values,
        }
    }

    /// Puts an exit that stays under a conditional of its own, so that its arm can end as any other.
    fn keep_exit(&self, ir: &mut Ir, exit: Op, earlier: Option<&Outcome>) {
        let mut build = Arithmetic::before(ir, exit);
        let is_reached = match earlier {
            Some(earlier) => build.not(earlier.is_taken),
            None => Term::boolean(true),
        };
        let is_reached = build.value_as(is_reached, self.boolean);
        exit_only_if(ir, exit, is_reached);
    }

    /// Returns `own` followed by `outcome`, or by the outcome that no exit was taken. Any ops for
    /// that go to the end of `arm`.
    fn values_of_arm(
        &self,
        ir: &mut Ir,
        arm: Block,
        mut own: Vec<Value>,
        outcome: Option<Outcome>,
    ) -> Vec<Value> {
        let outcome = outcome.unwrap_or_else(|| {
            let mut builder = Builder::at_end(ir, arm);
            let mut build = Arithmetic::new(&mut builder);
            Outcome {
                is_taken: build.value_as(Term::boolean(false), self.boolean),
                delivered: placeholders(&mut build, &self.types),
            }
        });
        outcome.append_to(&mut own);
        own
    }

    /// Makes `segment` run only if no exit has been taken, and returns the outcome after it. `own`
    /// is the outcome of the segment's last op, if that holds exits.
    fn skip_if_taken(
        &self,
        ir: &mut Ir,
        segment: &[Op],
        earlier: Outcome,
        own: Option<Outcome>,
    ) -> Outcome {
        let first = segment[0];
        let live_outs = live_outs(ir, segment);
        let types: Vec<_> = live_outs.iter().map(|value| value.ty(ir)).collect();
        let (guard, ops) = self.open(ir, first, earlier.is_taken, &types);
        let location = first.location(ir);

        let skipped = arm(ir, guard, 0);
        let mut builder = Builder::new(ir, Position::End(skipped), location);
        let mut build = Arithmetic::new(&mut builder);
        let mut values = placeholders(&mut build, &types);
        earlier.append_to(&mut values);
        (ops.close)(build.builder(), &values);

        let run = arm(ir, guard, 1);
        for &op in segment {
            op.move_to(ir, Position::End(run));
        }
        for (position, &value) in live_outs.iter().enumerate() {
            let result = guard.result(ir, position);
            result.inherit_name(ir, value);
            value.replace_uses_if(ir, result, |ir, operand| !guard.contains(ir, operand.op));
        }
        let mut values = live_outs;
        own.unwrap_or(earlier).append_to(&mut values);
        (ops.close)(&mut Builder::new(ir, Position::End(run), location), &values);
        Outcome::from_values(&guard.results(ir).slice(types.len()..).to_vec())
    }
}

/// Returns the block of one region of a new conditional, and adds it if it is not there yet.
fn arm(ir: &mut Ir, conditional: Op, position: usize) -> Block {
    let region = conditional.region(ir, position);
    region.entry(ir).unwrap_or_else(|| region.add_block(ir))
}

/// Returns the results of the ops of `segment` that later ops use.
fn live_outs(ir: &Ir, segment: &[Op]) -> Vec<Value> {
    let last = segment[segment.len() - 1];
    let region = last.parent_region(ir).expect("a segment lies in a region");
    let is_later = |user: Op| {
        user.ancestor_in(ir, region)
            .is_none_or(|user| last.is_before(ir, user))
    };
    let results = segment.iter().flat_map(|op| op.results(ir));
    results
        .filter(|result| result.users(ir).any(is_later))
        .collect()
}

/// Moves `exit` into a new conditional at its place, so that it is taken only if `condition` holds.
pub(crate) fn exit_only_if(ir: &mut Ir, exit: Op, condition: Value) {
    let conditional = crate::branch(&mut Builder::before(ir, exit), condition, &[], |_, _| {
        Vec::new()
    });
    let end = conditional.region(ir, 0).terminator(ir);
    exit.move_to(ir, Position::Before(end));
    end.erase(ir);
}
