//! Cutting a range whose ends are maps: the point joins the results that are minimised or maximised.

use hir_core::affine::{AffineExpr, AffineOp};
use hir_core::prelude::*;

use crate::Role;
use crate::operands::MapBuilder;

/// The range of one counter.
#[derive(Clone)]
pub(crate) struct AffineRange {
    pub start: AffineValue,
    pub bound: AffineValue,
    pub step: i64,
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
    pub(crate) fn refuse_cut(&self, ir: &Ir, op: Op, point: Term) -> Option<&'static str> {
        match (point.constant_i64(ir), point.as_value()) {
            _ if self.step > 1 && self.start.map.results.len() > 1 => {
                Some("its start is a maximum, which its step cannot be aligned to")
            }
            (Some(point), _) if point.checked_add(self.step).is_none() || point == i64::MIN => {
                Some("the point is too near the limit of an index")
            }
            (Some(_), _) => None,
            _ if self.step > 1 => Some("aligning a point that is not constant to its step may overflow"),
            (_, value) => (value.and_then(|value| Role::Dimension.admits(ir, value, op)) != Some(true))
                .then_some("the point is not an affine dimension or symbol"),
        }
    }

    /// The ranges before and from `point`.
    pub(crate) fn cut(self, ir: &Ir, op: Op, point: Term) -> [Self; 2] {
        let extend = |end: &AffineValue,
                      pick: fn(i64, i64) -> i64,
                      place: &dyn Fn(AffineExpr, AffineExpr) -> AffineExpr| {
            let mut map = MapBuilder::default();
            map.add(end);
            let point = match (point.constant_i64(ir), point.as_value()) {
                (None, Some(value)) => map.input(value, Role::Symbol.admits(ir, value, op) == Some(true)),
                (constant, _) => constant.unwrap_or_default().into(),
            };
            let added = place(map.results[0], point);
            match map.results.iter_mut().find_map(|result| Some((result.as_constant()?, added.as_constant()?, result)))
            {
                Some((old, new, result)) => *result = pick(old, new).into(),
                None => map.results.push(added),
            }
            map.finish()
        };
        // Taking remainders first keeps every sum small.
        let remainder = |expr: AffineExpr| expr.combine(AffineOp::Mod, self.step);
        let bound = extend(&self.bound, i64::min, &|_, point| point);
        let start =
            extend(&self.start, i64::max, &|start, point| point + remainder(remainder(start) - remainder(point)));
        [Self { bound, ..self.clone() }, Self { start, ..self }]
    }
}
