//! The five loops. Each carries the variables that its body assigns.

use hir_core::prelude::*;

use super::Compiler;
use super::parse::{Node, Rule, children, error};
use super::statements::Jump;
use super::variables::{Mutability, Slot};
use crate::dialect::{Bool, Condition, Do, For, Foreach, Forever, If, Integer, While, Yield};

/// A loop whose body is being compiled.
pub(super) struct OpenLoop<'s> {
    label: Option<&'s str>,
    carried: Vec<Slot>,
}

impl<'s> Compiler<'_, 's> {
    /// Compiles a loop. `labelled` holds its label, if it has one, and the loop.
    pub(super) fn any_loop(&mut self, labelled: &[Node<'s>]) -> Result<()> {
        let node = &labelled[labelled.len() - 1];
        let label = labelled
            .first()
            .filter(|first| first.as_rule() == Rule::name);
        let parts = children(node);
        let (header, body) = parts.split_at(parts.len() - 1);
        let carried = self.variables.assigned_in(body);
        let op = self.open_loop(node, header, &carried)?;
        let looping: Loop = op
            .interface(&self.builder)
            .expect("this was built as a loop");

        // The shape says where the carried values are, whichever loop this is.
        let stage = looping.shape(&self.builder).last_stage();
        let scope = self.variables.next_slot();
        self.variables
            .set_values(&carried, stage.state(&self.builder));
        if !op.is::<While>(&self.builder) {
            let names = header.iter().filter(|part| part.as_rule() == Rule::name);
            for (name, value) in names.zip(stage.region.arguments(&self.builder)) {
                self.variables.define(name, value, Mutability::SetByLoop);
            }
        }
        self.loops.push(OpenLoop {
            label: label.map(Node::as_str),
            carried: carried.clone(),
        });
        self.inside(stage.region, |this| this.loop_body(&body[0], &carried))?;
        self.loops.pop();
        self.variables.forget_from(scope);

        self.variables
            .set_values(&carried, looping.loop_results(&self.builder));
        if let Some(op) = op.cast::<Do>(&self.builder) {
            self.variables.define(
                &header[0],
                op.final_counter(&self.builder),
                Mutability::Mutable,
            );
        }
        Ok(())
    }

    /// Builds the op of a loop, with an empty body.
    fn open_loop(&mut self, node: &Node<'s>, header: &[Node<'s>], carried: &[Slot]) -> Result<Op> {
        let inits = self.variables.values(carried);
        Ok(match node.as_rule() {
            Rule::for_loop => {
                let [start, bound, step] = self.range(header)?;
                *For::build(&mut self.at(node), start, bound, step, &inits)
            }
            Rule::do_loop => {
                let [start, bound, step] = self.range(header)?;
                *Do::build(&mut self.at(node), start, bound, step, &inits)
            }
            Rule::foreach_loop => {
                let array = self.array(&header[header.len() - 1])?;
                *Foreach::build(&mut self.at(node), array, &inits)
            }
            Rule::while_loop => {
                let types: Vec<_> = inits.iter().map(|init| init.ty(&self.builder)).collect();
                let op = While::build(&mut self.at(node), &inits, &types);
                self.variables.set_values(carried, op.state(&self.builder));
                self.inside(op.before(&self.builder), |this| {
                    let condition = this.typed(&header[0], Bool {})?;
                    Condition::build(
                        &mut this.builder,
                        condition,
                        &this.variables.values(carried),
                    );
                    Ok(())
                })?;
                *op
            }
            _ => *Forever::build(&mut self.at(node), &inits),
        })
    }

    /// Compiles the start, the bound and the step that follow the name of a counter.
    fn range(&mut self, header: &[Node<'s>]) -> Result<[Value; 3]> {
        let start = self.typed(&header[1], Integer {})?;
        let bound = self.typed(&header[2], Integer {})?;
        let step = match header.get(3) {
            Some(step) => self.typed(step, Integer {})?,
            None => self.constant(Integer {}, 1),
        };
        Ok([start, bound, step])
    }

    fn loop_body(&mut self, block: &Node<'s>, carried: &[Slot]) -> Result<()> {
        if let Some(exit) = self.block(block)?
            && exit.jump != (Jump::Continue { depth: 0 })
        {
            // An exit cannot end the body of a loop, so it goes under `if true`.
            let always = self.constant(Bool {}, 1);
            let builder = &mut self.builder;
            let op = If::build(builder, always, &[]);
            let taken = op.then_region(builder).block(builder);
            let other = op.else_region(builder).block(builder);
            exit.build(&mut builder.at(Position::End(taken)));
            Yield::build(&mut builder.at(Position::End(other)), &[]);
        }
        Yield::build(&mut self.builder, &self.variables.values(carried));
        Ok(())
    }

    /// Returns the depth of the loop that a `break` or a `continue` names, and what it passes there.
    pub(super) fn target(
        &self,
        exit: &Node<'s>,
        label: Option<&Node<'s>>,
    ) -> Result<(i64, Vec<Value>)> {
        for (depth, open) in (0..).zip(self.loops.iter().rev()) {
            if label.is_none_or(|label| open.label == Some(label.as_str())) {
                return Ok((depth, self.variables.values(&open.carried)));
            }
        }
        let Some(label) = label else {
            return Err(error(exit, "this is not inside a loop"));
        };
        let known = self.loops.iter().filter_map(|open| open.label);
        let message = format!("no loop around this has the label '{}'", label.as_str());
        Err(error(label, message).suggest(label.as_str(), known))
    }
}
