//! Views of the same elements in another shape.

use std::ops::Range;

use hir_core::MixedList;
use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::shape::{collapsed_shape, groups, may_agree, satisfies, shape, verify_groups};
use hir_core::types::{DYNAMIC, MemRefType, Strides};

use crate::StridedMemRef;
use crate::shape::memref_type;
use crate::verify::verify_same_memory;

/// Checks that `reassociation` merges the shape `expanded` into `collapsed`. Returns its groups.
fn verify_reassociation(
    ir: &Ir,
    op: Op,
    reassociation: &[Attr],
    collapsed: &[i64],
    expanded: &[i64],
) -> Result<Vec<Range<usize>>> {
    ensure!(
        ir,
        op,
        !collapsed.is_empty() || expanded.iter().all(|&size| size == 1),
        "can reach rank 0 only from sizes of 1"
    );
    verify_groups(ir, op, reassociation, collapsed, expanded)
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

impl CollapseShape {
    /// Returns the type that the op would give for a source of type `source` and of the same rank.
    pub(crate) fn result_type_for(self, ir: &Ir, source: MemRefType<'_>) -> Option<Type> {
        let groups = groups(self.reassociation(ir))?;
        let sizes = source.shape?;
        let mut layout = None;
        if !source.has_identity_layout() {
            let Strides { offset, strides } = source.strides()?;
            let strides = collapsed_strides(&groups, sizes, &strides)?;
            layout = Some(Strides { offset, strides }.to_attr());
        }
        Some(Type::from(MemRefType {
            shape: Some(&collapsed_shape(&groups, sizes)?),
            layout,
            ..source
        }))
    }
}

fn collapsed_strides(groups: &[Range<usize>], sizes: &[i64], strides: &[i64]) -> Option<Vec<i64>> {
    let merge =
        |group: &Range<usize>| collapsed_stride(&sizes[group.clone()], &strides[group.clone()]);
    groups.iter().map(merge).collect()
}

impl Verify for CollapseShape {
    fn verify(self, ir: &Ir) -> Result<()> {
        let sizes = shape(ir, self.source(ir));
        let groups = verify_reassociation(
            ir,
            *self,
            self.reassociation(ir),
            shape(ir, self.output(ir)),
            sizes,
        )?;
        verify_layout(ir, *self, |strides| {
            collapsed_strides(&groups, sizes, strides)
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
        let groups = verify_reassociation(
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
#[op(
    name = "memref.reshape",
    implements(Verify, NameResults),
    format = "$source `(` $sizes `)` attr-dict `:` functional-type($source, $sizes, $output)"
)]
pub struct Reshape {
    source: Operand<AnyMemRef>,
    #[reads]
    sizes: Operand<RankedMemRef>,
    output: OpResult<AnyMemRef>,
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
