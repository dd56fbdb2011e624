//! Reads and makes constant tensors of numbers.

use hir_core::attr::{DenseElements, Number};
use hir_core::prelude::*;

use crate::shape::encoding;

/// The most elements that are copied to give a constant another shape.
const MOST_COPIED: u64 = 1 << 12;

fn dense(attr: Attr) -> Option<DenseElements<'static>> {
    match attr.kind() {
        AttrKind::Dense(dense) if dense.ty().element().is_number() => Some(dense),
        _ => None,
    }
}

/// Returns the constant of type `ty` with these numbers, or with the only one in every element.
fn of_numbers(ty: Type, numbers: impl IntoIterator<Item = Number>) -> Option<Term> {
    if ty.element_count()? == 0 || !ty.element().is_number() || encoding(ty).is_some() {
        return None;
    }
    let mut bytes = Vec::new();
    for number in numbers {
        number.to_bits().write_bytes(&mut bytes);
    }
    Some(Attr::new(AttrKind::Dense(DenseElements::new(ty, &bytes))).into())
}

/// Returns the element at `position` in row-major order, which must be in bounds.
pub(super) fn element(tensor: Attr, position: usize) -> Option<Attr> {
    let dense = dense(tensor)?;
    Some(dense.number(position).to_attr(dense.ty().element()))
}

/// Returns the value that all elements have.
pub(super) fn splat_element(tensor: Attr) -> Option<Attr> {
    if !dense(tensor)?.is_splat() {
        return None;
    }
    element(tensor, 0)
}

pub(super) fn splat(ty: Type, element: Attr) -> Option<Term> {
    of_numbers(ty, [Number::from_attr(element)?])
}

pub(super) fn of_elements(ty: Type, elements: &[Option<Attr>]) -> Option<Term> {
    let numbers = elements.iter().map(|&element| Number::from_attr(element?));
    of_numbers(ty, numbers.collect::<Option<Vec<_>>>()?)
}

/// Returns a splat of type `ty` with the element of the splat `tensor`.
pub(super) fn resized_splat(ty: Type, tensor: Attr) -> Option<Term> {
    splat(ty, splat_element(tensor)?)
}

/// Returns the elements of `tensor` in the shape of `ty`.
pub(super) fn reshaped(ty: Type, tensor: Attr) -> Option<Term> {
    let dense = dense(tensor)?;
    if dense.is_splat() {
        return resized_splat(ty, tensor);
    }
    let count = ty.element_count()?;
    if count > MOST_COPIED || dense.ty().element_count() != Some(count) {
        return None;
    }
    let numbers = dense.numbers();
    of_numbers(
        ty,
        (0..count as usize).map(|position| numbers.get(position)),
    )
}
