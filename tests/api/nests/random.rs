//! Random nests, which are run before and after they are reordered.

mod runner;

use fastrand::Rng;
use hir_analysis::{Aliases, CallEffects};
use hir_core::interfaces::Loop;
use hir_core::{Builder, Ir, Module, Op};
use hir_interpreter::Datum;
use hir_pass::{Pipeline, Snapshot};
use hir_testing::{find_nest_failure, random_nest_program};
use hir_transforms::nest::Reordering;
use rayon::prelude::*;

use self::runner::{Input, Runner};
use crate::random::{cases, seed};
use crate::{CONTEXT, last_function};

/// The op that is put before each source nest that is kept as a fallback. No program has it.
const FALLBACK_MARK: &str = "arith.maxui";

/// A way to reorder nests, whose options are drawn anew for each program.
struct Subject {
    name: &'static str,
    /// Reorders a module, and returns what it did.
    reorder: fn(&mut Module, &mut Rng) -> Result<String, String>,
    /// Of how many programs in a hundred the new nests must run.
    least_percent: u32,
}

const SUBJECTS: [Subject; 9] = [
    Subject {
        name: "distribution",
        reorder: |module, _| run_passes(module, "loop-distribution".into()),
        least_percent: 20,
    },
    Subject {
        name: "fusion",
        reorder: |module, _| run_passes(module, "loop-fusion".into()),
        least_percent: 5,
    },
    Subject {
        name: "interchange",
        reorder: |module, random| run_passes(module, interchange(random)),
        least_percent: 20,
    },
    Subject {
        name: "skewing",
        reorder: |module, random| run_passes(module, skew(random)),
        least_percent: 20,
    },
    Subject {
        name: "tiling",
        reorder: |module, random| run_passes(module, tile(random)),
        least_percent: 20,
    },
    Subject {
        name: "unroll-and-jam",
        reorder: |module, random| run_passes(module, unroll_and_jam(random)),
        least_percent: 20,
    },
    Subject {
        name: "the cost model",
        reorder: |module, random| run_passes(module, by_cost(random)),
        least_percent: 10,
    },
    Subject {
        name: "several passes",
        reorder: |module, random| run_passes(module, sequence(random)),
        least_percent: 20,
    },
    Subject {
        name: "several steps of one plan",
        reorder: follow_plan,
        least_percent: 20,
    },
];

fn pick<T: Copy>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())]
}

fn permutation(random: &mut Rng, count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    random.shuffle(&mut order);
    order
}

fn tile_sizes(random: &mut Rng, count: usize) -> Vec<i64> {
    (0..count).map(|_| random.i64(2..=4)).collect()
}

fn listed(numbers: &[impl ToString]) -> String {
    Vec::from_iter(numbers.iter().map(ToString::to_string)).join(",")
}

fn interchange(random: &mut Rng) -> String {
    match random.u8(..4) {
        0 => format!(
            "loop-interchange{{order={}}}",
            listed(&permutation(random, 3))
        ),
        1 => "loop-interchange{order=1,0}".into(),
        _ => "loop-interchange".into(),
    }
}

fn skew(random: &mut Rng) -> String {
    format!(
        "loop-skew{{factor={}}}",
        pick(random, &[1, 1, 2, 3, -1, -2])
    )
}

fn tile(random: &mut Rng) -> String {
    let count = random.usize(1..=3);
    format!("loop-tile{{sizes={}}}", listed(&tile_sizes(random, count)))
}

fn unroll_and_jam(random: &mut Rng) -> String {
    let depth = pick(random, &["", "", " depth=0"]);
    format!("loop-unroll-and-jam{{factor={}{depth}}}", random.i64(2..=4))
}

fn by_cost(random: &mut Rng) -> String {
    format!(
        "{}{{vector-bytes={} registers={} l1-bytes={}}}",
        pick(
            random,
            &[
                "reorder-nests",
                "reorder-nests",
                "reorder-nests",
                "optimize-nests"
            ]
        ),
        pick(random, &[8, 16, 16, 32]),
        pick(random, &[8, 16, 32]),
        pick(random, &[1024, 32768])
    )
}

