//! Any bytes are refused as a description, or else give a dialect on which programs are read and
//! optimized without a panic.

#![no_main]

use std::sync::LazyLock;

use hir_core::diagnostic::Style;
use hir_core::{Context, Source};
use hir_opt::Streams;

static CONTEXT: LazyLock<Context> = LazyLock::new(|| hir_opt::context(&[]));

/// Programs for the descriptions in this repository, from which the fuzzer starts.
const PROGRAMS: [&str; 2] = [
    include_str!("../../tests/cases/licm/toy.mlir"),
    include_str!("../../tests/api/describe/zoo.mlir"),
];

const JOBS: [&[&str]; 2] = [
    &["--optimize-loops", "--loop-split=points=2", "--loop-unroll=factor=2"],
    &["--run=main", "--arg=6", "--fuel=10000"],
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(source) = Source::read("input", bytes, 0) else { return };
    let context = match hir_opt::load_dialect(&CONTEXT, &source) {
        Ok(context) => context,
        Err(error) => return drop(error.to_string()),
    };
    for program in PROGRAMS {
        for flags in JOBS {
            let mut streams = Streams {
                input: &mut program.as_bytes(),
                output: &mut Vec::new(),
                errors: &mut Vec::new(),
                style: Style::Plain,
            };
            hir_opt::run(&context, flags, &mut streams);
        }
    }
});
