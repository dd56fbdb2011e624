//! The verifier: one walk, in time linear in the size of the IR.
//!
//! It reports one error, and the same one as MLIR where there are several: an op is checked before its
//! contents and again after them, references to symbols come next, and dominance last. Threads share out a
//! large region, and what they find is taken in order.
//!
//! Text that a release has printed must always open, so a rule that is added later gives only a warning.

mod fields;
mod scope;

use std::ops::Range;

use scope::Scope;

use crate::interfaces::{
    Branch, RegionBranch, SymbolUser, Verifiable, verify_branch, verify_region_branch,
};
use crate::limits::recurse;
use crate::schema::Flags;
use crate::symbol::SymbolScope;
use crate::{Block, Diagnostic, Ir, Op, Region, Result, Symbols, Value, ensure, threads};

/// About how many ops one thread checks at a time.
const RUN_WEIGHT: usize = 2048;

impl Ir {
    /// Checks this arena and those inside it. References to symbols outside it are not checked.
    pub fn verify(&self) -> Result<()> {
        verify_arena(
            self,
            &mut fields::Passed::default(),
            true,
            Warnings::Skipped,
        )
        .map(drop)
    }

    /// The same, with a warning for each op that [`verify_strictly`](crate::interfaces::Verify::verify_strictly)
    /// objects to. For the built-in dialects, those are what mlir-opt refuses.
    pub fn verify_with_warnings(&self) -> Result<Vec<Diagnostic>> {
        verify_arena(
            self,
            &mut fields::Passed::default(),
            true,
            Warnings::Gathered,
        )
        .map(|found| found.warnings)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Warnings {
    Skipped,
    Gathered,
}

fn verify_arena<'a>(
    ir: &'a Ir,
    passed: &mut fields::Passed,
    may_fork: bool,
    warnings: Warnings,
) -> Result<Deferred<'a>> {
    let scope = &mut Scope::new(ir);
    let mut verifier = Verifier {
        ir,
        scope,
        passed,
        may_fork,
        warnings,
        deferred: Deferred::default(),
    };
    verifier.op(ir.root())?;
    verifier
        .deferred
        .undominated
        .take()
        .map_or(Ok(verifier.deferred), Err)
}

