//! Copies whose indices are maps. MLIR keeps those maps as attributes, not as properties.

use hir_core::affine::AffineMap;
use hir_core::prelude::*;

use crate::access::Place;
use crate::validity::{Rules, verify_operands};

/// Starts a copy: `%source[...], %target[...], %tag[...], %count`, and optionally a stride and a count for each stride.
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

/// A memref, a map and its operands.
pub(crate) type Indexed<'a> = (Value, AffineMap<'static>, Values<'a>);

/// Divides an op's operands into a place for each of `maps`, and the counts that follow.
pub(crate) fn divide<'a>(
    ir: &'a Ir,
    op: Op,
    maps: &[&str],
) -> Option<(Vec<Indexed<'a>>, Values<'a>)> {
    let mut rest = op.operands(ir);
    let place = |name: &&str| {
        let memref = rest.next()?;
        let map = op.attribute(ir, name)?.to::<AffineMap>()?;
        let operands = (map.inputs() <= rest.len() && RankedMemRef::allows(memref.ty(ir)))
            .then(|| rest.slice(..map.inputs()))?;
        rest = rest.slice(map.inputs()..);
        Some((memref, map, operands))
    };
    Some((maps.iter().map(place).collect::<Option<_>>()?, rest))
}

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
    let places = maps
        .iter()
        .map(|_| Ok((Place::parse(parser)?, parser.expect(",")?).0))
        .collect::<Result<Vec<_>>>()?;
    let mut counts = vec![parser.value(Type::INDEX)?];
    if state.schema == DmaStart::SCHEMA && parser.eat(",") && parser.is_at_value() {
        counts.extend(parser.separated(|parser| parser.value(Type::INDEX))?);
    }
    parser.misplaced_attributes(state)?;
    for ((place, name), token) in places.into_iter().zip(maps).zip([":", ",", ","]) {
        let ty = parser.expect(token).and_then(|()| parser.ty())?;
        place.add_to(parser, state, ty, name)?;
    }
    state.add_operands(counts);
    Ok(())
}

fn print(ir: &Ir, op: Op, printer: &mut Printer<'_>, maps: &[&str]) {
    let Some((places, counts)) = divide(ir, op, maps) else {
        return;
    };
    for (memref, map, operands) in places.clone() {
        Place::print(printer.text(" "), memref, map, operands);
        printer.text(",");
    }
    // As in MLIR, the syntax has no place for other attributes.
    printer
        .text(" ")
        .values(counts)
        .text(" : ")
        .types(places.iter().map(|place| place.0.ty(ir)));
}

fn verify(rules: Rules, ir: &Ir, op: Op, maps: &[&str], is_count: fn(usize) -> bool) -> Result<()> {
    let Some((places, _)) = divide(ir, op, maps)
        .filter(|(_, counts)| is_count(counts.len()) && counts.types(ir).all(Index::allows))
    else {
        return Err(op.error(
            ir,
            format_args!(
                "needs a memref and indices for each of {}, and then its counts",
                maps.join(", ")
            ),
        ));
    };
    // MLIR lets a dimension stand where one of these maps has a symbol.
    places.into_iter().try_for_each(|(_, map, operands)| {
        verify_operands(rules, ir, op, operands, u32::MAX, map.inputs())
    })
}
