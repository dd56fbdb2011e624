//! Reads an op by its declarative format.
//!
//! Names and types are noted for each field as they come, in any order, and are matched up at the end.

use std::ops::Range;

use super::{Argument, Parser, ValueName};
use crate::attr::{I64Array, Unit};
use crate::schema::{Anchor, Arity, Element, Format, TypeRule};
use crate::types::DYNAMIC;
use crate::{AttrValue, Block, Diagnostic, OpState, Region, Result, Type};

/// The most operand and result fields that the op macro allows.
const SLOTS: usize = 12;

/// Items that were read for the slots, each slot's in one run.
///
/// The items of all the ops that are being read lie on one stack, so that reading an op allocates nothing.
#[derive(Default)]
struct Runs([(u32, u32); SLOTS]);

impl Runs {
    #[inline(always)]
    fn push<T>(&mut self, stack: &mut Vec<T>, slot: u8, item: T) {
        let (start, length) = &mut self.0[usize::from(slot)];
        (*start, *length) = (stack.len() as u32 - *length, *length + 1);
        stack.push(item);
    }

    fn extend<T>(&mut self, stack: &mut Vec<T>, slot: u8, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.push(stack, slot, item);
        }
    }

    /// Where on the stack the items of `slot` are.
    #[inline(always)]
    fn of(&self, slot: u8) -> Range<usize> {
        let (start, length) = self.0[usize::from(slot)];
        start as usize..start as usize + length as usize
    }
}

/// The stacks of [`Runs`].
#[derive(Default)]
pub(super) struct Stacks {
    operands: Vec<ValueName>,
    types: Vec<Type>,
}

/// What few ops have.
#[derive(Default)]
struct Edges {
    /// Each with its region and its argument field.
    arguments: Vec<(u8, u8, ValueName)>,
    regions: Vec<(u8, Region)>,
    successors: Vec<(u8, Block)>,
}

struct Reading<'a> {
    format: &'static Format,
    state: &'a mut OpState,
    operands: Runs,
    types: Runs,
    edges: Option<Box<Edges>>,
}

