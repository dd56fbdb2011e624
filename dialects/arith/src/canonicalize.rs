//! The patterns of `--canonicalize` that need more than an op's expression.
//!
//! An op that a pattern builds carries no flags, unless the pattern says why they still hold.

mod extended;
mod float;
mod integer;
mod select;

use std::ops::Deref;

use hir_core::prelude::*;
use hir_ub::Poison;

use crate::*;

hir_core::canonicalize_with! {
    AddI: pass_poison_on, integer::subtract_negation;
    SubI: pass_poison_on, integer::cancel_minuend;
    AndI, OrI, XOrI: pass_poison_on, integer::narrow_bitwise;
    CmpI: pass_poison_on, integer::narrow_equality;
    TruncI: pass_poison_on, extended::recognize_high_half;
    AddUIExtended: pass_poison_on, extended::simplify_sum;
    MulSIExtended, MulUIExtended: pass_poison_on, extended::simplify_product;
    Select: select::avoid_poison, select::skip_nested, select::convert_condition;
    MulF, DivF: pass_poison_on, float::cancel_negations;
    CmpF: pass_poison_on, float::decide_comparison, float::compare_as_integer;
    TruncF: pass_poison_on, float::round_once;
    Bitcast: pass_poison_on, float::merge_bitcasts;
    MulI, DivSI, DivUI, CeilDivSI, CeilDivUI, FloorDivSI, RemSI, RemUI: pass_poison_on;
    ShLI, ShRSI, ShRUI, MinSI, MinUI, MaxSI, MaxUI: pass_poison_on;
    AddF, SubF, RemF, NegF, MinimumF, MaximumF, MinNumF, MaxNumF: pass_poison_on;
    ExtSI, ExtUI, IndexCast, IndexCastUI, SIToFP, UIToFP, FPToSI, FPToUI, ExtF: pass_poison_on;
}

fn is_poison(ir: &Ir, value: Value) -> bool {
    value.defined_by::<Poison>(ir).is_some()
}

/// Replaces each result of `op` with poison.
fn replace_with_poison(ir: &mut Ir, op: Op) {
    let types: Vec<_> = op.results(ir).types(ir).collect();
    let builder = &mut Builder::before(ir, op);
    let build = |ty| Poison::build(builder, ty).output(builder);
    let values: Vec<_> = types.into_iter().map(build).collect();
    op.replace_with(ir, &values);
}

/// Replaces an op that has a poison operand with poison.
fn pass_poison_on(ir: &mut Ir, op: impl Deref<Target = Op>) -> bool {
    let has_poison = op.operands(ir).any(|operand| is_poison(ir, operand));
    if has_poison {
        replace_with_poison(ir, *op);
    }
    has_poison
}

/// Replaces `op` with `value`, whose op has just been built and gets the attributes of `op`.
/// Returns `true`, as a pattern does.
fn replace(ir: &mut Ir, op: Op, value: Value) -> bool {
    if let Some(definer) = value.defining_op(ir) {
        definer.inherit_attributes(ir, op);
    }
    op.replace_with(ir, &[value]);
    true
}

/// Whether `value` is the integer `number`, or has that in every element.
fn is_splat_of(ir: &Ir, value: Value, number: i64) -> bool {
    value
        .splat_int(ir)
        .is_some_and(|constant| *constant == Int::new(constant.width(), number))
}

/// Builds the integer constant `number`, or a splat of it. Returns `None`, and builds nothing, if
/// the shape of `ty` is not static.
fn build_splat(builder: &mut Builder<'_>, ty: Type, number: Int) -> Option<Value> {
    constant::make(builder, Attr::splat(ty, &number.into())?, ty)
}

/// An integer that `arith.extsi` or `arith.extui` has widened.
#[derive(Clone, Copy)]
struct Extension {
    source: Value,
    sign: Sign,
}

impl Extension {
    fn of(ir: &Ir, value: Value) -> Option<Self> {
        let op = value.defining_op(ir)?;
        let sign = if op.is::<ExtSI>(ir) {
            Sign::Signed
        } else if op.is::<ExtUI>(ir) {
            Sign::Unsigned
        } else {
            return None;
        };
        let source = op.operand(ir, 0);
        Some(Self { source, sign })
    }

    /// Returns the extensions that give both operands of `op`, if they have one sign and one type.
    fn of_operands(ir: &Ir, op: Op) -> Option<[Self; 2]> {
        let left = Self::of(ir, op.operand(ir, 0))?;
        let right = Self::of(ir, op.operand(ir, 1))?;
        let are_alike = left.sign == right.sign && left.source.ty(ir) == right.source.ty(ir);
        are_alike.then_some([left, right])
    }
}
