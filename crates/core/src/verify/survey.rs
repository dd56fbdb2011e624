//! A second walk of a module that has an error, which checks each *item* (an op directly inside a
//! module) by itself. It runs in order, on one thread.
//!
//! An op's rules may rely on the ops that it refers to being valid. So an item that uses a value of
//! a broken item is not checked, and neither is a reference to a broken item's symbol.

use super::{Deferred, Forking, Scope, Task, Verifier, fields, verify_placement, verify_traits};
use crate::builtin::ModuleOp;
use crate::interfaces::{SymbolUser, Verify};
use crate::limits::{MAX_ERRORS, recurse};
use crate::symbol::SymbolScope;
use crate::text::Damage;
use crate::{Diagnostic, HandleSet, Ir, Name, Op, OpKind, Result, Symbols};

/// The ops in one item whose references to symbols are still to be checked.
type Referrers<'a> = Vec<(&'a Ir, SymbolUser)>;

/// Returns an error for each broken item, if `ir` is a module. `damage` is given if `ir` is what
/// could be read of a text with syntax errors.
#[cold]
pub(crate) fn survey(ir: &Ir, damage: Option<&Damage<'_>>) -> Vec<Diagnostic> {
    let mut survey = Survey {
        damage,
        passed: fields::Passed::default(),
        errors: Vec::new(),
        broken_symbols: HandleSet::default(),
    };
    if ir.root().is::<ModuleOp>(ir) {
        survey.check_module(ir);
    }
    survey.errors
}

struct Survey<'d> {
    damage: Option<&'d Damage<'d>>,
    passed: fields::Passed,
    errors: Vec<Diagnostic>,
    /// The names of the items that are broken or unchecked, in any module.
    broken_symbols: HandleSet<Name>,
}

impl Survey<'_> {
    fn check_module(&mut self, ir: &Ir) {
        let root = ir.root();
        let shape = self
            .passed
            .verify(ir, root, None, false)
            .and_then(|()| verify_traits(ir, root, ModuleOp::SCHEMA));
        if let Err(error) = shape {
            self.errors.push(error);
            self.broken_symbols.extend(root.symbol_name(ir));
            return;
        }
        self.errors
            .extend(Verify::verify(ModuleOp::from_op_unchecked(root), ir).err());

        let items = self.check_items(ir);
        let symbols = Symbols::collect(ir, root, |op, error| {
            self.errors.push(error);
            self.broken_symbols.extend(op.symbol_name(ir));
            Ok(())
        });
        if let Ok(symbols) = &symbols {
            self.check_references(items, SymbolScope { ir, symbols });
        }
    }

    /// Checks the items of the module `ir`, and returns the referrers of each that passes.
    fn check_items<'a>(&mut self, ir: &'a Ir) -> Vec<Referrers<'a>> {
        let region = ir.root().region(ir, 0);
        let block = region.block(ir);
        let mut scope = Scope::new(ir);
        scope.enter(ir, ir.root(), region);
        scope.move_to(block);

        let mut broken = HandleSet::default();
        let mut items = Vec::new();
        for op in block.ops(ir) {
            if self.can_check(ir, op, &broken) {
                scope.reach(ir, block, op);
                match self.check_item(ir, op, &mut scope) {
                    Ok(referrers) => {
                        items.push(referrers);
                        continue;
                    }
                    Err(error) => self.errors.push(error),
                }
                scope.unwind();
            }
            broken.insert(op);
            self.broken_symbols.extend(op.symbol_name(ir));
        }
        items
    }

    /// Whether `item` was read as it was meant, and uses no value of the `broken` items.
    fn can_check(&self, ir: &Ir, item: Op, broken: &HandleSet<Op>) -> bool {
        let is_arena = item.nested(ir).is_some();
        if let Some(damage) = self.damage {
            // Any other op may use a value that was lost, or be a piece of a broken function.
            let is_global =
                item.symbol_name(ir).is_some() && item.is_leaf(ir) && item.operands(ir).is_empty();
            return (is_arena || is_global) && !damage.covers(item.location(ir));
        }
        let operands = item.walk(ir).flat_map(|op| op.operands(ir));
        let mut definers = operands.filter_map(|value| value.defining_op(ir));
        is_arena || !definers.any(|definer| broken.contains(&definer))
    }

    fn check_item<'a>(&mut self, ir: &'a Ir, op: Op, scope: &mut Scope) -> Result<Referrers<'a>> {
        if let Some(child) = op.nested(ir)
            && op.is::<ModuleOp>(ir)
        {
            verify_placement(ir, op)?;
            recurse(|| self.check_module(child));
            return Ok(Vec::new());
        }
        let mut verifier = Verifier {
            ir,
            scope,
            passed: &mut self.passed,
            forking: Forking::Forbidden,
            task: Task::ERRORS,
            deferred: Deferred::default(),
        };
        verifier.check_op(op)?;
        verifier.check_operands(op)?;
        Ok(verifier.deferred.into_result()?.referrers)
    }

    /// Reports the first wrong reference of each item. An error may search all symbols for a
    /// suggestion, so this stops once there are too many to show.
    fn check_references(&mut self, items: Vec<Referrers<'_>>, scope: SymbolScope<'_>) {
        let first_error = |referrers: Referrers<'_>| {
            referrers
                .into_iter()
                .filter(|&(ir, user)| !self.refers_to_broken(ir, *user, scope))
                .find_map(|(ir, user)| user.verify_symbol_uses(ir, scope).err())
        };
        let errors: Vec<_> = items
            .into_iter()
            .filter_map(first_error)
            .take(MAX_ERRORS + 1)
            .collect();
        self.errors.extend(errors);
    }

    /// Whether `user` names a symbol that is broken, or that skipped text may have defined.
    fn refers_to_broken(&self, ir: &Ir, user: Op, scope: SymbolScope<'_>) -> bool {
        let is_broken = |name: &Name| {
            let is_lost = self
                .damage
                .is_some_and(|damage| damage.has_lost(name.bytes()));
            self.broken_symbols.contains(name) || is_lost && scope.symbols.get(*name).is_none()
        };
        let mut found = false;
        user.for_each_symbol_reference(ir, &mut |path| found |= path.iter().any(is_broken));
        found
    }
}
