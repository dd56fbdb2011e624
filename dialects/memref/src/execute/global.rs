//! Creates the buffer of a global for the interpreter.

use hir_core::attr::DenseElements;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Halt, InitialContents, Lifetime, Machine, MemRef, Outcome};

use crate::Global;

impl InitialContents for Global {
    fn memory_type(self, ir: &Ir) -> Type {
        self.ty(ir)
    }

    fn initial_contents(self, ir: &Ir, machine: &mut Machine<'_>) -> Outcome<MemRef> {
        let memref = machine.allocate(self.ty(ir), &[], Lifetime::Static)?;
        match self.initial_value(ir).map(Attr::kind) {
            // The global is declared `uninitialized`.
            Some(AttrKind::Unit) => {}
            // The global is defined elsewhere, so it is initialized. Any numbers will do.
            None => memref.fill_with_zeros(),
            Some(AttrKind::Dense(dense)) => fill(&memref, dense, machine.index_bits())?,
            Some(AttrKind::DenseResource { ty, key }) => {
                let dense = resource_elements(machine, ty, key)?;
                fill(&memref, dense, machine.index_bits())?;
            }
            Some(_) => return Err(Halt::unsupported("a global whose elements are not dense")),
        }

        if self.constant(ir) {
            memref.freeze();
        }
        Ok(memref)
    }
}

/// Reads the module's resource `key` as the elements of a `ty`.
fn resource_elements<'a>(
    machine: &'a Machine<'_>,
    ty: Type,
    key: Name,
) -> Outcome<DenseElements<'a>> {
    if let Some(bytes) = machine.module().resource(key)
        && let Some(count) = ty.element_count()
        && let Some(width) = ty.element().width()
        && bytes.len() as u64 == count * u64::from(width.div_ceil(8))
    {
        return Ok(DenseElements::new(ty, bytes));
    }
    Err(Halt::unsupported(format_args!(
        "the resource '{key}' is missing, or has the wrong size"
    )))
}

fn fill(memref: &MemRef, elements: DenseElements<'_>, index_bits: u32) -> Outcome {
    let numbers = elements.numbers();
    for (index, position) in memref.positions().enumerate() {
        let element = Datum::from(numbers.get(index)).with_index_bits(memref.element, index_bits);
        memref.store(position, &element)?;
    }
    Ok(())
}
