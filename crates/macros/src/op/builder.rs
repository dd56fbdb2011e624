//! Emits `build`, which has a parameter for each field that cannot be inferred or left out.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

use super::accessors::position_constant;
use super::definition::Definition;
use super::field::{Argument, ArgumentType, Arity, Field, Kind, Rule};

/// Emits the op's `build` function.
pub(super) fn emit(op: &Definition) -> TokenStream {
    let docs = documentation(op);
    let parameters = parameter_fields(op).map(|field| {
        let ident = &field.ident;
        let ty = parameter_type(field);
        quote!(#ident: #ty)
    });

    // Results come last, because their types may be inferred from the other fields.
    let inputs = parameter_fields(op).filter(|field| field.kind != Kind::Result);
    let statements = inputs
        .chain(op.of_kind(Kind::Result))
        .map(|field| add_to_state(op, field));
    let variadic_regions = match parameter_fields(op)
        .filter(|field| field.kind == Kind::Region)
        .last()
    {
        Some(field) => field.ident.to_token_stream(),
        None => quote!(0),
    };

    quote! {
        #[doc = #docs]
        #[allow(clippy::too_many_arguments)]
        #[track_caller]
        pub fn build(builder: &mut ::hir_core::Builder<'_>, #(#parameters),*) -> Self {
            #[allow(unused_mut)]
            let mut __state = ::hir_core::OpState::new(&SCHEMA, builder.location());
            #(#statements)*
            Self(builder.create_with_declared_regions(__state, #variadic_regions))
        }
    }
}

/// Returns the fields for which `build` has a parameter, in the order of the parameters.
pub(super) fn parameter_fields(op: &Definition) -> impl Iterator<Item = &Field> {
    op.fields.iter().filter(|field| match field.kind {
        Kind::Operand | Kind::Successor => true,
        Kind::Property => field.is_required(),
        Kind::Result => !is_inferred(op, field),
        Kind::Region => field.arity == Arity::Variadic,
    })
}

/// Whether the type of `result` is fixed, or follows from an operand or a property.
fn is_inferred(op: &Definition, result: &Field) -> bool {
    let is_input = |ident| {
        op.type_source(ident)
            .is_ok_and(|source| source.kind != Kind::Result)
    };
    match &result.rule {
        Some(Rule::SameEach(source)) => is_input(source),
        Some(Rule::Same(source) | Rule::Derived(source, _)) => {
            result.arity == Arity::One && is_input(source)
        }
        None => result.arity == Arity::One && result.has_fixed_type,
    }
}

fn parameter_type(field: &Field) -> TokenStream {
    let item = match field.kind {
        Kind::Property => return field.parameter.to_token_stream(),
        Kind::Region => return quote!(usize),
        Kind::Operand => quote!(::hir_core::Value),
        Kind::Successor => quote!(::hir_core::Block),
        Kind::Result => quote!(::hir_core::Type),
    };
    match field.arity {
        Arity::One => item,
        Arity::Variadic => quote!(&[#item]),
        Arity::Optional | Arity::Flag => quote!(Option<#item>),
    }
}

/// Emits the statement that adds `field` to the `OpState`.
fn add_to_state(op: &Definition, field: &Field) -> TokenStream {
    let ident = &field.ident;
    let items = match field.arity {
        Arity::One => quote!([#ident]),
        Arity::Variadic => quote!(#ident.iter().copied()),
        Arity::Optional | Arity::Flag => quote!(#ident),
    };
    match field.kind {
        Kind::Operand => quote!(__state.add_operands(#items);),
        Kind::Successor => quote!(__state.successors.extend(#items);),
        Kind::Property => {
            let position = position_constant(ident);
            quote!(__state.set(Self::#position, #ident);)
        }
        Kind::Result if is_inferred(op, field) => {
            let index = op.index(field);
            quote!(__state.infer_results(builder, #index);)
        }
        Kind::Result => quote!(__state.result_types.extend(#items);),
        // The builder creates the regions, from the schema.
        Kind::Region => TokenStream::new(),
    }
}

/// Returns the doc comment of `build`, as Markdown.
fn documentation(op: &Definition) -> String {
    let mut paragraphs = vec!["Creates this op at the builder's position.".to_owned()];
    paragraphs.push(describe_parameters(op));
    paragraphs.extend(op.of_kind(Kind::Region).map(describe_region));

    let setters: Vec<_> = op
        .of_kind(Kind::Property)
        .filter(|field| !field.is_required())
        .map(|field| format!("[`Self::set_{}`]", field.ident.unraw()))
        .collect();
    if !setters.is_empty() {
        paragraphs.push(format!(
            "A property that is optional or has a default is set afterwards, with {}.",
            join_phrases(&setters, "or")
        ));
    }
    paragraphs.join("\n\n")
}

/// Returns the part of the documentation of `build` that lists its parameters.
fn describe_parameters(op: &Definition) -> String {
    if parameter_fields(op).next().is_none() {
        return "The only parameter is `builder`.".into();
    }
    let mut text = String::from("The parameters are, in order:\n\n");
    text += "1. `builder` gives the op its position and its location.";
    for (number, field) in (2..).zip(parameter_fields(op)) {
        let role = match (field.kind, field.arity) {
            (Kind::Operand, Arity::One) => "an operand",
            (Kind::Operand, Arity::Variadic) => "a list of operands",
            (Kind::Operand, _) => "an optional operand",
            (Kind::Result, Arity::One) => "the type of a result",
            (Kind::Result, Arity::Variadic) => "a list of result types",
            (Kind::Result, _) => "the type of an optional result",
            (Kind::Successor, Arity::Variadic) => "a list of successor blocks",
            (Kind::Successor, _) => "a successor block",
            (Kind::Property, _) => "the value of a property",
            (Kind::Region, _) => "the number of regions to create for the field of that name",
        };
        text += &format!("\n{number}. `{}` is {role}.", field.ident.unraw());
    }
    text
}

/// Says whether `build` gives `region` an entry block, and with which arguments.
fn describe_region(region: &Field) -> String {
    let name = region.ident.unraw();
    let subject = match region.arity {
        Arity::Variadic => format!("Each region in `{name}`"),
        _ => format!("The region `{name}`"),
    };
    let arguments = match region.arguments.as_deref() {
        None => return format!("{subject} is left empty: it gets no entry block."),
        Some([]) => "no arguments".to_owned(),
        Some(arguments) => {
            let phrases: Vec<_> = arguments.iter().map(describe_argument).collect();
            join_phrases(&phrases, "and")
        }
    };
    format!(
        "{subject} gets an entry block that takes {arguments}. The block has no terminator yet."
    )
}

fn describe_argument(argument: &Argument) -> String {
    let name = argument.ident.unraw();
    match &argument.ty {
        ArgumentType::Of(source) => {
            format!(
                "the argument `{name}` (with the type of `{}`)",
                source.unraw()
            )
        }
        ArgumentType::EachOf(source) => {
            format!(
                "the arguments `{name}` (with the types of `{}`)",
                source.unraw()
            )
        }
        ArgumentType::ElementOf(source) => {
            format!(
                "the argument `{name}` (with the element type of `{}`)",
                source.unraw()
            )
        }
        ArgumentType::Fixed(ty) => {
            let ty = ty.to_token_stream().to_string().replace(" :: ", "::");
            format!("the argument `{name}` (of type `{ty}`)")
        }
    }
}

/// Joins phrases as in `a, b and c`.
fn join_phrases(phrases: &[String], conjunction: &str) -> String {
    match phrases {
        [] | [_] => phrases.concat(),
        [rest @ .., last] => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}
