//! The passes that replace allocations: `--sroa` and `--promote-buffers-to-stack`.

use hir_analysis::{Aliases, CallEffects, Cells, Object};
use hir_core::interfaces::ViewLike;
use hir_core::prelude::*;
use hir_core::traits::{AutomaticAllocationScope, RecursiveEffects};
use hir_core::{HandleMap, HandleSet};
use hir_pass::{Pass, PassContext, RegisterPass, Snapshot};

use crate::shape::memref_type;
use crate::{Alloc, Alloca, Dealloc, Load, Rank, Store};

/// The most elements in a buffer that is split, as in mlir-opt.
const MOST_SPLIT_ELEMENTS: u64 = 16;

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pass::<Sroa>();
    registry.add_pass::<PromoteBuffersToStack>();
}

hir_pass::define! {
    /// Splits a small stack buffer whose accesses all have constant indices into one buffer for each
    /// element that is accessed.
    pub struct Sroa = "sroa" {}
}

impl Pass for Sroa {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let allocations: Vec<Alloca> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
        for op in allocations {
            if op.memref(ir).ty(ir).element_count() > Some(1)
                && let Some(cells) = Cells::of(ir, *op, MOST_SPLIT_ELEMENTS)
                && cells.frees.is_empty()
            {
                context.did("buffers split", || {
                    op.remark(ir, "split this buffer into its elements")
                });
                split(ir, op, &cells);
            }
        }
        Ok(())
    }
}

/// Replaces `op` with a buffer for each of its cells. The accesses lose their claims of alignment,
/// which were about the old addresses.
fn split(ir: &mut Ir, op: Alloca, cells: &Cells) {
    let mut ty = memref_type(ir, op.memref(ir));
    ty.shape = Some(&[]);
    ty.layout = None;
    for accesses in &cells.accesses {
        let slot = Alloca::build(&mut Builder::before(ir, *op), &[], &[], Type::from(ty));
        let slot = slot.memref(ir);
        for &access in accesses {
            let stored = access.access(ir).stored;
            let mut builder = Builder::before(ir, *access);
            let new = match stored {
                Some(value) => *Store::build(&mut builder, value, slot, &[]),
                None => *Load::build(&mut builder, slot, &[]),
            };
            new.inherit_attributes(ir, *access);
            new.set_attribute(ir, "alignment", None);
            let results = new.results(ir).to_vec();
            access.replace_with(ir, &results);
        }
    }
    op.erase(ir);
}

hir_pass::define! {
    /// Allocates small buffers on the stack, if they do not escape and are not allocated in a loop.
    pub struct PromoteBuffersToStack = "promote-buffers-to-stack" {
        /// The most bytes in a buffer.
        max_alloc_size_in_bytes: u64 = 1024,
        /// The greatest rank of a buffer whose dynamic sizes are all results of 'memref.rank'.
        max_rank_of_allocated_memref: u64 = 1,
    }
}

/// Why a buffer stays on the heap. Each reason is shown to users as a remark.
#[derive(Clone, Copy, Debug)]
enum Refusal {
    NotSmall,
    Repeated,
    Escapes,
}

impl Refusal {
    fn reason(self) -> &'static str {
        match self {
            Self::NotSmall => "it is not known to be small",
            Self::Repeated => "it may be allocated again and again in one stack frame",
            Self::Escapes => "it may outlive its scope, or be freed elsewhere",
        }
    }
}

impl Pass for PromoteBuffersToStack {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut aliases = Aliases::new(context.snapshot().get());
        let mut cycles = Cycles::default();
        let mut promoted = Vec::new();
        for op in ir.root().walk(ir).filter_map(|op| op.cast::<Alloc>(ir)) {
            match self.plan(ir, op, &mut aliases, &mut cycles) {
                Ok(frees) => promoted.push((op, frees)),
                Err(refusal) => context.declined(|| {
                    op.remark(
                        ir,
                        format_args!("this buffer stays on the heap: {}", refusal.reason()),
                    )
                }),
            }
        }
        for (op, frees) in promoted {
            context.did("buffers moved", || {
                op.remark(ir, "moved this buffer to the stack")
            });
            ir.erase_all(&frees);
            move_to_stack(ir, op);
        }
        Ok(())
    }
}

impl PromoteBuffersToStack {
    /// Checks that the buffer of `op` can be on the stack, and returns the ops that free it.
    fn plan(
        &self,
        ir: &Ir,
        op: Alloc,
        aliases: &mut Aliases<'_>,
        cycles: &mut Cycles,
    ) -> Result<Vec<Op>, Refusal> {
        if !self.is_small(ir, op) {
            return Err(Refusal::NotSmall);
        }
        if !cycles.runs_once_in_frame(ir, *op) {
            return Err(Refusal::Repeated);
        }
        let buffer = op.memref(ir);
        if aliases.escapes(ir, buffer) {
            return Err(Refusal::Escapes);
        }
        find_frees(ir, buffer).ok_or(Refusal::Escapes)
    }

