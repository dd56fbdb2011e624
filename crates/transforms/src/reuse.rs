//! Carries what one iteration loaded or stored to the next, which would load it again.
//!
//! ```text
//! for i { x = a[i - 1]; a[i] = y }   =>   if runs { for i (x = a[start - 1]) { a[i] = y; next y } }
//! ```

use hir_analysis::{Aliases, CallEffects, Linear, Place, definitions_in_block};
use hir_core::interfaces::{AffineOps, Bound, Dimension, Loop, LoopLike, MemoryAccess};
use hir_core::number::Sign;
use hir_core::traits::NoMemoryEffect;
use hir_core::{Arithmetic, Block, Ir, Mapping, Op, Result, SmallVec, Value};
use hir_edit::AffineArithmetic;
use hir_pass::{Pass, PassContext, Snapshot};

use crate::{guard, innermost_loops};

/// A loop that has more effects than this is left alone, since each pair of them is compared.
const MOST_EFFECTS: usize = 64;
/// The first iteration loads as much as before, so a shorter loop gains too little.
const FEWEST_TRIPS: u64 = 4;

hir_pass::define! {
    /// Replaces a load with a carried value where the iteration before loaded or stored the same element.
    ///
    /// It looks in innermost counted loops with a constant step, where stencils and recurrences are.
    pub struct LoopLoadReuse = "loop-load-reuse" {}
}

impl Pass for LoopLoadReuse {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        reuse_loads(
            ir,
            ir.root(),
            &mut Aliases::new(context.snapshot().get()),
            context,
        );
        Ok(())
    }
}

/// Works on the innermost loops at or inside `top`.
pub(crate) fn reuse_loads(
    ir: &mut Ir,
    top: Op,
    aliases: &mut Aliases<'_>,
    context: &mut PassContext<'_>,
) {
    for looping in innermost_loops(ir, top) {
        let mut decline = |load: Op, write: Op| {
            let remark = || {
                load.remark(
                    ir,
                    "loaded again in each iteration: another op may write to this element",
                )
            };
            context.declined(|| remark().label(write.location(ir), "this is in the way"));
        };
        if let Some(plan) = Plan::new(ir, looping, aliases, &mut decline) {
            plan.apply(ir, context);
        }
    }
}

/// Whether some load in `nest` could be reused, but only if overlap is assumed away.
pub(crate) fn would_rely_on_assumptions(ir: &Ir, nest: Loop, aliases: &mut Aliases<'_>) -> bool {
    innermost_loops(ir, *nest).into_iter().any(|looping| {
        aliases.retract_to(0);
        Plan::new(ir, looping, aliases, &mut |_, _| {}).is_some()
            && !aliases.assumptions().is_empty()
    })
}

/// A load or a store that each iteration runs once.
struct Step {
    access: MemoryAccess,
    /// Its place among the ops of the body.
    order: usize,
    memref: Value,
    indices: SmallVec<[Linear; 2]>,
    /// Whether it is a load that the first iteration is sure to reach.
    is_replaceable: bool,
}

/// What the body does to memory.
#[derive(Default)]
struct Body {
    steps: Vec<Step>,
    /// Each with the place of its op among those of the body.
    writes: Vec<(usize, Op, Place)>,
}

impl Body {
    fn of(ir: &Ir, looping: Loop, counter: Value, aliases: &mut Aliases<'_>) -> Option<Self> {
        let mut this = Self::default();
        let mut effects = 0;
        let mut is_reached = true;
        let is_steady =
            |value: Value| value == counter || looping.is_defined_outside_of_loop(ir, value);
        for (order, op) in looping.header_region(ir).ops(ir).enumerate() {
            for inner in op.walk(ir).filter(|inner| !inner.has::<NoMemoryEffect>(ir)) {
                effects += 1;
                if effects > MOST_EFFECTS {
                    return None;
                }
                let side_effects = aliases.side_effects(ir, inner);
                is_reached &= !side_effects.is_observable();
                this.writes.extend(
                    side_effects
                        .references
                        .iter()
                        .filter(|reference| reference.is_write())
                        .map(|reference| (order, inner, reference.place)),
                );
            }
            let Some(access) = op.interface::<MemoryAccess>(ir) else {
                continue;
            };
            let (memref, indices) = aliases.address(ir, &access.access(ir));
            let is_steady_sum = |index: &Linear| index.terms.iter().all(|term| is_steady(term.0));
            let indices = indices
                .into_iter()
                .map(|index| index.filter(is_steady_sum))
                .collect::<Option<_>>();
            let is_replaceable = is_reached && access.access(ir).stored.is_none();
            this.steps
                .extend(indices.filter(|_| is_steady(memref)).map(|indices| Step {
                    access,
                    order,
                    memref,
                    indices,
                    is_replaceable,
                }));
        }
        Some(this)
    }

    /// The last access to the element that `load` will reach once `counter` has moved by `stride`.
    fn source(&self, load: &Step, counter: Value, stride: i64) -> Option<&Step> {
        let factor = |index: &Linear| {
            index
                .terms
                .iter()
                .find(|term| term.0 == counter)
                .map_or(0, |term| term.1)
        };
        let is_next = |(index, other): (&Linear, &Linear)| {
            index.terms == other.terms
                && index
                    .constant
                    .wrapping_add(factor(index).wrapping_mul(stride))
                    == other.constant
        };
        let is_source = |other: &&Step| {
            other.memref == load.memref && load.indices.iter().zip(&other.indices).all(is_next)
        };
        self.steps
            .iter()
            .rfind(is_source)
            .filter(|_| load.indices.iter().any(|index| factor(index) != 0))
    }

