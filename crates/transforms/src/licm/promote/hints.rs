//! The hints of a memory access, which promotion must preserve on the accesses that it builds.

use hir_analysis::Accessor;
use hir_core::affine::AffineMap;
use hir_core::{Attr, Ir, Name, Op};

/// Returns everything that `op` specifies beside its address: its alignment, whether it is
/// `nontemporal`, and any attributes.
pub(super) fn hints(ir: &Ir, access: Accessor) -> Vec<(Name, Attr)> {
    let op = access
        .subset(ir)
        .map_or(*access, |subset| subset.container.op);
    let schema = op.schema(ir);
    let mut hints = op.attributes(ir).to_vec();
    let properties = schema.properties.iter().zip(op.stored_properties(ir));
    for (position, (property, &value)) in properties.enumerate() {
        let Some(value) = value else { continue };
        // An affine map and the sizes of the operand segments describe the address.
        let is_address = value.to::<AffineMap<'_>>().is_some()
            || schema.segments.map(usize::from) == Some(position);
        if !is_address {
            hints.push((property.name.into(), value));
        }
    }
    hints
}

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
        for (name, value) in hints(ir, original) {
            new.set_attribute(ir, &name.text(), Some(value));
        }
    }
    new.set_location(ir, original.location(ir));
}
