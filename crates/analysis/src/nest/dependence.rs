//! Finds the dependences between the references of a nest.
//!
//! Every question has one form: is there an iteration of one reference and an iteration of another,
//! in a given order, that touch the same cell?

use std::fmt;

use hir_core::{Op, SmallVec};

use super::integer_set::IntegerSet;
use super::question::{Columns, Question};
use super::{Array, Loop, Nest, Node, Reference, Sum, Symbol};

/// How much work the questions about one nest may take, in rows of constraints.
const FUEL_PER_NEST: u64 = 1 << 20;
/// How much work one question may take.
const FUEL_PER_QUESTION: u64 = 1 << 13;
/// The greatest distance that is reported as a number.
const GREATEST_DISTANCE: i64 = 1 << 20;

/// What is known about the symbols that both sides of a question share: the parameters, and the
/// counters of the loops around both.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The sums that are not negative.
    pub constraints: Vec<Sum>,
}

impl Scope {
    /// Returns the scope of the body of `looping`.
    pub fn inside(&self, looping: &Loop) -> Self {
        Self {
            constraints: [&self.constraints[..], &looping.constraints].concat(),
        }
    }
}

/// A reference, with the loops between it and some [`Scope`], outermost first.
#[derive(Clone, Debug)]
pub struct Occurrence<'a> {
    /// The reference.
    pub reference: &'a Reference,
    /// The loops.
    pub loops: Vec<&'a Loop>,
}

impl<'a> Occurrence<'a> {
    /// Returns the references at or inside `nodes`, around which are `loops`, in order.
    pub fn all_in(nodes: &'a [Node], loops: &[&'a Loop]) -> Vec<Self> {
        let mut occurrences = Vec::new();
        for node in nodes {
            match node {
                Node::Loop(inner) => {
                    occurrences.extend(Self::all_in(&inner.body, &[loops, &[inner]].concat()));
                }
                Node::Statement(statement) => {
                    let instructions = statement.instructions.iter();
                    for reference in instructions.flat_map(|instruction| &instruction.references) {
                        let loops = loops.into();
                        occurrences.push(Self { reference, loops });
                    }
                }
            }
        }
        occurrences
    }

    /// Like [`Self::all_in`], but leaves out each reference that adds nothing to an earlier one. A
    /// read adds nothing to a write of the same cell.
    pub fn distinct_in(nodes: &'a [Node], loops: &[&'a Loop]) -> Vec<Self> {
        let mut distinct = Vec::<Self>::new();
        for occurrence in Self::all_in(nodes, loops) {
            let innermost = |occurrence: &Self| {
                occurrence
                    .loops
                    .last()
                    .map(|&looping| looping as *const Loop)
            };
            let twin = distinct.iter_mut().find(|other| {
                innermost(other) == innermost(&occurrence)
                    && other.reference.has_same_subscripts(occurrence.reference)
            });
            match twin {
                Some(twin) if occurrence.reference.is_write => *twin = occurrence,
                Some(_) => {}
                None => distinct.push(occurrence),
            }
        }
        distinct
    }
}

/// How a counter at the source of a dependence compares with the same counter at its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The source is in an earlier iteration.
    Less,
    /// Both are in the same iteration.
    Equal,
    /// The source is in a later iteration.
    Greater,
}

/// How many iterations of one loop lie between the source of a dependence and its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Distance {
    /// Always this many.
    Constant(i64),
    /// A number that varies, in these directions.
    Varying(SmallVec<[Direction; 3]>),
}

impl fmt::Display for Distance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Direction::*;
        match self {
            Self::Constant(distance) => distance.fmt(formatter),
            Self::Varying(directions) => formatter.write_str(match directions[..] {
                [Less] => "<",
                [Less, Equal] => "<=",
                [Equal] => "=",
                [Equal, Greater] => ">=",
                [Greater] => ">",
                [Less, Greater] => "<>",
                _ => "*",
            }),
        }
    }
}

