//! A module that carries the pipeline that failed on it, in the same resource as mlir-opt's do.

use std::path::Path;

use hir_core::text::PrintOptions;
use hir_core::{Diagnostic, Location, Module, Resource, Result, Severity};
use hir_pass::Pipeline;

use crate::arguments::Arguments;
use crate::output::write_file;

const OWNER: &str = "mlir_reproducer";

/// Writes the reproducer, and says how that went.
pub(crate) fn save(
    path: &Path,
    mut module: Module,
    pipeline: &Pipeline,
    arguments: &Arguments,
) -> Diagnostic {
    let entries = [
        (
            "pipeline".into(),
            Resource::String(pipeline.display(module.context()).to_string().into()),
        ),
        (
            "disable_threading".into(),
            Resource::Bool(arguments.mlir_disable_threading),
        ),
        ("verify_each".into(), Resource::Bool(arguments.verify_each)),
    ];
    module.replace_external_resources(OWNER, entries.into());
    match write_file(
        path,
        &module.to_text(&PrintOptions {
            debug_info: true,
            ..PrintOptions::default()
        }),
    ) {
        Ok(()) => Diagnostic::new(
            Severity::Note,
            Location::UNKNOWN,
            format_args!(
                "'hir-opt --run-reproducer {}' fails in the same way",
                path.display()
            ),
        ),
        Err(error) => Diagnostic::error(
            Location::UNKNOWN,
            format_args!("cannot write the reproducer '{}': {error}", path.display()),
        ),
    }
}

/// Takes the pipeline out of a reproducer.
pub(crate) fn pipeline(module: &mut Module) -> Result<Pipeline> {
    let entries = module.replace_external_resources(OWNER, Vec::new());
    let Some((_, Resource::String(text))) = entries.iter().find(|(key, _)| *key == "pipeline")
    else {
        return Err(Diagnostic::error(
            Location::UNKNOWN,
            "this file is not a reproducer: it holds no pipeline",
        ));
    };
    let unreadable = |error: hir_core::Error| {
        Diagnostic::error(
            Location::UNKNOWN,
            "this reproducer's pipeline cannot be read",
        )
        .help(error)
    };
    Pipeline::parse(module.context(), &String::from_utf8_lossy(text)).map_err(unreadable)
}
