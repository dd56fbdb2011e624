//! Canonicalization: composes constants and the results of `affine.apply` into the maps that use
//! them, and drops unused operands.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint};
use hir_core::prelude::*;
use hir_core::rewrite::Canonicalize;
use hir_core::shape::portable_constant;
use hir_memref::bypass_operand_cast;

use crate::bounds::AffineRange;
use crate::extremes::{apply_only_choice, merge_choices};
use crate::operands::{MapBuilder, has_distinct_operands, substitute_inputs};
use crate::simplify::{has_wide_constant, map_size, simplify};
use crate::{Apply, For, If, Load, Max, Min, Prefetch, Role, Store, VectorLoad, VectorStore};

/// The limit on the estimated size of a composed map, counted in operators and operands.
const MAX_COMPOSED_SIZE: usize = 128;

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Canonicalize: Apply, Min, Max, Load, Store, For, If);
}

/// Rewrites the operands of one map of `user` as expressions over a new list of operands.
struct Composer<'a> {
    ir: &'a Ir,
    user: Op,
    /// The number of operators in the original map.
    size: usize,
    /// Whether `user` is outside a graph region, in which definitions could form a cycle.
    is_ordered: bool,
    composed: MapBuilder,
}

impl Composer<'_> {
    /// Returns the expression that replaces `operand`, which has `role` in the original map.
    fn input(&mut self, operand: Value, role: Role) -> AffineExpr {
        let ir = self.ir;
        if let Some(constant) = portable_constant(ir, operand) {
            return constant.into();
        }
        if let Some(apply) = operand.defined_by::<Apply>(ir)
            && self.can_compose(apply, role)
        {
            let inner = AffineValue {
                map: apply.map(ir),
                operands: apply.inputs(ir).collect(),
            };
            return self.composed.translate_for(ir, &inner, self.user)[0];
        }
        let role = match role {
            Role::Symbol => Role::Symbol,
            Role::Dimension => Role::strongest(ir, operand, self.user),
        };
        self.composed.input(operand, role)
    }

    /// Whether the map of `apply` may replace an operand that has `role`.
    fn can_compose(&self, apply: Apply, role: Role) -> bool {
        let ir = self.ir;
        let map = apply.map(ir);
        let operators = (self.size + 1) * (map_size(map) + 1);
        let is_valid_input = |(position, input): (u32, Value)| {
            let needed = if position < map.dimensions {
                role
            } else {
                Role::Symbol
            };
            needed.surely_admits(ir, input, self.user)
        };
        self.is_ordered
            && operators + apply.inputs(ir).len() <= MAX_COMPOSED_SIZE
            && has_distinct_operands(ir, *apply)
            && (0..).zip(apply.inputs(ir)).all(is_valid_input)
    }
}

/// Returns a map that equals `value` and has simpler operands or expressions, if there is one.
pub(crate) fn improve(ir: &Ir, user: Op, value: &AffineValue) -> Option<AffineValue> {
    compose(ir, user, value).or_else(|| simplify(ir, user, value))
}

/// Returns a map that equals `value` and has simpler operands, if there is one.
fn compose(ir: &Ir, user: Op, value: &AffineValue) -> Option<AffineValue> {
    let map = value.map;
    let mut composer = Composer {
        ir,
        user,
        size: map_size(map),
        is_ordered: user
            .parent_region(ir)
            .is_some_and(|region| !region.is_graph(ir)),
        composed: MapBuilder::default(),
    };
    let mut inputs = vec![AffineExpr::from(0); value.operands.len()];
    for (position, is_used) in used_inputs(value).into_iter().enumerate() {
        if is_used {
            let role = Role::at(position as u32, map.dimensions);
            inputs[position] = composer.input(value.operands[position], role);
        }
    }

    let mut composed = composer.composed;
    composed.results = map
        .results
        .iter()
        .map(|&result| substitute_inputs(map, result, &inputs))
        .collect();
    let composed = composed.finish();
    let is_unchanged =
        composed.operands == value.operands && composed.map.dimensions == map.dimensions;
    (!is_unchanged && stays_defined(ir, map, &inputs, composed.map)).then_some(composed)
}

/// Whether `composed`, which is `original` over `inputs`, is defined wherever those are.
pub(crate) fn stays_defined(
    ir: &Ir,
    original: AffineMap<'_>,
    inputs: &[AffineExpr],
    composed: AffineMap<'_>,
) -> bool {
    let is_portable = |exprs| !has_wide_constant(ir, exprs);
    let was_portable = is_portable(original.results) && is_portable(inputs);
    !may_add_overflow(original, inputs, composed)
        && (is_portable(composed.results) || !was_portable)
}

/// Returns, for each operand of `value`, whether some result uses it.
fn used_inputs(value: &AffineValue) -> Vec<bool> {
    let mut is_used = vec![false; value.operands.len()];
    let mut mark = |leaf| {
        if let Some(position) = value.map.input_position(leaf) {
            is_used[position] = true;
        }
    };
    for result in value.map.results {
        result.fold(&mut mark, &mut |_, (), ()| ());
    }
    is_used
}

