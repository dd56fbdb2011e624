//! Inputs with many of one thing, which take paths that small inputs do not. Work is counted in
//! edits, and never in time.

use hir_core::{Builder, Ir, Mapping, Op, Value};
use hir_pass::{PassManager, Pipeline};

use crate::{CONTEXT, assert_has, last_function, parse, succeed};

pub(super) fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

/// Returns the output of `pipeline`, which is run against its input.
pub(super) fn checked(pipeline: &str, text: &str) -> String {
    hir_testing::output(&CONTEXT, pipeline, text)
}

/// Checks that `pipeline` edits the last function about twice as often when `count` doubles.
#[track_caller]
pub(super) fn assert_edits_grow_in_step(
    pipeline: &str,
    count: usize,
    text: impl Fn(usize) -> String,
) {
    let pipeline = Pipeline::parse(&CONTEXT, pipeline).unwrap();
    let [few, many] = [count, 2 * count].map(|count| {
        let mut module = parse(&text(count));
        let before = last_function(&mut module).revision();
        PassManager::default().run(&pipeline, &mut module).unwrap();
        last_function(&mut module).revision() - before
    });
    assert!(few > 0 && 2 * many < 5 * few, "{few} edits, then {many}");
}

pub(super) fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

#[test]
fn conditionals_that_become_neighbours_one_by_one_merge_at_once() {
    let text = |count: usize| {
        let links = lines(count, |at| {
            let next = at + 1;
            format!(
                "%s{next} = arith.muli %s{at}, %x : i32
                 %r{next} = scf.if %c -> i32 {{ %a = arith.muli %r{at}, %x : i32  scf.yield %a : i32 }}
                   else {{ %b = arith.subi %x, %r{at} : i32  scf.yield %b : i32 }}"
            )
        });
        format!(
            "func.func @f(%c: i1, %x: i32, %s0: i32, %r0: i32) -> (i32, i32, i32) {{
               {links}
               %zero = arith.constant 0 : i32
               %none = arith.muli %s{count}, %zero : i32
               return %none, %r2, %r{count} : i32, i32, i32
             }}"
        )
    };
    let merged = checked("canonicalize", &text(20));
    assert_eq!(merged.matches("scf.if").count(), 1, "{merged}");
    assert_edits_grow_in_step("canonicalize", 100, text);
}

/// Returns a loop in which each of 300 values gets the square of the next, and the last gets `last`.
fn squaring_loop(last: &str) -> String {
    let types = list(300, |_| "i32".into());
    format!(
        "func.func @f(%x: i32) -> i32 {{
           %zero = arith.constant 0 : i32
           %one = arith.constant 1 : i32
           %end = arith.constant 301 : i32
           %r:300 = scf.for %i = %zero to %end step %one iter_args({}) -> ({types}) : i32 {{
             {}
             scf.yield {}, {last} : {types}
           }}
           return %r#0 : i32
         }}",
        list(300, |at| format!("%a{at} = %zero")),
        lines(299, |at| format!(
            "%b{at} = arith.muli %a{0}, %a{0} : i32",
            at + 1
        )),
        list(299, |at| format!("%b{at}")),
    )
}

#[test]
fn a_chain_through_a_wide_loop_is_followed_to_its_end() {
    for pipeline in ["canonicalize", "sccp"] {
        let is_folded = |last| !checked(pipeline, &squaring_loop(last)).contains("return %r#0");
        assert_eq!(["%zero", "%x"].map(is_folded), [true, false]);
    }
}

#[test]
fn an_op_sinks_through_many_conditionals_in_one_move() {
    let text = |count: usize| {
        format!(
            "func.func @f(%c: i1, %s0: i32, %m: memref<i32>) {{
               {} {} memref.store %s{count}, %m[] : memref<i32> {}
               return
             }}",
            lines(count, |at| format!(
                "%s{} = arith.muli %s{at}, %s0 : i32",
                at + 1
            )),
            "scf.if %c {".repeat(count),
            "}".repeat(count)
        )
    };
    let sunk = checked("control-flow-sink", &text(5));
    assert!(sunk.rfind("scf.if") < sunk.find("muli"), "{sunk}");
    assert_edits_grow_in_step("control-flow-sink", 40, text);
}

