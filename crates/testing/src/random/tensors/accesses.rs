//! The reads and writes of subsets in a random program.

use super::subsets::{Form, Layout, Mask, Slice, Subset, Transfer};
use super::{Container, Data, Generator, Storage};

/// The content of a subset.
enum Piece {
    Number(String),
    Vector {
        name: String,
        shape: &'static str,
    },
    /// A slice of a tensor, or a view of a memref.
    Slice(Container),
}

impl Piece {
    fn name(&self) -> &str {
        match self {
            Self::Number(name) | Self::Vector { name, .. } => name,
            Self::Slice(slice) => &slice.name,
        }
    }
}

impl Transfer {
    fn attributes(&self) -> String {
        let Layout {
            shape, dimensions, ..
        } = self.layout;
        let flags = vec![self.is_in_bounds.to_string(); shape.split('x').count()].join(", ");
        format!(
            "{{in_bounds = [{flags}], permutation_map = affine_map<(d0, d1) -> ({dimensions})>}}"
        )
    }

    /// Returns the text of a transfer from its `operands` and `types`. `result` is empty, or is an
    /// arrow and a type.
    fn text(&self, operands: &str, types: &str, result: &str) -> String {
        let attributes = self.attributes();
        match &self.mask {
            None => format!("{operands} {attributes} : {types}"),
            Some(Mask::Operand(mask)) => format!("{operands}, {mask} {attributes} : {types}"),
            Some(Mask::Around(mask)) => format!(
                "vector.mask {mask} {{ {operands} {attributes} : {types} }} : vector<{}xi1> {result}",
                self.layout.mask_shape
            ),
        }
    }
}

impl Slice {
    /// Returns the type of this slice of `container`.
    fn ty(&self, container: &Container) -> String {
        let [rows, columns] = self
            .sizes
            .each_ref()
            .map(|size| if size.starts_with('%') { "?" } else { size });
        if container.storage == Storage::Tensor {
            return format!("tensor<{rows}x{columns}xi64>");
        }
        let has_static_rows = container.ty.contains("8x8") || container.ty.contains("[8,");
        let row_stride = if has_static_rows { "8" } else { "?" };
        format!(
            "memref<{rows}x{columns}xi64, strided<[{row_stride}, {}], offset: ?>>",
            self.column_stride
        )
    }

    /// Returns the offsets, sizes and strides of this slice at the place of `subset`.
    fn ranges(&self, subset: &Subset) -> String {
        let [rows, columns] = &self.sizes;
        format!(
            "[{}, {}] [{rows}, {columns}] [1, {}]",
            subset.row, subset.column, self.column_stride
        )
    }
}

