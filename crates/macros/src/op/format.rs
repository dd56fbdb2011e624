//! Hands an op's format to the compiler of formats, and emits the result.

use hir_format::{Anchor, Brackets, Element, Fields, Inferred};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, Ident, LitStr, Result};

use super::definition::Definition;
use super::field::{Argument, ArgumentType, Field, Rule};
use super::schema::{fixed_rule, type_rule};

/// Emits the `Format` that `text` describes.
pub(super) fn compile(op: &Definition, text: &LitStr) -> Result<TokenStream> {
    let format = hir_format::compile(&fields(op), &text.value())
        .map_err(|error| Error::new(text.span(), error.message))?;
    let elements = format.elements.iter().map(element);
    let mut types = Vec::new();
    for (field, inferred) in op.values().zip(format.types) {
        types.push(match (inferred, &field.rule) {
            (Inferred::Declared, Some(rule)) => type_rule(op, rule)?,
            (Inferred::Fixed, _) => fixed_rule(field),
            (Inferred::Same(slot), _) => quote!(__schema::TypeRule::Same(#slot)),
            (Inferred::SameEach(slot), _) => quote!(__schema::TypeRule::SameEach(#slot)),
            (Inferred::Written | Inferred::Declared, _) => quote!(__schema::TypeRule::Free),
        });
    }
    let shown_properties = format.shown_properties;
    Ok(quote! {
        __schema::Format {
            text: #text,
            elements: &[#(#elements),*],
            types: &[#(#types),*],
            shown_properties: #shown_properties,
        }
    })
}

/// Takes each constraint to allow one type only, where neither the format nor a rule gives its field
/// a type.
pub(super) fn assume_fixed_types(op: &mut Definition) {
    let Some(text) = &op.format else {
        return;
    };
    let Some(written) = hir_format::written_slots(&fields(op), &text.value()) else {
        return;
    };
    while let Some(position) = next_to_assume(op, &written) {
        op.fields[position].has_fixed_type = true;
    }
}

/// Returns the position of a field that has a constraint and an unknown type. A field without a
/// rule is preferred, since the types of the others may follow from it.
fn next_to_assume(op: &Definition, written: &[u8]) -> Option<usize> {
    let fields = fields(op);
    let known = hir_format::infer(&fields, written);
    let is_candidate = |&position: &usize| {
        let field = &fields.0[position];
        field.is_value()
            && op.fields[position].parameter.is_some()
            && field.has_known_length()
            && known[usize::from(fields.slot(field))].is_none()
    };
    (0..op.fields.len())
        .filter(is_candidate)
        .min_by_key(|&position| op.fields[position].rule.is_some())
}

/// Returns the fields of `op` as the compiler takes them.
fn fields(op: &Definition) -> Fields {
    use hir_format::Rule::{Derived, Same, SameEach};
    let name = |ident: &Ident| ident.unraw().to_string();
    let argument = |argument: &Argument| hir_format::Argument {
        name: name(&argument.ident),
        rule: match &argument.ty {
            ArgumentType::Of(source) => Some(Same(name(source))),
            ArgumentType::EachOf(source) => Some(SameEach(name(source))),
            ArgumentType::ElementOf(source) => Some(Derived(name(source))),
            ArgumentType::Fixed(_) => None,
        },
    };
    let field = |field: &Field| hir_format::Field {
        name: name(&field.ident),
        kind: field.kind,
        arity: field.arity,
        index: op.index(field),
        has_default: field.default.is_some(),
        has_fixed_type: field.has_fixed_type,
        rule: field.rule.as_ref().map(|rule| match rule {
            Rule::Same(source) => Same(name(source)),
            Rule::SameEach(source) => SameEach(name(source)),
            Rule::Derived(source, _) => Derived(name(source)),
        }),
        arguments: field.arguments.iter().flatten().map(argument).collect(),
    };
    Fields(op.fields.iter().map(field).collect())
}

fn element(compiled: &Element) -> TokenStream {
    let variant = match compiled {
        Element::Space => quote!(Space),
        Element::Newline => quote!(Newline),
        Element::Literal { token, printed } => quote!(Literal { token: #token, printed: #printed }),
        Element::Operands(index) => quote!(Operands(#index)),
        Element::Property(index) => quote!(Property(#index)),
        Element::Successors(index) => quote!(Successors(#index)),
        Element::Regions {
            field,
            has_bound_arguments,
        } => {
            quote!(Regions { field: #field, has_bound_arguments: #has_bound_arguments })
        }
        Element::Arguments { region, field } => {
            quote!(Arguments { region: #region, field: #field })
        }
        Element::Types(slot) => quote!(Types(#slot)),
        Element::FunctionalType { inputs, outputs } => {
            quote!(FunctionalType { inputs: &[#(#inputs),*], outputs: #outputs })
        }
        Element::Attributes { keyword } => quote!(Attributes { keyword: #keyword }),
        Element::Carried {
            region,
            field,
            inits,
        } => {
            quote!(Carried { region: #region, field: #field, inits: #inits })
        }
        Element::DynamicList {
            values,
            constants,
            brackets,
        } => {
            let brackets = match brackets {
                Brackets::Square => quote!(::hir_core::Brackets::Square),
                Brackets::Round => quote!(::hir_core::Brackets::Round),
            };
            quote!(DynamicList { values: #values, constants: #constants, brackets: #brackets })
        }
        Element::Optional { anchor, elements } => {
            let anchor = match anchor {
                Anchor::Region(index) => quote!(Region(#index)),
                Anchor::Flag(index) => quote!(Flag(#index)),
                Anchor::Property(index) => quote!(Property(#index)),
                Anchor::Values(slot) => quote!(Values(#slot)),
            };
            let elements = elements.iter().map(element);
            quote!(Optional { anchor: __schema::Anchor::#anchor, elements: &[#(#elements),*] })
        }
    };
    quote!(__schema::Element::#variant)
}
