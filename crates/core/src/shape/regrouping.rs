//! Finds the one reshape that does the work of two in a row.

use super::{Group, dynamic_count, groups, shape};
use crate::attr::I64Array;
use crate::schema::Schema;
use crate::types::DYNAMIC;
use crate::{Attr, AttrValue, Builder, Ir, Op, OpState, Value};

/// A reshape that only merges dimensions, or only splits them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Regrouping {
    /// Each group of the source's dimensions merges into one.
    Collapse(Vec<Group>),
    /// Each of the source's dimensions splits into a group.
    Expand(Vec<Group>),
}

impl Regrouping {
    /// Returns the reshape from the shape `from` to the shape `to` that equals `self` and then
    /// `next`, if there is one. It is an expansion to dynamic sizes only if `next` is.
    pub fn then(&self, next: &Self, from: &[i64], to: &[i64]) -> Option<Self> {
        if let Some(direct) = Self::between_static(from, to) {
            return Some(direct);
        }
        match (self, next) {
            (Self::Collapse(fine), Self::Collapse(coarse)) => {
                Some(Self::Collapse(composed(fine, coarse)))
            }
            (Self::Expand(coarse), Self::Expand(fine)) => {
                Some(Self::Expand(composed(fine, coarse)))
            }
            (Self::Expand(split), Self::Collapse(merged)) => {
                unions_of(split, merged).map(Self::Collapse)
            }
            (Self::Collapse(merged), Self::Expand(split)) => regrouped(from, merged, to, split)
                .map(Self::Collapse)
                .or_else(|| regrouped(to, split, from, merged).map(Self::Expand)),
        }
    }

    /// Returns a reshape from one static shape to another, if there is one.
    pub fn between_static(from: &[i64], to: &[i64]) -> Option<Self> {
        if from.contains(&DYNAMIC) || to.contains(&DYNAMIC) {
            return None;
        }
        groups_between(from, to)
            .map(Self::Collapse)
            .or_else(|| groups_between(to, from).map(Self::Expand))
    }

    /// Returns the groups as an op stores them.
    pub fn reassociation(&self) -> &'static [Attr] {
        let (Self::Collapse(groups) | Self::Expand(groups)) = self;
        let list = |group: &Group| {
            let members = group.clone().map(|member| (member as i64).to_attr());
            Attr::array(&members.collect::<Vec<_>>())
        };
        let lists: Vec<_> = groups.iter().map(list).collect();
        Attr::array(&lists).to().unwrap_or_default()
    }
}

/// A dialect's `collapse_shape` and `expand_shape`, which have the operands and properties that
/// MLIR gives them.
pub struct ReshapeOps {
    /// The op that merges dimensions.
    pub collapse: &'static Schema,
    /// The op that splits dimensions.
    pub expand: &'static Schema,
}

impl ReshapeOps {
    /// Returns how `op` regroups dimensions, if it is a collapse or an expansion.
    pub fn regrouping(&self, ir: &Ir, op: Op) -> Option<Regrouping> {
        let kind = if op.schema(ir) == self.collapse {
            Regrouping::Collapse
        } else if op.schema(ir) == self.expand {
            Regrouping::Expand
        } else {
            return None;
        };
        groups(op.attribute(ir, "reassociation")?.to()?).map(kind)
    }

    /// Replaces the reshape `op` with `regrouping` of `source`. The regrouping may expand to
    /// dynamic sizes only if `op` is an expansion, which then keeps its sizes.
    pub fn replace(&self, ir: &mut Ir, op: Op, source: Value, regrouping: &Regrouping) {
        let reassociation = Some(Attr::array(regrouping.reassociation()));
        let is_expansion = matches!(regrouping, Regrouping::Expand(_));
        if is_expansion && op.schema(ir) == self.expand {
            op.set_attribute(ir, "reassociation", reassociation);
            op.set_operand(ir, 0, source);
            return;
        }

        let result = op.result(ir, 0);
        let schema = if is_expansion {
            self.expand
        } else {
            self.collapse
        };
        let mut state = OpState::new(schema, op.location(ir));
        state.add_operands([source]);
        if is_expansion {
            // The sizes are all static, so their field has no operands.
            state.add_operands([]);
        }
        state.result_types.push(result.ty(ir));
        let new = Builder::before(ir, op).create(&state);
        new.set_attribute(ir, "reassociation", reassociation);
        if is_expansion {
            let sizes = I64Array(shape(ir, result)).to_attr();
            new.set_attribute(ir, "static_output_shape", Some(sizes));
        }
        op.replace_with_op(ir, new);
    }
}

/// Returns the shape into which `groups` merge `expanded`, unless a size overflows.
pub fn collapsed_shape(groups: &[Group], expanded: &[i64]) -> Option<Vec<i64>> {
    let merge = |group: &Group| {
        let sizes = &expanded[group.clone()];
        if sizes.contains(&DYNAMIC) {
            return Some(DYNAMIC);
        }
        sizes
            .iter()
            .try_fold(1, |product: i64, &size| product.checked_mul(size))
    };
    groups.iter().map(merge).collect()
}

/// Whether these sizes are all known once their product is.
pub fn is_fixed_by_product(sizes: &[i64]) -> bool {
    !sizes.contains(&DYNAMIC) || (dynamic_count(sizes) == 1 && !sizes.contains(&0))
}

/// Returns the groups that merge by the groups `fine`, and then by the groups `coarse`.
fn composed(fine: &[Group], coarse: &[Group]) -> Vec<Group> {
    let merge = |group: &Group| fine[group.start].start..fine[group.end - 1].end;
    coarse.iter().map(merge).collect()
}

/// Returns each of `merged` as a run of the groups in `split`, if it divides none of those.
fn unions_of(split: &[Group], merged: &[Group]) -> Option<Vec<Group>> {
    let union = |merged: &Group| {
        let first = split
            .binary_search_by_key(&merged.start, |group| group.start)
            .ok()?;
        let last = split
            .binary_search_by_key(&merged.end, |group| group.end)
            .ok()?;
        Some(first..last + 1)
    };
    merged.iter().map(union).collect()
}

/// Returns groups that merge the static shape `expanded` into `collapsed`, if there are any.
fn groups_between(expanded: &[i64], collapsed: &[i64]) -> Option<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut end = 0;
    for &size in collapsed {
        let start = end;
        let mut product = 1i64;
        while end == start || product < size {
            product = product.checked_mul(*expanded.get(end)?)?;
            end += 1;
        }
        if product != size {
            return None;
        }
        groups.push(start..end);
    }
    if let Some(last) = groups.last_mut() {
        last.end = expanded.len();
    }
    expanded[end..]
        .iter()
        .all(|&size| size == 1)
        .then_some(groups)
}

/// Returns groups that merge the shape `fine` into `coarse`, where both shapes are splits of the same
/// dimensions: by `fine_groups` and by `coarse_groups`. Each dimension must be whole in `coarse`, or
/// be split alike in both.
fn regrouped(
    fine: &[i64],
    fine_groups: &[Group],
    coarse: &[i64],
    coarse_groups: &[Group],
) -> Option<Vec<Group>> {
    let mut groups = Vec::new();
    for (fine_group, coarse_group) in fine_groups.iter().zip(coarse_groups) {
        let sizes = &fine[fine_group.clone()];
        if coarse_group.len() == 1 {
            groups.push(fine_group.clone());
        } else if *sizes == coarse[coarse_group.clone()] && is_fixed_by_product(sizes) {
            groups.extend(fine_group.clone().map(|dimension| dimension..dimension + 1));
        } else {
            return None;
        }
    }
    (groups.len() == coarse.len()).then_some(groups)
}
