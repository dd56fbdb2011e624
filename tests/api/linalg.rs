//! The ops of `linalg`: what they compute, when they halt, and the bodies that their names imply.

use std::fmt::Write;

use crate::{assert_has, fail, succeed};

/// An op, and the sizes and element type of each operand. In the op, `A` stands for
/// `ins(...) outs(...)` with the last operand as the output, and `T0` for the type of `%0`.
pub(crate) const CASES: &[(&str, &[&str])] = &[
    ("linalg.matmul A -> T2", &["3x4xi8", "4x5xf16", "3x5xf32"]),
    (
        "linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} A -> T2",
        &["3x4xi8", "4x5xi8", "3x5xi32"],
    ),
    (
        "linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k)>, \
         affine_map<(m, n, k) -> (m, n)>] A -> T2",
        &["4x3xf32", "4xf32", "3x5xf32"],
    ),
    (
        "linalg.batch_reduce_matmul A -> T2",
        &["2x3x4xi32", "2x4x5xi32", "3x5xi32"],
    ),
    (
        "linalg.mmt4d A -> T2",
        &["2x3x2x4xi32", "5x3x3x4xi32", "2x5x2x3xi32"],
    ),
    (
        "linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 3]> : tensor<2xi64>} A -> T2",
        &["1x2x8x7xf32", "3x2x3x2xf32", "1x3x3x4xf32"],
    ),
    (
        "linalg.pooling_nwc_max_unsigned A -> T2",
        &["2x5x3xi8", "2xi8", "2x4x3xi32"],
    ),
    ("linalg.reciprocal A -> T1", &["7xf32", "7xf32"]),
    ("linalg.sub A -> T2", &["2x3xi32", "i32", "2x3xi32"]),
    (
        "linalg.elementwise kind=#linalg.elementwise_kind<min_signed> indexing_maps = [affine_map<(i, j) -> (j, i)>, \
         affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>] A -> T2",
        &["3x2xf32", "3xf32", "2x3xf32"],
    ),
    (
        "linalg.transpose A permutation = [1, 2, 0]",
        &["2x3x4xi32", "3x4x2xi32"],
    ),
    (
        "linalg.broadcast A dimensions = [2, 0]",
        &["3xi32", "2x3x4xi32"],
    ),
    (
        "linalg.map { arith.subi } A",
        &["2x3xi32", "2x3xi32", "2x3xi32"],
    ),
    (
        "linalg.reduce { arith.subi } A dimensions = [0, 2]",
        &["2x3x4xi32", "3xi32"],
    ),
    (
        "linalg.generic {indexing_maps = [affine_map<(i, j) -> (5 - i, j floordiv 2)>, affine_map<(i, j) -> (i, j)>], \
         iterator_types = [\"parallel\", \"parallel\"]} A { ^bb0(%x: i32, %y: i32): linalg.yield %x : i32 } -> T1",
        &["6x2xi32", "5x4xi32"],
    ),
    (
        "linalg.fill_rng_2d ins(%least, %greatest, %seed : f64, f64, i32) outs(%0 : T0) -> T0",
        &["3x4xf32"],
    ),
    (
        "linalg.softmax dimension(1) A -> T1",
        &["2x3x4xf32", "2x3x4xf32"],
    ),
    (
        "linalg.pack %0 padding_value(%seed : i32) outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] \
         inner_tiles = [2, 3] into %1 : T0 -> T1",
        &["5x4x7xi32", "4x4x2x2x3xi32"],
    ),
    (
        "linalg.unpack %0 outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = [2, 3] into %1 : T0 -> T1",
        &["4x4x2x2x3xi32", "5x4x7xi32"],
    ),
    (
        "linalg.winograd_filter_transform fmr(F_2_3) A -> T1",
        &["2x3x3x3xf32", "4x4x3x2xf32"],
    ),
    (
        "linalg.winograd_filter_transform fmr(F_4_3) A -> T1",
        &["2x3x1x3xf32", "6x1x3x2xf32"],
    ),
    (
        "linalg.winograd_filter_transform fmr(F_2_5) A -> T1",
        &["2x5x5x3xf64", "6x6x3x2xf64"],
    ),
    (
        "linalg.winograd_input_transform fmr(F_2_3) A -> T1",
        &["2x3x6x3xf32", "1x4x3x2x2x3xf32"],
    ),
    (
        "linalg.winograd_input_transform fmr(F_4_3) A -> T1",
        &["1x10x6x2xf32", "6x6x2x1x1x2xf32"],
    ),
    (
        "linalg.winograd_input_transform fmr(F_2_5) A -> T1",
        &["1x8x6x2xf32", "6x6x2x1x1x2xf32"],
    ),
    (
        "linalg.winograd_output_transform fmr(F_2_3) A -> T1",
        &["4x4x2x3x1x2xf32", "1x4x6x2xf32"],
    ),
    (
        "linalg.winograd_output_transform fmr(F_4_3) A -> T1",
        &["6x6x2x1x1x2xf32", "1x8x4x2xf32"],
    ),
    (
        "linalg.winograd_output_transform fmr(F_2_5) A -> T1",
        &["6x1x2x3x1x2xf32", "1x4x3x2xf32"],
    ),
];

