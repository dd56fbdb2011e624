//! The converted operands that a pattern is given.

use std::ops::Index;

use smallvec::{SmallVec, smallvec};

use super::{Declined, Rewriter};
use crate::diagnostic::counted;
use crate::{Ir, Op, OperandField, Value};

/// One list of values for each operand of an op: the parts that stand for that operand after the
/// conversion. `operands[position]` is one such list.
#[derive(Clone, Debug)]
pub struct Operands {
    op: Op,
    values: SmallVec<[Value; 8]>,
    /// Where each operand's list starts in `values`, and then where the last one ends.
    starts: SmallVec<[usize; 8]>,
}

impl Operands {
    /// Converts the operands of `op`, with any casts at the rewriter's position.
    pub(super) fn new(rewriter: &mut Rewriter<'_>, op: Op) -> Self {
        let mut values = SmallVec::new();
        let mut starts: SmallVec<[usize; 8]> = smallvec![0];
        for position in 0..op.operands(rewriter).len() {
            let operand = op.operand(rewriter, position);
            values.extend(rewriter.convert_value(operand));
            starts.push(values.len());
        }
        Self { op, values, starts }
    }

    /// Returns the parts of all operands, in one list.
    pub fn flat(&self) -> &[Value] {
        &self.values
    }

    /// Returns the parts of the operands in `field`, in one list.
    ///
    /// # Panics
    ///
    /// Panics if the field is one of another kind of op, or if the op has been erased.
    #[track_caller]
    pub fn field(&self, ir: &Ir, field: OperandField) -> &[Value] {
        let range = field.range(ir, self.op);
        &self.values[self.starts[range.start]..self.starts[range.end]]
    }

    /// Returns the parts of `field` as an array: `let [data, length] = operands.parts(ir, FIELD)?`.
    ///
    /// # Errors
    ///
    /// Declines if the field has another number of parts.
    ///
    /// # Panics
    ///
    /// Panics as [`Self::field`] does.
    #[track_caller]
    pub fn parts<const N: usize>(
        &self,
        ir: &Ir,
        field: OperandField,
    ) -> Result<[Value; N], Declined> {
        let parts = self.field(ir, field);
        parts.try_into().map_err(|_| {
            let count = counted(parts.len(), "value");
            format!("an operand becomes {count}, where the pattern takes {N}").into()
        })
    }
}

impl Index<usize> for Operands {
    type Output = [Value];

    #[track_caller]
    fn index(&self, position: usize) -> &[Value] {
        &self.values[self.starts[position]..self.starts[position + 1]]
    }
}
