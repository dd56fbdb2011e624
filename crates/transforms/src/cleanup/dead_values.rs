//! `--remove-dead-values`: removes dead code, and the arguments and results of private functions
//! that nothing needs.
//!
//! Results are dropped from the callers down, since that kills code in the callees. Arguments are
//! then dropped from the callees up, since that kills code in the callers.
//!
//! An *arena* is the `Ir` of one function or module.

use hir_analysis::{
    Aliases, CallEffects, PrivateFunction, PrivateFunctions, names_used_in_table, returns,
};
use hir_core::interfaces::{Call, Function, SignatureAttributes, has_llvm_flag};
use hir_core::limits::recurse;
use hir_core::{ArenaId, Attr, HandleMap, HandleSet, Ir, Name, Op, Result, Type, Use, Value};
use hir_pass::{Pass, PassContext, Scope};

use super::dead::{self, BlockArguments, Suspects};
use super::kept_values;
use super::symbols::is_table;

/// How often deadness may go down the call graph and come up again.
const MOST_ROUNDS: usize = 8;

hir_pass::define! {
    /// Removes dead code, unused calls that have no effect, and the unused arguments and results of
    /// private functions.
    pub struct RemoveDeadValues = "remove-dead-values" {
        /// Accepted as in mlir-opt. Loops and conditionals always lose their dead values.
        canonicalize: bool = true,
    }
}

impl Pass for RemoveDeadValues {
    fn scope(&self) -> Scope {
        Scope::Anchor
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        visit(ir, context);
        Ok(())
    }
}

/// Works on the arenas inside `ir`, and then on `ir`. Returns the names that the tables inside it
/// mention, so that no table is searched again for each table around it.
fn visit(ir: &mut Ir, context: &mut PassContext<'_>) -> HandleSet<Name> {
    remove_dead_code(ir);
    let mut mentioned = HandleSet::default();
    for child in ir.children_mut() {
        let mut names = recurse(|| visit(child, context));
        if is_table(child) {
            names.extend(names_used_in_table(child));
        }
        if names.len() > mentioned.len() {
            std::mem::swap(&mut names, &mut mentioned);
        }
        mentioned.extend(names);
    }
    if is_table(ir) {
        shrink_functions(ir, &mentioned, context);
    }
    mentioned
}

fn remove_dead_code(ir: &mut Ir) {
    dead::remove_dead(ir, &Suspects::Everywhere, BlockArguments::DropDead);
}

/// Returns the calls in `ir` that do nothing but give their results.
fn find_harmless_calls(ir: &Ir, calls: &CallEffects) -> HandleSet<Op> {
    let mut aliases = Aliases::new(Some(calls));
    let is_harmless = |op: &Op| {
        let effects = aliases.side_effects(ir, *op);
        !effects.is_observable() && !effects.references.iter().any(|each| each.is_write())
    };
    let is_call = |op: &Op| op.interface::<Call>(ir).is_some() && !op.has_regions(ir);
    ir.all_ops().filter(is_call).filter(is_harmless).collect()
}

/// Shrinks the signatures of the functions directly inside the symbol table `ir`, except those
/// whose names are `mentioned` in the tables inside it.
fn shrink_functions(ir: &mut Ir, mentioned: &HandleSet<Name>, context: &mut PassContext<'_>) {
    let calls = CallEffects::of_table(ir);
    let mut order = PrivateFunctions::of_table(ir).callers_first;
    let ids: Vec<_> = ir.children().map(Ir::id).collect();
    let members = ir.children_mut().map(|ir| {
        let member = Member {
            harmless_calls: find_harmless_calls(ir, &calls),
            is_stale: true,
            ir,
        };
        (member.ir.id(), member)
    });
    let mut table = Table {
        members: members.collect(),
    };
    let is_mentioned = |function: &PrivateFunction| {
        let ir = &*table.members[&function.id].ir;
        let name = ir.root().symbol_name(ir);
        name.is_some_and(|name| mentioned.contains(&name))
    };
    order.retain(|function| table.can_edit(function) && !is_mentioned(function));

    for _ in 0..MOST_ROUNDS {
        let results: usize = order.iter().map(|each| table.drop_results(each)).sum();
        let arguments: usize = order
            .iter()
            .rev()
            .map(|each| table.drop_arguments(each))
            .sum();
        context.count("results removed", results as u64);
        context.count("arguments removed", arguments as u64);
        if results + arguments == 0 {
            break;
        }
    }
    for id in ids {
        table.swept(id);
    }
}

