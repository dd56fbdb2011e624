//! Turns a question about two references into the set of the pairs of iterations that answer it.

use hir_core::SmallVec;

use super::integer_set::{IntegerSet, Row};
use super::{Direction, Occurrence, Scope, Sum, Symbol};

/// Two occurrences, and the order of their iterations that a question is about.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub scope: &'a Scope,
    pub source: &'a Occurrence<'a>,
    pub target: &'a Occurrence<'a>,
    pub order: &'a [(Symbol, Direction)],
}

/// The side of a question at which a sum is evaluated.
#[derive(Clone, Copy)]
enum Side {
    Source,
    Target,
}

/// Gives each unknown of a question its column. A counter that the target owns is another unknown
/// than the source's counter of that name.
#[derive(Default)]
pub(super) struct Columns {
    pub unknowns: SmallVec<[(Symbol, bool); 16]>,
    pub has_overflowed: bool,
}

impl Columns {
    /// Adds `factor * sum` to `row`. `is_own` says which symbols are the target's own.
    fn add(&mut self, row: &mut Row, factor: i64, sum: &Sum, is_own: impl Fn(Symbol) -> bool) {
        self.has_overflowed |= sum.has_overflowed();
        let mut add = |column: usize, term: i64| {
            if row.len() <= column {
                row.resize(column + 1, 0);
            }
            let total = row[column].checked_add(factor * term);
            self.has_overflowed |= total.is_none_or(|total| total == i64::MIN);
            row[column] = total.unwrap_or(0);
        };
        add(0, sum.constant());
        for &(symbol, term) in sum.terms() {
            let unknown = (symbol, is_own(symbol));
            let position = self.unknowns.iter().position(|&other| other == unknown);
            let position = position.unwrap_or_else(|| {
                self.unknowns.push(unknown);
                self.unknowns.len() - 1
            });
            add(position + 1, term);
        }
    }

    pub(super) fn shared_row(&mut self, sum: &Sum) -> Row {
        let mut row = Row::new();
        self.add(&mut row, 1, sum, |_| false);
        row
    }
}

impl Question<'_> {
    fn add(self, columns: &mut Columns, row: &mut Row, factor: i64, sum: &Sum, side: Side) {
        let is_own = |symbol| matches!(side, Side::Target) && self.target.owns(symbol);
        columns.add(row, factor, sum, is_own);
    }

    /// Returns the row of `at_target - at_source`.
    pub(super) fn difference(self, columns: &mut Columns, at_source: &Sum, at_target: &Sum) -> Row {
        let mut row = Row::new();
        self.add(columns, &mut row, 1, at_target, Side::Target);
        self.add(columns, &mut row, -1, at_source, Side::Source);
        row
    }

    /// Returns the pairs of iterations that answer the question.
    pub(super) fn to_set(self, columns: &mut Columns) -> IntegerSet {
        let mut set = IntegerSet::default();
        for constraint in &self.scope.constraints {
            set.inequalities.push(columns.shared_row(constraint));
        }
        for (occurrence, side) in [(self.source, Side::Source), (self.target, Side::Target)] {
            for constraint in occurrence
                .loops
                .iter()
                .flat_map(|looping| &looping.constraints)
            {
                let mut row = Row::new();
                self.add(columns, &mut row, 1, constraint, side);
                set.inequalities.push(row);
            }
        }

        for &(counter, direction) in self.order {
            let counter = Sum::from(counter);
            match direction {
                Direction::Equal => set
                    .equalities
                    .push(self.difference(columns, &counter, &counter)),
                Direction::Less => {
                    let next = counter.clone() + 1;
                    set.inequalities
                        .push(self.difference(columns, &next, &counter));
                }
                Direction::Greater => {
                    let negated = -counter;
                    let next = negated.clone() + 1;
                    set.inequalities
                        .push(self.difference(columns, &next, &negated));
                }
            }
        }

        let source = self.source.reference;
        let target = self.target.reference;
        if source.array == target.array {
            for pair in source.subscripts.iter().zip(&target.subscripts) {
                if let (Some(at_source), Some(at_target)) = pair {
                    set.equalities
                        .push(self.difference(columns, at_source, at_target));
                }
            }
        }
        set
    }

    /// Returns the counters of the loops around both occurrences, outermost first.
    pub(super) fn common_counters(self) -> impl Iterator<Item = Symbol> {
        std::iter::zip(&self.source.loops, &self.target.loops)
            .take_while(|(source, target)| source.counter == target.counter)
            .map(|(looping, _)| looping.counter)
    }
}

impl Occurrence<'_> {
    fn owns(&self, symbol: Symbol) -> bool {
        self.loops.iter().any(|looping| looping.counter == symbol)
    }
}
