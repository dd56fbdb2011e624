//! `#[interface(Handle)]`: emits a table of function pointers for a trait, and a handle that calls
//! through the table.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::{Error, FnArg, Ident, ItemTrait, Pat, Path, Result, TraitItem, TraitItemFn, parse_quote};

/// The arguments of `#[interface(...)]`.
struct Arguments {
    /// The name of the handle type.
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

/// The code that is generated for one method of the trait.
struct Method {
    /// The declaration of the method's field in the table.
    field: TokenStream,
    /// The initializer of that field, for the op `Self`.
    entry: TokenStream,
    /// The handle's method, which calls through the table. A function without `self` has none.
    forwarder: Option<TokenStream>,
}

/// Returns the name of a parameter, without leading underscores. A pattern gets a made-up name.
fn parameter_name(pattern: &Pat, position: usize) -> Ident {
    match pattern {
        Pat::Ident(named) => format_ident!("{}", named.ident.to_string().trim_start_matches('_')),
        _ => format_ident!("argument{position}"),
    }
}

/// Emits one method's field in the method table, its entry for an implementing op, and, if it takes
/// `self`, the handle's method that forwards to the table.
fn emit_method(interface: &Ident, function: &TraitItemFn) -> Result<Method> {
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
            names.push(parameter_name(&typed.pat, position));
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
            #name: |this, #(#names),*| {
                <Self as #interface>::#name(Self::from_op_unchecked(this), #(#names),*)
            }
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

/// Expands `#[interface]`: emits the trait with an `attach` function, its handle type, and its
/// table of methods.
pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let Arguments { handle, implied } = Arguments::parse(arguments)?;
    let mut item: ItemTrait = syn::parse2(item)?;
    let name = item.ident.clone();
    let visibility = item.vis.clone();
    let table = format_ident!("{handle}Methods");

    let mut methods = Vec::new();
    for member in &item.items {
        if let TraitItem::Fn(function) = member {
            methods.push(emit_method(&name, function)?);
        }
    }
    let fields = methods.iter().map(|method| &method.field);
    let entries = methods.iter().map(|method| &method.entry);
    let forwarders = methods.iter().map(|method| &method.forwarder);

    item.supertraits.push(parse_quote!(::hir_core::OpKind));
    item.colon_token.get_or_insert_default();
    item.items.push(parse_quote! {
        /// Adds this implementation to `registry`. An op that lists the interface under
        /// `implements(...)` calls this function when it is registered.
        fn attach(registry: &mut ::hir_core::Registry) {
            registry.attach::<#handle>(Self::SCHEMA, const { &#table { #(#entries),* } });
            #(<Self as #implied>::attach(registry);)*
        }
    });

    let summary = format!(
        "Refers to an op that implements [`{name}`]. Call `op.interface::<{handle}>(ir)` to get one."
    );
    let trait_impls = emit_trait_impls(&name, &handle, &table);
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

        #trait_impls
    })
}

/// Emits the trait implementations of the handle type.
fn emit_trait_impls(interface: &Ident, handle: &Ident, table: &Ident) -> TokenStream {
    quote! {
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

        impl<T: #interface> ::hir_core::implemented::ImplementedBy<T> for #handle {
            const ATTACH: fn(&mut ::hir_core::Registry) = <T as #interface>::attach;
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
    }
}
