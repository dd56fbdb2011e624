//! Emits a method that reads each field, and a constant that names its position.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;
use syn::ext::IdentExt;

use super::definition::Definition;
use super::field::{Argument, Arity, Field, Kind};

pub(super) fn emit(op: &Definition) -> TokenStream {
    let accessors = op.fields.iter().map(|field| match field.kind {
        Kind::Operand => emit_value(op, field, quote!(OperandField), "operand"),
        Kind::Result => emit_value(op, field, quote!(ResultField), "result"),
        Kind::Property => emit_property(op, field),
        Kind::Region => emit_region(op, field),
        Kind::Successor => emit_handle(op, field, quote!(Block), "successor"),
    });
    accessors.collect()
}

/// Returns the name of the constant that holds the position of the field `ident`.
pub(super) fn position_constant(ident: &Ident) -> Ident {
    Ident::new(&ident.unraw().to_string().to_uppercase(), ident.span())
}

/// Returns the field's own doc comment, or a generated one if it has none.
fn getter_docs(field: &Field, noun: &str) -> TokenStream {
    let written = &field.docs;
    if !written.is_empty() {
        return quote!(#(#written)*);
    }
    let name = &field.name;
    let generated = match field.arity {
        Arity::One => format!("Returns the `{name}` {noun}."),
        Arity::Optional => format!("Returns the `{name}` {noun}, if the op has one."),
        Arity::Variadic => format!("Returns the `{name}` {noun}s."),
        Arity::Flag => format!("Returns whether the `{name}` flag is set."),
    };
    quote!(#[doc = #generated])
}

fn position_docs(ident: &Ident) -> String {
    format!(
        "Names the position of [`Self::{}`] in the op.",
        ident.unraw()
    )
}

/// Emits the accessor of an operand or a result. `noun` is also the name of the method of `Op`
/// that reads one by its index.
fn emit_value(op: &Definition, field: &Field, position: TokenStream, noun: &str) -> TokenStream {
    let ident = &field.ident;
    let name = position_constant(ident);
    let index = op.index(field);
    let docs = getter_docs(field, noun);
    let position_docs = position_docs(ident);

    let has_fixed_position = op
        .of_kind(field.kind)
        .take(index.into())
        .all(|earlier| earlier.arity == Arity::One);
    let by_index = format_ident!("{noun}");
    let (ty, body) = match field.arity {
        Arity::One if has_fixed_position => (
            quote!(::hir_core::Value),
            quote!(self.0.#by_index(ir, #index as usize)),
        ),
        Arity::One => (
            quote!(::hir_core::Value),
            quote!(Self::#name.values(ir, self.0).at(0)),
        ),
        Arity::Variadic => (
            quote!(::hir_core::Values<'_>),
            quote!(Self::#name.values(ir, self.0)),
        ),
        _ => (
            quote!(Option<::hir_core::Value>),
            quote!(Self::#name.values(ir, self.0).next()),
        ),
    };
    quote! {
        #[doc = #position_docs]
        pub const #name: ::hir_core::#position = ::hir_core::#position::new(&SCHEMA, #index);

        #docs
        #[inline]
        #[track_caller]
        pub fn #ident(self, ir: &::hir_core::Ir) -> #ty { #body }
    }
}

/// Emits a property's getter, its setter, and the constant that holds its position.
fn emit_property(op: &Definition, field: &Field) -> TokenStream {
    let ident = &field.ident;
    let name = position_constant(ident);
    let index = op.index(field);
    let value = &field.parameter;
    let docs = getter_docs(field, "property");
    let position_docs = position_docs(ident);
    let setter = format_ident!("set_{}", ident.unraw());
    let setter_docs = format!(
        "Sets the property that [`Self::{}`] returns.",
        ident.unraw()
    );

    let get = quote!(Self::#name.get(ir, self.0));
    let (ty, read, stored) = match field.arity {
        Arity::One => (
            quote!(#value),
            quote!(Self::#name.required(ir, self.0)),
            quote!(Some(value)),
        ),
        Arity::Flag => (
            quote!(bool),
            quote!(#get.is_some()),
            quote!(value.then_some(::hir_core::attr::Unit)),
        ),
        _ => (quote!(Option<#value>), get, quote!(value)),
    };
    quote! {
        #[doc = #position_docs]
        pub const #name: ::hir_core::PropertyField<#value> = ::hir_core::PropertyField::new(#index);

        #docs
        #[inline]
        #[track_caller]
        pub fn #ident(self, ir: &::hir_core::Ir) -> #ty { #read }

        #[doc = #setter_docs]
        #[track_caller]
        pub fn #setter(self, ir: &mut ::hir_core::Ir, value: #ty) {
            Self::#name.set(ir, self.0, #stored)
        }
    }
}

/// Emits the accessor of a region or a successor. A variadic one takes all that remain in the op.
fn emit_handle(op: &Definition, field: &Field, handle: TokenStream, noun: &str) -> TokenStream {
    let ident = &field.ident;
    let index = usize::from(op.index(field));
    let docs = getter_docs(field, noun);
    let by_index = format_ident!("{noun}");
    let all = format_ident!("{noun}s");
    let (ty, body) = match field.arity {
        Arity::Variadic => (
            quote!(::hir_core::Handles<'_, ::hir_core::#handle>),
            quote!(self.0.#all(ir).slice(#index..)),
        ),
        _ => (
            quote!(::hir_core::#handle),
            quote!(self.0.#by_index(ir, #index)),
        ),
    };
    quote! {
        #docs
        #[inline]
        #[track_caller]
        pub fn #ident(self, ir: &::hir_core::Ir) -> #ty { #body }
    }
}

/// Emits the accessors of a region and of its declared arguments.
fn emit_region(op: &Definition, field: &Field) -> TokenStream {
    let mut tokens = emit_handle(op, field, quote!(Region), "region");
    let arguments = field.arguments.as_deref().unwrap_or_default();
    for index in 0..arguments.len() {
        tokens.extend(emit_argument(&field.ident, arguments, index));
    }
    tokens
}

/// Emits the accessor of `arguments[index]`.
fn emit_argument(region: &Ident, arguments: &[Argument], index: usize) -> TokenStream {
    let ident = &arguments[index].ident;
    let after = arguments.len() - 1 - index;
    let docs = |noun: &str| {
        let name = ident.unraw();
        let region = region.unraw();
        format!("Returns the `{name}` {noun} of the region [`Self::{region}`].")
    };

    if arguments[index].is_list() {
        let name = position_constant(ident);
        let position_docs = position_docs(ident);
        let docs = docs("arguments");
        return quote! {
            #[doc = #position_docs]
            pub const #name: ::hir_core::ArgumentField =
                ::hir_core::ArgumentField::between(#index, #after);

            #[doc = #docs]
            #[track_caller]
            pub fn #ident(self, ir: &::hir_core::Ir) -> ::hir_core::Values<'_> {
                Self::#name.values(ir, self.#region(ir))
            }
        };
    }

    // The length of a list varies, so an argument that follows one is counted from the end.
    let all = quote!(self.#region(ir).arguments(ir));
    let position = if arguments[..index].iter().any(Argument::is_list) {
        quote!(#all.len() - 1 - #after)
    } else {
        quote!(#index)
    };
    let docs = docs("argument");
    quote! {
        #[doc = #docs]
        #[inline]
        #[track_caller]
        pub fn #ident(self, ir: &::hir_core::Ir) -> ::hir_core::Value { #all.at(#position) }
    }
}
