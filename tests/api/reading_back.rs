//! What is printed reads back with the same meaning, also at the edges of what can be held.

use hir_core::number::{Float, FloatType, Int, Rounding};

use crate::mlir::mlir_opt;
use crate::{CONTEXT, assert_has, succeed};

const GENERIC: &str = "--mlir-print-op-generic";

/// Texts whose custom form needs care, each with a part of that form.
const AWKWARD: &[(&str, &str)] = &[
    ("arith.constant 0x3FFF8000000000000001 : f80", "0x3FFF8000000000000001"),
    ("arith.constant 0x3FFB999999999999999999999999999A : f128", "0x3FFB999999999999999999999999999A"),
    ("arith.constant 0x3FFF4000000000000000 : f80", "0x3FFF4000000000000000"),
    ("arith.constant 0.1 : f128", "0.100000000000000005551115123125782702"),
    ("cf.switch %w : i64, [default: ^a, -1: ^a] ^a:", "-1: ^bb1"),
    (
        "\"cf.switch\"(%wide)[^a, ^a] <{case_operand_segments = array<i32: 0>, operandSegmentSizes = array<i32: 1, 0, 0>,
           case_values = dense<18446744073709551616> : vector<1xi128>}> : (i128) -> () ^a:",
        "\"cf.switch\"",
    ),
    ("affine.load %m[%n + (-9223372036854775807 - 1)] : memref<4xf32>", "+ (-9223372036854775807 - 1)"),
    ("affine.load %m[%n + %k * (-9223372036854775807 - 1)] : memref<4xf32>", "* (-9223372036854775807 - 1)"),
    ("affine.for %i = -9223372036854775808 to 0 {}", "= -9223372036854775808 to"),
    ("scf.parallel (%i) = (%n) to (%n) step (%n) { \"scf.reduce\"() {t.a} : () -> () }", "\"scf.reduce\""),
    (
        "\"memref.prefetch\"(%m, %n) <{isDataCache = true, isWrite = true, localityHint = 2 : i32}> {t.a}
           : (memref<4xf32>, index) -> ()",
        "\"memref.prefetch\"",
    ),
];

/// `%n` is both a dimension and a symbol of each.
const TWO_ROLES: &[&str] = &[
    "\"affine.load\"(%m, %n, %n) <{map = affine_map<(d)[s] -> (d floordiv (s + 1))>}> : (memref<4xf32>, index, index) -> f32",
    "\"affine.dma_wait\"(%m, %n, %k, %n, %n) {tag_map = affine_map<(d, e)[s] -> (d + e * s)>}
       : (memref<4xf32>, index, index, index, index) -> ()",
    "\"affine.parallel\"(%n, %n) <{lowerBoundsGroups = dense<1> : tensor<1xi32>, lowerBoundsMap = affine_map<() -> (0)>,
       upperBoundsGroups = dense<2> : tensor<1xi32>, upperBoundsMap = affine_map<(d)[s] -> (d, 7 mod s)>,
       reductions = [], steps = [1]}> ({ ^a(%i: index): affine.yield }) : (index, index) -> ()",
];

fn around(line: &str) -> String {
    format!(
        "func.func @f(%n: index, %k: index, %w: i64, %wide: i128, %m: memref<4xf32>) {{\n{line}\nreturn\n}}"
    )
}

#[test]
fn awkward_ops_read_back_the_same() {
    for (line, expected) in AWKWARD {
        let printed = succeed(&[], around(line));
        assert_has(&printed, expected);
        let again = hir_testing::run(&CONTEXT, &[GENERIC], &printed);
        assert_eq!(
            (again.output, &*again.errors),
            (succeed(&[GENERIC], around(line)), "")
        );
    }
}

#[test]
fn a_dimension_that_is_also_a_factor_is_printed_as_a_symbol() {
    for line in TWO_ROLES {
        let printed = succeed(&[], around(line));
        assert_eq!(printed.matches("symbol(%arg0)").count(), 2, "{printed}");
        assert_eq!(hir_testing::run(&CONTEXT, &[], &printed).errors, "");
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_reads_them_back_too() {
    for line in AWKWARD.iter().map(|(line, _)| line).chain(TWO_ROLES) {
        let printed = succeed(&[], around(line));
        mlir_opt(&[], &printed).unwrap();
    }
}

#[test]
fn an_integer_of_any_width_reads_back() {
    // The first two widths lie on either side of the longest decimal.
    for (width, is_hex) in [
        (217_701, false),
        (217_702, true),
        (300_000, true),
        (16_777_215, true),
    ] {
        for (operation, left, right) in [("shrui", -1, 1), ("shli", -3, width - 3)] {
            let text = format!(
                "func.func @f() -> i{width} {{
                   %a = arith.constant {left} : i{width}
                   %b = arith.constant {right} : i{width}
                   %c = arith.{operation} %a, %b : i{width}
                   return %c : i{width} }}"
            );
            let folded = succeed(&["--canonicalize"], text);
            assert!(
                folded.contains("0x") == is_hex && !folded.contains(operation),
                "{width}, {operation}"
            );
            assert!(succeed(&[], &folded) == folded, "{width}, {operation}");
        }
    }
}