/// Whether `composed` has a sum or a product that neither `original` nor its `inputs` computed.
/// Simplifying can make such an expression, which could overflow where nothing did before.
fn may_add_overflow(
    original: AffineMap<'_>,
    inputs: &[AffineExpr],
    composed: AffineMap<'_>,
) -> bool {
    let mut computed = Vec::new();
    for input in inputs {
        input.for_each_checked_part(&mut |part| computed.push(part));
    }
    for result in original.results {
        result.for_each_checked_part(&mut |part| {
            computed.push(substitute_inputs(original, part, inputs))
        });
    }
    let mut has_new_part = false;
    for result in composed.results {
        result.for_each_checked_part(&mut |part| has_new_part |= !computed.contains(&part));
    }
    has_new_part
}

/// Returns `map` with each symbol as a dimension, unless a symbol is a factor or a divisor.
fn without_symbols(map: AffineMap<'_>) -> Option<AffineMap<'static>> {
    let is_pure = |result: &AffineExpr| {
        // Each part gives whether it is a constant, or `None` if it needs a symbol.
        let mut leaf = |leaf| Some(map.input_position(leaf).is_none());
        let mut binary = |op, left: Option<bool>, right: Option<bool>| {
            (op == AffineOp::Add || right?).then_some(left? & right?)
        };
        result.fold(&mut leaf, &mut binary).is_some()
    };
    if map.symbols == 0 || !map.results.iter().all(is_pure) {
        return None;
    }
    let dimensions = map.dimensions + map.symbols;
    let inputs: Vec<_> = (0..dimensions).map(AffineExpr::dimension).collect();
    let substitute = |&result| substitute_inputs(map, result, &inputs);
    let results: Vec<_> = map.results.iter().map(substitute).collect();
    let relaxed = AffineMap {
        dimensions,
        symbols: 0,
        results: &results,
    };
    if may_add_overflow(map, &inputs, relaxed) {
        return None;
    }
    Some(relaxed.interned())
}

/// Makes the applies, loads and stores in `ir` take dimensions in place of symbols, where they can.
pub(crate) fn relax_symbols(ir: &mut Ir) {
    for op in ir.all_ops().collect::<Vec<_>>() {
        if let Some(op) = op.cast::<Apply>(ir)
            && let Some(map) = without_symbols(op.map(ir))
        {
            op.set_map(ir, map);
        } else if let Some(op) = op.cast::<Load>(ir)
            && let Some(map) = without_symbols(op.map(ir))
        {
            op.set_map(ir, map);
        } else if let Some(op) = op.cast::<Store>(ir)
            && let Some(map) = without_symbols(op.map(ir))
        {
            op.set_map(ir, map);
        }
    }
}

/// Implements `Canonicalize` for ops with one map. Each entry has the op, the field with the
/// operands of its map, and the argument for `bypass_operand_cast`.
macro_rules! composed_maps {
    ($($name:ident $operands:ident $casts:expr),*) => {$(
        impl Canonicalize for $name {
            fn canonicalize(self, ir: &mut Ir) -> bool {
                let value = AffineValue {
                    map: self.map(ir),
                    operands: Self::$operands.values(ir, *self).collect(),
                };
                let Some(composed) = improve(ir, *self, &value).or_else(|| merge_choices(ir, *self)) else {
                    return bypass_operand_cast(ir, *self, $casts) || apply_only_choice(ir, *self);
                };
                self.set_map(ir, composed.map);
                Self::$operands.set(ir, *self, &composed.operands);
                true
            }
        }
    )*};
}

composed_maps!(
    Apply INPUTS None,
    Min INPUTS None,
    Max INPUTS None,
    Load INDICES None,
    Store INDICES Some(0),
    VectorLoad INDICES None,
    VectorStore INDICES Some(0),
    Prefetch INDICES None
);

impl Canonicalize for For {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let AffineRange { start, bound, step } = self.range(ir);
        let new_start = improve(ir, *self, &start);
        let new_bound = improve(ir, *self, &bound);
        if new_start.is_none() && new_bound.is_none() {
            return false;
        }
        let range = AffineRange {
            start: new_start.unwrap_or(start),
            bound: new_bound.unwrap_or(bound),
            step,
        };
        self.set_affine_range(ir, range);
        true
    }
}

impl Canonicalize for If {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        // The set is composed as a map that has one result for each constraint.
        let set = self.condition(ir);
        let sides: Vec<_> = set
            .constraints
            .iter()
            .map(|constraint| constraint.expr())
            .collect();
        let as_map = AffineMap {
            results: &sides,
            ..set.domain()
        };
        let value = AffineValue {
            map: as_map.interned(),
            operands: self.inputs(ir).collect(),
        };
        let Some(AffineValue { map, operands }) = improve(ir, *self, &value) else {
            return self.drop_empty_else(ir);
        };

        let with_side = |(old, &side): (&Constraint, &AffineExpr)| match old {
            Constraint::Zero(_) => Constraint::Zero(side),
            Constraint::NonNegative(_) => Constraint::NonNegative(side),
        };
        let constraints: Vec<_> = set
            .constraints
            .iter()
            .zip(map.results)
            .map(with_side)
            .collect();
        let composed = AffineSet {
            dimensions: map.dimensions,
            symbols: map.symbols,
            constraints: &constraints,
        };
        Self::CONDITION.set(ir, *self, Some(composed));
        Self::INPUTS.set(ir, *self, &operands);
        true
    }
}
