//! Running and checking a dialect's own types, loops and exits.

use hir_core::Module;
use hir_interpreter::{Comparison, compare};

use crate::assert_has;
use crate::own_dialect::{context, with_aliases};

/// Returns what `--run=f` prints, or its errors, on one line.
fn run(text: &str, arguments: &[i64]) -> String {
    let arguments: Vec<_> = arguments
        .iter()
        .map(|number| format!("--arg={number}"))
        .collect();
    let mut words = vec!["--run=f"];
    words.extend(arguments.iter().map(String::as_str));
    let run = hir_testing::run(&context(), &words, with_aliases(text));
    (run.output + &run.errors).trim().replace('\n', " ")
}

fn compare_texts(before: &str, after: &str) -> Comparison {
    let context = context();
    let parse = |text| Module::parse(&context, &with_aliases(text)).unwrap();
    compare(&parse(before), &parse(after), 200)
}

/// Returns a function that gives the final counter of a loop, and its trip count.
fn counting(name: &str) -> String {
    format!(
        "func.func @f(%a: !int, %b: !int, %c: !int) -> (!int, !int) {{
           %zero = own.const 0 : i8 -> !int
           %one = own.const 1 : i8 -> !int
           %r:2 = own.{name} %i = %a, %b, %c iter_args(%n = %zero) -> (!int) : !int {{
             %m = own.binary \"add\" %n, %one : !int
             own.next %m : !int
           }}
           return %r#0, %r#1 : !int, !int
         }}"
    )
}

#[test]
fn counted_loops_run_from_their_shapes() {
    let cases = [
        ("do", [1, 10, 3], "13 4"),
        ("do", [10, 1, -3], "-2 4"),
        ("do", [5, 1, 1], "5 0"),
        ("do", [120, 127, 5], "-126 2"),
        ("do", [0, -128, -128], "0 2"),
        ("up", [0, 4, 2], "4 2"),
        ("down", [200, 100, 60], "80 2"),
        ("down", [3, 9, 1], "2 1"),
        ("down", [5, 0, 3], "-1 2"),
    ];
    for (name, arguments, expected) in cases {
        assert_eq!(
            run(&counting(name), &arguments),
            expected,
            "{name} {arguments:?}"
        );
    }
    for (name, step) in [("do", 0), ("up", -1), ("down", 0)] {
        assert_has(
            &run(&counting(name), &[1, 2, step]),
            "does not move towards the bound",
        );
    }
    assert_has(
        &run(&counting("do"), &[1, 2, 300]),
        "is not a value of type",
    );
}

#[test]
fn exits_unwind_to_their_targets() {
    // The inner loop counts up to `%limit`, and then takes the exit.
    let program = |exit: &str| {
        format!(
            "func.func @f(%limit: !int) -> (!int, !int) {{
               %one = own.const 1 : i8 -> !int
               %three = own.const 3 : i8 -> !int
               %r:2 = own.do %i = %one, %three, %one iter_args(%sum = %one) -> (!int) : !int {{
                 %inner = own.loop iter_args(%n = %sum) -> (!int) {{
                   %m = own.binary \"add\" %n, %one : !int
                   %done = own.compare \"sge\" %m, %limit : !int -> !bool
                   own.scope {{ own.if %done : !bool {{ {exit} }} }}
                   own.next %m : !int
                 }}
                 %twice = own.binary \"add\" %inner, %inner : !int
                 own.next %twice : !int
               }}
               return %r#0, %r#1 : !int, !int
             }}"
        )
    };
    assert_eq!(run(&program("own.leave 0 %m : !int"), &[5]), "4 46");
    assert_eq!(run(&program("own.leave 1 %m : !int"), &[5]), "1 5");
    assert_eq!(run(&program("own.continue 1 %m : !int"), &[5]), "4 7");
    assert_eq!(
        run(&program("own.leave 2 %m, %n : !int, !int"), &[5]),
        "5 4"
    );
}

