//! Where hir's rules meet mlir-opt's: what only mlir-opt refuses opens with a warning, and what it accepts without one.

use crate::mlir::mlir_opt;
use crate::{CONTEXT, assert_has, fail, succeed};

const ANY_DIALECT: &str = "--allow-unregistered-dialect";

/// Each with a part of its warning.
const REFUSED_BY_MLIR: &[(&str, &str)] = &[
    (
        "func.call @g(%n) {arg_attrs = [1]} : (index) -> ()",
        "array of dictionaries",
    ),
    (
        "func.call_indirect %fn() {res_attrs = [1]} : () -> ()",
        "array of dictionaries",
    ),
    (
        "memref.cast %row : memref<1x4xf32> to memref<1x4xf32, strided<[8, 1]>>",
        "cannot change a stride",
    ),
    (
        "%s = index.rems %n, %n affine.for %j = 0 to %s {}",
        "as a symbol",
    ),
    (
        "%s = index.divu %n, %two affine.parallel (%j) = (0) to (symbol(%s)) {}",
        "as a symbol",
    ),
    ("affine.load %m[%carried] : memref<4xf32>", "as a dimension"),
    (
        "affine.if affine_set<(d) : (d >= 0)>(%carried) {}",
        "as a dimension",
    ),
    (
        "affine.dma_wait %m[%carried], %n : memref<4xf32>",
        "as a dimension",
    ),
    (
        "affine.parallel (%j) = (0) to (4) reduce (\"minnumf\") -> f32 { affine.yield %x : f32 }",
        "cannot reduce",
    ),
    (
        "affine.vector_load %vectors[0] : memref<4xvector<4xf32>>, vector<4xf32>",
        "memref of scalars",
    ),
    (
        "arith.constant sparse<[[0]], [1]> : vector<[2]xi8>",
        "scalable vector",
    ),
    (
        "scf.index_switch %n case 1 {} default {}",
        "must end with its 'scf.yield'",
    ),
    ("scf.index_switch %n \"default\" {}", "takes no quotes"),
    (
        "memref.prefetch %m[%n], read, locality<3>, data {t.a} : memref<4xf32>",
        "only in generic form",
    ),
    (
        "memref.dma_start %m[%n], %m[%n], %n, %m[%n] {t.a} : memref<4xf32>, memref<4xf32>, memref<4xf32>",
        "generic form",
    ),
    (
        "affine.dma_wait %m[0], %n {t.a} : memref<4xf32>",
        "only in generic form",
    ),
    (
        "affine.load %m[%n floordiv symbol(%n)] : memref<4xf32>",
        "not affine",
    ),
    (
        "affine.load %m[%n - 9223372036854775808] : memref<4xf32>",
        "too large for an index",
    ),
    (
        "affine.load %m[%n - %i * 9223372036854775808] : memref<4xf32>",
        "too large for an index",
    ),
    (
        "affine.load %m[%n * -9223372036854775808] : memref<4xf32>",
        "too large for an index",
    ),
    (
        "scf.execute_region { cf.switch %w : i64, [default: ^a, 18446744073709551615: ^a] ^a: scf.yield }",
        "64 bits",
    ),
    (
        "scf.execute_region { cf.cond_br %c weights([4294967296, 1]), ^a, ^a ^a: scf.yield }",
        "does not fit i32",
    ),
];

const ACCEPTED_BY_MLIR: &[&str] = &[
    "arith.constant dense<[1, 2]> : tensor<2xui8>",
    "arith.truncf %x \"upward\" : f32 to f16",
    "%s = arith.remsi %n, %n : index affine.for %j = 0 to %s {}",
    "%s = math.ipowi %n, %n : index affine.for %j = 0 to %s {}",
    "%s = affine.for %k = 0 to 2 iter_args(%t = %n) -> index { affine.yield %t : index } affine.for %j = 0 to %s {}",
    "affine.apply affine_map<()[s] -> (s)>()[%carried]",
    "affine.apply affine_map<(d, e)[s] -> (d + s - e floordiv 2)>(%n, %i)[%n]",
    "affine.load %m[%n + %i - (%i floordiv 8) * 8] : memref<4xf32>",
    "affine.dma_start %m[0], %m[0], %m[0], %n, : memref<4xf32>, memref<4xf32>, memref<4xf32>",
    "memref.dma_start %m[%n], %m[%n], %n, %m[%n], : memref<4xf32>, memref<4xf32>, memref<4xf32>",
    "memref.cast %m : memref<4xf32> to memref<4xf32, affine_map<(d) -> ((d floordiv 2) * 2 + d mod 2)>>",
    "scf.execute_region { %b = arith.constant 1 : i8 cf.switch %b : i8, [default: ^a, 257: ^a] ^a: scf.yield }",
];

