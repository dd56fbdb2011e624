//! What one op does, with calls seen through.

use hir_core::interfaces::{Call, Computation, EffectKind, Expression, MemoryAccess};
use hir_core::number::Sign;
use hir_core::traits::NoMemoryEffect;
use hir_core::{Ir, Op, SmallVec, Value};

use crate::{Aliases, Modes, Place, RangesAt};

/// One thing that an op does to some memory.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// The op.
    pub op: Op,
    /// What it does. It is never an abort.
    pub kind: EffectKind,
    /// Where.
    pub place: Place,
}

impl Touch {
    /// Whether it changes what a later read sees, or whether that is defined.
    pub fn is_write(&self) -> bool {
        matches!(self.kind, EffectKind::Write | EffectKind::Free)
    }
}

/// What an op does, apart from the ops inside it.
#[derive(Clone, Debug, Default)]
pub struct Conduct {
    /// What it does to memory.
    pub touches: SmallVec<[Touch; 2]>,
    /// Whether it may stop the program in a way that can be seen.
    pub may_abort: bool,
    /// Whether it may run for ever.
    pub may_not_end: bool,
    /// Whether nothing is known about it. It then does all of the above, anywhere.
    pub is_unknown: bool,
}

impl Conduct {
    /// Whether the world can tell that it was reached, even if what comes after it is undefined.
    pub fn is_observable(&self) -> bool {
        self.may_abort || self.may_not_end
    }
}

impl Aliases<'_> {
    /// What it costs to run `op` just before `place`, where the program would not have, if that does no harm.
    pub fn speculation_cost(&mut self, ir: &Ir, op: Op, place: Op) -> Option<u32> {
        if let Some(call) = op.interface::<Call>(ir) {
            // What a call promises of its own arguments and results need not hold where it did not run.
            let makes_promises = ["arg_attrs", "res_attrs"].iter().any(|name| op.attribute(ir, name).is_some());
            let summary = self.calls?.of_call(ir, call).filter(|_| !makes_promises)?;
            let is_safe = |(argument, modes): (Value, &Modes)| {
                !modes.must_be_defined || !self.may_be_poison_before(ir, argument, place)
            };
            return summary.speculation_cost.filter(|_| call.call_arguments(ir).zip(&summary.arguments).all(is_safe));
        }
        let is_harmless = match (op.interface::<MemoryAccess>(ir), op.interface::<Computation>(ir)) {
            _ if op.is_speculatable(ir) => true,
            (Some(access), _) => access.access(ir).stored.is_none() && self.is_always_readable(ir, access, place),
            (_, Some(computation)) => {
                op.has::<NoMemoryEffect>(ir) && self.is_safe_division(ir, computation.expression(ir), place)
            }
            _ => false,
        };
        is_harmless.then(|| op.schema(ir).cost())
    }

    fn is_safe_division(&mut self, ir: &Ir, expression: Expression, place: Op) -> bool {
        let Expression::Binary(op, _, divisor, _) = expression else { return false };
        let Some(sign) = op.division_sign() else { return false };
        let is_safe = |ranges: &mut RangesAt| {
            let values = ranges.of(ir, divisor).get(sign);
            values.low > 0 || sign == Sign::Signed && values.high < -1
        };
        self.ranges.always(ir, is_safe) && !self.may_be_poison_before(ir, divisor, place)
    }

    /// What `op` does, apart from the ops inside it.
    pub fn conduct(&mut self, ir: &Ir, op: Op) -> Conduct {
        let (mut conduct, touch) = (Conduct::default(), |kind, place| Touch { op, kind, place });
        if op.has::<NoMemoryEffect>(ir) && !op.has_regions(ir) {
            return conduct;
        } else if let Some(access) = op.interface::<MemoryAccess>(ir) {
            let kind = if access.access(ir).stored.is_some() { EffectKind::Write } else { EffectKind::Read };
            conduct.touches.push(touch(kind, Place::Cell(access)));
        } else if let Some((call, summary)) =
            op.interface::<Call>(ir).and_then(|call| Some((call, self.calls?.of_call(ir, call)?)))
        {
            let arguments = call.call_arguments(ir).zip(&summary.arguments).map(|(memref, &modes)| {
                (if modes.strays { Place::Buffer(memref) } else { Place::Whole(memref) }, modes)
            });
            for (place, Modes { reads, writes, .. }) in
                arguments.chain(summary.globals.iter().map(|&(name, modes)| (Place::Global(name), modes)))
            {
                conduct.touches.extend(
                    reads
                        .then(|| touch(EffectKind::Read, place))
                        .into_iter()
                        .chain(writes.then(|| touch(EffectKind::Write, place))),
                );
            }
            // A memref that comes back may be new.
            conduct.touches.extend(
                op.results(ir)
                    .filter(|result| !result.ty(ir).is_number())
                    .map(|result| touch(EffectKind::Allocate, Place::Whole(result))),
            );
            if summary.allocates {
                conduct.touches.push(touch(EffectKind::Allocate, Place::Anywhere));
            }
            (conduct.may_abort, conduct.may_not_end) = (summary.may_abort, summary.may_not_end);
        } else if let Some(effects) = op.own_effects(ir)
            && !(op.has_regions(ir) && op.has_stray_terminator(ir))
        {
            for effect in effects {
                match (effect.kind, effect.target) {
                    (EffectKind::Abort, _) => conduct.may_abort = true,
                    (EffectKind::Free, Some(memref)) => conduct.touches.push(touch(effect.kind, Place::Buffer(memref))),
                    (kind, target) => conduct.touches.push(touch(kind, target.map_or(Place::Anywhere, Place::Whole))),
                }
            }
            conduct.may_not_end = op.has_regions(ir) && self.ranges.may_not_end(ir, op);
        } else {
            // What it holds may use any value in sight, also an allocation that is handed to no one.
            let hidden = op
                .walk(ir)
                .flat_map(|inner| inner.operands(ir))
                .filter(|value| !value.ty(ir).is_number() && op.has_regions(ir));
            for place in hidden.map(Place::Buffer).chain([Place::Anywhere]) {
                conduct.touches.extend([touch(EffectKind::Read, place), touch(EffectKind::Write, place)]);
            }
            (conduct.may_abort, conduct.may_not_end, conduct.is_unknown) = (true, true, true);
        }
        conduct
    }
}
