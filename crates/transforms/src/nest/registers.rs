//! Scalar replacement: holds the block of cells that a loop keeps coming back to in variables.
//!
//! Within a statement, each cell is loaded once and stored once, and the stores come last. A back end
//! that knows nothing about overlap can then pack adjacent cells into vectors.
//!
//! Unrolling gives many references that differ only by constants. They form a *group*, and one
//! question about two groups answers for all their members.

use hashbrown::HashMap;
use hir_analysis::nest::{
    Array, Instruction, Loop, LoopKind, Node, Operand, Reference, Scope, Sum, Variable,
};
use hir_core::SmallVec;

use super::editor::Editor;
use super::interchange::eliminate;
use super::scalars::{address_of, has_fixed_address, redirect_to_variable, store_like};

/// The constants by which the subscripts of a cell differ from those of its group.
type Offsets = SmallVec<[i64; 4]>;

/// References to one array whose subscripts differ only by constants.
struct Group {
    /// The first member, which writes if any member does.
    model: Reference,
    /// The least and the greatest constant of each subscript.
    least: Offsets,
    greatest: Offsets,
    /// Whether all members are plain loads and stores.
    is_plain: bool,
}

/// The groups of the references in some instructions.
#[derive(Default)]
struct Groups(Vec<Group>);

impl Groups {
    fn of<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> Self {
        let mut groups = Self::default();
        for instruction in instructions {
            for reference in &instruction.references {
                groups.add(reference, instruction.cell().is_some());
            }
        }
        groups
    }

    fn add(&mut self, reference: &Reference, is_plain: bool) {
        let offsets = reference.offsets();
        let Some(group) = self
            .0
            .iter_mut()
            .find(|group| group.model.differs_by_constants_from(reference))
        else {
            self.0.push(Group {
                model: reference.clone(),
                least: offsets.clone(),
                greatest: offsets,
                is_plain,
            });
            return;
        };
        group.model.is_write |= reference.is_write;
        group.is_plain &= is_plain;
        for (dimension, offset) in offsets.into_iter().enumerate() {
            group.least[dimension] = group.least[dimension].min(offset);
            group.greatest[dimension] = group.greatest[dimension].max(offset);
        }
    }

    /// Whether two cells differ by a constant in some subscript.
    fn are_apart(&self, first: &Cell, second: &Cell) -> bool {
        let first_model = &self.0[first.group].model;
        let second_model = &self.0[second.group].model;
        let mut pairs =
            std::iter::zip(&first_model.subscripts, &second_model.subscripts).enumerate();
        first_model.array == second_model.array
            && pairs.any(|(dimension, pair)| {
                matches!(pair, (Some(one), Some(other)) if one.terms() == other.terms())
                    && first.offsets[dimension] != second.offsets[dimension]
            })
    }

    fn cell(&self, reference: &Reference) -> Cell {
        Cell {
            group: self.position(reference),
            offsets: reference.offsets(),
        }
    }

    fn position(&self, reference: &Reference) -> usize {
        let position = self
            .0
            .iter()
            .position(|group| group.model.differs_by_constants_from(reference));
        position.expect("each reference has a group")
    }
}

/// A cell, by its group and its place in that group.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Cell {
    group: usize,
    offsets: Offsets,
}

/// What is known about memory at one point of a statement.
#[derive(Default)]
struct Contents {
    /// The operand that each cell is known to hold.
    known: HashMap<Cell, Operand>,
    /// The stores that have been put off. No two of them overlap.
    pending: Vec<(Cell, Instruction)>,
}

impl Contents {
    /// Makes the pending stores for which `is_due` holds, in the order of their addresses.
    fn flush(&mut self, is_due: impl Fn(&Cell) -> bool, instructions: &mut Vec<Instruction>) {
        let mut due: Vec<_> = self
            .pending
            .extract_if(.., |(cell, _)| is_due(cell))
            .collect();
        due.sort_by(|(first, _), (second, _)| first.cmp(second));
        instructions.extend(due.into_iter().map(|(_, store)| store));
    }
}

impl Editor {
    /// Returns `nodes` with cells held in variables wherever that saves accesses.
    pub(super) fn replace_scalars(&mut self, scope: &Scope, nodes: Vec<Node>) -> Vec<Node> {
        let mut replaced = Vec::new();
        for node in nodes {
            let expansion = match node {
                Node::Loop(mut looping) => {
                    let body = std::mem::take(&mut looping.body);
                    looping.body = self.replace_scalars(&scope.inside(&looping), body);
                    self.promote_invariant_cells(scope, looping)
                }
                statement => vec![statement],
            };
            for node in expansion {
                match (replaced.last_mut(), node) {
                    (Some(Node::Statement(last)), Node::Statement(next)) => {
                        last.instructions.extend(next.instructions)
                    }
                    (_, node) => replaced.push(node),
                }
            }
        }
        self.forward_in_statements(scope, &mut replaced);
        replaced
    }

