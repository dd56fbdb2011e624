//! Walks over nested ops. They follow links, and so need neither recursion nor a stack.
//!
//! A walk stays in one arena: it visits a function's stand-in, and not the function's body.

use super::{Block, Ir, Op, Region, Use};

/// In an arena with at least this many ops, sorting the table of regions is faster than following
/// links through uncached memory.
const LONG_WALK: usize = 1 << 13;

/// How a walk continues after it has visited an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    /// Go on to the next op.
    Continue,
    /// Skip the ops nested in this one.
    Skip,
    /// End the walk.
    Stop,
}

/// An iterator over an op and all the ops nested in it, each before its contents.
#[derive(Clone)]
pub struct Preorder<'a> {
    ir: &'a Ir,
    /// The op at which the walk starts, and which it never leaves.
    top: Op,
    /// The op that was returned last. It is `top` before the walk, and `None` after it.
    last: Option<Op>,
    step: Step,
}

/// How a [`Preorder`] gets from its `last` op to the next.
#[derive(Clone, Copy)]
enum Step {
    /// Nothing has been returned yet, so the next op is `last` itself.
    Start,
    /// Descend into the op's regions.
    Enter,
    /// Skip the op's regions.
    Pass,
}

impl Preorder<'_> {
    /// Skips the ops nested in the op that was returned last.
    pub fn skip_contents(&mut self) {
        self.step = Step::Pass;
    }
}

impl Iterator for Preorder<'_> {
    type Item = Op;

    #[inline]
    fn next(&mut self) -> Option<Op> {
        let ir = self.ir;
        let last = self.last?;
        let step = std::mem::replace(&mut self.step, Step::Enter);
        self.last = match last.next(ir) {
            // The fast path: most ops are leaves that have a next op in their block.
            next @ Some(_) if last != self.top && last.is_leaf(ir) => next,
            _ => last.after_step(ir, step, self.top),
        };
        self.last
    }
}

impl Region {
    /// Iterates over all the ops nested in this region, each before its contents.
    pub fn walk(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        self.ops(ir).flat_map(|op| op.walk(ir))
    }
}

impl Op {
    /// Returns the op that `step` leads to from this one, in a preorder walk of `top`.
    fn after_step(self, ir: &Ir, step: Step, top: Op) -> Option<Op> {
        match step {
            Step::Start => Some(self),
            Step::Enter => self.first_inside(ir).or_else(|| self.following(ir, top)),
            Step::Pass => self.following(ir, top),
        }
    }

    /// Returns the first op in any of this op's regions.
    #[inline]
    fn first_inside(self, ir: &Ir) -> Option<Op> {
        if self.is_leaf(ir) {
            return None;
        }
        self.regions(ir)
            .find_map(|region| first_from(ir, region.entry(ir)))
    }

    /// Returns the next op with the same parent, which may be in a later block or region.
    #[inline]
    fn next_sibling(self, ir: &Ir) -> Option<Op> {
        self.next(ir).or_else(|| first_after(ir, self.block(ir)?))
    }

    /// Returns the first op after this op and its contents, within `top`.
    #[inline]
    fn following(mut self, ir: &Ir, top: Op) -> Option<Op> {
        while self != top {
            match self.next_sibling(ir) {
                Some(next) => return Some(next),
                None => self = self.parent(ir)?,
            }
        }
        None
    }

    /// Returns the op at which a postorder walk of this op starts.
    #[inline]
    fn innermost_first(mut self, ir: &Ir) -> Op {
        while let Some(inner) = self.first_inside(ir) {
            self = inner;
        }
        self
    }

    #[inline(always)]
    fn next_in_postorder(self, ir: &Ir, top: Op) -> Option<Op> {
        match self.next(ir) {
            Some(next) if self != top && next.is_leaf(ir) => Some(next),
            _ => self.next_across_regions(ir, top),
        }
    }

    /// The slow path of [`Self::next_in_postorder`], which may enter or leave a region.
    fn next_across_regions(self, ir: &Ir, top: Op) -> Option<Op> {
        if self == top {
            return None;
        }
        match self.next_sibling(ir) {
            Some(sibling) => Some(sibling.innermost_first(ir)),
            None => self.parent(ir),
        }
    }

