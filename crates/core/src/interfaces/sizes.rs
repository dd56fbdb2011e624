//! The sizes of tensors and buffers, where their types leave them open.

use super::{Computation, Expression, Loop, LoopLike, LoopShape, Numeric};
use crate::shape::{dynamic_count, shape};
use crate::traits::{Elementwise, IsolatedFromAbove};
use crate::{Ir, Op, SmallVec, Term, Value, Values, interface};

/// The most definitions through which a size is followed.
const MOST_STEPS: usize = 256;

/// The size of one dimension of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// An `index`.
    Term(Term),
    /// The size of the given dimension of the given value.
    Of(Value, usize),
}

impl Size {
    /// Returns the size of a dynamic `dimension` of `value`, whose op has one of `operands` for each
    /// dynamic dimension.
    pub fn among(ir: &Ir, operands: Values<'_>, value: Value, dimension: usize) -> Option<Self> {
        let position = dynamic_count(shape(ir, value).get(..dimension)?);
        Some(Self::Term(operands.get(position)?.into()))
    }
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

/// An op whose only result is the size of one dimension of a tensor or a buffer.
#[interface(SizeQuery)]
#[doc(alias = "ShapedDimOpInterface")]
pub trait SizeQueryOpInterface {
    /// Returns the value that is measured, and the dimension, unless that is not a constant.
    fn measured(self, ir: &Ir) -> Option<(Value, usize)>;
}

/// An op whose operands count the leading lanes that are on in a mask.
#[interface(LaneCounts)]
pub trait LaneCountsOpInterface {
    /// Returns the count at which the operand at `position` turns on all its lanes, if that is
    /// fixed. Any greater count has the same effect.
    fn full_count(self, ir: &Ir, position: usize) -> Option<i64>;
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
    /// Returns the size of `dimension`, traced back as far as the defining ops tell, and out of the
    /// loops that keep it. Two sizes that are equal here are equal when the program runs. The
    /// returned value is available wherever this one is.
    pub fn size(self, ir: &Ir, dimension: usize) -> Size {
        let mut tracer = Tracer {
            ir,
            steps_left: MOST_STEPS,
            open: SmallVec::new(),
        };
        tracer.trace(self, dimension)
    }
}

/// One loop-carried value, in all the arguments and the result that hold it.
#[derive(Clone, Copy, PartialEq)]
struct Carried {
    looping: Op,
    position: usize,
}

/// Follows a size back along definitions.
struct Tracer<'a> {
    ir: &'a Ir,
    steps_left: usize,
    /// The loop-carried values whose loops are being followed round. A trace stops at these.
    open: SmallVec<[Carried; 4]>,
}

impl Tracer<'_> {
    fn trace(&mut self, value: Value, dimension: usize) -> Size {
        let mut size = Size::Of(value, dimension);
        while let Size::Of(value, dimension) = size
            && self.steps_left > 0
        {
            self.steps_left -= 1;
            match self.step(value, dimension) {
                Some(earlier) => size = earlier,
                None => break,
            }
        }
        size
    }

    /// Returns what the type or the definition of `value` says about the size of `dimension`.
    fn step(&mut self, value: Value, dimension: usize) -> Option<Size> {
        let ir = self.ir;
        let ty = value.ty(ir);
        let stated = *ty.shape()?.get(dimension)?;
        if matches!(ty.kind(), crate::TypeKind::Vector { scalable, .. } if scalable.contains(&true))
        {
            return None;
        }
        if stated >= 0 {
            return Some(Size::Term(Term::index(stated)));
        }

        let Some(op) = value.defining_op(ir) else {
            let looping = value.block(ir)?.parent(ir)?.interface::<Loop>(ir)?;
            return self.size_in_loop(looping, value, dimension);
        };
        if let Some(op) = op.interface::<ResultSizes>(ir) {
            return op.result_size(ir, value.position(ir), dimension);
        }
        if let Some(destination) = value.tied_destination(ir) {
            return Some(Size::Of(destination, dimension));
        }
        // A select on one condition picks a whole value, so its arms may differ in size.
        if let Some(Expression::Select(condition, first, second)) = value.expression(ir)
            && condition.ty(ir).shape().is_none()
        {
            let size = self.trace(first, dimension);
            return (size == self.trace(second, dimension)).then_some(size);
        }
        if op.is_elementwise(ir) {
            let mut operands = op.operands(ir);
            let shaped = operands.find(|operand| operand.ty(ir).shape().is_some())?;
            return Some(Size::Of(shaped, dimension));
        }
        self.size_in_loop(op.interface::<Loop>(ir)?, value, dimension)
    }

    /// Returns the size of an argument or a result of `looping`, if it is that of the initial value.
    fn size_in_loop(&mut self, looping: Loop, value: Value, dimension: usize) -> Option<Size> {
        let ir = self.ir;
        if looping.has::<IsolatedFromAbove>(ir) {
            return None;
        }
        let shape = looping.shape(ir);
        if shape.is_parallel {
            let position = position_among(ir, looping.destination_arguments(ir)?, value)?;
            return Some(Size::Of(looping.init_values(ir).get(position)?, dimension));
        }

        let states = shape.stages.iter().map(|stage| stage.state(ir));
        let mut holders = states.chain([looping.loop_results(ir)]);
        let position = holders.find_map(|values| position_among(ir, values, value))?;
        let carried = Carried {
            looping: *looping,
            position,
        };
        if self.open.contains(&carried) || looping.early_exit(ir).is_some() {
            return None;
        }

        let init = looping.init_values(ir).get(position)?;
        self.open.push(carried);
        let is_kept = self.is_kept(&shape, position, init, dimension);
        self.open.pop();
        is_kept.then_some(Size::Of(init, dimension))
    }

    /// Whether each stage passes on, at `position`, the size that it received or that of `init`.
    fn is_kept(
        &mut self,
        shape: &LoopShape,
        position: usize,
        init: Value,
        dimension: usize,
    ) -> bool {
        let ir = self.ir;
        shape.stages.iter().all(|stage| {
            let (Some(received), Some(passed)) = (
                stage.state(ir).get(position),
                stage.next_state(ir).get(position),
            ) else {
                return false;
            };
            let size = self.trace(passed, dimension);
            size == Size::Of(received, dimension) || size == self.trace(init, dimension)
        })
    }
}

/// Returns the position of `value` in a run of one block's arguments or of one op's results.
fn position_among(ir: &Ir, values: Values<'_>, value: Value) -> Option<usize> {
    let position = value
        .position(ir)
        .checked_sub(values.get(0)?.position(ir))?;
    (values.get(position) == Some(value)).then_some(position)
}
