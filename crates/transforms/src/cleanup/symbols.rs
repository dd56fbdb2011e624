//! `--symbol-dce`: erases the private symbols that no chain of references leads to.

use hir_core::limits::recurse;
use hir_core::traits::{Symbol, SymbolTable};
use hir_core::{ArenaId, HandleMap, HandleSet, Ir, Name, Op, Result, Visibility};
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
        let erased = erase_unreachable(ir, |_, _| true);
        context.count("symbols erased", erased);
        Ok(())
    }
}

pub(super) fn is_table(ir: &Ir) -> bool {
    ir.root().has::<SymbolTable>(ir)
}

/// Returns the ops directly inside the root of `ir`, or none if that root is not a symbol table.
pub(super) fn table_ops(ir: &Ir) -> impl Iterator<Item = Op> {
    let regions = is_table(ir).then(|| ir.root().regions(ir));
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

    /// Mentions each of `names`. The larger set is kept, so that a name is not copied once for
    /// each table around it.
    fn mention_all(&mut self, mut names: HandleSet<Name>) {
        if names.len() > self.mentioned.len() + self.unreached.len() {
            let reached = self.unreached.extract_if(|name, _| names.contains(name));
            self.pending.extend(reached.map(|(_, symbol)| symbol));
            std::mem::swap(&mut names, &mut self.mentioned);
        }
        for name in names {
            self.mention(name);
        }
    }

    /// Follows the references of the table itself and of the pending ops, transitively. `nested`
    /// has the names that each table inside it mentions.
    fn run(&mut self, ir: &Ir, mut nested: HandleMap<ArenaId, HandleSet<Name>>) {
        ir.root().for_each_symbol_reference(ir, &mut |path| {
            for &name in path {
                self.mention(name);
            }
        });
        while let Some(op) = self.pending.pop() {
            match op.nested(ir).and_then(|child| nested.remove(&child.id())) {
                Some(names) => self.mention_all(names),
                None => op.for_each_symbol_used(ir, &mut |name| self.mention(name)),
            }
        }
    }
}

/// Erases the unreachable private symbols that `may_erase` accepts, in `ir` and in the tables
/// nested in it, and returns their number.
pub(super) fn erase_unreachable(ir: &mut Ir, may_erase: fn(&Ir, Op) -> bool) -> u64 {
    let mut eraser = Eraser {
        may_erase,
        qualified: qualified_names(ir),
        erased: 0,
    };
    eraser.visit_table(ir, false);
    eraser.erased
}

/// Returns the names that references reach through the name of a table, as `@table::@name` does.
fn qualified_names(ir: &Ir) -> HandleSet<Name> {
    let mut names = HandleSet::default();
    if !ir.children().any(is_table) {
        return names;
    }
    for ir in ir.arenas() {
        for op in ir.all_ops().filter(|op| op.nested(ir).is_none()) {
            op.for_each_symbol_reference(ir, &mut |path| {
                names.extend(path.iter().skip(1).copied())
            });
        }
    }
    names
}

struct Eraser {
    may_erase: fn(&Ir, Op) -> bool,
    /// The names that a reference from outside their table may reach.
    qualified: HandleSet<Name>,
    erased: u64,
}

impl Eraser {
    /// Erases in `ir`, after the tables inside it. Returns the names to which its other ops refer.
    fn visit_table(&mut self, ir: &mut Ir, is_nested: bool) -> HandleSet<Name> {
        let mut nested = HandleMap::default();
        for child in ir.children_mut().filter(|child| is_table(child)) {
            nested.insert(child.id(), recurse(|| self.visit_table(child, true)));
        }

        let mut search = Search::default();
        for op in table_ops(ir) {
            if let Some(name) = op.symbol_name(ir)
                && op.has::<Symbol>(ir)
                && op.visibility(ir) == Visibility::Private
                && (self.may_erase)(ir, op)
                && !(is_nested && self.qualified.contains(&name))
            {
                search.unreached.insert(name, op);
            } else {
                search.pending.push(op);
            }
        }
        search.run(ir, nested);

        let mut dead: Vec<_> = search.unreached.into_values().collect();
        // Freeing the symbols in the order in which they were made is several times as fast.
        dead.sort_unstable();
        ir.erase_all(&dead);
        self.erased += dead.len() as u64;
        search.mentioned
    }
}
