//! `--lower-affine`.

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

fn lower(build: &mut Arithmetic<'_>, op: Op) -> Result<Vec<Value>> {
    let operands = op.operands(build).to_vec();
    let lowered = if let Some(Expression::Affine(map, combine)) = op
        .interface::<Computation>(build)
        .map(|op| op.expression(build))
    {
        let result = build.affine_reduce(map, &operands, combine);
        return Ok(vec![build.value(result)]);
    } else if let Some(access) = op
        .interface::<MemoryAccess>(build)
        .map(|op| op.access(build))
    {
        let memref = access.memref;
        let stored = access.stored;
        let map = access.map;
        let inputs = access.operands.to_vec();
        let indices = map.map_or_else(Vec::new, |map| expand(build, map, &inputs));
        let lowered = match stored {
            Some(value) => *hir_memref::Store::build(build.builder(), value, memref, &indices),
            None => *hir_memref::Load::build(build.builder(), memref, &indices),
        };
        keep_hints(build, op, lowered);
        lowered
    } else if let Some(looping) = op.cast::<For>(build) {
        let [start, bound, step] = range(build, &looping.dimensions(build)[0]);
        let inits = looping.inits(build).to_vec();
        let lowered = hir_scf::For::build(build.builder(), start, bound, step, &inits);
        move_body(
            looping.body(build),
            lowered.body(build),
            build,
            |builder, values| _ = hir_scf::Yield::build(builder, values),
        );
        *lowered
    } else if let Some(conditional) = op.interface::<Conditional>(build) {
        let holds = build.test_of(conditional);
        let types = op.results(build).types(build).collect::<Vec<_>>();
        let lowered = hir_scf::If::build(build.builder(), holds, &types);
        for (from, to) in op
            .regions(build)
            .zip(lowered.regions(build))
            .filter(|(from, _)| !from.is_empty(build))
            .collect::<Vec<_>>()
        {
            move_body(from, to, build, |builder, values| {
                _ = hir_scf::Yield::build(builder, values)
            });
        }
        *lowered
    } else if let Some(parallel) = op.cast::<Parallel>(build) {
        lower_parallel(build, parallel)?
    } else if let Some(prefetch) = op.cast::<Prefetch>(build) {
        let indices = expand(build, prefetch.map(build), &operands[1..]);
        let hint = (
            prefetch.is_write(build),
            prefetch.locality(build),
            prefetch.is_data(build),
        );
        *hir_memref::Prefetch::build(
            build.builder(),
            operands[0],
            &indices,
            hint.0,
            hint.1,
            hint.2,
        )
    } else if op.is::<DmaStart>(build) || op.is::<DmaWait>(build) {
        lower_dma(build, op)
    } else if op.is::<DelinearizeIndex>(build) {
        return Ok(delinearize(build, op, operands[0]));
    } else if let Some(op) = op.cast::<LinearizeIndex>(build) {
        let digits = op.digits(build).to_vec();
        let sizes = LinearizeIndex::BASIS.terms(build, *op);
        let sizes = std::iter::repeat_n(Term::index(1), digits.len() - sizes.len()).chain(sizes);
        let linear = digits
            .into_iter()
            .zip(sizes)
            .fold(Term::index(0), |linear, (digit, size)| {
                let scaled = build.binary(IntOp::Mul, linear, size);
                build.binary(IntOp::Add, scaled, digit)
            });
        return Ok(vec![build.value(linear)]);
    } else {
        return Err(op.error(
            build,
            "cannot be lowered, since that takes the 'vector' dialect",
        ));
    };
    if !op.is::<DmaStart>(build) && !op.is::<DmaWait>(build) {
        lowered.inherit_attributes(build, op);
    }
    Ok(lowered.results(build).to_vec())
}

/// Makes properties of the attributes of an affine access that a `memref` access has properties for, if they are valid.
fn keep_hints(ir: &mut Ir, access: Op, lowered: Op) {
    let alignment = access
        .interface::<MemoryAccess>(ir)
        .and_then(|access| access.alignment(ir));
    lowered.set_attribute(
        ir,
        "alignment",
        alignment.map(|bytes| bytes.cast_signed().to_attr()),
    );
    let nontemporal = access
        .attribute(ir, "nontemporal")
        .filter(|value| value.to() == Some(true));
    lowered.set_attribute(ir, "nontemporal", nontemporal);
}