    /// Iterates over this op and all the ops nested in it, each before its contents.
    #[inline]
    pub fn walk(self, ir: &Ir) -> Preorder<'_> {
        Preorder {
            ir,
            top: self,
            last: Some(self),
            step: Step::Start,
        }
    }

    /// Iterates over the op's operands, and the operands by which its regions use values from outside.
    pub fn inputs(self, ir: &Ir) -> impl Iterator<Item = Use> {
        let operands_of =
            |op: Op| (0..op.operands(ir).len()).map(move |position| Use { op, position });
        let is_input =
            move |operand: &Use| operand.op == self || !operand.get(ir).is_defined_inside(ir, self);
        self.walk(ir).flat_map(operands_of).filter(is_input)
    }

    /// Iterates over this op and all the ops nested in it, each after its contents.
    pub fn walk_postorder(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        std::iter::successors(Some(self.innermost_first(ir)), move |op| {
            op.next_in_postorder(ir, self)
        })
    }

    /// Returns the ops that have regions, among this op and those nested in it. Each comes after
    /// its contents.
    pub fn holders_postorder(self, ir: &Ir) -> Vec<Op> {
        if self == ir.root() && ir.op_capacity() >= LONG_WALK {
            return all_holders_postorder(ir);
        }
        self.walk_postorder(ir)
            .filter(|op| op.has_regions(ir))
            .collect()
    }

    /// Visits each op before its contents, and returns [`Visit::Stop`] if `visit` stopped the walk.
    ///
    /// `visit` may edit, move or erase the op that it is given, and the ops nested in that op. If
    /// it moves the op, it must return [`Visit::Skip`].
    pub fn walk_mut(self, ir: &mut Ir, mut visit: impl FnMut(&mut Ir, Op) -> Visit) -> Visit {
        let mut next = Some(self);
        while let Some(op) = next {
            let following = op.following(ir, self);
            next = match visit(ir, op) {
                Visit::Continue if op.is_live(ir) => op.first_inside(ir).or(following),
                Visit::Continue | Visit::Skip => following,
                Visit::Stop => return Visit::Stop,
            };
        }
        Visit::Continue
    }

    /// Visits each op after its contents, and returns [`Visit::Stop`] if `visit` stopped the walk.
    ///
    /// `visit` may edit, move or erase the op that it is given, and any op that it was given
    /// before.
    pub fn walk_postorder_mut(
        self,
        ir: &mut Ir,
        mut visit: impl FnMut(&mut Ir, Op) -> Visit,
    ) -> Visit {
        let mut next = Some(self.innermost_first(ir));
        while let Some(op) = next {
            next = op.next_in_postorder(ir, self);
            if visit(ir, op) == Visit::Stop {
                return Visit::Stop;
            }
        }
        Visit::Continue
    }
}

/// An op and its place in its parent. The derived order groups ops by their parent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Child {
    /// The row of the parent op.
    parent: u32,
    /// The position of the op's region in the parent.
    region: u32,
    /// The row of the op's block.
    block: u32,
    /// The op's order number in that block.
    order: u64,
    op: Op,
}

impl Child {
    fn of(ir: &Ir, op: Op) -> Option<Self> {
        let block = op.block(ir)?;
        let region = block.region(ir)?;
        Some(Self {
            parent: region.parent(ir)?.index,
            region: region.position(ir) as u32,
            block: block.index,
            order: op.order(ir),
            op,
        })
    }
}

/// Computes [`Op::holders_postorder`] for the root from the table of regions, without a walk.
fn all_holders_postorder(ir: &Ir) -> Vec<Op> {
    let mut holders: Vec<_> = ir
        .all_holders()
        .filter_map(|op| Child::of(ir, op))
        .collect();
    holders.sort();

    // A preorder that takes the last child first is the reverse of the postorder.
    let mut found = Vec::with_capacity(holders.len() + 1);
    let mut pending = vec![ir.root()];
    while let Some(op) = pending.pop() {
        let first_child = holders.partition_point(|child| child.parent < op.index);
        let children = holders[first_child..]
            .iter()
            .take_while(|child| child.parent == op.index);
        pending.extend(children.map(|child| child.op));
        found.push(op);
    }
    found.reverse();
    found
}

/// Returns the first op in the blocks and regions that follow `block` in its parent op.
fn first_after(ir: &Ir, block: Block) -> Option<Op> {
    if let Some(op) = first_from(ir, block.next(ir)) {
        return Some(op);
    }
    let region = block.region(ir)?;
    let siblings = region.parent(ir)?.regions(ir);
    siblings
        .slice(region.position(ir) + 1..)
        .find_map(|later| first_from(ir, later.entry(ir)))
}

/// Returns the first op in `start` or in the blocks after it.
#[inline]
pub(super) fn first_from(ir: &Ir, start: Option<Block>) -> Option<Op> {
    let mut block = start?;
    loop {
        if let Some(op) = block.first_op(ir) {
            return Some(op);
        }
        block = block.next(ir)?;
    }
}
