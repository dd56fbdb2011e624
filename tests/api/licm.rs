//! Each option of code motion, and each reason for which it and its neighbours decline.

use hir_testing::remarks;

use crate::{CONTEXT, assert_has};

const PASS: &str = "loop-invariant-code-motion";
const DIVISION: &str = "%q = arith.divsi %x, %y : i32  affine.store %q, %out[%i] : memref<8xi32>";
const UPDATE: &str = "%old = affine.load %cell[0] : memref<8xi32>  %new = arith.addi %old, %x : i32
                      affine.store %new, %cell[0] : memref<8xi32>";
const CHANGING: &str = "%odd = arith.index_cast %i : index to i1";

pub(crate) fn in_function(body: &str) -> String {
    format!(
        "func.func private @external()
         func.func private @square(%x: i32) -> i32 {{ %s = arith.muli %x, %x : i32  return %s : i32 }}
         func.func @f(%n: index, %x: i32, %y: i32, %c: i1, %out: memref<8xi32>, %cell: memref<8xi32>) {{
           {body}
           return
         }}"
    )
}

fn in_loop(body: &str) -> String {
    in_function(&format!("affine.for %i = 0 to %n {{\n{body}\n}}"))
}

/// By default the pass says `done`. With `option` it does not, and says `refusal`.
#[track_caller]
fn check_option(option: &str, text: &str, done: &str, refusal: &str) {
    assert_has(&remarks(&CONTEXT, PASS, text), done);
    let restricted = remarks(&CONTEXT, &format!("{PASS}{{{option}}}"), text);
    assert!(!restricted.contains(done), "{restricted}");
    assert_has(&restricted, refusal);
}

#[track_caller]
fn check_refusal(pass: &str, text: &str, refusal: &str) {
    assert_has(&remarks(&CONTEXT, pass, text), refusal);
}

#[test]
fn each_direction_can_be_turned_off() {
    check_option(
        "enable-hoist=false",
        &in_loop(DIVISION),
        "remark: hoisted",
        "",
    );
    check_option(
        "enable-hoist=false",
        &in_loop(UPDATE),
        "kept this cell",
        "'enable-hoist' is turned off",
    );
    let branch = format!(
        "{CHANGING} %s = arith.index_cast %i : index to i32  scf.if %odd {{ affine.store %s, %out[%i] : memref<8xi32> }}"
    );
    check_option(
        "enable-sink=false",
        &in_loop(&branch),
        "sunk into the branch",
        "",
    );
}

#[test]
fn speculation_is_optional_and_bounded() {
    let body = format!(
        "{CHANGING} scf.if %odd {{ %f = arith.sitofp %x : i32 to f32  %g = arith.fptosi %f : f32 to i32
                        affine.store %g, %out[%i] : memref<8xi32> }}"
    );
    for option in ["enable-speculative-hoist=false", "max-hoist-cost=0"] {
        check_option(
            option,
            &in_loop(&body),
            "remark: hoisted",
            "only under a condition that changes",
        );
    }
}

#[test]
fn short_and_deep_loops_can_be_left_alone() {
    let thrice = in_function(&format!("affine.for %i = 0 to 3 {{ {DIVISION} }}"));
    check_option(
        "min-trip-count=4",
        &thrice,
        "remark: hoisted",
        "it runs only 3 times",
    );
    let nest = in_function(&format!(
        "affine.for %j = 0 to 3 {{ affine.for %i = 0 to affine_map<(j) -> (j)>(%j) {{ {DIVISION} }} }}"
    ));
    check_option(
        "max-loop-depth=0",
        &nest,
        "remark: hoisted",
        "nested more than 0 loops deep",
    );
    assert_eq!(
        remarks(&CONTEXT, &format!("{PASS}{{max-loop-depth=1}}"), &nest)
            .matches("is left alone")
            .count(),
        1
    );
}

#[test]
fn stores_and_calls_can_be_kept_in_place() {
    let store = in_loop("affine.store %x, %cell[0] : memref<8xi32>");
    check_option(
        "hoist-stores=false",
        &store,
        "remark: hoisted",
        "'hoist-stores' is turned off",
    );
    check_option("hoist-stores=false", &in_loop(UPDATE), "kept this cell", "");
    let call = in_loop(
        "%s = func.call @square(%x) : (i32) -> i32  affine.store %s, %out[%i] : memref<8xi32>",
    );
    check_option(
        "hoist-calls=false",
        &call,
        "remark: hoisted",
        "'hoist-calls' is turned off",
    );
}

