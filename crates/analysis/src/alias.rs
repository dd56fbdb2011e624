//! Alias analysis: whether two places in memory may overlap.
//!
//! Two places may overlap unless one of these shows otherwise: distinct allocations or globals,
//! `llvm.noalias`, a promise of distinct objects, every call site of a private function, or indices
//! into one memref that are sure to differ. Neither a name nor an element type shows anything.

use hashbrown::HashMap;
use hir_core::builders::AddressOps;
use hir_core::interfaces::{Function, Promise, ViewKind};
use hir_core::{Ir, Name, Op, Value};

use crate::escape::{self, Exposure};
use crate::origin::{Origin, VIEW_LIMIT, as_view};
use crate::{Accessor, CallEffects, Object, Ranges, poison};

/// A memory location.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// The element or the subset that a load or a store reaches.
    Cell(Accessor),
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
    /// Returns the memref through which the place is reached, if there is one.
    #[inline]
    pub fn memref(self, ir: &Ir) -> Option<Value> {
        match self {
            Self::Cell(access) => Some(access.container(ir)),
            Self::Whole(memref) | Self::Buffer(memref) => Some(memref),
            Self::Global(_) | Self::Anywhere => None,
        }
    }

    /// Returns the whole memref in place of a cell, and any other place as it is.
    #[inline]
    #[must_use]
    pub fn widened(self, ir: &Ir) -> Self {
        match self {
            Self::Cell(access) => Self::Whole(access.container(ir)),
            place => place,
        }
    }
}

/// Answers questions about the memory of one arena, and caches the answers.
///
/// Two places are compared at one moment: a value that both use is taken to be the same in both.
pub struct Aliases<'a> {
    /// The integer ranges that the analysis uses, which other code may share.
    pub ranges: Ranges,
    pub(crate) calls: Option<&'a CallEffects>,
    origins: HashMap<Value, Origin>,
    exposures: HashMap<Value, Exposure>,
    planned_test: Option<PlannedTest>,
}

/// A run-time test of overlap that is yet to be built.
struct PlannedTest {
    /// The op before which the test will run.
    before: Op,
    /// The pairs that have been assumed not to overlap.
    pairs: Vec<[Value; 2]>,
    /// Caches [`measurable`] for each memref.
    measured: HashMap<Value, Option<Value>>,
}

/// Returns the nearest memref that contains `memref`, and whose extent can be computed just before
/// `place`.
fn measurable(ir: &Ir, mut memref: Value, place: Op, calls: Option<&CallEffects>) -> Option<Value> {
    let is_measurable = |ty| {
        let ops = ir.context().builder::<AddressOps>(ty, None);
        ops.is_some_and(|ops| (ops.is_measurable)(ty, ir.index_width()))
    };
    for _ in 0..VIEW_LIMIT {
        if !memref.is_defined_inside(ir, place)
            && is_measurable(memref.ty(ir))
            && !poison::search(ir, memref, calls, Some(place))
        {
            return Some(memref);
        }
        let (source, kind) = as_view(ir, memref)?;
        if matches!(kind, ViewKind::Buffer) {
            return None;
        }
        memref = source;
    }
    None
}

impl PlannedTest {
    /// Returns the memref around `place` that the test can measure, if there is one.
    fn measure(&mut self, ir: &Ir, place: Place, calls: Option<&CallEffects>) -> Option<Value> {
        if matches!(place, Place::Buffer(_)) {
            return None;
        }
        let memref = place.memref(ir)?;
        *self
            .measured
            .entry(memref)
            .or_insert_with(|| measurable(ir, memref, self.before, calls))
    }
}

impl<'a> Aliases<'a> {
    /// Creates an analysis with empty caches. Without `calls`, every call may do anything.
    pub fn new(calls: Option<&'a CallEffects>) -> Self {
        Self {
            ranges: Ranges::default(),
            calls,
            origins: HashMap::new(),
            exposures: HashMap::new(),
            planned_test: None,
        }
    }

    /// Forgets the ranges and any planned test, before the work on another nest. What is known of
    /// buffers is kept, since finding who can reach one takes a look at all its uses.
    pub fn start_afresh(&mut self) {
        self.ranges = Ranges::default();
        self.planned_test = None;
    }

    /// From now on, assumes that two memrefs do not overlap if that can be tested just before `op`.
    pub fn assume_tested_before(&mut self, op: Op) {
        self.planned_test = Some(PlannedTest {
            before: op,
            pairs: Vec::new(),
            measured: HashMap::new(),
        });
    }

    /// Returns the pairs that have been assumed not to overlap, oldest first.
    pub fn assumptions(&self) -> &[[Value; 2]] {
        self.planned_test.as_ref().map_or(&[], |test| &test.pairs)
    }

