//! Whether a value may decide something before a loop, where the source used it only inside.
//!
//! Poison is undefined as a condition or a bound. So the value must be known not to be poison, or else the first iteration
//! must be sure to demand it before anything can be observed. The loop then goes behind its entry test.

use hir_analysis::{Aliases, demanders};
use hir_core::interfaces::{Conditional, Loop, RegionBranch};
use hir_core::{Ir, Op, Region, Value};

use crate::guard::{self, NoGuard};
use crate::selection::always_runs_once;

/// How many ops of a loop are searched for one that can be observed.
const LONGEST_PREFIX: usize = 1024;

/// What it takes to use a value before a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precaution {
    None,
    /// The loop must go behind its entry test.
    Guard,
}

/// Why a value may not be used before a loop.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Undefined {
    /// It is not known to be defined, and the source may never look at it.
    #[error(
        "it depends on a value that may be poison where the loop would not have used it; an argument marked 'llvm.noundef' never is"
    )]
    MayBePoison,
    /// The loop cannot be guarded.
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

/// What it takes for the source to be sure to get to `op`, which is in `looping`, before anything that can be observed.
pub(crate) fn to_reach(
    ir: &Ir,
    looping: Loop,
    op: Op,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
    let shape = looping.shape(ir);
    let stage = shape
        .stages
        .iter()
        .find(|stage| op.ancestor_in(ir, stage.region).is_some());
    let stage = stage.ok_or(Undefined::MayBePoison)?.region;
    let mut inner_regions = op
        .enclosing_regions(ir)
        .take_while(|&region| region != stage);
    if !inner_regions.all(|region| is_sure_to_run(ir, region, aliases)) {
        return Err(Undefined::MayBePoison);
    }
    for (count, earlier) in shape.ops_before(ir, op).enumerate() {
        // A loop around `op` gets to it before it can fail to end.
        if count == LONGEST_PREFIX
            || aliases.side_effects(ir, earlier).is_observable() && !earlier.contains(ir, op)
        {
            return Err(Undefined::MayBePoison);
        }
    }
    if is_sure_to_run(ir, stage, aliases) {
        return Ok(Precaution::None);
    }
    guard::check(ir, looping, &shape)?;
    Ok(Precaution::Guard)
}

/// What it takes to use `values` before `looping`. The op `user` in it is undefined or gives poison if any of them is poison.
pub(crate) fn to_use_early(
    ir: &Ir,
    looping: Loop,
    values: &[Value],
    user: Op,
    aliases: &mut Aliases<'_>,
) -> Result<Precaution, Undefined> {
    let mut precaution = Precaution::None;
    for &value in values {
        if !aliases.may_be_poison_before(ir, value, *looping) {
            continue;
        }
        let mut candidates = demanders(ir, value);
        match user.interface::<Conditional>(ir) {
            Some(_) => candidates.push(user),
            None => candidates.extend(user.results(ir).flat_map(|result| demanders(ir, result))),
        }
        let outcomes = candidates
            .into_iter()
            .map(|op| to_reach(ir, looping, op, aliases));
        let best = outcomes.min_by_key(|outcome| (outcome.is_err(), outcome.ok()));
        precaution = precaution.max(best.unwrap_or(Err(Undefined::MayBePoison))?);
    }
    Ok(precaution)
}
