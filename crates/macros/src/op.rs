//! `#[op(...)]`: reads a struct into a [`Definition`], checks its format, and emits a schema,
//! accessors and a `build` function.

mod accessors;
mod builder;
mod definition;
mod field;
mod format;
mod schema;

use definition::Definition;
use proc_macro2::TokenStream;
use quote::quote;

/// Expands `#[op]`: emits the op's handle type, schema, trait impls, accessors and builder.
pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut op = Definition::parse(arguments, syn::parse2(item)?)?;
    format::assume_fixed_types(&mut op);
    let Definition {
        ident,
        visibility,
        attributes,
        ..
    } = &op;

    // An error in the format leaves the rest of the op defined, so that no other errors follow.
    let compiled = op.format.as_ref().map(|text| format::compile(&op, text));
    let (format, format_error) = match compiled.transpose() {
        Ok(format) => (format, None),
        Err(error) => (None, Some(error.into_compile_error())),
    };
    let schema = schema::emit(&op, format)?;
    let trait_impls = emit_trait_impls(&op);
    let accessors = accessors::emit(&op);
    let builder = builder::emit(&op);

    Ok(quote! {
        #format_error

        #(#attributes)*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #visibility struct #ident(::hir_core::Op);

        const _: () = {
            use ::hir_core::schema as __schema;

            static SCHEMA: __schema::Schema = #schema;

            #trait_impls

            #[allow(dead_code)]
            impl #ident {
                #accessors
                #builder
            }
        };
    })
}

/// Emits the implementations of `OpKind` and `Deref`.
fn emit_trait_impls(op: &Definition) -> TokenStream {
    let ident = &op.ident;
    let interfaces = &op.interfaces;
    quote! {
        impl ::hir_core::OpKind for #ident {
            const SCHEMA: &'static __schema::Schema = &SCHEMA;

            #[inline]
            fn from_op_unchecked(op: ::hir_core::Op) -> Self {
                Self(op)
            }

            fn attach_interfaces(_registry: &mut ::hir_core::Registry) {
                ::hir_core::attach_implemented!(_registry, #ident);
                #(<Self as #interfaces>::attach(_registry);)*
            }
        }

        impl ::core::ops::Deref for #ident {
            type Target = ::hir_core::Op;

            #[inline]
            fn deref(&self) -> &::hir_core::Op {
                &self.0
            }
        }
    }
}
