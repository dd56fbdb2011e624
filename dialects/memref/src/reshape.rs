//! The same elements in another shape.

use std::ops::Range;

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::types::{DYNAMIC, MemRefType, Strides};

use crate::{StridedMemRef, memref_type, shape, verify_same_memory};

/// The runs of dimensions that `[[0, 1], [2]]` lists, if they follow one another from 0 and none is empty.
pub(crate) fn groups(reassociation: &[Attr]) -> Option<Vec<Range<usize>>> {
    let mut next = 0;
    let group = |group: &Attr| {
        let members = group
            .to::<&[Attr]>()
            .filter(|members| !members.is_empty())?;
        let start = next;
        next += members.len();
        members
            .iter()
            .zip(start..)
            .all(|(member, at)| member.to::<i64>() == Some(at as i64))
            .then_some(start..next)
    };
    reassociation.iter().map(group).collect()
}

fn verify_groups(
    ir: &Ir,
    op: Op,
    reassociation: &[Attr],
    collapsed: &[i64],
    expanded: &[i64],
) -> Result<Vec<Range<usize>>> {
    let covers = |groups: &Vec<Range<usize>>| {
        groups
            .last()
            .map_or(expanded.iter().all(|&size| size == 1), |last| {
                last.end == expanded.len()
            })
    };
    let Some(groups) =
        groups(reassociation).filter(|groups| groups.len() == collapsed.len() && covers(groups))
    else {
        return Err(op.error(
            ir,
            format_args!(
                "needs to divide {} dimensions, in order, into {} groups",
                expanded.len(),
                collapsed.len()
            ),
        ));
    };
    for (position, (group, &size)) in groups.iter().zip(collapsed).enumerate() {
        let sizes = &expanded[group.clone()];
        let product = if sizes.contains(&DYNAMIC) {
            DYNAMIC
        } else {
            sizes
                .iter()
                .fold(1i64, |product, &size| product.wrapping_mul(size))
        };
        ensure!(
            ir,
            op,
            product == size,
            "needs the sizes in group #{position} to multiply to the size that stands for them"
        );
    }
    Ok(groups)
}

/// Checks an op's result type against its source's, with the strides that `restride` gives.
fn verify_layout(ir: &Ir, op: Op, restride: impl FnOnce(&[i64]) -> Option<Vec<i64>>) -> Result<()> {
    let source = memref_type(ir, op.operand(ir, 0));
    let result = memref_type(ir, op.result(ir, 0));
    let layout = match source.strides() {
        _ if source.has_identity_layout() => None,
        Some(Strides { offset, strides }) => {
            let strides = restride(&strides).ok_or_else(|| {
                op.error(ir, "cannot collapse dimensions that are not contiguous")
            })?;
            Some(Strides { offset, strides }.to_attr())
        }
        None => result.layout,
    };
    let expected = MemRefType {
        shape: result.shape,
        layout,
        ..source
    };
    ensure!(
        ir,
        op,
        expected == result,
        "gives {}, not {}",
        Type::from(expected),
        Type::from(result)
    );
    Ok(())
}

/// Merges runs of dimensions.
#[op(
    name = "memref.collapse_shape",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source $reassociation attr-dict `:` type($source) `into` type($output)"
)]
pub struct CollapseShape {
    source: Operand<StridedMemRef>,
    /// The source's dimensions that make each of the result's.
    reassociation: Property<&'static [Attr]>,
    output: OpResult<StridedMemRef>,
}

/// The stride of merged dimensions, unless it is certain that they are not contiguous.
fn collapsed_stride(sizes: &[i64], strides: &[i64]) -> Option<i64> {
    let innermost = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
    let stride = if sizes[innermost] == DYNAMIC && innermost > 0 {
        DYNAMIC
    } else {
        strides[innermost]
    };
    let mut span = stride;
    let is_contiguous = (1..sizes.len()).rev().all(|inner| {
        span = Strides::product(span, sizes[inner]);
        sizes[inner - 1] == 1 || crate::may_agree(span, strides[inner - 1])
    });
    is_contiguous.then_some(stride)
}