#[test]
fn the_caps_bound_the_work() {
    let apart = in_loop(
        "%v = affine.load %out[0] : memref<8xi32>  affine.store %v, %out[%i + 1] : memref<8xi32>",
    );
    check_option(
        "clobber-query-cap=0",
        &apart,
        "remark: hoisted",
        "another op may touch the same memory",
    );
    check_option(
        "promotion-access-cap=1",
        &in_loop(UPDATE),
        "kept this cell",
        "more than 1 memory accesses",
    );
}

#[test]
fn each_refusal_to_hoist_says_why() {
    let call = "func.call @external() : () -> ()";
    check_refusal(
        PASS,
        &in_loop(&format!("{call} {DIVISION}")),
        "the program may stop or hang before it gets here",
    );
    check_refusal(PASS, &in_loop(call), "nothing is known about what it does");
    check_refusal(
        PASS,
        &in_loop("%leaked = memref.alloc() : memref<i32>"),
        "each iteration needs its own buffer",
    );
    let wait = "scf.while : () -> () { scf.condition(%c) } do { scf.yield }";
    check_refusal(
        PASS,
        &in_loop(&format!("{DIVISION} {wait}")),
        "it may not end, and may not move across a store",
    );
    let symbol = "affine.for %i = 0 to %n { scf.if %c { %k = arith.remui %n, %n : index
                  affine.store %x, %out[%i + symbol(%k)] : memref<8xi32> } }";
    check_refusal(
        PASS,
        &in_function(symbol),
        "there is no value for its result to have when it does not run",
    );
}

#[test]
fn each_refusal_to_promote_says_why() {
    check_refusal(
        PASS,
        &in_loop(&format!("{UPDATE} {DIVISION}")),
        "stays in memory: another op may touch the same memory",
    );
    let endless =
        format!("scf.while : () -> () {{ {UPDATE} scf.condition(%c) }} do {{ scf.yield }}");
    check_refusal(PASS, &in_function(&endless), "the loop may not end");
    check_refusal(
        PASS,
        &in_function(&format!("affine.parallel (%i) = (0) to (4) {{ {UPDATE} }}")),
        "cannot be carried through here",
    );
}

#[test]
fn each_missing_guard_says_why() {
    let division = DIVISION.replace("%i", "0");
    let test_stores = format!(
        "scf.while : () -> () {{ affine.store %y, %out[0] : memref<8xi32>  scf.condition(%c) }} do {{ {division} scf.yield }}"
    );
    check_refusal(
        PASS,
        &in_function(&test_stores),
        "the loop's own test has effects",
    );
    let reduction = format!(
        "%r = affine.parallel (%i) = (0) to (symbol(%n)) reduce (\"addi\") -> i32 {{ {DIVISION} affine.yield %q : i32 }}"
    );
    check_refusal(
        PASS,
        &in_function(&reduction),
        "it is not known what the loop gives when it does not run",
    );

    let no_conditionals = hir_core::Context::new(&[
        hir_func::register,
        hir_arith::register,
        hir_toy::register,
        hir_transforms::register,
    ]);
    let text =
        "func.func @f(%x: i8) { toy.repeat %x : i8 { %q = arith.divsi %x, %x : i8 } return }";
    assert_has(
        &remarks(&no_conditionals, PASS, text),
        "no dialect provides `ConditionalOps` for i1",
    );
}

#[test]
fn each_refusal_to_unswitch_says_why() {
    let branch =
        |test: &str| format!("scf.if {test} {{ affine.store %x, %out[%i] : memref<8xi32> }}");
    let poison = format!(
        "%s = arith.shli %x, %y : i32  %t = arith.trunci %s : i32 to i1  affine.for %i = 0 to %n {{ func.call @external() : () -> ()  {} }}",
        branch("%t")
    );
    check_refusal(
        "loop-unswitch",
        &in_function(&poison),
        "may be poison where the loop would not have used it",
    );
    check_refusal(
        "loop-unswitch",
        &in_function(&format!("affine.for %i = 0 to 1 {{ {} }}", branch("%c"))),
        "runs at most once",
    );
    check_refusal(
        "loop-unswitch",
        &in_loop(&branch("%c").repeat(400)),
        "the function has grown as much as it may",
    );
}

