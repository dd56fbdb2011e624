//! `--convert-linalg-to-loops`, which spells out the loops of each structured op on memrefs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use hir_conversion::{Conversion, Operands, Replacement, Rewriter, Rewritten};
use hir_core::affine::{AffineExpr, AffineMap, ExprKind};
use hir_core::prelude::*;
use hir_core::rewrite::apply_greedily;
use hir_core::types::DYNAMIC;
use hir_pass::{Pass, PassContext};

use crate::structured::nest::Axis;
use crate::structured::{is_indexed, shape_of};
use crate::{LoopIndex, Structured, build_index};

hir_pass::define! {
    /// Replaces each structured op of `linalg` that works on memrefs with `scf.for` loops around
    /// loads, its body and stores. Ops on tensors stay as they are.
    pub struct ConvertLinalgToLoops = "convert-linalg-to-loops" {}
}

impl Pass for ConvertLinalgToLoops {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        let revision = ir.revision();
        CONVERSION.apply_to_arena(ir)?;
        if ir.revision() != revision {
            // This gathers the constants, and folds the sizes that are known.
            let ops = ir.root().walk(ir).collect();
            apply_greedily(ir, ops, &mut |_, _| false);
        }
        Ok(())
    }
}

static CONVERSION: LazyLock<Conversion> = LazyLock::new(|| {
    let mut conversion = Conversion::new();
    conversion
        .target
        .allow_dialect_if("linalg", |ir, op| !is_nest_on_memrefs(ir, op))
        .allow_others();
    conversion.patterns.add_for_interface("loops", lower_nest);
    conversion
});

fn is_nest_on_memrefs(ir: &Ir, op: Op) -> bool {
    op.interface::<Structured>(ir).is_some() && op.operands(ir).types(ir).any(AnyMemRef::allows)
}

fn lower_nest(rewriter: &mut Rewriter<'_>, op: Structured, _: &Operands) -> Rewritten {
    let nest = op.nest(rewriter);
    let bounding_axes = nest.bounding_axes().ok_or("a loop has no bound")?;
    let operands = op.operands(rewriter).to_vec();
    let body = op.body(rewriter);

    let bounds = build_bounds(rewriter, &operands, &bounding_axes);
    let counters = open_loops(rewriter, &bounds);

    let mut elements = Vec::new();
    for (&operand, subscripts) in operands.iter().zip(&nest.subscripts) {
        if is_indexed(operand.ty(rewriter)) {
            let indices = build_indices(rewriter, subscripts, &counters);
            elements.push(hir_memref::Load::build(rewriter, operand, &indices).result(rewriter, 0));
        } else {
            elements.push(operand);
        }
    }

    let index_ops: Vec<LoopIndex> = body
        .ops(rewriter)
        .filter_map(|inner| inner.cast(rewriter))
        .collect();
    for index_op in index_ops {
        let counter = counters[index_op.dim(rewriter) as usize];
        index_op.replace_with(rewriter, &[counter]);
    }
    let terminator = op.region(rewriter, 0).terminator(rewriter);
    let position = rewriter.position();
    rewriter.inline_block(body, position, &elements);

    let yielded = terminator.operands(rewriter).to_vec();
    terminator.erase(rewriter);
    for (output, element) in (op.input_count(rewriter)..).zip(yielded) {
        let indices = build_indices(rewriter, &nest.subscripts[output], &counters);
        hir_memref::Store::build(rewriter, element, operands[output], &indices);
    }
    Ok(Replacement::Flat(Vec::new()))
}

/// Builds the size of each of `axes`, in the order of the operands as mlir-opt does.
fn build_bounds(builder: &mut Builder<'_>, operands: &[Value], axes: &[Axis]) -> Vec<Value> {
    let mut loops: Vec<_> = axes.iter().enumerate().collect();
    loops.sort_by_key(|(_, axis)| (axis.operand, axis.dimension));
    let mut bounds = BTreeMap::new();
    for (position, axis) in loops {
        bounds.insert(position, build_size(builder, operands[axis.operand], axis));
    }
    bounds.into_values().collect()
}

fn build_size(builder: &mut Builder<'_>, memref: Value, axis: &Axis) -> Value {
    match shape_of(memref.ty(builder))[axis.dimension] {
        DYNAMIC => {
            let dimension = build_index(builder, axis.dimension as i64);
            hir_memref::Dim::build(builder, memref, dimension).result(builder, 0)
        }
        size => build_index(builder, size),
    }
}

/// Builds a nest of loops up to `bounds`, moves `builder` into the innermost, and returns their
/// counters.
fn open_loops(builder: &mut Builder<'_>, bounds: &[Value]) -> Vec<Value> {
    let zero = build_index(builder, 0);
    let one = build_index(builder, 1);
    let mut counters = Vec::new();
    for &bound in bounds {
        let looping = hir_scf::For::build(builder, zero, bound, one, &[]);
        counters.push(looping.counter(builder));
        let end = Position::End(looping.body(builder).block(builder));
        let terminator = hir_scf::Yield::build(&mut builder.at(end), &[]);
        builder.set_position(Position::Before(*terminator));
    }
    counters
}

fn build_indices(
    builder: &mut Builder<'_>,
    subscripts: &[AffineExpr],
    counters: &[Value],
) -> Vec<Value> {
    let build = |subscript: &AffineExpr| match subscript.kind() {
        ExprKind::Dimension(position) => counters[position as usize],
        ExprKind::Constant(index) => build_index(builder, index),
        _ => build_apply(builder, *subscript, counters),
    };
    subscripts.iter().map(build).collect()
}

/// Builds an `affine.apply` of `subscript`, which takes only the counters that it uses.
fn build_apply(builder: &mut Builder<'_>, subscript: AffineExpr, counters: &[Value]) -> Value {
    let mut used = Vec::new();
    let mut note_leaf = |leaf| {
        if let ExprKind::Dimension(position) = leaf {
            used.push(position);
        }
    };
    subscript.fold(&mut note_leaf, &mut |_, (), ()| ());
    used.sort_unstable();
    used.dedup();

    let renumbered = subscript.substitute(|leaf| match leaf {
        ExprKind::Dimension(position) => {
            AffineExpr::dimension(used.partition_point(|&other| other < position) as u32)
        }
        _ => AffineExpr::new(leaf),
    });
    let map = AffineMap {
        dimensions: used.len() as u32,
        symbols: 0,
        results: &[renumbered],
    };
    let inputs: Vec<_> = used
        .iter()
        .map(|&position| counters[position as usize])
        .collect();
    hir_affine::Apply::build(builder, map.interned(), &inputs).output(builder)
}
