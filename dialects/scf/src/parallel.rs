//! `scf.parallel` and its reductions.

use hir_core::Arithmetic;
use hir_core::diagnostic::counted;
use hir_core::prelude::*;
use hir_edit::CounterRange;

/// Runs its body for each point of a grid, in any order, and reduces what the runs give.
#[op(
    name = "scf.parallel",
    traits(RecursiveEffects, AutomaticAllocationScope, EndsWith<Reduce>),
    implements(Syntax, Verify, LoopLikeOpInterface)
)]
pub struct Parallel {
    starts: Variadic<Operand<Index>>,
    bounds: Variadic<Operand<Index>>,
    strides: Variadic<Operand<Index>>,
    inits: Variadic<Operand>,
    #[same_types(inits)]
    finals: Variadic<OpResult>,
    #[arguments(counters = types_of(starts))]
    body: Region,
}

impl LoopLikeOpInterface for Parallel {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::new(self.body(ir), Control::Described).parallel(Some(Self::INITS), Self::FINALS)
    }

    fn dimensions(self, ir: &Ir) -> Dimensions {
        let ranges = self.starts(ir).zip(self.bounds(ir)).zip(self.strides(ir));
        self.counters(ir)
            .zip(ranges)
            .map(|(counter, ((start, bound), step))| {
                Dimension::ascending(counter, Type::INDEX, start, bound, step)
            })
            .collect()
    }
}

impl CutOpInterface for Parallel {
    fn cut(self, builder: &mut Builder<'_>, rest: Op, dimension: usize, point: &Bound) {
        let counter = self.dimensions(builder).swap_remove(dimension);
        let mut build = Arithmetic::new(builder);
        let ranges = hir_edit::cut_range(&mut build, &counter, point);
        self.set_range(&mut build, dimension, ranges.first);
        Self::from_op_unchecked(rest).set_range(&mut build, dimension, ranges.rest);
    }
}

impl Parallel {
    fn set_range(self, build: &mut Arithmetic<'_>, dimension: usize, range: CounterRange) {
        for (field, term) in [(Self::STARTS, range.start), (Self::BOUNDS, range.bound)] {
            let position = field.range(build, *self).start + dimension;
            let value = build.value(term);
            self.set_operand(build, position, value);
        }
    }
}

impl Syntax for Parallel {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let counters = parser.index_arguments()?;
        for token in ["=", "to", "step"] {
            parser.expect(token)?;
            state.add_operands(parser.indices(Brackets::Round)?);
        }
        let inits = if parser.eat("init") {
            parser.list(Brackets::Round, Parser::value_name)?
        } else {
            Vec::new()
        };
        state.result_types.extend(parser.optional_result_types()?);
        let inits = parser.resolve_each(&inits, &state.result_types)?;
        state.add_operands(inits);
        parser.region(state, &counters)?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" (")
            .values(self.counters(ir))
            .text(") = (")
            .values(self.starts(ir));
        printer
            .text(") to (")
            .values(self.bounds(ir))
            .text(") step (")
            .values(self.strides(ir))
            .text(")");
        if !self.inits(ir).is_empty() {
            printer.text(" init (").values(self.inits(ir)).text(")");
        }
        printer
            .optional_result_types(self.finals(ir))
            .text(" ")
            .body_with_terminator(self.body(ir))
            .attributes(*self, &[]);
    }
}

impl Verify for Parallel {
    fn verify(self, ir: &Ir) -> Result<()> {
        let rank = self.starts(ir).len();
        let ranks_agree =
            rank > 0 && self.bounds(ir).len() == rank && self.strides(ir).len() == rank;
        ensure!(
            ir,
            self,
            ranks_agree,
            "needs a start, a bound and a step for each of one or more counters"
        );
        ensure!(
            ir,
            self,
            self.strides(ir)
                .all(|step| step.constant_i64(ir).is_none_or(|step| step > 0)),
            "needs positive steps"
        );
        let reduce = self.body(ir).terminator(ir);
        let reduced = reduce.operands(ir);
        let results = self.finals(ir);
        ensure!(
            ir,
            self,
            reduce.regions(ir).len() == results.len(),
            "has {}, and needs a reduction for each",
            counted(results.len(), "result")
        );
        for (given, wanted) in reduced.types(ir).zip(results.types(ir)) {
            ensure!(
                ir,
                reduce,
                given == wanted,
                "reduces {given}, but the loop's result is {wanted}"
            );
        }
        Ok(())
    }
}

/// Ends the body of `scf.parallel`. Each operand is combined into a result by the region at its
/// position.
#[op(
    name = "scf.reduce",
    traits(Terminator, RecursiveEffects, NeverUndefined, SingleBlock, HasParent<Parallel>),
    implements(Verify),
    format = "(`(` $values^ `:` type($values) `)`)? $reductions attr-dict"
)]
pub struct Reduce {
    values: Variadic<Operand>,
    reductions: Variadic<Region>,
}

impl Verify for Reduce {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            self.values(ir).len() == self.reductions(ir).len(),
            "needs one region for each operand"
        );
        for (ty, region) in self.values(ir).types(ir).zip(self.reductions(ir)) {
            ensure!(
                ir,
                self,
                region.arguments(ir).types(ir).eq([ty; 2]),
                "needs region #{} to take two of {ty}",
                region.position(ir)
            );
            verify_terminator::<ReduceReturn>(ir, *self, region)?;
        }
        Ok(())
    }
}

/// Gives the combination of the two arguments of a reduction.
#[op(
    name = "scf.reduce.return",
    traits(Pure, Terminator, HasParent<Reduce>),
    implements(Verify),
    format = "$value attr-dict `:` type($value)"
)]
pub struct ReduceReturn {
    value: Operand,
}

impl Verify for ReduceReturn {
    fn verify(self, ir: &Ir) -> Result<()> {
        let given = self.value(ir).ty(ir);
        let wanted = self
            .block(ir)
            .and_then(|block| block.arguments(ir).types(ir).next())
            .unwrap_or(given);
        ensure!(
            ir,
            self,
            given == wanted,
            "gives {given}, but the reduction is of {wanted}"
        );
        Ok(())
    }
}
