//! Finds the buffers that are only a few variables: every access names a known element.

use std::collections::BTreeMap;

use hir_core::interfaces::{Access, EffectKind, MemoryAccess};
use hir_core::traits::Terminator;
use hir_core::{Ir, Op, Type, Value};

use crate::Linear;

/// A buffer that is used only by loads and stores of known elements, and by the ops that free it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cells {
    /// The op that allocates the buffer, which is its only result.
    pub allocation: Op,
    /// The type of an element.
    pub element: Type,
    /// The accesses to each element that has any, in the order of the elements.
    pub accesses: Vec<Vec<MemoryAccess>>,
    /// The ops that free the buffer.
    pub frees: Vec<Op>,
}

/// Whether `op` has no regions, and its only effect is one of `kind` on `buffer`.
pub fn has_only_effect(ir: &Ir, op: Op, kind: EffectKind, buffer: Value) -> bool {
    !op.has_regions(ir)
        && op.own_effects(ir).is_some_and(|effects| {
            matches!(effects[..], [only] if only.kind == kind && only.target == Some(buffer))
        })
}

/// Returns the only result of `op`, if `op` does nothing but allocate that buffer.
pub fn allocated_buffer(ir: &Ir, op: Op) -> Option<Value> {
    if op.results(ir).len() != 1 || op.result(ir, 0).ty(ir).is_number() {
        return None;
    }
    let buffer = op.result(ir, 0);
    let is_allocated = buffer.ty(ir).as_reference().is_some()
        && has_only_effect(ir, op, EffectKind::Allocate, buffer);
    is_allocated.then_some(buffer)
}

/// Returns the index of `access` along `dimension`, if that is a constant.
fn constant_index(ir: &Ir, access: &Access<'_>, dimension: usize) -> Option<i64> {
    let Some(map) = access.map else {
        return access.operands.get(dimension)?.constant_i64(ir);
    };
    let mut input = |position| {
        let operand = access.operands.at(position);
        operand
            .constant_i64(ir)
            .map_or_else(|| Linear::value(operand), Linear::constant)
    };
    Linear::of_affine(map, *map.results.get(dimension)?, &mut input)?.as_constant()
}

/// Returns the row-major position of the element that `access` reaches, if that is known and
/// within `shape`.
fn position(ir: &Ir, access: &Access<'_>, shape: &[i64]) -> Option<i64> {
    let mut position = 0i64;
    // The only defined index along a dimension of one element is 0.
    for (dimension, &size) in shape.iter().enumerate().filter(|&(_, &size)| size != 1) {
        let index = constant_index(ir, access, dimension)?;
        if !(0..size).contains(&index) {
            return None;
        }
        position = position.checked_mul(size)?.checked_add(index)?;
    }
    Some(position)
}

impl Cells {
    /// Returns the cells of the buffer that `op` allocates, if it has at most `most_elements`.
    pub fn of(ir: &Ir, op: Op, most_elements: u64) -> Option<Self> {
        let buffer = allocated_buffer(ir, op)?;
        let ty = buffer.ty(ir);
        let reference = ty.as_reference()?;
        let shape = reference.shape?;
        let count = shape.iter().try_fold(1u64, |count, &size| {
            count.checked_mul(u64::try_from(size).ok()?)
        })?;
        if count > most_elements || !crate::address::is_injective(ty) {
            return None;
        }

        let mut accesses = BTreeMap::<i64, Vec<MemoryAccess>>::new();
        let mut frees = Vec::new();
        for user in buffer.users(ir) {
            if let Some(op) = user.interface::<MemoryAccess>(ir) {
                let access = op.access(ir);
                let content = access.stored.unwrap_or_else(|| op.result(ir, 0));
                if access.memref != buffer
                    || content == buffer
                    || content.ty(ir) != reference.element
                {
                    return None;
                }
                let cell = accesses.entry(position(ir, &access, shape)?);
                cell.or_default().push(op);
            } else if has_only_effect(ir, user, EffectKind::Free, buffer)
                && user.operands(ir).len() == 1
                && user.results(ir).is_empty()
                && !user.has::<Terminator>(ir)
            {
                frees.push(user);
            } else {
                return None;
            }
        }
        Some(Self {
            allocation: op,
            element: reference.element,
            accesses: accesses.into_values().collect(),
            frees,
        })
    }
}
