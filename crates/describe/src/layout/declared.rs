//! Takes the declaration of each field apart. Nothing here looks up one field from another.

use hir_core::Result;
use hir_core::attr::Unit;
use hir_core::schema::{Presence, PropertyDefinition};
use hir_format::{Arity, Kind};

use super::SEGMENT_SIZES;
use crate::leak;
use crate::scope::Scope;
use crate::syntax::{self, Term};

const KINDS: &[(&str, Kind)] = &[
    ("Operand", Kind::Operand),
    ("OpResult", Kind::Result),
    ("Property", Kind::Property),
    ("Flag", Kind::Property),
    ("Region", Kind::Region),
    ("Successor", Kind::Successor),
];

/// A field whose type has been taken apart.
pub(super) struct Declared<'d, 't> {
    pub source: &'d syntax::Field<'t>,
    pub kind: Kind,
    pub arity: Arity,
    /// The type without `Variadic` or `Option`.
    pub inner: &'d Term<'t>,
    /// The name in IR text.
    pub spelling: String,
}

impl<'d, 't> Declared<'d, 't> {
    pub(super) fn read(source: &'d syntax::Field<'t>) -> Result<Self> {
        let ty = &source.ty;
        let (mut arity, inner) = match (ty.text, &ty.arguments[..]) {
            ("Variadic", [inner]) => (Arity::Variadic, inner),
            ("Option", [inner]) => (Arity::Optional, inner),
            _ => (Arity::One, ty),
        };
        let kind = inner.among("kind of field", KINDS)?;
        match (inner.text, arity, inner.arguments.len()) {
            ("Flag", Arity::One, 0) => arity = Arity::Flag,
            ("Operand" | "OpResult", ..)
            | ("Property", Arity::One | Arity::Optional, 1)
            | ("Region" | "Successor", Arity::One | Arity::Variadic, 0) => {}
            _ => {
                return Err(ty.error(
                    "expected `Operand`, `OpResult`, `Property<T>`, `Flag`, `Region` or `Successor`; \
                     `Option<...>` takes a value or a property, and `Variadic<...>` all but a property",
                ));
            }
        }

        let allowed: &[&str] = match kind {
            Kind::Operand | Kind::Result => &[
                "same_type",
                "same_types",
                "type_from",
                "reads",
                "writes",
                "allocates",
                "frees",
            ],
            Kind::Property => &["named"],
            Kind::Region if arity == Arity::One => &["arguments"],
            Kind::Region | Kind::Successor => &[],
        };
        let mut spelling = source.name.text.to_owned();
        for attribute in &source.attributes {
            if !allowed.contains(&attribute.text) {
                return Err(attribute.unknown("attribute of such a field", allowed.iter().copied()));
            }
            if attribute.text == "named" {
                spelling = attribute.bind(["name"])?[0].string()?;
            }
        }
        Ok(Self {
            source,
            kind,
            arity,
            inner,
            spelling,
        })
    }
}

/// Checks that only the last region, and the last successor, is a list.
pub(super) fn check_lists(fields: &[Declared<'_, '_>]) -> Result<()> {
    for kind in [Kind::Region, Kind::Successor] {
        let of_kind = fields.iter().filter(|field| field.kind == kind);
        if let Some(follower) = of_kind
            .skip_while(|field| field.arity != Arity::Variadic)
            .nth(1)
        {
            let message = "only the last region, and the last successor, may be `Variadic`";
            return Err(follower.source.name.error(message));
        }
    }
    Ok(())
}

/// Returns the properties sorted by name, and then the one that holds all others.
pub(super) fn properties(
    fields: &[Declared<'_, '_>],
    scope: &Scope,
) -> Result<&'static [PropertyDefinition]> {
    let mut properties: Vec<PropertyDefinition> = Vec::new();
    for field in fields.iter().filter(|field| field.kind == Kind::Property) {
        let name = &field.spelling;
        if name == SEGMENT_SIZES
            || name.contains('\0')
            || properties.iter().any(|known| known.name == name)
        {
            return Err(field
                .source
                .name
                .error(format_args!("the name '{name}' is taken")));
        }
        let mut definition = match field.inner.arguments.first() {
            Some(kind) => scope.property(name, kind)?,
            None => PropertyDefinition::of::<Unit>(leak(name), Presence::Optional),
        };
        if field.arity != Arity::One {
            definition.presence = Presence::Optional;
        }
        properties.push(definition);
    }
    let is_list =
        |field: &&Declared<'_, '_>| field.kind == Kind::Operand && field.arity != Arity::One;
    if fields.iter().filter(is_list).count() > 1 {
        properties.push(PropertyDefinition::segment_sizes());
    }
    properties.sort_by_key(|property| property.name);
    properties.push(PropertyDefinition::others());
    Ok(properties.leak())
}
