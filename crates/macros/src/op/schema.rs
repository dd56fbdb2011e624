//! Emits the static `Schema` of an op.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Error, Expr, Ident, Result};

use super::builder::parameter_fields;
use super::definition::{Definition, SEGMENT_SIZES};
use super::field::{Argument, ArgumentType, Arity, Field, Kind, Rule};

/// Emits the constant expression for the op's `Schema`. `format` is the compiled format, if any.
pub(super) fn emit(op: &Definition, format: Option<TokenStream>) -> Result<TokenStream> {
    let Definition { name, traits, .. } = op;
    let docs = op
        .attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"))
        .filter_map(|attribute| Some(&attribute.meta.require_name_value().ok()?.value));
    let operands = value_fields(op, Kind::Operand)?;
    let results = value_fields(op, Kind::Result)?;

    let names = op.property_names();
    let properties = names.iter().map(|name| {
        match op.of_kind(Kind::Property).find(|field| field.name == *name) {
            Some(field) => property(field),
            None => quote!(__schema::PropertyDefinition::segment_sizes()),
        }
    });
    let segments = match names.iter().position(|name| *name == SEGMENT_SIZES) {
        Some(index) if op.is_segmented() => optional(Some(index as u8)),
        _ => quote!(None),
    };

    let regions = op
        .of_kind(Kind::Region)
        .map(|field| region(op, field))
        .collect::<Result<Vec<_>>>()?;
    let successors = op.of_kind(Kind::Successor).map(arity);
    let format = optional(format);
    let default_dialect = optional(op.default_dialect.as_ref());
    let build_parameters = parameter_fields(op).map(|field| field.ident.unraw().to_string());

    Ok(quote! {
        __schema::Schema {
            name: #name,
            documentation: concat!(#(#docs, "\n"),*),
            operands: #operands,
            results: #results,
            properties: { static ALL: &[__schema::PropertyDefinition] = &[#(#properties),*]; ALL },
            segments: #segments,
            regions: &[#(#regions),*],
            successors: &[#(#successors),*],
            traits: &[#(__schema::TraitDefinition::of::<#traits>()),*],
            format: #format,
            default_dialect: #default_dialect,
            build_parameters: &[#(#build_parameters),*],
            variant: None,
            description: None,
            id: __schema::DenseId::new(),
            flags: __schema::Flags::NONE,
        }
        .with_flags()
    })
}

/// Emits an `Option` expression. `quote!` alone would emit nothing for `None`.
fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}

fn arity(field: &Field) -> TokenStream {
    match field.arity {
        Arity::One => quote!(__schema::Arity::One),
        Arity::Optional | Arity::Flag => quote!(__schema::Arity::Optional),
        Arity::Variadic => quote!(__schema::Arity::Variadic),
    }
}

/// Emits the `TypeRule` that corresponds to `rule`.
pub(super) fn type_rule(op: &Definition, rule: &Rule) -> Result<TokenStream> {
    Ok(match rule {
        Rule::Same(ident) => {
            let source = op.type_source(ident)?;
            if source.kind == Kind::Property {
                let index = op.index(source);
                quote!(__schema::TypeRule::OfProperty(#index))
            } else {
                let slot = single_slot(op, ident)?;
                quote!(__schema::TypeRule::Same(#slot))
            }
        }
        Rule::SameEach(ident) => {
            let slot = list_slot(op, ident)?;
            quote!(__schema::TypeRule::SameEach(#slot))
        }
        Rule::Derived(ident, function) => {
            let source = op.type_source(ident)?;
            if source.kind != Kind::Property {
                let slot = single_slot(op, ident)?;
                quote!(__schema::TypeRule::Derived(#slot, #function))
            } else if source.is_required() {
                let index = op.index(source);
                let value = &source.parameter;
                quote!(__schema::TypeRule::FromProperty(#index, |attr| #function(attr.to::<#value>()?)))
            } else {
                let message = "a type cannot follow from a property that may be left out";
                return Err(Error::new_spanned(ident, message));
            }
        }
    })
}

/// Emits the `TypeRule` of a field whose constraint is taken to allow one type only. The rule does
/// not compile if the constraint allows more.
pub(super) fn fixed_rule(field: &Field) -> TokenStream {
    let constraint = field.constraint();
    let name = &field.name;
    let complaint = format!(
        "the type of `{name}` is unknown, since its constraint allows several: add \
         `type(${name})` to the format, or give the field `#[same_type(...)]`"
    );
    quote_spanned!(field.ident.span()=> __schema::TypeRule::fixed_by::<#constraint>(#complaint))
}

/// Returns the slot of the field `ident`, which must hold exactly one value.
fn single_slot(op: &Definition, ident: &Ident) -> Result<u8> {
    let field = value_field(op, ident)?;
    if field.arity != Arity::One {
        let message = "this is a list: use `same_types` or `types_of`";
        return Err(Error::new_spanned(ident, message));
    }
    Ok(op.slot(field))
}

/// Returns the slot of the field `ident`, which must be variadic or optional.
fn list_slot(op: &Definition, ident: &Ident) -> Result<u8> {
    let field = value_field(op, ident)?;
    if field.arity == Arity::One {
        let message = "this is one value: use `same_type` or `type_of`";
        return Err(Error::new_spanned(ident, message));
    }
    Ok(op.slot(field))
}

/// Returns the field `ident`, which must be an operand or a result.
fn value_field<'a>(op: &'a Definition, ident: &Ident) -> Result<&'a Field> {
    let field = op.type_source(ident)?;
    if !field.is_value() {
        return Err(Error::new_spanned(ident, "expected an operand or a result"));
    }
    Ok(field)
}

/// Emits the definitions of all operand fields, or of all result fields.
fn value_fields(op: &Definition, kind: Kind) -> Result<TokenStream> {
    let mut singles = 0u8;
    let mut lists = 0u8;
    let mut fields = Vec::new();
    for field in op.of_kind(kind) {
        let name = &field.name;
        let arity = arity(field);
        let constraint = field.constraint();
        let rule = match &field.rule {
            Some(rule) => type_rule(op, rule)?,
            None if field.has_fixed_type => fixed_rule(field),
            None => quote!(__schema::TypeRule::Free),
        };
        let effects = field.effects.iter().map(effect_kind);
        fields.push(quote! {
            __schema::ValueDefinition {
                name: #name,
                arity: #arity,
                constraint: __schema::Constraint::of::<#constraint>(),
                rule: #rule,
                effects: &[#(::hir_core::interfaces::EffectKind::#effects),*],
                singles_before: #singles,
                lists_before: #lists,
            }
        });

        if field.arity == Arity::One {
            singles += 1;
        } else {
            lists += 1;
        }
    }
    Ok(quote! {
        __schema::ValueDefinitions { fields: &[#(#fields),*], singles: #singles, lists: #lists }
    })
}

/// Emits the variant of `EffectKind` that an attribute such as `#[reads]` stands for.
fn effect_kind(attribute: &Ident) -> TokenStream {
    match attribute.to_string().as_str() {
        "reads" => quote!(Read),
        "writes" => quote!(Write),
        "frees" => quote!(Free),
        _ => quote!(Allocate),
    }
}

fn property(field: &Field) -> TokenStream {
    let name = &field.name;
    let ty = &field.parameter;
    let presence = if let Some(value) = &field.default {
        let getter = cached_attribute(field, value);
        quote!(Defaulted(#getter))
    } else if let Some(value) = &field.implied {
        let getter = cached_attribute(field, value);
        quote!(Implied(#getter))
    } else if field.arity == Arity::One {
        quote!(Required)
    } else {
        quote!(Optional)
    };
    quote!(__schema::PropertyDefinition::of::<#ty>(#name, __schema::Presence::#presence))
}

/// Emits a closure that returns `value` as an attribute, and interns it only on the first call.
fn cached_attribute(property: &Field, value: &Expr) -> TokenStream {
    let ty = &property.parameter;
    quote! {|| {
        static VALUE: ::std::sync::OnceLock<::hir_core::Attr> = ::std::sync::OnceLock::new();
        *VALUE.get_or_init(|| <#ty as ::hir_core::AttrValue>::to_attr(#value))
    }}
}

fn region(op: &Definition, field: &Field) -> Result<TokenStream> {
    let name = &field.name;
    let arity = arity(field);
    let arguments = match &field.arguments {
        Some(declared) => {
            let definitions = declared
                .iter()
                .map(|argument| region_argument(op, argument))
                .collect::<Result<Vec<_>>>()?;
            quote!(Some(&[#(#definitions),*]))
        }
        None => quote!(None),
    };
    Ok(quote!(__schema::RegionDefinition { name: #name, arity: #arity, arguments: #arguments }))
}

fn region_argument(op: &Definition, argument: &Argument) -> Result<TokenStream> {
    let name = argument.ident.unraw().to_string();
    let rule = match &argument.ty {
        ArgumentType::Of(source) => {
            let slot = single_slot(op, source)?;
            quote!(Same(#slot))
        }
        ArgumentType::EachOf(source) => {
            let slot = list_slot(op, source)?;
            quote!(SameEach(#slot))
        }
        ArgumentType::ElementOf(source) => {
            let slot = single_slot(op, source)?;
            quote!(Derived(#slot, ::hir_core::constraint::element_of))
        }
        ArgumentType::Fixed(ty) if is_struct_name(ty) => quote!(Lazy(|| #ty {}.into())),
        ArgumentType::Fixed(ty) => quote!(Lazy(|| ::core::convert::Into::into(#ty))),
    };
    Ok(quote!(__schema::ArgumentDefinition { name: #name, rule: __schema::TypeRule::#rule }))
}

/// Whether `expression` is a path that ends in camel case, as `Bool` does and `Type::INDEX` does
/// not.
fn is_struct_name(expression: &Expr) -> bool {
    match expression {
        Expr::Group(group) => is_struct_name(&group.expr),
        Expr::Path(path) => path.path.segments.last().is_some_and(|last| {
            let name = last.ident.to_string();
            name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
        }),
        _ => false,
    }
}
