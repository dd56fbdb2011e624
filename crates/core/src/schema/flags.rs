//! The built-in traits as bits, since passes ask about them for every op.

/// A set of built-in traits. Each bit is explained at its trait in [`traits`](crate::traits).
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub(crate) const TERMINATOR: Self = Self(1);
    pub(crate) const NO_TERMINATOR: Self = Self(1 << 1);
    pub(crate) const SINGLE_BLOCK: Self = Self(1 << 2);
    pub(crate) const ISOLATED: Self = Self(1 << 3);
    pub(crate) const GRAPH_REGIONS: Self = Self(1 << 4);
    pub(crate) const SYMBOL_TABLE: Self = Self(1 << 5);
    pub(crate) const SYMBOL: Self = Self(1 << 6);
    pub(crate) const NO_MEMORY_EFFECT: Self = Self(1 << 7);
    pub(crate) const FIELD_EFFECTS: Self = Self(1 << 8);
    pub(crate) const RECURSIVE_EFFECTS: Self = Self(1 << 9);
    pub(crate) const NEVER_UNDEFINED: Self = Self(1 << 10);
    pub(crate) const CONSTANT: Self = Self(1 << 11);
    pub(crate) const COMMUTATIVE: Self = Self(1 << 12);
    pub(crate) const AFFINE_SCOPE: Self = Self(1 << 13);
    pub(crate) const ALLOCATION_SCOPE: Self = Self(1 << 14);
    pub(crate) const RETURN_LIKE: Self = Self(1 << 15);
    pub(crate) const STACK_ALLOCATION: Self = Self(1 << 16);
    /// Some trait has a rule to verify.
    pub(crate) const TRAIT_RULES: Self = Self(1 << 17);
    pub(crate) const EXPOSES_ADDRESS: Self = Self(1 << 18);
    pub(crate) const FALLS_THROUGH: Self = Self(1 << 19);
    pub(crate) const SYNCHRONIZES: Self = Self(1 << 20);
    pub(crate) const READS_ONLY_SHAPE: Self = Self(1 << 21);
    pub(crate) const ANY_INDEX_WIDTH: Self = Self(1 << 22);
    pub(crate) const ALLOWS_EXITS: Self = Self(1 << 23);
    pub(crate) const ELEMENTWISE: Self = Self(1 << 24);
    pub(crate) const OPAQUE: Self = Self(1 << 28);
    pub(crate) const NO_ALIAS_ARGUMENT: Self = Self(1 << 29);
    pub(crate) const SEALED_REGIONS: Self = Self(1 << 30);
    pub(crate) const PINNED: Self = Self(1 << 31);
    pub(crate) const PURE: Self = Self::NO_MEMORY_EFFECT.with(Self::NEVER_UNDEFINED);

    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(crate) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub(crate) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}
