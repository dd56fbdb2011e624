//! Chains of views of a buffer, which end in an access or in a query.

use std::fmt;

use super::{Generator, Scope};
use crate::random::MEMREF;

/// A number in a memref's type, with its value when the program runs.
#[derive(Clone, Copy)]
struct Entry {
    value: i64,
    is_static: bool,
}

impl Entry {
    fn known(value: i64) -> Self {
        Self {
            value,
            is_static: true,
        }
    }

    fn times(self, other: Self) -> Self {
        let is_zero = |entry: Self| entry.is_static && entry.value == 0;
        Self {
            value: self.value * other.value,
            is_static: self.is_static && other.is_static || is_zero(self) || is_zero(other),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            is_static: self.is_static && other.is_static,
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_static {
            write!(formatter, "{}", self.value)
        } else {
            formatter.write_str("?")
        }
    }
}

/// A view of a buffer of 16 numbers.
#[derive(Clone)]
struct View {
    name: String,
    offset: Entry,
    sizes: Vec<Entry>,
    strides: Vec<Entry>,
    /// Whether the type has no layout.
    is_contiguous: bool,
}

fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

impl View {
    fn contiguous(sizes: Vec<Entry>) -> Self {
        let mut strides = vec![Entry::known(1); sizes.len()];
        for outer in (0..sizes.len() - 1).rev() {
            strides[outer] = strides[outer + 1].times(sizes[outer + 1]);
        }
        Self {
            name: String::new(),
            offset: Entry::known(0),
            sizes,
            strides,
            is_contiguous: true,
        }
    }

    fn ty(&self) -> String {
        let shape: String = self
            .sizes
            .iter()
            .map(|size| size.to_string() + "x")
            .collect();
        if self.is_contiguous {
            return format!("memref<{shape}i64>");
        }
        let strides = list(&self.strides);
        format!(
            "memref<{shape}i64, strided<[{strides}], offset: {}>>",
            self.offset
        )
    }
}

impl Generator<'_> {
    pub(super) fn view_bait(&mut self, scope: &mut Scope) {
        let mut view = self.first_view(scope);
        for _ in 0..1 + self.below(4) {
            view = match self.below(8) {
                0 | 1 => self.cast_view(&view),
                2 | 3 => self.window_of(&view),
                4 => self.reinterpreted(&view),
                5 if !view.is_contiguous => self.transposed(&view),
                _ if view.is_contiguous => self.reshaped(&view),
                _ => self.transposed(&view),
            };
        }
        self.use_view(scope, &view);
    }

    /// Returns an argument, the read-only global, or a copy whose size is an operand.
    fn first_view(&mut self, scope: &Scope) -> View {
        let mut view = View::contiguous(vec![Entry::known(16)]);
        view.name = self.operand(&scope.memrefs);
        if self.below(4) < 3 {
            return view;
        }
        let table = self.define(format_args!("memref.get_global @table : {MEMREF}"));
        let index = self.constant(&[0, 5, 15], "index");
        let element = self.define(format_args!("memref.load {table}[{index}] : {MEMREF}"));
        self.line(format_args!("func.call @notify({element}) : (i64) -> ()"));

        let op = self.pick(&["alloc", "alloca"]);
        let size = self.constant(&[16], "index");
        view.sizes[0].is_static = false;
        view.name = self.define(format_args!("memref.{op}({size}) : memref<?xi64>"));
        self.line(format_args!(
            "memref.copy {table}, {} : {MEMREF} to memref<?xi64>",
            view.name
        ));
        view
    }

    /// Returns `value` as an entry of a list, with its text: a literal, or a constant operand.
    fn entry(&mut self, value: i64) -> (Entry, String) {
        let is_static = self.below(2) == 0;
        let text = if is_static {
            value.to_string()
        } else {
            self.constant(&[value], "index")
        };
        (Entry { value, is_static }, text)
    }

    fn entries(&mut self, values: impl IntoIterator<Item = i64>) -> (Vec<Entry>, String) {
        let entries = values.into_iter().map(|value| self.entry(value));
        let (entries, texts): (Vec<_>, Vec<_>) = entries.unzip();
        (entries, list(texts))
    }

    /// Writes `op : from-type joint to-type`, and returns `to` with the name of the result.
    fn derive(&mut self, op: impl fmt::Display, from: &View, joint: &str, to: View) -> View {
        let name = self.define(format_args!(
            "memref.{op} : {} {joint} {}",
            from.ty(),
            to.ty()
        ));
        View { name, ..to }
    }

    fn cast_view(&mut self, view: &View) -> View {
        let mut cast = view.clone();
        for size in &mut cast.sizes {
            size.is_static = self.below(2) == 1;
        }
        if view.is_contiguous && self.below(4) < 3 {
            cast = View::contiguous(cast.sizes);
        } else {
            cast.is_contiguous = false;
            for entry in cast.strides.iter_mut().chain([&mut cast.offset]) {
                entry.is_static = self.below(2) == 1;
            }
        }
        self.derive(format_args!("cast {}", view.name), view, "to", cast)
    }

