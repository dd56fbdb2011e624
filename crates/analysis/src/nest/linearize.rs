//! Reads the bounds and subscripts of a nest as linear sums.
//!
//! A [`Linear`](crate::Linear) would not do. It is exact only as far as ranges prove, and may hold any
//! value. A [`Sum`] holds only counters and parameters, and is made exact by an [`Obligation`], which
//! is tested when the program runs. So each step here, also through a view, may add one.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, ExprKind};
use hir_core::interfaces::{Access, Bound, Dimension, Expression, ViewKind, WindowAxis};
use hir_core::limits::recurse;
use hir_core::number::{IntOp, Sign};
use hir_core::{Arithmetic, Ir, SmallVec, Term, Type, Value};

use super::lift::Lifter;
use super::{Obligation, Parameter, Sum};
use crate::address::is_injective;
use crate::origin::{VIEW_LIMIT, as_view};

/// How many definitions deep a sum is expanded.
const MOST_DEPTH: u32 = 16;
/// The most sums of which a bound may be the least or the greatest.
const MOST_BOUNDS: usize = 8;

pub(super) type Subscripts = SmallVec<[Option<Sum>; 2]>;

fn product(left: Sum, right: Sum) -> Option<Sum> {
    match right.as_constant() {
        Some(factor) => Some(left * factor),
        None => Some(right * left.as_constant()?),
    }
}

/// Whether sums can stand for integers of type `ty`.
pub(super) fn is_countable(ty: Type) -> bool {
    Arithmetic::supports(ty) && matches!(ty.integer_width(), Some(2..=64))
}

impl Lifter<'_, '_> {
    /// Returns the sum that equals `term` as a signed number, provided that no obligation wraps.
    pub(super) fn exact_sum(&mut self, ir: &Ir, term: impl Into<Term>) -> Option<Sum> {
        let term = term.into();
        let sum = self.wrapping_sum(ir, term, MOST_DEPTH)?;
        self.oblige(&sum, term.ty(ir), Sign::Signed);
        Some(sum)
    }

    pub(super) fn oblige(&mut self, sum: &Sum, ty: Type, sign: Sign) {
        let obligation = Obligation {
            sum: sum.clone(),
            ty,
            is_unsigned: sign == Sign::Unsigned,
        };
        if !self.nest.obligations.contains(&obligation) {
            self.nest.obligations.push(obligation);
        }
    }

    /// Returns a sum that equals `term` after wrapping to its type.
    fn wrapping_sum(&mut self, ir: &Ir, term: Term, depth: u32) -> Option<Sum> {
        if !is_countable(term.ty(ir)) {
            return None;
        }
        if let Some(constant) = term.constant_i64(ir) {
            return Some(Sum::default() + constant);
        }
        let value = term.as_value()?;
        if let Some(known) = self.sums.get(&value) {
            return known.clone();
        }

        let mut sum = None;
        if depth > 0 {
            sum = recurse(|| self.sum_of_definition(ir, value, depth - 1));
        }
        if sum.is_none() && self.is_outer(ir, value) {
            sum = Some(self.parameter(ir, value));
        }
        self.sums.insert(value, sum.clone());
        sum
    }

    fn sum_of_definition(&mut self, ir: &Ir, value: Value, depth: u32) -> Option<Sum> {
        match value.expression(ir)? {
            Expression::Binary(op @ (IntOp::Add | IntOp::Sub | IntOp::Mul), left, right, _) => {
                let left = self.wrapping_sum(ir, left.into(), depth)?;
                let right = self.wrapping_sum(ir, right.into(), depth)?;
                match op {
                    IntOp::Add => Some(left + right),
                    IntOp::Sub => Some(left - right),
                    _ => product(left, right),
                }
            }
            Expression::Affine(map, _) if let &[result] = map.results => {
                let operands = value.defining_op(ir)?.operands(ir).to_vec();
                self.sum_of_result(ir, map, result, &operands, depth)
            }
            // A cast of a parameter is a parameter in its own right.
            Expression::Cast(source, sign, _) if !self.is_outer(ir, source) => {
                let sum = self.wrapping_sum(ir, source.into(), depth)?;
                self.oblige(&sum, source.ty(ir), sign);
                Some(sum)
            }
            _ => None,
        }
    }

    fn sum_of_result(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
        depth: u32,
    ) -> Option<Sum> {
        let mut leaf = |leaf| match leaf {
            ExprKind::Constant(constant) => Some(Sum::default() + constant),
            input => self.wrapping_sum(ir, operands[map.input_position(input)?].into(), depth),
        };
        result.fold(&mut leaf, &mut |op, left: Option<Sum>, right| match op {
            AffineOp::Add => Some(left? + right?),
            AffineOp::Mul => product(left?, right?),
            _ => None,
        })
    }

    fn exact_result(
        &mut self,
        ir: &Ir,
        map: AffineMap<'_>,
        result: AffineExpr,
        operands: &[Value],
    ) -> Option<Sum> {
        let sum = self.sum_of_result(ir, map, result, operands, MOST_DEPTH)?;
        self.oblige(&sum, Type::INDEX, Sign::Signed);
        Some(sum)
    }

