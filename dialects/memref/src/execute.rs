//! How the interpreter runs the dialect's ops.
//!
//! Making a view is never undefined. Only an access through it to outside the buffer is.

mod global;
mod view;

use hir_arith::ReductionKind;
use hir_core::prelude::*;
use hir_interpreter::{
    Data, Datum, Execute, Frame, Halt, InitialContents, Lifetime, MemRef, Outcome,
};

use crate::shape::memref_type;
use crate::*;

/// Implements `Execute` for the op of each row, and emits the function that registers them all.
macro_rules! meanings {
    ($($name:ident |$op:ident, $ir:ident, $frame:ident| $meaning:expr;)*) => {
        $(impl Execute for $name {
            fn execute(self, $ir: &Ir, $frame: &mut Frame<'_, '_>) -> Outcome {
                let $op = self;
                $meaning
            }
        })*

        pub(crate) fn register(registry: &mut Registry) {
            hir_core::attach!(registry, Execute: $($name),*);
            hir_core::attach!(registry, InitialContents: Global);
        }
    };
}

meanings! {
    Alloc |op, ir, frame| allocate(ir, *op, frame, Lifetime::Heap);
    Alloca |op, ir, frame| allocate(ir, *op, frame, Lifetime::Stack);
    Dealloc |op, ir, frame| {
        let memref = frame.memref(op.memref(ir))?.clone();
        frame.machine().free(&memref)
    };
    Realloc |op, ir, frame| reallocate(ir, op, frame);
    AllocaScope |op, ir, frame| frame.run_for_results(*op, op.body(ir));
    GetGlobal |op, ir, frame| {
        let memref = frame.global(op.global(ir).0)?;
        frame.set(op.memref(ir), memref)
    };
    CopyOp |op, ir, frame| {
        let source = frame.memref(op.source(ir))?.clone();
        let target = frame.memref(op.target(ir))?.clone();
        if !target.has_layout(&source.sizes, None) {
            return Err(Halt::undefined("the two shapes differ"));
        }
        copy_elements(frame, &source, &target)
    };
    AtomicRmw |op, ir, frame| {
        update_element(ir, *op, frame, op.memref(ir), op.indices(ir), |frame, old| {
            Ok(reduce(op.kind(ir), old, frame.get(op.value(ir))))
        })
    };
    GenericAtomicRmw |op, ir, frame| {
        update_element(ir, *op, frame, op.memref(ir), op.indices(ir), |frame, old| {
            let mut yielded = frame.run(op.body(ir), [old.clone()])?;
            Ok(yielded.remove(0))
        })
    };
    Prefetch |_op, _ir, _frame| Ok(());

    Dim |op, ir, frame| {
        let index = frame.index(op.index(ir))?;
        inspect(ir, *op, frame, |memref| match memref.sizes.get(index as usize) {
            Some(&size) => Ok(smallvec![Datum::index(size)]),
            None => Err(Halt::undefined(format_args!("there is no dimension #{index}"))),
        })
    };
    Rank |op, ir, frame| inspect(ir, *op, frame, |memref| {
        Ok(smallvec![Datum::index(memref.sizes.len() as i64)])
    });
    ExtractAlignedPointerAsIndex |op, ir, frame| inspect(ir, *op, frame, |memref| {
        Ok(smallvec![Datum::index(memref.pointer())])
    });
    ExtractStridedMetadata |op, ir, frame| inspect(ir, *op, frame, |memref| {
        Ok(strided_metadata(memref))
    });

    Cast |op, ir, frame| {
        let declared = memref_type(ir, op.output(ir));
        forward_if(ir, *op, frame, |memref| {
            declared.shape.is_none_or(|sizes| memref.has_layout(sizes, declared.strides()))
        })
    };
    MemorySpaceCast |op, ir, frame| view::execute(ir, op, frame, |_, _, _, _| Ok(()));
    AssumeAlignment |op, ir, frame| forward_if(ir, *op, frame, |memref| {
        memref.is_aligned_to(op.alignment(ir) as u64)
    });
    DistinctObjects |op, ir, frame| {
        let sources = frame.values(op.sources(ir));
        check_disjoint(frame, &sources)?;
        frame.set_all(op.outputs(ir), sources)
    };
    SubView |op, ir, frame| view::execute(ir, op, frame, view::subview);
    ReinterpretCast |op, ir, frame| view::execute(ir, op, frame, view::reinterpret);
    Transpose |op, ir, frame| view::execute(ir, op, frame, view::transpose);
    CollapseShape |op, ir, frame| view::execute(ir, op, frame, view::collapse);
    ExpandShape |op, ir, frame| view::execute(ir, op, frame, view::expand);
    Reshape |op, ir, frame| view::execute(ir, op, frame, view::reshape);
    View |op, ir, frame| view::execute(ir, op, frame, view::retype_bytes);
}

