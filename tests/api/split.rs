//! Splitting as a library call, on every range of a small type.

mod refusals;

use hir_core::interfaces::{Loop, LoopLike};
use hir_core::number::Int;
use hir_core::{Module, Name, Term};
use hir_interpreter::{Datum, Limits, Machine};
use hir_pass::Pipeline;
use hir_testing::remarks;
use hir_transforms::split::Splittable;

use crate::{CONTEXT, assert_has, last_function, op, parse, succeed, value};

/// A function with a loop `%last`, which returns a hash of the counter's values in order. `{visit}` adds `%i` to that.
fn program(ty: &str, looping: &str, term: &str) -> String {
    let widen = if ty == "index" { "index_cast" } else { "extui" };
    let visit = format!(
        "{term} %wide = arith.{widen} %term : {ty} to i64  %mixed = arith.muli %hash, %prime : i64
         %sum = arith.addi %mixed, %wide : i64  %new = arith.xori %sum, %prime : i64"
    );
    let text = format!(
        "func.func @f(%start: {ty}, %bound: {ty}, %step: {ty} {{llvm.noundef}}, %point: {ty} {{llvm.noundef}}) -> i64 {{
           %prime = arith.constant 1000003 : i64  %true = arith.constant true
           {looping}
           return %result : i64
         }}"
    );
    text.replace("{visit}", &visit).replace("{ty}", ty)
}

const COUNTER: &str = "%term = arith.ori %i, %i : {ty}";
const CARRIED: &str = "iter_args(%hash = %prime) -> (i64)";
const RESULT: &str = "%result = arith.ori %last, %last : i64";

/// Each with whether it looks at `%step`.
fn counted_loops() -> Vec<(String, bool)> {
    let scf = |sign| {
        format!(
            "%last = scf.for {sign} %i = %start to %bound step %step {CARRIED} : {{ty}} {{ {{visit}} scf.yield %new : i64 }} {RESULT}"
        )
    };
    vec![
        (scf(""), true),
        (scf("unsigned"), true),
        (
            format!(
                "%last = toy.countdown %i = %start downto %bound {CARRIED} : {{ty}} {{ {{visit}} toy.next %new : i64 }} {RESULT}"
            ),
            false,
        ),
        (
            format!(
                "%last = toy.repeat %bound {CARRIED} : {{ty}} {{ %i = arith.ori %start, %start : {{ty}} {{visit}} toy.next %new : i64 }} {RESULT}"
            ),
            false,
        ),
    ]
}

/// Tested at the top, at the bottom, and as `toy.until`. The counter's final value is part of the result.
fn conditional_loops(predicate: &str, stride: i64) -> Vec<String> {
    let types = "{ty}, i64";
    let advance = "%next = arith.addi %i, %stride : {ty}";
    let test = |value| format!("%goes_on = arith.cmpi {predicate}, {value}, %bound : {{ty}}");
    let header = format!("scf.while (%i = %start, %hash = %prime) : ({types}) -> ({types})");
    let after = "do { ^bb0(%i: {ty}, %hash: i64):";
    let at_top = format!(
        "{header} {{ {} scf.condition(%goes_on) %i, %hash : {types} }} {after} {{visit}} {advance} scf.yield %next, %new : {types} }}",
        test("%i")
    );
    let at_bottom = |tested| {
        format!(
            "{header} {{ {{visit}} {advance} {} scf.condition(%goes_on) %next, %new : {types} }} {after} scf.yield %i, %hash : {types} }}",
            test(tested)
        )
    };
    let until = format!(
        "toy.until iter_args(%i = %start, %hash = %prime) -> ({types}) {{ {{visit}} {advance} {}
         %is_done = arith.xori %goes_on, %true : i1  toy.done(%is_done) %next, %new : {types} }}",
        test("%next")
    );
    let whole = |looping| {
        format!(
            "%stride = arith.constant {stride} : {{ty}}  %last:2 = {looping}
                 %final = arith.extui %last#0 : {{ty}} to i64  %result = arith.addi %last#1, %final : i64"
        )
    };
    [at_top, at_bottom("%next"), at_bottom("%i"), until]
        .map(whole)
        .into()
}

