//! Limits on the size of input, and a guard that keeps input within those limits from overflowing
//! the stack.

/// The most bytes in one input.
pub const MAX_INPUT_BYTES: usize = 1 << 30;

/// How deep regions, types, attributes and affine expressions may nest, all counted together.
pub const MAX_NESTING: usize = 2048;

/// How many bytes of text aliases may stand for, beyond 64 times the size of the input.
pub const MAX_ALIAS_EXPANSION: usize = 1 << 26;

/// The widest integer type, as in MLIR.
pub const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;

/// The most digits in a decimal number, and the most bits in an element of a dense attribute.
pub const MAX_NUMBER_DIGITS: usize = 1 << 16;

/// The most bits in an integer that is printed in decimal. Such an integer has fewer digits than
/// [`MAX_NUMBER_DIGITS`], since a digit is worth a little over 3.3219 bits.
pub const MAX_DECIMAL_BITS: u64 = (MAX_NUMBER_DIGITS as u64 - 1) * 33_219 / 10_000;

/// The most errors that one run of the parser and the verifier reports.
pub const MAX_ERRORS: usize = 20;

/// A recursion moves to a new stack segment when less than this is left.
const RED_ZONE_BYTES: usize = 256 << 10;

/// The size of each new stack segment.
const STACK_SEGMENT_BYTES: usize = 4 << 20;

/// Runs one level of a recursion whose depth depends on the input. If little stack is left, the
/// level runs on a new segment.
#[inline]
pub fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(RED_ZONE_BYTES, STACK_SEGMENT_BYTES, level)
}
