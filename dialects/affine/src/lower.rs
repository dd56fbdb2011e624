//! `--lower-affine`, which expands maps into arithmetic and replaces each op with its counterpart.

use std::sync::LazyLock;

use hir_arith::ReductionKind;
use hir_conversion::{Conversion, Declined, Operands, Replacement, Rewriter, Rewritten};
use hir_core::Arithmetic;
use hir_core::affine::AffineMap;
use hir_core::prelude::*;
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext};

use crate::access::VectorAccess;
use crate::interfaces::promised_alignment;
use crate::{
    DelinearizeIndex, DmaStart, DmaWait, For, LinearizeIndex, Parallel, Prefetch, VectorLoad,
    VectorStore, Yield,
};

hir_pass::define! {
    /// Replaces the ops of `affine` with those of `scf`, `memref` and `arith`.
    pub struct LowerAffine = "lower-affine" {}
}

impl Pass for LowerAffine {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        lower_arena(ir)
    }
}

pub(crate) fn lower_arena(ir: &mut Ir) -> Result<()> {
    CONVERSION.apply_to_arena(ir)
}

static CONVERSION: LazyLock<Conversion> = LazyLock::new(|| {
    let mut conversion = Conversion::new();
    // A terminator is replaced together with the op that holds it.
    conversion
        .target
        .forbid_dialect("affine")
        .allow::<Yield>()
        .allow_others();
    conversion
        .patterns
        .add("for", lower_for)
        .add("parallel", lower_parallel)
        .add("prefetch", lower_prefetch)
        .add("linearize", lower_linearize)
        .add("delinearize", lower_delinearize)
        .add("DMA start", lower_dma::<DmaStart>)
        .add("DMA wait", lower_dma::<DmaWait>)
        .add("vector load", lower_vector_load)
        .add("vector store", lower_vector_store)
        .add_for_interface("map", lower_map)
        .add_for_interface("access", lower_access)
        .add_for_interface("conditional", lower_if);
    conversion
});

/// Gives `lowered` the attributes of `op`, and makes it the replacement of `op`.
fn stand_in(ir: &mut Ir, lowered: Op, op: Op) -> Rewritten {
    lowered.inherit_attributes(ir, op);
    Ok(Replacement::results_of(ir, lowered))
}

fn lower_map(rewriter: &mut Rewriter<'_>, op: Computation, operands: &Operands) -> Rewritten {
    let Expression::Affine(map, combine) = op.expression(rewriter) else {
        return Err("it computes no affine map".into());
    };
    let build = &mut Arithmetic::new(rewriter);
    let result = build.affine_reduce(map, operands.flat(), combine);
    Ok(Replacement::Flat(vec![build.value(result)]))
}

fn lower_access(rewriter: &mut Rewriter<'_>, op: MemoryAccess, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let Access {
        memref,
        map,
        operands,
        stored,
    } = op.access(build);
    let operands = operands.to_vec();
    let indices = map.map_or_else(Vec::new, |map| expand(build, map, &operands));
    let lowered = match stored {
        Some(value) => *hir_memref::Store::build(build.builder(), value, memref, &indices),
        None => *hir_memref::Load::build(build.builder(), memref, &indices),
    };
    keep_hints(build, *op, lowered);
    stand_in(build, lowered, *op)
}

/// Builds the op `name` of `vector`, which this crate does not depend on, to stand in for `op`.
fn lower_vector_access(
    rewriter: &mut Rewriter<'_>,
    op: Op,
    name: &str,
    access: VectorAccess,
) -> Rewritten {
    let Some(schema) = rewriter.context().op(name) else {
        return Err("the 'vector' dialect is not registered".into());
    };
    let memref = access.memref.ty(rewriter);
    let vector = access.vector.ty(rewriter);
    let is_adjacent = memref
        .as_memref()
        .is_some_and(|memref| memref.has_adjacent_elements());
    if !is_adjacent || vector.rank() > memref.rank() || memref.element() != vector.element() {
        return Err("'vector' moves only adjacent numbers, of at most the memref's rank".into());
    }

    let build = &mut Arithmetic::new(rewriter);
    let mut state = OpState::new(schema, op.location(build));
    if op.results(build).is_empty() {
        state.add_operands([access.vector]);
    } else {
        state.result_types.push(vector);
    }
    state.add_operands([access.memref]);
    state.add_operands(expand(build, access.map, &access.operands));
    let lowered = build.builder().create(&state);
    keep_hints(build, op, lowered);
    stand_in(build, lowered, op)
}

fn lower_vector_load(rewriter: &mut Rewriter<'_>, op: VectorLoad, _: &Operands) -> Rewritten {
    let access = op.vector_access(rewriter);
    lower_vector_access(rewriter, *op, "vector.load", access)
}

