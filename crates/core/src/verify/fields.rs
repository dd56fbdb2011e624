//! Checks an op against the fields that its schema declares.

use crate::diagnostic::counted;
use crate::ir::{Recent, Signature};
use crate::schema::{Arity, Fields, Presence, Schema, TypeRule, ValueDefinition, ValueDefinitions};
use crate::text::type_list;
use crate::{Diagnostic, Ir, Op, Result, Value, ensure};

/// A cache of the signatures whose fields have passed, each with whether its op has no other rules
/// to check. The check of fields depends on nothing but the signature.
#[derive(Default)]
pub(super) struct Passed(Recent<bool>);

impl Passed {
    /// Whether an op with this signature has passed, and such an op has nothing else to check.
    #[inline(always)]
    pub(super) fn has_passed_twin(&self, signature: Option<Signature>) -> bool {
        signature.is_some_and(|signature| self.0.get(signature) == Some(&true))
    }

    /// Checks the fields of `op`, unless an op with the same `signature` has passed.
    #[inline]
    pub(super) fn verify(
        &mut self,
        ir: &Ir,
        op: Op,
        signature: Option<Signature>,
        has_no_other_rules: bool,
    ) -> Result<()> {
        if signature.is_some_and(|signature| self.0.get(signature).is_some()) {
            return Ok(());
        }

        verify_fields(ir, op, op.schema(ir))?;
        if let Some(signature) = signature {
            self.0.insert(signature, has_no_other_rules);
        }
        Ok(())
    }
}

/// Checks `op` against its schema: the number of each kind of part, the properties, and the types.
#[inline(never)]
fn verify_fields(ir: &Ir, op: Op, schema: &'static Schema) -> Result<()> {
    let is_leaf = op.is_leaf(ir) && schema.regions.is_empty() && schema.successors.is_empty();
    if !is_leaf {
        let regions = schema.regions.iter().map(|region| region.arity);
        verify_count(ir, op, regions, op.regions(ir).len(), "region")?;
        let successors = schema.successors.iter().copied();
        verify_count(ir, op, successors, op.successors(ir).len(), "successor")?;
    }

    let fields = schema.fields_of(ir, op);
    verify_value_count(ir, op, &schema.results, fields.results.len(), "result")?;
    if schema.segments.is_none() {
        verify_value_count(ir, op, &schema.operands, fields.operands.len(), "operand")?;
    }
    if !schema.properties.is_empty() {
        verify_properties(ir, op, schema)?;
    }
    if let Some(sizes) = fields.sizes {
        verify_segments(ir, op, sizes)?;
    }

    // The counts are right, so the values of each field can now be read.
    for slot in schema.slots() {
        verify_slot(ir, op, &fields, slot, schema.slot(slot))?;
    }
    if !is_leaf {
        verify_region_arguments(ir, op, schema)?;
    }
    Ok(())
}

/// Checks that `actual` items can fill fields of the given arities.
fn verify_count(
    ir: &Ir,
    op: Op,
    fields: impl Iterator<Item = Arity> + Clone,
    actual: usize,
    noun: &str,
) -> Result<()> {
    let singles = fields.clone().filter(|&arity| arity == Arity::One).count();
    let has_list = fields.count() > singles;
    let qualifier = if has_list { "at least " } else { "" };
    ensure!(
        ir,
        op,
        actual == singles || (has_list && actual > singles),
        "needs {qualifier}{}, but has {actual}",
        counted(singles, noun)
    );
    Ok(())
}

/// Checks the number of operands or results, with a fast path for at most one list.
#[inline(always)]
fn verify_value_count(
    ir: &Ir,
    op: Op,
    fields: &ValueDefinitions,
    actual: usize,
    noun: &str,
) -> Result<()> {
    let singles = usize::from(fields.singles);
    if actual == singles || (fields.lists == 1 && actual > singles) {
        return Ok(());
    }
    verify_lists(ir, op, fields, actual, noun)
}

/// Checks that the values beyond the single fields divide evenly among the list fields.
fn verify_lists(
    ir: &Ir,
    op: Op,
    fields: &ValueDefinitions,
    actual: usize,
    noun: &str,
) -> Result<()> {
    let arities = fields.fields.iter().map(|field| field.arity);
    verify_count(ir, op, arities, actual, noun)?;

    let in_lists = actual - usize::from(fields.singles);
    ensure!(
        ir,
        op,
        in_lists.is_multiple_of(fields.lists.into()),
        "needs its lists of {noun}s to be equally long"
    );
    Ok(())
}

