//! Affine expressions, maps and sets.

use super::Printer;
use crate::Values;
use crate::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint, ExprKind};
use crate::limits::recurse;

/// Whether a binary expression needs parentheses where it stands.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Loose,
    Tight,
}

/// The map whose operands are printed in place of `d0` and `s0`.
type Operands<'a> = Option<(AffineMap<'a>, &'a Values<'a>)>;

impl Printer<'_> {
    /// Prints an expression over `d0` and `s0`.
    pub fn affine_expr(&mut self, expr: AffineExpr) -> &mut Self {
        self.expr(expr, Binding::Loose, None)
    }

    /// Prints the results of `map` over its operands, as in `%i + 1, symbol(%n)`.
    pub fn affine_value(&mut self, map: AffineMap<'_>, operands: Values<'_>) -> &mut Self {
        self.list(map.results, |printer, &result| printer.expr(result, Binding::Loose, Some((map, &operands))))
    }

    /// Prints `(d0)[s0] -> (results)`.
    pub fn affine_map(&mut self, map: AffineMap<'_>) -> &mut Self {
        self.affine_inputs(map.dimensions, map.symbols)
            .text(" -> (")
            .list(map.results.iter().copied(), Self::affine_expr)
            .text(")")
    }

    pub(super) fn affine_set(&mut self, set: AffineSet<'_>) -> &mut Self {
        self.affine_inputs(set.dimensions, set.symbols).text(" : (").list(set.constraints, |printer, constraint| {
            printer.affine_expr(constraint.expr()).text(if matches!(constraint, Constraint::Zero(_)) {
                " == 0"
            } else {
                " >= 0"
            })
        });
        self.text(")")
    }

    fn affine_inputs(&mut self, dimensions: u32, symbols: u32) -> &mut Self {
        self.text("(").list(0..dimensions, |printer, position| printer.text("d").integer(position)).text(")");
        if symbols == 0 {
            self
        } else {
            self.text("[").list(0..symbols, |printer, position| printer.text("s").integer(position)).text("]")
        }
    }

    fn expr(&mut self, expr: AffineExpr, binding: Binding, operands: Operands<'_>) -> &mut Self {
        let operand = operands.and_then(|(map, values)| values.get(map.input_position(expr.kind())?));
        match (expr.kind(), operand) {
            (ExprKind::Constant(value), _) => self.integer(value),
            (ExprKind::Dimension(_), Some(value)) => self.value(value),
            (ExprKind::Symbol(_), Some(value)) => self.text("symbol(").value(value).text(")"),
            (ExprKind::Dimension(position), None) => self.text("d").integer(position),
            (ExprKind::Symbol(position), None) => self.text("s").integer(position),
            (ExprKind::Binary(..), _) if binding == Binding::Tight => {
                self.text("(").expr(expr, Binding::Loose, operands).text(")")
            }
            (ExprKind::Binary(AffineOp::Add, left, right), _) => {
                recurse(|| self.expr(left, Binding::Loose, operands).addend(right, operands))
            }
            (ExprKind::Binary(op, left, right), _) => recurse(|| {
                let spelling = match op {
                    AffineOp::Mul if right.as_constant() == Some(-1) => {
                        return self.text("-").expr(left, Binding::Tight, operands);
                    }
                    AffineOp::Mod => " mod ",
                    AffineOp::FloorDiv => " floordiv ",
                    AffineOp::CeilDiv => " ceildiv ",
                    _ => " * ",
                };
                self.expr(left, Binding::Tight, operands).text(spelling).expr(right, Binding::Tight, operands)
            }),
        }
    }

    /// The right side of a sum, which shows as a difference if it is negative.
    fn addend(&mut self, right: AffineExpr, operands: Operands<'_>) -> &mut Self {
        match (right.with_constant(AffineOp::Mul), right.as_constant()) {
            (Some((negated, -1)), _) => {
                let binding = if negated.as_binary(AffineOp::Add).is_some() { Binding::Tight } else { Binding::Loose };
                self.text(" - ").expr(negated, binding, operands)
            }
            (Some((scaled, scale @ ..-1)), _) => {
                self.text(" - ").expr(scaled, Binding::Tight, operands).text(" * ").integer(scale.unsigned_abs())
            }
            (_, Some(constant @ ..0)) => self.text(" - ").integer(constant.unsigned_abs()),
            _ => self.text(" + ").expr(right, Binding::Loose, operands),
        }
    }
}
