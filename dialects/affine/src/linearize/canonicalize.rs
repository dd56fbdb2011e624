//! Simplifies the ops on digits, and cancels one against the other.
//!
//! No pattern relies on the size of the outermost digit, since compiled code ignores that size.

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{is_same_index, portable_constant, with_constants};

use super::{DelinearizeIndex, Disjoint, LinearizeIndex};

hir_core::canonicalize_with! {
    DelinearizeIndex: drop_trivial_results, fold_constant_index, cancel_linearization,
        make_basis_static;
    LinearizeIndex: drop_trivial_digits, fold_constant_digits, cancel_delinearization,
        make_basis_static;
}

/// One digit of a number, with its size. Only the outermost digit may have none.
#[derive(Clone, Copy)]
struct Digit {
    value: Value,
    size: Option<Term>,
}

impl Digit {
    fn constant_size(self, ir: &Ir) -> Option<i64> {
        portable_constant(ir, self.size?).filter(|&size| size > 0)
    }

    fn has_size_of(self, ir: &Ir, other: Self) -> bool {
        matches!((self.size, other.size), (Some(size), Some(other)) if is_same_index(ir, size, other))
    }
}

fn pair_with_sizes(values: Values<'_>, sizes: Vec<Term>) -> Vec<Digit> {
    let missing = std::iter::repeat_n(None, values.len() - sizes.len());
    let sizes = missing.chain(sizes.into_iter().map(Some));
    let digit = |(value, size)| Digit { value, size };
    values.zip(sizes).map(digit).collect()
}

fn results_of(ir: &Ir, op: DelinearizeIndex) -> Vec<Digit> {
    pair_with_sizes(op.digits(ir), DelinearizeIndex::BASIS.terms(ir, *op))
}

fn operands_of(ir: &Ir, op: LinearizeIndex) -> Vec<Digit> {
    pair_with_sizes(op.digits(ir), LinearizeIndex::BASIS.terms(ir, *op))
}

fn basis_of(digits: &[Digit]) -> Vec<Term> {
    digits.iter().filter_map(|digit| digit.size).collect()
}

/// Returns the product of the sizes of `digits`, if it is a constant that every `index` holds.
fn total_size(ir: &Ir, digits: &[Digit]) -> Option<i64> {
    let mut sizes = digits.iter().map(|digit| digit.constant_size(ir));
    let total = sizes.try_fold(1i64, |total, size| total.checked_mul(size?))?;
    ir.index_width().holds(total).then_some(total)
}

fn build_index(ir: &mut Ir, op: Op, number: i64) -> Option<Value> {
    Term::index(number).materialize(&mut Builder::before(ir, op))
}

/// Makes `op` give only `digits`, which are among its results. The others must be unused.
fn keep_results(ir: &mut Ir, op: DelinearizeIndex, digits: &[Digit]) {
    let mut is_kept = vec![false; op.results(ir).len()];
    for digit in digits {
        is_kept[digit.value.position(ir)] = true;
    }
    DelinearizeIndex::BASIS.set(ir, *op, &basis_of(digits));
    op.retain_results(ir, |position| is_kept[position]);
}

fn set_operands(ir: &mut Ir, op: LinearizeIndex, digits: &[Digit]) {
    let values: Vec<_> = digits.iter().map(|digit| digit.value).collect();
    LinearizeIndex::DIGITS.set(ir, *op, &values);
    LinearizeIndex::BASIS.set(ir, *op, &basis_of(digits));
}

fn make_basis_static(ir: &mut Ir, op: impl std::ops::Deref<Target = Op>) -> bool {
    let basis: MixedList = if op.is::<LinearizeIndex>(ir) {
        LinearizeIndex::BASIS
    } else {
        DelinearizeIndex::BASIS
    };
    let old = basis.terms(ir, *op);
    let new = with_constants(ir, old.iter().copied(), 1);
    if new != old {
        basis.set(ir, *op, &new);
    }
    new != old
}

