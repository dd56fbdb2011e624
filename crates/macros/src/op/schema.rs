//! Emits the static `Schema` of an op.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, Ident, Result};

use super::definition::{Argument, ArgumentType, Arity, Definition, Field, Kind, Rule};

pub(super) fn emit(op: &Definition, format: Option<TokenStream>) -> Result<TokenStream> {
    let Definition { name, traits, .. } = op;
    let docs = op
        .attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"));
    let docs = docs.filter_map(|attribute| Some(&attribute.meta.require_name_value().ok()?.value));
    let operands = value_fields(op, Kind::Operand)?;
    let results = value_fields(op, Kind::Result)?;
    let names = op.property_names();
    let properties = names.iter().map(|name| {
        match op.of_kind(Kind::Property).find(|field| field.name == *name) {
            Some(field) => property(field),
            None => quote!(__schema::PropertyDefinition::segment_sizes()),
        }
    });
    let segments = op
        .is_segmented()
        .then(|| names.iter().position(|name| *name == "operandSegmentSizes"));
    let segments = optional(segments.flatten().map(|index| index as u8));
    let regions = op
        .of_kind(Kind::Region)
        .map(|field| region(op, field))
        .collect::<Result<Vec<_>>>()?;
    let successors = op.of_kind(Kind::Successor).map(arity);
    let format = optional(format);
    let default_dialect = optional(op.default_dialect.as_ref());
    Ok(quote! {
        __schema::Schema::new(__schema::Parts {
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
        })
    })
}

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

/// Emits the `TypeRule` that says the same as `rule`.
pub(super) fn type_rule(op: &Definition, rule: &Rule) -> Result<TokenStream> {
    let (Rule::Same(ident) | Rule::SameEach(ident) | Rule::Derived(ident, _)) = rule;
    let source = op.typed(ident)?;
    if source.kind == Kind::Property && matches!(rule, Rule::Same(_)) {
        let index = op.index(source);
        return Ok(quote!(__schema::TypeRule::OfProperty(#index)));
    }
    let slot = value_slot(op, ident, matches!(rule, Rule::SameEach(_)))?;
    Ok(match rule {
        Rule::Same(_) => quote!(__schema::TypeRule::Same(#slot)),
        Rule::SameEach(_) => quote!(__schema::TypeRule::SameEach(#slot)),
        Rule::Derived(_, function) => quote!(__schema::TypeRule::Derived(#slot, #function)),
    })
}

fn value_slot(op: &Definition, ident: &Ident, wants_list: bool) -> Result<u8> {
    let source = op.typed(ident)?;
    match (source.kind, source.arity == Arity::One, wants_list) {
        (Kind::Property, ..) => Err(Error::new_spanned(ident, "expected an operand or a result")),
        (_, true, true) => Err(Error::new_spanned(
            ident,
            "this is one value: use `same_type` or `type_of`",
        )),
        (_, false, false) => Err(Error::new_spanned(
            ident,
            "this is a list: use `same_types` or `types_of`",
        )),
        _ => Ok(op.slot(source)),
    }
}

fn value_fields(op: &Definition, kind: Kind) -> Result<TokenStream> {
    let mut singles = 0u8;
    let mut lists = 0u8;
    let mut fields = Vec::new();
    for field in op.of_kind(kind) {
        let name = &field.name;
        let arity = arity(field);
        let constraint = field.constraint();
        let rule = field
            .rule
            .as_ref()
            .map(|rule| type_rule(op, rule))
            .transpose()?;
        let rule = rule.unwrap_or_else(|| quote!(__schema::TypeRule::Free));
        let effects = field
            .effects
            .iter()
            .map(|effect| match effect.to_string().as_str() {
                "reads" => quote!(Read),
                "writes" => quote!(Write),
                "frees" => quote!(Free),
                _ => quote!(Allocate),
            });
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
        *if field.arity == Arity::One {
            &mut singles
        } else {
            &mut lists
        } += 1;
    }
    Ok(
        quote!(__schema::ValueDefinitions { fields: &[#(#fields),*], singles: #singles, lists: #lists }),
    )
}

fn property(field: &Field) -> TokenStream {
    let name = &field.name;
    let ty = &field.parameter;
    let remembered = |value: &Expr| {
        quote! {|| {
            static VALUE: ::std::sync::OnceLock<::hir_core::Attr> = ::std::sync::OnceLock::new();
            *VALUE.get_or_init(|| <#ty as ::hir_core::AttrValue>::to_attr(#value))
        }}
    };
    let presence = match (&field.default, &field.implied, field.arity) {
        (Some(value), ..) => {
            let value = remembered(value);
            quote!(Defaulted(#value))
        }
        (_, Some(value), _) => {
            let value = remembered(value);
            quote!(Implied(#value))
        }
        (.., Arity::One) => quote!(Required),
        _ => quote!(Optional),
    };
    quote!(__schema::PropertyDefinition::of::<#ty>(#name, __schema::Presence::#presence))
}

fn region(op: &Definition, field: &Field) -> Result<TokenStream> {
    let argument = |argument: &Argument| {
        let name = argument.ident.unraw().to_string();
        let rule = match &argument.ty {
            ArgumentType::Of(source) => {
                value_slot(op, source, false).map(|slot| quote!(Same(#slot)))?
            }
            ArgumentType::EachOf(source) => {
                value_slot(op, source, true).map(|slot| quote!(SameEach(#slot)))?
            }
            ArgumentType::Fixed(ty) => quote!(Fixed(#ty)),
        };
        Ok(quote!(__schema::ArgumentDefinition { name: #name, rule: __schema::TypeRule::#rule }))
    };
    let arguments = field
        .arguments
        .as_ref()
        .map(|list| list.iter().map(argument).collect::<Result<Vec<_>>>());
    let arguments = optional(arguments.transpose()?.map(|list| quote!(&[#(#list),*])));
    let name = &field.name;
    let arity = arity(field);
    Ok(quote!(__schema::RegionDefinition { name: #name, arity: #arity, arguments: #arguments }))
}
