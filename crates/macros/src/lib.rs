//! The macros behind `hir_core::op` and `hir_core::interface`, where they are documented.
//!
//! They generate data and thin accessors. The verifier, the parser and the printer that read the
//! data are written once, in `hir-core`, so that a dialect compiles in seconds.

mod interface;
mod op;

use proc_macro::TokenStream;

/// Defines an op from a struct that lists its operands, results, properties, regions and
/// successors.
#[proc_macro_attribute]
pub fn op(arguments: TokenStream, item: TokenStream) -> TokenStream {
    op::expand(arguments.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a trait on typed ops available on any op, through the handle type named in the argument.
#[proc_macro_attribute]
pub fn interface(arguments: TokenStream, item: TokenStream) -> TokenStream {
    interface::expand(arguments.into(), item.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
