//! Finds whether a loop treats a tensor or a vector that it carries like a buffer.
//!
//! The *versions* of a loop-carried value are the value itself, the result of each write to a
//! version, and each phi that merges versions. They behave like one buffer if they are used only by
//! accessors, and if no access looks back past a write to its own cell. A cell can then be promoted
//! as a cell in memory is.

use hashbrown::{HashMap, HashSet};
use hir_analysis::{Accessor, Phi};
use hir_core::interfaces::{EarlyExit, Loop, RegionBranch};
use hir_core::limits::recurse;
use hir_core::traits::{ReadsOnlyShape, Terminator};
use hir_core::{Ir, Op, Region, SmallVec, Use, Value};

use super::Involved;
use crate::licm::{LicmConfig, Refusal};

/// Where a loop-carried value enters and leaves its loop.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub init: Use,
    pub result: Value,
}

/// The versions of one loop-carried value.
pub(super) struct Versions {
    values: HashSet<Value>,
    /// The reads and writes of the versions, in program order.
    pub accessors: Vec<Accessor>,
    /// How the loop carries the versions, or why they do not behave like a buffer.
    pub carried: Result<Carried, Refusal>,
}

impl Versions {
    /// Finds the versions of `argument`, which `looping` carries.
    pub(super) fn of(ir: &Ir, looping: Loop, argument: Value, config: &LicmConfig) -> Self {
        let mut search = Search {
            looping,
            values: HashSet::from([argument]),
            pending: vec![argument],
            phis: vec![argument],
            accessors: HashMap::new(),
            obstacle: None,
        };
        let cap = config.promotion_access_cap;
        while let Some(version) = search.pending.pop() {
            if search.values.len().max(search.accessors.len()) > cap {
                search.obstacle = Some(Refusal::TooManyAccesses(cap));
                break;
            }
            for operand in version.uses(ir) {
                search.follow(ir, operand);
            }
        }

        let mut accessors = Vec::new();
        if !search.accessors.is_empty() {
            let in_order = looping.walk(ir).filter_map(|op| search.accessors.get(&op));
            accessors.extend(in_order);
        }
        Self {
            accessors,
            carried: search.carried(ir),
            values: search.values,
        }
    }

    /// Checks that the cell whose accesses are `involved` is only ever read, written or passed on
    /// in a version that has the latest write to that cell.
    pub(super) fn check_uses_are_current(
        &self,
        ir: &Ir,
        looping: Loop,
        involved: &Involved,
    ) -> Result<(), Refusal> {
        let mut epochs = Epochs {
            versions: &self.values,
            involved,
            of_version: HashMap::new(),
            count: 0,
        };
        epochs.visit_regions(ir, *looping, 0)
    }
}

/// The state of the search for versions.
struct Search {
    looping: Loop,
    values: HashSet<Value>,
    /// The versions whose uses are yet to be followed.
    pending: Vec<Value>,
    /// The versions that are region arguments, or results of ops with regions.
    phis: Vec<Value>,
    accessors: HashMap<Op, Accessor>,
    /// The first reason found why the versions do not behave like a buffer.
    obstacle: Option<Refusal>,
}

impl Search {
    /// Records what the op of `operand` does with the version that it is given.
    fn follow(&mut self, ir: &Ir, operand: Use) {
        if let Some(access) = Accessor::of(ir, operand.op)
            && access
                .subset(ir)
                .is_some_and(|subset| subset.container == operand)
        {
            self.accessors.insert(*access, access);
            if access.is_store(ir) && self.values.insert(access.result(ir, 0)) {
                self.pending.push(access.result(ir, 0));
            }
            return;
        }
        if operand.op.has::<ReadsOnlyShape>(ir) {
            return;
        }

        let receivers = self.receivers(ir, operand);
        if receivers.is_empty() {
            self.obstacle.get_or_insert(Refusal::UsedWhole(operand.op));
        }
        for phi in receivers {
            if self.values.insert(phi) {
                self.phis.push(phi);
                if phi.defining_op(ir) != Some(*self.looping) {
                    self.pending.push(phi);
                }
            }
        }
    }

