//! The statements of a random nest, and the cells that they access.

use super::{GREATEST_OFFSET, Linear, Loops, NestWriter, Scope};

/// The size of each dimension of each memref.
pub(super) const EXTENT: i64 = 24;

/// An element of a memref.
#[derive(Clone)]
pub(super) struct Cell {
    memref: String,
    ty: String,
    subscripts: Vec<Linear>,
}

/// Whether a cell is chosen to be written. Most nests read some arrays and write others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Input,
    Output,
}

/// Returns `subscript`, shifted and with its last terms dropped as far as it takes to be in bounds.
fn in_bounds(mut subscript: Linear) -> Linear {
    while subscript.high() - subscript.low() >= EXTENT {
        subscript.terms.pop();
    }
    let shift = (-subscript.low()).max(0) + (EXTENT - 1 - subscript.high()).min(0);
    subscript.plus(shift)
}

impl NestWriter<'_, '_> {
    fn array_type(&self, rank: usize) -> String {
        format!("memref<{}{}>", self.size.repeat(rank), self.element)
    }

    fn strided_type(&self, rank: usize) -> String {
        let strides = vec!["?"; rank].join(", ");
        format!(
            "memref<{}{}, strided<[{strides}], offset: ?>>",
            self.size.repeat(rank),
            self.element
        )
    }

    pub(super) fn array_arguments(&self) -> Vec<String> {
        vec![
            format!("%a: {}", self.array_type(2)),
            format!("%b: {}", self.array_type(2)),
            format!("%s: {}", self.strided_type(2)),
            format!("%u: {}", self.array_type(1)),
            format!("%v: {}", self.array_type(1)),
            format!("%t: {}", self.array_type(0)),
        ]
    }

    /// Draws a subscript that mostly follows the counter at `level`, if there is one.
    fn subscript(&mut self, scope: &Scope, level: usize) -> Linear {
        let Some(counter) = scope.counters.get(level) else {
            return Linear::number(self.out.pick(&[2, 0, 3]));
        };
        let mut subscript = Linear::of(counter);
        if self.is_wild() {
            let other = self.out.pick(&scope.counters);
            subscript = match self.out.below(7) {
                0 => subscript.with(&other, 1),
                1 => subscript.with(&other, -1),
                2 => Linear::number(8).with(counter, -1),
                3 => Linear::default().with(counter, 2),
                4 => Linear::parameter("%k", GREATEST_OFFSET).with(counter, 1),
                5 => Linear::parameter("%k", GREATEST_OFFSET),
                _ => Linear::number(0),
            };
        }
        in_bounds(subscript.plus(2))
    }

    /// Draws a cell, and writes the op that gives its memref if that is no argument.
    pub(super) fn cell(&mut self, scope: &Scope, role: Role) -> Cell {
        let depth = scope.counters.len();
        let first = self.out.below(depth);
        let second = (first + 1 + self.out.below(depth.saturating_sub(1))) % depth.max(2);
        let subscripts = vec![self.subscript(scope, first), self.subscript(scope, second)];
        let [matrix, vector] = if (role == Role::Output) != self.is_wild() {
            ["%a", "%u"]
        } else {
            ["%b", "%v"]
        };
        let mut cell = Cell {
            memref: matrix.into(),
            ty: self.array_type(2),
            subscripts,
        };
        if self.is_wild() {
            return self.unusual_cell(cell);
        }
        if self.out.below(4) == 3 || depth == 1 && self.out.below(4) > 0 {
            cell.memref = vector.into();
            cell.ty = self.array_type(1);
            cell.subscripts.pop();
        }
        cell
    }

    /// Returns a cell of a view, a global or a scalar, in the place of the cell of a matrix.
    fn unusual_cell(&mut self, mut cell: Cell) -> Cell {
        let element = self.element;
        let row_type = format!("memref<{EXTENT}x{element}, strided<[1], offset: ?>>");
        match self.out.below(6) {
            0 => return self.scalar_cell(),
            1 => {
                cell.memref = "%s".into();
                cell.ty = self.strided_type(2);
            }
            2 => {
                cell.ty = format!("memref<{EXTENT}x{element}>");
                cell.memref = self.global();
                cell.subscripts.pop();
            }
            3 => {
                let row = self.index(&cell.subscripts.remove(0));
                let op = format!("subview {}[{row}, 0] [1, {EXTENT}] [1, 1]", cell.memref);
                self.replace_with_view(&mut cell, &op, row_type);
            }
            4 => {
                let op = format!("cast {}", cell.memref);
                self.replace_with_view(&mut cell, &op, self.strided_type(2));
            }
            _ => {
                let row = self.index(&cell.subscripts.remove(0));
                let layout = format!("offset: [{row}], sizes: [{EXTENT}], strides: [1]");
                let op = format!("reinterpret_cast {} to {layout}", cell.memref);
                self.replace_with_view(&mut cell, &op, row_type);
            }
        }
        cell
    }

    /// Writes the `op` of `memref` that gives a view of type `ty`, and puts `cell` in that view.
    fn replace_with_view(&mut self, cell: &mut Cell, op: &str, ty: String) {
        cell.memref = self.define(format_args!("memref.{op} : {} to {ty}", cell.ty));
        cell.ty = ty;
    }

