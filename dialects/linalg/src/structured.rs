//! The one notion of a structured op, which the verifier, the folds, the interpreter and the
//! lowering share.
//!
//! Such an op is a perfect [`Nest`] of loops. Each iteration reads one element of each operand,
//! runs the body on them, and writes what the body yields into the outputs. The loops' bounds come
//! from the sizes of the operands, and the op is undefined if those disagree.

pub(crate) mod effects;
pub(crate) mod nest;
pub(crate) mod verify;

use hir_core::TypeKind;
use hir_core::attr::I32Array;
use hir_core::prelude::*;
use hir_core::types::MemRefType;

use crate::formula::Formula;
pub use nest::Nest;

/// An op that is a nest of loops over its operands. The inputs come before the outputs, and the
/// only region is the body.
#[hir_core::interface(Structured)]
#[doc(alias = "LinalgOp")]
pub trait StructuredOpInterface {
    /// Returns how many of the operands are inputs.
    fn input_count(self, ir: &Ir) -> usize {
        let sizes = self.attribute(ir, "operandSegmentSizes");
        let count = sizes.and_then(|sizes| sizes.to::<I32Array<'_>>()?.0.first().copied());
        self.operands(ir).len().min(count.unwrap_or(0) as usize)
    }

    /// Returns the loops, and how they index each operand.
    fn nest(self, ir: &Ir) -> Nest;

    /// Returns what the body computes, if the op's syntax implies that.
    #[doc(hidden)]
    fn formula(self, _ir: &Ir) -> Option<Formula> {
        None
    }

    /// Checks the rules of this kind of op alone, as if its operands had `types`.
    ///
    /// # Errors
    ///
    /// If the op would break one of those rules.
    fn check_own_rules(self, ir: &Ir, types: &[Type]) -> Result<()>;

    /// Whether the body must multiply the two inputs, and add the product to the output.
    fn is_contraction(self, _ir: &Ir) -> bool {
        false
    }
}

impl Structured {
    /// Returns the operands that are only read.
    pub fn inputs(self, ir: &Ir) -> Values<'_> {
        self.operands(ir).slice(0..self.input_count(ir))
    }

    /// Returns the operands that are written.
    pub fn outputs(self, ir: &Ir) -> Values<'_> {
        let operands = self.operands(ir);
        operands.slice(self.input_count(ir)..operands.len())
    }

    /// Returns the block that computes one element of each output. It has an argument for each
    /// operand.
    pub fn body(self, ir: &Ir) -> Block {
        self.region(ir, 0).block(ir)
    }

    /// Returns the values that the body gives, one for each output.
    pub fn yielded(self, ir: &Ir) -> Values<'_> {
        self.region(ir, 0).terminator(ir).operands(ir)
    }
}

/// Returns `op` as a structured op, which its kind is known to be.
pub(crate) fn structured(ir: &Ir, op: Op) -> Structured {
    op.interface(ir)
        .expect("each op in `structured_ops!` lists the interface")
}

/// Whether an operand of type `ty` is indexed. Any other, even a vector, is one element.
pub(crate) fn is_indexed(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Tensor { .. } | TypeKind::MemRef(_))
}

/// Returns the sizes by which an operand of type `ty` is indexed.
pub(crate) fn shape_of(ty: Type) -> &'static [i64] {
    match ty.kind() {
        TypeKind::Tensor { shape, .. } | TypeKind::MemRef(MemRefType { shape, .. }) => {
            shape.unwrap_or_default()
        }
        _ => &[],
    }
}

/// Returns the type that the body sees for an operand of type `ty`.
pub(crate) fn element_type(ty: Type) -> Type {
    if is_indexed(ty) { ty.element() } else { ty }
}

/// Gives ops the interfaces that follow from [`StructuredOpInterface`].
macro_rules! structured_ops {
    ($($op:ident),*) => {$(
        const _: () = {
            use hir_core::rewrite::Canonicalize;
            use hir_interpreter::{Frame, Outcome};
            use $crate::structured::{effects, structured, verify};

            impl Verify for $op {
                fn verify(self, ir: &Ir) -> Result<()> {
                    verify::verify(ir, structured(ir, *self))
                }

                fn verify_regions(self, ir: &Ir) -> Result<()> {
                    verify::verify_body(ir, structured(ir, *self))
                }
            }

            impl DestinationStyleOpInterface for $op {
                fn destinations(self, ir: &Ir) -> Values<'_> {
                    structured(ir, *self).outputs(ir)
                }
            }

            impl MemoryEffectOpInterface for $op {
                fn memory_effects(self, ir: &Ir) -> Effects {
                    effects::of_operands(ir, structured(ir, *self))
                }
            }

            impl Execute for $op {
                fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
                    $crate::execute::run_nest(ir, structured(ir, *self), frame)
                }
            }

            impl Canonicalize for $op {
                fn canonicalize(self, ir: &mut Ir) -> bool {
                    $crate::fold::simplify(ir, structured(ir, *self))
                }
            }

            impl ConditionallySpeculatable for $op {
                fn is_always_defined(self, ir: &Ir) -> bool {
                    effects::sizes_are_sure_to_agree(ir, structured(ir, *self))
                }
            }
        };
    )*};
}

pub(crate) use structured_ops;
