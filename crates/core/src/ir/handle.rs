//! Handles, and the check that one belongs to an arena and is not stale.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::{BlockData, ERASED, Ir, NONE, OpData, RegionData, ValueData};
use crate::Type;

/// An [`Op`], a [`Block`], a [`Region`] or a [`Value`].
pub trait Handle: Copy {
    /// Its row in its arena: a small number that suits dense tables, and is not reused until that is compacted.
    fn index(self) -> usize;

    #[doc(hidden)]
    fn from_parts(index: u32, stamp: u32) -> Self;
}

macro_rules! handles {
    ($($(#[$docs:meta])* $name:ident $noun:literal, $table:ident: $data:ty, $($parent:ident).+;)*) => {$(
        $(#[$docs])*
        ///
        /// Its methods take the [`Ir`] that holds it, and panic if given another or if it was erased.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name {
            pub(super) index: u32,
            stamp: u32,
        }

        impl Handle for $name {
            #[inline]
            fn index(self) -> usize {
                self.index as usize
            }

            #[inline]
            fn from_parts(index: u32, stamp: u32) -> Self {
                Self { index, stamp }
            }
        }

        impl $name {
            /// Whether it belongs to `ir` and has not been erased.
            #[inline]
            pub fn is_live(self, ir: &Ir) -> bool {
                self.stamp == ir.stamp && ir.$table.get(self.index()).is_some_and(|data| data.$($parent).+ != ERASED)
            }

            #[inline(always)]
            #[track_caller]
            pub(super) fn data(self, ir: &Ir) -> &$data {
                match ir.$table.get(self.index()) {
                    Some(data) if self.stamp == ir.stamp && data.$($parent).+ != ERASED => data,
                    _ => ir.stale($noun, self.index, self.stamp),
                }
            }

            #[inline]
            #[track_caller]
            pub(super) fn data_mut(self, ir: &mut Ir) -> &mut $data {
                self.data(ir);
                &mut ir.$table[self.index()]
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{}{}", $noun, self.index)
            }
        }
    )*};
}

handles! {
    /// An operation.
    Op "op", ops: OpData, links.parent;
    /// A list of ops, with arguments.
    Block "block", blocks: BlockData, links.parent;
    /// A list of blocks that an op holds.
    Region "region", regions: RegionData, parent;
    /// A result of an op or an argument of a block.
    Value "value", values: ValueData, owner;
}

impl Ir {
    #[inline]
    pub(crate) fn handle<T: Handle>(&self, index: u32) -> T {
        T::from_parts(index, self.stamp)
    }

    #[inline]
    pub(crate) fn has_stamp_of(&self, value: Value) -> bool {
        value.stamp == self.stamp
    }

    #[inline]
    pub(super) fn optional<T: Handle>(&self, index: u32) -> Option<T> {
        (index != NONE).then(|| self.handle(index))
    }

    #[inline]
    pub(super) fn handles<'a, T>(&self, indices: &'a [u32]) -> Handles<'a, T> {
        Handles {
            indices,
            stamp: self.stamp,
            kind: PhantomData,
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn stale(&self, noun: &str, index: u32, stamp: u32) -> ! {
        const REMEDY: &str = "ask `is_live` before using a handle that was kept across an edit";
        assert!(
            stamp == self.stamp,
            "this {noun} belongs to another function or module than the `Ir` it was used with, or that was compacted since: \
             reach its arena with `Op::nested`, find it in a clone with `Ir::counterpart`, or copy it with `Builder::clone_from`"
        );
        match self.ops.get(index as usize).filter(|_| noun == "op") {
            Some(op) => panic!("this op, a '{}', was erased: {REMEDY}", op.schema.name),
            None => panic!("this {noun} was erased: {REMEDY}"),
        }
    }
}

/// A borrowed list of handles, and an iterator over it.
pub struct Handles<'a, T> {
    indices: &'a [u32],
    stamp: u32,
    kind: PhantomData<T>,
}

/// Operands, results or block arguments.
pub type Values<'a> = Handles<'a, Value>;

impl<T: Handle> Handles<'_, T> {
    /// The list of nothing.
    pub const EMPTY: Self = Self {
        indices: &[],
        stamp: 0,
        kind: PhantomData,
    };

    /// The one at `position`.
    #[inline]
    #[track_caller]
    pub fn at(&self, position: usize) -> T {
        T::from_parts(self.indices[position], self.stamp)
    }

    /// The one at `position`, if there are that many.
    #[inline]
    pub fn get(&self, position: usize) -> Option<T> {
        self.indices
            .get(position)
            .map(|&index| T::from_parts(index, self.stamp))
    }

    /// A part of the list.
    #[inline]
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last + 1,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.indices.len(),
        };
        Self {
            indices: &self.indices[start..end],
            ..*self
        }
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// A copy that does not borrow the arena.
    pub fn to_vec(&self) -> Vec<T> {
        self.clone().collect()
    }
}

impl<'a> Values<'a> {
    /// The type of each.
    #[inline]
    pub fn types(&self, ir: &'a Ir) -> impl ExactSizeIterator<Item = Type> + Clone + use<'a> {
        self.clone().map(|value| value.ty(ir))
    }
}

impl<T> Clone for Handles<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T: Handle> Iterator for Handles<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.indices
            .split_off_first()
            .map(|&index| T::from_parts(index, self.stamp))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.indices.len(), Some(self.indices.len()))
    }
}

impl<T: Handle> DoubleEndedIterator for Handles<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        self.indices
            .split_off_last()
            .map(|&index| T::from_parts(index, self.stamp))
    }
}

impl<T: Handle> ExactSizeIterator for Handles<'_, T> {}

impl<T: Handle + fmt::Debug> fmt::Debug for Handles<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.clone()).finish()
    }
}
