//! Ops that move data between levels of memory: DMA and prefetching.

use hir_core::prelude::*;
use hir_core::shape::verify_indices;

/// Starts an asynchronous copy. The operands are `%source[...], %target[...], %count, %tag[...]`,
/// optionally followed by a stride and the number of elements for each stride.
#[op(
    name = "memref.dma_start",
    traits(FallsThrough),
    implements(Syntax, Verify)
)]
pub struct DmaStart {
    inputs: Variadic<Operand>,
}

/// Where the parts of a [`DmaStart`] are among its operands. A memref is followed by its indices.
#[derive(Default)]
struct DmaPositions {
    source: usize,
    target: usize,
    count: usize,
    tag: usize,
    /// The position of the stride, or the number of operands if there is no stride.
    stride: usize,
}

impl DmaStart {
    /// Returns the positions of the parts, or `None` if a ranked memref is missing.
    fn positions(self, ir: &Ir) -> Option<DmaPositions> {
        let after_indices = |memref: usize| {
            let ty = self.inputs(ir).get(memref)?.ty(ir);
            let rank = ty.as_memref()?.shape?.len();
            Some(memref + 1 + rank)
        };
        let source = 0;
        let target = after_indices(source)?;
        let count = after_indices(target)?;
        let tag = count + 1;
        let stride = after_indices(tag)?;
        Some(DmaPositions {
            source,
            target,
            count,
            tag,
            stride,
        })
    }

    fn has_valid_operands(self, ir: &Ir) -> bool {
        let Some(at) = self.positions(ir) else {
            return false;
        };
        let inputs = self.inputs(ir);
        // A stride comes with its number of elements.
        let has_valid_length = inputs.len() == at.stride || inputs.len() == at.stride + 2;
        let memrefs = [at.source, at.target, at.tag];
        let mut types = inputs.types(ir).enumerate();
        has_valid_length
            && types.all(|(position, ty)| ty == Type::INDEX || memrefs.contains(&position))
    }
}

/// Prints `%memref[%i, %j]`, where `operands` are the memref and then its indices.
fn print_subscripted(printer: &mut Printer<'_>, operands: Values<'_>) {
    printer.value(operands.at(0));
    printer.text("[").values(operands.slice(1..)).text("]");
}

impl Syntax for DmaStart {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let source = parser.value_name()?;
        let source_indices = parser.indices(Brackets::Square)?;
        parser.expect(",")?;
        let target = parser.value_name()?;
        let target_indices = parser.indices(Brackets::Square)?;
        parser.expect(",")?;
        let count = parser.value(Type::INDEX)?;
        parser.expect(",")?;
        let tag = parser.value_name()?;
        let tag_indices = parser.indices(Brackets::Square)?;
        let mut stride_operands = Vec::new();
        if parser.eat(",") && parser.is_at_value() {
            stride_operands.extend(parser.separated(|parser| parser.value(Type::INDEX))?);
        }
        parser.misplaced_attributes(state)?;

        let mut resolve_after = |separator: &str, memref| {
            parser.expect(separator)?;
            let ty = parser.ty()?;
            parser.resolve(memref, ty)
        };
        state.add_operands([resolve_after(":", source)?]);
        state.add_operands(source_indices);
        state.add_operands([resolve_after(",", target)?]);
        state.add_operands(target_indices);
        state.add_operands([count]);
        state.add_operands([resolve_after(",", tag)?]);
        state.add_operands(tag_indices);
        state.add_operands(stride_operands);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let inputs = self.inputs(ir);
        // The positions are missing only in an op that does not verify.
        let at = self.positions(ir).unwrap_or_default();
        print_subscripted(printer.text(" "), inputs.slice(at.source..at.target));
        print_subscripted(printer.text(", "), inputs.slice(at.target..at.count));
        printer.text(", ").value(inputs.at(at.count));
        print_subscripted(printer.text(", "), inputs.slice(at.tag..at.stride));
        for value in inputs.slice(at.stride..) {
            printer.text(", ").value(value);
        }

