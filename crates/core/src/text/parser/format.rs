//! Reads an op by its declarative format.
//!
//! A format may give names and types in any order. They are recorded for each slot (an operand or
//! result field) as they come, and are matched up at the end.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Argument, Parser, ValueName};
use crate::attr::{I64Array, Unit};
use crate::schema::{Anchor, Arity, Element, Format, TypeRule};
use crate::types::DYNAMIC;
use crate::{AttrValue, Block, Brackets, Diagnostic, OpState, Region, Result, Type};

/// The most operand and result fields that the op macro allows.
const SLOTS: usize = 12;

/// A range of a stack.
#[derive(Clone, Copy, Default)]
struct Run {
    start: u32,
    length: u32,
}

/// Where the items that were read for each slot lie. The items of one slot are consecutive.
///
/// The items of all the ops that are being read lie on one stack, so that reading an op allocates
/// nothing.
#[derive(Default)]
struct Runs([Run; SLOTS]);

impl Runs {
    #[inline(always)]
    fn push<T>(&mut self, stack: &mut Vec<T>, slot: u8, item: T) {
        let run = &mut self.0[usize::from(slot)];
        run.start = stack.len() as u32 - run.length;
        run.length += 1;
        stack.push(item);
    }

    fn extend<T>(&mut self, stack: &mut Vec<T>, slot: u8, items: impl IntoIterator<Item = T>) {
        for item in items {
            self.push(stack, slot, item);
        }
    }

    /// Returns where on the stack the items of `slot` are.
    #[inline(always)]
    fn of(&self, slot: u8) -> Range<usize> {
        let Run { start, length } = self.0[usize::from(slot)];
        start as usize..start as usize + length as usize
    }
}

/// The stacks that [`Runs`] index.
#[derive(Default)]
pub(super) struct Stacks {
    operands: Vec<ValueName>,
    types: Vec<Type>,
}

/// The parts that few ops have. They are boxed, so that other ops do not pay for them.
#[derive(Default)]
struct RareParts {
    arguments: Vec<ArgumentName>,
    /// Each region, after the index of its field.
    regions: SmallVec<[(u8, Region); 2]>,
    /// Each successor, after the index of its field.
    successors: SmallVec<[(u8, Block); 2]>,
}

/// The name of a region's argument, which is read before the region.
struct ArgumentName {
    /// The index of the region field.
    region: u8,
    /// The index of the argument field in that region.
    field: u8,
    name: ValueName,
}

/// The state of reading one op.
struct Reading<'a> {
    format: &'static Format,
    state: &'a mut OpState,
    operands: Runs,
    types: Runs,
    rare_parts: Option<Box<RareParts>>,
}