/// Replaces an only digit with the whole number, and each inner digit of size 1 with zero.
fn drop_trivial_results(ir: &mut Ir, op: DelinearizeIndex) -> bool {
    let digits = results_of(ir, op);
    let Some((&outermost, inner)) = digits.split_first() else {
        return false;
    };
    if inner.is_empty() {
        op.replace_with(ir, &[op.linear(ir)]);
        return true;
    }
    let (units, mut kept): (Vec<Digit>, Vec<Digit>) = inner
        .iter()
        .partition(|digit| digit.constant_size(ir) == Some(1));
    if units.is_empty() {
        return false;
    }
    let Some(zero) = build_index(ir, *op, 0) else {
        return false;
    };
    for unit in units {
        unit.value.replace_uses(ir, zero);
    }
    kept.insert(0, outermost);
    keep_results(ir, op, &kept);
    true
}

fn fold_constant_index(ir: &mut Ir, op: DelinearizeIndex) -> bool {
    let digits = results_of(ir, op);
    let (Some(mut rest), Some((_, inner))) =
        (portable_constant(ir, op.linear(ir)), digits.split_first())
    else {
        return false;
    };
    let mut numbers = Vec::new();
    for digit in inner.iter().rev() {
        let Some(size) = digit.constant_size(ir) else {
            return false;
        };
        numbers.push(rest.rem_euclid(size));
        rest = rest.div_euclid(size);
    }
    numbers.push(rest);
    replace_with_constants(ir, *op, numbers.into_iter().rev())
}

fn replace_with_constants(ir: &mut Ir, op: Op, numbers: impl Iterator<Item = i64>) -> bool {
    let values: Option<Vec<_>> = numbers.map(|number| build_index(ir, op, number)).collect();
    let Some(values) = values else {
        return false;
    };
    op.replace_with(ir, &values);
    true
}

fn fold_constant_digits(ir: &mut Ir, op: LinearizeIndex) -> bool {
    let mut linear = 0i64;
    for digit in operands_of(ir, op) {
        let scaled = match linear {
            0 => Some(0),
            _ => digit
                .constant_size(ir)
                .and_then(|size| linear.checked_mul(size)),
        };
        let next =
            scaled.and_then(|scaled| scaled.checked_add(portable_constant(ir, digit.value)?));
        match next {
            Some(next) if ir.index_width().holds(next) => linear = next,
            _ => return false,
        }
    }
    replace_with_constants(ir, *op, [linear].into_iter())
}

/// Replaces the op with its only digit, or else drops the digits that add nothing and scale nothing.
fn drop_trivial_digits(ir: &mut Ir, op: LinearizeIndex) -> bool {
    let digits = operands_of(ir, op);
    if let [only] = digits[..] {
        op.replace_with(ir, &[only.value]);
        return true;
    }
    let is_zero = |digit: &Digit| digit.value.constant_i64(ir) == Some(0);
    let mut kept = Vec::new();
    for (position, digit) in digits.iter().enumerate() {
        let is_idle = if kept.is_empty() {
            is_zero(digit) && position + 1 < digits.len()
        } else {
            digit.constant_size(ir) == Some(1) && (op.disjoint(ir).0 || is_zero(digit))
        };
        if !is_idle {
            kept.push(*digit);
        }
    }
    if kept.len() == digits.len() {
        return false;
    }
    // The size of the outermost digit would be a promise, which that of an inner digit is not.
    if is_zero(&digits[0]) && !op.disjoint(ir).0 {
        kept[0].size = None;
    }
    set_operands(ir, op, &kept);
    true
}

/// Returns how many of the last of `digits` together have the size of `whole`. The outermost is
/// never among them.
fn count_spanning(ir: &Ir, digits: &[Digit], whole: Digit) -> Option<usize> {
    let inner = digits.get(1..)?;
    if inner.last()?.has_size_of(ir, whole) {
        return Some(1);
    }
    let wanted = whole.constant_size(ir)?;
    let mut total = 1i64;
    for (count, digit) in (1..).zip(inner.iter().rev()) {
        total = total.checked_mul(digit.constant_size(ir)?)?;
        if total == wanted {
            return Some(count);
        }
    }
    None
}

