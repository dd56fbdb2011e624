//! `--symbol-dce`.

use hir_core::limits::recurse;
use hir_core::traits::{Symbol, SymbolTable};
use hir_core::{HandleMap, HandleSet, Ir, Name, Op, Result, Visibility};
use hir_pass::{Pass, PassContext, Scope};

hir_pass::define! {
    /// Erases the private functions and globals that nothing public can reach.
    pub struct SymbolDce = "symbol-dce" {}
}

impl Pass for SymbolDce {
    fn scope(&self) -> Scope {
        Scope::Module
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let erased = erase_unreachable(ir, &|_| true, &HandleSet::default());
        context.count("symbols erased", erased);
        Ok(())
    }
}

/// Erases the unreachable private symbols that `may_erase` picks, here and in the tables inside. `outside` holds
/// the names that outer tables mention.
pub(super) fn erase_unreachable(
    ir: &mut Ir,
    may_erase: &dyn Fn(Name) -> bool,
    outside: &HandleSet<Name>,
) -> u64 {
    let mut private = HandleMap::<Name, Op>::default();
    let mut pending = Vec::new();
    let mut mentioned = HandleSet::default();
    for op in ir
        .root()
        .regions(ir)
        .flat_map(|region| region.ops(ir))
        .filter(|_| ir.root().has::<SymbolTable>(ir))
    {
        let is_candidate = |name: &Name| {
            op.has::<Symbol>(ir)
                && op.visibility(ir) == Visibility::Private
                && may_erase(*name)
                && !outside.contains(name)
        };
        match op.symbol_name(ir).filter(is_candidate) {
            Some(name) => _ = private.insert(name, op),
            None => pending.push(op),
        }
    }
    let mut mention = |name: Name, pending: &mut Vec<Op>| {
        if mentioned.insert(name)
            && let Some(symbol) = private.remove(&name)
        {
            pending.push(symbol);
        }
    };
    ir.root().for_each_symbol_reference(ir, &mut |path| {
        path.iter().for_each(|&name| mention(name, &mut pending))
    });
    while let Some(op) = pending.pop() {
        op.for_each_symbol_used(ir, &mut |name| mention(name, &mut pending));
    }
    let mut dead: Vec<_> = private.into_values().collect();
    // Freeing them in the order in which they were made is several times as fast.
    dead.sort_unstable();
    ir.erase_all(&dead);
    let is_table = |child: &&mut Ir| child.root().has::<SymbolTable>(child);
    let from_outside = |child: &Ir| match child.root().symbol_name(child) {
        Some(name) if mentioned.contains(&name) || outside.contains(&name) => {
            mentioned.union(outside).copied().collect()
        }
        _ => HandleSet::default(),
    };
    dead.len() as u64
        + ir.children_mut()
            .filter(is_table)
            .map(|child| recurse(|| erase_unreachable(child, may_erase, &from_outside(child))))
            .sum::<u64>()
}
