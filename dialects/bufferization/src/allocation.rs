//! Ops that allocate and free the storage of tensors and buffers.

use hir_core::prelude::*;
use hir_core::shape::verify_dynamic_sizes;

use crate::on_any_memory;

/// Gives a tensor that will have a new buffer. Its elements are those of `copy`, or else
/// unspecified.
#[op(
    name = "bufferization.alloc_tensor",
    format = "`(` $sizes `)` (`copy` `(` $copy^ `)`)? (`size_hint` `` `=` `` $size_hint^)? attr-dict
        `:` type($output)"
)]
pub struct AllocTensor {
    /// The size of each dynamic dimension, unless there is a tensor to copy.
    sizes: Variadic<Operand<Index>>,
    #[same_type(output)]
    copy: Option<Operand>,
    /// How many elements of a sparse tensor are not zero.
    size_hint: Option<Operand<Index>>,
    memory_space: Option<Property<Attr>>,
    output: OpResult<AnyTensor>,
}

impl Verify for AllocTensor {
    fn verify(self, ir: &Ir) -> Result<()> {
        if self.copy(ir).is_none() {
            return verify_dynamic_sizes(ir, *self, self.sizes(ir).len());
        }
        ensure!(
            ir,
            self,
            self.sizes(ir).is_empty(),
            "takes either sizes or a tensor to copy"
        );
        Ok(())
    }
}

impl MemoryEffectOpInterface for AllocTensor {
    fn memory_effects(self, _: &Ir) -> Effects {
        smallvec![on_any_memory(EffectKind::Allocate)]
    }
}

impl ResultSizesOpInterface for AllocTensor {
    fn result_size(self, ir: &Ir, _: usize, dimension: usize) -> Option<Size> {
        match self.copy(ir) {
            Some(copy) => Some(Size::Of(copy, dimension)),
            None => Size::among(ir, self.sizes(ir), self.output(ir), dimension),
        }
    }
}

/// Frees the buffer that a tensor will have.
#[op(
    name = "bufferization.dealloc_tensor",
    traits(FallsThrough),
    format = "$tensor attr-dict `:` type($tensor)"
)]
pub struct DeallocTensor {
    tensor: Operand<AnyTensor>,
}

/// Gives a buffer with the elements of another, which is freed separately. It is undefined to write
/// to either afterwards.
#[op(
    name = "bufferization.clone",
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct CloneOp {
    #[reads]
    source: Operand<AnyMemRef>,
    #[allocates]
    #[writes]
    output: OpResult<AnyMemRef>,
}

impl ResultSizesOpInterface for CloneOp {
    fn result_size(self, ir: &Ir, _: usize, dimension: usize) -> Option<Size> {
        let source = self.source(ir);
        let has_same_rank = source.ty(ir).rank() == self.output(ir).ty(ir).rank();
        has_same_rank.then_some(Size::Of(source, dimension))
    }
}

/// Frees, once, each buffer whose condition holds and of which no view is retained. Tells for each
/// retained view whether it has kept a buffer from being freed.
#[op(
    name = "bufferization.dealloc",
    traits(FallsThrough),
    implements(Syntax)
)]
pub struct Dealloc {
    memrefs: Variadic<Operand<AnyMemRef>>,
    conditions: Variadic<Operand<I1>>,
    retained: Variadic<Operand<AnyMemRef>>,
    ownerships: Variadic<OpResult<I1>>,
}

/// Reads `(%a, %b : A, B)`.
fn parse_typed_values(parser: &mut Parser<'_>) -> Result<Vec<Value>> {
    parser.enclosed(Brackets::Round, |parser| {
        let names = parser.value_names()?;
        parser.expect(":")?;
        let types = parser.separated(Parser::ty)?;
        Ok(parser.resolve_each(&names, &types)?.to_vec())
    })
}

fn print_typed_values(ir: &Ir, printer: &mut Printer<'_>, values: Values<'_>) {
    let types = values.types(ir);
    printer
        .text(" (")
        .values(values)
        .text(" : ")
        .types(types)
        .text(")");
}

impl Syntax for Dealloc {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        if parser.is_at("(") {
            state.add_operands(parse_typed_values(parser)?);
            parser.expect("if")?;
            state.add_operands(parser.list(Brackets::Round, |parser| parser.value(Type::I1))?);
        } else {
            state.add_operands([]);
            state.add_operands([]);
        }

        let retained = if parser.eat("retain") {
            parse_typed_values(parser)?
        } else {
            Vec::new()
        };
        state.result_types.resize(retained.len(), Type::I1);
        state.add_operands(retained);
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        if !self.memrefs(ir).is_empty() {
            print_typed_values(ir, printer, self.memrefs(ir));
            printer.text(" if (").values(self.conditions(ir)).text(")");
        }
        if !self.retained(ir).is_empty() {
            printer.text(" retain");
            print_typed_values(ir, printer, self.retained(ir));
        }
        printer.attributes(*self, &[]);
    }
}

impl Verify for Dealloc {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            self.conditions(ir).len() == self.memrefs(ir).len(),
            "needs one condition for each memref"
        );
        ensure!(
            ir,
            self,
            self.ownerships(ir).len() == self.retained(ir).len(),
            "gives one result for each retained memref"
        );
        Ok(())
    }
}