/// Holds `after` to `before` on every choice of arguments for which that is defined and ends.
#[track_caller]
fn assert_same(before: &Module, after: &Module, width: u32, choices: [&[i64]; 4]) {
    let run = |module, fuel, arguments: [i64; 4]| {
        let mut machine = Machine::new(
            module,
            Limits {
                fuel,
                ..Limits::default()
            },
        );
        let results = machine.call(
            Name::new("f"),
            arguments.map(|number| Datum::from(Int::new(width, number))),
        );
        results
            .map(|results| results[0].to_string())
            .map_err(|halt| halt.to_string())
    };
    let mut compared = 0;
    for (&start, &bound, &step) in choices[0].iter().flat_map(|a| {
        choices[1]
            .iter()
            .flat_map(move |b| choices[2].iter().map(move |c| (a, b, c)))
    }) {
        for arguments in choices[3].iter().map(|&point| [start, bound, step, point]) {
            let Ok(expected) = run(before, 500, arguments) else {
                break;
            };
            assert_eq!(
                run(after, 5000, arguments),
                Ok(expected),
                "for {arguments:?}, of\n{before}\nmade into\n{after}"
            );
            compared += 1;
        }
    }
    assert!(compared > 0, "{before}");
}

#[track_caller]
fn check_cut(text: &str, width: u32, choices: [&[i64]; 4]) {
    let before = parse(text);
    let mut after = parse(text);
    let ir = last_function(&mut after);
    let target = Splittable::new(
        ir,
        ir.root().walk(ir).find_map(|op| op.interface(ir)).unwrap(),
        0,
    )
    .unwrap();
    assert_eq!(
        target
            .split(ir, &[value(ir, "point").into()])
            .unwrap()
            .len(),
        2
    );
    after.verify().unwrap();
    assert_same(&before, &after, width, choices);
}

const I4: &[i64] = &[-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7];

#[test]
fn counted_loops_are_cut_right_for_every_i4() {
    for (looping, has_step) in counted_loops() {
        check_cut(
            &program("i4", &looping, COUNTER),
            4,
            [I4, I4, if has_step { I4 } else { &[1] }, I4],
        );
    }
}

fn check_conditional_loops(predicates: [&str; 2], strides: std::ops::RangeInclusive<i64>) {
    for (predicate, stride) in predicates
        .into_iter()
        .flat_map(|predicate| strides.clone().map(move |stride| (predicate, stride)))
    {
        for looping in conditional_loops(predicate, stride) {
            check_cut(&program("i4", &looping, COUNTER), 4, [I4, I4, &[1], I4]);
        }
    }
}

#[test]
fn signed_ascending_while_loops_are_cut_right_for_every_i4() {
    check_conditional_loops(["slt", "sle"], 1..=7);
}

#[test]
fn unsigned_ascending_while_loops_are_cut_right_for_every_i4() {
    check_conditional_loops(["ult", "ule"], 1..=7);
}

#[test]
fn signed_descending_while_loops_are_cut_right_for_every_i4() {
    check_conditional_loops(["sgt", "sge"], -8..=-1);
}

#[test]
fn unsigned_descending_while_loops_are_cut_right_for_every_i4() {
    check_conditional_loops(["ugt", "uge"], -8..=-1);
}

