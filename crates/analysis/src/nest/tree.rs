//! The loops and statements of a nest.
//!
//! Scalars live in [`Variable`]s. Each is declared by one instruction, and belongs to one iteration
//! of the loops around that. A loop-carried value is a variable that is declared before its loop,
//! and assigned in it.

use hir_core::{Op, SmallVec, Type, Value};

use super::{Sum, Symbol};

/// A scalar of the nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(pub(super) u32);

/// A buffer that the nest accesses, as its position in [`Nest::arrays`](super::Nest::arrays).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Array(pub usize);

/// The identity of a statement, which stays with it as the loops around it change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StatementId(pub(super) u32);

/// A loop or a statement.
#[derive(Clone, Debug)]
pub enum Node {
    /// A loop.
    Loop(Loop),
    /// A statement.
    Statement(Statement),
}

/// A loop over the integers that satisfy some constraints, in ascending order.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The loop's counter. Copies of a loop share it, but are never inside one another.
    pub counter: Symbol,
    /// The sums that may not be negative. One with a positive factor of the counter is a lower
    /// bound, and one with a negative factor is an upper bound.
    pub constraints: Vec<Sum>,
    /// What the loop is for.
    pub kind: LoopKind,
    /// The op that the loop comes from.
    pub origin: Op,
    /// What each iteration runs.
    pub body: Vec<Node>,
}

/// What a [`Loop`] is for. The source has only plain loops.
#[derive(Clone, Debug, PartialEq)]
pub enum LoopKind {
    /// A loop over the range that the source gave it.
    Plain,
    /// A loop that a transformation has made, or has given a part of its range.
    Derived,
    /// A loop that runs at most once, to find where a partial tile starts.
    Remainder,
    /// A loop from 0 up to a small constant, which is to be unrolled.
    Unrolled {
        /// The trip count.
        count: i64,
        /// The variables that each iteration has its own copy of, in all loops with this counter.
        private: Vec<Variable>,
    },
    /// No loop, but a test: the body runs once if the constraints hold. They lack the counter.
    Guard,
}

/// A run of instructions without a loop among them.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The statement's identity.
    pub id: StatementId,
    /// The instructions, in order.
    pub instructions: Vec<Instruction>,
}

/// One op of the source, or a move between variables.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// What the instruction does.
    pub action: Action,
    /// What stands for each of the op's [inputs](Op::inputs), or the one operand that is moved.
    pub inputs: SmallVec<[Operand; 3]>,
    /// The variables that take the results. Only [`Action::Assign`] does not declare them.
    pub outputs: SmallVec<[Variable; 1]>,
    /// The cells that the instruction may read or write.
    pub references: SmallVec<[Reference; 1]>,
}

/// What an [`Instruction`] does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Reads the one cell that this load or store accesses, whose subscripts are all known.
    Load(Op),
    /// Writes one cell, whose subscripts are all known.
    Store {
        /// The store.
        op: Op,
        /// The position of the stored value among the inputs.
        value: usize,
    },
    /// Runs any other op, with its regions.
    Compute(Op),
    /// Declares a variable with the content of an operand.
    Copy,
    /// Gives a variable the content of an operand. Only a copy reads such a variable.
    Assign,
}

/// An input of an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A value from before the nest.
    Outer(Value),
    /// A variable.
    Variable(Variable),
    /// A sum, as an integer of the given type.
    Index(Sum, Type),
}

/// A read or a write of a cell.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The op that accesses the cell.
    pub op: Op,
    /// The array that holds the cell.
    pub array: Array,
    /// The cell's indices. One that is `None` or missing may be anything.
    pub subscripts: SmallVec<[Option<Sum>; 2]>,
    /// Whether the cell is written.
    pub is_write: bool,
}

impl Reference {
    /// Whether some subscript that is known depends on `symbol`.
    pub fn has(&self, symbol: Symbol) -> bool {
        self.subscripts.iter().flatten().any(|sum| sum.has(symbol))
    }

