//! The verifier: one walk, in time linear in the size of the IR.
//!
//! The walk stops at an error. Where there are several, it finds the same one as MLIR: an op is
//! checked before its contents and again after them, references to symbols come next, and
//! dominance comes last. Threads share out a large region, and their findings are merged in order.
//! A second walk, the [`survey()`], then looks for further errors.
//!
//! Text that a release has printed must always open, so a rule that is added later gives only a
//! warning.
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

mod fields;
mod scope;
mod survey;

use scope::Scope;
pub(crate) use survey::survey;

use crate::interfaces::{
    Branch, RegionBranch, SymbolUser, Verifiable, verify_branch, verify_exit, verify_region_branch,
};
use crate::ir::Signature;
use crate::limits::recurse;
use crate::schema::{Flags, Schema};
use crate::symbol::SymbolScope;
use crate::threads::{PerThread, RUN_WEIGHT};
use crate::{
    ArenaId, Block, Diagnostic, HandleSet, Ir, Op, Region, Result, Symbols, Value, ensure, threads,
};

/// Each run of ops needs a copy of the [`Scope`]. Copying it for this many blocks is no more than a
/// small part of the work on one op.
const BLOCKS_PER_OP: usize = 4;

impl Ir {
    /// Checks this arena and those inside it. References to symbols outside it are not checked.
    ///
    /// # Errors
    ///
    /// If the IR breaks a rule. In a module, the error carries the
    /// [further](Diagnostic::further) errors of the other functions.
    pub fn verify(&self) -> Result<()> {
        self.verify_all(Task::ERRORS)?;
        Ok(())
    }

    /// Like [`Self::verify`], for an arena that has verified before. `edited` has every arena that
    /// has changed since then, and every arena around those.
    ///
    /// # Errors
    ///
    /// If the IR breaks a rule.
    pub fn verify_edits(&self, edited: &HandleSet<ArenaId>) -> Result<()> {
        self.verify_all(Task {
            edited: Some(edited),
            ..Task::ERRORS
        })?;
        Ok(())
    }

    /// Like [`Self::verify`], but also returns a warning for each op that
    /// [`verify_strictly`](crate::interfaces::Verify::verify_strictly) rejects. For the built-in
    /// dialects, those are the ops that mlir-opt refuses.
    ///
    /// # Errors
    ///
    /// If the IR breaks any other rule.
    pub fn verify_with_warnings(&self) -> Result<Vec<Diagnostic>> {
        let task = Task {
            gathers_warnings: true,
            ..Task::ERRORS
        };
        Ok(self.verify_all(task)?.warnings)
    }

    fn verify_all(&self, task: Task<'_>) -> Result<Deferred<'_>> {
        let mut passed = fields::Passed::default();
        verify_arena(self, &mut passed, Forking::Allowed, task)
            .map_err(|first| first.followed_by(survey(self, None)))
    }
}

/// What a walk looks for, and where.
#[derive(Clone, Copy)]
struct Task<'a> {
    gathers_warnings: bool,
    /// The arenas that may be invalid, if the others are known not to be.
    edited: Option<&'a HandleSet<ArenaId>>,
}

impl Task<'_> {
    const ERRORS: Self = Self {
        gathers_warnings: false,
        edited: None,
    };

    /// Whether `ir` is known to be valid: it is unchanged, and refers to no symbol outside it,
    /// which may have changed.
    fn may_skip(self, ir: &Ir) -> bool {
        if self.edited.is_none_or(|edited| edited.contains(&ir.id())) {
            return false;
        }
        let root = ir.root();
        if root.has_flag(ir, Flags::SYMBOL_TABLE) {
            root.interface::<SymbolUser>(ir).is_none()
        } else {
            ir.slot_count() == 0 && !ir.may_hold::<SymbolUser>()
        }
    }
}

/// Whether a large region may be shared among threads. It may not within one thread's share.
#[derive(Clone, Copy, PartialEq)]
enum Forking {
    Allowed,
    Forbidden,
}

/// Checks one arena, and returns the work that is left to the arena around it.
fn verify_arena<'a>(
    ir: &'a Ir,
    passed: &mut fields::Passed,
    forking: Forking,
    task: Task<'_>,
) -> Result<Deferred<'a>> {
    let scope = &mut Scope::new(ir);
    let mut verifier = Verifier {
        ir,
        scope,
        passed,
        forking,
        task,
        deferred: Deferred::default(),
    };
    verifier.check_op(ir.root())?;
    verifier.deferred.into_result()
}

