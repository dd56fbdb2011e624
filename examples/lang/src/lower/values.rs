//! What becomes of each value, so that the checker can compare a function with its lowered form.

use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_interpreter::{Datum, ValueMapping};

use crate::dialect::{Array, Felt, PRIME, Residue};

pub(super) fn register(registry: &mut Registry) {
    let felt = ValueMapping {
        types: |_| vec![Type::I64],
        lower: |_, felt| {
            let number = felt.as_own::<Residue>()?.get();
            Some(vec![Int::new(64, number.cast_signed()).into()])
        },
        raise: |_, parts| {
            let number = parts[0].to_index().ok()?.cast_unsigned();
            if number >= PRIME {
                return None;
            }
            Some(Datum::own(Residue::new(number)))
        },
    };
    let array = ValueMapping {
        types: |array| vec![Type::memref(&[DYNAMIC], array.element()), Type::I32],
        lower: |_, array| match array {
            Datum::MemRef(memref) => {
                Some(vec![array.clone(), Int::new(32, memref.sizes[0]).into()])
            }
            _ => None,
        },
        raise: |_, parts| Some(parts[0].clone()),
    };
    felt.register(registry, Felt::allows);
    array.register(registry, Array::allows);
}
