//! Vectors and tensors whose elements are written out: in a constant, or in the text of an argument.

use hir_core::attr::{DenseElements, Number};
use hir_core::number::Int;
use hir_core::{Attr, AttrKind, Name, Type, Value};

use crate::{Datum, Frame, Halt, Machine, Outcome, Sizes, Tensor};

/// The elements of a nested list, in row-major order.
struct NestedList<'a> {
    sizes: Sizes,
    elements: Vec<&'a str>,
}

impl<'a> NestedList<'a> {
    /// Reads a text such as `[[1, 2], [3, 4]]`. Returns `None` unless the lists at each depth have
    /// the same length.
    fn parse(text: &'a str) -> Option<Self> {
        let mut rest = text.trim();
        let opening = rest.chars().take_while(|&c| c == '[' || c.is_whitespace());
        let rank = opening.filter(|&c| c == '[').count();
        let mut sizes = vec![None; rank];
        // The number of items so far in each list that is open.
        let mut counts: Vec<i64> = Vec::new();
        let mut elements = Vec::new();
        loop {
            while let Some(inside) = rest.strip_prefix('[') {
                counts.push(0);
                rest = inside.trim_start();
            }
            if counts.len() != rank {
                return None;
            }
            let (element, after) = rest.split_at(rest.find([',', ']']).unwrap_or(rest.len()));
            let mut has_item = !element.is_empty();
            if has_item {
                elements.push(element.trim());
            } else if counts.last() != Some(&0) || !after.starts_with(']') {
                return None;
            }
            rest = after;
            while let Some(after) = rest.strip_prefix(']') {
                let count = counts.pop()? + i64::from(has_item);
                if *sizes[counts.len()].get_or_insert(count) != count {
                    return None;
                }
                has_item = true;
                rest = after.trim_start();
            }
            match counts.last_mut() {
                Some(count) => *count += 1,
                None if rest.is_empty() => break,
                None => return None,
            }
            rest = rest.strip_prefix(',')?.trim_start();
        }
        let sizes = sizes.into_iter().collect::<Option<_>>()?;
        Some(Self { sizes, elements })
    }
}

impl<'m> Machine<'m> {
    /// Parses `text` as a value of type `ty`. A vector or a tensor is a nested list of numbers, such
    /// as `[[1, 2], [3, 4]]`. If its shape is static, it may be one number for all elements.
    pub fn parse(&mut self, ty: Type, text: &str) -> Option<Datum> {
        let element = match ty.element() {
            Type::INDEX => Type::integer(self.index_bits()),
            element => element,
        };
        if !ty.is_tensor() && self.lane_count(ty).is_none() {
            let is_scalar = ty == ty.element();
            return if is_scalar {
                Datum::parse(element, text)
            } else {
                None
            };
        }

        let list = NestedList::parse(text)?;
        let declared = match self.vector_shape(ty) {
            Ok(sizes) => sizes,
            Err(_) => ty.shape().unwrap_or(&list.sizes).into(),
        };
        let sizes = if list.sizes.is_empty() {
            &declared
        } else {
            &list.sizes
        };
        let mut tensor = self.tensor(ty.element(), sizes, Datum::Poison).ok()?;
        if !tensor.has_sizes(&declared) {
            return None;
        }
        let texts = list.elements.iter().cycle();
        for (place, text) in tensor.elements_mut().iter_mut().zip(texts) {
            *place = Datum::parse(element, text)?;
        }
        Some(as_datum_of(ty, tensor))
    }

    /// Reads the module's resource `key` as the elements of a `ty`.
    ///
    /// # Errors
    ///
    /// Halts if the resource is missing, or has the wrong size.
    pub fn resource_elements(&self, ty: Type, key: Name) -> Outcome<DenseElements<'m>> {
        if let Some(bytes) = self.module().resource(key)
            && let Some(count) = ty.element_count()
            && let Some(width) = ty.element().width()
            && count.checked_mul(width.div_ceil(8).into()) == Some(bytes.len() as u64)
        {
            return Ok(DenseElements::new(ty, bytes));
        }
        Err(Halt::unsupported(format_args!(
            "the resource '{key}' is missing, or has the wrong size"
        )))
    }

    /// Returns the vector or the tensor for a constant of type `ty`, which is created on first use.
    fn elements_of(&mut self, constant: Attr, ty: Type) -> Outcome<Datum> {
        if let Some(known) = self.constants.get(&constant) {
            return Ok(known.clone());
        }
        let tensor = match constant.kind() {
            AttrKind::Dense(dense) => self.dense_tensor(dense)?,
            AttrKind::DenseResource { ty, key } => {
                self.dense_tensor(self.resource_elements(ty, key)?)?
            }
            AttrKind::Sparse {
                ty,
                indices,
                values,
            } => self.sparse_tensor(ty, indices, values)?,
            _ => return Err(unsupported_elements()),
        };
        let datum = as_datum_of(ty, tensor).with_index_bits(ty, self.index_bits());
        self.constants.insert(constant, datum.clone());
        Ok(datum)
    }

    /// Creates a tensor of zeros, with the shape that the vector or tensor type `ty` has.
    fn zeros(&mut self, ty: Type) -> Outcome<Tensor> {
        let sizes = match ty.shape() {
            Some(sizes) if ty.is_tensor() => sizes.into(),
            _ => self.vector_shape(ty)?,
        };
        let width = ty.element().width().ok_or_else(unsupported_elements)?;
        let zero = Number::from_bits(ty.element(), Int::new(width, 0));
        self.tensor(ty.element(), &sizes, zero.into())
    }

    fn dense_tensor(&mut self, dense: DenseElements<'_>) -> Outcome<Tensor> {
        let mut tensor = self.zeros(dense.ty())?;
        let numbers = dense.numbers();
        for (position, element) in tensor.elements_mut().iter_mut().enumerate() {
            *element = numbers.get(position).into();
        }
        Ok(tensor)
    }

    fn sparse_tensor(&mut self, ty: Type, indices: Attr, values: Attr) -> Outcome<Tensor> {
        let (AttrKind::Dense(indices), AttrKind::Dense(values)) = (indices.kind(), values.kind())
        else {
            return Err(unsupported_elements());
        };
        let mut tensor = self.zeros(ty)?;
        let rank = tensor.sizes().len();
        let indices = indices.numbers();
        let values = self.dense_tensor(values)?;
        // Of several values for one element, the first counts.
        for (row, value) in values.elements().iter().enumerate().rev() {
            let index = |dimension| Datum::from(indices.get(row * rank + dimension)).to_index();
            let place: Sizes = (0..rank).map(index).collect::<Outcome<_>>()?;
            tensor.set(&place, value.clone())?;
        }
        Ok(tensor)
    }
}

impl Frame<'_, '_> {
    /// Sets `result` to the vector or the tensor that `constant` describes.
    pub(crate) fn put_elements(&mut self, result: Value, constant: Attr) -> Outcome {
        let ty = result.ty(self.function.ir);
        let datum = self.machine.elements_of(constant, ty)?;
        self.put(result, datum)
    }
}

fn unsupported_elements() -> Halt {
    Halt::unsupported("a constant whose elements are not numbers")
}

/// Returns the elements of `tensor` as a value of the tensor or vector type `ty`.
fn as_datum_of(ty: Type, tensor: Tensor) -> Datum {
    if ty.is_tensor() {
        tensor.into()
    } else {
        Datum::Vector(tensor.elements().into())
    }
}
