//! Runs a structured op: its loops in order, as `--convert-linalg-to-loops` would nest them.

use hir_core::affine::{AffineExpr, AffineOp, ExprKind};
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_interpreter::{Datum, Frame, Halt, Indices, Outcome, Shaped, Sizes};

use super::require_sizes;
use crate::structured::is_indexed;
use crate::structured::nest::plain_loop;
use crate::{LoopIndex, Nest, Structured};

/// A number for each loop.
type PerLoop = SmallVec<[i64; 8]>;

/// An operand while its op runs.
enum Operand {
    Scalar(Datum),
    Indexed(Shaped),
}

impl Operand {
    fn shaped(&self) -> Option<&Shaped> {
        match self {
            Self::Scalar(_) => None,
            Self::Indexed(shaped) => Some(shaped),
        }
    }
}

/// A constant plus a multiple of each loop's index.
#[derive(Clone)]
struct Linear {
    constant: i64,
    factors: PerLoop,
}

impl Linear {
    fn constant(constant: i64, depth: usize) -> Self {
        Self {
            constant,
            factors: smallvec![0; depth],
        }
    }

    /// Returns `subscript` in this form, unless it divides or overflows.
    fn of(subscript: AffineExpr, depth: usize) -> Option<Self> {
        let mut leaf = |kind| match kind {
            ExprKind::Constant(constant) => Some(Self::constant(constant, depth)),
            ExprKind::Dimension(position) => {
                let mut index = Self::constant(0, depth);
                *index.factors.get_mut(position as usize)? = 1;
                Some(index)
            }
            _ => None,
        };
        subscript.fold(
            &mut leaf,
            &mut |op, left, right| match (op, left?, right?) {
                (AffineOp::Add, left, right) => left.plus(&right, 1),
                (AffineOp::Mul, left, right) if right.factors.iter().all(|&factor| factor == 0) => {
                    Self::constant(0, depth).plus(&left, right.constant)
                }
                _ => None,
            },
        )
    }

    /// Returns `self + other * scale`, unless that overflows.
    fn plus(mut self, other: &Self, scale: i64) -> Option<Self> {
        self.constant = self
            .constant
            .checked_add(other.constant.checked_mul(scale)?)?;
        for (factor, other) in self.factors.iter_mut().zip(&other.factors) {
            *factor = factor.checked_add(other.checked_mul(scale)?)?;
        }
        Some(self)
    }

    /// Whether the value is an index below `size` in every iteration of loops with these `bounds`.
    fn stays_below(&self, size: i64, bounds: &[i64]) -> bool {
        let mut least = self.constant;
        let mut greatest = self.constant;
        for (&factor, &bound) in self.factors.iter().zip(bounds) {
            let end = if factor < 0 {
                &mut least
            } else {
                &mut greatest
            };
            *end = end.saturating_add(factor.saturating_mul(bound.saturating_sub(1)));
        }
        least >= 0 && greatest < size
    }

    #[inline]
    fn at(&self, point: &[i64]) -> i64 {
        let terms = self.factors.iter().zip(point);
        terms.fold(self.constant, |sum, (&factor, &index)| {
            sum.wrapping_add(factor.wrapping_mul(index))
        })
    }
}

/// Returns the position in `shaped` of the element of each iteration, if all those elements are in
/// bounds and evenly spaced. That saves the work of checking each index.
fn linear_position(shaped: &Shaped, subscripts: &[AffineExpr], bounds: &[i64]) -> Option<Linear> {
    let mut position = Linear::constant(shaped.offset(), bounds.len());
    for ((&subscript, &size), stride) in subscripts.iter().zip(shaped.sizes()).zip(shaped.strides())
    {
        let index = Linear::of(subscript, bounds.len())?;
        if !index.stays_below(size, bounds) {
            return None;
        }
        position = position.plus(&index, stride)?;
    }
    Some(position)
}

/// A structured op that is running.
struct Run<'a> {
    nest: &'a Nest,
    operands: Vec<Operand>,
    /// The [`linear_position`] of each operand that has one.
    positions: Vec<Option<Linear>>,
}

