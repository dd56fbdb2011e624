//! `tensor.concat`.

use hir_core::prelude::*;
use hir_core::shape::{may_agree, shape, sizes_may_agree, verify_same_element};
use hir_core::types::DYNAMIC;

/// Joins tensors along one dimension. It is undefined if they differ in another.
#[op(
    name = "tensor.concat",
    traits(NoMemoryEffect),
    format = "`dim` `(` $dimension `)` $inputs attr-dict `:` functional-type($inputs, $output)"
)]
pub struct Concat {
    #[named("dim")]
    dimension: Property<i64>,
    inputs: Variadic<Operand<RankedTensor>>,
    output: OpResult<RankedTensor>,
}

/// Returns what is known of the shape that tensors of one rank give when they are joined along
/// `axis`. Returns `None` if there are none, or if they differ in another dimension.
pub(crate) fn joined_shape<'a>(
    shapes: impl IntoIterator<Item = &'a [i64]>,
    axis: usize,
) -> Option<Vec<i64>> {
    let mut shapes = shapes.into_iter();
    let mut joined = shapes.next()?.to_vec();
    for sizes in shapes {
        for (dimension, (total, &size)) in joined.iter_mut().zip(sizes).enumerate() {
            if dimension == axis {
                let is_static = *total != DYNAMIC && size != DYNAMIC;
                *total = if is_static {
                    total.saturating_add(size)
                } else {
                    DYNAMIC
                };
            } else if !may_agree(*total, size) {
                return None;
            } else if size != DYNAMIC {
                *total = size;
            }
        }
    }
    Some(joined)
}

impl Concat {
    /// Returns the dimension along which the inputs are joined.
    pub(crate) fn axis(self, ir: &Ir) -> usize {
        self.dimension(ir) as usize
    }

    /// Returns the shape of the result, as far as the types of the inputs show it.
    pub(crate) fn inferred_shape(self, ir: &Ir) -> Option<Vec<i64>> {
        joined_shape(self.inputs(ir).map(|input| shape(ir, input)), self.axis(ir))
    }
}

impl Verify for Concat {
    fn verify(self, ir: &Ir) -> Result<()> {
        let output = self.output(ir);
        let rank = shape(ir, output).len();
        ensure!(
            ir,
            self,
            !self.inputs(ir).is_empty(),
            "needs at least one input"
        );
        for input in self.inputs(ir) {
            ensure!(
                ir,
                self,
                shape(ir, input).len() == rank,
                "needs inputs of rank {rank}, unlike {}",
                input.ty(ir)
            );
            verify_same_element(ir, *self, input, output)?;
        }
        ensure!(
            ir,
            self,
            self.axis(ir) < rank,
            "has no dimension #{} to join along",
            self.dimension(ir)
        );

        let Some(inferred) = self.inferred_shape(ir) else {
            return Err(self.error(ir, "needs its inputs to agree in every other dimension"));
        };
        ensure!(
            ir,
            self,
            sizes_may_agree(&inferred, shape(ir, output)),
            "gives {}, not {}",
            Type::tensor(&inferred, output.ty(ir).element()),
            output.ty(ir)
        );
        Ok(())
    }
}
