//! Works out, for each operand and result, where the parser gets its type from.

use proc_macro2::TokenStream;
use quote::quote;

use super::definition::Definition;
use super::field::{Arity, Field, Kind, Rule};
use super::schema::{fixed_rule, type_rule};

/// Takes each constraint to allow one type only, where nothing else gives its field a type. The
/// slots in `written` have their types in the text.
pub(super) fn assume_fixed_types(op: &mut Definition, written: &[u8]) {
    while let Some(position) = next_to_assume(op, written) {
        op.fields[position].has_fixed_type = true;
    }
}

/// Returns the position of a field that has a constraint and an unknown type. A field without a
/// rule is preferred, since the types of the others may follow from it.
fn next_to_assume(op: &Definition, written: &[u8]) -> Option<usize> {
    let known = infer(op, written);
    let is_candidate = |field: &Field| {
        field.is_value()
            && field.parameter.is_some()
            && has_known_length(field)
            && known[usize::from(op.slot(field))].is_none()
    };
    (0..op.fields.len())
        .filter(|&position| is_candidate(&op.fields[position]))
        .min_by_key(|&position| op.fields[position].rule.is_some())
}

/// Whether the parser knows how many values `field` has. Operands are counted as they are read,
/// but a list of results takes its length from another list.
fn has_known_length(field: &Field) -> bool {
    field.kind == Kind::Operand || field.arity == Arity::One
}

/// Returns, for each slot, the `TypeRule` by which the parser finds its type, or `None` if there
/// is none. The slots in `written` have their types in the text, and get the rule `Free`.
pub(super) fn infer(op: &Definition, written: &[u8]) -> Vec<Option<TokenStream>> {
    let mut known = vec![None; op.values().count()];
    for &slot in written {
        known[usize::from(slot)] = Some(quote!(__schema::TypeRule::Free));
    }
    while let Some((slot, rule)) = next_inferable(op, &known) {
        known[slot] = Some(rule);
    }
    known
}

/// Returns the first slot whose type is unknown but follows from the known ones, and its rule.
fn next_inferable(op: &Definition, known: &[Option<TokenStream>]) -> Option<(usize, TokenStream)> {
    op.values()
        .enumerate()
        .filter(|&(slot, _)| known[slot].is_none())
        .find_map(|(slot, field)| Some((slot, infer_field(op, field, known)?)))
}

/// Returns the rule by which the parser infers the types of `field`, if they are fixed or follow
/// from a property or from the fields that are already `known`.
fn infer_field(
    op: &Definition,
    field: &Field,
    known: &[Option<TokenStream>],
) -> Option<TokenStream> {
    let is_known = |other: &Field| {
        other.kind == Kind::Property || known[usize::from(op.slot(other))].is_some()
    };

    if field.has_fixed_type && has_known_length(field) {
        return Some(fixed_rule(field));
    }
    if let Some(rule) = &field.rule
        && op.type_source(rule.source()).is_ok_and(is_known)
        && (has_known_length(field) || matches!(rule, Rule::SameEach(_)))
    {
        return type_rule(op, rule).ok();
    }

    op.values()
        .filter(|other| is_known(other))
        .find_map(|other| reversed_rule(op, other, field))
}

/// If `dependent` is declared to have the type of `source`, returns the rule that gives `source`
/// the type of `dependent`.
fn reversed_rule(op: &Definition, dependent: &Field, source: &Field) -> Option<TokenStream> {
    let rule = dependent.rule.as_ref()?;
    if *rule.source() != source.ident {
        return None;
    }
    let slot = op.slot(dependent);
    match rule {
        Rule::Same(_) if dependent.arity == Arity::One => {
            Some(quote!(__schema::TypeRule::Same(#slot)))
        }
        Rule::SameEach(_) => Some(quote!(__schema::TypeRule::SameEach(#slot))),
        _ => None,
    }
}
