//! Works out, for each operand and result, where the parser gets its type from.

use crate::{Arity, Field, Fields, Kind, Rule};

/// Where the parser gets the types of one slot from.
#[derive(Clone, Copy)]
pub enum Inferred {
    /// The types are in the text.
    Written,
    /// The field's constraint allows one type only.
    Fixed,
    /// The field's own rule gives the types.
    Declared,
    /// The type is that of the single value in a slot, whose rule names this field.
    Same(u8),
    /// The types are those of the list in a slot, whose rule names this field.
    SameEach(u8),
}

/// Returns, for each slot, where the parser finds its type, or `None` if there is no way. The slots
/// in `written` have their types in the text.
pub fn infer(op: &Fields, written: &[u8]) -> Vec<Option<Inferred>> {
    let mut known = vec![None; op.values().count()];
    for &slot in written {
        known[usize::from(slot)] = Some(Inferred::Written);
    }
    while let Some((slot, rule)) = next_inferable(op, &known) {
        known[slot] = Some(rule);
    }
    known
}

/// Returns the first slot whose type is unknown but follows from the known ones, and its rule.
fn next_inferable(op: &Fields, known: &[Option<Inferred>]) -> Option<(usize, Inferred)> {
    op.values()
        .enumerate()
        .filter(|&(slot, _)| known[slot].is_none())
        .find_map(|(slot, field)| Some((slot, infer_field(op, field, known)?)))
}

/// Returns the rule by which the parser infers the types of `field`, if they are fixed or follow
/// from a property or from the fields that are already `known`.
fn infer_field(op: &Fields, field: &Field, known: &[Option<Inferred>]) -> Option<Inferred> {
    let is_known = |other: &Field| {
        other.kind == Kind::Property
            || other.is_value() && known[usize::from(op.slot(other))].is_some()
    };

    if field.has_fixed_type && field.has_known_length() {
        return Some(Inferred::Fixed);
    }
    if let Some(rule) = &field.rule
        && op.named(rule.source()).is_some_and(is_known)
        && (field.has_known_length() || matches!(rule, Rule::SameEach(_)))
    {
        return Some(Inferred::Declared);
    }

    op.values()
        .filter(|other| is_known(other))
        .find_map(|other| reversed_rule(op, other, field))
}

/// If `dependent` is declared to have the type of `source`, returns the rule that gives `source`
/// the type of `dependent`.
fn reversed_rule(op: &Fields, dependent: &Field, source: &Field) -> Option<Inferred> {
    let rule = dependent.rule.as_ref()?;
    if rule.source() != source.name {
        return None;
    }
    let slot = op.slot(dependent);
    match rule {
        Rule::Same(_) if dependent.arity == Arity::One => Some(Inferred::Same(slot)),
        Rule::SameEach(_) => Some(Inferred::SameEach(slot)),
        _ => None,
    }
}