/// Takes the inner digits straight from a disjoint linearization, as far as the sizes agree.
fn cancel_linearization(ir: &mut Ir, op: DelinearizeIndex) -> bool {
    let source = op.linear(ir).defined_by::<LinearizeIndex>(ir);
    let Some(source) = source.filter(|source| source.disjoint(ir).0) else {
        return false;
    };
    let mut given = operands_of(ir, source);
    let mut wanted = results_of(ir, op);
    let given_count = given.len();
    // The outermost digit that is given may be negative, so it is not known to be within its size.
    while let [_, .., last] = given[..]
        && let Some(count) = count_spanning(ir, &wanted, last)
    {
        let parts = wanted.split_off(wanted.len() - count);
        let values = build_digits(&mut Builder::before(ir, *op), last.value, &parts);
        for (part, value) in parts.iter().zip(values) {
            part.value.replace_uses(ir, value);
        }
        given.pop();
    }
    if given.len() == given_count {
        return false;
    }

    let location = source.location(ir);
    let builder = &mut Builder::new(ir, Position::Before(*op), location);
    let rest = LinearizeIndex::build(builder, &[], &[], I64Array(&[]));
    rest.set_disjoint(ir, Disjoint(true));
    set_operands(ir, rest, &given);
    op.set_operand(ir, 0, rest.linear(ir));
    keep_results(ir, op, &wanted);
    true
}

/// Builds the digits of `linear`, in the sizes of `like`.
fn build_digits(builder: &mut Builder<'_>, linear: Value, like: &[Digit]) -> Vec<Value> {
    if like.len() == 1 {
        return vec![linear];
    }
    let types = vec![Type::INDEX; like.len()];
    let op = DelinearizeIndex::build(builder, linear, &[], I64Array(&[]), &types);
    DelinearizeIndex::BASIS.set(builder, *op, &basis_of(like));
    op.digits(builder).to_vec()
}

/// Joins again the digits that one delinearization has divided.
fn cancel_delinearization(ir: &mut Ir, op: LinearizeIndex) -> bool {
    let digits = operands_of(ir, op);
    let mut joined = Vec::new();
    let mut start = 0;
    while start < digits.len() {
        let run = &digits[start..start + run_length(ir, &digits[start..])];
        match join_run(ir, run, start == 0) {
            Some(digit) => joined.push(digit),
            None => joined.extend(run),
        }
        start += run.len();
    }
    if joined.len() == digits.len() {
        return false;
    }
    set_operands(ir, op, &joined);
    true
}

/// Returns how many of the first of `digits` are neighbours in a delinearization, with its sizes.
fn run_length(ir: &Ir, digits: &[Digit]) -> usize {
    let first = digits[0].value;
    let is_followed = |source: &DelinearizeIndex| {
        let next = source.digits(ir).get(first.position(ir) + 1);
        next.is_some() && next == digits.get(1).map(|digit| digit.value)
    };
    let Some(source) = first.defined_by::<DelinearizeIndex>(ir).filter(is_followed) else {
        return 1;
    };
    let divided = results_of(ir, source);
    let pairs = digits[1..].iter().zip(&divided[first.position(ir) + 1..]);
    let agree = |(digit, part): &(&Digit, &Digit)| {
        digit.value == part.value && digit.has_size_of(ir, **part)
    };
    1 + pairs.take_while(agree).count()
}

/// Returns one digit in place of `run`, which is a run of the results of one delinearization. That
/// op is made to give the digit, if the run is only a part of its results and is not used elsewhere.
fn join_run(ir: &mut Ir, run: &[Digit], is_outermost: bool) -> Option<Digit> {
    let source = run[0].value.defined_by::<DelinearizeIndex>(ir)?;
    let size = total_size(ir, run).map(Term::index);
    if run.len() == 1 || size.is_none() && !is_outermost {
        return None;
    }
    if run.len() == source.digits(ir).len() {
        let value = source.linear(ir);
        return Some(Digit { value, size });
    }

    let mut divided = results_of(ir, source);
    let first = run[0].value.position(ir);
    let parts = first..first + run.len();
    let merged_size = total_size(ir, &divided[parts.clone()]).map(Term::index);
    let is_shared = run.iter().any(|digit| digit.value.only_use(ir).is_none());
    if is_shared || merged_size.is_none() && first > 0 {
        return None;
    }
    // The first of the run takes the place of all. Their one user is about to lose the others.
    let value = run[0].value;
    for digit in &run[1..] {
        digit.value.replace_uses(ir, value);
    }
    divided.splice(
        parts,
        [Digit {
            value,
            size: merged_size,
        }],
    );
    keep_results(ir, source, &divided);
    Some(Digit { value, size })
}
