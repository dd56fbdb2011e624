//! `--cse`: an op that repeats one that dominates it is replaced with that.
//!
//! A load repeats an earlier load or store of its place if no write since then may reach that place. The
//! writes are kept in a log, in the order of the walk.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};
use hir_analysis::{Aliases, CallEffects, Place};
use hir_core::interfaces::{MemoryAccess, RegionBranch};
use hir_core::limits::recurse;
use hir_core::rewrite::affected_by;
use hir_core::traits::{Commutative, NoMemoryEffect, Terminator};
use hir_core::{Block, DominatorTree, Handle, Ir, Op, Region, Result};
use hir_pass::{Pass, PassContext, Snapshot};

use super::Canonicalizer;

/// How many writes a load is compared with.
const MOST_WRITES: usize = 16;
/// How often it takes turns with folding.
const MOST_ROUNDS: usize = 10;

hir_pass::define! {
    /// Computes and loads each value once, and erases unused ops.
    ///
    /// Right after `--canonicalize`, it also folds what it exposes, so that running both again changes nothing.
    pub struct Cse = "cse" {}
}

impl Pass for Cse {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let Some(canonicalize) = Canonicalizer::that_settled(ir, context) else {
            eliminate(ir, context);
            return Ok(());
        };
        for _ in 0..MOST_ROUNDS {
            let affected = affected_by(ir, |ir| eliminate(ir, context));
            let revision = ir.revision();
            if !affected.is_empty() {
                canonicalize.resettle(ir, affected, context);
            }
            if ir.revision() == revision {
                break;
            }
        }
        Ok(())
    }
}

fn eliminate(ir: &mut Ir, context: &mut PassContext<'_>) {
    let mut walk = Walk {
        aliases: Aliases::new(context.snapshot().get()),
        writers: writers(ir),
        hasher: Default::default(),
        known: HashTable::new(),
        scope: Vec::new(),
        writes: Vec::new(),
        replaced: 0,
    };
    walk.contents(ir, ir.root());
    context.count("ops replaced", walk.replaced);
}

/// For each op, whether something inside it may write.
fn writers(ir: &Ir) -> Vec<bool> {
    let mut writers = vec![false; ir.op_capacity()];
    for op in ir
        .all_ops()
        .filter(|op| !op.has::<NoMemoryEffect>(ir) && !op.is_dispensable(ir))
    {
        op.ancestors(ir)
            .all(|outer| !std::mem::replace(&mut writers[outer.index()], true));
    }
    writers
}

#[derive(Clone, Copy)]
struct Known {
    op: Op,
    hash: u32,
    /// How long the log of writes was.
    time: u32,
}

struct Walk<'a> {
    aliases: Aliases<'a>,
    writers: Vec<bool>,
    hasher: DefaultHashBuilder,
    known: HashTable<Known>,
    /// What is in `known`, in the order in which it came.
    scope: Vec<Known>,
    /// `None` is a write to anywhere.
    writes: Vec<Option<Place>>,
    replaced: u64,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn is_same(ir: &Ir, first: Op, second: Op) -> bool {
    let has_same_operands = || {
        first.operands(ir).eq(second.operands(ir))
            || first.has::<Commutative>(ir)
                && first.operands(ir).len() == 2
                && first.operands(ir).eq(second.operands(ir).rev())
    };
    first.schema(ir) == second.schema(ir)
        && has_same_operands()
        && first
            .stored_properties(ir)
            .iter()
            .eq(second.stored_properties(ir))
        && first.attribute_dictionary(ir) == second.attribute_dictionary(ir)
        && first.results(ir).types(ir).eq(second.results(ir).types(ir))
}

