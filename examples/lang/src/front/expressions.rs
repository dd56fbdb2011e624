//! Expressions, with their types checked.

use hir_core::attr::SymbolRef;
use hir_core::diagnostic::counted;
use hir_core::limits::recurse;
use hir_core::prelude::*;
use hir_func::CallOp;

use super::parse::{Node, Rule, children, error};
use super::{Compiler, scalar_type, spelling};
use crate::dialect::{
    self, Array, Bool, Compare, Felt, FeltAdd, FeltMul, FromFelt, Integer, Length, Load, New,
    ToFelt,
};

/// The functions that every program has.
pub(super) const BUILT_IN: [&str; 5] = ["len", "min", "max", "felt", "int"];

/// The binary operators, from those that bind least to those that bind most.
const PRECEDENCE: [&[&str]; 6] = [
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
];

impl<'s> Compiler<'_, 's> {
    /// Compiles an expression that must have the type `wanted`.
    pub(super) fn typed(&mut self, node: &Node<'s>, wanted: impl Into<Type>) -> Result<Value> {
        let value = self.expression(node)?;
        let wanted = wanted.into();
        let found = value.ty(&self.builder);
        if found != wanted {
            return Err(error(
                node,
                format_args!("expected {}, found {}", spelling(wanted), spelling(found)),
            ));
        }
        Ok(value)
    }

    /// Compiles an expression that must be an array.
    pub(super) fn array(&mut self, node: &Node<'s>) -> Result<Value> {
        let value = self.expression(node)?;
        let found = value.ty(&self.builder);
        if !Array::allows(found) {
            return Err(error(
                node,
                format_args!("expected an array, found {}", spelling(found)),
            ));
        }
        Ok(value)
    }

    /// Returns the array and the index of `array[index]`.
    pub(super) fn element(&mut self, node: &Node<'s>) -> Result<(Value, Value)> {
        let parts = children(node);
        Ok((self.array(&parts[0])?, self.typed(&parts[1], Integer {})?))
    }

    pub(super) fn constant(&mut self, ty: impl Into<Type>, number: i64) -> Value {
        dialect::constant(&mut self.builder, Attr::integer(ty.into(), number))
    }

    pub(super) fn expression(&mut self, node: &Node<'s>) -> Result<Value> {
        let parts = children(node);
        self.at(node);
        Ok(match node.as_rule() {
            Rule::name => self.variables.read(node)?,
            Rule::truth => self.constant(Bool {}, (node.as_str() == "true").into()),
            Rule::number => match node.as_str().parse::<i32>() {
                Ok(number) => self.constant(Integer {}, number.into()),
                Err(_) => return Err(error(node, "this number does not fit an int")),
            },
            Rule::negation => {
                let zero = self.constant(Integer {}, 0);
                let operand = self.typed(&parts[0], Integer {})?;
                dialect::binary(&mut self.at(node), IntOp::Sub, zero, operand)
            }
            Rule::not => {
                let truth = self.constant(Bool {}, 1);
                let operand = self.typed(&parts[0], Bool {})?;
                dialect::binary(&mut self.at(node), IntOp::Xor, operand, truth)
            }
            Rule::element => {
                let (array, index) = self.element(node)?;
                Load::build(&mut self.at(node), array, index).output(&self.builder)
            }
            Rule::new_array => {
                let element = scalar_type(&parts[0]);
                let length = self.typed(&parts[1], Integer {})?;
                New::build(&mut self.at(node), length, Array { element }.into())
                    .array(&self.builder)
            }
            Rule::call => self
                .call(node)?
                .ok_or_else(|| error(node, "this function returns nothing"))?,
            _ => recurse(|| self.chain(&parts, 0))?,
        })
    }

    /// Compiles operands with operators between them, none of which binds less than `level`.
    fn chain(&mut self, parts: &[Node<'s>], level: usize) -> Result<Value> {
        if let [operand] = parts {
            return self.expression(operand);
        }
        let binds_least = |part: &Node<'_>| {
            part.as_rule() == Rule::operator && PRECEDENCE[level].contains(&part.as_str())
        };
        let mut groups = parts.split(binds_least);
        let mut lhs = self.chain(groups.next().unwrap_or_default(), level + 1)?;
        for (operator, group) in parts.iter().filter(|part| binds_least(part)).zip(groups) {
            let rhs = self.chain(group, level + 1)?;
            let types = [lhs, rhs].map(|operand| operand.ty(&self.builder));
            let symbol = operator.as_str();
            let Some(applied) = apply(&mut self.at(operator), symbol, lhs, rhs) else {
                let [left, right] = types.map(spelling);
                let message = format!("there is no '{symbol}' for {left} and {right}");
                return Err(error(operator, message));
            };
            lhs = applied;
        }
        Ok(lhs)
    }

    /// Compiles a call, and returns its result if it has one.
    pub(super) fn call(&mut self, node: &Node<'s>) -> Result<Option<Value>> {
        let parts = children(node);
        let name = parts[0].as_str();
        if BUILT_IN.contains(&name) {
            return self.built_in(node, name, &parts[1..]).map(Some);
        }
        let Some(signature) = self.signatures.get(name) else {
            let mut known: Vec<_> = self.signatures.keys().chain(&BUILT_IN).collect();
            known.sort();
            return Err(
                error(node, format_args!("there is no function '{name}'")).suggest(name, known)
            );
        };
        check_count(node, &parts[1..], signature.parameters.len())?;
        let mut arguments = Vec::new();
        for (argument, &ty) in parts[1..].iter().zip(&signature.parameters) {
            arguments.push(self.typed(argument, ty)?);
        }
        let call = CallOp::build(
            &mut self.at(node),
            SymbolRef(name.into()),
            &arguments,
            signature.result.as_slice(),
        );
        Ok(call.outputs(&self.builder).get(0))
    }

    fn built_in(&mut self, node: &Node<'s>, name: &str, arguments: &[Node<'s>]) -> Result<Value> {
        let wanted = if matches!(name, "min" | "max") { 2 } else { 1 };
        check_count(node, arguments, wanted)?;
        let first = match name {
            "len" => self.array(&arguments[0])?,
            "int" => self.typed(&arguments[0], Felt {})?,
            _ => self.typed(&arguments[0], Integer {})?,
        };
        Ok(match name {
            "len" => Length::build(&mut self.at(node), first).output(&self.builder),
            "int" => FromFelt::build(&mut self.at(node), first).output(&self.builder),
            "felt" => ToFelt::build(&mut self.at(node), first).output(&self.builder),
            _ => {
                let second = self.typed(&arguments[1], Integer {})?;
                let extreme = if name == "min" {
                    IntOp::Min
                } else {
                    IntOp::Max
                };
                dialect::binary(&mut self.at(node), extreme(Sign::Signed), first, second)
            }
        })
    }
}

