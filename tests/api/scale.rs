//! Large inputs. Threads, compaction and looking only at what has changed must not show.

mod chains;
mod many;

use hir_core::{AttrValue, HandleSet, Type};
use hir_pass::{PassManager, Pipeline};

use crate::{CONTEXT, assert_has, fail, parse, succeed};

/// Enough functions and globals for every stage to use threads, where `odd` stands in the middle.
fn large(odd: &str) -> String {
    let pair = |number: usize| {
        format!(
            "memref.global @g{number} : memref<2xi32> = dense<[{number}, 1]> loc(#place)
func.func @f{number}(%n: index, %m: memref<?xindex>) {{\n  affine.for %i = 0 to #map(%n) {{
               %k = arith.constant {number} : index\n  %{number}000 = arith.muli %n, %k : index loc(#place)
               %j = affine.apply affine_map<(d) -> (d * {})>(%i)
               affine.store %{number}000, %m[%j] : memref<?xindex>\n  }}\n  return\n}}\n",
            number / 97 % 5 + 2
        )
    };
    let half = |numbers: std::ops::Range<usize>| numbers.map(pair).collect::<String>();
    format!(
        "#map = affine_map<(d) -> (d + 1)>\n{}{odd}\n{}#place = loc(\"there\":1:2)",
        half(0..450),
        half(450..900)
    )
}

#[track_caller]
fn assert_same_on_threads(flags: &[&str], text: &str) {
    let on = |threads, switch: &[&str]| {
        let arguments = [&["--allow-unregistered-dialect"], switch, flags].concat();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| hir_testing::run(&CONTEXT, &arguments, text))
    };
    let plain = on(1, &["--mlir-disable-threading"]);
    let middle = &text[text.len() / 2 - 2000..][..4000];
    assert!(plain == on(4, &[]), "{flags:?} {middle}");
}

/// What may come between two ops that are read ahead.
const ODDITIES: [&str; 11] = [
    "",
    "func.func @broken() { return %missing : i8 }\nfunc.func @worse(",
    "%n = arith.constant 1 : index",
    "#later = distinct[0]<1>\nfunc.func private @a() attributes {a = #later}\nfunc.func private @b() attributes {b = distinct[0]<1>}",
    "module {\nfunc.func private @f1() loc(#late)\n}\n#late = loc(unknown)",
    "func.func private @lost(i8 loc(#nowhere))\nmemref.global @gone : memref<i8> loc(#never)",
    "#soon = 1\nfunc.func private @a() loc(#soon)\nfunc.func private @b(",
    "func.func @warned() {\n%0 = \"arith.constant\"() <{value = 1, extra}> : () -> i64\nreturn\n}",
    "memref.global @short : memref<2xi8> = dense<[1]>",
    "\"demo.op\"() {text = #demo<\nfunc.func private @hidden()\n>} : () -> ()",
    "%n = \"demo.op\"() {a = dense_resource<key> : tensor<1xi8>} : () -> index",
];

const STYLES: [&str; 4] = [
    "--mlir-print-op-generic",
    "--mlir-print-debuginfo",
    "--keep-names",
    "--inline",
];

#[test]
fn the_outcome_is_the_same_on_any_number_of_threads() {
    for odd in ODDITIES {
        assert_same_on_threads(
            &["--loop-invariant-code-motion", "--remarks=json"],
            &large(odd),
        );
    }
    for flag in STYLES {
        assert_same_on_threads(&[flag], &large(""));
    }
}

