//! Chooses the inputs on which a function is compared, and shrinks one that shows a difference.
//!
//! Each input first gets little fuel, since many make a loop run for very long. Inputs that ran out
//! get more only while some block has never run in an input that counted.

use std::ops::ControlFlow;

use fastrand::Rng;
use hashbrown::HashSet;
use hir_core::{ArenaId, Block, HandleSet};

use super::Effort;
use super::case::Case;
use super::observation::Detail;
use super::run::Divergence;
use super::subject::Subject;
use super::trial::{Trial, Verdict};
use crate::{Halt, HaltKind};

/// The fuel that each input gets in the first round.
const QUICK_FUEL: u64 = 20_000;
/// The later rounds. The more fuel a round takes, the better its reason must be.
const PATIENT_ROUNDS: [PatientRound; 3] = [
    PatientRound {
        fuel: 400_000,
        retries: 6,
        reason: Reason::SomeBlockIsUncovered,
    },
    PatientRound {
        fuel: 8_000_000,
        retries: 3,
        reason: Reason::InputReachesUncoveredBlock,
    },
    PatientRound {
        fuel: 200_000_000,
        retries: 1,
        reason: Reason::NoInputHasCounted,
    },
];
/// The fuel that a round may take, for each trial that was asked for.
const FUEL_PER_TRIAL: u64 = 40_000;
/// A round stops after this many inputs in a row that run out of fuel.
const MOST_SLOW_IN_A_ROW: usize = 32;
/// How often one input is repaired.
const MOST_REPAIRS: usize = 3;
/// How often an input is repaired while none has counted, and in the later rounds. The first input
/// that works is worth more tries than the rest.
const MOST_FIRST_REPAIRS: usize = 24;
/// Without slots, inputs differ only in the width of `index` and in what external functions do.
const TRIALS_WITHOUT_SLOTS: usize = 6;
/// About how many simpler inputs are tried while a counterexample is shrunk.
const SHRINKING_STEPS: usize = 400;
/// How many of the latest promising inputs may be varied.
const RECENT_INPUTS: usize = 8;

/// A round that retries inputs which ran out of fuel.
struct PatientRound {
    fuel: u64,
    /// How many of those inputs are retried.
    retries: usize,
    reason: Reason,
}

/// The condition under which an input is worth retrying with more fuel.
#[derive(Clone, Copy)]
enum Reason {
    SomeBlockIsUncovered,
    InputReachesUncoveredBlock,
    NoInputHasCounted,
}

/// Whether `fuel` is that of one of the [`PATIENT_ROUNDS`].
fn is_later_round(fuel: u64) -> bool {
    fuel > QUICK_FUEL
}

/// The result of comparing one function.
pub(super) enum Finding {
    /// No difference was found on `inputs` inputs, which ran the `exercised` functions.
    Same {
        inputs: usize,
        exercised: HandleSet<ArenaId>,
    },
    /// No input counted, for this reason.
    Unrunnable(String),
    Different {
        what: String,
        input: Vec<String>,
        halt: Option<Halt>,
    },
}

/// An input that shows a difference, with the fuel that it needs.
struct Counterexample {
    case: Case,
    fuel: u64,
}

/// An input that ran out of fuel, with the blocks that it reached.
struct Slow {
    case: Case,
    blocks: Vec<(ArenaId, Block)>,
}

struct Search<'a, 'm> {
    subject: &'a Subject<'a, 'm>,
    trial: Trial<'a, 'm>,
    effort: Effort,
    random: Rng,
    /// Inputs that counted, and that reached a new block or ran longer than all earlier ones.
    promising: Vec<Case>,
    /// The most fuel that an input which counted has taken.
    highest_cost: u64,
    slow: Vec<Slow>,
    slow_in_a_row: usize,
    /// The blocks of the first version that have run on inputs that counted.
    covered: HashSet<(ArenaId, Block)>,
    /// The functions of the second version that have run on inputs that counted.
    exercised: HandleSet<ArenaId>,
    /// How many inputs have counted.
    counted: usize,
    /// The fuel that the first version has taken on all inputs together.
    spent: u64,
    /// Why the last rejected input did not count.
    obstacle: String,
    /// The halt of a `ValueMapping` that is wrong. The inputs that avoid it then prove nothing.
    wrong_mapping: Option<Halt>,
}

