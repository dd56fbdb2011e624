//! The interfaces through which analyses and transformations read the ops.

use hir_core::attr::IndexValue;
use hir_core::prelude::*;

use crate::validity::Role;
use crate::{
    Apply, DmaStart, DmaWait, For, If, Load, Parallel, Prefetch, Store, VectorLoad, VectorStore,
    Yield,
};

/// The attribute that becomes the property of `memref.load` and `memref.store` when an access is
/// lowered.
const ALIGNMENT: &str = "alignment";

/// Returns the alignment that an attribute of `access` promises, if that is a valid one.
pub(crate) fn promised_alignment(ir: &Ir, access: Op) -> Option<u64> {
    let bytes = access.attribute(ir, ALIGNMENT)?.to::<i64>()?;
    u64::try_from(bytes)
        .ok()
        .filter(|bytes| bytes.is_power_of_two())
}

pub(crate) fn register(registry: &mut Registry) {
    hir_core::attach!(registry, MemoryAccessOpInterface: Load, Store);
    hir_core::attach!(registry, ConditionalOpInterface: If);
    hir_core::attach!(registry, RestrictedOperands: For, Parallel, If, Apply);
    hir_core::attach!(registry, RestrictedOperands: Load, Store, VectorLoad, VectorStore);
    hir_core::attach!(registry, RestrictedOperands: Prefetch, DmaStart, DmaWait);
    registry.provide(AffineOps {
        apply: |builder, value| Apply::build(builder, value.map, &value.operands).output(builder),
        is_dimension: |ir, value, user| Role::Dimension.surely_admits(ir, value, user),
        open_loop,
        relax: crate::compose::relax_symbols,
        lower: crate::lower::lower_arena,
        close_loop: |builder, values| _ = Yield::build(builder, values),
    });
}

fn open_loop(
    builder: &mut Builder<'_>,
    start: &AffineValue,
    bound: &AffineValue,
    inits: &[Value],
) -> Op {
    let step = IndexValue(1);
    *For::build(
        builder,
        start.map,
        &start.operands,
        bound.map,
        &bound.operands,
        step,
        inits,
    )
}

/// Implements the interface for memory accesses. Each entry has the op, and whether it stores.
macro_rules! accesses {
    ($($name:ident $is_store:literal),*) => {$(
        impl MemoryAccessOpInterface for $name {
            fn access(self, ir: &Ir) -> Access<'_> {
                Access {
                    memref: self.memref(ir),
                    map: Some(self.map(ir)),
                    operands: self.indices(ir),
                    stored: $is_store.then(|| self.value(ir)),
                }
            }

            fn alignment(self, ir: &Ir) -> Option<u64> {
                promised_alignment(ir, *self)
            }

            fn build_load(self, builder: &mut Builder<'_>) -> Value {
                let memref = self.memref(builder);
                let map = self.map(builder);
                let indices = self.indices(builder).to_vec();
                let load = Load::build(builder, memref, map, &indices);
                let alignment = self.attribute(builder, ALIGNMENT);
                load.set_attribute(builder, ALIGNMENT, alignment);
                load.value(builder)
            }

            fn build_store(self, builder: &mut Builder<'_>, value: Value) {
                let memref = self.memref(builder);
                let map = self.map(builder);
                let indices = self.indices(builder).to_vec();
                let alignment = self.attribute(builder, ALIGNMENT);
                let store = Store::build(builder, value, memref, map, &indices);
                store.set_attribute(builder, ALIGNMENT, alignment);
            }
        }
    )*};
}

accesses!(Load false, Store true);

impl ConditionalOpInterface for If {
    fn test(self, ir: &Ir) -> Test {
        Test::Set(self.condition(ir))
    }

    fn set_test(self, ir: &mut Ir, test: Test, operands: &[Value]) {
        if let Test::Set(set) = test {
            self.set_condition(ir, set);
            Self::INPUTS.set(ir, *self, operands);
        }
    }
}

impl RestrictedOperands for For {
    fn is_restricted(self, ir: &Ir, position: usize) -> bool {
        position < Self::INITS.range(ir, *self).start
    }
}

/// Gives ops the default implementation of `RestrictedOperands`.
macro_rules! restricted_indices {
    ($($name:ident),*) => { $(impl RestrictedOperands for $name {})* };
}

restricted_indices!(
    Parallel,
    If,
    Apply,
    Load,
    VectorLoad,
    VectorStore,
    Prefetch,
    DmaStart,
    DmaWait
);

impl RestrictedOperands for Store {
    fn is_restricted(self, ir: &Ir, position: usize) -> bool {
        !Self::VALUE.range(ir, *self).contains(&position)
    }
}