fn check_count(call: &Node<'_>, arguments: &[Node<'_>], wanted: usize) -> Result<()> {
    if arguments.len() != wanted {
        let wanted = counted(wanted, "argument");
        return Err(error(
            call,
            format_args!("this function takes {wanted}, not {}", arguments.len()),
        ));
    }
    Ok(())
}

/// Builds `lhs operator rhs`, unless the operator does not take those types.
fn apply(builder: &mut Builder<'_>, operator: &str, lhs: Value, rhs: Value) -> Option<Value> {
    let ty = lhs.ty(builder);
    if ty != rhs.ty(builder) || Array::allows(ty) {
        return None;
    }
    if Felt::allows(ty) {
        return match operator {
            "+" => Some(FeltAdd::build(builder, lhs, rhs).output(builder)),
            "*" => Some(FeltMul::build(builder, lhs, rhs).output(builder)),
            _ => None,
        };
    }
    let compare = |builder: &mut Builder<'_>, predicate| {
        Some(Compare::build(builder, predicate, lhs, rhs).output(builder))
    };
    let operation = match operator {
        "&" => IntOp::And,
        "|" => IntOp::Or,
        "^" => IntOp::Xor,
        "==" => return compare(builder, Predicate::Eq),
        "!=" => return compare(builder, Predicate::Ne),
        _ if ty.is_boolean() => return None,
        "<" => return compare(builder, Predicate::Slt),
        "<=" => return compare(builder, Predicate::Sle),
        ">" => return compare(builder, Predicate::Sgt),
        ">=" => return compare(builder, Predicate::Sge),
        "+" => IntOp::Add,
        "-" => IntOp::Sub,
        "*" => IntOp::Mul,
        "/" => IntOp::Div(Sign::Signed),
        _ => IntOp::Rem(Sign::Signed),
    };
    Some(dialect::binary(builder, operation, lhs, rhs))
}
