//! Builds ops that compute the *extent* of a memref: the range of addresses that it can reach.
//!
//! Loop versioning compares extents at run time, to test whether two memrefs overlap.

use std::ops::Range;

use hir_core::builders::{AddressOps, Extent};
use hir_core::prelude::*;
use hir_core::shape::shape;
use hir_core::types::DYNAMIC;
use hir_core::{Arithmetic, IndexWidth};

use crate::shape::memref_type;
use crate::{Dim, ExtractAlignedPointerAsIndex, ExtractStridedMetadata};

pub(crate) const ADDRESS_OPS: AddressOps = AddressOps {
    is_measurable,
    extent,
};

/// Whether [`extent`] works for memrefs of type `ty`.
fn is_measurable(ty: Type, index_width: IndexWidth) -> bool {
    let Some(memref) = ty.as_memref() else {
        return false;
    };
    // Addresses in other memory spaces cannot be compared.
    let is_comparable = memref.space.is_none();
    // The size of any other element depends on the target.
    let has_plain_element = memref.element.is_number() && memref.element.width() <= Some(64);
    // The extent of indices of unknown width can be overestimated only from a known start.
    let has_known_start =
        memref.element != Type::INDEX || index_width.is_known() || memref.has_identity_layout();
    is_comparable && memref.strides().is_some() && has_plain_element && has_known_start
}

/// Builds the address of the first byte that `memref` can reach, and the address past the last.
fn extent(build: &mut Arithmetic<'_>, memref: Value) -> Extent {
    let ty = memref_type(build, memref);
    let fewest_bits = ty
        .element
        .width_given(build.index_width().least())
        .unwrap_or(8);
    let element_bytes = Term::index(fewest_bits.div_ceil(8).next_power_of_two().into());
    let elements = if ty.has_identity_layout() {
        contiguous_elements(build, memref)
    } else {
        strided_elements(build, memref)
    };

    let pointer = ExtractAlignedPointerAsIndex::build(build.builder(), memref).address(build);
    let mut address_of = |element: Term| {
        let offset = build.binary(IntOp::Mul, element, element_bytes);
        build.binary(IntOp::Add, pointer, offset)
    };
    let start = address_of(elements.start);
    let end = address_of(elements.end);
    if ty.element != Type::INDEX || build.index_width().is_known() {
        return Extent { start, end };
    }

    // An index of unknown width may take twice as many bytes. The doubled extent saturates at the
    // end of the address space.
    let length = build.binary(IntOp::Sub, end, start);
    let wide_end = build.binary(IntOp::Add, end, length);
    let wraps = build.compare(Predicate::Ult, wide_end, end);
    let end = build.select(wraps, Term::index(-1), wide_end);
    Extent { start, end }
}

/// Builds the range of element offsets that a memref with the identity layout covers.
fn contiguous_elements(build: &mut Arithmetic<'_>, memref: Value) -> Range<Term> {
    let mut count = Term::index(1);
    for (dimension, &size) in (0..).zip(shape(build, memref)) {
        let size = if size == DYNAMIC {
            let dimension = build.value(Term::index(dimension));
            let query = Dim::build(build.builder(), memref, dimension);
            query.size(build).into()
        } else {
            Term::index(size)
        };
        count = build.binary(IntOp::Mul, count, size);
    }
    Term::index(0)..count
}

/// Builds the range of element offsets that a strided memref covers.
fn strided_elements(build: &mut Arithmetic<'_>, memref: Value) -> Range<Term> {
    let index_types = vec![Type::INDEX; shape(build, memref).len()];
    let metadata =
        ExtractStridedMetadata::build(build.builder(), memref, &index_types, &index_types);
    let offset = metadata.offset(build);
    let dimensions: Vec<_> = metadata.sizes(build).zip(metadata.strides(build)).collect();

    let mut start = Term::from(offset);
    let mut end = build.binary(IntOp::Add, offset, Term::index(1));
    for (size, stride) in dimensions {
        let last_index = build.binary(IntOp::Sub, size, Term::index(1));
        let reach = build.binary(IntOp::Mul, last_index, stride);

        // A negative stride extends the range downwards, and a positive one upwards.
        let downwards = build.binary(IntOp::Min(Sign::Signed), reach, Term::index(0));
        start = build.binary(IntOp::Add, start, downwards);
        let upwards = build.binary(IntOp::Max(Sign::Signed), reach, Term::index(0));
        end = build.binary(IntOp::Add, end, upwards);
    }
    start..end
}