/// Enough small modules for every stage to use threads, where `odd` stands in the middle. Locations
/// repeat far apart, first on an op and later on an argument, and some hold others.
fn many_modules(odd: &str) -> String {
    let module = |number: usize| {
        let earlier = number.saturating_sub(700);
        format!(
            "module {{\n  func.func @f(%n: index loc(fused[\"a\":{earlier}:1, \"b\"])) -> index {{
    %0 = affine.apply affine_map<(d) -> (d * {})>(%n) loc(fused[\"a\":{number}:1, \"b\"])
    %1 = func.call @f(%0) : (index) -> index loc(\"a\":{earlier}:2)
    return %1 : index loc(#place)\n  }}\n}}\n",
            number % 600
        )
    };
    let half = |numbers: std::ops::Range<usize>| numbers.map(module).collect::<String>();
    format!(
        "{}{odd}\n{}#place = loc(\"there\":1:2)",
        half(0..600),
        half(600..1200)
    )
}

#[test]
fn modules_are_read_and_printed_the_same_on_any_number_of_threads() {
    for odd in ODDITIES {
        assert_same_on_threads(&["--mlir-print-debuginfo"], &many_modules(odd));
    }
    let generic = succeed(&["--mlir-print-op-generic"], many_modules(""));
    for flag in STYLES {
        assert_same_on_threads(&[flag], &many_modules(""));
        assert_same_on_threads(&[flag], &generic);
    }

    let functions = (0..9000).map(|number| format!("  func.func private @g{number}(i32)\n"));
    let huge = format!("module {{\n{}}}", functions.collect::<String>());
    assert_same_on_threads(&["--mlir-print-op-generic"], &many_modules(&huge));
}

#[test]
fn threads_report_the_first_function_that_differs() {
    let text = |wrong: &[usize]| {
        let function = |number| {
            let op = if wrong.contains(&number) {
                "subi"
            } else {
                "addi"
            };
            format!(
                "func.func @f{number}(%x: i8) -> i8 {{ %y = arith.{op} %x, %x : i8 return %y : i8 }}"
            )
        };
        parse(&(0..20).map(function).collect::<String>())
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    let comparison = pool.install(|| hir_interpreter::compare(&text(&[]), &text(&[7, 8, 17]), 20));
    assert_eq!(comparison.difference.unwrap().function, "f7");
    let checked = comparison.checked.iter().map(|(name, _)| name.to_string());
    assert!(checked.eq((0..7).map(|number| format!("f{number}"))));
}

#[test]
fn an_unchanged_function_is_verified_against_a_changed_callee() {
    let mut module = parse(
        "module { func.func @caller() { func.call @callee() : () -> () return }
                  func.func private @callee() }
         module { func.func private @other() }",
    );
    let outer = module.id();
    let inner = module.children_mut().next().unwrap();
    let table = inner.id();
    let callee = inner.children_mut().last().unwrap();
    let ty = Type::function(&[Type::I8], &[]);
    callee
        .root()
        .set_attribute(callee, "function_type", Some(ty.to_attr()));
    let edited = [outer, table, callee.id()].into_iter().collect();

    let error = module.verify_edits(&edited).unwrap_err();
    assert_has(error.message(), "'func.call'");
    assert!(module.verify_edits(&HandleSet::default()).is_ok());
}

#[test]
fn a_huge_op_among_many_is_printed_in_its_place() {
    let ops = |numbers: std::ops::Range<usize>| {
        numbers
            .map(|at| format!("cf.assert %c, \"{at}\"\n"))
            .collect::<String>()
    };
    let text = format!(
        "func.func @f(%c: i1) {{ {} scf.if %c {{ {} }} {} return }}",
        ops(0..3000),
        ops(3000..9000),
        ops(9000..12_000)
    );
    let printed = succeed(&[], text);
    assert!(
        printed
            .split('"')
            .filter_map(|piece| piece.parse::<usize>().ok())
            .eq(0..12_000)
    );
}

#[test]
fn maps_get_their_aliases_in_the_order_of_the_text() {
    let printed = succeed(&[], large(""));
    let factors: Vec<_> = printed
        .lines()
        .filter_map(|line| line.split_once("(d0 * "))
        .map(|parts| parts.1)
        .collect();
    assert_eq!(factors, ["2)>", "3)>", "4)>", "5)>", "6)>"]);
}

#[test]
fn the_generic_form_uses_no_number_twice() {
    let printed = succeed(&["--mlir-print-op-generic"], large(""));
    let defined = printed.lines().filter_map(|line| {
        line.trim()
            .strip_prefix('%')?
            .split_once(" = ")?
            .0
            .parse()
            .ok()
    });
    let mut numbers: Vec<usize> = defined.collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..3 * 900));
}

#[test]
fn threads_report_the_first_fault_of_a_large_function() {
    let line = |number| match number {
        20_000 | 25_000 | 39_000 => format!("%{number} = arith.trunci %x : i32 to i64\n"),
        _ => format!("%{number} = arith.extsi %x : i32 to i64\n"),
    };
    let text = format!(
        "func.func @f(%x: i32) {{\n{}return }}",
        (2..40_000).map(line).collect::<String>()
    );
    assert_has(&fail(&[], text), "<stdin>:20000:10: error");
}

#[test]
fn compacting_between_passes_changes_no_output() {
    let passes = "optimize-loops,inline,lower-affine,convert-scf-to-cf,canonicalize,cse,lift-cf-to-scf,canonicalize";
    let pipeline = Pipeline::parse(&CONTEXT, passes).unwrap();
    let mut saved_rows = 0;
    for (path, text) in crate::programs::programs_that_become_branches() {
        let [kept, compacted] = [false, true].map(|compacts| {
            let mut module = parse(&text);
            PassManager {
                compacts,
                ..PassManager::default()
            }
            .run(&pipeline, &mut module)
            .unwrap();
            (
                module.to_string(),
                module.children().map(|ir| ir.op_capacity()).sum::<usize>(),
            )
        });
        assert_eq!(kept.0, compacted.0, "{}", path.display());
        saved_rows += kept.1 - compacted.1;
    }
    assert!(saved_rows > 0);
}

/// Each block is bare only once the one after it has been bypassed.
#[test]
fn a_chain_of_blocks_takes_no_more_rounds_than_one() {
    let block = |at: usize| {
        format!(
            "^b{at}: %t{at} = arith.cmpi slt, %x, %y : i32\ncf.cond_br %t{at}, ^b{}, ^b100\n",
            at + 1
        )
    };
    let text = format!(
        "func.func @f(%x: i32, %y: i32) {{ cf.br ^b0 {} ^b100: return }}",
        (0..100).map(block).collect::<String>()
    );
    assert_has(
        &succeed(&["--canonicalize=max-iterations=3 test-convergence"], text),
        "i32) {\n    return\n  }",
    );
}

#[test]
fn a_wide_switch_goes_past_its_cases_with_their_values() {
    let cases: String = (0..100)
        .map(|at| format!(", {at}: ^c{at}(%x : i32)"))
        .collect();
    let block = |at: usize| match at % 3 {
        0 => format!(
            "^c{at}(%a{at}: i32): %r{at} = arith.muli %a{at}, %x : i32  return %r{at} : i32\n"
        ),
        _ => {
            format!(
                "^c{at}(%a{at}: i32): %k{at} = arith.constant {at} : i32  cf.br ^end(%a{at}, %k{at} : i32, i32)\n"
            )
        }
    };
    let text = format!(
        "func.func @f(%x: i32) -> i32 {{ cf.switch %x : i32, [default: ^end(%x, %x : i32, i32) {cases}]
          {} ^end(%unused: i32, %r: i32): return %r : i32 }}",
        (0..100).map(block).collect::<String>()
    );
    let printed = hir_testing::output(&CONTEXT, "canonicalize", &text);
    (0..100)
        .filter(|at| at % 3 > 0)
        .for_each(|at| assert_has(&printed, &format!(" {at}: ^end(%k{at} : i32)")));
}

