//! Blocks, assignments, conditionals and exits.

use hir_core::Location;
use hir_core::limits::recurse;
use hir_core::prelude::*;

use super::parse::{MAX_NESTING, Node, Rule, children, error, location, too_deep};
use super::variables::{Mutability, Slot};
use super::{Compiler, spelling};
use crate::dialect::{Bool, Break, Continue, If, Return, Store, Yield};

/// The exit with which a block ends. Which op it becomes depends on whose block that is.
pub(super) struct PendingExit {
    pub(super) jump: Jump,
    pub(super) values: Vec<Value>,
    location: Location,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    Break { depth: i64 },
    Continue { depth: i64 },
    Return,
}

impl PendingExit {
    pub(super) fn build(&self, builder: &mut Builder<'_>) {
        builder.set_location(self.location);
        match self.jump {
            Jump::Break { depth } => _ = Break::build(builder, depth, &self.values),
            Jump::Continue { depth } => _ = Continue::build(builder, depth, &self.values),
            Jump::Return => _ = Return::build(builder, &self.values),
        }
    }
}

impl<'s> Compiler<'_, 's> {
    /// Compiles the statements of a block, but for the exit that may end it.
    pub(super) fn block(&mut self, block: &Node<'s>) -> Result<Option<PendingExit>> {
        let scope = self.variables.next_slot();
        let mut exit = None;
        for statement in children(block) {
            if exit.is_some() {
                return Err(error(&statement, "this can never run"));
            }
            exit = self.statement(&statement)?;
        }
        self.variables.forget_from(scope);
        Ok(exit)
    }

    /// Runs `fill` with the builder at the end of `region`.
    pub(super) fn inside(
        &mut self,
        region: Region,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(too_deep(self.builder.location()));
        }
        let outside = self.builder.position();
        let block = region.block(&self.builder);
        self.builder.set_position(Position::End(block));
        self.depth += 1;
        recurse(|| fill(self))?;
        self.depth -= 1;
        self.builder.set_position(outside);
        Ok(())
    }

    /// Returns the builder, set to give new ops the location of `node`.
    pub(super) fn at(&mut self, node: &Node<'_>) -> Builder<'_> {
        self.builder.set_location(location(node));
        self.builder.at(self.builder.position())
    }

    fn statement(&mut self, node: &Node<'s>) -> Result<Option<PendingExit>> {
        let parts = children(node);
        match node.as_rule() {
            Rule::define => {
                let value = self.expression(&parts[1])?;
                self.variables.define(&parts[0], value, Mutability::Mutable);
            }
            Rule::assign => {
                let ty = self.variables.read(&parts[0])?.ty(&self.builder);
                let value = self.typed(&parts[1], ty)?;
                self.variables.assign(&parts[0], value)?;
            }
            Rule::store => {
                let (array, index) = self.element(&parts[0])?;
                let value = self.typed(&parts[1], array.ty(&self.builder).element())?;
                Store::build(&mut self.at(node), value, array, index);
            }
            Rule::call => _ = self.call(node)?,
            Rule::conditional => self.conditional(&parts)?,
            Rule::labelled => self.any_loop(&parts)?,
            _ => return self.exit(node, parts.first()).map(Some),
        }
        Ok(None)
    }

    /// Compiles a condition, its block, and whatever follows `else`.
    fn conditional(&mut self, parts: &[Node<'s>]) -> Result<()> {
        let condition = self.typed(&parts[0], Bool {})?;
        let changed = self.variables.assigned_in(parts);
        let before = self.variables.values(&changed);
        let types: Vec<_> = before.iter().map(|value| value.ty(&self.builder)).collect();
        let op = If::build(&mut self.at(&parts[0]), condition, &types);

        self.inside(op.then_region(&self.builder), |this| {
            this.branch(&parts[1..2], &changed)
        })?;
        self.variables.set_values(&changed, before);
        self.inside(op.else_region(&self.builder), |this| {
            this.branch(&parts[2..], &changed)
        })?;
        self.variables
            .set_values(&changed, op.outputs(&self.builder));
        Ok(())
    }

    /// Compiles one side of a conditional: nothing, a block, or an `else if`.
    fn branch(&mut self, parts: &[Node<'s>], changed: &[Slot]) -> Result<()> {
        match parts {
            [] => {}
            [block] => {
                if let Some(exit) = self.block(block)? {
                    exit.build(&mut self.builder);
                    return Ok(());
                }
            }
            _ => self.conditional(parts)?,
        }
        Yield::build(&mut self.builder, &self.variables.values(changed));
        Ok(())
    }

    fn exit(&mut self, node: &Node<'s>, operand: Option<&Node<'s>>) -> Result<PendingExit> {
        let (jump, values) = if node.as_rule() == Rule::return_exit {
            (Jump::Return, self.returned(node, operand)?)
        } else {
            let (depth, values) = self.target(node, operand)?;
            match node.as_rule() {
                Rule::break_exit => (Jump::Break { depth }, values),
                _ => (Jump::Continue { depth }, values),
            }
        };
        Ok(PendingExit {
            jump,
            values,
            location: location(node),
        })
    }

    fn returned(&mut self, node: &Node<'s>, operand: Option<&Node<'s>>) -> Result<Vec<Value>> {
        match (operand, self.result) {
            (Some(operand), Some(ty)) => Ok(vec![self.typed(operand, ty)?]),
            (None, None) => Ok(Vec::new()),
            (Some(operand), None) => Err(error(operand, "this function returns nothing")),
            (None, Some(ty)) => Err(error(
                node,
                format_args!("this function returns {}", spelling(ty)),
            )),
        }
    }
}