    pub(super) fn scalar_cell(&self) -> Cell {
        Cell {
            memref: "%t".into(),
            ty: self.array_type(0),
            subscripts: Vec::new(),
        }
    }

    fn global(&mut self) -> String {
        let ty = format!("memref<{EXTENT}x{}>", self.element);
        self.define(format_args!("memref.get_global @shared : {ty}"))
    }

    /// Writes a value that depends on the cells of the global that nests mostly write.
    pub(super) fn digest_of_global(&mut self) -> String {
        let memref = self.global();
        let mut digest = "%weight".to_owned();
        for position in [2, 3, 6] {
            let number = self.load(&Cell {
                memref: memref.clone(),
                ty: format!("memref<{EXTENT}x{}>", self.element),
                subscripts: vec![Linear::number(position)],
            });
            digest = self.mix(&digest, &number);
        }
        digest
    }

    /// Returns the dialect that accesses `cell`, and the text that follows the stored value.
    fn address(&mut self, cell: &Cell) -> (&'static str, String) {
        let is_affine =
            self.loops != Loops::Structured && cell.subscripts.iter().all(Linear::is_affine);
        let mut indices = Vec::new();
        for subscript in &cell.subscripts {
            indices.push(if is_affine {
                subscript.to_subscript()
            } else {
                self.index(subscript)
            });
        }
        let dialect = if is_affine { "affine" } else { "memref" };
        let address = format!("{}[{}] : {}", cell.memref, indices.join(", "), cell.ty);
        (dialect, address)
    }

    pub(super) fn load(&mut self, cell: &Cell) -> String {
        let (dialect, address) = self.address(cell);
        self.define(format_args!("{dialect}.load {address}"))
    }

    pub(super) fn store(&mut self, number: &str, cell: &Cell) {
        let (dialect, address) = self.address(cell);
        self.line(format_args!("{dialect}.store {number}, {address}"));
    }

    /// Writes a number that is mostly loaded, and else comes from `scope` or from a counter.
    pub(super) fn number(&mut self, scope: &Scope) -> String {
        match self.out.below(8) {
            6 => self.out.operand(&scope.numbers),
            7 if !scope.counters.is_empty() => {
                let counter = self.out.pick(&scope.counters).name;
                let integer =
                    self.define(format_args!("arith.index_cast {counter} : index to i64"));
                if self.element == "i64" {
                    return integer;
                }
                self.define(format_args!("arith.sitofp {integer} : i64 to f64"))
            }
            _ => {
                let cell = self.cell(scope, Role::Input);
                self.load(&cell)
            }
        }
    }

    /// Writes a statement that changes `cell`, from its own content, a neighbour's or neither.
    pub(super) fn update(&mut self, scope: &Scope, cell: &Cell) {
        let mut number = self.number(scope);
        for _ in 0..self.out.pick(&[1, 1, 1, 0, 2]) {
            let mut source = cell.clone();
            if self.out.below(3) == 2 {
                for subscript in &mut source.subscripts {
                    let distance = self.out.pick(&[0, -1, 1, -1, 1, -2, 2]);
                    *subscript = in_bounds(subscript.clone().plus(distance));
                }
            }
            let old = self.load(&source);
            number = self.mix(&old, &number);
        }
        self.store(&number, cell);
    }

    /// Writes a statement that touches another cell for each value of the last two counters.
    pub(super) fn independent_update(&mut self, scope: &Scope) {
        let own = &scope.counters[scope.counters.len() - 2..];
        let subscript = |counter| in_bounds(Linear::of(counter).plus(2));
        let cell = Cell {
            memref: "%a".into(),
            ty: self.array_type(2),
            subscripts: own.iter().map(subscript).collect(),
        };
        let old = self.load(&cell);
        let number = self.out.operand(&scope.numbers);
        let new = self.mix(&old, &number);
        self.store(&new, &cell);
    }

    /// Writes a statement that is no loop.
    pub(super) fn statement(&mut self, scope: &mut Scope) {
        let choice = if self.is_wild() { self.out.below(6) } else { 0 };
        match choice {
            1 | 2 => self.conditional(scope),
            3 => {
                let number = self.number(scope);
                scope.numbers.push(number);
            }
            4 => {
                let element = self.element;
                let number = self.number(scope);
                scope.numbers.push(self.define(format_args!(
                    "func.call @stir(%t, {number}) : (memref<{element}>, {element}) -> {element}"
                )));
            }
            _ => {
                let cell = self.cell(scope, Role::Output);
                self.update(scope, &cell);
            }
        }
    }

    fn conditional(&mut self, scope: &Scope) {
        let sides = [(); 2].map(|()| {
            let level = self.out.below(scope.counters.len());
            let side = self.subscript(scope, level);
            self.index(&side)
        });
        let predicate = self.out.pick(&["sle", "ne", "eq", "ugt"]);
        let test = self.define(format_args!(
            "arith.cmpi {predicate}, {}, {} : index",
            sides[0], sides[1]
        ));
        self.line(format_args!("scf.if {test} {{"));
        if self.out.below(4) == 3 {
            self.any_loop(&mut scope.clone(), 1, &mut Vec::new());
        } else {
            let cell = self.cell(scope, Role::Output);
            self.update(scope, &cell);
        }
        self.line("}");
    }
}
