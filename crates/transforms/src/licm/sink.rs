//! Sinks an op to where it is needed: past the loop if only the loop's results depend on the op, or
//! else into the one branch that uses it.
//!
//! ```text
//! r = for (x) { t = ...; yield f(t) }
//!   =>   r = if runs { t = for (_) { t = ...; yield t }; f(t) } else { x }
//! ```

use hashbrown::{HashMap, HashSet};
use hir_core::interfaces::{LoopLike, Restricted};
use hir_core::traits::ConstantLike;
use hir_core::{Arithmetic, Ir, Op, Position, Value};

use super::{Motion, Refusal};
use crate::cleanup;
use crate::guard::NoGuard;
use crate::indivisible::is_indivisible;

/// A loop-carried value that no iteration reads, so that only its final value matters.
struct LiveOut {
    /// The loop result that holds the final value.
    result: Value,
    /// The position of the stage that computes the value.
    stage: usize,
    /// The position of the value among those that the stage passes on.
    position: usize,
}

/// The values that sunk ops need from the last iteration.
#[derive(Default)]
struct Inputs {
    values: Vec<Value>,
    /// The position of each value in `values`.
    positions: HashMap<Value, usize>,
}

/// Which tensors an op that is sunk may use.
#[derive(Clone, Copy, PartialEq)]
enum Tensors {
    Any,
    Invariant,
}

/// Whether one of `ops` defines `value`.
fn is_defined_by(ir: &Ir, value: Value, ops: &HashSet<Op>) -> bool {
    value.defining_op(ir).is_some_and(|op| ops.contains(&op))
}

