//! Tensors: values with sizes that are known at run time, and elements in row-major order.
//!
//! A tensor is immutable for as long as it is shared. An op that makes a changed copy of its
//! operand calls [`Frame::take_tensor`], which copies only if the old version is still needed.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use hir_core::types::DYNAMIC;
use hir_core::{Op, Type, TypeKind, Value};

use crate::frame::misused;
use crate::indices::{Sizes, element_count, out_of_bounds};
use crate::memory::write_elements;
use crate::{Datum, Frame, Halt, Machine, Outcome};

pub(crate) fn is_tensor(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Tensor { .. })
}

/// The content of a value of tensor type. An element is a number, a vector or poison.
///
/// A [`Machine`] creates tensors, and counts each against its memory limit until it is dropped.
#[derive(Clone, Debug)]
pub struct Tensor {
    element: Type,
    sizes: Sizes,
    elements: Vec<Datum>,
    charge: Charge,
}

/// A share of the bytes that a machine's tensors take, which is given back when it is dropped.
#[derive(Debug)]
struct Charge {
    bytes: u64,
    total: Rc<Cell<u64>>,
}

impl Charge {
    fn new(bytes: u64, total: &Rc<Cell<u64>>) -> Self {
        total.set(total.get() + bytes);
        Self {
            bytes,
            total: Rc::clone(total),
        }
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        Self::new(self.bytes, &self.total)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.set(self.total.get() - self.bytes);
    }
}

impl Tensor {
    /// Returns the type of the elements.
    #[inline]
    pub fn element(&self) -> Type {
        self.element
    }

    /// Returns the size of each dimension.
    #[inline]
    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    /// Returns the elements in row-major order.
    #[inline]
    pub fn elements(&self) -> &[Datum] {
        &self.elements
    }

    /// Returns the elements in row-major order, to be changed.
    #[inline]
    pub fn elements_mut(&mut self) -> &mut [Datum] {
        &mut self.elements
    }

    /// Whether `index` is in bounds in `dimension`. Ask this where the program is undefined
    /// otherwise: the checker then makes its next input large enough.
    #[inline]
    pub fn has_index(&self, dimension: usize, index: i64) -> bool {
        (0..self.sizes[dimension]).contains(&index)
    }

    /// Whether the sizes are `sizes`, where a dynamic one matches anything. Ask this where the
    /// program is undefined otherwise: the checker then gives its next input these sizes.
    pub fn has_sizes(&self, sizes: &[i64]) -> bool {
        let agrees = |(&declared, &actual): (&i64, &i64)| declared == DYNAMIC || declared == actual;
        sizes.len() == self.sizes.len() && sizes.iter().zip(&self.sizes).all(agrees)
    }

    /// Returns the position in [`elements`](Self::elements) of the element at `indices`.
    ///
    /// # Errors
    ///
    /// Halts unless there is one index for each dimension, and each is in bounds.
    #[inline]
    pub fn locate(&self, indices: &[i64]) -> Outcome<usize> {
        if indices.len() != self.sizes.len() {
            return Err(Halt::undefined("there is not one index for each dimension"));
        }
        let mut position = 0i64;
        for (dimension, (&index, &size)) in indices.iter().zip(&self.sizes).enumerate() {
            if !self.has_index(dimension, index) {
                return Err(out_of_bounds(dimension, index, size));
            }
            // This wraps only if a later size is zero, and then a later index is out of bounds.
            position = position.wrapping_mul(size).wrapping_add(index);
        }
        Ok(position as usize)
    }

    /// Returns the element at `indices`.
    ///
    /// # Errors
    ///
    /// Halts if [`locate`](Self::locate) does.
    #[inline]
    pub fn get(&self, indices: &[i64]) -> Outcome<&Datum> {
        Ok(&self.elements[self.locate(indices)?])
    }

    /// Replaces the element at `indices`.
    ///
    /// # Errors
    ///
    /// Halts if [`locate`](Self::locate) does.
    #[inline]
    pub fn set(&mut self, indices: &[i64], element: Datum) -> Outcome {
        let position = self.locate(indices)?;
        self.elements[position] = element;
        Ok(())
    }