    fn forward_in_statements(&mut self, scope: &Scope, nodes: &mut [Node]) {
        for node in nodes {
            if let Node::Statement(statement) = node {
                let instructions = std::mem::take(&mut statement.instructions);
                statement.instructions = self.forward(scope, instructions);
            }
        }
    }

    /// Whether a member of `first` and one of `second` may be one cell, with at least one of them
    /// writing. `loops` are around `second`, within `scope`.
    fn may_overlap(
        &mut self,
        scope: &Scope,
        first: &Group,
        second: &Group,
        loops: &[&Loop],
    ) -> bool {
        if !self.tester.may_interfere(&first.model, &second.model) {
            return false;
        }
        let mut constraints: Vec<_> = loops
            .iter()
            .flat_map(|looping| looping.constraints.iter().cloned())
            .collect();
        if first.model.array == second.model.array {
            let pairs = std::iter::zip(&first.model.subscripts, &second.model.subscripts);
            for (dimension, pair) in pairs.enumerate() {
                if let (Some(one), Some(other)) = pair {
                    let gap = one.clone() - one.constant() - other.clone() + other.constant();
                    constraints
                        .push(gap.clone() + first.greatest[dimension] - second.least[dimension]);
                    constraints.push(-gap + second.greatest[dimension] - first.least[dimension]);
                }
            }
        }
        self.tester.may_hold(scope, &constraints)
    }

    /// Returns, for each pair of `groups`, whether the order of their accesses may matter. Within a
    /// plain group, the offsets tell that exactly.
    fn interference(&mut self, scope: &Scope, groups: &Groups) -> Vec<Vec<bool>> {
        let mut rows = Vec::<Vec<bool>>::new();
        for group in &groups.0 {
            let mut row = Vec::new();
            for (earlier, earlier_row) in groups.0.iter().zip(&mut rows) {
                let overlap = self.may_overlap(scope, earlier, group, &[]);
                earlier_row.push(overlap);
                row.push(overlap);
            }
            row.push(!group.is_plain);
            rows.push(row);
        }
        rows
    }

    /// Returns `instructions` with each load of a known cell replaced, and each store put off for as
    /// long as it can be.
    fn forward(&mut self, scope: &Scope, instructions: Vec<Instruction>) -> Vec<Instruction> {
        let groups = Groups::of(instructions.iter());
        let interferes = self.interference(scope, &groups);

        let mut contents = Contents::default();
        let mut forwarded = Vec::with_capacity(instructions.len());
        for instruction in instructions {
            let cell = instruction.cell().map(|cell| groups.cell(cell));
            if instruction.stored().is_none()
                && let Some(known) = cell.as_ref().and_then(|cell| contents.known.get(cell))
            {
                forwarded.push(Instruction::copy(instruction.outputs[0], known.clone()));
                continue;
            }

            for reference in &instruction.references {
                let own = groups.cell(reference);
                let interferes = &interferes[own.group];
                if !interferes.contains(&true) {
                    continue;
                }
                let may_be_own =
                    |other: &Cell| interferes[other.group] && !groups.are_apart(&own, other);
                contents.flush(may_be_own, &mut forwarded);
                if reference.is_write {
                    contents.known.retain(|cell, _| !may_be_own(cell));
                }
            }
            match (cell, instruction.stored()) {
                (Some(cell), Some(stored)) => {
                    contents.known.insert(cell.clone(), stored.clone());
                    contents.pending.retain(|(other, _)| *other != cell);
                    contents.pending.push((cell, instruction));
                }
                (Some(cell), None) => {
                    contents
                        .known
                        .insert(cell, Operand::Variable(instruction.outputs[0]));
                    forwarded.push(instruction);
                }
                (None, _) => forwarded.push(instruction),
            }
        }
        contents.flush(|_| true, &mut forwarded);
        forwarded
    }

    /// Returns `looping` with the cells that each iteration accesses loaded before it and stored
    /// after it.
    fn promote_invariant_cells(&mut self, scope: &Scope, mut looping: Loop) -> Vec<Node> {
        let accesses = self.invariant_accesses(scope, &looping);
        if accesses.is_empty() {
            return vec![Node::Loop(looping)];
        }

        let mut loads = Vec::new();
        let mut stores = Vec::new();
        let mut variables = HashMap::new();
        for load in accesses.iter().filter(|access| access.stored().is_none()) {
            let cell = &load.references[0];
            let loaded = self.nest.new_variable();
            let variable = self.nest.new_variable();
            if variables
                .try_insert((cell.array, cell.subscripts.clone()), variable)
                .is_err()
            {
                continue;
            }
            loads.push(Instruction {
                outputs: hir_core::smallvec![loaded],
                ..load.clone()
            });
            loads.push(Instruction::copy(variable, Operand::Variable(loaded)));

            let is_store = |access: &&Instruction| {
                access.stored().is_some() && access.references[0].has_same_subscripts(cell)
            };
            if let Some(store) = accesses.iter().find(is_store) {
                let last = self.nest.new_variable();
                stores.push(Instruction::copy(last, Operand::Variable(variable)));
                stores.push(store_like(store, Operand::Variable(last)));
            }
        }
        redirect_all(&mut looping, &variables);

        let entry_test = self.entry_test(scope, &looping);
        let guard = Loop {
            counter: self.nest.new_symbol(),
            constraints: entry_test,
            kind: LoopKind::Guard,
            origin: looping.origin,
            body: vec![
                self.nest.new_statement(loads),
                Node::Loop(looping),
                self.nest.new_statement(stores),
            ],
        };
        if guard.constraints.is_empty() {
            guard.body
        } else {
            vec![Node::Loop(guard)]
        }
    }

