//! Reassociations: how the dimensions of an expanded shape merge into those of a collapsed one.

use std::ops::Range;

use super::merged_size;
use crate::{Attr, Ir, Op, Result, ensure};

/// The dimensions of an expanded shape that merge into one.
pub type Group = Range<usize>;

/// Returns the groups of dimensions that a reassociation such as `[[0, 1], [2]]` lists. Returns
/// `None` if a group is empty, or if the dimensions do not count up from 0.
pub fn groups(reassociation: &[Attr]) -> Option<Vec<Group>> {
    let mut groups = Vec::new();
    let mut start = 0;
    for group in reassociation {
        let members = group.to::<&[Attr]>()?;
        let is_consecutive = members
            .iter()
            .zip(start..)
            .all(|(member, dimension)| member.to::<i64>() == Some(dimension as i64));
        if members.is_empty() || !is_consecutive {
            return None;
        }
        let end = start + members.len();
        groups.push(start..end);
        start = end;
    }
    Some(groups)
}

/// Whether `groups` account for all of `sizes`. Dimensions that collapse to rank 0 need no group.
fn covers(groups: &[Group], sizes: &[i64]) -> bool {
    groups.last().is_none_or(|last| last.end == sizes.len())
}

/// Checks that `reassociation` merges the shape `expanded` into `collapsed`. Returns its groups.
///
/// # Errors
///
/// If it does not.
pub fn verify_groups(
    ir: &Ir,
    op: Op,
    reassociation: &[Attr],
    collapsed: &[i64],
    expanded: &[i64],
) -> Result<Vec<Group>> {
    let groups = match groups(reassociation) {
        Some(groups) if groups.len() == collapsed.len() && covers(&groups, expanded) => groups,
        _ => {
            let message = format!(
                "needs to divide {} dimensions, in order, into {} groups",
                expanded.len(),
                collapsed.len()
            );
            return Err(op.error(ir, message));
        }
    };

    for (position, (group, &size)) in groups.iter().zip(collapsed).enumerate() {
        ensure!(
            ir,
            op,
            merged_size(&expanded[group.clone()]) == size,
            "needs the sizes in group #{position} to multiply to the size that stands for them"
        );
    }
    Ok(groups)
}
