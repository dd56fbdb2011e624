//! The hints of a memory access, which promotion must preserve on the accesses that it builds.

use hir_analysis::Accessor;
use hir_core::{Ir, Op};

/// Returns the alignment that a load or a store of an element promises.
pub(super) fn alignment(ir: &Ir, access: Accessor) -> Option<u64> {
    match access {
        Accessor::Element(op) => op.alignment(ir),
        Accessor::Subset(_) => None,
    }
}

/// Gives `new` the hints and the location of `original`, which it replaces.
pub(super) fn copy_hints_and_location(ir: &mut Ir, new: Op, original: Accessor) {
    // An access to a subset is built as a copy, hints included.
    if let Accessor::Element(_) = original {
        for (name, value) in original.hints(ir) {
            new.set_attribute(ir, &name.text(), Some(value));
        }
    }
    new.set_location(ir, original.location(ir));
}
