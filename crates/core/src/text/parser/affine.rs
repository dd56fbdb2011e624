//! Reads affine maps and sets, over declared identifiers or over values.

use smallvec::smallvec;

use super::small_map::SmallMap;
use super::values::NameKey;
use super::{Kind, Parser, ShortList, ValueName, lossy};
use crate::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint};
use crate::interfaces::AffineValue;
use crate::{Attr, AttrValue, Brackets, Diagnostic, Result, Type};

/// The magnitude of `i64::MIN`, the only one that does not fit an `i64`. MLIR prints it, but cannot
/// read it.
const LEAST_MAGNITUDE: &str = "9223372036854775808";

/// The two kinds of input to an affine expression.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Dimension,
    Symbol,
}

impl Role {
    fn expr(self, position: u32) -> AffineExpr {
        match self {
            Self::Dimension => AffineExpr::dimension(position),
            Self::Symbol => AffineExpr::symbol(position),
        }
    }
}

/// The dimensions and symbols that the identifiers or values in an expression stand for.
#[derive(Default)]
struct Inputs<'s> {
    known: SmallMap<NameKey<'s>, AffineExpr>,
    /// Whether the inputs are values rather than declared identifiers.
    allows_values: bool,
    /// The values that have become dimensions, by position.
    dimension_values: ShortList<ValueName>,
    /// The values that have become symbols, by position.
    symbol_values: ShortList<ValueName>,
    /// The symbols for values that were dimensions already, if a value may have both roles. MLIR
    /// does not allow that.
    second_roles: Option<SmallMap<NameKey<'s>, AffineExpr>>,
}

/// How many identifiers `(d0)[s0]` declares.
struct Declared {
    dimensions: u32,
    symbols: u32,
}

impl<'s> Parser<'s> {
    /// Reads `(d0)[s0] -> (results)`.
    ///
    /// # Errors
    ///
    /// Fails if the map is malformed, or if a result is not affine.
    pub fn affine_map(&mut self) -> Result<Attr> {
        let mut inputs = Inputs::default();
        let Declared {
            dimensions,
            symbols,
        } = self.affine_inputs(&mut inputs)?;
        self.expect("->")?;
        let results = self.short_list(Brackets::Round, |parser| parser.affine_sum(&mut inputs))?;
        Ok(AffineMap {
            dimensions,
            symbols,
            results: &results,
        }
        .to_attr())
    }

    /// Reads `(d0)[s0] : (constraints)`.
    pub(super) fn affine_set(&mut self) -> Result<Attr> {
        let mut inputs = Inputs::default();
        let Declared {
            dimensions,
            symbols,
        } = self.affine_inputs(&mut inputs)?;
        self.expect(":")?;
        let mut constraints =
            self.list(Brackets::Round, |parser| parser.constraint(&mut inputs))?;
        if constraints.is_empty() {
            constraints.push(Constraint::Zero(0.into()));
        }
        Ok(AffineSet {
            dimensions,
            symbols,
            constraints: &constraints,
        }
        .to_attr())
    }

    /// Reads two expressions with `>=`, `<=` or `==` between them.
    fn constraint(&mut self, inputs: &mut Inputs<'s>) -> Result<Constraint> {
        const RELATIONS: [&str; 3] = [">", "<", "="];
        let left = self.affine_sum(inputs)?;
        let relation = RELATIONS[self.one_of(&RELATIONS)?];
        self.expect("=")?;
        let right = self.affine_sum(inputs)?;
        Ok(match relation {
            ">" => Constraint::NonNegative(left - right),
            "<" => Constraint::NonNegative(right - left),
            _ => Constraint::Zero(left - right),
        })
    }

    /// Reads expressions over values, as in `[%i + 1, symbol(%n)]`. Without `brackets`, reads a
    /// single expression.
    ///
    /// # Errors
    ///
    /// Fails if an expression is malformed or not affine, or if a value is not an `index`.
    pub fn affine_value(&mut self, brackets: Option<Brackets>) -> Result<AffineValue> {
        let start = self.previous_end;
        let error = match self.affine_value_over(&mut Inputs::default(), brackets) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };

