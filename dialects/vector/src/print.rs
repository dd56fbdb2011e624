//! `vector.print`.

use hir_core::prelude::*;

use crate::Punctuation;
use crate::shape::Printable;

/// Prints a number, a vector or a string, and then the punctuation.
#[op(
    name = "vector.print",
    traits(FallsThrough),
    implements(Verify, Syntax)
)]
pub struct Print {
    source: Option<Operand<Printable>>,
    #[default(Punctuation::Newline)]
    punctuation: Property<Punctuation>,
    #[named("stringLiteral")]
    string: Option<Property<Name>>,
}

impl Verify for Print {
    fn verify(self, ir: &Ir) -> Result<()> {
        let has_more = self.source(ir).is_some() || self.punctuation(ir) != Punctuation::Newline;
        ensure!(
            ir,
            self,
            self.string(ir).is_none() || !has_more,
            "takes neither an operand nor punctuation with a string"
        );
        Ok(())
    }
}

impl Syntax for Print {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let mut source = None;
        if parser.is_at_value() {
            let name = parser.value_name()?;
            let ty = parser.colon_type()?;
            source = Some(parser.resolve(name, ty)?);
        }
        state.add_operands(source);

        // The two clauses may come in either order.
        let has_punctuation_first = parse_punctuation(parser, state)?;
        if parser.eat("str") {
            state.set(Self::STRING, <Name as AttrValue>::parse(parser)?);
            if !has_punctuation_first {
                parse_punctuation(parser, state)?;
            }
        }
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        if let Some(source) = self.source(ir) {
            printer
                .text(" ")
                .value(source)
                .text(" : ")
                .ty(source.ty(ir));
        }
        if let Some(string) = self.string(ir) {
            printer.text(" str ").string(string.bytes());
        }
        if self.punctuation(ir) != Punctuation::Newline {
            Punctuation::print(
                self.punctuation(ir).to_attr(),
                printer.text(" punctuation "),
            );
        }
        printer.attributes(*self, &["punctuation", "stringLiteral"]);
    }
}

/// Reads `punctuation <comma>` if it comes next, and returns whether it did.
fn parse_punctuation(parser: &mut Parser<'_>, state: &mut OpState) -> Result<bool> {
    if !parser.eat("punctuation") {
        return Ok(false);
    }
    state.set(Print::PUNCTUATION, Punctuation::parse(parser)?);
    Ok(true)
}
