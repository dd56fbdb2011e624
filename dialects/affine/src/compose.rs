//! Takes constants and the results of `affine.apply` into the maps that use them, and drops unused operands.

use hir_core::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint};
use hir_core::prelude::*;
use hir_core::rewrite::Canonicalize;
use hir_memref::bypass_operand_cast;

use crate::bounds::AffineRange;
use crate::operands::MapBuilder;
use crate::{Apply, For, If, Load, Max, Min, Role, Store};

/// The most operands and the most operators that composing may leave a map with.
const LARGEST_MAP: usize = 32;

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, Canonicalize: Apply, Min, Max, Load, Store, For, If);
}

/// How many operators a map has, and whether all are sums and products. Only those take other maps in.
fn measure(map: AffineMap<'_>) -> (usize, bool) {
    let mut binary = |op, left: (usize, bool), right: (usize, bool)| {
        (
            left.0 + right.0 + 1,
            left.1 && right.1 && matches!(op, AffineOp::Add | AffineOp::Mul),
        )
    };
    map.results
        .iter()
        .map(|result| result.fold(&mut |_| (0, true), &mut binary))
        .fold((0, true), |all, one| (all.0 + one.0, all.1 && one.1))
}

/// The same map over simpler operands, if there are any.
fn compose(ir: &Ir, user: Op, value: &AffineValue) -> Option<AffineValue> {
    let (size, is_polynomial) = measure(value.map);
    let mut built = MapBuilder::default();
    let is_ordered = user
        .parent_region(ir)
        .is_some_and(|region| !region.is_graph(ir));
    let mut input = |position: usize| {
        let operand = value.operands[position];
        let is_symbol = position >= value.map.dimensions as usize;
        let is_symbol_too = |inner: Value| Role::Symbol.admits(ir, inner, user) == Some(true);
        let can_take = |apply: &Apply| {
            let role = if is_symbol {
                Role::Symbol
            } else {
                Role::Dimension
            };
            let is_small = (size + 1) * (measure(apply.map(ir)).0 + 1) + apply.inputs(ir).len()
                <= 4 * LARGEST_MAP;
            let roles = (0..).zip(apply.inputs(ir)).map(|(at, inner)| {
                (
                    if at < apply.map(ir).dimensions {
                        role
                    } else {
                        Role::Symbol
                    },
                    inner,
                )
            });
            is_ordered
                && is_polynomial
                && is_small
                && roles
                    .into_iter()
                    .all(|(role, inner)| role.admits(ir, inner, user) == Some(true))
        };
        match (
            operand.constant_i64(ir),
            operand.defined_by::<Apply>(ir).filter(can_take),
        ) {
            (Some(constant), _) => constant.into(),
            (_, Some(apply)) => {
                let inner = AffineValue {
                    map: apply.map(ir),
                    operands: apply.inputs(ir).collect(),
                };
                built.translate_as(&inner, |_, value| is_symbol_too(value))[0]
            }
            _ => built.input(operand, is_symbol || is_symbol_too(operand)),
        }
    };
    let mut is_used = vec![false; value.operands.len()];
    value.map.results.iter().for_each(|result| {
        result.fold(
            &mut |leaf| {
                value
                    .map
                    .input_position(leaf)
                    .into_iter()
                    .for_each(|at| is_used[at] = true)
            },
            &mut |_, (), ()| (),
        )
    });
    let inputs: Vec<_> = is_used
        .into_iter()
        .enumerate()
        .map(|(position, is_used)| if is_used { input(position) } else { 0.into() })
        .collect();
    let replace = |leaf| {
        value
            .map
            .input_position(leaf)
            .map_or_else(|| AffineExpr::new(leaf), |position| inputs[position])
    };
    built.results = value
        .map
        .results
        .iter()
        .map(|result| result.substitute(replace))
        .collect();
    let results = built.results.clone();
    let composed = built.finish();
    if composed.operands == value.operands && composed.map.dimensions == value.map.dimensions {
        return None;
    }
    // Simplifying may make a new product or sum, which could overflow where none did.
    let mut computed = Vec::new();
    for input in &inputs {
        input.for_each_checked_part(&mut |part| computed.push(part));
    }
    for result in value.map.results {
        result.for_each_checked_part(&mut |part| computed.push(part.substitute(replace)));
    }
    let mut is_safe = true;
    for result in results {
        result.for_each_checked_part(&mut |part| is_safe &= computed.contains(&part));
    }
    is_safe.then_some(composed)
}

macro_rules! composed_maps {
    ($($name:ident $operands:ident $casts:expr),*) => {$(
        impl Canonicalize for $name {
            fn canonicalize(self, ir: &mut Ir) -> bool {
                let composed = compose(ir, *self, &AffineValue { map: self.map(ir), operands: Self::$operands.values(ir, *self).collect() });
                let apply = |AffineValue { map, operands }| {
                    self.set_map(ir, map);
                    Self::$operands.set(ir, *self, &operands);
                };
                composed.map(apply).is_some() || bypass_operand_cast(ir, *self, $casts)
            }
        }
    )*};
}

composed_maps!(Apply INPUTS None, Min INPUTS None, Max INPUTS None, Load INDICES None, Store INDICES Some(0));

impl Canonicalize for For {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let AffineRange { start, bound, step } = self.range(ir);
        let composed = [&start, &bound].map(|end| compose(ir, *self, end));
        let has_changed = composed.iter().any(Option::is_some);
        let [new_start, new_bound] = composed;
        has_changed
            .then(|| {
                self.set_affine_range(
                    ir,
                    AffineRange {
                        start: new_start.unwrap_or(start),
                        bound: new_bound.unwrap_or(bound),
                        step,
                    },
                )
            })
            .is_some()
    }
}

impl Canonicalize for If {
    fn canonicalize(self, ir: &mut Ir) -> bool {
        let set = self.condition(ir);
        let sides: Vec<_> = set
            .constraints
            .iter()
            .map(|constraint| constraint.expr())
            .collect();
        let value = AffineValue {
            map: AffineMap {
                results: &sides,
                ..set.domain()
            }
            .interned(),
            operands: self.inputs(ir).collect(),
        };
        let Some(AffineValue { map, operands }) = compose(ir, *self, &value) else {
            return false;
        };
        let rebuilt = |(old, &side): (&Constraint, &AffineExpr)| {
            if matches!(old, Constraint::Zero(_)) {
                Constraint::Zero(side)
            } else {
                Constraint::NonNegative(side)
            }
        };
        let constraints: Vec<_> = set
            .constraints
            .iter()
            .zip(map.results)
            .map(rebuilt)
            .collect();
        Self::CONDITION.set(
            ir,
            *self,
            Some(AffineSet {
                dimensions: map.dimensions,
                symbols: map.symbols,
                constraints: &constraints,
            }),
        );
        Self::INPUTS.set(ir, *self, &operands);
        true
    }
}
