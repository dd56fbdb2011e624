//! Cutting a range whose ends are maps: the point joins the results that are minimised or maximised.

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

fn as_affine(ir: &Ir, point: &Bound) -> AffineValue {
    let (result, operands): (AffineExpr, SmallVec<_>) = match point {
        Bound::Affine(affine) => return affine.clone(),
        Bound::Term(term) => match term.constant_i64(ir) {
            Some(constant) => (constant.into(), SmallVec::new()),
            None => (
                AffineExpr::dimension(0),
                term.as_value().into_iter().collect(),
            ),
        },
    };
    AffineValue {
        map: AffineMap {
            dimensions: operands.len() as u32,
            symbols: 0,
            results: &[result],
        }
        .interned(),
        operands,
    }
}

fn are_all(ir: &Ir, user: Op, role: Role, value: &AffineValue) -> bool {
    value
        .operands
        .iter()
        .all(|&operand| role.admits(ir, operand, user) == Some(true))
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

    /// Why the range of the loop `op` cannot be cut at `point`, if it cannot.
    pub(crate) fn refuse_cut(&self, ir: &Ir, op: Op, point: &Bound) -> Option<&'static str> {
        let point = as_affine(ir, point);
        let all_are = |role: Role, value: &AffineValue| are_all(ir, op, role, value);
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
            (!all_are(Role::Dimension, &point))
                .then_some("the point is not an affine dimension or symbol")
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
        let past = |point: i64| {
            point
                .checked_add(self.step)
                .filter(|_| ir.index_width().holds(point))
        };
        point
            .map
            .as_constant()
            .and_then(past)
            .is_some_and(|past| ir.index_width().holds(past))
    }

    /// A point that cuts the range as `point` does, and from which the next value of the counter does not overflow.
    fn alignable(&self, builder: &mut Builder<'_>, op: Op, point: &Bound) -> Bound {
        if self.can_align(builder, &as_affine(builder, point)) {
            return point.clone();
        }
        let has_symbolic_bound = are_all(builder, op, Role::Symbol, &self.bound);
        let least = IntOp::Min(Sign::Signed);
        let mut build = Arithmetic::new(builder);
        let point = build.bound(point, least);
        if has_symbolic_bound {
            // The loop itself steps to the first value from its bound on.
            let bound = build.affine_reduce(self.bound.map, &self.bound.operands, least);
            return build.binary(least, point, bound).into();
        }
        // If the next value wraps, the one before it is the last that the type holds, which the counter cannot step from.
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

    /// The ranges before and from `point`.
    pub(crate) fn cut(self, builder: &mut Builder<'_>, op: Op, point: &Bound) -> [Self; 2] {
        let mut point = point.clone();
        let mut anchor = self.start.clone();
        if self.step > 1 {
            point = self.alignable(builder, op, &point);
            // A remainder drops the terms of a sum that it divides, and what is left of the sum may overflow.
            if Bound::Affine(anchor.clone()).as_term().is_none() {
                let start = Apply::build(builder, anchor.map, &anchor.operands).output(builder);
                anchor = as_affine(builder, &start.into());
            }
        }
        let ir: &Ir = builder;
        let point = as_affine(builder, &point);
        let extend = |end: &AffineValue, pick: fn(i64, i64) -> i64, is_aligned: bool| {
            let mut map = MapBuilder::default();
            map.add(end);
            let is_symbol = |_, value| Role::Symbol.admits(ir, value, op) == Some(true);
            let mut added = map.translate_as(&point, is_symbol)[0];
            if is_aligned {
                // Taking remainders first keeps every sum small.
                let remainder = |expr: AffineExpr| expr.combine(AffineOp::Mod, self.step);
                let start =
                    map.translate_as(&anchor, |position, _| position >= anchor.map.dimensions)[0];
                added = added + remainder(remainder(start) - remainder(added));
            }
            match map
                .results
                .iter_mut()
                .find_map(|result| Some((result.as_constant()?, added.as_constant()?, result)))
            {
                Some((old, new, result)) => *result = pick(old, new).into(),
                None => map.results.push(added),
            }
            map.finish()
        };
        let bound = extend(&self.bound, i64::min, false);
        let start = extend(&self.start, i64::max, self.step > 1);
        [
            Self {
                bound,
                ..self.clone()
            },
            Self { start, ..self },
        ]
    }
}
