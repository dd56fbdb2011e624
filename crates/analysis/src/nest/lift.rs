//! Reads loop ops as a [`Nest`].

use hashbrown::{HashMap, HashSet};
use hir_core::interfaces::{Dimension, Loop as LoopOp, LoopLike, MemoryAccess};
use hir_core::{Block, Ir, Op, SmallVec, Value};

use super::linearize::is_countable;
use super::{
    Action, Counter, Instruction, Loop, LoopKind, Nest, Node, Operand, Sum, Symbol, Variable,
};
use crate::Aliases;

/// The most loops that may lie inside one another.
const MOST_DEPTH: usize = 12;
/// The most ops that a nest may have.
const MOST_OPS: usize = 2000;
/// The most arrays that a nest may access.
pub(super) const MOST_ARRAYS: usize = 24;

/// Why loops cannot be read as a nest. An `Op` in a variant is the obstacle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CannotLift {
    /// The nest is past a bound on the work.
    #[error("it has more than {MOST_DEPTH} levels, {MOST_OPS} ops or {MOST_ARRAYS} arrays")]
    TooLarge,
    /// A loop does more than count and carry values.
    #[error("a loop in it does not simply count up to a bound, by a constant step")]
    NotCounted(Op),
    /// A loop's bounds are not linear.
    #[error("the bounds of a loop are not linear in the counters around it")]
    NonLinearBound(Op),
    /// A loop has attributes, which may not hold for another loop.
    #[error("a loop has attributes, which may not hold once its iterations are reordered")]
    Annotated(Op),
    /// An op may stop the program, leave a loop or fail to end. So may any op that may be a barrier.
    #[error("an op may stop the program, leave the loop or fail to end")]
    Observable(Op),
    /// An op allocates, frees, or reaches memory that is no part of an array.
    #[error("an op allocates or frees memory, or reaches memory that is not known before the nest")]
    UnknownMemory(Op),
    /// A nest stands inside an op that is no loop, and is worth more as a nest of its own.
    #[error("another nest stands under a condition in it")]
    HiddenNest(Op),
    /// The loops to lift together have an op between them that cannot move before them.
    #[error("an op stands between the loops")]
    NotAdjacent(Op),
}

impl CannotLift {
    /// Returns the op that is in the way, if the reason names one.
    pub fn obstacle(self) -> Option<Op> {
        match self {
            Self::TooLarge => None,
            Self::NotCounted(op)
            | Self::NonLinearBound(op)
            | Self::Annotated(op)
            | Self::Observable(op)
            | Self::UnknownMemory(op)
            | Self::HiddenNest(op)
            | Self::NotAdjacent(op) => Some(op),
        }
    }
}

impl Nest {
    /// Reads `roots`, which are loops that follow one another in a block, as one nest.
    ///
    /// # Errors
    ///
    /// If the order of the iterations may matter for more than the cells that they access, or if
    /// the iterations cannot be described.
    ///
    /// # Panics
    ///
    /// If there is no root.
    pub fn lift(ir: &Ir, roots: &[LoopOp], aliases: &mut Aliases<'_>) -> Result<Self, CannotLift> {
        let ops = roots.iter().flat_map(|root| root.walk(ir));
        let mut inner_ops = HashSet::new();
        inner_ops.extend(ops.take(MOST_OPS + 1));
        if inner_ops.len() > MOST_OPS {
            return Err(CannotLift::TooLarge);
        }

        let mut lifter = Lifter {
            nest: Self::empty(roots.iter().map(|root| **root).collect()),
            aliases,
            inner_ops,
            operands: HashMap::new(),
            sums: HashMap::new(),
            enclosing: Vec::new(),
        };
        let mut body = Body::default();
        for (position, &root) in roots.iter().enumerate() {
            if position > 0 {
                lifter.lift_gap(ir, *roots[position - 1], *root)?;
            }
            lifter.lift_loop(ir, root, &mut body)?;
            for result in root.results(ir) {
                if let Operand::Variable(variable) = lifter.operands[&result] {
                    lifter.nest.results.push((result, variable));
                }
            }
        }
        lifter.nest.body = body.finish(&mut lifter.nest);
        lifter.classify_pairs(ir);

        let mut nest = lifter.nest;
        let mut live = nest.results.iter().map(|&(_, variable)| variable).collect();
        remove_unused(&mut nest.body, &mut live);
        Ok(nest)
    }

