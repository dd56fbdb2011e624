//! Selections: ops that run one of their regions once, and whose results are the values that the
//! region yields. Examples are `if`, `switch` and plain scopes.

use hir_core::interfaces::{BranchPoint, EarlyExit, Loop, RegionBranch};
use hir_core::schema::Arity;
use hir_core::{Builder, Ir, Op, OpState, Position, Region, Type, Value};

/// A selection whose regions have at most one block each, and whose results can be added and
/// dropped.
#[derive(Clone, Copy)]
pub(crate) struct Selection {
    pub branch: RegionBranch,
}

/// Whether `op` is a plain scope: it has one block, which it runs exactly once.
pub(crate) fn always_runs_once(ir: &Ir, op: RegionBranch) -> bool {
    op.regions(ir).len() == 1
        && Selection::of(ir, *op).is_some()
        && op.successor_regions(ir, BranchPoint::Parent)[..]
            == [BranchPoint::Region(op.region(ir, 0))]
}

/// Whether `op` may have any number of results.
pub(crate) fn has_variadic_results(ir: &Ir, op: Op) -> bool {
    matches!(op.schema(ir).results.fields, [only] if only.arity == Arity::Variadic)
}

/// Whether `region` is one block without arguments, whose terminator returns all its operands to
/// `branch`. An empty region also qualifies, if the op says which terminator would fill it.
fn is_plain_arm(ir: &Ir, branch: RegionBranch, region: Region) -> bool {
    let Some(last) = region.only_block(ir).and_then(|block| block.last_op(ir)) else {
        return region.is_empty(ir) && branch.schema(ir).terminator().is_some();
    };
    region.arguments(ir).is_empty()
        && branch.exit_operands(ir, last) == Some(0..last.operands(ir).len())
        && branch.successor_regions(ir, BranchPoint::Region(region))[..] == [BranchPoint::Parent]
}

/// Whether `branch` may run none of its regions, and has no empty region to stand for that path.
fn may_skip_all_arms(ir: &Ir, branch: RegionBranch) -> bool {
    !branch.regions(ir).any(|region| region.is_empty(ir))
        && branch
            .successor_regions(ir, BranchPoint::Parent)
            .contains(&BranchPoint::Parent)
}

/// Whether `region` is one block without arguments, which ends with an early exit.
pub(crate) fn ends_in_exit(ir: &Ir, region: Region) -> bool {
    let last = region.only_block(ir).and_then(|block| block.last_op(ir));
    last.is_some_and(|last| {
        last.interface::<EarlyExit>(ir).is_some() && region.arguments(ir).is_empty()
    })
}

impl Selection {
    /// Returns `op` as a selection, if it is one.
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        Self::with_exits(ir, op).filter(|selection| !selection.has_exiting_arm(ir))
    }

    pub(crate) fn has_exiting_arm(self, ir: &Ir) -> bool {
        ir.may_hold_declared_exit() && self.branch.regions(ir).any(|arm| ends_in_exit(ir, arm))
    }

    /// Like [`Self::of`], but an arm may end with an early exit, and then yields nothing.
    pub(crate) fn with_exits(ir: &Ir, op: Op) -> Option<Self> {
        if op.interface::<Loop>(ir).is_some() {
            return None;
        }
        let branch = op.interface::<RegionBranch>(ir)?;

        let is_selection = has_variadic_results(ir, op)
            && op
                .regions(ir)
                .all(|region| is_plain_arm(ir, branch, region) || ends_in_exit(ir, region))
            && branch.entry_operands(ir).is_empty()
            && !may_skip_all_arms(ir, branch)
            && op.undescribed_exit(ir).is_none();
        is_selection.then_some(Self { branch })
    }

    /// Replaces the op with the contents of `region`, which is one of its own.
    pub(crate) fn replace_with(self, ir: &mut Ir, region: Region) {
        let op = *self.branch;
        let mut values = Vec::new();
        if let Some(block) = region.entry(ir) {
            values = region.terminator(ir).operands(ir).to_vec();
            region.terminator(ir).erase(ir);
            block.inline_at(ir, Position::Before(op), &[]);
        }
        op.replace_with(ir, &values);
    }

    /// Adds results to the op and returns them. `yielded` supplies their values for each region.
    pub(crate) fn add_results(
        self,
        ir: &mut Ir,
        types: &[Type],
        mut yielded: impl FnMut(&mut Ir, Region) -> Vec<Value>,
    ) -> Vec<Value> {
        let op = *self.branch;
        for region in op.regions(ir).to_vec() {
            if let Some(terminator) = op.schema(ir).terminator()
                && region.is_empty(ir)
            {
                let block = region.add_block(ir);
                let location = op.location(ir);
                Builder::at_end(ir, block).create(&OpState::new(terminator, location));
            }

            let values = yielded(ir, region);
            if !ends_in_exit(ir, region) {
                let terminator = region.terminator(ir);
                let end = terminator.operands(ir).len();
                terminator.splice_operands(ir, end..end, &values);
            }
        }
        op.insert_results(ir, op.results(ir).len(), types)
    }
}
