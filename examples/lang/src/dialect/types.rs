//! The types. Each says what it is through one interface, from which the rest follows.

use std::fmt;

use hir_core::define_type;
use hir_core::prelude::*;

pub(super) fn register(registry: &mut Registry) {
    registry.add_type(Integer::DEFINITION);
    registry.add_type(Bool::DEFINITION);
    registry.add_type(Long::DEFINITION);
    registry.add_type(Felt::DEFINITION);
    registry.add_type(Array::DEFINITION);
}

define_type! {
    /// An integer of 32 bits, which wraps.
    pub struct Integer = "lang.int" {}
}

impl IntegerTypeInterface for Integer {
    fn width(self) -> u32 {
        32
    }
}

define_type! {
    /// A truth value.
    pub struct Bool = "lang.bool" {}
}

impl IntegerTypeInterface for Bool {
    fn width(self) -> u32 {
        1
    }
}

define_type! {
    /// An integer of 64 bits. Programs cannot name it: it holds the addresses that passes compare.
    pub struct Long = "lang.long" {}
}

impl IntegerTypeInterface for Long {
    fn width(self) -> u32 {
        64
    }
}

define_type! {
    /// An element of the field of integers modulo [`PRIME`].
    pub struct Felt = "lang.felt" {}
}

/// The order of the field, 2^31 - 1.
pub const PRIME: u64 = (1 << 31) - 1;

/// The value of a [`Felt`] while a program runs: a number below [`PRIME`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Residue(u64);

impl Residue {
    /// Reduces `number` modulo [`PRIME`].
    pub fn new(number: u64) -> Self {
        Self(number % PRIME)
    }

    /// Returns the number.
    pub fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Residue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl ValueTypeInterface for Felt {
    type Value = Residue;

    fn example(self, seed: u64) -> Residue {
        match seed {
            0..4 => Residue::new(seed),
            4..8 => Residue::new(PRIME + 3 - seed),
            _ => Residue::new(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)),
        }
    }
}

define_type! {
    /// A reference to elements in memory, whose number is known at run time and fits an `int`.
    pub struct Array = "lang.array" {
        /// The type of the elements.
        element: Type,
    } where |array| Scalar::allows(array.element), "its elements must be int, bool or felt"
}

impl ReferenceTypeInterface for Array {
    fn element(self) -> Type {
        self.element
    }
}

hir_core::type_constraints! {
    pub OwnInteger = "a !lang.int, !lang.bool or !lang.long",
        |ty| Integer::allows(ty) || Bool::allows(ty) || Long::allows(ty);
    pub Scalar = "a !lang.int, !lang.bool or !lang.felt",
        |ty| Integer::allows(ty) || Bool::allows(ty) || Felt::allows(ty);
}
