//! Replaces each loop-carried value that never changes with its init, and each that only passes an
//! invariant on with that invariant.
//!
//! One replacement may show that another value never changes. Such a chain is followed along uses,
//! so that a wide loop is not searched again for each link.

use hir_core::interfaces::{EarlyExit, ExitKind, Loop, LoopShape, Stage};
use hir_core::rewrite::try_fold;
use hir_core::traits::NoMemoryEffect;
use hir_core::{Ir, Op, Use, Value};

use super::replace;

/// A chain is not followed through an op with more operands than this.
const MOST_OPERANDS: usize = 3;

/// What happens to the ops in the loop that use a replaced value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Users {
    Keep,
    Fold,
}

/// One of the values that a stage passes on.
#[derive(Clone, Copy)]
struct Slot {
    stage: usize,
    position: usize,
}

struct Forwarder<'a> {
    looping: Loop,
    shape: &'a LoopShape,
    exit_stage: Option<usize>,
    exits: Vec<EarlyExit>,
    users: Users,
    /// The slots that have got another value since they were looked at.
    pending: Vec<Slot>,
}

/// Forwards the unchanged values of `looping`, and returns whether there were any.
pub(crate) fn forward_unchanged_state(
    ir: &mut Ir,
    looping: Loop,
    shape: &LoopShape,
    users: Users,
) -> bool {
    let has_state = shape.stages.iter().any(|stage| !stage.state(ir).is_empty());
    if !has_state || !shape.can_carry() || looping.undescribed_exit(ir).is_some() {
        return false;
    }

    let mut forwarder = Forwarder {
        looping,
        shape,
        exit_stage: shape.exit(ir).map(|(stage, _)| stage),
        exits: looping.own_exits(ir),
        users,
        pending: Vec::new(),
    };
    let revision = ir.revision();
    for stage in (0..shape.stages.len()).rev() {
        for position in 0..shape.stages[stage].next_state(ir).len() {
            forwarder.visit(ir, Slot { stage, position });
        }
    }
    while let Some(slot) = forwarder.pending.pop() {
        forwarder.visit(ir, slot);
    }
    ir.revision() != revision
}

impl Forwarder<'_> {
    fn visit(&mut self, ir: &mut Ir, slot: Slot) {
        if slot.stage + 1 == self.shape.stages.len() {
            self.forward_init(ir, slot.position);
        }
        if self.exits.is_empty() {
            self.forward_invariant(ir, slot);
        }
    }

    /// Replaces the carried value at `position` with its init, if every iteration starts with that.
    fn forward_init(&mut self, ir: &mut Ir, position: usize) {
        let stages = &self.shape.stages;
        let argument = stages[0].state(ir).at(position);
        let init = self.shape.init_values(ir, *self.looping).at(position);
        let next = self.shape.last_stage().next_state(ir).at(position);
        let is_unchanged = |next: Value| next == argument || are_equal(ir, init, next);
        let is_unchanged_by = |kind: ExitKind| {
            let mut exits = self.exits.iter().filter(|exit| exit.exit_kind(ir) == kind);
            exits.all(|exit| is_unchanged(exit.operand(ir, position)))
        };
        if !is_unchanged(trace_back(ir, stages, next)) || !is_unchanged_by(ExitKind::Continue) {
            return;
        }

        let is_result_unchanged = self.exit_stage.is_none() && is_unchanged_by(ExitKind::Leave);
        self.replace_argument(ir, argument, init);
        if is_result_unchanged {
            let result = self.shape.final_values(ir, *self.looping).at(position);
            replace(ir, result, init);
        }
    }

    /// If a stage passes on a value from outside, makes the next stage and the users of the loop's
    /// result use that value directly.
    fn forward_invariant(&mut self, ir: &mut Ir, Slot { stage, position }: Slot) {
        let sender = self.shape.stages[stage];
        let value = sender.next_state(ir).at(position);
        if value.region(ir) == Some(sender.region) {
            return;
        }
        if let Some(receiver) = self.shape.stages.get(stage + 1) {
            self.replace_argument(ir, receiver.state(ir).at(position), value);
        }
        if self.exit_stage == Some(stage) {
            let result = self.shape.final_values(ir, *self.looping).at(position);
            replace(ir, result, value);
        }
    }

    /// Replaces an argument of a stage, and queues the slots that this changes.
    fn replace_argument(&mut self, ir: &mut Ir, argument: Value, replacement: Value) {
        let mut changed: Vec<_> = argument.uses(ir).collect();
        if !replace(ir, argument, replacement) {
            return;
        }
        while let Some(operand) = changed.pop() {
            let op = operand.op;
            if !op.is_live(ir) {
                continue;
            }
            if let Some(slot) = self.slot_of(ir, operand) {
                self.pending.push(slot);
            } else if self.users == Users::Fold && is_link(ir, op) {
                let onward: Vec<_> = op.result(ir, 0).uses(ir).collect();
                if try_fold(ir, op) {
                    changed.extend(onward);
                }
            }
        }
    }

    /// Returns the slot that `operand` is, if its op ends a stage.
    fn slot_of(&self, ir: &Ir, operand: Use) -> Option<Slot> {
        let mut stages = self.shape.stages.iter();
        let stage = stages.position(|stage| stage.region.terminator(ir) == operand.op)?;
        let passed = self.shape.stages[stage].passed?.range(ir, operand.op);
        if !passed.contains(&operand.position) {
            return None;
        }
        let position = operand.position - passed.start;
        Some(Slot { stage, position })
    }
}

/// Whether `op` is a small computation that may be folded.
fn is_link(ir: &Ir, op: Op) -> bool {
    op.has::<NoMemoryEffect>(ir)
        && !op.has_regions(ir)
        && op.results(ir).len() == 1
        && op.operands(ir).len() <= MOST_OPERANDS
        && !op.is_sealed(ir)
}

/// Whether `first` and `second` are one value, or equal constants.
fn are_equal(ir: &Ir, first: Value, second: Value) -> bool {
    first == second
        || first
            .constant(ir)
            .is_some_and(|constant| second.constant(ir) == Some(constant))
}

/// Follows `value` back through the `stages` that only pass it on, and returns its source.
fn trace_back(ir: &Ir, stages: &[Stage], mut value: Value) -> Value {
    for pair in stages.windows(2).rev() {
        let received = pair[1].state(ir);
        if let Some(first) = received.get(0)
            && let Some(position) = value.position(ir).checked_sub(first.position(ir))
            && received.get(position) == Some(value)
        {
            value = pair[0].next_state(ir).at(position);
        }
    }
    value
}