fn lower_vector_store(rewriter: &mut Rewriter<'_>, op: VectorStore, _: &Operands) -> Rewritten {
    let access = op.vector_access(rewriter);
    lower_vector_access(rewriter, *op, "vector.store", access)
}

/// Copies the valid `alignment` and `nontemporal` attributes of an affine access to the properties
/// of the access that replaces it.
fn keep_hints(ir: &mut Ir, access: Op, lowered: Op) {
    let alignment = promised_alignment(ir, access).map(|bytes| bytes.cast_signed().to_attr());
    lowered.set_attribute(ir, "alignment", alignment);
    let nontemporal = access
        .attribute(ir, "nontemporal")
        .filter(|value| value.to() == Some(true));
    lowered.set_attribute(ir, "nontemporal", nontemporal);
}

fn lower_prefetch(rewriter: &mut Rewriter<'_>, op: Prefetch, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let memref = op.memref(build);
    let operands = op.indices(build).to_vec();
    let indices = expand(build, op.map(build), &operands);
    let is_write = op.is_write(build);
    let locality = op.locality(build);
    let is_data = op.is_data(build);
    let lowered = hir_memref::Prefetch::build(
        build.builder(),
        memref,
        &indices,
        is_write,
        locality,
        is_data,
    );
    stand_in(build, *lowered, *op)
}

/// Builds the value of each result of `map`.
fn expand(build: &mut Arithmetic<'_>, map: AffineMap<'_>, operands: &[Value]) -> Vec<Value> {
    let index = |&result| {
        let index = build.affine(map, result, operands);
        build.value(index)
    };
    map.results.iter().map(index).collect()
}

/// The range of one counter, as the operands of an `scf` loop.
struct LoweredRange {
    start: Value,
    bound: Value,
    step: Value,
}

impl LoweredRange {
    fn new(build: &mut Arithmetic<'_>, start: Term, bound: Term, step: Term) -> Self {
        Self {
            start: build.value(start),
            bound: build.value(bound),
            step: build.value(step),
        }
    }

    fn of(build: &mut Arithmetic<'_>, counter: &Dimension) -> Self {
        let CounterRange { start, bound } = build.range(counter);
        Self::new(build, start, bound, counter.step)
    }
}

fn lower_for(rewriter: &mut Rewriter<'_>, looping: For, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let dimensions = looping.dimensions(build);
    let LoweredRange { start, bound, step } = LoweredRange::of(build, &dimensions[0]);
    let inits = looping.inits(build).to_vec();
    let lowered = hir_scf::For::build(build.builder(), start, bound, step, &inits);
    move_body(
        looping.body(build),
        lowered.body(build),
        rewriter,
        build_yield,
    );
    stand_in(rewriter, *lowered, *looping)
}

fn lower_if(rewriter: &mut Rewriter<'_>, op: Conditional, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let holds = build.test_of(op);
    let types: Vec<_> = op.results(build).types(build).collect();
    let lowered = hir_scf::If::build(build.builder(), holds, &types);
    let regions: Vec<_> = op.regions(build).zip(lowered.regions(build)).collect();
    for (from, to) in regions {
        if !from.is_empty(rewriter) {
            move_body(from, to, rewriter, build_yield);
        }
    }
    stand_in(rewriter, *lowered, *op)
}

fn build_yield(builder: &mut Builder<'_>, values: &[Value]) {
    hir_scf::Yield::build(builder, values);
}