    /// Whether both references have one array, and subscripts that differ only by constants.
    pub fn differs_by_constants_from(&self, other: &Self) -> bool {
        fn terms(subscript: &Option<Sum>) -> Option<&[(Symbol, i64)]> {
            subscript.as_ref().map(Sum::terms)
        }
        self.array == other.array
            && self
                .subscripts
                .iter()
                .map(terms)
                .eq(other.subscripts.iter().map(terms))
    }

    /// Returns the constant term of each subscript.
    pub fn offsets(&self) -> SmallVec<[i64; 4]> {
        let constant = |subscript: &Option<Sum>| subscript.as_ref().map_or(0, Sum::constant);
        self.subscripts.iter().map(constant).collect()
    }

    /// Whether both references have one array and the same subscripts.
    pub fn has_same_subscripts(&self, other: &Self) -> bool {
        self.array == other.array && self.subscripts == other.subscripts
    }
}

impl Instruction {
    /// Returns the instruction that declares `variable` with the content of `source`.
    pub fn copy(variable: Variable, source: Operand) -> Self {
        Self {
            action: Action::Copy,
            inputs: hir_core::smallvec![source],
            outputs: hir_core::smallvec![variable],
            references: SmallVec::new(),
        }
    }

    /// Returns the instruction that gives `variable` the content of `source`.
    pub fn assign(variable: Variable, source: Operand) -> Self {
        Self {
            action: Action::Assign,
            ..Self::copy(variable, source)
        }
    }

    /// Returns the cell of a load or a store.
    pub fn cell(&self) -> Option<&Reference> {
        match self.action {
            Action::Load(_) | Action::Store { .. } => self.references.first(),
            _ => None,
        }
    }

    /// Returns the operand that a store writes.
    pub fn stored(&self) -> Option<&Operand> {
        match self.action {
            Action::Store { value, .. } => Some(&self.inputs[value]),
            _ => None,
        }
    }

    /// Returns the variables that the instruction reads.
    pub fn read_variables(&self) -> impl Iterator<Item = Variable> {
        self.inputs.iter().filter_map(|input| match input {
            Operand::Variable(variable) => Some(*variable),
            _ => None,
        })
    }

    /// Returns the variables that the instruction reads, declares or assigns.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.read_variables().chain(self.outputs.iter().copied())
    }

    /// Puts `replacement` in the place of `symbol`.
    pub fn substitute(&mut self, symbol: Symbol, replacement: &Sum) {
        for input in &mut self.inputs {
            if let Operand::Index(sum, _) = input {
                sum.substitute(symbol, replacement);
            }
        }
        for reference in &mut self.references {
            for subscript in reference.subscripts.iter_mut().flatten() {
                subscript.substitute(symbol, replacement);
            }
        }
    }
}

impl Node {
    /// Returns the node as a loop, if it is one.
    pub fn as_loop(&self) -> Option<&Loop> {
        match self {
            Self::Loop(looping) => Some(looping),
            Self::Statement(_) => None,
        }
    }

    /// Returns the statements at or inside each of `nodes`, in order.
    pub fn statements(nodes: &[Self]) -> Vec<&Statement> {
        let mut statements = Vec::new();
        let mut pending: Vec<_> = nodes.iter().rev().collect();
        while let Some(node) = pending.pop() {
            match node {
                Self::Statement(statement) => statements.push(statement),
                Self::Loop(looping) => pending.extend(looping.body.iter().rev()),
            }
        }
        statements
    }

    /// Returns the instructions at or inside each of `nodes`, in order.
    pub fn instructions(nodes: &[Self]) -> impl Iterator<Item = &Instruction> {
        Self::statements(nodes)
            .into_iter()
            .flat_map(|statement| &statement.instructions)
    }

    /// Calls `visit` with each statement at or inside the node, in order.
    pub fn for_each_statement(&mut self, visit: &mut dyn FnMut(&mut Statement)) {
        match self {
            Self::Statement(statement) => visit(statement),
            Self::Loop(looping) => {
                for node in &mut looping.body {
                    node.for_each_statement(visit);
                }
            }
        }
    }

    /// Whether the statement `id` is at or inside the node.
    pub fn contains(&self, id: StatementId) -> bool {
        match self {
            Self::Statement(statement) => statement.id == id,
            Self::Loop(looping) => looping.body.iter().any(|node| node.contains(id)),
        }
    }

