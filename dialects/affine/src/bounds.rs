//! Cutting a range whose ends are maps: the point joins the results that are minimised or maximised.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp};
use hir_core::prelude::*;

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
            None => (AffineExpr::dimension(0), term.as_value().into_iter().collect()),
        },
    };
    AffineValue {
        map: AffineMap { dimensions: operands.len() as u32, symbols: 0, results: &[result] }.interned(),
        operands,
    }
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
        let all_are = |role: Role| point.operands.iter().all(|&value| role.admits(ir, value, op) == Some(true));
        match self.step {
            2.. if self.start.map.results.len() > 1 => {
                Some("its start is a maximum, which its step cannot be aligned to")
            }
            2.. if !all_are(Role::Symbol) => Some("aligning a point that is no symbol to its step may overflow"),
            _ => (!all_are(Role::Dimension)).then_some("the point is not an affine dimension or symbol"),
        }
    }

    /// The ranges before and from `point`.
    pub(crate) fn cut(self, builder: &mut Builder<'_>, op: Op, point: &Bound) -> [Self; 2] {
        let (mut point, mut anchor) = (point.clone(), self.start.clone());
        // A remainder is simplified as if sums did not wrap, which matters unless the step divides 2^64.
        if !self.step.cast_unsigned().is_power_of_two() && Bound::Affine(anchor.clone()).as_term().is_none() {
            let start = Apply::build(builder, anchor.map, &anchor.operands).output(builder);
            anchor = as_affine(builder, &start.into());
        }
        if self.step > 1 {
            // The counter never gets further than this, and aligning it cannot overflow.
            let mut build = hir_core::Arithmetic::new(builder);
            let (at, least) = (build.bound(&point, IntOp::Min(Sign::Signed)), IntOp::Min(Sign::Signed));
            point = build.binary(least, at, Term::index(i64::MAX - self.step + 1)).into();
        }
        let (ir, point): (&Ir, _) = (builder, as_affine(builder, &point));
        let extend = |end: &AffineValue, pick: fn(i64, i64) -> i64, is_aligned: bool| {
            let mut map = MapBuilder::default();
            map.add(end);
            let is_symbol = |_, value| Role::Symbol.admits(ir, value, op) == Some(true);
            let mut added = map.translate_as(&point, is_symbol)[0];
            if is_aligned {
                // Taking remainders first keeps every sum small.
                let remainder = |expr: AffineExpr| expr.combine(AffineOp::Mod, self.step);
                let start = map.translate_as(&anchor, |position, _| position >= anchor.map.dimensions)[0];
                added = added + remainder(remainder(start) - remainder(added));
            }
            match map.results.iter_mut().find_map(|result| Some((result.as_constant()?, added.as_constant()?, result)))
            {
                Some((old, new, result)) => *result = pick(old, new).into(),
                None => map.results.push(added),
            }
            map.finish()
        };
        let (bound, start) = (extend(&self.bound, i64::min, false), extend(&self.start, i64::max, self.step > 1));
        [Self { bound, ..self.clone() }, Self { start, ..self }]
    }
}
