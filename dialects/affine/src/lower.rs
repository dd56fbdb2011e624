//! `--lower-affine`, which expands maps into arithmetic and replaces each op with its counterpart.

use hir_arith::ReductionKind;
use hir_core::Arithmetic;
use hir_core::affine::AffineMap;
use hir_core::prelude::*;
use hir_edit::{AffineArithmetic, CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext};

use crate::{DelinearizeIndex, DmaStart, DmaWait, For, LinearizeIndex, Parallel, Prefetch, Yield};

hir_pass::define! {
    /// Replaces the ops of `affine` with those of `scf`, `memref` and `arith`.
    pub struct LowerAffine = "lower-affine" {}
}

impl Pass for LowerAffine {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        let ops: Vec<_> = ir
            .root()
            .walk(ir)
            .filter(|op| op.schema(ir).dialect() == "affine" && !op.is::<Yield>(ir))
            .collect();
        for op in ops {
            let results = lower(&mut Arithmetic::before(ir, op), op)?;
            op.replace_with(ir, &results);
        }
        Ok(())
    }
}

/// Builds the replacement of `op`, and returns the values that replace its results.
fn lower(build: &mut Arithmetic<'_>, op: Op) -> Result<Vec<Value>> {
    if let Some(computation) = op.interface::<Computation>(build)
        && let Expression::Affine(map, combine) = computation.expression(build)
    {
        let operands = op.operands(build).to_vec();
        let result = build.affine_reduce(map, &operands, combine);
        return Ok(vec![build.value(result)]);
    }
    if let Some(op) = op.cast::<DelinearizeIndex>(build) {
        return Ok(lower_delinearize(build, op));
    }
    if let Some(op) = op.cast::<LinearizeIndex>(build) {
        return Ok(vec![lower_linearize(build, op)]);
    }
    // The attributes of a DMA op hold its maps, and are not inherited.
    if op.is::<DmaStart>(build) || op.is::<DmaWait>(build) {
        lower_dma(build, op);
        return Ok(Vec::new());
    }

    let lowered = if let Some(access) = op.interface::<MemoryAccess>(build) {
        lower_access(build, access)
    } else if let Some(looping) = op.cast::<For>(build) {
        lower_for(build, looping)
    } else if let Some(conditional) = op.interface::<Conditional>(build) {
        lower_if(build, conditional)
    } else if let Some(parallel) = op.cast::<Parallel>(build) {
        lower_parallel(build, parallel)?
    } else if let Some(prefetch) = op.cast::<Prefetch>(build) {
        lower_prefetch(build, prefetch)
    } else {
        return Err(op.error(
            build,
            "cannot be lowered, since that takes the 'vector' dialect",
        ));
    };
    lowered.inherit_attributes(build, op);
    Ok(lowered.results(build).to_vec())
}

fn lower_access(build: &mut Arithmetic<'_>, op: MemoryAccess) -> Op {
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
    keep_hints(build, op, lowered);
    lowered
}

/// Copies the valid `alignment` and `nontemporal` attributes of an affine access to the properties
/// of the `memref` access that replaces it.
fn keep_hints(ir: &mut Ir, access: MemoryAccess, lowered: Op) {
    let alignment = access
        .alignment(ir)
        .map(|bytes| bytes.cast_signed().to_attr());
    lowered.set_attribute(ir, "alignment", alignment);
    let nontemporal = access
        .attribute(ir, "nontemporal")
        .filter(|value| value.to() == Some(true));
    lowered.set_attribute(ir, "nontemporal", nontemporal);
}

