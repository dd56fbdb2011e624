//! Simplifies vectors that are made of scalars: splats, lists of elements and chains of insertions.

use std::ops::Deref;

use hir_core::prelude::*;

use super::constants::few_lanes;
use super::{Rewritten, producer, rebuild, replace_all, replace_with_broadcast, require};
use crate::movement::{Strided, position_of};
use crate::shape::{is_vector, scalar, sizes};
use crate::{Broadcast, FromElements, Insert, POISON_INDEX, ToElements};

/// The most insertions that are passed over because a later one sets the same lane.
const MOST_OVERWRITTEN: usize = 256;

/// Returns the scalar that is in every lane of `value`, if `value` is one or broadcasts one.
fn splat_source(ir: &Ir, value: Value) -> Option<Value> {
    let source = producer::<Broadcast>(ir, value).map_or(value, |broadcast| broadcast.source(ir));
    require(!is_vector(source.ty(ir)))?;
    Some(source)
}

/// Replaces an op whose first two operands have one scalar in all their lanes.
pub(super) fn of_splats(ir: &mut Ir, op: impl Deref<Target = Op>) -> Rewritten {
    let source = splat_source(ir, op.operand(ir, 0))?;
    require(splat_source(ir, op.operand(ir, 1))? == source)?;
    replace_with_broadcast(ir, *op, source)
}

/// Replaces the elements of a vector that was made of scalars with those scalars.
pub(super) fn known_elements(ir: &mut Ir, op: ToElements) -> Rewritten {
    let elements = match producer::<FromElements>(ir, op.source(ir)) {
        Some(origin) => origin.elements(ir).to_vec(),
        None => vec![splat_source(ir, op.source(ir))?; op.elements(ir).len()],
    };
    replace_all(ir, *op, &elements)
}

/// Replaces a list that has one scalar throughout with a broadcast.
pub(super) fn repeated_element(ir: &mut Ir, op: FromElements) -> Rewritten {
    let first = op.operand(ir, 0);
    require(op.elements(ir).all(|element| element == first))?;
    replace_with_broadcast(ir, *op, first)
}

/// Replaces a chain of insertions of scalars that sets every lane with one `vector.from_elements`.
pub(super) fn all_inserted(ir: &mut Ir, op: Insert) -> Rewritten {
    let output = op.output(ir);
    let ty = output.ty(ir);
    // Only the end of a chain is rewritten, so that the work stays linear.
    let continues_chain = |user: Op| user.is::<Insert>(ir) && user.operand(ir, 1) == output;
    require(!output.users(ir).any(continues_chain))?;

    let mut elements = vec![None; few_lanes(ty)?];
    let mut missing = elements.len();
    let mut insert = op;
    for _ in 0..elements.len() + MOST_OVERWRITTEN {
        require(insert.value(ir).ty(ir) == scalar(ty) && insert.dynamic_position(ir).is_empty())?;
        require(!position_of(ir, *insert).contains(&Term::index(POISON_INDEX)))?;
        let lane = Strided::window(sizes(ty), insert.static_position(ir).0, &[]).at(0);
        if elements[lane].is_none() {
            elements[lane] = Some(insert.value(ir));
            missing -= 1;
        }
        if missing == 0 {
            let elements: Vec<_> = elements.into_iter().flatten().collect();
            return rebuild(ir, *op, |builder| {
                FromElements::build(builder, &elements, ty)
            });
        }
        insert.dest(ir).only_use(ir)?;
        insert = producer(ir, insert.dest(ir))?;
    }
    None
}
