//! An assembly format, compiled.

use super::TypeRule;
use crate::Brackets;

/// The declarative syntax of an op.
#[derive(Clone, Copy)]
pub struct Format {
    /// The format as its author wrote it.
    pub text: &'static str,
    /// The steps that the parser and the printer take.
    pub elements: &'static [Element],
    /// How the parser infers the types of each slot. `Free` means that the types are written.
    pub types: &'static [TypeRule],
    /// A bit for each property that has a place of its own, and so is left out of `attr-dict`.
    pub shown_properties: u64,
}

/// One step of a format. Each number is a position among the fields of its kind, or a slot where
/// the step stands for types.
#[expect(
    missing_docs,
    reason = "each variant shows the syntax that names its fields"
)]
pub enum Element {
    /// Prints a space.
    Space,
    /// Starts a new line.
    Newline,
    /// `` `token` ``, which is printed with the space before it.
    Literal {
        token: &'static str,
        printed: &'static str,
    },
    /// `$operands`.
    Operands(u8),
    /// `$property`.
    Property(u8),
    /// `$successors`.
    Successors(u8),
    /// `$regions`.
    Regions {
        field: u8,
        has_bound_arguments: bool,
    },
    /// `$argument`, of a region.
    Arguments { region: u8, field: u8 },
    /// `type($slot)`.
    Types(u8),
    /// `functional-type($inputs, ..., $outputs)`. Each input but the last is one value.
    FunctionalType { inputs: &'static [u8], outputs: u8 },
    /// `attr-dict` or `attr-dict-with-keyword`.
    Attributes { keyword: bool },
    /// `carried($field, $inits)`: `iter_args(%a = %b) -> (i32)`, or nothing.
    Carried { region: u8, field: u8, inits: u8 },
    /// `dynamic_list($values, $constants)`: `[%a, 4]`.
    DynamicList {
        values: u8,
        constants: u8,
        brackets: Brackets,
    },
    /// `(elements anchor^)?`.
    Optional {
        anchor: Anchor,
        elements: &'static [Element],
    },
}

/// The condition under which an optional group is printed.
#[derive(Clone, Copy)]
pub enum Anchor {
    /// The region has a block.
    Region(u8),
    /// The flag is set. Reading the group sets it.
    Flag(u8),
    /// The property is there, and does not have its default.
    Property(u8),
    /// The slot holds a value.
    Values(u8),
}
