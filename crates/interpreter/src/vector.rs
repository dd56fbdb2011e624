//! The shapes that vectors have at run time, where a scalable dimension has a fixed scale.

use std::rc::Rc;

use hir_core::{Type, TypeKind, Value};

use crate::frame::misused;
use crate::{Datum, Frame, Halt, Machine, Outcome, Sizes};

/// The factor by which a scalable dimension is larger than its type says.
const SCALE: i64 = 2;

/// The most lanes that a vector may have.
const MOST_LANES: u64 = 1 << 16;

/// Returns the number of lanes of a vector type, or `None` if `ty` is not a vector of numbers or is
/// too large to run.
pub(crate) fn lane_count(ty: Type) -> Option<usize> {
    let TypeKind::Vector {
        scalable, element, ..
    } = ty.kind()
    else {
        return None;
    };
    let mut count = ty.element_count()?;
    for _ in scalable.iter().filter(|&&is_scalable| is_scalable) {
        count = count.saturating_mul(SCALE as u64);
    }
    if !element.is_number() || count > MOST_LANES {
        return None;
    }
    Some(count as usize)
}

/// Returns the number of lanes in the innermost dimension of a vector type that can be run.
pub(crate) fn row_length(ty: Type) -> usize {
    match ty.kind() {
        TypeKind::Vector {
            shape: [.., size],
            scalable: [.., is_scalable],
            ..
        } => (size * if *is_scalable { SCALE } else { 1 }) as usize,
        _ => 1,
    }
}

impl Machine<'_> {
    /// Returns the factor by which a scalable dimension is larger than its type says, which is 2.
    pub fn vector_scale(&self) -> i64 {
        SCALE
    }

    /// Returns the number of lanes that a vector of type `ty` has in this run, or `None` if `ty` is
    /// not a vector that can be run.
    pub fn lane_count(&self, ty: Type) -> Option<usize> {
        lane_count(ty)
    }

    /// Returns the sizes that a vector of type `ty` has in this run.
    ///
    /// # Errors
    ///
    /// Halts if `ty` is not a vector of numbers, or is too large to run.
    pub fn vector_shape(&self, ty: Type) -> Outcome<Sizes> {
        match ty.kind() {
            TypeKind::Vector {
                shape, scalable, ..
            } if lane_count(ty).is_some() => {
                let mut sizes = Sizes::from_slice(shape);
                for (size, &is_scalable) in sizes.iter_mut().zip(scalable) {
                    if is_scalable {
                        *size *= SCALE;
                    }
                }
                Ok(sizes)
            }
            _ => Err(Halt::unsupported(format_args!("values of type {ty}"))),
        }
    }
}

impl Frame<'_, '_> {
    /// Returns the lanes of the vector that `value` holds, in row-major order. A vector that is
    /// poison is poison in every lane.
    ///
    /// # Errors
    ///
    /// Halts if the value is not a vector.
    pub fn vector(&self, value: Value) -> Outcome<Rc<[Datum]>> {
        let datum = self.get(value);
        if let Datum::Vector(lanes) = datum {
            return Ok(Rc::clone(lanes));
        }
        match (datum, lane_count(value.ty(self.function.ir))) {
            (Datum::Poison, Some(count)) => Ok(vec![Datum::Poison; count].into()),
            _ => Err(misused(datum)),
        }
    }
}
