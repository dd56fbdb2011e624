//! The operands of a map or a set: their syntax, and joining the operands of several maps.

use hashbrown::{HashMap, HashSet};
use hir_core::affine::{AffineExpr, AffineMap};
use hir_core::prelude::*;

use crate::Role;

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
    let mut operands = parser.indices(Brackets::Round)?;
    let given_dimensions = operands.len();
    if parser.is_at("[") {
        operands.extend(parser.indices(Brackets::Square)?);
    }
    let given_symbols = operands.len() - given_dimensions;
    if given_dimensions != dimensions as usize || given_symbols != symbols as usize {
        let message = format!(
            "this takes {dimensions} dimensions and {symbols} symbols, but is given {given_dimensions} and {given_symbols}"
        );
        return Err(Diagnostic::error(location, message));
    }
    Ok((attr, operands))
}

/// Prints `#map(%d0)[%s0]`, or the same for a set. The first `dimensions` operands are dimensions.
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

/// Replaces each input of `map` in `expr` with the expression at its position in `inputs`.
pub(crate) fn substitute_inputs(
    map: AffineMap<'_>,
    expr: AffineExpr,
    inputs: &[AffineExpr],
) -> AffineExpr {
    expr.substitute(|leaf| match map.input_position(leaf) {
        Some(position) => inputs[position],
        None => AffineExpr::new(leaf),
    })
}

/// Whether no value is two operands of `op`. A [`MapBuilder`] would merge the terms of such operands,
/// which might then overflow.
pub(crate) fn has_distinct_operands(ir: &Ir, op: Op) -> bool {
    let mut seen = HashSet::new();
    op.operands(ir).len() < 2 || op.operands(ir).all(|operand| seen.insert(operand))
}

/// Builds one map out of expressions that each have their own operands.
#[derive(Default)]
pub(crate) struct MapBuilder {
    dimensions: Vec<Value>,
    symbols: Vec<Value>,
    /// The input that stands for each operand so far.
    known: HashMap<(Value, Role), AffineExpr>,
    pub results: Vec<AffineExpr>,
}

impl MapBuilder {
    /// Returns the input that stands for `value` in `role`, and adds that input if it is new.
    pub(crate) fn input(&mut self, value: Value, role: Role) -> AffineExpr {
        *self
            .known
            .entry((value, role))
            .or_insert_with(|| match role {
                Role::Dimension => {
                    self.dimensions.push(value);
                    AffineExpr::dimension(self.dimensions.len() as u32 - 1)
                }
                Role::Symbol => {
                    self.symbols.push(value);
                    AffineExpr::symbol(self.symbols.len() as u32 - 1)
                }
            })
    }

    /// Returns the results of `value` over this map's inputs. `role_of` gives the role of each
    /// operand from its position and its value.
    fn translate_as(
        &mut self,
        value: &AffineValue,
        role_of: impl Fn(u32, Value) -> Role,
    ) -> Vec<AffineExpr> {
        let inputs: Vec<_> = (0..)
            .zip(&value.operands)
            .map(|(position, &operand)| self.input(operand, role_of(position, operand)))
            .collect();
        let results = value.map.results.iter();
        results
            .map(|&result| substitute_inputs(value.map, result, &inputs))
            .collect()
    }

    /// Returns the results of `value` over this map's inputs. Each operand keeps its role.
    pub(crate) fn translate(&mut self, value: &AffineValue) -> Vec<AffineExpr> {
        self.translate_as(value, |position, _| {
            Role::at(position, value.map.dimensions)
        })
    }

    /// Returns the results of `value` over this map's inputs. Each operand that is a valid symbol
    /// at `user` becomes a symbol, and the others become dimensions.
    pub(crate) fn translate_for(
        &mut self,
        ir: &Ir,
        value: &AffineValue,
        user: Op,
    ) -> Vec<AffineExpr> {
        self.translate_as(value, |_, operand| Role::strongest(ir, operand, user))
    }

    /// Appends the results of `value` to this map's results.
    pub(crate) fn add(&mut self, value: &AffineValue) {
        let results = self.translate(value);
        self.results.extend(results);
    }

    pub(crate) fn finish(self) -> AffineValue {
        let map = AffineMap {
            dimensions: self.dimensions.len() as u32,
            symbols: self.symbols.len() as u32,
            results: &self.results,
        };
        AffineValue {
            map: map.interned(),
            operands: self.dimensions.into_iter().chain(self.symbols).collect(),
        }
    }
}
