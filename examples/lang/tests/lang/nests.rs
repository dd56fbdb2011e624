//! A nest of `lang` loops is reordered, with only `func` and `lang` registered.

use hir_core::{Module, Name};
use hir_interpreter::{Limits, Machine, compare};
use hir_pass::Pipeline;

use crate::support::assert_declines;

/// Each cell of `out` depends on the order of `i`, and `main` on every cell.
const PROGRAM: &str = "
    fn work(items: [int], out: [int], n: int, m: int) -> int {
        for i in 0..n {
            for j in 0..m {
                out[j] = out[j] * 3 + items[i + j];
            }
        }
        return 0;
    }
    fn main() -> int {
        let items = new int[16];
        for i in 0..16 { items[i] = i * i + 1; }
        let out = new int[7];
        let digest = work(items, out, 9, 7);
        for j in 0..7 { digest = digest * 5 + out[j]; }
        return digest;
    }";

/// What `main` returns, and how many loops `work` starts.
struct Measured {
    result: String,
    loop_count: u64,
}

fn measure(module: &Module) -> Measured {
    let mut machine = Machine::new(module, Limits::default());
    let results = machine.call(Name::new("main"), []).unwrap();
    Measured {
        result: results[0].to_string(),
        loop_count: machine.counts(|function| function == Name::new("work"))["lang.for"],
    }
}

/// Checks that `pass` keeps what the program does, and that `work` then starts `loop_count` loops.
/// Returns that function.
fn reordered(pass: &str, loop_count: u64) -> String {
    let context = crate::bare_context();
    let run = |passes, module: &mut Module| {
        let pipeline = Pipeline::parse(&context, passes).unwrap();
        pipeline.run(module).unwrap();
    };
    let mut before = hir_lang::compile(&context, PROGRAM).unwrap();
    run("canonicalize", &mut before);
    let mut after = before.clone();
    run(pass, &mut after);

    let old = measure(&before);
    let new = measure(&after);
    assert_eq!(new.result, old.result, "{after}");
    assert_eq!(old.loop_count, 1 + 9);
    assert_eq!(new.loop_count, loop_count, "{after}");

    let comparison = compare(&before, &after, 50);
    assert!(comparison.difference.is_none(), "{comparison:?}\n{after}");
    assert_eq!(comparison.checked.len(), 2, "{:?}", comparison.skipped);

    let text = after.to_string();
    text[..text.find("  func.func @main").unwrap()].to_owned()
}

#[test]
fn a_nest_is_interchanged() {
    insta::assert_snapshot!("interchange", reordered("loop-interchange", 1 + 7));
}

#[test]
fn a_nest_is_tiled() {
    // Two rows of tiles each have three full tiles and a last column. The last row is as it was.
    let in_row_of_tiles = (1 + 3 * (1 + 4)) + (2 + 1);
    let loop_count = 1 + 2 * in_row_of_tiles + (2 + 1);
    insta::assert_snapshot!("tile", reordered("loop-tile{sizes=4,2}", loop_count));
}

#[test]
fn counters_of_two_dialects_are_not_mixed() {
    let text = "func.func @f(%n: index, %start: !int, %stop: !int, %out: !ints) {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %one = lang.constant 1 : !int
        scf.for %i = %c0 to %n step %c1 {
          lang.for %j = %start to %stop step %one { lang.yield }
        }
        return
    }";
    assert_declines(text, "loop-interchange", "no dialect can convert");
}
