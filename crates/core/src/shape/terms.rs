//! Offsets, sizes and strides that are given as terms, and how to make them static.

use super::Window;
use crate::interfaces::{Size, SizeQuery};
use crate::number::Int;
use crate::types::DYNAMIC;
use crate::{Ir, Term, Value};

/// Returns a constant `index` that means the same at every width that `index` may have.
pub fn portable_constant(ir: &Ir, term: impl Into<Term>) -> Option<i64> {
    let number = term.into().constant_i64(ir)?;
    (ir.index_width().holds(number) && number != DYNAMIC).then_some(number)
}

/// Whether two indices are one value, or equal constants.
pub fn is_same_index(ir: &Ir, first: impl Into<Term>, second: impl Into<Term>) -> bool {
    let first = first.into();
    let second = second.into();
    first == second
        || first
            .constant_i64(ir)
            .is_some_and(|number| second.constant_i64(ir) == Some(number))
}

/// Whether `size` is sure to be the size of `dimension` of `container`.
pub fn is_size_of(ir: &Ir, size: Term, container: Value, dimension: usize) -> bool {
    let actual = container.size(ir, dimension);
    if let Size::Term(actual) = actual {
        return is_same_index(ir, size, actual);
    }
    let definition = size.as_value().and_then(|size| size.defining_op(ir));
    let measured = definition.and_then(|op| op.interface::<SizeQuery>(ir)?.measured(ir));
    measured.is_some_and(|(source, index)| source.size(ir, index) == actual)
}

/// Returns the entry for `term` in a static list.
pub fn static_entry(term: Term) -> i64 {
    match term {
        Term::Constant(number) => number.as_int().and_then(Int::to_i64).unwrap_or(DYNAMIC),
        Term::Value(_) => DYNAMIC,
    }
}

/// Returns the static list for `terms`.
pub fn static_entries(terms: &[Term]) -> Vec<i64> {
    terms.iter().copied().map(static_entry).collect()
}

/// Returns `terms` with a bare constant for each constant value that is at least `least`.
pub fn with_constants(ir: &Ir, terms: impl IntoIterator<Item = Term>, least: i64) -> Vec<Term> {
    let fold = |term| match portable_constant(ir, term) {
        Some(number) if number >= least => Term::index(number),
        _ => term,
    };
    terms.into_iter().map(fold).collect()
}

/// The members of the three lists of a [`Window`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WindowTerms {
    /// The first index in each dimension.
    pub offsets: Vec<Term>,
    /// The number of indices in each dimension.
    pub sizes: Vec<Term>,
    /// The distance from one index to the next in each dimension.
    pub strides: Vec<Term>,
}

impl Window {
    /// Returns the members of the lists.
    pub fn terms(self, ir: &Ir) -> WindowTerms {
        WindowTerms {
            offsets: self.offsets.terms(ir, self.op),
            sizes: self.sizes.terms(ir, self.op),
            strides: self.strides.terms(ir, self.op),
        }
    }

    /// Replaces the members of the lists.
    pub fn set_terms(self, ir: &mut Ir, terms: &WindowTerms) {
        self.offsets.set(ir, self.op, &terms.offsets);
        self.sizes.set(ir, self.op, &terms.sizes);
        self.strides.set(ir, self.op, &terms.strides);
    }

    /// Whether the window covers all of `container`, in order.
    pub fn is_whole(self, ir: &Ir, container: Value) -> bool {
        let mut axes = self.axes(ir).into_iter().enumerate();
        axes.all(|(dimension, axis)| {
            axis.offset.constant_i64(ir) == Some(0)
                && axis.stride.constant_i64(ir) == Some(1)
                && is_size_of(ir, axis.size, container, dimension)
        })
    }
}

impl WindowTerms {
    /// Returns the terms with a bare constant for each constant value that a static list may hold.
    #[must_use]
    pub fn with_constants(&self, ir: &Ir) -> Self {
        Self {
            offsets: with_constants(ir, self.offsets.iter().copied(), 0),
            sizes: with_constants(ir, self.sizes.iter().copied(), 0),
            strides: with_constants(ir, self.strides.iter().copied(), i64::MIN),
        }
    }

    /// Whether the verifier accepts these terms in a container of the shape `extents`.
    pub fn fit(&self, extents: &[i64]) -> bool {
        extents.iter().enumerate().all(|(dimension, &extent)| {
            let [offset, size, stride] = [&self.offsets, &self.sizes, &self.strides]
                .map(|list| static_entry(list[dimension]));
            Window::may_be_inside(offset, size, stride, extent)
        })
    }
}