impl Motion<'_, '_, '_> {
    pub(super) fn sink(&mut self, ir: &mut Ir) {
        if self.shape.can_change_carried(ir, *self.looping) {
            self.sink_past_exit(ir);
        }
        self.sink_into_branches(ir);
    }

    fn sink_into_branches(&mut self, ir: &mut Ir) {
        let mut can_delay = |ir: &Ir, op: Op| {
            self.config.may_move(ir, op)
                && self
                    .footprint
                    .can_delay(ir, op, self.aliases, &mut self.queries_left)
        };
        for stage in &self.shape.stages {
            cleanup::sink_into_branches(ir, stage.region.block(ir), &mut can_delay, self.context);
        }
    }

    fn sink_past_exit(&mut self, ir: &mut Ir) {
        let exits = self.looping.own_exits(ir);
        if !exits.is_empty() && self.shape.stages.len() > 1 {
            return;
        }
        let mut all_live_outs = self.live_outs(ir);
        if all_live_outs.is_empty() {
            return;
        }
        // Work can be left for later only if every way to end an iteration passes its result.
        let passed = self.shape.stages[0].next_state(ir);
        all_live_outs.retain(|live_out| {
            exits
                .iter()
                .all(|exit| exit.operand(ir, live_out.position) == passed.at(live_out.position))
        });
        for stage in 0..self.shape.stages.len() {
            let live_outs: Vec<_> = all_live_outs
                .iter()
                .filter(|live_out| live_out.stage == stage)
                .collect();
            let mut ops = self.sinkable_ops(ir, stage, &live_outs, Tensors::Any);
            if self.would_carry_first_tensor(ir, &ops) {
                ops = self.sinkable_ops(ir, stage, &live_outs, Tensors::Invariant);
            }
            let Some(&last) = ops.first() else { continue };
            match self.check_sink(ir, stage) {
                Ok(()) => self.apply_sink(ir, stage, &live_outs, &ops),
                Err(refusal) => self.declined(ir, last, "not sunk", &refusal),
            }
        }
    }

    /// Returns the loop-carried values that are used after the loop but not inside it.
    fn live_outs(&self, ir: &Ir) -> Vec<LiveOut> {
        let stages = &self.shape.stages;
        let leaving = self.shape.leaving_stage(ir);
        let passed = stages[leaving].next_state(ir);
        let received = stages[(leaving + 1) % stages.len()].state(ir);
        let is_tested_first = leaving == 0 && stages.len() > 1;

        let mut live_outs = Vec::new();
        for (position, result) in self.shape.final_values(ir, *self.looping).enumerate() {
            let is_live_out = result.is_used(ir)
                && !received.at(position).is_used(ir)
                && self.nest.has_placeholder(ir, result.ty(ir));
            if !is_live_out {
                continue;
            }

            // The test of a while loop may only forward a value that the last stage computed.
            let (stage, position) = if is_tested_first
                && let Some(forwarded) = self.forwarded_position(ir, passed.at(position))
            {
                (stages.len() - 1, forwarded)
            } else {
                (leaving, position)
            };
            live_outs.push(LiveOut {
                result,
                stage,
                position,
            });
        }
        live_outs
    }

    /// If `value` is a carried value that the first stage receives and uses only once, returns its
    /// position among those carried values.
    fn forwarded_position(&self, ir: &Ir, value: Value) -> Option<usize> {
        let received = self.shape.stages[0].state(ir);
        let offset = received.get(0)?.position(ir);
        let position = value.position(ir).checked_sub(offset)?;
        let is_forwarded = received.get(position) == Some(value) && value.only_use(ir).is_some();
        is_forwarded.then_some(position)
    }

    /// Returns the ops of `stage` that can be sunk and that only `live_outs` depend on, last first.
    fn sinkable_ops(
        &mut self,
        ir: &Ir,
        stage: usize,
        live_outs: &[&LiveOut],
        tensors: Tensors,
    ) -> Vec<Op> {
        if live_outs.is_empty() {
            return Vec::new();
        }
        let stage = self.shape.stages[stage];

        // For each value, the number of its uses that will leave the loop.
        let mut sunk_uses = HashMap::<Value, usize>::new();
        let passed = stage.next_state(ir);
        let passing_ops = 1 + self.looping.own_exits(ir).len();
        for live_out in live_outs {
            *sunk_uses.entry(passed.at(live_out.position)).or_default() += passing_ops;
        }

        let mut ops = Vec::new();
        let terminator = stage.region.block(ir).last_op(ir);
        // Walks backwards, starting with the op before the terminator.
        for op in std::iter::successors(terminator, |op| op.previous(ir)).skip(1) {
            let has_only_sunk_uses = |result: Value| match sunk_uses.get(&result) {
                Some(&count) => result.uses(ir).nth(count).is_none(),
                None => !result.is_used(ir),
            };
            let is_candidate =
                !op.has::<ConstantLike>(ir) && is_indivisible(ir, op) && op.is_used(ir);
            if is_candidate
                && op.results(ir).all(has_only_sunk_uses)
                && self.can_sink(ir, op, tensors)
            {
                for input in op.inputs(ir) {
                    *sunk_uses.entry(input.get(ir)).or_default() += 1;
                }
                ops.push(op);
            }
        }
        ops
    }

    /// Whether sinking `ops` would give a tensor to carry to a loop that has none. Not every kind of
    /// loop can then be bufferized.
    fn would_carry_first_tensor(&mut self, ir: &Ir, ops: &[Op]) -> bool {
        let is_tensor = |value: Value| value.ty(ir).is_tensor();
        if ops.is_empty() || self.looping.loop_results(ir).any(is_tensor) {
            return false;
        }
        let sunk = ops.iter().copied().collect();
        self.inputs_of(ir, ops, &sunk)
            .values
            .into_iter()
            .any(is_tensor)
    }

    /// Whether `op` can run after the loop, on operands that are carried out of the last iteration.
    fn can_sink(&mut self, ir: &Ir, op: Op, tensors: Tensors) -> bool {
        let is_available_after_loop = |value: Value| {
            let ty = value.ty(ir);
            let can_carry =
                self.nest.has_placeholder(ir, ty) && (tensors == Tensors::Any || !ty.is_tensor());
            can_carry || self.is_invariant(ir, value)
        };
        op.inputs(ir)
            .map(|input| input.get(ir))
            .all(is_available_after_loop)
            && op
                .walk(ir)
                .all(|inner| inner.interface::<Restricted>(ir).is_none())
            && self.config.may_move(ir, op)
            && self
                .footprint
                .can_delay(ir, op, self.aliases, &mut self.queries_left)
    }

    /// Checks that the guard and the placeholders for sinking from `stage` can be built.
    fn check_sink(&mut self, ir: &Ir, stage: usize) -> Result<(), Refusal> {
        self.check_entry(ir, stage)?;
        hir_edit::require_branches(ir, *self.looping).map_err(NoGuard::from)?;
        Ok(())
    }

    /// Moves `ops`, which are listed last first, from `stage` to after the loop.
    fn apply_sink(&mut self, ir: &mut Ir, stage: usize, live_outs: &[&LiveOut], ops: &[Op]) {
        self.ensure_entry(ir, stage);
        let stage = self.shape.stages[stage];
        let sunk: HashSet<Op> = ops.iter().copied().collect();

        // The inputs of the sunk ops become new loop-carried values.
        let inputs = self.inputs_of(ir, ops, &sunk);
        let finals = self.add_carried_like(ir, &inputs.values);
        let terminator = stage.region.terminator(ir);
        let first_passed = stage
            .passed
            .map_or(0, |field| field.range(ir, terminator).start);
        stage.pass_last(ir, &inputs.values);
        let exits = self.looping.own_exits(ir);
        for &exit in &exits {
            hir_edit::pass_last(ir, exit, &inputs.values);
        }

        // The users of a live-out take the sunk op's result, which leaves the carried value dead.
        for live_out in live_outs {
            let operand = first_passed + live_out.position;
            let value = terminator.operand(ir, operand);
            if is_defined_by(ir, value, &sunk) {
                let ty = value.ty(ir);
                let filler = hir_edit::placeholder(&mut Arithmetic::before(ir, *self.looping), ty);
                terminator.set_operand(ir, operand, filler);
                for exit in &exits {
                    exit.set_operand(ir, live_out.position, filler);
                }
                live_out.result.replace_uses(ir, value);
            }
        }

        for &op in ops {
            self.did(ir, op, "ops sunk past their loop", "sunk to after the loop");
            op.move_to(ir, Position::after(ir, *self.looping));
            for input in op.inputs(ir).collect::<Vec<_>>() {
                if let Some(&position) = inputs.positions.get(&input.get(ir)) {
                    input.set(ir, finals[position]);
                }
            }
        }
    }

    /// Returns the operands of `ops` whose definitions stay in the loop. `sunk` is `ops` as a set.
    fn inputs_of(&mut self, ir: &Ir, ops: &[Op], sunk: &HashSet<Op>) -> Inputs {
        let mut inputs = Inputs::default();
        for input in ops.iter().flat_map(|op| op.inputs(ir)) {
            let value = input.get(ir);
            if is_defined_by(ir, value, sunk) || self.is_invariant(ir, value) {
                continue;
            }
            let is_new = inputs
                .positions
                .try_insert(value, inputs.values.len())
                .is_ok();
            if is_new {
                inputs.values.push(value);
            }
        }
        inputs
    }

    /// Adds loop-carried values with the types of `values` and with placeholders as their inits.
    /// Returns the new results of the loop.
    fn add_carried_like(&self, ir: &mut Ir, values: &[Value]) -> Vec<Value> {
        let mut before_loop = Arithmetic::before(ir, *self.looping);
        let mut inits = Vec::with_capacity(values.len());
        for value in values {
            let ty = value.ty(&before_loop);
            inits.push(hir_edit::placeholder(&mut before_loop, ty));
        }
        self.looping.add_carried(ir, &inits);

        let results = self.looping.loop_results(ir);
        results.slice(results.len() - values.len()..).to_vec()
    }
}
