//! The custom syntax of `func.func`.

use hir_core::prelude::*;
use hir_core::text::Argument;
use hir_core::{Location, PropertyField, SmallVec, Visibility};

use crate::Func;

/// The properties that the syntax shows, and that the attribute dictionary therefore leaves out.
const SHOWN_PROPERTIES: &[&str] = &[
    "sym_name",
    "function_type",
    "sym_visibility",
    "arg_attrs",
    "res_attrs",
];

impl Syntax for Func {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        for keyword in Visibility::KEYWORDS {
            if parser.eat(keyword) {
                state.set(Self::SYM_VISIBILITY, Name::new(keyword));
                break;
            }
        }
        state.set(Self::SYM_NAME, parser.symbol_name()?);

        let (inputs, arguments) = parse_inputs(parser, state.location)?;
        let results = parse_results(parser)?;
        state.set(
            Self::FUNCTION_TYPE,
            Type::function(&inputs.types, &results.types),
        );
        inputs.store_attributes(state, Self::ARG_ATTRS);
        results.store_attributes(state, Self::RES_ATTRS);
        parser.attributes_with_keyword(state)?;

        if !parser.is_at("{") {
            parser.absent_region(state);
            return Ok(());
        }
        let location = parser.location();
        let body = parser.region(state, &arguments)?;
        if body.is_empty(parser.ir()) {
            let error = Diagnostic::error(location, "the body of a function cannot be empty");
            return Err(error.help("leave the braces out to declare it"));
        }
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        if let Some(visibility) = self.sym_visibility(ir) {
            printer.text(" ").text(&visibility.text());
        }
        printer.text(" ").symbol_name(self.sym_name(ir).0);

        let signature = self.signature(ir);
        print_inputs(ir, self, signature.inputs, printer);
        print_results(signature.results, self.res_attrs(ir), printer);
        printer.attributes_with_keyword(*self, SHOWN_PROPERTIES);

        let body = self.body(ir);
        if !body.is_empty(ir) {
            printer.text(" ").body(body);
        }
    }
}

/// The inputs or the results of a signature, as they are parsed.
#[derive(Default)]
struct SignatureSide {
    types: SmallVec<[Type; 8]>,
    /// The attribute dictionary of each type, up to the last that has any entries.
    dictionaries: Vec<Attr>,
}

impl SignatureSide {
    /// Parses and adds a type with an optional attribute dictionary, and returns the type.
    fn parse_one(&mut self, parser: &mut Parser<'_>) -> Result<Type> {
        let ty = parser.ty()?;
        if parser.is_at("{") {
            let entries = parser.dictionary_entries()?;
            if !entries.is_empty() {
                self.pad_dictionaries();
                self.dictionaries.push(Attr::dictionary(entries));
            }
        }
        self.types.push(ty);
        Ok(ty)
    }

    /// Gives an empty dictionary to each type that has none.
    fn pad_dictionaries(&mut self) {
        self.dictionaries
            .resize_with(self.types.len(), || Attr::dictionary([]));
    }

    /// Sets `field` to the dictionaries, unless they are all empty.
    fn store_attributes(mut self, state: &mut OpState, field: PropertyField<&'static [Attr]>) {
        if !self.dictionaries.is_empty() {
            self.pad_dictionaries();
            state.set(field, Attr::array(&self.dictionaries));
        }
    }
}

/// Parses `(%a: i32, %b: i64)` or `(i32, i64)`. Returns the inputs, and the arguments of the body,
/// of which there are none if the inputs have no names.
fn parse_inputs(
    parser: &mut Parser<'_>,
    op_location: Location,
) -> Result<(SignatureSide, SmallVec<[Argument; 8]>)> {
    let mut inputs = SignatureSide::default();
    let mut arguments = SmallVec::new();
    parser.list(Brackets::Round, |parser| {
        let is_named = parser.is_at_value();
        let earlier_are_named = !arguments.is_empty();
        if !inputs.types.is_empty() && is_named != earlier_are_named {
            return Err(parser.error("either every argument of a function has a name, or none has"));
        }

        if is_named {
            let name = parser.defined_value_name()?;
            parser.expect(":")?;
            let ty = inputs.parse_one(parser)?;
            let location = parser.trailing_location(name.location())?;
            arguments.push(Argument { name, ty, location });
        } else {
            inputs.parse_one(parser)?;
            // An input without a name has no argument that could keep its location.
            parser.trailing_location(op_location)?;
        }
        Ok(())
    })?;
    Ok((inputs, arguments))
}

/// Parses `-> (i32, i64)`, `-> i32` or nothing.
fn parse_results(parser: &mut Parser<'_>) -> Result<SignatureSide> {
    let mut results = SignatureSide::default();
    if !parser.eat("->") {
        return Ok(results);
    }
    if parser.is_at("(") {
        parser.list(Brackets::Round, |parser| {
            results.parse_one(parser).map(drop)
        })?;
    } else {
        results.types.push(parser.ty()?);
    }
    Ok(results)
}

fn print_inputs(ir: &Ir, function: Func, types: &[Type], printer: &mut Printer<'_>) {
    let arguments = function.body(ir).arguments(ir);
    let dictionaries = function.arg_attrs(ir);
    printer.text("(");
    printer.list(types.iter().enumerate(), |printer, (position, &ty)| {
        let attributes = nonempty_dictionary(dictionaries, position);
        let Some(argument) = arguments.get(position) else {
            return print_type_with_attributes(printer, ty, attributes);
        };
        printer.value(argument).text(": ").ty(ty);
        if let Some(dictionary) = attributes {
            printer.text(" ").attribute_without_new_alias(dictionary);
        }
        printer.argument_location(argument)
    });
    printer.text(")");
}

fn print_results(types: &[Type], dictionaries: Option<&[Attr]>, printer: &mut Printer<'_>) {
    match types {
        [] => {}
        // A function type or a dictionary would be ambiguous without parentheses.
        [only]
            if only.as_function().is_none() && nonempty_dictionary(dictionaries, 0).is_none() =>
        {
            printer.text(" -> ").ty(*only);
        }
        _ => {
            printer.text(" -> (");
            printer.list(types.iter().enumerate(), |printer, (position, &ty)| {
                print_type_with_attributes(printer, ty, nonempty_dictionary(dictionaries, position))
            });
            printer.text(")");
        }
    }
}

/// Prints the type of an input or a result, followed by its attributes.
fn print_type_with_attributes<'p, 'a>(
    printer: &'p mut Printer<'a>,
    ty: Type,
    attributes: Option<Attr>,
) -> &'p mut Printer<'a> {
    printer.ty(ty);
    if let Some(dictionary) = attributes {
        printer.text(" ").attribute(dictionary);
    }
    printer
}

/// Returns the dictionary at `position`, unless it is missing or empty.
fn nonempty_dictionary(dictionaries: Option<&[Attr]>, position: usize) -> Option<Attr> {
    let dictionary = *dictionaries?.get(position)?;
    let has_entries = !dictionary.as_dictionary()?.is_empty();
    has_entries.then_some(dictionary)
}
