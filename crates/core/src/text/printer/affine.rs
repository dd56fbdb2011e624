//! Prints affine expressions, maps and sets.

use super::Printer;
use crate::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint, ExprKind};
use crate::limits::recurse;
use crate::{HandleSet, Value, Values};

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
    /// The values that are printed as symbols even where they are dimensions.
    promoted: HandleSet<Value>,
}

/// The values to print an expression over, or `None` to print `d0` and `s0`.
type Operands<'a> = Option<&'a Applied<'a>>;

impl Applied<'_> {
    /// Promotes each symbol that `expr` multiplies or divides by.
    fn promote_factors(&mut self, expr: AffineExpr) {
        let ExprKind::Binary(op, left, right) = expr.kind() else {
            return;
        };
        recurse(|| {
            self.promote_factors(left);
            if op == AffineOp::Add {
                self.promote_factors(right);
            } else {
                self.promote_symbols(right);
            }
        });
    }

    /// Promotes every symbol in `expr`.
    fn promote_symbols(&mut self, expr: AffineExpr) {
        match expr.kind() {
            ExprKind::Binary(_, left, right) => recurse(|| {
                self.promote_symbols(left);
                self.promote_symbols(right);
            }),
            ExprKind::Symbol(position) => {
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
        if self.aliases.is_collecting() {
            return self;
        }
        // The parser gives a value one role, that of its first mention. So a value that must be a
        // symbol anywhere is printed as a symbol throughout.
        let mut applied = Applied {
            map,
            values: operands,
            promoted: HandleSet::default(),
        };
        if map.dimensions > 0 && map.symbols > 0 {
            for &result in map.results {
                applied.promote_factors(result);
            }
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

    /// Prints the inputs and the constraints of an integer set.
    pub(super) fn affine_set(&mut self, set: AffineSet<'_>) -> &mut Self {
        self.affine_inputs(set.dimensions, set.symbols)
            .text(" : (")
            .list(set.constraints, |printer, constraint| {
                let relation = match constraint {
                    Constraint::Zero(_) => " == 0",
                    Constraint::NonNegative(_) => " >= 0",
                };
                printer.affine_expr(constraint.expr()).text(relation)
            });
        self.text(")")
    }

    /// Prints the inputs of a map or a set, such as `(d0, d1)[s0]`.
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

    /// Prints `expr`, in parentheses if `binding` needs them. With `operands`, SSA values are
    /// printed in place of `d0` and `s0`.
    fn expr(&mut self, expr: AffineExpr, binding: Binding, operands: Operands<'_>) -> &mut Self {
        let operand = operands
            .and_then(|applied| applied.values.get(applied.map.input_position(expr.kind())?));
        let is_promoted =
            |value: Value| operands.is_some_and(|applied| applied.promoted.contains(&value));
        match (expr.kind(), operand) {
            // MLIR reads a sign and a magnitude, and the magnitude of `i64::MIN` does not fit.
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
            (ExprKind::Binary(op, left, right), _) => {
                recurse(|| self.product(op, left, right, operands))
            }
        }
    }

    /// Prints a multiplication, a division or a remainder. A product with -1 is shown as a
    /// negation.
    fn product(
        &mut self,
        op: AffineOp,
        left: AffineExpr,
        right: AffineExpr,
        operands: Operands<'_>,
    ) -> &mut Self {
        if op == AffineOp::Mul && right.as_constant() == Some(-1) {
            return self.text("-").expr(left, Binding::Tight, operands);
        }
        let spelling = match op {
            AffineOp::Mod => " mod ",
            AffineOp::FloorDiv => " floordiv ",
            AffineOp::CeilDiv => " ceildiv ",
            _ => " * ",
        };
        self.expr(left, Binding::Tight, operands)
            .text(spelling)
            .expr(right, Binding::Tight, operands)
    }

    /// Prints the operator and the right side of a sum. A negative right side is shown as a
    /// subtraction.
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
