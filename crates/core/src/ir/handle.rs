//! Handles, and the check that one belongs to an arena and is not stale.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::{BlockData, ERASED, Ir, NONE, OpData, RegionData, ValueData};
use crate::Type;

/// An [`Op`], a [`Block`], a [`Region`] or a [`Value`].
pub trait Handle: Copy {
    /// Returns the handle's row in its arena. Rows are small numbers that suit dense tables, and
    /// are not reused until the arena is compacted.
    fn index(self) -> usize;

    #[doc(hidden)]
    fn from_parts(index: u32, stamp: u32) -> Self;
}

/// Defines each handle type from its name, its noun in messages, its table in the arena, the type
/// of the table's rows, and the field of a row that is set to `ERASED`.
macro_rules! handles {
    ($($(#[$docs:meta])* $name:ident $noun:literal, $table:ident: $data:ty, $($parent:ident).+;)*) => {$(
        $(#[$docs])*
        ///
        /// The methods of this handle take the [`Ir`] that it belongs to. They panic if they are
        /// given another arena, or if the handle is stale because its target was erased.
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
            /// Whether this handle belongs to `ir` and has not been erased.
            #[inline]
            pub fn is_live(self, ir: &Ir) -> bool {
                self.stamp == ir.stamp
                    && ir.$table.get(self.index()).is_some_and(|data| data.$($parent).+ != ERASED)
            }

            /// Panics unless this handle belongs to `ir` and has not been erased.
            #[inline(always)]
            #[track_caller]
            pub(super) fn assert_live(self, ir: &Ir) {
                self.data(ir);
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
                self.assert_live(ir);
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

    /// Whether `value` belongs to this arena, even if it has been erased.
    #[inline]
    pub(crate) fn has_stamp_of(&self, value: Value) -> bool {
        value.stamp == self.stamp
    }

    /// Returns the handle for `index`, or `None` if the index is `NONE`.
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

    /// Panics with an explanation of why a handle is not valid in this arena.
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
        if noun == "op"
            && let Some(op) = self.ops.get(index as usize)
        {
            panic!("this op, a '{}', was erased: {REMEDY}", op.schema.name);
        }
        panic!("this {noun} was erased: {REMEDY}")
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
    /// The empty list.
    pub const EMPTY: Self = Self {
        indices: &[],
        stamp: 0,
        kind: PhantomData,
    };

    /// Returns the handle at `position`.
    ///
    /// # Panics
    ///
    /// Panics if `position` is out of bounds.
    #[inline]
    #[track_caller]
    pub fn at(&self, position: usize) -> T {
        T::from_parts(self.indices[position], self.stamp)
    }

    /// Returns the handle at `position`, or `None` if `position` is out of bounds.
    #[inline]
    pub fn get(&self, position: usize) -> Option<T> {
        self.indices
            .get(position)
            .map(|&index| T::from_parts(index, self.stamp))
    }

    /// Returns the part of the list in `range`.
    ///
    /// # Panics
    ///
    /// Panics if `range` is out of bounds.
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

    /// Whether the list is empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// Returns a copy of the list that does not borrow the arena.
    pub fn to_vec(&self) -> Vec<T> {
        self.clone().collect()
    }
}

impl<'a> Values<'a> {
    /// Iterates over the types of the values.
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
