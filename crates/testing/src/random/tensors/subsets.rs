//! The elements, slices and transfers through which a random program reads and writes.
//!
//! A subset is at most 4 by 4 and usually starts no later than at 4, so it fits a container of 8 by
//! 8. Only a transfer that may be out of bounds starts later.

use super::{Container, Data, Generator, Storage};

/// A part of a container.
#[derive(Clone)]
pub(super) struct Subset {
    pub row: String,
    pub column: String,
    pub form: Form,
}

#[derive(Clone)]
pub(super) enum Form {
    Element,
    Slice(Slice),
    Transfer(Transfer),
    /// A `vector.load` or a `vector.store` of a memref, which may be masked.
    Lanes(Option<String>),
}

#[derive(Clone)]
pub(super) struct Slice {
    /// The number of rows and of columns, each a number or a value.
    pub sizes: [String; 2],
    pub column_stride: u8,
}

#[derive(Clone)]
pub(super) struct Transfer {
    pub layout: Layout,
    pub is_in_bounds: bool,
    pub mask: Option<Mask>,
}

/// How the lanes of a transfer lie in its container.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub shape: &'static str,
    /// The shape of the mask, which is in the order of the container's dimensions.
    pub mask_shape: &'static str,
    /// The results of the permutation map.
    pub dimensions: &'static str,
}

const fn layout(shape: &'static str, mask_shape: &'static str, dimensions: &'static str) -> Layout {
    Layout {
        shape,
        mask_shape,
        dimensions,
    }
}

const LAYOUTS: [Layout; 7] = [
    layout("4", "4", "d1"),
    layout("2x4", "2x4", "d0, d1"),
    layout("4", "4", "d0"),
    layout("2", "2", "d1"),
    layout("2x2", "2x2", "d0, d1"),
    layout("2x2", "2x2", "d1, d0"),
    layout("2x4", "4x2", "d1, d0"),
];

#[derive(Clone)]
pub(super) enum Mask {
    Operand(String),
    /// The mask of a `vector.mask` around the transfer.
    Around(String),
}

impl Transfer {
    /// Lays the same vector out in another way, if there is one. A square keeps its box.
    pub(super) fn rearrange(&mut self) {
        let own = self.layout;
        let is_other =
            |other: &&Layout| other.shape == own.shape && other.dimensions != own.dimensions;
        if let Some(&other) = LAYOUTS.iter().find(is_other) {
            self.layout = other;
            if other.mask_shape != own.mask_shape {
                self.mask = None;
            }
        }
    }
}

impl Generator<'_> {
    /// Returns an index that is at most 3, and may depend on an induction variable.
    fn small_index(&mut self, data: &Data) -> String {
        let index = self.operand(&data.scalars.indices);
        let mask = self.constant(&[3, 1], "index");
        self.define(format_args!("arith.andi {index}, {mask} : index"))
    }

    pub(super) fn start_index(&mut self, data: &Data) -> String {
        match self.below(12) {
            0..8 => self.constant(&[0, 4, 2, 0, 1, 3], "index"),
            8..11 => self.small_index(data),
            // This may be out of bounds, where only a loop that does not run is defined.
            _ => self.operand(&data.scalars.indices),
        }
    }

    fn mask(&mut self, data: &Data, shape: &str) -> String {
        let mut sizes = Vec::new();
        for _ in shape.split('x') {
            sizes.push(match self.below(3) {
                0 => self.constant(&[1, 3, 4, 0], "index"),
                _ => self.operand(&data.scalars.indices),
            });
        }
        self.define(format_args!(
            "vector.create_mask {} : vector<{shape}xi1>",
            sizes.join(", ")
        ))
    }

    fn transfer(&mut self, data: &Data) -> Transfer {
        let layout = self.pick(&LAYOUTS);
        let is_in_bounds = self.below(3) < 2;
        let mask = match self.below(6) {
            0..4 => None,
            4 => Some(Mask::Operand(self.mask(data, layout.mask_shape))),
            _ => Some(Mask::Around(self.mask(data, layout.mask_shape))),
        };
        Transfer {
            layout,
            is_in_bounds,
            mask,
        }
    }

    fn form(&mut self, data: &Data) -> Form {
        match self.below(8) {
            0 => Form::Element,
            1..5 => Form::Transfer(self.transfer(data)),
            5 | 6 => {
                let rows = self.pick(&["2", "1", "4"]).into();
                let (columns, column_stride) = match self.below(4) {
                    0 => ("4".into(), 1),
                    1 => ("2".into(), 1),
                    2 => ("2".into(), 2),
                    _ => (self.small_index(data), 1),
                };
                Form::Slice(Slice {
                    sizes: [rows, columns],
                    column_stride,
                })
            }
            _ if self.below(3) < 2 => Form::Lanes(None),
            _ => Form::Lanes(Some(self.mask(data, "4"))),
        }
    }

    pub(super) fn new_subset(&mut self, data: &Data) -> Subset {
        let form = self.form(data);
        let row = self.start_index(data);
        let column = match &form {
            Form::Transfer(transfer) if !transfer.is_in_bounds && self.below(3) > 0 => {
                self.constant(&[6, 7, 5], "index")
            }
            _ => self.start_index(data),
        };
        Subset { row, column, form }
    }

    /// Returns a subset that differs from `subset` in one respect, or is equal to it in other words.
    pub(super) fn varied(&mut self, data: &Data, mut subset: Subset) -> Subset {
        match (self.below(6), &mut subset.form) {
            (0, _) => subset.row = self.start_index(data),
            (1, _) => subset.column = self.start_index(data),
            (2, _) => {
                let shift = self.constant(&[1, 2, 0, 4, 3], "index");
                subset.column = self.define(format_args!(
                    "arith.addi {}, {shift} : index",
                    subset.column
                ));
            }
            (3, Form::Transfer(transfer)) => {
                transfer.mask = match transfer.mask {
                    Some(_) if self.below(2) == 0 => None,
                    _ => Some(Mask::Operand(self.mask(data, transfer.layout.mask_shape))),
                };
            }
            (4, Form::Transfer(transfer)) => transfer.rearrange(),
            (_, form) => *form = self.form(data),
        }
        subset
    }

    /// Draws a subset of `container`, which is usually one that has been accessed, or is like one.
    pub(super) fn subset(&mut self, data: &mut Data, container: &Container) -> Subset {
        let known = self.pick(&data.subsets);
        let subset = match self.below(8) {
            0..4 => known,
            4..7 => self.varied(data, known),
            _ => self.new_subset(data),
        };
        data.subsets.push(subset.clone());
        self.fitted(subset, container)
    }

    /// Returns `subset` in a form that `container` allows.
    pub(super) fn fitted(&mut self, mut subset: Subset, container: &Container) -> Subset {
        let as_transfer = |mask: Option<String>| Transfer {
            layout: LAYOUTS[0],
            is_in_bounds: true,
            mask: mask.map(Mask::Operand),
        };
        if container.is_tile {
            let transfer = match subset.form {
                Form::Transfer(transfer) => transfer,
                _ => as_transfer(None),
            };
            subset.form = Form::Transfer(Transfer {
                is_in_bounds: false,
                ..transfer
            });
            subset.row = self.define("arith.constant 0 : index");
            subset.column = subset.row.clone();
        } else if let (Form::Lanes(mask), Storage::Tensor) = (&subset.form, container.storage) {
            subset.form = Form::Transfer(as_transfer(mask.clone()));
        }
        subset
    }
}
