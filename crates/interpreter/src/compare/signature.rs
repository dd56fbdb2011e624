//! Changes of signature that the value mappings explain.
//!
//! Inputs are always made up in the first version's types, and are lowered for the second version.
//! What the first version gives out is lowered before it is observed. So both runs start from the
//! same input, and are compared in the second version's types.

use std::rc::Rc;

use hir_core::types::Signature;
use hir_core::{HandleMap, Name, Type};

use crate::lowering::Lowering;
use crate::mapping::Mappings;
use crate::{Data, Machine, Outcome};

/// How the signature of one function has been lowered.
pub(super) struct SignatureChange {
    inputs: Lowering,
    results: Lowering,
}

impl SignatureChange {
    /// Finds how `old` has become `new`, if the mappings explain that.
    pub(super) fn find(
        mappings: &Mappings,
        old: Signature<'_>,
        new: Signature<'_>,
    ) -> Option<Self> {
        Some(Self {
            inputs: Lowering::find(mappings, old.inputs, new.inputs)?,
            results: Lowering::find(mappings, old.results, new.results)?,
        })
    }
}

/// One of the two versions of a program.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Before,
    After,
}

/// One half of a signature.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Arguments,
    Results,
}

/// Converts the data that pass between the checker and one version of a program.
#[derive(Clone)]
pub(super) struct Boundary {
    pub side: Side,
    /// The functions whose signatures have changed.
    pub changes: Rc<HandleMap<Name, SignatureChange>>,
}

impl Boundary {
    /// Lowers the `data` in one `part` of a call of `name`, if this version is `side`.
    pub(super) fn lower(
        &self,
        machine: &Machine<'_>,
        name: Name,
        part: Part,
        side: Side,
        data: Data,
    ) -> Outcome<Data> {
        if self.side != side {
            return Ok(data);
        }
        let Some(change) = self.changes.get(&name) else {
            return Ok(data);
        };
        let lowering = match part {
            Part::Arguments => &change.inputs,
            Part::Results => &change.results,
        };
        lowering.lower(&machine.program.mappings, &data)
    }

    /// Returns the result types that `name` has in the first version, if its signature has changed.
    pub(super) fn old_result_types(&self, name: Name) -> Option<&[Type]> {
        Some(&self.changes.get(&name)?.results.sources)
    }
}
