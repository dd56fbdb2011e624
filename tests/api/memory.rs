//! The passes on memory and across calls, with early exits and on large inputs.

use std::fmt::Write;

use hir_core::Context;

use crate::{assert_has, succeed};

/// Returns what `pass` makes of `text`, which may have exits, after running both versions.
fn with_exits(pass: &str, text: &str) -> String {
    let context = Context::new(&[
        hir_func::register,
        hir_arith::register,
        hir_memref::register,
        hir_transforms::register,
        crate::own_dialect::register,
    ]);
    hir_testing::output(&context, pass, &crate::own_dialect::with_aliases(text))
}

#[test]
fn exits_pass_on_the_values_of_cells() {
    for exit in ["leave 0", "continue 0", "leave 1", "continue 1"] {
        let text = format!(
            r#"func.func @f(%n: !int, %limit: !int, %c: !bool, %d: !bool) -> i32 {{
              %one = own.const 1 : i8 -> !int
              %three = own.const 3 : i8 -> !int
              %step = arith.constant 3 : i32
              %cell = memref.alloca() : memref<i32>
              memref.store %step, %cell[] : memref<i32>
              %outer = own.do %i = %one, %three, %one : !int {{
                %inner = own.do %j = %one, %three, %one : !int {{
                  %old = memref.load %cell[] : memref<i32>
                  %sum = arith.addi %old, %step : i32
                  own.if %c : !bool {{
                    memref.store %sum, %cell[] : memref<i32>
                    own.if %d : !bool {{
                      own.{exit}
                    }}
                  }}
                  %product = arith.muli %sum, %step : i32
                  memref.store %product, %cell[] : memref<i32>
                }}
                %seen = memref.load %cell[] : memref<i32>
                %square = arith.muli %seen, %seen : i32
                memref.store %square, %cell[] : memref<i32>
              }}
              %last = memref.load %cell[] : memref<i32>
              return %last : i32
            }}"#
        );
        assert!(!with_exits("mem2reg", &text).contains("memref."), "{exit}");
        let kept = with_exits("dead-store-elimination", &text);
        assert_eq!(kept.matches("memref.store").count(), 4, "{exit}");
    }
}

#[test]
fn an_early_return_counts_as_a_return() {
    let text = "func.func private @pick(%c: !bool, %x: i32) -> (i32, i32, i32) {
          %one = arith.constant 1 : i32
          %two = arith.constant 2 : i32
          own.if %c : !bool {
            own.leave 0 %x, %one, %two : i32, i32, i32
          }
          return %x, %one, %one : i32, i32, i32
        }
        func.func @f(%c: !bool, %x: i32) -> (i32, i32) {
          %r:3 = func.call @pick(%c, %x) : (!bool, i32) -> (i32, i32, i32)
          return %r#1, %r#2 : i32, i32
        }";
    assert_has(&with_exits("sccp", text), ", %r#2 : i32, i32");
    assert_has(
        &with_exits("remove-dead-values", text),
        "@pick(%c: !own.int<1>) -> (i32, i32)",
    );
}

#[test]
fn each_of_many_variables_gets_just_its_own_argument() {
    const COUNT: usize = 3000;
    let mut text = String::from("func.func @f(%c: i1, %x: i32, %y: i32, %out: memref<i32>) {\n");
    for at in 0..COUNT {
        _ = writeln!(
            text,
            "%v{at} = memref.alloca() : memref<i32>
             memref.store %x, %v{at}[] : memref<i32>
             cf.cond_br %c, ^write{at}, ^join{at}
             ^write{at}: memref.store %y, %v{at}[] : memref<i32>
             cf.br ^join{at}
             ^join{at}:"
        );
    }
    for at in 0..COUNT {
        _ = writeln!(
            text,
            "%l{at} = memref.load %v{at}[] : memref<i32>
             memref.store %l{at}, %out[] : memref<i32>"
        );
    }
    let output = succeed(&["--mem2reg"], text + "return\n}");
    assert!(!output.contains("memref.load"));
    assert_eq!(output.matches(": i32):").count(), COUNT);
}

#[test]
fn facts_pass_along_a_long_chain_of_calls() {
    const COUNT: usize = 3000;
    let mut text = String::from(
        "func.func @main(%x: i32) -> i32 {
           %k = arith.constant 7 : i32
           %r:2 = call @f0(%k, %x) : (i32, i32) -> (i32, i32)
           return %r#0 : i32
         }\n",
    );
    for at in 0..COUNT {
        _ = writeln!(
            text,
            "func.func private @f{at}(%k: i32, %x: i32) -> (i32, i32) {{
               %r:2 = call @f{}(%k, %x) : (i32, i32) -> (i32, i32)
               return %r#0, %r#1 : i32, i32
             }}",
            at + 1
        );
    }
    _ = writeln!(
        text,
        "func.func private @f{COUNT}(%k: i32, %x: i32) -> (i32, i32) {{ return %k, %x : i32, i32 }}"
    );
    assert!(!succeed(&["--remove-dead-values"], &text).contains("i32, i32"));
    let output = succeed(&["--sccp", "--remove-dead-values", "--symbol-dce"], &text);
    assert_eq!(output.matches("func.func").count(), 1);
}
