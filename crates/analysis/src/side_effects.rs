//! The side effects of one op. Those of a call come from the summary of its callee.

use hir_core::interfaces::{Call, Computation, EffectKind, Expression, MemoryAccess};
use hir_core::number::Sign;
use hir_core::traits::NoMemoryEffect;
use hir_core::{Ir, Op, SmallVec, Value};

use crate::{Aliases, ModRef, Place, RangesAt};

/// One read, write, allocation or free of some memory by an op.
#[derive(Clone, Copy, Debug)]
pub struct MemoryReference {
    /// The op that makes the reference.
    pub op: Op,
    /// The kind of the reference, which is never an abort.
    pub kind: EffectKind,
    /// The memory that is referenced.
    pub place: Place,
}

impl MemoryReference {
    /// Whether the reference may change the result of a later read, or make that read undefined.
    pub fn is_write(&self) -> bool {
        matches!(self.kind, EffectKind::Write | EffectKind::Free)
    }
}

/// The side effects of an op, without those of the ops in its regions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SideEffects {
    /// The memory references that the op may make.
    pub references: SmallVec<[MemoryReference; 2]>,
    /// Whether the op may abort the program.
    pub may_abort: bool,
    /// Whether the op may fail to terminate.
    pub may_not_end: bool,
    /// Whether nothing is known about the op. It may then abort, fail to terminate, and reference any memory.
    pub is_unknown: bool,
}

impl SideEffects {
    /// Whether the op may keep the program from going on. Code that may be undefined cannot move above such an op.
    pub fn is_observable(&self) -> bool {
        self.may_abort || self.may_not_end
    }
}

impl Aliases<'_> {
    /// What it costs to run `op` just before `place`, where the program would not have, if that does no harm.
    pub fn speculation_cost(&mut self, ir: &Ir, op: Op, place: Op) -> Option<u32> {
        if let Some(call) = op.interface::<Call>(ir) {
            // What a call promises of its own arguments and results need not hold where it did not run.
            let makes_promises = ["arg_attrs", "res_attrs"]
                .iter()
                .any(|name| op.attribute(ir, name).is_some());
            let summary = self.calls?.of_call(ir, call)?;
            if makes_promises {
                return None;
            }
            let is_safe = |(argument, mod_ref): (Value, &ModRef)| {
                !mod_ref.must_be_defined || !self.may_be_poison_before(ir, argument, place)
            };
            return summary
                .speculation_cost
                .filter(|_| call.call_arguments(ir).zip(&summary.arguments).all(is_safe));
        }
        let is_harmless = match (
            op.interface::<MemoryAccess>(ir),
            op.interface::<Computation>(ir),
        ) {
            _ if op.is_speculatable(ir) => true,
            (Some(access), _) => {
                access.access(ir).stored.is_none() && self.is_always_readable(ir, access, place)
            }
            (_, Some(computation)) => {
                op.has::<NoMemoryEffect>(ir)
                    && self.is_safe_division(ir, computation.expression(ir), place)
            }
            _ => false,
        };
        is_harmless.then(|| op.schema(ir).cost())
    }

    fn is_safe_division(&mut self, ir: &Ir, expression: Expression, place: Op) -> bool {
        let Expression::Binary(op, _, divisor, _) = expression else {
            return false;
        };
        let Some(sign) = op.division_sign() else {
            return false;
        };
        let is_safe = |ranges: &mut RangesAt| {
            let values = ranges.of(ir, divisor).get(sign);
            values.low > 0 || sign == Sign::Signed && values.high < -1
        };
        self.ranges.always(ir, is_safe) && !self.may_be_poison_before(ir, divisor, place)
    }

    /// What `op` does, apart from the ops inside it.
    pub fn side_effects(&mut self, ir: &Ir, op: Op) -> SideEffects {
        let mut side_effects = SideEffects::default();
        let reference = |kind, place| MemoryReference { op, kind, place };
        if op.has::<NoMemoryEffect>(ir) && !op.has_regions(ir) {
            return side_effects;
        } else if let Some(access) = op.interface::<MemoryAccess>(ir) {
            let kind = if access.access(ir).stored.is_some() {
                EffectKind::Write
            } else {
                EffectKind::Read
            };
            side_effects
                .references
                .push(reference(kind, Place::Cell(access)));
        } else if let Some((call, summary)) = op
            .interface::<Call>(ir)
            .and_then(|call| Some((call, self.calls?.of_call(ir, call)?)))
        {
            let arguments =
                call.call_arguments(ir)
                    .zip(&summary.arguments)
                    .map(|(memref, &mod_ref)| {
                        (
                            if mod_ref.reaches_whole_buffer {
                                Place::Buffer(memref)
                            } else {
                                Place::Whole(memref)
                            },
                            mod_ref,
                        )
                    });
            for (place, ModRef { reads, writes, .. }) in arguments.chain(
                summary
                    .globals
                    .iter()
                    .map(|&(name, mod_ref)| (Place::Global(name), mod_ref)),
            ) {
                side_effects.references.extend(
                    reads
                        .then(|| reference(EffectKind::Read, place))
                        .into_iter()
                        .chain(writes.then(|| reference(EffectKind::Write, place))),
                );
            }
            // A memref that comes back may be new.
            side_effects.references.extend(
                op.results(ir)
                    .filter(|result| !result.ty(ir).is_number())
                    .map(|result| reference(EffectKind::Allocate, Place::Whole(result))),
            );
            if summary.allocates {
                side_effects
                    .references
                    .push(reference(EffectKind::Allocate, Place::Anywhere));
            }
            (side_effects.may_abort, side_effects.may_not_end) =
                (summary.may_abort, summary.may_not_end);
        } else if let Some(effects) = op.own_effects(ir)
            && !(op.has_regions(ir) && op.has_stray_terminator(ir))
        {
            for effect in effects {
                match (effect.kind, effect.target) {
                    (EffectKind::Abort, _) => side_effects.may_abort = true,
                    (EffectKind::Free, Some(memref)) => side_effects
                        .references
                        .push(reference(effect.kind, Place::Buffer(memref))),
                    (kind, target) => side_effects.references.push(reference(
                        kind,
                        target.map_or(Place::Anywhere, Place::Whole),
                    )),
                }
            }
            side_effects.may_not_end = op.has_regions(ir) && self.ranges.may_not_end(ir, op);
        } else {
            // What it holds may use any value in sight, also an allocation that is handed to no one.
            let hidden = op
                .walk(ir)
                .flat_map(|inner| inner.operands(ir))
                .filter(|value| !value.ty(ir).is_number() && op.has_regions(ir));
            for place in hidden.map(Place::Buffer).chain([Place::Anywhere]) {
                side_effects.references.extend([
                    reference(EffectKind::Read, place),
                    reference(EffectKind::Write, place),
                ]);
            }
            (
                side_effects.may_abort,
                side_effects.may_not_end,
                side_effects.is_unknown,
            ) = (true, true, true);
        }
        side_effects
    }
}
