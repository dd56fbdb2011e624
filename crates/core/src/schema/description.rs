//! What a schema or a family of types holds in place of code, if it was made at run time.
//!
//! `hir-describe` implements these traits. Passes never look at them.

use std::any::Any;
use std::fmt::Debug;

use super::Schema;
use crate::text::{Parser, Printer};
use crate::{Attr, Ir, OpState, Result};

/// The description of one kind of op. The last property of its schema must be
/// [`PropertyDefinition::others`](super::PropertyDefinition::others).
pub trait OpDescription: Any + Send + Sync {
    /// Returns the schema for an op that has just been read. Ops of one name may differ in what
    /// they do, by their types or properties. Each such *case* has a schema, with the same fields.
    fn case_of(&self, ir: &Ir, state: &OpState) -> &'static Schema;

    /// Returns the terminator that the op's regions end with.
    fn terminator(&self) -> Option<&'static Schema>;
}

/// The description of one family of types.
pub trait TypeDescription: Any + Debug + Send + Sync {
    /// Reads what follows the name.
    ///
    /// # Errors
    ///
    /// If the text is not in the family's syntax.
    fn parse(&self, parser: &mut Parser<'_>) -> Result<Vec<Attr>>;

    /// Prints what follows the name.
    fn print(&self, printer: &mut Printer<'_>, parameters: &[Attr]);
}
