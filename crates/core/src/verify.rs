//! The verifier: one walk, in time linear in the size of the IR.
//!
//! It reports one error, and the same one as MLIR where there are several: an op is checked before its
//! contents and again after them, references to symbols come next, and dominance last.

mod fields;

use rayon::prelude::*;

use crate::interfaces::{Branch, RegionBranch, SymbolUser, Verifiable, verify_branch, verify_region_branch};
use crate::limits::recurse;
use crate::symbol::SymbolScope;
use crate::traits::Flags;
use crate::{Block, Diagnostic, DominatorTree, Handle, Ir, Op, Region, Result, Symbols, Value, ValueOrigin, ensure};

/// Arenas with fewer ops between them than this are not worth a thread.
const PARALLEL_OPS: usize = 4096;

/// Ops whose references wait for the end of the table around them.
type Referrers<'a> = Vec<(&'a Ir, SymbolUser)>;

impl Ir {
    /// Checks this arena and those inside it. References to symbols outside it are not checked.
    pub fn verify(&self) -> Result<()> {
        verify_arena(self).map(drop)
    }

    /// Whether the arenas inside this one are worth sharing among threads.
    pub fn is_worth_threads(&self) -> bool {
        self.children().nth(1).is_some() && self.children().map(Ir::op_capacity).sum::<usize>() >= PARALLEL_OPS
    }
}

fn verify_arena(ir: &Ir) -> Result<Referrers<'_>> {
    let mut verifier = Verifier {
        ir,
        open: vec![None; ir.region_capacity()],
        trees: Vec::new(),
        isolation: 0,
        depth: 0,
        referrers: Vec::new(),
        undominated: None,
        passed: Default::default(),
        verified_children: Default::default(),
    };
    if ir.is_worth_threads() {
        let children: Vec<_> = ir.children().collect();
        let outcomes: Vec<_> = children.into_par_iter().map(|child| (child.root(), verify_arena(child))).collect();
        verifier.verified_children.extend(outcomes);
    }
    verifier.op(ir.root())?;
    verifier.undominated.map_or(Ok(verifier.referrers), Err)
}

/// Where the walk is in a region that it has entered and not left.
#[derive(Clone, Copy)]
struct Open {
    block: Block,
    /// The op of that block that is being checked, or that holds the one that is.
    holder: Op,
    depth: u32,
    /// Its place in `trees`, if it has several blocks.
    tree: Option<u32>,
    is_graph: bool,
}

struct Verifier<'a> {
    ir: &'a Ir,
    open: Vec<Option<Open>>,
    trees: Vec<DominatorTree>,
    depth: u32,
    /// The depth of the innermost region that is isolated from above.
    isolation: u32,
    referrers: Referrers<'a>,
    undominated: Option<Diagnostic>,
    passed: fields::Passed,
    verified_children: hashbrown::HashMap<Op, Result<Referrers<'a>>>,
}

impl<'a> Verifier<'a> {
    #[inline(always)]
    fn op(&mut self, op: Op) -> Result<()> {
        let (ir, schema) = (self.ir, op.schema(self.ir));
        if let Some(child) = op.nested(ir) {
            return self.stand_in(op, child);
        }
        self.passed.verify(ir, op, schema)?;
        if schema.flags.contains(Flags::TRAIT_RULES) {
            for definition in schema.traits {
                definition.verify.map_or(Ok(()), |check| check(ir, op))?;
                definition.verify_placement.filter(|_| op != ir.root()).map_or(Ok(()), |check| check(ir, op))?;
            }
        }
        let hooks = op.interface::<Verifiable>(ir);
        hooks.map_or(Ok(()), |hooks| hooks.verify(ir))?;
        if let Some(user) = op.interface::<SymbolUser>(ir) {
            self.referrers.push((ir, user));
        }
        if op.is_leaf(ir) {
            return Ok(());
        } else if !op.successors(ir).is_empty() {
            self.successors(op)?;
        }
        if op.has_regions(ir) { recurse(|| self.contents(op, hooks)) } else { Ok(()) }
    }

    #[inline(never)]
    fn stand_in(&mut self, op: Op, child: &'a Ir) -> Result<()> {
        op.schema(self.ir)
            .traits
            .iter()
            .filter_map(|definition| definition.verify_placement)
            .try_for_each(|check| check(self.ir, op))?;
        let known = self.verified_children.remove(&child.root());
        self.referrers.extend(known.unwrap_or_else(|| recurse(|| verify_arena(child)))?);
        Ok(())
    }

