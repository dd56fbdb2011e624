//! Views of the same elements in another shape.

use std::ops::Range;

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::types::{DYNAMIC, MemRefType, Strides};

use crate::StridedMemRef;
use crate::shape::{may_agree, memref_type, satisfies, shape, wrapping_product};
use crate::verify::verify_same_memory;

/// Returns the groups of dimensions that a reassociation such as `[[0, 1], [2]]` lists. Returns
/// `None` if a group is empty, or if the dimensions do not count up from 0.
pub(crate) fn groups(reassociation: &[Attr]) -> Option<Vec<Range<usize>>> {
    let mut groups = Vec::new();
    let mut start = 0;
    for group in reassociation {
        let members = group.to::<&[Attr]>()?;
        let is_consecutive = members
            .iter()
            .zip(start..)
            .all(|(member, dimension)| member.to::<i64>() == Some(dimension as i64));
        if members.is_empty() || !is_consecutive {
            return None;
        }
        let end = start + members.len();
        groups.push(start..end);
        start = end;
    }
    Some(groups)
}

/// Whether `groups` account for all of `sizes`. With no groups, every size must be 1.
fn covers(groups: &[Range<usize>], sizes: &[i64]) -> bool {
    match groups.last() {
        Some(last) => last.end == sizes.len(),
        None => sizes.iter().all(|&size| size == 1),
    }
}

/// Checks that `reassociation` merges the shape `expanded` into `collapsed`. Returns its groups.
fn verify_groups(
    ir: &Ir,
    op: Op,
    reassociation: &[Attr],
    collapsed: &[i64],
    expanded: &[i64],
) -> Result<Vec<Range<usize>>> {
    let groups = match groups(reassociation) {
        Some(groups) if groups.len() == collapsed.len() && covers(&groups, expanded) => groups,
        _ => {
            let message = format!(
                "needs to divide {} dimensions, in order, into {} groups",
                expanded.len(),
                collapsed.len()
            );
            return Err(op.error(ir, message));
        }
    };

    for (position, (group, &size)) in groups.iter().zip(collapsed).enumerate() {
        let sizes = &expanded[group.clone()];
        let product = if sizes.contains(&DYNAMIC) {
            DYNAMIC
        } else {
            wrapping_product(sizes)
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

/// Checks an op's result type against its source's. `restride` maps the source's strides to the
/// result's, and returns `None` if merged dimensions are not contiguous.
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

/// Merges each group of adjacent dimensions into one.
#[op(
    name = "memref.collapse_shape",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source $reassociation attr-dict `:` type($source) `into` type($output)"
)]
pub struct CollapseShape {
    source: Operand<StridedMemRef>,
    /// For each dimension of the result, the source's dimensions that merge into it.
    reassociation: Property<&'static [Attr]>,
    output: OpResult<StridedMemRef>,
}

/// Returns the stride of merged dimensions, or `None` if they are certainly not contiguous.
fn collapsed_stride(sizes: &[i64], strides: &[i64]) -> Option<i64> {
    let innermost = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
    let stride = if sizes[innermost] == DYNAMIC && innermost > 0 {
        DYNAMIC
    } else {
        strides[innermost]
    };

    let mut span = stride;
    for inner in (1..sizes.len()).rev() {
        let outer = inner - 1;
        span = Strides::product(span, sizes[inner]);
        if sizes[outer] != 1 && !may_agree(span, strides[outer]) {
            return None;
        }
    }
    Some(stride)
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

/// Splits each dimension into a group of adjacent dimensions.
#[op(
    name = "memref.expand_shape",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source $reassociation `output_shape` dynamic_list($output_shape, $static_output_shape) attr-dict
        `:` type($source) `into` type($output)"
)]
pub struct ExpandShape {
    source: Operand<StridedMemRef>,
    /// For each dimension of the source, the result's dimensions that it splits into.
    reassociation: Property<&'static [Attr]>,
    output_shape: Variadic<Operand<Index>>,
    static_output_shape: Property<I64Array<'static>>,
    output: OpResult<StridedMemRef>,
}

impl ExpandShape {
    /// The sizes of the result.
    pub const SIZES: MixedList = MixedList::new(Self::OUTPUT_SHAPE, Self::STATIC_OUTPUT_SHAPE);
}

/// Returns the strides of the expanded shape `sizes`. `strides` are those of the source, which has
/// one dimension for each group.
pub(crate) fn expanded_strides(
    groups: &[Range<usize>],
    sizes: &[i64],
    strides: &[i64],
) -> Vec<i64> {
    let mut expanded = vec![1; sizes.len()];
    for (group, &source_stride) in groups.iter().zip(strides) {
        let mut stride = source_stride;
        for dimension in group.clone().rev() {
            expanded[dimension] = stride;
            stride = Strides::product(stride, sizes[dimension]);
        }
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

        ensure!(
            ir,
            self,
            satisfies(self.static_output_shape(ir).0, sizes),
            "needs its output shape to agree with {}",
            self.output(ir).ty(ir)
        );
        Ok(())
    }
}

/// Views contiguous elements in a shape that is read from another memref.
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
        let source = memref_type(ir, self.source(ir));
        let sizes = memref_type(ir, self.sizes(ir));
        let result = memref_type(ir, self.output(ir));
        let length = match sizes.shape {
            Some(&[length]) if SignlessInteger::allows(sizes.element) => length,
            _ => {
                let message = "needs its shape to be a memref of integers with one dimension";
                return Err(self.error(ir, message));
            }
        };

        // The memory space may change, so the shared check only reports a changed element type.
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
