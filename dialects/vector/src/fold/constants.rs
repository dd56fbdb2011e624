//! Folds ops that change nothing, and ops on constants.

use hir_core::prelude::*;
use hir_core::rewrite::Folded;

use super::require;
use crate::bits::reinterpret;
use crate::constant::{Constant, constant_of, poison};
use crate::movement::{Movement, position_of};
use crate::shape::{is_scalable, is_vector, scalar};
use crate::{Extract, POISON_INDEX};

/// The most lanes that a fold or a pattern goes through one by one.
pub(super) const MOST_LANES: u64 = 1024;
/// The most lanes of a vector whose lanes a fold or a pattern numbers.
const MOST_NUMBERED_LANES: u64 = 1 << 30;

/// Returns the number of lanes of a scalar or of a vector that is not scalable.
fn fixed_lane_count(ty: Type) -> Option<u64> {
    require(!is_scalable(ty))?;
    if is_vector(ty) {
        ty.element_count()
    } else {
        Some(1)
    }
}

/// Returns the number of lanes of `ty`, if there are few enough to go through.
pub(super) fn few_lanes(ty: Type) -> Option<usize> {
    let count = fixed_lane_count(ty)?;
    require(count <= MOST_LANES)?;
    Some(count as usize)
}

/// Returns how `op` moves lanes, if its types and attributes say that.
pub(super) fn static_movement(ir: &Ir, op: Op) -> Option<Movement> {
    let can_number = |value: Value| {
        fixed_lane_count(value.ty(ir)).is_some_and(|count| count <= MOST_NUMBERED_LANES)
    };
    require(op.operands(ir).chain(op.results(ir)).all(can_number))?;
    let stated = |index: Term| match index {
        Term::Constant(_) => index.constant_i64(ir),
        Term::Value(_) => None,
    };
    let position: Vec<i64> = position_of(ir, op)
        .into_iter()
        .map(stated)
        .collect::<Option<_>>()?;
    Movement::of(ir, op, 1, &position).ok()
}

/// Folds an op whose first operand has the type of its result, and so is all of that result.
pub(super) fn unchanged_type(ir: &Ir, op: Op, _: &[Option<Attr>]) -> Option<Folded> {
    let source = op.operand(ir, 0);
    require(source.ty(ir) == op.result(ir, 0).ty(ir))?;
    // MLIR lets the element of a `vector<1xT>` be extracted as a `vector<1xT>`.
    require(!op.is::<Extract>(ir) || position_of(ir, op).is_empty())?;
    Some(source.into())
}

/// Folds an op that moves the lanes of constants.
pub(super) fn moved(ir: &Ir, op: Op, constants: &[Option<Attr>]) -> Option<Folded> {
    let result_types = op.results(ir).types(ir);
    let position = position_of(ir, op);
    if position.contains(&Term::index(POISON_INDEX)) {
        return Some(poison().into());
    }
    let dynamic_count = position.iter().filter_map(|index| index.as_value()).count();
    let sources = constants[..constants.len() - dynamic_count].iter();
    let sources: Vec<_> = sources
        .map(|&attr| Constant::of(attr?))
        .collect::<Option<_>>()?;

    // If the sources have only one number, it does not matter where their lanes go.
    let number = sources.iter().find_map(|source| source.lane(0));
    let has_no_other = |source: &Constant| {
        !matches!(source, Constant::Lanes(_))
            && (source.lane(0).is_none() || source.lane(0) == number)
    };
    if sources.iter().all(has_no_other) {
        let splat = |ty| constant_of(ty, std::slice::from_ref(&number));
        return Some(result_types.map(splat).collect());
    }

    let count = few_lanes(op.result(ir, 0).ty(ir))?;
    let movement = static_movement(ir, op)?;
    let number_at = |lane| {
        movement
            .pick(lane)
            .and_then(|pick| sources[pick.operand].lane(pick.lane))
    };
    let fold_result = |(position, ty): (usize, Type)| {
        let lanes: Vec<_> = (position * count..(position + 1) * count)
            .map(number_at)
            .collect();
        constant_of(ty, &lanes)
    };
    Some(result_types.enumerate().map(fold_result).collect())
}

/// Folds a cast of the bits of a constant.
pub(super) fn reinterpreted(ir: &Ir, op: Op, constants: &[Option<Attr>]) -> Option<Folded> {
    let source = Constant::of(constants[0]?)?;
    let ty = op.result(ir, 0).ty(ir);
    let from = scalar(op.operand(ir, 0).ty(ir));
    let to = scalar(ty);
    require(from != Type::INDEX && to != Type::INDEX)?;
    let from_width = from.width()?;
    let to_width = to.width()?;
    require(from_width > 0 && to_width > 0)?;

    let stays_uniform =
        !matches!(source, Constant::Lanes(_)) && to_width.is_multiple_of(from_width);
    let count = if stays_uniform { 1 } else { few_lanes(ty)? };
    require(stays_uniform || !is_scalable(op.operand(ir, 0).ty(ir)))?;
    let number_at = |lane| reinterpret(|part| source.lane(part), from_width, to, to_width, lane);
    let lanes: Vec<_> = (0..count).map(number_at).collect();
    Some(constant_of(ty, &lanes).into())
}
