//! Loop nests in a form that can be reasoned about exactly, and the dependences in them.
//!
//! [`Nest::lift`] reads a nest through the loop and access interfaces. It gives a tree of [`Loop`]s
//! and [`Statement`]s, in which bounds and subscripts are linear [`Sum`]s of *counters* and of
//! *parameters*, the integers that the nest does not change. Every counter goes up in steps of 1.
//!
//! A *dependence* is a pair of accesses to one cell, at least one of which writes. Any order of the
//! statements that keeps each such pair in order computes the same bits. [`DependenceTester`] finds
//! them by solving over the integers.
//!
//! The tree describes the program under two conditions, which whoever relies on it must test: that no
//! [`Obligation`] wraps, and that each pair of [`Nest::assumed_apart`] is apart.

mod arrays;
mod dependence;
mod integer_set;
mod lift;
mod linearize;
mod question;
mod sum;
mod tree;

pub use dependence::{
    Dependence, DependenceKind, DependenceTester, Direction, Distance, Occurrence, Scope,
};
use hir_core::{Op, Type, Value};
pub use lift::CannotLift;
pub use sum::{Sum, Symbol};
pub use tree::{
    Action, Array, Instruction, Loop, LoopKind, Node, Operand, Reference, Statement, StatementId,
    Variable,
};

/// One or more adjacent loops, with all that is inside them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Nest {
    /// The outermost loop ops, in order.
    pub roots: Vec<Op>,
    /// The speculatable ops in and among the roots that use no counter, in order. Their results count
    /// as defined before the nest.
    pub preamble: Vec<Op>,
    /// The loops and statements.
    pub body: Vec<Node>,
    /// The variable that holds each result of the roots.
    pub results: Vec<(Value, Variable)>,
    /// The parameters, in the order in which the source first uses them.
    pub parameters: Vec<Parameter>,
    /// The counters of the source, each after those around it.
    pub counters: Vec<Counter>,
    /// The sums that the source computes in a type of limited width.
    pub obligations: Vec<Obligation>,
    /// The memref behind each [`Array`].
    pub arrays: Vec<Value>,
    /// The pairs of arrays that are taken not to overlap, although only a test can show that.
    pub assumed_apart: Vec<[Array; 2]>,
    /// The pairs of arrays that may overlap, and cannot be tested.
    pub may_overlap: Vec<[Array; 2]>,
    symbol_count: u32,
    variable_count: u32,
    statement_count: u32,
}

/// An integer that the nest does not change.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The symbol that stands for it.
    pub symbol: Symbol,
    /// The integer.
    pub value: Value,
    /// The counters around a bound or an access that is undefined if the value is poison, outermost
    /// first. `None` if all such uses are under a condition.
    pub demanded_within: Option<Vec<Symbol>>,
}

/// A counter of one of the source's loops.
#[derive(Clone, Debug)]
pub struct Counter {
    /// The symbol that stands for it.
    pub symbol: Symbol,
    /// The counter takes the values for which none of these sums is negative.
    pub constraints: Vec<Sum>,
}

/// A sum that equals a value of the source only if it does not wrap.
#[derive(Clone, Debug, PartialEq)]
pub struct Obligation {
    /// The sum, over parameters and the source's counters.
    pub sum: Sum,
    /// The type of which the sum must be a signed value.
    pub ty: Type,
    /// Whether the source reads the value as unsigned, so that the sum may not be negative either.
    pub is_unsigned: bool,
}

impl Nest {
    /// Returns a symbol that is not yet in use.
    pub fn new_symbol(&mut self) -> Symbol {
        self.symbol_count += 1;
        Symbol(self.symbol_count - 1)
    }

    /// Returns a variable that is not yet in use.
    pub fn new_variable(&mut self) -> Variable {
        self.variable_count += 1;
        Variable(self.variable_count - 1)
    }

    /// Returns a statement of `instructions` with an identity of its own.
    pub fn new_statement(&mut self, instructions: Vec<Instruction>) -> Node {
        self.statement_count += 1;
        Node::Statement(Statement {
            id: StatementId(self.statement_count - 1),
            instructions,
        })
    }

    /// Returns a copy of `looping` whose statements have identities of their own.
    pub fn duplicate(&mut self, looping: &Loop) -> Loop {
        let copy = |node: &Node| match node {
            Node::Statement(statement) => self.new_statement(statement.instructions.clone()),
            Node::Loop(inner) => Node::Loop(self.duplicate(inner)),
        };
        looping.with_body(looping.body.iter().map(copy).collect())
    }

    /// Whether `symbol` is a parameter.
    pub fn is_parameter(&self, symbol: Symbol) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.symbol == symbol)
    }
}