    fn empty(roots: Vec<Op>) -> Self {
        Self {
            roots,
            preamble: Vec::new(),
            body: Vec::new(),
            results: Vec::new(),
            parameters: Vec::new(),
            counters: Vec::new(),
            obligations: Vec::new(),
            arrays: Vec::new(),
            assumed_apart: Vec::new(),
            may_overlap: Vec::new(),
            symbol_count: 0,
            variable_count: 0,
            statement_count: 0,
        }
    }
}

/// Removes the instructions whose results nothing needs, such as the arithmetic of subscripts.
/// `live` holds the variables that are read after `nodes`.
fn remove_unused(nodes: &mut Vec<Node>, live: &mut HashSet<Variable>) {
    for node in nodes.iter_mut().rev() {
        match node {
            Node::Loop(looping) => remove_unused(&mut looping.body, live),
            Node::Statement(statement) => {
                statement.instructions.reverse();
                statement.instructions.retain(|instruction| {
                    let is_needed = instruction.action == Action::Assign
                        || !instruction.references.is_empty()
                        || instruction
                            .outputs
                            .iter()
                            .any(|output| live.contains(output));
                    if is_needed {
                        live.extend(instruction.read_variables());
                        live.extend(instruction.outputs.iter().copied());
                    }
                    is_needed
                });
                statement.instructions.reverse();
            }
        }
    }
    nodes.retain(
        |node| !matches!(node, Node::Statement(statement) if statement.instructions.is_empty()),
    );
}

/// The nodes of a block that is being read, and the instructions since the last loop in it.
#[derive(Default)]
struct Body {
    nodes: Vec<Node>,
    instructions: Vec<Instruction>,
}

impl Body {
    fn end_statement(&mut self, nest: &mut Nest) {
        if !self.instructions.is_empty() {
            let instructions = std::mem::take(&mut self.instructions);
            self.nodes.push(nest.new_statement(instructions));
        }
    }

    fn finish(mut self, nest: &mut Nest) -> Vec<Node> {
        self.end_statement(nest);
        self.nodes
    }
}

/// The state of reading a nest.
pub(super) struct Lifter<'a, 'm> {
    pub nest: Nest,
    pub aliases: &'a mut Aliases<'m>,
    /// The ops at or inside the roots, but for those of the preamble.
    inner_ops: HashSet<Op>,
    /// What stands for each value that the nest has defined so far.
    operands: HashMap<Value, Operand>,
    /// Caches the wrapping sum of each value.
    pub sums: HashMap<Value, Option<Sum>>,
    /// The counters around the op that is being read.
    pub enclosing: Vec<Symbol>,
}

/// Whether `looping` runs its one region for each value of its counters, and does nothing else.
fn only_counts(ir: &Ir, looping: LoopOp) -> bool {
    let shape = looping.shape(ir);
    let [stage] = shape.stages[..] else {
        return false;
    };
    let terminator = stage.region.terminator(ir);
    let carried_count = stage.state(ir).len();
    let has_ops_in_terminator = terminator.walk(ir).nth(1).is_some();
    !looping.dimensions(ir).is_empty()
        && !shape.is_tested_at_bottom
        && !looping.has_unexplained_arguments(ir)
        && (!shape.is_parallel || carried_count == 0)
        && looping.regions(ir).len() == 1
        && looping.init_values(ir).len() == carried_count
        && looping.loop_results(ir).len() == carried_count
        && looping.results(ir).len() == carried_count
        && stage.next_state(ir).len() == carried_count
        && terminator.operands(ir).len() == carried_count
        && !has_ops_in_terminator
}

impl Lifter<'_, '_> {
    /// Whether `value` is defined before the nest, or in its preamble.
    pub(super) fn is_outer(&self, ir: &Ir, value: Value) -> bool {
        let definer = value
            .defining_op(ir)
            .or_else(|| value.block(ir)?.parent(ir));
        definer.is_none_or(|op| !self.inner_ops.contains(&op))
    }

