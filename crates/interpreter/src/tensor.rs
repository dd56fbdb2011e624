//! Tensors: values with sizes that are known at run time, and elements in row-major order.
//!
//! A tensor is immutable for as long as it is shared. An op that makes a changed copy of its
//! operand calls [`Frame::take_tensor`], which copies only if the old version is still needed.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use hir_core::types::DYNAMIC;
use hir_core::{Op, Type, Value};

use crate::buffer::{Contents, Misfit, Requirement, element_size};
use crate::frame::misused;
use crate::indices::{Sizes, element_count, has_declared_sizes, out_of_bounds, wrong_index_count};
use crate::memory::write_elements;
use crate::{Datum, Frame, Halt, Machine, Outcome};

/// The content of a value of tensor type. An element is a number, a vector or poison.
///
/// A [`Machine`] creates tensors, and counts each against its memory limit until it is dropped.
#[derive(Clone, Debug)]
pub struct Tensor {
    element: Type,
    sizes: Sizes,
    elements: Vec<Datum>,
    /// Whether an `index` among the elements may be wider than those of the run.
    may_have_wide_indices: bool,
    /// The slot of the checker's input that this tensor is a version of.
    pub(crate) slot: Option<usize>,
    charge: Charge,
}

/// The state that the tensors of one machine share.
#[derive(Debug)]
pub(crate) struct Ledger {
    index_bits: u32,
    /// The bytes that the live tensors take.
    pub bytes: Cell<u64>,
    /// The last tensor that was too small or had the wrong shape.
    pub misfit: RefCell<Option<TensorMisfit>>,
}

#[derive(Debug)]
pub(crate) struct TensorMisfit {
    /// The slot of the checker's input that the tensor is a version of.
    pub slot: Option<usize>,
    pub misfit: Misfit,
}

impl Ledger {
    pub(crate) fn new(index_bits: u32) -> Self {
        Self {
            index_bits,
            bytes: Cell::new(0),
            misfit: RefCell::default(),
        }
    }
}

/// The bytes of one tensor, which count in the ledger until this is dropped.
#[derive(Debug)]
struct Charge {
    bytes: u64,
    ledger: Rc<Ledger>,
}

impl Charge {
    fn new(bytes: u64, ledger: &Rc<Ledger>) -> Self {
        ledger.bytes.set(ledger.bytes.get() + bytes);
        Self {
            bytes,
            ledger: Rc::clone(ledger),
        }
    }
}

impl Clone for Charge {
    fn clone(&self) -> Self {
        Self::new(self.bytes, &self.ledger)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.ledger.bytes.set(self.ledger.bytes.get() - self.bytes);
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
        self.may_have_wide_indices =
            self.charge.ledger.index_bits < 64 && self.element.element() == Type::INDEX;
        &mut self.elements
    }

    pub(crate) fn may_have_wide_indices(&self) -> bool {
        self.may_have_wide_indices
    }

    /// Truncates each `index` among the elements to the width of the run.
    pub(crate) fn narrow_indices(&mut self) {
        for position in 0..self.elements.len() {
            let element = std::mem::take(&mut self.elements[position]);
            self.set_at(position, element);
        }
        self.may_have_wide_indices = false;
    }

    /// Replaces the element at `position`, which is in bounds.
    #[inline]
    pub(crate) fn set_at(&mut self, position: usize, element: Datum) {
        self.elements[position] = element.narrowed(self.element, self.charge.ledger.index_bits);
    }

    #[cold]
    fn note_misfit(&self, required: Requirement) {
        let misfit = Misfit {
            sizes: self.sizes.clone(),
            required,
        };
        let slot = self.slot;
        self.charge
            .ledger
            .misfit
            .replace(Some(TensorMisfit { slot, misfit }));
    }

    /// Whether `index` is in bounds in `dimension`. Ask this where the program is undefined
    /// otherwise: the checker then makes its next input large enough.
    #[inline]
    pub fn has_index(&self, dimension: usize, index: i64) -> bool {
        if index >= self.sizes[dimension] {
            let size = index.saturating_add(1);
            self.note_misfit(Requirement::AtLeast { dimension, size });
        }
        (0..self.sizes[dimension]).contains(&index)
    }

    /// Whether the sizes are `sizes`, where a dynamic one matches anything. Ask this where the
    /// program is undefined otherwise: the checker then gives its next input these sizes.
    pub fn has_sizes(&self, sizes: &[i64]) -> bool {
        let fits = has_declared_sizes(sizes, &self.sizes);
        if !fits {
            self.note_misfit(Requirement::Exactly {
                sizes: sizes.into(),
                strides: None,
            });
        }
        fits
    }

    /// Returns the position in [`elements`](Self::elements) of the element at `indices`.
    ///
    /// # Errors
    ///
    /// Halts unless there is one index for each dimension, and each is in bounds.
    #[inline]
    pub fn locate(&self, indices: &[i64]) -> Outcome<usize> {
        if indices.len() != self.sizes.len() {
            return Err(wrong_index_count());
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
        self.set_at(self.locate(indices)?, element);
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
        self.slot = None;
        Ok(())
    }
}

impl From<Tensor> for Datum {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(Rc::new(tensor))
    }
}

/// Shows the first elements, or all of them with `{:#}`.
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
            elements: vec![filling.narrowed(element, self.index_bits()); count as usize],
            may_have_wide_indices: false,
            slot: None,
            charge: Charge::new(bytes, &self.tensors),
        })
    }

    /// Creates a tensor whose elements are unspecified, like those of unwritten memory.
    ///
    /// # Errors
    ///
    /// Halts if [`tensor`](Self::tensor) does.
    pub fn empty_tensor(&mut self, element: Type, sizes: &[i64]) -> Outcome<Tensor> {
        self.log.has_allocated = true;
        let index_bits = self.index_bits();
        let filling = match element_size(element, index_bits) {
            Some(size) => {
                Contents::unwritten(size, self.schedule.filling).read(element, 0, index_bits)?
            }
            None => Datum::Poison,
        };
        self.tensor(element, sizes, filling)
    }

    /// Returns `tensor` to be changed: itself if nothing else holds it, or else a copy.
    ///
    /// # Errors
    ///
    /// Halts if memory or fuel runs out.
    pub fn unshare(&mut self, tensor: Rc<Tensor>) -> Outcome<Tensor> {
        if Rc::strong_count(&tensor) > 1 {
            let spent = self.spent();
            self.make_room(tensor.charge.bytes)?;
            self.log.fuel_for_copies += self.spent() - spent;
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
            (Datum::Poison, Some(sizes)) if ty.is_tensor() && !sizes.contains(&DYNAMIC) => {
                Ok(self.machine.tensor(ty.element(), sizes, datum)?.into())
            }
            _ => Err(misused(&datum)),
        }
    }
}