impl Verify for CollapseShape {
    fn verify(self, ir: &Ir) -> Result<()> {
        let sizes = shape(ir, self.source(ir));
        let groups = verify_groups(
            ir,
            *self,
            self.reassociation(ir),
            shape(ir, self.output(ir)),
            sizes,
        )?;
        verify_layout(ir, *self, |strides| {
            groups
                .into_iter()
                .map(|group| collapsed_stride(&sizes[group.clone()], &strides[group]))
                .collect()
        })
    }
}

/// Divides dimensions into runs of them.
#[op(
    name = "memref.expand_shape",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source $reassociation `output_shape` dynamic_list($output_shape, $static_output_shape) attr-dict
        `:` type($source) `into` type($output)"
)]
pub struct ExpandShape {
    source: Operand<StridedMemRef>,
    /// The result's dimensions that each of the source's becomes.
    reassociation: Property<&'static [Attr]>,
    output_shape: Variadic<Operand<Index>>,
    static_output_shape: Property<I64Array<'static>>,
    output: OpResult<StridedMemRef>,
}

impl ExpandShape {
    /// The sizes of the result.
    pub const SIZES: MixedList = MixedList::new(Self::OUTPUT_SHAPE, Self::STATIC_OUTPUT_SHAPE);
}

/// The strides of dimensions of these sizes, when each group of them replaces a dimension with one of `strides`.
pub(crate) fn expanded_strides(
    groups: &[Range<usize>],
    sizes: &[i64],
    strides: &[i64],
) -> Vec<i64> {
    let mut expanded = vec![1; sizes.len()];
    for (group, &stride) in groups.iter().zip(strides) {
        group.clone().rev().fold(stride, |stride, dimension| {
            expanded[dimension] = stride;
            Strides::product(stride, sizes[dimension])
        });
    }
    expanded
}

impl Verify for ExpandShape {
    fn verify(self, ir: &Ir) -> Result<()> {
        let sizes = shape(ir, self.output(ir));
        let groups = verify_groups(
            ir,
            *self,
            self.reassociation(ir),
            shape(ir, self.source(ir)),
            sizes,
        )?;
        verify_layout(ir, *self, |strides| {
            Some(expanded_strides(&groups, sizes, strides))
        })?;
        Self::SIZES.verify(ir, *self, sizes.len(), "output sizes")?;
        let agrees = sizes
            .iter()
            .zip(self.static_output_shape(ir).0)
            .all(|(&size, &given)| size == DYNAMIC || size == given);
        ensure!(
            ir,
            self,
            agrees,
            "needs its output shape to agree with {}",
            self.output(ir).ty(ir)
        );
        Ok(())
    }
}

/// Gives contiguous elements the shape that another memref holds.
#[op(name = "memref.reshape", implements(Syntax, Verify, NameResults))]
pub struct Reshape {
    source: Operand<AnyMemRef>,
    #[reads]
    sizes: Operand<RankedMemRef>,
    output: OpResult<AnyMemRef>,
}

impl Syntax for Reshape {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let names = [
            parser.value_name()?,
            parser.enclosed(Brackets::Round, Parser::value_name)?,
        ];
        parser.attributes(state)?;
        parser.expect(":")?;
        let signature = parser.function_type()?;
        state.add_operands(parser.resolve_each(&names, signature.inputs)?);
        state.result_types.extend_from_slice(signature.results);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" ")
            .value(self.source(ir))
            .text("(")
            .value(self.sizes(ir))
            .text(")")
            .attributes(*self, &[]);
        printer
            .text(" : ")
            .function_type(self.operands(ir).types(ir), self.results(ir).types(ir));
    }
}

impl Verify for Reshape {
    fn verify(self, ir: &Ir) -> Result<()> {
        let [source, sizes, result] =
            [self.source(ir), self.sizes(ir), self.output(ir)].map(|value| memref_type(ir, value));
        let Some(&[length]) = sizes
            .shape
            .filter(|_| SignlessInteger::allows(sizes.element))
        else {
            return Err(self.error(
                ir,
                "needs its shape to be a memref of integers with one dimension",
            ));
        };
        if source.element != result.element {
            return verify_same_memory(ir, *self);
        }
        ensure!(
            ir,
            self,
            source.has_identity_layout() && result.has_identity_layout(),
            "takes and gives memrefs with no layout"
        );
        ensure!(
            ir,
            self,
            result
                .shape
                .is_none_or(|shape| shape.len() as i64 == length),
            "needs one size for each dimension of its result"
        );
        Ok(())
    }
}
