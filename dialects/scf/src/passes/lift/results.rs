//! Passes ways out of a region, through the results of the op that holds it.
//!
//! A few ways get a flag and values each, which later passes see through best. More ways share a
//! [`Selection`].

use hir_core::Arithmetic;
use hir_core::prelude::*;

use super::graph::Graph;
use super::poison;
use super::selection::{Selection, slots_of};
use super::way::{Flag, Way};

/// How many ways may leave a region with a flag each.
pub(super) const MAX_FLAGS: usize = 4;

/// Returns the operands with which a region passes out its `own` ways, when its op passes out `all`.
pub(super) fn pack(
    builder: &mut Builder<'_>,
    graph: &Graph,
    all: &[Way],
    own: &[Way],
) -> Vec<Value> {
    if all.len() <= MAX_FLAGS {
        return pack_flags(builder, graph, all, own);
    }
    let slots = slots_of(builder, all);
    Selection::of(builder, graph, own).operands(builder, &slots)
}

/// Returns a flag and values for each of `all`. A way that is not among `own` gets false and
/// poison. A single way needs no flag.
fn pack_flags(builder: &mut Builder<'_>, graph: &Graph, all: &[Way], own: &[Way]) -> Vec<Value> {
    let mut operands = Vec::new();
    for way in all {
        let found = own.iter().find(|other| other.target == way.target);
        if all.len() > 1 {
            operands.push(match found {
                Some(found) if own.len() > 1 => found.condition(builder, graph),
                _ => Arithmetic::new(builder).value(Term::boolean(found.is_some())),
            });
        }
        match found {
            Some(found) => operands.extend(&found.values),
            None => {
                for value in &way.values {
                    operands.push(poison(builder, value.ty(builder)));
                }
            }
        }
    }
    operands
}

/// Reads the flags and values of `all` back from `results`, in the order that [`pack`] gives them.
pub(super) fn unpack(ir: &Ir, mut all: Vec<Way>, results: &[Value]) -> Vec<Way> {
    if all.len() > MAX_FLAGS {
        let selection = Selection::from_results(&slots_of(ir, &all), results);
        return all.into_iter().map(|way| selection.read(ir, way)).collect();
    }
    let has_flags = all.len() > 1;
    let mut results = results.iter().copied();
    for way in &mut all {
        way.flag = if has_flags && let Some(flag) = results.next() {
            Flag::Condition(flag.into())
        } else {
            Flag::always()
        };
        way.values = results.by_ref().take(way.values.len()).collect();
    }
    all
}