    /// A write that may change the element after `source` in one iteration, or before `load` in the next.
    fn obstacle(
        &self,
        ir: &Ir,
        source: &Step,
        load: &Step,
        aliases: &mut Aliases<'_>,
    ) -> Option<Op> {
        let assumed = aliases.assumptions().len();
        let found = self.writes.iter().find(|&&(order, _, place)| {
            order > source.order && aliases.may_alias(ir, place, Place::Cell(source.access))
                || order < load.order && aliases.may_alias(ir, place, Place::Cell(load.access))
        })?;
        aliases.retract_to(assumed);
        Some(found.1)
    }
}

struct Reuse {
    load: MemoryAccess,
    source: MemoryAccess,
    /// The ops of the body that compute the load's operands, in order.
    address: Vec<Op>,
}

struct Plan {
    looping: Loop,
    counter: Dimension,
    variable: Value,
    reuses: Vec<Reuse>,
    needs_guard: bool,
}

/// The ops of `body` that compute the operands of `load`, if the counter is all that they need from an iteration.
fn address(ir: &Ir, load: Op, body: Block, counter: Value) -> Option<Vec<Op>> {
    let ops: Vec<_> = load
        .operands(ir)
        .flat_map(|operand| definitions_in_block(ir, operand, body))
        .collect();
    let is_known = |value: Value| {
        value == counter
            || value.block(ir) != Some(body)
            || value
                .defining_op(ir)
                .is_some_and(|op| op.is_speculatable(ir))
    };
    let is_computable = ops
        .iter()
        .chain([&load])
        .all(|op| op.operands(ir).all(is_known));
    is_computable.then_some(ops)
}

impl Plan {
    fn new(
        ir: &Ir,
        looping: Loop,
        aliases: &mut Aliases<'_>,
        decline: &mut dyn FnMut(Op, Op),
    ) -> Option<Self> {
        let shape = looping.shape(ir);
        let counter = looping.dimensions(ir).pop()?;
        let variable = counter.variable?;
        let step = counter.step.constant_i64(ir)?;
        let is_plain = looping.can_change_carried(ir)
            && shape.stages.len() == 1
            && !shape.is_tested_at_bottom
            && counter.sign() == Sign::Signed;
        if !is_plain {
            return None;
        }
        let body = Body::of(ir, looping, variable, aliases)?;
        let block = shape.stages[0].region.block(ir);
        let stride = if counter.is_subtracted {
            step.checked_neg()?
        } else {
            step
        };
        let reuse = |load: &Step| {
            let source = body.source(load, variable, stride)?;
            let address = address(ir, *load.access, block, variable)?;
            let obstacle = body
                .obstacle(ir, source, load, aliases)
                .inspect(|&write| decline(*load.access, write));
            obstacle.is_none().then_some(Reuse {
                load: load.access,
                source: source.access,
                address,
            })
        };
        let reuses: Vec<_> = body
            .steps
            .iter()
            .filter(|step| step.is_replaceable)
            .filter_map(reuse)
            .collect();
        let has_usable_start = || match &counter.start {
            Bound::Affine(start) => {
                start.map.results.len() == 1 && ir.context().service::<AffineOps>().is_some()
            }
            Bound::Term(_) => true,
        };
        let is_worthwhile = !reuses.is_empty()
            && aliases
                .ranges
                .most_trips(ir, looping)
                .is_none_or(|trips| trips >= FEWEST_TRIPS);
        if !is_worthwhile || !has_usable_start() || guard::check(ir, looping, &shape).is_err() {
            return None;
        }
        let needs_guard = !aliases.ranges.is_known_to_run(ir, looping);
        Some(Self {
            looping,
            counter,
            variable,
            reuses,
            needs_guard,
        })
    }

    /// The counter's first value, in a form that its users accept.
    fn start(&self, build: &mut Arithmetic<'_>) -> Value {
        match (
            &self.counter.start,
            self.counter.start.as_term(),
            build.context().service::<AffineOps>().copied(),
        ) {
            (Bound::Affine(start), None, Some(affine)) => (affine.apply)(build.builder(), start),
            (start, ..) => {
                let start = build.bound(start, self.counter.later());
                build.value(start)
            }
        }
    }

    fn apply(self, ir: &mut Ir, context: &mut PassContext<'_>) {
        let looping = self.looping;
        let count = self.reuses.len();
        if self.needs_guard {
            guard::guard_loop(ir, looping);
        }
        let mut build = Arithmetic::before(ir, *looping);
        let mut first = Mapping::from_iter([(self.variable, self.start(&mut build))]);
        let load_first = |reuse: &Reuse| {
            for &op in &reuse.address {
                if first.op(op) == op {
                    build.builder().clone_op(op, &mut first);
                }
            }
            build
                .builder()
                .clone_op(*reuse.load, &mut first)
                .result(&build, 0)
        };
        let inits: Vec<_> = self.reuses.iter().map(load_first).collect();
        looping.add_carried(ir, &inits);
        let next = |Reuse { source, .. }: &Reuse| {
            source
                .access(ir)
                .stored
                .unwrap_or_else(|| source.result(ir, 0))
        };
        let passed: Vec<_> = self.reuses.iter().map(next).collect();
        let state = looping.region_iter_args(ir).to_vec();
        looping.shape(ir).stages[0].pass_last(ir, &passed);
        for (Reuse { load, .. }, &carried) in self.reuses.iter().zip(&state[state.len() - count..])
        {
            context.did("loads reused", || {
                load.remark(ir, "took this from the iteration before")
            });
            load.replace_with(ir, &[carried]);
        }
    }
}
