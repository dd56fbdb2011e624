//! Crash reproducers. A reproducer is a module that carries the pipeline that failed on it, in the
//! same resource as mlir-opt uses.

use std::path::Path;

use hir_core::text::PrintOptions;
use hir_core::{Diagnostic, Location, Module, Resource, Result, Severity};
use hir_pass::{Instrumentation, Pipeline, Step};

use crate::arguments::Arguments;
use crate::output::write_file;

/// The name under which `external_resources` holds the pipeline.
const OWNER: &str = "mlir_reproducer";

/// Keeps the latest pass with its input, which make up a local reproducer.
#[derive(Default)]
pub(crate) struct LatestPass(pub Option<(Module, Pipeline)>);

impl Instrumentation for LatestPass {
    fn before(&mut self, step: &Step, module: &Module) {
        let alone = Step {
            continues_in_next_step: false,
            ..step.clone()
        };
        self.0 = Some((module.clone(), Pipeline::from_iter([alone])));
    }
}

/// Returns the text of a reproducer.
pub(crate) fn text(mut module: Module, pipeline: &Pipeline, arguments: &Arguments) -> String {
    let pipeline = pipeline.display(module.context()).to_string();
    let entries = vec![
        ("pipeline".into(), Resource::String(pipeline.into())),
        (
            "disable_threading".into(),
            Resource::Bool(arguments.mlir_disable_threading),
        ),
        ("verify_each".into(), Resource::Bool(arguments.verify_each)),
    ];
    module.replace_external_resources(OWNER, entries);
    module.to_text(&PrintOptions {
        debug_info: true,
        ..PrintOptions::default()
    })
}

/// Writes the reproducer of a failure. Returns a note on how to run it, or an error if it cannot be
/// written.
pub(crate) fn save(path: &Path, text: &str) -> Diagnostic {
    let name = path.display();
    if let Err(error) = write_file(path, text) {
        let message = format_args!("cannot write the reproducer '{name}': {error}");
        return Diagnostic::error(Location::UNKNOWN, message);
    }
    let message = format_args!("'hir-opt --run-reproducer {name}' fails in the same way");
    Diagnostic::new(Severity::Note, Location::UNKNOWN, message)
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
