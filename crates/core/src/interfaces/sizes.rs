//! The sizes of tensors and buffers, where their types leave them open.

use super::{Computation, Numeric};
use crate::traits::Elementwise;
use crate::{Ir, Op, Term, Value, interface};

/// The most definitions through which a size is followed.
const MOST_STEPS: usize = 32;

/// The size of one dimension of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// An `index`.
    Term(Term),
    /// The size of the given dimension of the given value.
    Of(Value, usize),
}

/// An op that can tell the sizes of its results from its operands. An elementwise op, or one in
/// destination-passing style, does not need this.
#[interface(ResultSizes)]
#[doc(alias = "ReifyRankedShapedTypeOpInterface")]
pub trait ResultSizesOpInterface {
    /// Returns the size of a dynamic `dimension` of the result at `position`, if it is an operand
    /// or the size of one.
    fn result_size(self, ir: &Ir, position: usize, dimension: usize) -> Option<Size>;
}

impl Op {
    /// Whether each element of the op's results depends only on the operands' elements at the same
    /// indices.
    pub fn is_elementwise(self, ir: &Ir) -> bool {
        self.interface::<Computation>(ir).is_some()
            || self.interface::<Numeric>(ir).is_some()
            || self.has::<Elementwise>(ir)
    }
}

impl Value {
    /// Returns the size of `dimension`, traced back as far as the defining ops tell. Two sizes that
    /// are equal here are equal when the program runs.
    pub fn size(self, ir: &Ir, dimension: usize) -> Size {
        let mut size = Size::Of(self, dimension);
        for _ in 0..MOST_STEPS {
            let Size::Of(value, dimension) = size else {
                break;
            };
            match value.size_by_definition(ir, dimension) {
                Some(earlier) => size = earlier,
                None => break,
            }
        }
        size
    }

    /// Returns what the value's own type or defining op says about the size of `dimension`.
    fn size_by_definition(self, ir: &Ir, dimension: usize) -> Option<Size> {
        let ty = self.ty(ir);
        let stated = *ty.shape()?.get(dimension)?;
        if matches!(ty.kind(), crate::TypeKind::Vector { scalable, .. } if scalable.contains(&true))
        {
            return None;
        }
        if stated >= 0 {
            return Some(Size::Term(Term::index(stated)));
        }

        let op = self.defining_op(ir)?;
        if let Some(op) = op.interface::<ResultSizes>(ir) {
            return op.result_size(ir, self.position(ir), dimension);
        }
        let source = if op.is_elementwise(ir) {
            op.operands(ir)
                .find(|operand| operand.ty(ir).shape().is_some())
        } else {
            self.tied_destination(ir)
        };
        Some(Size::Of(source?, dimension))
    }
}
