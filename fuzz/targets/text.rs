//! Any bytes are refused with an error that can be drawn, or else print to a fixed point in both forms.

#![no_main]

use std::sync::LazyLock;

use hir_core::diagnostic::Style;
use hir_core::text::{self, ParseOptions, PrintOptions};
use hir_core::{Context, Module, Source};

static CONTEXT: LazyLock<Context> = LazyLock::new(|| hir_opt::context(&[]));

fn read(bytes: &[u8]) -> Result<Module, String> {
    let source = Source::read("input", bytes, 0).map_err(|error| error.to_string())?;
    let module = text::parse(&CONTEXT, &source, &ParseOptions { allow_unregistered: true, ..ParseOptions::default() });
    module.and_then(|module| module.verify().map(|()| module)).map_err(|error| error.render(Some(&source), Style::Plain))
}

fn print(module: &Module, generic: bool) -> Vec<u8> {
    let mut printed = Vec::new();
    text::print(module, &PrintOptions { generic, ..PrintOptions::default() }, &mut printed).unwrap();
    printed
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = read(bytes) else { return };
    for generic in [false, true] {
        let printed = print(&module, generic);
        let again = print(&read(&printed).unwrap_or_else(|error| panic!("{error}")), generic);
        assert_eq!(String::from_utf8_lossy(&again), String::from_utf8_lossy(&printed));
    }
});
