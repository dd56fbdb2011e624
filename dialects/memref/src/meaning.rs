//! What the ops do when they run. Making a view is never undefined: reaching outside the buffer through it is.

use hir_core::attr::{DenseElements, Number};
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_interpreter::{Datum, Execute, Frame, Halt, InitialContents, Lifetime, Machine, MemRef, Outcome};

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
        let (old, sizes) = (frame.memref(op.source(ir))?.clone(), frame.indices(op.size(ir))?);
        let new = frame.machine().allocate(op.memref(ir).ty(ir), &sizes, Lifetime::Heap)?;
        copy(frame, &old, &new).and_then(|()| frame.machine().free(&old))?;
        frame.set(op.memref(ir), new)
    };
    AllocaScope |op, ir, frame| frame.run_for_results(*op, op.body(ir));
    GetGlobal |op, ir, frame| frame.global(op.global(ir).0).and_then(|memref| frame.set(op.memref(ir), memref));
    CopyOp |op, ir, frame| {
        let (source, target) = (frame.memref(op.source(ir))?.clone(), frame.memref(op.target(ir))?.clone());
        if source.sizes == target.sizes { copy(frame, &source, &target) } else { Err(Halt::undefined("the two shapes differ")) }
    };
    AtomicRmw |op, ir, frame| update(ir, *op, frame, op.memref(ir), op.indices(ir), |frame, old| Ok(op.kind(ir).combine(old, frame.number(op.value(ir))?)));
    GenericAtomicRmw |op, ir, frame| update(ir, *op, frame, op.memref(ir), op.indices(ir), |frame, old| {
        frame.run(op.body(ir), [old.clone().into()])?;
        frame.number(op.body(ir).terminator(ir).operand(ir, 0)).cloned()
    });
    Prefetch |_op, _ir, _frame| Ok(());

    Dim |op, ir, frame| {
        let (memref, index) = (frame.memref(op.source(ir))?, frame.index(op.index(ir))?);
        let size = memref.sizes.get(index as usize).ok_or_else(|| Halt::undefined(format_args!("there is no dimension #{index}")))?;
        frame.set(op.size(ir), Datum::index(*size))
    };
    Rank |op, ir, frame| frame.set(op.rank(ir), Datum::index(frame.memref(op.source(ir))?.sizes.len() as i64));
    ExtractAlignedPointerAsIndex |op, ir, frame| frame.set(op.address(ir), Datum::index(frame.memref(op.source(ir))?.pointer()));
    ExtractStridedMetadata |op, ir, frame| {
        let mut buffer = MemRef::clone(frame.memref(op.source(ir))?);
        let numbers = [std::mem::take(&mut buffer.offset)].into_iter().chain(std::mem::take(&mut buffer.sizes)).chain(std::mem::take(&mut buffer.strides));
        frame.set_all(op.results(ir), [buffer.into()].into_iter().chain(numbers.map(Datum::index)))
    };

    Cast |op, ir, frame| view(ir, *op, frame, |_, _| Ok(()));
    MemorySpaceCast |op, ir, frame| view(ir, *op, frame, |_, _| Ok(()));
    AssumeAlignment |op, ir, frame| view(ir, *op, frame, |_, _| Ok(()));
    DistinctObjects |op, ir, frame| {
        let memrefs = op.sources(ir).map(|source| frame.memref(source)).collect::<Outcome<Vec<_>>>()?;
        if memrefs.iter().enumerate().any(|(position, one)| memrefs[..position].iter().any(|other| one.shares_buffer_with(other))) {
            return Err(Halt::undefined("two of these are in one buffer"));
        }
        frame.set_all(op.outputs(ir), frame.values(op.sources(ir)))
    };
    SubView |op, ir, frame| view(ir, *op, frame, |frame, memref| {
        let [offsets, sizes, strides] = SubView::WINDOW.map(|list| frame.indices(list.terms(ir, *op)));
        let (offsets, mut sizes, strides) = (offsets?, sizes?, strides?);
        let is_inside = |at: usize| sizes[at] == 0 || [0, sizes[at] - 1].iter().all(|&index| {
            (0..memref.sizes[at].into()).contains(&(i128::from(offsets[at]) + i128::from(index) * i128::from(strides[at])))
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
        memref.sizes = sizes.positions().map(|at| Ok(sizes.load(at)?.int().to_i64().unwrap_or(-1))).collect::<Outcome<_>>()?;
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
    let (result, dynamic) = (op.result(ir, 0), frame.indices(op.operands(ir))?);
    let memref = frame.machine().allocate(result.ty(ir), &dynamic, lifetime)?;
    frame.set(result, memref)
}

fn copy(frame: &mut Frame<'_, '_>, source: &MemRef, target: &MemRef) -> Outcome {
    source
        .positions()
        .zip(target.positions())
        .try_for_each(|(from, to)| frame.machine().spend(1).and_then(|()| target.store(to, &source.load(from)?)))
}

fn update(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    memref: Value,
    indices: Values<'_>,
    next: impl FnOnce(&mut Frame<'_, '_>, &Number) -> Outcome<Number>,
) -> Outcome {
    let memref = frame.memref(memref)?.clone();
    let position = memref.locate(|dimension| frame.index(indices.at(dimension)))?;
    let old = memref.load(position)?;
    memref.store(position, &next(frame, &old)?)?;
    frame.set(op.result(ir, 0), old)
}

/// Gives the op's result the memref of its first operand, as `change` leaves it.
fn view(
    ir: &Ir,
    op: Op,
    frame: &mut Frame<'_, '_>,
    change: impl FnOnce(&Frame<'_, '_>, &mut MemRef) -> Outcome,
) -> Outcome {
    let result = op.result(ir, 0);
    if op.operands(ir).any(|operand| matches!(frame.get(operand), Datum::Poison)) {
        return frame.set(result, Datum::Poison);
    }
    let mut memref = MemRef::clone(frame.memref(op.operand(ir, 0))?);
    change(frame, &mut memref)?;
    let declared = result.ty(ir).shape();
    let is_as_declared = declared.is_none_or(|sizes| {
        sizes.len() == memref.sizes.len() && sizes.iter().zip(&memref.sizes).all(|(&a, &b)| may_agree(a, b))
    });
    frame.set(result, if is_as_declared { memref.into() } else { Datum::Poison })
}

impl InitialContents for Global {
    fn initial_contents(self, ir: &Ir, machine: &mut Machine<'_>) -> Outcome<MemRef> {
        let memref = machine.allocate(self.ty(ir), &[], Lifetime::Static)?;
        let elements = match self.initial_value(ir).map(Attr::kind) {
            None | Some(AttrKind::Unit) => None,
            Some(AttrKind::Dense(dense)) => Some(dense),
            Some(AttrKind::DenseResource { ty, key }) => {
                let size = ty
                    .element_count()
                    .zip(ty.element().width())
                    .map(|(count, width)| count * u64::from(width.div_ceil(8)));
                let bytes = machine.module().resource(key).filter(|bytes| Some(bytes.len() as u64) == size);
                Some(DenseElements::new(
                    ty,
                    bytes.ok_or_else(|| {
                        Halt::unsupported(format_args!("the resource '{key}' is missing, or has the wrong size"))
                    })?,
                ))
            }
            Some(_) => return Err(Halt::unsupported("a global whose elements are not dense")),
        };
        elements.into_iter().try_for_each(|dense| {
            memref.positions().enumerate().try_for_each(|(index, at)| memref.store(at, &dense.number(index)))
        })?;
        if self.constant(ir) {
            memref.freeze();
        }
        Ok(memref)
    }
}
