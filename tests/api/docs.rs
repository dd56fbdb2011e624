//! The documentation is what the product prints. `HIR_BLESS=1` rewrites it.

use std::path::Path;

use crate::{CONTEXT, files, succeed};

#[track_caller]
fn assert_is(path: &Path, expected: &str) {
    if std::env::var_os("HIR_BLESS").is_some() {
        std::fs::write(path, expected).unwrap();
    }
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let difference = text
        .lines()
        .zip(expected.lines())
        .find(|(is, should_be)| is != should_be);
    assert!(
        text.lines().eq(expected.lines()),
        "{} is out of date at {difference:?}: run with HIR_BLESS=1",
        path.display()
    );
}

/// What a `console` block should hold: each of its `$ hir-opt` commands, and what that prints.
///
/// A command reads `input` unless it names a file. Paths are from the root of the repository.
/// `--load-dialect` reads `description` unless its file exists.
fn transcript(block: &str, input: &str, description: &str) -> String {
    let run = |command: &str| {
        let mut words = shlex::split(command).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let prefix = format!("{}/", folder.path().display());
        let mut context = &*CONTEXT;
        let built_in = hir_testing::context(&[]);
        for word in &mut words {
            if let Some(name) = word.strip_prefix("--load-dialect=") {
                let text = std::fs::read_to_string(Path::new("..").join(name));
                let path = folder.path().join(Path::new(name).file_name().unwrap());
                std::fs::write(&path, text.as_deref().unwrap_or(description)).unwrap();
                *word = format!("--load-dialect={}", path.display());
                context = &built_in;
            }
        }
        let file = words.iter().find(|word| word.ends_with(".mlir"));
        let input = file.map_or(input.into(), |file| {
            std::fs::read_to_string(Path::new("..").join(file)).unwrap()
        });
        let flags: Vec<_> = words
            .iter()
            .filter(|word| Some(*word) != file)
            .map(String::as_str)
            .collect();
        let run = hir_testing::run(context, &flags, input);
        let shown = if words.iter().any(|word| {
            ["-diff", "-remarks", "-explain", "-dependences"]
                .iter()
                .any(|flag| word.contains(flag))
        }) {
            run.errors
        } else {
            run.errors + &run.output
        };
        format!(
            "$ hir-opt {command}\n{}\n",
            shown
                .replace(&prefix, "")
                .replace("<stdin>", file.map_or("<stdin>", |file| file))
                .trim_end()
        )
    };
    block
        .lines()
        .filter_map(|line| line.strip_prefix("$ hir-opt "))
        .map(run)
        .collect()
}

#[test]
fn each_example_shows_what_is_printed() {
    let mut shown = 0;
    for (path, text) in files("../docs", "md").into_iter().chain([(
        "../README.md".into(),
        include_str!("../../README.md").into(),
    )]) {
        let mut input = "";
        let mut description = "";
        let piece = |piece| match str::split_once(piece, '\n') {
            Some(("console", block)) => {
                shown += 1;
                format!(
                    "console\n{}",
                    transcript(block, input, description).trim_end()
                )
            }
            Some(("hir", block)) => {
                description = block;
                piece.into()
            }
            Some(("mlir", block)) => {
                input = block;
                piece.into()
            }
            _ => piece.into(),
        };
        assert_is(
            &path,
            &text
                .split("\n```")
                .map(piece)
                .collect::<Vec<_>>()
                .join("\n```"),
        );
    }
    assert!(shown >= 10);
}

#[test]
fn the_references_are_those_of_the_definitions() {
    assert_is(
        Path::new("../docs/passes.md"),
        &succeed(&["--print-reference=passes"], ""),
    );
    for dialect in hir_testing::context(&[]).dialects() {
        assert_is(
            Path::new(&format!("../docs/dialects/{dialect}.md")),
            &succeed(&["--print-reference", dialect], ""),
        );
    }
}

#[test]
fn the_readme_shows_the_toy_loop_as_it_is() {
    let example = include_str!("../../README.md")
        .split("```rust\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let shown =
        &example[example.find("/// Runs").unwrap()..example.find("// What it means").unwrap()];
    crate::assert_has(include_str!("../../dialects/toy/src/lib.rs"), shown);
}
