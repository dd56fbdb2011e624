//! Ops that make a tensor out of no other tensor.

use hir_core::diagnostic::counted;
use hir_core::prelude::*;
use hir_core::shape::{dynamic_count, shape, verify_dynamic_sizes};
use hir_core::{Arithmetic, type_constraints};

use crate::Pad;

/// Gives a tensor whose elements are unspecified. A negative size is undefined.
#[op(
    name = "tensor.empty",
    traits(NoMemoryEffect),
    format = "`(` $sizes `)` attr-dict `:` type($output)"
)]
pub struct Empty {
    /// The size of each dynamic dimension.
    sizes: Variadic<Operand<Index>>,
    output: OpResult<RankedTensor>,
}

/// Builds an empty tensor of type `ty`, whose dynamic sizes are 0. Unlike poison, it can be bufferized.
pub(crate) fn placeholder(builder: &mut Builder<'_>, ty: Type) -> Value {
    let count = dynamic_count(ty.shape().unwrap_or_default());
    let mut build = Arithmetic::new(builder);
    let sizes: Vec<_> = (0..count).map(|_| build.value(Term::index(0))).collect();
    Empty::build(builder, &sizes, ty).output(builder)
}

impl Verify for Empty {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_dynamic_sizes(ir, *self, self.sizes(ir).len())
    }
}

/// Gives a tensor with one value in every element. A negative size is undefined.
#[op(
    name = "tensor.splat",
    traits(NoMemoryEffect),
    format = "$value (`[` $sizes^ `]`)? attr-dict `:` type($output)"
)]
pub struct Splat {
    #[type_from(output, element_of)]
    value: Operand,
    /// The size of each dynamic dimension.
    sizes: Variadic<Operand<Index>>,
    output: OpResult<RankedTensor>,
}

impl Verify for Splat {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_dynamic_sizes(ir, *self, self.sizes(ir).len())
    }
}

type_constraints! {
    pub StaticTensor = "a tensor of static shape",
        |ty| AnyTensor::allows(ty) && ty.element_count().is_some();
}

/// Gives a tensor of its operands, in row-major order.
#[op(
    name = "tensor.from_elements",
    traits(Pure),
    format = "$elements attr-dict `:` type($output)"
)]
pub struct FromElements {
    #[type_from(output, element_of)]
    elements: Variadic<Operand>,
    output: OpResult<StaticTensor>,
}

impl Verify for FromElements {
    fn verify(self, ir: &Ir) -> Result<()> {
        let ty = self.output(ir).ty(ir);
        let count = self.elements(ir).len();
        ensure!(
            ir,
            self,
            ty.element_count() == Some(count as u64),
            "needs an operand for each element of {ty}, but has {count}"
        );
        Ok(())
    }
}

/// Gives a tensor whose body computes each element from its indices, in any order.
#[op(
    name = "tensor.generate",
    traits(RecursiveEffects, EndsWith<Yield>),
    format = "$sizes $body attr-dict `:` type($output)"
)]
pub struct Generate {
    /// The size of each dynamic dimension.
    sizes: Variadic<Operand<Index>>,
    output: OpResult<RankedTensor>,
    body: Region,
}

impl Verify for Generate {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_dynamic_sizes(ir, *self, self.sizes(ir).len())?;
        verify_element_body(ir, *self)
    }
}

/// Checks that the region of `op` takes the indices of an element of the result, and yields such an
/// element.
pub(crate) fn verify_element_body(ir: &Ir, op: Op) -> Result<()> {
    let output = op.result(ir, 0);
    let body = op.region(ir, 0);
    let rank = shape(ir, output).len();
    let indices = std::iter::repeat_n(Type::INDEX, rank);
    ensure!(
        ir,
        op,
        !body.is_empty(ir) && body.arguments(ir).types(ir).eq(indices),
        "needs a body that takes {} of type index",
        counted(rank, "argument")
    );

    let element = output.ty(ir).element();
    let terminator = body.terminator(ir);
    if terminator.is::<Yield>(ir) && terminator.operands(ir).types(ir).eq([element]) {
        return Ok(());
    }
    Err(op
        .error(ir, format_args!("needs its body to yield one {element}"))
        .label(terminator.location(ir), "the body ends here"))
}

/// Ends the body of `tensor.generate` or `tensor.pad`, with one element.
#[op(
    name = "tensor.yield",
    traits(Pure, ReturnLike, HasParent<(Generate, Pad)>),
    format = "$value attr-dict `:` type($value)"
)]
pub struct Yield {
    value: Operand,
}
