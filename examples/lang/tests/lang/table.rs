//! Every kind of loop gets every transformation, with only `func` and `lang` registered.
//!
//! Each cell of the table is shown three times: by a snapshot, by counting the ops that run, and by
//! the checker.

use hir_core::{Module, Name};
use hir_interpreter::{Limits, Machine, compare};
use hir_pass::Pipeline;

/// A loop over `i`, as text that has `BODY` in place of its work. `main` makes it run 40 or 41 times.
struct Row {
    name: &'static str,
    text: &'static str,
}

const FOR: Row = Row {
    name: "for",
    text: "for i in 0..n { BODY }",
};
const FOREACH: Row = Row {
    name: "foreach",
    text: "foreach element, i in items { BODY sum = sum + element; }",
};
const DO: Row = Row {
    name: "do",
    text: "do i = 1, n, stride { BODY } sum = sum + i;",
};
const DO_DOWNWARDS: Row = Row {
    name: "do_downwards",
    text: "do i = n, 1, -stride { BODY } sum = sum + i;",
};
const BREAK: Row = Row {
    name: "break",
    text: "for i in 0..n { BODY if sum == 777 { continue; } if sum == 999 { break; } sum = sum + 1; }",
};
const RETURN: Row = Row {
    name: "return",
    text: "for i in 0..n { BODY if sum == 999 { return i; } }",
};
const LOOP: Row = Row {
    name: "loop",
    text: "let i = 0; loop { if i >= n { break; } BODY i = i + 1; }",
};

const COUNTED_ROWS: [Row; 6] = [FOR, FOREACH, DO, DO_DOWNWARDS, BREAK, RETURN];

/// Stands among the names of ops for the number of iterations of all loops.
const ITERATIONS: &str = "iterations";

/// Work for a loop, and a pass that makes some of it run less often.
struct Column {
    name: &'static str,
    body: &'static str,
    pass: &'static str,
    /// The ops that must run less often.
    saved_ops: &'static [&'static str],
    /// How many runs of each of those ops must go.
    least_saving: u64,
}

fn program(row: &Row, column: &Column) -> String {
    let looping = row.text.replace("BODY", column.body);
    format!(
        "fn work(items: [int], out: [int], n: int, stride: int, x: int, y: int, flag: bool) -> int {{
            let sum = 0;
            let last = 0;
            let cell = new int[1];
            {looping}
            return sum + last + cell[0];
        }}
        fn main() -> int {{
            let items = new int[41];
            for i in 0..41 {{ items[i] = 3 * i + 1; }}
            let out = new int[1];
            return work(items, out, 40, 1, 17, 5, true) + out[0];
        }}"
    )
}

/// What `main` returns, and how often each of some ops runs in `work`.
struct Measured {
    result: String,
    counts: Vec<u64>,
}

fn measure(module: &Module, ops: &[&str]) -> Measured {
    let mut machine = Machine::new(module, Limits::default());
    let results = machine.call(Name::new("main"), []).unwrap();
    let mut counts = machine.counts(|function| function == Name::new("work"));
    // Each iteration and each conditional ends with one terminator.
    let count = |op| counts.get(op).copied().unwrap_or(0);
    let ends = ["lang.yield", "lang.break", "lang.continue", "lang.return"];
    let iterations = ends.map(count).iter().sum::<u64>() - count("lang.if");
    counts.insert(ITERATIONS.into(), iterations);
    Measured {
        result: results[0].to_string(),
        counts: ops
            .iter()
            .map(|&op| counts.get(op).copied().unwrap_or(0))
            .collect(),
    }
}

/// Checks one cell, and returns the transformed function.
fn check_cell(row: &Row, column: &Column) -> Result<String, String> {
    let context = crate::bare_context();
    let mut before = hir_lang::compile(&context, &program(row, column)).unwrap();
    let run = |passes, module: &mut Module| {
        let pipeline = Pipeline::parse(&context, passes).unwrap();
        pipeline.run(module).unwrap();
    };
    run("canonicalize", &mut before);
    let mut after = before.clone();
    run(column.pass, &mut after);

    let old = measure(&before, column.saved_ops);
    let new = measure(&after, column.saved_ops);
    assert_eq!(old.result, new.result, "{after}");
    let mut counts = old.counts.iter().zip(&new.counts);
    if counts.any(|(old, new)| new + column.least_saving > *old) {
        return Err(format!("{:?} became {:?}", old.counts, new.counts));
    }

    let comparison = compare(&before, &after, 50);
    assert!(comparison.difference.is_none(), "{comparison:?}\n{after}");
    assert_eq!(comparison.checked.len(), 2, "{:?}", comparison.skipped);

    let text = after.to_string();
    Ok(text[..text.find("  func.func @main").unwrap()].to_owned())
}

fn check_column<'a>(column: &Column, rows: impl IntoIterator<Item = &'a Row>) {
    let mut snapshot = String::new();
    let mut failures = Vec::new();
    for row in rows {
        match check_cell(row, column) {
            Ok(text) => snapshot += &format!("// {}\n{text}\n", row.name),
            Err(reason) => failures.push(format!("{}: {reason}", row.name)),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    insta::assert_snapshot!(column.name, snapshot);
}

fn check_every_row(column: &Column) {
    check_column(column, COUNTED_ROWS.iter().chain([&LOOP]));
}

#[test]
fn a_division_and_a_load_are_hoisted() {
    check_every_row(&Column {
        name: "hoist",
        body: "sum = sum + x / y + out[0];",
        pass: "loop-invariant-code-motion",
        saved_ops: &["lang.div", "lang.load"],
        least_saving: 39,
    });
}

#[test]
fn a_cell_is_promoted() {
    check_every_row(&Column {
        name: "promote",
        body: "cell[0] = cell[0] + i;",
        pass: "loop-invariant-code-motion",
        saved_ops: &["lang.load", "lang.store"],
        least_saving: 39,
    });
}

#[test]
fn work_for_after_the_loop_is_sunk() {
    check_every_row(&Column {
        name: "sink",
        body: "sum = sum + i; last = sum * x;",
        pass: "loop-invariant-code-motion",
        saved_ops: &["lang.mul"],
        least_saving: 39,
    });
}

#[test]
fn an_invariant_condition_is_unswitched() {
    check_every_row(&Column {
        name: "unswitch",
        body: "if flag { out[0] = i; } else { sum = sum ^ i; }",
        pass: "loop-unswitch",
        saved_ops: &["lang.if"],
        least_saving: 35,
    });
}

#[test]
fn a_loop_is_versioned_on_an_overlap() {
    check_every_row(&Column {
        name: "version",
        body: "out[0] = out[0] + items[i];",
        pass: "loop-versioning",
        saved_ops: &["lang.store"],
        least_saving: 39,
    });
}

#[test]
fn a_loop_is_split_on_a_condition() {
    check_every_row(&Column {
        name: "split",
        body: "if i < x { out[0] = i; } else { sum = sum ^ i; }",
        pass: "loop-split",
        saved_ops: &["lang.if"],
        least_saving: 30,
    });
}

#[test]
fn iterations_are_peeled() {
    check_every_row(&Column {
        name: "peel",
        body: "sum = sum * 3 + i;",
        pass: "loop-peel",
        saved_ops: &[ITERATIONS],
        least_saving: 1,
    });
}

#[test]
fn a_counted_loop_is_unrolled() {
    let column = Column {
        name: "unroll",
        body: "sum = sum * 3 + i;",
        pass: "loop-unroll{factor=2}",
        saved_ops: &[ITERATIONS],
        least_saving: 15,
    };
    check_column(&column, &COUNTED_ROWS);
}