/// Which end of a dependence writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependenceKind {
    /// A write, and then a read.
    Flow,
    /// A read, and then a write.
    Anti,
    /// Two writes.
    Output,
}

impl fmt::Display for DependenceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Flow => "flow",
            Self::Anti => "anti",
            Self::Output => "output",
        })
    }
}

/// Two accesses that may touch the same cell, and must stay in order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependence {
    /// The access that runs first.
    pub source: Op,
    /// The access that runs later.
    pub target: Op,
    /// Which of the two writes.
    pub kind: DependenceKind,
    /// The distance in each loop around both, outermost first.
    pub distances: Vec<Distance>,
}

impl fmt::Display for Dependence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let distances: Vec<_> = self.distances.iter().map(Distance::to_string).collect();
        write!(
            formatter,
            "{} dependence ({})",
            self.kind,
            distances.join(", ")
        )
    }
}

/// Answers questions about one nest, exactly until its bound on the work is reached. From then on,
/// anything may depend on anything.
#[derive(Clone, Debug)]
pub struct DependenceTester {
    may_overlap: Vec<[Array; 2]>,
    fuel: u64,
}

impl DependenceTester {
    /// Creates a tester for `nest`, and for whatever that is transformed into.
    pub fn new(nest: &Nest) -> Self {
        Self {
            may_overlap: nest.may_overlap.clone(),
            fuel: FUEL_PER_NEST,
        }
    }

    /// Whether the bound on the work has been reached.
    pub fn is_exhausted(&self) -> bool {
        self.fuel < FUEL_PER_QUESTION
    }

    fn may_have_point(&mut self, mut set: IntegerSet, columns: &Columns) -> bool {
        if columns.has_overflowed || self.is_exhausted() {
            return true;
        }
        for row in set.equalities.iter_mut().chain(&mut set.inequalities) {
            row.resize(columns.unknowns.len() + 1, 0);
        }
        let mut fuel = FUEL_PER_QUESTION;
        let answer = set.has_point(&mut fuel);
        self.fuel -= FUEL_PER_QUESTION - fuel;
        answer.unwrap_or(true)
    }

    /// Whether all of `constraints` may hold at once within `scope`.
    pub fn may_hold(&mut self, scope: &Scope, constraints: &[Sum]) -> bool {
        let mut columns = Columns::default();
        let mut set = IntegerSet::default();
        for constraint in scope.constraints.iter().chain(constraints) {
            set.inequalities.push(columns.shared_row(constraint));
        }
        self.may_have_point(set, &columns)
    }

    /// Whether `constraint` is sure to hold within `scope`.
    pub fn must_hold(&mut self, scope: &Scope, constraint: &Sum) -> bool {
        match constraint.as_constant() {
            Some(constant) if constant >= 0 => true,
            _ => !self.may_hold(scope, &[constraint.complement()]),
        }
    }

    /// Whether two references may be to one buffer, and at least one of them writes.
    pub fn may_interfere(&self, first: &Reference, second: &Reference) -> bool {
        let pair = [first.array.min(second.array), first.array.max(second.array)];
        (first.is_write || second.is_write)
            && (first.array == second.array || self.may_overlap.contains(&pair))
    }

    fn answer(&mut self, question: Question<'_>) -> bool {
        if !self.may_interfere(question.source.reference, question.target.reference) {
            return false;
        }
        let mut columns = Columns::default();
        let set = question.to_set(&mut columns);
        self.may_have_point(set, &columns)
    }