/// A file with `line` as its line 5.
fn around(line: &str) -> String {
    format!(
        "func.func private @g(index)
func.func @f(%n: index, %c: i1, %w: i64, %x: f32, %fn: () -> (), %m: memref<4xf32>, %row: memref<1x4xf32>,
    %vectors: memref<4xvector<4xf32>>) {{ %two = arith.constant 2 : index
  affine.for %i = 0 to 4 iter_args(%carried = %n) -> index {{
    {line}
    affine.yield %carried : index
  }}
  return
}}"
    )
}

#[test]
fn what_only_mlir_opt_refuses_opens_with_one_located_warning() {
    for (line, expected) in REFUSED_BY_MLIR {
        let run = hir_testing::run(&CONTEXT, &["--cse"], around(line));
        assert_eq!(
            (run.status, run.errors.matches("warning:").count()),
            (0, 1),
            "{line}: {}",
            run.errors
        );
        assert!(run.errors.starts_with("<stdin>:5:"), "{}", run.errors);
        assert_has(&run.errors, expected);
    }
}

#[test]
fn what_mlir_opt_accepts_opens_without_a_warning() {
    let unknown_symbol = "%s = \"gpu.lane_id\"() : () -> index affine.for %j = 0 to %s {}";
    for line in ACCEPTED_BY_MLIR.iter().chain([&unknown_symbol]) {
        let run = hir_testing::run(&CONTEXT, &[ANY_DIALECT], around(line));
        assert_eq!((run.status, &*run.errors), (0, ""), "{line}");
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_agrees_on_both_lists() {
    for (line, _) in REFUSED_BY_MLIR {
        assert!(mlir_opt(&[], &around(line)).is_err(), "{line}");
    }
    for line in ACCEPTED_BY_MLIR {
        assert_eq!(mlir_opt(&[], &around(line)), Ok(succeed(&[], around(line))));
    }
}

#[test]
fn warnings_come_in_the_order_of_the_text_on_any_number_of_threads() {
    let lines = "affine.load %m[%carried] : memref<4xf32>\n".to_string()
        + &"arith.negf %x : f32\n".repeat(999);
    let module = hir_core::Module::parse(&CONTEXT, &around(&lines.repeat(30))).unwrap();
    let offsets: Vec<_> = module
        .warnings()
        .iter()
        .map(|warning| warning.location().offset())
        .collect();
    assert!(offsets.len() == 30 && offsets.is_sorted(), "{offsets:?}");
}

#[test]
fn a_pipeline_that_mlir_opt_wrote_is_read() {
    let pipeline = "--pass-pipeline=builtin.module(canonicalize{  max-iterations=10 max-num-rewrites=-1 top-down=true},\
        convert-scf-to-cf{allow-pattern-rollback=true}, inline{default-pipeline=canonicalize{top-down=false} \
        inlining-threshold=4294967295 max-iterations=4 })";
    assert_has(
        &succeed(&[pipeline], "func.func @f(%c: i1) { scf.if %c {} return }"),
        "@f(%arg0: i1) {\n    return",
    );
    assert_has(
        &fail(&["--canonicalize=max-num-rewrites=3"], ""),
        "only mlir-opt's default is supported",
    );
}

#[test]
fn properties_are_read_to_their_end_before_they_are_judged() {
    let constant = |properties: &str| format!(r#""arith.constant"() <{properties}> : () -> i32"#);
    assert_has(&fail(&[], constant("0 value")), "expected '>'");

    let text = constant("{second, value = 1 : i32, first}");
    let module = hir_core::Module::parse(&CONTEXT, &text).unwrap();
    assert_has(&module.warnings()[0].to_string(), "'first'");
}