impl Parser<'_> {
    /// Reads the text after an op's name into `state`, as `format` describes it.
    #[inline]
    pub(super) fn formatted(&mut self, format: &'static Format, state: &mut OpState) -> Result<()> {
        let operands = self.stacks.operands.len();
        let types = self.stacks.types.len();
        let mut reading = Reading {
            format,
            state,
            operands: Runs::default(),
            types: Runs::default(),
            rare_parts: None,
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
    /// Reads the text that `elements` of a declarative format describe, and records the op's parts.
    fn elements(&mut self, parser: &mut Parser<'_>, elements: &'static [Element]) -> Result<()> {
        let schema = self.state.schema;
        for element in elements {
            match *element {
                Element::Space | Element::Newline => {}
                Element::Literal { token, .. } => parser.expect(token)?,
                Element::Operands(slot) => {
                    parser.repeated(schema.slot(slot).arity, Parser::is_at_value, |parser| {
                        let name = parser.value_name()?;
                        self.operands.push(&mut parser.stacks.operands, slot, name);
                        Ok(())
                    })?
                }
                Element::Types(slot) => {
                    parser.repeated(schema.slot(slot).arity, Parser::is_at_type, |parser| {
                        let ty = parser.ty()?;
                        self.types.push(&mut parser.stacks.types, slot, ty);
                        Ok(())
                    })?
                }
                Element::Property(index) => {
                    let index = usize::from(index);
                    let value = schema.properties[index].parse(parser)?;
                    self.state.properties[index] = Some(value);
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

    /// Reads an element that few ops have. This is out of line to keep [`Self::elements`] small.
    #[inline(never)]
    fn rare_element(&mut self, parser: &mut Parser<'_>, element: &Element) -> Result<()> {
        match *element {
            Element::Successors(field) => self.successors(parser, field),
            Element::Regions { field, .. } => self.regions(parser, field),
            Element::Arguments { region, field } => self.argument_names(parser, region, field),
            Element::FunctionalType { inputs, outputs } => {
                let signature = parser.function_type()?;
                let stack = &mut parser.stacks.types;
                let mut types = signature.inputs.iter().copied();
                for (position, &slot) in inputs.iter().enumerate() {
                    let is_last = position + 1 == inputs.len();
                    let count = if is_last { types.len() } else { 1 };
                    self.types.extend(stack, slot, types.by_ref().take(count));
                }
                self.types
                    .extend(stack, outputs, signature.results.iter().copied());
                Ok(())
            }
            Element::Carried {
                region,
                field,
                inits,
            } => self.carried(parser, region, field, inits),
            Element::DynamicList {
                values,
                constants,
                brackets,
            } => self.dynamic_list(parser, values, constants, brackets),
            _ => Ok(()),
        }
    }

    fn successors(&mut self, parser: &mut Parser<'_>, field: u8) -> Result<()> {
        let arity = self.state.schema.successors[usize::from(field)];
        parser.repeated(arity, Parser::is_at_block, |parser| {
            let block = parser.successor()?;
            self.rare_parts().successors.push((field, block));
            Ok(())
        })
    }

    fn regions(&mut self, parser: &mut Parser<'_>, field: u8) -> Result<()> {
        let arguments = self.bound_arguments(parser, field)?;
        let arity = self.state.schema.regions[usize::from(field)].arity;
        let is_at_region = |parser: &Parser<'_>| parser.is_at("{");
        parser.repeated(arity, is_at_region, |parser| {
            let region = parser.completed_region(self.state, &arguments)?;
            self.rare_parts().regions.push((field, region));
            Ok(())
        })
    }

    fn argument_names(&mut self, parser: &mut Parser<'_>, region: u8, field: u8) -> Result<()> {
        let arity = match self.argument_rule(region, field) {
            TypeRule::SameEach(_) => Arity::Variadic,
            _ => Arity::One,
        };
        parser.repeated(arity, Parser::is_at_value, |parser| {
            let name = parser.defined_value_name()?;
            self.rare_parts().arguments.push(ArgumentName {
                region,
                field,
                name,
            });
            Ok(())
        })
    }

    /// Reads `iter_args(%a = %x) -> (i32)`, if it comes next. The initial values go to the slot
    /// `inits`.
    fn carried(&mut self, parser: &mut Parser<'_>, region: u8, field: u8, inits: u8) -> Result<()> {
        if !parser.eat("iter_args") {
            return Ok(());
        }
        let (names, values) = parser.assignments()?;
        let arguments = names.into_iter().map(|name| ArgumentName {
            region,
            field,
            name,
        });
        self.rare_parts().arguments.extend(arguments);
        self.operands
            .extend(&mut parser.stacks.operands, inits, values);

        parser.expect("->")?;
        let types = parser.result_types()?;
        self.types.extend(&mut parser.stacks.types, inits, types);
        Ok(())
    }

    /// Reads `[%a, 4]`. The values go to `slot`, and the numbers go to `property`, with [`DYNAMIC`]
    /// in place of each value.
    fn dynamic_list(
        &mut self,
        parser: &mut Parser<'_>,
        slot: u8,
        property: u8,
        brackets: Brackets,
    ) -> Result<()> {
        let numbers = parser.short_list(brackets, |parser| {
            if !parser.is_at_value() {
                return parser.integer();
            }
            let name = parser.value_name()?;
            self.operands.push(&mut parser.stacks.operands, slot, name);
            Ok(DYNAMIC)
        })?;
        self.state.properties[usize::from(property)] = Some(I64Array(&numbers).to_attr());
        Ok(())
    }

    /// Whether the optional group of `elements` comes next, judging by its first element.
    #[inline]
    fn is_next(&self, parser: &Parser<'_>, elements: &[Element]) -> bool {
        let first = elements
            .iter()
            .find(|element| !matches!(element, Element::Space | Element::Newline));
        match first {
            Some(Element::Literal { token, .. }) => parser.is_at(token),
            Some(Element::Operands(_) | Element::Arguments { .. }) => parser.is_at_value(),
            Some(Element::Property(index)) => {
                self.state.schema.properties[usize::from(*index)].is_next(parser)
            }
            Some(Element::Successors(_)) => parser.is_at_block(),
            Some(Element::Regions { .. }) => parser.is_at("{"),
            Some(Element::Types(_) | Element::FunctionalType { .. }) => parser.is_at_type(),
            Some(Element::DynamicList { brackets, .. }) => parser.is_at(brackets.tokens().0),
            _ => false,
        }
    }

    fn argument_rule(&self, region: u8, field: u8) -> TypeRule {
        let region = &self.state.schema.regions[usize::from(region)];
        // A format refers only to arguments that the region declares.
        region.arguments.unwrap_or_default()[usize::from(field)].rule
    }

    fn rare_parts(&mut self) -> &mut RareParts {
        self.rare_parts.get_or_insert_default()
    }

    /// Returns the arguments of `region` that have been named so far, in the order of their fields.
    fn bound_arguments(&self, parser: &Parser<'_>, region: u8) -> Result<Vec<Argument>> {
        let Some(parts) = &self.rare_parts else {
            return Ok(Vec::new());
        };
        let mut names: Vec<_> = parts
            .arguments
            .iter()
            .filter(|argument| argument.region == region)
            .collect();
        names.sort_by_key(|argument| argument.field);

        let mut arguments = Vec::with_capacity(names.len());
        for same_field in names.chunk_by(|first, second| first.field == second.field) {
            for (position, argument) in same_field.iter().enumerate() {
                let rule = self.argument_rule(region, argument.field);
                let ty = self.type_by(parser, rule, 0, position)?;
                arguments.push(Argument::new(argument.name, ty));
            }
        }
        Ok(arguments)
    }

    /// Returns the type of the value at `position` in `slot`, which follows `rule`.
    #[inline(always)]
    fn type_by(
        &self,
        parser: &Parser<'_>,
        mut rule: TypeRule,
        mut slot: u8,
        mut position: usize,
    ) -> Result<Type> {
        let ty = loop {
            match rule {
                TypeRule::Free => {
                    let index = self.types.of(slot).nth(position);
                    break index.map(|index| parser.stacks.types[index]);
                }
                TypeRule::Fixed(ty) => break Some(ty),
                TypeRule::Lazy(ty) => break Some(ty()),
                TypeRule::OfProperty(index) => {
                    break self.state.properties[usize::from(index)].and_then(|value| value.ty());
                }
                TypeRule::FromProperty(index, derive) => {
                    return self.derived_from_property(index, derive);
                }
                TypeRule::Derived(source, derive) => return self.derived(parser, source, derive),
                TypeRule::Same(source) => {
                    slot = source;
                    position = 0;
                }
                TypeRule::SameEach(source) => slot = source,
            }
            rule = self.format.types[usize::from(slot)];
        };
        ty.ok_or_else(|| self.error(format_args!("is not given a type for each of its values")))
    }

    /// Returns the type that `derive` computes from the type of the slot `source`.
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

    /// Returns the type that `derive` computes from the property at `index`.
    #[inline(never)]
    fn derived_from_property(
        &self,
        index: u8,
        derive: fn(crate::Attr) -> Option<Type>,
    ) -> Result<Type> {
        let name = self.state.schema.properties[usize::from(index)].name;
        self.state.properties[usize::from(index)]
            .and_then(derive)
            .ok_or_else(|| self.error(format_args!("needs a '{name}' from which a type follows")))
    }

    #[cold]
    fn error(&self, message: std::fmt::Arguments<'_>) -> Diagnostic {
        Diagnostic::error(
            self.state.location,
            format_args!("'{}' {message}", self.state.schema.name),
        )
    }

    /// Returns how many types `slot` has, or `None` if one type serves all of its values.
    #[inline(always)]
    fn type_count(&self, mut slot: u8) -> Option<usize> {
        let mut count = None;
        loop {
            match self.format.types[usize::from(slot)] {
                TypeRule::Free => return Some(self.types.of(slot).len()),
                TypeRule::SameEach(source) => {
                    slot = source;
                    count = Some(self.operands.of(source).len());
                }
                _ => return count,
            }
        }
    }

    /// Matches the names with their types, and adds the operands and result types to the op.
    #[inline]
    fn finish(&mut self, parser: &mut Parser<'_>) -> Result<()> {
        let schema = self.state.schema;
        for (slot, &rule) in (0..).zip(self.format.types) {
            if usize::from(slot) < schema.operands.fields.len() {
                let names = self.operands.of(slot);
                if let Some(types) = self.type_count(slot)
                    && types != names.len()
                {
                    return Err(parser.wrong_type_count(&parser.stacks.operands[names], types));
                }
                for (position, index) in names.enumerate() {
                    let name = parser.stacks.operands[index];
                    let ty = self.type_by(parser, rule, slot, position)?;
                    let value = parser.resolve(name, ty)?;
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
        if self.rare_parts.is_some() || !schema.regions.is_empty() {
            self.finish_regions_and_successors(parser);
        }
        Ok(())
    }

    /// Adds the regions and the successors to the op, in the order of their fields.
    #[inline(never)]
    fn finish_regions_and_successors(&mut self, parser: &mut Parser<'_>) {
        let RareParts {
            regions,
            mut successors,
            ..
        } = std::mem::take(self.rare_parts());
        for (field, definition) in (0..).zip(self.state.schema.regions) {
            let count_before = self.state.regions.len();
            for &(owner, region) in &regions {
                if owner == field {
                    self.state.regions.push(region);
                }
            }
            if self.state.regions.len() == count_before && definition.arity == Arity::One {
                parser.absent_region(self.state);
            }
        }
        successors.sort_by_key(|&(field, _)| field);
        self.state
            .successors
            .extend(successors.iter().map(|&(_, block)| block));
    }
}
