//! Compares the cells that two accesses reach, by their indices as linear sums.

mod injective;

use hir_core::interfaces::{Access, MemoryAccess, SubsetAxis, ViewKind, WindowAxis};
use hir_core::{Ir, SmallVec, Value};

pub(crate) use self::injective::{has_distinct_elements, is_injective};
use crate::origin::{VIEW_LIMIT, as_view};
use crate::{Accessor, Aliases, Interval, Linear, Object, Place, RangesAt};

/// Each index of an element as a modular sum, or `None` where the index is not linear.
type Subscripts = SmallVec<[Option<Linear>; 2]>;

/// The first and the last element of a cell, which are the same unless the cell is a subset.
struct Corners {
    /// The container of the cell, with views undone as far as possible.
    container: Value,
    first: Subscripts,
    last: Option<Subscripts>,
}

impl Corners {
    fn last(&self) -> &Subscripts {
        self.last.as_ref().unwrap_or(&self.first)
    }

    /// Whether some dimension is sure to keep two cells of one container apart.
    fn are_apart(&self, ir: &Ir, other: &Self, ranges: &mut RangesAt) -> bool {
        (0..self.first.len().min(other.first.len())).any(|dimension| {
            let (Some(first), Some(last), Some(other_first), Some(other_last)) = (
                &self.first[dimension],
                &self.last()[dimension],
                &other.first[dimension],
                &other.last()[dimension],
            ) else {
                return false;
            };
            if first == last && other_first == other_last {
                return ranges.proves_different(ir, first, other_first);
            }
            is_below(ir, last, other_first, ranges) || is_below(ir, other_last, first, ranges)
        })
    }
}

/// Whether the index `low` is sure to be less than the index `high`. Two valid indices differ by
/// less than the greatest `index`, so a modular difference in that range is the true one.
fn is_below(ir: &Ir, low: &Linear, high: &Linear, ranges: &mut RangesAt) -> bool {
    let greatest = (1i128 << (ranges.index_bits() - 1)) - 1;
    high.clone()
        .plus(-1, low)
        .is_some_and(|distance| ranges.proves_within(ir, &distance, Interval::new(1, greatest)))
}

/// Whether each step along `axis` of a window goes forwards in the window's source.
fn is_ascending(ir: &Ir, axis: &WindowAxis) -> bool {
    axis.dimension.is_none() || axis.stride.constant_i64(ir) > Some(0)
}

/// Whether `memref` is known to have `rank` dimensions.
fn has_rank(ir: &Ir, memref: Value, rank: usize) -> bool {
    let shape = memref.ty(ir).as_reference().and_then(|memref| memref.shape);
    shape.is_some_and(|shape| shape.len() == rank)
}

