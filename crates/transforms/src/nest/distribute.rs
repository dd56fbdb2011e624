//! Loop distribution: gives the parts of a loop's body loops of their own.
//!
//! ```text
//! for i { a; b }   =>   for i { a }; for i { b }
//! ```
//!
//! The parts are the vertices of a graph, whose edges are dependences. Each strongly connected
//! component stays in one loop, and the loops run in topological order.

use hashbrown::HashSet;
use hir_analysis::nest::{Direction, Instruction, Loop, Node, Occurrence, Scope, Variable};

use super::Refusal;
use super::editor::Editor;

/// The most parts that a body is divided into.
const MOST_PARTS: usize = 64;

/// The variables that some nodes use.
#[derive(Default)]
pub(super) struct VariableUses {
    /// The variables that are declared or assigned.
    written: HashSet<Variable>,
    read: HashSet<Variable>,
}

impl VariableUses {
    pub(super) fn of(nodes: &[Node]) -> Self {
        let mut uses = Self::default();
        for instruction in Node::instructions(nodes) {
            uses.written.extend(instruction.outputs.iter().copied());
            uses.read.extend(instruction.read_variables());
        }
        uses
    }

    /// Like [`Self::of`], without the variables that are local to a rolled loop. The parts of a split
    /// loop have the same such variables, and pass nothing through them.
    fn without_locals(nodes: &[Node]) -> Self {
        let mut uses = Self::of(nodes);
        let mut pending: Vec<_> = nodes.iter().filter_map(Node::as_loop).collect();
        while let Some(looping) = pending.pop() {
            if looping.is_unrolled() {
                pending.extend(looping.body.iter().filter_map(Node::as_loop));
                continue;
            }
            for local in looping.declared_variables() {
                uses.written.remove(&local);
                uses.read.remove(&local);
            }
        }
        uses
    }

    /// Whether one side writes a variable that the other uses.
    pub(super) fn is_tied_to(&self, other: &Self) -> bool {
        self.shared_with(other).next().is_some()
    }

    /// Returns the variables that one side writes and the other uses.
    fn shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Variable> {
        let written_here = self
            .written
            .iter()
            .filter(|&variable| other.read.contains(variable) || other.written.contains(variable));
        written_here
            .chain(other.written.intersection(&self.read))
            .copied()
    }
}

/// Which part of a body must start before which. Row `a` has bit `b` if `a` must precede `b`.
struct Precedence(Vec<u64>);

impl Precedence {
    fn add(&mut self, before: usize, after: usize) {
        self.0[before] |= 1 << after;
    }

    fn holds(&self, before: usize, after: usize) -> bool {
        self.0[before] >> after & 1 == 1
    }

    /// Returns the strongly connected components in topological order, and otherwise in the order of
    /// the text.
    fn components(mut self) -> Vec<Vec<usize>> {
        let count = self.0.len();
        for middle in 0..count {
            for start in 0..count {
                if self.holds(start, middle) {
                    self.0[start] |= self.0[middle];
                }
            }
        }

        let mut pending: Vec<usize> = (0..count).collect();
        let mut components = Vec::new();
        while let Some(&leader) = pending.iter().find(|&&part| {
            let waits_for = |&other: &usize| self.holds(other, part) && !self.holds(part, other);
            !pending.iter().any(waits_for)
        }) {
            let is_member = |part: &mut usize| *part == leader || self.holds(*part, leader);
            components.push(pending.extract_if(.., is_member).collect());
        }
        components
    }
}

/// The loops into which a loop falls apart.
pub(super) struct Distribution {
    pub loops: Vec<Loop>,
    /// One reason why some parts have stayed together, if any have.
    pub obstacle: Option<Refusal>,
}

impl Editor {
    /// Divides `looping` among as many loops as its dependences allow.
    pub(super) fn distribute(&mut self, scope: &Scope, mut looping: Loop) -> Distribution {
        let count = looping.body.len();
        if count == 1 || count > MOST_PARTS {
            return Distribution {
                loops: vec![looping],
                obstacle: (count > 1).then_some(Refusal::TooHard),
            };
        }

        let mut precedence = Precedence(vec![0; count]);
        let scalar_obstacle = order_by_variables(&looping, &mut precedence);
        let memory_obstacle = self.order_by_memory(scope, &looping, &mut precedence);

        let mut parts: Vec<_> = looping.body.drain(..).map(Some).collect();
        let mut loops = Vec::new();
        for component in precedence.components() {
            let body = component.into_iter().filter_map(|part| parts[part].take());
            loops.push(looping.with_body(body.collect()));
        }
        Distribution {
            obstacle: if loops.len() < count {
                memory_obstacle.or(scalar_obstacle)
            } else {
                None
            },
            loops,
        }
    }

