//! The arena that holds ops, blocks, regions and values.
//!
//! Everything is a row in a table, and rows point at one another by 32-bit index. A row is not
//! reused until the arena is compacted and gets a new stamp, so a handle to something erased stays
//! recognisably stale.
//!
//! An op that is isolated from above and has no operands or results (a function, a module) is the
//! *root* of an arena of its own. The enclosing arena holds a *stand-in* for it, which has the
//! root's name, properties and attributes but no regions: [`Op::nested`] leads from one to the
//! other.

mod block;
mod builder;
mod clone;
mod compact;
mod create;
mod dominance;
mod edit;
mod flow;
mod handle;
mod journal;
mod list;
mod location;
mod module;
mod nested;
mod op;
mod preload;
mod region;
mod room;
mod runs;
mod signature;
mod table;
mod unrestricted;
mod uses;
mod value;
mod walk;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

pub use builder::{Builder, Position};
pub use clone::Mapping;
pub use create::OpState;
pub use dominance::{Dominance, DominatorTree};
pub use handle::{Block, Handle, Handles, Op, Region, Value, Values};
pub use journal::Change;
use list::{Ends, Links};
pub use location::Location;
pub(crate) use module::ResourceGroup;
pub use module::{Module, Resource};
pub(crate) use nested::{Digest, Slot};
pub(crate) use signature::{Recent, Signature};
use smallvec::SmallVec;
pub use table::HandleTable;
use unrestricted::Unrestricted;
use uses::UseLists;
pub use value::{Use, ValueOrigin};
pub use walk::{Preorder, Visit};

use crate::attr::Holdings;
use crate::index_width::IndexConstants;
use crate::interfaces::UndeclaredKinds;
use crate::limits::recurse;
use crate::schema::Schema;
use crate::{Attr, Context, HandleMap, IndexWidth, Name, Source, Type};

/// The index that stands for no row.
const NONE: u32 = u32::MAX;
/// The index that an erased row has as its parent.
const ERASED: u32 = u32::MAX - 1;

/// Identifies an arena for as long as it lives. Only its clones have the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArenaId(u32);

fn fresh_stamp() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// One function or module, without the functions and modules inside it.
///
/// Reading takes `&Ir` and editing takes `&mut Ir`. Most methods are on the handles:
/// `op.operands(ir)`.
///
/// A clone has handles of its own, which [`Ir::counterpart`] gives.
#[doc(alias = "PatternRewriter", alias = "RewriterBase")]
pub struct Ir {
    id: ArenaId,
    /// The stamp that the arena's handles carry.
    stamp: u32,
    root: u32,
    context: Context,
    pub(crate) source: Option<Arc<Source>>,
    ops: Vec<OpData>,
    erased_ops: usize,
    blocks: Vec<BlockData>,
    regions: Vec<RegionData>,
    values: Vec<ValueData>,
    /// The results of each op, as a run of value indices.
    results: Vec<u32>,
    /// The properties of each op, as a run as long as its schema says.
    properties: Vec<Option<Attr>>,
    /// The regions and successors of the ops that have any.
    edges: Vec<Edges>,
    operands: UseLists,
    /// Boxed, since few arenas have a branch.
    successors: Option<Box<UseLists>>,
    /// The arenas directly inside this one.
    nested: Vec<Slot>,
    pub(crate) names: Option<Box<SourceNames>>,
    pub(crate) index_width: IndexWidth,
    /// What the passes were given. `None` if the width is known, or before any pass has run.
    pub(crate) index_constants: Option<IndexConstants>,
    pub(crate) undeclared_kinds: UndeclaredKinds,
    /// Whether an op with [restricted operands](crate::interfaces::Restricted) has been made here.
    pub(crate) may_hold_restricted: bool,
    unrestricted: Unrestricted,
    /// The large constants that ops here have, or have had.
    pub(crate) holdings: Option<Box<Holdings>>,
    revision: u64,
    /// How often arenas inside this one have been handed out for editing. It may wrap.
    loans: u32,
    journal: Option<Box<journal::Journal>>,
    /// A flag for each op, all false between uses. Keeping it lets a small rewrite in a large arena
    /// take little time.
    pub(crate) spare_flags: Vec<bool>,
}

/// The row of an op. The fields that passes read most come first. A large table starts 16 bytes
/// into a page, so those fields then lie in one cache line.
#[derive(Clone)]
#[repr(C)]
struct OpData {
    schema: &'static Schema,
    links: Links,
    operands: Run,
    results: Run,
    /// Where the op's properties start. A stand-in has `NONE`, and its `edges` then indexes
    /// `nested`.
    properties: u32,
    edges: u32,
    attributes: Option<Attr>,
    /// A number that grows along a block, with gaps, so that two ops are ordered in constant time.
    order: u64,
    location: Location,
}

/// The regions and successors of an op. They are kept out of its row, since few ops have any.
#[derive(Clone, Default)]
struct Edges {
    regions: SmallVec<[u32; 4]>,
    successors: Run,
}

#[derive(Clone)]
struct BlockData {
    links: Links,
    ops: Ends,
    /// The first of the branches to the block.
    first_use: u32,
    arguments: SmallVec<[u32; 4]>,
    argument_locations: SmallVec<[Location; 2]>,
}

#[derive(Clone)]
struct RegionData {
    parent: u32,
    position: u32,
    blocks: Ends,
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    /// An op, a block or `ERASED`.
    owner: u32,
    /// The value's position among its owner's values, with `ARGUMENT` set if the owner is a block.
    position: u32,
    first_use: u32,
}

