//! The conversion driver.
//!
//! Signatures are converted first, in all arenas, so that calls and functions agree again before
//! any pattern runs. Then each arena's ops are offered to the patterns in order, and the ops that a
//! pattern builds are offered at once. Casts that cancel are removed. The ops that are still
//! illegal get a second offer, and after that they are errors. Nothing is rolled back.

use hir_core::builtin::UnrealizedConversionCast;
use hir_core::limits::{MAX_NESTING, recurse};
use hir_core::rewrite::{Offer, PatternSet, Refusal, TypeConverter};
use hir_core::{Change, Handle, HandleMap, Ir, Op, Result, ensure};

use crate::target::Legality;
use crate::{Target, failure, reconcile_casts, signatures};

/// The most rewrites that may lead from an op of the input to a legal op. Beyond that, the patterns
/// are taken to go round in a circle.
const MAX_GENERATIONS: usize = 1000;

/// The order in which ops are offered. An op always comes before the ops that it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The order of the text.
    #[default]
    Forward,
    /// The last op first. This keeps patterns that split blocks linear, since a split then moves
    /// only the ops up to the previous split.
    Backward,
}

/// Whether a conversion changes the types that pass between functions and between blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signatures {
    /// Functions, calls, returns, block arguments and branches are converted through their
    /// interfaces. A function, call or return that the target forbids is left to the patterns.
    #[default]
    Convert,
    /// They keep their types, and casts stand beside them.
    Keep,
}

/// A lowering: what must go, how types change, and the patterns that do the work.
#[derive(Default)]
pub struct Conversion {
    /// Which ops may remain.
    pub target: Target,
    /// How types change.
    pub types: TypeConverter,
    /// The patterns that rewrite the ops that are not legal.
    pub patterns: PatternSet,
    /// Whether signatures and block arguments are converted.
    pub signatures: Signatures,
    /// The order in which ops are offered.
    pub order: Order,
}

impl Conversion {
    /// Creates a conversion that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Converts everything inside a module, functions included. A pass that calls this has
    /// [`Scope::Module`](hir_pass::Scope::Module).
    ///
    /// # Errors
    ///
    /// If an op stays illegal, or a pattern breaks a rule. The IR is then partly converted.
    #[doc(alias = "applyPartialConversion")]
    pub fn apply(&self, ir: &mut Ir) -> Result<()> {
        if self.signatures == Signatures::Convert && !self.types.is_empty() {
            for_each_arena(ir, 0, &|ir| signatures::convert(ir, self))?;
        }
        for_each_arena(ir, 0, &|ir| self.apply_to_arena(ir))
    }

    /// Converts the ops of one arena, and neither signatures nor the arenas inside. This suits a
    /// pass of the default scope, whose arenas go to different threads.
    ///
    /// # Errors
    ///
    /// As [`Self::apply`].
    pub fn apply_to_arena(&self, ir: &mut Ir) -> Result<()> {
        let mut refusals = HandleMap::default();
        let is_due = |op: Op| {
            self.legality(ir, op) != Legality::Legal && !op.is::<UnrealizedConversionCast>(ir)
        };
        let ops = self.ops_in_order(ir, is_due);
        self.convert(ir, ops, &mut refusals)?;
        if !ir.all_ops().any(|op| self.is_illegal(ir, op)) {
            return Ok(());
        }

        let ops = self.ops_in_order(ir, |op| self.is_illegal(ir, op));
        self.convert(ir, ops, &mut refusals)?;
        // A cast often remains only because another op does, so that op is the better error.
        let illegal = ir.root().walk(ir).filter(|&op| self.is_illegal(ir, op));
        match illegal.min_by_key(|op| op.is::<UnrealizedConversionCast>(ir)) {
            Some(op) => Err(failure::stays_illegal(
                ir,
                op,
                &refusals.remove(&op).unwrap_or_default(),
            )),
            None => Ok(()),
        }
    }

    /// The root of an arena is judged by its stand-in, in the arena around it.
    fn legality(&self, ir: &Ir, op: Op) -> Legality {
        if op == ir.root() {
            return Legality::Legal;
        }
        self.target.legality(ir, op, &self.types)
    }

    fn is_illegal(&self, ir: &Ir, op: Op) -> bool {
        self.legality(ir, op) == Legality::Illegal
    }

    /// Returns the ops that `is_due` accepts, in the order in which they are offered.
    fn ops_in_order(&self, ir: &Ir, is_due: impl Fn(Op) -> bool) -> Vec<Op> {
        match self.order {
            Order::Forward => ir.root().walk(ir).filter(|&op| is_due(op)).collect(),
            Order::Backward => {
                let postorder = ir.root().walk_postorder(ir);
                let mut ops: Vec<_> = postorder.filter(|&op| is_due(op)).collect();
                ops.reverse();
                ops
            }
        }
    }

    /// Lowers each of `ops`, and then removes the casts that cancel.
    fn convert(&self, ir: &mut Ir, ops: Vec<Op>, refusals: &mut Refusals) -> Result<()> {
        ir.listening(|ir| {
            ops.into_iter()
                .try_for_each(|op| self.lower(ir, op, refusals))
        })?;
        if !self.types.is_empty() {
            reconcile_casts(ir);
        }
        Ok(())
    }

    /// Offers `first` to the patterns, and then the ops that they build, depth first.
    fn lower(&self, ir: &mut Ir, first: Op, refusals: &mut Refusals) -> Result<()> {
        let mut pending = vec![(first, 0)];
        while let Some((op, generation)) = pending.pop() {
            if !op.is_live(ir) || self.legality(ir, op) == Legality::Legal {
                continue;
            }
            let name = op.name(ir);
            let location = op.location(ir);
            let first_new_index = ir.op_capacity();
            match self.patterns.offer(ir, op, &self.types)? {
                Offer::Refused(reasons) => {
                    if self.is_illegal(ir, op) {
                        refusals.insert(op, reasons);
                    }
                }
                Offer::Taken(pattern) if generation == MAX_GENERATIONS => {
                    return Err(failure::never_ends(location, &name, pattern, generation));
                }
                Offer::Taken(_) => {
                    if op.is_live(ir) && self.is_illegal(ir, op) {
                        pending.push((op, generation + 1));
                    }
                    let built = drain_built_ops(ir, first_new_index);
                    pending.extend(built.into_iter().rev().map(|op| (op, generation + 1)));
                }
            }
        }
        Ok(())
    }
}

/// For each illegal op, the patterns that declined it when it was last offered.
type Refusals = HandleMap<Op, Vec<Refusal>>;

/// Drains the journal, and returns the new ops other than casts, in the order of their creation.
fn drain_built_ops(ir: &mut Ir, first_new_index: usize) -> Vec<Op> {
    let mut built = Vec::new();
    ir.drain_changes(|ir, change| {
        if let Change::Inserted(op) = change
            && op.index() >= first_new_index
            && op.is_live(ir)
            && !op.is::<UnrealizedConversionCast>(ir)
        {
            built.push(op);
        }
    });
    built.sort_unstable_by_key(|op| op.index());
    built.dedup();
    built
}

/// Calls `visit` on `ir`, which lies `depth` arenas deep, and then on each arena inside it.
fn for_each_arena(ir: &mut Ir, depth: usize, visit: &dyn Fn(&mut Ir) -> Result<()>) -> Result<()> {
    ensure!(
        ir,
        ir.root(),
        depth <= MAX_NESTING,
        "lies more than {MAX_NESTING} levels deep after the conversion"
    );
    visit(ir)?;
    for child in ir.children_mut() {
        recurse(|| for_each_arena(child, depth + 1, visit))?;
    }
    Ok(())
}