    /// Returns the phis at or inside the loop that `operand` is passed to.
    fn receivers(&self, ir: &Ir, operand: Use) -> SmallVec<[Value; 2]> {
        let op = operand.op;
        let holder = match op.interface::<EarlyExit>(ir) {
            Some(exit) => exit.target(ir),
            None if op.has::<Terminator>(ir) => op.parent(ir),
            None => Some(op),
        };
        let is_parallel = |op: Op| {
            op.interface::<Loop>(ir)
                .is_some_and(|looping| looping.shape(ir).is_parallel)
        };

        let mut receivers = SmallVec::new();
        if let Some(holder) = holder
            && self.looping.contains(ir, holder)
            && !is_parallel(holder)
            && let Some(branch) = holder.interface::<RegionBranch>(ir)
        {
            for edge in branch.edges(ir) {
                if edge.source == op
                    && edge.operands.contains(&operand.position)
                    && let Some(input) = edge.inputs.get(operand.position - edge.operands.start)
                {
                    receivers.push(input);
                }
            }
        }
        receivers
    }

    /// Checks that the versions start from one init, end in one result, and mix with no other value.
    fn carried(&self, ir: &Ir) -> Result<Carried, Refusal> {
        if let Some(obstacle) = self.obstacle {
            return Err(obstacle);
        }
        let loop_op = *self.looping;
        let mut init = None;
        let mut result = None;
        for &value in &self.phis {
            if value.defining_op(ir) == Some(loop_op) && result.replace(value).is_some() {
                return Err(Refusal::Replaced(loop_op));
            }
            let phi = Phi::of(ir, value).ok_or(Refusal::CannotCarry(loop_op))?;
            for incoming in phi.incoming {
                let is_foreign = if incoming.op == loop_op {
                    *init.get_or_insert(incoming) != incoming
                } else {
                    !self.values.contains(&incoming.get(ir))
                };
                if is_foreign {
                    return Err(Refusal::Replaced(incoming.op));
                }
            }
        }
        match (init, result) {
            (Some(init), Some(result)) => Ok(Carried { init, result }),
            _ => Err(Refusal::Replaced(loop_op)),
        }
    }
}

/// Numbers the stretches of the loop in which one cell does not change. A version belongs to the
/// epoch in which it is defined, and is stale in any other.
struct Epochs<'a> {
    versions: &'a HashSet<Value>,
    involved: &'a Involved,
    of_version: HashMap<Value, u32>,
    count: u32,
}

impl Epochs<'_> {
    fn next(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    fn define(&mut self, values: impl Iterator<Item = Value>, epoch: u32) {
        for value in values.filter(|value| self.versions.contains(value)) {
            self.of_version.insert(value, epoch);
        }
    }

    fn holds_store(&self, op: Op) -> bool {
        self.involved.get(&op) == Some(&true)
    }

    /// Visits the regions of `op`, which control reaches in `epoch`.
    fn visit_regions(&mut self, ir: &Ir, op: Op, epoch: u32) -> Result<(), Refusal> {
        let changes_between_runs = self.holds_store(op) && op.interface::<Loop>(ir).is_some();
        for region in op.regions(ir) {
            let at_entry = if changes_between_runs {
                self.next()
            } else {
                epoch
            };
            recurse(|| self.visit_region(ir, region, at_entry))?;
        }
        Ok(())
    }

    fn visit_region(&mut self, ir: &Ir, region: Region, mut epoch: u32) -> Result<(), Refusal> {
        self.define(region.arguments(ir), epoch);
        for op in region.ops(ir) {
            self.check_operands(ir, op, epoch)?;
            self.visit_regions(ir, op, epoch)?;
            if self.holds_store(op) {
                epoch = self.next();
            }
            self.define(op.results(ir), epoch);
        }
        Ok(())
    }

    /// Checks that `op` is given no stale version, unless it cannot see the cell.
    fn check_operands(&self, ir: &Ir, op: Op, epoch: u32) -> Result<(), Refusal> {
        let is_stale = |value: Value| {
            self.versions.contains(&value) && self.of_version.get(&value) != Some(&epoch)
        };
        let reads_other_cell =
            |access: Accessor| !access.is_store(ir) && !self.involved.contains_key(&*access);
        if op.operands(ir).any(is_stale)
            && !op.has::<ReadsOnlyShape>(ir)
            && !Accessor::of(ir, op).is_some_and(reads_other_cell)
        {
            return Err(Refusal::UsedStale(op));
        }
        Ok(())
    }
}
