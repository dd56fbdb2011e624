//! The places that control may be headed for.

use hashbrown::HashMap;
use hir_cf::{CondBr, Switch};
use hir_core::Arithmetic;
use hir_core::prelude::*;

use super::graph::Graph;

/// A place that control may be headed for.
#[derive(Clone)]
pub(super) struct Way {
    /// The block that is branched to, or `None` for leaving the region.
    pub target: Option<Block>,
    /// Whether control is headed here. The flag means nothing if this is the only way.
    pub flag: Flag,
    /// The values that are passed to the target.
    pub values: Vec<Value>,
    /// How many edges of the control-flow graph this way stands for.
    pub edges: usize,
}

/// How to tell whether control is headed along a way.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    /// This `i1` is true.
    Condition(Term),
    /// This selector holds the number of the target. If one way of a set has a selector, all have
    /// the same one, and their values are in the same slots.
    Selector(Value),
}

impl Flag {
    pub(super) fn always() -> Self {
        Self::Condition(Term::boolean(true))
    }
}

impl Way {
    /// Builds an `i1` that is true if control is headed along this way.
    pub(super) fn condition(&self, builder: &mut Builder<'_>, graph: &Graph) -> Value {
        let build = &mut Arithmetic::new(builder);
        let condition = match self.flag {
            Flag::Condition(condition) => condition,
            Flag::Selector(selector) => {
                build.compare(Predicate::Eq, selector, graph.label(self.target))
            }
        };
        build.value(condition)
    }
}

/// Returns the ways in which control goes on from a terminator.
pub(super) fn ways_from(build: &mut Arithmetic<'_>, terminator: Op) -> Vec<Way> {
    let Some(branch) = terminator.interface::<Branch>(build) else {
        if !terminator.has::<ReturnLike>(build) {
            return Vec::new();
        }
        return vec![Way {
            target: None,
            flag: Flag::always(),
            values: terminator.operands(build).to_vec(),
            edges: 1,
        }];
    };
    let mut ways = Vec::new();
    let mut positions = HashMap::<Block, usize>::new();
    for (successor, flag) in successor_flags(build, terminator).into_iter().enumerate() {
        let target = branch.successor(build, successor);
        let values = branch.passed(build, successor).to_vec();
        if let Some(&position) = positions.get(&target) {
            add_edge(build, &mut ways[position], flag, values);
            continue;
        }
        positions.insert(target, ways.len());
        ways.push(Way {
            target: Some(target),
            flag: Flag::Condition(flag),
            values,
            edges: 1,
        });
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
        // One builder for all cases would search through all their constants each time.
        let build = &mut Arithmetic::new(build.builder());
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

/// Makes `way` stand for one more edge of the same branch, which is taken if `flag` holds.
fn add_edge(build: &mut Arithmetic<'_>, way: &mut Way, flag: Term, values: Vec<Value>) {
    for (value, other) in way.values.iter_mut().zip(values) {
        let chosen = build.select(flag, other, *value);
        *value = build.value(chosen);
    }
    if let Flag::Condition(condition) = &mut way.flag {
        *condition = build.binary(IntOp::Or, *condition, flag);
    }
    way.edges += 1;
}

/// Returns one way for each target of either arm, with the edges of both arms counted.
pub(super) fn union(first: &[Way], second: &[Way]) -> Vec<Way> {
    let targets = first.iter().map(|way| way.target);
    let positions: HashMap<_, usize> = targets.zip(0..).collect();
    let mut all = first.to_vec();
    for way in second {
        match positions.get(&way.target) {
            Some(&position) => all[position].edges += way.edges,
            None => all.push(way.clone()),
        }
    }
    all
}
