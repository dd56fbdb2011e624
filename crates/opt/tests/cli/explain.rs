//! `--explain`, and the filters for it and for `--remarks`.

use serde_json::Value;

use crate::{Folder, assert_has, assert_lacks};

pub(crate) const LOOPS: &str = "func.func @calls(%n: index, %x: i32, %y: i32) -> i32 {
  %last = affine.for %i = 0 to %n iter_args(%sum = %x) -> (i32) {
    %square = arith.muli %x, %x : i32
    func.call @log() : () -> ()
    %ratio = arith.divsi %square, %y : i32
    %next = arith.addi %sum, %ratio : i32
    affine.yield %next : i32
  }
  return %last : i32
}
func.func @scale(%a: memref<64x64xf32>, %k: memref<f32>) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %factor = affine.load %k[] : memref<f32>
      %old = affine.load %a[%i, %j] : memref<64x64xf32>
      %new = arith.mulf %old, %factor : f32
      affine.store %new, %a[%i, %j] : memref<64x64xf32>
    }
  }
  return
}
func.func private @log()
";

fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn outcomes(input: &str, flags: &str) -> Vec<Value> {
    json_lines(
        &Folder::new(input)
            .succeed(&format!("--explain=json {flags}"))
            .errors,
    )
}

/// Returns the findings of an outcome that have `verdict` and are about `line`.
fn findings<'a>(outcome: &'a Value, verdict: &str, line: u64) -> Vec<&'a Value> {
    let all = outcome["findings"].as_array().unwrap().iter();
    all.filter(|finding| finding["verdict"] == verdict && finding["line"] == line)
        .collect()
}

#[test]
fn each_loop_and_each_decline_comes_once() {
    let outcomes = outcomes(LOOPS, "--optimize-loops --optimize-loops");
    let lines: Vec<_> = outcomes
        .iter()
        .map(|outcome| outcome["line"].clone())
        .collect();
    assert_eq!(lines, [2, 12, 13]);
    assert_eq!(outcomes[2]["depth"], 1);
    assert_eq!(findings(&outcomes[0], "done", 3).len(), 1);
    let [division] = findings(&outcomes[0], "declined", 5)[..] else {
        panic!("{}", outcomes[0]);
    };
    assert_eq!(division["labels"][0]["line"], 4);
    assert_has(
        division["help"].as_str().unwrap(),
        "before the op that is in the way",
    );
}

#[test]
fn a_later_success_ends_a_decline() {
    let alone = outcomes(LOOPS, "--loop-invariant-code-motion");
    assert_eq!(findings(&alone[2], "declined", 14).len(), 1);
    let versioned = outcomes(LOOPS, "--loop-invariant-code-motion --loop-versioning");
    assert_eq!(findings(&versioned[2], "done", 14).len(), 1);
    assert!(
        versioned
            .iter()
            .all(|outcome| findings(outcome, "declined", 14).is_empty())
    );
    assert_has(versioned[2]["message"].as_str().unwrap(), "is now 2 loops");
}

#[test]
fn the_load_of_a_cell_that_one_copy_promotes_is_not_declined() {
    let input = LOOPS.replace(
        "affine.store %new, %a[%i, %j] : memref<64x64xf32>",
        "affine.store %new, %k[] : memref<f32>",
    );
    let outcomes = outcomes(&input, "--optimize-loops");
    assert_eq!(findings(&outcomes[2], "done", 14).len(), 1);
    assert!(findings(&outcomes[2], "declined", 14).is_empty());
}

#[test]
fn following_the_advice_lifts_the_decline() {
    let flags = "--loop-invariant-code-motion";
    let before = outcomes(LOOPS, flags);
    assert_has(
        findings(&before[2], "declined", 14)[0]["help"]
            .as_str()
            .unwrap(),
        "{llvm.noalias}",
    );
    let after = outcomes(
        &LOOPS.replace("%k: memref<f32>", "%k: memref<f32> {llvm.noalias}"),
        flags,
    );
    assert!(findings(&after[2], "declined", 14).is_empty());
    assert_eq!(findings(&after[2], "done", 14).len(), 1);
}

#[test]
fn a_clash_within_one_memref_gets_other_advice() {
    let input = LOOPS.replace("%k[] : memref<f32>", "%a[%i, 3] : memref<64x64xf32>");
    let outcomes = outcomes(&input, "--loop-invariant-code-motion");
    assert_has(
        findings(&outcomes[2], "declined", 14)[0]["help"]
            .as_str()
            .unwrap(),
        "the same memref",
    );
}

#[test]
fn an_invariant_op_that_no_pass_looked_at_is_named() {
    let outcomes = outcomes(LOOPS, "--cse");
    let finding = findings(&outcomes[0], "declined", 3)[0];
    assert_has(
        finding["message"].as_str().unwrap(),
        "code motion did not run",
    );
    assert_has(
        outcomes[1]["message"].as_str().unwrap(),
        "no pass found anything",
    );
}

#[test]
fn a_loop_is_followed_to_its_end() {
    let errors = |flags| {
        Folder::new(LOOPS)
            .succeed(&format!("--explain {flags}"))
            .errors
    };
    assert_has(
        &errors("--lower-affine"),
        "in.mlir:2:11: affine.for in @calls is now 'scf.for'",
    );
    let lowered = errors("--loop-invariant-code-motion --lower-affine --convert-scf-to-cf");
    assert_has(&lowered, "@calls became branches in 'convert-scf-to-cf'");
    assert_has(&lowered, "may stop or hang");
    let unrolled =
        errors("--loop-invariant-code-motion --loop-unroll=full --filter-function=scale");
    assert_has(
        &unrolled,
        "in.mlir:13:5: affine.for in @scale is gone since 'loop-unroll'",
    );
    assert_lacks(&unrolled, "not hoisted");
}

#[test]
fn remarks_and_outcomes_are_filtered() {
    let folder = Folder::new(LOOPS);
    let shown = |flags| folder.succeed(&format!("--optimize-loops {flags}")).errors;
    let remarks = json_lines(&shown(
        "--remarks=json --filter-function=@calls --filter-verdict=done",
    ));
    assert_eq!(remarks.len(), 1);
    assert_eq!(remarks[0]["line"], 3);
    let remarks = json_lines(&shown("--remarks=json --filter-pass=loop-versioning"));
    assert!(
        !remarks.is_empty()
            && remarks
                .iter()
                .all(|remark| remark["pass"] == "loop-versioning")
    );
    assert_eq!(
        shown("--remarks --filter-pass=optimize-loops"),
        shown("--remarks")
    );

    assert_lacks(&shown("--explain --filter-function=scale"), "@calls");
    assert_lacks(&shown("--explain --filter-pass=loop-versioning"), "@calls");
    assert_lacks(&shown("--explain --filter-verdict=declined"), "done:");
    assert_has(
        &folder.fail("--explain --filter-function=scal"),
        "did you mean 'scale'?",
    );
    assert_has(
        &folder.fail("--explain --filter-pass=cs"),
        "did you mean 'cse'?",
    );
}

#[test]
fn watching_changes_no_output() {
    let folder = Folder::new(LOOPS);
    let watched = folder.succeed("--optimize-loops --explain --report=page.html");
    assert_eq!(watched.output, folder.succeed("--optimize-loops").output);
    assert_lacks(&watched.errors, "remark:");
}
