//! What the ops do when they run. Making a view is never undefined: reaching outside the buffer through it is.

use hir_arith::ReductionKind;
use hir_core::attr::DenseElements;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_interpreter::{
    Data, Datum, Execute, Frame, Halt, InitialContents, Lifetime, Machine, MemRef, Outcome,
};

use crate::reshape::{expanded_strides, groups};
use crate::*;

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
    Dealloc |op, ir, frame| frame.memref(op.memref(ir)).cloned().and_then(|memref| frame.machine().free(&memref));
    Realloc |op, ir, frame| {
        let old = frame.memref(op.source(ir))?.clone();
        let sizes = frame.indices(op.size(ir))?;
        let new = frame.machine().allocate(op.memref(ir).ty(ir), &sizes, Lifetime::Heap)?;
        copy(frame, &old, &new).and_then(|()| frame.machine().free(&old))?;
        frame.set(op.memref(ir), new)
    };
    AllocaScope |op, ir, frame| frame.run_for_results(*op, op.body(ir));
    GetGlobal |op, ir, frame| frame.global(op.global(ir).0).and_then(|memref| frame.set(op.memref(ir), memref));
    CopyOp |op, ir, frame| {
        let source = frame.memref(op.source(ir))?.clone();
        let target = frame.memref(op.target(ir))?.clone();
        if !target.has_layout(&source.sizes, None) {
            return Err(Halt::undefined("the two shapes differ"));
        }
        copy(frame, &source, &target)
    };
    AtomicRmw |op, ir, frame| update(ir, *op, frame, op.memref(ir), op.indices(ir), |frame, old| {
        Ok(reduce(op.kind(ir), old, frame.get(op.value(ir))))
    });
    GenericAtomicRmw |op, ir, frame| update(ir, *op, frame, op.memref(ir), op.indices(ir), |frame, old| {
        Ok(frame.run(op.body(ir), [old.clone()])?.remove(0))
    });
    Prefetch |_op, _ir, _frame| Ok(());

    Dim |op, ir, frame| {
        let index = frame.index(op.index(ir))?;
        inspect(ir, *op, frame, |memref| match memref.sizes.get(index as usize) {
            Some(&size) => Ok(smallvec![Datum::index(size)]),
            None => Err(Halt::undefined(format_args!("there is no dimension #{index}"))),
        })
    };
    Rank |op, ir, frame| inspect(ir, *op, frame, |memref| Ok(smallvec![Datum::index(memref.sizes.len() as i64)]));
    ExtractAlignedPointerAsIndex |op, ir, frame| inspect(ir, *op, frame, |memref| Ok(smallvec![Datum::index(memref.pointer())]));
    ExtractStridedMetadata |op, ir, frame| inspect(ir, *op, frame, |memref| {
        let mut buffer = memref.clone();
        buffer.offset = 0;
        buffer.sizes.clear();
        buffer.strides.clear();
        let numbers = [&memref.offset].into_iter().chain(&memref.sizes).chain(&memref.strides);
        Ok([buffer.into()].into_iter().chain(numbers.map(|&number| Datum::index(number))).collect())
    });

    Cast |op, ir, frame| {
        let declared = memref_type(ir, op.output(ir));
        keep_if(ir, *op, frame, |memref| declared.shape.is_none_or(|sizes| memref.has_layout(sizes, declared.strides())))
    };
    MemorySpaceCast |op, ir, frame| view(ir, *op, frame, |_, _| Ok(()));
    AssumeAlignment |op, ir, frame| keep_if(ir, *op, frame, |memref| memref.is_aligned_to(op.alignment(ir) as u64));
    DistinctObjects |op, ir, frame| {
        let sources = frame.values(op.sources(ir));
        let memrefs = sources.iter().filter_map(|datum| if let Datum::MemRef(memref) = datum { Some(memref) } else { None });
        for (position, memref) in memrefs.clone().enumerate() {
            for earlier in memrefs.clone().take(position).filter(|earlier| earlier.shares_buffer_with(memref)) {
                frame.machine().spend(earlier.element_count().saturating_add(memref.element_count()))?;
                if memref.overlaps(earlier)? {
                    return Err(Halt::undefined("two of these overlap"));
                }
            }
        }
        frame.set_all(op.outputs(ir), sources)
    };
    SubView |op, ir, frame| view(ir, *op, frame, |frame, memref| {
        let [offsets, sizes, strides] = SubView::WINDOW.map(|list| frame.indices(list.terms(ir, *op)));
        let offsets = offsets?;
        let mut sizes = sizes?;
        let strides = strides?;
        let is_inside = |at: usize| sizes[at] == 0 || [0, sizes[at] - 1].iter().all(|&index| {
            memref.has_index(at, offsets[at].saturating_add(index.saturating_mul(strides[at])))
        });
        // A box that leaves its source has no element that may be reached.
        let is_valid = (0..sizes.len()).all(is_inside);
        memref.is_reachable &= is_valid;
        memref.offset = offsets.iter().zip(&memref.strides).fold(memref.offset, |sum, (offset, stride)| sum.wrapping_add(offset.wrapping_mul(*stride)));
        let kept = op.kept_dimensions(ir).unwrap_or_default();
        memref.strides = kept.iter().map(|&at| strides[at].wrapping_mul(memref.strides[at])).collect();
        memref.sizes = kept.iter().map(|&at| std::mem::take(&mut sizes[at])).collect();
        Ok(())
    });
    ReinterpretCast |op, ir, frame| view(ir, *op, frame, |frame, memref| {
        let [offset, sizes, strides] = ReinterpretCast::WINDOW.map(|list| frame.indices(list.terms(ir, *op)));
        (memref.offset, memref.sizes, memref.strides, memref.is_reachable) = (offset?[0], sizes?, strides?, true);
        Ok(())
    });
    Transpose |op, ir, frame| view(ir, *op, frame, |_, memref| {
        let order = op.permutation(ir).order().unwrap_or_default();
        (memref.sizes, memref.strides) = order.into_iter().map(|at| (memref.sizes[at], memref.strides[at])).unzip();
        Ok(())
    });
    CollapseShape |op, ir, frame| view(ir, *op, frame, |_, memref| {
        let merged = |group: std::ops::Range<usize>| {
            let innermost = group.clone().rfind(|&at| memref.sizes[at] != 1).unwrap_or(group.start);
            (memref.sizes[group].iter().fold(1i64, |product, &size| product.wrapping_mul(size)), memref.strides[innermost])
        };
        (memref.sizes, memref.strides) = groups(op.reassociation(ir)).unwrap_or_default().into_iter().map(merged).unzip();
        Ok(())
    });
    ExpandShape |op, ir, frame| view(ir, *op, frame, |frame, memref| {
        memref.sizes = frame.indices(ExpandShape::SIZES.terms(ir, *op))?;
        memref.strides = expanded_strides(&groups(op.reassociation(ir)).unwrap_or_default(), &memref.sizes, &memref.strides).into();
        Ok(())
    });
    Reshape |op, ir, frame| view(ir, *op, frame, |frame, memref| {
        let sizes = frame.memref(op.sizes(ir))?;
        memref.sizes = sizes.positions().map(|at| sizes.load(at)?.to_index()).collect::<Outcome<_>>()?;
        memref.strides = MemRef::contiguous_strides(&memref.sizes);
        Ok(())
    });
    View |op, ir, frame| view(ir, *op, frame, |frame, memref| {
        let mut dynamic = frame.indices(op.sizes(ir))?.into_iter();
        memref.shift = memref.shift.wrapping_add(frame.index(op.byte_shift(ir))?);
        memref.element = op.output(ir).ty(ir).element();
        memref.sizes = shape(ir, op.output(ir)).iter().filter_map(|&size| if size == DYNAMIC { dynamic.next() } else { Some(size) }).collect();
        memref.strides = MemRef::contiguous_strides(&memref.sizes);
        Ok(())
    });
}