    /// Returns the parameter for `value`. Equal casts of one value share a parameter.
    fn parameter(&mut self, ir: &Ir, value: Value) -> Sum {
        let is_same_cast = |parameter: &&Parameter| {
            matches!(value.expression(ir), Some(Expression::Cast(..)))
                && parameter.value.expression(ir) == value.expression(ir)
                && parameter.value.ty(ir) == value.ty(ir)
        };
        if let Some(parameter) = self.nest.parameters.iter().find(is_same_cast) {
            return parameter.symbol.into();
        }
        let symbol = self.nest.new_symbol();
        self.nest.parameters.push(Parameter {
            symbol,
            value,
            demanded_within: None,
        });
        symbol.into()
    }

    /// Records that the current iteration is undefined if a parameter in `sum` is poison.
    pub(super) fn demand(&mut self, sum: &Sum) {
        for parameter in &mut self.nest.parameters {
            let is_nearer = parameter
                .demanded_within
                .as_ref()
                .is_none_or(|counters| counters.len() > self.enclosing.len());
            if sum.has(parameter.symbol) && is_nearer {
                parameter.demanded_within = Some(self.enclosing.clone());
            }
        }
    }

    /// Returns the sums of which `end` is the one that `combine` picks, as `counter` reads them.
    pub(super) fn end_sums(
        &mut self,
        ir: &Ir,
        counter: &Dimension,
        end: &Bound,
        combine: IntOp,
    ) -> Option<Vec<Sum>> {
        let mut sums = Vec::new();
        match end {
            Bound::Term(term) => self.add_extremes(ir, *term, combine, &mut sums, MOST_BOUNDS)?,
            Bound::Affine(affine) => {
                for &result in affine.map.results {
                    sums.push(self.exact_result(ir, affine.map, result, &affine.operands)?);
                }
            }
        }
        for sum in &sums {
            self.oblige(sum, counter.ty, counter.sign());
            self.demand(sum);
        }
        (1..=MOST_BOUNDS).contains(&sums.len()).then_some(sums)
    }

    fn add_extremes(
        &mut self,
        ir: &Ir,
        term: Term,
        combine: IntOp,
        sums: &mut Vec<Sum>,
        depth: usize,
    ) -> Option<()> {
        let inner_value = term.as_value().filter(|&value| !self.is_outer(ir, value));
        match inner_value.and_then(|value| value.expression(ir)) {
            Some(Expression::Binary(op, left, right, _)) if op == combine => {
                let depth = depth.checked_sub(1)?;
                self.add_extremes(ir, left.into(), combine, sums, depth)?;
                self.add_extremes(ir, right.into(), combine, sums, depth)?;
            }
            Some(Expression::Affine(map, op)) if op == combine => {
                let operands = inner_value?.defining_op(ir)?.operands(ir).to_vec();
                for &result in map.results {
                    sums.push(self.exact_result(ir, map, result, &operands)?);
                }
            }
            _ => sums.push(self.exact_sum(ir, term)?),
        }
        Some(())
    }

    /// Returns the indices of `access` into its own memref.
    pub(super) fn indices(&mut self, ir: &Ir, access: &Access<'_>) -> Subscripts {
        let operands = access.operands.to_vec();
        match access.map {
            Some(map) => map
                .results
                .iter()
                .map(|&result| self.exact_result(ir, map, result, &operands))
                .collect(),
            None => operands
                .iter()
                .map(|&index| self.exact_sum(ir, index))
                .collect(),
        }
    }

    /// Undoes the views behind `memref` as far as their indices are known, and further while they
    /// are made in the nest. Returns the memref that is reached, and the subscripts into it. `None`
    /// for those stands for any cell.
    pub(super) fn through_views(
        &mut self,
        ir: &Ir,
        mut memref: Value,
        mut indices: Option<Subscripts>,
    ) -> (Value, Option<Subscripts>) {
        for _ in 0..VIEW_LIMIT {
            let Some((source, kind)) = as_view(ir, memref) else {
                break;
            };
            let is_inner = !self.is_outer(ir, memref);
            let rank = |memref: Value| Some(memref.ty(ir).as_reference()?.shape?.len());
            match kind {
                ViewKind::Same if rank(source) == rank(memref) => {}
                ViewKind::Window(window) if is_inner || is_injective(source.ty(ir)) => {
                    indices = indices.map(|indices| {
                        let axes = window.iter();
                        axes.map(|axis| self.index_in_source(ir, axis, &indices))
                            .collect()
                    });
                }
                ViewKind::Same | ViewKind::Distinct | ViewKind::Within if is_inner => {
                    indices = None
                }
                _ => break,
            }
            memref = source;
        }
        if !is_injective(memref.ty(ir)) {
            indices = None;
        }
        (memref, indices)
    }

    fn index_in_source(&mut self, ir: &Ir, axis: &WindowAxis, indices: &Subscripts) -> Option<Sum> {
        let mut index = self.exact_sum(ir, axis.offset)?;
        if let Some(dimension) = axis.dimension {
            index = index + indices[dimension].clone()? * axis.stride.constant_i64(ir)?;
        }
        self.oblige(&index, Type::INDEX, Sign::Signed);
        Some(index)
    }
}