impl Aliases<'_> {
    /// Returns the indices of `access` into its own memref.
    pub(crate) fn subscripts(&mut self, ir: &Ir, access: &Access<'_>) -> Subscripts {
        let Some(map) = access.map else {
            let mut indices = Subscripts::new();
            for index in access.operands.clone() {
                indices.push(Some(self.ranges.as_wrapping_sum(ir, index)));
            }
            return indices;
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
        let indices = self.subscripts(ir, access);
        self.through_views(ir, access.memref, indices, |_| true)
    }

    /// Translates `indices` into `memref` through its views, as long as `may_pass` accepts each
    /// axis of a window. Returns the memref that is reached, and the indices into it.
    fn through_views(
        &mut self,
        ir: &Ir,
        mut memref: Value,
        mut indices: Subscripts,
        may_pass: impl Fn(&WindowAxis) -> bool,
    ) -> (Value, Subscripts) {
        for _ in 0..VIEW_LIMIT {
            let Some((source, kind)) = as_view(ir, memref) else {
                break;
            };
            match kind {
                ViewKind::Same | ViewKind::Distinct if has_rank(ir, source, indices.len()) => {}
                ViewKind::Window(window) if window.iter().all(&may_pass) => {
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

    /// Returns the last index of `axis`, if the axis ascends from its offset.
    fn last_index(&mut self, ir: &Ir, axis: &SubsetAxis, is_partial: bool) -> Option<Linear> {
        let stride = axis.stride.constant_i64(ir).filter(|&stride| stride > 0)?;
        // A box that may reach past its container by any amount may wrap around.
        if is_partial && axis.size.constant_i64(ir).is_none() {
            return None;
        }
        let size = self.ranges.as_wrapping_sum(ir, axis.size);
        let steps = size.plus(-1, &Linear::constant(1))?;
        self.ranges
            .as_wrapping_sum(ir, axis.offset)
            .plus(stride, &steps)
    }

    fn corners(&mut self, ir: &Ir, cell: Accessor) -> Corners {
        let subset = match cell {
            Accessor::Element(op) => {
                let (container, first) = self.address(ir, &op.access(ir));
                return Corners {
                    container,
                    first,
                    last: None,
                };
            }
            Accessor::Subset(op) => op.subset(ir).expect("an accessor has a subset"),
        };
        let mut first = Subscripts::new();
        let mut last = Subscripts::new();
        for axis in &subset.axes {
            first.push(Some(self.ranges.as_wrapping_sum(ir, axis.offset)));
            last.push(self.last_index(ir, axis, subset.is_partial()));
        }

        let container = subset.container.get(ir);
        if container.ty(ir).as_reference().is_none() {
            return Corners {
                container,
                first,
                last: Some(last),
            };
        }
        let keeps_order = |axis: &WindowAxis| is_ascending(ir, axis);
        let (memref, first) = self.through_views(ir, container, first, keeps_order);
        let (_, last) = self.through_views(ir, container, last, keeps_order);
        Corners {
            container: memref,
            first,
            last: Some(last),
        }
    }

    /// Whether two cells are sure to have no element in common, because they are in one container
    /// at different indices. Two tensors or vectors are taken to be versions of one.
    pub fn are_disjoint(&mut self, ir: &Ir, first: Accessor, second: Accessor) -> bool {
        let is_in_memory = first.is_in_memory(ir);
        let first = self.corners(ir, first);
        let second = self.corners(ir, second);
        if is_in_memory {
            let is_one_memref = first.container == second.container
                || are_one_global(ir, first.container, second.container);
            if !is_one_memref || !is_injective(first.container.ty(ir)) {
                return false;
            }
        }
        self.ranges
            .always(ir, |ranges| first.are_apart(ir, &second, ranges))
    }

    /// Whether two accesses are sure to reach the same cell, as the same type. Two tensors or
    /// vectors are taken to be versions of one.
    pub fn must_alias(
        &mut self,
        ir: &Ir,
        first: impl Into<Accessor>,
        second: impl Into<Accessor>,
    ) -> bool {
        match (first.into(), second.into()) {
            (Accessor::Element(first), Accessor::Element(second)) => {
                self.is_same_element(ir, first, second)
            }
            (first, second) => self.is_same_subset(ir, first, second),
        }
    }

    fn is_same_subset(&mut self, ir: &Ir, first: Accessor, second: Accessor) -> bool {
        let (Some(first_subset), Some(second_subset)) = (first.subset(ir), second.subset(ir))
        else {
            return false;
        };
        let mut are_equal = |first, second| {
            first == second
                || self.ranges.as_wrapping_sum(ir, first) == self.ranges.as_wrapping_sum(ir, second)
        };
        let is_same_axis = |(first, second): (&SubsetAxis, &SubsetAxis)| {
            first.is_clipped == second.is_clipped
                && are_equal(first.offset, second.offset)
                && are_equal(first.size, second.size)
                && are_equal(first.stride, second.stride)
        };
        first_subset.axes.len() == second_subset.axes.len()
            && std::iter::zip(&first_subset.axes, &second_subset.axes).all(is_same_axis)
            && first.has_same_lanes(ir, second)
    }

    fn is_same_element(&mut self, ir: &Ir, first: MemoryAccess, second: MemoryAccess) -> bool {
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
pub(crate) fn are_one_global(ir: &Ir, first: Value, second: Value) -> bool {
    if !are_whole_and_alike(ir, first, second) {
        return false;
    }
    let object = Object::of(ir, first);
    matches!(object, Object::Global(_)) && object == Object::of(ir, second)
}
