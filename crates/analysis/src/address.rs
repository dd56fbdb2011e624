//! Compares the elements that two accesses reach, by their indices as linear sums.

use hir_core::interfaces::{Access, MemoryAccess, ViewKind, WindowAxis};
use hir_core::{Ir, SmallVec, Type, Value};

use crate::origin::{VIEW_LIMIT, as_view};
use crate::{Aliases, Linear, Object, Place};

/// Each index of an element as a modular sum, or `None` where the index is not linear.
type Subscripts = SmallVec<[Option<Linear>; 2]>;

impl Aliases<'_> {
    /// Returns the indices of `access` into its own memref.
    pub(crate) fn subscripts(&mut self, ir: &Ir, access: &Access<'_>) -> Subscripts {
        let Some(map) = access.map else {
            let indices = access.operands.clone();
            return indices
                .map(|index| Some(self.ranges.as_wrapping_sum(ir, index)))
                .collect();
        };
        let mut input = |position| {
            self.ranges
                .as_wrapping_sum(ir, access.operands.at(position))
        };
        map.results
            .iter()
            .map(|&result| Linear::of_affine(map, result, &mut input))
            .collect()
    }

    /// Translates the indices of `access` through views as far as possible. Returns the memref that
    /// is reached, and each index into it as a modular sum.
    pub fn address(
        &mut self,
        ir: &Ir,
        access: &Access<'_>,
    ) -> (Value, SmallVec<[Option<Linear>; 2]>) {
        let mut memref = access.memref;
        let mut indices = self.subscripts(ir, access);
        for _ in 0..VIEW_LIMIT {
            let Some((source, kind)) = as_view(ir, memref) else {
                break;
            };
            match kind {
                ViewKind::Same | ViewKind::Distinct
                    if source
                        .ty(ir)
                        .as_reference()
                        .and_then(|source| source.shape)
                        .is_some_and(|shape| shape.len() == indices.len()) => {}
                ViewKind::Window(window) => {
                    indices = window
                        .into_iter()
                        .map(|axis| self.index_in_source(ir, axis, &indices))
                        .collect();
                }
                _ => break,
            }
            memref = source;
        }
        (memref, indices)
    }

    /// Returns the index along `axis` of the source, for the element of a window at `indices`.
    fn index_in_source(
        &mut self,
        ir: &Ir,
        axis: WindowAxis,
        indices: &Subscripts,
    ) -> Option<Linear> {
        let offset = self.ranges.as_wrapping_sum(ir, axis.offset);
        let Some(position) = axis.dimension else {
            return Some(offset);
        };
        offset.plus(axis.stride.constant_i64(ir)?, indices[position].as_ref()?)
    }

    /// Whether two places are cells of one memref, at indices that are sure to differ.
    pub(crate) fn have_different_indices(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        let (Place::Cell(first), Place::Cell(second)) = (first, second) else {
            return false;
        };
        let (first_memref, first_indices) = self.address(ir, &first.access(ir));
        let (second_memref, second_indices) = self.address(ir, &second.access(ir));
        let differs = |pair: (&Option<Linear>, &Option<Linear>)| {
            let (Some(first), Some(second)) = pair else {
                return false;
            };
            self.ranges
                .always(ir, |ranges| ranges.proves_different(ir, first, second))
        };
        (first_memref == second_memref || are_one_global(ir, first_memref, second_memref))
            && is_injective(first_memref.ty(ir))
            && first_indices.iter().zip(&second_indices).any(differs)
    }

    /// Whether two accesses are sure to reach the same element, as the same type.
    pub fn must_alias(&mut self, ir: &Ir, first: MemoryAccess, second: MemoryAccess) -> bool {
        let first = first.access(ir);
        let second = second.access(ir);
        if first.is_same_place(&second) {
            return true;
        }
        if self.object(ir, Place::Whole(first.memref))
            != self.object(ir, Place::Whole(second.memref))
        {
            return false;
        }
        let (first_memref, first_indices) = self.address(ir, &first);
        let (second_memref, second_indices) = self.address(ir, &second);
        (first_memref == second_memref || are_whole_and_alike(ir, first_memref, second_memref))
            && first_indices == second_indices
            && first_indices.iter().all(Option::is_some)
    }
}

/// Whether two memrefs have one type, and neither is a view.
fn are_whole_and_alike(ir: &Ir, first: Value, second: Value) -> bool {
    first.ty(ir) == second.ty(ir) && as_view(ir, first).is_none() && as_view(ir, second).is_none()
}

/// Whether two memrefs are each the whole of the same global, with the same type.
fn are_one_global(ir: &Ir, first: Value, second: Value) -> bool {
    if !are_whole_and_alike(ir, first, second) {
        return false;
    }
    let object = Object::of(ir, first);
    matches!(object, Object::Global(_)) && object == Object::of(ir, second)
}

/// One dimension of a strided layout. Dimensions are ordered by their strides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct StridedDimension {
    stride: i64,
    size: i64,
}

impl StridedDimension {
    /// Whether all of this dimension fits into one step of `outer`.
    fn nests_in(self, outer: Self) -> bool {
        self.size >= 0
            && self
                .stride
                .checked_mul(self.size)
                .is_some_and(|span| span <= outer.stride)
    }
}

/// Whether different indices into a memref of type `ty` are sure to name different elements.
fn is_injective(ty: Type) -> bool {
    let Some(memref) = ty.as_reference() else {
        return false;
    };
    if memref.layout.is_none() {
        return true;
    }
    let (Some(layout), Some(sizes)) = (memref.strides(), memref.shape) else {
        return false;
    };
    let mut dimensions: SmallVec<[StridedDimension; 4]> = std::iter::zip(layout.strides, sizes)
        .map(|(stride, &size)| StridedDimension { stride, size })
        .filter(|dimension| dimension.size != 1)
        .collect();
    dimensions.sort_unstable();
    dimensions
        .first()
        .is_none_or(|innermost| innermost.stride > 0)
        && dimensions.windows(2).all(|pair| pair[0].nests_in(pair[1]))
}