    /// Returns one of `sources` and one of `targets` that may touch the same cell, with at least one
    /// write, in iterations whose counters are in the given `order`. A counter that `order` names must
    /// be among the loops of both sides.
    pub fn find_conflict<'a>(
        &mut self,
        scope: &Scope,
        sources: &'a [Occurrence<'a>],
        targets: &'a [Occurrence<'a>],
        order: &[(Symbol, Direction)],
    ) -> Option<[&'a Occurrence<'a>; 2]> {
        for source in sources {
            for target in targets {
                let question = Question {
                    scope,
                    source,
                    target,
                    order,
                };
                if self.answer(question) {
                    return Some([source, target]);
                }
            }
        }
        None
    }

    /// Returns the dependence between two occurrences that [conflict](Self::find_conflict) in `order`.
    pub fn describe(
        &mut self,
        scope: &Scope,
        [source, target]: [&Occurrence<'_>; 2],
        order: &[(Symbol, Direction)],
    ) -> Dependence {
        let question = Question {
            scope,
            source,
            target,
            order,
        };
        let kind = match (source.reference.is_write, target.reference.is_write) {
            (true, true) => DependenceKind::Output,
            (true, false) => DependenceKind::Flow,
            (false, _) => DependenceKind::Anti,
        };
        Dependence {
            source: source.reference.op,
            target: target.reference.op,
            kind,
            distances: question
                .common_counters()
                .map(|counter| self.distance(question, counter))
                .collect(),
        }
    }

    fn distance(&mut self, question: Question<'_>, counter: Symbol) -> Distance {
        let mut directions = SmallVec::new();
        for direction in [Direction::Less, Direction::Equal, Direction::Greater] {
            let is_ruled_out = |&(other, given): &_| other == counter && given != direction;
            if question.order.iter().any(is_ruled_out) {
                continue;
            }
            let order = &[question.order, &[(counter, direction)]].concat();
            if self.answer(Question { order, ..question }) {
                directions.push(direction);
            }
        }
        let constant = match directions[..] {
            [Direction::Equal] => Some(0),
            [Direction::Less] => self.constant_distance(question, Sum::from(counter)),
            [Direction::Greater] => self
                .constant_distance(question, -Sum::from(counter))
                .map(|distance| -distance),
            _ => None,
        };
        constant.map_or(Distance::Varying(directions), Distance::Constant)
    }

    /// Returns by how much `rising` is greater at the target, if that is always the same. It is known
    /// to be greater.
    fn constant_distance(&mut self, question: Question<'_>, rising: Sum) -> Option<i64> {
        let mut may_reach = |sum: &Sum, least: i64| {
            let mut columns = Columns::default();
            let mut set = question.to_set(&mut columns);
            let raised = sum.clone() + least;
            set.inequalities
                .push(question.difference(&mut columns, &raised, sum));
            self.may_have_point(set, &columns)
        };
        if may_reach(&rising, GREATEST_DISTANCE) {
            return None;
        }
        // Bisects for the greatest distance, which is at least `low` and less than `high`.
        let mut low = 1;
        let mut high = GREATEST_DISTANCE;
        while high - low > 1 {
            let middle = (low * 2).min(low.midpoint(high));
            if may_reach(&rising, middle) {
                low = middle;
            } else {
                high = middle;
            }
        }
        let may_be_less = may_reach(&-rising, 1 - low);
        if may_be_less { None } else { Some(low) }
    }

    /// Returns every dependence among `nodes`. A pair of accesses has one for each loop that carries
    /// a dependence between them, and one more if they depend on each other within one iteration.
    pub fn dependences(&mut self, nodes: &[Node]) -> Vec<Dependence> {
        let scope = &Scope::default();
        let occurrences = Occurrence::all_in(nodes, &[]);
        let mut dependences = Vec::new();
        for (source_position, source) in occurrences.iter().enumerate() {
            for (target_position, target) in occurrences.iter().enumerate() {
                if self.is_exhausted() {
                    return dependences;
                }
                let pair = Question {
                    scope,
                    source,
                    target,
                    order: &[],
                };
                let mut orders = Vec::new();
                let mut same_so_far = Vec::new();
                for counter in pair.common_counters() {
                    orders.push([&same_so_far[..], &[(counter, Direction::Less)]].concat());
                    same_so_far.push((counter, Direction::Equal));
                }
                if source_position < target_position {
                    orders.push(same_so_far);
                }
                for order in &orders {
                    if self.answer(Question { order, ..pair }) {
                        dependences.push(self.describe(scope, [source, target], order));
                    }
                }
            }
        }
        dependences
    }
}