#[test]
fn lifting_nests_no_deeper_than_can_be_read() {
    let block = |at: usize| {
        format!(
            "^b{at}: %k{at} = arith.constant {at} : i32  %t{at} = arith.cmpi slt, %k{at}, %x : i32
             cf.cond_br %t{at}, ^b{}, ^end(%k{at} : i32)\n",
            at + 1
        )
    };
    let text = format!(
        "func.func @f(%x: i32) -> i32 {{ cf.br ^b0 {} ^b2100: cf.br ^end(%x : i32) ^end(%r: i32): return %r : i32 }}
         func.func @main() -> i32 {{ %x = arith.constant 2077 : i32  %r = call @f(%x) : (i32) -> i32  return %r : i32 }}",
        (0..2100).map(block).collect::<String>()
    );
    let lifted = succeed(&["--lift-cf-to-scf"], text);
    assert!(!lifted.contains("cf.cond_br"));
    assert_eq!(succeed(&["--run=main"], lifted).trim(), "2077");

    let cases: String = (0..1100).map(|at| format!(", {at}: ^end")).collect();
    let wide = format!(
        "func.func @f(%x: i32) {{ cf.switch %x : i32, [default: ^end {cases}] ^end: return }}"
    );
    assert!(!succeed(&["--lift-cf-to-scf"], wide).contains("cf.switch"));
}