/// Set in the position of a value that is a block argument.
const ARGUMENT: u32 = 1 << 31;

/// Consecutive rows of a pool.
#[derive(Clone, Copy, Default)]
struct Run {
    start: u32,
    len: u32,
}

impl Run {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// The names that values and blocks had in the text.
#[derive(Default)]
pub(crate) struct SourceNames {
    pub values: HandleMap<Value, Name>,
    pub blocks: HandleMap<Block, Name>,
    /// The names of the values that compaction has dropped. They are still not given to other
    /// values.
    pub retired: Vec<Name>,
}

impl Ir {
    /// Creates an arena with a fresh id and no ops, not even a root.
    pub(crate) fn empty(context: Context, source: Option<Arc<Source>>) -> Self {
        let stamp = fresh_stamp();
        Self {
            id: ArenaId(stamp),
            stamp,
            root: NONE,
            context,
            source,
            ops: Vec::new(),
            erased_ops: 0,
            blocks: Vec::new(),
            regions: Vec::new(),
            values: Vec::new(),
            results: Vec::new(),
            properties: Vec::new(),
            edges: Vec::new(),
            operands: UseLists::default(),
            successors: None,
            nested: Vec::new(),
            names: None,
            index_width: IndexWidth::UNKNOWN,
            index_constants: None,
            undeclared_kinds: UndeclaredKinds::default(),
            may_hold_restricted: false,
            unrestricted: Unrestricted::default(),
            holdings: None,
            revision: 0,
            loans: 0,
            journal: None,
            spare_flags: Vec::new(),
        }
    }

    /// Returns an empty arena for an op that will go inside this one.
    pub(crate) fn empty_child(&self) -> Self {
        let mut ir = Self::empty(self.context.clone(), self.source.clone());
        ir.index_width = self.index_width;
        ir.index_constants = self.index_constants;
        if self.names.is_some() {
            ir.names = Some(Box::default());
        }
        ir
    }

    #[inline]
    fn successor_slots(&self) -> &UseLists {
        self.successors.as_deref().unwrap_or(UseLists::EMPTY)
    }

    /// Returns the op that holds everything else in the arena.
    #[inline]
    pub fn root(&self) -> Op {
        self.handle(self.root)
    }

    /// Returns the key under which to cache facts about the arena. Unlike the root's handle, it
    /// outlasts [compaction](Self::compact).
    #[inline]
    pub fn id(&self) -> ArenaId {
        self.id
    }

    /// Returns the registered dialects.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Returns the text that the arena was read from.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_deref()
    }

    /// Returns a number that grows with every edit to this arena.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Returns the number of ops in the arena.
    pub fn op_count(&self) -> usize {
        self.ops.len() - self.erased_ops
    }

    /// Returns one more than the largest [`Handle::index`] of an op, for tables indexed by op.
    pub fn op_capacity(&self) -> usize {
        self.ops.len()
    }

    /// Returns one more than the largest [`Handle::index`] of a value.
    pub fn value_capacity(&self) -> usize {
        self.values.len()
    }

    /// Returns one more than the largest [`Handle::index`] of a block.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// Returns one more than the largest [`Handle::index`] of a region.
    pub fn region_capacity(&self) -> usize {
        self.regions.len()
    }

    /// Returns every op in the arena that has not been erased, in the order in which they were
    /// made. This is much faster than a walk.
    #[inline]
    pub fn all_ops(&self) -> impl DoubleEndedIterator<Item = Op> {
        let rows = self.ops.iter().enumerate();
        rows.filter(|(_, op)| op.links.parent != ERASED)
            .map(|(index, _)| self.handle(index as u32))
    }

    /// Returns every region that an op here holds, in the order in which they were made.
    #[inline]
    pub fn all_regions(&self) -> impl DoubleEndedIterator<Item = Region> {
        let rows = self.regions.iter().enumerate();
        rows.filter(|(_, region)| region.parent < ERASED)
            .map(|(index, _)| self.handle(index as u32))
    }

    /// Returns every op that holds a region of this arena, once, in the order in which their first
    /// regions were made.
    #[inline]
    pub fn all_holders(&self) -> impl Iterator<Item = Op> {
        self.all_regions()
            .filter(|region| region.position(self) == 0)
            .filter_map(|region| region.parent(self))
    }

    /// Whether some op in the arena may implement the interface `I`. This is much faster than a
    /// walk, and may count erased ops.
    pub fn may_hold<I: crate::Interface>(&self) -> bool {
        self.ops
            .iter()
            .any(|op| self.context.implements::<I>(op.schema))
    }

    /// Replaces the location of every op and argument, here and in the arenas inside.
    pub fn map_locations(&mut self, map: &(dyn Fn(Location) -> Location + Sync)) {
        for op in &mut self.ops {
            op.location = map(op.location);
        }
        for block in &mut self.blocks {
            for location in &mut block.argument_locations {
                *location = map(*location);
            }
        }
        self.revision += 1;
        self.for_each_child(|child| child.map_locations(map));
    }

    /// Drops the names that were kept from the text, here and in the arenas inside.
    pub fn forget_names(&mut self) {
        self.names = None;
        for child in self.children_mut() {
            recurse(|| child.forget_names());
        }
    }
}

impl Drop for Ir {
    fn drop(&mut self) {
        if !self.nested.is_empty() {
            recurse(|| self.nested.clear());
        }
    }
}
