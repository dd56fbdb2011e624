//! `lang.if`, and the terminator that it shares with the loops.

use hir_core::prelude::*;

use super::{Bool, Do, For, Foreach, Forever, While};

/// Runs one of two blocks. Each ends with a `lang.yield` or with an exit.
#[op(
    name = "lang.if",
    traits(RecursiveEffects, AllowsExits, SingleBlock),
    implements(Verify, RegionBranchOpInterface, ConditionalOpInterface),
    format = "$condition (`->` type($outputs)^)? $then_region `else` $else_region attr-dict"
)]
pub struct If {
    condition: Operand<Bool>,
    outputs: Variadic<OpResult>,
    #[arguments()]
    then_region: Region,
    #[arguments()]
    else_region: Region,
}

impl If {
    fn region_for(self, ir: &Ir, holds: bool) -> Region {
        if holds {
            self.then_region(ir)
        } else {
            self.else_region(ir)
        }
    }
}

impl Verify for If {
    fn verify(self, ir: &Ir) -> Result<()> {
        for region in self.regions(ir) {
            let last = region.entry(ir).and_then(|block| block.last_op(ir));
            let is_ended = last.is_some_and(|last| {
                last.is::<Yield>(ir) || last.interface::<EarlyExit>(ir).is_some()
            });
            ensure!(
                ir,
                self,
                is_ended,
                "needs both regions to end with 'lang.yield' or an exit"
            );
        }
        Ok(())
    }
}

impl ConditionalOpInterface for If {
    fn test(self, ir: &Ir) -> Test {
        Test::Value(self.condition(ir))
    }

    fn set_test(self, ir: &mut Ir, _: Test, operands: &[Value]) {
        Self::CONDITION.set(ir, *self, operands);
    }
}

impl RegionBranchOpInterface for If {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        from.one_of(ir, *self)
    }

    fn entry_successors(self, ir: &Ir, constants: &[Option<Attr>]) -> BranchPoints {
        match constants[0].and_then(Attr::as_int) {
            Some(bit) => smallvec![BranchPoint::Region(self.region_for(ir, !bit.is_zero()))],
            None => self.successor_regions(ir, BranchPoint::Parent),
        }
    }
}

/// Gives values to the results of a conditional, or to the next iteration of a loop.
#[op(
    name = "lang.yield",
    traits(Pure, ReturnLike, HasParent<(If, For, Foreach, Do, Forever, While)>),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Yield {
    values: Variadic<Operand>,
}