        // Try again, and let a value be both a dimension and a symbol.
        self.jump(start);
        let with_second_roles = &mut Inputs {
            second_roles: Some(SmallMap::default()),
            ..Inputs::default()
        };
        let value = self.affine_value_over(with_second_roles, brackets)?;
        self.warn(error.help(
            "a value keeps the role of its first mention, so write 'symbol(...)' around that too",
        ));
        Ok(value)
    }

    /// Reads affine expressions over SSA values, and returns them as a map with its operands. Reads
    /// a list if `brackets` are given, and otherwise one expression.
    fn affine_value_over(
        &mut self,
        inputs: &mut Inputs<'s>,
        brackets: Option<Brackets>,
    ) -> Result<AffineValue> {
        inputs.allows_values = true;
        let results = match brackets {
            Some(brackets) => self.short_list(brackets, |parser| parser.affine_sum(inputs))?,
            None => smallvec![self.affine_sum(inputs)?],
        };
        let dimensions = &inputs.dimension_values;
        let symbols = &inputs.symbol_values;
        let map = AffineMap {
            dimensions: dimensions.len() as u32,
            symbols: symbols.len() as u32,
            results: &results,
        };
        let operands = dimensions
            .iter()
            .chain(symbols)
            .map(|&name| self.resolve(name, Type::INDEX))
            .collect::<Result<_>>()?;
        Ok(AffineValue {
            map: map.interned(),
            operands,
        })
    }

    /// Reads `(d0)` or `(d0)[s0]`.
    fn affine_inputs(&mut self, inputs: &mut Inputs<'s>) -> Result<Declared> {
        let dimensions = self.declare(inputs, Brackets::Round, Role::Dimension)?;
        let symbols = if self.is_at("[") {
            self.declare(inputs, Brackets::Square, Role::Symbol)?
        } else {
            0
        };
        Ok(Declared {
            dimensions,
            symbols,
        })
    }

    /// Reads a list of identifiers that have `role`, and returns how many there are.
    fn declare(&mut self, inputs: &mut Inputs<'s>, brackets: Brackets, role: Role) -> Result<u32> {
        let mut count = 0;
        self.list(brackets, |parser| {
            let location = parser.location();
            let name = parser.take(Kind::Word, "an identifier")?;
            if inputs.known.insert((name, 0), role.expr(count)).is_some() {
                let message = format!("redefinition of '{}'", lossy(name));
                return Err(Diagnostic::error(location, message));
            }
            count += 1;
            Ok(())
        })?;
        Ok(count)
    }

    fn affine_sum(&mut self, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        let mut sum = self.affine_product(inputs)?;
        loop {
            if self.eat("+") {
                sum = sum + self.affine_product(inputs)?;
            } else if self.eat("-") {
                sum = self.difference(sum, inputs)?;
            } else {
                return Ok(sum);
            }
            self.reach_depth(sum.depth())?;
        }
    }

    /// Reads the product after a `-`, and subtracts it from `sum`.
    fn difference(&mut self, sum: AffineExpr, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        if self.eat_least_magnitude() {
            return Ok(sum + i64::MIN);
        }
        let first = self.affine_operand(inputs)?;
        let before_star = self.previous_end;
        if self.eat("*") {
            if self.eat_least_magnitude() {
                return Ok(sum + first * i64::MIN);
            }
            self.jump(before_star);
        }
        Ok(sum - self.rest_of_product(first, inputs)?)
    }

    fn negated_operand(&mut self, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        if self.eat_least_magnitude() {
            return Ok(i64::MIN.into());
        }
        self.nested(|parser| parser.affine_operand(inputs))
            .map(|operand| -operand)
    }

    /// Reads the magnitude of `i64::MIN` with a warning, and returns whether it came next.
    fn eat_least_magnitude(&mut self) -> bool {
        let location = self.location();
        let is_there = self.eat(LEAST_MAGNITUDE);
        if is_there {
            let error = Diagnostic::error(location, "this constant is too large for an index");
            self.warn(error.help("write the least index as (-9223372036854775807 - 1)"));
        }
        is_there
    }

    fn affine_product(&mut self, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        let first = self.affine_operand(inputs)?;
        self.rest_of_product(first, inputs)
    }

    /// Reads any `*`, `mod`, `floordiv` and `ceildiv` operations that follow `left`.
    fn rest_of_product(
        &mut self,
        mut left: AffineExpr,
        inputs: &mut Inputs<'s>,
    ) -> Result<AffineExpr> {
        loop {
            let location = self.location();
            let spelling = self.text();
            let op = match spelling {
                b"*" => AffineOp::Mul,
                b"mod" => AffineOp::Mod,
                b"floordiv" => AffineOp::FloorDiv,
                b"ceildiv" => AffineOp::CeilDiv,
                _ => return Ok(left),
            };
            self.advance();
            let right = self.affine_operand(inputs)?;
            if !right.is_symbolic() && (op != AffineOp::Mul || !left.is_symbolic()) {
                let side = if op == AffineOp::Mul {
                    "one side"
                } else {
                    "the right side"
                };
                let message = format!(
                    "this is not affine: {side} of '{}' must be made of constants and symbols",
                    lossy(spelling)
                );
                return Err(Diagnostic::error(location, message));
            }
            left = left.combine(op, right);
            self.reach_depth(left.depth())?;
        }
    }

    fn affine_operand(&mut self, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        let kind = self.token.kind;
        match kind {
            Kind::Integer => self.integer().map(AffineExpr::from),
            Kind::ValueName if inputs.allows_values => self.affine_input(inputs, Role::Dimension),
            Kind::Word if inputs.allows_values && self.eat("symbol") => self
                .enclosed(Brackets::Round, |parser| {
                    parser.affine_input(inputs, Role::Symbol)
                }),
            Kind::Word => self.affine_identifier(inputs),
            _ if self.eat("-") => self.negated_operand(inputs),
            _ if self.is_at("(") => self.nested(|parser| {
                parser.enclosed(Brackets::Round, |parser| parser.affine_sum(inputs))
            }),
            _ => Err(self.expected("an affine expression")),
        }
    }

    /// Reads a declared dimension or symbol.
    fn affine_identifier(&mut self, inputs: &Inputs<'s>) -> Result<AffineExpr> {
        if let Some(expr) = inputs.known.get((self.text(), 0)) {
            self.advance();
            return Ok(expr);
        }
        let name = lossy(self.text());
        let known = inputs.known.keys().map(|(known, _)| lossy(known));
        let error = self.error(format_args!(
            "'{name}' is neither a dimension nor a symbol here"
        ));
        Err(error.suggest(&name, known))
    }

    /// Reads a value, which takes on `role` unless an earlier mention has given it one.
    fn affine_input(&mut self, inputs: &mut Inputs<'s>, role: Role) -> Result<AffineExpr> {
        let name = self.value_name()?;
        let key = self.value_key(name);
        let table = if let Some(second_roles) = &mut inputs.second_roles
            && role == Role::Symbol
            && let Some(first) = inputs.known.get(key)
            && !first.is_symbolic()
        {
            second_roles
        } else {
            &mut inputs.known
        };
        let values = match role {
            Role::Dimension => &mut inputs.dimension_values,
            Role::Symbol => &mut inputs.symbol_values,
        };
        if let Some(expr) = table.get(key) {
            return Ok(expr);
        }
        let expr = role.expr(values.len() as u32);
        values.push(name);
        table.insert(key, expr);
        Ok(expr)
    }
}
