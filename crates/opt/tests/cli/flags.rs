//! mlir-opt's general flags, and completions.

use crate::{Folder, assert_has, assert_lacks};

const FUNCTION: &str = "func.func @f(%x: i32, %n: index) -> i32 {
  affine.for %i = 0 to %n {
    %a = arith.addi %x, %x : i32
  }
  return %x : i32
}
";

#[test]
fn the_last_value_of_a_switch_counts() {
    let folder = Folder::new(FUNCTION);
    let is_generic = |flags| folder.succeed(flags).output.contains("\"func.func\"");
    assert!(is_generic("--mlir-print-op-generic=True"));
    assert!(!is_generic(
        "-mlir-print-op-generic --mlir-print-op-generic=FALSE"
    ));
    assert!(is_generic(
        "--mlir-print-op-generic=0 --mlir-print-op-generic"
    ));
}

#[test]
fn flags_are_read_from_files() {
    let folder = Folder::new(FUNCTION);
    folder.write("outer", "--keep-names\n@inner\n");
    folder.write(
        "inner",
        "'--pass-pipeline=builtin.module(cse, canonicalize)'",
    );
    assert_eq!(
        folder.succeed("@outer").output,
        folder.succeed("--keep-names --cse --canonicalize").output
    );
    folder.succeed("--allow-unchecked @f");

    folder.write("circle", "@circle");
    assert_has(&folder.fail("@circle"), "name itself");
    folder.write("open", "'--cse");
    assert_has(&folder.fail("@open"), "never closed");
    assert_has(&folder.fail("@absent"), "absent: error: cannot read");
}

#[test]
fn text_after_a_split_marker_is_read() {
    let folder = Folder::new("func.func private @a()\n// ----- func.func private @b()\n");
    let output = folder
        .succeed("--split-input-file --output-split-marker=CUT")
        .output;
    assert_has(output.split_once("\nCUT\n").unwrap().1, "@b");
}

#[test]
fn a_single_op_needs_no_module() {
    let output = Folder::new(FUNCTION)
        .succeed("--no-implicit-module -p=func.func(cse)")
        .output;
    assert!(output.starts_with("func.func @f(%arg0: i32"), "{output}");
    let output = Folder::new("module { func.func private @a() }")
        .succeed("--no-implicit-module")
        .output;
    assert!(output.starts_with("module {"), "{output}");
    let errors =
        Folder::new("func.func private @a()\nfunc.func private @b()").fail("--no-implicit-module");
    assert_has(
        &errors,
        "in.mlir:2:1: error: --no-implicit-module needs a single",
    );
}

