//! Moving data between levels of memory: DMA and prefetching.

use hir_core::prelude::*;

use crate::verify_indices;

/// Starts a copy: `%source[...], %target[...], %count, %tag[...]`, and optionally a stride and a count for each stride.
#[op(
    name = "memref.dma_start",
    traits(FallsThrough),
    implements(Syntax, Verify)
)]
pub struct DmaStart {
    inputs: Variadic<Operand>,
}

impl DmaStart {
    /// Where the source, the target and the tag are among the operands, and where the stride would be.
    pub fn positions(self, ir: &Ir) -> Option<[usize; 4]> {
        let after =
            |at: usize| Some(at + 1 + self.inputs(ir).get(at)?.ty(ir).as_memref()?.shape?.len());
        let target = after(0)?;
        let tag = after(target)? + 1;
        Some([0, target, tag, after(tag)?])
    }
}

impl Syntax for DmaStart {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let place =
            |parser: &mut Parser<'_>| Ok((parser.value_name()?, parser.indices(Brackets::Square)?));
        let mut places = [
            place(parser)?,
            parser.expect(",").and_then(|()| place(parser))?,
        ]
        .to_vec();
        parser.expect(",")?;
        places[1].1.push(parser.value(Type::INDEX)?);
        parser.expect(",")?;
        places.push(place(parser)?);
        if parser.eat(",") && parser.is_at_value() {
            places[2]
                .1
                .extend(parser.separated(|parser| parser.value(Type::INDEX))?);
        }
        parser.misplaced_attributes(state)?;
        for ((memref, rest), token) in places.into_iter().zip([":", ",", ","]) {
            let ty = parser.expect(token).and_then(|()| parser.ty())?;
            state.add_operands([parser.resolve(memref, ty)?].into_iter().chain(rest));
        }
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let all = self.inputs(ir);
        let [source, target, tag, stride] = self.positions(ir).unwrap_or_default();
        let place = |printer: &mut Printer<'_>, at, end| {
            _ = printer
                .value(all.at(at))
                .text("[")
                .values(all.slice(at + 1..end))
                .text("]")
        };
        place(printer.text(" "), source, target);
        place(printer.text(", "), target, tag - 1);
        place(
            printer.text(", ").value(all.at(tag - 1)).text(", "),
            tag,
            stride,
        );
        all.slice(stride..).fold(&mut *printer, |printer, value| {
            printer.text(", ").value(value)
        });
        printer
            .text(" : ")
            .types([source, target, tag].map(|at| all.at(at).ty(ir)));
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        self.attributes(ir).is_empty()
    }
}

impl Verify for DmaStart {
    fn verify(self, ir: &Ir) -> Result<()> {
        let all = self.inputs(ir);
        let is_whole = self.positions(ir).is_some_and(|[memrefs @ .., stride]| {
            [stride, stride + 2].contains(&all.len())
                && all
                    .types(ir)
                    .enumerate()
                    .all(|(at, ty)| ty == Type::INDEX || memrefs.contains(&at))
        });
        ensure!(
            ir,
            self,
            is_whole,
            "needs a source and a target with their indices, a count, a tag with its indices, and both or neither of a stride and a count for it"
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

/// The properties `isWrite`, `localityHint` and `isDataCache`, written `, read, locality<3>, data`.
pub struct PrefetchHint;

impl PrefetchHint {
    /// Their names.
    pub const NAMES: [&str; 3] = ["isWrite", "localityHint", "isDataCache"];

    /// Reads them.
    pub fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        parser.expect(",")?;
        let is_write = parser.one_of(&["read", "write"])? == 1;
        [",", "locality"]
            .into_iter()
            .try_for_each(|token| parser.expect(token))?;
        let locality = parser.enclosed(Brackets::Angle, i32::parse)?;
        parser.expect(",")?;
        let is_data = parser.one_of(&["instr", "data"])? == 1;
        state.add_attributes(Self::NAMES.map(Name::new).into_iter().zip([
            is_write.to_attr(),
            locality,
            is_data.to_attr(),
        ]));
        Ok(())
    }

    /// Prints them.
    pub fn print(printer: &mut Printer<'_>, is_write: bool, locality: i32, is_data: bool) {
        printer
            .text(if is_write { ", write" } else { ", read" })
            .text(", locality<")
            .integer(locality)
            .text(if is_data { ">, data" } else { ">, instr" });
    }

    /// Checks the locality.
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
    /// It counts as written, so that the hint is neither moved nor deleted.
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
        state.add_operands([parser.resolve(memref, ty)?].into_iter().chain(indices));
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