#[test]
fn loops_over_indices_are_cut_right_near_zero_and_at_the_limits() {
    let indices = &[I4, &[8, i64::MIN, i64::MIN + 1, i64::MAX - 1, i64::MAX]].concat()[..];
    let steps = &[1, 2, 3, 4, 5, 6, 7, 8, i64::MAX][..];
    let add = "{ ^bb0(%a: i64, %b: i64): %both = arith.addi %a, %b : i64  scf.reduce.return %both : i64 }";
    let constant_hash = "%hash = arith.index_cast %i : index to i64 {visit}";
    let parallel = format!(
        "%last = scf.parallel (%i) = (%start) to (%bound) step (%step) init (%prime) -> i64 {{ {constant_hash} scf.reduce(%new : i64) {add} }} {RESULT}"
    );
    let forall = "%cell = memref.alloca() : memref<i64>  memref.store %prime, %cell[] : memref<i64>
                  scf.forall (%i) = (%start) to (%bound) step (%step) {
                    %hash = memref.load %cell[] : memref<i64> {visit} memref.store %new, %cell[] : memref<i64> }
                  %result = memref.load %cell[] : memref<i64>";
    for looping in [&parallel, forall] {
        check_cut(
            &program("index", looping, COUNTER),
            64,
            [indices, indices, steps, indices],
        );
    }
    for step in steps {
        let sequential = format!(
            "%last = affine.for %i = %start to %bound step {step} {CARRIED} {{ {{visit}} affine.yield %new : i64 }} {RESULT}"
        );
        let parallel = format!(
            "%last = affine.parallel (%i) = (symbol(%start)) to (symbol(%bound)) step ({step}) reduce (\"addi\") -> i64 {{
             {constant_hash} affine.yield %new : i64 }} {RESULT}"
        );
        for looping in [sequential, parallel] {
            check_cut(
                &program("index", &looping, COUNTER),
                64,
                [indices, indices, &[1], indices],
            );
        }
    }
}

#[track_caller]
fn check_pass(pipeline: &str, text: &str, choices: [&[i64]; 4]) {
    let before = parse(text);
    let mut after = parse(text);
    Pipeline::parse(&CONTEXT, pipeline)
        .unwrap()
        .run(&mut after)
        .unwrap();
    assert_same(&before, &after, 4, choices);
}

#[test]
fn peeling_and_unrolling_are_right_for_every_i4() {
    for pipeline in [
        "loop-peel{front=2 back=2}",
        "loop-unroll{factor=3}",
        "scf-for-loop-peeling",
    ] {
        for (looping, has_step) in counted_loops() {
            check_pass(
                pipeline,
                &program("i4", &looping, COUNTER),
                [I4, I4, if has_step { I4 } else { &[1] }, &[0]],
            );
        }
    }
}

#[test]
fn the_points_of_every_comparison_are_right_for_every_i4() {
    let sides = [
        "arith.addi %i, %zero",
        "arith.addi %i, %step",
        "arith.subi %step, %i",
    ];
    let loops = [
        counted_loops().swap_remove(1).0,
        counted_loops().swap_remove(2).0,
        conditional_loops("slt", 1).swap_remove(0),
    ];
    for predicate in ["slt", "sle", "ugt", "uge", "eq"] {
        for (side, looping) in sides
            .iter()
            .flat_map(|side| loops.iter().map(move |looping| (side, looping)))
        {
            let term = format!(
                "%zero = arith.constant 0 : i4  %side = {side} : i4  %holds = arith.cmpi {predicate}, %side, %point : i4  %term = arith.select %holds, %i, %start : i4"
            );
            let text = program("i4", looping, &term);
            assert_has(
                &remarks(&CONTEXT, "loop-split", &text),
                "split the loop into",
            );
            check_pass("loop-split", &text, [I4, I4, &[1, 3, -8], I4]);
        }
    }
}

#[test]
fn a_counter_that_is_extended_without_sign_and_truncated_may_be_negative() {
    let term = "%extended = arith.extui %i : i4 to i8  %back = arith.trunci %extended : i8 to i4
        %three = arith.constant 3 : i4  %term = arith.minui %back, %three : i4";
    let all: Vec<_> = (-8..8).collect();
    for (looping, _) in counted_loops() {
        let text = program("i4", &looping, term);
        check_pass("loop-split", &text, [&all, &all, &[1, 3], &[0]]);
    }
}

