//! Guesses trip counts, where the program does not fix them.

use hashbrown::HashMap;
use hir_analysis::nest::{Loop, LoopKind, Sum, Symbol};

/// The guess for a parameter. Nests are worth reordering when they are large, and a size that is no
/// multiple of anything leaves partial tiles to think about.
const USUAL_SIZE: i64 = 503;
/// The least that a loop of the source is taken to run, if its bounds depend on a parameter. Two
/// parameters get the same guess, so their difference would be too small.
const FEWEST_USUAL_TRIPS: i64 = 100;

/// A guess at the value of each symbol, in the middle of the loops that have been entered.
#[derive(Clone, Default)]
pub(super) struct Estimates {
    /// The counters that have been entered, each with whether its range depends on a parameter.
    counters: HashMap<Symbol, Guess>,
}

#[derive(Clone, Copy)]
struct Guess {
    value: i64,
    depends_on_parameter: bool,
}

impl Estimates {
    fn guess(&self, symbol: Symbol) -> Guess {
        self.counters.get(&symbol).copied().unwrap_or(Guess {
            value: USUAL_SIZE,
            depends_on_parameter: true,
        })
    }

    pub(super) fn of(&self, sum: &Sum) -> i64 {
        sum.terms()
            .iter()
            .fold(sum.constant(), |total, &(symbol, factor)| {
                total.saturating_add(self.guess(symbol).value.saturating_mul(factor))
            })
    }

    /// Enters `looping`, and returns how often it is likely to run.
    pub(super) fn enter(&mut self, looping: &Loop) -> f64 {
        let counter = looping.counter;
        let limit = |bound: &Sum| {
            self.of(&bound.without(counter))
                .div_euclid(bound.factor(counter).abs())
        };
        let first = looping
            .lower_bounds()
            .map(|bound| limit(bound).saturating_neg())
            .max()
            .unwrap_or(0);
        let last = looping.upper_bounds().map(limit).min().unwrap_or(0);
        let mut symbols = looping.constraints.iter().flat_map(Sum::terms);
        let depends_on_parameter = symbols
            .any(|&(symbol, _)| symbol != counter && self.guess(symbol).depends_on_parameter);

        let mut trips = last.saturating_sub(first).saturating_add(1).max(1);
        if looping.kind == LoopKind::Plain && depends_on_parameter {
            trips = trips.max(FEWEST_USUAL_TRIPS);
        }
        let value = first.saturating_add((trips - 1) / 2);
        self.counters.insert(
            counter,
            Guess {
                value,
                depends_on_parameter,
            },
        );
        trips as f64
    }
}