/// The finite values of a small format, in order.
fn operands_of(ty: FloatType) -> Vec<f64> {
    let all =
        (0..1 << ty.width()).map(|bits| Float::from_bits(ty, &Int::new(ty.width(), bits)).to_f64());
    let mut values: Vec<_> = all.filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}

#[test]
fn each_small_format_rounds_to_the_right_neighbour() {
    for &ty in FloatType::ALL.iter().filter(|ty| ty.width() <= 8) {
        let round = |value, rounding| {
            Float::from_f64(FloatType::F64, value)
                .convert_rounding(ty, rounding)
                .to_f64()
        };
        let values = operands_of(ty);
        for pair in values.windows(2) {
            let low = pair[0];
            let high = pair[1];
            let (inner, outer) = if low < 0.0 { (high, low) } else { (low, high) };
            let middle = f64::midpoint(low, high);
            for between in [low.next_up(), middle, high.next_down()] {
                assert_eq!(round(between, Rounding::Downward), low, "{ty:?}");
                assert_eq!(round(between, Rounding::Upward), high, "{ty:?}");
                assert_eq!(round(between, Rounding::TowardZero), inner, "{ty:?}");
            }
            assert_eq!(round(middle, Rounding::NearestAway), outer, "{ty:?}");
        }
        let greatest = values[values.len() - 1];
        for beyond in [greatest.next_up(), f64::MAX] {
            assert_eq!(round(beyond, Rounding::TowardZero), greatest, "{ty:?}");
            let overflowed = round(beyond, Rounding::Upward);
            assert!(
                if ty.width() < 8 {
                    overflowed == greatest
                } else {
                    !overflowed.is_finite()
                },
                "{ty:?}"
            );
        }
    }
}

#[test]
fn a_wide_float_is_rounded_once() {
    let quad = |text| Float::from_decimal(FloatType::F128, text).unwrap();
    assert_eq!(
        quad("2.50000000000000000000001")
            .convert(FloatType::F4E2M1FN)
            .to_f64(),
        3.0
    );
    let below_two =
        quad("1.99999999999999999999999").convert_rounding(FloatType::F80, Rounding::Downward);
    assert_eq!(
        below_two.to_bits(),
        Int::from_i128(80, 0x3FFF_FFFF_FFFF_FFFF_FFFF)
    );
}

#[test]
fn a_conversion_without_an_agreed_result_is_not_folded() {
    for (value, ty) in [
        ("0x7FC00000", "f4E2M1FN"),
        ("0x7F800000", "f6E2M3FN"),
        ("-2.0", "f8E8M0FNU"),
    ] {
        let text = format!(
            "func.func @f() -> {ty} {{ %a = arith.constant {value} : f32 %b = arith.truncf %a : f32 to {ty} return %b : {ty} }}"
        );
        assert_has(&succeed(&["--canonicalize"], text), "arith.truncf");
    }
}

/// `depth` loops in one another, made of branches, with `inside` in the innermost.
fn nested_loops(depth: usize, inside: &str) -> String {
    let mut text = String::from("func.func @f(%c: i1) {\ncf.br ^head0\n");
    for level in 0..depth {
        text += &format!("^head{level}: cf.br ^head{}\n", level + 1);
    }
    text += &format!("^head{depth}: {inside} cf.br ^tail{depth}\n");
    for level in (0..depth).rev() {
        text += &format!(
            "^tail{}: cf.cond_br %c, ^head{level}, ^tail{level}\n",
            level + 1
        );
    }
    text + "^tail0: return }"
}

#[test]
fn lifted_loops_stay_within_the_limit_on_nesting() {
    let deep_contents = "scf.if %c {".repeat(2000) + &"}".repeat(2000);
    for (depth, inside, is_lifted) in [
        (100, "", true),
        (2100, "", false),
        (100, &*deep_contents, false),
    ] {
        let run = hir_testing::run(
            &CONTEXT,
            &["--lift-cf-to-scf", "--remarks"],
            nested_loops(depth, inside),
        );
        assert_has(
            &run.errors,
            if is_lifted {
                "lifted these branches"
            } else {
                "would nest too deep"
            },
        );
        succeed(&[], run.output);
    }
}
