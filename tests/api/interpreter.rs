//! `--run`.

use crate::{assert_has, fail, succeed};

#[test]
fn results_and_counts_are_printed() {
    let text = "func.func @f(%n: i8, %x: f32) -> (i8, f32, i1) {
      %true = arith.constant true
      %doubled = toy.repeat %n iter_args(%y = %x) -> (f32) : i8 { %z = arith.addf %y, %y : f32  toy.next %z : f32 }
      return %n, %doubled, %true : i8, f32, i1
    }";
    assert_eq!(
        succeed(&["--run=f", "--arg=-3", "--arg=0.1"], text),
        "-3\n0.1\ntrue\n"
    );
    assert_has(
        &succeed(&["--run=f", "--arg=3", "--arg=1.5", "--count-ops"], text),
        "12.0\ntrue\n3 arith.addf\n",
    );
    assert_has(
        &fail(&["--run=f", "--arg=3"], text),
        "takes 2 arguments, but --arg gives 1",
    );
    assert_has(
        &fail(&["--run=f", "--arg=300", "--arg=1"], text),
        "'300' is not a value of type i8",
    );
}

/// Lines that halt, each with a part of its message.
const FAULTS: [(&str, &str); 12] = [
    ("%q = arith.remui %one, %zero : index", "zero"),
    ("%p = ub.poison : i1  scf.if %p {}", "poison"),
    (
        "%p = arith.muli %most, %most overflow<nsw> : index  memref.store %one, %m[%p] : memref<1xindex>",
        "poison",
    ),
    (
        "%v = memref.load %m[%one] : memref<1xindex>",
        "the index 1 is out of bounds",
    ),
    (
        "memref.dealloc %m : memref<1xindex>  %v = memref.load %m[%zero] : memref<1xindex>",
        "has been freed",
    ),
    (
        "memref.dealloc %m : memref<1xindex>  memref.dealloc %m : memref<1xindex>",
        "freed already",
    ),
    (
        "%g = memref.get_global @g : memref<index>  memref.store %one, %g[] : memref<index>",
        "is constant",
    ),
    ("scf.for %i = %zero to %one step %zero {}", "the step is 0"),
    (
        "scf.for %i = %one to %most step %most {}",
        "the counter overflows",
    ),
    (
        "scf.for %i = %zero to %most step %one {}",
        "has not ended after 100000 ops",
    ),
    (
        "%huge = memref.alloc(%most) : memref<?xi8>",
        "needs more than 1024 MiB",
    ),
    (
        "%v = arith.constant dense<(1, 2)> : tensor<2xcomplex<i8>>",
        "cannot run this",
    ),
];

#[test]
fn whatever_is_undefined_is_reported_at_its_op() {
    for (line, complaint) in FAULTS {
        let text = format!(
            "func.func private @inner(%zero: index, %one: index, %most: index, %m: memref<1xindex>) {{
               {line}
               return
             }}
             memref.global constant @g : memref<index> = dense<1>
             func.func @main(%zero: index, %one: index, %most: index) {{
               %m = memref.alloc() : memref<1xindex>
               call @inner(%zero, %one, %most, %m) : (index, index, index, memref<1xindex>) -> ()
               return
             }}"
        );
        let errors = fail(
            &[
                "--run=main",
                "--arg=0",
                "--arg=1",
                "--arg=9223372036854775807",
                "--fuel=100000",
            ],
            text,
        );
        assert!(
            errors.starts_with("<stdin>:2:") && errors.lines().next().unwrap().contains(complaint),
            "{line}: {errors}"
        );
        assert_has(&errors, "in '@inner', called from here");
    }
}

#[test]
fn endless_recursion_is_stopped() {
    assert_has(
        &fail(
            &["--run=f"],
            "func.func @f() { call @f() : () -> ()  return }",
        ),
        "calls are nested more than",
    );
}

#[test]
fn views_share_their_memory() {
    let text = "func.func @main() -> (i16, i8) {
      %zero = arith.constant 0 : index
      %bytes = memref.alloc() : memref<12xi8>
      %grid = memref.view %bytes[%zero][] : memref<12xi8> to memref<2x3xi16>
      %turned = memref.transpose %grid (i, j) -> (j, i) : memref<2x3xi16> to memref<3x2xi16, strided<[1, 3]>>
      %column = memref.subview %turned[1, 1] [2, 1] [1, 1] : memref<3x2xi16, strided<[1, 3]>> to memref<2xi16, strided<[1], offset: 4>>
      %value = arith.constant 0x0102 : i16
      affine.store %value, %column[1] : memref<2xi16, strided<[1], offset: 4>>
      %flat = memref.collapse_shape %grid [[0, 1]] : memref<2x3xi16> into memref<6xi16>
      %whole = affine.load %flat[5] : memref<6xi16>
      %high = affine.load %bytes[11] : memref<12xi8>
      return %whole, %high : i16, i8
    }";
    assert_eq!(succeed(&["--run=main"], text), "258\n1\n");
}
