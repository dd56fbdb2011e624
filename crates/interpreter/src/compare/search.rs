//! Chooses the inputs on which a function is compared, and shrinks one that shows a difference.
//!
//! Each input first gets little fuel, since many make a loop run for very long. Those that ran out get more only while
//! some block has never run in an input that counted.

use std::ops::ControlFlow;

use fastrand::Rng;
use hashbrown::HashSet;
use hir_core::{ArenaId, Block, HandleSet};

use super::Effort;
use super::case::Case;
use super::subject::Subject;
use super::trial::{Fault, Trial, Verdict};
use crate::{Halt, HaltKind};

const QUICK_FUEL: u64 = 20_000;
/// The fuel for each later round, and how many of the inputs that ran out are tried with it.
const PATIENT_ROUNDS: [(u64, usize); 3] = [(400_000, 6), (8_000_000, 3), (200_000_000, 1)];
/// The fuel that a round may take, for each trial that was asked for.
const FUEL_PER_TRIAL: u64 = 40_000;
/// A round stops after this many inputs in a row that run out of fuel.
const MOST_SLOW_IN_A_ROW: usize = 32;
/// How often one input is repaired. The first that works is worth more tries than the rest.
const MOST_REPAIRS: usize = 3;
const MOST_FIRST_REPAIRS: usize = 24;
/// Without slots, inputs differ only in the width of `index` and in what external functions do.
const TRIALS_WITHOUT_SLOTS: usize = 6;
const SHRINKING_STEPS: usize = 400;

pub(super) enum Finding {
    Same {
        inputs: usize,
        exercised: HandleSet<ArenaId>,
    },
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
    /// Inputs that counted, and that reached a new block or ran longer than those before.
    promising: Vec<Case>,
    longest: u64,
    slow: Vec<Slow>,
    slow_in_a_row: usize,
    /// The blocks of the first version that have run on inputs that counted.
    covered: HashSet<(ArenaId, Block)>,
    exercised: HandleSet<ArenaId>,
    counted: usize,
    spent: u64,
    /// Why the last input that did not count did not.
    obstacle: String,
}

pub(super) fn search(subject: &Subject<'_, '_>, effort: Effort) -> Finding {
    let mut search = Search {
        subject,
        trial: Trial::new(subject, effort.runs_unknown_ops),
        effort,
        random: Rng::with_seed(0),
        promising: Vec::new(),
        longest: 0,
        slow: Vec::new(),
        slow_in_a_row: 0,
        covered: HashSet::new(),
        exercised: HandleSet::default(),
        counted: 0,
        spent: 0,
        obstacle: "none was asked for".into(),
    };
    match search.all_rounds() {
        ControlFlow::Break(counterexample) => search.report(counterexample),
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
        if !self.effort.is_patient {
            return ControlFlow::Continue(());
        }
        for (position, (fuel, tries)) in PATIENT_ROUNDS.into_iter().enumerate() {
            // The more fuel a round takes, the better its reason must be.
            let has_unreached_blocks = self.covered.len() < self.subject.block_count;
            let is_worth_it = |slow: &Slow| match position {
                0 => has_unreached_blocks,
                1 => slow
                    .blocks
                    .iter()
                    .any(|block| !self.covered.contains(block)),
                _ => self.counted == 0,
            };
            let mut slow = std::mem::take(&mut self.slow);
            slow.retain(is_worth_it);
            slow.sort_by_key(|slow| slow.case.integers().map(i64::unsigned_abs).max());
            let counted = self.counted;
            for Slow { case, .. } in slow.into_iter().take(tries) {
                self.attempt(case, fuel)?;
            }
            if self.counted > counted {
                self.round(fuel)?;
            }
        }
        ControlFlow::Continue(())
    }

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
        let first = usize::from(fuel > QUICK_FUEL);
        for number in first..trials {
            let widths = &self.subject.index_bits;
            let index_bits = widths[number % widths.len()];
            // A later round has few inputs, so it keeps to the kind that is known to work.
            let is_varied = self.random.u8(..8) < if fuel > QUICK_FUEL { 7 } else { 3 };
            let recent = self.promising.len().saturating_sub(8)..self.promising.len();
            let case = match self.random.choice(recent) {
                Some(model) if is_varied => {
                    self.subject
                        .vary(&self.promising[model], index_bits, &mut self.random)
                }
                _ => self.subject.generate(index_bits, &mut self.random),
            };
            self.attempt(case, fuel)?;
            if self.spent > budget || self.slow_in_a_row >= MOST_SLOW_IN_A_ROW {
                break;
            }
        }
        ControlFlow::Continue(())
    }

    /// Tries one input, and repairs it for as long as its memrefs do not fit.
    fn attempt(&mut self, mut case: Case, fuel: u64) -> ControlFlow<Counterexample> {
        let is_first = self.counted == 0 || fuel > QUICK_FUEL;
        for repairs in 0..=if is_first {
            MOST_FIRST_REPAIRS
        } else {
            MOST_REPAIRS
        } {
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
                    self.count(case, judgement.blocks, judgement.cost);
                    break;
                }
            };
            self.obstacle = halt.to_string();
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
            } else if repairs >= MOST_REPAIRS - 1 {
                self.subject.level_sizes(&mut case);
            }
        }
        ControlFlow::Continue(())
    }

    fn count(&mut self, case: Case, blocks: Vec<(ArenaId, Block)>, cost: u64) {
        let covered = self.covered.len();
        self.covered.extend(blocks);
        if self.covered.len() > covered || cost > self.longest {
            self.promising.push(case);
        }
        self.longest = self.longest.max(cost);
        self.slow_in_a_row = 0;
        self.counted += 1;
    }

    fn fault(&self, case: &Case, fuel: u64) -> Option<Fault> {
        if let Verdict::Different(fault) = self.trial.judge(case, fuel).verdict {
            Some(fault)
        } else {
            None
        }
    }

    /// Simplifies one input at a time, for as long as the difference stays.
    fn shrink(&mut self, Counterexample { mut case, fuel }: Counterexample) -> Case {
        let budget = self
            .spent
            .saturating_add(FUEL_PER_TRIAL * SHRINKING_STEPS as u64);
        let mut steps = 0;
        let mut position = 0;
        while position < case.inputs.len() && steps < SHRINKING_STEPS && self.spent < budget {
            let candidates = case.inputs[position].simpler(self.subject.slots[position].ty);
            let smaller = candidates.into_iter().find_map(|simpler| {
                let mut candidate = case.clone();
                candidate.inputs[position] = simpler;
                let judgement = self.trial.judge(&candidate, fuel);
                steps += 1;
                self.spent += judgement.cost;
                matches!(judgement.verdict, Verdict::Different(_)).then_some(candidate)
            });
            position = if smaller.is_some() { 0 } else { position + 1 };
            case = smaller.unwrap_or(case);
        }
        let widest = Case {
            index_bits: self.subject.index_bits[0],
            ..case.clone()
        };
        if self.fault(&widest, fuel).is_some() {
            widest
        } else {
            case
        }
    }

    fn report(&mut self, counterexample: Counterexample) -> Finding {
        let fuel = counterexample.fuel;
        let first_fault = self.fault(&counterexample.case, fuel);
        let case = self.shrink(counterexample);
        self.trial.describes = true;
        let fault = self
            .fault(&case, fuel)
            .or(first_fault)
            .expect("the same input gives the same verdict");
        Finding::Different {
            what: fault.what,
            input: self.trial.describe(&case),
            halt: fault.halt,
        }
    }
}
