//! Affine expressions, maps and sets.

use hashbrown::HashSet;

use super::Printer;
use crate::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint, ExprKind};
use crate::limits::recurse;
use crate::{Value, Values};

/// Whether a binary expression needs parentheses where it stands.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Loose,
    Tight,
}

/// The values that are printed in place of `d0` and `s0`.
struct Applied<'a> {
    map: AffineMap<'a>,
    values: Values<'a>,
    /// Those that are printed as symbols even where they are dimensions.
    promoted: HashSet<Value>,
}

type Operands<'a> = Option<&'a Applied<'a>>;

impl Applied<'_> {
    /// Promotes each symbol that `expr` multiplies or divides by. `is_factor` says that all of `expr` is such a factor.
    fn promote_factors(&mut self, expr: AffineExpr, is_factor: bool) {
        match expr.kind() {
            ExprKind::Binary(op, left, right) => recurse(|| {
                self.promote_factors(left, is_factor);
                self.promote_factors(right, is_factor || op != AffineOp::Add);
            }),
            ExprKind::Symbol(position) if is_factor => {
                if let Some(value) = self.values.get((self.map.dimensions + position) as usize) {
                    self.promoted.insert(value);
                }
            }
            _ => {}
        }
    }
}

impl Printer<'_> {
    /// Prints an expression over `d0` and `s0`.
    pub fn affine_expr(&mut self, expr: AffineExpr) -> &mut Self {
        self.expr(expr, Binding::Loose, None)
    }

    /// Prints the results of `map` over its operands, as in `%i + 1, symbol(%n)`.
    pub fn affine_value(&mut self, map: AffineMap<'_>, operands: Values<'_>) -> &mut Self {
        // A reader gives a value one role, that of its first mention. So one that must be a symbol somewhere is a
        // symbol throughout.
        let mut applied = Applied {
            map,
            values: operands,
            promoted: HashSet::new(),
        };
        if map.dimensions > 0 && map.symbols > 0 {
            map.results
                .iter()
                .for_each(|&result| applied.promote_factors(result, false));
        }
        self.list(map.results, |printer, &result| {
            printer.expr(result, Binding::Loose, Some(&applied))
        })
    }

    /// Prints `(d0)[s0] -> (results)`.
    pub fn affine_map(&mut self, map: AffineMap<'_>) -> &mut Self {
        self.affine_inputs(map.dimensions, map.symbols)
            .text(" -> (")
            .list(map.results.iter().copied(), Self::affine_expr)
            .text(")")
    }

    pub(super) fn affine_set(&mut self, set: AffineSet<'_>) -> &mut Self {
        self.affine_inputs(set.dimensions, set.symbols)
            .text(" : (")
            .list(set.constraints, |printer, constraint| {
                printer.affine_expr(constraint.expr()).text(
                    if matches!(constraint, Constraint::Zero(_)) {
                        " == 0"
                    } else {
                        " >= 0"
                    },
                )
            });
        self.text(")")
    }

    fn affine_inputs(&mut self, dimensions: u32, symbols: u32) -> &mut Self {
        self.text("(")
            .list(0..dimensions, |printer, position| {
                printer.text("d").integer(position)
            })
            .text(")");
        if symbols == 0 {
            self
        } else {
            self.text("[")
                .list(0..symbols, |printer, position| {
                    printer.text("s").integer(position)
                })
                .text("]")
        }
    }

    fn expr(&mut self, expr: AffineExpr, binding: Binding, operands: Operands<'_>) -> &mut Self {
        let operand = operands
            .and_then(|applied| applied.values.get(applied.map.input_position(expr.kind())?));
        let is_promoted =
            |value: Value| operands.is_some_and(|applied| applied.promoted.contains(&value));
        match (expr.kind(), operand) {
            // MLIR reads a sign and a magnitude, and this magnitude does not fit.
            (ExprKind::Constant(i64::MIN), _) => self.text("(").integer(i64::MIN + 1).text(" - 1)"),
            (ExprKind::Constant(value), _) => self.integer(value),
            (ExprKind::Dimension(_), Some(value)) if !is_promoted(value) => self.value(value),
            (ExprKind::Dimension(_) | ExprKind::Symbol(_), Some(value)) => {
                self.text("symbol(").value(value).text(")")
            }
            (ExprKind::Dimension(position), None) => self.text("d").integer(position),
            (ExprKind::Symbol(position), None) => self.text("s").integer(position),
            (ExprKind::Binary(..), _) if binding == Binding::Tight => self
                .text("(")
                .expr(expr, Binding::Loose, operands)
                .text(")"),
            (ExprKind::Binary(AffineOp::Add, left, right), _) => recurse(|| {
                self.expr(left, Binding::Loose, operands)
                    .addend(right, operands)
            }),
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
                self.expr(left, Binding::Tight, operands)
                    .text(spelling)
                    .expr(right, Binding::Tight, operands)
            }),
        }
    }

    /// The right side of a sum, which shows as a difference if it is negative.
    fn addend(&mut self, right: AffineExpr, operands: Operands<'_>) -> &mut Self {
        match (right.with_constant(AffineOp::Mul), right.as_constant()) {
            (Some((negated, -1)), _) => {
                let binding = if negated.as_binary(AffineOp::Add).is_some() {
                    Binding::Tight
                } else {
                    Binding::Loose
                };
                self.text(" - ").expr(negated, binding, operands)
            }
            (Some((scaled, scale @ ..-1)), _) if scale != i64::MIN => self
                .text(" - ")
                .expr(scaled, Binding::Tight, operands)
                .text(" * ")
                .integer(scale.unsigned_abs()),
            (_, Some(constant @ ..0)) if constant != i64::MIN => {
                self.text(" - ").integer(constant.unsigned_abs())
            }
            _ => self.text(" + ").expr(right, Binding::Loose, operands),
        }
    }
}