    fn window_of(&mut self, view: &View) -> View {
        let mut axes = Vec::new();
        for size in view.sizes.iter().map(|size| size.value) {
            let half = (size + 1) / 2;
            axes.push(self.pick(&[
                [0, size, 1],
                [size - half, half, 1],
                [0, half, 2],
                [size - 1, 1, 1],
            ]));
        }
        let mut column = |part: usize| self.entries(axes.iter().map(|axis| axis[part]));
        let (offsets, offset_list) = column(0);
        let (sizes, size_list) = column(1);
        let (steps, step_list) = column(2);
        let scaled = |entries: Vec<Entry>| {
            let pairs = entries.into_iter().zip(&view.strides);
            pairs.map(|(entry, &stride)| entry.times(stride))
        };
        let mut window = View {
            name: String::new(),
            offset: scaled(offsets).fold(view.offset, Entry::plus),
            sizes,
            strides: scaled(steps).collect(),
            is_contiguous: false,
        };
        // Of two static dimensions of size 1, a type may say that only the first is dropped.
        let is_unit = |size: &Entry| size.is_static && size.value == 1;
        if let Some(unit) = window.sizes.iter().position(is_unit)
            && window.sizes.len() > 1
        {
            window.sizes.remove(unit);
            window.strides.remove(unit);
        }
        let op = format!(
            "subview {}[{offset_list}] [{size_list}] [{step_list}]",
            view.name
        );
        self.derive(op, view, "to", window)
    }

    /// Reinterprets a view as itself, or as the first row of its own elements.
    fn reinterpreted(&mut self, view: &View) -> View {
        let skipped = self.below(view.sizes.len());
        let (offset, offset_text) = self.entry(view.offset.value);
        let mut kept =
            |entries: &[Entry]| self.entries(entries[skipped..].iter().map(|entry| entry.value));
        let (sizes, size_list) = kept(&view.sizes);
        let (strides, stride_list) = kept(&view.strides);
        let op = format!(
            "reinterpret_cast {} to offset: [{offset_text}], sizes: [{size_list}], strides: [{stride_list}]",
            view.name
        );
        let result = View {
            name: String::new(),
            offset,
            sizes,
            strides,
            is_contiguous: false,
        };
        self.derive(op, view, "to", result)
    }

    fn transposed(&mut self, view: &View) -> View {
        let rank = view.sizes.len();
        let mut order: Vec<_> = (0..rank).collect();
        order.swap(self.below(rank), rank - 1);
        let result = View {
            sizes: order.iter().map(|&at| view.sizes[at]).collect(),
            strides: order.iter().map(|&at| view.strides[at]).collect(),
            is_contiguous: false,
            ..view.clone()
        };
        let from = list((0..rank).map(|at| format!("d{at}")));
        let to = list(order.iter().map(|at| format!("d{at}")));
        self.derive(
            format_args!("transpose {} ({from}) -> ({to})", view.name),
            view,
            "to",
            result,
        )
    }

    /// Splits one dimension of a contiguous view in two, or merges two into one.
    fn reshaped(&mut self, view: &View) -> View {
        let rank = view.sizes.len();
        let merges = rank > 2 || rank == 2 && self.below(2) == 0;
        let narrow_rank = if merges { rank - 1 } else { rank };
        let at = self.below(narrow_rank);
        let groups = list((0..narrow_rank).map(|group| match group.cmp(&at) {
            std::cmp::Ordering::Less => format!("[{group}]"),
            std::cmp::Ordering::Equal => format!("[{at}, {}]", at + 1),
            std::cmp::Ordering::Greater => format!("[{}]", group + 1),
        }));
        let mut sizes = view.sizes.clone();
        if merges {
            let inner = sizes.remove(at + 1);
            sizes[at] = sizes[at].times(inner);
            let op = format!("collapse_shape {} [{groups}]", view.name);
            return self.derive(op, view, "into", View::contiguous(sizes));
        }

        let inner = self.pick(&[2, 4, 1]).min(sizes[at].value);
        sizes[at].value /= inner;
        sizes.insert(at + 1, Entry::known(inner));
        let texts = list(sizes.iter().map(|size| {
            if size.is_static {
                size.to_string()
            } else {
                self.constant(&[size.value], "index")
            }
        }));
        let op = format!(
            "expand_shape {} [{groups}] output_shape [{texts}]",
            view.name
        );
        self.derive(op, view, "into", View::contiguous(sizes))
    }

    fn use_view(&mut self, scope: &mut Scope, view: &View) {
        let View { name, sizes, .. } = view;
        let ty = view.ty();
        let index = |size: &Entry| self.constant(&[size.value - 1, size.value / 2, 0], "index");
        let indices = list(sizes.iter().map(index));
        let number = self.operand(&scope.numbers);
        match self.below(6) {
            0 | 1 => {
                let element = self.define(format_args!("memref.load {name}[{indices}] : {ty}"));
                self.reveal(scope, &element, "i64");
            }
            2 => self.line(format_args!(
                "memref.store {number}, {name}[{indices}] : {ty}"
            )),
            3 => self.line(format_args!(
                "memref.alloca_scope {{\nmemref.store {number}, {name}[{indices}] : {ty}\n}}"
            )),
            4 => {
                let dimension = self.constant(&[0, sizes.len() as i64 - 1], "index");
                let size = self.define(format_args!("memref.dim {name}, {dimension} : {ty}"));
                self.reveal(scope, &size, "index");
            }
            _ => {
                let count = 1 + 2 * sizes.len();
                let parts = self.fresh_name();
                self.line(format_args!(
                    "{parts}:{} = memref.extract_strided_metadata {name} : {ty} -> memref<i64>, {}",
                    count + 1,
                    list(vec!["index"; count])
                ));
                let position = 1 + self.below(count);
                self.reveal(scope, &format!("{parts}#{position}"), "index");
            }
        }
    }
}
