//! Affine maps and sets, over declared identifiers or over values.

use hashbrown::HashMap;

use super::{Kind, Parser, ValueName, lossy};
use crate::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint};
use crate::interfaces::AffineValue;
use crate::{Attr, AttrValue, Brackets, Diagnostic, Result, Type};

/// The least constant is the only one whose magnitude does not fit. MLIR prints it, and cannot read it.
const LEAST_MAGNITUDE: &str = "9223372036854775808";

/// What the identifiers or values in an expression stand for.
#[derive(Default)]
struct Inputs<'s> {
    known: HashMap<(&'s [u8], u32), AffineExpr>,
    /// The values that have become dimensions and symbols, where values are allowed.
    values: Option<[Vec<ValueName>; 2]>,
    /// The symbols among those that were dimensions already, if they are kept apart. MLIR does not do that.
    second_roles: Option<HashMap<(&'s [u8], u32), AffineExpr>>,
}

impl<'s> Parser<'s> {
    /// Reads `(d0)[s0] -> (results)`.
    pub fn affine_map(&mut self) -> Result<Attr> {
        let (mut inputs, dimensions, symbols) = self.affine_inputs()?;
        self.expect("->")?;
        let results = self.list(Brackets::Round, |parser| parser.affine_sum(&mut inputs))?;
        Ok(AffineMap {
            dimensions,
            symbols,
            results: &results,
        }
        .to_attr())
    }

    pub(super) fn affine_set(&mut self) -> Result<Attr> {
        let (mut inputs, dimensions, symbols) = self.affine_inputs()?;
        self.expect(":")?;
        let mut constraints = self.list(Brackets::Round, |parser| {
            let left = parser.affine_sum(&mut inputs)?;
            let relation = parser.one_of(&[">", "<", "="])?;
            parser.expect("=")?;
            let right = parser.affine_sum(&mut inputs)?;
            Ok(match relation {
                0 => Constraint::NonNegative(left - right),
                1 => Constraint::NonNegative(right - left),
                _ => Constraint::Zero(left - right),
            })
        })?;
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

    /// Reads expressions over values, as in `[%i + 1, symbol(%n)]`. With no brackets it reads one.
    pub fn affine_value(&mut self, brackets: Option<Brackets>) -> Result<AffineValue> {
        let start = self.previous_end;
        let error = match self.affine_value_over(Inputs::default(), brackets) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        self.jump(start);
        let apart = Inputs {
            second_roles: Some(HashMap::new()),
            ..Inputs::default()
        };
        let value = self.affine_value_over(apart, brackets)?;
        self.warn(error.help(
            "a value keeps the role of its first mention, so write 'symbol(...)' around that too",
        ));
        Ok(value)
    }

    fn affine_value_over(
        &mut self,
        mut inputs: Inputs<'s>,
        brackets: Option<Brackets>,
    ) -> Result<AffineValue> {
        inputs.values = Some(Default::default());
        let results = match brackets {
            Some(brackets) => self.list(brackets, |parser| parser.affine_sum(&mut inputs))?,
            None => vec![self.affine_sum(&mut inputs)?],
        };
        let [dimensions, symbols] = inputs.values.unwrap_or_default();
        let map = AffineMap {
            dimensions: dimensions.len() as u32,
            symbols: symbols.len() as u32,
            results: &results,
        };
        let operands = dimensions
            .iter()
            .chain(&symbols)
            .map(|&name| self.resolve(name, Type::INDEX))
            .collect::<Result<_>>()?;
        Ok(AffineValue {
            map: map.interned(),
            operands,
        })
    }

    fn affine_inputs(&mut self) -> Result<(Inputs<'s>, u32, u32)> {
        let mut inputs = Inputs::default();
        let dimensions = self.declare(&mut inputs, Brackets::Round, AffineExpr::dimension)?;
        let symbols = if self.is_at("[") {
            self.declare(&mut inputs, Brackets::Square, AffineExpr::symbol)?
        } else {
            0
        };
        Ok((inputs, dimensions, symbols))
    }

    fn declare(
        &mut self,
        inputs: &mut Inputs<'s>,
        brackets: Brackets,
        make: fn(u32) -> AffineExpr,
    ) -> Result<u32> {
        let mut count = 0;
        self.list(brackets, |parser| {
            let location = parser.location();
            let name = parser.take(Kind::Word, "an identifier")?;
            count += 1;
            match inputs.known.insert((name, 0), make(count - 1)) {
                Some(_) => Err(Diagnostic::error(
                    location,
                    format_args!("redefinition of '{}'", lossy(name)),
                )),
                None => Ok(()),
            }
        })?;
        Ok(count)
    }

    fn affine_sum(&mut self, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        let mut sum = self.affine_product(inputs)?;
        loop {
            sum = match () {
                () if self.eat("+") => sum + self.affine_product(inputs)?,
                () if self.eat("-") => self.difference(sum, inputs)?,
                () => return Ok(sum),
            };
            self.reach_depth(sum.depth())?;
        }
    }

    /// Reads what is subtracted from `sum`.
    fn difference(&mut self, sum: AffineExpr, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        if self.eat_least_magnitude() {
            return Ok(sum + i64::MIN);
        }
        let first = self.affine_operand(inputs)?;
        let times = self.previous_end;
        if self.eat("*") {
            if self.eat_least_magnitude() {
                return Ok(sum + first * i64::MIN);
            }
            self.jump(times);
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

    /// Reads the magnitude of the least constant, if it comes next.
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
            Kind::ValueName if inputs.values.is_some() => self.affine_input(inputs, 0),
            Kind::Word if inputs.values.is_some() && self.eat("symbol") => {
                self.enclosed(Brackets::Round, |parser| parser.affine_input(inputs, 1))
            }
            Kind::Word => inputs
                .known
                .get(&(self.text(), 0))
                .copied()
                .inspect(|_| self.advance())
                .ok_or_else(|| {
                    let error = self.error(format_args!(
                        "'{}' is neither a dimension nor a symbol here",
                        lossy(self.text())
                    ));
                    error.suggest(
                        &lossy(self.text()),
                        inputs.known.keys().map(|(name, _)| lossy(name)),
                    )
                }),
            _ if self.eat("-") => self.negated_operand(inputs),
            _ if self.is_at("(") => self.nested(|parser| {
                parser.enclosed(Brackets::Round, |parser| parser.affine_sum(inputs))
            }),
            _ => Err(self.expected("an affine expression")),
        }
    }

    /// Reads a value, which becomes a dimension for `kind` 0 and a symbol for 1, unless it is one already.
    fn affine_input(&mut self, inputs: &mut Inputs<'s>, kind: usize) -> Result<AffineExpr> {
        let name = self.value_name()?;
        let values = &mut inputs.values.get_or_insert_default()[kind];
        let key = self.value_key(name);
        let known = match &mut inputs.second_roles {
            Some(apart)
                if kind == 1
                    && inputs
                        .known
                        .get(&key)
                        .is_some_and(|first| !first.is_symbolic()) =>
            {
                apart
            }
            _ => &mut inputs.known,
        };
        Ok(*known.entry(key).or_insert_with(|| {
            values.push(name);
            [AffineExpr::dimension, AffineExpr::symbol][kind](values.len() as u32 - 1)
        }))
    }
}
