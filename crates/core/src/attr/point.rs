//! Packs a location that is one point in a file into an attribute's id.
//!
//! A file with locations has a new point for each op, close to that of the op before. So only the
//! *tile* of lines and columns around a point is interned, and the id says where in it the point is.

use super::LocationKind;
use crate::Name;
use crate::intern::{ID_BITS, Interner};

/// A tile is 16 lines of 64 columns.
const LINE_BITS: u32 = 4;
pub(super) const COLUMN_BITS: u32 = 6;
const TILE_BITS: u32 = ID_BITS - LINE_BITS - COLUMN_BITS;
const LINES: u32 = 1 << LINE_BITS;
const COLUMNS: u32 = 1 << COLUMN_BITS;

#[derive(Clone, Copy, PartialEq, Hash)]
struct Tile {
    file: Name,
    first_line: u32,
    first_column: u32,
}

static TILES: Interner<Tile> = Interner::new();

/// Returns the bits for a point. Returns `None`, now and later, if its tile came too late to have
/// a number that fits.
pub(super) fn pack(file: Name, (line, column): (u32, u32)) -> Option<u32> {
    let tile = Tile {
        file,
        first_line: line - line % LINES,
        first_column: column - column % COLUMNS,
    };
    let number = TILES.intern(tile, |known| *known == tile, || tile);
    if number >> TILE_BITS != 0 {
        return None;
    }
    Some((number * LINES + line % LINES) * COLUMNS + column % COLUMNS)
}

/// The inverse of [`pack`].
#[inline(never)]
pub(super) fn unpack(bits: u32) -> LocationKind<'static> {
    let tile = TILES.get(bits / COLUMNS / LINES);
    let line = tile.first_line + bits / COLUMNS % LINES;
    let column = tile.first_column + bits % COLUMNS;
    LocationKind::File {
        file: tile.file,
        start: (line, column),
        end: (line, column),
    }
}
