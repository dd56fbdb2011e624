//! Decides which buffers can be promoted, and where the values of their cells merge.

use hir_analysis::Cells;
use hir_core::interfaces::{Branch, BranchPoint, Loop, LoopLike, MemoryAccess, RegionBranch};
use hir_core::traits::RecursiveEffects;
use hir_core::{Block, HandleMap, HandleSet, Ir, Op, Region, Type};

use super::fuel::{Fuel, OutOfFuel};
use super::merges::Graph;
use crate::selection::{Selection, has_variadic_results};

/// Why a buffer stays in memory. Each reason is shown to users as a remark.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is used in a region that may run at any time, or in any order")]
    UnknownRegion,
    #[error("it is used in a block that is never reached")]
    Unreachable,
    #[error("it is written inside an op that cannot pass a value out")]
    CannotCarry,
    #[error("its value would have to pass through a branch that is not known")]
    UnknownBranch,
    #[error("it may be read before it is written, and no dialect can make a value of its type")]
    NoPlaceholder,
    #[error(transparent)]
    TooManyMerges(#[from] OutOfFuel),
}

/// A position in [`Plan::cells`].
pub(super) type CellId = usize;

/// An element that is promoted.
pub(super) struct Cell {
    pub allocation: Op,
    pub ty: Type,
}

/// An op that can pass the value of a cell out of its regions.
#[derive(Clone, Copy)]
pub(super) enum Carrier {
    Loop(Loop),
    Selection(Selection),
    /// An op that runs one region of several blocks, once.
    Scope(RegionBranch),
}

impl Carrier {
    pub(super) fn of(ir: &Ir, op: Op) -> Option<Self> {
        if let Some(looping) = op.interface::<Loop>(ir) {
            let can_carry = looping.can_change_carried(ir) && !looping.shape(ir).is_parallel;
            return can_carry.then_some(Self::Loop(looping));
        }
        if let Some(selection) = Selection::with_exits(ir, op) {
            return Some(Self::Selection(selection));
        }

        let branch = op.interface::<RegionBranch>(ir)?;
        let region = op.regions(ir).next()?;
        let inside = BranchPoint::Region(region);
        let is_understood = |last: Op| match branch.exit_operands(ir, last) {
            Some(passed) => passed == (0..last.operands(ir).len()),
            None => last.is_registered(ir),
        };
        let is_scope = op.regions(ir).len() == 1
            && has_variadic_results(ir, op)
            && branch.successor_regions(ir, BranchPoint::Parent)[..] == [inside]
            && branch.successor_regions(ir, inside)[..] == [BranchPoint::Parent]
            && op.early_exit(ir).is_none()
            && region
                .blocks(ir)
                .all(|block| block.last_op(ir).is_some_and(is_understood));
        is_scope.then_some(Self::Scope(branch))
    }
}

/// Returns the terminators that leave the only region of `scope`.
pub(super) fn yields(ir: &Ir, scope: RegionBranch) -> impl Iterator<Item = Op> {
    let blocks = scope.region(ir, 0).blocks(ir);
    blocks
        .filter_map(|block| block.last_op(ir))
        .filter(move |&last| scope.exit_operands(ir, last).is_some())
}

/// How one cell is used in a region with several blocks.
#[derive(Default)]
struct RegionUses {
    writers: HandleSet<Block>,
    /// The first op of each block that is or holds an access, or that allocates the cell.
    first_ops: HandleMap<Block, Op>,
}

/// The places that must pass on the value of one cell.
#[derive(Default)]
struct Route {
    carriers: HandleSet<Op>,
    merges: Vec<Block>,
}

/// The promotion of some buffers of one function.
#[derive(Default)]
pub(super) struct Plan {
    pub buffers: Vec<Cells>,
    pub cells: Vec<Cell>,
    pub cell_of_access: HandleMap<Op, CellId>,
    /// The cells that are written inside each op, and allocated outside it.
    pub carried: HandleMap<Op, Vec<CellId>>,
    /// The cells for which each block gets an argument.
    pub merged: HandleMap<Block, Vec<CellId>>,
    /// The stores to cells that nothing reads.
    pub unread_stores: Vec<Op>,
    /// Caches [`Carrier::of`].
    pub carriers: HandleMap<Op, Option<Carrier>>,
    /// The graph of each region with several blocks that holds an allocation or an access.
    pub graphs: HandleMap<Region, Graph>,
}

fn is_store(ir: &Ir, op: Op) -> bool {
    op.interface::<MemoryAccess>(ir)
        .is_some_and(|op| op.access(ir).stored.is_some())
}

/// Whether one of `accesses` is a store in the block of `allocation` that runs before all others.
fn is_written_first(ir: &Ir, allocation: Op, accesses: &[MemoryAccess]) -> bool {
    let Some(region) = allocation.parent_region(ir) else {
        return false;
    };
    let outermost = accesses.iter().filter_map(|op| op.ancestor_in(ir, region));
    outermost
        .filter(|op| op.block(ir) == allocation.block(ir))
        .reduce(|first, op| if op.is_before(ir, first) { op } else { first })
        .is_some_and(|first| is_store(ir, first))
}

