//! Moves work to where it is needed: past the loop, if only its results need it, or into the one branch that does.
//!
//! ```text
//! r = for (x) { t = ...; yield f(t) }   =>   r = if runs { t = for (_) { t = ...; yield t }; f(t) } else { x }
//! ```

use hashbrown::HashMap;
use hir_core::interfaces::{LoopLike, Restricted};
use hir_core::traits::ConstantLike;
use hir_core::{Arithmetic, Ir, Op, Position, Value};

use super::Motion;
use crate::{cleanup, guard};

/// A result that the loop never looks at, and the stage whose passed value at `position` becomes it.
struct Outlet {
    result: Value,
    stage: usize,
    position: usize,
}

impl Motion<'_, '_, '_> {
    pub(super) fn sink(&mut self, ir: &mut Ir) {
        if self.looping.can_change_carried(ir) {
            let outlets = self.outlets(ir);
            for stage in 0..self.shape.stages.len() {
                let outlets: Vec<_> = outlets
                    .iter()
                    .filter(|outlet| outlet.stage == stage)
                    .collect();
                let ops = self.only_for(ir, stage, &outlets);
                let Some(&last) = ops.first() else { continue };
                match self
                    .check_entry(ir, stage)
                    .and(guard::require_dialects(ir).map_err(Into::into))
                {
                    Ok(_) => self.sink_past_exit(ir, stage, &outlets, &ops),
                    Err(refusal) => self.declined(ir, last, "not sunk", &refusal),
                }
            }
        }
        let Self {
            config,
            context,
            aliases,
            footprint,
            queries,
            ..
        } = self;
        let mut can_delay = |ir: &Ir, op: Op| {
            config.may_move(ir, op) && footprint.can_delay(ir, op, aliases, queries)
        };
        for stage in &self.shape.stages {
            cleanup::sink_into_branches(ir, stage.region.block(ir), &mut can_delay, context);
        }
    }

    fn outlets(&self, ir: &Ir) -> Vec<Outlet> {
        let stages = &self.shape.stages;
        let leaving = self.shape.leaving_stage(ir);
        let received = stages[(leaving + 1) % stages.len()].state(ir);
        let passed = stages[leaving].next_state(ir);
        let unread = self
            .looping
            .loop_results(ir)
            .enumerate()
            .filter(|&(position, result)| {
                guard::has_placeholder(result.ty(ir))
                    && result.is_used(ir)
                    && !received.at(position).is_used(ir)
            });
        let outlet = |(position, result): (usize, Value)| {
            // The test of a while loop only hands on what the last stage computed.
            let value = passed.at(position);
            let first = stages[0].state(ir);
            let through = value
                .position(ir)
                .checked_sub(first.get(0).map_or(0, |first| first.position(ir)));
            match through.filter(|&at| {
                leaving + 1 < stages.len()
                    && leaving == 0
                    && first.get(at) == Some(value)
                    && value.only_use(ir).is_some()
            }) {
                Some(position) => Outlet {
                    result,
                    stage: stages.len() - 1,
                    position,
                },
                None => Outlet {
                    result,
                    stage: leaving,
                    position,
                },
            }
        };
        unread.map(outlet).collect()
    }

    /// The ops of a stage that nothing but `outlets` needs, last first.
    fn only_for(&mut self, ir: &Ir, stage: usize, outlets: &[&Outlet]) -> Vec<Op> {
        let passed = self.shape.stages[stage].next_state(ir);
        let block = self.shape.stages[stage].region.block(ir);
        let mut spare_uses = HashMap::<Value, usize>::new();
        let mut ops = Vec::new();
        outlets
            .iter()
            .for_each(|outlet| *spare_uses.entry(passed.at(outlet.position)).or_default() += 1);
        for op in std::iter::successors(block.last_op(ir).filter(|_| !outlets.is_empty()), |op| {
            op.previous(ir)
        })
        .skip(1)
        {
            let is_spare = |result: Value| {
                spare_uses
                    .get(&result)
                    .map_or(!result.is_used(ir), |&spare| {
                        result.uses(ir).nth(spare).is_none()
                    })
            };
            let is_movable = !op.has::<ConstantLike>(ir) && !op.has_regions(ir) && op.is_used(ir);
            if is_movable
                && op.results(ir).all(is_spare)
                && op.operands(ir).all(|value| {
                    guard::has_placeholder(value.ty(ir)) || self.is_invariant(ir, value)
                })
                && op.interface::<Restricted>(ir).is_none()
                && self.config.may_move(ir, op)
                && self
                    .footprint
                    .can_delay(ir, op, self.aliases, &mut self.queries)
            {
                op.operands(ir)
                    .for_each(|operand| *spare_uses.entry(operand).or_default() += 1);
                ops.push(op);
            }
        }
        ops
    }

    fn sink_past_exit(&mut self, ir: &mut Ir, stage: usize, outlets: &[&Outlet], ops: &[Op]) {
        self.ensure_entry(ir, stage);
        let producer = self.shape.stages[stage];
        let is_sunk = ops.iter().copied().collect::<hashbrown::HashSet<_>>();
        let is_made_there = |ir: &Ir, value: Value| {
            value
                .defining_op(ir)
                .is_some_and(|op| is_sunk.contains(&op))
        };
        let mut needed = Vec::new();
        let mut positions = HashMap::new();
        for value in ops.iter().flat_map(|op| op.operands(ir)) {
            if !is_made_there(ir, value)
                && !self.is_invariant(ir, value)
                && positions.try_insert(value, needed.len()).is_ok()
            {
                needed.push(value);
            }
        }
        let mut before = Arithmetic::before(ir, *self.looping);
        let types: Vec<_> = needed.iter().map(|value| value.ty(&before)).collect();
        let inits: Vec<_> = types
            .into_iter()
            .map(|ty| guard::placeholder(&mut before, ty))
            .collect();
        self.looping.add_carried(ir, &inits);
        let terminator = producer.region.terminator(ir);
        let results = self.looping.loop_results(ir);
        let last = results.slice(results.len() - needed.len()..).to_vec();
        let passed = producer
            .passed
            .map_or(0..0, |field| field.range(ir, terminator));
        producer.pass_last(ir, &needed);
        for outlet in outlets {
            let value = terminator.operand(ir, passed.start + outlet.position);
            if is_made_there(ir, value) {
                // Nothing reads this slot any more.
                let ty = value.ty(ir);
                let filler = guard::placeholder(&mut Arithmetic::before(ir, *self.looping), ty);
                terminator.set_operand(ir, passed.start + outlet.position, filler);
                outlet.result.replace_uses(ir, value);
            }
        }
        for &op in ops {
            self.did(ir, op, "ops sunk past their loop", "sunk to after the loop");
            op.move_to(ir, Position::after(ir, *self.looping));
            for position in 0..op.operands(ir).len() {
                if let Some(&slot) = positions.get(&op.operand(ir, position)) {
                    op.set_operand(ir, position, last[slot]);
                }
            }
        }
    }
}
