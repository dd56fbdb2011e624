//! Cuts a range whose ends are maps. The point of the cut becomes one more result of the bound of
//! the first part, and of the start of the second part.

use hir_core::Arithmetic;
use hir_core::affine::{AffineExpr, AffineMap, AffineOp};
use hir_core::prelude::*;
use hir_edit::AffineArithmetic;

use crate::operands::MapBuilder;
use crate::{Apply, Role};

/// The range of one counter.
#[derive(Clone)]
pub(crate) struct AffineRange {
    pub start: AffineValue,
    pub bound: AffineValue,
    pub step: i64,
}

/// Returns `point` as a map with one result.
fn as_affine(ir: &Ir, point: &Bound) -> AffineValue {
    let term = match point {
        Bound::Affine(affine) => return affine.clone(),
        Bound::Term(term) => term,
    };
    let (result, operands): (AffineExpr, SmallVec<_>) = match term.constant_i64(ir) {
        Some(constant) => (constant.into(), SmallVec::new()),
        None => (
            AffineExpr::dimension(0),
            term.as_value().into_iter().collect(),
        ),
    };
    let map = AffineMap {
        dimensions: operands.len() as u32,
        symbols: 0,
        results: &[result],
    };
    AffineValue {
        map: map.interned(),
        operands,
    }
}

/// Whether every operand of `value` is sure to be valid in `role` at `user`.
fn all_have_role(ir: &Ir, user: Op, role: Role, value: &AffineValue) -> bool {
    value
        .operands
        .iter()
        .all(|&operand| role.surely_admits(ir, operand, user))
}

impl AffineRange {
    pub(crate) fn dimension(self, counter: Value) -> Dimension {
        Dimension::ascending(
            counter,
            Type::INDEX,
            Bound::Affine(self.start),
            Bound::Affine(self.bound),
            Term::index(self.step),
        )
    }

