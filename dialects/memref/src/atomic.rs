//! Atomic read-modify-write updates of one element.

use hir_arith::ReductionKind;
use hir_core::prelude::*;
use hir_core::shape::verify_indices;
use hir_core::type_constraints;

type_constraints! {
    pub Scalar = "a signless integer or a float", |ty| ty.is_signless_integer() || ty.is_float();
}

/// Atomically combines an element with a value, and gives the element's old value.
#[op(
    name = "memref.atomic_rmw",
    traits(Synchronizes),
    implements(Verify),
    format = "$kind $value `,` $memref `[` $indices `]` attr-dict `:` `(` type($value) `,` type($memref) `)` `->` type($old)"
)]
pub struct AtomicRmw {
    kind: Property<ReductionKind>,
    #[type_from(memref, memref_element)]
    value: Operand<Scalar>,
    #[reads]
    #[writes]
    memref: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    #[same_type(value)]
    old: OpResult,
}

impl Verify for AtomicRmw {
    fn verify(self, ir: &Ir) -> Result<()> {
        let kind = self.kind(ir);
        let ty = self.value(ir).ty(ir);
        ensure!(
            ir,
            self,
            kind.accepts(ty),
            "cannot '{}' values of type {ty}",
            kind.keyword()
        );
        verify_indices(ir, *self, self.memref(ir), self.indices(ir).len())
    }
}

/// Atomically replaces an element with the value that the body computes from it, and gives the
/// element's old value.
#[op(
    name = "memref.generic_atomic_rmw",
    traits(SingleBlock, Synchronizes),
    implements(Verify),
    format = "$memref `[` $indices `]` `:` type($memref) $body attr-dict"
)]
pub struct GenericAtomicRmw {
    #[reads]
    #[writes]
    memref: Operand<RankedMemRef>,
    indices: Variadic<Operand<Index>>,
    #[type_from(memref, memref_element)]
    old: OpResult<Scalar>,
    #[arguments(current = type_of(old))]
    body: Region,
}

impl Verify for GenericAtomicRmw {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_terminator::<AtomicYield>(ir, *self, self.body(ir))?;
        verify_indices(ir, *self, self.memref(ir), self.indices(ir).len())
    }

    fn verify_regions(self, ir: &Ir) -> Result<()> {
        let has_effects = |op: &Op| {
            op.is_registered(ir) && op.own_effects(ir).is_none_or(|effects| !effects.is_empty())
        };
        match self.body(ir).walk(ir).find(has_effects) {
            Some(op) => Err(op.error(ir, "has effects, so it cannot be part of an atomic update")),
            None => Ok(()),
        }
    }
}

/// Gives the new value of the element.
#[op(
    name = "memref.atomic_yield",
    traits(Pure, ReturnLike, HasParent<GenericAtomicRmw>),
    implements(Verify),
    format = "$value attr-dict `:` type($value)"
)]
pub struct AtomicYield {
    value: Operand,
}

impl Verify for AtomicYield {
    fn verify(self, ir: &Ir) -> Result<()> {
        let given = self.value(ir).ty(ir);
        let Some(update) = self.parent(ir) else {
            return Ok(());
        };
        let wanted = update.result(ir, 0).ty(ir);
        ensure!(
            ir,
            self,
            given == wanted,
            "gives {given}, but the element is {wanted}"
        );
        Ok(())
    }
}