#[test]
fn a_block_with_many_calls_is_not_moved_for_each() {
    let text = |count: usize| {
        let calls = lines(count, |at| {
            format!(
                "%s{} = func.call @step(%s{at}, %x) : (i32, i32) -> i32",
                at + 1
            )
        });
        format!(
            "func.func private @step(%s: i32, %x: i32) -> i32 {{
               %less = arith.cmpi slt, %s, %x : i32
               cf.cond_br %less, ^grow, ^shrink
               ^grow: %sum = arith.addi %s, %x : i32  return %sum : i32
               ^shrink: %product = arith.muli %s, %x : i32  return %product : i32
             }}
             func.func @f(%x: i32, %c: i1) -> i32 {{
               %first = func.call @step(%x, %x) : (i32, i32) -> i32
               {}
               cf.br ^again(%first, %c : i32, i1)
               ^again(%s0: i32, %repeats: i1):
               {calls}
               %false = arith.constant false
               cf.cond_br %repeats, ^again(%s{count}, %false : i32, i1), ^end
               ^end: return %s{count} : i32
             }}",
            lines(80, |at| format!("%unused{at} = arith.muli %x, %x : i32"))
        )
    };
    assert!(!checked("inline", &text(100)).contains("call"));
    assert_edits_grow_in_step("inline", 400, text);
}

#[test]
fn a_write_is_found_at_the_end_of_a_long_rotation() {
    let loads_left = |count: usize| {
        let types = list(count, |_| "memref<i32>".into());
        let text = format!(
            "func.func private @turn({}) {{
               %one = arith.constant 1 : i32
               memref.store %one, %a0[] : memref<i32>
               call @turn({}) : ({types}) -> ()
               return
             }}
             func.func @f(%other: memref<i32>) -> (i32, i32) {{
               %last = memref.alloca() : memref<i32>
               %before = memref.load %last[] : memref<i32>
               call @turn({}, %last) : ({types}) -> ()
               %after = memref.load %last[] : memref<i32>
               return %before, %after : i32, i32
             }}",
            list(count, |at| format!("%a{at}: memref<i32>")),
            list(count, |at| format!("%a{}", (at + 1) % count)),
            list(count - 1, |_| "%other".into()),
        );
        succeed(&["--cse"], text).matches("memref.load").count()
    };
    assert_eq!([3, 100].map(loads_left), [2, 2]);
}

#[test]
fn the_functions_of_a_cycle_share_their_effects_on_globals() {
    let link = |at: usize| {
        let write = match at {
            20 => {
                "%g = memref.get_global @written : memref<i32>  memref.store %x, %g[] : memref<i32>"
            }
            _ => "",
        };
        let next = (at + 1) % 40;
        format!("func.func @f{at}(%x: i32) {{ {write}  call @f{next}(%x) : (i32) -> ()  return }}")
    };
    let loads_left = |global: &str| {
        let text = format!(
            "memref.global @written : memref<i32>
             memref.global @spared : memref<i32>
             {}
             func.func @main() -> i32 {{
               %g = memref.get_global @{global} : memref<i32>
               %before = memref.load %g[] : memref<i32>
               call @f21(%before) : (i32) -> ()
               %after = memref.load %g[] : memref<i32>
               return %after : i32
             }}",
            lines(40, link)
        );
        succeed(&["--cse"], text).matches("memref.load").count()
    };
    assert_eq!(["written", "spared"].map(loads_left), [2, 1]);
}