/// Checks that each required property is present, and that each present one has an allowed value.
#[inline]
fn verify_properties(ir: &Ir, op: Op, schema: &Schema) -> Result<()> {
    for (definition, value) in schema.properties.iter().zip(op.stored_properties(ir)) {
        let name = definition.name;
        let description = definition.description;
        match *value {
            Some(value) => {
                ensure!(
                    ir,
                    op,
                    definition.allows(value),
                    "needs '{name}' to be {description}, not {value}"
                )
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

/// Checks `operandSegmentSizes` against the operand fields and the number of operands.
fn verify_segments(ir: &Ir, op: Op, sizes: &[i64]) -> Result<()> {
    let fields = op.schema(ir).operands.fields;
    let actual = op.operands(ir).len();
    ensure!(
        ir,
        op,
        sizes.len() == fields.len(),
        "needs {} in 'operandSegmentSizes'",
        counted(fields.len(), "size")
    );
    for (field, &size) in fields.iter().zip(sizes) {
        let fits = if field.arity == Arity::One {
            size == 1
        } else {
            size >= 0
        };
        ensure!(
            ir,
            op,
            fits,
            "cannot have {size} operands for '{}'",
            field.name
        );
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

/// Checks the number and the types of the values in one operand or result field.
#[inline(always)]
fn verify_slot(
    ir: &Ir,
    op: Op,
    fields: &Fields<'_>,
    slot: u8,
    field: &ValueDefinition,
) -> Result<()> {
    let values = fields.get(slot);
    ensure!(
        ir,
        op,
        field.arity != Arity::Optional || values.len() < 2,
        "takes at most one value for '{}'",
        field.name
    );

    let expected = match field.rule {
        TypeRule::Free | TypeRule::Fixed(_) | TypeRule::Lazy(_) => None,
        TypeRule::Same(source) => Some(fields.get(source).at(0).ty(ir)),
        TypeRule::Derived(source, derive) => derive(fields.get(source).at(0).ty(ir)),
        TypeRule::OfProperty(index) => op.property(ir, index.into()).and_then(|value| value.ty()),
        TypeRule::FromProperty(index, derive) => {
            let ty = op.property(ir, index.into()).and_then(derive);
            let name = op.schema(ir).properties[usize::from(index)].name;
            ensure!(
                ir,
                op,
                ty.is_some(),
                "needs a '{name}' from which a type follows"
            );
            ty
        }
        TypeRule::SameEach(source) => {
            let source_name = op.schema(ir).slot(source).name;
            let source_types = fields.get(source).types(ir);
            ensure!(
                ir,
                op,
                values.types(ir).eq(source_types.clone()),
                "has {} for '{}', but {} for '{source_name}'",
                type_list(values.types(ir)),
                field.name,
                type_list(source_types)
            );
            None
        }
    };

    for value in values {
        let ty = value.ty(ir);
        if field.constraint.allows.is_some_and(|allows| !allows(ty)) {
            let description = &field.constraint.description;
            return Err(wrong_type(ir, op, field.name, value, description));
        }
        if let Some(expected) = expected
            && expected != ty
        {
            return Err(wrong_type(ir, op, field.name, value, &expected));
        }
    }
    Ok(())
}

#[cold]
fn wrong_type(
    ir: &Ir,
    op: Op,
    field: &str,
    value: Value,
    expected: &dyn std::fmt::Display,
) -> Diagnostic {
    let ty = value.ty(ir);
    let error = op.error(
        ir,
        format_args!("needs '{field}' to be {expected}, but it is {ty}"),
    );
    if value.defining_op(ir) == Some(op) {
        return error;
    }
    error.label(value.location(ir), format_args!("defined as {ty} here"))
}

/// Checks the entry block of each region whose field declares arguments.
fn verify_region_arguments(ir: &Ir, op: Op, schema: &Schema) -> Result<()> {
    for (position, region) in op.regions(ir).enumerate() {
        let Some(field) = schema.region(position) else {
            continue;
        };
        let Some(arguments) = field.arguments else {
            continue;
        };
        let name = field.name;
        ensure!(
            ir,
            op,
            !region.is_empty(ir),
            "needs a block in its region '{name}'"
        );
        let expected = arguments.iter().flat_map(|argument| argument.types(ir, op));
        let actual = region.arguments(ir).types(ir);
        ensure!(
            ir,
            op,
            actual.clone().eq(expected.clone()),
            "needs its region '{name}' to take {}, but it takes {}",
            type_list(expected),
            type_list(actual)
        );
    }
    Ok(())
}
