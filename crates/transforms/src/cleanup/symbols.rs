//! `--symbol-dce`: erases the private symbols that no chain of references leads to.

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

/// Returns the ops directly inside the root of `ir`, or none if that root is not a symbol table.
pub(super) fn table_ops(ir: &Ir) -> impl Iterator<Item = Op> {
    let is_table = ir.root().has::<SymbolTable>(ir);
    let regions = is_table.then(|| ir.root().regions(ir));
    regions
        .into_iter()
        .flatten()
        .flat_map(|region| region.ops(ir))
}

/// The state of a search for the reachable symbols of one table.
#[derive(Default)]
struct Search {
    /// The symbols that may be erased, and that have not been reached so far.
    unreached: HandleMap<Name, Op>,
    /// The reachable ops whose references have not been followed yet.
    pending: Vec<Op>,
    /// The names to which something reachable refers.
    mentioned: HandleSet<Name>,
}

impl Search {
    fn mention(&mut self, name: Name) {
        if self.mentioned.insert(name)
            && let Some(symbol) = self.unreached.remove(&name)
        {
            self.pending.push(symbol);
        }
    }

    /// Follows the references of the table itself and of the pending ops, transitively.
    fn run(&mut self, ir: &Ir) {
        ir.root().for_each_symbol_reference(ir, &mut |path| {
            for &name in path {
                self.mention(name);
            }
        });
        while let Some(op) = self.pending.pop() {
            op.for_each_symbol_used(ir, &mut |name| self.mention(name));
        }
    }
}

/// Erases the unreachable private symbols that `may_erase` accepts, in `ir` and in the tables
/// nested in it, and returns their number. `outside` holds the names that outer tables mention.
pub(super) fn erase_unreachable(
    ir: &mut Ir,
    may_erase: &dyn Fn(Name) -> bool,
    outside: &HandleSet<Name>,
) -> u64 {
    let mut search = Search::default();
    for op in table_ops(ir) {
        if let Some(name) = op.symbol_name(ir)
            && op.has::<Symbol>(ir)
            && op.visibility(ir) == Visibility::Private
            && may_erase(name)
            && !outside.contains(&name)
        {
            search.unreached.insert(name, op);
        } else {
            search.pending.push(op);
        }
    }
    search.run(ir);

    let mut dead: Vec<_> = search.unreached.into_values().collect();
    // Freeing the symbols in the order in which they were made is several times as fast.
    dead.sort_unstable();
    ir.erase_all(&dead);

    let mentioned = search.mentioned;
    let mut erased = dead.len() as u64;
    for child in ir.children_mut() {
        if !child.root().has::<SymbolTable>(child) {
            continue;
        }
        // A reference from outside can lead into a nested table only through that table's name.
        let outside_child = match child.root().symbol_name(child) {
            Some(name) if mentioned.contains(&name) || outside.contains(&name) => {
                mentioned.union(outside).copied().collect()
            }
            _ => HandleSet::default(),
        };
        erased += recurse(|| erase_unreachable(child, may_erase, &outside_child));
    }
    erased
}
