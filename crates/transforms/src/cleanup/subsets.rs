//! Rewrites of the ops that read or replace a subset.

use hir_analysis::{Accessor, Aliases, Interval, Ranges};
use hir_core::interfaces::{Size, Subset, SubsetAccess, SubsetAxis};
use hir_core::{Builder, Ir, Value};

/// The most writes to other subsets that a read looks back past.
const MOST_WRITES: usize = 16;

/// Simplifies `op`, and returns whether anything has changed.
pub(super) fn simplify(ir: &mut Ir, op: SubsetAccess) -> bool {
    // The accessor of a wrapped op is its wrapper, and the two are simplified as one.
    let Some(access) = Accessor::of(ir, *op).filter(|access| **access == *op) else {
        return false;
    };
    let Some(subset) = op.subset(ir) else {
        return false;
    };
    if drop_needless_clipping(ir, op, &subset) {
        return true;
    }

    // Outside an entry block or in a graph region, a chain of writes may be a cycle.
    let is_ordered = |input: Value| !input.comes_too_late_for(ir, *op);
    if access.is_in_memory(ir) || !op.inputs(ir).all(|input| is_ordered(input.get(ir))) {
        false
    } else if access.is_store(ir) {
        drop_write_back(ir, access) || bypass_overwritten(ir, access, &subset)
    } else {
        forward_write(ir, access)
    }
}

/// Returns the accessor whose result is `value`.
fn defining_accessor(ir: &Ir, value: Value) -> Option<Accessor> {
    Accessor::of(ir, value.defining_op(ir)?).filter(|access| !access.is_in_memory(ir))
}

/// Returns the write that gave `version` its content in the cell of `access`, if that is known.
fn last_write(ir: &Ir, mut version: Value, access: Accessor) -> Option<Accessor> {
    let mut aliases = Aliases::new(None);
    for _ in 0..MOST_WRITES {
        let write = defining_accessor(ir, version).filter(|write| write.is_store(ir))?;
        if aliases.must_alias(ir, write, access) {
            return Some(write);
        }
        if !aliases.are_disjoint(ir, write, access) {
            return None;
        }
        version = write.container(ir);
    }
    None
}

/// Replaces a read of what was just written with the written value.
///
/// A read that only skipped some writes would keep an old version alive, which costs a copy when it
/// is bufferized. So nothing changes unless the write is found.
fn forward_write(ir: &mut Ir, read: Accessor) -> bool {
    let Some(write) = last_write(ir, read.container(ir), read) else {
        return false;
    };
    let written = write.content(ir);
    if written.comes_too_late_for(ir, *read) {
        return false;
    }
    let value = read.build_read_back(&mut Builder::before(ir, *read), written);
    read.replace_with(ir, &[value]);
    true
}

/// Erases a write of what was read from the same subset of the same value.
fn drop_write_back(ir: &mut Ir, write: Accessor) -> bool {
    let container = write.container(ir);
    let is_write_back = defining_accessor(ir, write.content(ir)).is_some_and(|read| {
        !read.is_store(ir)
            && read.container(ir) == container
            && Aliases::new(None).must_alias(ir, read, write)
    });
    if is_write_back {
        write.replace_with(ir, &[container]);
    }
    is_write_back
}

/// Makes `write` skip the write just before it, if that is to the same subset and has no other use.
fn bypass_overwritten(ir: &mut Ir, write: Accessor, subset: &Subset) -> bool {
    let version = write.container(ir);
    if version.only_use(ir).is_some()
        && let Some(earlier) = defining_accessor(ir, version)
        && earlier.is_store(ir)
        && !earlier.container(ir).comes_too_late_for(ir, *write)
        && Aliases::new(None).must_alias(ir, earlier, write)
    {
        let before = earlier.container(ir);
        subset.container.set(ir, before);
        return true;
    }
    false
}

/// Stops clipping each axis that is known to lie within the container.
fn drop_needless_clipping(ir: &mut Ir, op: SubsetAccess, subset: &Subset) -> bool {
    let container = subset.container.get(ir);
    let mut ranges = Ranges::default();
    let mut has_changed = false;
    for (position, axis) in subset.axes.iter().enumerate() {
        if axis.is_clipped
            && let Size::Term(extent) = container.size(ir, position)
            && let Some(extent) = extent.constant_i64(ir)
            && is_within(ir, axis, extent, &mut ranges)
        {
            has_changed |= op.assume_in_bounds(ir, position);
        }
    }
    has_changed
}

/// Whether every index of `axis` is sure to be less than `extent`.
fn is_within(ir: &Ir, axis: &SubsetAxis, extent: i64, ranges: &mut Ranges) -> bool {
    let Some(span) = axis.span(ir) else {
        return false;
    };
    let offset = ranges.as_wrapping_sum(ir, axis.offset);
    let valid = Interval::new(0, i128::from(extent) - i128::from(span));
    span <= extent && ranges.always(ir, |ranges| ranges.proves_within(ir, &offset, valid))
}
