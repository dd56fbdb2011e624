//! `--reconcile-unrealized-casts`, which removes the casts that cancel or are unused.
//!
//! A cast *follows* another if it takes exactly that cast's results. The casts form trees under
//! that relation. One walk down each tree remembers which lists of types it has passed, so a cast
//! that returns to one of them is found in constant time, however long the chain is.

use hashbrown::HashMap;
use hir_core::builtin::UnrealizedConversionCast as Cast;
use hir_core::{HandleMap, HandleSet, Ir, Op, Result, Type};
use hir_pass::{Pass, PassContext};

hir_pass::define! {
    /// Removes each chain of `builtin.unrealized_conversion_cast` that ends in the types that it
    /// started from, and each cast that is unused. Other casts stay.
    pub struct ReconcileUnrealizedCasts = "reconcile-unrealized-casts" {}
}

impl Pass for ReconcileUnrealizedCasts {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        context.count("casts removed", reconcile_casts(ir) as u64);
        Ok(())
    }
}

/// Removes the casts of one arena that cancel or are unused, and returns how many there were.
#[doc(alias = "reconcileUnrealizedCasts")]
pub fn reconcile_casts(ir: &mut Ir) -> usize {
    let casts: Vec<Cast> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
    let mut followers: HandleMap<Op, Vec<Cast>> = HandleMap::default();
    let mut roots = Vec::new();
    for &cast in &casts {
        match followed(ir, cast) {
            Some(earlier) => followers.entry(*earlier).or_default().push(cast),
            None => roots.push(cast),
        }
    }
    for root in roots {
        cancel_tree(ir, root, &followers);
    }
    let unused = unused_casts(ir, &casts);
    ir.erase_all(&unused);
    unused.len()
}

/// Returns the cast that `cast` follows.
fn followed(ir: &Ir, cast: Cast) -> Option<Cast> {
    let inputs = cast.inputs(ir);
    let earlier = inputs.get(0)?.defined_by::<Cast>(ir)?;
    earlier.outputs(ir).eq(inputs).then_some(earlier)
}

/// A step of the walk down a tree of casts.
enum Step {
    Enter(Cast),
    /// Leaves the topmost cast that takes these types.
    Forget(Vec<Type>),
}

/// Bypasses each cast at or below `root` that gives the types that it or a cast above it takes.
fn cancel_tree(ir: &mut Ir, root: Cast, followers: &HandleMap<Op, Vec<Cast>>) {
    let mut topmost_taking: HashMap<Vec<Type>, Cast> = HashMap::new();
    let mut steps = vec![Step::Enter(root)];
    while let Some(step) = steps.pop() {
        let cast = match step {
            Step::Enter(cast) => cast,
            Step::Forget(types) => {
                topmost_taking.remove(&types);
                continue;
            }
        };
        let taken: Vec<_> = cast.inputs(ir).types(ir).collect();
        if !topmost_taking.contains_key(&taken) {
            topmost_taking.insert(taken.clone(), cast);
            steps.push(Step::Forget(taken));
        }
        let given: Vec<_> = cast.outputs(ir).types(ir).collect();
        if let Some(&source) = topmost_taking.get(&given) {
            bypass(ir, cast, source);
        }
        let below = followers.get(&*cast).into_iter().flatten();
        steps.extend(below.copied().map(Step::Enter));
    }
}

/// Makes the users of `cast` use the inputs of `source` instead.
fn bypass(ir: &mut Ir, cast: Cast, source: Cast) {
    let inputs = source.inputs(ir).to_vec();
    if inputs
        .iter()
        .any(|input| input.comes_too_late_for(ir, *cast))
    {
        return;
    }
    for (position, input) in inputs.into_iter().enumerate() {
        cast.result(ir, position).replace_uses(ir, input);
    }
}

/// Returns the casts on which no op other than a cast depends. They may use one another in a cycle.
fn unused_casts(ir: &Ir, casts: &[Cast]) -> Vec<Op> {
    let has_other_user = |cast: &Cast| {
        let mut users = cast.outputs(ir).flat_map(|output| output.users(ir));
        users.any(|user| !user.is::<Cast>(ir))
    };
    let mut pending: Vec<_> = casts.iter().copied().filter(has_other_user).collect();
    let mut needed = HandleSet::default();
    while let Some(cast) = pending.pop() {
        if needed.insert(*cast) {
            pending.extend(
                cast.inputs(ir)
                    .filter_map(|input| input.defined_by::<Cast>(ir)),
            );
        }
    }
    casts
        .iter()
        .map(|cast| **cast)
        .filter(|op| !needed.contains(op))
        .collect()
}
