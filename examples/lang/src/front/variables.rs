//! The variables that are in scope, each with its latest value.

use std::collections::{BTreeSet, HashMap};

use hir_core::{Result, Value};

use super::parse::{Node, Rule, children, error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mutability {
    Mutable,
    /// The variable is the counter or the element of a loop.
    SetByLoop,
}

/// A variable's position among those in scope. It tells apart two variables of one name.
pub(super) type Slot = usize;

struct Variable<'s> {
    name: &'s str,
    value: Value,
    mutability: Mutability,
    /// The variable of the same name that this one hides.
    hidden: Option<Slot>,
}

#[derive(Default)]
pub(super) struct Variables<'s> {
    stack: Vec<Variable<'s>>,
    visible: HashMap<&'s str, Slot>,
}

impl<'s> Variables<'s> {
    pub(super) fn define(&mut self, name: &Node<'s>, value: Value, mutability: Mutability) {
        let name = name.as_str();
        let hidden = self.visible.insert(name, self.stack.len());
        self.stack.push(Variable {
            name,
            value,
            mutability,
            hidden,
        });
    }

    /// Returns the slot that the next variable will get.
    pub(super) fn next_slot(&self) -> Slot {
        self.stack.len()
    }

    /// Ends the scope of the variables from `first` on.
    pub(super) fn forget_from(&mut self, first: Slot) {
        for variable in self.stack.drain(first..).rev() {
            match variable.hidden {
                Some(slot) => self.visible.insert(variable.name, slot),
                None => self.visible.remove(variable.name),
            };
        }
    }

    fn find(&self, name: &Node<'_>) -> Result<Slot> {
        let text = name.as_str();
        self.visible.get(text).copied().ok_or_else(|| {
            let known = self.stack.iter().map(|variable| variable.name);
            error(name, format_args!("there is no variable '{text}'")).suggest(text, known)
        })
    }

    pub(super) fn read(&self, name: &Node<'_>) -> Result<Value> {
        Ok(self.stack[self.find(name)?].value)
    }

    pub(super) fn assign(&mut self, name: &Node<'_>, value: Value) -> Result<()> {
        let slot = self.find(name)?;
        if self.stack[slot].mutability == Mutability::SetByLoop {
            return Err(error(
                name,
                format_args!("only its loop may change '{}'", name.as_str()),
            ));
        }
        self.stack[slot].value = value;
        Ok(())
    }

    /// Returns the variables in scope that the statements under `nodes` may assign.
    pub(super) fn assigned_in(&self, nodes: &[Node<'_>]) -> Vec<Slot> {
        let mut slots = BTreeSet::new();
        let descendants = nodes
            .iter()
            .flat_map(|node| node.clone().into_inner().flatten());
        for node in descendants {
            if node.as_rule() == Rule::assign {
                slots.extend(self.visible.get(children(&node)[0].as_str()));
            }
        }
        slots.into_iter().collect()
    }

    pub(super) fn values(&self, slots: &[Slot]) -> Vec<Value> {
        slots.iter().map(|&slot| self.stack[slot].value).collect()
    }

    pub(super) fn set_values(&mut self, slots: &[Slot], values: impl IntoIterator<Item = Value>) {
        for (&slot, value) in slots.iter().zip(values) {
            self.stack[slot].value = value;
        }
    }
}
