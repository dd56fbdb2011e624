//! The table of named ops.
//!
//! In the convolutions and poolings, `n` is the batch, `g` the group, `c` the input channel, `f`
//! the output channel and `m` the channel multiplier. `d`, `h` and `w` go over the output, and `z`,
//! `y` and `x` over the window.

use hir_core::OpKind;
use hir_core::schema::Schema;

use super::{Converting, Plain, Row, Windowed};
use crate::ElementwiseKind::*;
use crate::TypeFn::{Signed, Unsigned};
use crate::formula::Formula::{self, Apply, Identity, Pool, Quantized, Random};

const PRODUCT: Formula = Formula::MultiplyAdd(Signed);
const SUM: Formula = Pool(Add, Signed);
const MAX: Formula = Pool(MaxSigned, Signed);
const MIN: Formula = Pool(MinSigned, Signed);
const MAX_UNSIGNED: Formula = Pool(MaxUnsigned, Unsigned);
const MIN_UNSIGNED: Formula = Pool(MinUnsigned, Unsigned);

/// Defines the schemas of each prototype's variants, and `rows_of`. A row has the op's name, its
/// formula, what it does, and then the loops and the subscripts of a [`Row`].
macro_rules! table {
    ($($schemas:ident: $prototype:ident {
        $($name:literal, $formula:expr, $summary:literal $(, $loops:literal: $subscripts:literal)?;)*
    })*) => {
        $(pub(super) static $schemas: [Schema; [$($name),*].len()] = {
            let mut count = 0;
            [$({
                count += 1;
                let documentation = concat!(
                    $summary,
                    $("\n\nThe loops are `", $loops, "`, and the operands are indexed by `", $subscripts, "`.")?
                );
                Schema::variant_of($prototype::SCHEMA, count - 1, concat!("linalg.", $name), documentation)
            }),*]
        };)*

        /// Returns the rows of the variants of `prototype`.
        pub(super) fn rows_of(prototype: &Schema) -> &'static [Row] {
            $(if prototype == $prototype::SCHEMA {
                return &[$(Row {
                    formula: $formula,
                    loops: concat!($($loops)?),
                    subscripts: concat!($($subscripts)?),
                }),*];
            })*
            &[]
        }
    };
}