#[test]
fn the_effects_of_many_functions_are_found_on_threads() {
    let pair = |at: usize| {
        let access = match at % 3 {
            0 => "memref.store %x, %m[] : memref<i32>",
            _ => "",
        };
        format!(
            "func.func private @g{at}(%x: i32, %m: memref<i32>) {{ {access}  return }}
             func.func @f{at}(%m: memref<i32>) -> i32 {{
               %before = memref.load %m[] : memref<i32>
               call @g{at}(%before, %m) : (i32, memref<i32>) -> ()
               %after = memref.load %m[] : memref<i32>
               return %after : i32
             }}"
        )
    };
    let printed = succeed(&["--cse"], lines(1200, pair));
    assert_eq!(printed.matches("memref.load").count(), 1200 + 400);
}

#[test]
fn a_tall_nest_gets_few_enough_guards_to_be_read_again() {
    let text = format!(
        "func.func @f(%x: i32, %m: memref<?xi32>) {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           {} {}
           %d = arith.divsi %x, %x : i32
           memref.store %d, %m[%i1099] : memref<?xi32>
           {}
           return
         }}",
        lines(1100, |at| format!(
            "%n{at} = memref.dim %m, %c0 : memref<?xi32>"
        )),
        lines(1100, |at| format!(
            "scf.for %i{at} = %c0 to %n{at} step %c1 {{"
        )),
        "}".repeat(1100)
    );
    let moved = succeed(&["--loop-invariant-code-motion"], text);
    assert_has(&moved, "scf.if");
    succeed(&[], moved);
}

#[test]
fn code_motion_says_which_limit_a_loop_is_past() {
    let tall = format!(
        "func.func @f(%n: index) {{ {} {} return }}",
        lines(65, |at| format!("affine.for %i{at} = 0 to %n {{")),
        "}".repeat(65)
    );
    let remarks = hir_testing::remarks(&CONTEXT, "loop-invariant-code-motion", &tall);
    assert_has(&remarks, "it holds 64 or more levels of loops");

    let wide = "func.func @f(%t: vector<2xi8>) {
      %r:2 = affine.for %i = 0 to 9 iter_args(%a = %t, %b = %t) -> (vector<2xi8>, vector<2xi8>) {
        affine.yield %b, %a : vector<2xi8>, vector<2xi8>
      }
      return
    }";
    let pipeline = "loop-invariant-code-motion{promotion-access-cap=1}";
    let remarks = hir_testing::remarks(&CONTEXT, pipeline, wide);
    assert_has(&remarks, "the loop carries more than 1 tensors");
}

#[test]
fn symbols_are_reached_into_and_out_of_nested_tables() {
    let text = "func.func private @named_inside()
      func.func private @dead()
      module @outer {
        module @inner {
          func.func private @named_outside()
          func.func private @dead()
          func.func @user() attributes {demo.uses = [@named_inside, @a, @b, @c, @d]} { return }
        }
      }
      func.func @user() attributes {demo.uses = @outer::@inner::@named_outside} { return }";
    let printed = succeed(&["--symbol-dce"], text);
    assert_has(&printed, "private @named_inside");
    assert_has(&printed, "private @named_outside");
    assert!(!printed.contains("@dead"), "{printed}");
}

#[test]
fn a_cycle_that_a_switch_enters_at_every_block_is_lifted() {
    let block = |at: usize| {
        format!(
            "^b{at}(%a{at}: i4): %s{at} = arith.addi %a{at}, %x : i4
             cf.cond_br %never, ^b{}(%s{at} : i4), ^end(%s{at} : i4)",
            (at + 1) % 8
        )
    };
    let text = format!(
        "func.func @f(%x: i4, %y: i4) -> i4 {{
           %never = arith.constant false
           cf.switch %x : i4, [default: ^end(%x : i4), {}]
           {}
           ^end(%r: i4): return %r : i4
         }}",
        list(8, |at| format!("{at}: ^b{at}(%y : i4)")),
        lines(8, block)
    );
    assert!(!checked("lift-cf-to-scf", &text).contains("cf.switch"));
}