/// An arena directly inside a symbol table.
struct Member<'m> {
    ir: &'m mut Ir,
    harmless_calls: HandleSet<Op>,
    /// Whether code may have died since it was last removed.
    is_stale: bool,
}

struct Table<'m> {
    members: HandleMap<ArenaId, Member<'m>>,
}

/// Which values of a signature stay.
struct Kept {
    arguments: Vec<bool>,
    results: Vec<bool>,
}

impl Kept {
    fn all(ir: &Ir, function: Function) -> Self {
        let signature = function.signature(ir);
        Self {
            arguments: vec![true; signature.inputs.len()],
            results: vec![true; signature.results.len()],
        }
    }

    fn dropped_count(&self) -> usize {
        self.arguments
            .iter()
            .chain(&self.results)
            .filter(|kept| !**kept)
            .count()
    }

    /// Returns the attributes of the values that stay, given those of each argument and result.
    fn attributes(
        &self,
        of_argument: impl Fn(usize) -> Option<Attr>,
        of_result: impl Fn(usize) -> Option<Attr>,
    ) -> SignatureAttributes {
        SignatureAttributes {
            arguments: positions(&self.arguments).map(of_argument).collect(),
            results: positions(&self.results).map(of_result).collect(),
        }
    }
}

/// Returns the positions at which `kept` is true.
fn positions(kept: &[bool]) -> impl Iterator<Item = usize> {
    (0..kept.len()).filter(|&position| kept[position])
}

/// Whether `value` is used other than as the operand at `position` of one of `ops`.
fn is_used_otherwise(ir: &Ir, value: Value, position: usize, ops: &HandleSet<Op>) -> bool {
    value
        .uses(ir)
        .any(|usage: Use| usage.position != position || !ops.contains(&usage.op))
}

/// Whether `function` promises to return its argument at `position`, and so must keep its result.
fn is_marked_returned(ir: &Ir, function: Function, position: usize) -> bool {
    let attributes = function
        .argument_attributes(ir, position)
        .and_then(Attr::as_dictionary);
    has_llvm_flag(attributes.unwrap_or_default(), "returned")
}

