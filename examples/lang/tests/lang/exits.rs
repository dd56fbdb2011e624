//! Passes honour early exits and say why they decline, and the verifier rejects a misplaced exit.

use hir_core::prelude::*;
use hir_lang::dialect::Integer;

use crate::support::{assert_declines, parse, transformed};

/// Returns a function around `body`, which defines `%result`.
fn function(body: &str) -> String {
    format!(
        "func.func @f(%c: !bool {{llvm.noundef}}, %v: !int {{llvm.noundef}}) -> !int {{
            %zero = lang.constant 0 : !int
            %one = lang.constant 1 : !int
            %nine = lang.constant 9 : !int
            {body}
            return %result : !int
        }}"
    )
}

/// Returns a function that gives the last `%state` of a loop of nine iterations around `body`.
fn counted(body: &str) -> String {
    function(&format!(
        "%result = lang.for %i = %zero to %nine step %one iter_args(%state = %zero) -> (!int) {{
            {body}
        }}"
    ))
}

#[test]
fn a_conditional_that_only_breaks_is_not_dead() {
    let text = counted(
        "lang.if %c { lang.break 0 %state : !int } else { lang.yield }
        %sum = lang.add %state, %i : !int
        lang.yield %sum : !int",
    );
    assert!(transformed(&text, "canonicalize").contains("lang.break"));
}

#[test]
fn a_continue_in_the_last_iteration_gives_the_results() {
    let text = counted(
        "lang.if %c { lang.continue 0 %nine : !int } else { lang.yield }
        lang.yield %one : !int",
    );
    assert!(transformed(&text, "sccp").contains("return %0"));
}

#[test]
fn a_value_that_a_continue_changes_is_no_flag() {
    let text = function(
        "%true = lang.constant 1 : !bool
        %false = lang.constant 0 : !bool
        %last, %result = lang.for %i = %zero to %nine step %one
                iter_args(%first = %true, %sum = %v) -> (!bool, !int) {
            %next = lang.if %first -> !int {
                %more = lang.add %sum, %nine : !int
                lang.yield %more : !int
            } else {
                lang.yield %sum : !int
            }
            lang.if %c { lang.continue 0 %true, %next : !bool, !int } else { lang.yield }
            lang.yield %false, %next : !bool, !int
        }",
    );
    assert_eq!(
        transformed(&text, "loop-split").matches("lang.for").count(),
        1
    );
}

#[test]
fn a_break_keeps_its_operand_while_the_carried_value_is_live() {
    let text = function(
        "%unused, %result = lang.loop iter_args(%i = %zero, %sum = %v) -> (!int, !int) {
            %done = lang.cmp sge, %i, %nine : !int
            lang.if %done {
                %square = lang.mul %i, %i : !int
                lang.break 0 %square, %sum : !int, !int
            } else {
                lang.yield
            }
            %next = lang.add %i, %one : !int
            %more = lang.add %sum, %i : !int
            lang.yield %next, %more : !int, !int
        }",
    );
    assert!(transformed(&text, "canonicalize").contains("lang.break"));
}

#[test]
fn a_loop_is_split_inside_one_that_never_runs() {
    let text = function(
        "%result = lang.for %i = %nine to %nine step %one iter_args(%outer = %v) -> (!int) {
            %down = lang.constant -2 : !int
            %end, %inner = lang.do %j = %nine, %zero, %down iter_args(%sum = %outer) -> (!int) {
                %is_late = lang.cmp sle, %i, %j : !int
                %next = lang.if %is_late -> !int {
                    %more = lang.add %sum, %j : !int
                    lang.yield %more : !int
                } else {
                    lang.yield %sum : !int
                }
                lang.yield %next : !int
            }
            %total = lang.add %inner, %end : !int
            lang.yield %total : !int
        }",
    );
    let split = transformed(&text, "loop-split");
    assert!(!split.contains("lang.if"), "{split}");
}

