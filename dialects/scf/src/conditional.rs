//! Ops that run one of their regions once.

use std::collections::HashSet;
use std::ops::Range;

use hir_core::attr::{I64Array, Unit};
use hir_core::prelude::*;

use crate::Yield;

/// Runs one of two regions. With no results, the second may have no block.
#[op(
    name = "scf.if",
    traits(RecursiveEffects, AllowsExits, EndsWith<Yield>),
    implements(Syntax, Verify, RegionBranchOpInterface, ConditionalOpInterface)
)]
pub struct If {
    condition: Operand<I1>,
    outputs: Variadic<OpResult>,
    #[arguments()]
    then_region: Region,
    else_region: Region,
}

impl If {
    /// Returns the region that runs when the condition has the given outcome.
    pub(crate) fn region_for(self, ir: &Ir, holds: bool) -> Region {
        if holds {
            self.then_region(ir)
        } else {
            self.else_region(ir)
        }
    }
}

impl Syntax for If {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        state.add_operands([parser.value(Type::I1)?]);
        state.result_types.extend(parser.optional_result_types()?);
        parser.then_and_else(state)?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" ").value(self.condition(ir));
        if !self.outputs(ir).is_empty() {
            printer
                .text(" -> (")
                .types(self.outputs(ir).types(ir))
                .text(")");
        }
        printer.then_and_else(*self).attributes(*self, &[]);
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
        ensure!(
            ir,
            self,
            self.outputs(ir).is_empty() || !self.else_region(ir).is_empty(ir),
            "has results, so it needs an 'else'"
        );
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
        match constants[0].and_then(Attr::to::<bool>) {
            Some(holds) => smallvec![BranchPoint::entering(ir, self.region_for(ir, holds))],
            None => self.successor_regions(ir, BranchPoint::Parent),
        }
    }
}

/// Runs the region of the case that equals an index, or else the default.
#[op(
    name = "scf.index_switch",
    traits(RecursiveEffects, EndsWith<Yield>),
    implements(Syntax, Verify, RegionBranchOpInterface)
)]
pub struct IndexSwitch {
    selector: Operand<Index>,
    cases: Property<I64Array<'static>>,
    outputs: Variadic<OpResult>,
    #[arguments()]
    default: Region,
    #[arguments()]
    case_regions: Variadic<Region>,
}

impl Syntax for IndexSwitch {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        state.add_operands([parser.value(Type::INDEX)?]);
        parser.attributes(state)?;
        if parser.eat("->") {
            state.result_types.extend(parser.separated(Parser::ty)?);
        }
        let mut cases = Vec::new();
        while parser.one_of(&["case", "default"])? == 0 {
            cases.push(parser.integer()?);
            let start = parser.location();
            let region = parser.region(state, &[])?;
            // A terminator that the parser has supplied has the location of the op around it.
            let ir = parser.ir();
            let last = region.entry(ir).and_then(|block| block.last_op(ir));
            if last.is_some_and(|last| last.location(ir) == state.location) {
                parser.warn(Diagnostic::error(
                    start,
                    "a case must end with its 'scf.yield'",
                ));
            }
        }
        parser.region(state, &[])?;
        // The default is written last, but is stored first.
        state.regions.rotate_right(1);
        state.set(Self::CASES, I64Array(&cases));
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .value(self.selector(ir))
            .attributes(*self, &["cases"]);
        if !self.outputs(ir).is_empty() {
            printer.text(" -> ").types(self.outputs(ir).types(ir));
        }
        printer.text(" ");
        for (&case, region) in self.cases(ir).0.iter().zip(self.case_regions(ir)) {
            printer
                .newline()
                .text("case ")
                .integer(case)
                .text(" ")
                .region_with_terminator(region);
        }
        printer.newline().text("default ").region(self.default(ir));
    }
}

impl Verify for IndexSwitch {
    fn verify(self, ir: &Ir) -> Result<()> {
        let cases = self.cases(ir).0;
        ensure!(
            ir,
            self,
            cases.len() == self.case_regions(ir).len(),
            "needs one region for each of its {} cases",
            cases.len()
        );
        let mut seen = HashSet::new();
        for case in cases {
            if !seen.insert(case) {
                return Err(self.error(ir, format_args!("has the case {case} twice")));
            }
        }
        Ok(())
    }
}

impl RegionBranchOpInterface for IndexSwitch {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        from.one_of(ir, *self)
    }

    fn entry_successors(self, ir: &Ir, constants: &[Option<Attr>]) -> BranchPoints {
        let selector = constants[0].and_then(Attr::as_int).and_then(Int::to_i64);
        let Some(selector) = selector.filter(|&selector| ir.index_width().holds(selector)) else {
            return self.successor_regions(ir, BranchPoint::Parent);
        };
        smallvec![BranchPoint::Region(self.region_for(ir, selector))]
    }
}

impl IndexSwitch {
    /// Returns the region that runs when the operand is `selector`.
    pub fn region_for(self, ir: &Ir, selector: i64) -> Region {
        let I64Array(cases) = self.cases(ir);
        let case = cases.iter().position(|&case| case == selector);
        // The default is region 0, and the cases follow it.
        self.region(ir, case.map_or(0, |case| case + 1))
    }
}

/// Runs its region once. The region may have many blocks, even inside an op that allows only one.
#[op(
    name = "scf.execute_region",
    traits(RecursiveEffects, NeverUndefined),
    implements(Syntax, RegionBranchOpInterface)
)]
pub struct ExecuteRegion {
    no_inline: Flag,
    outputs: Variadic<OpResult>,
    #[arguments()]
    body: Region,
}

impl Syntax for ExecuteRegion {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        state.result_types.extend(parser.optional_result_types()?);
        if parser.eat("no_inline") {
            state.set(Self::NO_INLINE, Unit);
        }
        parser.region(state, &[])?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.optional_result_types(self.outputs(ir));
        if self.no_inline(ir) {
            printer.text(" no_inline");
        }
        printer
            .text(" ")
            .body(self.body(ir))
            .attributes(*self, &["no_inline"]);
    }
}

impl RegionBranchOpInterface for ExecuteRegion {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        from.one_of(ir, *self)
    }

    fn exit_operands(self, ir: &Ir, terminator: Op) -> Option<Range<usize>> {
        terminator
            .is::<Yield>(ir)
            .then(|| Yield::VALUES.range(ir, terminator))
    }
}
