//! Merges nested minima or maxima, and drops the results that cannot be the extreme one.

use hir_core::affine::{AffineExpr, AffineOp};
use hir_core::prelude::*;

use crate::operands::{MapBuilder, has_distinct_operands};
use crate::{Apply, Max, Min, Role};

/// The most results that a map may get by merging, or may have to be compared in pairs.
const MOST_RESULTS: usize = 16;

/// Returns the map of `op` with its operands, if `op` is an `affine.min` or an `affine.max`.
fn choices(ir: &Ir, op: Op) -> Option<AffineValue> {
    let map = match op.cast::<Min>(ir) {
        Some(op) => op.map(ir),
        None => op.cast::<Max>(ir)?.map(ir),
    };
    let operands = op.operands(ir).collect();
    Some(AffineValue { map, operands })
}

fn split_offset(expr: AffineExpr) -> (AffineExpr, i64) {
    match expr.as_constant() {
        Some(constant) => (0.into(), constant),
        None => expr.with_constant(AffineOp::Add).unwrap_or((expr, 0)),
    }
}

/// Returns a simpler map for `op`, if that is an `affine.min` or an `affine.max` and has one.
pub(crate) fn merge_choices(ir: &Ir, op: Op) -> Option<AffineValue> {
    let value = choices(ir, op)?;
    let mut count = value.map.results.len();
    if count > MOST_RESULTS || op.may_be_in_cycle(ir) || !has_distinct_operands(ir, op) {
        return None;
    }
    let mut merged = MapBuilder::default();
    let mut results = Vec::new();
    let mut has_merged = false;
    for (&old, new) in value.map.results.iter().zip(merged.translate(&value)) {
        let inner = value
            .map
            .input_position(old.kind())
            .and_then(|position| value.operands[position].defining_op(ir));
        match inner
            .filter(|inner| inner.schema(ir) == op.schema(ir) && has_distinct_operands(ir, *inner))
            .and_then(|inner| choices(ir, inner))
        {
            Some(inner) if count + inner.map.results.len() <= MOST_RESULTS => {
                count += inner.map.results.len();
                results.extend(merged.translate(&inner));
                has_merged = true;
            }
            _ => results.push(new),
        }
    }

    let pick = if op.is::<Min>(ir) { i64::min } else { i64::max };
    for result in results {
        let (base, offset) = split_offset(result);
        let is_rival = |other: &&mut AffineExpr| {
            let (other_base, other_offset) = split_offset(**other);
            other_base == base
                && [offset, other_offset]
                    .iter()
                    .all(|&number| ir.index_width().holds(number))
        };
        match merged.results.iter_mut().find(is_rival) {
            Some(rival) if pick(split_offset(*rival).1, offset) == offset => *rival = result,
            Some(_) => {}
            None => merged.results.push(result),
        }
    }
    (has_merged || merged.results.len() < value.map.results.len()).then(|| merged.finish())
}

/// Replaces an `affine.min` or an `affine.max` that has one result with an `affine.apply`, which
/// other maps can take in.
pub(crate) fn apply_only_choice(ir: &mut Ir, op: Op) -> bool {
    let Some(AffineValue { map, operands }) = choices(ir, op) else {
        return false;
    };
    let is_valid = |(position, &operand): (u32, &Value)| {
        Role::at(position, map.dimensions).surely_admits(ir, operand, op)
    };
    if map.results.len() > 1 || !(0..).zip(&operands).all(is_valid) {
        return false;
    }
    let apply = Apply::build(&mut Builder::before(ir, op), map, &operands);
    op.replace_with_op(ir, *apply);
    true
}
