//! The linalg ops of a random program, each on a tensor or a memref.

use std::fmt::Display;

use super::{Container, Data, Generator, Storage};

const IDENTITY: &str = "affine_map<(d0, d1) -> (d0, d1)>";

impl Container {
    /// Returns the text that ends an op which updates this container: its result type, if it has one.
    pub(super) fn result(&self) -> String {
        match self.storage {
            Storage::Tensor => format!("-> {}", self.ty),
            Storage::MemRef => String::new(),
        }
    }
}

impl Generator<'_> {
    /// Writes an op that updates `target`, and returns the container as it is afterwards.
    pub(super) fn update_with(&mut self, target: &Container, op: impl Display) -> Container {
        let mut updated = target.clone();
        match target.storage {
            Storage::Tensor => updated.name = self.define(op),
            Storage::MemRef => self.line(op),
        }
        updated
    }

    pub(super) fn fill(&mut self, target: &Container, number: &str) -> Container {
        let Container { name, ty, .. } = target;
        let result = target.result();
        self.update_with(
            target,
            format_args!("linalg.fill ins({number} : i64) outs({name} : {ty}) {result}"),
        )
    }

    /// Writes a `linalg.generic` that combines each element with its column and a number from outside.
    fn generic_update(&mut self, data: &Data, target: &Container) -> Container {
        let Container { name, ty, .. } = target;
        let term = self.operand(&data.scalars.numbers);
        // A division may be undefined, but only if there is an element.
        let op = self.pick(&["addi", "muli", "subi", "xori", "divui"]);
        let [old, index, column, mixed, new] = [(); 5].map(|()| self.fresh_name());
        self.update_with(target, format_args!(
            "linalg.generic {{indexing_maps = [{IDENTITY}], iterator_types = [\"parallel\", \"parallel\"]}} \
             outs({name} : {ty}) {{\n^bb0({old}: i64):\n{index} = linalg.index 1 : index\n\
             {column} = arith.index_cast {index} : index to i64\n{mixed} = arith.{op} {old}, {term} : i64\n\
             {new} = arith.addi {mixed}, {column} : i64\nlinalg.yield {new} : i64\n}} {}",
            target.result()
        ))
    }

    /// Writes an op that changes each element of `target`, which may be empty.
    pub(super) fn linalg_update(&mut self, data: &Data, target: &Container) -> Container {
        let Container {
            name, ty, storage, ..
        } = target;
        let result = target.result();
        match self.below(6) {
            0..3 => self.generic_update(data, target),
            3 if *storage == Storage::Tensor => {
                self.update_with(target, format_args!("arith.muli {name}, {name} : {ty}"))
            }
            3 | 4 => self.update_with(
                target,
                format_args!(
                    "linalg.add ins({name}, {name} : {ty}, {ty}) outs({name} : {ty}) {result}"
                ),
            ),
            _ => {
                let number = self.operand(&data.scalars.numbers);
                self.fill(target, &number)
            }
        }
    }

    /// Writes the sum of the elements of `source`.
    pub(super) fn sum_of_elements(&mut self, source: &Container) -> String {
        let storage = source.storage;
        let (creation, read) = match storage {
            Storage::Tensor => ("tensor.empty", "tensor.extract"),
            Storage::MemRef => ("memref.alloca", "memref.load"),
        };
        let ty = format!("{}<i64>", storage.dialect());
        let name = self.define(format_args!("{creation}() : {ty}"));
        let total = self.fill(
            &Container {
                name,
                ty,
                storage,
                is_tile: true,
            },
            "%x",
        );
        let total = self.update_with(
            &total,
            format_args!(
                "linalg.reduce {{ arith.addi }} ins({} : {}) outs({} : {}) dimensions = [0, 1]",
                source.name, source.ty, total.name, total.ty
            ),
        );
        self.define(format_args!("{read} {}[] : {}", total.name, total.ty))
    }

    /// Writes an op that reads or writes all of a container.
    pub(super) fn whole_container(&mut self, data: &mut Data) {
        let position = self.container(data);
        let target = data.containers[position].clone();
        let other = data.containers[position ^ 1].clone();
        let Container { name, ty, .. } = &target;
        let is_square = ty.contains("8x8") && other.ty == *ty;
        let outs = format!("outs({name} : {ty}) {}", target.result());
        let updated = match self.below(5) {
            0 | 1 => {
                let sum = self.sum_of_elements(&target);
                return data.scalars.numbers.push(sum);
            }
            2 if is_square => self.update_with(
                &target,
                format_args!("linalg.copy ins({} : {ty}) {outs}", other.name),
            ),
            3 if is_square && target.storage == Storage::Tensor => self.update_with(
                &target,
                format_args!(
                    "linalg.matmul ins({0}, {0} : {ty}, {ty}) {outs}",
                    other.name
                ),
            ),
            _ => self.linalg_update(data, &target),
        };
        data.replace(position, updated.name);
    }
}
