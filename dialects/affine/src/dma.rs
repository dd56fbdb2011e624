//! Copies whose indices are maps. MLIR keeps those maps as attributes, not as properties.

use hir_core::affine::AffineMap;
use hir_core::prelude::*;

use crate::access::Place;
use crate::validity::{Rules, verify_operands};

/// Starts a copy: `%source[...], %target[...], %tag[...], %count`, and optionally a stride and a
/// count for each stride.
#[op(
    name = "affine.dma_start",
    traits(FallsThrough),
    implements(Syntax, Verify)
)]
pub struct DmaStart {
    inputs: Variadic<Operand>,
}

/// Waits for the copy that has a tag: `%tag[...], %count`.
#[op(
    name = "affine.dma_wait",
    traits(FallsThrough),
    implements(Syntax, Verify)
)]
pub struct DmaWait {
    inputs: Variadic<Operand>,
}

/// A memref with the map that indexes it.
pub(crate) struct Indexed<'a> {
    pub memref: Value,
    pub map: AffineMap<'static>,
    /// The operands of the map.
    pub operands: Values<'a>,
}

/// Divides an op's operands into an indexed memref for each of the attributes named in `maps`, and
/// the counts that follow. Returns `None` if the op is malformed.
pub(crate) fn divide<'a>(
    ir: &'a Ir,
    op: Op,
    maps: &[&str],
) -> Option<(Vec<Indexed<'a>>, Values<'a>)> {
    let mut rest = op.operands(ir);
    let mut places = Vec::new();
    for name in maps {
        let memref = rest.next()?;
        let map = op.attribute(ir, name)?.to::<AffineMap>()?;
        if rest.len() < map.inputs() || !RankedMemRef::allows(memref.ty(ir)) {
            return None;
        }
        let operands = rest.slice(..map.inputs());
        rest = rest.slice(map.inputs()..);
        places.push(Indexed {
            memref,
            map,
            operands,
        });
    }
    Some((places, rest))
}

/// Implements syntax and verification. Each entry has the op, the names of its maps, and a pattern
/// for how many counts it may have.
macro_rules! transfers {
    ($($name:ident $maps:expr, $counts:pat),*) => {$(
        impl $name {
            pub(crate) const MAPS: &[&str] = &$maps;
        }

        impl Syntax for $name {
            fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
                parse(parser, state, Self::MAPS)
            }

            fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
                print(ir, *self, printer, Self::MAPS);
            }
        }

        impl Verify for $name {
            fn verify(self, ir: &Ir) -> Result<()> {
                verify(Rules::Lenient, ir, *self, Self::MAPS, |count| matches!(count, $counts))
            }

            fn verify_strictly(self, ir: &Ir) -> Result<()> {
                verify(Rules::Strict, ir, *self, Self::MAPS, |count| matches!(count, $counts))
            }
        }
    )*};
}

transfers!(DmaStart ["src_map", "dst_map", "tag_map"], 1 | 3, DmaWait ["tag_map"], 1);

fn parse(parser: &mut Parser<'_>, state: &mut OpState, maps: &[&str]) -> Result<()> {
    let mut places = Vec::new();
    for _ in maps {
        places.push(Place::parse(parser)?);
        parser.expect(",")?;
    }
    let mut counts = vec![parser.value(Type::INDEX)?];
    if state.schema == DmaStart::SCHEMA && parser.eat(",") && parser.is_at_value() {
        counts.extend(parser.separated(|parser| parser.value(Type::INDEX))?);
    }
    parser.misplaced_attributes(state)?;
    for ((place, name), token) in places.into_iter().zip(maps).zip([":", ",", ","]) {
        parser.expect(token)?;
        let ty = parser.ty()?;
        place.add_to(parser, state, ty, name)?;
    }
    state.add_operands(counts);
    Ok(())
}

fn print(ir: &Ir, op: Op, printer: &mut Printer<'_>, maps: &[&str]) {
    let Some((places, counts)) = divide(ir, op, maps) else {
        return;
    };
    for place in &places {
        Place::print(
            printer.text(" "),
            place.memref,
            place.map,
            place.operands.clone(),
        );
        printer.text(",");
    }
    // As in MLIR, the syntax has no place for other attributes.
    printer
        .text(" ")
        .values(counts)
        .text(" : ")
        .types(places.iter().map(|place| place.memref.ty(ir)));
}

/// Checks that a DMA op has a memref and valid indices for each of the properties named in `maps`,
/// followed by a number of `index` counts that `allows_counts` accepts.
fn verify(
    rules: Rules,
    ir: &Ir,
    op: Op,
    maps: &[&str],
    allows_counts: fn(usize) -> bool,
) -> Result<()> {
    let are_counts =
        |counts: &Values<'_>| allows_counts(counts.len()) && counts.types(ir).all(Index::allows);
    let Some((places, _)) = divide(ir, op, maps).filter(|(_, counts)| are_counts(counts)) else {
        return Err(op.error(
            ir,
            format_args!(
                "needs a memref and indices for each of {}, and then its counts",
                maps.join(", ")
            ),
        ));
    };
    // MLIR lets a dimension stand where one of these maps has a symbol.
    let dimensions = u32::MAX;
    for place in places {
        verify_operands(
            rules,
            ir,
            op,
            place.operands,
            dimensions,
            place.map.inputs(),
        )?;
    }
    Ok(())
}
