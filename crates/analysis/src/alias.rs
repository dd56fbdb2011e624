//! Whether two places in memory may overlap.
//!
//! They may, unless one of these shows otherwise: distinct allocations or globals, `llvm.noalias`, a promise
//! of distinct objects, every call site of a private function, or indices into one memref that are sure to
//! differ. Neither a name nor an element type shows anything.

use hashbrown::HashMap;
use hir_core::affine::AffineMap;
use hir_core::interfaces::{Access, AddressOps, Function, MemoryAccess, Promise, ViewKind};
use hir_core::traits::StackAllocation;
use hir_core::{Ir, Name, Op, SmallVec, Type, Value};

use crate::escape::{self, Exposure};
use crate::origin::{Origin, VIEW_LIMIT, as_view};
use crate::{CallEffects, Interval, Linear, Object, Ranges, RangesAt, poison};

/// Some memory.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// The element that a load or a store reaches.
    Cell(MemoryAccess),
    /// Any elements of a memref.
    Whole(Value),
    /// Anywhere in the buffer that a memref points into.
    Buffer(Value),
    /// Any elements of a global.
    Global(Name),
    /// Any memory that other functions or other threads can reach.
    Anywhere,
}

impl Place {
    /// The memref through which it is reached.
    pub fn memref(self, ir: &Ir) -> Option<Value> {
        match self {
            Self::Cell(access) => Some(access.access(ir).memref),
            Self::Whole(memref) | Self::Buffer(memref) => Some(memref),
            Self::Global(_) | Self::Anywhere => None,
        }
    }
}

/// Answers questions about the memory of one arena, and remembers what it finds.
///
/// The values in two places are taken to be those of one moment: a value that both use is the same in both.
pub struct Aliases<'a> {
    /// The ranges that it uses, for whoever else needs some.
    pub ranges: Ranges,
    pub(crate) calls: Option<&'a CallEffects>,
    origins: HashMap<Value, Origin>,
    exposures: HashMap<Value, Exposure>,
    assumed: Option<Assumed>,
}

/// A test of overlap that is yet to be made.
struct Assumed {
    /// The op before which it will be.
    place: Op,
    /// The pairs that have been assumed not to overlap.
    pairs: Vec<[Value; 2]>,
    /// For each memref, the one that it lies in and that the test can measure.
    measured: HashMap<Value, Option<Value>>,
}

/// The nearest memref that `memref` lies in, and whose extent can be found just before `place`.
fn measurable(ir: &Ir, mut memref: Value, place: Op, calls: Option<&CallEffects>) -> Option<Value> {
    let address = ir.context().service::<AddressOps>()?;
    for _ in 0..VIEW_LIMIT {
        if !memref.is_defined_inside(ir, place)
            && (address.is_measurable)(memref.ty(ir), ir.index_width())
            && !poison::search(ir, memref, calls, Some(place))
        {
            return Some(memref);
        }
        memref = as_view(ir, memref)
            .filter(|(_, kind)| !matches!(kind, ViewKind::Buffer))?
            .0;
    }
    None
}

/// Whether different indices are sure to name different elements.
fn is_injective(ty: Type) -> bool {
    let Some(memref) = ty.as_memref() else {
        return false;
    };
    let spans = || {
        let mut dimensions: SmallVec<[(i64, i64); 4]> = memref
            .strides()?
            .strides
            .into_iter()
            .zip(memref.shape?.iter().copied())
            .filter(|&(_, size)| size != 1)
            .collect();
        dimensions.sort_unstable();
        let is_nested = dimensions.windows(2).all(|pair| {
            pair[0].1 >= 0
                && pair[0]
                    .0
                    .checked_mul(pair[0].1)
                    .is_some_and(|span| span <= pair[1].0)
        });
        Some(is_nested && dimensions.first().is_none_or(|innermost| innermost.0 > 0))
    };
    memref.layout.is_none() || spans().unwrap_or(false)
}

impl<'a> Aliases<'a> {
    /// Without `calls`, every call may do anything.
    pub fn new(calls: Option<&'a CallEffects>) -> Self {
        Self {
            ranges: Ranges::default(),
            calls,
            origins: HashMap::new(),
            exposures: HashMap::new(),
            assumed: None,
        }
    }