    fn successors(&self, op: Op) -> Result<()> {
        let ir = self.ir;
        ensure!(ir, op, op.next(ir).is_none(), "branches, so it must be the last op in its block");
        for successor in op.successors(ir) {
            ensure!(ir, op, successor.region(ir) == op.parent_region(ir), "branches to a block of another region");
        }
        op.interface::<Branch>(ir).map_or(Ok(()), |branch| verify_branch(ir, branch))
    }

    #[inline(never)]
    fn contents(&mut self, op: Op, hooks: Option<Verifiable>) -> Result<()> {
        let (ir, first_referrer, isolation) = (self.ir, self.referrers.len(), self.isolation);
        self.depth += 1;
        if op.has_flag(ir, Flags::ISOLATED) {
            self.isolation = self.depth;
        }
        op.regions(ir).try_for_each(|region| self.region(op, region))?;
        (self.depth, self.isolation) = (self.depth - 1, isolation);

        if let Some(branch) = op.interface::<RegionBranch>(ir) {
            verify_region_branch(ir, branch)?;
        }
        hooks.map_or(Ok(()), |hooks| hooks.verify_regions(ir))?;
        if op.has_flag(ir, Flags::SYMBOL_TABLE) {
            let scope = SymbolScope { ir, symbols: &Symbols::new(ir, op)? };
            self.referrers.drain(first_referrer..).try_for_each(|(ir, user)| user.verify_symbol_uses(ir, scope))?;
        } else if !op.is_registered(ir) {
            // It may be a table itself, with rules of its own.
            self.referrers.truncate(first_referrer);
        }
        Ok(())
    }

    fn region(&mut self, parent: Op, region: Region) -> Result<()> {
        let ir = self.ir;
        let Some(entry) = region.entry(ir) else { return Ok(()) };
        if let Some(branch) = entry.branches(ir).next() {
            let error = parent.error(ir, "has a branch to the entry block of its region");
            return Err(error.label(branch.op.location(ir), "the branch"));
        }
        let tree = entry.next(ir).map(|_| self.trees.len() as u32);
        self.trees.extend(tree.map(|_| DominatorTree::new(ir, region)));
        let may_lack_terminator =
            tree.is_none() && (parent.has_flag(ir, Flags::NO_TERMINATOR) || !parent.is_registered(ir));
        let is_graph = region.is_graph(ir);
        for block in region.blocks(ir) {
            let is_reachable = tree.is_none_or(|tree| self.trees[tree as usize].is_reachable(block));
            self.open[region.index()] = Some(Open { block, holder: parent, depth: self.depth, tree, is_graph });
            for op in block.ops(ir) {
                self.open[region.index()].iter_mut().for_each(|open| open.holder = op);
                self.op(op)?;
                for operand in op.operands(ir) {
                    if !operand.is_result_before(ir, op) && !self.is_available(operand) {
                        self.report_unavailable(op, operand, is_reachable)?;
                    }
                }
            }
            match block.last_op(ir) {
                _ if may_lack_terminator => {}
                Some(last) if last.has_flag(ir, Flags::TERMINATOR) || !last.is_registered(ir) => {}
                Some(last) => return Err(last.error(ir, "is the last op in its block, but is not a terminator")),
                None => return Err(parent.error(ir, "has an empty block; a block needs at least a terminator")),
            }
        }
        self.open[region.index()] = None;
        self.trees.truncate(tree.map_or(usize::MAX, |tree| tree as usize));
        Ok(())
    }

    #[inline]
    fn open_region_of(&self, value: Value) -> Option<(Block, Open)> {
        let home = value.block(self.ir)?;
        Some((home, self.open[home.region(self.ir)?.index()]?))
    }

    #[inline]
    fn is_available(&self, value: Value) -> bool {
        self.open_region_of(value).is_some_and(|(home, open)| match value.origin(self.ir) {
            _ if open.depth < self.isolation => false,
            _ if home != open.block => {
                open.tree.is_some_and(|tree| self.trees[tree as usize].dominates(home, open.block))
            }
            ValueOrigin::Result(op, _) => open.is_graph || op.is_before(self.ir, open.holder),
            ValueOrigin::Argument(..) => true,
        })
    }

    #[cold]
    fn report_unavailable(&mut self, op: Op, value: Value, is_reachable: bool) -> Result<()> {
        let (ir, open) = (self.ir, self.open_region_of(value));
        let error = |message: &str| op.error(ir, message).label(value.location(ir), "defined here");
        if open.is_some_and(|(_, open)| open.depth < self.isolation) {
            return Err(error("uses a value from outside a region that is isolated from above"));
        }
        // Anything goes in a block that never runs, except a value that no printed name could reach.
        if (is_reachable || open.is_none()) && self.undominated.is_none() {
            self.undominated = Some(error("uses a value whose definition does not dominate this use"));
        }
        Ok(())
    }
}
