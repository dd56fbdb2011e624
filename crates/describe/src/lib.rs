//! Dialects from a text file: ops and types with no Rust. `docs/descriptions.md` is the manual.
//!
//! A described op has a real schema and real interfaces, so no pass knows that it was described.
//!
//! ```
//! use hir_core::{Context, Module, Source};
//!
//! let description = Source::from_text("dsp.hir", "op dsp.window { traits(Pure) }");
//! let context = hir_describe::load(&Context::new(&[]), &description)?;
//! let module = Module::parse(&context, r#"%0 = "dsp.window"() : () -> f32"#)?;
//! assert!(module.body().first_op(&module).unwrap().is_speculatable(&module));
//! # Ok::<(), hir_core::Error>(())
//! ```

mod condition;
mod conditionals;
mod execute;
mod format;
mod import;
mod interfaces;
mod layout;
mod meaning;
mod op;
mod scope;
mod syntax;
mod types;
mod verify;

use std::sync::Arc;

use hir_core::{Context, Diagnostic, Error, Location, Result, Source};

pub use import::import_tablegen;
use scope::Scope;
use syntax::Declaration;

/// Returns a context with all that `context` has, and with the ops and types of `description`.
///
/// Like interned types, what is loaded lives until the process ends.
///
/// # Errors
///
/// If the description has a mistake, or defines an op or a type that `context` has already.
pub fn load(context: &Context, description: &Arc<Source>) -> std::result::Result<Context, Error> {
    extend(context, description.bytes()).map_err(|error| error.with_source(Arc::clone(description)))
}

fn extend(context: &Context, bytes: &[u8]) -> Result<Context> {
    let text = str::from_utf8(bytes).map_err(|error| {
        Diagnostic::error(
            Location::at(error.valid_up_to()),
            "a description is written in UTF-8",
        )
    })?;
    let declarations = syntax::parse(text)?;
    check_names(context, &declarations)?;
    let of_kind = |keyword| {
        declarations
            .iter()
            .filter(move |declared| declared.keyword == keyword)
    };

    // Ops name types, so the types are registered first.
    let mut scope = Scope::new(context);
    for declared in of_kind("enum") {
        scope.add_enum(declared)?;
    }
    let types = of_kind("type")
        .map(|declared| types::define(declared, &scope))
        .collect::<Result<Vec<_>>>()?;
    if !types.is_empty() {
        scope.context = context.extended(move |registry| types::register(registry, &types));
    }

    let ops = op::define_all(&of_kind("op").collect::<Vec<_>>(), &scope)?;
    Ok(scope
        .context
        .extended(move |registry| interfaces::register(registry, &ops)))
}

/// Checks that each name has its dialect, and is new.
fn check_names(context: &Context, declarations: &[Declaration<'_>]) -> Result<()> {
    let mut seen = std::collections::HashMap::new();
    for Declaration { keyword, name, .. } in declarations {
        let text = name.text;
        if let Some(first) = seen.insert((keyword, text), name.location()) {
            let error = name.error(format_args!("'{text}' is described twice"));
            return Err(error.label(first, "first here"));
        }
        let is_known = match *keyword {
            "op" => context.op(text).is_some(),
            "type" => context.types().iter().any(|known| known.name == text),
            _ => continue,
        };
        if is_known {
            return Err(name.error(format_args!("the {keyword} '{text}' is defined already")));
        }
        if text.split_once('.').is_none_or(|(_, rest)| rest.is_empty()) {
            return Err(name.error("a name starts with its dialect, as in 'toy.repeat'"));
        }
    }
    Ok(())
}

/// Keeps `text` for as long as the schemas that refer to it.
fn leak(text: &str) -> &'static str {
    String::from(text).leak()
}
