//! A place in a block, and the cursor that makes ops there.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use super::{Block, Ir, Location, Op, OpState, Value};
use crate::builtin::Unregistered;
use crate::schema::Arity;
use crate::{Attr, OpKind, Type};

/// A gap between ops. Ops that are put there one after another keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before an op.
    Before(Op),
    /// After all the ops of a block.
    End(Block),
}

impl Position {
    /// Just after `op`.
    #[track_caller]
    pub fn after(ir: &Ir, op: Op) -> Self {
        op.next(ir)
            .map_or(Self::End(Self::Before(op).block(ir)), Self::Before)
    }

    /// Before all the ops of `block`.
    pub fn start(ir: &Ir, block: Block) -> Self {
        block.first_op(ir).map_or(Self::End(block), Self::Before)
    }

    /// The block that it is in.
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

/// Makes ops at a position. It dereferences to its [`Ir`], so it can be passed wherever that is wanted.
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

    /// Builds just before `op`, with its location.
    pub fn before(ir: &'a mut Ir, op: Op) -> Self {
        Self::new(ir, Position::Before(op), Location::UNKNOWN).located_like(op)
    }

    /// Builds just after `op`, with its location.
    pub fn after(ir: &'a mut Ir, op: Op) -> Self {
        let position = Position::after(ir, op);
        Self::new(ir, position, Location::UNKNOWN).located_like(op)
    }

    /// Builds at the end of `block`, with the location of the op around it.
    pub fn at_end(ir: &'a mut Ir, block: Block) -> Self {
        let location = block
            .parent(ir)
            .map_or(Location::UNKNOWN, |op| op.location(ir));
        Self::new(ir, Position::End(block), location)
    }

    fn located_like(self, op: Op) -> Self {
        Self {
            location: op.location(self.ir),
            ..self
        }
    }

    /// A builder for another position, with the same location.
    pub fn at(&mut self, position: Position) -> Builder<'_> {
        Builder::new(self.ir, position, self.location)
    }

    /// Where the next op goes.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Moves on to another position.
    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// The location that new ops get.
    #[inline]
    pub fn location(&self) -> Location {
        self.location
    }

    /// Gives `location` to the ops that are built from now on.
    pub fn set_location(&mut self, location: Location) {
        self.location = location;
    }

    /// Makes the op that `state` describes. A function or a module takes its regions empty, and gets an arena.
    #[inline]
    #[track_caller]
    pub fn create(&mut self, state: &OpState) -> Op {
        // Its interfaces would be missing, and every pass would silently leave it alone.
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

    #[track_caller]
    fn create_arena(&mut self, state: &OpState) -> Op {
        assert!(
            state.regions.iter().all(|region| region.is_empty(self)),
            "fill a function or a module in its own arena"
        );
        let mut child = self.ir.sibling();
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

    /// Makes an op with the regions that its schema declares, and `variadic` more.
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
        state
            .regions
            .extend((0..declared + variadic).map(|_| self.ir.create_region()));
        let op = self.create(&state);
        let (inner, ir) = match op.nested_mut(self.ir).is_some() {
            true => op
                .nested_mut(self.ir)
                .map(|ir| (ir.root(), ir))
                .expect("it was just seen"),
            false => (op, &mut *self.ir),
        };
        for position in 0..declared + variadic {
            let Some(arguments) = schema.region(position).and_then(|region| region.arguments)
            else {
                continue;
            };
            let types: SmallVec<[Type; 4]> = arguments
                .iter()
                .flat_map(|argument| argument.types(ir, inner))
                .collect();
            let block = inner.region(ir, position).add_block(ir);
            block.insert_arguments(ir, 0, &types, state.location);
        }
        op
    }

    /// Makes an op that gives `value` as a `ty`, if a dialect has one. `like` names an op whose dialect is asked first.
    pub fn constant(&mut self, value: Attr, ty: Type, like: Option<Op>) -> Option<Value> {
        if !value.suits_its_type() {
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