impl Plan {
    /// Adds all the cells of a buffer, or none of them.
    pub(super) fn add(&mut self, ir: &Ir, buffer: Cells, fuel: &mut Fuel) -> Result<(), Refusal> {
        let allocation = buffer.allocation;
        for op in [allocation].into_iter().chain(allocation.ancestors(ir)) {
            self.check_reachable(ir, op)?;
        }
        let (read, unread): (Vec<_>, Vec<_>) = buffer
            .accesses
            .iter()
            .partition(|accesses| accesses.iter().any(|op| !is_store(ir, **op)));
        let mut routes = Vec::new();
        for accesses in &read {
            if !hir_edit::has_placeholder(ir, buffer.element)
                && !is_written_first(ir, allocation, accesses)
            {
                return Err(Refusal::NoPlaceholder);
            }
            routes.push(self.route(ir, allocation, accesses, fuel)?);
        }

        for (accesses, route) in read.into_iter().zip(routes) {
            let cell = self.cells.len();
            let ty = buffer.element;
            self.cells.push(Cell { allocation, ty });
            self.cell_of_access
                .extend(accesses.iter().map(|op| (**op, cell)));
            for op in route.carriers {
                self.carried.entry(op).or_default().push(cell);
            }
            for block in route.merges {
                self.merged.entry(block).or_default().push(cell);
            }
        }
        self.unread_stores
            .extend(unread.into_iter().flatten().map(|op| **op));
        self.buffers.push(buffer);
        Ok(())
    }

    /// Checks that the block of `op` can be reached in its region.
    fn check_reachable(&mut self, ir: &Ir, op: Op) -> Result<(), Refusal> {
        let (Some(block), Some(region)) = (op.block(ir), op.parent_region(ir)) else {
            return Ok(());
        };
        if region.only_block(ir).is_some() {
            return Ok(());
        }
        let graph = self
            .graphs
            .entry(region)
            .or_insert_with(|| Graph::new(ir, region));
        if graph.tree.is_reachable(block) {
            Ok(())
        } else {
            Err(Refusal::Unreachable)
        }
    }

    /// Finds the places that must pass on the value of the cell that has `accesses`.
    fn route(
        &mut self,
        ir: &Ir,
        allocation: Op,
        accesses: &[MemoryAccess],
        fuel: &mut Fuel,
    ) -> Result<Route, Refusal> {
        let home = allocation.parent_region(ir);
        let mut route = Route::default();
        let mut uses = HandleMap::<Region, RegionUses>::default();
        for start in accesses.iter().map(|op| **op).chain([allocation]) {
            let writes = start == allocation || is_store(ir, start);
            for op in [start].into_iter().chain(start.ancestors(ir)) {
                let (Some(block), Some(region)) = (op.block(ir), op.parent_region(ir)) else {
                    return Err(Refusal::UnknownRegion);
                };
                if region.is_graph(ir) || op != start && !op.has::<RecursiveEffects>(ir) {
                    return Err(Refusal::UnknownRegion);
                }
                if op != start && writes {
                    let carrier = self
                        .carriers
                        .entry(op)
                        .or_insert_with(|| Carrier::of(ir, op));
                    carrier.ok_or(Refusal::CannotCarry)?;
                    if route.carriers.insert(op) {
                        fuel.spend(op.regions(ir).len() + 1)?;
                    }
                }
                if region.only_block(ir).is_none() {
                    self.check_reachable(ir, op)?;
                    let uses = uses.entry(region).or_default();
                    uses.note(ir, block, op);
                    if writes {
                        uses.writers.insert(block);
                    }
                }
                if Some(region) == home {
                    break;
                }
            }
        }
        route.merges = self.merges(ir, allocation, &uses, fuel)?;
        Ok(route)
    }

    /// Returns the blocks that need an argument for a cell, given its `uses` in each region.
    fn merges(
        &mut self,
        ir: &Ir,
        allocation: Op,
        uses: &HandleMap<Region, RegionUses>,
        fuel: &mut Fuel,
    ) -> Result<Vec<Block>, Refusal> {
        let home = allocation.parent_region(ir);
        let mut merges = Vec::new();
        for (&region, uses) in uses.iter().filter(|(_, uses)| !uses.writers.is_empty()) {
            let mut readers = uses.readers(ir, allocation);
            if Some(region) != home
                && let Some(scope) = region.parent(ir).and_then(|op| op.interface(ir))
            {
                let ends = yields(ir, scope).filter_map(|last| last.block(ir));
                readers.extend(ends.filter(|block| !uses.writers.contains(block)));
            }
            let graph = self
                .graphs
                .get_mut(&region)
                .expect("the accesses were checked");
            merges.extend(graph.merges(ir, &uses.writers, &readers, fuel)?);
        }
        let mut edges = merges.iter().flat_map(|block| block.branches(ir));
        if edges.any(|edge| edge.op.interface::<Branch>(ir).is_none()) {
            return Err(Refusal::UnknownBranch);
        }
        Ok(merges)
    }
}

impl RegionUses {
    fn note(&mut self, ir: &Ir, block: Block, op: Op) {
        let first = self.first_ops.entry(block).or_insert(op);
        if op.is_before(ir, *first) {
            *first = op;
        }
    }

    /// Returns the blocks that need the value which the cell has on entry to them.
    fn readers(&self, ir: &Ir, allocation: Op) -> Vec<Block> {
        self.first_ops
            .iter()
            .filter(|&(_, &first)| first != allocation && !is_store(ir, first))
            .map(|(&block, _)| block)
            .collect()
    }
}