impl Generator<'_> {
    /// Writes a slice of a tensor, or a view of a memref.
    pub(super) fn slice_of(
        &mut self,
        container: &Container,
        subset: &Subset,
        slice: &Slice,
    ) -> Container {
        let Container {
            name, ty, storage, ..
        } = container;
        let ranges = slice.ranges(subset);
        let slice_type = slice.ty(container);
        let op = match storage {
            Storage::Tensor => "tensor.extract_slice",
            Storage::MemRef => "memref.subview",
        };
        let name = self.define(format_args!("{op} {name}{ranges} : {ty} to {slice_type}"));
        Container {
            name,
            ty: slice_type,
            storage: *storage,
            is_tile: true,
        }
    }

    fn read(&mut self, data: &Data, container: &Container, subset: &Subset) -> Piece {
        let Container {
            name, ty, storage, ..
        } = container;
        let place = format!("{name}[{}, {}]", subset.row, subset.column);
        match &subset.form {
            Form::Element => Piece::Number(match storage {
                Storage::Tensor => self.define(format_args!("tensor.extract {place} : {ty}")),
                Storage::MemRef => self.define(format_args!("memref.load {place} : {ty}")),
            }),
            Form::Slice(slice) => Piece::Slice(self.slice_of(container, subset, slice)),
            Form::Transfer(transfer) => {
                let shape = transfer.layout.shape;
                let padding = self.padding(data);
                let name = self.define(transfer.text(
                    &format!("vector.transfer_read {place}, {padding}"),
                    &format!("{ty}, vector<{shape}xi64>"),
                    &format!("-> vector<{shape}xi64>"),
                ));
                Piece::Vector { name, shape }
            }
            Form::Lanes(None) => {
                let name = self.define(format_args!("vector.load {place} : {ty}, vector<4xi64>"));
                Piece::Vector { name, shape: "4" }
            }
            Form::Lanes(Some(mask)) => {
                let padding = self.padding(data);
                let others = self.broadcast(&padding, "4");
                let name = self.define(format_args!(
                    "vector.maskedload {place}, {mask}, {others} : {ty}, vector<4xi1>, vector<4xi64> into vector<4xi64>"
                ));
                Piece::Vector { name, shape: "4" }
            }
        }
    }

    fn padding(&mut self, data: &Data) -> String {
        match self.below(6) {
            0..3 => "%y".into(),
            3 => self.constant(&[0, 77], "i64"),
            4 => self.define("ub.poison : i64"),
            _ => self.operand(&data.scalars.numbers),
        }
    }

    fn broadcast(&mut self, number: &str, shape: &str) -> String {
        self.define(format_args!(
            "vector.broadcast {number} : i64 to vector<{shape}xi64>"
        ))
    }

    /// Writes `value` to a subset of the container at `position`. A view of a memref has been
    /// written already.
    pub(super) fn write(&mut self, data: &mut Data, position: usize, subset: &Subset, value: &str) {
        let Container {
            name, ty, storage, ..
        } = &data.containers[position];
        let place = format!("{name}[{}, {}]", subset.row, subset.column);
        let op = match (&subset.form, storage) {
            (Form::Element, Storage::Tensor) => {
                format!("tensor.insert {value} into {place} : {ty}")
            }
            (Form::Element, Storage::MemRef) => format!("memref.store {value}, {place} : {ty}"),
            (Form::Slice(slice), Storage::Tensor) => format!(
                "tensor.insert_slice {value} into {name}{} : {} into {ty}",
                slice.ranges(subset),
                slice.ty(&data.containers[position])
            ),
            (Form::Slice(_), Storage::MemRef) => return,
            (Form::Transfer(transfer), _) => transfer.text(
                &format!("vector.transfer_write {value}, {place}"),
                &format!("vector<{}xi64>, {ty}", transfer.layout.shape),
                &data.containers[position].result(),
            ),
            (Form::Lanes(None), _) => {
                format!("vector.store {value}, {place} : {ty}, vector<4xi64>")
            }
            (Form::Lanes(Some(mask)), _) => {
                format!(
                    "vector.maskedstore {place}, {mask}, {value} : {ty}, vector<4xi1>, vector<4xi64>"
                )
            }
        };
        let updated = self.update_with(&data.containers[position], op);
        data.replace(position, updated.name);
    }

    /// Returns a piece whose every element depends on that of `piece`, and on the iteration.
    fn changed(&mut self, data: &mut Data, piece: Piece) -> Piece {
        let term = self.operand(&data.scalars.numbers);
        let op = self.pick(&["addi", "subi", "xori"]);
        match piece {
            Piece::Number(old) => {
                Piece::Number(self.define(format_args!("arith.{op} {term}, {old} : i64")))
            }
            Piece::Vector { name, shape } => {
                // A sum of the lanes carries padding into the lanes that are written.
                let term = if self.below(4) == 3 {
                    self.sum_of_lanes(&name, shape)
                } else {
                    term
                };
                let terms = self.broadcast(&term, shape);
                let name = self.define(format_args!(
                    "arith.{op} {terms}, {name} : vector<{shape}xi64>"
                ));
                Piece::Vector { name, shape }
            }
            Piece::Slice(slice) => Piece::Slice(self.linalg_update(data, &slice)),
        }
    }

    /// Writes a constant vector whose lanes all differ.
    fn weights(&mut self, shape: &str) -> String {
        let numbers = match shape {
            "2" => "[1, 3]",
            "4" => "[1, 3, 7, 13]",
            "2x2" => "[[1, 3], [7, 13]]",
            _ => "[[1, 3, 7, 13], [29, 53, 101, 211]]",
        };
        self.define(format_args!(
            "arith.constant dense<{numbers}> : vector<{shape}xi64>"
        ))
    }

    /// Writes a sum of the lanes of a vector, each with a weight of its own.
    fn sum_of_lanes(&mut self, vector: &str, shape: &str) -> String {
        let ty = format!("vector<{shape}xi64>");
        let weights = self.weights(shape);
        let weighted = self.define(format_args!("arith.muli {vector}, {weights} : {ty}"));
        let dimensions = if shape.contains('x') { "0, 1" } else { "0" };
        self.define(format_args!(
            "vector.multi_reduction <add>, {weighted}, %x [{dimensions}] : {ty} to i64"
        ))
    }

    /// Makes the result of the program depend on `piece`.
    fn observe(&mut self, data: &mut Data, piece: &Piece) {
        let number = match piece {
            Piece::Number(number) => number.clone(),
            Piece::Vector { name, shape } => self.sum_of_lanes(name, shape),
            Piece::Slice(slice) => self.sum_of_elements(slice),
        };
        data.scalars.numbers.push(number);
    }

    pub(super) fn observe_subset(&mut self, data: &mut Data, container: &Container) {
        let subset = self.subset(data, container);
        let piece = self.read(data, container, &subset);
        self.observe(data, &piece);
    }

    /// Writes a read of a subset and a write of the same, which may have a statement between them.
    pub(super) fn update_subset(&mut self, data: &mut Data) {
        let position = self.container(data);
        let container = data.containers[position].clone();
        let mut subset = self.subset(data, &container);
        let old = self.read(data, &container, &subset);
        match (self.below(12), &mut subset.form) {
            (6 | 7, _) => self.observe(data, &old),
            (8, _) => self.tensor_statement(data),
            // The piece goes back in another order, or to another place.
            (9 | 10, Form::Transfer(transfer)) => transfer.rearrange(),
            (11, _) if !container.is_tile => subset.row = self.start_index(data),
            _ => {}
        }
        let new = if self.below(12) < 11 {
            self.changed(data, old)
        } else {
            old
        };
        self.write(data, position, &subset, new.name());
    }

    /// Writes a vector that depends on `number`, and whose lanes usually differ.
    fn lanes_of(&mut self, number: &str, shape: &str) -> String {
        let equal = self.broadcast(number, shape);
        if self.below(4) == 3 {
            return equal;
        }
        let weights = self.weights(shape);
        self.define(format_args!(
            "arith.addi {equal}, {weights} : vector<{shape}xi64>"
        ))
    }

    /// Writes a write of a subset that does not depend on its old content.
    fn write_number(&mut self, data: &mut Data, position: usize, subset: &Subset) {
        let container = data.containers[position].clone();
        let number = self.operand(&data.scalars.numbers);
        let value = match &subset.form {
            Form::Element => number,
            Form::Transfer(transfer) => self.lanes_of(&number, transfer.layout.shape),
            Form::Lanes(_) => self.lanes_of(&number, "4"),
            Form::Slice(slice) => {
                let slice = self.slice_of(&container, subset, slice);
                self.fill(&slice, &number).name
            }
        };
        self.write(data, position, subset, &value);
    }

    /// Writes a new content to a subset, and often reads that subset or a similar one back at once.
    pub(super) fn overwrite_subset(&mut self, data: &mut Data) {
        let position = self.container(data);
        let container = data.containers[position].clone();
        let subset = self.subset(data, &container);
        self.write_number(data, position, &subset);
        let read_back = match self.below(6) {
            0..3 => return,
            3 => subset,
            4 => {
                let similar = self.varied(data, subset);
                self.fitted(similar, &container)
            }
            _ => {
                // The other memref may be the same.
                if !data.containers[position ^ 1].is_tile {
                    self.write_number(data, position ^ 1, &subset);
                }
                subset
            }
        };
        let piece = self.read(data, &data.containers[position], &read_back);
        self.observe(data, &piece);
    }
}