impl Walk<'_> {
    fn contents(&mut self, ir: &mut Ir, op: Op) {
        // Nothing is known about an op without region branches: it may be isolated, and may run its regions at any time.
        let branch = op.interface::<RegionBranch>(ir);
        let outer = branch.is_none().then(|| {
            (
                std::mem::take(&mut self.known),
                std::mem::take(&mut self.scope),
            )
        });
        let may_repeat = branch.is_none_or(|branch| branch.has_loop(ir));
        for region in op.regions(ir).to_vec() {
            if may_repeat && self.writers[op.index()] {
                self.writes.push(None);
            }
            self.region(ir, region);
        }
        if let Some(outer) = outer {
            (self.known, self.scope) = outer;
        }
    }

    fn region(&mut self, ir: &mut Ir, region: Region) {
        let outer = self.scope.len();
        if let Some(block) = region.only_block(ir) {
            self.block(ir, block);
        } else {
            let tree = DominatorTree::new(ir, region);
            let mut open = Vec::<(Block, usize)>::new();
            for block in tree.preorder() {
                while let Some((_, length)) =
                    open.pop_if(|(above, _)| !tree.dominates(*above, block))
                {
                    self.forget(length);
                }
                open.push((block, self.scope.len()));
                if !block.is_entry(ir) {
                    self.writes.push(None);
                }
                self.block(ir, block);
            }
        }
        self.forget(outer);
    }

    fn forget(&mut self, length: usize) {
        for gone in self.scope.drain(length..) {
            _ = self
                .known
                .find_entry(spread(gone.hash), |known| known.op == gone.op)
                .map(|entry| entry.remove());
        }
    }

    fn block(&mut self, ir: &mut Ir, block: Block) {
        let mut next = block.first_op(ir);
        while let Some(op) = next {
            next = op.next(ir);
            if op.has_regions(ir) {
                recurse(|| self.contents(ir, op));
            } else if !op.is_used(ir) && op.is_dispensable(ir) {
                op.erase(ir);
                continue;
            } else if op.has::<NoMemoryEffect>(ir) {
                self.pure(ir, op);
                continue;
            } else if let Some(access) = op.interface(ir) {
                self.access(ir, access);
                continue;
            }
            let side_effects = self.aliases.side_effects(ir, op);
            self.writes.extend(
                side_effects
                    .references
                    .iter()
                    .filter(|reference| reference.is_write())
                    .map(|reference| Some(reference.place)),
            );
        }
    }

    fn remember(&mut self, op: Op, hash: u32) {
        let known = Known {
            op,
            hash,
            time: self.writes.len() as u32,
        };
        self.known
            .insert_unique(spread(hash), known, |known| spread(known.hash));
        self.scope.push(known);
    }

    #[inline]
    fn pure(&mut self, ir: &mut Ir, op: Op) {
        if op.has::<Terminator>(ir) {
            return;
        }
        // A sum of cubes does not depend on the order of the operands.
        let operands = op.operands(ir).fold(0u64, |sum, operand| {
            sum.wrapping_add((operand.index() as u64 + 0x9e37_79b9).wrapping_pow(3))
        });
        let hash = self.hasher.hash_one((
            op.schema(ir),
            operands,
            op.stored_properties(ir),
            op.results(ir).types(ir).next(),
            op.attribute_dictionary(ir),
        )) as u32;
        match self.known.find(spread(hash), |known| {
            known.hash == hash && is_same(ir, known.op, op)
        }) {
            Some(known) => {
                op.replace_with(
                    ir,
                    &known.op.results(ir).collect::<hir_core::SmallVec<[_; 2]>>(),
                );
                self.replaced += 1;
            }
            None => self.remember(op, hash),
        }
    }

    fn access(&mut self, ir: &mut Ir, op: MemoryAccess) {
        let access = op.access(ir);
        let mut hasher = self.hasher.build_hasher();
        access
            .operands
            .clone()
            .chain([access.memref])
            .for_each(|value| value.hash(&mut hasher));
        let hash = hasher.finish() as u32;
        let is_store = access.stored.is_some();
        let is_same_place = |known: &Known| {
            known.hash == hash
                && known
                    .op
                    .interface::<MemoryAccess>(ir)
                    .is_some_and(|other| other.access(ir).is_same_place(&access))
        };
        let earlier = self.known.find_entry(spread(hash), is_same_place).ok();
        if let Some(Known {
            op: source, time, ..
        }) = earlier.as_ref().map(|entry| *entry.get())
            && !is_store
        {
            let since = &self.writes[time as usize..];
            if since.len() <= MOST_WRITES
                && since.iter().all(|write| {
                    write.is_some_and(|place| !self.aliases.may_alias(ir, place, Place::Cell(op)))
                })
            {
                let stored = source
                    .interface::<MemoryAccess>(ir)
                    .and_then(|source| source.access(ir).stored);
                op.replace_with(ir, &[stored.unwrap_or_else(|| source.result(ir, 0))]);
                self.replaced += 1;
                return;
            }
        }
        if let Some(entry) = earlier {
            entry.remove();
        }
        if is_store {
            self.writes.push(Some(Place::Cell(op)));
        }
        self.remember(*op, hash);
    }
}
