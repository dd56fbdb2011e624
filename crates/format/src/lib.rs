//! Compiles the assembly format of an op. `#[op]` turns the result into code, and the loader of
//! descriptions into data, so both accept the same formats and give the same errors.
//!
//! The macro cannot depend on `hir-core`, so [`Element`] and [`Anchor`] mirror its types.

mod compiler;
mod field;
mod inference;
mod spacing;

pub use compiler::{compile, written_slots};
pub use field::{Argument, Arity, Field, Fields, Kind, Rule};
pub use inference::{Inferred, infer};

/// The most operand and result fields in a format. The parser has a table with a row for each.
pub const MAX_VALUE_FIELDS: usize = 12;

/// A compiled format.
pub struct Format {
    /// The steps that the parser and the printer take.
    pub elements: Vec<Element>,
    /// Where the parser gets the types of each slot from.
    pub types: Vec<Inferred>,
    /// A bit for each property that has a place of its own.
    pub shown_properties: u64,
}

/// A mistake in a format.
pub struct Error {
    /// What is wrong, and what to do.
    pub message: String,
    /// The position in the format of the element that is wrong, or 0.
    pub offset: usize,
}

/// One step of a format.
#[expect(missing_docs, reason = "`hir_core::schema::Element` explains each")]
pub enum Element {
    Space,
    Newline,
    Literal {
        token: String,
        printed: String,
    },
    Operands(u8),
    Property(u8),
    Successors(u8),
    Regions {
        field: u8,
        has_bound_arguments: bool,
    },
    Arguments {
        region: u8,
        field: u8,
    },
    Types(u8),
    FunctionalType {
        inputs: Vec<u8>,
        outputs: u8,
    },
    Attributes {
        keyword: bool,
    },
    Carried {
        region: u8,
        field: u8,
        inits: u8,
    },
    DynamicList {
        values: u8,
        constants: u8,
        brackets: Brackets,
    },
    Optional {
        anchor: Anchor,
        elements: Vec<Element>,
    },
}

/// The brackets around a list.
#[derive(Clone, Copy)]
pub enum Brackets {
    /// `[...]`
    Square,
    /// `(...)`
    Round,
}

/// The condition under which an optional group is printed.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "`hir_core::schema::Anchor` explains each")]
pub enum Anchor {
    Region(u8),
    Flag(u8),
    Property(u8),
    Values(u8),
}
