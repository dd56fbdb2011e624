//! `--cse`: replaces an op with an equivalent op that dominates it.
//!
//! A load is redundant after a load or a store of the same cell, if no write in between may alias
//! that cell. The writes are kept in a log, in the order of the walk.

use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::take;

use hashbrown::{DefaultHashBuilder, HashTable};
use hir_analysis::{Accessor, Aliases, CallEffects, Place};
use hir_core::interfaces::{Call, RegionBranch};
use hir_core::limits::recurse;
use hir_core::rewrite::affected_by;
use hir_core::traits::{NoMemoryEffect, SealedRegions, Terminator};
use hir_core::{Block, Builder, DominatorTree, Handle, Ir, Op, Region, Result, SmallVec, Value};
use hir_pass::{Pass, PassContext, Snapshot};

use super::Canonicalizer;
use super::equivalence::are_equivalent;
use crate::indivisible::is_pure_indivisible;

/// A load is kept if more writes than this separate it from the earlier access to its cell.
const MOST_WRITES: usize = 16;
/// How often elimination alternates with canonicalization.
const MOST_ROUNDS: usize = 10;
/// Added to the index of an operand before it is hashed, so that small indices mix well.
const OPERAND_SALT: u64 = 0x9e37_79b9;

hir_pass::define! {
    /// Computes and loads each value once, and erases unused ops.
    ///
    /// Right after `--canonicalize`, it also folds what it exposes, so that running both again
    /// changes nothing.
    pub struct Cse = "cse" {}
}

impl Pass for Cse {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let Some(canonicalize) = Canonicalizer::at_fixpoint(ir, context) else {
            eliminate(ir, context);
            return Ok(());
        };
        for _ in 0..MOST_ROUNDS {
            let affected = affected_by(ir, |ir| eliminate(ir, context));
            let revision = ir.revision();
            if !affected.is_empty() {
                canonicalize.restore_fixpoint(ir, affected, context);
            }
            if ir.revision() == revision {
                break;
            }
        }
        Ok(())
    }
}

fn eliminate(ir: &mut Ir, context: &mut PassContext<'_>) {
    let mut eliminator = Eliminator {
        aliases: Aliases::new(context.snapshot().get()),
        calls: context.snapshot().get(),
        holds_write: find_holders_of_writes(ir),
        hasher: Default::default(),
        available: HashTable::new(),
        scope: Vec::new(),
        writes: Vec::new(),
        replaced: 0,
    };
    eliminator.visit_regions(ir, ir.root());
    context.count("ops replaced", eliminator.replaced);
}

/// Returns, for the index of each op, whether something inside that op may write.
fn find_holders_of_writes(ir: &Ir) -> Vec<bool> {
    let mut holds_write = vec![false; ir.op_capacity()];
    for op in ir.all_ops() {
        if op.has::<NoMemoryEffect>(ir) || op.is_dispensable(ir) {
            continue;
        }
        for outer in op.ancestors(ir) {
            if holds_write[outer.index()] {
                break;
            }
            holds_write[outer.index()] = true;
        }
    }
    holds_write
}

/// An op that dominates the current one, and that later ops may reuse.
#[derive(Clone, Copy)]
struct Available {
    op: Op,
    hash: u32,
    /// The length of the log of writes just after the op.
    time: u32,
}

/// The state of a walk over an arena in dominance order.
struct Eliminator<'a> {
    aliases: Aliases<'a>,
    calls: Option<&'a CallEffects>,
    /// For the index of each op, whether something inside that op may write.
    holds_write: Vec<bool>,
    hasher: DefaultHashBuilder,
    available: HashTable<Available>,
    /// The entries that were added to `available`, oldest first, so that a scope can be left.
    scope: Vec<Available>,
    /// The log of writes. `None` is a write that may go anywhere.
    writes: Vec<Option<Place>>,
    /// How many ops have been replaced.
    replaced: u64,
}

/// Widens a stored hash for the table, which reads both its lowest and its highest bits.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Hashes `operands` as a sum of cubes, which does not depend on their order.
#[inline]
fn mix(operands: impl Iterator<Item = Value>) -> u64 {
    operands.fold(0, |sum, operand| {
        sum.wrapping_add((operand.index() as u64 + OPERAND_SALT).wrapping_pow(3))
    })
}