fn allocate(ir: &Ir, op: Op, frame: &mut Frame<'_, '_>, lifetime: Lifetime) -> Outcome {
    let result = op.result(ir, 0);
    let dynamic = frame.indices(op.operands(ir))?;
    let memref = frame
        .machine()
        .allocate(result.ty(ir), &dynamic, lifetime)?;
    frame.set(result, memref)
}

fn copy(frame: &mut Frame<'_, '_>, source: &MemRef, target: &MemRef) -> Outcome {
    source
        .positions()
        .zip(target.positions())
        .try_for_each(|(from, to)| {
            frame
                .machine()
                .spend(1)
                .and_then(|()| target.store(to, &source.load(from)?))
        })
}

/// What a reduction makes of two values, either of which may be poison.
pub fn reduce(kind: ReductionKind, old: &Datum, new: &Datum) -> Datum {
    match (old, new) {
        (Datum::Number(old), Datum::Number(new)) => kind.combine(old, new).into(),
        _ if kind == ReductionKind::Assign => new.clone(),
        _ => Datum::Poison,
    }
}

fn update(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    memref: Value,
    indices: Values<'_>,
    next: impl FnOnce(&mut Frame<'_, '_>, &Datum) -> Outcome<Datum>,
) -> Outcome {
    let memref = frame.memref(memref)?.clone();
    let position = memref.locate(|dimension| frame.index(indices.at(dimension)))?;
    let old = memref.load(position)?;
    memref.store(position, &next(frame, &old)?)?;
    frame.set(op.result(ir, 0), old)
}