fn expand(build: &mut Arithmetic<'_>, map: AffineMap<'_>, operands: &[Value]) -> Vec<Value> {
    let index = |&result| {
        let index = build.affine(map, result, operands);
        build.value(index)
    };
    map.results.iter().map(index).collect()
}

fn range(build: &mut Arithmetic<'_>, counter: &Dimension) -> [Value; 3] {
    let CounterRange { start, bound } = build.range(counter);
    [start, bound, counter.step].map(|term| build.value(term))
}

/// Moves the ops of one region into another, and lets `end` build the terminator from what was yielded.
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

fn lower_parallel(build: &mut Arithmetic<'_>, op: Parallel) -> Result<Op> {
    let reductions: Vec<(ReductionKind, Type)> = op
        .reduction_kinds(build)
        .zip(op.finals(build).types(build))
        .collect();
    let identity = |&(kind, ty): &(ReductionKind, Type)| {
        Some(
            build.value(
                kind.identity(ty)
                    .filter(|_| ty.is_float() || ty.is_signless_integer())?
                    .to_attr(ty)
                    .into(),
            ),
        )
    };
    let Some(inits) = reductions.iter().map(identity).collect::<Option<Vec<_>>>() else {
        return Err(op.error(
            build,
            "cannot be lowered, since 'arith' has no op for one of its reductions",
        ));
    };
    let mut ranges: Vec<_> = op
        .dimensions(build)
        .iter()
        .map(|counter| range(build, counter))
        .collect();
    // 'scf.parallel' needs a counter.
    if ranges.is_empty() {
        ranges.push([0, 1, 1].map(|number| build.value(Term::index(number))));
    }
    let [starts, bounds, steps] =
        [0, 1, 2].map(|part| ranges.iter().map(|range| range[part]).collect::<Vec<_>>());
    let lowered = hir_scf::Parallel::build(build.builder(), &starts, &bounds, &steps, &inits);
    move_body(
        op.body(build),
        lowered.body(build),
        build,
        |builder, values| {
            let reduce = hir_scf::Reduce::build(builder, values, values.len());
            for (position, &(kind, ty)) in reductions.iter().enumerate() {
                let block = reduce.region(builder, position).add_block(builder);
                let location = builder.location();
                let pair = block.insert_arguments(builder, 0, &[ty; 2], location);
                let inside = &mut builder.at(Position::End(block));
                let combined = hir_arith::reduction_op(inside, kind, pair[0], pair[1]);
                hir_scf::ReduceReturn::build(inside, combined);
            }
        },
    );
    Ok(*lowered)
}

fn lower_dma(build: &mut Arithmetic<'_>, op: Op) -> Op {
    let maps = if op.is::<DmaStart>(build) {
        DmaStart::MAPS
    } else {
        DmaWait::MAPS
    };
    let (places, counts) = crate::dma::divide(build, op, maps).expect("the op verifies");
    let places: Vec<_> = places
        .into_iter()
        .map(|(memref, map, inputs)| (memref, map, inputs.to_vec()))
        .collect();
    let counts = counts.to_vec();
    match &places
        .into_iter()
        .map(|(memref, map, inputs)| [vec![memref], expand(build, map, &inputs)].concat())
        .collect::<Vec<_>>()[..]
    {
        [tag] => *hir_memref::DmaWait::build(build.builder(), tag[0], &tag[1..], counts[0]),
        places => *hir_memref::DmaStart::build(
            build.builder(),
            &[
                &places[0],
                &places[1],
                &counts[..1],
                &places[2],
                &counts[1..],
            ]
            .concat(),
        ),
    }
}

fn delinearize(build: &mut Arithmetic<'_>, op: Op, linear: Value) -> Vec<Value> {
    let sizes = DelinearizeIndex::BASIS.terms(build, op);
    let mut rest = Term::Value(linear);
    let mut digits = Vec::new();
    for size in sizes
        .into_iter()
        .rev()
        .take(op.results(build).len().saturating_sub(1))
    {
        let outer = build.binary(IntOp::FloorDiv, rest, size);
        let whole = build.binary(IntOp::Mul, outer, size);
        digits.push(build.binary(IntOp::Sub, std::mem::replace(&mut rest, outer), whole));
    }
    digits
        .into_iter()
        .chain([rest])
        .rev()
        .take(op.results(build).len())
        .map(|digit| build.value(digit))
        .collect()
}