#[test]
fn an_exit_releases_the_stack_on_its_way() {
    let text = "func.func @f(%yes: !bool) -> !int {
      %zero = own.const 0 : i8 -> !int
      %outer = own.local 1 : !ints
      %escaped = own.loop iter_args(%a = %outer) -> (!ints) {
        own.scope {
          %inner = own.local 1 : !ints
          own.if %yes : !bool { own.leave 0 %inner : !ints }
        }
        own.next %a : !ints
      }
      %x = own.load %escaped, %zero : (!ints, !int) -> !int
      return %x : !int
    }";
    assert_has(&run(text, &[1]), "this memory has been freed");
}

#[test]
fn an_execute_that_misses_its_exit_is_told_so() {
    let text = "func.func @f(%a: !int, %yes: !bool) {
      own.careless %i = %a, %a, %a : !int { own.if %yes : !bool { own.leave 0 } }
      return
    }";
    assert_has(&run(text, &[1, 1]), "run its regions with `frame.iterate`");
}

#[test]
fn a_type_that_says_nothing_is_told_what_to_say() {
    let advice = "give !own.mute an `IntegerTypeInterface`, a `ReferenceTypeInterface` or a `ValueTypeInterface`";
    let local = "func.func @f() { %a = own.local 1 : !own.array<!own.mute>  return }";
    assert_has(&run(local, &[]), advice);
    let argument = "func.func @f(%x: !own.mute) { return }";
    assert_has(&compare_texts(argument, argument).skipped[0].reason, advice);
}

#[test]
fn own_values_are_made_up_and_compared() {
    let choosing = |operands| {
        format!(
            "func.func @f(%c: !bool, %x: !felt) -> !felt {{
               %y = own.square %x : !felt
               %z = own.select %c, {operands} : !bool, !felt
               return %z : !felt
             }}"
        )
    };
    let same = compare_texts(&choosing("%x, %y"), &choosing("%x, %y"));
    assert!(same.difference.is_none() && same.checked[0].1 > 100);
    let difference = compare_texts(&choosing("%x, %y"), &choosing("%y, %y")).difference;
    assert_eq!(difference.unwrap().what, "the result was 2, and now is 4");
}

#[test]
fn own_arrays_overlap() {
    for element in ["!int", "!felt"] {
        let array = format!("!own.array<{element}>");
        let load = format!("%y = own.load %a, %i : ({array}, !int) -> {element}");
        let store = format!("own.store %b, %i, %x : {array}, !int, {element}");
        let function = |first: &str, second: &str| {
            format!(
                "func.func @f(%a: {array}, %b: {array}, %i: !int, %x: {element}) -> {element} {{
                   {first} {second} return %y : {element}
                 }}"
            )
        };
        let before = function(&load, &store);
        assert!(compare_texts(&before, &before).difference.is_none());
        let difference = compare_texts(&before, &function(&store, &load)).difference;
        assert_has(&difference.unwrap().input[1], "at the same address as #0");
    }
}

#[test]
fn a_constant_of_another_width_is_explained() {
    let text = "func.func @f() -> !own.int<8> {
      %wide = own.const 300 : i32 -> !own.int<8>
      return %wide : !own.int<8>
    }";
    let run = hir_testing::run(&crate::own_dialect::context(), &["--run=f"], text);
    assert_has(
        &run.errors,
        "gives !own.int<8>, so it needs a value of type i8",
    );
}

#[test]
fn a_while_loop_that_counts_in_an_own_type_stays_one() {
    let context = hir_testing::context(&[crate::own_dialect::register]);
    let text = r#"func.func @f(%n: !int) -> !int {
      %one = own.const 1 : i8 -> !int
      %r = scf.while (%i = %one) : (!int) -> !int {
        %more = own.compare "slt" %i, %n : !int -> i1
        scf.condition(%more) %i : !int
      } do {
      ^bb0(%i: !int):
        %next = own.binary "add" %i, %one : !int
        scf.yield %next : !int
      }
      return %r : !int
    }"#;
    let remarks = hir_testing::remarks(&context, "scf-while-to-for", &with_aliases(text));
    assert_has(&remarks, "a type that 'scf.for' does not take");
}