#[test]
fn a_scaled_index_is_solved_without_a_constant_of_one_width() {
    let terms = ["divsi %i, %four", "divui %i, %four", "muli %i, %four"];
    for (term, predicate) in terms.iter().flat_map(|term| [(term, "sle"), (term, "ult")]) {
        let text = format!(
            "func.func @f(%n: index, %limit: index {{llvm.noundef}}) -> index {{
               %zero = arith.constant 0 : index  %one = arith.constant 1 : index  %four = arith.constant 4 : index
               %r = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> index {{
                 %term = arith.{term} : index  %holds = arith.cmpi {predicate}, %term, %limit : index
                 %picked = arith.select %holds, %i, %four : index  %next = arith.addi %sum, %picked : index
                 scf.yield %next : index
               }}
               return %r : index
             }}"
        );
        assert_has(&remarks(&CONTEXT, "loop-split", &text), "split the loop");
        let folded = hir_testing::output(&CONTEXT, "loop-split,canonicalize", &text);
        let run = crate::compare::compare(&text, &folded);
        assert_eq!(run.status, 0, "{}\n{folded}", run.errors);
    }
}

#[test]
fn each_part_comes_with_a_map_from_the_original() {
    let mut module = parse(&program("index", &counted_loops()[0].0, COUNTER));
    let ir = last_function(&mut module);
    let looping = op(ir, "last").interface::<Loop>(ir).unwrap();
    let term = op(ir, "term");
    let range = [Term::index(2).into(), value(ir, "point").into()];
    let parts = Splittable::new(ir, looping, 0)
        .unwrap()
        .split_ranges(ir, &[range])
        .unwrap();
    assert_eq!(parts.len(), 3);
    assert!(
        parts
            .iter()
            .all(|part| part.mapping.op(term).parent(ir) == Some(*part.looping))
    );
    assert!(parts.windows(2).all(|pair| {
        pair[1]
            .looping
            .init_values(ir)
            .eq(pair[0].looping.loop_results(ir))
    }));
    assert_eq!(
        op(ir, "result").operand(ir, 0),
        parts[2].looping.result(ir, 0)
    );
}

#[test]
fn each_level_of_a_nest_is_cut_until_the_budget_ends() {
    let count_loops = |depth: usize| {
        let opening: String = (0..depth)
            .map(|level| format!("scf.for %i{level} = %a to %b step %b {{"))
            .collect();
        let text = format!(
            "func.func private @g() func.func @f(%a: index, %b: index) {{ {opening} func.call @g() : () -> () {} return }}",
            "}".repeat(depth)
        );
        succeed(
            &["--loop-invariant-code-motion", "--loop-split=points=4,8"],
            text,
        )
        .matches("scf.for")
        .count()
    };
    assert_eq!([1, 2, 3].map(count_loops), [3, 3 + 9, 3 + 9 + 27]);
    assert!((64..300).contains(&count_loops(64)));
}

#[test]
fn a_caller_who_knows_that_the_first_part_runs_saves_its_guard() {
    let text = program("i4", &conditional_loops("slt", 1)[1], COUNTER);
    let [guarded, promised] =
        [|target| target, Splittable::with_first_part_entered].map(|prepare| {
            let mut module = parse(&text);
            let ir = last_function(&mut module);
            let target =
                prepare(Splittable::new(ir, op(ir, "last").interface(ir).unwrap(), 0).unwrap());
            target.split(ir, &[value(ir, "point").into()]).unwrap();
            module
        });
    assert_eq!(
        [&guarded, &promised].map(|module| module.to_string().matches("scf.if").count()),
        [2, 1]
    );
    assert_same(
        &parse(&text),
        &promised,
        4,
        [&[-8, -1, 0], I4, &[1], &[1, 2, 7]],
    );
}
