//! Tests an invariant condition once.
//!
//! ```text
//! for { if c { a } else { b } }   =>   if c { for { a } } else { for { b } }
//! ```

use hir_analysis::{Aliases, CallEffects, find_convergent};
use hir_core::affine::{AffineMap, AffineSet};
use hir_core::interfaces::{Conditional, Loop, RegionBranch, Test};
use hir_core::{Arithmetic, Ir, Mapping, Op, Result};
use hir_edit::AffineArithmetic;
use hir_pass::{Pass, PassContext, Snapshot};

use crate::budget::{Budget, OverBudget};
use crate::defined::{self, Precaution, Undefined};
use crate::guard::{self, NoGuard};
use crate::selection::Selection;
use crate::{innermost_loops, uses_later_values};

hir_pass::define! {
    /// Moves a condition that does not change out of its loop, with a copy of the loop for each outcome.
    ///
    /// It looks in innermost loops, where a test costs most, and moves it out of as many loops as it can.
    pub struct LoopUnswitch = "loop-unswitch" {}
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Undefined(#[from] Undefined),
    #[error("the loop runs at most once")]
    TooShort,
    #[error(
        "the loop holds an op that may be a barrier, which may not be copied under a new condition"
    )]
    Convergent(Op),
    #[error("its condition is no 'i1'")]
    ForeignCondition,
    #[error("it is part of an op whose result is an affine symbol")]
    InSymbol,
    #[error(transparent)]
    NoGuard(#[from] NoGuard),
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

impl Pass for LoopUnswitch {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut pending: Vec<Op> = innermost_loops(ir, ir.root())
            .into_iter()
            .flat_map(|looping| looping.walk(ir))
            .filter(|op| op.interface::<Conditional>(ir).is_some())
            .collect();
        pending.reverse();
        while let Some(op) = pending.pop() {
            let loops = if op.is_live(ir) {
                invariant_loops(ir, op)
            } else {
                Vec::new()
            };
            let Some(conditional) = loops.first().and_then(|_| op.interface(ir)) else {
                continue;
            };
            let mut aliases = Aliases::new(context.snapshot().get());
            match plan(
                ir,
                conditional,
                &loops,
                Budget::of(context, ir),
                &mut aliases,
            ) {
                Ok(Plan {
                    looping,
                    precaution,
                }) => {
                    context.did("conditions unswitched", || {
                        op.remark(ir, "moved this test out of the loop")
                            .label(looping.location(ir), "copied for each outcome")
                    });
                    if precaution == Precaution::Guard {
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
                Err(refusal) => context.declined(|| {
                    let remark =
                        op.remark(ir, format_args!("this test stays in its loop: {refusal}"));
                    match refusal {
                        Refusal::Convergent(obstacle) => {
                            remark.label(obstacle.location(ir), "this is in the way")
                        }
                        _ => remark,
                    }
                }),
            }
        }
        Ok(())
    }
}

/// The loops around `op` in which its operands do not change, innermost first.
fn invariant_loops(ir: &Ir, op: Op) -> Vec<Loop> {
    let is_crossable = |outer: &Op| {
        outer.interface::<RegionBranch>(ir).is_some()
            && !op
                .operands(ir)
                .any(|value| value.is_defined_inside(ir, *outer))
    };
    op.ancestors(ir)
        .take_while(is_crossable)
        .filter_map(|outer| outer.interface(ir))
        .take_while(|looping: &Loop| !uses_later_values(ir, **looping))
        .filter(|_| Selection::of(ir, op).is_some())
        .collect()
}

struct Plan {
    looping: Loop,
    precaution: Precaution,
}

/// What it takes to evaluate the test of `conditional` before `looping`.
fn precaution(
    ir: &Ir,
    conditional: Conditional,
    looping: Loop,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
    let may_divide = |set: AffineSet<'_>| {
        set.constraints.iter().any(|side| {
            AffineMap {
                results: &[side.expr()],
                ..set.domain()
            }
            .may_be_undefined()
        })
    };
    match conditional.test(ir) {
        Test::Set(set) if may_divide(set) => defined::to_reach(ir, looping, *conditional, aliases),
        _ => defined::to_use_early(
            ir,
            looping,
            &conditional.operands(ir).to_vec(),
            *conditional,
            aliases,
        ),
    }
}

fn plan(
    ir: &Ir,
    conditional: Conditional,
    loops: &[Loop],
    budget: &mut Budget,
    aliases: &mut Aliases<'_>,
) -> Result<Plan, Refusal> {
    guard::require_dialects(ir)?;
    if matches!(conditional.test(ir), Test::Value(_)) && conditional.condition(ir).is_none() {
        return Err(Refusal::ForeignCondition);
    } else if conditional.enclosing_symbol(ir).is_some() {
        return Err(Refusal::InSymbol);
    }
    let affordable = loops
        .iter()
        .map_while(|&looping| Some((looping, budget.price(ir, *looping, 1).ok()?)));
    let affordable: Vec<_> = affordable.collect();
    // The outermost loop gains most. If none will do, the reason for the innermost is given.
    let mut refusal = Refusal::OverBudget(OverBudget);
    for &(looping, price) in affordable.iter().rev() {
        if let Some(obstacle) = find_convergent(ir, *looping, aliases.calls()) {
            refusal = Refusal::Convergent(obstacle);
        } else if *looping == *loops[0]
            && aliases
                .ranges
                .most_trips(ir, looping)
                .is_some_and(|trips| trips < 2)
        {
            refusal = Refusal::TooShort;
        } else {
            match precaution(ir, conditional, looping, aliases) {
                Ok(precaution) => {
                    budget.pay(price);
                    return Ok(Plan {
                        looping,
                        precaution,
                    });
                }
                Err(undefined) => refusal = undefined.into(),
            }
        }
    }
    Err(refusal)
}

/// Returns how the original maps to the copy for a false condition.
fn apply(ir: &mut Ir, conditional: Conditional, looping: Loop) -> Mapping {
    let mut build = Arithmetic::before(ir, *looping);
    let mut mapping = Mapping::new();
    let condition = build.test_of(conditional);
    guard::enclose(ir, *looping, condition, |builder| {
        builder
            .clone_op(*looping, &mut mapping)
            .results(builder)
            .to_vec()
    });
    for (arm, op) in [*conditional, mapping.op(*conditional)]
        .into_iter()
        .enumerate()
    {
        if let Some(selection) = Selection::of(ir, op) {
            selection.replace_with(ir, op.region(ir, arm));
        }
    }
    mapping
}
