//! Runs `vector.print`, with the text that MLIR's runtime library writes.

use hir_core::attr::Number;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Frame, Halt, Outcome};

use super::{lanes_of, sizes_of};
use crate::shape::{is_vector, scalar};
use crate::{Print, Punctuation};

/// The significant digits of C's `%g`.
const PRECISION: i32 = 6;
/// The least exponent that `%g` writes without an `e`.
const LEAST_PLAIN_EXPONENT: i32 = -4;

pub(super) fn print(ir: &Ir, op: Print, frame: &mut Frame<'_, '_>) -> Outcome {
    if let Some(string) = op.string(ir) {
        return frame
            .machine()
            .print(&String::from_utf8_lossy(string.bytes()));
    }
    let mut text = String::new();
    if let Some(source) = op.source(ir) {
        let ty = source.ty(ir);
        let mut sizes = sizes_of(ir, frame, source)?;
        if is_vector(ty) && sizes.is_empty() {
            sizes.push(1);
        }
        write_lanes(&mut text, &lanes_of(ir, frame, source)?, &sizes, scalar(ty))?;
    }
    text += match op.punctuation(ir) {
        Punctuation::Nothing => "",
        Punctuation::Newline => "\n",
        Punctuation::Comma => ", ",
        Punctuation::Open => "( ",
        Punctuation::Close => " )",
    };
    frame.machine().print(&text)
}

/// Writes `( ( 1, 2 ), ( 3, 4 ) )`.
fn write_lanes(text: &mut String, lanes: &[Datum], sizes: &[i64], element: Type) -> Outcome {
    // Returns how many brackets close just before `lane`, and so open there.
    let depth_at = |lane: usize| {
        let mut block = 1;
        let starts_block = |size: &&i64| {
            block *= **size as usize;
            lane.is_multiple_of(block)
        };
        sizes.iter().rev().take_while(starts_block).count()
    };
    for (lane, datum) in lanes.iter().enumerate() {
        if lane > 0 {
            *text += ", ";
        }
        *text += &"( ".repeat(depth_at(lane));
        *text += &number_text(datum, element)?;
        *text += &" )".repeat(depth_at(lane + 1));
    }
    Ok(())
}

fn number_text(datum: &Datum, ty: Type) -> Outcome<String> {
    match datum {
        Datum::Number(Number::Float(value)) if value.is_nan() => Ok(if value.is_sign_negative() {
            "-nan"
        } else {
            "nan"
        }
        .into()),
        Datum::Number(Number::Float(value)) => Ok(general_format(value.to_f64())),
        Datum::Number(Number::Int(value)) => {
            let sign = match ty.kind() {
                TypeKind::Index | TypeKind::Integer { width: 1, .. } => Sign::Unsigned,
                TypeKind::Integer {
                    sign: Some(sign), ..
                } => sign,
                _ => Sign::Signed,
            };
            Ok(value.to_big(sign).to_string())
        }
        _ => Err(Halt::undefined("this prints poison")),
    }
}

/// Formats a float as C's `%g` does.
fn general_format(value: f64) -> String {
    let scientific = format!("{value:.*e}", PRECISION as usize - 1);
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific;
    };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if (LEAST_PLAIN_EXPONENT..PRECISION).contains(&exponent) {
        let plain = format!("{value:.*}", (PRECISION - 1 - exponent) as usize);
        return without_trailing_zeros(&plain).into();
    }
    format!("{}e{exponent:+03}", without_trailing_zeros(digits))
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}
