//! Removes what nothing observable depends on: ops, carried values, results of conditionals and block arguments.
//!
//! Everything is dead until proven live, so a value that only feeds itself round a loop goes too. A loop
//! that is not proven to end stays.
//!
//! Ops are visited from the last made to the first, which is mostly from uses to definitions, and reads memory in order.

use hir_analysis::Ranges;
use hir_core::interfaces::{Branch, Loop, LoopShape, RegionBranch};
use hir_core::traits::{NoMemoryEffect, RecursiveEffects};
use hir_core::{Block, Handle, Ir, Op, SmallVec, Use, Value, ValueOrigin};

use crate::selection::Selection;

struct Liveness<'a> {
    ir: &'a Ir,
    drops_block_arguments: bool,
    ops: Vec<bool>,
    values: Vec<bool>,
    /// The ops that hold regions, and the terminators of those that are editable. They do not wait for their turn.
    is_special: Vec<bool>,
    /// The ops before this row have yet to get their turn.
    cursor: usize,
    /// The block of the op that was visited last.
    block: Option<Block>,
    /// Ops that are live, and whose needs cannot wait for their turn.
    pending_ops: Vec<Op>,
    pending_values: Vec<Value>,
    /// What the phis of live region ops need, as lists that are linked by position from 1.
    needs: Vec<(Value, u32)>,
    /// Where the list of each value starts.
    first_need: Vec<u32>,
}

/// `op` as a region op whose phis can be dropped one by one, with its shape if it is a loop.
fn as_editable(ir: &Ir, op: Op) -> Option<(RegionBranch, Option<LoopShape>)> {
    match op.interface::<Loop>(ir).map(|looping| looping.shape(ir)) {
        Some(shape) => shape.can_carry().then_some((op.interface(ir)?, Some(shape))),
        None => Selection::of(ir, op).map(|selection| (selection.0, None)),
    }
}

