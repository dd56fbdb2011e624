//! Predictive commoning: carries a value that one iteration loaded or stored to the next iteration,
//! which would otherwise load it again.
//!
//! ```text
//! for i { x = a[i - 1]; a[i] = y }
//!   =>   if runs { for i (x = a[start - 1]) { a[i] = y; next y } }
//! ```

mod body;

use body::Body;
use hir_analysis::{Aliases, CallEffects, definitions_in_block};
use hir_core::interfaces::{AffineOps, Bound, Dimension, Loop, LoopLike, MemoryAccess};
use hir_core::number::Sign;
use hir_core::traits::NoMemoryEffect;
use hir_core::{Arithmetic, Block, Ir, Mapping, Op, Result, Value};
use hir_edit::AffineArithmetic;
use hir_pass::{Pass, PassContext, Snapshot};

use crate::remark::with_obstacle;
use crate::{guard, innermost_loops};

/// The lowest trip count that is worthwhile. Reuse saves no load in the first iteration.
const FEWEST_TRIPS: u64 = 4;

hir_pass::define! {
    /// Replaces a load with a carried value where the previous iteration loaded or stored the same
    /// element.
    ///
    /// The pass looks in innermost counted loops with a constant step, where stencils and
    /// recurrences are.
    pub struct LoopLoadReuse = "loop-load-reuse" {}
}

impl Pass for LoopLoadReuse {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallEffects>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let mut aliases = Aliases::new(context.snapshot().get());
        reuse_loads(ir, ir.root(), &mut aliases, context);
        Ok(())
    }
}

/// Reuses loads in the innermost loops at or inside `top`.
pub(crate) fn reuse_loads(
    ir: &mut Ir,
    top: Op,
    aliases: &mut Aliases<'_>,
    context: &mut PassContext<'_>,
) {
    for looping in innermost_loops(ir, top) {
        let mut report_clobber = |load: Op, write: Op| {
            context.declined(|| {
                let message =
                    "loaded again in each iteration: another op may write to this element";
                with_obstacle(load.remark(ir, message), ir, write)
            });
        };
        if let Some(plan) = Plan::new(ir, looping, aliases, &mut report_clobber) {
            plan.apply(ir, context);
        }
    }
}

/// Whether some load in `nest` could be reused, but only if overlap is assumed away.
pub(crate) fn would_rely_on_assumptions(ir: &Ir, nest: Loop, aliases: &mut Aliases<'_>) -> bool {
    for looping in innermost_loops(ir, *nest) {
        aliases.retract_to(0);
        let plan = Plan::new(ir, looping, aliases, &mut |_, _| {});
        if plan.is_some() && !aliases.assumptions().is_empty() {
            return true;
        }
    }
    false
}

/// A load that a loop-carried value will replace.
struct Reuse {
    load: MemoryAccess,
    /// The access that loads or stores the same element one iteration earlier.
    source: MemoryAccess,
    /// The ops of the body that compute the load's operands, in order.
    address_ops: Vec<Op>,
}

impl Reuse {
    /// Returns the value that the source loads or stores, which the next iteration receives.
    fn next_value(&self, ir: &Ir) -> Value {
        match self.source.access(ir).stored {
            Some(stored) => stored,
            None => self.source.result(ir, 0),
        }
    }
}

/// Returns the ops of `body` that compute the operands of `load`, if they can be speculated and
/// depend on an iteration only through `counter`.
fn address_ops(ir: &Ir, load: Op, body: Block, counter: Value) -> Option<Vec<Op>> {
    let ops: Vec<_> = load
        .operands(ir)
        .flat_map(|operand| definitions_in_block(ir, operand, body))
        .collect();
    let is_available_early = |value: Value| {
        value == counter
            || value.block(ir) != Some(body)
            || value
                .defining_op(ir)
                .is_some_and(|op| op.is_speculatable(ir))
    };
    let is_computable = ops
        .iter()
        .chain([&load])
        .all(|op| op.operands(ir).all(is_available_early));
    is_computable.then_some(ops)
}

/// Whether the counter's first value can be built in a form that its users accept.
fn can_build_start(ir: &Ir, counter: &Dimension) -> bool {
    match &counter.start {
        Bound::Affine(start) => {
            start.map.results.len() == 1 && ir.context().service::<AffineOps>().is_some()
        }
        Bound::Term(_) => true,
    }
}

/// Builds the counter's first value, in a form that its users accept.
fn build_start(build: &mut Arithmetic<'_>, counter: &Dimension) -> Value {
    if let Bound::Affine(start) = &counter.start
        && counter.start.as_term().is_none()
        && let Some(affine) = build.context().service::<AffineOps>().copied()
    {
        return (affine.apply)(build.builder(), start);
    }
    let start = build.bound(&counter.start, counter.later());
    build.value(start)
}

