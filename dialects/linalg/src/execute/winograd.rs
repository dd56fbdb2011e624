//! Runs the Winograd transforms. Each multiplies a tile by a constant matrix from the left, and by
//! its transpose from the right. The matrices are those of MLIR, so that the results are too.

use hir_core::number::{Float, FloatOp, FloatType};
use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Halt, Indices, Outcome, Shaped};

use super::floats::{self, Element, apply};
use super::require_sizes;
use crate::WinogradSizes::{self, F2x3, F2x5, F4x3};
use crate::winograd::OutputSizes;
use crate::{WinogradFilterTransform, WinogradInputTransform, WinogradOutputTransform};

/// A matrix of fractions with one denominator.
struct Matrix {
    denominator: i8,
    rows: &'static [&'static [i8]],
}

/// Returns the matrix that is called `G` in the literature.
#[rustfmt::skip]
fn filter_matrix(sizes: WinogradSizes) -> Matrix {
    match sizes {
        F2x3 => Matrix { denominator: 2, rows: &[&[-2, 0, 0], &[1, -1, 1], &[1, 1, 1], &[0, 0, 2]] },
        F4x3 => Matrix {
            denominator: 12,
            rows: &[&[12, 0, 0], &[-4, 4, -4], &[-4, -4, -4], &[1, -2, 4], &[1, 2, 4], &[0, 0, 12]],
        },
        F2x5 => Matrix {
            denominator: 60,
            rows: &[
                &[60, 0, 0, 0, 0], &[10, -10, 10, -10, 10], &[-10, -10, -10, -10, -10],
                &[-16, 8, -4, 2, -1], &[1, 2, 4, 8, 16], &[0, 0, 0, 0, 60],
            ],
        },
    }
}

/// Returns the transpose of the matrix that is called `B` in the literature.
#[rustfmt::skip]
fn input_matrix(sizes: WinogradSizes) -> Matrix {
    match sizes {
        F2x3 => Matrix { denominator: 1, rows: &[&[-1, 0, 1, 0], &[0, -1, 1, 0], &[0, 1, 1, 0], &[0, -1, 0, 1]] },
        F4x3 => Matrix {
            denominator: 16,
            rows: &[
                &[4, 0, -5, 0, 1, 0], &[0, 4, -4, -1, 1, 0], &[0, -4, -4, 1, 1, 0],
                &[0, 4, -2, -4, 2, 0], &[0, -4, -2, 4, 2, 0], &[0, 4, 0, -5, 0, 1],
            ],
        },
        F2x5 => Matrix {
            denominator: 16,
            rows: &[
                &[2, 3, -4, -3, 2, 0], &[0, 2, 1, -5, 2, 0], &[0, -2, -5, -1, 2, 0],
                &[0, 4, -2, -4, 2, 0], &[0, -2, -4, 2, 4, 0], &[0, 2, 3, -4, -3, 2],
            ],
        },
    }
}

/// Returns the transpose of the matrix that is called `A` in the literature.
#[rustfmt::skip]
fn output_matrix(sizes: WinogradSizes) -> Matrix {
    match sizes {
        F2x3 => Matrix { denominator: 1, rows: &[&[1, 1, 1, 0], &[0, -1, 1, 1]] },
        F4x3 => Matrix {
            denominator: 8,
            rows: &[&[1, 2, 2, 1, 1, 0], &[0, -2, 2, -2, 2, 0], &[0, 2, 2, 4, 4, 0], &[0, -2, 2, -8, 8, 4]],
        },
        F2x5 => Matrix { denominator: 2, rows: &[&[1, 2, 2, 4, 2, 0], &[0, -2, 2, -2, 4, 1]] },
    }
}

/// Returns the factor by which the matrices shrink the result, in each direction that they transform.
fn shrinkage(sizes: WinogradSizes) -> f64 {
    match sizes {
        F2x3 => 1.0,
        F4x3 => 32.0,
        F2x5 => 16.0,
    }
}

/// The rows of a tile.
type Tile = Vec<Vec<Element>>;

impl Matrix {
    /// Returns the transpose of the product of this matrix and `tile`. A tile of one row is only
    /// transposed.
    fn transform_columns(&self, format: FloatType, tile: &Tile) -> Tile {
        let term = |(&numerator, element): (&i8, Element)| {
            let factor = f32::from(numerator) / f32::from(self.denominator);
            apply(
                FloatOp::Mul,
                Some(Float::from_f64(format, factor.into())),
                element,
            )
        };
        let transform_column = |column: usize| {
            let elements = || tile.iter().map(|row| row[column]);
            if tile.len() == 1 {
                return elements().collect();
            }
            let dot =
                |factors: &&[i8]| floats::sum(format, factors.iter().zip(elements()).map(term));
            self.rows.iter().map(dot).collect()
        };
        (0..tile[0].len()).map(transform_column).collect()
    }
}

