//! Described types: their parameters, their syntax, and what they are.

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use hir_core::attr::{Definition, I64Array};
use hir_core::prelude::*;
use hir_core::schema::{Element, Presence, PropertyDefinition, TypeDescription};
use hir_core::types::{DYNAMIC, TypeInterfaces};
use hir_format::{Arity, Field, Fields, Kind};

use crate::layout::check_field_names;
use crate::scope::Scope;
use crate::syntax::{Declaration, Term, Token};
use crate::{format, leak};

/// How many different values the checker makes up for a `value` type.
const EXAMPLES: u64 = 8;

/// Sizes that are written `4x?x`, directly before the next parameter.
struct Shape(Attr);

impl AttrValue for Shape {
    const DESCRIPTION: &'static str = "sizes such as 4x?x";

    fn from_attr(attr: Attr) -> Option<Self> {
        attr.to::<I64Array<'_>>().map(|_| Self(attr))
    }

    fn to_attr(self) -> Attr {
        self.0
    }

    fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
        let unranked = parser.expected("sizes");
        Ok(I64Array(&parser.shape()?.ok_or(unranked)?).to_attr())
    }

    fn print(attr: Attr, printer: &mut Printer<'_>) {
        printer.shape(attr.to().map(|I64Array(sizes)| sizes));
    }
}

/// What the values of a family are. Each `usize` is the position of a parameter.
#[derive(Clone, Copy)]
enum Nature {
    Unknown,
    Value,
    Integer(u32),
    IntegerOfWidth(usize),
    Reference { element: usize, extents: Extents },
}

/// The sizes of the memory that a reference points to.
#[derive(Clone, Copy)]
enum Extents {
    /// This many dimensions, whose sizes only the value knows.
    Rank(u8),
    Parameter(usize),
}

struct Family {
    parameters: Vec<PropertyDefinition>,
    /// The compiled format, which has only literals, spaces and parameters.
    syntax: &'static [Element],
    nature: Nature,
}

impl fmt::Debug for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a described type")
    }
}

impl TypeDescription for Family {
    fn parse(&self, parser: &mut Parser<'_>) -> Result<Vec<Attr>> {
        let mut values = vec![hir_core::attr::Unit.to_attr(); self.parameters.len()];
        for element in self.syntax {
            match *element {
                Element::Literal { token, .. } => parser.expect(token)?,
                Element::Property(index) => {
                    let parameter = &self.parameters[usize::from(index)];
                    let location = parser.location();
                    let value = parameter.parse(parser)?;
                    if !parameter.allows(value) {
                        let message = format!(
                            "'{}' must be {}, not {value}",
                            parameter.name, parameter.description
                        );
                        return Err(Diagnostic::error(location, message));
                    }
                    values[usize::from(index)] = value;
                }
                _ => {}
            }
        }
        Ok(values)
    }

    fn print(&self, printer: &mut Printer<'_>, values: &[Attr]) {
        for element in self.syntax {
            match *element {
                Element::Literal { printed, .. } => _ = printer.text(printed),
                Element::Space => _ = printer.text(" "),
                Element::Property(index) => {
                    let index = usize::from(index);
                    self.parameters[index].print(values[index], printer);
                }
                _ => {}
            }
        }
    }
}

fn family_of(definition: &Definition) -> Option<&'static Family> {
    let description: &'static dyn Any = definition.interfaces.description?;
    description.downcast_ref()
}

/// Returns the only type of a described family that has no parameters.
pub(crate) fn only_member(definition: &'static Definition) -> Option<Type> {
    if !family_of(definition)?.parameters.is_empty() {
        return None;
    }
    Some(definition.ty(&[]))
}

/// Returns the nature of a described type, and its parameters.
fn nature_of(ty: Type) -> Option<(Nature, &'static [Attr])> {
    let TypeKind::Dialect(member) = ty.kind() else {
        return None;
    };
    Some((family_of(member.definition)?.nature, member.parameters))
}

fn width(ty: Type) -> Option<u32> {
    match nature_of(ty)? {
        (Nature::Integer(width), _) => Some(width),
        (Nature::IntegerOfWidth(position), parameters) => {
            let width = u16::try_from(parameters[position].as_int()?.to_i64()?).ok()?;
            Some(width.max(1).into())
        }
        _ => None,
    }
}