#[test]
fn constants_resources_and_regions_are_printed_as_asked() {
    let folder = Folder::new(&format!(
        r#"module attributes {{a.few = dense<[1, 2]> : tensor<2xi8>, a.many = dense<{:?}> : tensor<101xi8>}} {{}}
        {{-# external_resources: {{ a: {{ short: "x", long: "0123456789" }} }} #-}}"#,
        Vec::from_iter(0..101)
    ));
    let output = |flags| folder.succeed(flags).output;
    assert_has(
        &output("--mlir-print-elementsattrs-with-hex-if-larger=1"),
        "\"0x0102\"",
    );
    assert_has(
        &output("--mlir-print-elementsattrs-with-hex-if-larger -1"),
        "99, 100]",
    );
    let elided = output("--mlir-elide-resource-strings-if-larger=5");
    assert_has(&elided, "short");
    assert_lacks(&elided, "long");
    assert_has(&output("--mlir-print-skip-regions"), "} {...}");
}

#[test]
fn diagnostics_are_shown_as_asked() {
    let folder = Folder::new(FUNCTION);
    let errors = |flag| {
        folder
            .succeed(&format!("--loop-invariant-code-motion --remarks {flag}"))
            .errors
    };
    assert_has(&errors(""), "this loop");
    assert_lacks(&errors("--mlir-disable-diagnostic-notes"), "this loop");
    assert_has(&errors("--color"), "\x1b[");
    assert_eq!(errors("--mlir-diagnostic-verbosity-level=warnings"), "");
}

#[test]
fn times_and_counters_are_shown_as_asked() {
    let folder = Folder::new(FUNCTION);
    let times =
        folder.succeed("--cse --mlir-timing --mlir-timing-display=list --mlir-output-format=json");
    let rows: Vec<serde_json::Value> = serde_json::from_str(&times.errors).unwrap();
    let steps = &rows[..rows.len() - 1];
    assert!(steps.iter().any(|row| row["name"] == "cse"));
    assert!(
        steps
            .iter()
            .rev()
            .map(|row| row["wall"]["duration"].as_f64())
            .is_sorted()
    );

    let counters =
        folder.succeed("--cse --cse --mlir-pass-statistics --mlir-pass-statistics-display=list");
    assert_eq!(counters.errors.matches("cse\n").count(), 1);
}

#[test]
fn a_generated_reproducer_repeats_the_run() {
    let folder = Folder::new(FUNCTION);
    let expected = folder
        .succeed("--canonicalize --mlir-generate-reproducer=again.mlir")
        .output;
    let reproducer = folder.read("again.mlir");
    assert_eq!(
        Folder::new(&reproducer).succeed("--run-reproducer").output,
        expected
    );

    folder.fail("--run=absent --mlir-generate-reproducer=again.mlir");
    assert_eq!(folder.read("again.mlir"), reproducer);
    assert_has(
        &folder.fail("--mlir-generate-reproducer=./in.mlir"),
        "already reads or writes",
    );
    assert_eq!(folder.read("in.mlir"), FUNCTION);
}

#[test]
fn a_local_reproducer_holds_one_pass() {
    let folder = Folder::new(
        "func.func @f(%c: i1) {
          memref.alloca_scope {
            scf.if %c { func.call @f(%c) : (i1) -> () }
          }
          return
        }",
    );
    let flags = "--cse --convert-scf-to-cf --mlir-pass-pipeline-crash-reproducer=crash.mlir";
    folder.fail(&format!("{flags} --mlir-pass-pipeline-local-reproducer"));
    let reproducer = folder.read("crash.mlir");
    assert_lacks(&reproducer, "cse");
    Folder::new(&reproducer).fail("--run-reproducer");
}

#[test]
fn a_pass_that_is_lacking_is_named_as_one() {
    let folder = Folder::new("");
    for flag in [
        "--linalg-inline-scalar-operands",
        "-p=linalg-inline-scalar-operands",
    ] {
        let errors = folder.fail(flag);
        assert_has(&errors, "is a pass of mlir-opt that hir-opt does not have");
        assert_has(&errors, "the nearest by name is 'inline'");
    }
}

#[test]
fn the_manual_lists_the_flags_that_are_not_taken() {
    let manual = include_str!("../../../../docs/driver.md");
    let table = manual
        .split_once("| Not taken | Why |\n|---|---|\n")
        .unwrap()
        .1;
    let rows: Vec<_> = table
        .lines()
        .take_while(|row| row.starts_with("| `--"))
        .collect();
    assert!(!rows.is_empty());
    let folder = Folder::new("");
    for flag in rows
        .iter()
        .flat_map(|row| row.split('|').nth(1).unwrap().split(','))
    {
        assert_has(
            &folder.fail(flag.trim_matches([' ', '`'])),
            "that hir-opt does not take",
        );
    }
}

#[test]
fn the_rarer_flags_are_hidden_from_the_help() {
    let folder = Folder::new("");
    assert_lacks(&folder.succeed("--help").output, "--output-split-marker");
    assert_has(
        &folder.succeed("--help-hidden").output,
        "--output-split-marker",
    );
}

#[test]
fn completions_have_flags_and_passes() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Folder::new("")
            .succeed(&format!("--completions={shell}"))
            .output;
        assert_has(&script, "split-input-file");
        assert_has(&script, "optimize-loops");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_the_name_of_a_pass() {
    let script = r#"eval "$("$0" --completions=bash)"
        COMP_WORDS=(hir-opt --optimize-l) COMP_CWORD=1
        _hir-opt hir-opt --optimize-l hir-opt 2>/dev/null || _hir__opt hir-opt --optimize-l hir-opt
        echo "${COMPREPLY[@]}""#;
    let run = std::process::Command::new("bash")
        .args(["-c", script, env!("CARGO_BIN_EXE_hir-opt")])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&run.stdout), "--optimize-loops\n");
}
