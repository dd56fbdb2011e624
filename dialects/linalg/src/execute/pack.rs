//! Runs `linalg.pack` and `linalg.unpack`.

use hir_core::prelude::*;
use hir_interpreter::{Execute, Frame, Halt, Indices, Outcome, Shaped, Sizes};

use super::require_sizes;
use crate::pack::Tiling;
use crate::{Pack, Unpack};

/// Returns the tile sizes, and pays for the copy. Halts unless they turn `unpacked` into `packed`.
fn checked_tiles(
    ir: &Ir,
    frame: &mut Frame<'_, '_>,
    tiling: &Tiling,
    unpacked: &Shaped,
    packed: &Shaped,
) -> Outcome<Sizes> {
    if unpacked.element() != packed.element() {
        return Err(Halt::unsupported(
            "the two tensors have different element types",
        ));
    }
    let tiles = frame.indices(tiling.tiles.terms(ir, tiling.op))?;
    if tiles.iter().any(|&tile| tile <= 0) {
        return Err(Halt::undefined("a tile size is not positive"));
    }
    let position = usize::from(tiling.op.is::<Pack>(ir));
    require_sizes(
        packed,
        position,
        &tiling.packed_sizes(unpacked.sizes(), &tiles),
    )?;
    let count = packed
        .sizes()
        .iter()
        .fold(1, |count, &size| size.saturating_mul(count));
    frame.machine().spend(count as u64)?;
    Ok(tiles)
}

/// Returns the indices in `unpacked` of the element at the indices `packed`, unless it is padding.
fn unpacked_indices(
    tiling: &Tiling,
    tiles: &[i64],
    packed: &[i64],
    unpacked: &Shaped,
) -> Option<Sizes> {
    let (outer, inner) = packed.split_at(unpacked.sizes().len());
    let mut indices = Sizes::from_slice(outer);
    for (position, &index) in outer.iter().enumerate() {
        indices[tiling.source_of(position)] = index;
    }
    for ((&dimension, &tile), &within) in tiling.tiled.iter().zip(tiles).zip(inner) {
        let index = &mut indices[dimension as usize];
        *index = *index * tile + within;
        if *index >= unpacked.sizes()[dimension as usize] {
            return None;
        }
    }
    Some(indices)
}

impl Execute for Pack {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let tiling = &self.tiling(ir);
        let source = frame.shaped(self.source(ir))?;
        let mut packed = frame.take_shaped(*self, self.dest(ir))?;
        let tiles = checked_tiles(ir, frame, tiling, &source, &packed)?;
        for indices in Indices::new(packed.sizes()) {
            let element = match (
                unpacked_indices(tiling, &tiles, &indices, &source),
                self.padding_value(ir),
            ) {
                (Some(unpacked), _) => source.load(&unpacked)?,
                (None, Some(padding)) => frame.get(padding).clone(),
                (None, None) => {
                    return Err(Halt::undefined(
                        "a tile is partial, and there is no padding value",
                    ));
                }
            };
            packed.store(&indices, element)?;
        }
        frame.set_updated(*self, [packed])
    }
}

impl Execute for Unpack {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let tiling = &self.tiling(ir);
        let packed = frame.shaped(self.source(ir))?;
        let mut output = frame.take_shaped(*self, self.dest(ir))?;
        let tiles = checked_tiles(ir, frame, tiling, &output, &packed)?;
        for indices in Indices::new(packed.sizes()) {
            if let Some(unpacked) = unpacked_indices(tiling, &tiles, &indices, &output) {
                output.store(&unpacked, packed.load(&indices)?)?;
            }
        }
        frame.set_updated(*self, [output])
    }
}