    /// Takes back all but the first `count` assumptions, when a plan is given up.
    pub fn retract_to(&mut self, count: usize) {
        if let Some(test) = &mut self.planned_test {
            test.pairs.truncate(count);
        }
    }

    fn origin(&mut self, ir: &Ir, place: Place) -> Option<Origin> {
        if let Place::Global(name) = place {
            return Some(Origin {
                object: Object::Global(name),
                distinct: None,
            });
        }
        let memref = place.memref(ir)?;
        let mut origin = *self
            .origins
            .entry(memref)
            .or_insert_with(|| Origin::of(ir, memref));
        // A promise of distinctness covers a view, and not the whole buffer behind it.
        if matches!(place, Place::Buffer(_)) {
            origin.distinct = None;
        }
        Some(origin)
    }

    /// Returns the underlying object of `place`, unless the place may be anywhere.
    pub fn object(&mut self, ir: &Ir, place: Place) -> Option<Object> {
        self.origin(ir, place).map(|origin| origin.object)
    }

    fn is_read_only(&self, ir: &Ir, object: Option<Object>) -> bool {
        let Some(Object::Global(name)) = object else {
            return false;
        };
        self.calls.is_some_and(|calls| calls.is_read_only(ir, name))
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

    /// Whether two objects may be one, given that one of them is written. `None` stands for
    /// [`Place::Anywhere`].
    pub(crate) fn may_be_same(
        &mut self,
        ir: &Ir,
        first: Option<Object>,
        second: Option<Object>,
    ) -> bool {
        use Object::*;
        let is_noalias = |position| {
            let function = ir.root().interface::<Function>(ir);
            function
                .is_some_and(|function| function.argument_promises(ir, position, Promise::NoAlias))
        };
        let calls = self.calls;
        let callers_separate = |argument, other| {
            calls.is_some_and(|calls| calls.are_always_distinct(ir, argument, other))
        };
        match (first, second) {
            _ if first == second => true,
            (Some(Allocation(buffer)), None) | (None, Some(Allocation(buffer))) => {
                self.exposure(ir, buffer) != Exposure::Private
            }
            (Some(Allocation(buffer)), Some(Unknown(_)))
            | (Some(Unknown(_)), Some(Allocation(buffer))) => self.escapes(ir, buffer),
            (None | Some(Unknown(_)), _) | (_, None | Some(Unknown(_))) => true,
            (Some(Argument(first)), Some(Argument(second))) => {
                !is_noalias(first) && !is_noalias(second) && !callers_separate(first, Some(second))
            }
            (Some(Argument(position)), Some(Global(_)))
            | (Some(Global(_)), Some(Argument(position))) => {
                !is_noalias(position) && !callers_separate(position, None)
            }
            _ => false,
        }
    }

    /// Whether two places may be in the same memory, without looking at indices. One of them is
    /// taken to be written.
    pub fn may_share_memory(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        let first = first.widened(ir);
        let second = second.widened(ir);
        let first_origin = self.origin(ir, first);
        let second_origin = self.origin(ir, second);
        if let (Some(first), Some(second)) = (first_origin, second_origin)
            && first.is_promised_distinct_from(second)
        {
            return false;
        }
        let first_object = first_origin.map(|origin| origin.object);
        let second_object = second_origin.map(|origin| origin.object);
        self.may_be_same(ir, first_object, second_object)
            && !self.is_read_only(ir, first_object)
            && !self.is_read_only(ir, second_object)
            && (first_object == second_object || !self.assume_apart(ir, first, second))
    }

    /// Whether two places may overlap. One of them is taken to be written.
    pub fn may_alias(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        self.may_share_memory(ir, first, second) && self.may_overlap(ir, first, second)
    }

    /// Whether two places that [may share memory](Self::may_share_memory) may overlap there.
    pub fn may_overlap(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        if let (Place::Cell(first), Place::Cell(second)) = (first, second)
            && self.are_disjoint(ir, first, second)
        {
            return false;
        }
        !self.assume_apart(ir, first, second)
    }

    /// Assumes that two places do not overlap, if the planned test can check that. Returns whether
    /// the assumption was made.
    fn assume_apart(&mut self, ir: &Ir, first: Place, second: Place) -> bool {
        let Some(test) = &mut self.planned_test else {
            return false;
        };
        let first = test.measure(ir, first, self.calls);
        let second = test.measure(ir, second, self.calls);
        let (Some(first), Some(second)) = (first, second) else {
            return false;
        };
        // The addresses of two dialects need not be comparable.
        let dialect = |value: Value| ir.context().provider::<AddressOps>(value.ty(ir));
        if first == second || dialect(first) != dialect(second) {
            return false;
        }
        test.pairs.push([first.min(second), first.max(second)]);
        true
    }
}