    /// Adds the order that dependences impose. Returns one that runs against the order of the text.
    fn order_by_memory(
        &mut self,
        scope: &Scope,
        looping: &Loop,
        precedence: &mut Precedence,
    ) -> Option<Refusal> {
        let parts: Vec<_> = looping
            .body
            .chunks(1)
            .map(|part| Occurrence::distinct_in(part, &[looping]))
            .collect();
        let pairs =
            || (0..parts.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let carried = [(looping.counter, Direction::Less)];

        let mut obstacle = None;
        for (earlier, later) in pairs() {
            let conflict =
                self.tester
                    .find_conflict(scope, &parts[later], &parts[earlier], &carried);
            if let Some(pair) = conflict {
                precedence.add(later, earlier);
                obstacle.get_or_insert_with(|| {
                    Refusal::Dependence(self.tester.describe(scope, pair, &carried))
                });
            }
        }

        // Parts keep the order of the text unless something runs against it.
        let is_in_order = pairs().all(|(earlier, later)| !precedence.holds(later, earlier));
        for (earlier, later) in pairs() {
            let mut conflicts = |direction| {
                let order = [(looping.counter, direction)];
                self.tester
                    .find_conflict(scope, &parts[earlier], &parts[later], &order)
                    .is_some()
            };
            if !is_in_order
                && !precedence.holds(earlier, later)
                && (conflicts(Direction::Equal) || conflicts(Direction::Less))
            {
                precedence.add(earlier, later);
            }
        }
        obstacle
    }

    /// Distributes `looping` so that the loop in its body for which `is_wanted` holds is alone in one
    /// copy. Returns the copies, and the position of that one.
    pub(super) fn isolate(
        &mut self,
        scope: &Scope,
        mut looping: Loop,
        is_wanted: impl Fn(&Node) -> bool,
    ) -> Result<(Vec<Loop>, usize), Refusal> {
        if let Some(position) = looping.body.iter().position(&is_wanted) {
            self.keep_reductions_in_cells(scope, &mut looping, position);
        }
        let statement_ids = |nodes: &[Node]| {
            Vec::from_iter(
                Node::statements(nodes)
                    .into_iter()
                    .map(|statement| statement.id),
            )
        };
        let original_order = statement_ids(&looping.body);
        let Distribution { loops, obstacle } = self.distribute(scope, looping);
        let new_order = loops
            .iter()
            .flat_map(|looping| statement_ids(&looping.body));
        let is_in_order = new_order.eq(original_order);
        let is_alone = |looping: &Loop| matches!(&looping.body[..], [only] if is_wanted(only));
        let Some(wanted) = loops.iter().position(is_alone) else {
            return Err(obstacle.unwrap_or(Refusal::NoSuchLoop));
        };

        // The loops on either side have no reason to be apart, if they are as they were in the source.
        let mut merged = Vec::<Loop>::new();
        for (position, looping) in loops.into_iter().enumerate() {
            let starts_loop = position == wanted || position == wanted + 1;
            match merged.last_mut() {
                Some(last) if !starts_loop && is_in_order => last.body.extend(looping.body),
                _ => merged.push(looping),
            }
        }
        let wanted = merged.iter().position(is_alone).expect("it was not merged");
        Ok((merged, wanted))
    }

    /// Distributes each loop among `nodes`, the innermost first. `progress` becomes `Ok` if any loop
    /// is divided, and else says why one was not.
    pub(super) fn distribute_all(
        &mut self,
        scope: &Scope,
        nodes: Vec<Node>,
        progress: &mut Result<(), Refusal>,
    ) -> Vec<Node> {
        let mut distributed = Vec::new();
        for node in nodes {
            let Node::Loop(mut looping) = node else {
                distributed.push(node);
                continue;
            };
            let body = std::mem::take(&mut looping.body);
            looping.body = self.distribute_all(&scope.inside(&looping), body, progress);
            self.split_statements(&mut looping);

            let Distribution { loops, obstacle } = self.distribute(scope, looping);
            if loops.len() > 1 {
                *progress = Ok(());
            } else if let (Err(_), Some(obstacle)) = (&progress, obstacle) {
                *progress = Err(obstacle);
            }
            distributed.extend(loops.into_iter().map(Node::Loop));
        }
        distributed
    }

    /// Divides each statement directly in `looping` into those that share no variable.
    fn split_statements(&mut self, looping: &mut Loop) {
        for node in std::mem::take(&mut looping.body) {
            let Node::Statement(statement) = node else {
                looping.body.push(node);
                continue;
            };
            for instructions in independent_runs(statement.instructions) {
                looping.body.push(self.nest.new_statement(instructions));
            }
        }
    }
}

/// Adds the order that variables impose. Returns a refusal if one ties two parts together.
fn order_by_variables(looping: &Loop, precedence: &mut Precedence) -> Option<Refusal> {
    let private = looping.private_variables();
    let uses: Vec<_> = looping
        .body
        .chunks(1)
        .map(VariableUses::without_locals)
        .collect();
    let mut obstacle = None;
    for later in 0..uses.len() {
        for earlier in 0..later {
            for variable in uses[earlier].shared_with(&uses[later]) {
                precedence.add(earlier, later);
                if !private.contains(&variable) {
                    precedence.add(later, earlier);
                    obstacle = Some(Refusal::Scalar(looping.origin));
                }
            }
        }
    }
    obstacle
}

/// Cuts `instructions` wherever no variable is live.
fn independent_runs(instructions: Vec<Instruction>) -> Vec<Vec<Instruction>> {
    let mut runs = vec![Vec::new()];
    let mut reach = 0;
    for (position, instruction) in instructions.iter().enumerate() {
        if position > reach {
            runs.push(Vec::new());
        }
        let is_user = |other: &Instruction| {
            other
                .variables()
                .any(|variable| instruction.outputs.contains(&variable))
        };
        reach = reach.max(instructions.iter().rposition(is_user).unwrap_or(position));
        runs.last_mut()
            .expect("there is a run")
            .push(instruction.clone());
    }
    runs
}