/// The checks and findings that have to wait until later in the walk.
#[derive(Default)]
struct Deferred<'a> {
    /// Ops whose references wait for the end of the table around them.
    referrers: Vec<(&'a Ir, SymbolUser)>,
    /// The first dominance error, which is reported only if the arena has no other error.
    undominated: Option<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

struct Verifier<'a, 'v> {
    ir: &'a Ir,
    /// Tracks which values are available at the current op.
    scope: &'v mut Scope,
    /// Caches the signatures of ops whose fields have passed their checks.
    passed: &'v mut fields::Passed,
    forking: Forking,
    task: Task<'v>,
    deferred: Deferred<'a>,
}

impl<'a> Verifier<'a, '_> {
    /// Checks `op` and everything nested in it. Warnings and checks of symbol references are
    /// recorded in `deferred`.
    #[inline(always)]
    fn check_op(&mut self, op: Op) -> Result<()> {
        let signature = Signature::of(self.ir, op);
        // A twin is an op with the same signature: its kind, types and property.
        if self.passed.has_passed_twin(signature) {
            return Ok(());
        }
        self.check_rules(op, signature)
    }

    #[inline(never)]
    fn check_rules(&mut self, op: Op, signature: Option<Signature>) -> Result<()> {
        let ir = self.ir;
        let schema = op.schema(self.ir);
        if let Some(child) = op.nested(ir) {
            return self.check_stand_in(op, child);
        }

        let hooks = op.interface::<Verifiable>(ir);
        let user = op.interface::<SymbolUser>(ir);
        let has_rules = schema.flags.contains(Flags::TRAIT_RULES);
        let has_only_field_rules = !has_rules && hooks.is_none() && user.is_none();
        self.passed
            .verify(ir, op, signature, has_only_field_rules)?;
        if has_rules {
            verify_traits(ir, op, schema)?;
        }
        if let Some(hooks) = hooks {
            hooks.verify(ir)?;
        }
        if let Some(user) = user {
            self.deferred.referrers.push((ir, user));
        }
        if schema.may_hide_control_flow()
            && let Some(exit) = op.interface(ir)
        {
            verify_exit(ir, exit)?;
        }
        if !op.successors(ir).is_empty() {
            self.check_successors(op)?;
        }

        // The op's own warning goes before the warnings about its contents.
        let earlier_warnings = self.deferred.warnings.len();
        if op.has_regions(ir) {
            recurse(|| self.check_contents(op, hooks))?;
        }
        if self.task.gathers_warnings
            && let Some(hooks) = hooks
            && let Err(objection) = hooks.verify_strictly(ir)
        {
            self.deferred
                .warnings
                .insert(earlier_warnings, objection.into_warning());
        }
        Ok(())
    }

    /// Checks the placement of a stand-in, and then its arena `child`.
    fn check_stand_in(&mut self, op: Op, child: &'a Ir) -> Result<()> {
        verify_placement(self.ir, op)?;
        if self.task.may_skip(child) {
            return Ok(());
        }
        let inside = recurse(|| verify_arena(child, self.passed, self.forking, self.task))?;
        self.deferred.append(inside);
        Ok(())
    }

    fn check_successors(&self, op: Op) -> Result<()> {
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
        if let Some(branch) = op.interface::<Branch>(ir) {
            verify_branch(ir, branch)?;
        }
        Ok(())
    }

    /// Checks the regions of `op`, and then the rules that depend on them.
    fn check_contents(&mut self, op: Op, hooks: Option<Verifiable>) -> Result<()> {
        let ir = self.ir;
        let first_referrer = self.deferred.referrers.len();
        for region in op.regions(ir) {
            self.check_region(op, region)?;
        }
        if let Some(branch) = op.interface::<RegionBranch>(ir) {
            verify_region_branch(ir, branch)?;
        }
        if let Some(hooks) = hooks {
            hooks.verify_regions(ir)?;
        }

        let referrers = &mut self.deferred.referrers;
        if op.has_flag(ir, Flags::SYMBOL_TABLE) {
            let has_one_op_at_most = op
                .regions(ir)
                .flat_map(|body| body.ops(ir))
                .nth(1)
                .is_none();
            if has_one_op_at_most && referrers.len() == first_referrer {
                return Ok(());
            }
            let scope = SymbolScope {
                ir,
                symbols: &Symbols::new(ir, op)?,
            };
            for (ir, user) in referrers.drain(first_referrer..) {
                user.verify_symbol_uses(ir, scope)?;
            }
        } else if !op.is_registered(ir) {
            // An unregistered op may be a symbol table itself, with rules of its own.
            referrers.truncate(first_referrer);
        }
        Ok(())
    }

    fn check_region(&mut self, parent: Op, region: Region) -> Result<()> {
        let ir = self.ir;
        let Some(entry) = region.entry(ir) else {
            return Ok(());
        };
        if let Some(branch) = entry.branches(ir).next() {
            let error = parent.error(ir, "has a branch to the entry block of its region");
            return Err(error.label(branch.op.location(ir), "the branch"));
        }
        self.scope.enter(ir, parent, region);
        if self.forking == Forking::Allowed && region.is_worth_threads(ir) {
            self.check_runs_on_threads(parent, region)?;
        } else {
            self.check_run(parent, entry, entry.first_op(ir), usize::MAX)?;
        }
        self.scope.leave();
        Ok(())
    }

    /// Checks `count` ops from `first` of `block` on, or else all to the end of the region.
    fn check_run(
        &mut self,
        parent: Op,
        mut block: Block,
        mut first: Option<Op>,
        mut count: usize,
    ) -> Result<()> {
        let ir = self.ir;
        loop {
            self.scope.move_to(block);
            for op in std::iter::successors(first, |op| op.next(ir)) {
                if count == 0 {
                    return Ok(());
                }
                count -= 1;
                self.scope.reach(ir, block, op);
                self.check_op(op)?;
                self.check_operands(op)?;
            }
            verify_ending(ir, parent, block)?;
            let Some(next) = block.next(ir) else {
                return Ok(());
            };
            block = next;
            first = next.first_op(ir);
        }
    }

    /// Checks that each operand of `op` is available there.
    #[inline(always)]
    fn check_operands(&mut self, op: Op) -> Result<()> {
        for operand in op.operands(self.ir) {
            if !self.scope.holds(self.ir, operand) {
                self.report_unavailable(op, operand)?;
            }
        }
        Ok(())
    }

    /// Checks a region of `parent` on threads.
    fn check_runs_on_threads(&mut self, parent: Op, region: Region) -> Result<()> {
        let ir = self.ir;
        let scope = &*self.scope;
        let task = self.task;
        let ops: Vec<_> = region.ops(ir).collect();
        let caches = PerThread::new();
        let check_run = |run: &[Op]| -> Result<Deferred<'a>> {
            if task.edited.is_none() {
                ir.preload_inside(run.iter().copied());
            }
            let mut passed = caches.take().unwrap_or_default();
            let mut verifier = Verifier {
                ir,
                scope: &mut scope.clone(),
                passed: &mut passed,
                forking: Forking::Forbidden,
                task,
                deferred: Deferred::default(),
            };
            // The entry block may be empty, and must be checked all the same.
            let entry = region.block(ir);
            let first = if run[0] == ops[0] {
                entry.first_op(ir)
            } else {
                Some(run[0])
            };
            let block = first.and_then(|first| first.block(ir)).unwrap_or(entry);
            recurse(|| verifier.check_run(parent, block, first, run.len()))?;
            let deferred = verifier.deferred;
            caches.keep(passed);
            Ok(deferred)
        };
        let weight = RUN_WEIGHT.max(ir.block_capacity() / BLOCKS_PER_OP);
        let runs = threads::split(&ops, |op| op.load(ir), weight);
        for outcome in threads::map(runs, check_run) {
            self.deferred.append(outcome?);
        }
        Ok(())
    }

    /// Reports a use of a value that is not available at `op`. An error of dominance is deferred.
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
        // An unreachable block may use any value, except one that no printed name could refer to.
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
    /// Fails with the dominance error, if there is one.
    fn into_result(self) -> Result<Self> {
        match self.undominated {
            Some(error) => Err(error),
            None => Ok(self),
        }
    }

    fn append(&mut self, later: Self) {
        self.referrers.extend(later.referrers);
        self.warnings.extend(later.warnings);
        self.undominated = self.undominated.take().or(later.undominated);
    }
}

