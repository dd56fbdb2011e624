//! The parts of an op's definition that are code and not data.

use std::fmt;

use crate::text::{Parser, Printer};
use crate::{Ir, OpState, Result, SymbolScope, Value, interface};

/// Syntax that a format cannot express.
#[interface(CustomSyntax)]
pub trait Syntax {
    /// Reads what follows the op's name into `state`.
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()>;

    /// Prints what follows the op's name. The op is known to verify.
    fn print(self, ir: &Ir, printer: &mut Printer<'_>);

    /// Whether the syntax can say all that this op holds. If not, the op is printed in generic form.
    fn fits_syntax(self, _ir: &Ir) -> bool {
        true
    }
}

/// Rules that fields and traits cannot express.
#[interface(Verifiable)]
pub trait Verify {
    /// Checks the op. Its fields and traits have been checked, and the ops inside it have not.
    fn verify(self, _ir: &Ir) -> Result<()> {
        Ok(())
    }

    /// Checks an op that has regions again, after the ops inside it.
    fn verify_regions(self, _ir: &Ir) -> Result<()> {
        Ok(())
    }

    /// Checks rules that came after text which breaks them was printed. That text must still open, so
    /// [`Ir::verify_with_warnings`] turns the error into a warning. The op has passed all other checks.
    fn verify_strictly(self, _ir: &Ir) -> Result<()> {
        Ok(())
    }
}

/// Rules about the symbols that an op refers to.
#[interface(SymbolUser)]
pub trait VerifySymbolUses {
    /// Checks the op against the nearest table, all of whose ops have been checked.
    fn verify_symbol_uses(self, ir: &Ir, scope: SymbolScope<'_>) -> Result<()>;
}

/// Takes a result and the name for it. Results that follow without a name share that one, as `%name#1`.
pub type ResultNamer<'a> = dyn FnMut(Value, fmt::Arguments<'_>) + 'a;

/// Names for results in printed text, such as `%c0` or `%alloc`.
#[interface(NamedResults)]
pub trait NameResults {
    /// Names results, in order. The printer makes the names valid and distinct.
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>);
}
