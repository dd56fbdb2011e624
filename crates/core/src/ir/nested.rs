//! The arenas inside an arena.
//!
//! Looking into a nested arena takes a chain of cache misses, and a file may have thousands of
//! them. So what the arena around it asks most is kept beside each one, as a [`Digest`]. Whoever
//! gets an arena for editing drops its digest, which therefore is never stale.

use std::sync::OnceLock;

use super::{Ir, NONE, Op};
use crate::limits::recurse;
use crate::threads::{Affinity, Load};
use crate::{Attr, Name};

/// The number of ops that a function is assumed to hold, if nobody has looked.
pub(super) const ASSUMED_OPS: usize = 8;

/// The place of one arena in the arena around it.
#[derive(Clone, Default)]
pub(crate) struct Slot {
    /// The arena, until its stand-in is erased.
    arena: Option<Box<Ir>>,
    digest: OnceLock<Digest>,
    affinity: Affinity,
}

/// Facts about an arena together with all the arenas inside it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Digest {
    /// The symbol that the root defines.
    pub symbol: Option<Name>,
    pub ops: u32,
    /// How many ops have results.
    pub defining_ops: u32,
    /// How many arguments the entry blocks have.
    pub entry_arguments: u32,
    /// How many arguments the other blocks have.
    pub other_arguments: u32,
    /// Whether some type or attribute may print as an alias. Erased ones may count too.
    pub may_print_alias: bool,
}

impl Digest {
    pub(crate) fn of(ir: &Ir) -> Self {
        let mut properties = ir.properties.iter().flatten();
        let own = Self {
            symbol: ir.root().symbol_name(ir),
            ops: ir.op_count() as u32,
            may_print_alias: ir.values.iter().any(|value| value.ty.may_print_alias())
                || properties.any(|property| property.may_print_alias()),
            ..Self::default()
        };
        // The table of ops is much faster than a walk, but may have ops that lie outside the root.
        let mut has_detached = ir.blocks.iter().any(|block| block.links.parent == NONE)
            || ir.regions.iter().any(|region| region.parent == NONE);
        let mut digest = own;
        for op in ir.all_ops() {
            has_detached |= op.block(ir).is_none() && op != ir.root();
            digest.add_op(ir, op);
        }
        if has_detached {
            digest = own;
            for op in ir.root().walk(ir) {
                digest.add_op(ir, op);
            }
        }
        digest
    }

    #[inline(always)]
    fn add_op(&mut self, ir: &Ir, op: Op) {
        let data = op.data(ir);
        self.may_print_alias |= data.attributes.is_some_and(Attr::may_print_alias);
        self.defining_ops += u32::from(data.results.len > 0);
        if !op.is_leaf(ir) {
            self.add_contents(ir, op);
        }
    }

    /// Adds the arena that `op` stands in for, or the arguments of its blocks.
    fn add_contents(&mut self, ir: &Ir, op: Op) {
        if let Some(slot) = op.slot(ir) {
            self.add(slot.digest());
        }
        for region in op.regions(ir) {
            self.entry_arguments += region.arguments(ir).len() as u32;
            for block in region.blocks(ir).skip(1) {
                self.other_arguments += block.arguments(ir).len() as u32;
            }
        }
    }

    fn add(&mut self, inner: Self) {
        self.ops += inner.ops;
        self.defining_ops += inner.defining_ops;
        self.entry_arguments += inner.entry_arguments;
        self.other_arguments += inner.other_arguments;
        self.may_print_alias |= inner.may_print_alias;
    }
}

impl Slot {
    pub(crate) fn new(arena: Box<Ir>) -> Self {
        Self {
            arena: Some(arena),
            digest: OnceLock::new(),
            affinity: Affinity::default(),
        }
    }

    #[inline]
    pub(crate) fn arena(&self) -> Option<&Ir> {
        self.arena.as_deref()
    }

    pub(super) fn arena_mut(&mut self) -> Option<&mut Ir> {
        self.digest.take();
        self.arena.as_deref_mut()
    }

    /// Returns the arena for an edit that changes nothing in its digest.
    pub(super) fn arena_with_same_digest(&mut self) -> Option<&mut Ir> {
        self.arena.as_deref_mut()
    }

    /// Takes the arena out, and leaves the slot empty.
    pub(super) fn take(&mut self) -> Option<Box<Ir>> {
        std::mem::take(self).arena
    }

    /// Returns the arena's digest. After an edit, this takes time linear in the arena's size.
    pub(crate) fn digest(&self) -> Digest {
        let compute = || recurse(|| self.arena().map(Digest::of).unwrap_or_default());
        *self.digest.get_or_init(compute)
    }

    /// Notes that this thread has the arena in its cache, and makes the digest while that is cheap.
    pub(crate) fn settle(&mut self) {
        self.affinity = Affinity::current();
        self.digest();
    }

    /// Estimates how much work the arena is, in constant time.
    #[inline]
    pub(super) fn load(&self) -> Load {
        let estimate = |arena: &Ir| arena.op_count() + ASSUMED_OPS * arena.nested.len();
        let weight = match self.digest.get() {
            Some(digest) => digest.ops as usize,
            None => self.arena().map_or(0, estimate),
        };
        Load {
            weight,
            affinity: self.affinity,
        }
    }
}

impl Ir {
    /// Returns the arenas directly inside this one, in the order in which they were made.
    pub fn children(&self) -> impl Iterator<Item = &Ir> {
        self.nested.iter().filter_map(Slot::arena)
    }

    /// Returns the arenas directly inside this one. They are disjoint, so each may go to another
    /// thread.
    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Ir> {
        self.lend_slots().iter_mut().filter_map(Slot::arena_mut)
    }

    /// Returns the slots, to edit the arenas in them.
    pub(super) fn lend_slots(&mut self) -> &mut [Slot] {
        self.loans = self.loans.wrapping_add(1);
        &mut self.nested
    }

    /// Returns a number that changes whenever an arena inside this one is handed out for editing.
    /// While it and the [revision](Self::revision) stay the same, nothing inside has changed.
    pub fn loan_count(&self) -> u32 {
        self.loans
    }

    /// Returns this arena and all those inside it, each before its children.
    pub fn arenas(&self) -> Vec<&Ir> {
        let mut all = Vec::new();
        let mut pending = vec![self];
        while let Some(ir) = pending.pop() {
            all.push(ir);
            pending.extend(ir.nested.iter().rev().filter_map(Slot::arena));
        }
        all
    }

    /// Returns one more than the largest [slot](Op::slot_index) of a stand-in.
    pub(crate) fn slot_count(&self) -> usize {
        self.nested.len()
    }
}

impl Op {
    /// Returns the slot of the arena that this op stands in for, if it is a stand-in.
    #[inline]
    #[track_caller]
    pub(crate) fn slot(self, ir: &Ir) -> Option<&Slot> {
        let data = self.data(ir);
        if data.is_stand_in() {
            Some(&ir.nested[data.edges as usize])
        } else {
            None
        }
    }

    /// Returns the position of this stand-in's slot among those of its arena.
    pub(crate) fn slot_index(self, ir: &Ir) -> usize {
        self.data(ir).edges as usize
    }

    /// Returns the digest of the arena that this op stands in for, if one is at hand.
    #[inline]
    pub(crate) fn known_digest(self, ir: &Ir) -> Option<&Digest> {
        self.slot(ir)?.digest.get()
    }
}
