//! The memory accesses of a loop body, and their dependences from one iteration to the next.

use hir_analysis::{Accessor, Aliases, Linear, Place};
use hir_core::interfaces::{Loop, LoopLike, MemoryAccess};
use hir_core::traits::NoMemoryEffect;
use hir_core::{Ir, Op, SmallVec, Value};

/// A loop with more ops that have effects is left alone, since each pair of them is compared.
const MOST_EFFECTS: usize = 64;

/// A load or a store that each iteration runs once. Its memref is invariant, and its indices are
/// linear in the induction variable and in invariant values.
pub(super) struct LinearAccess {
    pub op: MemoryAccess,
    /// The position of the op in the body.
    position: usize,
    memref: Value,
    indices: SmallVec<[Linear; 2]>,
    /// Whether the op is a load that the first iteration is sure to reach.
    pub is_replaceable: bool,
}

/// A write to memory, at any depth in the body.
struct Write {
    op: Op,
    /// The position in the body of the op that is or contains the write.
    position: usize,
    place: Place,
}

/// The memory accesses of a loop body.
pub(super) struct Body {
    pub accesses: Vec<LinearAccess>,
    writes: Vec<Write>,
    /// The loop's induction variable.
    counter: Value,
}

impl Body {
    /// Collects the accesses in the body of `looping`, whose induction variable is `counter`.
    /// Returns `None` if too many ops have effects.
    pub(super) fn of(
        ir: &Ir,
        looping: Loop,
        counter: Value,
        aliases: &mut Aliases<'_>,
    ) -> Option<Self> {
        let mut body = Self {
            accesses: Vec::new(),
            writes: Vec::new(),
            counter,
        };
        let mut effect_count = 0;
        let mut is_reached = true;
        for (position, op) in looping.header_region(ir).ops(ir).enumerate() {
            for inner in op.walk(ir).filter(|inner| !inner.has::<NoMemoryEffect>(ir)) {
                effect_count += 1;
                if effect_count > MOST_EFFECTS {
                    return None;
                }
                let side_effects = aliases.side_effects(ir, inner);
                is_reached &= !side_effects.is_observable();
                for reference in &side_effects.references {
                    if reference.is_write() {
                        body.writes.push(Write {
                            op: inner,
                            position,
                            place: reference.place,
                        });
                    }
                }
            }

            if let Some(op) = op.interface::<MemoryAccess>(ir)
                && let Some((memref, indices)) = linear_address(ir, looping, counter, op, aliases)
            {
                let is_replaceable = is_reached && op.access(ir).stored.is_none();
                body.accesses.push(LinearAccess {
                    op,
                    position,
                    memref,
                    indices,
                    is_replaceable,
                });
            }
        }
        Some(body)
    }

    /// Returns the last access of an iteration to the element that `load` reads in the next
    /// iteration, when the induction variable has advanced by `stride`.
    pub(super) fn source(&self, load: &LinearAccess, stride: i64) -> Option<&LinearAccess> {
        let is_invariant = load
            .indices
            .iter()
            .all(|index| self.counter_factor(index) == 0);
        if is_invariant {
            return None;
        }

        let advances_to = |(index, next): (&Linear, &Linear)| {
            let advance = self.counter_factor(index).wrapping_mul(stride);
            index.terms == next.terms && index.constant.wrapping_add(advance) == next.constant
        };
        self.accesses.iter().rfind(|other| {
            other.memref == load.memref && load.indices.iter().zip(&other.indices).all(advances_to)
        })
    }

    /// Returns the coefficient of the induction variable in `index`.
    fn counter_factor(&self, index: &Linear) -> i64 {
        index
            .terms
            .iter()
            .find(|&&(value, _)| value == self.counter)
            .map_or(0, |&(_, factor)| factor)
    }

    /// Returns a write that may clobber the element after `source` in one iteration, or before
    /// `load` in the next. If there is one, the search's no-overlap assumptions are retracted.
    pub(super) fn clobber(
        &self,
        ir: &Ir,
        source: &LinearAccess,
        load: &LinearAccess,
        aliases: &mut Aliases<'_>,
    ) -> Option<Op> {
        let assumption_count = aliases.assumptions().len();
        let clobber = self.writes.iter().find(|write| {
            let mut may_clobber =
                |access| aliases.may_alias(ir, write.place, Place::Cell(Accessor::Element(access)));
            (write.position > source.position && may_clobber(source.op))
                || (write.position < load.position && may_clobber(load.op))
        })?;
        aliases.retract_to(assumption_count);
        Some(clobber.op)
    }
}

/// Returns the memref and the indices of `op`, if the indices are linear and the address depends
/// on an iteration only through `counter`.
fn linear_address(
    ir: &Ir,
    looping: Loop,
    counter: Value,
    op: MemoryAccess,
    aliases: &mut Aliases<'_>,
) -> Option<(Value, SmallVec<[Linear; 2]>)> {
    let is_counter_or_invariant =
        |value: Value| value == counter || looping.is_defined_outside_of_loop(ir, value);
    let (memref, indices) = aliases.address(ir, &op.access(ir));
    let indices: SmallVec<[Linear; 2]> = indices.into_iter().collect::<Option<_>>()?;

    let mut terms = indices.iter().flat_map(|index| &index.terms);
    let is_linear =
        terms.all(|&(value, _)| is_counter_or_invariant(value)) && is_counter_or_invariant(memref);
    is_linear.then_some((memref, indices))
}
