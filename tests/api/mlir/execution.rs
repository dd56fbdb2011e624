//! The interpreter beside compiled code.

use std::fmt::Write;

use hir_core::{Module, Name};
use hir_interpreter::{Limits, Machine};

use super::{mlir_opt, pipe};

/// How far a function of `math` may be from the C library's, relative to its size.
const TOLERANCE: f64 = 1e-6;
const LOWERING: [&str; 11] = [
    "--lower-affine",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-math-to-funcs",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-scf-to-cf",
    // The expansion of the minimum and the maximum of floats mixes up the two zeros, so LLVM gets those first.
    "--convert-arith-to-llvm",
    "--arith-expand",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

/// What each function `@case0`, `@case1` and so on returns in the interpreter and when compiled, if it is defined.
fn both_results(text: &str, cases: usize) -> Vec<(usize, i64, i64)> {
    let module = Module::parse(&crate::CONTEXT, text).unwrap();
    let mut machine = Machine::new(&module, Limits::default());
    let interpret = |case: usize| {
        Some((
            case,
            machine.call(Name::new(format!("case{case}")), []).ok()?[0]
                .to_string()
                .parse()
                .ok()?,
        ))
    };
    let ours: Vec<(usize, i64)> = (0..cases).filter_map(interpret).collect();
    let mut main = String::new();
    for (case, _) in &ours {
        _ = writeln!(
            main,
            "%r{case} = call @case{case}() : () -> i64  call @printI64(%r{case}) : (i64) -> ()  call @printNewline() : () -> ()"
        );
    }
    let whole = format!(
        "{text} func.func private @printI64(i64) func.func private @printNewline() func.func @entry() {{ {main} return }}"
    );
    let library = "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1";
    // As mlir-opt lowers them, the rounding divisions of `index` trap on the greatest index and -1, and it folds
    // `ceildivs` of the least and 2 to a positive quotient. Those of `arith` stand in for them.
    let whole = ["ceildivs", "floordivs"].iter().fold(whole, |whole, op| {
        whole.replace(
            &format!("index.{op} %v0, %v1"),
            &format!("arith.{op}i %v0, %v1 : index"),
        )
    });
    // It cannot lower these two, but it can fold them.
    let is_folded = text.contains("math.isinf") || text.contains("math.isnormal");
    let lowering = [if is_folded { &["--inline"][..] } else { &[] }, &LOWERING].concat();
    let arguments = ["-e", "entry", "--entry-point-result=void", library];
    let printed = mlir_opt(&lowering, &whole)
        .and_then(|lowered| pipe("mlir-runner-22", &arguments, &lowered));
    let printed =
        printed.unwrap_or_else(|error| panic!("{}\n{error}", text.lines().next().unwrap()));
    assert_eq!(printed.lines().count(), ours.len());
    ours.into_iter()
        .zip(printed.lines())
        .map(|((case, ours), theirs)| (case, ours, theirs.parse().unwrap()))
        .collect()
}

fn edges(ty: &str) -> Vec<String> {
    let integers = |least: i64| {
        [0, 1, 2, 7, 63, -1, -7, least, least + 1, !least]
            .map(|number| number.to_string())
            .into()
    };
    let floats = |infinity: &str, nan: &str| {
        [
            "0.0", "-0.0", "1.0", "0.3", "-2.5", "3.5", "100.0", "1.0e30", infinity, nan,
        ]
        .map(Into::into)
        .into()
    };
    match ty {
        "i1" => vec!["0".into(), "1".into()],
        "i8" => integers(i8::MIN.into()),
        "f32" => floats("0x7F800000", "0x7FC00000"),
        "f64" => floats("0xFFF0000000000000", "0x7FF8000000000000"),
        _ => integers(i64::MIN),
    }
}

/// Runs one op on every choice of edge values. `line` gives `%r` of type `result` from `%v0`, `%v1` and `%v2`.
fn check_op(line: &str, operands: &[&str], result: &str) {
    let extend = |choices: Vec<Vec<String>>, ty: &&str| {
        edges(ty)
            .into_iter()
            .flat_map(|edge| {
                choices
                    .iter()
                    .map(move |choice| [&choice[..], std::slice::from_ref(&edge)].concat())
                    .collect::<Vec<_>>()
            })
            .collect()
    };
    let choices = operands.iter().fold(vec![Vec::new()], extend);
    let as_bits = match result {
        "f32" => "%d = arith.extf %r : f32 to f64  %bits = arith.bitcast %d : f64 to i64".into(),
        "f64" | "i64" => format!("%bits = arith.bitcast %r : {result} to i64"),
        "index" => "%bits = arith.index_cast %r : index to i64".into(),
        _ => format!("%bits = arith.extui %r : {result} to i64"),
    };
    // The op is in a function of its own, so that mlir-opt does not fold it.
    let parameters: Vec<_> = operands
        .iter()
        .enumerate()
        .map(|(position, ty)| format!("%v{position}: {ty}"))
        .collect();
    let mut text = format!(
        "func.func private @op({}) -> i64 {{ {line} {as_bits} return %bits : i64 }}\n",
        parameters.join(", ")
    );
    let names = ["%v0", "%v1", "%v2"][..operands.len()].join(", ");
    for (case, choice) in choices.iter().enumerate() {
        let constants: String = (0..)
            .zip(choice.iter().zip(operands))
            .map(|(at, (edge, ty))| format!("%v{at} = arith.constant {edge} : {ty} "))
            .collect();
        _ = writeln!(
            text,
            "func.func @case{case}() -> i64 {{ {constants} %r = call @op({names}) : ({}) -> i64  return %r : i64 }}",
            operands.join(", ")
        );
    }
    let results = both_results(&text, choices.len());
    assert!(!results.is_empty(), "{line}");
    for (case, ours, theirs) in results {
        let [a, b] = [ours, theirs].map(|bits| f64::from_bits(bits as u64));
        let is_near = line.contains("math.") && (a - b).abs() <= TOLERANCE * b.abs();
        // The minimum and the maximum of numbers may give either zero.
        let is_same_float = a.is_nan() && b.is_nan() || is_near || line.contains("numf") && a == b;
        assert!(
            ours == theirs || result.starts_with('f') && is_same_float,
            "{line} on {:?}: {ours} ({a}), and compiled {theirs} ({b})",
            choices[case]
        );
    }
}

fn check_family(dialect: &str, ops: &str, arity: usize, ty: &str, result: &str) {
    let suffix = if dialect == "index" {
        String::new()
    } else {
        format!(": {ty}")
    };
    for op in ops.split_whitespace() {
        check_op(
            &format!(
                "%r = {dialect}.{} {} {suffix}",
                op.replace('_', " "),
                ["%v0", "%v1", "%v2"][..arity].join(", ")
            ),
            &vec![ty; arity],
            result,
        );
    }
}

const PREDICATES: [&str; 10] = [
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge",
];

#[test]
#[ignore = "needs mlir-runner-22"]
fn integer_ops_agree_at_their_edges() {
    for ty in ["i8", "i64"] {
        let ops = "addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shli shrsi shrui minsi minui maxsi maxui";
        check_family("arith", ops, 2, ty, ty);
        check_family("math", "absi ctlz cttz ctpop", 1, ty, ty);
    }
    check_family("math", "ipowi", 2, "i8", "i8");
    check_family(
        "index",
        "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu shl shrs shru and or xor",
        2,
        "index",
        "index",
    );
    for predicate in PREDICATES {
        check_family("arith", &format!("cmpi_{predicate},"), 2, "i8", "i1");
        check_op(
            &format!("%r = index.cmp {predicate}(%v0, %v1)"),
            &["index"; 2],
            "i1",
        );
    }
    for (names, op, result) in [
        ("%r, %s", "addui_extended", "i8"),
        ("%s, %r", "addui_extended", "i1"),
        ("%r, %s", "mulsi_extended", "i8"),
        ("%s, %r", "mulsi_extended", "i8"),
        ("%s, %r", "mului_extended", "i8"),
    ] {
        check_op(
            &format!(
                "{names} = arith.{op} %v0, %v1 : i8{}",
                if op.starts_with("add") { ", i1" } else { "" }
            ),
            &["i8"; 2],
            result,
        );
    }
    check_op(
        "%r = arith.select %v0, %v1, %v2 : i8",
        &["i1", "i8", "i8"],
        "i8",
    );
    check_op("%r = index.sizeof", &[], "index");
}

#[test]
#[ignore = "needs mlir-runner-22"]
fn float_ops_agree_at_their_edges() {
    for ty in ["f32", "f64"] {
        check_family(
            "arith",
            "addf subf mulf divf remf minimumf maximumf minnumf maxnumf",
            2,
            ty,
            ty,
        );
        check_family("arith", "negf", 1, ty, ty);
        let functions = "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p log2 \
                         round roundeven rsqrt sin sinh sqrt tan tanh trunc";
        check_family("math", functions, 1, ty, ty);
        check_family("math", "atan2 copysign powf", 2, ty, ty);
        check_family("math", "isfinite isinf isnan isnormal", 1, ty, "i1");
    }
    for predicate in hir_arith::FloatPredicate::KEYWORDS {
        check_family("arith", &format!("cmpf_{predicate},"), 2, "f32", "i1");
    }
    check_family("math", "fma", 3, "f32", "f32");
    check_op("%r = math.fpowi %v0, %v1 : f64, i8", &["f64", "i8"], "f64");
    ["%r, %c", "%s, %r"]
        .into_iter()
        .for_each(|names| check_op(&format!("{names} = math.sincos %v0 : f64"), &["f64"], "f64"));
}

#[test]
#[ignore = "needs mlir-runner-22"]
fn casts_agree_at_their_edges() {
    let casts = [
        ("arith.extsi arith.extui", "i8", "i64"),
        ("arith.trunci", "i64", "i8"),
        (
            "arith.index_cast arith.index_castui index.casts index.castu",
            "i8",
            "index",
        ),
        (
            "arith.index_cast arith.index_castui index.casts index.castu",
            "index",
            "i8",
        ),
        ("arith.sitofp arith.uitofp", "i64", "f32"),
        ("arith.fptosi arith.fptoui", "f32", "i8"),
        ("arith.extf", "f32", "f64"),
        ("arith.truncf", "f64", "f32"),
        ("arith.bitcast", "i64", "f64"),
    ];
    for (ops, from, to) in casts {
        ops.split(' ')
            .for_each(|op| check_op(&format!("%r = {op} %v0 : {from} to {to}"), &[from], to));
    }
}

/// Calls a random `@main` on small arguments, and mixes what it leaves in memory into its result.
fn caller(random: &mut fastrand::Rng) -> String {
    const GRID: &str = "memref<?x?xi64, strided<[?, 1]>>";
    let types = ["i64", "i64", "i8", "i8", "index", "index", "i1"];
    let constant = |(at, ty): (usize, &&str)| {
        format!(
            "%v{at} = arith.constant {} : {ty}\n",
            if *ty == "i1" {
                random.i8(0..2)
            } else {
                random.i8(0..7)
            }
        )
    };
    let constants: String = types.iter().enumerate().map(constant).collect();
    format!(
        "func.func @case0() -> i64 {{ {constants}
           %a = memref.alloc() : memref<16xi64>  %b = memref.alloc() : memref<16xi64>
           affine.for %i = 0 to 16 {{
             %number = arith.index_cast %i : index to i64
             affine.store %number, %a[%i] : memref<16xi64>  affine.store %number, %b[15 - %i] : memref<16xi64>
           }}
           %square = memref.reinterpret_cast %b to offset: [0], sizes: [4, 4], strides: [4, 1] : memref<16xi64> to memref<4x4xi64>
           %grid = memref.cast %square : memref<4x4xi64> to {GRID}
           %result = call @main(%a, %b, %grid, %v0, %v1, %v2, %v3, %v4, %v5, %v6)
             : (memref<16xi64>, memref<16xi64>, {GRID}, {}) -> i64
           %mixed = affine.for %i = 0 to 16 iter_args(%sum = %result) -> (i64) {{
             %p = affine.load %a[%i] : memref<16xi64>  %q = affine.load %b[%i] : memref<16xi64>
             %added = arith.subi %p, %sum : i64  %next = arith.xori %added, %q : i64
             affine.yield %next : i64
           }}
           return %mixed : i64
         }}",
        types.join(", ")
    )
}

#[test]
#[ignore = "needs mlir-runner-22"]
fn random_programs_agree() {
    let context = hir_testing::context(&[]);
    let mut random = fastrand::Rng::with_seed(4);
    let mut compared = 0;
    for _ in 0..2000 {
        let choices: Vec<_> = std::iter::repeat_with(|| random.u8(..)).take(300).collect();
        let program = super::random::program(&context, &choices)
            .replace(
                "@external(i64) -> i64",
                "@external(%x: i64) -> i64 { return %x : i64 }",
            )
            .replace("@notify(i64)\n", "@notify(%x: i64) { return }\n");
        let text = program + &caller(&mut random);
        let run = hir_testing::run(&context, &["--run=case0", "--fuel=100000"], &text);
        if run.output.trim().parse::<i64>().is_ok() && !text.contains("unrealized_conversion_cast")
        {
            let (_, ours, theirs) = both_results(&text, 1)[0];
            assert_eq!(ours, theirs, "{text}");
            compared += 1;
        }
        if compared == 100 {
            return;
        }
    }
    panic!("only {compared} programs were defined");
}
