//! Ops that run one of their regions once, and give what that ends with: `if`, `switch` and plain scopes.

use hir_core::interfaces::{BranchPoint, Loop, RegionBranch};
use hir_core::schema::Arity;
use hir_core::{Builder, Ir, Op, OpState, Position, Region, Value};

/// Such an op, where each region is at most one block and results can be added and dropped.
#[derive(Clone, Copy)]
pub(crate) struct Selection(pub RegionBranch);

/// Whether `op` is a plain scope: it has one block, and runs that just once.
pub(crate) fn always_runs_once(ir: &Ir, op: RegionBranch) -> bool {
    Selection::of(ir, *op).is_some()
        && op.regions(ir).len() == 1
        && op.successor_regions(ir, BranchPoint::Parent)[..]
            == [BranchPoint::Region(op.region(ir, 0))]
}

impl Selection {
    pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
        let branch = op.interface::<RegionBranch>(ir)?;
        if op.interface::<Loop>(ir).is_some() {
            return None;
        }
        let is_plain =
            |region: Region| match region.only_block(ir).and_then(|block| block.last_op(ir)) {
                Some(last) => {
                    region.arguments(ir).is_empty()
                        && branch.exit_operands(ir, last) == Some(0..last.operands(ir).len())
                        && branch.successor_regions(ir, BranchPoint::Region(region))[..]
                            == [BranchPoint::Parent]
                }
                None => region.is_empty(ir) && op.schema(ir).terminator().is_some(),
            };
        let has_free_results =
            matches!(op.schema(ir).results.fields, [only] if only.arity == Arity::Variadic);
        let may_skip = || {
            branch
                .successor_regions(ir, BranchPoint::Parent)
                .contains(&BranchPoint::Parent)
                && !op.regions(ir).any(|region| region.is_empty(ir))
        };
        let takes_nothing = branch.entry_operands(ir).is_empty();
        (has_free_results
            && op.regions(ir).all(is_plain)
            && takes_nothing
            && !may_skip()
            && op.early_exit(ir).is_none())
        .then_some(Self(branch))
    }

    /// Replaces the op with what one of its regions does.
    pub(crate) fn replace_with(self, ir: &mut Ir, region: Region) {
        let op = *self.0;
        let mut values = Vec::new();
        if let Some(block) = region.entry(ir) {
            values = region.terminator(ir).operands(ir).to_vec();
            region.terminator(ir).erase(ir);
            block.inline_at(ir, Position::Before(op), &[]);
        }
        op.replace_with(ir, &values);
    }

    /// Adds results, which `given` provides for each region, and returns them.
    pub(crate) fn add_results(
        self,
        ir: &mut Ir,
        mut given: impl FnMut(&mut Ir, Region) -> Vec<Value>,
    ) -> Vec<Value> {
        let op = *self.0;
        let mut types = Vec::new();
        for region in op.regions(ir).to_vec() {
            if let Some(terminator) = op.schema(ir).terminator()
                && region.is_empty(ir)
            {
                let block = region.add_block(ir);
                let location = op.location(ir);
                Builder::at_end(ir, block).create(&OpState::new(terminator, location));
            }
            let values = given(ir, region);
            let terminator = region.terminator(ir);
            let end = terminator.operands(ir).len();
            terminator.splice_operands(ir, end..end, &values);
            types = values.iter().map(|value| value.ty(ir)).collect();
        }
        op.insert_results(ir, op.results(ir).len(), &types)
    }
}
