//! Copying ops, within an arena or from one into another, and copying a whole arena.
//!
//! Everything is made first and operands are wired afterwards, since a use may come before its definition.

use super::{
    Block, Builder, Handle, Ir, Op, OpState, Position, Region, SourceNames, Value, fresh_stamp,
};
use crate::HandleMap;
use crate::limits::recurse;

/// What stands for what in a copy. Cloning reads it, and adds everything that it copies.
#[derive(Clone, Debug, Default)]
#[doc(alias = "IRMapping")]
pub struct Mapping {
    values: HandleMap<Value, Value>,
    blocks: HandleMap<Block, Block>,
    ops: HandleMap<Op, Op>,
}

impl Mapping {
    /// A mapping of nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes copies use `copy` where originals use `original`.
    pub fn insert(&mut self, original: Value, copy: Value) {
        self.values.insert(original, copy);
    }

    /// What stands for `original`, which is `original` itself unless it was mapped.
    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// Whether something stands for `original`.
    pub fn contains(&self, original: Value) -> bool {
        self.values.contains_key(&original)
    }

    /// What stands for a block.
    pub fn block(&self, original: Block) -> Block {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    /// What stands for an op.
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

struct Cloner<'a> {
    target: &'a mut Ir,
    /// The arena of the originals, unless it is `target`.
    foreign: Option<&'a Ir>,
    mapping: &'a mut Mapping,
    unwired: Vec<(Op, Op)>,
}

impl Cloner<'_> {
    fn source(&self) -> &Ir {
        self.foreign.unwrap_or(self.target)
    }

    fn map_value(&mut self, original: Value, copy: Value) {
        self.mapping.insert(original, copy);
        if let Some(name) = original.source_name(self.source())
            && let Some(names) = &mut self.target.names
        {
            names.values.insert(copy, name);
        }
    }

    /// Copies `op`, and leaves the copy in no block.
    fn op(&mut self, op: Op) -> Op {
        let source = self.source();
        let copy = match op
            .nested(source)
            .or((op == source.root() && op.schema(source).owns_arena()).then_some(source))
        {
            Some(arena) => {
                let arena = Box::new(arena.duplicate());
                self.target.adopt(arena)
            }
            None => self.plain_op(op),
        };
        self.mapping.ops.insert(op, copy);
        copy
    }

    fn plain_op(&mut self, op: Op) -> Op {
        let source = self.source();
        let mut state = OpState::like(source, op);
        state.result_types.extend(op.results(source).types(source));
        state
            .successors
            .extend(op.successors(source).map(|block| self.mapping.block(block)));
        for position in 0..op.regions(source).len() {
            let region = self.target.create_region();
            recurse(|| self.blocks(op.region(self.source(), position), region, None));
            state.regions.push(region);
        }
        let copy = self.target.create_op(&state);
        for position in 0..state.result_types.len() {
            self.map_value(
                op.result(self.source(), position),
                copy.result(self.target, position),
            );
        }
        self.unwired.push((op, copy));
        copy
    }

    fn blocks(&mut self, from: Region, into: Region, next: Option<Block>) {
        let blocks: smallvec::SmallVec<[Block; 2]> = from.blocks(self.source()).collect();
        for &block in &blocks {
            let copy = self.target.create_block();
            copy.move_into(self.target, into, next);
            self.mapping.blocks.insert(block, copy);
            if let Some(&name) = self
                .source()
                .names
                .as_ref()
                .and_then(|names| names.blocks.get(&block))
                && let Some(names) = &mut self.target.names
            {
                names.blocks.insert(copy, name);
            }
            for position in 0..block.arguments(self.source()).len() {
                let argument = block.arguments(self.source()).at(position);
                let ty = argument.ty(self.source());
                let location = argument.location(self.source());
                let copied = copy.add_argument(self.target, ty, location);
                self.map_value(argument, copied);
            }
        }
        for block in blocks {
            let end = Position::End(self.mapping.block(block));
            let mut next = block.first_op(self.source());
            while let Some(op) = next {
                next = op.next(self.source());
                self.op(op).move_to(self.target, end);
            }
        }
    }

    #[track_caller]
    fn wire(mut self) {
        let mut operands = Vec::new();
        for (op, copy) in std::mem::take(&mut self.unwired) {
            for value in op
                .operands(self.source())
                .map(|value| self.mapping.value(value))
            {
                assert!(
                    value.is_live(self.target),
                    "map every value that a copy in another function would use"
                );
                operands.push(value.index);
            }
            copy.data_mut(self.target).operands = self
                .target
                .operands
                .allocate(copy.index, operands.drain(..));
        }
    }
}

impl Builder<'_> {
    /// Copies `op` with all that it holds.
    #[track_caller]
    pub fn clone_op(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        self.copy(None, op, mapping)
    }

    /// Copies an op of another arena. `mapping` must cover the values that it uses from outside itself.
    #[track_caller]
    pub fn clone_from(&mut self, source: &Ir, op: Op, mapping: &mut Mapping) -> Op {
        self.copy(Some(source), op, mapping)
    }

    #[track_caller]
    fn copy(&mut self, foreign: Option<&Ir>, op: Op, mapping: &mut Mapping) -> Op {
        let position = self.position();
        let mut cloner = Cloner {
            target: self,
            foreign,
            mapping,
            unwired: Vec::new(),
        };
        let copy = cloner.op(op);
        cloner.wire();
        copy.move_to(self, position);
        copy
    }
}

impl Ir {
    /// Copies the blocks of `from` into `into`, before `next` or else to the end. `from` is a region of
    /// `source`, or of this arena if that is `None`.
    #[track_caller]
    pub fn clone_blocks(
        &mut self,
        source: Option<&Ir>,
        from: Region,
        into: Region,
        next: Option<Block>,
        mapping: &mut Mapping,
    ) {
        let mut cloner = Cloner {
            target: self,
            foreign: source,
            mapping,
            unwired: Vec::new(),
        };
        cloner.blocks(from, into, next);
        cloner.wire();
    }

    /// The handle in this arena for `original`, a handle in the arena that this one is a clone of.
    ///
    /// `original` must be older than the clone, and neither arena may have been compacted since.
    pub fn counterpart<T: Handle>(&self, original: T) -> T {
        self.handle(original.index() as u32)
    }
}

/// The clone has the same rows under a new stamp: once either arena is edited, a row means something else in each.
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
            unusual_kinds: self.unusual_kinds.clone(),
            revision: self.revision,
            // Whoever listens, listens to the original.
            journal: None,
            spare_flags: Vec::new(),
        }
    }
}

impl SourceNames {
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