    /// Whether the node is or holds a loop that `is_wanted` accepts.
    pub fn has_loop(&self, is_wanted: &dyn Fn(&Loop) -> bool) -> bool {
        self.as_loop().is_some_and(|looping| {
            is_wanted(looping) || looping.body.iter().any(|node| node.has_loop(is_wanted))
        })
    }

    /// Puts `replacement` in the place of `symbol`.
    pub fn substitute(&mut self, symbol: Symbol, replacement: &Sum) {
        match self {
            Self::Statement(statement) => {
                for instruction in &mut statement.instructions {
                    instruction.substitute(symbol, replacement);
                }
            }
            Self::Loop(looping) => looping.substitute(symbol, replacement),
        }
    }
}

impl Loop {
    /// Returns a loop with this one's range around another body.
    pub fn with_body(&self, body: Vec<Node>) -> Self {
        Self {
            counter: self.counter,
            constraints: self.constraints.clone(),
            kind: self.kind.clone(),
            origin: self.origin,
            body,
        }
    }

    /// Returns the constraints that bound the counter from below.
    pub fn lower_bounds(&self) -> impl Iterator<Item = &Sum> {
        self.constraints
            .iter()
            .filter(|constraint| constraint.factor(self.counter) > 0)
    }

    /// Returns the constraints that bound the counter from above.
    pub fn upper_bounds(&self) -> impl Iterator<Item = &Sum> {
        self.constraints
            .iter()
            .filter(|constraint| constraint.factor(self.counter) < 0)
    }

    /// Returns the counter's first value, if that is one sum.
    pub fn first(&self) -> Option<Sum> {
        self.only_end(self.lower_bounds()).map(|rest| -rest)
    }

    /// Returns the counter's last value, if that is one sum.
    pub fn last(&self) -> Option<Sum> {
        self.only_end(self.upper_bounds())
    }

    fn only_end<'a>(&self, mut bounds: impl Iterator<Item = &'a Sum>) -> Option<Sum> {
        let bound = bounds.next()?;
        let is_only = bounds.next().is_none() && bound.factor(self.counter).abs() == 1;
        is_only.then(|| bound.without(self.counter))
    }

    /// Whether some bound depends on `symbol`.
    pub fn is_bounded_by(&self, symbol: Symbol) -> bool {
        self.constraints.iter().any(|bound| bound.has(symbol))
    }

    /// Whether the loop is to be unrolled.
    pub fn is_unrolled(&self) -> bool {
        matches!(self.kind, LoopKind::Unrolled { .. })
    }

    /// Puts `replacement` in the place of `symbol`, in the bounds and in the body.
    pub fn substitute(&mut self, symbol: Symbol, replacement: &Sum) {
        for constraint in &mut self.constraints {
            constraint.substitute(symbol, replacement);
        }
        for node in &mut self.body {
            node.substitute(symbol, replacement);
        }
    }

    /// Returns the variables of which each unrolled iteration has its own copy. A rolled loop has none.
    pub fn private_variables(&self) -> &[Variable] {
        match &self.kind {
            LoopKind::Unrolled { private, .. } => private,
            _ => &[],
        }
    }

    /// Returns the variables that are declared in the body.
    pub fn declared_variables(&self) -> Vec<Variable> {
        Node::instructions(&self.body)
            .filter(|instruction| instruction.action != Action::Assign)
            .flat_map(|instruction| instruction.outputs.iter().copied())
            .collect()
    }

    /// Returns the variables that the body assigns and does not declare, each once.
    pub fn carried_variables(&self) -> Vec<Variable> {
        let mut carried: Vec<_> = Node::instructions(&self.body)
            .filter(|instruction| instruction.action == Action::Assign)
            .map(|instruction| instruction.outputs[0])
            .collect();
        if !carried.is_empty() {
            let mut declared = self.declared_variables();
            declared.sort_unstable();
            carried.retain(|variable| declared.binary_search(variable).is_err());
            carried.sort_unstable();
            carried.dedup();
        }
        carried
    }
}
