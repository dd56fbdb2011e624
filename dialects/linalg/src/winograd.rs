//! The three transforms around the batched matrix product of a Winograd convolution.
//!
//! With `F(m, r)`, a filter of `r` x `r` gives output tiles of `m` x `m`, from input tiles of
//! `m + r - 1` on each side. A direction in which the filter has size 1 is not transformed.

use hir_core::prelude::*;
use hir_core::shape::sizes_may_agree;
use hir_core::type_constraints;
use hir_core::types::DYNAMIC;

use crate::WinogradSizes;
use crate::destination;
use crate::structured::shape_of;

type_constraints! {
    pub Tensor4D = "a tensor of rank 4", |ty| RankedTensor::allows(ty) && ty.rank() == Some(4);
    pub Tensor6D = "a tensor of rank 6", |ty| RankedTensor::allows(ty) && ty.rank() == Some(6);
}

impl WinogradSizes {
    /// Returns `m`, the side of an output tile.
    pub fn output_tile(self) -> i64 {
        if self == Self::F4x3 { 4 } else { 2 }
    }

    /// Returns `r`, the side of the filter.
    pub fn filter(self) -> i64 {
        if self == Self::F2x5 { 5 } else { 3 }
    }

    /// Returns `m + r - 1`, the side of an input tile and of any transformed tile.
    pub fn input_tile(self) -> i64 {
        self.output_tile() + self.filter() - 1
    }
}

/// Defines one op for each row, with the ranks of its input and its output.
macro_rules! transforms {
    ($($(#[$docs:meta])* $op:ident $text:literal $from:ident -> $to:ident;)*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits(NoMemoryEffect, Cost<1000>),
            implements(Verify, DestinationStyleOpInterface),
            format = "attr-dict `fmr` `(` $fmr `)` `ins` `(` $input `:` type($input) `)` \
                      `outs` `(` $output `:` type($output) `)` `->` type($updated)"
        )]
        pub struct $op {
            input: Operand<$from>,
            output: Operand<$to>,
            fmr: Property<WinogradSizes>,
            updated: OpResult<$to>,
        }

        impl DestinationStyleOpInterface for $op {
            fn destinations(self, ir: &Ir) -> Values<'_> {
                Self::OUTPUT.values(ir, *self)
            }
        }

        impl ConditionallySpeculatable for $op {
            fn is_always_defined(self, ir: &Ir) -> bool {
                crate::has_static_shapes(ir, *self)
            }
        }

        impl Verify for $op {
            fn verify(self, ir: &Ir) -> Result<()> {
                destination::verify(ir, *self, self.destinations(ir))?;
                verify_transform(ir, *self, self.fmr(ir), Self::output_sizes)
            }
        }
    )*};
}

transforms! {
    /// Transforms a filter of `F x H x W x C` into tiles of `H' x W' x C x F`.
    WinogradFilterTransform "linalg.winograd_filter_transform" Tensor4D -> Tensor4D;
    /// Transforms an image of `N x H x W x C` into tiles of `H' x W' x rows x columns x N x C`.
    WinogradInputTransform "linalg.winograd_input_transform" Tensor4D -> Tensor6D;
    /// Transforms tiles of `H' x W' x rows x columns x N x F` back, and adds them to an image of
    /// `N x H x W x F`.
    WinogradOutputTransform "linalg.winograd_output_transform" Tensor6D -> Tensor4D;
}

/// Gives the sizes that the output must have, or `None` if the input has the wrong sizes. The
/// output's own sizes may say which directions are transformed.
pub(crate) type OutputSizes = fn(WinogradSizes, input: &[i64], output: &[i64]) -> Option<Vec<i64>>;

fn verify_transform(ir: &Ir, op: Op, fmr: WinogradSizes, sizes: OutputSizes) -> Result<()> {
    let input = op.operand(ir, 0).ty(ir);
    let output = op.operand(ir, 1).ty(ir);
    ensure!(
        ir,
        op,
        input.element() == output.element(),
        "cannot change the element type, from {input} to {output}"
    );
    let Some(expected) = sizes(fmr, shape_of(input), shape_of(output)) else {
        return Err(op.error(
            ir,
            format_args!("cannot apply {} to {input}", fmr.keyword()),
        ));
    };
    ensure!(
        ir,
        op,
        sizes_may_agree(&expected, shape_of(output)),
        "does not turn {input} into {output}"
    );
    Ok(())
}

impl WinogradFilterTransform {
    pub(crate) fn output_sizes(fmr: WinogradSizes, input: &[i64], _: &[i64]) -> Option<Vec<i64>> {
        let side = |size| match size {
            1 => Some(1),
            _ if size == fmr.filter() => Some(fmr.input_tile()),
            _ => None,
        };
        if input[1..3] == [1, 1] {
            return None;
        }
        Some(vec![side(input[1])?, side(input[2])?, input[3], input[0]])
    }
}

impl WinogradInputTransform {
    pub(crate) fn output_sizes(
        fmr: WinogradSizes,
        input: &[i64],
        output: &[i64],
    ) -> Option<Vec<i64>> {
        let mut sizes = vec![
            fmr.input_tile(),
            fmr.input_tile(),
            DYNAMIC,
            DYNAMIC,
            input[0],
            input[3],
        ];
        for direction in 0..2 {
            let size = input[1 + direction];
            if size == DYNAMIC {
                continue;
            }
            if output[direction] == 1 {
                sizes[direction] = 1;
                sizes[2 + direction] = size;
            } else {
                sizes[2 + direction] = (size - (fmr.filter() - 1)) / fmr.output_tile();
            }
        }
        Some(sizes)
    }
}

impl WinogradOutputTransform {
    pub(crate) fn output_sizes(fmr: WinogradSizes, input: &[i64], _: &[i64]) -> Option<Vec<i64>> {
        let side = |direction: usize| match (input[direction], input[2 + direction]) {
            (DYNAMIC, _) | (_, DYNAMIC) => Some(DYNAMIC),
            (1, count) => Some(count),
            (tile, count) if tile == fmr.input_tile() => count.checked_mul(fmr.output_tile()),
            _ => None,
        };
        Some(vec![input[4], side(0)?, side(1)?, input[5]])
    }
}