fn element_of(shape: &str) -> &str {
    shape.rsplit('x').next().unwrap()
}

/// Defines `%number`, a tensor with numbers between -5 and 5 in no simple order.
fn operand(number: usize, shape: &str) -> String {
    let sizes = shape
        .split('x')
        .filter_map(|size| size.parse::<usize>().ok());
    let ty = format!("tensor<{shape}>");
    let fraction = if element_of(shape).starts_with('f') {
        ".5"
    } else {
        ""
    };
    let mut count = 0;
    let mut element = || {
        count += 1;
        format!(
            "{}{fraction}",
            (count * count + 7 * count / 3 + number as i64) % 11 - 5
        )
    };
    let literal = nested(&sizes.collect::<Vec<_>>(), &mut element);
    format!("%{number} = arith.constant dense<{literal}> : {ty}\n")
}

fn nested(sizes: &[usize], element: &mut dyn FnMut() -> String) -> String {
    let Some((&size, inner)) = sizes.split_first() else {
        return element();
    };
    let items: Vec<_> = (0..size).map(|_| nested(inner, element)).collect();
    format!("[{}]", items.join(", "))
}

/// Defines `%sum`, an `i64` that depends on each element of `%result` and on its place.
fn checksum(shape: &str) -> String {
    let element = element_of(shape);
    let to_integer = if element.starts_with('f') {
        format!(
            "%scale = arith.constant 1024.0 : {element}  %scaled = arith.mulf %x, %scale : {element}
             %wide = arith.fptosi %scaled : {element} to i64"
        )
    } else {
        format!("%wide = arith.extsi %x : {element} to i64")
    };
    let dimensions: Vec<_> = (0..shape.matches('x').count()).collect();
    format!(
        "%zero = arith.constant dense<0> : tensor<i64>
         %hashed = linalg.reduce ins(%result : tensor<{shape}>) outs(%zero : tensor<i64>) dimensions = {dimensions:?}
           (%x: {element}, %hash: i64) {{
             {to_integer}
             %factor = arith.constant 31 : i64
             %shifted = arith.muli %hash, %factor : i64
             %next = arith.addi %shifted, %wide : i64
             linalg.yield %next : i64
           }}
         %sum = tensor.extract %hashed[] : tensor<i64>"
    )
}

/// Returns a function `@main` that runs `op` on operands of `shapes`, and returns a checksum.
pub(crate) fn program(op: &str, shapes: &[&str]) -> String {
    let last = shapes.len() - 1;
    let list = |prefix: &str| {
        let items: Vec<_> = (0..last)
            .map(|number| format!("{prefix}{number}"))
            .collect();
        items.join(", ")
    };
    let operands = format!(
        " ins({} : {}) outs(%{last} : T{last})",
        list("%"),
        list("T")
    );
    let mut op = op.replace(" A", &operands);
    let mut text = "func.func @main() -> i64 {
        %least = arith.constant -2.0 : f64  %greatest = arith.constant 9.0 : f64  %seed = arith.constant 42 : i32\n"
        .to_string();
    for (number, shape) in shapes.iter().enumerate() {
        text += &operand(number, shape);
        op = op.replace(&format!("T{number}"), &format!("tensor<{shape}>"));
    }
    _ = write!(
        text,
        "%result = {op}\n{}\nreturn %sum : i64 }}",
        checksum(shapes[last])
    );
    text
}