impl Table<'_> {
    /// Returns a member for editing, and notes that code may die in it.
    fn edit(&mut self, id: ArenaId) -> &mut Ir {
        let member = self.members.get_mut(&id).expect("only members are edited");
        member.is_stale = true;
        member.ir
    }

    /// Whether the function and all that refers to it are members, and can be given another type.
    fn can_edit(&self, function: &PrivateFunction) -> bool {
        let is_plain_call = |(caller, call): &(ArenaId, Call)| {
            self.members.get(caller).is_some_and(|Member { ir, .. }| {
                call.call_arguments(ir).len() == call.operands(ir).len()
            })
        };
        function.is_closed
            && self.members.contains_key(&function.id)
            && function.calls.iter().all(is_plain_call)
    }

    /// Removes any dead code from a member, and returns the member.
    fn swept(&mut self, id: ArenaId) -> &Ir {
        let member = self.members.get_mut(&id).expect("only members are swept");
        let ir = &mut *member.ir;
        if std::mem::take(&mut member.is_stale) {
            remove_dead_code(ir);
            let revision = ir.revision();
            // Going backwards, a chain of calls and other ops dies in one sweep.
            let ops: Vec<_> = ir.root().walk(ir).skip(1).collect();
            for &op in ops.iter().rev() {
                let is_harmless = member.harmless_calls.contains(&op)
                    || !op.has_regions(ir) && op.is_dispensable(ir);
                if is_harmless && !op.is_used(ir) {
                    op.erase(ir);
                }
            }
            if ir.revision() != revision {
                remove_dead_code(ir);
            }
        }
        ir
    }

    /// Returns the calls of `function` that have not been erased.
    fn live_calls(&self, function: &PrivateFunction) -> Vec<(ArenaId, Call)> {
        let mut calls = function.calls.clone();
        calls.retain(|(caller, call)| call.is_live(self.members[caller].ir));
        calls
    }

    /// Drops the results of `function` that no caller uses, and returns their number.
    fn drop_results(&mut self, function: &PrivateFunction) -> usize {
        for &(caller, _) in &function.calls {
            self.swept(caller);
        }
        let ir = &*self.members[&function.id].ir;
        let (Some(op), Some(returns)) = (ir.root().interface::<Function>(ir), returns(ir)) else {
            return 0;
        };
        let mut kept = Kept::all(ir, op);
        if (0..kept.arguments.len()).any(|position| is_marked_returned(ir, op, position)) {
            return 0;
        }

        let own_returns: HandleSet<_> = returns.iter().copied().collect();
        kept.results.fill(false);
        for (caller, call) in self.live_calls(function) {
            let ir = &*self.members[&caller].ir;
            for (position, result) in call.results(ir).enumerate() {
                kept.results[position] |= if caller == function.id {
                    is_used_otherwise(ir, result, position, &own_returns)
                } else {
                    result.is_used(ir)
                };
            }
        }
        if !self.set_signature(function, &kept) {
            return 0;
        }

        let ir = self.edit(function.id);
        for op in returns {
            let values = kept_values(op.operands(ir), &kept.results);
            op.splice_operands(ir, 0..kept.results.len(), &values);
        }
        for (caller, call) in self.live_calls(function) {
            // Nothing dies with a result that was unused.
            let member = self.members.get_mut(&caller).expect("callers are members");
            edit_call(member.ir, call, &kept);
        }
        kept.dropped_count()
    }

    /// Drops the arguments that `function` does not use, and returns their number.
    fn drop_arguments(&mut self, function: &PrivateFunction) -> usize {
        self.swept(function.id);
        let calls = self.live_calls(function);
        let ir = &*self.members[&function.id].ir;
        let Some(op) = ir.root().interface::<Function>(ir) else {
            return 0;
        };
        let own_calls = calls.iter().filter(|(caller, _)| *caller == function.id);
        let own_calls: HandleSet<_> = own_calls.map(|(_, call)| **call).collect();
        let entry = op.region(ir, 0).block(ir);
        let mut kept = Kept::all(ir, op);
        for (position, argument) in entry.arguments(ir).enumerate() {
            kept.arguments[position] = is_used_otherwise(ir, argument, position, &own_calls);
        }
        if !self.set_signature(function, &kept) {
            return 0;
        }

        for (caller, call) in calls {
            edit_call(self.edit(caller), call, &kept);
        }
        entry.retain_arguments(self.edit(function.id), |position| kept.arguments[position]);
        kept.dropped_count()
    }

    /// Gives the function the type that `kept` leaves, if that is another. Returns whether it did.
    fn set_signature(&mut self, function: &PrivateFunction, kept: &Kept) -> bool {
        if kept.dropped_count() == 0 {
            return false;
        }
        let ir = self.edit(function.id);
        let Some(op) = ir.root().interface::<Function>(ir) else {
            return false;
        };
        let signature = op.signature(ir);
        let inputs: Vec<_> = positions(&kept.arguments)
            .map(|at| signature.inputs[at])
            .collect();
        let results: Vec<_> = positions(&kept.results)
            .map(|at| signature.results[at])
            .collect();
        let attributes = kept.attributes(
            |position| op.argument_attributes(ir, position),
            |position| op.result_attributes(ir, position),
        );
        op.set_signature(ir, Type::function(&inputs, &results), &attributes)
    }
}

/// Drops the operands and results of `call` that are not `kept`.
fn edit_call(ir: &mut Ir, call: Call, kept: &Kept) {
    let old = call.call_attributes(ir);
    let attributes = kept.attributes(
        |position| *old.arguments.get(position)?,
        |position| *old.results.get(position)?,
    );
    let operands = kept_values(call.operands(ir), &kept.arguments);
    call.splice_operands(ir, 0..kept.arguments.len(), &operands);
    call.retain_results(ir, |position| kept.results[position]);
    call.set_call_attributes(ir, &attributes);
}
