//! What the ops of `vector` do when they are run, and that no pass changes it.

use hir_core::Name;
use hir_interpreter::{HaltKind, Limits, Machine};
use hir_pass::Pipeline;

use crate::tensor_ops::programs;
use crate::{CONTEXT, assert_has, files, parse, succeed};

/// What the programs of `text` print after `pipeline`, one after the other.
pub(crate) fn printed_after(text: &str, pipeline: &str) -> String {
    let mut module = parse(text);
    Pipeline::parse(&CONTEXT, pipeline)
        .unwrap()
        .run(&mut module)
        .unwrap();
    let mut machine = Machine::new(&module, Limits::default());
    for name in programs(text) {
        let outcome = machine.call(Name::new(name), []);
        outcome.unwrap_or_else(|halt| panic!("@{name} after '{pipeline}': {halt}"));
    }
    machine.printed().into()
}

#[test]
fn each_program_prints_the_same_after_every_pass() {
    for (path, text) in files("programs/vectors", "mlir") {
        let printed = printed_after(&text, "");
        for pass in hir_pass::passes(&CONTEXT) {
            assert_eq!(printed_after(&text, pass.name), printed, "{}", pass.name);
        }
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), printed);
    }
}

/// Values for the ops of [`UNDEFINED`].
const PRELUDE: &str = "
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %minus = arith.constant -1 : index
    %x = arith.constant 0 : i8
    %a = arith.constant dense<[1, 9]> : vector<2xi8>
    %on = arith.constant dense<true> : vector<2xi1>
    %poison = ub.poison : vector<2xi1>
    %s = vector.step : vector<[2]xindex>
    %t = arith.constant dense<0> : tensor<2x4xi8>
    %m = memref.alloca() : memref<2x4xi8>
    %left = memref.subview %m[0, 0] [2, 2] [1, 1] : memref<2x4xi8> to memref<2x2xi8, strided<[4, 1]>>";

const UNDEFINED: [&str; 15] = [
    "vector.extract %a[%c3] : i8 from vector<2xi8>",
    "vector.insert %x, %a[%c3] : i8 into vector<2xi8>",
    "vector.scalable.extract %s[4] : vector<2xindex> from vector<[2]xindex>",
    "vector.transfer_read %t[%c0, %c3], %x {in_bounds = [true]} : tensor<2x4xi8>, vector<2xi8>",
    "vector.transfer_read %t[%c3, %c0], %x : tensor<2x4xi8>, vector<2xi8>",
    "vector.transfer_read %t[%c0, %minus], %x : tensor<2x4xi8>, vector<2xi8>",
    "vector.transfer_write %a, %m[%c0, %c0], %poison : vector<2xi8>, memref<2x4xi8>",
    "vector.load %m[%c1, %c3] : memref<2x4xi8>, vector<2xi8>",
    "vector.load %left[%c0, %c1] : memref<2x2xi8, strided<[4, 1]>>, vector<2xi8>",
    "vector.store %a, %m[%c0, %c1] {alignment = 2} : memref<2x4xi8>, vector<2xi8>",
    "vector.maskedstore %m[%c0, %c3], %on, %a : memref<2x4xi8>, vector<2xi1>, vector<2xi8>",
    "vector.compressstore %m[%c1, %c3], %on, %a : memref<2x4xi8>, vector<2xi1>, vector<2xi8>",
    "vector.gather %t[%c0, %c0] [%a], %on, %a : tensor<2x4xi8>, vector<2xi8>, vector<2xi1>, vector<2xi8> into vector<2xi8>",
    "vector.scatter %m[%c0, %c0] [%a], %on, %a : memref<2x4xi8>, vector<2xi8>, vector<2xi1>, vector<2xi8>",
    "vector.print %poison : vector<2xi1>",
];

#[test]
fn an_undefined_op_halts_and_says_that_it_may() {
    for line in UNDEFINED {
        let mut module = parse(&format!("func.func @f() {{ {PRELUDE}\n{line}\nreturn }}"));
        let outcome = Machine::new(&module, Limits::default()).call(Name::new("f"), []);
        assert_eq!(
            outcome.expect_err(line).kind(),
            HaltKind::Undefined,
            "{line}"
        );

        let ir = crate::last_function(&mut module);
        let op = ir.root().region(ir, 0).block(ir).body(ir).last().unwrap();
        assert!(op.may_be_undefined(ir), "{line}");
    }
}

#[test]
fn a_huge_vector_is_folded_without_going_through_its_lanes() {
    let huge = "vector<4000000000x4000000000x4000000000xi8>";
    let text = format!(
        "func.func @f(%x: i8) -> i8 {{
           %0 = arith.constant dense<1> : vector<4000000000xi8>
           %1 = vector.broadcast %0 : vector<4000000000xi8> to {huge}
           %2 = vector.insert %x, %1[3999999999, 3999999999, 1] : i8 into {huge}
           %3 = vector.transpose %2, [2, 1, 0] : {huge} to {huge}
           %4 = vector.extract %3[3999999999, 3999999999, 1] : i8 from {huge}
           return %4 : i8
         }}"
    );
    assert_has(&succeed(&["--optimize-loops"], &text), "vector.extract");
    assert_has(&crate::fail(&["--run=f", "--arg=1"], &text), "cannot run");
}

#[test]
fn a_mask_with_several_results_reads_back() {
    let text = "func.func @f(%k: vector<2xi1>, %x: i8) {
        %0:2 = vector.mask %k { vector.yield %x, %x : i8, i8 } : vector<2xi1> -> (i8, i8)
        return
    }";
    assert_has(&succeed(&[], succeed(&[], text)), "-> (i8, i8)");
}

#[test]
fn an_op_of_another_release_passes_through() {
    for name in ["vector.splat", "tensor.pack", "bufferization.to_memref"] {
        let text = format!("%0 = \"{name}\"() : () -> f32");
        assert_has(&succeed(&["--allow-unregistered-dialect"], &text), &text);
        assert_has(&crate::fail(&[], &text), "unknown op");
    }
}
