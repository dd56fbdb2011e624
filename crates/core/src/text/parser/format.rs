//! Reads an op by its declarative format.
//!
//! Names and types are noted for each field as they come, in any order, and are matched up at the end.

use smallvec::SmallVec;

use super::{Argument, Parser, ValueName};
use crate::attr::{I64Array, Unit};
use crate::schema::{Anchor, Arity, Element, Format, TypeRule};
use crate::types::DYNAMIC;
use crate::{AttrValue, Block, Diagnostic, OpState, Region, Result, Type};

/// The most operand and result fields that the op macro allows.
const SLOTS: usize = 12;

/// Items that were read for the slots, each slot's in one run.
struct Runs<T: Copy> {
    items: SmallVec<[T; 4]>,
    runs: [(u32, u32); SLOTS],
}

impl<T: Copy> Runs<T> {
    #[inline]
    fn new() -> Self {
        Self { items: SmallVec::new(), runs: [(0, 0); SLOTS] }
    }

    #[inline]
    fn push(&mut self, slot: u8, item: T) {
        let (start, length) = &mut self.runs[usize::from(slot)];
        (*start, *length) = (self.items.len() as u32 - *length, *length + 1);
        self.items.push(item);
    }

    fn extend(&mut self, slot: u8, items: impl IntoIterator<Item = T>) {
        items.into_iter().for_each(|item| self.push(slot, item));
    }

    #[inline]
    fn get(&self, slot: u8) -> &[T] {
        let (start, length) = self.runs[usize::from(slot)];
        &self.items[start as usize..][..length as usize]
    }
}

struct Reading<'a> {
    format: &'static Format,
    state: &'a mut OpState,
    operands: Runs<ValueName>,
    types: Runs<Type>,
    /// Each with its region and its argument field.
    arguments: Vec<(u8, u8, ValueName)>,
    regions: Vec<(u8, Region)>,
    successors: Vec<(u8, Block)>,
}

impl Parser<'_> {
    #[inline]
    pub(super) fn formatted(&mut self, format: &'static Format, state: &mut OpState) -> Result<()> {
        let (arguments, regions, successors) = (Vec::new(), Vec::new(), Vec::new());
        let mut reading =
            Reading { format, state, operands: Runs::new(), types: Runs::new(), arguments, regions, successors };
        reading.elements(self, format.elements)?;
        reading.finish(self)
    }

    /// Reads as many items as `arity` allows.
    #[inline]
    fn repeated(
        &mut self,
        arity: Arity,
        is_next: impl Fn(&Self) -> bool,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if arity == Arity::One || is_next(self) {
            item(self)?;
            while arity == Arity::Variadic && self.eat(",") {
                item(self)?;
            }
        }
        Ok(())
    }
}