/// Searches for an input on which the two versions of `subject` differ.
pub(super) fn search(subject: &Subject<'_, '_>, effort: Effort) -> Finding {
    let mut search = Search {
        subject,
        trial: Trial::new(subject, effort),
        effort,
        random: Rng::with_seed(0),
        promising: Vec::new(),
        highest_cost: 0,
        slow: Vec::new(),
        slow_in_a_row: 0,
        covered: HashSet::new(),
        exercised: HandleSet::default(),
        counted: 0,
        spent: 0,
        obstacle: "none was asked for".into(),
        wrong_mapping: None,
    };
    match search.all_rounds() {
        ControlFlow::Break(counterexample) => search.report(counterexample),
        ControlFlow::Continue(()) if let Some(halt) = &search.wrong_mapping => {
            Finding::Unrunnable(halt.to_string())
        }
        ControlFlow::Continue(()) if search.counted == 0 => Finding::Unrunnable(format!(
            "no input could be used; on the last, {}",
            search.obstacle
        )),
        ControlFlow::Continue(()) => Finding::Same {
            inputs: search.counted,
            exercised: search.exercised,
        },
    }
}

impl Search<'_, '_> {
    fn all_rounds(&mut self) -> ControlFlow<Counterexample> {
        self.round(QUICK_FUEL)?;
        if !self.effort.retries_long_runs {
            return ControlFlow::Continue(());
        }
        for round in PATIENT_ROUNDS {
            let mut slow = std::mem::take(&mut self.slow);
            slow.retain(|slow| self.is_worth_retrying(slow, round.reason));
            slow.sort_by_key(|slow| slow.case.integers().map(i64::unsigned_abs).max());

            let counted_before = self.counted;
            for Slow { case, .. } in slow.into_iter().take(round.retries) {
                self.attempt(case, round.fuel)?;
            }
            if self.counted > counted_before {
                self.round(round.fuel)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn is_worth_retrying(&self, slow: &Slow, reason: Reason) -> bool {
        match reason {
            Reason::SomeBlockIsUncovered => self.covered.len() < self.subject.block_count,
            Reason::InputReachesUncoveredBlock => slow
                .blocks
                .iter()
                .any(|block| !self.covered.contains(block)),
            Reason::NoInputHasCounted => self.counted == 0,
        }
    }

    /// Varies a promising input, or generates a new one.
    fn next_case(&mut self, index_bits: u32, fuel: u64) -> Case {
        // A later round has few inputs, so it keeps to the kind that is known to work.
        let eighths_varied = if is_later_round(fuel) { 7 } else { 3 };
        let is_varied = self.random.u8(..8) < eighths_varied;
        let recent = self.promising.len().saturating_sub(RECENT_INPUTS)..self.promising.len();
        match self.random.choice(recent) {
            Some(model) if is_varied => {
                self.subject
                    .vary(&self.promising[model], index_bits, &mut self.random)
            }
            _ => self.subject.generate(index_bits, &mut self.random),
        }
    }

    /// Tries inputs with `fuel` each, until the round's trials or its budget run out.
    fn round(&mut self, fuel: u64) -> ControlFlow<Counterexample> {
        let trials = if self.subject.slots.is_empty() {
            self.effort.trials.min(TRIALS_WITHOUT_SLOTS)
        } else {
            self.effort.trials
        };
        let budget = self
            .spent
            .saturating_add(FUEL_PER_TRIAL.saturating_mul(self.effort.trials as u64));
        self.slow_in_a_row = 0;
        // A later round follows an input that counted, so it starts with the other width.
        let first = usize::from(is_later_round(fuel));
        for number in first..trials {
            let widths = &self.subject.index_bits;
            let index_bits = widths[number % widths.len()];
            let case = self.next_case(index_bits, fuel);
            self.attempt(case, fuel)?;
            if self.spent > budget || self.slow_in_a_row >= MOST_SLOW_IN_A_ROW {
                break;
            }
        }
        ControlFlow::Continue(())
    }

    /// Tries one input, and repairs it for as long as its memrefs do not fit.
    fn attempt(&mut self, mut case: Case, fuel: u64) -> ControlFlow<Counterexample> {
        let most_repairs = if self.counted == 0 || is_later_round(fuel) {
            MOST_FIRST_REPAIRS
        } else {
            MOST_REPAIRS
        };
        for repairs in 0..=most_repairs {
            let judgement = self.trial.judge(&case, fuel);
            self.spent += judgement.cost;
            let (halt, misfits) = match judgement.verdict {
                Verdict::Different(_) => return ControlFlow::Break(Counterexample { case, fuel }),
                Verdict::Stopped(halt, misfits) => (halt, misfits),
                Verdict::Unstable => {
                    self.obstacle =
                        "it depends on addresses, or on the order of a parallel loop".into();
                    break;
                }
                Verdict::Same(functions) => {
                    self.exercised.extend(functions);
                    self.record_success(case, judgement.blocks, judgement.cost);
                    break;
                }
            };

            self.obstacle = halt.to_string();
            if halt.is_of_mapping() {
                self.wrong_mapping = Some(halt);
                break;
            }
            if halt.kind() == HaltKind::Exhausted {
                self.slow_in_a_row += 1;
                self.slow.push(Slow {
                    case,
                    blocks: judgement.blocks,
                });
                break;
            }

            let mut is_repaired = false;
            for (slot, misfit) in &misfits {
                is_repaired |= self.subject.repair(&mut case, *slot, misfit);
            }
            if !is_repaired {
                break;
            }
            if repairs >= MOST_REPAIRS - 1 {
                self.subject.level_sizes(&mut case);
            }
        }
        ControlFlow::Continue(())
    }

    /// Records an input that counted and showed no difference.
    fn record_success(&mut self, case: Case, blocks: Vec<(ArenaId, Block)>, cost: u64) {
        let covered_before = self.covered.len();
        self.covered.extend(blocks);
        if self.covered.len() > covered_before || cost > self.highest_cost {
            self.promising.push(case);
        }
        self.highest_cost = self.highest_cost.max(cost);
        self.slow_in_a_row = 0;
        self.counted += 1;
    }

    fn divergence(&self, case: &Case, fuel: u64) -> Option<Divergence> {
        if let Verdict::Different(divergence) = self.trial.judge(case, fuel).verdict {
            Some(divergence)
        } else {
            None
        }
    }

    /// Simplifies one slot's input at a time, for as long as the difference remains.
    fn shrink(&mut self, Counterexample { mut case, fuel }: Counterexample) -> Case {
        let budget = self
            .spent
            .saturating_add(FUEL_PER_TRIAL * SHRINKING_STEPS as u64);
        let mut steps = 0;
        let mut next_slot = 0;
        while next_slot < case.inputs.len() && steps < SHRINKING_STEPS && self.spent < budget {
            let slot = next_slot;
            next_slot += 1;
            for simpler in case.inputs[slot].simpler(self.subject.slots[slot].ty) {
                let mut candidate = case.clone();
                candidate.inputs[slot] = simpler;
                let judgement = self.trial.judge(&candidate, fuel);
                steps += 1;
                self.spent += judgement.cost;
                if let Verdict::Different(_) = judgement.verdict {
                    // The earlier slots may now shrink further.
                    case = candidate;
                    next_slot = 0;
                    break;
                }
            }
        }

        let widest = Case {
            index_bits: self.subject.index_bits[0],
            ..case.clone()
        };
        if self.divergence(&widest, fuel).is_some() {
            widest
        } else {
            case
        }
    }

    /// Shrinks a counterexample, and puts it into words.
    fn report(&mut self, counterexample: Counterexample) -> Finding {
        let fuel = counterexample.fuel;
        let first_divergence = self.divergence(&counterexample.case, fuel);
        let case = self.shrink(counterexample);
        self.trial.detail = Detail::Described;
        let divergence = self
            .divergence(&case, fuel)
            .or(first_divergence)
            .expect("the same input gives the same verdict");
        Finding::Different {
            what: divergence.what,
            input: self.trial.describe(&case),
            halt: divergence.halt,
        }
    }
}
