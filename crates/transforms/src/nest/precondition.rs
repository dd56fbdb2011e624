//! The test under which a reordered nest may stand in for its source.
//!
//! A nest is reasoned about in the unbounded integers, so its parameters must be small enough for
//! nothing to wrap. Its arrays must be apart, and whatever its edits have assumed must hold. If the
//! test fails, the source runs.
//!
//! The test may not branch on poison. Before it looks at a parameter that may be poison, it checks that
//! the source has an iteration, the *witness*, that would be undefined if the parameter were.

use hashbrown::HashMap;
use hir_analysis::nest::{Nest, Node, Operand, Parameter, Sum, Symbol};
use hir_analysis::{Aliases, Interval};
use hir_core::number::Sign;
use hir_core::{Ir, Type, Value};

use super::Refusal;
use super::estimate::Estimates;

/// The most candidates for a witness that are tried.
const MOST_WITNESSES: usize = 256;

/// One condition of the test. Each is looked at only if all before it hold.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Check {
    AtLeast(Value, i64),
    AtMost(Value, i64),
    NotNegative(Sum),
}

/// The test before a nest.
pub(super) struct Precondition {
    pub checks: Vec<Check>,
    /// The pairs of memrefs that may not overlap.
    pub apart: Vec<[Value; 2]>,
}

/// The values that each symbol may have.
#[derive(Clone, Default)]
struct Intervals(HashMap<Symbol, Interval>);

impl Intervals {
    fn of(&self, sum: &Sum) -> Interval {
        let mut total = Interval::point(sum.constant().into());
        for &(symbol, factor) in sum.terms() {
            let values = self.0[&symbol];
            let ends = [values.low, values.high].map(|end| end.saturating_mul(factor.into()));
            total.low = total.low.saturating_add(ends[0].min(ends[1]));
            total.high = total.high.saturating_add(ends[0].max(ends[1]));
        }
        total
    }

    /// Whether `sum`, each of its terms and each partial sum is further than 1 from both ends of `all`.
    fn fits_with_margin(&self, sum: &Sum, all: Interval) -> bool {
        let mut magnitude = i128::from(sum.constant()).abs();
        for &(symbol, factor) in sum.terms() {
            let values = self.0[&symbol];
            let greatest = values
                .low
                .saturating_abs()
                .max(values.high.saturating_abs());
            magnitude =
                magnitude.saturating_add(greatest.max(1).saturating_mul(i128::from(factor).abs()));
        }
        !sum.has_overflowed() && magnitude < all.high - 1
    }

    /// Adds the counter that has `constraints`.
    fn add_counter(&mut self, counter: Symbol, constraints: &[Sum]) {
        let mut values = Interval::new(-i128::MAX, i128::MAX);
        for constraint in constraints {
            let factor = i128::from(constraint.factor(counter));
            let slack = self.of(&constraint.without(counter)).high;
            if factor > 0 {
                values.low = values.low.max(slack.div_euclid(factor).saturating_neg());
            } else if factor < 0 {
                values.high = values.high.min(slack.div_euclid(-factor));
            }
        }
        self.0.insert(counter, values);
    }

    /// Whether everything that `nodes` compute from counters and parameters is within `all`.
    fn fit_nodes(&mut self, nodes: &[Node], all: Interval) -> bool {
        nodes.iter().all(|node| match node {
            Node::Statement(statement) => {
                let mut inputs = statement
                    .instructions
                    .iter()
                    .flat_map(|instruction| &instruction.inputs);
                inputs.all(|input| match input {
                    Operand::Index(sum, _) => self.fits_with_margin(sum, all),
                    _ => true,
                })
            }
            Node::Loop(looping) => {
                self.add_counter(looping.counter, &looping.constraints);
                // Rounding a quotient adds or subtracts up to twice its divisor.
                let fits = |bound: &Sum| {
                    let margin = 2 * i128::from(bound.factor(looping.counter)).abs();
                    self.fits_with_margin(&bound.without(looping.counter), all.shifted(-margin))
                };
                looping.constraints.iter().all(fits) && self.fit_nodes(&looping.body, all)
            }
        })
    }
}

/// Returns the signed values that `ty` has at every width of `index`.
fn portable_values(ir: &Ir, ty: Type) -> Interval {
    let width = ty
        .width_given(ir.index_width().least())
        .unwrap_or(64)
        .min(64);
    Interval::new(-(1 << (width - 1)), (1 << (width - 1)) - 1)
}

/// Returns the parameters on which the nest's bounds and subscripts depend, each after those that its
/// witness needs.
pub(super) fn used_parameters(nest: &Nest) -> Vec<&Parameter> {
    let is_used = |parameter: &&Parameter| {
        nest.obligations
            .iter()
            .any(|obligation| obligation.sum.has(parameter.symbol))
    };
    let mut parameters: Vec<_> = nest.parameters.iter().filter(is_used).collect();
    parameters.sort_by_key(|parameter| parameter.demanded_within.as_ref().map_or(0, Vec::len));
    parameters
}