/// The snapshot is compared with compiled code in `mlir::linalg`.
#[test]
fn each_kind_of_op_runs() {
    let mut sums = String::new();
    for (op, shapes) in CASES {
        let name = op.split(' ').next().unwrap();
        _ = write!(
            sums,
            "{name} {shapes:?}: {}",
            succeed(&["--run=main"], program(op, shapes))
        );
    }
    insta::assert_snapshot!(sums);
}

#[test]
fn sizes_that_do_not_fit_are_undefined() {
    let cases = [
        (
            "linalg.add ins(%three, %four : !t, !t) outs(%three : !t) -> !t",
            "operand #1 has the sizes [4]",
        ),
        (
            "linalg.conv_1d ins(%four, %three : !t, !t) outs(%three : !t) -> !t",
            "the index 4 is out of bounds",
        ),
        (
            "linalg.softmax dimension(0) ins(%three : !t) outs(%four : !t) -> !t",
            "operand #1 has the sizes [4]",
        ),
        (
            "linalg.pack %three inner_dims_pos = [0] inner_tiles = [%c2] into %tiles : !t -> !p",
            "no padding value",
        ),
        (
            "linalg.pack %four inner_dims_pos = [0] inner_tiles = [%c3] into %tiles : !t -> !p",
            "has the sizes [2, 2]",
        ),
        (
            "linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [%negative] into %four : !p -> !t",
            "not positive",
        ),
    ];
    for (op, message) in cases {
        let text = format!(
            "!t = tensor<?xf32>  !p = tensor<?x?xf32>
             func.func @main() {{
               %c2 = arith.constant 2 : index  %c3 = arith.constant 3 : index  %c4 = arith.constant 4 : index
               %negative = arith.subi %c2, %c4 : index
               %three = tensor.empty(%c3) : !t  %four = tensor.empty(%c4) : !t  %tiles = tensor.empty(%c2, %c2) : !p
               %0 = {op}
               return
             }}"
        );
        let errors = hir_testing::run(&crate::CONTEXT, &["--run=main"], text).errors;
        assert_has(&errors, "undefined behaviour");
        assert_has(&errors, message);
    }
}

#[test]
fn no_pass_changes_an_implied_body() {
    let text = "func.func @f(%bound: f64, %seed: i32, %m: memref<1x4xf32>) {
      linalg.fill_rng_2d ins(%bound, %bound, %seed : f64, f64, i32) outs(%m : memref<1x4xf32>)
      linalg.reciprocal ins(%m : memref<1x4xf32>) outs(%m : memref<1x4xf32>)
      return
    }";
    let generic = "--mlir-print-op-generic";
    for pass in ["--canonicalize", "--cse", "--sccp", "--optimize-loops"] {
        assert_eq!(
            succeed(&[pass, generic], text),
            succeed(&[generic], text),
            "{pass}"
        );
    }
}

#[test]
fn a_body_that_the_name_does_not_imply_is_shown() {
    let named = |body: &str| {
        let text = format!(
            r#"func.func @f(%m: memref<4xf32>) {{
              %one = arith.constant 1.0 : f32
              "linalg.reciprocal"(%m, %m) <{{operandSegmentSizes = array<i32: 1, 1>}}> ({{
              ^bb0(%x: f32, %y: f32):
                %0 = {body} : f32
                linalg.yield %0 : f32
              }}) : (memref<4xf32>, memref<4xf32>) -> ()
              return
            }}"#
        );
        succeed(&[], text)
    };
    assert_has(&named("arith.divf %one, %x"), "linalg.reciprocal ins(");
    assert_has(&named("arith.divf %x, %one"), "arith.divf");
    assert_has(
        &named("arith.divf %one, %x fastmath<fast>"),
        "fastmath<fast>",
    );
}

#[test]
fn memoized_maps_must_be_those_of_the_op() {
    let text = "func.func @f(%v: memref<4xf32>, %sum: memref<f32>) {
      linalg.dot {linalg.memoized_indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (3 - i)>, affine_map<(i) -> ()>]}
        ins(%v, %v : memref<4xf32>, memref<4xf32>) outs(%sum : memref<f32>)
      return
    }";
    assert_has(&fail(&[], text), "that are not its indexing maps");
}
