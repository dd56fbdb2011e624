//! Copying ops, within an arena or from one into another, and copying a whole arena.
//!
//! All copies are created first and their operands are wired afterwards, since a use may come
//! before its definition.

use super::{
    Block, Builder, Handle, Ir, Op, OpState, Position, Region, SourceNames, Value, fresh_stamp,
};
use crate::HandleMap;
use crate::limits::recurse;

/// Maps original values, blocks and ops to their copies. Cloning reads the mapping, and adds
/// everything that it copies.
#[derive(Clone, Debug, Default)]
#[doc(alias = "IRMapping")]
pub struct Mapping {
    values: HandleMap<Value, Value>,
    blocks: HandleMap<Block, Block>,
    ops: HandleMap<Op, Op>,
}

impl Mapping {
    /// Creates an empty mapping.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes copies use `copy` where originals use `original`.
    pub fn insert(&mut self, original: Value, copy: Value) {
        self.values.insert(original, copy);
    }

    /// Returns the copy of a value, or `original` itself if it is not mapped.
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// Whether `original` is mapped.
    pub fn contains(&self, original: Value) -> bool {
        self.values.contains_key(&original)
    }

    /// Returns the copy of a block, or `original` itself if it is not mapped.
    pub fn block(&self, original: Block) -> Block {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    /// Returns the copy of an op, or `original` itself if it is not mapped.
    pub fn op(&self, original: Op) -> Op {
        self.ops.get(&original).copied().unwrap_or(original)
    }
}

impl Extend<(Value, Value)> for Mapping {
    fn extend<T: IntoIterator<Item = (Value, Value)>>(&mut self, pairs: T) {
        self.values.extend(pairs);
    }
}

impl FromIterator<(Value, Value)> for Mapping {
    fn from_iter<T: IntoIterator<Item = (Value, Value)>>(pairs: T) -> Self {
        Self {
            values: pairs.into_iter().collect(),
            ..Self::default()
        }
    }
}

/// The state of one copy of an op or of a region's blocks.
struct Cloner<'a> {
    /// The arena that receives the copies.
    target: &'a mut Ir,
    /// The arena of the originals, or `None` if they are in `target`.
    foreign: Option<&'a Ir>,
    mapping: &'a mut Mapping,
    /// Each original op with its copy, which has no operands yet.
    unwired: Vec<(Op, Op)>,
}

impl<'a> Cloner<'a> {
    fn new(target: &'a mut Ir, foreign: Option<&'a Ir>, mapping: &'a mut Mapping) -> Self {
        Self {
            target,
            foreign,
            mapping,
            unwired: Vec::new(),
        }
    }

    /// Returns the arena of the originals.
    fn source(&self) -> &Ir {
        self.foreign.unwrap_or(self.target)
    }

    /// Records `copy` in the mapping, and gives it the source name of `original`.
    fn map_value(&mut self, original: Value, copy: Value) {
        self.mapping.insert(original, copy);
        if let Some(name) = original.source_name(self.source())
            && let Some(names) = &mut self.target.names
        {
            names.values.insert(copy, name);
        }
    }

    /// Records `copy` in the mapping, and gives it the source name of `original`.
    fn map_block(&mut self, original: Block, copy: Block) {
        self.mapping.blocks.insert(original, copy);
        if let Some(source_names) = &self.source().names
            && let Some(&name) = source_names.blocks.get(&original)
            && let Some(names) = &mut self.target.names
        {
            names.blocks.insert(copy, name);
        }
    }

    /// Copies `op`, and leaves the copy in no block.
    fn copy_op(&mut self, op: Op) -> Op {
        let source = self.source();
        let own_arena = if op == source.root() && op.schema(source).owns_arena() {
            Some(source)
        } else {
            op.nested(source)
        };
        let copy = match own_arena {
            Some(arena) => {
                let arena = Box::new(arena.duplicate());
                self.target.adopt(arena)
            }
            None => self.copy_plain_op(op),
        };
        self.mapping.ops.insert(op, copy);
        copy
    }

    /// Copies an op that has no arena of its own. The copy gets its operands later.
    fn copy_plain_op(&mut self, op: Op) -> Op {
        let source = self.source();
        let mut state = OpState::like(source, op);
        state.result_types.extend(op.results(source).types(source));
        let successors = op.successors(source).map(|block| self.mapping.block(block));
        state.successors.extend(successors);
        for position in 0..op.regions(source).len() {
            let from = op.region(self.source(), position);
            let into = self.target.create_region();
            recurse(|| self.copy_blocks(from, into, None));
            state.regions.push(into);
        }

        let copy = self.target.create_op(&state);
        for position in 0..state.result_types.len() {
            let result = op.result(self.source(), position);
            self.map_value(result, copy.result(self.target, position));
        }
        self.unwired.push((op, copy));
        copy
    }