/// A transform that is running.
struct Transform {
    op: Op,
    input: Shaped,
    output: Shaped,
    format: FloatType,
    matrix: Matrix,
}

impl Transform {
    fn start(
        ir: &Ir,
        op: Op,
        frame: &mut Frame<'_, '_>,
        matrix: Matrix,
        fmr: WinogradSizes,
        output_sizes: OutputSizes,
    ) -> Outcome<Self> {
        let input = frame.shaped(op.operand(ir, 0))?;
        let output = frame.take_shaped(op, op.operand(ir, 1))?;
        let expected = output_sizes(fmr, input.sizes(), output.sizes())
            .ok_or_else(|| Halt::undefined("the tiles of the input have the wrong sizes"))?;
        require_sizes(&output, 1, &expected)?;
        let format = floats::format_of(&input)?;
        Ok(Self {
            op,
            input,
            output,
            format,
            matrix,
        })
    }

    /// Transforms a tile of the input that has these `sides`, and whose elements are at `indices`.
    /// Returns each element of the new tile with its row and column.
    fn tile(
        &self,
        frame: &mut Frame<'_, '_>,
        sides: [i64; 2],
        indices: &dyn Fn(i64, i64) -> Vec<i64>,
    ) -> Outcome<Vec<([i64; 2], Element)>> {
        frame.machine().spend((sides[0] * sides[1]) as u64)?;
        let load_row = |y| {
            (0..sides[1])
                .map(|x| floats::load(&self.input, &indices(y, x)))
                .collect()
        };
        let tile: Tile = (0..sides[0]).map(load_row).collect::<Outcome<_>>()?;
        let halfway = self.matrix.transform_columns(self.format, &tile);
        let rows = self.matrix.transform_columns(self.format, &halfway);
        let number =
            |(y, row): (i64, Vec<Element>)| (0..).zip(row).map(move |(x, each)| ([y, x], each));
        Ok((0..).zip(rows).flat_map(number).collect())
    }

    fn finish(self, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.set_updated(self.op, [self.output])
    }
}

impl Execute for WinogradFilterTransform {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let fmr = self.fmr(ir);
        let mut run = Transform::start(
            ir,
            *self,
            frame,
            filter_matrix(fmr),
            fmr,
            Self::output_sizes,
        )?;
        let sides = [run.input.sizes()[1], run.input.sizes()[2]];
        for point in Indices::new(&run.output.sizes()[2..]) {
            let [channel, filter] = [point[0], point[1]];
            for ([y, x], element) in run.tile(frame, sides, &|y, x| vec![filter, y, x, channel])? {
                floats::store(&mut run.output, &[y, x, channel, filter], element)?;
            }
        }
        run.finish(frame)
    }
}

/// Returns how far apart in the image the tiles are, in a direction in which they have this `side`.
fn tile_step(fmr: WinogradSizes, side: i64) -> i64 {
    if side == 1 { 1 } else { fmr.output_tile() }
}

impl Execute for WinogradInputTransform {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let fmr = self.fmr(ir);
        let mut run =
            Transform::start(ir, *self, frame, input_matrix(fmr), fmr, Self::output_sizes)?;
        let sides = [run.output.sizes()[0], run.output.sizes()[1]];
        for point in Indices::new(&run.output.sizes()[2..]) {
            let [top, left] = [0, 1].map(|axis| point[axis] * tile_step(fmr, sides[axis]));
            let in_image = |y, x| vec![point[2], top + y, left + x, point[3]];
            for (place, element) in run.tile(frame, sides, &in_image)? {
                floats::store(&mut run.output, &[&place, &point[..]].concat(), element)?;
            }
        }
        run.finish(frame)
    }
}

impl Execute for WinogradOutputTransform {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let fmr = self.fmr(ir);
        let mut run = Transform::start(
            ir,
            *self,
            frame,
            output_matrix(fmr),
            fmr,
            Self::output_sizes,
        )?;
        let sides = [run.input.sizes()[0], run.input.sizes()[1]];
        let directions = sides.iter().filter(|&&side| side != 1).count();
        let scale = Float::from_f64(run.format, shrinkage(fmr).powi(directions as i32));
        for point in Indices::new(&run.input.sizes()[2..]) {
            let [top, left] = [0, 1].map(|axis| point[axis] * tile_step(fmr, sides[axis]));
            let in_tiles = |y, x| [&[y, x], &point[..]].concat();
            for ([y, x], element) in run.tile(frame, sides, &in_tiles)? {
                let indices = [point[2], top + y, left + x, point[3]];
                let scaled = apply(FloatOp::Mul, Some(scale), element);
                let sum = apply(FloatOp::Add, scaled, floats::load(&run.output, &indices)?);
                floats::store(&mut run.output, &indices, sum)?;
            }
        }
        run.finish(frame)
    }
}