    /// Returns the loads and stores directly in `looping` whose cells can be held in variables.
    fn invariant_accesses(&mut self, scope: &Scope, looping: &Loop) -> Vec<Instruction> {
        // The entry test of a loop is linear only if one of each pair of bounds has a factor of 1.
        let has_unit_factor = |bound: &Sum| bound.factor(looping.counter).abs() == 1;
        let has_entry_test = looping.lower_bounds().all(has_unit_factor)
            || looping.upper_bounds().all(has_unit_factor);
        if looping.kind == LoopKind::Remainder || !has_entry_test {
            return Vec::new();
        }

        let direct = || {
            let statements = looping.body.iter().filter_map(|node| match node {
                Node::Statement(statement) => Some(&statement.instructions),
                Node::Loop(_) => None,
            });
            statements.flatten()
        };
        let groups = Groups::of(direct());
        let mut is_invariant: Vec<_> = groups
            .0
            .iter()
            .map(|group| group.is_plain && !group.model.has(looping.counter))
            .collect();
        for instruction in direct() {
            let uses_counter = address_of(instruction)
                .any(|input| matches!(input, Operand::Index(sum, _) if sum.has(looping.counter)));
            if let Some(cell) = instruction.cell()
                && (uses_counter || !has_fixed_address(instruction))
            {
                is_invariant[groups.position(cell)] = false;
            }
        }

        for (position, group) in groups.0.iter().enumerate() {
            let mut others = groups.0.iter().filter(|&other| !std::ptr::eq(other, group));
            let mut inner_loops = looping.body.iter().filter_map(Node::as_loop);
            is_invariant[position] = is_invariant[position]
                && !others.any(|other| self.may_overlap(scope, group, other, &[looping]))
                && !inner_loops
                    .any(|inner| self.may_overlap_inside(scope, group, &[looping, inner]));
        }
        let is_promoted = |instruction: &&Instruction| {
            instruction
                .cell()
                .is_some_and(|cell| is_invariant[groups.position(cell)])
        };
        direct().filter(is_promoted).cloned().collect()
    }

    /// Whether `group` may overlap a reference inside the last of `loops`.
    fn may_overlap_inside(&mut self, scope: &Scope, group: &Group, loops: &[&Loop]) -> bool {
        let innermost = loops[loops.len() - 1];
        innermost.body.iter().any(|node| match node {
            Node::Loop(inner) => self.may_overlap_inside(scope, group, &[loops, &[inner]].concat()),
            Node::Statement(statement) => {
                let others = Groups::of(statement.instructions.iter());
                others
                    .0
                    .iter()
                    .any(|other| self.may_overlap(scope, group, other, loops))
            }
        })
    }

    /// Returns the constraints that must still be tested to know that `looping` runs.
    ///
    /// A loop of the source whose range depends on the parameters alone is assumed to run, since its
    /// test can join the one before the nest.
    fn entry_test(&mut self, scope: &Scope, looping: &Loop) -> Vec<Sum> {
        let mut test = eliminate(&looping.constraints, looping.counter);
        test.retain(|constraint| !self.tester.must_hold(scope, constraint));
        let is_on_parameters = |constraint: &mut Sum| {
            constraint.as_constant().is_none()
                && constraint
                    .terms()
                    .iter()
                    .all(|&(symbol, _)| self.nest.is_parameter(symbol))
        };
        if looping.kind == LoopKind::Plain {
            let assumed: Vec<_> = test.extract_if(.., is_on_parameters).collect();
            self.assumptions.extend(assumed);
        }
        test
    }
}

type Subscripts = SmallVec<[Option<Sum>; 2]>;

/// Makes the statements directly in `looping` use `variables` in the place of their cells.
fn redirect_all(looping: &mut Loop, variables: &HashMap<(Array, Subscripts), Variable>) {
    for node in &mut looping.body {
        let Node::Statement(statement) = node else {
            continue;
        };
        for instruction in &mut statement.instructions {
            if let Some(cell) = instruction.cell().cloned()
                && let Some(&variable) = variables.get(&(cell.array, cell.subscripts.clone()))
            {
                redirect_to_variable(instruction, &cell, variable);
            }
        }
    }
}