impl Reading<'_> {
    fn elements(&mut self, parser: &mut Parser<'_>, elements: &'static [Element]) -> Result<()> {
        let schema = self.state.schema;
        for element in elements {
            match *element {
                Element::Space | Element::Newline => {}
                Element::Literal { token, .. } => parser.expect(token)?,
                Element::Operands(slot) => parser.repeated(schema.slot(slot).arity, Parser::is_at_value, |parser| {
                    parser.value_name().map(|name| self.operands.push(slot, name))
                })?,
                Element::Types(slot) => parser.repeated(schema.slot(slot).arity, Parser::is_at_type, |parser| {
                    parser.ty().map(|ty| self.types.push(slot, ty))
                })?,
                Element::Property(index) => {
                    self.state.properties[usize::from(index)] =
                        Some((schema.properties[usize::from(index)].parse)(parser)?);
                }
                Element::Attributes { keyword: false } => parser.attributes(self.state)?,
                Element::Attributes { keyword: true } => parser.attributes_with_keyword(self.state)?,
                Element::Optional { anchor, elements } if self.is_next(parser, elements) => {
                    self.elements(parser, elements)?;
                    if let Anchor::Flag(index) = anchor {
                        self.state.properties[usize::from(index)] = Some(Unit.to_attr());
                    }
                }
                Element::Optional { .. } => {}
                _ => self.rare_element(parser, element)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn rare_element(&mut self, parser: &mut Parser<'_>, element: &Element) -> Result<()> {
        let schema = self.state.schema;
        match *element {
            Element::Successors(field) => {
                parser.repeated(schema.successors[usize::from(field)], Parser::is_at_block, |parser| {
                    parser.successor().map(|block| self.successors.push((field, block)))
                })?
            }
            Element::Regions { field, .. } => {
                let arguments = self.bound_arguments(field)?;
                parser.repeated(
                    schema.regions[usize::from(field)].arity,
                    |parser| parser.is_at("{"),
                    |parser| {
                        parser.completed_region(self.state, &arguments).map(|region| self.regions.push((field, region)))
                    },
                )?;
            }
            Element::Arguments { region, field } => {
                let is_list = matches!(self.argument_rule(region, field), TypeRule::SameEach(_));
                parser.repeated(if is_list { Arity::Variadic } else { Arity::One }, Parser::is_at_value, |parser| {
                    parser.plain_value_name().map(|name| self.arguments.push((region, field, name)))
                })?;
            }
            Element::FunctionalType { inputs, outputs } => {
                let signature = parser.function_type()?;
                self.types.extend(inputs, signature.inputs.iter().copied());
                self.types.extend(outputs, signature.results.iter().copied());
            }
            Element::Carried { region, field, inits } if parser.eat("iter_args") => {
                let (names, values) = parser.assignments()?;
                self.arguments.extend(names.into_iter().map(|name| (region, field, name)));
                self.operands.extend(inits, values);
                parser.expect("->")?;
                self.types.extend(inits, parser.result_types()?);
            }
            Element::DynamicList { values, constants, brackets } => {
                let numbers = parser.list(brackets, |parser| match parser.is_at_value() {
                    true => parser.value_name().map(|name| self.operands.push(values, name)).map(|()| DYNAMIC),
                    false => parser.integer(),
                })?;
                self.state.properties[usize::from(constants)] = Some(I64Array(&numbers).to_attr());
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn is_next(&self, parser: &Parser<'_>, elements: &[Element]) -> bool {
        match elements.iter().find(|element| !matches!(element, Element::Space | Element::Newline)) {
            Some(Element::Literal { token, .. }) => parser.is_at(token),
            Some(Element::Operands(_) | Element::Arguments { .. }) => parser.is_at_value(),
            Some(Element::Property(index)) => (self.state.schema.properties[usize::from(*index)].is_next)(parser),
            Some(Element::Successors(_)) => parser.is_at_block(),
            Some(Element::Regions { .. }) => parser.is_at("{"),
            Some(Element::Types(_) | Element::FunctionalType { .. }) => parser.is_at_type(),
            Some(Element::DynamicList { brackets, .. }) => parser.is_at(brackets.tokens().0),
            _ => false,
        }
    }

    fn argument_rule(&self, region: u8, field: u8) -> TypeRule {
        self.state.schema.regions[usize::from(region)].arguments.unwrap_or_default()[usize::from(field)].rule
    }

    fn bound_arguments(&self, region: u8) -> Result<Vec<Argument>> {
        let mut names: Vec<_> = self.arguments.iter().filter(|argument| argument.0 == region).collect();
        names.sort_by_key(|argument| argument.1);
        let fields = names.chunk_by(|first, second| first.1 == second.1).flat_map(|names| names.iter().enumerate());
        let argument = |(position, &&(_, field, name))| {
            Ok(Argument::new(name, self.type_by(self.argument_rule(region, field), 0, position)?))
        };
        fields.map(argument).collect()
    }

    /// The type of the value at `position` in `slot`, which follows `rule`.
    #[inline]
    fn type_by(&self, mut rule: TypeRule, mut slot: u8, mut position: usize) -> Result<Type> {
        let ty = loop {
            (slot, position) = match rule {
                TypeRule::Free => break self.types.get(slot).get(position).copied(),
                TypeRule::Fixed(ty) => break Some(ty),
                TypeRule::OfProperty(index) => {
                    break self.state.properties[usize::from(index)].and_then(|value| value.ty());
                }
                TypeRule::Derived(source, derive) => return self.derived(source, derive),
                TypeRule::Same(source) => (source, 0),
                TypeRule::SameEach(source) => (source, position),
            };
            rule = self.format.types[usize::from(slot)];
        };
        ty.ok_or_else(|| self.error(format_args!("is not given a type for each of its values")))
    }

    fn derived(&self, source: u8, derive: fn(Type) -> Option<Type>) -> Result<Type> {
        let (field, ty) =
            (self.state.schema.slot(source), self.type_by(self.format.types[usize::from(source)], source, 0)?);
        derive(ty).ok_or_else(|| {
            self.error(format_args!("needs '{}' to be {}, but it is {ty}", field.name, field.constraint.description))
        })
    }

    #[cold]
    fn error(&self, message: std::fmt::Arguments<'_>) -> Diagnostic {
        Diagnostic::error(self.state.location, format_args!("'{}' {message}", self.state.schema.name))
    }

    /// How many types `slot` has, unless it has one for however many values there are.
    #[inline]
    fn type_count(&self, slot: u8) -> Option<usize> {
        match self.format.types[usize::from(slot)] {
            TypeRule::Free => Some(self.types.get(slot).len()),
            TypeRule::SameEach(source) => self.type_count(source).or(Some(self.operands.get(source).len())),
            _ => None,
        }
    }

    #[inline]
    fn finish(&mut self, parser: &mut Parser<'_>) -> Result<()> {
        let schema = self.state.schema;
        for (slot, &rule) in (0..).zip(self.format.types) {
            if usize::from(slot) < schema.operands.fields.len() {
                let names = self.operands.get(slot);
                parser.check_type_count(names, self.type_count(slot).unwrap_or(names.len()))?;
                for (position, &name) in names.iter().enumerate() {
                    let value = parser.resolve(name, self.type_by(rule, slot, position)?)?;
                    self.state.operands.push(value);
                }
                self.state.end_operand_field();
            } else {
                for position in 0..self.type_count(slot).unwrap_or(1) {
                    let ty = self.type_by(rule, slot, position)?;
                    self.state.result_types.push(ty);
                }
            }
        }
        for (field, definition) in (0..).zip(schema.regions) {
            let read = self.state.regions.len();
            self.state.regions.extend(self.regions.iter().filter(|region| region.0 == field).map(|region| region.1));
            if self.state.regions.len() == read && definition.arity == Arity::One {
                parser.absent_region(self.state);
            }
        }
        if !self.successors.is_empty() {
            self.successors.sort_by_key(|successor| successor.0);
            self.state.successors.extend(self.successors.iter().map(|successor| successor.1));
        }
        Ok(())
    }
}