table! {
    CONVERTING: Converting {
        "copy", Formula::Copy(Signed), "Copies each element, and converts it to the type of the output.";
    }
    PLAIN: Plain {
        "fill", Identity, "Writes one value to each element.";
        "fill_rng_2d", Random, "Fills a matrix with numbers between a least and a greatest, which follow from a seed.",
            "ij": ", , , i j";

        "exp", Apply(Exp), "Raises e to the power of each element.";
        "log", Apply(Log), "Takes the natural logarithm of each element.";
        "abs", Apply(Abs), "Takes the absolute value of each float.";
        "ceil", Apply(Ceil), "Rounds each element up.";
        "floor", Apply(Floor), "Rounds each element down.";
        "negf", Apply(NegF), "Negates each float.";
        "reciprocal", Apply(Reciprocal), "Divides one by each element.";
        "round", Apply(Round), "Rounds each element to the nearest integer, and a half away from zero.";
        "sqrt", Apply(Sqrt), "Takes the square root of each element.";
        "rsqrt", Apply(Rsqrt), "Divides one by the square root of each element.";
        "square", Apply(Square), "Multiplies each float by itself.";
        "tanh", Apply(Tanh), "Takes the hyperbolic tangent of each element.";
        "erf", Apply(Erf), "Applies the error function to each element.";
        "add", Apply(Add), "Adds the elements of two inputs.";
        "sub", Apply(Sub), "Subtracts the elements of two inputs.";
        "mul", Apply(Mul), "Multiplies the elements of two inputs.";
        "div", Apply(Div), "Divides the elements of two inputs. Integers are signed.";
        "div_unsigned", Apply(DivUnsigned), "Divides the unsigned integers of two inputs.";
        "max", Apply(MaxSigned), "Takes the greater element of two inputs. Integers are signed.";
        "min", Apply(MinSigned), "Takes the lesser element of two inputs. Integers are signed.";
        "powf", Apply(PowF), "Raises each element of the first input to the power of that of the second.";
        "select", Apply(Select), "Takes the element of the second input where the first is true, and else of the third.";

        "dot", PRODUCT, "Adds the dot product of two vectors to the output.", "k": "k, k, ";
        "matvec", PRODUCT, "Adds the product of a matrix and a vector to the output.", "mk": "m k, k, m";
        "vecmat", PRODUCT, "Adds the product of a vector and a matrix to the output.", "nk": "k, k n, n";
        "batch_matvec", PRODUCT, "A batch of `linalg.matvec`.", "bmk": "b m k, b k, b m";
        "batch_vecmat", PRODUCT, "A batch of `linalg.vecmat`.", "bnk": "b k, b k n, b n";
        "mmt4d", PRODUCT, "Multiplies a tiled matrix by a tiled and transposed one.",
            "MNKmnk": "M K m k, N K n k, M N m n";
        "batch_mmt4d", PRODUCT, "A batch of `linalg.mmt4d`.", "bMNKmnk": "b M K m k, b N K n k, b M N m n";
        "quantized_matmul", Quantized, "Multiplies two matrices, less their zero points.", "mnk": "m k, k n, , , m n";
        "quantized_batch_matmul", Quantized, "A batch of `linalg.quantized_matmul`.", "bmnk": "b m k, b k n, , , b m n";

        "conv_1d", PRODUCT, "A convolution without channels.", "wx": "w+x, x, w";
        "conv_2d", PRODUCT, "A convolution without channels.", "hwyx": "h+y w+x, y x, h w";
        "conv_3d", PRODUCT, "A convolution without channels.", "dhwzyx": "d+z h+y w+x, z y x, d h w";
    }
    WINDOWED: Windowed {
        "conv_1d_nwc_wcf", PRODUCT, "A convolution.", "nwfxc": "n w+x c, x c f, n w f";
        "conv_1d_ncw_fcw", PRODUCT, "A convolution.", "nfwcx": "n c w+x, f c x, n f w";
        "conv_2d_nhwc_hwcf", PRODUCT, "A convolution.", "nhwfyxc": "n h+y w+x c, y x c f, n h w f";
        "conv_2d_nhwc_fhwc", PRODUCT, "A convolution.", "nhwfyxc": "n h+y w+x c, f y x c, n h w f";
        "conv_2d_nchw_fchw", PRODUCT, "A convolution.", "nfhwcyx": "n c h+y w+x, f c y x, n f h w";
        "conv_3d_ndhwc_dhwcf", PRODUCT, "A convolution.", "ndhwfzyxc": "n d+z h+y w+x c, z y x c f, n d h w f";
        "conv_3d_ncdhw_fcdhw", PRODUCT, "A convolution.", "nfdhwczyx": "n c d+z h+y w+x, f c z y x, n f d h w";
        "conv_2d_nhwc_hwcf_q", Quantized, "A convolution with zero points.",
            "nhwfyxc": "n h+y w+x c, y x c f, , , n h w f";
        "conv_2d_nhwc_fhwc_q", Quantized, "A convolution with zero points.",
            "nhwfyxc": "n h+y w+x c, f y x c, , , n h w f";
        "conv_2d_nchw_fchw_q", Quantized, "A convolution with zero points.",
            "nfhwcyx": "n c h+y w+x, f c y x, , , n f h w";
        "conv_3d_ndhwc_dhwcf_q", Quantized, "A convolution with zero points.",
            "ndhwfzyxc": "n d+z h+y w+x c, z y x c f, , , n d h w f";

        "conv_2d_ngchw_fgchw", PRODUCT, "A grouped convolution.", "ngfhwcyx": "n g c h+y w+x, f g c y x, n g f h w";
        "conv_2d_ngchw_gfchw", PRODUCT, "A grouped convolution.", "ngfhwcyx": "n g c h+y w+x, g f c y x, n g f h w";
        "conv_2d_nhwgc_gfhwc", PRODUCT, "A grouped convolution.", "nhwgfyxc": "n h+y w+x g c, g f y x c, n h w g f";
        "conv_2d_ngchw_gfchw_q", Quantized, "A grouped convolution with zero points.",
            "ngfhwcyx": "n g c h+y w+x, g f c y x, , , n g f h w";
        "conv_2d_nhwgc_gfhwc_q", Quantized, "A grouped convolution with zero points.",
            "nhwgfyxc": "n h+y w+x g c, g f y x c, , , n h w g f";

        "depthwise_conv_1d_nwc_wc", PRODUCT, "A convolution of each channel.", "nwcx": "n w+x c, x c, n w c";
        "depthwise_conv_1d_ncw_cw", PRODUCT, "A convolution of each channel.", "nwcx": "n c w+x, c x, n c w";
        "depthwise_conv_1d_nwc_wcm", PRODUCT, "A convolution of each channel.", "nwcmx": "n w+x c, x c m, n w c m";
        "depthwise_conv_2d_nhwc_hwc", PRODUCT, "A convolution of each channel.",
            "nhwcyx": "n h+y w+x c, y x c, n h w c";
        "depthwise_conv_2d_nchw_chw", PRODUCT, "A convolution of each channel.",
            "nhwcyx": "n c h+y w+x, c y x, n c h w";
        "depthwise_conv_2d_nhwc_hwcm", PRODUCT, "A convolution of each channel.",
            "nhwcmyx": "n h+y w+x c, y x c m, n h w c m";
        "depthwise_conv_3d_ndhwc_dhwc", PRODUCT, "A convolution of each channel.",
            "ndhwzyxc": "n d+z h+y w+x c, z y x c, n d h w c";
        "depthwise_conv_3d_ncdhw_cdhw", PRODUCT, "A convolution of each channel.",
            "ndhwzyxc": "n c d+z h+y w+x, c z y x, n c d h w";
        "depthwise_conv_3d_ndhwc_dhwcm", PRODUCT, "A convolution of each channel.",
            "ndhwmzyxc": "n d+z h+y w+x c, z y x c m, n d h w c m";
        "depthwise_conv_2d_nhwc_hwc_q", Quantized, "A convolution of each channel, with zero points.",
            "nhwcyx": "n h+y w+x c, y x c, , , n h w c";
        "depthwise_conv_2d_nhwc_hwcm_q", Quantized, "A convolution of each channel, with zero points.",
            "nhwcmyx": "n h+y w+x c, y x c m, , , n h w c m";

        "pooling_nwc_sum", SUM, "Sums each window.", "nwcx": "n w+x c, x, n w c";
        "pooling_ncw_sum", SUM, "Sums each window.", "ncwx": "n c w+x, x, n c w";
        "pooling_nhwc_sum", SUM, "Sums each window.", "nhwcyx": "n h+y w+x c, y x, n h w c";
        "pooling_nchw_sum", SUM, "Sums each window.", "nchwyx": "n c h+y w+x, y x, n c h w";
        "pooling_ndhwc_sum", SUM, "Sums each window.", "ndhwczyx": "n d+z h+y w+x c, z y x, n d h w c";
        "pooling_nwc_max", MAX, "Takes the maximum of each window.", "nwcx": "n w+x c, x, n w c";
        "pooling_ncw_max", MAX, "Takes the maximum of each window.", "ncwx": "n c w+x, x, n c w";
        "pooling_nhwc_max", MAX, "Takes the maximum of each window.", "nhwcyx": "n h+y w+x c, y x, n h w c";
        "pooling_nchw_max", MAX, "Takes the maximum of each window.", "nchwyx": "n c h+y w+x, y x, n c h w";
        "pooling_ndhwc_max", MAX, "Takes the maximum of each window.", "ndhwczyx": "n d+z h+y w+x c, z y x, n d h w c";
        "pooling_nwc_min", MIN, "Takes the minimum of each window.", "nwcx": "n w+x c, x, n w c";
        "pooling_nhwc_min", MIN, "Takes the minimum of each window.", "nhwcyx": "n h+y w+x c, y x, n h w c";
        "pooling_ndhwc_min", MIN, "Takes the minimum of each window.", "ndhwczyx": "n d+z h+y w+x c, z y x, n d h w c";
        "pooling_nwc_max_unsigned", MAX_UNSIGNED, "Takes the unsigned maximum of each window.",
            "nwcx": "n w+x c, x, n w c";
        "pooling_nhwc_max_unsigned", MAX_UNSIGNED, "Takes the unsigned maximum of each window.",
            "nhwcyx": "n h+y w+x c, y x, n h w c";
        "pooling_nwc_min_unsigned", MIN_UNSIGNED, "Takes the unsigned minimum of each window.",
            "nwcx": "n w+x c, x, n w c";
        "pooling_nhwc_min_unsigned", MIN_UNSIGNED, "Takes the unsigned minimum of each window.",
            "nhwcyx": "n h+y w+x c, y x, n h w c";
    }
}
