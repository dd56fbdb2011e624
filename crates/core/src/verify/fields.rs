//! Holds an op to the fields that its schema declares.

use crate::diagnostic::counted;
use crate::schema::{Arity, Presence, Schema, TypeRule, ValueDefinitions};
use crate::text::type_list;
use crate::{Diagnostic, Ir, Op, Result, Value, ensure};

#[inline]
pub(super) fn verify(ir: &Ir, op: Op, schema: &'static Schema) -> Result<()> {
    let (regions, successors) = (op.regions(ir).len(), op.successors(ir).len());
    if regions + successors + schema.regions.len() + schema.successors.len() > 0 {
        verify_count(ir, op, schema.regions.iter().map(|region| region.arity), regions, "region")?;
        verify_count(ir, op, schema.successors.iter().copied(), successors, "successor")?;
    }
    verify_value_count(ir, op, &schema.results, op.results(ir).len(), "result")?;
    if schema.segments.is_none() {
        verify_value_count(ir, op, &schema.operands, op.operands(ir).len(), "operand")?;
    }
    verify_properties(ir, op, schema)?;
    if let Some(sizes) = schema.segment_sizes(ir, op) {
        verify_segments(ir, op, sizes)?;
    }
    schema.slots().try_for_each(|slot| verify_slot(ir, op, schema, slot))?;
    if regions > 0 { verify_region_arguments(ir, op, schema) } else { Ok(()) }
}

fn verify_count(ir: &Ir, op: Op, fields: impl Iterator<Item = Arity> + Clone, actual: usize, noun: &str) -> Result<()> {
    let singles = fields.clone().filter(|&arity| arity == Arity::One).count();
    let has_list = fields.count() > singles;
    let least = if has_list { "at least " } else { "" };
    ensure!(
        ir,
        op,
        actual == singles || has_list && actual > singles,
        "needs {least}{}, but has {actual}",
        counted(singles, noun)
    );
    Ok(())
}

#[inline]
fn verify_value_count(ir: &Ir, op: Op, fields: &ValueDefinitions, actual: usize, noun: &str) -> Result<()> {
    if actual == fields.singles.into() {
        return Ok(());
    }
    verify_count(ir, op, fields.fields.iter().map(|field| field.arity), actual, noun)?;
    let is_even = (actual - usize::from(fields.singles)).is_multiple_of(fields.lists.into());
    ensure!(ir, op, is_even, "needs its lists of {noun}s to be equally long");
    Ok(())
}

#[inline]
fn verify_properties(ir: &Ir, op: Op, schema: &Schema) -> Result<()> {
    for (definition, value) in schema.properties.iter().zip(op.stored_properties(ir)) {
        let (name, description) = (definition.name, definition.description);
        match *value {
            Some(value) => {
                ensure!(ir, op, (definition.allows)(value), "needs '{name}' to be {description}, not {value}")
            }
            None => ensure!(
                ir,
                op,
                !matches!(definition.presence, Presence::Required),
                "needs '{name}', which is {description}"
            ),
        }
    }
    Ok(())
}

fn verify_segments(ir: &Ir, op: Op, sizes: &[i64]) -> Result<()> {
    let (fields, actual) = (op.schema(ir).operands.fields, op.operands(ir).len());
    ensure!(ir, op, sizes.len() == fields.len(), "needs {} in 'operandSegmentSizes'", counted(fields.len(), "size"));
    for (field, &size) in fields.iter().zip(sizes) {
        let fits = if field.arity == Arity::One { size == 1 } else { size >= 0 };
        ensure!(ir, op, fits, "cannot have {size} operands for '{}'", field.name);
    }
    let total = sizes.iter().sum::<i64>();
    ensure!(
        ir,
        op,
        total == actual as i64,
        "has {}, but 'operandSegmentSizes' adds up to {total}",
        counted(actual, "operand")
    );
    Ok(())
}

#[inline]
fn verify_slot(ir: &Ir, op: Op, schema: &Schema, slot: u8) -> Result<()> {
    let (field, values) = (schema.slot(slot), schema.slot_values(ir, op, slot));
    ensure!(ir, op, field.arity != Arity::Optional || values.len() < 2, "takes at most one value for '{}'", field.name);
    let only_type = |slot| schema.slot_values(ir, op, slot).at(0).ty(ir);
    let expected = match field.rule {
        TypeRule::Free | TypeRule::Fixed(_) => None,
        TypeRule::Same(source) => Some(only_type(source)),
        TypeRule::Derived(source, derive) => derive(only_type(source)),
        TypeRule::OfProperty(index) => op.property(ir, index.into()).and_then(|value| value.ty()),
        TypeRule::SameEach(source) => {
            let (name, models) = (schema.slot(source).name, schema.slot_values(ir, op, source).types(ir));
            let is_alike = values.types(ir).eq(models.clone());
            ensure!(
                ir,
                op,
                is_alike,
                "has {} for '{}', but {} for '{name}'",
                type_list(values.types(ir)),
                field.name,
                type_list(models)
            );
            None
        }
    };
    for value in values {
        let ty = value.ty(ir);
        if !(field.constraint.allows)(ty) {
            return Err(wrong_type(ir, op, field.name, value, &field.constraint.description));
        }
        if let Some(expected) = expected.filter(|&expected| expected != ty) {
            return Err(wrong_type(ir, op, field.name, value, &expected));
        }
    }
    Ok(())
}

#[cold]
fn wrong_type(ir: &Ir, op: Op, field: &str, value: Value, expected: &dyn std::fmt::Display) -> Diagnostic {
    let error = op.error(ir, format_args!("needs '{field}' to be {expected}, but it is {}", value.ty(ir)));
    match value.defining_op(ir) {
        Some(definer) if definer == op => error,
        _ => error.label(value.location(ir), format_args!("defined as {} here", value.ty(ir))),
    }
}

fn verify_region_arguments(ir: &Ir, op: Op, schema: &Schema) -> Result<()> {
    for (position, region) in op.regions(ir).enumerate() {
        let Some((name, Some(arguments))) = schema.region(position).map(|field| (field.name, field.arguments)) else {
            continue;
        };
        ensure!(ir, op, !region.is_empty(ir), "needs a block in its region '{name}'");
        let expected = arguments.iter().flat_map(|argument| argument.types(ir, op));
        let actual = region.arguments(ir).types(ir);
        let is_alike = actual.clone().eq(expected.clone());
        ensure!(
            ir,
            op,
            is_alike,
            "needs its region '{name}' to take {}, but it takes {}",
            type_list(expected),
            type_list(actual)
        );
    }
    Ok(())
}
