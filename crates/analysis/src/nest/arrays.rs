//! Reads the accesses of a nest as references to arrays, and finds which arrays may overlap.

use hir_core::builders::AddressOps;
use hir_core::interfaces::{EffectKind, MemoryAccess};
use hir_core::{Attr, Ir, Op, Value};

use super::lift::{CannotLift, Lifter, MOST_ARRAYS};
use super::linearize::Subscripts;
use super::{Action, Array, Instruction, Node, Operand, Reference};
use crate::address::are_one_global;
use crate::{Accessor, Aliases, MemoryReference, Place};

impl Lifter<'_, '_> {
    /// Replaces the indices of a load or a store with sums. If all its subscripts are known, makes the
    /// instruction an [`Action::Load`] or an [`Action::Store`].
    pub(super) fn refine_access(
        &mut self,
        ir: &Ir,
        op: MemoryAccess,
        instruction: &mut Instruction,
    ) {
        let access = op.access(ir);
        let reference = &instruction.references[0];
        for subscript in reference.subscripts.iter().flatten() {
            self.demand(subscript);
        }
        let array_type = self.nest.arrays[reference.array.0].ty(ir);
        let Some(shape) = array_type.as_reference().and_then(|array| array.shape) else {
            return;
        };
        for (input, value) in instruction.inputs.iter_mut().zip(op.operands(ir)) {
            if matches!(input, Operand::Variable(_))
                && access.operands.clone().any(|index| index == value)
                && let Some(sum) = self.exact_sum(ir, value)
            {
                *input = Operand::Index(sum, value.ty(ir));
            }
        }

        let known_count = reference.subscripts.iter().flatten().count();
        if known_count != shape.len() || has_hints(ir, op) {
            return;
        }
        let Some(stored) = access.stored else {
            instruction.action = Action::Load(*op);
            return;
        };
        let mut positions = op
            .operands(ir)
            .enumerate()
            .filter(|&(_, value)| value == stored);
        if let (Some((value, _)), None) = (positions.next(), positions.next()) {
            instruction.action = Action::Store { op: *op, value };
        }
    }

    pub(super) fn lift_reference(
        &mut self,
        ir: &Ir,
        reference: &MemoryReference,
    ) -> Result<Reference, CannotLift> {
        let unknown = CannotLift::UnknownMemory(reference.op);
        let (memref, indices) = match reference.place {
            Place::Cell(Accessor::Element(op)) => {
                let access = op.access(ir);
                (access.memref, Some(self.indices(ir, &access)))
            }
            Place::Cell(subset) => (subset.container(ir), None),
            Place::Whole(memref) => (memref, None),
            _ => return Err(unknown),
        };
        let (memref, subscripts) = self.through_views(ir, memref, indices);
        if !matches!(reference.kind, EffectKind::Read | EffectKind::Write)
            || !self.is_outer(ir, memref)
        {
            return Err(unknown);
        }
        Ok(Reference {
            op: reference.op,
            array: self.array(ir, memref)?,
            subscripts: subscripts.unwrap_or_else(Subscripts::new),
            is_write: reference.is_write(),
        })
    }

    fn array(&mut self, ir: &Ir, memref: Value) -> Result<Array, CannotLift> {
        let arrays = &mut self.nest.arrays;
        let is_same = |&known: &Value| known == memref || are_one_global(ir, known, memref);
        if let Some(position) = arrays.iter().position(is_same) {
            return Ok(Array(position));
        }
        if arrays.len() == MOST_ARRAYS {
            return Err(CannotLift::TooLarge);
        }
        arrays.push(memref);
        Ok(Array(arrays.len() - 1))
    }

    /// Sorts the pairs of arrays that may share memory into those that can be tested and the rest.
    pub(super) fn classify_pairs(&mut self, ir: &Ir) {
        let nest = &mut self.nest;
        let mut is_written = vec![false; nest.arrays.len()];
        for reference in
            Node::instructions(&nest.body).flat_map(|instruction| &instruction.references)
        {
            is_written[reference.array.0] |= reference.is_write;
        }
        let measurers: Vec<_> = nest
            .arrays
            .iter()
            .map(|&memref| measurer(ir, memref, nest.roots[0], self.aliases))
            .collect();

        for second in 0..nest.arrays.len() {
            for first in 0..second {
                let places = [first, second].map(|array| Place::Whole(nest.arrays[array]));
                if !(is_written[first] || is_written[second])
                    || !self.aliases.may_share_memory(ir, places[0], places[1])
                {
                    continue;
                }
                let pair = [Array(first), Array(second)];
                if measurers[first].is_some() && measurers[first] == measurers[second] {
                    nest.assumed_apart.push(pair);
                } else {
                    nest.may_overlap.push(pair);
                }
            }
        }
    }
}

/// Returns the dialect that can compute the addresses of `memref` just before `place`.
fn measurer(ir: &Ir, memref: Value, place: Op, aliases: &Aliases<'_>) -> Option<&'static str> {
    let ty = memref.ty(ir);
    let ops = ir.context().builder::<AddressOps>(ty, None)?;
    if !(ops.is_measurable)(ty, ir.index_width()) || aliases.may_be_poison_before(ir, memref, place)
    {
        return None;
    }
    ir.context().provider::<AddressOps>(ty)
}

/// Whether `op` says more than which cell it accesses, so that no other access can stand for it.
fn has_hints(ir: &Ir, op: MemoryAccess) -> bool {
    let is_off = |value: Attr| value.to::<bool>() == Some(false);
    let hints = Accessor::Element(op).hints(ir);
    !hints.into_iter().all(|(_, value)| is_off(value))
}
