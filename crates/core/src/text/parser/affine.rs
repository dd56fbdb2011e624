//! Affine maps and sets, over declared identifiers or over values.

use hashbrown::HashMap;

use super::{Kind, Parser, ValueName, lossy};
use crate::affine::{AffineExpr, AffineMap, AffineOp, AffineSet, Constraint};
use crate::interfaces::AffineValue;
use crate::{Attr, AttrValue, Brackets, Diagnostic, Result, Type};

/// What the identifiers or values in an expression stand for.
#[derive(Default)]
struct Inputs<'s> {
    known: HashMap<(&'s [u8], u32), AffineExpr>,
    /// The values that have become dimensions and symbols, where values are allowed.
    values: Option<[Vec<ValueName>; 2]>,
}

impl<'s> Parser<'s> {
    /// Reads `(d0)[s0] -> (results)`.
    pub fn affine_map(&mut self) -> Result<Attr> {
        let (mut inputs, dimensions, symbols) = self.affine_inputs()?;
        self.expect("->")?;
        let results = self.list(Brackets::Round, |parser| parser.affine_sum(&mut inputs))?;
        Ok(AffineMap { dimensions, symbols, results: &results }.to_attr())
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
        Ok(AffineSet { dimensions, symbols, constraints: &constraints }.to_attr())
    }

    /// Reads expressions over values, as in `[%i + 1, symbol(%n)]`. With no brackets it reads one.
    pub fn affine_value(&mut self, brackets: Option<Brackets>) -> Result<AffineValue> {
        let mut inputs = Inputs { values: Some(Default::default()), ..Inputs::default() };
        let results = match brackets {
            Some(brackets) => self.list(brackets, |parser| parser.affine_sum(&mut inputs))?,
            None => vec![self.affine_sum(&mut inputs)?],
        };
        let [dimensions, symbols] = inputs.values.unwrap_or_default();
        let map = AffineMap { dimensions: dimensions.len() as u32, symbols: symbols.len() as u32, results: &results };
        let operands =
            dimensions.iter().chain(&symbols).map(|&name| self.resolve(name, Type::INDEX)).collect::<Result<_>>()?;
        Ok(AffineValue { map: map.interned(), operands })
    }

    fn affine_inputs(&mut self) -> Result<(Inputs<'s>, u32, u32)> {
        let mut inputs = Inputs::default();
        let dimensions = self.declare(&mut inputs, Brackets::Round, AffineExpr::dimension)?;
        let symbols =
            if self.is_at("[") { self.declare(&mut inputs, Brackets::Square, AffineExpr::symbol)? } else { 0 };
        Ok((inputs, dimensions, symbols))
    }

    fn declare(&mut self, inputs: &mut Inputs<'s>, brackets: Brackets, make: fn(u32) -> AffineExpr) -> Result<u32> {
        let mut count = 0;
        self.list(brackets, |parser| {
            let (location, name) = (parser.location(), parser.take(Kind::Word, "an identifier")?);
            count += 1;
            match inputs.known.insert((name, 0), make(count - 1)) {
                Some(_) => Err(Diagnostic::error(location, format_args!("redefinition of '{}'", lossy(name)))),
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
                () if self.eat("-") => sum - self.affine_product(inputs)?,
                () => return Ok(sum),
            };
            self.reach_depth(sum.depth())?;
        }
    }

    fn affine_product(&mut self, inputs: &mut Inputs<'s>) -> Result<AffineExpr> {
        let mut left = self.affine_operand(inputs)?;
        loop {
            let (location, spelling) = (self.location(), self.text());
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
                let side = if op == AffineOp::Mul { "one side" } else { "the right side" };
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
            Kind::Word => inputs.known.get(&(self.text(), 0)).copied().inspect(|_| self.advance()).ok_or_else(|| {
                let error =
                    self.error(format_args!("'{}' is neither a dimension nor a symbol here", lossy(self.text())));
                error.suggest(&lossy(self.text()), inputs.known.keys().map(|(name, _)| lossy(name)))
            }),
            // The least constant is the only one whose magnitude does not fit.
            _ if self.source[self.token.start..].starts_with(b"-9223372036854775808") => {
                self.integer().map(AffineExpr::from)
            }
            _ if self.eat("-") => self.nested(|parser| parser.affine_operand(inputs)).map(|operand| -operand),
            _ if self.is_at("(") => {
                self.nested(|parser| parser.enclosed(Brackets::Round, |parser| parser.affine_sum(inputs)))
            }
            _ => Err(self.expected("an affine expression")),
        }
    }

    /// Reads a value, which becomes a dimension for `kind` 0 and a symbol for 1, unless it is one already.
    fn affine_input(&mut self, inputs: &mut Inputs<'s>, kind: usize) -> Result<AffineExpr> {
        let name = self.value_name()?;
        let values = &mut inputs.values.get_or_insert_default()[kind];
        Ok(*inputs.known.entry(self.value_key(name)).or_insert_with(|| {
            values.push(name);
            [AffineExpr::dimension, AffineExpr::symbol][kind](values.len() as u32 - 1)
        }))
    }
}
