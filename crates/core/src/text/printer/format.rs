//! Prints an op by its declarative format.

use super::Printer;
use crate::attr::I64Array;
use crate::schema::{Anchor, Arity, Element, Fields, Format, TypeRule};
use crate::types::DYNAMIC;
use crate::{ArgumentField, Brackets, Handle, Handles, Ir, Op, Values};

/// Returns the regions or successors in one field. Only the last field can be a list.
fn members<T: Handle>(all: Handles<'_, T>, field: u8, arity: Arity) -> Handles<'_, T> {
    let field = usize::from(field);
    if arity == Arity::Variadic {
        all.slice(field..)
    } else {
        all.slice(field..=field)
    }
}

/// Returns the entry arguments of `region` that belong to the argument field `field`. At most one
/// such field is a list.
fn arguments(ir: &Ir, op: Op, region: u8, field: u8) -> Values<'_> {
    // A format refers only to arguments that the region declares.
    let fields = op.schema(ir).regions[usize::from(region)]
        .arguments
        .unwrap_or_default();
    let region = op.region(ir, region.into());
    let before = usize::from(field);
    let all = region.arguments(ir);
    let after = fields.len() - 1 - before;
    let list_field = fields
        .iter()
        .position(|argument| matches!(argument.rule, TypeRule::SameEach(_)));
    match list_field {
        Some(list) if list == before => ArgumentField::between(before, after).values(ir, region),
        Some(list) if list < before => all.slice(all.len() - 1 - after..all.len() - after),
        _ => all.slice(before..=before),
    }
}

/// Whether `format` prints the property at `index` itself.
#[inline]
fn shows_property(format: &Format, index: usize) -> bool {
    index < u64::BITS as usize && format.shown_properties >> index & 1 == 1
}

/// Whether `op` has the `anchor` of an optional group, so that the group is printed.
#[inline]
fn has_anchor(ir: &Ir, op: Op, fields: &Fields<'_>, anchor: Anchor) -> bool {
    match anchor {
        Anchor::Region(field) => op
            .regions(ir)
            .get(field.into())
            .is_some_and(|region| !region.is_empty(ir)),
        Anchor::Flag(index) | Anchor::Property(index) => {
            op.stored_properties(ir)[usize::from(index)].is_some()
        }
        Anchor::Values(slot) => !fields.get(slot).is_empty(),
    }
}

impl Printer<'_> {
    /// Prints the part of `op` after its name, by its declarative `format`.
    #[inline]
    pub(super) fn formatted(&mut self, op: Op, format: &Format) {
        let ir = self.arena();
        let fields = op.schema(ir).fields_of(ir, op);
        self.elements(op, &fields, format, format.elements);
    }

    /// Prints the parts of `op` that `elements` describe: all of `format`, or one optional group.
    fn elements(
        &mut self,
        op: Op,
        fields: &Fields<'_>,
        format: &Format,
        elements: &[Element],
    ) -> &mut Self {
        let ir = self.arena();
        for element in elements {
            match *element {
                Element::Space => self.text(" "),
                Element::Literal { printed, .. } => self.text(printed),
                Element::Operands(slot) => self.values(fields.get(slot)),
                Element::Types(slot) => self.types(fields.get(slot).types(ir)),
                Element::Attributes { keyword } => {
                    let opening = if keyword { " attributes {" } else { " {" };
                    self.unshown_attributes(op, opening, |index, _| {
                        index.is_some_and(|index| shows_property(format, index))
                    })
                }
                Element::Optional { anchor, elements } => {
                    if !has_anchor(ir, op, fields, anchor) {
                        continue;
                    }
                    self.elements(op, fields, format, elements)
                }
                _ => self.rare_element(op, element),
            };
        }
        self
    }

    /// Prints an element that few ops have. This is out of line to keep [`Self::elements`] small.
    #[inline(never)]
    fn rare_element(&mut self, op: Op, element: &Element) -> &mut Self {
        let ir = self.arena();
        let schema = op.schema(ir);
        let values = |slot| schema.slot_values(ir, op, slot);
        match *element {
            Element::Property(index) => {
                if let Some(value) = op.property(ir, index.into()) {
                    schema.properties[usize::from(index)].print(value, self);
                }
                self
            }
            Element::Successors(field) => {
                let arity = schema.successors[usize::from(field)];
                self.list(members(op.successors(ir), field, arity), Self::successor)
            }
            Element::Regions {
                field,
                has_bound_arguments,
            } => {
                let print = if has_bound_arguments {
                    Self::body
                } else {
                    Self::region
                };
                let arity = schema.regions[usize::from(field)].arity;
                self.list(members(op.regions(ir), field, arity), print)
            }
            Element::Arguments { region, field } => self.values(arguments(ir, op, region, field)),
            Element::FunctionalType { inputs, outputs } => {
                let inputs = inputs.iter().flat_map(|&slot| values(slot).types(ir));
                self.function_type(inputs, values(outputs).types(ir))
            }
            Element::Carried {
                region,
                field,
                inits,
            } => self.carried(arguments(ir, op, region, field), values(inits)),
            Element::DynamicList {
                values: slot,
                constants,
                brackets,
            } => {
                let numbers = op
                    .property(ir, constants.into())
                    .and_then(|list| list.to::<I64Array>())
                    .map_or(&[][..], |list| list.0);
                self.dynamic_list(brackets, numbers, values(slot))
            }
            Element::Newline => self.newline(),
            _ => self,
        }
    }

    /// Prints `[%a, 4]`, taking the next of `values` for each number that is [`DYNAMIC`].
    pub fn dynamic_list(
        &mut self,
        brackets: Brackets,
        numbers: &[i64],
        mut values: Values<'_>,
    ) -> &mut Self {
        let (open, close) = brackets.tokens();
        self.text(open).list(numbers, |printer, &number| {
            if number == DYNAMIC
                && let Some(value) = values.next()
            {
                printer.value(value)
            } else {
                printer.integer(number)
            }
        });
        self.text(close)
    }
}
