//! The places that control may be headed for, and how they are passed out of a region.

use hir_cf::{CondBr, Switch};
use hir_core::Arithmetic;
use hir_core::prelude::*;

use super::poison;

/// A place that control may be headed for.
#[derive(Clone)]
pub(super) struct Way {
    /// The block that is branched to, or `None` for leaving the region.
    pub target: Option<Block>,
    /// Whether control is headed here. The flag means nothing if this is the only way.
    pub flag: Term,
    /// The values that are passed to the target.
    pub values: Vec<Value>,
    /// How many edges of the control-flow graph this way stands for.
    pub edges: usize,
}

/// Returns the ways in which control goes on from a terminator.
pub(super) fn ways_from(build: &mut Arithmetic<'_>, terminator: Op) -> Vec<Way> {
    let Some(branch) = terminator.interface::<Branch>(build) else {
        if !terminator.has::<ReturnLike>(build) {
            return Vec::new();
        }
        return vec![Way {
            target: None,
            flag: Term::boolean(true),
            values: terminator.operands(build).to_vec(),
            edges: 1,
        }];
    };
    let mut ways = Vec::new();
    for (position, flag) in successor_flags(build, terminator).into_iter().enumerate() {
        let way = Way {
            target: Some(branch.successor(build, position)),
            flag,
            values: branch.passed(build, position).to_vec(),
            edges: 1,
        };
        add_way(build, &mut ways, way);
    }
    ways
}

/// Builds, for each successor of `branch`, the condition under which it is taken.
fn successor_flags(build: &mut Arithmetic<'_>, branch: Op) -> Vec<Term> {
    if let Some(branch) = branch.cast::<CondBr>(build) {
        let condition = branch.condition(build);
        return vec![condition.into(), build.not(condition)];
    }
    let Some(switch) = branch.cast::<Switch>(build) else {
        return vec![Term::boolean(true)];
    };
    let selector = switch.flag(build);
    let mut none_matched = Term::boolean(true);
    let mut flags = Vec::new();
    for case in switch.cases(build) {
        let case = Term::from_int(selector.ty(build), &case);
        let matches = build.compare(Predicate::Eq, selector, case);
        flags.push(build.binary(IntOp::And, none_matched, matches));
        let differs = build.not(matches);
        none_matched = build.binary(IntOp::And, none_matched, differs);
    }
    // The default is the first successor.
    flags.insert(0, none_matched);
    flags
}

/// Adds a way, or merges it with another way to the same target.
fn add_way(build: &mut Arithmetic<'_>, ways: &mut Vec<Way>, way: Way) {
    let Some(same) = ways.iter_mut().find(|other| other.target == way.target) else {
        ways.push(way);
        return;
    };
    for (value, other) in same.values.iter_mut().zip(way.values) {
        let chosen = build.select(way.flag, other, *value);
        *value = build.value(chosen);
    }
    same.flag = build.binary(IntOp::Or, same.flag, way.flag);
    same.edges += way.edges;
}

/// Returns one way for each target of either arm, with the edges of both arms counted.
pub(super) fn union(first: &[Way], second: &[Way]) -> Vec<Way> {
    let mut all = first.to_vec();
    for way in second {
        match all.iter_mut().find(|other| other.target == way.target) {
            Some(same) => same.edges += way.edges,
            None => all.push(way.clone()),
        }
    }
    all
}

/// Returns the operands with which a region passes out its `own` ways: a flag and values for each
/// of `all`. A way that the region lacks gets false and poison. A single way needs no flag.
pub(super) fn pack(builder: &mut Builder<'_>, all: &[Way], own: &[Way]) -> Vec<Value> {
    let mut operands = Vec::new();
    for way in all {
        let found = own.iter().find(|other| other.target == way.target);
        if all.len() > 1 {
            let flag = match found {
                Some(found) if own.len() > 1 => found.flag,
                _ => Term::boolean(found.is_some()),
            };
            operands.push(Arithmetic::new(builder).value(flag));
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
pub(super) fn unpack(mut all: Vec<Way>, mut results: Values<'_>) -> Vec<Way> {
    let has_flags = all.len() > 1;
    for way in &mut all {
        way.flag = if has_flags && let Some(flag) = results.next() {
            Term::Value(flag)
        } else {
            Term::boolean(true)
        };
        way.values = results.by_ref().take(way.values.len()).collect();
    }
    all
}