/// Replaces `load` with what `earlier` has read from its cell or written to it.
fn forward(ir: &mut Ir, earlier: Op, load: Accessor) {
    let earlier = Accessor::of(ir, earlier).expect("only accesses have a place");
    let mut value = earlier.content(ir);
    if !are_equivalent(ir, *earlier, *load) {
        value = load.build_read_back(&mut Builder::before(ir, *load), value);
    }
    load.replace_with(ir, &[value]);
}

impl Eliminator<'_> {
    fn visit_regions(&mut self, ir: &mut Ir, op: Op) {
        if op.has::<SealedRegions>(ir) {
            return;
        }
        // An op without region branches may be isolated, and may run its regions at any time. So
        // nothing from outside is available in them.
        let branch = op.interface::<RegionBranch>(ir);
        let mut outside = None;
        if branch.is_none() {
            outside = Some((take(&mut self.available), take(&mut self.scope)));
        }

        let may_repeat = branch.is_none_or(|branch| branch.has_loop(ir));
        for position in 0..op.regions(ir).len() {
            // The writes of an earlier iteration are not in the log yet.
            if may_repeat && self.holds_write[op.index()] {
                self.writes.push(None);
            }
            self.visit_region(ir, op.region(ir, position));
        }

        if let Some(outside) = outside {
            (self.available, self.scope) = outside;
        }
    }

    fn visit_region(&mut self, ir: &mut Ir, region: Region) {
        let outer_length = self.scope.len();
        if let Some(block) = region.only_block(ir) {
            self.visit_block(ir, block);
        } else {
            self.visit_dominator_tree(ir, region);
        }
        self.truncate_scope(outer_length);
    }

    fn visit_dominator_tree(&mut self, ir: &mut Ir, region: Region) {
        let tree = DominatorTree::new(ir, region);
        // The dominators of the current block, each with the length of the scope on entry to it.
        let mut dominators = Vec::<(Block, usize)>::new();
        for block in tree.preorder() {
            while let Some((_, length)) =
                dominators.pop_if(|(above, _)| !tree.dominates(*above, block))
            {
                self.truncate_scope(length);
            }
            dominators.push((block, self.scope.len()));

            // Any path to the block may have written anywhere.
            if !block.is_entry(ir) {
                self.writes.push(None);
            }
            self.visit_block(ir, block);
        }
    }

    /// Makes all but the first `length` ops of the scope unavailable.
    fn truncate_scope(&mut self, length: usize) {
        for expired in self.scope.drain(length..) {
            let is_expired = |entry: &Available| entry.op == expired.op;
            if let Ok(entry) = self.available.find_entry(spread(expired.hash), is_expired) {
                entry.remove();
            }
        }
    }

    fn visit_block(&mut self, ir: &mut Ir, block: Block) {
        let mut next = block.first_op(ir);
        while let Some(op) = next {
            next = op.next(ir);
            if op.has_regions(ir) {
                self.visit_holder(ir, op);
            } else if !op.is_used(ir) && op.is_dispensable(ir) {
                op.erase(ir);
            } else if op.has::<NoMemoryEffect>(ir) {
                self.visit_pure(ir, op);
            } else {
                self.visit_other(ir, op);
            }
        }
    }

    /// Visits an op that has regions.
    fn visit_holder(&mut self, ir: &mut Ir, op: Op) {
        if Accessor::of(ir, op).is_none() {
            recurse(|| self.visit_regions(ir, op));
        }
        self.visit_other(ir, op);
    }

    /// Visits an op whose traits do not say that it is free of effects.
    fn visit_other(&mut self, ir: &mut Ir, op: Op) {
        match Accessor::of(ir, op) {
            Some(access) if access.is_in_memory(ir) => self.visit_access(ir, access),
            Some(_) => self.visit_pure(ir, op),
            None if is_pure_indivisible(ir, op) || self.is_pure_call(ir, op) => {
                self.visit_pure(ir, op)
            }
            None => self.log_writes(ir, op),
        }
    }

    /// Whether `op` is a call whose results depend on nothing but its operands. It need not be sure
    /// to return, since an equal call before it has.
    fn is_pure_call(&self, ir: &Ir, op: Op) -> bool {
        let call = op.interface::<Call>(ir);
        let summary = call.and_then(|call| self.calls?.of_call(ir, call));
        summary.is_some_and(|summary| {
            let mut values = op.operands(ir).chain(op.results(ir));
            summary.globals.is_empty()
                && !summary.reads_anywhere
                && !summary.allocates
                && values.all(|value| value.ty(ir).is_number())
        })
    }

    fn log_writes(&mut self, ir: &Ir, op: Op) {
        for reference in &self.aliases.references(ir, op) {
            if reference.is_write() {
                self.writes.push(Some(reference.place));
            }
        }
    }

    fn make_available(&mut self, op: Op, hash: u32) {
        let entry = Available {
            op,
            hash,
            time: self.writes.len() as u32,
        };
        self.available
            .insert_unique(spread(hash), entry, |entry| spread(entry.hash));
        self.scope.push(entry);
    }

    /// Replaces a pure op with an equivalent one that is available, or else makes it available.
    #[inline]
    fn visit_pure(&mut self, ir: &mut Ir, op: Op) {
        if op.has::<Terminator>(ir) {
            return;
        }
        let mut contents = mix(op.operands(ir));
        if op.has_regions(ir) {
            contents ^= self.hash_regions(ir, op);
        }
        let hash = self.hasher.hash_one((
            op.schema(ir),
            contents,
            op.stored_properties(ir),
            op.results(ir).types(ir).next(),
            op.attribute_dictionary(ir),
        )) as u32;

        let is_match = |entry: &Available| entry.hash == hash && are_equivalent(ir, entry.op, op);
        if let Some(earlier) = self.available.find(spread(hash), is_match) {
            let results: SmallVec<[_; 2]> = earlier.op.results(ir).collect();
            op.replace_with(ir, &results);
            self.replaced += 1;
        } else {
            self.make_available(op, hash);
        }
    }

    /// Hashes the ops inside `holder`, and the values that they use from outside it.
    fn hash_regions(&self, ir: &Ir, holder: Op) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for op in holder.walk(ir).skip(1) {
            let is_captured = |value: &Value| !value.is_defined_inside(ir, holder);
            let captured = mix(op.operands(ir).filter(is_captured));
            (op.schema(ir), op.stored_properties(ir), captured).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn hash_place(&self, ir: &Ir, op: Accessor) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        op.container(ir).hash(&mut hasher);
        if let Accessor::Element(op) = op {
            let access = op.access(ir);
            access.map.map(|map| map.results).hash(&mut hasher);
            access.operands.for_each(|index| index.hash(&mut hasher));
        } else if let Some(subset) = op.subset(ir) {
            for axis in &subset.axes {
                (axis.offset, axis.size).hash(&mut hasher);
            }
            subset.mask.hash(&mut hasher);
        }
        hasher.finish() as u32
    }

    /// Replaces `op` if it is a redundant load. Otherwise it becomes the last access to its cell.
    fn visit_access(&mut self, ir: &mut Ir, op: Accessor) {
        let is_store = op.is_store(ir);
        let hash = self.hash_place(ir, op);
        let is_same_place = |entry: &Available| {
            entry.hash == hash
                && Accessor::of(ir, entry.op)
                    .is_some_and(|other| other.is_in_memory(ir) && other.is_same_place(ir, op))
        };
        if let Ok(entry) = self.available.find_entry(spread(hash), is_same_place) {
            let earlier = *entry.get();
            let writes_since = &self.writes[earlier.time as usize..];
            let misses_cell = |write: &Option<Place>| {
                write.is_some_and(|place| !self.aliases.may_alias(ir, place, Place::Cell(op)))
            };
            if !is_store
                && writes_since.len() <= MOST_WRITES
                && writes_since.iter().all(misses_cell)
            {
                forward(ir, earlier.op, op);
                self.replaced += 1;
                return;
            }
            entry.remove();
        }

        if is_store {
            self.writes.push(Some(Place::Cell(op)));
        }
        self.make_available(*op, hash);
    }
}
