//! `func.func` and `func.return`.

use hir_core::Visibility;
use hir_core::attr::SymbolName;
use hir_core::prelude::*;
use hir_core::text::{Argument, type_list};
use hir_core::types::Signature;

/// Defines a function, or with no body declares one.
///
/// It owns an arena: [`Op::nested`] leads to its body.
#[op(
    name = "func.func",
    traits(IsolatedFromAbove, Symbol, AffineScope, AutomaticAllocationScope),
    implements(Syntax, Verify, FunctionOpInterface),
    default_dialect = "func"
)]
pub struct Func {
    sym_name: Property<SymbolName>,
    function_type: Property<Type>,
    sym_visibility: Option<Property<Name>>,
    /// A dictionary for each argument.
    arg_attrs: Option<Property<&'static [Attr]>>,
    /// A dictionary for each result.
    res_attrs: Option<Property<&'static [Attr]>>,
    no_inline: Flag,
    body: Region,
}

impl FunctionOpInterface for Func {
    fn signature(self, ir: &Ir) -> Signature<'static> {
        self.function_type(ir).as_function().unwrap_or(Signature {
            inputs: &[],
            results: &[],
        })
    }

    fn argument_attributes(self, ir: &Ir, position: usize) -> Option<Attr> {
        self.arg_attrs(ir)?.get(position).copied()
    }

    fn result_attributes(self, ir: &Ir, position: usize) -> Option<Attr> {
        self.res_attrs(ir)?.get(position).copied()
    }
}

/// The types on one side of a signature, with their attributes.
#[derive(Default)]
struct Side {
    types: Vec<Type>,
    attributes: Vec<Vec<(Name, Attr)>>,
}

impl Side {
    fn parse_one(&mut self, parser: &mut Parser<'_>) -> Result<()> {
        self.types.push(parser.ty()?);
        self.attributes.push(if parser.is_at("{") {
            parser.dictionary_entries()?
        } else {
            Vec::new()
        });
        Ok(())
    }

    fn store(self, state: &mut OpState, field: hir_core::PropertyField<&'static [Attr]>) {
        if self.attributes.iter().any(|entries| !entries.is_empty()) {
            state.set(
                field,
                Attr::array(
                    &self
                        .attributes
                        .into_iter()
                        .map(Attr::dictionary)
                        .collect::<Vec<_>>(),
                ),
            );
        }
    }
}

fn attributes_at(all: Option<&[Attr]>, position: usize) -> Option<Attr> {
    all?.get(position).copied().filter(|entries| {
        entries
            .as_dictionary()
            .is_some_and(|entries| !entries.is_empty())
    })
}

fn print_attributes<'p, 'a>(
    printer: &'p mut Printer<'a>,
    all: Option<&[Attr]>,
    position: usize,
) -> &'p mut Printer<'a> {
    attributes_at(all, position)
        .into_iter()
        .fold(printer, |printer, entries| {
            printer.text(" ").attribute(entries)
        })
}

