//! The error for a pass that is not registered, which is a misspelling or a pass of mlir-opt's.

use hir_core::{Context, Diagnostic, Location};

use crate::passes;

/// The names of mlir-opt 22's passes and pipelines, one to a line, except those for its own tests.
const MLIR_OPT_PASSES: &str = include_str!("mlir-opt-passes.txt");

/// Words that say nothing about what a pass does.
const FILLERS: [&str; 5] = ["test", "to", "and", "convert", "ops"];

/// Two words count as one, like "tile" and "tiles", if they agree in this many letters.
const STEM_LETTERS: usize = 4;

/// Whether mlir-opt, or a build of it for MLIR's own tests, may have a pass of this name.
pub fn is_mlir_opt_pass(name: &str) -> bool {
    name.starts_with("test-") || MLIR_OPT_PASSES.lines().any(|known| known == name)
}

/// Returns the error that there is no pass `name`, with the nearest one that there is.
pub fn missing_pass(context: &Context, name: &str, location: Location) -> Diagnostic {
    let known: Vec<_> = passes(context).iter().map(|info| info.name).collect();
    if !is_mlir_opt_pass(name) {
        let error = Diagnostic::error(location, format_args!("there is no pass '{name}'"));
        return error.suggest(name, known);
    }
    let message = format_args!("'{name}' is a pass of mlir-opt that hir-opt does not have");
    let error = Diagnostic::error(location, message);
    match nearest_by_words(name, &known) {
        Some(nearest) => error.help(format_args!(
            "the nearest by name is '{nearest}'; --list-passes shows all"
        )),
        None => error.help("none is near it; --list-passes shows all"),
    }
}

fn stems(name: &str) -> impl Iterator<Item = &str> {
    name.split('-')
        .filter(|word| !FILLERS.contains(word))
        .map(|word| word.get(..STEM_LETTERS).unwrap_or(word))
}

/// Returns the known name that shares the most words with `name`. A rare word weighs more.
fn nearest_by_words<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let has = |name: &str, stem: &str| stems(name).any(|own| own == stem);
    let weight = |stem: &str| 1.0 / known.iter().filter(|name| has(name, stem)).count() as f64;
    let mut nearest = None;
    let mut best_score = 0.0;
    for &candidate in known {
        let shared: f64 = stems(candidate)
            .filter(|stem| has(name, stem))
            .map(weight)
            .sum();
        let score = shared / (stems(candidate).count() as f64).sqrt();
        if score > best_score {
            nearest = Some(candidate);
            best_score = score;
        }
    }
    nearest
}