    /// Gives the tensor other sizes, and keeps the order of its elements.
    ///
    /// # Errors
    ///
    /// Halts if a size is negative, or if the number of elements would change.
    pub fn reshape(&mut self, sizes: &[i64]) -> Outcome {
        if element_count(sizes)? != self.elements.len() as u64 {
            return Err(Halt::undefined(format_args!(
                "{} elements do not make a {}",
                self.elements.len(),
                Type::tensor(sizes, self.element)
            )));
        }
        self.sizes = sizes.into();
        Ok(())
    }
}

impl From<Tensor> for Datum {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(Rc::new(tensor))
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ty = Type::tensor(&self.sizes, self.element);
        write_elements(formatter, ty, self.elements.iter().map(Datum::to_string))
    }
}

impl Machine<'_> {
    /// Creates a tensor with `filling` in every element.
    ///
    /// # Errors
    ///
    /// Halts if a size is negative, or if memory or fuel runs out.
    pub fn tensor(&mut self, element: Type, sizes: &[i64], filling: Datum) -> Outcome<Tensor> {
        let count = element_count(sizes)?;
        let lanes = self.lane_count(element).unwrap_or(0) as u64;
        let bytes = count.saturating_mul((1 + lanes) * size_of::<Datum>() as u64);
        self.make_room(bytes)?;
        Ok(Tensor {
            element,
            sizes: sizes.into(),
            elements: vec![filling; count as usize],
            charge: Charge::new(bytes, &self.tensor_bytes),
        })
    }

    /// Creates a tensor whose elements are unspecified, like those of unwritten memory.
    ///
    /// # Errors
    ///
    /// Halts if [`tensor`](Self::tensor) does.
    pub fn empty_tensor(&mut self, element: Type, sizes: &[i64]) -> Outcome<Tensor> {
        self.tensor(element, sizes, Datum::Poison)
    }

    /// Returns `tensor` to be changed: itself if nothing else holds it, or else a copy.
    ///
    /// # Errors
    ///
    /// Halts if memory or fuel runs out.
    pub fn unshare(&mut self, tensor: Rc<Tensor>) -> Outcome<Tensor> {
        if Rc::strong_count(&tensor) > 1 {
            self.make_room(tensor.charge.bytes)?;
        }
        Ok(Rc::unwrap_or_clone(tensor))
    }
}

impl Frame<'_, '_> {
    /// Returns the tensor that `value` holds. Poison of a static shape is poison in every element.
    ///
    /// # Errors
    ///
    /// Halts if the value is not a tensor, or is poison of a dynamic shape.
    #[inline]
    pub fn tensor(&mut self, value: Value) -> Outcome<Rc<Tensor>> {
        let datum = self.get(value).clone();
        self.expect_tensor(datum, value)
    }

    /// Returns the tensor of an operand of `op`, to be changed. It is copied only if the program
    /// may still read the old version. See [`take`](Self::take).
    ///
    /// # Errors
    ///
    /// Halts if [`tensor`](Self::tensor) does, or if memory or fuel runs out.
    pub fn take_tensor(&mut self, op: Op, operand: Value) -> Outcome<Tensor> {
        let datum = self.take(op, operand);
        let tensor = self.expect_tensor(datum, operand)?;
        self.machine.unshare(tensor)
    }

    /// Returns the tensor in `datum`, which is the content of `value`.
    #[inline]
    fn expect_tensor(&mut self, datum: Datum, value: Value) -> Outcome<Rc<Tensor>> {
        if let Datum::Tensor(tensor) = datum {
            return Ok(tensor);
        }
        let ty = value.ty(self.function.ir);
        match (&datum, ty.shape()) {
            (Datum::Poison, Some(sizes)) if is_tensor(ty) && !sizes.contains(&DYNAMIC) => {
                Ok(self.machine.tensor(ty.element(), sizes, datum)?.into())
            }
            _ => Err(misused(&datum)),
        }
    }
}
