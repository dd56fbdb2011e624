//! The macros behind `hir_core::op` and `hir_core::interface`, where they are documented.
//!
//! They generate data and thin accessors. What reads that data (the verifier, the parser and the
//! printer) is written once, in `hir-core`, so that a dialect compiles in seconds.

mod interface;
mod op;

use proc_macro::TokenStream;

/// Defines an op from a struct that lists its operands, results, properties, regions and successors.
#[proc_macro_attribute]
pub fn op(arguments: TokenStream, item: TokenStream) -> TokenStream {
    op::expand(arguments.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a trait on typed ops available on any op, through the handle type that it names.
#[proc_macro_attribute]
pub fn interface(arguments: TokenStream, item: TokenStream) -> TokenStream {
    interface::expand(arguments.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
