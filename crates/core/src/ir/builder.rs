//! Insertion points, and the builder that creates ops at one.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use super::{Block, Ir, Location, Op, OpState, Value};
use crate::builders::IntegerOps;
use crate::builtin::Unregistered;
use crate::schema::Arity;
use crate::{Attr, OpKind, Type};

/// An insertion point: a gap between ops. Ops that are inserted at one position keep the order of
/// their insertion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before an op.
    Before(Op),
    /// After all the ops of a block.
    End(Block),
}

impl Position {
    /// Returns the op before which this position lies, or else the op in whose block it lies.
    pub fn neighbour(self, ir: &Ir) -> Option<Op> {
        match self {
            Self::Before(op) => Some(op),
            Self::End(block) => block.parent(ir),
        }
    }

    /// Returns the position just after `op`.
    ///
    /// # Panics
    ///
    /// Panics if `op` is the root of its arena.
    #[track_caller]
    pub fn after(ir: &Ir, op: Op) -> Self {
        match op.next(ir) {
            Some(next) => Self::Before(next),
            None => Self::End(Self::Before(op).block(ir)),
        }
    }

    /// Returns the position before all the ops of `block`.
    pub fn start(ir: &Ir, block: Block) -> Self {
        block.first_op(ir).map_or(Self::End(block), Self::Before)
    }

    /// Returns the block that contains this position.
    ///
    /// # Panics
    ///
    /// Panics if the position is before the root of an arena.
    #[inline]
    #[track_caller]
    pub fn block(self, ir: &Ir) -> Block {
        match self {
            Self::Before(op) => op
                .block(ir)
                .expect("nothing can go beside the root of an arena"),
            Self::End(block) => block,
        }
    }
}

/// Creates ops at a position. A builder dereferences to its [`Ir`], so it can be passed wherever an
/// `Ir` is expected.
#[doc(alias = "OpBuilder")]
pub struct Builder<'a> {
    ir: &'a mut Ir,
    position: Position,
    location: Location,
}

impl<'a> Builder<'a> {
    /// Builds at `position`, and gives new ops `location`.
    pub fn new(ir: &'a mut Ir, position: Position, location: Location) -> Self {
        Self {
            ir,
            position,
            location,
        }
    }

    /// Builds just before `op`, and gives new ops the location of `op`.
    pub fn before(ir: &'a mut Ir, op: Op) -> Self {
        let location = op.location(ir);
        Self::new(ir, Position::Before(op), location)
    }

    /// Builds just after `op`, and gives new ops the location of `op`.
    pub fn after(ir: &'a mut Ir, op: Op) -> Self {
        let position = Position::after(ir, op);
        let location = op.location(ir);
        Self::new(ir, position, location)
    }

    /// Builds at the end of `block`, and gives new ops the location of the block's parent op.
    pub fn at_end(ir: &'a mut Ir, block: Block) -> Self {
        let location = block
            .parent(ir)
            .map_or(Location::UNKNOWN, |op| op.location(ir));
        Self::new(ir, Position::End(block), location)
    }

    /// Returns a builder for another position, with the same location.
    pub fn at(&mut self, position: Position) -> Builder<'_> {
        Builder::new(self.ir, position, self.location)
    }

    /// Returns the position at which the next op is inserted.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Makes the builder insert at `position` from now on.
    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// Returns the location that new ops get.
    #[inline]
    pub fn location(&self) -> Location {
        self.location
    }

    /// Gives `location` to the ops that are built from now on.
    pub fn set_location(&mut self, location: Location) {
        self.location = location;
    }

    /// Creates the op that `state` describes. A function or a module gets an arena of its own.
    ///
    /// # Panics
    ///
    /// Panics if the op is not registered, if another op already holds one of the regions, or if a
    /// function or a module is given a region that is not empty.
    #[inline]
    #[track_caller]
    pub fn create(&mut self, state: &OpState) -> Op {
        // An op that is not registered would lack its interfaces, so passes would silently skip it.
        assert!(
            self.context().has_schema(state.schema) || state.schema == Unregistered::SCHEMA,
            "'{}' is not registered: list it in `register_ops!`, and give that `register` function to the context",
            state.schema.name
        );
        let op = if state.schema.owns_arena() {
            self.create_arena(state)
        } else {
            self.ir.create_op(state)
        };
        op.move_to(self.ir, self.position);
        op
    }

    /// Creates a function or a module as the root of a new arena, and returns its stand-in.
    #[track_caller]
    fn create_arena(&mut self, state: &OpState) -> Op {
        assert!(
            state.regions.iter().all(|region| region.is_empty(self)),
            "fill a function or a module in its own arena"
        );
        let mut child = self.ir.empty_child();
        let regions = state
            .regions
            .iter()
            .map(|_| child.create_region())
            .collect();
        child.create_root(&OpState {
            regions,
            ..state.clone()
        });
        self.ir.adopt(Box::new(child))
    }

    /// Creates an op with the single regions that its schema declares, and `variadic` more.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn create_with_declared_regions(&mut self, mut state: OpState, variadic: usize) -> Op {
        let schema = state.schema;
        if schema.regions.is_empty() {
            return self.create(&state);
        }

        let declared = schema
            .regions
            .iter()
            .filter(|region| region.arity == Arity::One)
            .count();
        let region_count = declared + variadic;
        for _ in 0..region_count {
            state.regions.push(self.ir.create_region());
        }
        let op = self.create(&state);

        // Each region that declares its arguments gets an entry block with them.
        let (holder, ir) = op.resolve_mut(self.ir);
        for position in 0..region_count {
            let Some(arguments) = schema.region(position).and_then(|region| region.arguments)
            else {
                continue;
            };
            let types: SmallVec<[Type; 4]> = arguments
                .iter()
                .flat_map(|argument| argument.types(ir, holder))
                .collect();
            let block = holder.region(ir, position).add_block(ir);
            block.insert_arguments(ir, 0, &types, state.location);
        }
        op
    }

    /// Materializes `value` as a constant of type `ty`, or returns `None` if no dialect can. The
    /// dialect of the op `like` is asked first.
    pub fn constant(&mut self, value: Attr, ty: Type, like: Option<Op>) -> Option<Value> {
        if ty.is_own_integer() {
            let value = value.retyped(ty);
            let ops = self
                .context()
                .builder::<IntegerOps>(ty, like.map(|op| op.schema(self).dialect()));
            if let Some(ops) = ops
                && value.ty() == Some(ty)
            {
                return Some((ops.constant)(self, value));
            }
        }
        if !value.has_text_for_its_type() {
            return None;
        }
        let context = self.context().clone();
        let preferred = like.map(|op| op.schema(self).dialect());
        context
            .constant_makers(preferred)
            .find_map(|make| make(self, value, ty))
    }
}

impl Deref for Builder<'_> {
    type Target = Ir;

    #[inline]
    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}
