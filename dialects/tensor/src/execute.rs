//! How the interpreter runs the dialect's ops.
//!
//! A poison tensor of static shape is poison in every element. One of dynamic shape does not even
//! have sizes, and makes the result of any op poison.

mod parts;

use std::rc::Rc;

use hir_core::attr::Number;
use hir_core::prelude::*;
use hir_core::shape::{shape, with_dynamic_sizes};
use hir_interpreter::{Datum, Execute, Frame, Halt, Indices, Outcome, Sizes, Tensor};

use crate::reshape::verified_groups;
use crate::*;

/// Implements `Execute` for the op of each row, and emits the function that registers them all.
macro_rules! meanings {
    ($($name:ident |$op:ident, $ir:ident, $frame:ident| $meaning:expr;)*) => {
        $(impl Execute for $name {
            fn execute(self, $ir: &Ir, $frame: &mut Frame<'_, '_>) -> Outcome {
                if gives_poison($ir, *self, $frame) {
                    return $frame.poison_results(*self);
                }
                let $op = self;
                $meaning
            }
        })*

        pub(crate) fn register(registry: &mut Registry) {
            hir_core::attach!(registry, Execute: $($name),*);
        }
    };
}

meanings! {
    Empty |op, ir, frame| fill(ir, frame, op.output(ir), op.sizes(ir), Datum::Poison);
    Splat |op, ir, frame| {
        let value = frame.get(op.value(ir)).clone();
        fill(ir, frame, op.output(ir), op.sizes(ir), value)
    };
    FromElements |op, ir, frame| {
        let mut tensor = unspecified(ir, frame, op.output(ir), shape(ir, op.output(ir)))?;
        for (element, value) in tensor.elements_mut().iter_mut().zip(op.elements(ir)) {
            element.clone_from(frame.get(value));
        }
        frame.set(op.output(ir), tensor)
    };
    Generate |op, ir, frame| generate(ir, op, frame);
    Pad |op, ir, frame| parts::pad(ir, op, frame);
    Concat |op, ir, frame| parts::concat(ir, op, frame);

    Extract |op, ir, frame| {
        let indices = frame.indices(op.indices(ir))?;
        let element = frame.tensor(op.source(ir))?.get(&indices)?.clone();
        frame.set(op.output(ir), element)
    };
    Insert |op, ir, frame| {
        let indices = frame.indices(op.indices(ir))?;
        let mut tensor = frame.take_tensor(*op, op.destination(ir))?;
        tensor.set(&indices, frame.get(op.value(ir)).clone())?;
        frame.set(op.output(ir), tensor)
    };
    ExtractSlice |op, ir, frame| parts::extract_slice(ir, op, frame);
    InsertSlice |op, ir, frame| parts::insert_slice(ir, op, frame);
    ParallelInsertSlice |op, ir, frame| parts::parallel_insert_slice(ir, op, frame);
    Gather |op, ir, frame| parts::gather(ir, op, frame);
    Scatter |op, ir, frame| parts::scatter(ir, op, frame);

    Dim |op, ir, frame| {
        let index = frame.index(op.index(ir))?;
        match frame.tensor(op.source(ir))?.sizes().get(index as usize) {
            Some(&size) => frame.set(op.size(ir), Datum::index(size)),
            None => Err(Halt::undefined(format_args!("there is no dimension #{index}"))),
        }
    };
    Rank |op, ir, frame| {
        let rank = frame.tensor(op.source(ir))?.sizes().len();
        frame.set(op.rank(ir), Datum::index(rank as i64))
    };

    Cast |op, ir, frame| {
        let tensor = frame.tensor(op.source(ir))?;
        give(ir, frame, op.output(ir), tensor)
    };
    Bitcast |op, ir, frame| bitcast(ir, op, frame);
    CollapseShape |op, ir, frame| collapse(ir, op, frame);
    ExpandShape |op, ir, frame| expand(ir, op, frame);
    Reshape |op, ir, frame| {
        let list = frame.tensor(op.sizes(ir))?;
        let sizes: Sizes = list.elements().iter().map(Datum::to_index).collect::<Outcome<_>>()?;
        reshape(ir, *op, frame, &sizes)
    };
}

/// Whether the results of `op` are poison because it needs the sizes of a tensor that is poison.
fn gives_poison(ir: &Ir, op: Op, frame: &Frame<'_, '_>) -> bool {
    let lacks_sizes = |operand: Value| {
        matches!(frame.get(operand), Datum::Poison)
            && AnyTensor::allows(operand.ty(ir))
            && (operand.ty(ir).element_count().is_none() || op.has::<ReadsOnlyShape>(ir))
    };
    op.operands(ir).any(lacks_sizes) && !op.results(ir).is_empty()
}