fn storage(ty: Type) -> Option<Type> {
    let (Nature::Reference { element, extents }, parameters) = nature_of(ty)? else {
        return None;
    };
    let element = parameters[element].to()?;
    Some(match extents {
        Extents::Rank(rank) => Type::memref(&vec![DYNAMIC; rank.into()], element),
        Extents::Parameter(position) => {
            Type::memref(parameters[position].to::<I64Array<'_>>()?.0, element)
        }
    })
}

/// Returns the position of the parameter that `term` names, which must be of one of `kinds`.
fn parameter(declared: &Declaration<'_>, term: &Term<'_>, kinds: &[&str]) -> Result<usize> {
    let name = term.word()?;
    let fields = &declared.fields;
    let Some(position) = fields.iter().position(|field| field.name.text == name) else {
        return Err(term.unknown(
            "parameter of this type",
            fields.iter().map(|field| field.name.text),
        ));
    };
    if !kinds.contains(&fields[position].ty.text) {
        return Err(term.error(format_args!(
            "'{name}' must be declared as {}",
            kinds.join(" or ")
        )));
    }
    Ok(position)
}

fn nature(declared: &Declaration<'_>, clause: &Term<'_>) -> Result<Nature> {
    match clause.text {
        "value" => clause.bind([]).map(|[]| Nature::Value),
        "integer" => {
            let [width] = clause.bind(["width"])?;
            if width.token == Token::Number {
                let bits: std::num::NonZeroU16 = width.number()?;
                return Ok(Nature::Integer(bits.get().into()));
            }
            parameter(declared, width, &["i32", "i64"]).map(Nature::IntegerOfWidth)
        }
        "reference" => {
            let [element, sizes] = clause.bind_some(["element", "sizes"], 1)?;
            let element = parameter(declared, element.unwrap_or(clause), &["Type"])?;
            let extents = match sizes {
                None => Extents::Rank(0),
                Some(rank) if rank.token == Token::Number => Extents::Rank(rank.number()?),
                Some(sizes) => Extents::Parameter(parameter(declared, sizes, &["Shape"])?),
            };
            Ok(Nature::Reference { element, extents })
        }
        _ => Err(clause.unknown(
            "clause of a type",
            ["value", "integer", "reference", "format"],
        )),
    }
}

/// Returns the format `<first, second>`, in which no comma follows a shape.
fn default_format(declared: &Declaration<'_>) -> String {
    let mut text = String::new();
    let mut separator = "`<`";
    for field in &declared.fields {
        text += &format!("{separator} ${} ", field.name.text);
        separator = if field.ty.text == "Shape" {
            "``"
        } else {
            "`,`"
        };
    }
    if !text.is_empty() {
        text += "`>`";
    }
    text
}

/// Compiles the syntax of a type, as that of an op whose properties are the type's parameters.
fn syntax(declared: &Declaration<'_>, format: Option<&Term<'_>>) -> Result<&'static [Element]> {
    let fields = declared.fields.iter().zip(0..).map(|(field, index)| Field {
        name: field.name.text.into(),
        kind: Kind::Property,
        arity: Arity::One,
        index,
        has_default: false,
        has_fixed_type: false,
        rule: None,
        arguments: Vec::new(),
    });
    let (term, text) = match format {
        Some(term) => (term, term.string()?),
        None => (&declared.name, default_format(declared)),
    };
    let mut compiled = format::compile(
        &Fields(fields.collect()),
        term,
        &format!("{text} attr-dict"),
    )?;
    compiled.elements.pop();
    let first_hidden = compiled.shown_properties.trailing_ones() as usize;
    if let Some(field) = declared.fields.get(first_hidden) {
        let name = field.name.text;
        return Err(term.error(format_args!(
            "this format forgets the parameter `{name}`: add `${name}`"
        )));
    }
    let elements = format::elements(compiled.elements);
    match elements {
        []
        | [
            Element::Literal { token: "<", .. },
            ..,
            Element::Literal { token: ">", .. },
        ] => Ok(elements),
        _ => Err(term.error("the format of a type starts with `<` and ends with `>`")),
    }
}

/// Makes the definition of a described family of types.
pub(crate) fn define(declared: &Declaration<'_>, scope: &Scope) -> Result<&'static Definition> {
    check_field_names(declared)?;
    if !declared.cases.is_empty() {
        return Err(declared.name.error("only an op has cases"));
    }
    let mut parameters = Vec::new();
    for field in &declared.fields {
        if let Some(attribute) = field.attributes.first() {
            return Err(attribute.error("a parameter takes no attribute"));
        }
        parameters.push(match field.ty.text {
            "Shape" => PropertyDefinition::of::<Shape>(leak(field.name.text), Presence::Required),
            _ => scope.property(field.name.text, &field.ty)?,
        });
    }

    let (format, clauses) = crate::op::split_format(declared)?;
    let nature = match clauses[..] {
        [] => Nature::Unknown,
        [clause] => nature(declared, clause)?,
        [_, second, ..] => {
            return Err(second.error("a type is only one of `value`, `integer` and `reference`"));
        }
    };
    let mut interfaces = TypeInterfaces::NONE;
    match nature {
        Nature::Unknown => {}
        Nature::Value => interfaces.example = Some(|_, seed| Some(Rc::new(seed % EXAMPLES))),
        Nature::Integer(_) | Nature::IntegerOfWidth(_) => interfaces.width = Some(width),
        Nature::Reference { .. } => interfaces.storage = Some(storage),
    }
    let syntax = syntax(declared, format)?;
    interfaces.description = Some(Box::leak(Box::new(Family {
        parameters,
        syntax,
        nature,
    })));
    Ok(Box::leak(Box::new(Definition {
        name: leak(declared.name.text),
        // The description reads and prints in place of these two.
        parse: |_| Ok(Vec::new()),
        print: |_, _| {},
        interfaces,
    })))
}

pub(crate) fn register(registry: &mut Registry, types: &[&'static Definition]) {
    for definition in types {
        let (dialect, _) = definition.name.split_once('.').unwrap_or_default();
        registry.add_partial_dialect(dialect);
        registry.add_type(definition);
    }
}
