//! The worklist solver under every dataflow analysis.
//!
//! An *arena* is the `Ir` of one function or module.

use std::collections::VecDeque;

use hir_core::{Handle, Ir, Op, Value};

/// What an analysis knows about one value. Facts only ever rise, from [`bottom`](Self::bottom).
///
/// A solver terminates only if no fact can rise for ever.
pub trait Lattice: Clone + PartialEq {
    /// Returns the fact of a value about which nothing has been found yet.
    fn bottom() -> Self;

    /// Returns the least fact that covers both `self` and `other`.
    fn join(&self, other: &Self) -> Self;
}

/// A property that does not hold until it is found to, such as being live.
impl Lattice for bool {
    fn bottom() -> Self {
        false
    }

    fn join(&self, other: &Self) -> Self {
        *self || *other
    }
}

/// Which ops must be visited again when the fact of a value rises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The ops that use the value.
    Forward,
    /// The op that defines the value, or in whose region the value is an argument.
    Backward,
}

#[derive(Clone, Copy, PartialEq)]
enum OpState {
    /// The op has never been scheduled or watched, so it does not hear of changes.
    Dormant,
    Queued,
    /// The op is queued if a fact that concerns it rises.
    Watched,
}

/// One of the values that [follow](Solver::connect) another.
#[derive(Clone, Copy)]
struct Link {
    follower: Value,
    /// The position in `links` of the next follower of the same value.
    next: u32,
}

/// Ends a list of links.
const NO_LINK: u32 = u32::MAX;

/// Holds a fact for each value of one arena, and a worklist of the ops that must be visited.
///
/// The caller [schedules](Self::schedule) ops, and then visits each op that
/// [`next_op`](Self::next_op) returns. A visit reads facts and [raises](Self::raise) others. The
/// facts are a fixed point when no op is left. The arena may lose ops meanwhile, but gain none.
///
/// This finds the values on which a `return` depends:
///
/// ```
/// use hir_analysis::dataflow::{Direction, Solver};
/// use hir_core::{Ir, traits::ReturnLike};
///
/// fn returned_values(ir: &Ir) -> Solver<bool> {
///     let mut solver = Solver::new(ir, Direction::Backward);
///     for op in ir.root().walk(ir) {
///         solver.schedule(op);
///     }
///     while let Some(op) = solver.next_op() {
///         if op.has::<ReturnLike>(ir) || op.results(ir).any(|result| *solver.fact(result)) {
///             for operand in op.operands(ir) {
///                 solver.raise(ir, operand, &true);
///             }
///         }
///     }
///     solver
/// }
/// ```
pub struct Solver<Fact> {
    direction: Direction,
    facts: Vec<Fact>,
    states: Vec<OpState>,
    queue: VecDeque<Op>,
    /// For each value, the position in `links` of its first follower. Empty until there is a link.
    first_links: Vec<u32>,
    links: Vec<Link>,
    /// The values whose facts have risen, and whose followers have not been raised yet.
    risen: Vec<Value>,
}

impl<Fact: Lattice> Solver<Fact> {
    /// Starts with the bottom fact for every value of `ir`, and with no op scheduled.
    pub fn new(ir: &Ir, direction: Direction) -> Self {
        Self {
            direction,
            facts: vec![Fact::bottom(); ir.value_capacity()],
            states: vec![OpState::Dormant; ir.op_capacity()],
            queue: VecDeque::new(),
            first_links: Vec::new(),
            links: Vec::new(),
            risen: Vec::new(),
        }
    }

    /// Returns what is known about `value` so far.
    #[inline]
    pub fn fact(&self, value: Value) -> &Fact {
        &self.facts[value.index()]
    }

    /// Has `op` visited, and visited again whenever a fact that concerns it rises.
    #[inline]
    pub fn schedule(&mut self, op: Op) {
        let state = &mut self.states[op.index()];
        if *state != OpState::Queued {
            *state = OpState::Queued;
            self.queue.push_back(op);
        }
    }

    /// Has `op` visited whenever a fact that concerns it rises, but not before. This suits a caller
    /// who gives each op its first visit in an order of its own.
    #[inline]
    pub fn watch(&mut self, op: Op) {
        let state = &mut self.states[op.index()];
        if *state == OpState::Dormant {
            *state = OpState::Watched;
        }
    }

    /// Returns the op that has waited longest for its visit.
    #[inline]
    pub fn next_op(&mut self) -> Option<Op> {
        let op = self.queue.pop_front()?;
        self.states[op.index()] = OpState::Watched;
        Some(op)
    }

    /// Joins `fact` into the fact of `value`, and into those of the values that follow it.
    #[inline]
    pub fn raise(&mut self, ir: &Ir, value: Value, fact: &Fact) {
        self.raise_one(ir, value, fact);
        if !self.risen.is_empty() {
            self.raise_followers(ir);
        }
    }

    /// Makes `follower` follow `source`: from now on its fact covers the fact of `source`. This
    /// suits a phi, since no op then has to be visited again.
    pub fn connect(&mut self, ir: &Ir, source: Value, follower: Value) {
        self.first_links.resize(self.facts.len(), NO_LINK);
        let first = &mut self.first_links[source.index()];
        let next = std::mem::replace(first, self.links.len() as u32);
        self.links.push(Link { follower, next });
        let fact = self.fact(source).clone();
        self.raise(ir, follower, &fact);
    }

    /// Joins `fact` into the fact of `value` alone.
    #[inline(always)]
    fn raise_one(&mut self, ir: &Ir, value: Value, fact: &Fact) {
        let known = &mut self.facts[value.index()];
        let joined = known.join(fact);
        if joined != *known {
            *known = joined;
            self.announce(ir, value);
        }
    }

    /// Queues the ops that depend on the fact of `value`, which has risen, and records `value` in
    /// `risen` if it has followers.
    fn announce(&mut self, ir: &Ir, value: Value) {
        if self
            .first_links
            .get(value.index())
            .is_some_and(|&first| first != NO_LINK)
        {
            self.risen.push(value);
        }
        match self.direction {
            Direction::Forward => {
                for user in value.users(ir) {
                    self.revisit(user);
                }
            }
            Direction::Backward => {
                let owner = value
                    .defining_op(ir)
                    .or_else(|| value.block(ir)?.parent(ir));
                if let Some(owner) = owner {
                    self.revisit(owner);
                }
            }
        }
    }

    fn raise_followers(&mut self, ir: &Ir) {
        while let Some(source) = self.risen.pop() {
            let fact = self.fact(source).clone();
            let mut position = self.first_links[source.index()];
            while position != NO_LINK {
                let link = self.links[position as usize];
                self.raise_one(ir, link.follower, &fact);
                position = link.next;
            }
        }
    }

    #[inline]
    fn revisit(&mut self, op: Op) {
        if self.states[op.index()] == OpState::Watched {
            self.schedule(op);
        }
    }
}
