//! Folds an op on constant numbers, or on constant vectors or tensors element by element.

use smallvec::SmallVec;

use crate::attr::{DenseElements, DenseNumbers, Number};
use crate::{Attr, AttrKind, Type};

/// The most elements that are computed for one result, unless all are the same.
const MOST_ELEMENTS: u64 = 1 << 10;

/// The numbers of a constant.
enum Elements {
    Same(Number),
    Each(DenseNumbers<'static>),
}

impl Elements {
    fn of(constant: Attr) -> Option<Self> {
        if let Some(number) = constant.as_splat() {
            return Number::from_attr(number).map(Self::Same);
        }
        match constant.kind() {
            AttrKind::Dense(dense) if dense.ty().element().is_number() => {
                Some(Self::Each(dense.numbers()))
            }
            _ => None,
        }
    }

    fn get(&self, position: usize) -> Number {
        match self {
            Self::Same(number) => number.clone(),
            Self::Each(numbers) => numbers.get(position),
        }
    }
}

/// Returns the constant of type `ty` whose every element is what `compute` makes of that element of
/// each operand. Returns `None` if an operand is not known, or if `compute` fails for some element.
pub(super) fn fold_elements(
    ty: Type,
    operands: &[Option<Attr>],
    compute: impl Fn(&[Number]) -> Option<Number>,
) -> Option<Attr> {
    let operands: SmallVec<[_; 3]> = operands
        .iter()
        .map(|&known| Elements::of(known?))
        .collect::<Option<_>>()?;
    let compute_at = |position| {
        let numbers: SmallVec<[_; 3]> = operands.iter().map(|all| all.get(position)).collect();
        compute(&numbers)
    };
    if operands.iter().all(|all| matches!(all, Elements::Same(_))) {
        return Attr::splat(ty, &compute_at(0)?);
    }

    let count = ty.element_count()?;
    if count > MOST_ELEMENTS {
        return None;
    }
    let mut bytes = Vec::new();
    for position in 0..count as usize {
        compute_at(position)?.to_bits().write_bytes(&mut bytes);
    }
    Some(Attr::new(AttrKind::Dense(DenseElements::new(ty, &bytes))))
}

/// Whether `constant` is known to have only elements that pass `test`.
pub(crate) fn all_elements(constant: Attr, test: impl Fn(&Number) -> bool) -> bool {
    match Elements::of(constant) {
        Some(Elements::Same(number)) => test(&number),
        Some(Elements::Each(numbers)) => {
            let count = constant.ty().and_then(Type::element_count);
            count.is_some_and(|count| {
                count <= MOST_ELEMENTS
                    && (0..count as usize).all(|position| test(&numbers.get(position)))
            })
        }
        None => false,
    }
}
