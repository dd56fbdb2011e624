//! Moves each op that is always safe to speculate straight to its outermost legal place, in one
//! walk.
//!
//! The walk keeps a stack of the enclosing loops that ops may leave. A *level* is a height of that
//! stack. An op moves to the highest level at which one of its operands is defined.

use hir_core::interfaces::{Loop, RegionBranch};
use hir_core::limits::recurse;
use hir_core::{HandleTable, Ir, Op, Position, Region, Value};
use hir_pass::PassContext;

use super::LicmConfig;

/// Hoists the speculatable ops out of the loops at or inside `top`.
pub(super) fn hoist_all(ir: &mut Ir, top: Op, config: &LicmConfig, context: &mut PassContext<'_>) {
    let depth = top
        .ancestors(ir)
        .filter(|op| op.interface::<Loop>(ir).is_some())
        .count() as u32;
    let mut walk = Walk {
        config,
        context,
        levels: HandleTable::default(),
        loops: Vec::new(),
        hoisted_count: 0,
    };
    let nesting = Nesting {
        level: 0,
        floor: 0,
        depth,
    };
    walk.visit_regions(ir, top, nesting);
    walk.context.count("ops hoisted", walk.hoisted_count);
}

struct Walk<'a, 'c> {
    config: &'a LicmConfig,
    context: &'a mut PassContext<'c>,
    /// The level of each region that the walk has entered.
    levels: HandleTable<Region>,
    /// The loops around the current op that it may leave, outermost first.
    loops: Vec<Loop>,
    hoisted_count: u64,
}

/// Where a region lies among the loops around it.
#[derive(Clone, Copy)]
struct Nesting {
    /// The number of loops on the stack.
    level: u32,
    /// The lowest level that an op can move to without crossing an op that it may not leave.
    floor: u32,
    /// The number of enclosing loops, whether or not they are on the stack.
    depth: u32,
}

impl Walk<'_, '_> {
    /// Visits each op in the regions of `holder`. Meanwhile `holder` is on the stack, if it is a
    /// loop that ops may leave.
    fn visit_regions(&mut self, ir: &mut Ir, holder: Op, outer: Nesting) {
        let looping = holder.interface::<Loop>(ir);
        let depth = outer.depth + u32::from(looping.is_some());
        let can_leave = holder.interface::<RegionBranch>(ir).is_some()
            && looping.is_none_or(|looping| self.config.refuse(ir, looping, depth).is_none());
        if can_leave && let Some(looping) = looping {
            self.loops.push(looping);
        }

        let level = self.loops.len() as u32;
        let nesting = Nesting {
            level,
            floor: if can_leave { outer.floor } else { level },
            depth,
        };
        for position in 0..holder.regions(ir).len() {
            let region = holder.region(ir, position);
            self.levels.set(region, level);
            let mut block = region.entry(ir);
            while let Some(current) = block {
                let mut next = current.first_op(ir);
                while let Some(op) = next {
                    next = op.next(ir);
                    self.visit_op(ir, op, nesting);
                }
                block = current.next(ir);
            }
        }

        self.loops.truncate(outer.level as usize);
    }

    /// Hoists `op` as far as its operands allow, if it is speculatable and within the cost limit.
    /// An op with regions stays, and its contents are visited.
    #[inline]
    fn visit_op(&mut self, ir: &mut Ir, op: Op, nesting: Nesting) {
        if op.has_regions(ir) {
            return recurse(|| self.visit_regions(ir, op, nesting));
        }

        let level_of = |value: Value| {
            value
                .region(ir)
                .map_or(nesting.level, |region| self.levels.get(region).unwrap_or(0))
        };
        let target_level = op.operands(ir).map(level_of).fold(nesting.floor, u32::max);
        if target_level < nesting.level
            && op.is_speculatable(ir)
            && op.schema(ir).cost() <= self.config.max_hoist_cost
        {
            let looping = self.loops[target_level as usize];
            self.context.remark_done(|| {
                op.remark(ir, "hoisted")
                    .label(looping.location(ir), "this loop")
            });
            op.move_to(ir, Position::Before(*looping));
            self.hoisted_count += 1;
        }
    }
}