    fn copy_blocks(&mut self, from: Region, into: Region, next: Option<Block>) {
        // All blocks are created before any op, since a branch may go to a later block.
        let blocks: smallvec::SmallVec<[Block; 2]> = from.blocks(self.source()).collect();
        for &block in &blocks {
            let copy = self.target.create_block();
            copy.move_into(self.target, into, next);
            self.map_block(block, copy);
            self.copy_arguments(block, copy);
        }

        for block in blocks {
            let end = Position::End(self.mapping.block(block));
            let mut next_op = block.first_op(self.source());
            while let Some(op) = next_op {
                next_op = op.next(self.source());
                self.copy_op(op).move_to(self.target, end);
            }
        }
    }

    fn copy_arguments(&mut self, from: Block, into: Block) {
        for position in 0..from.arguments(self.source()).len() {
            let argument = from.arguments(self.source()).at(position);
            let ty = argument.ty(self.source());
            let location = argument.location(self.source());
            let copy = into.add_argument(self.target, ty, location);
            self.map_value(argument, copy);
        }
    }

    /// Gives each copied op its operands, now that every value is mapped.
    #[track_caller]
    fn wire_operands(mut self) {
        let mut operands = Vec::new();
        for (op, copy) in std::mem::take(&mut self.unwired) {
            for original in op.operands(self.source()) {
                let value = self.mapping.value(original);
                assert!(
                    value.is_live(self.target),
                    "map every value that a copy in another function would use"
                );
                operands.push(value.index);
            }
            let Ir {
                values,
                operands: slots,
                ..
            } = &mut *self.target;
            let run = slots.allocate(values, copy.index, operands.drain(..));
            copy.data_mut(self.target).operands = run;
            self.target.note_changed_user(copy);
        }
    }
}

impl Builder<'_> {
    /// Copies `op` and everything in it, and returns the copy.
    #[track_caller]
    pub fn clone_op(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        self.copy(None, op, mapping)
    }

    /// Copies an op of another arena, and returns the copy.
    ///
    /// # Panics
    ///
    /// Panics if `mapping` lacks a value that `op` uses from outside itself.
    #[track_caller]
    pub fn clone_from(&mut self, source: &Ir, op: Op, mapping: &mut Mapping) -> Op {
        self.copy(Some(source), op, mapping)
    }

    #[track_caller]
    fn copy(&mut self, foreign: Option<&Ir>, op: Op, mapping: &mut Mapping) -> Op {
        let position = self.position();
        let mut cloner = Cloner::new(self, foreign, mapping);
        let copy = cloner.copy_op(op);
        cloner.wire_operands();
        copy.move_to(self, position);
        copy
    }
}

impl Ir {
    /// Copies the blocks of `from` into `into`, before `next` or else to the end. `from` is a
    /// region of `source`, or of this arena if `source` is `None`.
    ///
    /// # Panics
    ///
    /// Panics if a copy would use a value of another arena that `mapping` lacks.
    #[track_caller]
    pub fn clone_blocks(
        &mut self,
        source: Option<&Ir>,
        from: Region,
        into: Region,
        next: Option<Block>,
        mapping: &mut Mapping,
    ) {
        let mut cloner = Cloner::new(self, source, mapping);
        cloner.copy_blocks(from, into, next);
        cloner.wire_operands();
    }

    /// Returns this arena's handle for `original`, a handle of the arena from which this one was
    /// cloned.
    ///
    /// `original` must be older than the clone, and neither arena may have been compacted since.
    pub fn counterpart<T: Handle>(&self, original: T) -> T {
        self.handle(original.index() as u32)
    }
}

/// The clone has the same rows under a new stamp, because the rows of the two arenas diverge as
/// soon as either is edited.
impl Clone for Ir {
    fn clone(&self) -> Self {
        let stamp = fresh_stamp();
        Self {
            id: self.id,
            stamp,
            root: self.root,
            context: self.context.clone(),
            source: self.source.clone(),
            ops: self.ops.clone(),
            erased_ops: self.erased_ops,
            blocks: self.blocks.clone(),
            regions: self.regions.clone(),
            values: self.values.clone(),
            results: self.results.clone(),
            properties: self.properties.clone(),
            edges: self.edges.clone(),
            operands: self.operands.clone(),
            successors: self.successors.clone(),
            nested: recurse(|| self.nested.clone()),
            names: self
                .names
                .as_ref()
                .map(|names| Box::new(names.restamped(stamp))),
            index_width: self.index_width,
            index_constants: self.index_constants,
            undeclared_kinds: self.undeclared_kinds,
            may_hold_restricted: self.may_hold_restricted,
            unrestricted: self.unrestricted.emptied(),
            holdings: self.holdings.clone(),
            revision: self.revision,
            loans: self.loans,
            // Listeners stay with the original.
            journal: None,
            spare_flags: Vec::new(),
        }
    }
}

impl SourceNames {
    /// Returns the same names, keyed by the handles of a clone that has `stamp`.
    fn restamped(&self, stamp: u32) -> Self {
        Self {
            values: self
                .values
                .iter()
                .map(|(value, &name)| (Value::from_parts(value.index, stamp), name))
                .collect(),
            blocks: self
                .blocks
                .iter()
                .map(|(block, &name)| (Block::from_parts(block.index, stamp), name))
                .collect(),
            retired: self.retired.clone(),
        }
    }
}
