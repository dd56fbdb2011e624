//! Emits a method that reads each field, and a constant that names its position.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;
use syn::ext::IdentExt;

use super::definition::{Argument, Arity, Definition, Field, Kind};

pub(super) fn emit(op: &Definition) -> TokenStream {
    let each = op.fields.iter().map(|field| match field.kind {
        Kind::Operand => value(op, field, quote!(OperandField), "operand"),
        Kind::Result => value(op, field, quote!(ResultField), "result"),
        Kind::Property => property(op, field),
        Kind::Region => region(op, field),
        Kind::Successor => member(op, field, quote!(Block), format_ident!("successor")),
    });
    each.collect()
}

pub(super) fn constant(ident: &Ident) -> Ident {
    Ident::new(&ident.unraw().to_string().to_uppercase(), ident.span())
}

fn docs(field: &Field, noun: &str) -> TokenStream {
    let written = &field.docs;
    let fallback = format!("The `{}` {noun}.", field.name);
    if written.is_empty() {
        quote!(#[doc = #fallback])
    } else {
        quote!(#(#written)*)
    }
}

fn position_docs(ident: &Ident) -> String {
    format!("The position of [`Self::{}`].", ident.unraw())
}

fn value(op: &Definition, field: &Field, position: TokenStream, noun: &str) -> TokenStream {
    let ident = &field.ident;
    let name = constant(&field.ident);
    let index = op.index(field);
    let docs = docs(field, noun);
    let position_docs = position_docs(ident);
    let is_at_index = op
        .of_kind(field.kind)
        .take(index.into())
        .all(|earlier| earlier.arity == Arity::One);
    let direct = format_ident!("{noun}");
    let (ty, body) = match field.arity {
        Arity::One if is_at_index => (
            quote!(::hir_core::Value),
            quote!(self.0.#direct(ir, #index as usize)),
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

fn property(op: &Definition, field: &Field) -> TokenStream {
    let ident = &field.ident;
    let name = constant(&field.ident);
    let index = op.index(field);
    let value = &field.parameter;
    let docs = docs(field, "property");
    let position_docs = position_docs(ident);
    let setter = format_ident!("set_{}", ident.unraw());
    let setter_docs = format!("Sets [`Self::{}`].", ident.unraw());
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
        pub fn #setter(self, ir: &mut ::hir_core::Ir, value: #ty) { Self::#name.set(ir, self.0, #stored) }
    }
}

/// A region or a successor, or the list of them that ends the op's.
fn member(op: &Definition, field: &Field, ty: TokenStream, noun: Ident) -> TokenStream {
    let ident = &field.ident;
    let index = usize::from(op.index(field));
    let docs = docs(field, &noun.to_string());
    let all = format_ident!("{noun}s");
    let (ty, body) = match field.arity {
        Arity::Variadic => (
            quote!(::hir_core::Handles<'_, ::hir_core::#ty>),
            quote!(self.0.#all(ir).slice(#index..)),
        ),
        _ => (quote!(::hir_core::#ty), quote!(self.0.#noun(ir, #index))),
    };
    quote! {
        #docs
        #[inline]
        #[track_caller]
        pub fn #ident(self, ir: &::hir_core::Ir) -> #ty { #body }
    }
}

fn region(op: &Definition, field: &Field) -> TokenStream {
    let mut tokens = member(op, field, quote!(Region), format_ident!("region"));
    let region = &field.ident;
    let arguments = field.arguments.as_deref().unwrap_or_default();
    let list_at = arguments.iter().position(Argument::is_list);
    for (index, argument) in arguments.iter().enumerate() {
        let ident = &argument.ident;
        let after = arguments.len() - 1 - index;
        let docs = format!("The `{}` of [`Self::{}`].", ident.unraw(), region.unraw());
        let all = quote!(self.#region(ir).arguments(ir));
        tokens.extend(if argument.is_list() {
            let name = constant(ident);
            let position_docs = position_docs(ident);
            quote! {
                #[doc = #position_docs]
                pub const #name: ::hir_core::ArgumentField = ::hir_core::ArgumentField::between(#index, #after);

                #[doc = #docs]
                #[track_caller]
                pub fn #ident(self, ir: &::hir_core::Ir) -> ::hir_core::Values<'_> {
                    Self::#name.values(ir, self.#region(ir))
                }
            }
        } else {
            let is_from_end = list_at.is_some_and(|list| list < index);
            let position = if is_from_end { quote!(#all.len() - 1 - #after) } else { quote!(#index) };
            quote! {
                #[doc = #docs]
                #[track_caller]
                pub fn #ident(self, ir: &::hir_core::Ir) -> ::hir_core::Value { #all.at(#position) }
            }
        });
    }
    tokens
}