/// The loads to reuse in one loop.
struct Plan {
    looping: Loop,
    counter: Dimension,
    induction_variable: Value,
    reuses: Vec<Reuse>,
    /// Whether the loop may be zero-trip, so that the loads before it need a guard.
    needs_guard: bool,
}

impl Plan {
    /// Finds the reusable loads of `looping`. Calls `report_clobber` with each load that a write
    /// keeps from being reused, and with that write.
    fn new(
        ir: &Ir,
        looping: Loop,
        aliases: &mut Aliases<'_>,
        report_clobber: &mut dyn FnMut(Op, Op),
    ) -> Option<Self> {
        let shape = looping.shape(ir);
        let block = shape.stages[0].region.block(ir);
        let is_load = |op: Op| {
            !op.has::<NoMemoryEffect>(ir)
                && !op.results(ir).is_empty()
                && op.interface::<MemoryAccess>(ir).is_some()
        };
        if !block.ops(ir).any(is_load) {
            return None;
        }
        let counter = looping.dimensions(ir).pop()?;
        let induction_variable = counter.variable?;
        let step = counter.step.constant_i64(ir)?;
        let is_supported = shape.can_carry()
            && looping.early_exit(ir).is_none()
            && shape.stages.len() == 1
            && !shape.is_tested_at_bottom
            && counter.sign() == Sign::Signed;
        if !is_supported {
            return None;
        }

        let body = Body::of(ir, looping, induction_variable, aliases)?;
        let stride = if counter.is_subtracted {
            step.checked_neg()?
        } else {
            step
        };
        let mut reuses = Vec::new();
        for load in body.accesses.iter().filter(|access| access.is_replaceable) {
            if let Some(source) = body.source(load, stride)
                && let Some(address_ops) = address_ops(ir, *load.op, block, induction_variable)
            {
                match body.clobber(ir, source, load, aliases) {
                    Some(write) => report_clobber(*load.op, write),
                    None => reuses.push(Reuse {
                        load: load.op,
                        source: source.op,
                        address_ops,
                    }),
                }
            }
        }
        if reuses.is_empty() {
            return None;
        }

        let most_trips = aliases.ranges.most_trips(ir, looping);
        if most_trips.is_some_and(|trips| trips < FEWEST_TRIPS)
            || !can_build_start(ir, &counter)
            || guard::check_can_guard(ir, looping, &shape).is_err()
        {
            return None;
        }
        let needs_guard = !aliases.ranges.is_known_to_run(ir, looping);
        Some(Self {
            looping,
            counter,
            induction_variable,
            reuses,
            needs_guard,
        })
    }

    /// Replaces each planned load with a new loop-carried value, whose first value is loaded before
    /// the loop. Guards the loop first if that is needed.
    fn apply(self, ir: &mut Ir, context: &mut PassContext<'_>) {
        let looping = self.looping;
        if self.needs_guard {
            guard::guard_loop(ir, looping);
        }
        let inits = self.build_first_loads(ir);
        looping.add_carried(ir, &inits);

        let next_values: Vec<_> = self
            .reuses
            .iter()
            .map(|reuse| reuse.next_value(ir))
            .collect();
        let all_carried = looping.region_iter_args(ir).to_vec();
        let new_carried = &all_carried[all_carried.len() - inits.len()..];
        looping.shape(ir).stages[0].pass_last(ir, &next_values);

        for (Reuse { load, .. }, &carried) in self.reuses.iter().zip(new_carried) {
            context.did("loads reused", || {
                load.remark(ir, "took this from the iteration before")
            });
            load.replace_with(ir, &[carried]);
        }
    }

    /// Copies the first iteration's loads to before the loop, and returns the loaded values.
    fn build_first_loads(&self, ir: &mut Ir) -> Vec<Value> {
        let mut build = Arithmetic::before(ir, *self.looping);
        let start = build_start(&mut build, &self.counter);
        let mut mapping = Mapping::from_iter([(self.induction_variable, start)]);

        let mut loaded = Vec::with_capacity(self.reuses.len());
        for reuse in &self.reuses {
            for &op in &reuse.address_ops {
                let is_copied = mapping.op(op) != op;
                if !is_copied {
                    build.builder().clone_op(op, &mut mapping);
                }
            }
            let load = build.builder().clone_op(*reuse.load, &mut mapping);
            loaded.push(load.result(&build, 0));
        }
        loaded
    }
}