/// Gives the op the results that `read` finds in the memref of its first operand.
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

/// Gives the op's result the memref of its first operand, or poison if that is not what the op says.
fn keep_if(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    is_as_said: impl FnOnce(&MemRef) -> bool,
) -> Outcome {
    inspect(ir, op, frame, |memref| {
        Ok(smallvec![if is_as_said(memref) {
            memref.clone().into()
        } else {
            Datum::Poison
        }])
    })
}

/// Gives the op's result the memref of its first operand, as `change` leaves it.
fn view(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    change: impl FnOnce(&Frame<'_, '_>, &mut MemRef) -> Outcome,
) -> Outcome {
    let result = op.result(ir, 0);
    if frame.has_poison_operand(op) {
        return frame.poison_results(op);
    }
    let mut memref = MemRef::clone(frame.memref(op.operand(ir, 0))?);
    change(frame, &mut memref)?;
    let declared = result.ty(ir).shape();
    let is_as_declared = declared.is_none_or(|sizes| {
        sizes.len() == memref.sizes.len()
            && sizes
                .iter()
                .zip(&memref.sizes)
                .all(|(&a, &b)| may_agree(a, b))
    });
    frame.set(
        result,
        if is_as_declared {
            memref.into()
        } else {
            Datum::Poison
        },
    )
}

impl InitialContents for Global {
    fn memory_type(self, ir: &Ir) -> Type {
        self.ty(ir)
    }

    fn initial_contents(self, ir: &Ir, machine: &mut Machine<'_>) -> Outcome<MemRef> {
        let memref = machine.allocate(self.ty(ir), &[], Lifetime::Static)?;
        let elements = match self.initial_value(ir).map(Attr::kind) {
            Some(AttrKind::Unit) => None,
            // It is defined elsewhere, so it holds some numbers.
            None => {
                memref.fill_with_zeros();
                None
            }
            Some(AttrKind::Dense(dense)) => Some(dense),
            Some(AttrKind::DenseResource { ty, key }) => {
                let size = ty
                    .element_count()
                    .zip(ty.element().width())
                    .map(|(count, width)| count * u64::from(width.div_ceil(8)));
                let bytes = machine
                    .module()
                    .resource(key)
                    .filter(|bytes| Some(bytes.len() as u64) == size);
                Some(DenseElements::new(
                    ty,
                    bytes.ok_or_else(|| {
                        Halt::unsupported(format_args!(
                            "the resource '{key}' is missing, or has the wrong size"
                        ))
                    })?,
                ))
            }
            Some(_) => return Err(Halt::unsupported("a global whose elements are not dense")),
        };
        elements.into_iter().try_for_each(|dense| {
            memref.positions().enumerate().try_for_each(|(index, at)| {
                memref.store(
                    at,
                    &Datum::from(dense.number(index)).fitted(memref.element, machine.index_bits()),
                )
            })
        })?;
        if self.constant(ir) {
            memref.freeze();
        }
        Ok(memref)
    }
}
