//! Converts the types of blocks, and of ops that stay what they are.

use std::ops::Range;

use super::{Declined, Replacement, Rewriter, Rewritten};
use crate::diagnostic::counted;
use crate::schema::{Arity, ValueDefinitions};
use crate::traits::Terminator;
use crate::{Block, Op, OperandField, Position, ResultField, Value, Values};

impl Rewriter<'_> {
    /// Replaces each argument of `block` with its parts. The branches to the block are left to the
    /// caller.
    pub fn convert_arguments(&mut self, block: Block) {
        if self.types().keeps(block.arguments(self).types(self)) {
            return;
        }
        let originals = block.arguments(self).to_vec();
        let start = Position::start(self, block);
        for &original in &originals {
            let location = original.location(self);
            let types = self.types().convert(original.ty(self));
            let end = block.arguments(self).len();
            let parts = block.insert_arguments(self, end, &types, location);
            self.replace_argument(original, start, &parts);
        }
        block.retain_arguments(self, |position| position >= originals.len());
    }

    /// Converts in place the operands, results and region arguments of `op`, and the operands of
    /// the terminators that leave its regions. This is the whole pattern for an op that only passes
    /// values on, as a loop or a conditional does.
    ///
    /// # Errors
    ///
    /// Declines if the op is a branch or is not registered, or if a field cannot hold the parts of
    /// its values.
    pub fn retype(&mut self, op: Op) -> Rewritten {
        let blocks = op.regions(self).flat_map(|region| region.blocks(self));
        let exits: Vec<_> = blocks
            .filter_map(|block| block.last_op(self))
            .filter(|last| last.has::<Terminator>(self) || !last.is_registered(self))
            .filter(|terminator| terminator.successors(self).is_empty())
            .collect();
        self.check_fields(op)?;
        for &exit in &exits {
            self.check_fields(exit)?;
        }

        self.before(op).convert_operands(op);
        for region in op.regions(self).to_vec() {
            if let Some(entry) = region.entry(self) {
                self.convert_arguments(entry);
            }
        }
        for exit in exits {
            self.before(exit).convert_operands(exit);
        }
        self.convert_results(op);
        Ok(Replacement::Done)
    }

    /// Checks that each field of `op` can hold the parts of its values.
    fn check_fields(&self, op: Op) -> Result<(), Declined> {
        if self.types().keeps_op(self, op) {
            return Ok(());
        }
        let name = op.name(self);
        if !op.is_registered(self) {
            return Err(format!("nothing is known about '{name}'").into());
        }
        if !op.successors(self).is_empty() {
            return Err(format!("'{name}' is a branch, which converts with its blocks").into());
        }
        let schema = op.schema(self);
        let operands = |index| OperandField::new(schema, index).range(self, op);
        let results = |index| ResultField::new(schema, index).range(self, op);
        self.check_counts(op, &schema.operands, op.operands(self), operands)?;
        self.check_counts(op, &schema.results, op.results(self), results)
    }

    /// Checks the operands or the results of `op`. `range` finds a field among `values`.
    fn check_counts(
        &self,
        op: Op,
        definitions: &ValueDefinitions,
        values: Values<'_>,
        range: impl Fn(u8) -> Range<usize>,
    ) -> Result<(), Declined> {
        for (index, field) in definitions.fields.iter().enumerate() {
            let types = values.clone().slice(range(index as u8)).types(self);
            let count = self.types().convert_all(types).len();
            let fits = match field.arity {
                Arity::One => count == 1,
                Arity::Optional => count <= 1,
                Arity::Variadic => true,
            };
            if !fits {
                let name = op.name(self);
                let count = counted(count, "value");
                return Err(format!("'{}' of '{name}' cannot hold {count}", field.name).into());
            }
        }
        Ok(())
    }

    fn convert_operands(&mut self, op: Op) {
        if self.types().keeps(op.operands(self).types(self)) {
            return;
        }
        let schema = op.schema(self);
        let fields =
            (0..schema.operands.fields.len() as u8).map(|index| OperandField::new(schema, index));
        // Fields may be told apart by their number of values, so all are read before any changes.
        let originals: Vec<_> = fields
            .map(|field| (field, field.values(self, op).to_vec()))
            .collect();
        let mut all: Vec<Value> = Vec::new();
        for (field, values) in originals {
            let parts = self.convert_values(&values);
            if schema.segments.is_some() {
                field.set(self, op, &parts);
            }
            all.extend(parts);
        }
        let count = op.operands(self).len();
        op.splice_operands(self, 0..count, &all);
    }

    fn convert_results(&mut self, op: Op) {
        if self.types().keeps(op.results(self).types(self)) {
            return;
        }
        let originals = op.results(self).to_vec();
        let types = self.result_types(op);
        let added = op.insert_results(self, originals.len(), &types);
        let mut rest = &added[..];
        let after = Position::after(self, op);
        for &original in &originals {
            let count = self.types().convert(original.ty(self)).len();
            let (parts, others) = rest.split_at(count);
            self.at(after).replace_value(original, parts);
            rest = others;
        }
        op.retain_results(self, |position| position >= originals.len());
    }
}
