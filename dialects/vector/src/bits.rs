//! The bits of a row of lanes, read as lanes of another width. The first lane has the lowest bits.

use hir_core::attr::Number;
use hir_core::number::BigInt;
use hir_core::prelude::*;

/// Returns lane number `lane` of type `to` and of `to_width` bits. `source` gives each lane of
/// `from_width` bits, or `None` if that is poison, and then so is the result.
pub(crate) fn reinterpret(
    source: impl Fn(usize) -> Option<Number>,
    from_width: u32,
    to: Type,
    to_width: u32,
    lane: usize,
) -> Option<Number> {
    let from_width = from_width as usize;
    let first_bit = lane * to_width as usize;
    let end_bit = first_bit + to_width as usize;
    let mut bits = BigInt::default();
    for part in (first_bit / from_width..end_bit.div_ceil(from_width)).rev() {
        bits = bits << from_width | source(part)?.to_bits().to_big(Sign::Unsigned);
    }
    bits >>= first_bit % from_width;
    Some(Number::from_bits(to, Int::from_big(to_width, &bits)))
}
