//! Carries out a promotion: builds the load before the loop and the store after it, and threads the
//! cell's state from one to the other.

use hir_core::{Arithmetic, Builder, Ir, Op, Term, Value};

use super::hints::copy_hints_and_location;
use super::thread::{CellState, FinalStore, Threader};
use super::{FirstValue, Promotion};

impl Promotion {
    /// Rewrites `loop_op`, which has been guarded if the path needs that.
    pub(super) fn apply(&self, ir: &mut Ir, loop_op: Op) {
        let ty = self.first_store.cell_type(ir);
        let (initial_container, final_container) = match self.carried {
            Some(carried) => (carried.init.get(ir), carried.result),
            None => (
                self.load_model.container(ir),
                self.store_model.container(ir),
            ),
        };

        let mut before_loop = Arithmetic::before(ir, loop_op);
        let path_condition = match &self.path {
            Some(path) => path.build_condition(&mut before_loop),
            None => None,
        };
        let mut initial_flag = None;
        let mut flag_after_store = None;
        if self.needs_flag {
            initial_flag = Some(before_loop.value(Term::boolean(false)));
            flag_after_store = Some(before_loop.value(Term::boolean(true)));
        }
        let init = if self.first_value == FirstValue::Loaded {
            let loaded = self
                .load_model
                .build_load(before_loop.builder(), initial_container);
            self.finish_initial_load(ir, loaded, path_condition)
        } else {
            hir_edit::placeholder(&mut before_loop, ty)
        };

        // The final store is built while its model still exists, and gets its real value later.
        self.store_model
            .build_store(&mut Builder::after(ir, loop_op), final_container, init);
        let store = loop_op.next(ir).expect("the store was just built");
        copy_hints_and_location(ir, store, self.first_store);
        if self.carried.is_some() {
            let updated = store.result(ir, 0);
            final_container
                .replace_uses_if(ir, updated, |ir, operand| !store.contains(ir, operand.op));
        }

        let final_store = FinalStore {
            op: store,
            stand_in: init,
            condition: path_condition,
        };
        let threader = Threader {
            final_store,
            members: &self.members,
            involved: &self.involved,
            flag_after_store,
            first_value: self.first_value,
        };
        let initial_state = CellState {
            value: init,
            is_stored: initial_flag,
        };
        let final_state = threader.thread_op(ir, loop_op, initial_state);

        final_store.complete(ir, store, final_state);
    }

    /// Gives the load before the loop its hints, and puts it behind `condition` if there is one.
    /// Returns the value that the loop starts from, in place of `loaded`.
    fn finish_initial_load(&self, ir: &mut Ir, loaded: Value, condition: Option<Value>) -> Value {
        let Some(load) = loaded.defining_op(ir) else {
            return loaded;
        };
        if let Some(original) = self.first_load {
            copy_hints_and_location(ir, load, original);
        }
        match condition {
            Some(condition) => {
                hir_edit::enclose_with_placeholders(ir, load, condition).result(ir, 0)
            }
            None => loaded,
        }
    }
}
