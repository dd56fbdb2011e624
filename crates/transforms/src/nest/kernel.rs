//! The facts about one innermost loop body that the cost model needs.
//!
//! The loops around the body are its *levels*. A set of levels is a bit mask.

use hashbrown::HashMap;
use hir_analysis::nest::{
    Action, Array, Direction, Instruction, Loop, LoopKind, Node, Occurrence, Operand, Reference,
    Sum, Symbol, Variable,
};
use hir_core::{Ir, Op, SmallVec, Type};

use super::editor::Editor;
use super::estimate::Estimates;

/// The cycles from a store until a load of the same cell has its value.
const FORWARDING_LATENCY: f64 = 5.0;
/// The greatest cost of an op that has a vector instruction. Costlier ones call a library.
const COSTLIEST_INSTRUCTION: u32 = 20;

/// One loop around a kernel.
pub(super) struct Level {
    pub counter: Symbol,
    pub origin: Op,
    pub trips: f64,
    /// The other levels on which the bounds depend.
    pub bounded_by: u32,
    /// Whether two iterations that differ only at this level may depend on each other.
    pub is_carrying: bool,
    /// Whether such iterations share nothing but a sum of integers, which may be formed in any order.
    pub carries_only_integers: bool,
    /// Whether the level carries one of the kernel's variables.
    pub carries_variable: bool,
    /// Whether the trip count is known, and is no guess.
    pub is_constant: bool,
    pub is_unrolled: bool,
}

/// The references of a kernel to one array that differ only by constants.
pub(super) struct Stream {
    pub array: Array,
    /// For each subscript, the factor of each level's counter.
    pub factors: Vec<SmallVec<[i64; 8]>>,
    /// For each subscript, how far apart its constants are.
    pub spread: SmallVec<[i64; 4]>,
    /// The levels on which the cell depends.
    pub levels: u32,
    pub element_bytes: f64,
    /// For each subscript, the bytes from one index to the next, if the array's type says.
    pub strides: SmallVec<[Option<u64>; 4]>,
    /// The number of distinct cells that one iteration reads, and that it writes.
    pub loads: f64,
    pub stores: f64,
    /// Whether all subscripts are known.
    pub is_linear: bool,
}

/// One op of a kernel that is no load or store.
pub(super) struct Work {
    /// The levels on which its operands depend.
    pub levels: u32,
    /// The cycles between two such ops, if none waits for another.
    pub cycles: f64,
    pub has_vector_form: bool,
}

/// The body of a loop that has no rolled loop inside.
pub(super) struct Kernel {
    pub levels: Vec<Level>,
    /// The levels that may be reordered. The last of them is the innermost rolled loop.
    pub band: std::ops::Range<usize>,
    pub streams: Vec<Stream>,
    pub work: Vec<Work>,
    /// The variables that iterations pass on, each with the levels at which it is declared anew.
    pub accumulators: Vec<u32>,
    /// The cycles from reading what one iteration has left to leaving it for the next.
    pub latency: f64,
}

impl Stream {
    /// Returns the greatest power of two that is known to divide the bytes of a step at `level`.
    pub(super) fn step_alignment(&self, level: usize) -> u64 {
        let moving = self
            .factors
            .iter()
            .zip(&self.strides)
            .filter(|(factors, _)| factors[level] != 0);
        let zeros = moving
            .map(|(_, stride)| stride.map_or(0, u64::trailing_zeros))
            .min();
        1 << zeros.unwrap_or(0).min(u64::BITS - 1)
    }

    /// Whether a step at `level` goes to an adjacent cell.
    pub(super) fn is_contiguous_at(&self, level: usize) -> bool {
        match self.factors.split_last() {
            Some((last, others)) => {
                self.is_linear
                    && last[level].abs() == 1
                    && others.iter().all(|factors| factors[level] == 0)
            }
            None => false,
        }
    }
}

/// Whether the set `levels` holds `level`.
pub(super) fn has_level(levels: u32, level: usize) -> bool {
    levels >> level & 1 == 1
}

/// Returns the set of the positions in `levels` at which `is_member` holds.
pub(super) fn levels_where<T>(levels: &[T], is_member: impl Fn(&T) -> bool) -> u32 {
    let mut members = 0;
    for (position, level) in levels.iter().enumerate() {
        if is_member(level) {
            members |= 1 << position;
        }
    }
    members
}

/// Returns the levels on whose counters `sum` depends.
fn levels_of(sum: &Sum, loops: &[&Loop]) -> u32 {
    levels_where(loops, |looping| sum.has(looping.counter))
}

fn is_float(ir: &Ir, op: Op) -> bool {
    op.operands(ir)
        .chain(op.results(ir))
        .any(|value| value.ty(ir).element().is_float())
}

/// Returns the cycles until the result of `op` is ready.
fn latency_of(ir: &Ir, op: Op) -> f64 {
    let cost: u32 = op
        .walk(ir)
        .map(|inner| inner.schema(ir).cost())
        .max()
        .unwrap_or(0);
    let least = if is_float(ir, op) { 3.0 } else { 1.0 };
    (f64::from(cost) * 0.7).max(least)
}