    fn is_small(&self, ir: &Ir, op: Alloc) -> bool {
        let ty = op.memref(ir).ty(ir);
        let memref = memref_type(ir, op.memref(ir));
        let shape = memref.shape.unwrap_or_default();
        // Ranks are small in any real program.
        let is_rank = |size: Value| size.defined_by::<Rank>(ir).is_some();
        let has_small_sizes = op.sizes(ir).is_empty()
            || shape.len() as u64 <= self.max_rank_of_allocated_memref && op.sizes(ir).all(is_rank);
        let element = ty.element();
        let scalar_bits = element.scalar().width_given(ir.index_width().greatest());
        let lanes = if element.is_shaped() {
            element.element_count()
        } else {
            Some(1)
        };
        let (Some(bits), Some(lanes)) = (scalar_bits, lanes) else {
            return false;
        };
        let static_sizes = shape.iter().filter_map(|&size| u64::try_from(size).ok());
        let bytes = static_sizes
            .chain([lanes])
            .fold(u64::from(bits.div_ceil(8)), u64::saturating_mul);
        has_small_sizes && memref.has_identity_layout() && bytes <= self.max_alloc_size_in_bytes
    }
}

/// Returns the ops that free `buffer` or a view of it, unless one of them is no plain `dealloc`.
fn find_frees(ir: &Ir, buffer: Value) -> Option<Vec<Op>> {
    let mut frees = Vec::new();
    let mut seen = HandleSet::default();
    let mut pending = vec![buffer];
    while let Some(memref) = pending.pop() {
        for user in memref.users(ir).filter(|&user| seen.insert(user)) {
            let effects = user.own_effects(ir).unwrap_or_default();
            if user.is::<Dealloc>(ir) {
                frees.push(user);
            } else if effects.iter().any(|effect| effect.kind == EffectKind::Free) {
                return None;
            } else if user.interface::<ViewLike>(ir).is_some() {
                let is_view =
                    |result: &Value| Object::of(ir, *result) == Object::Allocation(buffer);
                pending.extend(user.results(ir).filter(is_view));
            }
        }
    }
    Some(frees)
}

fn move_to_stack(ir: &mut Ir, op: Alloc) {
    let sizes = op.sizes(ir).to_vec();
    let symbols = op.symbols(ir).to_vec();
    let ty = op.memref(ir).ty(ir);
    let alignment = op.alignment(ir);
    let new = Alloca::build(&mut Builder::before(ir, *op), &sizes, &symbols, ty);
    new.set_alignment(ir, alignment);
    op.replace_with_op(ir, *new);
}

/// Caches, for each region with several blocks, the blocks that may run more than once.
#[derive(Default)]
struct Cycles(HandleMap<Region, HandleSet<Block>>);

impl Cycles {
    /// Whether `op` runs at most once before its stack memory would be freed.
    fn runs_once_in_frame(&mut self, ir: &Ir, op: Op) -> bool {
        for inner in [op].into_iter().chain(op.ancestors(ir)) {
            let (Some(block), Some(region), Some(parent)) =
                (inner.block(ir), inner.parent_region(ir), inner.parent(ir))
            else {
                return false;
            };
            let repeated = self
                .0
                .entry(region)
                .or_insert_with(|| repeated_blocks(ir, region));
            let branch = parent.interface::<RegionBranch>(ir);
            // A loop frees nothing once it is lowered, whatever its traits say.
            if repeated.contains(&block) || branch.is_some_and(|branch| branch.has_loop(ir)) {
                return false;
            }
            if parent.has::<AutomaticAllocationScope>(ir)
                && (branch.is_some() || parent == ir.root())
            {
                return true;
            }
            if branch.is_none() || !parent.has::<RecursiveEffects>(ir) {
                return false;
            }
        }
        false
    }
}

/// Returns the blocks of `region` that lie on a cycle, or on a path between two cycles. Those are
/// left once blocks without predecessors or without successors have been peeled off.
fn repeated_blocks(ir: &Ir, region: Region) -> HandleSet<Block> {
    let degrees = |block: Block| {
        (
            block,
            [block.predecessors(ir).count(), block.successors(ir).len()],
        )
    };
    let mut left: HandleMap<_, _> = region.blocks(ir).map(degrees).collect();
    let mut pending: Vec<_> = region.blocks(ir).collect();
    while let Some(block) = pending.pop() {
        if !left.get(&block).is_some_and(|degrees| degrees.contains(&0)) {
            continue;
        }
        left.remove(&block);
        let successors = block.successors(ir).map(|next| (next, 0));
        let predecessors = block.predecessors(ir).map(|previous| (previous, 1));
        for (neighbour, side) in successors.chain(predecessors) {
            if let Some(degrees) = left.get_mut(&neighbour) {
                degrees[side] -= 1;
                pending.push(neighbour);
            }
        }
    }
    left.into_keys().collect()
}
