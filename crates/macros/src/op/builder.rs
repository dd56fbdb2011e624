//! Emits `build`, which takes whatever the definition cannot work out by itself.

use proc_macro2::TokenStream;
use quote::quote;

use super::accessors::constant;
use super::definition::{Arity, Definition, Field, Kind, Rule};

pub(super) fn emit(op: &Definition) -> TokenStream {
    let mut parameters = Vec::new();
    let mut inputs = Vec::new();
    let mut results = Vec::new();
    let mut extra_regions = quote!(0);
    for field in &op.fields {
        let ident = &field.ident;
        match field.kind {
            Kind::Operand => {
                let items = parameter(field, quote!(::hir_core::Value), &mut parameters);
                inputs.push(quote!(__state.add_operands(#items);));
            }
            Kind::Successor => {
                let items = parameter(field, quote!(::hir_core::Block), &mut parameters);
                inputs.push(quote!(__state.successors.extend(#items);));
            }
            Kind::Property if field.arity == Arity::One && field.default.is_none() => {
                let ty = &field.parameter;
                let position = constant(ident);
                parameters.push(quote!(#ident: #ty));
                inputs.push(quote!(__state.set(Self::#position, #ident);));
            }
            Kind::Result if is_inferred(op, field) => {
                let index = op.index(field);
                results.push(quote!(__state.infer_results(builder, #index);));
            }
            Kind::Result => {
                let items = parameter(field, quote!(::hir_core::Type), &mut parameters);
                results.push(quote!(__state.result_types.extend(#items);));
            }
            Kind::Region if field.arity == Arity::Variadic => {
                parameters.push(quote!(#ident: usize));
                extra_regions = quote!(#ident);
            }
            Kind::Property | Kind::Region => {}
        }
    }
    quote! {
        /// Creates this op at the builder's position.
        ///
        /// A region with declared arguments gets its entry block, and no terminator yet. Properties that
        /// are optional or have a default are set afterwards.
        #[allow(clippy::too_many_arguments)]
        #[track_caller]
        pub fn build(builder: &mut ::hir_core::Builder<'_>, #(#parameters),*) -> Self {
            #[allow(unused_mut)]
            let mut __state = ::hir_core::OpState::new(&SCHEMA, builder.location());
            #(#inputs)*
            #(#results)*
            Self(builder.create_with_declared_regions(__state, #extra_regions))
        }
    }
}

/// Adds a parameter for `field`, and returns an expression that iterates over it.
fn parameter(field: &Field, item: TokenStream, parameters: &mut Vec<TokenStream>) -> TokenStream {
    let ident = &field.ident;
    let (ty, items) = match field.arity {
        Arity::One => (item, quote!([#ident])),
        Arity::Variadic => (quote!(&[#item]), quote!(#ident.iter().copied())),
        _ => (quote!(Option<#item>), quote!(#ident)),
    };
    parameters.push(quote!(#ident: #ty));
    items
}

fn is_inferred(op: &Definition, result: &Field) -> bool {
    let is_input = |ident| {
        op.typed(ident)
            .is_ok_and(|source| source.kind != Kind::Result)
    };
    match &result.rule {
        Some(Rule::SameEach(source)) => is_input(source),
        Some(Rule::Same(source) | Rule::Derived(source, _)) => {
            result.arity == Arity::One && is_input(source)
        }
        None => result.arity == Arity::One && result.has_fixed_type(),
    }
}