impl Kernel {
    /// Describes the innermost body of `loops`, of which at most `band_depth` may be reordered.
    pub(super) fn of(ir: &Ir, editor: &mut Editor, loops: &[&Loop], band_depth: usize) -> Self {
        let innermost = loops
            .iter()
            .rposition(|looping| !looping.is_unrolled())
            .unwrap_or(0);
        let is_fixed =
            |looping: &&Loop| looping.is_unrolled() || looping.kind == LoopKind::Remainder;
        let outermost = loops[..innermost]
            .iter()
            .rposition(is_fixed)
            .map_or(0, |fixed| fixed + 1);
        let body = &loops[loops.len() - 1].body;
        let instructions: Vec<_> = Node::instructions(body).collect();

        let mut kernel = Self {
            levels: Vec::new(),
            band: outermost.max((innermost + 1).saturating_sub(band_depth))..innermost + 1,
            streams: Vec::new(),
            work: Vec::new(),
            accumulators: Vec::new(),
            latency: 0.0,
        };
        kernel.add_levels(ir, editor, loops);
        let variable_levels = kernel.add_work(ir, loops, &instructions);
        kernel.add_streams(ir, editor, loops, &instructions, &variable_levels);
        kernel.latency = recurrence_latency(ir, &instructions);
        kernel
    }

    /// Whether two streams move through one array at `level`, and one of them writes. A back end can
    /// then seldom show that the loop may be vectorized.
    pub(super) fn shares_array_at(&self, level: usize) -> bool {
        let moving = || {
            self.streams
                .iter()
                .filter(|stream| has_level(stream.levels, level))
        };
        moving().any(|written| {
            written.stores > 0.0
                && moving()
                    .filter(|other| other.array == written.array)
                    .count()
                    > 1
        })
    }

    fn add_levels(&mut self, ir: &Ir, editor: &mut Editor, loops: &[&Loop]) {
        let innermost = loops[loops.len() - 1];
        let occurrences = Occurrence::distinct_in(&innermost.body, loops);
        let has_floats = Node::instructions(&innermost.body).any(
            |instruction| matches!(instruction.action, Action::Compute(op) if is_float(ir, op)),
        );
        let assigned = innermost.carried_variables();
        let scope = editor.outermost_scope();
        let mut estimates = Estimates::default();

        for (level, looping) in loops.iter().enumerate() {
            let mut order: Vec<_> = loops
                .iter()
                .map(|other| (other.counter, Direction::Equal))
                .collect();
            order[level].1 = Direction::Less;
            let is_relevant = level >= self.band.start;
            let mut carries = |occurrences: &[Occurrence<'_>]| {
                is_relevant
                    && editor
                        .tester
                        .find_conflict(&scope, occurrences, occurrences, &order)
                        .is_some()
            };
            let carries_cell = carries(&occurrences);
            let mut moving = occurrences.clone();
            moving.retain(|occurrence| occurrence.reference.has(looping.counter));
            let carries_moving_cell = carries_cell && carries(&moving);

            let carries_variable = match &looping.kind {
                LoopKind::Unrolled { private, .. } => {
                    assigned.iter().any(|variable| !private.contains(variable))
                }
                _ => {
                    !assigned.is_empty()
                        && looping
                            .carried_variables()
                            .iter()
                            .any(|variable| assigned.contains(variable))
                }
            };
            self.levels.push(Level {
                counter: looping.counter,
                origin: looping.origin,
                trips: estimates.enter(looping),
                is_carrying: carries_cell || carries_variable,
                carries_only_integers: !has_floats && !carries_moving_cell,
                carries_variable,
                bounded_by: levels_where(&loops[..level], |outer| {
                    looping.is_bounded_by(outer.counter)
                }),
                is_constant: looping
                    .constraints
                    .iter()
                    .all(|bound| bound.terms().len() == 1),
                is_unrolled: looping.is_unrolled(),
            });
        }
    }

    /// Adds the ops and the accumulators. Returns the levels on which each variable depends.
    fn add_work(
        &mut self,
        ir: &Ir,
        loops: &[&Loop],
        instructions: &[&Instruction],
    ) -> HashMap<Variable, u32> {
        // A variable from outside the body is taken to differ at each level that is outside the
        // innermost rolled loop, and at each unrolled level.
        let from_outside = !(1 << (self.band.end - 1));
        let mut variable_levels = HashMap::new();
        for instruction in instructions {
            let mut levels = 0;
            for input in &instruction.inputs {
                levels |= match input {
                    Operand::Outer(_) => 0,
                    Operand::Index(sum, _) => levels_of(sum, loops),
                    Operand::Variable(variable) => variable_levels
                        .get(variable)
                        .copied()
                        .unwrap_or(from_outside),
                };
            }
            match instruction.action {
                Action::Compute(op) => {
                    let costs = || op.walk(ir).map(|inner| inner.schema(ir).cost());
                    let cycles = costs()
                        .map(|cost| f64::from(cost).min(1.0 + f64::from(cost) / 2.5) / 2.0)
                        .sum();
                    let has_vector_form = instruction.references.is_empty()
                        && costs().all(|cost| cost <= COSTLIEST_INSTRUCTION);
                    self.work.push(Work {
                        levels,
                        cycles,
                        has_vector_form,
                    });
                }
                Action::Assign => {
                    let declared_anew = levels_where(&self.levels, |level| !level.carries_variable);
                    self.accumulators.push(declared_anew);
                    continue;
                }
                _ => {}
            }
            variable_levels.extend(instruction.outputs.iter().map(|&output| (output, levels)));
        }
        variable_levels
    }

