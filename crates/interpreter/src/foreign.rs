//! Ops that stand for code elsewhere: the casts of a partial conversion, and ops of unknown dialects.

use std::rc::Rc;

use hir_core::number::Int;
use hir_core::{Name, Op, Region};

use crate::code::has_no_meaning;
use crate::{Datum, Frame, Halt, Outcome};

/// A region of an unknown op, with the values that it could see.
pub(crate) struct Deferred {
    region: Region,
    slots: Vec<Datum>,
}

impl Frame<'_, '_> {
    /// A memref that is converted to an integer gives its address, and that gives the memref back.
    pub(crate) fn convert(&mut self, op: Op) -> Outcome {
        let ir = self.function.ir;
        let unsupported =
            || Halt::unsupported("a conversion, other than between a memref and an integer");
        if op.operands(ir).types(ir).eq(op.results(ir).types(ir)) {
            return self.set_all(op.results(ir), self.values(op.operands(ir)));
        } else if op.operands(ir).len() != 1 || op.results(ir).len() != 1 {
            return Err(unsupported());
        }
        let result = op.result(ir, 0);
        let ty = result.ty(ir);
        match (
            self.get(op.operand(ir, 0)).clone(),
            ty.integer_width(),
            ty.as_memref(),
        ) {
            (Datum::Poison, ..) => self.put(result, Datum::Poison),
            (Datum::MemRef(memref), Some(width @ 32..), _) => {
                let address = memref.buffer.address as i64
                    + memref.byte_at(memref.offset, memref.element_size()?);
                self.machine.handles.insert(address, memref);
                self.set(result, Int::new(width, address))
            }
            (Datum::Number(_), _, Some(declared)) => {
                let address = self.index(op.operand(ir, 0))?;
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

    /// An unknown op acts as a call of an external function, if the checker has been asked to pretend so. Its regions run
    /// as late as they may: at the next unknown op that has none.
    pub(crate) fn run_unknown(&mut self, op: Op) -> Outcome {
        let ir = self.function.ir;
        if !self
            .machine
            .world
            .as_ref()
            .is_some_and(|world| world.runs_unknown_ops)
        {
            return Err(Halt::unsupported(has_no_meaning(ir, op)));
        }
        if !op.has_regions(ir) {
            for Deferred { region, slots } in std::mem::take(&mut self.deferred) {
                Frame::new(self.machine, self.function, slots).run(region, [])?;
            }
        }
        for region in op.regions(ir) {
            self.machine.spend(self.slots.len() as u64 / 8)?;
            self.deferred.push(Deferred {
                region,
                slots: self.slots.clone(),
            });
        }
        let types: Vec<_> = op.results(ir).types(ir).collect();
        let operands = self.values(op.operands(ir));
        let results =
            self.machine
                .call_outside(Name::new(&*op.name(ir)), &operands, &types, None)?;
        self.set_all(op.results(ir), results)
    }
}