#[test]
fn a_conditional_is_looked_at_again_once_its_constants_have_left() {
    let text = "func.func @f(%c: i1) -> i8 {
      %r = scf.if %c -> i8 { %a = arith.constant 1 : i8  scf.yield %a : i8 } else { %b = arith.constant 2 : i8  scf.yield %b : i8 }
      return %r : i8
    }";
    assert_has(
        &succeed(&["--canonicalize"], text),
        "arith.select %arg0, %c1_i8, %c2_i8",
    );
}

/// The conditionals merge only once the dead cycle between them has gone. Then the first loop's sum is unused.
#[test]
fn what_dies_in_a_late_round_is_found_among_much_else() {
    let stores = "memref.store %x, %m[] : memref<i32>\n".repeat(200);
    let text = format!(
        "func.func @f(%c: i1, %x: i32, %k: index, %n: index, %m: memref<i32>) {{
          {stores}
          %sum = scf.for %i = %k to %n step %n iter_args(%s = %x) -> i32 {{
            %next = arith.muli %s, %s : i32
            scf.yield %next : i32
          }}
          %a = scf.if %c -> i32 {{
            memref.store %x, %m[] : memref<i32>
            scf.yield %x : i32
          }} else {{
            %wanted = arith.addi %sum, %x : i32
            scf.yield %wanted : i32
          }}
          %never = arith.subi %x, %x : i32
          %dead = scf.for %i = %k to %n step %n iter_args(%s = %x) -> i32 {{
            %next = arith.addi %s, %s : i32
            scf.yield %next : i32
          }}
          %zero = arith.muli %dead, %never : i32
          scf.if %c {{
            memref.store %a, %m[] : memref<i32>
            memref.store %zero, %m[] : memref<i32>
          }}
          return
        }}"
    );
    assert_has(
        &succeed(&["--canonicalize=max-iterations=1"], &text),
        "muli",
    );
    let once = succeed(&["--canonicalize"], text);
    assert!(!once.contains("muli"), "{once}");
    assert_eq!(succeed(&["--canonicalize"], &once), once);
}

#[test]
fn a_chain_of_wide_maps_is_not_expanded_whole() {
    const WIDTH: usize = 40;
    let dimensions: Vec<_> = (0..WIDTH).map(|position| format!("d{position}")).collect();
    let map = format!(
        "affine_map<({}) -> ({})>",
        dimensions.join(", "),
        dimensions.join(" + ")
    );
    let link = |at: usize| {
        format!(
            "%v{} = affine.apply {map}({})\n",
            at + 1,
            vec![format!("%v{at}"); WIDTH].join(", ")
        )
    };
    let text = format!(
        "func.func @f(%v0: index, %m: memref<?xindex>) {{
           {}
           affine.for %i = 0 to %v7 {{ %x = memref.load %m[%v6] : memref<?xindex>  memref.store %x, %m[%v7] : memref<?xindex> }}
           return
         }}",
        (0..7).map(link).collect::<String>()
    );
    assert_has(
        &succeed(&["--loop-invariant-code-motion"], text),
        "memref.store",
    );
}
