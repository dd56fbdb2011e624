//! Ops that make a vector of scalars, or scalars of a vector.

use hir_core::prelude::*;

use crate::shape::{FixedVector, IndexRow, is_vector, scalar};

/// The most results that `vector.to_elements` is read with. Its text is short however many it has.
const MOST_ELEMENTS: u64 = 1 << 20;

/// Gives each element of a vector, in row-major order.
#[op(name = "vector.to_elements", traits(Pure), implements(Verify, Syntax))]
pub struct ToElements {
    source: Operand<AnyVector>,
    elements: Variadic<OpResult>,
}

impl Syntax for ToElements {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let source = parser.value_name()?;
        parser.attributes(state)?;
        let ty = parser.colon_type()?;
        state.add_operands([parser.resolve(source, ty)?]);
        match ty.element_count() {
            Some(count) if is_vector(ty) && count <= MOST_ELEMENTS => {
                state.result_types.resize(count as usize, scalar(ty));
                Ok(())
            }
            _ => Err(Diagnostic::error(
                state.location,
                format_args!("expected a vector of at most {MOST_ELEMENTS} elements, not {ty}"),
            )),
        }
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let source = self.source(ir);
        printer.text(" ").value(source).attributes(*self, &[]);
        printer.text(" : ").ty(source.ty(ir));
    }
}

/// Checks that `elements` has one scalar for each element of `vector`.
fn verify_elements(ir: &Ir, op: Op, vector: Value, elements: Values<'_>) -> Result<()> {
    let ty = vector.ty(ir);
    ensure!(
        ir,
        op,
        ty.element_count() == Some(elements.len() as u64)
            && elements.types(ir).all(|element| element == scalar(ty)),
        "needs one {} for each element of {ty}",
        scalar(ty)
    );
    Ok(())
}

impl Verify for ToElements {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_elements(ir, *self, self.source(ir), self.elements(ir))
    }
}

/// Makes a vector of its elements, in row-major order.
#[op(
    name = "vector.from_elements",
    traits(Pure),
    implements(Verify, Syntax)
)]
pub struct FromElements {
    elements: Variadic<Operand>,
    output: OpResult<FixedVector>,
}

impl Syntax for FromElements {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let names = parser.value_names()?;
        parser.attributes(state)?;
        let ty = parser.colon_type()?;
        state.add_operands(parser.resolve_each(&names, &vec![scalar(ty); names.len()])?);
        state.result_types.push(ty);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .values(self.elements(ir))
            .attributes(*self, &[]);
        printer.text(" : ").ty(self.output(ir).ty(ir));
    }
}

impl Verify for FromElements {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_elements(ir, *self, self.output(ir), self.elements(ir))
    }
}

/// Gives a vector in which each lane holds its own index.
#[op(
    name = "vector.step",
    traits(Pure),
    format = "attr-dict `:` type($output)"
)]
pub struct Step {
    output: OpResult<IndexRow>,
}

/// Gives the factor by which a scalable dimension is larger than its type says.
#[op(
    name = "vector.vscale",
    traits(Pure),
    implements(NameResults),
    format = "attr-dict"
)]
pub struct VScale {
    output: OpResult<Index>,
}

impl NameResults for VScale {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.output(ir), format_args!("vscale"));
    }
}