#[test]
fn variables_stay_in_memory_once_their_merges_outgrow_the_function() {
    let text = |count: usize| {
        format!(
            "func.func @f(%n: index, %x: i32, %m: memref<i32>) {{ {} scf.index_switch %n {} default {{}} {} return }}",
            lines(count, |at| format!(
                "%v{at} = memref.alloca() : memref<i32>"
            )),
            lines(count, |at| format!(
                "case {at} {{ memref.store %x, %v{at}[] : memref<i32>  scf.yield }}"
            )),
            lines(count, |at| {
                format!(
                    "%l{at} = memref.load %v{at}[] : memref<i32>  memref.store %l{at}, %m[] : memref<i32>"
                )
            })
        )
    };
    assert!(!succeed(&["--mem2reg"], text(100)).contains("alloca"));
    let run = hir_testing::run(&CONTEXT, &["--mem2reg", "--remarks=json"], text(600));
    assert_has(&run.errors, "would need too many merges");
    assert!((1..300).contains(&run.output.matches("memref.alloca").count()));
}

#[test]
fn private_functions_of_one_name_in_many_modules_keep_their_own_callers() {
    let modules = lines(3, |at| {
        format!(
            "module @m{at} {{
               func.func private @g(%x: i32) -> i32 {{ %y = arith.muli %x, %x : i32  return %y : i32 }}
               func.func @f() -> i32 {{
                 %k = arith.constant 1{at} : i32
                 %r = func.call @g(%k) : (i32) -> i32
                 return %r : i32
               }}
             }}"
        )
    });
    let folded = succeed(&["--sccp"], &modules);
    for square in [100, 121, 144] {
        assert_has(&folded, &format!("arith.constant {square} : i32"));
    }
    let referenced = format!("module attributes {{test.entry = @m1::@g}} {{ {modules} }}");
    assert!(!succeed(&["--sccp"], referenced).contains("constant 121"));
}

#[test]
fn each_of_many_nested_modules_loses_its_dead_arguments() {
    let text = |innermost: &str| {
        let opened = lines(20, |at| {
            format!(
                "module {{
                   func.func private @g{at}(%x: i32, %unused: f32) -> i32 {{ return %x : i32 }}
                   func.func @f(%x: i32, %y: f32) -> i32 {{
                     %r = func.call @g{at}(%x, %y) : (i32, f32) -> i32
                     return %r : i32
                   }}"
            )
        });
        opened + innermost + &"}".repeat(20)
    };
    let kept = |innermost| {
        let output = succeed(&["--remove-dead-values"], text(innermost));
        output.matches(": (i32, f32) -> i32").count()
    };
    assert_eq!(kept(""), 0);
    assert_eq!(kept("module attributes {test.entry = @g3} {}"), 1);
}

#[test]
fn a_value_with_many_uses_is_seen_to_gain_a_restricted_one() {
    let text = format!(
        "func.func @f(%busy: index, %symbol: index, %x: i32, %m: memref<?xi32>) {{
           %derived = arith.muli %busy, %busy : index
           affine.store %x, %m[symbol(%symbol)] : memref<?xi32>
           {}
           return
         }}",
        lines(300, |_| "memref.store %x, %m[%derived] : memref<?xi32>"
            .into())
    );
    let edits: [fn(&mut Ir, Op, Value); 4] = [
        |ir, store, value| store.set_operand(ir, 2, value),
        |ir, store, value| store.splice_operands(ir, 2..3, &[value]),
        |ir, store, value| store.operand(ir, 2).replace_uses(ir, value),
        |ir, store, value| {
            let mut mapping: Mapping = [(store.operand(ir, 2), value)].into_iter().collect();
            Builder::before(ir, store).clone_op(store, &mut mapping);
        },
    ];
    for edit in edits {
        let mut module = parse(&text);
        let ir = last_function(&mut module);
        let product = ir.root().walk(ir).nth(1).unwrap();
        let busy = product.operand(ir, 0);
        assert!(!busy.has_restricted_use(ir));
        let store = product.next(ir).unwrap();
        let derived = product.result(ir, 0);
        edit(ir, store, derived);
        assert!(busy.has_restricted_use(ir));
    }
}