    /// Returns the reason why the range of the loop `op` cannot be cut at `point`, if there is one.
    pub(crate) fn refuse_cut(&self, ir: &Ir, op: Op, point: &Bound) -> Option<&'static str> {
        let point = as_affine(ir, point);
        let all_are = |role: Role, value: &AffineValue| all_have_role(ir, op, role, value);
        let is_too_wide = |value: &AffineValue| {
            let mut constants = value
                .map
                .results
                .iter()
                .filter_map(|result| result.as_constant());
            constants.any(|constant| !ir.index_width().holds(constant))
        };
        // A loop with such a constant of its own is defined only where an index is wide enough.
        if is_too_wide(&point) && !is_too_wide(&self.start) && !is_too_wide(&self.bound) {
            Some("the point does not fit an index of every possible width")
        } else if self.step == 1 {
            if all_are(Role::Dimension, &point) {
                None
            } else {
                Some("the point is not an affine dimension or symbol")
            }
        } else if self.start.map.results.len() > 1 {
            Some("its start is a maximum, which its step cannot be aligned to")
        } else if !all_are(Role::Symbol, &point) {
            Some("aligning a point that is no symbol to its step may overflow")
        } else if !self.can_align(ir, &point)
            && !all_are(Role::Symbol, &self.start)
            && !all_are(Role::Symbol, &self.bound)
        {
            Some(
                "aligning the point to its step may overflow, and neither end of its range is a symbol to keep it from that",
            )
        } else {
            None
        }
    }

    /// Whether `point` is a constant from which the next value of the counter cannot overflow.
    fn can_align(&self, ir: &Ir, point: &AffineValue) -> bool {
        let Some(point) = point.map.as_constant() else {
            return false;
        };
        let width = ir.index_width();
        width.holds(point)
            && point
                .checked_add(self.step)
                .is_some_and(|next| width.holds(next))
    }

    /// Returns a point that cuts the range as `point` does, and from which the next value of the
    /// counter does not overflow.
    fn alignable(&self, builder: &mut Builder<'_>, op: Op, point: &Bound) -> Bound {
        if self.can_align(builder, &as_affine(builder, point)) {
            return point.clone();
        }
        let has_symbolic_bound = all_have_role(builder, op, Role::Symbol, &self.bound);
        let least = IntOp::Min(Sign::Signed);
        let mut build = Arithmetic::new(builder);
        let point = build.bound(point, least);
        if has_symbolic_bound {
            // The loop itself steps to the first value from its bound on.
            let bound = build.affine_reduce(self.bound.map, &self.bound.operands, least);
            return build.binary(least, point, bound).into();
        }

        // Round the point up to a value of the counter. If that value wraps, take the previous one:
        // it is the last that the type holds, so the counter cannot step from it.
        let step = Term::index(self.step);
        let start = build.affine_reduce(self.start.map, &self.start.operands, least);
        let stop = build.binary(IntOp::Max(Sign::Signed), start, point);
        let travelled = build.binary(IntOp::Sub, stop, start);
        let excess = build.binary(IntOp::Rem(Sign::Unsigned), travelled, step);
        let previous = build.binary(IntOp::Sub, stop, excess);
        let shortfall = build.binary(IntOp::Sub, step, excess);
        let pad = build.binary(IntOp::Rem(Sign::Unsigned), shortfall, step);
        let next = build.binary(IntOp::Add, stop, pad);
        // The result of a select would be no symbol, since its condition is no index.
        build
            .binary(IntOp::Max(Sign::Signed), previous, next)
            .into()
    }

    /// Returns the part of the range before `point`, and the part from `point` on.
    pub(crate) fn cut(self, builder: &mut Builder<'_>, op: Op, point: &Bound) -> [Self; 2] {
        let mut point = point.clone();
        // A value that the counter takes, to which the start of the second part is aligned.
        let mut anchor = self.start.clone();
        if self.step > 1 {
            point = self.alignable(builder, op, &point);
            // A remainder drops the terms of a sum that its divisor divides, and the rest of the
            // sum may overflow. So the start is computed by an op of its own.
            if Bound::Affine(anchor.clone()).as_term().is_none() {
                let start = Apply::build(builder, anchor.map, &anchor.operands).output(builder);
                anchor = as_affine(builder, &start.into());
            }
        }
        let point = as_affine(builder, &point);
        let before = Self {
            bound: self.bound_before(builder, op, &point),
            ..self.clone()
        };
        let after = Self {
            start: self.start_from(builder, op, &point, &anchor),
            ..self
        };
        [before, after]
    }

    /// Returns the minimum of the bound and `point`.
    fn bound_before(&self, ir: &Ir, op: Op, point: &AffineValue) -> AffineValue {
        let mut map = MapBuilder::default();
        map.add(&self.bound);
        let point = map.translate_for(ir, point, op)[0];
        finish_with_result(map, point, i64::min)
    }

    /// Returns the maximum of the start and `point`, after rounding `point` up to a whole number of
    /// steps from `anchor`.
    fn start_from(
        &self,
        ir: &Ir,
        op: Op,
        point: &AffineValue,
        anchor: &AffineValue,
    ) -> AffineValue {
        let mut map = MapBuilder::default();
        map.add(&self.start);
        let mut point = map.translate_for(ir, point, op)[0];
        if self.step > 1 {
            // Taking remainders first keeps every sum small.
            let remainder = |expr: AffineExpr| expr.combine(AffineOp::Mod, self.step);
            let anchor = map.translate(anchor)[0];
            point = point + remainder(remainder(anchor) - remainder(point));
        }
        finish_with_result(map, point, i64::max)
    }
}

/// Adds a result to `map` and finishes it. If both `added` and an earlier result are constants,
/// only the one that `pick` chooses is kept.
fn finish_with_result(
    mut map: MapBuilder,
    added: AffineExpr,
    pick: fn(i64, i64) -> i64,
) -> AffineValue {
    if let Some(new) = added.as_constant() {
        for result in &mut map.results {
            if let Some(old) = result.as_constant() {
                *result = pick(old, new).into();
                return map.finish();
            }
        }
    }
    map.results.push(added);
    map.finish()
}
