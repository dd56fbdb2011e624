//! Which crates may know which.

use serde_json::Value;

#[test]
fn the_frameworks_crates_know_no_dialect() {
    let arguments = ["metadata", "--no-deps", "--format-version=1", "--offline"];
    let output = std::process::Command::new(env!("CARGO"))
        .args(arguments)
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    for name in [
        "hir-core",
        "hir-pass",
        "hir-analysis",
        "hir-edit",
        "hir-transforms",
        "hir-interpreter",
    ] {
        let package = metadata["packages"]
            .as_array()
            .unwrap()
            .iter()
            .find(|package| package["name"] == name)
            .unwrap();
        let paths: Vec<_> = package["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|used| used["path"].as_str())
            .collect();
        let is_framework = |path: &&str| {
            ["macros", "core", "pass", "analysis", "edit"]
                .iter()
                .any(|known| path.ends_with(known))
        };
        assert!(
            !paths.is_empty() && paths.iter().all(is_framework),
            "{name} depends on {paths:?}"
        );
    }
}

#[test]
fn they_name_no_op() {
    for folder in ["analysis", "edit", "transforms", "interpreter"] {
        for (path, text) in crate::files(format!("../crates/{folder}/src"), "rs") {
            let named = crate::CONTEXT
                .ops()
                .into_iter()
                .find(|schema| text.contains(&format!("\"{}\"", schema.name)));
            assert_eq!(named, None, "{}", path.display());
        }
    }
}

#[test]
fn the_analyses_and_the_interpreter_need_no_pass_manager() {
    for folder in ["analysis", "interpreter"] {
        let manifest = std::fs::read_to_string(format!("../crates/{folder}/Cargo.toml")).unwrap();
        assert!(!manifest.contains("hir-pass"), "{folder}");
    }
}