/// Checks the rules of the op's traits. A root's placement is checked at its stand-in instead.
#[inline]
fn verify_traits(ir: &Ir, op: Op, schema: &Schema) -> Result<()> {
    for definition in schema.traits {
        if let Some(check) = definition.verify {
            check(ir, op)?;
        }
        if let Some(check) = definition.verify_placement
            && op != ir.root()
        {
            check(ir, op)?;
        }
    }
    Ok(())
}

/// Checks the rules of the op's traits on where the op may stand.
fn verify_placement(ir: &Ir, op: Op) -> Result<()> {
    for definition in op.schema(ir).traits {
        if let Some(check) = definition.verify_placement {
            check(ir, op)?;
        }
    }
    Ok(())
}

/// Checks that `block` ends with a terminator, unless it needs none.
fn verify_ending(ir: &Ir, parent: Op, block: Block) -> Result<()> {
    let last = block.last_op(ir);
    if last.is_some_and(|last| last.has_flag(ir, Flags::TERMINATOR) || !last.is_registered(ir)) {
        return Ok(());
    }
    let is_only_block = block.is_entry(ir) && block.next(ir).is_none();
    if is_only_block && (parent.has_flag(ir, Flags::NO_TERMINATOR) || !parent.is_registered(ir)) {
        return Ok(());
    }
    Err(match last {
        Some(last) => last.error(ir, "is the last op in its block, but is not a terminator"),
        None => parent.error(
            ir,
            "has an empty block; a block needs at least a terminator",
        ),
    })
}