impl Syntax for Func {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        if let Some(visibility) = Visibility::KEYWORDS
            .into_iter()
            .find(|keyword| parser.eat(keyword))
        {
            state.set(Self::SYM_VISIBILITY, Name::new(visibility));
        }
        state.set(Self::SYM_NAME, parser.symbol_name()?);
        let mut inputs = Side::default();
        let mut results = Side::default();
        let mut arguments = Vec::new();
        parser.list(Brackets::Round, |parser| {
            if !inputs.types.is_empty() && parser.is_at_value() == arguments.is_empty() {
                return Err(
                    parser.error("either every argument of a function has a name, or none has")
                );
            }
            let name = if parser.is_at_value() {
                Some((parser.plain_value_name()?, parser.expect(":")?).0)
            } else {
                None
            };
            inputs.parse_one(parser)?;
            let location =
                parser.trailing_location(name.map_or(state.location, |name| name.location()))?;
            arguments.extend(name.zip(inputs.types.last()).map(|(name, &ty)| Argument {
                name,
                ty,
                location,
            }));
            Ok(())
        })?;
        match parser.eat("->") {
            true if parser.is_at("(") => {
                drop(parser.list(Brackets::Round, |parser| results.parse_one(parser))?)
            }
            true => results.types.push(parser.ty()?),
            false => {}
        }
        state.set(
            Self::FUNCTION_TYPE,
            Type::function(&inputs.types, &results.types),
        );
        inputs.store(state, Self::ARG_ATTRS);
        results.store(state, Self::RES_ATTRS);
        parser.attributes_with_keyword(state)?;
        let location = parser.location();
        if !parser.is_at("{") {
            parser.absent_region(state);
        } else if parser.region(state, &arguments)?.is_empty(parser.ir()) {
            return Err(
                Diagnostic::error(location, "the body of a function cannot be empty")
                    .help("leave the braces out to declare it"),
            );
        }
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let signature = self.signature(ir);
        let body = self.body(ir);
        if let Some(visibility) = self.sym_visibility(ir) {
            printer.text(" ").text(&visibility.text());
        }
        printer.text(" ").symbol_name(self.sym_name(ir).0).text("(");
        printer.list(
            signature.inputs.iter().enumerate(),
            |printer, (position, &ty)| match body.arguments(ir).get(position) {
                Some(argument) => print_attributes(
                    printer.value(argument).text(": ").ty(ty),
                    self.arg_attrs(ir),
                    position,
                )
                .argument_location(argument),
                None => print_attributes(printer.ty(ty), self.arg_attrs(ir), position),
            },
        );
        match signature.results {
            [] => printer.text(")"),
            [only]
                if only.as_function().is_none()
                    && attributes_at(self.res_attrs(ir), 0).is_none() =>
            {
                printer.text(") -> ").ty(*only)
            }
            results => printer
                .text(") -> (")
                .list(results.iter().enumerate(), |printer, (position, &ty)| {
                    print_attributes(printer.ty(ty), self.res_attrs(ir), position)
                })
                .text(")"),
        };
        printer.attributes_with_keyword(
            *self,
            &[
                "sym_name",
                "function_type",
                "sym_visibility",
                "arg_attrs",
                "res_attrs",
            ],
        );
        if !body.is_empty(ir) {
            printer.text(" ").body(body);
        }
    }
}

impl Verify for Func {
    fn verify(self, ir: &Ir) -> Result<()> {
        let signature = self.signature(ir);
        let body = self.body(ir);
        ensure!(
            ir,
            self,
            self.function_type(ir).as_function().is_some(),
            "needs a function type, not {}",
            self.function_type(ir)
        );
        for (all, types, side) in [
            (self.arg_attrs(ir), signature.inputs, "argument"),
            (self.res_attrs(ir), signature.results, "result"),
        ] {
            let Some(all) = all else { continue };
            let is_complete = all.len() == types.len()
                && all.iter().all(|entries| entries.as_dictionary().is_some());
            ensure!(
                ir,
                self,
                is_complete,
                "needs one dictionary of attributes for each {side}"
            );
            for (name, _) in all
                .iter()
                .filter_map(|entries| entries.as_dictionary())
                .flatten()
            {
                ensure!(
                    ir,
                    self,
                    name.bytes().contains(&b'.'),
                    "takes only {side} attributes whose names start with a dialect, unlike '{name}'"
                );
            }
        }
        if body.is_empty(ir) {
            ensure!(
                ir,
                self,
                self.visibility(ir) != Visibility::Public,
                "has no body, so it must be private"
            );
        } else {
            let declared = signature.inputs.iter().copied();
            let taken = body.arguments(ir).types(ir);
            ensure!(
                ir,
                self,
                taken.clone().eq(declared.clone()),
                "takes {}, but its body takes {}",
                type_list(declared),
                type_list(taken)
            );
        }
        Ok(())
    }
}

/// Leaves the function with its results.
#[op(
    name = "func.return",
    traits(Pure, ReturnLike, HasParent<Func>),
    implements(Verify),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Return {
    values: Variadic<Operand>,
}

impl Verify for Return {
    fn verify(self, ir: &Ir) -> Result<()> {
        let Some(function) = self.parent(ir).and_then(|parent| parent.cast::<Func>(ir)) else {
            return Ok(());
        };
        let given = self.values(ir).types(ir);
        let declared = function.signature(ir).results.iter().copied();
        if given.clone().eq(declared.clone()) {
            return Ok(());
        }
        let name = function.sym_name(ir).0;
        let declared = type_list(declared);
        let error = self.error(
            ir,
            format_args!(
                "gives {}, but '@{name}' returns {declared}",
                type_list(given)
            ),
        );
        Err(error.label(
            function.location(ir),
            format_args!("declared to return {declared} here"),
        ))
    }
}