/// What is checked or reported later than it is met.
#[derive(Default)]
struct Deferred<'a> {
    /// Ops whose references wait for the end of the table around them.
    referrers: Vec<(&'a Ir, SymbolUser)>,
    undominated: Option<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

struct Verifier<'a, 'v> {
    ir: &'a Ir,
    scope: &'v mut Scope,
    passed: &'v mut fields::Passed,
    may_fork: bool,
    warnings: Warnings,
    deferred: Deferred<'a>,
}

impl<'a> Verifier<'a, '_> {
    #[inline(never)]
    fn op(&mut self, op: Op) -> Result<()> {
        let ir = self.ir;
        let schema = op.schema(self.ir);
        if let Some(child) = op.nested(ir) {
            return self.stand_in(op, child);
        }
        let hooks = op.interface::<Verifiable>(ir);
        let user = op.interface::<SymbolUser>(ir);
        let has_rules = schema.flags.contains(Flags::TRAIT_RULES);
        self.passed
            .verify(ir, op, !has_rules && hooks.is_none() && user.is_none())?;
        for definition in schema.traits.iter().filter(|_| has_rules) {
            definition.verify.map_or(Ok(()), |check| check(ir, op))?;
            definition
                .verify_placement
                .filter(|_| op != ir.root())
                .map_or(Ok(()), |check| check(ir, op))?;
        }
        hooks.map_or(Ok(()), |hooks| hooks.verify(ir))?;
        self.deferred.referrers.extend(user.map(|user| (ir, user)));
        if !op.successors(ir).is_empty() {
            self.successors(op)?;
        }
        let earlier_warnings = self.deferred.warnings.len();
        if op.has_regions(ir) {
            recurse(|| self.contents(op, hooks))?;
        }
        if self.warnings == Warnings::Gathered
            && let Some(hooks) = hooks
            && let Err(objection) = hooks.verify_strictly(ir)
        {
            self.deferred
                .warnings
                .insert(earlier_warnings, objection.into_warning());
        }
        Ok(())
    }

    fn stand_in(&mut self, op: Op, child: &'a Ir) -> Result<()> {
        let mut checks = op
            .schema(self.ir)
            .traits
            .iter()
            .filter_map(|definition| definition.verify_placement);
        checks.try_for_each(|check| check(self.ir, op))?;
        let inside = recurse(|| verify_arena(child, self.passed, self.may_fork, self.warnings))?;
        self.deferred.append(inside);
        Ok(())
    }

    fn successors(&self, op: Op) -> Result<()> {
        let ir = self.ir;
        ensure!(
            ir,
            op,
            op.next(ir).is_none(),
            "branches, so it must be the last op in its block"
        );
        for successor in op.successors(ir) {
            ensure!(
                ir,
                op,
                successor.region(ir) == op.parent_region(ir),
                "branches to a block of another region"
            );
        }
        op.interface::<Branch>(ir)
            .map_or(Ok(()), |branch| verify_branch(ir, branch))
    }

    fn contents(&mut self, op: Op, hooks: Option<Verifiable>) -> Result<()> {
        let ir = self.ir;
        let first_referrer = self.deferred.referrers.len();
        op.regions(ir)
            .try_for_each(|region| self.region(op, region))?;
        if let Some(branch) = op.interface::<RegionBranch>(ir) {
            verify_region_branch(ir, branch)?;
        }
        hooks.map_or(Ok(()), |hooks| hooks.verify_regions(ir))?;
        let referrers = &mut self.deferred.referrers;
        if op.has_flag(ir, Flags::SYMBOL_TABLE) {
            let scope = SymbolScope {
                ir,
                symbols: &Symbols::new(ir, op)?,
            };
            referrers
                .drain(first_referrer..)
                .try_for_each(|(ir, user)| user.verify_symbol_uses(ir, scope))?;
        } else if !op.is_registered(ir) {
            // It may be a table itself, with rules of its own.
            referrers.truncate(first_referrer);
        }
        Ok(())
    }

    fn region(&mut self, parent: Op, region: Region) -> Result<()> {
        let ir = self.ir;
        let Some(entry) = region.entry(ir) else {
            return Ok(());
        };
        if let Some(branch) = entry.branches(ir).next() {
            let error = parent.error(ir, "has a branch to the entry block of its region");
            return Err(error.label(branch.op.location(ir), "the branch"));
        }
        self.scope.enter(ir, parent, region);
        if self.may_fork && region.is_worth_threads(ir) {
            self.runs_on_threads(parent, entry, &region.run_starts(ir, RUN_WEIGHT))?;
        } else {
            self.run(parent, entry, entry.first_op(ir), None)?;
        }
        self.scope.leave();
        Ok(())
    }

    /// Checks the ops from `first` of `block` up to `end`, or else to the end of the region.
    fn run(
        &mut self,
        parent: Op,
        mut block: Block,
        mut first: Option<Op>,
        end: Option<Op>,
    ) -> Result<()> {
        let ir = self.ir;
        loop {
            self.scope.move_to(block);
            for op in std::iter::successors(first, |op| op.next(ir)) {
                if Some(op) == end {
                    return Ok(());
                }
                self.scope.reach(ir, block, op);
                if !self.passed.has_passed_twin_of(ir, op) {
                    self.op(op)?;
                }
                for operand in op.operands(ir) {
                    if !self.scope.holds(ir, operand) {
                        self.report_unavailable(op, operand)?;
                    }
                }
            }
            verify_ending(ir, parent, block)?;
            let Some(next) = block.next(ir) else {
                return Ok(());
            };
            (block, first) = (next, next.first_op(ir));
        }
    }

    /// Checks a region of `parent` on threads. Each of `starts` begins a run of its ops.
    fn runs_on_threads(&mut self, parent: Op, entry: Block, starts: &[Op]) -> Result<()> {
        let ir = self.ir;
        let scope = &*self.scope;
        let warnings = self.warnings;
        let check_share = |runs: Range<usize>| -> Result<Deferred<'a>> {
            let mut verifier = Verifier {
                ir,
                scope: &mut scope.clone(),
                passed: &mut fields::Passed::default(),
                may_fork: false,
                warnings,
                deferred: Deferred::default(),
            };
            // The entry block may be empty, and must be checked all the same.
            let first = match runs.start {
                0 => entry.first_op(ir),
                run => Some(starts[run]),
            };
            let block = first.and_then(|first| first.block(ir)).unwrap_or(entry);
            let end = starts.get(runs.end).copied();
            recurse(|| verifier.run(parent, block, first, end))?;
            Ok(verifier.deferred)
        };
        for outcome in threads::map_shares(starts.len(), check_share) {
            self.deferred.append(outcome?);
        }
        Ok(())
    }

    #[cold]
    fn report_unavailable(&mut self, op: Op, value: Value) -> Result<()> {
        let error = |message: &str| {
            op.error(self.ir, message)
                .label(value.location(self.ir), "defined here")
        };
        let is_visible = self.scope.is_visible(self.ir, value);
        if is_visible == Some(false) {
            return Err(error(
                "uses a value from outside a region that is isolated from above",
            ));
        }
        // Anything goes in a block that never runs, except a value that no printed name could reach.
        if (self.scope.is_reachable() || is_visible.is_none())
            && self.deferred.undominated.is_none()
        {
            self.deferred.undominated = Some(error(
                "uses a value whose definition does not dominate this use",
            ));
        }
        Ok(())
    }
}

impl Deferred<'_> {
    fn append(&mut self, later: Self) {
        self.referrers.extend(later.referrers);
        self.warnings.extend(later.warnings);
        self.undominated = self.undominated.take().or(later.undominated);
    }
}

fn verify_ending(ir: &Ir, parent: Op, block: Block) -> Result<()> {
    let is_alone = || block.is_entry(ir) && block.next(ir).is_none();
    match block.last_op(ir) {
        Some(last) if last.has_flag(ir, Flags::TERMINATOR) || !last.is_registered(ir) => Ok(()),
        _ if is_alone()
            && (parent.has_flag(ir, Flags::NO_TERMINATOR) || !parent.is_registered(ir)) =>
        {
            Ok(())
        }
        Some(last) => Err(last.error(ir, "is the last op in its block, but is not a terminator")),
        None => Err(parent.error(
            ir,
            "has an empty block; a block needs at least a terminator",
        )),
    }
}