    fn add_streams(
        &mut self,
        ir: &Ir,
        editor: &Editor,
        loops: &[&Loop],
        instructions: &[&Instruction],
        variable_levels: &HashMap<Variable, u32>,
    ) {
        let mut seen = Vec::<&Reference>::new();
        let mut models = Vec::<&Reference>::new();
        for instruction in instructions {
            for reference in &instruction.references {
                let is_repeat = |other: &&Reference| {
                    other.is_write == reference.is_write && other.has_same_subscripts(reference)
                };
                if seen.iter().any(is_repeat) {
                    continue;
                }
                seen.push(reference);

                let position = models
                    .iter()
                    .position(|model| model.differs_by_constants_from(reference));
                let position = position.unwrap_or_else(|| {
                    let ty = editor.nest.arrays[reference.array.0].ty(ir);
                    let mut stream = new_stream(reference, ty, loops);
                    if !stream.is_linear {
                        let of_variable =
                            |variable| variable_levels.get(&variable).copied().unwrap_or(u32::MAX);
                        stream.levels |= instruction
                            .read_variables()
                            .map(of_variable)
                            .fold(0, |all, levels| all | levels);
                    }
                    models.push(reference);
                    self.streams.push(stream);
                    models.len() - 1
                });

                let stream = &mut self.streams[position];
                if reference.is_write {
                    stream.stores += 1.0
                } else {
                    stream.loads += 1.0
                }
                let offsets = std::iter::zip(reference.offsets(), models[position].offsets());
                for (spread, (own, model)) in stream.spread.iter_mut().zip(offsets) {
                    *spread = (*spread).max(own.saturating_sub(model).saturating_abs());
                }
            }
        }
    }
}

fn new_stream(reference: &Reference, array_type: Type, loops: &[&Loop]) -> Stream {
    let factors = |subscript: &Option<Sum>| {
        let factor = |looping: &&Loop| {
            subscript
                .as_ref()
                .map_or(0, |sum| sum.factor(looping.counter))
        };
        loops.iter().map(factor).collect()
    };
    let known = || reference.subscripts.iter().flatten();
    let shape = array_type.as_reference().and_then(|array| array.shape);
    let element_bytes = array_type.element().size_in_bytes().unwrap_or(8);
    let stride = |dimension: usize| {
        let mut inner_sizes = shape?.get(dimension + 1..)?.iter();
        inner_sizes.try_fold(element_bytes, |bytes, &size| {
            bytes.checked_mul(size.try_into().ok()?)
        })
    };
    Stream {
        array: reference.array,
        factors: reference.subscripts.iter().map(factors).collect(),
        spread: hir_core::smallvec![0; reference.subscripts.len()],
        levels: known().fold(0, |all, sum| all | levels_of(sum, loops)),
        element_bytes: element_bytes as f64,
        strides: (0..reference.subscripts.len()).map(stride).collect(),
        loads: 0.0,
        stores: 0.0,
        is_linear: shape.is_some_and(|shape| shape.len() == known().count()),
    }
}

/// Returns the longest path from a read of what the kernel writes, to a write.
fn recurrence_latency(ir: &Ir, instructions: &[&Instruction]) -> f64 {
    let writes = || {
        let references = instructions
            .iter()
            .flat_map(|instruction| &instruction.references);
        references.filter(|reference| reference.is_write)
    };
    let mut ready = HashMap::<Variable, f64>::new();
    for instruction in instructions {
        if instruction.action == Action::Assign {
            ready.insert(instruction.outputs[0], 0.0);
        }
    }

    let mut longest: f64 = 0.0;
    for instruction in instructions {
        let mut start = instruction
            .read_variables()
            .filter_map(|variable| ready.get(&variable).copied())
            .reduce(f64::max);
        let reads = instruction.references.iter().filter(|read| !read.is_write);
        for read in reads {
            for write in writes().filter(|write| write.differs_by_constants_from(read)) {
                let delay = if write.has_same_subscripts(read) {
                    0.0
                } else {
                    FORWARDING_LATENCY
                };
                start = Some(start.map_or(delay, |start| start.max(delay)));
            }
        }
        let Some(start) = start else { continue };
        let end = match instruction.action {
            Action::Assign | Action::Store { .. } => {
                longest = longest.max(start);
                continue;
            }
            Action::Compute(op) => start + latency_of(ir, op),
            Action::Load(_) | Action::Copy => start,
        };
        ready.extend(instruction.outputs.iter().map(|&output| (output, end)));
    }
    longest
}
