//! `#[interface(Handle)]`: a table of function pointers for a trait, and a handle that calls through it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::{Error, FnArg, Ident, ItemTrait, Pat, Path, Result, TraitItem, TraitItemFn, parse_quote};

struct Arguments {
    handle: Ident,
    /// Interfaces that have a blanket implementation for this one, and are attached with it.
    implied: Vec<Path>,
}

impl Arguments {
    fn parse(tokens: TokenStream) -> Result<Self> {
        let mut handle = None;
        let mut implied = Vec::new();
        let parser = syn::meta::parser(|meta| {
            if meta.path.is_ident("implies") {
                return meta.parse_nested_meta(|inner| {
                    implied.push(inner.path);
                    Ok(())
                });
            }
            handle = Some(meta.path.require_ident()?.clone());
            Ok(())
        });
        parser.parse2(tokens.clone())?;
        let handle = handle.ok_or_else(|| {
            Error::new_spanned(tokens, "name the handle type: `#[interface(Name)]`")
        })?;
        Ok(Self { handle, implied })
    }
}

/// The three places where one method appears.
struct Method {
    field: TokenStream,
    entry: TokenStream,
    forwarder: Option<TokenStream>,
}

fn method(interface: &Ident, function: &TraitItemFn) -> Result<Method> {
    let signature = &function.sig;
    let name = &signature.ident;
    let output = &signature.output;
    if let Some(generic) = signature.generics.type_params().next() {
        return Err(Error::new_spanned(
            generic,
            "an interface method cannot be generic; take `&dyn` instead",
        ));
    }
    let lifetimes: Vec<_> = signature.generics.lifetimes().collect();
    let mut names = Vec::new();
    let mut types = Vec::new();
    for (position, input) in signature.inputs.iter().enumerate() {
        if let FnArg::Typed(typed) = input {
            names.push(match &*typed.pat {
                Pat::Ident(pattern) => {
                    format_ident!("{}", pattern.ident.to_string().trim_start_matches('_'))
                }
                _ => format_ident!("argument{position}"),
            });
            types.push(&typed.ty);
        }
    }
    if signature.receiver().is_none() {
        return Ok(Method {
            field: quote!(pub(crate) #name: for<#(#lifetimes),*> fn(#(#types),*) #output),
            entry: quote!(#name: <Self as #interface>::#name),
            forwarder: None,
        });
    }
    let docs = function
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"));
    Ok(Method {
        field: quote!(#name: for<#(#lifetimes),*> fn(::hir_core::Op, #(#types),*) #output),
        entry: quote! {
            #name: |this, #(#names),*| <Self as #interface>::#name(Self::from_op_unchecked(this), #(#names),*)
        },
        forwarder: Some(quote! {
            #(#docs)*
            #[inline]
            pub fn #name<#(#lifetimes),*>(self, #(#names: #types),*) #output {
                (self.methods.#name)(self.op, #(#names),*)
            }
        }),
    })
}

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let Arguments { handle, implied } = Arguments::parse(arguments)?;
    let mut item: ItemTrait = syn::parse2(item)?;
    let name = item.ident.clone();
    let visibility = item.vis.clone();
    let table = format_ident!("{handle}Methods");
    let functions = item.items.iter().filter_map(|member| {
        if let TraitItem::Fn(f) = member {
            Some(f)
        } else {
            None
        }
    });
    let methods = functions
        .map(|function| method(&name, function))
        .collect::<Result<Vec<_>>>()?;
    let fields = methods.iter().map(|method| &method.field);
    let entries = methods.iter().map(|method| &method.entry);
    let forwarders = methods.iter().map(|method| &method.forwarder);

    item.supertraits.push(parse_quote!(::hir_core::OpKind));
    item.colon_token.get_or_insert_default();
    item.items.push(parse_quote! {
        /// Makes this implementation known to `registry`. Listing the interface under `implements(...)` calls this.
        fn attach(registry: &mut ::hir_core::Registry) {
            registry.attach::<#handle>(Self::SCHEMA, const { &#table { #(#entries),* } });
            #(<Self as #implied>::attach(registry);)*
        }
    });
    let summary =
        format!("An op that implements [`{name}`]. Get one with `op.interface::<{handle}>(ir)`.");
    Ok(quote! {
        #item

        #[doc = #summary]
        #[derive(Clone, Copy)]
        #visibility struct #handle {
            op: ::hir_core::Op,
            methods: &'static #table,
        }

        #[doc(hidden)]
        #visibility struct #table { #(#fields),* }

        impl #handle { #(#forwarders)* }

        impl ::hir_core::Interface for #handle {
            type Methods = #table;

            #[inline]
            fn id() -> usize {
                static ID: ::hir_core::schema::DenseId = ::hir_core::schema::DenseId::new();
                ID.of_interface()
            }

            #[inline]
            fn bind(op: ::hir_core::Op, methods: &'static #table) -> Self {
                Self { op, methods }
            }
        }

        impl<T: #name> ::hir_core::implemented::ImplementedBy<T> for #handle {
            const ATTACH: fn(&mut ::hir_core::Registry) = <T as #name>::attach;
        }

        impl ::core::ops::Deref for #handle {
            type Target = ::hir_core::Op;

            #[inline]
            fn deref(&self) -> &::hir_core::Op {
                &self.op
            }
        }

        impl ::core::fmt::Debug for #handle {
            fn fmt(&self, formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                self.op.fmt(formatter)
            }
        }
    })
}