impl Liveness<'_> {
    #[inline]
    fn mark_op(&mut self, op: Op) {
        if !std::mem::replace(&mut self.ops[op.index()], true)
            && (op.index() >= self.cursor || self.is_special[op.index()])
        {
            self.pending_ops.push(op);
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.values[value.index()], true) {
            let definer = value.defining_op(self.ir);
            if let Some(op) = definer.or_else(|| value.block(self.ir)?.parent(self.ir)) {
                self.mark_op(op);
            }
            if definer.is_none_or(|op| self.is_special[op.index()]) {
                self.pending_values.push(value);
            }
        }
    }

    fn mark_operands(&mut self, op: Op, spared: std::ops::Range<usize>) {
        let operands = op.operands(self.ir);
        operands.slice(..spared.start).chain(operands.slice(spared.end..)).for_each(|value| self.mark(value));
    }

    fn add_need(&mut self, phi: Value, needed: Value) {
        self.needs.push((needed, self.first_need[phi.index()]));
        self.first_need[phi.index()] = self.needs.len() as u32;
    }

    /// A phi needs its inputs, and all the phis that one operand feeds stay or go together.
    fn visit_editable(&mut self, branch: RegionBranch, shape: Option<LoopShape>) {
        for pair in shape.iter().filter(|shape| !shape.has_independent_stages).flat_map(|shape| shape.stages.windows(2))
        {
            for (first, second) in pair[0].state(self.ir).zip(pair[1].state(self.ir)) {
                self.add_need(first, second);
                self.add_need(second, first);
            }
        }
        for edges in branch.edges(self.ir).chunk_by(|first, second| first.source == second.source) {
            let (source, passed) = (edges[0].source, edges[0].operands.clone());
            (self.ops[source.index()], self.is_special[source.index()]) = (true, true);
            self.mark_operands(source, passed.clone());
            for (edge, other) in edges.iter().zip(edges.iter().cycle().skip(1)) {
                for (position, operand) in source.operands(self.ir).slice(passed.clone()).enumerate() {
                    self.add_need(edge.inputs.at(position), operand);
                    self.add_need(edge.inputs.at(position), other.inputs.at(position));
                }
            }
        }
    }

    fn has_editable_arguments(&self, block: Block) -> bool {
        self.drops_block_arguments && block.branches(self.ir).all(|edge| edge.op.interface::<Branch>(self.ir).is_some())
    }

    fn visit_op(&mut self, op: Op) {
        let ir = self.ir;
        if std::mem::replace(&mut self.block, op.block(ir)) != op.block(ir)
            && let Some(parent) = op.parent(ir)
        {
            self.mark_op(parent);
        }
        if !op.has_regions(ir) {
            return self.visit_plain(op);
        }
        if let Some((branch, shape)) = as_editable(ir, op) {
            return self.visit_editable(branch, shape);
        }
        self.mark_operands(op, 0..0);
        for block in op.regions(ir).flat_map(|region| region.blocks(ir)) {
            if !block.is_entry(ir) && !self.has_editable_arguments(block) {
                block.arguments(ir).for_each(|argument| self.mark(argument));
            }
            if let Some(last) = block.terminator(ir) {
                self.mark_op(last);
            }
        }
    }

    fn visit_plain(&mut self, op: Op) {
        let ir = self.ir;
        let Some(branch) = (!op.successors(ir).is_empty()).then(|| op.interface::<Branch>(ir)).flatten() else {
            return op.operands(ir).for_each(|operand| self.mark(operand));
        };
        let mut is_passed: SmallVec<[bool; 16]> = hir_core::smallvec![false; op.operands(ir).len()];
        (0..op.successors(ir).len()).for_each(|position| is_passed[branch.successor_operands(ir, position)].fill(true));
        op.operands(ir).zip(is_passed).filter(|(_, is_passed)| !is_passed).for_each(|(operand, _)| self.mark(operand));
    }

    /// Its op has been visited already.
    fn visit_phi(&mut self, value: Value) {
        let (ir, mut next) = (self.ir, self.first_need[value.index()]);
        if let ValueOrigin::Argument(block, position) = value.origin(ir) {
            let passed =
                |edge: Use| edge.op.interface::<Branch>(ir).map(|branch| branch.passed(ir, edge.position).at(position));
            block.branches(ir).filter_map(passed).for_each(|input| self.mark(input));
        }
        while let Some(&(needed, after)) = self.needs.get((next as usize).wrapping_sub(1)) {
            self.mark(needed);
            next = after;
        }
    }

    fn propagate(&mut self) {
        loop {
            while let Some(op) = self.pending_ops.pop() {
                self.visit_op(op);
            }
            let Some(value) = self.pending_values.pop() else { return };
            self.visit_phi(value);
        }
    }
}

/// Whether `op` must run even if nothing uses its results.
fn is_needed(ir: &Ir, op: Op, ranges: &mut Ranges) -> bool {
    if op.has_regions(ir) {
        !op.has::<RecursiveEffects>(ir)
            || op.own_effects(ir).is_none_or(|effects| !effects.is_empty())
            || ranges.may_not_end(ir, op)
    } else {
        !op.has::<NoMemoryEffect>(ir) && !op.is_dispensable(ir)
    }
}

