//! One view of tensors and memrefs, so that an op that takes either is written once.

use std::rc::Rc;

use hir_core::{Op, Type, Value};

use crate::indices::wrong_index_count;
use crate::{Datum, Frame, Halt, MemRef, Outcome, Sizes, Tensor};

/// A tensor or a memref, whose elements can be read and written.
///
/// An op gets what it reads from [`Frame::shaped`], and what it writes from [`Frame::take_shaped`].
/// It then makes the updated tensors its results with [`Frame::set_updated`].
///
/// The *position* of an element is [`offset`](Self::offset) plus the sum of its indices times the
/// [`strides`](Self::strides). An inner loop checks its bounds once, and then goes by positions.
#[derive(Clone, Debug)]
pub enum Shaped {
    /// A tensor. Writing to it changes no value of the program.
    Tensor(Rc<Tensor>),
    /// A memref. Writing to it changes memory.
    MemRef(Rc<MemRef>),
}

#[cold]
fn outside_tensor() -> Halt {
    Halt::undefined("this reaches outside the tensor")
}

impl Shaped {
    /// Returns the type of the elements.
    pub fn element(&self) -> Type {
        match self {
            Self::Tensor(tensor) => tensor.element(),
            Self::MemRef(memref) => memref.element,
        }
    }

    /// Returns the size of each dimension.
    #[inline]
    pub fn sizes(&self) -> &[i64] {
        match self {
            Self::Tensor(tensor) => tensor.sizes(),
            Self::MemRef(memref) => &memref.sizes,
        }
    }

    /// Returns the position of the first element.
    pub fn offset(&self) -> i64 {
        match self {
            Self::Tensor(_) => 0,
            Self::MemRef(memref) => memref.offset,
        }
    }

    /// Returns the distance in positions between neighbours in each dimension.
    pub fn strides(&self) -> Sizes {
        match self {
            Self::Tensor(tensor) => MemRef::contiguous_strides(tensor.sizes()),
            Self::MemRef(memref) => memref.strides.clone(),
        }
    }

    /// Whether `index` is in bounds in `dimension`. Ask this where the program is undefined
    /// otherwise: the checker then makes its next input large enough.
    #[inline]
    pub fn has_index(&self, dimension: usize, index: i64) -> bool {
        match self {
            Self::Tensor(tensor) => tensor.has_index(dimension, index),
            Self::MemRef(memref) => memref.has_index(dimension, index),
        }
    }

    /// Whether the sizes are `sizes`, where a dynamic one matches anything. Ask this where the
    /// program is undefined otherwise: the checker then gives its next input these sizes.
    pub fn has_sizes(&self, sizes: &[i64]) -> bool {
        match self {
            Self::Tensor(tensor) => tensor.has_sizes(sizes),
            Self::MemRef(memref) => memref.has_layout(sizes, None),
        }
    }

    /// Returns the position of the element at `indices`.
    ///
    /// # Errors
    ///
    /// Halts unless there is one index for each dimension, and each is in bounds.
    #[inline]
    pub fn locate(&self, indices: &[i64]) -> Outcome<i64> {
        match self {
            Self::Tensor(tensor) => Ok(tensor.locate(indices)? as i64),
            Self::MemRef(memref) if indices.len() == memref.sizes.len() => {
                memref.locate(|dimension| Ok(indices[dimension]))
            }
            Self::MemRef(_) => Err(wrong_index_count()),
        }
    }

    /// Reads the element at `indices`.
    ///
    /// # Errors
    ///
    /// Halts if [`locate`](Self::locate) or [`load_at`](Self::load_at) does.
    #[inline]
    pub fn load(&self, indices: &[i64]) -> Outcome<Datum> {
        self.load_at(self.locate(indices)?)
    }

    /// Writes the element at `indices`.
    ///
    /// # Errors
    ///
    /// Halts if [`locate`](Self::locate) or [`store_at`](Self::store_at) does.
    #[inline]
    pub fn store(&mut self, indices: &[i64], element: Datum) -> Outcome {
        self.store_at(self.locate(indices)?, element)
    }

    /// Reads the element at `position`.
    ///
    /// # Errors
    ///
    /// Halts if the position lies outside the tensor, or if [`MemRef::load`] halts.
    #[inline]
    pub fn load_at(&self, position: i64) -> Outcome<Datum> {
        match self {
            Self::Tensor(tensor) => {
                let element = tensor.elements().get(position as usize);
                element.cloned().ok_or_else(outside_tensor)
            }
            Self::MemRef(memref) => memref.load(position),
        }
    }

    /// Writes the element at `position`.
    ///
    /// # Errors
    ///
    /// Halts if the position lies outside the tensor, or if [`MemRef::store`] halts.
    #[inline]
    pub fn store_at(&mut self, position: i64, element: Datum) -> Outcome {
        match self {
            Self::Tensor(tensor) if (position as usize) < tensor.elements().len() => {
                Rc::make_mut(tensor).set_at(position as usize, element);
                Ok(())
            }
            Self::Tensor(_) => Err(outside_tensor()),
            Self::MemRef(memref) => {
                let narrowed = element.narrowed(memref.element, memref.buffer.index_bits);
                memref.store(position, &narrowed)
            }
        }
    }
}

impl From<Shaped> for Datum {
    fn from(shaped: Shaped) -> Self {
        match shaped {
            Shaped::Tensor(tensor) => Self::Tensor(tensor),
            Shaped::MemRef(memref) => Self::MemRef(memref),
        }
    }
}

impl Frame<'_, '_> {
    /// Returns the tensor or the memref that `value` holds, to be read.
    ///
    /// # Errors
    ///
    /// Halts if the value is not a memref, and [`tensor`](Self::tensor) halts.
    pub fn shaped(&mut self, value: Value) -> Outcome<Shaped> {
        match self.get(value) {
            Datum::MemRef(memref) => Ok(Shaped::MemRef(Rc::clone(memref))),
            _ => self.tensor(value).map(Shaped::Tensor),
        }
    }

    /// Returns the tensor or the memref of an operand of `op`, to be written.
    ///
    /// # Errors
    ///
    /// Halts if the operand is not a memref, and [`take_tensor`](Self::take_tensor) halts.
    pub fn take_shaped(&mut self, op: Op, operand: Value) -> Outcome<Shaped> {
        match self.get(operand) {
            Datum::MemRef(memref) => Ok(Shaped::MemRef(Rc::clone(memref))),
            _ => Ok(Shaped::Tensor(self.take_tensor(op, operand)?.into())),
        }
    }

    /// Sets the results of `op` to the tensors among `destinations`, in order. A memref has been
    /// updated in memory, and gives no result.
    ///
    /// # Errors
    ///
    /// Halts if there are fewer tensors than results.
    pub fn set_updated(
        &mut self,
        op: Op,
        destinations: impl IntoIterator<Item = Shaped>,
    ) -> Outcome {
        let tensors = destinations
            .into_iter()
            .filter(|destination| matches!(destination, Shaped::Tensor(_)));
        self.set_all(op.results(self.function.ir), tensors.map(Datum::from))
    }
}
