//! Decides whether a value that the source used only inside a loop may be branched on before it.
//!
//! Using poison as a condition or a bound is undefined behaviour. So either the value is known not
//! to be poison, or the first iteration must be sure to demand it before any observable op. In the
//! second case a possibly zero-trip loop goes behind its entry test.

use hir_analysis::{Aliases, demanders};
use hir_core::interfaces::{Conditional, Loop, RegionBranch};
use hir_core::{Ir, Op, Region, Value};

use crate::guard::{self, NoGuard};
use crate::selection::always_runs_once;

/// The most ops at the start of a loop that are searched for an observable op.
const LONGEST_PREFIX: usize = 1024;

/// The precaution that makes it safe to use a value before a loop, from weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precaution {
    /// The value is safe to use as it is.
    None,
    /// The loop must go behind its entry test.
    Guard,
}

/// Why a value may not be used before a loop.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Undefined {
    /// The value may be poison, and the source may never demand it.
    #[error(
        "it depends on a value that may be poison where the loop would not have used it; an argument marked 'llvm.noundef' never is"
    )]
    MayBePoison,
    /// The value is safe only behind a guard, and the loop cannot be guarded.
    #[error("it depends on a value that may be poison unless it is marked 'llvm.noundef', and {0}")]
    NoGuard(#[from] NoGuard),
}

/// Whether `region` runs whenever the op that holds it does.
fn is_sure_to_run(ir: &Ir, region: Region, aliases: &mut Aliases<'_>) -> bool {
    let Some(holder) = region.parent(ir) else {
        return false;
    };
    match holder.interface::<Loop>(ir) {
        Some(looping) => {
            let shape = looping.shape(ir);
            let is_stage = shape.stages.iter().any(|stage| stage.region == region);
            shape.is_sure_to_run(ir, region)
                || is_stage && aliases.ranges.is_known_to_run(ir, looping)
        }
        None => holder
            .interface::<RegionBranch>(ir)
            .is_some_and(|branch| always_runs_once(ir, branch)),
    }
}

/// Returns the precaution under which the first iteration of `looping` is sure to reach `op`, which
/// is inside the loop, before any observable op.
pub(crate) fn precaution_to_reach(
    ir: &Ir,
    looping: Loop,
    op: Op,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
    let shape = looping.shape(ir);
    let stage = shape
        .stages
        .iter()
        .map(|stage| stage.region)
        .find(|&region| op.ancestor_in(ir, region).is_some())
        .ok_or(Undefined::MayBePoison)?;

    let mut inner_regions = op
        .enclosing_regions(ir)
        .take_while(|&region| region != stage);
    if !inner_regions.all(|region| is_sure_to_run(ir, region, aliases)) {
        return Err(Undefined::MayBePoison);
    }

    for (count, earlier) in shape.ops_before(ir, op).enumerate() {
        // A loop around `op` may not terminate, but it reaches `op` first.
        if count == LONGEST_PREFIX
            || (aliases.side_effects(ir, earlier).is_observable() && !earlier.contains(ir, op))
        {
            return Err(Undefined::MayBePoison);
        }
    }

    if is_sure_to_run(ir, stage, aliases) {
        return Ok(Precaution::None);
    }
    guard::check_can_guard(ir, looping, &shape)?;
    Ok(Precaution::Guard)
}

/// Returns the precaution under which `values` may be used before `looping`.
///
/// `user` is an op in the loop that has undefined behaviour, or yields poison, if any of the values
/// is poison.
pub(crate) fn precaution_to_use_early(
    ir: &Ir,
    looping: Loop,
    values: &[Value],
    user: Op,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
    let mut precaution = Precaution::None;
    for &value in values {
        if aliases.may_be_poison_before(ir, value, *looping) {
            let needed = to_reach_demander(ir, looping, value, user, aliases)?;
            precaution = precaution.max(needed);
        }
    }
    Ok(precaution)
}

/// Returns the weakest precaution under which the first iteration is sure to demand `value`,
/// directly or through `user`.
fn to_reach_demander(
    ir: &Ir,
    looping: Loop,
    value: Value,
    user: Op,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
    let mut candidates = demanders(ir, value);
    if user.interface::<Conditional>(ir).is_some() {
        candidates.push(user);
    } else {
        candidates.extend(user.results(ir).flat_map(|result| demanders(ir, result)));
    }

    // Any success sorts before any failure.
    candidates
        .into_iter()
        .map(|op| precaution_to_reach(ir, looping, op, aliases))
        .min_by_key(|outcome| (outcome.is_err(), outcome.ok()))
        .unwrap_or(Err(Undefined::MayBePoison))
}
