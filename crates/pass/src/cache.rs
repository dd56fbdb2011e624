//! The analyses and other state that the manager keeps from one pass to the next.
//!
//! An *arena* is the `Ir` of one function or module.

use std::any::{Any, TypeId};
use std::sync::Arc;

use hashbrown::HashMap;
use hir_core::{Analysis, ArenaId, HandleMap, Ir};

/// A set of computed analyses, with at most one of each type.
#[derive(Default)]
pub struct Snapshot {
    analyses: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
}

impl Snapshot {
    /// Returns the analysis `A`, after computing it from `ir` if the snapshot lacks it.
    ///
    /// # Panics
    ///
    /// Panics only if computing the analysis panics.
    pub fn require<A: Analysis>(&mut self, ir: &Ir) -> Arc<A> {
        let analysis = self
            .analyses
            .entry(TypeId::of::<A>())
            .or_insert_with(|| Arc::new(A::compute(ir)));
        Arc::clone(analysis)
            .downcast()
            .expect("analyses are filed by their type")
    }

    /// Returns the analysis `A`, if it has been [required](Self::require).
    pub fn get<A: Analysis>(&self) -> Option<&A> {
        self.analyses.get(&TypeId::of::<A>())?.downcast_ref()
    }
}

/// The data that the manager keeps for one arena.
#[derive(Default)]
pub(crate) struct ArenaCache {
    /// The revision of the arena for which `analyses` are valid.
    revision: u64,
    analyses: Snapshot,
    /// The values of [`PassContext::state`](crate::PassContext::state), which survive edits.
    state: Vec<Box<dyn Any + Send>>,
    /// The cache of each arena directly inside this one, in order.
    pub(crate) children: Vec<(ArenaId, ArenaCache)>,
}

impl ArenaCache {
    /// Returns the analysis `A` of the current revision of `ir`.
    pub(crate) fn analysis<A: Analysis>(&mut self, ir: &Ir) -> Arc<A> {
        if self.revision != ir.revision() {
            self.revision = ir.revision();
            self.forget_analyses();
        }
        self.analyses.require(ir)
    }

    pub(crate) fn forget_analyses(&mut self) {
        self.analyses = Snapshot::default();
    }

    /// Returns the state of type `T`, which `initial` creates if there is none yet.
    pub(crate) fn state<T: Any + Send>(&mut self, initial: impl FnOnce() -> T) -> &mut T {
        let found = self.state.iter().position(|known| known.is::<T>());
        let position = found.unwrap_or(self.state.len());
        if found.is_none() {
            self.state.push(Box::new(initial()));
        }
        self.state[position]
            .downcast_mut()
            .expect("it was found by its type")
    }

    /// Makes `children` match the arenas that are now inside `ir`, keeping the caches that exist.
    pub(crate) fn sync_children(&mut self, ir: &Ir) {
        let cached_ids = self.children.iter().map(|&(id, _)| id);
        if ir.children().map(Ir::id).eq(cached_ids) {
            return;
        }
        let mut old: HandleMap<_, _> = self.children.drain(..).collect();
        for child in ir.children() {
            // A new arena starts with an empty cache.
            let cache = old.remove(&child.id()).unwrap_or_default();
            self.children.push((child.id(), cache));
        }
    }
}