        let memrefs = [at.source, at.target, at.tag];
        let types = memrefs.map(|position| inputs.at(position).ty(ir));
        printer.text(" : ").types(types);
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        self.attributes(ir).is_empty()
    }
}

impl Verify for DmaStart {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            self.has_valid_operands(ir),
            "needs a source and a target with their indices, a count, a tag with its indices, \
             and both or neither of a stride and a count for it"
        );
        Ok(())
    }
}

/// Waits for the copy that has this tag.
#[op(
    name = "memref.dma_wait",
    traits(FallsThrough),
    implements(Verify),
    format = "$tag `[` $indices `]` `,` $count attr-dict `:` type($tag)"
)]
pub struct DmaWait {
    tag: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    count: Operand<Index>,
}

impl Verify for DmaWait {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_indices(ir, *self, self.tag(ir), self.indices(ir).len())
    }
}

/// The syntax that prefetch ops share for their properties `isWrite`, `localityHint` and
/// `isDataCache`, as in `, read, locality<3>, data`.
pub struct PrefetchHint;

impl PrefetchHint {
    /// The names of the three properties.
    pub const NAMES: [&str; 3] = ["isWrite", "localityHint", "isDataCache"];

    /// Parses the hint, and adds its properties to `state`.
    ///
    /// # Errors
    ///
    /// Fails if the text is not a hint.
    pub fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        parser.expect(",")?;
        let is_write = parser.one_of(&["read", "write"])? == 1;
        parser.expect(",")?;
        parser.expect("locality")?;
        let locality = parser.enclosed(Brackets::Angle, i32::parse)?;
        parser.expect(",")?;
        let is_data = parser.one_of(&["instr", "data"])? == 1;
        let values = [is_write.to_attr(), locality, is_data.to_attr()];
        state.add_attributes(Self::NAMES.map(Name::new).into_iter().zip(values));
        Ok(())
    }

    /// Prints the hint.
    pub fn print(printer: &mut Printer<'_>, is_write: bool, locality: i32, is_data: bool) {
        printer
            .text(if is_write { ", write" } else { ", read" })
            .text(", locality<")
            .integer(locality)
            .text(if is_data { ">, data" } else { ">, instr" });
    }

    /// Checks the locality of `op`.
    ///
    /// # Errors
    ///
    /// Fails unless `locality` is from 0 to 3.
    pub fn verify(ir: &Ir, op: Op, locality: i32) -> Result<()> {
        ensure!(
            ir,
            op,
            (0..=3).contains(&locality),
            "needs a locality from 0 to 3"
        );
        Ok(())
    }
}

/// Hints that an element will be needed soon.
#[op(name = "memref.prefetch", implements(Syntax, Verify))]
pub struct Prefetch {
    /// The memref counts as written, so that the hint is neither moved nor deleted.
    #[writes]
    memref: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    #[named("isWrite")]
    is_write: Property<bool>,
    #[named("localityHint")]
    locality: Property<i32>,
    #[named("isDataCache")]
    is_data: Property<bool>,
}

impl Syntax for Prefetch {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let memref = parser.value_name()?;
        let indices = parser.indices(Brackets::Square)?;
        PrefetchHint::parse(parser, state)?;
        parser.misplaced_attributes(state)?;
        let ty = parser.colon_type()?;
        state.add_operands([parser.resolve(memref, ty)?]);
        state.add_operands(indices);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .value(self.memref(ir))
            .text("[")
            .values(self.indices(ir))
            .text("]");
        PrefetchHint::print(
            printer,
            self.is_write(ir),
            self.locality(ir),
            self.is_data(ir),
        );
        printer.text(" : ").ty(self.memref(ir).ty(ir));
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        self.attributes(ir).is_empty()
    }
}

impl Verify for Prefetch {
    fn verify(self, ir: &Ir) -> Result<()> {
        PrefetchHint::verify(ir, *self, self.locality(ir))?;
        verify_indices(ir, *self, self.memref(ir), self.indices(ir).len())
    }
}
