//! Moves each op that is always safe to run straight to its outermost legal place, in one walk.

use hir_core::interfaces::{Loop, RegionBranch};
use hir_core::limits::recurse;
use hir_core::{HandleTable, Ir, Op, Position, Region};
use hir_pass::PassContext;

use super::LicmConfig;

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
        moved: 0,
    };
    walk.contents(
        ir,
        top,
        Nesting {
            level: 0,
            floor: 0,
            depth,
        },
    );
    walk.context.count("ops hoisted", walk.moved);
}

struct Walk<'a, 'c> {
    config: &'a LicmConfig,
    context: &'a mut PassContext<'c>,
    /// For each region that has been entered, how many of `loops` are around it.
    levels: HandleTable<Region>,
    /// The loops around the current op that may be left, outermost first.
    loops: Vec<Loop>,
    moved: u64,
}

#[derive(Clone, Copy)]
struct Nesting {
    /// How many of `loops` are around here.
    level: u32,
    /// How many of them an op must stay in, because something that it may not leave lies inside those.
    floor: u32,
    /// How many loops of any kind are around here.
    depth: u32,
}

impl Walk<'_, '_> {
    fn contents(&mut self, ir: &mut Ir, holder: Op, outer: Nesting) {
        let looping = holder.interface::<Loop>(ir);
        let depth = outer.depth + u32::from(looping.is_some());
        let is_open = holder.interface::<RegionBranch>(ir).is_some()
            && looping.is_none_or(|looping| self.config.refuse(ir, looping, depth).is_none());
        self.loops.extend(looping.filter(|_| is_open));
        let level = self.loops.len() as u32;
        let nesting = Nesting {
            level,
            floor: if is_open { outer.floor } else { level },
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
                    self.op(ir, op, nesting);
                }
                block = current.next(ir);
            }
        }
        self.loops.truncate(outer.level as usize);
    }

    #[inline]
    fn op(&mut self, ir: &mut Ir, op: Op, nesting: Nesting) {
        if op.has_regions(ir) {
            return recurse(|| self.contents(ir, op, nesting));
        }
        let level_of = |value: hir_core::Value| {
            value
                .region(ir)
                .map_or(nesting.level, |region| self.levels.get(region).unwrap_or(0))
        };
        let level = op.operands(ir).map(level_of).fold(nesting.floor, u32::max);
        if level < nesting.level
            && op.is_speculatable(ir)
            && op.schema(ir).cost() <= self.config.max_hoist_cost
        {
            let looping = self.loops[level as usize];
            self.context.remark_done(|| {
                op.remark(ir, "hoisted")
                    .label(looping.location(ir), "this loop")
            });
            op.move_to(ir, Position::Before(*looping));
            self.moved += 1;
        }
    }
}
