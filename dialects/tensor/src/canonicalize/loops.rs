//! Gives a loop-carried tensor the static sizes of its initial value, if the loop keeps them.
//!
//! ```text
//! for (%a = cast %t) { yield f(%a) }   =>   cast (for (%a = %t) { yield cast f(cast %a) })
//! ```
//!
//! The casts in the body then cancel, or are absorbed. Loops are read through their interfaces alone.

use hir_core::Use;
use hir_core::prelude::*;
use hir_core::shape::shape;
use hir_core::types::DYNAMIC;

use super::{retype, retype_result, slice};
use crate::{Cast, ParallelInsertSlice, cast_to, source_of_forgetful_cast};

/// One loop-carried value.
#[derive(Clone, Copy)]
struct Carried {
    looping: Loop,
    position: usize,
}

/// Refines a loop-carried value whose initial or next value is the result of `op`.
pub(super) fn refine_carried(ir: &mut Ir, op: Cast) -> bool {
    let uses = op.output(ir).uses(ir);
    let candidates: Vec<_> = uses.filter_map(|used| Carried::fed_by(ir, used)).collect();
    candidates.into_iter().any(|carried| carried.refine(ir))
}

impl Carried {
    /// Returns the loop-carried value that `used` initializes or passes on.
    fn fed_by(ir: &Ir, used: Use) -> Option<Self> {
        let is_terminator = used.op.has::<Terminator>(ir);
        let holder = if is_terminator {
            used.op.parent(ir)?
        } else {
            used.op
        };
        let looping = holder.interface::<Loop>(ir)?;
        let operands = if is_terminator {
            looping.yielded_operands(ir)
        } else {
            looping.init_operands(ir)
        };
        let position = operands.iter().position(|&operand| operand == used)?;
        Some(Self { looping, position })
    }

    /// Returns the arguments that receive the value, in each stage.
    fn arguments(self, ir: &Ir, loop_shape: &LoopShape) -> Option<Vec<Value>> {
        if !loop_shape.is_parallel {
            let stages = loop_shape.stages.iter();
            return stages
                .map(|stage| stage.state(ir).get(self.position))
                .collect();
        }
        let arguments = self.looping.destination_arguments(ir)?;
        Some(vec![arguments.get(self.position)?])
    }

    /// Returns the operand through which each stage passes the value on.
    fn passing_operands(self, ir: &Ir, loop_shape: &LoopShape) -> Vec<Use> {
        let in_stage = |stage: &Stage| {
            stage
                .passed?
                .uses(ir, stage.region.terminator(ir))
                .nth(self.position)
        };
        loop_shape.stages.iter().filter_map(in_stage).collect()
    }

    fn refine(self, ir: &mut Ir) -> bool {
        let loop_shape = self.looping.shape(ir);
        let Some(&init) = self.looping.init_operands(ir).get(self.position) else {
            return false;
        };
        let Some(result) = self.looping.loop_results(ir).get(self.position) else {
            return false;
        };
        let Some(arguments) = self.arguments(ir, &loop_shape) else {
            return false;
        };
        let Some(source) = source_of_forgetful_cast(ir, init.get(ir)) else {
            return false;
        };
        let old = init.get(ir).ty(ir);
        let ty = source.ty(ir);
        let sizes = shape(ir, source);
        let keeps_sizes = |&holder: &Value| holder.ty(ir) == old && has_sizes(ir, holder, sizes);
        let stays_valid = |argument: &Value| argument.uses(ir).all(|used| accepts(ir, used, sizes));
        if ty == old
            || !arguments.iter().chain([&result]).all(keeps_sizes)
            || !arguments.iter().all(stays_valid)
        {
            return false;
        }

        init.set(ir, source);
        for argument in arguments {
            if let Some(block) = argument.block(ir) {
                retype(ir, argument, ty, Position::start(ir, block), |ir, used| {
                    !is_updated_in_parallel(ir, used)
                });
            }
        }
        for passed in self.passing_operands(ir, &loop_shape) {
            let next = passed.get(ir);
            let next = cast_to(&mut Builder::before(ir, passed.op), next, ty);
            passed.set(ir, next);
        }
        retype_result(ir, result, ty);
        true
    }
}

/// Whether `tensor` is known to have every size that is static in `sizes`.
fn has_sizes(ir: &Ir, tensor: Value, sizes: &[i64]) -> bool {
    sizes.iter().enumerate().all(|(dimension, &size)| {
        size == DYNAMIC || tensor.size(ir, dimension) == Size::Term(Term::index(size))
    })
}

/// Whether `used` is the destination of an update by one iteration of a parallel loop. Such an
/// operand cannot be a cast.
fn is_updated_in_parallel(ir: &Ir, used: Use) -> bool {
    used.op.is::<ParallelInsertSlice>(ir)
        && ParallelInsertSlice::DESTINATION
            .range(ir, used.op)
            .contains(&used.position)
}

/// Whether the user of a loop's argument stays valid when that argument gets the shape `sizes`.
fn accepts(ir: &Ir, used: Use, sizes: &[i64]) -> bool {
    if let Some(insertion) = used.op.cast::<ParallelInsertSlice>(ir) {
        return !is_updated_in_parallel(ir, used) || slice::fits(ir, insertion.slicing(ir), sizes);
    }
    used.op
        .parent(ir)
        .is_none_or(|parent| !parent.has::<CombinesInParallel>(ir))
}