impl Parser<'_> {
    #[inline]
    pub(super) fn formatted(&mut self, format: &'static Format, state: &mut OpState) -> Result<()> {
        let operands = self.stacks.operands.len();
        let types = self.stacks.types.len();
        let mut reading = Reading {
            format,
            state,
            operands: Runs::default(),
            types: Runs::default(),
            edges: None,
        };
        reading.elements(self, format.elements)?;
        reading.finish(self)?;
        self.stacks.operands.truncate(operands);
        self.stacks.types.truncate(types);
        Ok(())
    }

    /// Reads as many items as `arity` allows.
    #[inline(always)]
    fn repeated(
        &mut self,
        arity: Arity,
        is_next: impl Fn(&Self) -> bool,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut has_more = arity == Arity::One || is_next(self);
        while has_more {
            item(self)?;
            has_more = arity == Arity::Variadic && self.eat(",");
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
                Element::Operands(slot) => {
                    parser.repeated(schema.slot(slot).arity, Parser::is_at_value, |parser| {
                        parser
                            .value_name()
                            .map(|name| self.operands.push(&mut parser.stacks.operands, slot, name))
                    })?
                }
                Element::Types(slot) => {
                    parser.repeated(schema.slot(slot).arity, Parser::is_at_type, |parser| {
                        parser
                            .ty()
                            .map(|ty| self.types.push(&mut parser.stacks.types, slot, ty))
                    })?
                }
                Element::Property(index) => {
                    self.state.properties[usize::from(index)] =
                        Some((schema.properties[usize::from(index)].parse)(parser)?);
                }
                Element::Attributes { keyword: false } => parser.attributes(self.state)?,
                Element::Attributes { keyword: true } => {
                    parser.attributes_with_keyword(self.state)?
                }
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
            Element::Successors(field) => parser.repeated(
                schema.successors[usize::from(field)],
                Parser::is_at_block,
                |parser| {
                    parser
                        .successor()
                        .map(|block| self.edges().successors.push((field, block)))
                },
            )?,
            Element::Regions { field, .. } => {
                let arguments = self.bound_arguments(parser, field)?;
                parser.repeated(
                    schema.regions[usize::from(field)].arity,
                    |parser| parser.is_at("{"),
                    |parser| {
                        parser
                            .completed_region(self.state, &arguments)
                            .map(|region| self.edges().regions.push((field, region)))
                    },
                )?;
            }
            Element::Arguments { region, field } => {
                let is_list = matches!(self.argument_rule(region, field), TypeRule::SameEach(_));
                parser.repeated(
                    if is_list { Arity::Variadic } else { Arity::One },
                    Parser::is_at_value,
                    |parser| {
                        parser
                            .plain_value_name()
                            .map(|name| self.edges().arguments.push((region, field, name)))
                    },
                )?;
            }
            Element::FunctionalType { inputs, outputs } => {
                let signature = parser.function_type()?;
                self.types.extend(
                    &mut parser.stacks.types,
                    inputs,
                    signature.inputs.iter().copied(),
                );
                self.types.extend(
                    &mut parser.stacks.types,
                    outputs,
                    signature.results.iter().copied(),
                );
            }
            Element::Carried {
                region,
                field,
                inits,
            } if parser.eat("iter_args") => {
                let (names, values) = parser.assignments()?;
                self.edges()
                    .arguments
                    .extend(names.into_iter().map(|name| (region, field, name)));
                self.operands
                    .extend(&mut parser.stacks.operands, inits, values);
                let types = parser.expect("->").and_then(|()| parser.result_types())?;
                self.types.extend(&mut parser.stacks.types, inits, types);
            }
            Element::DynamicList {
                values,
                constants,
                brackets,
            } => {
                let numbers = parser.list(brackets, |parser| match parser.is_at_value() {
                    true => parser
                        .value_name()
                        .map(|name| {
                            self.operands
                                .push(&mut parser.stacks.operands, values, name)
                        })
                        .map(|()| DYNAMIC),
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
        match elements
            .iter()
            .find(|element| !matches!(element, Element::Space | Element::Newline))
        {
            Some(Element::Literal { token, .. }) => parser.is_at(token),
            Some(Element::Operands(_) | Element::Arguments { .. }) => parser.is_at_value(),
            Some(Element::Property(index)) => {
                (self.state.schema.properties[usize::from(*index)].is_next)(parser)
            }
            Some(Element::Successors(_)) => parser.is_at_block(),
            Some(Element::Regions { .. }) => parser.is_at("{"),
            Some(Element::Types(_) | Element::FunctionalType { .. }) => parser.is_at_type(),
            Some(Element::DynamicList { brackets, .. }) => parser.is_at(brackets.tokens().0),
            _ => false,
        }
    }

    fn argument_rule(&self, region: u8, field: u8) -> TypeRule {
        self.state.schema.regions[usize::from(region)]
            .arguments
            .unwrap_or_default()[usize::from(field)]
        .rule
    }

    fn edges(&mut self) -> &mut Edges {
        self.edges.get_or_insert_default()
    }

    fn bound_arguments(&self, parser: &Parser<'_>, region: u8) -> Result<Vec<Argument>> {
        let mut names: Vec<_> = self
            .edges
            .iter()
            .flat_map(|edges| &edges.arguments)
            .filter(|argument| argument.0 == region)
            .collect();
        names.sort_by_key(|argument| argument.1);
        let fields = names
            .chunk_by(|first, second| first.1 == second.1)
            .flat_map(|names| names.iter().enumerate());
        let argument = |(position, &&(_, field, name))| {
            Ok(Argument::new(
                name,
                self.type_by(parser, self.argument_rule(region, field), 0, position)?,
            ))
        };
        fields.map(argument).collect()
    }

    /// The type of the value at `position` in `slot`, which follows `rule`.
    #[inline(always)]
    fn type_by(
        &self,
        parser: &Parser<'_>,
        mut rule: TypeRule,
        mut slot: u8,
        mut position: usize,
    ) -> Result<Type> {
        let ty = loop {
            (slot, position) = match rule {
                TypeRule::Free => {
                    break self
                        .types
                        .of(slot)
                        .nth(position)
                        .map(|at| parser.stacks.types[at]);
                }
                TypeRule::Fixed(ty) => break Some(ty),
                TypeRule::OfProperty(index) => {
                    break self.state.properties[usize::from(index)].and_then(|value| value.ty());
                }
                TypeRule::Derived(source, derive) => return self.derived(parser, source, derive),
                TypeRule::Same(source) => (source, 0),
                TypeRule::SameEach(source) => (source, position),
            };
            rule = self.format.types[usize::from(slot)];
        };
        ty.ok_or_else(|| self.error(format_args!("is not given a type for each of its values")))
    }

    #[inline(never)]
    fn derived(
        &self,
        parser: &Parser<'_>,
        source: u8,
        derive: fn(Type) -> Option<Type>,
    ) -> Result<Type> {
        let field = self.state.schema.slot(source);
        let ty = self.type_by(parser, self.format.types[usize::from(source)], source, 0)?;
        derive(ty).ok_or_else(|| {
            self.error(format_args!(
                "needs '{}' to be {}, but it is {ty}",
                field.name, field.constraint.description
            ))
        })
    }

    #[cold]
    fn error(&self, message: std::fmt::Arguments<'_>) -> Diagnostic {
        Diagnostic::error(
            self.state.location,
            format_args!("'{}' {message}", self.state.schema.name),
        )
    }

    /// How many types `slot` has, unless it has one for however many values there are.
    #[inline(always)]
    fn type_count(&self, mut slot: u8) -> Option<usize> {
        let mut count = None;
        loop {
            match self.format.types[usize::from(slot)] {
                TypeRule::Free => return Some(self.types.of(slot).len()),
                TypeRule::SameEach(source) => {
                    (slot, count) = (source, Some(self.operands.of(source).len()))
                }
                _ => return count,
            }
        }
    }

    #[inline]
    fn finish(&mut self, parser: &mut Parser<'_>) -> Result<()> {
        let schema = self.state.schema;
        for (slot, &rule) in (0..).zip(self.format.types) {
            if usize::from(slot) < schema.operands.fields.len() {
                let names = self.operands.of(slot);
                if let Some(types) = self.type_count(slot).filter(|&types| types != names.len()) {
                    return Err(parser.wrong_type_count(&parser.stacks.operands[names], types));
                }
                for (position, at) in names.enumerate() {
                    let value = parser.resolve(
                        parser.stacks.operands[at],
                        self.type_by(parser, rule, slot, position)?,
                    )?;
                    self.state.operands.push(value);
                }
                self.state.end_operand_field();
            } else {
                for position in 0..self.type_count(slot).unwrap_or(1) {
                    let ty = self.type_by(parser, rule, slot, position)?;
                    self.state.result_types.push(ty);
                }
            }
        }
        if self.edges.is_some() || !schema.regions.is_empty() {
            self.finish_edges(parser);
        }
        Ok(())
    }

    #[inline(never)]
    fn finish_edges(&mut self, parser: &mut Parser<'_>) {
        let Edges {
            regions,
            mut successors,
            ..
        } = std::mem::take(self.edges());
        for (field, definition) in (0..).zip(self.state.schema.regions) {
            let read = self.state.regions.len();
            self.state.regions.extend(
                regions
                    .iter()
                    .filter(|region| region.0 == field)
                    .map(|region| region.1),
            );
            if self.state.regions.len() == read && definition.arity == Arity::One {
                parser.absent_region(self.state);
            }
        }
        successors.sort_by_key(|successor| successor.0);
        self.state
            .successors
            .extend(successors.iter().map(|successor| successor.1));
    }
}