#[test]
fn a_buffer_whose_address_is_taken_may_be_written_by_anything() {
    for address in [
        "memref.extract_aligned_pointer_as_index %b : memref<i32> -> index",
        "call @address(%b) : (memref<i32>) -> index",
    ] {
        let text = format!(
            "func.func private @fill(index)
             func.func private @address(%b: memref<i32>) -> index {{
               %p = memref.extract_aligned_pointer_as_index %b : memref<i32> -> index  return %p : index }}
             func.func @f(%x: i32) -> i32 {{
               %b = memref.alloc() : memref<i32>  %p = {address}  memref.store %x, %b[] : memref<i32>
               call @fill(%p) : (index) -> ()  %v = memref.load %b[] : memref<i32>  return %v : i32 }}"
        );
        assert_has(&crate::succeed(&["--optimize-loops"], text), "memref.load");
    }
}

#[test]
fn a_nest_over_one_range_needs_one_guard() {
    let nest = in_function(&format!(
        "affine.for %j = 0 to %n {{ affine.for %i = 0 to %n {{ {DIVISION} }} }}"
    ));
    assert_eq!(
        hir_testing::output(
            &CONTEXT,
            "loop-invariant-code-motion{hoist-stores=false}",
            &nest
        )
        .matches("scf.if")
        .count(),
        1
    );
}

#[test]
fn a_loop_that_uses_its_own_result_is_left_alone() {
    let text = "func.func @f(%n: index) { return
        ^dead: %r = scf.for %i = %n to %n step %n iter_args(%s = %r) -> index { scf.yield %i : index }  cf.br ^dead }";
    assert_eq!(
        crate::succeed(&["--loop-peel"], text),
        crate::succeed(&[], text)
    );
}

#[test]
fn each_refusal_to_version_says_why() {
    let text = in_loop(&format!(
        "{UPDATE} affine.store %x, %out[%i] : memref<8xi32>"
    ));
    check_refusal("loop-versioning", &text, "testing 1 pair");
    check_refusal(
        "loop-versioning{max-pairs=0}",
        &text,
        "it would take comparing 1 pair",
    );
    check_refusal(
        "loop-versioning",
        &text.replace("to %n", "to 2"),
        "the test would cost more than it saves",
    );
}

#[test]
fn code_leaves_an_inner_loop_that_runs_once() {
    let text = "func.func @f(%n: index, %x: i8, %m: memref<?xi8>) {
      affine.for %i = 0 to %n {
        affine.for %j = 0 to 1 {
          %square = arith.muli %x, %x : i8
          memref.store %square, %m[%i] : memref<?xi8>
        }
      }
      return
    }";
    let printed = hir_testing::output(&crate::CONTEXT, "loop-invariant-code-motion", text);
    assert!(printed.find("arith.muli").unwrap() < printed.find("affine.for").unwrap());
}

#[test]
fn only_a_small_and_harmless_op_on_tensors_is_speculated() {
    let is_speculated = |ty: &str, body: &str| {
        let text = format!(
            "func.func private @stop()
            func.func @f(%n: index, %t: {ty}) -> {ty} {{
              %r = affine.for %i = 0 to %n iter_args(%u = %t) -> {ty} {{
                func.call @stop() : () -> ()
                %m = linalg.map {{ {body} }} ins(%t, %t : {ty}, {ty}) outs(%t : {ty})
                affine.yield %m : {ty}
              }}
              return %r : {ty}
            }}"
        );
        let printed = hir_testing::output(&crate::CONTEXT, "loop-invariant-code-motion", &text);
        printed.find("linalg.map").unwrap() < printed.find("affine.for").unwrap()
    };
    assert!(is_speculated("tensor<2xi8>", "arith.muli"));
    assert!(!is_speculated("tensor<2xi8>", "arith.divsi"));
    assert!(!is_speculated("tensor<64xi8>", "arith.muli"));
}