    /// What it knows about calls.
    pub fn calls(&self) -> Option<&'a CallEffects> {
        self.calls
    }

    /// From now on, assumes that two memrefs do not overlap if that can be tested just before `op`.
    pub fn assume_tested_before(&mut self, op: Op) {
        self.assumed = Some(Assumed {
            place: op,
            pairs: Vec::new(),
            measured: HashMap::new(),
        });
    }

    /// The pairs that have been assumed not to overlap, oldest first.
    pub fn assumptions(&self) -> &[[Value; 2]] {
        self.assumed.as_ref().map_or(&[], |assumed| &assumed.pairs)
    }

    /// Takes back all but the first `count` assumptions, for whoever gives up a plan.
    pub fn retract_to(&mut self, count: usize) {
        if let Some(assumed) = &mut self.assumed {
            assumed.pairs.truncate(count);
        }
    }

    fn origin(&mut self, ir: &Ir, place: Place) -> Option<Origin> {
        let origin = match (place, place.memref(ir)) {
            (Place::Global(name), _) => Origin {
                object: Object::Global(name),
                distinct: None,
            },
            (_, memref) => *self
                .origins
                .entry(memref?)
                .or_insert_with_key(|&memref| Origin::of(ir, memref)),
        };
        Some(if matches!(place, Place::Buffer(_)) {
            Origin {
                distinct: None,
                ..origin
            }
        } else {
            origin
        })
    }

    /// What `place` lies in, unless it may be anywhere.
    pub fn object(&mut self, ir: &Ir, place: Place) -> Option<Object> {
        self.origin(ir, place).map(|origin| origin.object)
    }

    fn is_read_only(&self, ir: &Ir, object: Option<Object>) -> bool {
        matches!((object, self.calls), (Some(Object::Global(name)), Some(calls)) if calls.is_read_only(ir, name))
    }

    /// Whether an allocation can be reached other than through views of it.
    pub fn escapes(&mut self, ir: &Ir, allocation: Value) -> bool {
        self.exposure(ir, allocation) == Exposure::Escaped
    }

    fn exposure(&mut self, ir: &Ir, allocation: Value) -> Exposure {
        *self
            .exposures
            .entry(allocation)
            .or_insert_with(|| escape::exposure(ir, allocation, self.calls))
    }

    /// Whether two objects may be one, given that one of them is written.
    pub(crate) fn may_be_same(
        &mut self,
        ir: &Ir,
        first: Option<Object>,
        second: Option<Object>,
    ) -> bool {
        use Object::*;
        let is_exclusive = |position| {
            let function = ir.root().interface::<Function>(ir);
            function
                .is_some_and(|function| function.argument_promises(ir, position, Promise::NoAlias))
        };
        match (first, second) {
            _ if first == second => true,
            (Some(Allocation(buffer)), None) | (None, Some(Allocation(buffer))) => {
                self.exposure(ir, buffer) != Exposure::Private
            }
            (Some(Allocation(buffer)), Some(Unknown(_)))
            | (Some(Unknown(_)), Some(Allocation(buffer))) => self.escapes(ir, buffer),
            (None | Some(Unknown(_)), _) | (_, None | Some(Unknown(_))) => true,
            (Some(Argument(a)), Some(Argument(b))) => {
                !is_exclusive(a)
                    && !is_exclusive(b)
                    && !self
                        .calls
                        .is_some_and(|calls| calls.are_always_distinct(ir, a, Some(b)))
            }
            (Some(Argument(a)), Some(Global(_))) | (Some(Global(_)), Some(Argument(a))) => {
                !is_exclusive(a)
                    && !self
                        .calls
                        .is_some_and(|calls| calls.are_always_distinct(ir, a, None))
            }
            _ => false,
        }
    }

    /// Whether two places may be in the same memory, without looking at indices. One of them is taken to be written.
    pub fn may_share_memory(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        let a = self.origin(ir, first);
        let b = self.origin(ir, second);
        let promised = a.and_then(|a| a.distinct).zip(b.and_then(|b| b.distinct));
        let a = a.map(|a| a.object);
        let b = b.map(|b| b.object);
        !promised.is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1)
            && self.may_be_same(ir, a, b)
            && !self.is_read_only(ir, a)
            && !self.is_read_only(ir, b)
            && (a == b || !self.assume_apart(ir, first, second))
    }

    /// Whether two places may overlap. One of them is taken to be written.
    pub fn may_alias(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        self.may_share_memory(ir, first, second)
            && !self.have_different_indices(ir, first, second)
            && !self.assume_apart(ir, first, second)
    }

    fn assume_apart(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        let Some(Assumed {
            place: op,
            pairs,
            measured,
        }) = &mut self.assumed
        else {
            return false;
        };
        let mut measure = |place: Place| {
            let memref = place.memref(ir)?;
            if matches!(place, Place::Buffer(_)) {
                return None;
            }
            *measured
                .entry(memref)
                .or_insert_with(|| measurable(ir, memref, *op, self.calls))
        };
        let pair = measure(first).zip(measure(second)).filter(|(a, b)| a != b);
        pairs.extend(pair.map(|(a, b)| [a.min(b), a.max(b)]));
        pair.is_some()
    }

    fn subscripts(&mut self, ir: &Ir, access: &Access<'_>) -> SmallVec<[Option<Linear>; 2]> {
        match access.map {
            Some(map) => map
                .results
                .iter()
                .map(|&result| {
                    Linear::of_affine(map, result, |input| {
                        self.ranges.modular(ir, access.operands.at(input))
                    })
                })
                .collect(),
            None => access
                .operands
                .clone()
                .map(|index| Some(self.ranges.modular(ir, index)))
                .collect(),
        }
    }

    /// The outermost memref that an element's indices can be carried to, and each index there as a modular sum.
    pub fn address(
        &mut self,
        ir: &Ir,
        access: &Access<'_>,
    ) -> (Value, SmallVec<[Option<Linear>; 2]>) {
        let mut memref = access.memref;
        let mut indices = self.subscripts(ir, access);
        for _ in 0..VIEW_LIMIT {
            match as_view(ir, memref) {
                Some((source, ViewKind::Same | ViewKind::Distinct))
                    if source.ty(ir).rank() == Some(indices.len()) =>
                {
                    memref = source
                }
                Some((source, ViewKind::Window(window))) => {
                    let mut index =
                        |(offset, step): (hir_core::Term, Option<(usize, hir_core::Term)>)| {
                            match step {
                                Some((position, stride)) => self
                                    .ranges
                                    .modular(ir, offset)
                                    .plus(stride.constant_i64(ir)?, indices[position].as_ref()?),
                                None => Some(self.ranges.modular(ir, offset)),
                            }
                        };
                    (memref, indices) = (source, window.into_iter().map(&mut index).collect());
                }
                _ => break,
            }
        }
        (memref, indices)
    }

    fn have_different_indices(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        let (Place::Cell(first), Place::Cell(second)) = (first, second) else {
            return false;
        };
        let (a, first) = self.address(ir, &first.access(ir));
        let (b, second) = self.address(ir, &second.access(ir));
        let is_one_global = || {
            a.ty(ir) == b.ty(ir)
                && [a, b].iter().all(|&memref| as_view(ir, memref).is_none())
                && matches!(Object::of(ir, a), Object::Global(_))
                && Object::of(ir, a) == Object::of(ir, b)
        };
        let differs = |pair: (&Option<Linear>, &Option<Linear>)| {
            let (Some(first), Some(second)) = pair else {
                return false;
            };
            self.ranges
                .always(ir, |ranges| ranges.proves_different(ir, first, second))
        };
        (a == b || is_one_global())
            && is_injective(a.ty(ir))
            && first.iter().zip(&second).any(differs)
    }

    /// Whether two accesses are sure to reach the same element, as the same type.
    pub fn must_alias(&mut self, ir: &Ir, first: MemoryAccess, second: MemoryAccess) -> bool {
        let first = first.access(ir);
        let second = second.access(ir);
        if first.is_same_place(&second) {
            return true;
        }
        let objects =
            [first.memref, second.memref].map(|memref| self.object(ir, Place::Whole(memref)));
        objects[0] == objects[1] && {
            let (a, first) = self.address(ir, &first);
            let (b, second) = self.address(ir, &second);
            (a == b || as_view(ir, a).is_none() && as_view(ir, b).is_none() && a.ty(ir) == b.ty(ir))
                && first == second
                && first.iter().all(Option::is_some)
        }
    }

    /// Whether an element can be read just before `place`, also where the program would not have.
    pub fn is_always_readable(&mut self, ir: &Ir, op: MemoryAccess, place: Op) -> bool {
        let access = op.access(ir);
        let lives_on = as_view(ir, access.memref).is_none()
            && match self.object(ir, Place::Whole(access.memref)) {
                Some(Object::Global(_)) => true,
                Some(Object::Allocation(buffer)) => buffer
                    .defining_op(ir)
                    .is_some_and(|op| op.has::<StackAllocation>(ir)),
                _ => false,
            };
        let ty = access.memref.ty(ir);
        let Some(sizes) = ty.shape() else {
            return false;
        };
        if !lives_on {
            return false;
        }
        // A greater alignment than the element's is a promise about the accesses that run.
        let natural_alignment = ty
            .element()
            .width_given(ir.index_width().least())
            .map_or(1, |width| width / 8);
        if op
            .alignment(ir)
            .is_some_and(|alignment| alignment > natural_alignment.max(1).into())
        {
            return false;
        }
        let subscripts = self.subscripts(ir, &access);
        let operands = access.operands.to_vec();
        let is_in_bounds = |ranges: &mut RangesAt| {
            let never_overflows = |map: AffineMap<'_>| {
                map.results
                    .iter()
                    .all(|&result| ranges.never_overflows(ir, map, result, &operands))
            };
            access.map.is_none_or(never_overflows)
                && subscripts.iter().zip(sizes).all(|(index, &size)| {
                    let valid = Interval::new(0, i128::from(size) - 1);
                    index
                        .as_ref()
                        .is_some_and(|index| valid.covers(ranges.of_sum(ir, index)))
                })
        };
        subscripts.len() == sizes.len()
            && self.ranges.always(ir, is_in_bounds)
            && !operands
                .iter()
                .any(|&index| self.may_be_poison_before(ir, index, place))
    }
}
