//! Tests an invariant condition once.
//!
//! ```text
//! for { if c { a } else { b } }   =>   if c { for { a } } else { for { b } }
//! ```

use hir_analysis::{Aliases, Ranges, may_be_poison};
use hir_core::interfaces::{Conditional, Loop, RegionBranch, Test};
use hir_core::{Arithmetic, Ir, Mapping, Op, Result};
use hir_pass::{Pass, PassContext};

use crate::budget::{Budget, OverBudget};
use crate::guard::{self, NoGuard};
use crate::innermost_loops;
use crate::selection::Selection;

hir_pass::define! {
    /// Moves a condition that does not change out of its loop, with a copy of the loop for each outcome.
    ///
    /// It looks in innermost loops, where a test costs most, and moves it out of as many loops as it can.
    pub struct LoopUnswitch = "loop-unswitch" {}
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("its condition may be poison or undefined where the loop would not have tested it")]
    MayBePoison,
    #[error("the loop runs at most once")]
    TooShort,
    #[error(transparent)]
    NoGuard(#[from] NoGuard),
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

impl Pass for LoopUnswitch {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut pending: Vec<Op> = innermost_loops(ir, ir.root())
            .into_iter()
            .flat_map(|looping| looping.walk(ir))
            .filter(|op| op.interface::<Conditional>(ir).is_some())
            .collect();
        pending.reverse();
        while let Some(op) = pending.pop() {
            let loops = if op.is_live(ir) { invariant_loops(ir, op) } else { Vec::new() };
            let Some(conditional) = loops.first().and_then(|_| op.interface(ir)) else { continue };
            match plan(ir, conditional, &loops, Budget::of(context, ir)) {
                Ok(Plan { looping, needs_guard }) => {
                    context.did("conditions unswitched", || {
                        op.remark(ir, "moved this test out of the loop")
                            .label(looping.location(ir), "copied for each outcome")
                    });
                    if needs_guard {
                        guard::guard_loop(ir, looping);
                    }
                    let mapping = apply(ir, conditional, looping);
                    let copies: Vec<_> = pending
                        .iter()
                        .rev()
                        .map_while(|&other| Some(mapping.op(other)).filter(|&copy| copy != other))
                        .collect();
                    pending.extend(copies.into_iter().rev());
                }
                Err(refusal) => {
                    context.declined(|| op.remark(ir, format_args!("this test stays in its loop: {refusal}")))
                }
            }
        }
        Ok(())
    }
}

/// The loops around `op` in which its operands do not change, innermost first.
fn invariant_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let is_crossable = |outer: &Op| {
        outer.interface::<RegionBranch>(ir).is_some()
            && !op.operands(ir).any(|value| value.is_defined_inside(ir, *outer))
    };
    op.ancestors(ir)
        .take_while(is_crossable)
        .filter_map(|outer| outer.interface(ir))
        .filter(|_| Selection::of(ir, op).is_some())
        .collect()
}

struct Plan {
    looping: Loop,
    /// Whether the condition may be looked at only if the loop runs.
    needs_guard: bool,
}

/// Whether the first iteration is sure to get to `op` before anything that can be observed.
fn is_reached_at_once(ir: &Ir, looping: Loop, op: Op) -> bool {
    let (shape, mut aliases) = (looping.shape(ir), Aliases::new(None));
    let mut earlier = shape.ops_before(ir, op);
    op.parent(ir) == Some(*looping) && !earlier.any(|other| aliases.conduct(ir, other).is_observable())
}

fn plan(ir: &Ir, conditional: Conditional, loops: &[Loop], budget: &mut Budget) -> Result<Plan, Refusal> {
    guard::require_dialects(ir)?;
    let may_divide = |set: hir_core::affine::AffineSet<'_>| {
        set.constraints
            .iter()
            .any(|side| hir_core::affine::AffineMap { results: &[side.expr()], ..set.domain() }.may_be_undefined())
    };
    let is_risky = conditional.operands(ir).any(|value| may_be_poison(ir, value))
        || matches!(conditional.test(ir), Test::Set(set) if may_divide(set));
    let candidates = loops.iter().take(if is_risky { 1 } else { loops.len() });
    let affordable = candidates.map_while(|&looping| Some((looping, budget.price(ir, *looping, 1).ok()?)));
    let (looping, price) = affordable.last().ok_or(OverBudget)?;
    if is_risky && !is_reached_at_once(ir, looping, *conditional) {
        return Err(Refusal::MayBePoison);
    }
    let needs_guard = is_risky && !Ranges::default().is_known_to_run(ir, looping);
    if needs_guard {
        guard::check(ir, looping, &looping.shape(ir))?;
    }
    if *looping == *loops[0] && Ranges::default().most_trips(ir, looping).is_some_and(|trips| trips < 2) {
        return Err(Refusal::TooShort);
    }
    budget.pay(price);
    Ok(Plan { looping, needs_guard })
}

/// Returns how the original maps to the copy for a false condition.
fn apply(ir: &mut Ir, conditional: Conditional, looping: Loop) -> Mapping {
    let (mut build, mut mapping) = (Arithmetic::before(ir, *looping), Mapping::new());
    let condition = conditional.evaluate(&mut build);
    guard::enclose(ir, *looping, condition, |builder| {
        builder.clone_op(*looping, &mut mapping).results(builder).to_vec()
    });
    for (arm, op) in [*conditional, mapping.op(*conditional)].into_iter().enumerate() {
        if let Some(selection) = Selection::of(ir, op) {
            selection.replace_with(ir, op.region(ir, arm));
        }
    }
    mapping
}
