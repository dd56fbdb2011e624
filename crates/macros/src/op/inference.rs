//! Works out, for each operand and result, where the parser gets its type from.

use proc_macro2::TokenStream;
use quote::quote;

use super::definition::{Arity, Definition, Field, Kind, Rule};
use super::schema::type_rule;

/// One `TypeRule` for each slot whose type follows from the slots in `written`. `Free` stands for written.
pub(super) fn infer(op: &Definition, written: &[u8]) -> Vec<Option<TokenStream>> {
    let fields: Vec<_> = op.values().collect();
    let mut known: Vec<_> = (0..fields.len() as u8)
        .map(|slot| {
            written
                .contains(&slot)
                .then(|| quote!(__schema::TypeRule::Free))
        })
        .collect();
    while let Some((slot, rule)) = (0..fields.len())
        .filter(|&slot| known[slot].is_none())
        .find_map(|slot| Some((slot, from_known(op, fields[slot], &known)?)))
    {
        known[slot] = Some(rule);
    }
    known
}

fn from_known(
    op: &Definition,
    field: &Field,
    known: &[Option<TokenStream>],
) -> Option<TokenStream> {
    let is_known = |other: &Field| {
        other.kind == Kind::Property || known[usize::from(op.slot(other))].is_some()
    };
    // Operands are counted as they are read. A list of results needs another list to count it.
    let is_counted = field.kind == Kind::Operand || field.arity == Arity::One;
    if field.has_fixed_type() && is_counted {
        let constraint = field.constraint();
        return Some(quote!(__schema::TypeRule::fixed_by::<#constraint>()));
    }
    if let Some(rule @ (Rule::Same(source) | Rule::SameEach(source) | Rule::Derived(source, _))) =
        &field.rule
        && op.typed(source).is_ok_and(is_known)
        && (is_counted || matches!(rule, Rule::SameEach(_)))
    {
        return type_rule(op, rule).ok();
    }
    op.values()
        .filter(|other| is_known(other))
        .find_map(|other| {
            let slot = op.slot(other);
            match &other.rule {
                Some(Rule::Same(source)) if *source == field.ident && other.arity == Arity::One => {
                    Some(quote!(__schema::TypeRule::Same(#slot)))
                }
                Some(Rule::SameEach(source)) if *source == field.ident => {
                    Some(quote!(__schema::TypeRule::SameEach(#slot)))
                }
                _ => None,
            }
        })
}
