//! Statements that each hide something from a careless pass: a cast that is valid only in its branch, an odd alignment, a
//! buffer that escapes, another thread, code that never runs.

use super::statements::MEMREF;
use super::{Generator, Scope};

/// The type of `%grid`, whose sizes and strides are known only at run time.
pub(super) const GRID: &str = "memref<?x?xi64, strided<[?, 1]>>";

impl Generator<'_> {
    pub(super) fn hazard(&mut self, scope: &mut Scope) {
        match self.below(if self.has_unknown_ops { 16 } else { 11 }) {
            0 => self.cast_in_branch(scope),
            1 => self.misaligned_update(scope),
            2 => self.unusual_call(scope),
            3 => self.escape(scope),
            4 => self.atomic(scope),
            5 => self.unreachable_block(scope),
            6 => self.symbol_from_conditional(scope),
            7 => self.allocation_scope(scope),
            8 => self.index_arithmetic(scope),
            9 => self.grid_update(scope),
            10 => self.poison(scope),
            11 | 12 => self.unknown_op(scope),
            _ => self.unknown_region(scope),
        }
    }

    /// A fast path behind a test of the shape, and a slow one, which store to the same element.
    fn cast_in_branch(&mut self, scope: &mut Scope) {
        let [zero, one, width] =
            [&[0][..], &[1], &[3]].map(|options| self.constant(options, "index"));
        let old = self.define(format_args!("memref.load %grid[{one}, {zero}] : {GRID}"));
        let term = self.operand(&scope.numbers);
        let new = self.define(format_args!("arith.addi {old}, {term} : i64"));
        let size = self.define(format_args!("memref.dim %grid, {one} : {GRID}"));
        let fits = self.define(format_args!("arith.cmpi eq, {size}, {width} : index"));
        let also = self.condition(scope);
        let is_fast = self.define(format_args!("arith.andi {fits}, {also} : i1"));
        self.line(format_args!("scf.if {is_fast} {{"));
        let narrow = "memref<?x3xi64, strided<[?, 1]>>";
        let cast = self.define(format_args!("memref.cast %grid : {GRID} to {narrow}"));
        if self.below(2) == 0 {
            self.line(format_args!(
                "memref.store {new}, {cast}[{one}, {zero}] : {narrow}"
            ));
        } else {
            let ty = "memref<3xi64, strided<[1], offset: ?>>";
            let row = self.define(format_args!(
                "memref.subview {cast}[1, 0] [1, 3] [1, 1] : {narrow} to {ty}"
            ));
            self.line(format_args!("memref.store {new}, {row}[{zero}] : {ty}"));
        }
        if self.below(3) > 0 {
            self.line(format_args!(
                "}} else {{\nmemref.store {new}, %grid[{one}, {zero}] : {GRID}"
            ));
        }
        self.line("}");
    }

    /// Accesses to different indices of a memref that may overlap itself.
    fn grid_update(&mut self, scope: &mut Scope) {
        let [row, other_row, column] = [(); 3].map(|()| self.constant(&[0, 1], "index"));
        let varying = self.operand(&scope.indices);
        let other_column = self.pick(&[column.clone(), varying]);
        let old = self.define(format_args!("memref.load %grid[{row}, {column}] : {GRID}"));
        let new = self.define(format_args!("arith.subi %y, {old} : i64"));
        self.line(format_args!(
            "memref.store {new}, %grid[{other_row}, {other_column}] : {GRID}"
        ));
        scope.numbers.push(old);
    }

    fn misaligned_update(&mut self, scope: &mut Scope) {
        let bytes = self.define("memref.get_global @bytes : memref<32xi8>");
        let (offset, alignments) = self.pick(&[(4, [4, 4, 2]), (1, [1, 1, 1]), (16, [16, 8, 16])]);
        let offset = self.constant(&[offset], "index");
        let cell = self.define(format_args!(
            "memref.view {bytes}[{offset}][] : memref<32xi8> to memref<i64>"
        ));
        let [loaded, stored] = [(); 2].map(|()| self.pick(&alignments));
        let old = self.define(format_args!(
            "memref.load {cell}[] {{alignment = {loaded}}} : memref<i64>"
        ));
        let term = self.operand(&scope.numbers);
        let new = self.define(format_args!("arith.addi {old}, {term} : i64"));
        self.line(format_args!(
            "memref.store {new}, {cell}[] {{alignment = {stored}}} : memref<i64>"
        ));
        scope.numbers.push(old);
    }

    fn unusual_call(&mut self, scope: &mut Scope) {
        let number = self.operand(&scope.numbers);
        let result = match self.below(5) {
            0 => {
                // Each call gives another address than the one that the cell has kept from the call before.
                let address = self.define("func.call @fresh_address() : () -> index");
                let address = self.widened(&address, "index");
                let cell = self.define("memref.get_global @cell : memref<i64>");
                let last = self.define(format_args!("memref.load {cell}[] : memref<i64>"));
                let repeats = self.define(format_args!("arith.cmpi eq, {address}, {last} : i64"));
                self.line(format_args!(
                    "memref.store {address}, {cell}[] : memref<i64>"
                ));
                self.define(format_args!("arith.select {repeats}, %x, {number} : i64"))
            }
            1 => {
                let source = self.operand(&scope.memrefs);
                let copy = self.define(format_args!(
                    "func.call @fresh_copy({source}) : ({MEMREF}) -> {MEMREF}"
                ));
                return scope.memrefs.push(copy);
            }
            2 => self.define(format_args!("func.call @on_stack({number}) : (i64) -> i64")),
            3 => self.define(format_args!("func.call @distrust({number}) : (i64) -> i64")),
            _ => {
                let count = self.operand(&scope.indices);
                let condition = self.condition(scope);
                let types = "(index, i1, i64, i64) -> i64";
                self.define(format_args!(
                    "func.call @pick_often({count}, {condition}, {number}, %y) : {types}"
                ))
            }
        };
        scope.numbers.push(result);
    }

    /// A new buffer with the elements of an old one.
    pub(super) fn local_copy(&mut self, scope: &Scope, allocation: &str) -> String {
        let source = self.operand(&scope.memrefs);
        let buffer = self.define(format_args!("memref.{allocation}() : {MEMREF}"));
        self.line(format_args!(
            "memref.copy {source}, {buffer} : {MEMREF} to {MEMREF}"
        ));
        buffer
    }

    /// Stores to a buffer, lets `hidden` do something, and loads from it again.
    fn store_around(
        &mut self,
        scope: &mut Scope,
        buffer: &str,
        hidden: impl FnOnce(&mut Self, &str),
    ) {
        let index = self.constant(&[2], "index");
        let stored = self.operand(&scope.numbers);
        self.line(format_args!(
            "memref.store {stored}, {buffer}[{index}] : {MEMREF}"
        ));
        hidden(self, &index);
        scope
            .numbers
            .push(self.define(format_args!("memref.load {buffer}[{index}] : {MEMREF}")));
    }

    fn escape(&mut self, scope: &mut Scope) {
        let buffer = self.local_copy(scope, "alloc");
        let handle = self.define(format_args!(
            "builtin.unrealized_conversion_cast {buffer} : {MEMREF} to i64"
        ));
        let twin = self.define(format_args!(
            "builtin.unrealized_conversion_cast {handle} : i64 to {MEMREF}"
        ));
        self.store_around(scope, &buffer, |this, index| match this.below(2) {
            0 => this.line(format_args!("memref.store %y, {twin}[{index}] : {MEMREF}")),
            _ => this.line(format_args!("func.call @notify({handle}) : (i64) -> ()")),
        });
        scope.memrefs.extend([buffer, twin]);
    }

    fn atomic(&mut self, scope: &mut Scope) {
        let buffer = self.operand(&scope.memrefs);
        let cell = self.define("memref.get_global @cell : memref<i64>");
        let mut old = String::new();
        self.store_around(scope, &buffer, |this, _| {
            old = this.define(format_args!(
                "memref.atomic_rmw addi %x, {cell}[] : (i64, memref<i64>) -> i64"
            ));
        });
        scope.numbers.push(old);
    }

    /// Ops that use their own results and one another's in a cycle, as they may where nothing runs or nothing is ordered.
    fn cycles(&mut self, scope: &Scope) -> String {
        let names: Vec<_> = (0..2 + self.below(3)).map(|_| self.fresh()).collect();
        let values = [&names[..], &scope.numbers[..1]].concat();
        for (position, name) in names.iter().enumerate() {
            // A region is ordered, so it sees only what comes before its op.
            let earlier = [&names[..position], &scope.numbers[..1]].concat();
            let [first, second] = [(); 2].map(|()| self.pick(&values));
            let [seen, also_seen] = [(); 2].map(|()| self.pick(&earlier));
            let [counter, state, inner] = [(); 3].map(|()| self.fresh());
            let op = match self.below(5) {
                0 => format!(
                    "arith.{} {first}, {second} : i64",
                    self.pick(&["addi", "subi", "xori", "maxsi"])
                ),
                1 => {
                    let condition = self.pick(&["%c", "%yes"]);
                    format!(
                        "scf.if {condition} -> i64 {{\nscf.yield {seen} : i64\n}} else {{\nscf.yield {also_seen} : i64\n}}"
                    )
                }
                2 => format!("arith.select %yes, {first}, {second} : i64"),
                _ => {
                    let bound = self.pick(&["0", "1", "8", "%n"]);
                    let passed = self.pick(&[&state, &inner, &seen]);
                    format!(
                        "affine.for {counter} = 0 to {bound} iter_args({state} = {first}) -> (i64) {{\n\
                         {inner} = arith.divsi {seen}, %y : i64\naffine.yield {passed} : i64\n}}"
                    )
                }
            };
            self.line(format_args!("{name} = {op}"));
        }
        self.pick(&names)
    }

    fn unreachable_block(&mut self, scope: &mut Scope) {
        let live = self.operand(&scope.numbers);
        let passed = self.fresh();
        let result = self.define(format_args!(
            "scf.execute_region -> i64 {{\ncf.br ^end({live} : i64)\n^never:"
        ));
        let mut dead = scope.inner();
        let last = if self.below(2) == 0 {
            self.statements(&mut dead, if scope.depth < 3 { 3 } else { 0 });
            self.operand(&dead.numbers)
        } else {
            self.cycles(&dead)
        };
        self.line(format_args!("cf.cond_br %c, ^end({last} : i64), ^never"));
        self.line(format_args!(
            "^end({passed}: i64):\nscf.yield {passed} : i64\n}}"
        ));
        scope.numbers.push(result);
    }

    /// A function that is never run, with a graph region.
    pub(super) fn graph_function(&mut self) {
        self.line("func.func @graph(%never: !other.thing, %x: i64, %y: i64, %n: index, %c: i1) {");
        self.line("%yes = arith.constant true\n\"other.graph\"() ({");
        let scope = Scope {
            numbers: vec!["%x".into()],
            ..Scope::default()
        };
        let last = self.cycles(&scope);
        self.line(format_args!(
            "\"other.use\"({last}) : (i64) -> ()\n}}) : () -> ()\nreturn\n}}"
        ));
    }

    /// The result of a conditional is a symbol at the top of the function, and anywhere if the conditional is pure.
    fn symbol_from_conditional(&mut self, scope: &mut Scope) {
        let [first, second] = [(); 2].map(|()| self.operand(&scope.symbols));
        if !scope.is_top_level {
            let inner = self.operand(&scope.dimensions);
            let (opening, closing) = if self.below(2) == 0 {
                (
                    format!("affine.if affine_set<()[s0] : (s0 - 2 >= 0)>()[{first}] -> index"),
                    format!("}} else {{\naffine.yield {second} : index\n}}"),
                )
            } else {
                let [counter, state] = [(); 2].map(|()| self.fresh());
                let bound = self.pick(&["1", "5", &first]);
                (
                    format!(
                        "affine.for {counter} = 0 to {bound} iter_args({state} = {second}) -> (index)"
                    ),
                    "}".into(),
                )
            };
            let symbol = self.define(format_args!(
                "{opening} {{\naffine.yield {inner} : index\n{closing}"
            ));
            return self.use_symbol(scope, &symbol);
        }
        let condition = self.condition(scope);
        let symbol = self.define(format_args!("scf.if {condition} -> index {{"));
        let loaded = self.define(format_args!("affine.load %b[1] : {MEMREF}"));
        let size = self.define(format_args!("arith.index_cast {loaded} : i64 to index"));
        self.line(format_args!(
            "scf.yield {size} : index\n}} else {{\nscf.yield {second} : index\n}}"
        ));
        self.line(format_args!("scf.if {condition} {{"));
        self.use_symbol(scope, &symbol);
        self.line("}");
        for list in [
            &mut scope.symbols,
            &mut scope.dimensions,
            &mut scope.indices,
        ] {
            list.push(symbol.clone());
        }
    }

    fn use_symbol(&mut self, scope: &Scope, symbol: &str) {
        let counter = self.fresh();
        self.line(format_args!("affine.for {counter} = 0 to {symbol} {{"));
        self.update(&mut scope.inner());
        self.line("}");
    }

    /// A scope that must stay one block.
    fn allocation_scope(&mut self, scope: &mut Scope) {
        let mut inner = scope.inner();
        let result = self.define("memref.alloca_scope -> (i64) {");
        match self.below(4) {
            0 => self.unusual_call(&mut inner),
            1 => {
                let buffer = self.local_copy(scope, "alloca");
                inner.memrefs.push(buffer);
            }
            _ => {}
        }
        self.update(&mut inner);
        let given = self.operand(&inner.numbers);
        self.line(format_args!("memref.alloca_scope.return {given} : i64\n}}"));
        scope.numbers.push(result);
    }

    /// Arithmetic whose result depends on the width of `index`.
    fn index_arithmetic(&mut self, scope: &mut Scope) {
        let operand = |this: &mut Self| match this.below(3) {
            0 => this.operand(&scope.indices),
            _ => {
                let value: i64 = this.pick(&[-1, 3, 28, -7, 1 << 16, 1 << 31, 1 << 32]);
                this.define(format_args!("index.constant {value}"))
            }
        };
        let [left, right] = [operand(self), operand(self)];
        let op = self.pick(&["shru", "divu", "mul", "mins", "maxu", "rems", "add", "shl"]);
        let result = self.define(format_args!("index.{op} {left}, {right}"));
        if self.below(3) == 0 {
            let predicate = self.pick(&["slt", "eq", "ugt"]);
            scope
                .conditions
                .push(self.define(format_args!("index.cmp {predicate}({result}, {left})")));
        }
        let cast = self.pick(&["castu", "casts"]);
        scope
            .numbers
            .push(self.define(format_args!("index.{cast} {result} : index to i64")));
    }

    /// A value that is often poison, for later statements to use as they like.
    fn poison(&mut self, scope: &mut Scope) {
        let flags = self.pick(&["overflow<nsw>", "overflow<nuw>", "overflow<nsw, nuw>"]);
        let op = self.pick(&["addi", "subi", "muli", "shli"]);
        match self.below(5) {
            0 => scope.conditions.push(self.define("ub.poison : i1")),
            1 => {
                let source = self.operand(&scope.numbers);
                scope
                    .bytes
                    .push(self.define(format_args!("arith.trunci {source} {flags} : i64 to i8")));
            }
            2 => {
                let [left, right] = [(); 2].map(|()| self.operand(&scope.bytes));
                scope
                    .bytes
                    .push(self.define(format_args!("arith.{op} {left}, {right} {flags} : i8")));
            }
            3 => {
                let [left, right] = [(); 2].map(|()| self.pick(&scope.indices[..2]));
                scope
                    .indices
                    .push(self.define(format_args!("arith.{op} {left}, {right} {flags} : index")));
            }
            _ => {
                let dimension = self.operand(&scope.dimensions);
                let map = self.pick(&[
                    "d0 * 3",
                    "d0 + 5",
                    "7 - d0",
                    "d0 * 2 + s0",
                    "d0 - s0",
                    "(d0 + s0) floordiv 2",
                ]);
                let result = self.define(format_args!(
                    "affine.apply affine_map<(d0)[s0] -> ({map})>({dimension})[%k]"
                ));
                scope.dimensions.push(result.clone());
                scope.indices.push(result);
            }
        }
    }

    fn unknown_op(&mut self, scope: &mut Scope) {
        let operand = self.operand(&scope.numbers);
        scope
            .numbers
            .push(self.define(format_args!("\"other.op\"({operand}) : (i64) -> i64")));
    }

    /// A region that runs later than its op, and writes to a buffer that is handed to no one.
    fn unknown_region(&mut self, scope: &mut Scope) {
        let buffer = self.local_copy(scope, "alloc");
        let mut inner = scope.inner();
        inner.memrefs = vec![buffer.clone()];
        self.line("\"other.launch\"() ({");
        self.update(&mut inner);
        self.line("}) : () -> ()");
        self.store_around(scope, &buffer, |this, _| {
            this.line("\"other.wait\"() : () -> ()")
        });
    }
}
