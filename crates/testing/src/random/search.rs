//! Tries pipelines on random programs, and shrinks the first program on which one goes wrong.

use std::fmt;
use std::ops::Range;

use hir_core::Context;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use super::checks::try_pipeline;
use super::{
    random_cleanup_program, random_counter_program, random_nest_program, random_program,
    random_tensor_program, random_variable_program, reduce, tensors,
};

/// The longest pipeline that [`check_random`] tries.
const MOST_PASSES: usize = 4;
/// How many bytes a program is generated from.
const CHOICE_COUNT: Range<usize> = 20..400;

/// A function that makes a program of some bytes.
type Programs = fn(&Context, &[u8]) -> String;

/// A program on which a pipeline goes wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The pipeline that fails.
    pub pipeline: String,
    /// The program, reduced as far as possible.
    pub program: String,
    /// A description of the failure.
    pub problem: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "'{}' goes wrong:\n{}\nThe program is:\n{}",
            self.pipeline, self.problem, self.program
        )
    }
}

/// Runs up to `length` of `pipelines`, in a random order, on each of `cases` programs, and compares
/// the program before and after every pass. Returns the first failure.
///
/// # Panics
///
/// If `pipelines` is empty, if `length` is 0, or if the property test cannot be run at all.
pub fn find_failure(
    context: &Context,
    pipelines: &[&str],
    length: usize,
    cases: u32,
    seed: u64,
) -> Option<Failure> {
    search(context, random_program, pipelines, length, cases, seed)
}

/// Defines functions like [`find_failure`], each for another kind of program.
macro_rules! searches {
    ($($name:ident: $programs:ident,)*) => {$(
        #[doc = concat!("Like [`find_failure`], for the programs of [`", stringify!($programs), "`].")]
        ///
        /// # Panics
        ///
        /// If [`find_failure`] would.
        pub fn $name(
            context: &Context,
            pipelines: &[&str],
            length: usize,
            cases: u32,
            seed: u64,
        ) -> Option<Failure> {
            search(context, $programs, pipelines, length, cases, seed)
        }
    )*};
}

searches! {
    find_cleanup_failure: random_cleanup_program,
    find_counter_failure: random_counter_program,
    find_nest_failure: random_nest_program,
    find_tensor_failure: random_tensor_program,
    find_variable_failure: random_variable_program,
}

fn search(
    context: &Context,
    programs: Programs,
    pipelines: &[&str],
    length: usize,
    cases: u32,
    seed: u64,
) -> Option<Failure> {
    use proptest::{collection::vec, num::u8::ANY, sample::select};
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..Config::default()
    };
    let options: Vec<_> = pipelines.iter().map(|text| text.to_string()).collect();
    let strategy = (vec(select(options), 1..=length), vec(ANY, CHOICE_COUNT));
    let check = |(passes, choices): (Vec<String>, Vec<u8>)| {
        let program = programs(context, &choices);
        try_pipeline(context, &passes.join(","), &program).map_err(TestCaseError::fail)
    };
    let outcome = TestRunner::new(config).run(&strategy, check);
    let (first_problem, (passes, choices)) = match outcome {
        Ok(()) => return None,
        Err(TestError::Fail(problem, case)) => (problem, case),
        Err(TestError::Abort(reason)) => panic!("the random programs could not be run: {reason}"),
    };

    let pipeline = passes.join(",");
    let fails = |program: &str| try_pipeline(context, &pipeline, program).is_err();
    let program = reduce::reduce(context, programs(context, &choices), &fails);
    // A failure that does not recur is still a failure.
    let problem = try_pipeline(context, &pipeline, &program).err();
    Some(Failure {
        problem: problem.unwrap_or_else(|| first_problem.to_string()),
        pipeline,
        program,
    })
}

/// Runs every registered pass, alone and in random pipelines with the others and with `extras`, on
/// `cases` programs. If `context` has the dialects for tensors, it tries as many programs on those.
///
/// # Panics
///
/// With a small program, if a pass fails, changes what the program does, or leaves IR that does not
/// verify, does not read back, or can no longer be lowered to branches.
#[track_caller]
pub fn check_random(context: &Context, extras: &[&str], cases: u32, seed: u64) {
    let all: Vec<_> = hir_pass::passes(context)
        .iter()
        .map(|info| info.name)
        .chain(extras.iter().copied())
        .collect();
    if let Some(failure) = find_failure(context, &all, MOST_PASSES, cases, seed) {
        panic!("{failure}");
    }
    if tensors::has_dialects(context)
        && let Some(failure) = find_tensor_failure(context, &all, MOST_PASSES, cases, seed)
    {
        panic!("{failure}");
    }
}
