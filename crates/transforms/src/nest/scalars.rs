//! Moves a scalar between a cell and a variable, whichever lets loops be reordered.
//!
//! A reduction in a variable ties its loop to the statements around it, and one in a cell does not. A
//! temporary in a cell ties all iterations together, and one in a variable does not.

use hir_analysis::nest::{
    Action, Instruction, Loop, Node, Occurrence, Operand, Reference, Scope, Variable,
};

use super::editor::Editor;

/// Returns a load of the cell of `store` into `variable`.
fn load_like(store: &Instruction, variable: Variable) -> Instruction {
    let mut load = store.clone();
    if let Action::Store { op, value } = store.action {
        load.action = Action::Load(op);
        load.inputs.remove(value);
    }
    load.outputs = hir_core::smallvec![variable];
    load.references[0].is_write = false;
    load
}

/// Returns a store of `operand` to the cell of `store`.
pub(super) fn store_like(store: &Instruction, operand: Operand) -> Instruction {
    let mut copy = store.clone();
    if let Action::Store { value, .. } = store.action {
        copy.inputs[value] = operand;
    }
    copy
}

/// Returns the inputs of `access` that name its cell.
pub(super) fn address_of(access: &Instruction) -> impl Iterator<Item = &Operand> {
    let is_address =
        |position| !matches!(access.action, Action::Store { value, .. } if value == position);
    let inputs = access.inputs.iter().enumerate();
    inputs
        .filter(move |&(position, _)| is_address(position))
        .map(|(_, input)| input)
}

/// Whether the cell of `access` is named without a variable, and so can be accessed anywhere in the
/// loops around it.
pub(super) fn has_fixed_address(access: &Instruction) -> bool {
    access.cell().is_some()
        && !address_of(access).any(|input| matches!(input, Operand::Variable(_)))
}

/// Makes a load or a store of `cell` use `variable` in its place.
pub(super) fn redirect_to_variable(
    instruction: &mut Instruction,
    cell: &Reference,
    variable: Variable,
) {
    if instruction
        .cell()
        .is_some_and(|own| own.has_same_subscripts(cell))
    {
        *instruction = match instruction.stored() {
            Some(stored) => Instruction::assign(variable, stored.clone()),
            None => Instruction::copy(instruction.outputs[0], Operand::Variable(variable)),
        };
    }
}

impl Editor {
    /// Whether some reference among `nodes` may touch `cell`, in one run of the nodes. Loads and
    /// stores for which `is_exempt` holds do not count.
    fn may_touch(
        &mut self,
        scope: &Scope,
        nodes: &[Node],
        cell: &Reference,
        is_exempt: impl Fn(&Reference) -> bool,
    ) -> bool {
        let mut others = Occurrence::all_in(nodes, &[]);
        others.retain(|other| !is_exempt(other.reference));
        let own = [Occurrence {
            reference: cell,
            loops: Vec::new(),
        }];
        self.tester
            .find_conflict(scope, &own, &others, &[])
            .is_some()
    }

    /// Makes the loop at `position` in the body of `outer` keep each variable that it carries in a
    /// cell, if the next statement stores the result there and nothing else looks at that cell.
    pub(super) fn keep_reductions_in_cells(
        &mut self,
        scope: &Scope,
        outer: &mut Loop,
        position: usize,
    ) {
        let scope = &scope.inside(outer);
        let Some([Node::Statement(_), Node::Loop(inner), Node::Statement(_)]) =
            outer.body.get(position.saturating_sub(1)..position + 2)
        else {
            return;
        };
        let carried = inner.carried_variables();
        let elsewhere = [&outer.body[..position - 1], &outer.body[position + 2..]].concat();
        let around = &mut outer.body[position - 1..position + 2];
        for variable in carried {
            // Another part of a split loop may carry the same variable.
            let mut used_elsewhere =
                Node::instructions(&elsewhere).flat_map(Instruction::variables);
            if used_elsewhere.any(|used| used == variable) {
                continue;
            }
            let Some(store) = final_store(around, variable) else {
                continue;
            };
            let cell = &store.references[0];
            let store_count = Node::instructions(around)
                .flat_map(|instruction| &instruction.references)
                .filter(|other| other.is_write && other.op == cell.op)
                .count();
            if store_count == 1 && !self.is_cell_in_use(scope, around, variable, cell) {
                for node in around.iter_mut() {
                    node.for_each_statement(&mut |statement| {
                        for instruction in &mut statement.instructions {
                            redirect_to_cell(instruction, variable, &store);
                        }
                    });
                }
            }
        }
    }

