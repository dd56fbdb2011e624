//! The facts about a loop that take a walk to find. They are kept, since a loop may hold many tests.

use hir_analysis::{CallEffects, find_convergent};
use hir_core::interfaces::Loop;
use hir_core::{HandleMap, Ir, Op};

use crate::uses_later_values;

#[derive(Clone, Copy)]
pub(super) struct LoopFacts {
    pub looping: Loop,
    /// The number of ops, the loop included.
    pub size: usize,
    /// An op inside that may not be copied under a new condition.
    pub convergent: Option<Op>,
    pub uses_later_values: bool,
}

#[derive(Default)]
pub(super) struct Survey(HandleMap<Op, LoopFacts>);

impl Survey {
    pub(super) fn of(&mut self, ir: &Ir, looping: Loop, calls: Option<&CallEffects>) -> LoopFacts {
        if let Some(&facts) = self.0.get(&*looping) {
            return facts;
        }
        let facts = LoopFacts {
            looping,
            size: self.count_ops(ir, *looping),
            convergent: find_convergent(ir, *looping, calls),
            uses_later_values: uses_later_values(ir, *looping),
        };
        self.0.insert(*looping, facts);
        facts
    }

    fn count_ops(&self, ir: &Ir, top: Op) -> usize {
        let mut count = 0;
        let mut walk = top.walk(ir);
        while let Some(op) = walk.next() {
            if op.has_regions(ir)
                && let Some(inner) = self.0.get(&op)
            {
                count += inner.size;
                walk.skip_contents();
            } else {
                count += 1;
            }
        }
        count
    }

    /// Runs `edit`, which moves `test` out of `looping`, and keeps the facts true.
    pub(super) fn track<T>(
        &mut self,
        ir: &mut Ir,
        test: Op,
        looping: Loop,
        edit: impl FnOnce(&mut Ir) -> T,
    ) -> T {
        for between in test.ancestors(ir).take_while(|&op| op != *looping) {
            self.0.remove(&between);
        }
        self.0.remove(&*looping);

        let old_count = ir.op_count();
        let outcome = edit(ir);
        for outer in looping.ancestors(ir) {
            if let Some(facts) = self.0.get_mut(&outer) {
                facts.size = facts.size + ir.op_count() - old_count;
            }
        }
        outcome
    }
}
