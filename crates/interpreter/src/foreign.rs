//! Ops that stand for code elsewhere: the casts of a partial conversion, and ops of unknown
//! dialects.

use std::rc::Rc;

use hir_core::number::Int;
use hir_core::{Name, Op, Region};

use crate::code::no_meaning_message;
use crate::{Datum, Frame, Halt, Outcome};

/// The fewest bits that an integer needs to hold an address.
const ADDRESS_BITS: u32 = 32;
/// Copying this many slots of a frame takes one unit of fuel.
const SLOTS_PER_FUEL: u64 = 8;

/// A region of an unknown op that has yet to run, with a copy of the frame's values at that op.
pub(crate) struct Deferred {
    region: Region,
    slots: Vec<Datum>,
}

impl Frame<'_, '_> {
    /// Runs a conversion cast that is no lowering. Casting a memref to an integer gives its address, and
    /// casting that address back gives the memref.
    pub(crate) fn convert(&mut self, op: Op) -> Outcome {
        let ir = self.function.ir;
        let unsupported = || Halt::unsupported("a conversion that no `ValueMapping` explains");
        if op.operands(ir).types(ir).eq(op.results(ir).types(ir)) {
            return self.set_all(op.results(ir), self.values(op.operands(ir)));
        }
        if op.operands(ir).len() != 1 || op.results(ir).len() != 1 {
            return Err(unsupported());
        }

        let source = op.operand(ir, 0);
        let result = op.result(ir, 0);
        let ty = result.ty(ir);
        match (self.get(source).clone(), ty.integer_width(), ty.as_memref()) {
            (Datum::Poison, ..) => self.put(result, Datum::Poison),
            (Datum::MemRef(memref), Some(width @ ADDRESS_BITS..), _) => {
                let first_byte = memref.byte_at(memref.offset, memref.element_size()?);
                let address = memref.buffer.address as i64 + first_byte;
                self.machine.handles.insert(address, memref);
                self.set(result, Int::new(width, address))
            }
            (Datum::Number(_), _, Some(declared)) => {
                let address = self.index(source)?;
                let memref = self.machine.handles.get(&address).ok_or_else(unsupported)?;
                let fits = declared
                    .shape
                    .is_none_or(|sizes| memref.has_layout(sizes, declared.strides()));
                if !fits || memref.element != declared.element {
                    return Err(unsupported());
                }
                self.put(result, Datum::MemRef(Rc::clone(memref)))
            }
            _ => Err(unsupported()),
        }
    }

    /// Runs an unknown op as a call of an external function, if the checker was asked to. The op's
    /// regions run as late as they may: at the next unknown op that has no regions.
    pub(crate) fn run_unknown(&mut self, op: Op) -> Outcome {
        let ir = self.function.ir;
        let world = self.machine.world.as_ref();
        if !world.is_some_and(|world| world.runs_unknown_ops) {
            return Err(Halt::unsupported(no_meaning_message(ir, op)));
        }

        if !op.has_regions(ir) {
            for Deferred { region, slots } in std::mem::take(&mut self.deferred) {
                Frame::new(self.machine, self.function, slots).run(region, [])?;
            }
        }
        for region in op.regions(ir) {
            self.machine
                .spend(self.slots.len() as u64 / SLOTS_PER_FUEL)?;
            self.deferred.push(Deferred {
                region,
                slots: self.slots.clone(),
            });
        }

        let name = Name::new(&*op.name(ir));
        let types: Vec<_> = op.results(ir).types(ir).collect();
        let operands = self.values(op.operands(ir));
        let results = self.machine.call_outside(name, &operands, &types, None)?;
        self.set_all(op.results(ir), results)
    }
}
