//! `affine.if`.

use hir_core::affine::AffineSet;
use hir_core::prelude::*;
use hir_core::shape::portable_constant;

use crate::Yield;
use crate::operands::{parse_applied, print_applied};
use crate::validity::{Rules, verify_operands};

/// Runs its first region if its operands lie in a set, and else its second.
#[op(
    name = "affine.if",
    traits(RecursiveEffects, EndsWith<Yield>),
    implements(Syntax, Verify, RegionBranchOpInterface)
)]
pub struct If {
    condition: Property<AffineSet<'static>>,
    inputs: Variadic<Operand<Index>>,
    outputs: Variadic<OpResult>,
    #[arguments()]
    then_region: Region,
    else_region: Region,
}

impl Syntax for If {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let (condition, inputs) = parse_applied(parser)?;
        state.set(Self::CONDITION, condition);
        state.add_operands(inputs);
        state.result_types.extend(parser.optional_result_types()?);
        parser.then_and_else(state)?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let set = self.condition(ir);
        print_applied(
            printer.text(" "),
            set.to_attr(),
            set.dimensions,
            self.inputs(ir),
        );
        printer
            .optional_result_types(self.outputs(ir))
            .then_and_else(*self)
            .attributes(*self, &["condition"]);
    }
}

impl Verify for If {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            self.else_region(ir).arguments(ir).is_empty(),
            "takes no arguments in its regions"
        );
        self.verify_inputs(Rules::Lenient, ir)
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        self.verify_inputs(Rules::Strict, ir)
    }
}

impl If {
    fn verify_inputs(self, rules: Rules, ir: &Ir) -> Result<()> {
        let set = self.condition(ir);
        verify_operands(
            rules,
            ir,
            *self,
            self.inputs(ir),
            set.dimensions,
            set.inputs(),
        )
    }

    /// Removes the block of an else region that does nothing. Returns whether there was one.
    pub(crate) fn drop_empty_else(self, ir: &mut Ir) -> bool {
        let otherwise = self.else_region(ir);
        let is_empty = self.outputs(ir).is_empty() && otherwise.ops(ir).take(2).count() == 1;
        if is_empty {
            otherwise.clear(ir);
        }
        is_empty
    }

    /// Returns the region that runs when the condition has the given outcome.
    pub(crate) fn region_for(self, ir: &Ir, holds: bool) -> Region {
        if holds {
            self.then_region(ir)
        } else {
            self.else_region(ir)
        }
    }
}

impl RegionBranchOpInterface for If {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        from.one_of(ir, *self)
    }

    fn entry_successors(self, ir: &Ir, constants: &[Option<Attr>]) -> BranchPoints {
        let constant = |input: usize| portable_constant(ir, constants[input]?);
        match self.condition(ir).contains(constant) {
            Some(holds) => smallvec![BranchPoint::entering(ir, self.region_for(ir, holds))],
            None => self.successor_regions(ir, BranchPoint::Parent),
        }
    }
}