fn lower_prefetch(build: &mut Arithmetic<'_>, op: Prefetch) -> Op {
    let memref = op.memref(build);
    let operands = op.indices(build).to_vec();
    let indices = expand(build, op.map(build), &operands);
    let is_write = op.is_write(build);
    let locality = op.locality(build);
    let is_data = op.is_data(build);
    *hir_memref::Prefetch::build(
        build.builder(),
        memref,
        &indices,
        is_write,
        locality,
        is_data,
    )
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

fn lower_for(build: &mut Arithmetic<'_>, looping: For) -> Op {
    let dimensions = looping.dimensions(build);
    let LoweredRange { start, bound, step } = LoweredRange::of(build, &dimensions[0]);
    let inits = looping.inits(build).to_vec();
    let lowered = hir_scf::For::build(build.builder(), start, bound, step, &inits);
    move_body(looping.body(build), lowered.body(build), build, build_yield);
    *lowered
}

fn lower_if(build: &mut Arithmetic<'_>, op: Conditional) -> Op {
    let holds = build.test_of(op);
    let types: Vec<_> = op.results(build).types(build).collect();
    let lowered = hir_scf::If::build(build.builder(), holds, &types);
    let regions: Vec<_> = op.regions(build).zip(lowered.regions(build)).collect();
    for (from, to) in regions {
        if !from.is_empty(build) {
            move_body(from, to, build, build_yield);
        }
    }
    *lowered
}

fn build_yield(builder: &mut Builder<'_>, values: &[Value]) {
    hir_scf::Yield::build(builder, values);
}

/// Moves the ops of one region into another, and lets `end` build the new terminator from the
/// values that were yielded.
fn move_body(from: Region, to: Region, ir: &mut Ir, end: impl FnOnce(&mut Builder<'_>, &[Value])) {
    let block = to.entry(ir).unwrap_or_else(|| to.add_block(ir));
    let terminator = from.terminator(ir);
    let arguments = block
        .arguments(ir)
        .slice(..from.arguments(ir).len())
        .to_vec();
    from.block(ir)
        .inline_at(ir, Position::End(block), &arguments);
    let yielded = terminator.operands(ir).to_vec();
    end(&mut Builder::before(ir, terminator), &yielded);
    terminator.erase(ir);
}

/// Builds the `scf.parallel` for `op` and moves the body into it. Each reduction starts from its
/// identity, and lowering fails if `arith` cannot express one.
fn lower_parallel(build: &mut Arithmetic<'_>, op: Parallel) -> Result<Op> {
    let reductions: Vec<_> = op
        .reduction_kinds(build)
        .zip(op.finals(build).types(build))
        .collect();
    let mut inits = Vec::new();
    for &(kind, ty) in &reductions {
        match kind.identity(ty) {
            Some(identity) if ty.is_float() || ty.is_signless_integer() => {
                inits.push(build.value(identity.to_attr(ty).into()));
            }
            _ => {
                let message =
                    "cannot be lowered, since 'arith' has no op for one of its reductions";
                return Err(op.error(build, message));
            }
        }
    }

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
    move_body(op.body(build), lowered.body(build), build, end);
    Ok(*lowered)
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

/// Builds the `memref` form of an affine DMA start or wait, with each map expanded to indices.
fn lower_dma(build: &mut Arithmetic<'_>, op: Op) {
    let maps = if op.is::<DmaStart>(build) {
        DmaStart::MAPS
    } else {
        DmaWait::MAPS
    };
    let (places, counts) = crate::dma::divide(build, op, maps).expect("the op verifies");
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
}

fn lower_linearize(build: &mut Arithmetic<'_>, op: LinearizeIndex) -> Value {
    let digits = op.digits(build).to_vec();
    let sizes = LinearizeIndex::BASIS.terms(build, *op);
    // The size of the outermost digit may be left out, since it only multiplies zero.
    let sizes = std::iter::repeat_n(Term::index(1), digits.len() - sizes.len()).chain(sizes);
    let mut linear = Term::index(0);
    for (digit, size) in digits.into_iter().zip(sizes) {
        let scaled = build.binary(IntOp::Mul, linear, size);
        linear = build.binary(IntOp::Add, scaled, digit);
    }
    build.value(linear)
}

fn lower_delinearize(build: &mut Arithmetic<'_>, op: DelinearizeIndex) -> Vec<Value> {
    let count = op.digits(build).len();
    if count == 0 {
        return Vec::new();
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
    digits
        .into_iter()
        .rev()
        .map(|digit| build.value(digit))
        .collect()
}
