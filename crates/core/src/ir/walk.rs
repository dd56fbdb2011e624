//! Walks over nested ops. They follow links, and so need neither recursion nor a stack.
//!
//! A walk stays in one arena: it visits a function's stand-in, and not the function's body.

use super::{Block, Ir, Op, Region};

/// With this many ops, sorting the table of regions is faster than following links through memory that is not cached.
const LONG_WALK: usize = 1 << 13;

/// How a walk goes on after an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    /// To the next op.
    Continue,
    /// Past the ops inside this one.
    Skip,
    /// No further.
    Stop,
}

/// An op and all the ops inside it, each before its contents.
#[derive(Clone)]
pub struct Preorder<'a> {
    ir: &'a Ir,
    top: Op,
    last: Option<Op>,
    step: Step,
}

#[derive(Clone, Copy)]
enum Step {
    Start,
    Enter,
    Pass,
}

impl Preorder<'_> {
    /// Leaves out the ops inside the one that was returned last.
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
            next @ Some(_) if last != self.top && last.is_leaf(ir) => next,
            _ => last.after_step(ir, step, self.top),
        };
        self.last
    }
}

impl Region {
    /// All the ops inside it, each before its contents.
    pub fn walk(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        self.ops(ir).flat_map(|op| op.walk(ir))
    }
}

impl Op {
    fn after_step(self, ir: &Ir, step: Step, top: Op) -> Option<Op> {
        match step {
            Step::Start => Some(self),
            Step::Enter => self.first_inside(ir).or_else(|| self.following(ir, top)),
            Step::Pass => self.following(ir, top),
        }
    }

    #[inline]
    fn first_inside(self, ir: &Ir) -> Option<Op> {
        if self.is_leaf(ir) {
            None
        } else {
            self.regions(ir)
                .find_map(|region| first_from(ir, region.entry(ir)))
        }
    }

    /// The next op with the same parent, in whichever block or region.
    #[inline]
    fn next_sibling(self, ir: &Ir) -> Option<Op> {
        self.next(ir).or_else(|| first_after(ir, self.block(ir)?))
    }

    /// The first op after this one's contents, within `top`.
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

    fn next_across_regions(self, ir: &Ir, top: Op) -> Option<Op> {
        if self == top {
            None
        } else {
            self.next_sibling(ir)
                .map(|op| op.innermost_first(ir))
                .or_else(|| self.parent(ir))
        }
    }

    /// This op and all inside it, each before its contents.
    #[inline]
    pub fn walk(self, ir: &Ir) -> Preorder<'_> {
        Preorder {
            ir,
            top: self,
            last: Some(self),
            step: Step::Start,
        }
    }

    /// This op and all inside it, each after its contents.
    pub fn walk_postorder(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        std::iter::successors(Some(self.innermost_first(ir)), move |op| {
            op.next_in_postorder(ir, self)
        })
    }

    /// The ops with regions among this one and those inside it, each after its contents.
    pub fn holders_postorder(self, ir: &Ir) -> Vec<Op> {
        if self != ir.root() || ir.op_capacity() < LONG_WALK {
            return self
                .walk_postorder(ir)
                .filter(|op| op.has_regions(ir))
                .collect();
        }
        let place = |op: Op| {
            let block = op.block(ir)?;
            let region = op.parent_region(ir)?;
            Some((
                region.parent(ir)?.index,
                region.position(ir) as u32,
                block.index,
                op.order(ir),
                op,
            ))
        };
        let mut placed: Vec<_> = ir.all_holders().filter_map(place).collect();
        placed.sort();
        let mut found = Vec::with_capacity(placed.len() + 1);
        let mut pending = vec![self];
        while let Some(op) = pending.pop() {
            let children = &placed[placed.partition_point(|child| child.0 < op.index)..];
            pending.extend(
                children
                    .iter()
                    .take_while(|child| child.0 == op.index)
                    .map(|child| child.4),
            );
            found.push(op);
        }
        found.reverse();
        found
    }

    /// Visits each op before its contents. `visit` may edit, move or erase the op that it is given, and
    /// what is inside it; if it moves the op, it must skip it. Returns [`Visit::Stop`] if it was stopped.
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

    /// Visits each op after its contents. `visit` may edit, move or erase the op that it is given, and
    /// any that it has been given before. Returns [`Visit::Stop`] if it was stopped.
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

/// The first op of the blocks and regions that follow `block` in its parent.
fn first_after(ir: &Ir, block: Block) -> Option<Op> {
    first_from(ir, block.next(ir)).or_else(|| {
        let region = block.region(ir)?;
        region
            .parent(ir)?
            .regions(ir)
            .slice(region.position(ir) + 1..)
            .find_map(|region| first_from(ir, region.entry(ir)))
    })
}

/// The first op of a block, or of those after it.
#[inline]
fn first_from(ir: &Ir, mut block: Option<Block>) -> Option<Op> {
    while block?.first_op(ir).is_none() {
        block = block?.next(ir);
    }
    block?.first_op(ir)
}
