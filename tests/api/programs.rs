//! Programs that say what they return, and how often some ops may run once they are optimized.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hir_core::{Module, Name};
use hir_interpreter::{Limits, Machine};
use hir_pass::Pipeline;

use crate::{CONTEXT, files, parse};

fn header<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| {
        line.strip_prefix("// ")?
            .strip_prefix(key)?
            .strip_prefix(": ")
    })
}

/// What `@main` returns after `pipeline`, and how often each op ran outside it.
fn run(text: &str, pipeline: &str) -> (String, BTreeMap<String, u64>) {
    let mut module: Module = parse(text);
    let main = Name::new("main");
    Pipeline::parse(&CONTEXT, pipeline)
        .unwrap()
        .run(&mut module)
        .unwrap();
    let mut machine = Machine::new(&module, Limits::default());
    let result = machine
        .call(main, [])
        .map_or_else(|halt| halt.to_string(), |results| results[0].to_string());
    (
        result,
        machine
            .counts(|name| name != main)
            .into_iter()
            .map(|(op, count)| (op.into(), count))
            .collect(),
    )
}

/// Returns the programs with a `@main` whose loops can all be lowered to branches. As in MLIR, a
/// parallel loop on tensors can be only once it is bufferized.
pub(crate) fn programs_that_become_branches() -> Vec<(PathBuf, String)> {
    let mut programs = files("programs", "mlir");
    programs.retain(|(_, text)| header(text, "expect").is_some() && !text.contains("shared_outs"));
    programs
}

#[test]
fn no_pass_falls_into_a_trap() {
    let passes = hir_pass::passes(&CONTEXT)
        .iter()
        .map(|info| info.name.replace("convert-scf", "lower-affine,convert-scf"));
    let switches = [
        "enable-hoist",
        "enable-sink",
        "enable-speculative-hoist",
        "hoist-stores",
        "hoist-calls",
    ];
    let turned_off = switches.map(|option| format!("loop-invariant-code-motion{{{option}=false}}"));
    let others = [
        "",
        "loop-split{points=-3,0,1,5,127,200}",
        "loop-peel{front=2 back=2}",
        "loop-unroll{full}",
    ];
    let pipelines: Vec<_> = passes
        .chain(turned_off)
        .chain(others.map(Into::into))
        .collect();
    for (path, text) in files("programs/traps", "mlir") {
        for pipeline in &pipelines {
            assert_eq!(
                Some(&*run(&text, pipeline).0),
                header(&text, "expect"),
                "{pipeline} on {}",
                path.display()
            );
        }
    }
}

#[test]
fn each_opportunity_is_taken() {
    check_bounds("programs/opportunities");
}

#[test]
fn tiled_and_vectorized_kernels_keep_their_tiles_in_values() {
    check_bounds("programs/stages");
}

/// The endings of the names of the ops that `accesses` stands for in a bound.
const ACCESSES: [&str; 8] = [
    ".load",
    ".store",
    ".transfer_read",
    ".transfer_write",
    "tensor.extract_slice",
    "tensor.insert_slice",
    "tensor.extract",
    "tensor.insert",
];

fn check_bounds(folder: &str) {
    for (path, text) in files(folder, "mlir") {
        let (result, counts) = run(&text, "optimize-loops");
        assert_eq!(
            Some(&*result),
            header(&text, "expect"),
            "{}",
            path.display()
        );
        for (ops, most) in header(&text, "at-most")
            .unwrap()
            .split(' ')
            .filter_map(|bound| bound.split_once('='))
        {
            let is_counted = |name: &str| match ops {
                "accesses" => ACCESSES.iter().any(|ending| name.ends_with(ending)),
                _ => ops.split('+').any(|op| op == name),
            };
            let counted = counts.iter().filter(|(name, _)| is_counted(name));
            let ran: u64 = counted.map(|(_, count)| count).sum();
            assert!(
                ran <= most.parse().unwrap(),
                "{}: {ops} ran {ran} times, and may {most}",
                path.display()
            );
        }
    }
}

#[test]
fn cleaning_twice_changes_nothing() {
    const CLEANING: [&str; 3] = ["--allow-unregistered-dialect", "--canonicalize", "--cse"];
    let mut random = fastrand::Rng::with_seed(5);
    let built_in = hir_testing::context(&[]);
    let choices = std::iter::repeat_with(|| {
        std::iter::repeat_with(|| random.u8(..))
            .take(400)
            .collect::<Vec<_>>()
    });
    let generated = choices
        .take(300)
        .map(|choices| hir_testing::random_program(&built_in, &choices));
    for text in files("programs", "mlir")
        .into_iter()
        .map(|(_, text)| text)
        .chain(generated)
    {
        let once = crate::succeed(&CLEANING, &text);
        assert!(crate::succeed(&CLEANING, &once) == once, "{text}");
    }
}

#[test]
fn a_long_chain_of_calls_is_inlined_whole() {
    let link = |at: usize| {
        format!(
            "func.func private @f{at}(%x: i64) -> i64 {{
               %y = arith.muli %x, %x : i64  %z = call @f{}(%y) : (i64) -> i64  return %z : i64 }}\n",
            at + 1
        )
    };
    let chain = (0..1000)
        .map(link)
        .collect::<String>()
        .replacen("private", "", 1);
    let text = chain + "func.func private @f1000(%x: i64) -> i64 { return %x : i64 }";
    let inlined = hir_testing::output(&CONTEXT, "inline", &text);
    assert_eq!(
        ["func.func", "call", "arith.muli"].map(|op| inlined.matches(op).count()),
        [1, 0, 1000]
    );
}

#[test]
fn branches_are_lifted_back_whole() {
    for (path, text) in programs_that_become_branches() {
        let (result, counts) = run(&text, "lower-affine,convert-scf-to-cf,lift-cf-to-scf");
        assert_eq!(
            Some(&*result),
            header(&text, "expect"),
            "{}",
            path.display()
        );
        assert!(
            !counts.contains_key("cf.br") && !counts.contains_key("cf.cond_br"),
            "{}",
            path.display()
        );
    }
}
