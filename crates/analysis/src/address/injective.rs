//! Whether different indices name different elements. A layout or a view may map several indices
//! to one element, and comparing indices then shows nothing.

use hir_core::interfaces::{Subset, ViewKind, WindowAxis};
use hir_core::{Ir, SmallVec, Type, Value};

use crate::origin::{VIEW_LIMIT, as_view};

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
pub(crate) fn is_injective(ty: Type) -> bool {
    is_injective_within(ty, ty.as_reference().and_then(|memref| memref.shape))
}

/// Like [`is_injective`], for the indices in any box with these `sizes`.
fn is_injective_within(ty: Type, sizes: Option<&[i64]>) -> bool {
    let Some(memref) = ty.as_reference() else {
        return false;
    };
    if memref.layout.is_none() {
        return true;
    }
    let (Some(layout), Some(sizes)) = (memref.strides(), sizes) else {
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

/// Whether `memref` is injective by its type, or is a window into a memref that is.
fn is_injective_view(ir: &Ir, mut memref: Value) -> bool {
    let advances = |axis: &WindowAxis| {
        axis.dimension.is_none()
            || axis
                .stride
                .constant_i64(ir)
                .is_some_and(|stride| stride != 0)
    };
    for _ in 0..VIEW_LIMIT {
        let ty = memref.ty(ir);
        if ty.shape().is_some() && is_injective(ty) {
            return true;
        }
        memref = match as_view(ir, memref) {
            Some((source, ViewKind::Same | ViewKind::Distinct)) => source,
            Some((source, ViewKind::Window(window))) if window.iter().all(advances) => source,
            _ => return false,
        };
    }
    false
}

/// Whether different indices in the box of `subset` are sure to name different elements.
pub(crate) fn has_distinct_elements(ir: &Ir, subset: &Subset) -> bool {
    if subset.axes.iter().any(|axis| axis.may_repeat(ir)) {
        return false;
    }
    let container = subset.container.get(ir);
    if container.ty(ir).as_reference().is_none() {
        return true;
    }
    let spans: Option<SmallVec<[i64; 4]>> = subset.axes.iter().map(|axis| axis.span(ir)).collect();
    is_injective_within(container.ty(ir), spans.as_deref()) || is_injective_view(ir, container)
}