pub(super) fn remove_dead(ir: &mut Ir, drops_block_arguments: bool) {
    let mut live = Liveness {
        ir,
        drops_block_arguments,
        ops: vec![false; ir.op_capacity()],
        values: vec![false; ir.value_capacity()],
        is_special: vec![false; ir.op_capacity()],
        cursor: ir.op_capacity(),
        block: None,
        pending_ops: Vec::new(),
        pending_values: Vec::new(),
        needs: Vec::new(),
        first_need: vec![0; ir.value_capacity()],
    };
    let mut holders: Vec<_> = ir.all_holders().collect();
    holders.iter().for_each(|op| live.is_special[op.index()] = true);
    let (mut ranges, mut dead) = (Ranges::default(), Vec::new());
    for op in ir.all_ops().rev() {
        live.cursor = op.index();
        match live.ops[op.index()] {
            true if live.is_special[op.index()] => continue,
            true => live.visit_op(op),
            false if op == ir.root() || is_needed(ir, op, &mut ranges) => live.mark_op(op),
            false => dead.push(op),
        }
        live.propagate();
    }
    let Liveness { ops, values, .. } = live;
    dead.retain(|op| !ops[op.index()] && op.parent(ir).is_some_and(|parent| ops[parent.index()]));
    holders.retain(|op| ops[op.index()]);
    sweep(ir, &dead, &holders, &|value| values[value.index()], drops_block_arguments);
}

fn sweep(ir: &mut Ir, dead: &[Op], holders: &[Op], is_live: &dyn Fn(Value) -> bool, drops_block_arguments: bool) {
    // Dead phis and dead ops use one another, so the users of those phis first get a stand-in that belongs to nothing.
    let mut limbo = None;
    let mut liveness_of = |ir: &mut Ir, values: Vec<Value>| {
        for &value in values.iter().filter(|&&value| !is_live(value)) {
            let stand_in = *limbo.get_or_insert_with(|| {
                ir.create_block().add_argument(ir, hir_core::Type::NONE, hir_core::Location::UNKNOWN)
            });
            value.replace_uses(ir, stand_in);
        }
        Some(values.into_iter().map(is_live).collect::<SmallVec<[bool; 8]>>()).filter(|kept| kept.contains(&false))
    };
    for &op in holders {
        let blocks = || op.regions(ir).flat_map(|region| region.blocks(ir));
        if op.results(ir).all(is_live) && blocks().all(|block| block.arguments(ir).all(is_live)) {
            continue;
        }
        match op.interface::<Loop>(ir).map(|looping| (looping, looping.shape(ir))) {
            Some((looping, shape)) if shape.can_carry() => {
                liveness_of(ir, looping.loop_results(ir).to_vec());
                for (position, stage) in shape.stages.iter().enumerate() {
                    if let Some(kept) = liveness_of(ir, stage.state(ir).to_vec()) {
                        looping.retain_carried(ir, position, &|at| kept[at]);
                    }
                }
            }
            None if !op.results(ir).all(is_live) && Selection::of(ir, op).is_some() => {
                let kept = liveness_of(ir, op.results(ir).to_vec()).unwrap_or_default();
                for terminator in op.regions(ir).filter_map(|region| region.entry(ir)?.last_op(ir)).collect::<Vec<_>>()
                {
                    let given: Vec<_> =
                        terminator.operands(ir).zip(&kept).filter(|(_, kept)| **kept).map(|(value, _)| value).collect();
                    terminator.splice_operands(ir, 0..kept.len(), &given);
                }
                op.retain_results(ir, |at| kept[at]);
            }
            _ => {}
        }
        for block in op
            .regions(ir)
            .flat_map(|region| region.blocks(ir).skip(1))
            .filter(|_| drops_block_arguments)
            .collect::<Vec<_>>()
        {
            let Some(kept) = liveness_of(ir, block.arguments(ir).to_vec()) else { continue };
            for (branch, position) in block
                .branches(ir)
                .filter_map(|edge| Some((edge.op.interface::<Branch>(ir)?, edge.position)))
                .collect::<Vec<_>>()
            {
                let given: Vec<_> =
                    branch.passed(ir, position).zip(&kept).filter(|(_, kept)| **kept).map(|(value, _)| value).collect();
                branch.set_successor_operands(ir, position, &given);
            }
            block.retain_arguments(ir, |at| kept[at]);
        }
    }
    ir.erase_all(dead);
    if let Some(block) = limbo.and_then(|stand_in| stand_in.block(ir)) {
        block.erase(ir);
    }
}