fn sequence(random: &mut Rng) -> String {
    let passes: [fn(&mut Rng) -> String; 8] = [
        |_| "loop-distribution".into(),
        |_| "loop-fusion".into(),
        |_| "canonicalize".into(),
        interchange,
        skew,
        tile,
        unroll_and_jam,
        by_cost,
    ];
    let count = random.usize(2..=3);
    Vec::from_iter((0..count).map(|_| pick(random, &passes)(random))).join(",")
}

fn run_passes(module: &mut Module, passes: String) -> Result<String, String> {
    match Pipeline::parse(&CONTEXT, &passes).unwrap().run(module) {
        Ok(()) => Ok(passes),
        Err(error) => Err(format!("{passes}: {error}")),
    }
}

/// Takes one step of `plan`, and describes that step unless it is declined.
fn take_step(plan: &mut Reordering, random: &mut Rng) -> Option<String> {
    let depth = random.usize(..plan.depth().max(1));
    let factor = random.i64(2..=3);
    let order = permutation(random, depth + 1);
    let sizes = tile_sizes(random, depth.min(2) + 1);
    let (outcome, step) = match random.u8(..8) {
        0 => (plan.distribute(), "distribute".into()),
        1 | 2 => (plan.fuse(), "fuse".into()),
        3 => (plan.interchange(&order), format!("interchange {order:?}")),
        4 => (
            plan.skew(depth, factor - 1),
            format!("skew {depth} by {}", factor - 1),
        ),
        5 => (plan.tile(&sizes), format!("tile {sizes:?}")),
        _ => (
            plan.unroll_and_jam(depth, factor),
            format!("jam {depth} by {factor}"),
        ),
    };
    outcome.ok().map(|()| step)
}

/// Reorders the first nest of `module` by several steps, with one test for all of them.
fn follow_plan(module: &mut Module, random: &mut Rng) -> Result<String, String> {
    let calls = Snapshot::default().require::<CallEffects>(module);
    let mut aliases = Aliases::new(Some(&calls));
    let ir = last_function(module);
    let roots = super::plans::roots(ir);
    let all = Reordering::of(ir, &roots, &mut aliases);
    let Ok(mut plan) = all.or_else(|_| Reordering::of(ir, &roots[..1], &mut aliases)) else {
        return Ok("nothing".into());
    };
    let steps: Vec<_> = (0..6)
        .filter_map(|_| take_step(&mut plan, random))
        .collect();
    if !steps.is_empty() {
        _ = plan.apply(ir, &mut aliases);
    }
    let steps = steps.join(", ");
    match module.verify() {
        Ok(()) => Ok(steps),
        Err(error) => Err(format!("{steps}: {error}")),
    }
}

/// Whether `new` may stand for `old`.
fn refines(old: &Datum, new: &Datum) -> bool {
    match (old, new) {
        (Datum::Number(old), Datum::Number(new)) => old == new,
        (old, _) => old.has_poison(),
    }
}

/// Marks each branch that holds a source nest. No other `else` has a loop.
fn mark_fallbacks(ir: &mut Ir) {
    let conditionals: Vec<hir_scf::If> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
    for conditional in conditionals {
        let blocks = conditional.else_region(ir).blocks(ir);
        let mut ops = blocks.flat_map(|block| block.ops(ir));
        let source: Option<Op> = ops.find(|op| op.interface::<Loop>(ir).is_some());
        drop(ops);
        if let Some(source) = source {
            let test = conditional.condition(ir);
            hir_arith::MaxUI::build(&mut Builder::before(ir, source), test, test);
        }
    }
}

fn program(case: u32) -> (String, Rng) {
    let mut random = Rng::with_seed(seed() << 32 | u64::from(case));
    let choices: Vec<u8> = (0..2000).map(|_| random.u8(..)).collect();
    (random_nest_program(&CONTEXT, &choices), random)
}

/// How many programs one subject has changed, and in how many of those each branch has run.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    changed: u32,
    ran_new_nests: u32,
    fell_back: u32,
}

