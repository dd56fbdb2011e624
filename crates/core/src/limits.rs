//! How large input may be, and the guard that keeps input within those limits off the end of the stack.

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

/// The most bits in an integer that is printed in decimal. It then has fewer digits than [`MAX_NUMBER_DIGITS`].
pub const MAX_DECIMAL_BITS: u64 = (MAX_NUMBER_DIGITS as u64 - 1) * 33_219 / 10_000;

/// Runs one level of a recursion whose depth input decides, on a new piece of stack if little is left.
#[inline]
pub fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