    fn can_join_preamble(&self, ir: &Ir, op: Op) -> bool {
        op.is_speculatable(ir) && op.operands(ir).all(|operand| self.is_outer(ir, operand))
    }

    /// Adds the ops between two roots to the preamble.
    fn lift_gap(&mut self, ir: &Ir, earlier: Op, later: Op) -> Result<(), CannotLift> {
        let mut op = earlier;
        loop {
            op = op.next(ir).ok_or(CannotLift::NotAdjacent(op))?;
            if op == later {
                return Ok(());
            }
            if !self.can_join_preamble(ir, op) {
                return Err(CannotLift::NotAdjacent(op));
            }
            self.nest.preamble.push(op);
        }
    }

    fn operand(&self, value: Value) -> Operand {
        self.operands
            .get(&value)
            .cloned()
            .unwrap_or(Operand::Outer(value))
    }

    /// Declares a variable that stands for `value`.
    fn declare(&mut self, value: Value) -> Variable {
        let variable = self.nest.new_variable();
        self.operands.insert(value, Operand::Variable(variable));
        variable
    }

    fn lift_loop(&mut self, ir: &Ir, looping: LoopOp, outer: &mut Body) -> Result<(), CannotLift> {
        let op = *looping;
        if let Some(exit) = looping.early_exit(ir) {
            return Err(CannotLift::Observable(exit));
        }
        if !only_counts(ir, looping) {
            return Err(CannotLift::NotCounted(op));
        }
        if !op.attributes(ir).is_empty() || has_mapping(ir, looping) {
            return Err(CannotLift::Annotated(op));
        }
        let side_effects = self.aliases.side_effects(ir, op);
        if side_effects.is_observable() || !side_effects.references.is_empty() {
            return Err(CannotLift::Observable(op));
        }

        let mut carried = Vec::new();
        for init in looping.init_values(ir) {
            let variable = self.nest.new_variable();
            outer
                .instructions
                .push(Instruction::copy(variable, self.operand(init)));
            carried.push(variable);
        }
        outer.end_statement(&mut self.nest);

        let outer_depth = self.enclosing.len();
        let mut levels = Vec::new();
        for dimension in looping.dimensions(ir) {
            levels.push(self.lift_counter(ir, op, &dimension)?);
        }
        let mut nodes = self.lift_iteration(ir, looping, &carried)?;
        self.enclosing.truncate(outer_depth);
        for level in levels.into_iter().rev() {
            nodes = vec![Node::Loop(Loop {
                body: nodes,
                ..level
            })];
        }
        outer.nodes.extend(nodes);

        for (result, &variable) in looping.loop_results(ir).zip(&carried) {
            let copy = Instruction::copy(self.declare(result), Operand::Variable(variable));
            outer.instructions.push(copy);
        }
        Ok(())
    }

    /// Reads the body of `looping`, whose loop-carried values are in the variables `carried`.
    fn lift_iteration(
        &mut self,
        ir: &Ir,
        looping: LoopOp,
        carried: &[Variable],
    ) -> Result<Vec<Node>, CannotLift> {
        let mut body = Body::default();
        for (argument, &variable) in looping.region_iter_args(ir).zip(carried) {
            let copy = Instruction::copy(self.declare(argument), Operand::Variable(variable));
            body.instructions.push(copy);
        }
        self.lift_block(ir, looping.header_region(ir).block(ir), &mut body)?;
        for (value, &variable) in looping.yielded_values(ir).zip(carried) {
            body.instructions
                .push(Instruction::assign(variable, self.operand(value)));
        }
        Ok(body.finish(&mut self.nest))
    }

    fn lift_block(&mut self, ir: &Ir, block: Block, body: &mut Body) -> Result<(), CannotLift> {
        for op in block.body(ir) {
            if let Some(inner) = op.interface::<LoopOp>(ir) {
                self.lift_loop(ir, inner, body)?;
            } else if self.can_join_preamble(ir, op) {
                self.inner_ops.remove(&op);
                self.nest.preamble.push(op);
            } else {
                body.instructions.push(self.lift_op(ir, op)?);
            }
        }
        Ok(())
    }

