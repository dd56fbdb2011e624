//! The conditions that choose an op's case.
//!
//! A case is chosen once, when the op is read. So a condition looks only at what passes leave as it
//! is: types, properties, and whether a field is empty.

use hir_core::{Attr, Ir, OpState, Result};
use hir_format::Kind;

use crate::layout::Layout;
use crate::scope::{Scope, TypeSet};
use crate::syntax::Term;

pub(crate) enum Condition {
    /// The type of each value in a slot is in one of the sets.
    Is(u8, Vec<TypeSet>),
    HasValues(u8),
    HasProperty(&'static str),
    Equals(&'static str, Attr),
    /// The text of a property has one of the words.
    Mentions(&'static str, Vec<String>),
    HasRegions,
    Not(Box<Condition>),
}

impl Condition {
    pub(crate) fn read(term: &Term<'_>, layout: &Layout, scope: &Scope) -> Result<Self> {
        let property = |name: &Term<'_>| match layout.field(name)? {
            field if field.kind == Kind::Property => {
                Ok(layout.properties[usize::from(field.index)].name)
            }
            _ => Err(name.error("expected a property")),
        };
        match (term.text, &term.arguments[..]) {
            ("is", [field, sets @ ..]) if !sets.is_empty() => {
                let sets = sets.iter().map(|set| scope.type_set(set));
                Ok(Self::Is(layout.slot(field)?, sets.collect::<Result<_>>()?))
            }
            ("mentions", [field, words @ ..]) if !words.is_empty() => {
                let words = words.iter().map(|word| word.word().map(String::from));
                Ok(Self::Mentions(
                    property(field)?,
                    words.collect::<Result<_>>()?,
                ))
            }
            ("is", _) => Err(term.error("write it as `is(field, type, ...)`")),
            ("mentions", _) => Err(term.error("write it as `mentions(property, word, ...)`")),
            ("has", _) => {
                let [field] = term.bind(["field"])?;
                property(field)
                    .map(Self::HasProperty)
                    .or_else(|_| layout.slot(field).map(Self::HasValues))
            }
            ("equals", _) => {
                let [field, value] = term.bind(["property", "attribute"])?;
                Ok(Self::Equals(property(field)?, scope.attribute(value)?))
            }
            ("not", _) => Ok(Self::read(term.bind(["condition"])?[0], layout, scope)?.negated()),
            _ => Err(term.unknown("condition", ["is", "has", "equals", "mentions", "not"])),
        }
    }

    pub(crate) fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Whether the condition holds of an op, which has not been verified.
    pub(crate) fn holds(&self, ir: &Ir, state: &OpState) -> bool {
        match self {
            Self::Is(slot, sets) => state.slot_types(ir, *slot).is_some_and(|types| {
                types
                    .iter()
                    .all(|&ty| sets.iter().any(|set| set.allows(ty)))
            }),
            Self::HasValues(slot) => state
                .slot_types(ir, *slot)
                .is_some_and(|types| !types.is_empty()),
            Self::HasProperty(name) => state.attribute(name).is_some(),
            Self::Equals(name, value) => state.attribute(name) == Some(*value),
            Self::Mentions(name, words) => state.attribute(name).is_some_and(|value| {
                value
                    .to_string()
                    .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                    .any(|found| words.iter().any(|word| word == found))
            }),
            Self::HasRegions => !state.regions.is_empty(),
            Self::Not(inner) => !inner.holds(ir, state),
        }
    }
}
