//! Follows the manual's page on making a binary.

use std::process::Command;

use crate::Folder;

/// Returns the page's block of code in `language`.
fn block(language: &str) -> &'static str {
    let page = include_str!("../../../../docs/binary.md");
    let rest = page.split_once(&format!("```{language}\n")).unwrap().1;
    rest.split_once("```").unwrap().0
}

#[test]
#[ignore = "needs LLVM's tools and a C compiler"]
fn the_binary_prints_what_the_manual_says() {
    let folder = Folder::new("");
    folder.write("kernel.mlir", block("mlir"));
    folder.write("main.c", block("c"));
    let script = format!("hir-opt() {{ \"$0\" \"$@\"; }}\n{}", block("sh"));
    let run = Command::new("bash")
        .args(["-ec", &script, env!("CARGO_BIN_EXE_hir-opt")])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&run.stderr);
    assert_eq!(
        String::from_utf8_lossy(&run.stdout),
        block("text"),
        "{errors}"
    );
}