    /// Enters the loop of `dimension`, and returns that loop without a body.
    ///
    /// A counter that does not go up by 1 is replaced with the number of its iteration.
    fn lift_counter(&mut self, ir: &Ir, op: Op, dimension: &Dimension) -> Result<Loop, CannotLift> {
        let stride = stride_of(ir, dimension).ok_or(CannotLift::NotCounted(op))?;
        if self.enclosing.len() == MOST_DEPTH {
            return Err(CannotLift::TooLarge);
        }
        let starts = self.end_sums(ir, dimension, &dimension.start, dimension.later());
        let bounds = self.end_sums(ir, dimension, &dimension.bound, dimension.earlier());
        let (Some(starts), Some(bounds)) = (starts, bounds) else {
            return Err(CannotLift::NonLinearBound(op));
        };

        let counter = self.nest.new_symbol();
        let mut constraints = Vec::new();
        let variable = match &starts[..] {
            _ if stride == 1 => {
                constraints.extend(starts.into_iter().map(|start| Sum::from(counter) - start));
                Sum::from(counter)
            }
            [start] => {
                constraints.push(Sum::from(counter));
                Sum::from(counter) * stride + start.clone()
            }
            _ => return Err(CannotLift::NonLinearBound(op)),
        };
        for bound in bounds {
            let remaining = (bound - variable.clone()) * stride.signum();
            constraints.push((remaining - i64::from(!dimension.is_inclusive())).tightened());
        }

        if let Some(value) = dimension.variable {
            self.sums.insert(value, Some(variable.clone()));
            self.operands
                .insert(value, Operand::Index(variable, dimension.ty));
        }
        self.enclosing.push(counter);
        self.nest.counters.push(Counter {
            symbol: counter,
            constraints: constraints.clone(),
        });
        Ok(Loop {
            counter,
            constraints,
            kind: LoopKind::Plain,
            origin: op,
            body: Vec::new(),
        })
    }

    /// Reads an op that is not a loop, with all that is inside it.
    fn lift_op(&mut self, ir: &Ir, op: Op) -> Result<Instruction, CannotLift> {
        let is_loop = |op: Op| op.interface::<LoopOp>(ir).is_some();
        let mut references = SmallVec::new();
        for inner in op.walk(ir) {
            if is_loop(inner) && inner.walk(ir).skip(1).any(is_loop) {
                return Err(CannotLift::HiddenNest(inner));
            }
            let side_effects = self.aliases.side_effects(ir, inner);
            if side_effects.is_observable() {
                return Err(CannotLift::Observable(inner));
            }
            for reference in &side_effects.references {
                references.push(self.lift_reference(ir, reference)?);
            }
        }

        let mut instruction = Instruction {
            action: Action::Compute(op),
            inputs: op
                .inputs(ir)
                .map(|input| self.operand(input.get(ir)))
                .collect(),
            outputs: op.results(ir).map(|result| self.declare(result)).collect(),
            references,
        };
        if let Some(access) = op.interface::<MemoryAccess>(ir) {
            self.refine_access(ir, access, &mut instruction);
        }
        Ok(instruction)
    }
}

/// Returns the constant that each iteration adds to the counter, if it goes towards the bound.
fn stride_of(ir: &Ir, dimension: &Dimension) -> Option<i64> {
    let step = i64::from(i32::try_from(dimension.step.constant_i64(ir)?).ok()?);
    let stride = if dimension.is_subtracted { -step } else { step };
    let goes_towards_bound = stride != 0 && (stride > 0) == dimension.is_ascending();
    (is_countable(dimension.ty) && goes_towards_bound).then_some(stride)
}

/// Whether a parallel loop has a property that maps its iterations to processors.
fn has_mapping(ir: &Ir, looping: LoopOp) -> bool {
    looping.shape(ir).is_parallel && looping.attribute(ir, "mapping").is_some()
}
