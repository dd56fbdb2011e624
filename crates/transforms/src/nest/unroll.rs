//! Unrolls the point loops that unroll-and-jam has left.

use hashbrown::HashMap;
use hir_analysis::nest::{Instruction, LoopKind, Nest, Node, Operand, Sum, Symbol, Variable};
use hir_core::SmallVec;

/// Returns the number of instructions that `nodes` have once they are unrolled.
pub(super) fn unrolled_size(nodes: &[Node]) -> usize {
    let size = |node: &Node| match node {
        Node::Statement(statement) => statement.instructions.len(),
        Node::Loop(looping) => match looping.kind {
            LoopKind::Unrolled { count, .. } => {
                unrolled_size(&looping.body).saturating_mul(count as usize)
            }
            _ => unrolled_size(&looping.body).saturating_add(1),
        },
    };
    nodes.iter().map(size).fold(0, usize::saturating_add)
}

/// Returns `nodes` with their point loops unrolled, and adjacent statements joined.
pub(super) fn unroll(nest: &mut Nest, nodes: &[Node]) -> Vec<Node> {
    let mut unroller = Unroller {
        nest,
        points: Vec::new(),
        copies: HashMap::new(),
    };
    let mut unrolled = Vec::new();
    unroller.append(nodes, &mut unrolled);
    unrolled
}

/// One iteration of a point loop.
struct Point<'a> {
    counter: Symbol,
    value: i64,
    private: &'a [Variable],
}

/// The points to which one copy of a variable belongs, ordered by their counters.
type Lane = SmallVec<[(Symbol, i64); 2]>;

struct Unroller<'a, 'n> {
    nest: &'n mut Nest,
    /// The iterations around the node that is being copied.
    points: Vec<Point<'a>>,
    copies: HashMap<(Variable, Lane), Variable>,
}

impl<'a> Unroller<'a, '_> {
    fn append(&mut self, nodes: &'a [Node], unrolled: &mut Vec<Node>) {
        for node in nodes {
            let looping = match node {
                Node::Statement(statement) => {
                    self.append_instructions(&statement.instructions, unrolled);
                    continue;
                }
                Node::Loop(looping) => looping,
            };
            if let LoopKind::Unrolled { count, private } = &looping.kind {
                for value in 0..*count {
                    self.points.push(Point {
                        counter: looping.counter,
                        value,
                        private,
                    });
                    self.append(&looping.body, unrolled);
                    self.points.pop();
                }
            } else {
                let mut copy = looping.with_body(Vec::new());
                for point in &self.points {
                    copy.substitute(point.counter, &Sum::from(point.value));
                }
                self.append(&looping.body, &mut copy.body);
                unrolled.push(Node::Loop(copy));
            }
        }
    }

    fn append_instructions(&mut self, instructions: &[Instruction], unrolled: &mut Vec<Node>) {
        let copies: Vec<_> = instructions
            .iter()
            .map(|instruction| self.copy(instruction))
            .collect();
        match unrolled.last_mut() {
            Some(Node::Statement(last)) => last.instructions.extend(copies),
            _ => unrolled.push(self.nest.new_statement(copies)),
        }
    }

    fn copy(&mut self, instruction: &Instruction) -> Instruction {
        let mut copy = instruction.clone();
        for point in &self.points {
            copy.substitute(point.counter, &Sum::from(point.value));
        }
        for input in &mut copy.inputs {
            if let Operand::Variable(variable) = input {
                *variable = self.own_copy(*variable);
            }
        }
        for output in &mut copy.outputs {
            *output = self.own_copy(*output);
        }
        copy
    }

    /// Returns the copy of `variable` that belongs to the current points.
    fn own_copy(&mut self, variable: Variable) -> Variable {
        let owners = self
            .points
            .iter()
            .filter(|point| point.private.contains(&variable));
        let mut lane: Lane = owners.map(|point| (point.counter, point.value)).collect();
        if lane.is_empty() {
            return variable;
        }
        lane.sort_unstable();
        *self
            .copies
            .entry((variable, lane))
            .or_insert_with(|| self.nest.new_variable())
    }
}