/// Sets `result` to `tensor`. Halts if the tensor's sizes contradict the result's type.
fn give(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    result: Value,
    tensor: impl Into<Rc<Tensor>>,
) -> Outcome {
    let tensor = tensor.into();
    let ty = result.ty(ir);
    let has_sizes = ty.shape().is_none_or(|sizes| tensor.has_sizes(sizes));
    if !has_sizes || tensor.element() != ty.element() {
        let actual = Type::tensor(tensor.sizes(), tensor.element());
        return Err(Halt::undefined(format_args!("a {actual} is not a {ty}")));
    }
    frame.set(result, Datum::Tensor(tensor))
}

/// Creates a tensor for `result`, whose elements are yet to be set.
fn unspecified(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    result: Value,
    sizes: &[i64],
) -> Outcome<Tensor> {
    frame.machine().empty_tensor(result.ty(ir).element(), sizes)
}

/// Returns the sizes of `result`, given the dynamic ones. Returns `None` if one of those is poison.
fn sizes_of(
    ir: &Ir,
    frame: &Frame<'_, '_>,
    result: Value,
    dynamic: Values<'_>,
) -> Outcome<Option<Sizes>> {
    if dynamic.clone().any(|size| frame.get(size).has_poison()) {
        return Ok(None);
    }
    Ok(Some(with_dynamic_sizes(
        shape(ir, result),
        frame.indices(dynamic)?,
    )))
}

fn fill(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    result: Value,
    dynamic: Values<'_>,
    filling: Datum,
) -> Outcome {
    let Some(sizes) = sizes_of(ir, frame, result, dynamic)? else {
        return frame.set(result, Datum::Poison);
    };
    let tensor = frame
        .machine()
        .tensor(result.ty(ir).element(), &sizes, filling)?;
    frame.set(result, tensor)
}

/// Runs a body that computes the element at `indices`.
fn compute_element(frame: &mut Frame<'_, '_>, body: Region, indices: Sizes) -> Outcome<Datum> {
    Ok(frame
        .run(body, indices.into_iter().map(Datum::index))?
        .remove(0))
}

fn generate(ir: &Ir, op: Generate, frame: &mut Frame<'_, '_>) -> Outcome {
    let result = op.output(ir);
    let Some(sizes) = sizes_of(ir, frame, result, op.sizes(ir))? else {
        return frame.set(result, Datum::Poison);
    };
    let mut tensor = unspecified(ir, frame, result, &sizes)?;
    for (element, indices) in tensor.elements_mut().iter_mut().zip(Indices::new(&sizes)) {
        *element = compute_element(frame, op.body(ir), indices)?;
    }
    frame.set(result, tensor)
}

fn bitcast(ir: &Ir, op: Bitcast, frame: &mut Frame<'_, '_>) -> Outcome {
    let source = frame.tensor(op.source(ir))?;
    let mut tensor = unspecified(ir, frame, op.output(ir), source.sizes())?;
    let ty = tensor.element();
    for (to, from) in tensor.elements_mut().iter_mut().zip(source.elements()) {
        if let Datum::Number(number) = from {
            *to = Number::from_bits(ty, number.to_bits()).into();
        }
    }
    give(ir, frame, op.output(ir), tensor)
}

/// Sets the result of `op` to the elements of its first operand, with other sizes.
fn reshape(ir: &Ir, op: Op, frame: &mut Frame<'_, '_>, sizes: &[i64]) -> Outcome {
    let mut tensor = frame.take_tensor(op, op.operand(ir, 0))?;
    tensor.reshape(sizes)?;
    give(ir, frame, op.result(ir, 0), tensor)
}

/// Returns the sizes into which the groups of `reassociation` merge the sizes `expanded`.
fn merged_sizes(reassociation: &[Attr], expanded: &[i64]) -> Sizes {
    let groups = verified_groups(reassociation);
    let product = |sizes: &[i64]| sizes.iter().copied().fold(1, i64::saturating_mul);
    groups
        .into_iter()
        .map(|group| product(&expanded[group]))
        .collect()
}

fn collapse(ir: &Ir, op: CollapseShape, frame: &mut Frame<'_, '_>) -> Outcome {
    let sizes = merged_sizes(op.reassociation(ir), frame.tensor(op.source(ir))?.sizes());
    reshape(ir, *op, frame, &sizes)
}

fn expand(ir: &Ir, op: ExpandShape, frame: &mut Frame<'_, '_>) -> Outcome {
    let sizes = frame.indices(op.sizes(ir))?;
    let merged = merged_sizes(op.reassociation(ir), &sizes);
    if sizes.iter().any(|&size| size < 0) || !frame.tensor(op.source(ir))?.has_sizes(&merged) {
        return Err(Halt::undefined(
            "the sizes of a group do not multiply to the size that is split",
        ));
    }
    reshape(ir, *op, frame, &sizes)
}
