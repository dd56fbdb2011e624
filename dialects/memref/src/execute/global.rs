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
                let dense = machine.resource_elements(ty, key)?;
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

fn fill(memref: &MemRef, elements: DenseElements<'_>, index_bits: u32) -> Outcome {
    let numbers = elements.numbers();
    for (index, position) in memref.positions().enumerate() {
        let element = Datum::from(numbers.get(index)).with_index_bits(memref.element, index_bits);
        memref.store(position, &element)?;
    }
    Ok(())
}
