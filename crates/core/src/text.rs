//! MLIR's textual form: the parser, the printer, and the methods that hand-written [`Syntax`]
//! calls.
//!
//! [`Syntax`]: crate::interfaces::Syntax

mod lexer;
mod parser;
mod printer;

pub use parser::{Argument, Carried, ParseOptions, Parser, ValueName, parse};
pub(crate) use parser::{Damage, parse_to_first_error, salvage, symbols_in};
pub use printer::{LocatedText, OpStart, PrintOptions, Printer, print, type_list};

/// The kind of brackets around a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brackets {
    /// `(a, b)`.
    Round,
    /// `[a, b]`.
    Square,
    /// `<a, b>`.
    Angle,
    /// `{a, b}`.
    Curly,
}

impl Brackets {
    /// Returns the opening and the closing token.
    #[inline]
    fn tokens(self) -> (&'static str, &'static str) {
        match self {
            Self::Round => ("(", ")"),
            Self::Square => ("[", "]"),
            Self::Angle => ("<", ">"),
            Self::Curly => ("{", "}"),
        }
    }
}
