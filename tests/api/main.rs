//! The tests that are written in Rust. Those that need LLVM's tools are ignored unless asked for.

mod analysis;
mod arenas;
mod authoring;
mod clones;
mod compare;
mod constants;
mod conversion;
mod describe;
mod docs;
mod driver;
mod errors;
mod foreign;
mod hazards;
mod hooks;
mod index_constants;
mod inference;
mod interfaces;
mod interpreter;
mod ir;
mod layout;
mod licm;
mod lift;
mod linalg;
mod locations;
mod memory;
mod mlir;
mod nests;
mod output;
mod own_dialect;
mod own_loop_check;
mod own_lowering;
mod own_running;
mod programs;
mod random;
mod random_cleanups;
mod random_tensors;
mod reading_back;
mod rules;
mod scale;
mod split;
mod tensor_ops;
mod tensor_values;
mod terminators;
mod text;
mod vector_ops;
mod warnings;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hir_core::{Context, Ir, Module, Op, Value};

/// Everything that is built in, and the toy loops.
static CONTEXT: LazyLock<Context> = LazyLock::new(|| hir_testing::context(&[hir_toy::register]));

/// A module that verifies, with the names of its values.
fn parse(text: &str) -> Module {
    let options = hir_core::text::ParseOptions {
        keep_names: true,
        ..Default::default()
    };
    let source = hir_core::Source::from_text("<test>", text);
    let module = hir_core::text::parse(&CONTEXT, &source, &options)
        .and_then(|module| module.verify().map(|()| module));
    module.map_err(|error| error.with_source(source)).unwrap()
}

fn last_function(module: &mut Module) -> &mut Ir {
    module.children_mut().last().unwrap()
}

/// The first value that is called `%name`.
fn value(ir: &Ir, name: &str) -> Value {
    let arguments = |op: Op| {
        op.regions(ir)
            .flat_map(|region| region.blocks(ir))
            .flat_map(|block| block.arguments(ir))
    };
    let mut values = ir
        .root()
        .walk(ir)
        .flat_map(|op| op.results(ir).chain(arguments(op)));
    values
        .find(|value| value.source_name(ir).is_some_and(|own| own == name))
        .expect(name)
}

/// The op that gives `%name`.
fn op(ir: &Ir, name: &str) -> Op {
    value(ir, name).defining_op(ir).expect(name)
}

/// The files with this extension at or below a folder, in order, each with its text.
fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<(PathBuf, String)> {
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let read = |path: PathBuf| match path.extension() {
        _ if path.is_dir() => files(path, extension),
        Some(own) if own == extension => {
            vec![(path.clone(), std::fs::read_to_string(path).unwrap())]
        }
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(read).collect()
}

/// What the driver prints, which must succeed.
#[track_caller]
fn succeed(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let run = hir_testing::run(&CONTEXT, arguments, input);
    assert_eq!(run.status, 0, "{arguments:?}: {}", run.errors);
    run.output
}

/// What the driver says as it fails.
#[track_caller]
fn fail(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let run = hir_testing::run(&CONTEXT, arguments, input);
    assert_eq!(run.status, 1, "{arguments:?}: {}{}", run.errors, run.output);
    run.errors
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "there is no \"{part}\" in:\n{text}");
}