    /// Whether anything but its final store may touch `cell` while `variable` lives in `around`.
    fn is_cell_in_use(
        &mut self,
        scope: &Scope,
        around: &[Node],
        variable: Variable,
        cell: &Reference,
    ) -> bool {
        let mut lifetime = around.to_vec();
        if let Node::Statement(before) = &mut lifetime[0] {
            let declares = |instruction: &Instruction| instruction.outputs.contains(&variable);
            let start = before.instructions.iter().position(declares).unwrap_or(0);
            before.instructions.drain(..start);
        }
        self.may_touch(scope, &lifetime, cell, |other| {
            other.is_write && other.op == cell.op
        })
    }

    /// Gives each iteration of each loop among `nodes` a variable in the place of a cell that all its
    /// iterations share, and that each writes before it reads it. The cell still gets its last value.
    pub(super) fn privatize_temporaries(&mut self, scope: &Scope, nodes: &mut [Node]) {
        for node in nodes {
            let Node::Loop(looping) = node else { continue };
            let scope = &scope.inside(looping);
            self.privatize_temporaries(scope, &mut looping.body);
            if looping.body.iter().all(|node| node.as_loop().is_none()) {
                continue;
            }
            for position in 0..looping.body.len() {
                let Node::Statement(statement) = &looping.body[position] else {
                    continue;
                };
                let stores: Vec<_> = statement
                    .instructions
                    .iter()
                    .filter(|instruction| {
                        instruction.stored().is_some() && has_fixed_address(instruction)
                    })
                    .cloned()
                    .collect();
                for store in stores {
                    self.privatize(scope, looping, &store);
                }
            }
        }
    }

    /// Privatizes the cell of `store`, which is directly in `looping`, if it is such a temporary.
    fn privatize(&mut self, scope: &Scope, looping: &mut Loop, store: &Instruction) {
        let cell = &store.references[0];
        let is_member = |instruction: &&Instruction| {
            instruction
                .cell()
                .is_some_and(|other| other.has_same_subscripts(cell))
        };
        let members: Vec<_> = Node::instructions(&looping.body)
            .filter(is_member)
            .collect();
        let is_temporary = !cell.has(looping.counter)
            && members
                .first()
                .is_some_and(|first| first.action == store.action)
            && members.iter().any(|member| member.stored().is_none());
        let is_exempt = |other: &Reference| {
            members
                .iter()
                .any(|member| std::ptr::eq(&member.references[0], other))
        };
        if !is_temporary || self.may_touch(scope, &looping.body, cell, is_exempt) {
            return;
        }

        let variable = self.nest.new_variable();
        let mut is_declared = false;
        for node in &mut looping.body {
            node.for_each_statement(&mut |statement| {
                for instruction in &mut statement.instructions {
                    redirect_to_variable(instruction, cell, variable);
                    if !is_declared && instruction.outputs.contains(&variable) {
                        instruction.action = Action::Copy;
                        is_declared = true;
                    }
                }
            });
        }
        let last = self.nest.new_variable();
        let write_back = vec![
            Instruction::copy(last, Operand::Variable(variable)),
            store_like(store, Operand::Variable(last)),
        ];
        looping.body.push(self.nest.new_statement(write_back));
    }
}

/// Returns the store by which the last of `around` puts `variable` in a cell, if the first of them
/// declares the variable.
fn final_store(around: &[Node], variable: Variable) -> Option<Instruction> {
    let [Node::Statement(before), _, Node::Statement(after)] = around else {
        return None;
    };
    let declares = |instruction: &Instruction| {
        instruction.action == Action::Copy && instruction.outputs[0] == variable
    };
    let result = after.instructions.iter().find(|instruction| {
        instruction.action == Action::Copy && instruction.inputs[0] == Operand::Variable(variable)
    })?;
    let store = after.instructions.iter().find(|instruction| {
        instruction.stored() == Some(&Operand::Variable(result.outputs[0]))
            && has_fixed_address(instruction)
    })?;
    before
        .instructions
        .iter()
        .any(declares)
        .then(|| store.clone())
}

/// Makes a move to or from `variable` use the cell of `store` in its place.
fn redirect_to_cell(instruction: &mut Instruction, variable: Variable, store: &Instruction) {
    if instruction.outputs.contains(&variable) {
        *instruction = store_like(store, instruction.inputs[0].clone());
    } else if instruction.read_variables().any(|read| read == variable) {
        *instruction = load_like(store, instruction.outputs[0]);
    }
}