impl Run<'_> {
    /// Returns the position of the element of `shaped`, the operand number `operand`, at `point`.
    #[inline]
    fn locate(&self, shaped: &Shaped, operand: usize, point: &[i64]) -> Outcome<i64> {
        if let Some(position) = &self.positions[operand] {
            return Ok(position.at(point));
        }
        let subscripts = self.nest.subscripts[operand].iter();
        let indices: Option<Sizes> = subscripts
            .map(|&each| self.nest.evaluate(each, point))
            .collect();
        shaped.locate(&indices.ok_or_else(|| Halt::undefined("an index cannot be computed"))?)
    }

    #[inline]
    fn read(&self, operand: usize, point: &[i64]) -> Outcome<Datum> {
        match &self.operands[operand] {
            Operand::Scalar(datum) => Ok(datum.clone()),
            Operand::Indexed(shaped) => shaped.load_at(self.locate(shaped, operand, point)?),
        }
    }

    #[inline]
    fn write(&mut self, operand: usize, point: &[i64], element: Datum) -> Outcome {
        let Some(shaped) = self.operands[operand].shaped() else {
            return Ok(());
        };
        let position = self.locate(shaped, operand, point)?;
        match &mut self.operands[operand] {
            Operand::Indexed(shaped) => shaped.store_at(position, element),
            Operand::Scalar(_) => Ok(()),
        }
    }
}

fn take_operands(ir: &Ir, op: Structured, frame: &mut Frame<'_, '_>) -> Outcome<Vec<Operand>> {
    let mut operands = Vec::new();
    for input in op.inputs(ir) {
        operands.push(if is_indexed(input.ty(ir)) {
            Operand::Indexed(frame.shaped(input)?)
        } else {
            Operand::Scalar(frame.get(input).clone())
        });
    }
    for output in op.outputs(ir) {
        operands.push(Operand::Indexed(frame.take_shaped(*op, output)?));
    }
    Ok(operands)
}

/// Returns the bound of each loop. Halts if two operands disagree about one.
fn loop_bounds(nest: &Nest, operands: &[Operand]) -> Outcome<PerLoop> {
    let mut bounds: PerLoop = smallvec![DYNAMIC; nest.depth()];
    for (position, (operand, subscripts)) in operands.iter().zip(&nest.subscripts).enumerate() {
        let Some(shaped) = operand.shaped() else {
            continue;
        };
        let mut expected = Sizes::new();
        for (&subscript, &size) in subscripts.iter().zip(shaped.sizes()) {
            let Some(indexing_loop) = plain_loop(subscript) else {
                expected.push(DYNAMIC);
                continue;
            };
            if bounds[indexing_loop] == DYNAMIC {
                bounds[indexing_loop] = size;
            }
            expected.push(bounds[indexing_loop]);
        }
        require_sizes(shaped, position, &expected)?;
    }
    Ok(bounds)
}

/// Runs all iterations of `op`, and sets its results.
pub(crate) fn run_nest(ir: &Ir, op: Structured, frame: &mut Frame<'_, '_>) -> Outcome {
    let nest = &op.nest(ir);
    let operands = take_operands(ir, op, frame)?;
    let bounds = loop_bounds(nest, &operands)?;
    // The loops around one that has no iterations still take their time.
    if let Some(empty) = bounds.iter().position(|&bound| bound == 0) {
        let outer = bounds[..empty].iter().map(|&bound| bound as u64);
        frame.machine().spend(outer.fold(1, u64::saturating_mul))?;
    }
    let positions = (operands.iter().zip(&nest.subscripts))
        .map(|(operand, subscripts)| linear_position(operand.shaped()?, subscripts, &bounds))
        .collect();
    let mut run = Run {
        nest,
        operands,
        positions,
    };

    run_iterations(ir, op, frame, &mut run, &bounds)?;

    let outputs = run
        .operands
        .drain(op.input_count(ir)..)
        .filter_map(|output| match output {
            Operand::Indexed(shaped) => Some(shaped),
            Operand::Scalar(_) => None,
        });
    frame.set_updated(*op, outputs)
}

fn run_iterations(
    ir: &Ir,
    op: Structured,
    frame: &mut Frame<'_, '_>,
    run: &mut Run<'_>,
    bounds: &[i64],
) -> Outcome {
    let body = op.body(ir);
    let input_count = op.input_count(ir);
    let is_read: Vec<_> = body
        .arguments(ir)
        .map(|element| element.is_used(ir))
        .collect();
    let index_ops: Vec<LoopIndex> = body.ops(ir).filter_map(|inner| inner.cast(ir)).collect();
    let mut elements = Vec::new();
    for point in Indices::new(bounds) {
        for index_op in &index_ops {
            let index = point[index_op.dim(ir) as usize];
            frame.set(index_op.output(ir), Datum::index(index))?;
        }
        for (operand, &is_read) in is_read.iter().enumerate() {
            elements.push(if is_read {
                run.read(operand, &point)?
            } else {
                Datum::Poison
            });
        }
        let yielded = frame.run(op.region(ir, 0), elements.drain(..))?;
        for (operand, element) in (input_count..).zip(yielded) {
            run.write(operand, &point, element)?;
        }
    }
    Ok(())
}
