//! The operands of a map or a set: their syntax, and joining the operands of several maps.

use hashbrown::HashMap;
use hir_core::affine::{AffineExpr, AffineMap, ExprKind};
use hir_core::prelude::*;

/// Reads `#map(%d0)[%s0]`, or the same for a set.
pub(crate) fn parse_applied(parser: &mut Parser<'_>) -> Result<(Attr, Vec<Value>)> {
    let location = parser.location();
    let attr = parser.attribute()?;
    let (dimensions, symbols) = match attr.kind() {
        AttrKind::AffineMap(map) => (map.dimensions, map.symbols),
        AttrKind::AffineSet(set) => (set.dimensions, set.symbols),
        _ => {
            return Err(Diagnostic::error(
                location,
                format_args!("expected an affine map or set, but found {attr}"),
            ));
        }
    };
    let given = [
        parser.indices(Brackets::Round)?,
        if parser.is_at("[") {
            parser.indices(Brackets::Square)?
        } else {
            Vec::new()
        },
    ];
    if given.each_ref().map(Vec::len) != [dimensions as usize, symbols as usize] {
        let [given_dimensions, given_symbols] = given.map(|values| values.len());
        let message = format!(
            "this takes {dimensions} dimensions and {symbols} symbols, but is given {given_dimensions} and {given_symbols}"
        );
        return Err(Diagnostic::error(location, message));
    }
    Ok((attr, given.concat()))
}

pub(crate) fn print_applied(
    printer: &mut Printer<'_>,
    attr: Attr,
    dimensions: u32,
    operands: Values<'_>,
) {
    let symbols = operands.slice(dimensions as usize..);
    printer
        .attribute(attr)
        .text("(")
        .values(operands.slice(..dimensions as usize))
        .text(")");
    if !symbols.is_empty() {
        printer.text("[").values(symbols).text("]");
    }
}

/// Builds one map out of expressions that each have their own operands.
#[derive(Default)]
pub(crate) struct MapBuilder {
    /// The dimensions, and the symbols.
    inputs: [Vec<Value>; 2],
    known: HashMap<(Value, bool), AffineExpr>,
    pub results: Vec<AffineExpr>,
}

impl MapBuilder {
    pub(crate) fn input(&mut self, value: Value, is_symbol: bool) -> AffineExpr {
        let inputs = &mut self.inputs[usize::from(is_symbol)];
        *self.known.entry((value, is_symbol)).or_insert_with(|| {
            inputs.push(value);
            if is_symbol {
                AffineExpr::symbol(inputs.len() as u32 - 1)
            } else {
                AffineExpr::dimension(inputs.len() as u32 - 1)
            }
        })
    }

    /// The results of `value`, over this map's inputs.
    pub(crate) fn translate_as(
        &mut self,
        AffineValue { map, operands }: &AffineValue,
        is_symbol: impl Fn(u32, Value) -> bool,
    ) -> Vec<AffineExpr> {
        let inputs: Vec<_> = (0..)
            .zip(operands)
            .map(|(position, &operand)| self.input(operand, is_symbol(position, operand)))
            .collect();
        let replace = |leaf: ExprKind| {
            map.input_position(leaf)
                .map_or_else(|| AffineExpr::new(leaf), |position| inputs[position])
        };
        map.results
            .iter()
            .map(|result| result.substitute(replace))
            .collect()
    }

    pub(crate) fn add(&mut self, value: &AffineValue) {
        let results = self.translate_as(value, |position, _| position >= value.map.dimensions);
        self.results.extend(results);
    }

    pub(crate) fn finish(self) -> AffineValue {
        let [dimensions, symbols] = self.inputs.each_ref().map(|inputs| inputs.len() as u32);
        AffineValue {
            map: AffineMap {
                dimensions,
                symbols,
                results: &self.results,
            }
            .interned(),
            operands: self.inputs.concat().into(),
        }
    }
}
