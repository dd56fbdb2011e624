//! Arithmetic on the elements of ops that have no body. `None` stands for poison.

use hir_core::attr::Number;
use hir_core::number::{Float, FloatOp, FloatType};
use hir_interpreter::{Datum, Halt, Outcome, Shaped};

pub(super) type Element = Option<Float>;

/// Returns the format of the elements of `shaped`. Halts unless it is one that `f64` can hold.
pub(super) fn format_of(shaped: &Shaped) -> Outcome<FloatType> {
    match shaped.element().as_float() {
        Some(format) if format.width() <= 64 => Ok(format),
        _ => Err(Halt::unsupported(
            "this op is run only on floats of up to 64 bits",
        )),
    }
}

pub(super) fn load(shaped: &Shaped, indices: &[i64]) -> Outcome<Element> {
    Ok(match shaped.load(indices)? {
        Datum::Number(Number::Float(float)) => Some(float),
        _ => None,
    })
}

pub(super) fn store(shaped: &mut Shaped, indices: &[i64], element: Element) -> Outcome {
    shaped.store(indices, element.map_or(Datum::Poison, Datum::from))
}

pub(super) fn apply(op: FloatOp, left: Element, right: Element) -> Element {
    Some(op.apply(left?, right?))
}

/// Adds `terms` to zero, in order.
pub(super) fn sum(format: FloatType, terms: impl Iterator<Item = Element>) -> Element {
    let zero = Some(Float::from_f64(format, 0.0));
    terms.fold(zero, |sum, term| apply(FloatOp::Add, sum, term))
}
