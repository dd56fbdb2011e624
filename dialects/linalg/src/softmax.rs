//! `linalg.softmax`.

use hir_core::prelude::*;
use hir_core::shape::sizes_may_agree;

use crate::{AnyShaped, destination};

/// Along `dimension`, turns the elements of `input` into positive numbers whose sum is one: each
/// becomes `exp(x - max)`, divided by the sum of those.
#[op(
    name = "linalg.softmax",
    traits(Cost<1000>),
    implements(Verify, MemoryEffectOpInterface, DestinationStyleOpInterface),
    format = "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)` \
              `outs` `(` $output `:` type($output) `)` (`->` type($updated)^)?"
)]
pub struct Softmax {
    input: Operand<AnyShaped>,
    output: Operand<AnyShaped>,
    dimension: Property<i64>,
    updated: Variadic<OpResult<RankedTensor>>,
}

impl Verify for Softmax {
    fn verify(self, ir: &Ir) -> Result<()> {
        destination::verify(ir, *self, self.destinations(ir))?;
        let input = self.input(ir).ty(ir);
        let output = self.output(ir).ty(ir);
        let shapes = input.shape().zip(output.shape());
        ensure!(
            ir,
            self,
            input.element() == output.element()
                && shapes.is_some_and(|(from, to)| sizes_may_agree(from, to)),
            "needs {input} and {output} to have the same sizes and elements"
        );
        ensure!(
            ir,
            self,
            (0..input.rank().unwrap_or(0) as i64).contains(&self.dimension(ir)),
            "works along dimension {}, which {input} does not have",
            self.dimension(ir)
        );
        Ok(())
    }
}

impl DestinationStyleOpInterface for Softmax {
    fn destinations(self, ir: &Ir) -> Values<'_> {
        Self::OUTPUT.values(ir, *self)
    }
}

impl MemoryEffectOpInterface for Softmax {
    fn memory_effects(self, ir: &Ir) -> Effects {
        let kinds = [EffectKind::Read, EffectKind::Write];
        let mut effects = Effects::new();
        for (operand, kind) in self.operands(ir).zip(kinds) {
            if operand.ty(ir).as_memref().is_some() {
                let target = Some(operand);
                effects.push(Effect { kind, target });
            }
        }
        effects
    }
}

impl ConditionallySpeculatable for Softmax {
    fn is_always_defined(self, ir: &Ir) -> bool {
        crate::has_static_shapes(ir, *self)
    }
}