fn allocate(ir: &Ir, op: Op, frame: &mut Frame<'_, '_>, lifetime: Lifetime) -> Outcome {
    let result = op.result(ir, 0);
    let dynamic = frame.indices(op.operands(ir))?;
    let memref = frame
        .machine()
        .allocate(result.ty(ir), &dynamic, lifetime)?;
    frame.set(result, memref)
}

fn reallocate(ir: &Ir, op: Realloc, frame: &mut Frame<'_, '_>) -> Outcome {
    let result = op.memref(ir);
    let old = frame.memref(op.source(ir))?.clone();
    let sizes = frame.indices(op.size(ir))?;
    let new = frame
        .machine()
        .allocate(result.ty(ir), &sizes, Lifetime::Heap)?;
    copy_elements(frame, &old, &new)?;
    frame.machine().free(&old)?;
    frame.set(result, new)
}

/// Copies elements in order, until either memref has no more.
fn copy_elements(frame: &mut Frame<'_, '_>, source: &MemRef, target: &MemRef) -> Outcome {
    for (from, to) in source.positions().zip(target.positions()) {
        frame.machine().spend(1)?;
        target.store(to, &source.load(from)?)?;
    }
    Ok(())
}

/// Combines two values as the reduction `kind` does. Poison in either gives poison, except that an
/// assignment ignores `old`.
pub fn reduce(kind: ReductionKind, old: &Datum, new: &Datum) -> Datum {
    match (old, new) {
        (Datum::Number(old), Datum::Number(new)) => kind.combine(old, new).into(),
        _ if kind == ReductionKind::Assign => new.clone(),
        _ => Datum::Poison,
    }
}

/// Replaces an element with the value that `compute` derives from it, and sets the op's result to
/// the old value.
fn update_element(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    memref: Value,
    indices: Values<'_>,
    compute: impl FnOnce(&mut Frame<'_, '_>, &Datum) -> Outcome<Datum>,
) -> Outcome {
    let memref = frame.memref(memref)?.clone();
    let position = memref.locate(|dimension| frame.index(indices.at(dimension)))?;
    let old = memref.load(position)?;
    let new = compute(frame, &old)?;
    memref.store(position, &new)?;
    frame.set(op.result(ir, 0), old)
}

/// Returns the base buffer, the offset, the sizes and the strides of `memref`.
fn strided_metadata(memref: &MemRef) -> Data {
    let mut buffer = memref.clone();
    buffer.offset = 0;
    buffer.sizes.clear();
    buffer.strides.clear();

    let mut results: Data = smallvec![buffer.into(), Datum::index(memref.offset)];
    let numbers = memref.sizes.iter().chain(&memref.strides);
    results.extend(numbers.map(|&number| Datum::index(number)));
    results
}

/// Halts if any two memrefs among `sources` overlap.
fn check_disjoint(frame: &mut Frame<'_, '_>, sources: &[Datum]) -> Outcome {
    let memrefs = sources.iter().filter_map(|datum| match datum {
        Datum::MemRef(memref) => Some(memref),
        _ => None,
    });
    for (position, memref) in memrefs.clone().enumerate() {
        for earlier in memrefs.clone().take(position) {
            if !earlier.shares_buffer_with(memref) {
                continue;
            }
            let fuel = earlier
                .element_count()
                .saturating_add(memref.element_count());
            frame.machine().spend(fuel)?;
            if memref.overlaps(earlier)? {
                return Err(Halt::undefined("two of these overlap"));
            }
        }
    }
    Ok(())
}

/// Sets the op's results to the data that `read` derives from the memref in its first operand.
/// If any operand is poison, all results are poison and `read` is not called.
fn inspect(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    read: impl FnOnce(&MemRef) -> Outcome<Data>,
) -> Outcome {
    if frame.has_poison_operand(op) {
        return frame.poison_results(op);
    }
    let results = read(frame.memref(op.operand(ir, 0))?)?;
    frame.set_all(op.results(ir), results)
}

/// Sets the op's result to the memref in its first operand, if the op's claim about that memref
/// holds, and otherwise to poison. A cast claims a shape and a layout, and `assume_alignment`
/// claims an alignment.
fn forward_if(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    claim_holds: impl FnOnce(&MemRef) -> bool,
) -> Outcome {
    inspect(ir, op, frame, |memref| {
        let result = if claim_holds(memref) {
            memref.clone().into()
        } else {
            Datum::Poison
        };
        Ok(smallvec![result])
    })
}