#[test]
fn no_cell_of_a_loops_own_container_is_promoted() {
    let text = function(
        "%other = lang.new %nine : !ints
        %items = lang.new %nine : !ints
        %result = lang.foreach %item, %i in %items iter_args(%sum = %zero) -> (!int) : !ints {
            lang.store %i, %other[%zero] : !ints
            lang.store %v, %items[%one] : !ints
            %more = lang.add %sum, %item : !int
            lang.yield %more : !int
        }",
    );
    transformed(&text, "loop-invariant-code-motion");
    assert_declines(&text, "loop-invariant-code-motion", "kept this cell");
}

#[test]
fn a_while_loop_with_a_break_is_not_split() {
    let text = function(
        "%result = lang.while iter_args(%i = %zero) -> (!int) {
            %more = lang.cmp slt, %i, %nine : !int
            lang.condition(%more) %i : !int
        } do {
        ^bb0(%j: !int):
            lang.if %c { lang.break 0 %v : !int } else { lang.yield }
            %next = lang.add %j, %one : !int
            lang.yield %next : !int
        } : !int",
    );
    assert_declines(
        &text,
        "loop-peel",
        "a while loop with a `break` or a `continue`",
    );
}

#[test]
fn an_invariant_conditional_with_an_exit_is_not_hoisted() {
    let text = counted(
        "lang.if %c { lang.break 0 %v : !int } else { lang.yield }
        lang.yield %i : !int",
    );
    assert_declines(
        &text,
        "loop-invariant-code-motion",
        "it holds an early exit",
    );
}

#[test]
fn an_exit_from_a_block_that_branches_on_is_not_lowered() {
    let text = function(
        "lang.if %c { lang.return %v : !int } else { lang.yield }
        cf.br ^end(%one : !int)
        ^end(%result: !int):",
    );
    assert_declines(
        &text,
        "lower-early-exits",
        "a block that does not end by returning",
    );
}

#[test]
fn the_verifier_rejects_an_exit_that_cannot_get_to_its_target() {
    let cases = [
        (
            "lang.if %c { lang.break 1 %v : !int } else { lang.yield }",
            "is not inside the op that it would exit",
        ),
        (
            "lang.if %c { lang.break -1 %v : !int } else { lang.yield }",
            "is not inside the op that it would exit",
        ),
        (
            "lang.if %c { lang.continue 0 } else { lang.yield }",
            "but 'lang.for' takes",
        ),
        (
            "lang.if %c { lang.return %c : !bool } else { lang.yield }",
            "but 'func.func' takes",
        ),
        (
            "scf.execute_region { lang.break 0 %v : !int }",
            "cannot exit from 'scf.execute_region'",
        ),
        (
            "lang.loop { lang.break 0 }",
            "cannot end the body of a loop",
        ),
    ];
    for (ops, message) in cases {
        let text = counted(&format!("{ops}\nlang.yield %i : !int"));
        let error = parse(&text).unwrap_err();
        assert!(error.to_string().contains(message), "{ops}: {error}");
    }
}

/// A loop that runs `count` times, allows exits, and carries nothing.
#[op(
    name = "test.repeat",
    traits(RecursiveEffects, AllowsExits, SingleBlock),
    implements(LoopLikeOpInterface),
    format = "$count $body attr-dict"
)]
struct Repeat {
    count: Operand<Integer>,
    body: Region,
}

impl LoopLikeOpInterface for Repeat {
    fn shape(self, ir: &Ir) -> LoopShape {
        LoopShape::repeated(self.body(ir), Self::COUNT)
    }
}

#[op(name = "test.end", traits(Pure, ReturnLike), format = "attr-dict")]
struct End {}

pub(crate) fn register(registry: &mut Registry) {
    register_ops!(registry, Repeat, End);
}

#[test]
fn a_loop_that_cannot_carry_a_flag_is_not_split_at_a_break() {
    let text = function(
        "test.repeat %v {
            lang.if %c { lang.break 0 } else { lang.yield }
            test.end
        }
        %result = lang.add %v, %one : !int",
    );
    assert_declines(&text, "loop-peel", "no place for a flag");
}
