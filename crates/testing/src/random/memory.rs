//! The ordinary memory accesses of a random program.

use super::{Generator, MEMREF, Scope};

impl Generator<'_> {
    /// Writes the address of the global `@cell`, and returns that memref.
    pub(super) fn global_cell(&mut self) -> String {
        self.define("memref.get_global @cell : memref<i64>")
    }

    /// Returns the text `memref[index] : type` for a load or a store.
    fn place(&mut self, scope: &Scope) -> String {
        let memref = self.operand(&scope.memrefs);
        let kind = self.below(8);
        let index = match kind {
            0..3 => self.constant(&[2, 3, 0], "index"),
            3 | 4 => self.operand(&scope.indices),
            _ => {
                let index = self.operand(&scope.indices);
                let mask = self.constant(&[7, 3], "index");
                self.define(format_args!("arith.andi {index}, {mask} : index"))
            }
        };
        match kind {
            2 => {
                let cell = self.global_cell();
                format!("{cell}[] : memref<i64>")
            }
            7 => {
                let (offset, stride) = self.pick(&[(0, 1), (8, 1), (2, 1), (0, 2), (1, 2)]);
                let ty = format!("memref<8xi64, strided<[{stride}], offset: {offset}>>");
                let view = self.define(format_args!(
                    "memref.subview {memref}[{offset}] [8] [{stride}] : {MEMREF} to {ty}"
                ));
                format!("{view}[{index}] : {ty}")
            }
            _ => format!("{memref}[{index}] : {MEMREF}"),
        }
    }

    pub(super) fn load(&mut self, scope: &mut Scope) {
        let place = self.place(scope);
        self.define_number(scope, format_args!("memref.load {place}"));
    }

    pub(super) fn store(&mut self, scope: &Scope) {
        let place = self.place(scope);
        let value = self.operand(&scope.numbers);
        self.line(format_args!("memref.store {value}, {place}"));
    }

    /// Writes a load and a store of one element.
    pub(super) fn update(&mut self, scope: &mut Scope) {
        let place = self.place(scope);
        let term = self.operand(&scope.numbers);
        let old = self.define(format_args!("memref.load {place}"));
        let new = self.define(format_args!("arith.subi {term}, {old} : i64"));
        self.line(format_args!("memref.store {new}, {place}"));
    }

    /// Writes accesses to neighbouring elements.
    pub(super) fn stencil(&mut self, scope: &mut Scope) {
        let index = scope.indices[scope.indices.len() - 1].clone();
        for _ in 0..2 + self.below(4) {
            let memref = self.pick(&["%a", "%a", "%b"]);
            let shift = self.constant(&[0, 1, 2, 3], "index");
            let shifted = self.define(format_args!("arith.addi {index}, {shift} : index"));
            let place = format!("{memref}[{shifted}] : {MEMREF}");
            if self.below(3) == 2 {
                let value = self.operand(&scope.numbers);
                self.line(format_args!("memref.store {value}, {place}"));
            } else {
                self.define_number(scope, format_args!("memref.load {place}"));
            }
        }
    }

    /// Writes a small loop over memory that uses nothing from the enclosing loops, and may read
    /// what it writes.
    pub(super) fn sweep(&mut self, scope: &mut Scope) {
        let source = self.pick(&["%a", "%b"]);
        let target = self.pick(&["%a", "%b"]);
        let counter = self.fresh_name();
        let sum = self.fresh_name();
        let read_shift = self.pick(&[0, 1, 8]);
        let write_shift = self.pick(&[0, 1, 8]);

        let total = self.define(format_args!(
            "affine.for {counter} = 0 to 3 iter_args({sum} = %x) -> (i64) {{"
        ));
        let element = self.define(format_args!(
            "affine.load {source}[{counter} + {read_shift}] : {MEMREF}"
        ));
        let next = self.define(format_args!("arith.addi {sum}, {element} : i64"));
        if self.below(3) > 0 {
            self.line(format_args!(
                "affine.store {next}, {target}[{counter} + {write_shift}] : {MEMREF}"
            ));
        }
        self.line(format_args!("affine.yield {next} : i64\n}}"));
        scope.numbers.push(total);
    }

    /// Writes a copy of a memref into a new buffer, and returns the buffer. `allocation` is `alloc`
    /// or `alloca`.
    pub(super) fn local_copy(&mut self, scope: &Scope, allocation: &str) -> String {
        let source = self.operand(&scope.memrefs);
        let buffer = self.define(format_args!("memref.{allocation}() : {MEMREF}"));
        self.line(format_args!(
            "memref.copy {source}, {buffer} : {MEMREF} to {MEMREF}"
        ));
        buffer
    }

    /// Writes a load from the constant global `@table`.
    pub(super) fn table_lookup(&mut self, scope: &mut Scope) {
        let table = self.define(format_args!("memref.get_global @table : {MEMREF}"));
        let index = self.operand(&scope.indices);
        self.define_number(
            scope,
            format_args!("memref.load {table}[{index}] : {MEMREF}"),
        );
    }

    /// Writes a buffer that is allocated, may be accessed, and is freed again.
    pub(super) fn temporary_buffer(&mut self, scope: &mut Scope) {
        let buffer = self.local_copy(scope, "alloc");
        scope.memrefs.push(buffer.clone());
        self.update(scope);
        self.load(scope);
        scope.memrefs.pop();
        self.line(format_args!("memref.dealloc {buffer} : {MEMREF}"));
    }
}
