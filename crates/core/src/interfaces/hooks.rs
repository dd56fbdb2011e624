//! The parts of an op's definition that are code and not data.

use std::fmt;

use crate::text::{Parser, Printer};
use crate::{Ir, OpState, Region, Result, SymbolScope, Value, interface};

/// Syntax that a format cannot express.
#[interface(CustomSyntax)]
pub trait Syntax {
    /// Reads what follows the op's name into `state`.
    ///
    /// # Errors
    ///
    /// If the text is not in the op's syntax.
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()>;

    /// Prints what follows the op's name. The op is known to verify.
    fn print(self, ir: &Ir, printer: &mut Printer<'_>);

    /// Whether the syntax can express everything in this op. If not, the op is printed in generic
    /// form.
    fn fits_syntax(self, _ir: &Ir) -> bool {
        true
    }

    /// Adds to an op that was read in generic form whatever that form may leave out. The op has not
    /// been verified.
    fn complete_generic_form(_state: &mut OpState) {}
}

/// Rules that fields and traits cannot express.
#[interface(Verifiable)]
pub trait Verify {
    /// Checks the op. Its fields and traits have been checked, and the ops inside it have not.
    ///
    /// # Errors
    ///
    /// If the op breaks one of its rules.
    fn verify(self, _ir: &Ir) -> Result<()> {
        Ok(())
    }

    /// Checks an op that has regions again, after the ops inside it.
    ///
    /// # Errors
    ///
    /// If the op's contents break one of its rules.
    fn verify_regions(self, _ir: &Ir) -> Result<()> {
        Ok(())
    }

    /// Checks rules that were added after a release had printed text that breaks them. Such text
    /// must still open, so [`Ir::verify_with_warnings`] turns the error into a warning. The op has
    /// passed all other checks.
    ///
    /// # Errors
    ///
    /// If the op breaks one of those rules.
    fn verify_strictly(self, _ir: &Ir) -> Result<()> {
        Ok(())
    }
}

/// Rules about the symbols that an op refers to.
#[interface(SymbolUser)]
pub trait VerifySymbolUses {
    /// Checks the op against the nearest symbol table, all of whose ops have been checked.
    ///
    /// # Errors
    ///
    /// If a symbol is not defined, or does not suit its use.
    fn verify_symbol_uses(self, ir: &Ir, scope: SymbolScope<'_>) -> Result<()>;
}

/// A callback that gives a result its name. Results that follow without a name share that name, as
/// in `%name#1`.
pub type ResultNamer<'a> = dyn FnMut(Value, fmt::Arguments<'_>) + 'a;

/// Names for results in printed text, such as `%c0` or `%alloc`.
#[interface(NamedResults)]
pub trait NameResults {
    /// Names results, in order. The printer makes the names valid and distinct.
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>);

    /// Names the arguments of the entry block of `region`, which is one of the op's regions.
    #[doc(alias = "getAsmBlockArgumentNames")]
    fn name_arguments(self, _ir: &Ir, _region: Region, _name: &mut ResultNamer<'_>) {}
}

/// Implements [`NameResults`] for ops whose only result has a fixed name, as in
/// `result_names! { Alloc "alloc", Cast "cast" }`.
#[macro_export]
macro_rules! result_names {
    ($($op:ident $name:literal),* $(,)?) => {$(
        impl $crate::interfaces::NameResults for $op {
            fn name_results(self, ir: &$crate::Ir, name: &mut $crate::interfaces::ResultNamer<'_>) {
                name(self.result(ir, 0), format_args!($name));
            }
        }
    )*};
}