/// Moves the ops of one region into another, and lets `end` build the new terminator from the
/// values that were yielded.
fn move_body(
    from: Region,
    to: Region,
    rewriter: &mut Rewriter<'_>,
    end: impl FnOnce(&mut Builder<'_>, &[Value]),
) {
    let block = to.entry(rewriter).unwrap_or_else(|| to.add_block(rewriter));
    let body = from.block(rewriter);
    let terminator = from.terminator(rewriter);
    let count = body.arguments(rewriter).len();
    let arguments = block.arguments(rewriter).slice(..count).to_vec();
    body.inline_at(rewriter, Position::End(block), &arguments);
    rewriter.replace_terminator(terminator, end);
}

/// Returns the value from which a reduction starts, or declines if `arith` cannot express it.
fn identity(kind: ReductionKind, ty: Type) -> Result<Term, Declined> {
    match kind.identity(ty) {
        Some(identity) if ty.is_float() || ty.is_signless_integer() => {
            Ok(identity.to_attr(ty).into())
        }
        _ => Err("'arith' has no op for one of its reductions".into()),
    }
}

/// Builds the `scf.parallel` for `op` and moves the body into it.
fn lower_parallel(rewriter: &mut Rewriter<'_>, op: Parallel, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let reductions: Vec<_> = op
        .reduction_kinds(build)
        .zip(op.finals(build).types(build))
        .collect();
    let identities: Vec<_> = reductions
        .iter()
        .map(|&(kind, ty)| identity(kind, ty))
        .collect::<Result<_, _>>()?;
    let inits: Vec<_> = identities
        .into_iter()
        .map(|term| build.value(term))
        .collect();

    let dimensions = op.dimensions(build);
    let mut ranges: Vec<_> = dimensions
        .iter()
        .map(|counter| LoweredRange::of(build, counter))
        .collect();
    // `scf.parallel` needs a counter, so a loop without any gets one that takes a single value.
    if ranges.is_empty() {
        ranges.push(LoweredRange::new(
            build,
            Term::index(0),
            Term::index(1),
            Term::index(1),
        ));
    }
    let starts: Vec<_> = ranges.iter().map(|range| range.start).collect();
    let bounds: Vec<_> = ranges.iter().map(|range| range.bound).collect();
    let steps: Vec<_> = ranges.iter().map(|range| range.step).collect();

    let lowered = hir_scf::Parallel::build(build.builder(), &starts, &bounds, &steps, &inits);
    let end =
        |builder: &mut Builder<'_>, values: &[Value]| build_reduce(builder, values, &reductions);
    move_body(op.body(build), lowered.body(build), rewriter, end);
    stand_in(rewriter, *lowered, *op)
}

/// Builds an `scf.reduce` of `values`, with a region for each of `reductions`.
fn build_reduce(builder: &mut Builder<'_>, values: &[Value], reductions: &[(ReductionKind, Type)]) {
    let reduce = hir_scf::Reduce::build(builder, values, values.len());
    for (position, &(kind, ty)) in reductions.iter().enumerate() {
        let block = reduce.region(builder, position).add_block(builder);
        let location = builder.location();
        let pair = block.insert_arguments(builder, 0, &[ty; 2], location);
        let inside = &mut builder.at(Position::End(block));
        let combined = hir_arith::reduction_op(inside, kind, pair[0], pair[1]);
        hir_scf::ReduceReturn::build(inside, combined);
    }
}

/// Builds the `memref` form of an affine DMA start or wait, with each map expanded to indices. The
/// attributes of the op hold its maps, and are not inherited.
fn lower_dma<T: OpKind>(rewriter: &mut Rewriter<'_>, op: T, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let maps = if op.is::<DmaStart>(build) {
        DmaStart::MAPS
    } else {
        DmaWait::MAPS
    };
    let (places, counts) = crate::dma::divide(build, *op, maps).expect("the op verifies");
    let counts = counts.to_vec();
    let places: Vec<_> = places
        .into_iter()
        .map(|place| (place.memref, place.map, place.operands.to_vec()))
        .collect();

    // Each place becomes a list of operands: its memref, and then its indices.
    let mut lists = Vec::new();
    for (memref, map, operands) in places {
        lists.push([vec![memref], expand(build, map, &operands)].concat());
    }
    let (count, stride) = counts.split_at(1);
    match &lists[..] {
        [source, target, tag] => {
            let operands = [source, target, count, tag, stride].concat();
            hir_memref::DmaStart::build(build.builder(), &operands);
        }
        [tag] => {
            hir_memref::DmaWait::build(build.builder(), tag[0], &tag[1..], count[0]);
        }
        _ => unreachable!("a DMA op has one map or three"),
    }
    Ok(Replacement::Flat(Vec::new()))
}

fn lower_linearize(rewriter: &mut Rewriter<'_>, op: LinearizeIndex, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let digits = op.digits(build).to_vec();
    let sizes = LinearizeIndex::BASIS.terms(build, *op);
    // The size of the outermost digit may be left out, since it only multiplies zero.
    let sizes = std::iter::repeat_n(Term::index(1), digits.len() - sizes.len()).chain(sizes);
    let mut linear = Term::index(0);
    for (digit, size) in digits.into_iter().zip(sizes) {
        let scaled = build.binary(IntOp::Mul, linear, size);
        linear = build.binary(IntOp::Add, scaled, digit);
    }
    Ok(Replacement::Flat(vec![build.value(linear)]))
}

fn lower_delinearize(rewriter: &mut Rewriter<'_>, op: DelinearizeIndex, _: &Operands) -> Rewritten {
    let build = &mut Arithmetic::new(rewriter);
    let count = op.digits(build).len();
    if count == 0 {
        return Ok(Replacement::Flat(Vec::new()));
    }
    let sizes = DelinearizeIndex::BASIS.terms(build, *op);
    // The digits are found from the innermost outwards. The outermost is whatever remains.
    let mut rest = Term::Value(op.linear(build));
    let mut digits = Vec::new();
    for size in sizes.into_iter().rev().take(count - 1) {
        let quotient = build.binary(IntOp::FloorDiv, rest, size);
        let multiple = build.binary(IntOp::Mul, quotient, size);
        digits.push(build.binary(IntOp::Sub, rest, multiple));
        rest = quotient;
    }
    digits.push(rest);
    let values = digits.into_iter().rev().map(|digit| build.value(digit));
    Ok(Replacement::Flat(values.collect()))
}