/// Tries each subject on one program. An error describes a difference.
fn check_case(case: u32) -> Result<[Tally; SUBJECTS.len()], String> {
    let (text, mut random) = program(case);
    let mut source = Module::parse(&CONTEXT, &text).map_err(|error| format!("{error}\n{text}"))?;
    let runner = Runner::new(&mut source);
    let [one_width, other_width] = pick(&mut random, &[[32, 64], [64, 32]]);
    let inputs = [
        Input::usual(&mut random, 64),
        Input::usual(&mut random, 32),
        Input::overlapping(&mut random, one_width),
        Input::empty(&mut random, other_width),
        Input::extreme(&mut random, one_width),
    ];
    let expected = inputs.each_ref().map(|input| runner.run(&source, input));
    let printed = source.to_string();
    if let Some(halt) = expected[..2].iter().find_map(|run| run.as_ref().err()) {
        return Err(format!("case {case} is undefined: {halt}\n{printed}"));
    }

    let mut tallies = [Tally::default(); SUBJECTS.len()];
    for (subject, tally) in SUBJECTS.iter().zip(&mut tallies) {
        let fail = |problem: String| format!("case {case}, {problem}\n{printed}");
        let mut module = source.clone();
        let done = (subject.reorder)(&mut module, &mut random).map_err(fail)?;
        if module.to_string() == printed {
            continue;
        }
        tally.changed = 1;
        mark_fallbacks(last_function(&mut module));
        for (position, (input, old)) in inputs.iter().zip(&expected).enumerate() {
            let Ok(old) = old else { continue };
            let fail = |problem: String| fail(format!("{done}: {problem}\non {input:?}"));
            let new = runner.run(&module, input).map_err(fail)?;
            let mut pairs = old.numbers.iter().zip(&new.numbers);
            if let Some(at) = pairs.position(|(old, new)| !refines(old, new)) {
                return Err(fail(format!("number {at} differs")));
            }
            tally.ran_new_nests |= u32::from(position < 2 && !new.has_fallen_back);
            tally.fell_back |= u32::from(new.has_fallen_back);
        }
    }
    Ok(tallies)
}

#[test]
fn reordered_nests_compute_the_same_bits() {
    let outcomes: Vec<_> = (0..cases()).into_par_iter().map(check_case).collect();
    let failures = || outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if let Some(shortest) = failures().min_by_key(|failure| failure.len()) {
        let headlines: Vec<_> = failures().filter_map(|text| text.lines().next()).collect();
        panic!("{}\nThe shortest is {shortest}", headlines.join("\n"));
    }

    let mut too_rare = Vec::new();
    for (position, subject) in SUBJECTS.iter().enumerate() {
        let mut total = Tally::default();
        for tallies in outcomes.iter().flatten() {
            total.changed += tallies[position].changed;
            total.ran_new_nests += tallies[position].ran_new_nests;
            total.fell_back += tallies[position].fell_back;
        }
        println!("{}: of {} programs, {total:?}", subject.name, cases());
        let least = cases() * subject.least_percent / 100;
        if total.ran_new_nests < least || total.fell_back < least / 4 {
            too_rare.push(subject.name);
        }
    }
    assert!(
        too_rare.is_empty(),
        "{too_rare:?} seldom take both branches"
    );
}

#[test]
fn the_checker_finds_no_difference_in_reordered_nests() {
    let pipelines = [
        "loop-distribution",
        "loop-fusion",
        "loop-interchange",
        "loop-skew",
        "loop-tile{sizes=2,3}",
        "loop-unroll-and-jam{factor=2}",
        "optimize-nests{vector-bytes=16}",
    ];
    if let Some(failure) = find_nest_failure(&CONTEXT, &pipelines, 2, cases() / 5, seed()) {
        panic!("{failure}");
    }
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn mlir_opt_reads_and_lowers_reordered_nests() {
    let check = |case| {
        let (text, mut random) = program(case);
        if text.contains("toy.") {
            return;
        }
        let mut outputs = Vec::new();
        for subject in &SUBJECTS {
            let mut module = Module::parse(&CONTEXT, &text).unwrap();
            (subject.reorder)(&mut module, &mut random).unwrap();
            outputs.push(module.to_string());
        }
        let arguments = ["--split-input-file", "--lower-affine", "-o", "/dev/null"];
        if let Err(errors) = crate::mlir::mlir_opt(&arguments, &outputs.join("\n// -----\n")) {
            panic!("case {case}: {errors}\n{text}");
        }
    };
    (0..cases()).into_par_iter().for_each(check);
}