impl Precondition {
    /// Plans the test for `nest`, whose loops will count in `ty`, and whose edits rely on `assumptions`.
    pub(super) fn of(
        ir: &Ir,
        nest: &Nest,
        ty: Type,
        assumptions: &[Sum],
        aliases: &mut Aliases<'_>,
    ) -> Result<Self, Refusal> {
        let parameters = used_parameters(nest);
        let mut witnesses = Vec::new();
        let mut known = Vec::new();
        for parameter in &parameters {
            let mut witness = Vec::new();
            if aliases.may_be_poison_before(ir, parameter.value, nest.roots[0]) {
                witness = find_witness(nest, parameter).ok_or(Refusal::MayBePoison)?;
            }
            witnesses.push(witness);
            known.push(aliases.ranges.of(ir, parameter.value).get(Sign::Signed));
        }

        let tested: Vec<_> = witnesses.iter().flatten().chain(assumptions).collect();
        let is_safe = |&allowed: &Interval| {
            let values = known.iter().map(|known| known.intersection(allowed));
            let symbols = parameters.iter().map(|parameter| parameter.symbol);
            let intervals = Intervals(symbols.zip(values).collect());
            nothing_wraps(ir, nest, ty, &tested, intervals)
        };
        // Wide counters are often cast to narrower subscripts.
        let all = portable_values(ir, ty);
        let narrow = all.intersection(portable_values(ir, Type::I32));
        let allowed = candidate_ranges(all)
            .chain(candidate_ranges(narrow))
            .find(is_safe)
            .ok_or(Refusal::MayWrap)?;

        let mut precondition = Self {
            checks: Vec::new(),
            apart: nest
                .assumed_apart
                .iter()
                .map(|pair| pair.map(|array| nest.arrays[array.0]))
                .collect(),
        };
        for ((parameter, witness), known) in parameters.iter().zip(&witnesses).zip(known) {
            precondition.require_all(witness);
            // A limit that the parameter's type may lack is replaced with one that it has.
            let limits = allowed.intersection(portable_values(ir, parameter.value.ty(ir)));
            if known.low < limits.low {
                precondition
                    .checks
                    .push(Check::AtLeast(parameter.value, limits.low as i64));
            }
            if known.high > limits.high {
                precondition
                    .checks
                    .push(Check::AtMost(parameter.value, limits.high as i64));
            }
        }
        precondition.require_all(assumptions);
        Ok(precondition)
    }

    fn require_all(&mut self, constraints: &[Sum]) {
        for constraint in constraints {
            let check = Check::NotNegative(constraint.clone());
            if constraint.as_constant().is_none_or(|constant| constant < 0)
                && !self.checks.contains(&check)
            {
                self.checks.push(check);
            }
        }
    }

    /// Whether there is nothing to test.
    pub(super) fn always_holds(&self) -> bool {
        self.checks.is_empty() && self.apart.is_empty()
    }
}

/// Returns the ranges to which the parameters may be limited, the widest first.
fn candidate_ranges(all: Interval) -> impl Iterator<Item = Interval> {
    const HALVINGS: [u32; 6] = [2, 3, 4, 6, 9, 14];
    let limits = HALVINGS.map(|halvings| all.high >> halvings);
    let signed = limits.map(|limit| Interval::new(-limit, limit));
    let unsigned = limits.map(|limit| Interval::new(0, limit));
    signed.into_iter().chain(unsigned)
}

/// Whether neither the source, nor the new nest, nor the `tested` sums wrap, if the parameters are
/// within `intervals`.
fn nothing_wraps(
    ir: &Ir,
    nest: &Nest,
    ty: Type,
    tested: &[&Sum],
    mut intervals: Intervals,
) -> bool {
    for counter in &nest.counters {
        intervals.add_counter(counter.symbol, &counter.constraints);
    }
    let source_is_exact = nest.obligations.iter().all(|obligation| {
        let mut allowed = portable_values(ir, obligation.ty);
        if obligation.is_unsigned {
            allowed.low = 0;
        }
        !obligation.sum.has_overflowed() && allowed.covers(intervals.of(&obligation.sum))
    });
    let all = portable_values(ir, ty);
    source_is_exact
        && tested
            .iter()
            .all(|sum| intervals.fits_with_margin(sum, all))
        && intervals.fit_nodes(&nest.body, all)
}

/// Returns the constraints on other parameters under which the source is sure to demand `parameter`.
///
/// They say that some corner of the loops around that demand is an iteration. The corner is chosen so
/// that they hold for usual sizes.
fn find_witness(nest: &Nest, parameter: &Parameter) -> Option<Vec<Sum>> {
    let site = parameter.demanded_within.as_ref()?;
    let around = || {
        nest.counters
            .iter()
            .filter(|counter| site.contains(&counter.symbol))
    };
    let all_bounds = around().flat_map(|counter| counter.constraints.clone());
    let mut candidates: Vec<Vec<Sum>> = vec![all_bounds.collect()];
    let mut offset = 0;
    for counter in around() {
        let own = offset..offset + counter.constraints.len();
        offset = own.end;
        let mut corners = Vec::new();
        for constraints in &candidates {
            for bound in &constraints[own.clone()] {
                let factor = bound.factor(counter.symbol);
                if factor.abs() == 1 {
                    let end = bound.without(counter.symbol) * -factor;
                    let at_end = |sum: &Sum| sum.at(counter.symbol, end.clone());
                    corners.push(constraints.iter().map(at_end).collect());
                }
            }
        }
        corners.truncate(MOST_WITNESSES);
        candidates = corners;
    }

    let estimates = Estimates::default();
    let may_hold = |constraints: &Vec<Sum>| {
        constraints
            .iter()
            .all(|sum| sum.as_constant().is_none_or(|constant| constant >= 0))
    };
    candidates.retain(may_hold);
    candidates.into_iter().min_by_key(|constraints| {
        let failures = constraints
            .iter()
            .filter(|sum| estimates.of(sum) < 0)
            .count();
        let tests = constraints
            .iter()
            .filter(|sum| sum.as_constant().is_none())
            .count();
        (failures, tests)
    })
}
