//! Arrays. A load or a store that gives its [`Access`] is run, hoisted and promoted.

use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Lifetime, Outcome};

use super::{Array, Integer, Long, Residue};

/// Makes an array of zeros, which is never freed. A negative length is undefined.
#[op(
    name = "lang.new",
    implements(Execute),
    format = "$length attr-dict `:` type($array)"
)]
pub struct New {
    length: Operand<Integer>,
    #[allocates]
    array: OpResult<Array>,
}

impl Execute for New {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let ty = self.array(ir).ty(ir);
        let length = frame.index(self.length(ir))?;
        let array = frame.machine().allocate(ty, &[length], Lifetime::Heap)?;
        let zero = match ty.element().integer_width() {
            Some(width) => Int::new(width, 0).into(),
            None => Datum::own(Residue::new(0)),
        };
        frame.machine().spend(length.unsigned_abs())?;
        for position in 0..length {
            array.store(position, &zero)?;
        }
        frame.set(self.array(ir), array)
    }
}

/// Gives the number of elements.
#[op(
    name = "lang.length",
    traits(Pure, ReadsOnlyShape),
    implements(Execute),
    format = "$array attr-dict `:` type($array)"
)]
pub struct Length {
    array: Operand<Array>,
    output: OpResult<Integer>,
}

impl Execute for Length {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if frame.has_poison_operand(*self) {
            return frame.poison_results(*self);
        }
        let length = frame.memref(self.array(ir))?.sizes[0];
        frame.set(self.output(ir), Int::new(32, length))
    }
}

/// Gives the address of the first element.
#[op(
    name = "lang.address",
    traits(Pure, ExposesAddress),
    implements(Execute),
    format = "$array attr-dict `:` type($array)"
)]
pub struct Address {
    array: Operand<Array>,
    output: OpResult<Long>,
}

impl Execute for Address {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        if frame.has_poison_operand(*self) {
            return frame.poison_results(*self);
        }
        let address = frame.memref(self.array(ir))?.pointer();
        frame.set(self.output(ir), Int::new(64, address))
    }
}

/// Reads an element. An index out of bounds is undefined.
#[op(
    name = "lang.load",
    implements(MemoryAccessOpInterface),
    format = "$array `[` $index `]` attr-dict `:` type($array)"
)]
pub struct Load {
    #[reads]
    array: Operand<Array>,
    index: Operand<Integer>,
    #[type_from(array, element_of)]
    output: OpResult,
}

/// Writes an element. An index out of bounds is undefined.
#[op(
    name = "lang.store",
    implements(MemoryAccessOpInterface),
    format = "$value `,` $array `[` $index `]` attr-dict `:` type($array)"
)]
pub struct Store {
    #[type_from(array, element_of)]
    value: Operand,
    #[writes]
    array: Operand<Array>,
    index: Operand<Integer>,
}

/// Implements `MemoryAccessOpInterface`, given a function that returns the value that is stored.
macro_rules! access {
    ($name:ident, $stored:expr) => {
        impl MemoryAccessOpInterface for $name {
            fn access(self, ir: &Ir) -> Access<'_> {
                Access {
                    memref: self.array(ir),
                    map: None,
                    operands: Self::INDEX.values(ir, *self),
                    stored: $stored(self, ir),
                }
            }

            fn build_load(self, builder: &mut Builder<'_>) -> Value {
                Load::build(builder, self.array(builder), self.index(builder)).output(builder)
            }

            fn build_store(self, builder: &mut Builder<'_>, value: Value) {
                Store::build(builder, value, self.array(builder), self.index(builder));
            }
        }
    };
}

access!(Load, |_, _| None);
access!(Store, |store: Store, ir| Some(store.value(ir)));
