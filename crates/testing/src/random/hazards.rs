//! Statements that each hide something from a careless pass: a cast that is valid only in its
//! branch, an unusual alignment, a buffer that escapes, another thread, code that never runs.

use super::{GRID, Generator, MEMREF, MOST_LOOP_DEPTH, Scope};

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

    /// Writes a fast path behind a test of the shape, and a slow path. Both store to the same
    /// element.
    fn cast_in_branch(&mut self, scope: &mut Scope) {
        let zero = self.constant(&[0], "index");
        let one = self.constant(&[1], "index");
        let width = self.constant(&[3], "index");
        let old = self.define(format_args!("memref.load %grid[{one}, {zero}] : {GRID}"));
        let term = self.operand(&scope.numbers);
        let new = self.define(format_args!("arith.addi {old}, {term} : i64"));

        let size = self.define(format_args!("memref.dim %grid, {one} : {GRID}"));
        let fits = self.define(format_args!("arith.cmpi eq, {size}, {width} : index"));
        let condition = self.condition(scope);
        let is_fast = self.define(format_args!("arith.andi {fits}, {condition} : i1"));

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

    /// Writes accesses to different indices of a memref that may overlap itself.
    fn grid_update(&mut self, scope: &mut Scope) {
        let row = self.constant(&[0, 1], "index");
        let other_row = self.constant(&[0, 1], "index");
        let column = self.constant(&[0, 1], "index");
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
        let load_alignment = self.pick(&alignments);
        let store_alignment = self.pick(&alignments);

        let old = self.define(format_args!(
            "memref.load {cell}[] {{alignment = {load_alignment}}} : memref<i64>"
        ));
        let term = self.operand(&scope.numbers);
        let new = self.define(format_args!("arith.addi {old}, {term} : i64"));
        self.line(format_args!(
            "memref.store {new}, {cell}[] {{alignment = {store_alignment}}} : memref<i64>"
        ));
        scope.numbers.push(old);
    }

    /// Emits a call to a helper function that is easy to misjudge, such as one that returns fresh
    /// memory, and adds the result to `scope`.
    fn unusual_call(&mut self, scope: &mut Scope) {
        let number = self.operand(&scope.numbers);
        let result = match self.below(5) {
            0 => {
                // Each call gives a new address, so it never equals the one that the previous call
                // left in the cell.
                let address = self.define("func.call @fresh_address() : () -> index");
                let address = self.widen(&address, "index");
                let cell = self.global_cell();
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
                scope.memrefs.push(copy);
                return;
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

    /// Writes a store to `buffer`, the statements of `between`, and a load of the stored element.
    /// `between` gets the element's index.
    fn store_around(
        &mut self,
        scope: &mut Scope,
        buffer: &str,
        between: impl FnOnce(&mut Self, &str),
    ) {
        let index = self.constant(&[2], "index");
        let stored = self.operand(&scope.numbers);
        self.line(format_args!(
            "memref.store {stored}, {buffer}[{index}] : {MEMREF}"
        ));
        between(self, &index);
        self.define_number(
            scope,
            format_args!("memref.load {buffer}[{index}] : {MEMREF}"),
        );
    }

    /// Writes a buffer that escapes as an integer, and is then changed through that integer.
    fn escape(&mut self, scope: &mut Scope) {
        let buffer = self.local_copy(scope, "alloc");
        let handle = self.define(format_args!(
            "builtin.unrealized_conversion_cast {buffer} : {MEMREF} to i64"
        ));
        let alias = self.define(format_args!(
            "builtin.unrealized_conversion_cast {handle} : i64 to {MEMREF}"
        ));
        self.store_around(scope, &buffer, |this, index| {
            if this.below(2) == 0 {
                this.line(format_args!("memref.store %y, {alias}[{index}] : {MEMREF}"));
            } else {
                this.line(format_args!("func.call @notify({handle}) : (i64) -> ()"));
            }
        });
        scope.memrefs.extend([buffer, alias]);
    }

    /// Writes an atomic op between a store and a load, where another thread's writes may become
    /// visible.
    fn atomic(&mut self, scope: &mut Scope) {
        let buffer = self.operand(&scope.memrefs);
        let cell = self.global_cell();
        let mut old = String::new();
        self.store_around(scope, &buffer, |this, _| {
            old = this.define(format_args!(
                "memref.atomic_rmw addi %x, {cell}[] : (i64, memref<i64>) -> i64"
            ));
        });
        scope.numbers.push(old);
    }

    /// Writes ops that use their own results and one another's, as they may in an unreachable block
    /// or a graph region. Returns one of the results.
    fn cycles(&mut self, scope: &Scope) -> String {
        let names: Vec<_> = (0..2 + self.below(3)).map(|_| self.fresh_name()).collect();
        let values = [&names[..], &scope.numbers[..1]].concat();
        for (position, name) in names.iter().enumerate() {
            // A region is ordered, so it sees only what comes before its op.
            let earlier = [&names[..position], &scope.numbers[..1]].concat();
            let first = self.pick(&values);
            let second = self.pick(&values);
            let dominating = self.pick(&earlier);
            let other_dominating = self.pick(&earlier);
            let counter = self.fresh_name();
            let state = self.fresh_name();
            let inner = self.fresh_name();

            let op = match self.below(5) {
                0 => {
                    let op = self.pick(&["addi", "subi", "xori", "maxsi"]);
                    format!("arith.{op} {first}, {second} : i64")
                }
                1 => {
                    let condition = self.pick(&["%c", "%yes"]);
                    format!(
                        "scf.if {condition} -> i64 {{\nscf.yield {dominating} : i64\n}} \
                         else {{\nscf.yield {other_dominating} : i64\n}}"
                    )
                }
                2 => format!("arith.select %yes, {first}, {second} : i64"),
                _ => {
                    let bound = self.pick(&["0", "1", "8", "%n"]);
                    let passed = self.pick(&[&state, &inner, &dominating]);
                    format!(
                        "affine.for {counter} = 0 to {bound} iter_args({state} = {first}) -> (i64) {{\n\
                         {inner} = arith.divsi {dominating}, %y : i64\naffine.yield {passed} : i64\n}}"
                    )
                }
            };
            self.line(format_args!("{name} = {op}"));
        }
        self.pick(&names)
    }

    fn unreachable_block(&mut self, scope: &mut Scope) {
        let live = self.operand(&scope.numbers);
        let passed = self.fresh_name();
        let result = self.define(format_args!(
            "scf.execute_region -> i64 {{\ncf.br ^end({live} : i64)\n^never:"
        ));
        let mut dead = scope.inner();
        let last = if self.below(2) == 0 {
            let most = if scope.depth < MOST_LOOP_DEPTH { 3 } else { 0 };
            self.statements(&mut dead, most);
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

    /// Writes a function with a graph region. An argument of an unknown type keeps it from being
    /// run.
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

    /// Uses the result of a conditional as an affine symbol. That is valid at the top level of the
    /// function, and anywhere if the conditional is pure.
    fn symbol_from_conditional(&mut self, scope: &mut Scope) {
        let first = self.operand(&scope.symbols);
        let second = self.operand(&scope.symbols);
        if !scope.is_top_level {
            let symbol = self.pure_symbol(scope, &first, &second);
            self.use_symbol(scope, &symbol);
            return;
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
        scope.symbols.push(symbol.clone());
        scope.dimensions.push(symbol.clone());
        scope.indices.push(symbol);
    }

    /// Writes a pure `affine.if` or `affine.for` on two symbols, and returns its result. Its body
    /// yields a dimension.
    fn pure_symbol(&mut self, scope: &Scope, first: &str, second: &str) -> String {
        let dimension = self.operand(&scope.dimensions);
        let body = format!("{{\naffine.yield {dimension} : index\n}}");
        if self.below(2) == 0 {
            let test = format!("affine_set<()[s0] : (s0 - 2 >= 0)>()[{first}]");
            return self.define(format_args!(
                "affine.if {test} -> index {body} else {{\naffine.yield {second} : index\n}}"
            ));
        }
        let counter = self.fresh_name();
        let state = self.fresh_name();
        let bound = self.pick(&["1", "5", first]);
        self.define(format_args!(
            "affine.for {counter} = 0 to {bound} iter_args({state} = {second}) -> (index) {body}"
        ))
    }

    /// Writes a loop with `symbol` as its bound.
    fn use_symbol(&mut self, scope: &Scope, symbol: &str) {
        let counter = self.fresh_name();
        self.line(format_args!("affine.for {counter} = 0 to {symbol} {{"));
        self.update(&mut scope.inner());
        self.line("}");
    }

    /// Writes a `memref.alloca_scope`, whose region must stay one block.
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
        let yielded = self.operand(&inner.numbers);
        self.line(format_args!(
            "memref.alloca_scope.return {yielded} : i64\n}}"
        ));
        scope.numbers.push(result);
    }

    /// Returns an index in `scope`, or a new constant that may need more than 32 bits.
    fn index_operand(&mut self, scope: &Scope) -> String {
        if self.below(3) == 0 {
            return self.operand(&scope.indices);
        }
        let value: i64 = self.pick(&[-1, 3, 28, -7, 1 << 16, 1 << 31, 1 << 32]);
        self.define(format_args!("index.constant {value}"))
    }

    /// Writes arithmetic whose result depends on the width of `index`.
    fn index_arithmetic(&mut self, scope: &mut Scope) {
        let left = self.index_operand(scope);
        let right = self.index_operand(scope);
        let op = self.pick(&["shru", "divu", "mul", "mins", "maxu", "rems", "add", "shl"]);
        let result = self.define(format_args!("index.{op} {left}, {right}"));
        if self.below(3) == 0 {
            let predicate = self.pick(&["slt", "eq", "ugt"]);
            let condition = self.define(format_args!("index.cmp {predicate}({result}, {left})"));
            scope.conditions.push(condition);
        }
        let cast = self.pick(&["castu", "casts"]);
        self.define_number(scope, format_args!("index.{cast} {result} : index to i64"));
    }

    /// Writes a value that is often poison, for later statements to use.
    fn poison(&mut self, scope: &mut Scope) {
        let flags = self.pick(&["overflow<nsw>", "overflow<nuw>", "overflow<nsw, nuw>"]);
        let op = self.pick(&["addi", "subi", "muli", "shli"]);
        match self.below(5) {
            0 => scope.conditions.push(self.define("ub.poison : i1")),
            1 => {
                let source = self.operand(&scope.numbers);
                let result = self.define(format_args!("arith.trunci {source} {flags} : i64 to i8"));
                scope.bytes.push(result);
            }
            2 => {
                let left = self.operand(&scope.bytes);
                let right = self.operand(&scope.bytes);
                let result = self.define(format_args!("arith.{op} {left}, {right} {flags} : i8"));
                scope.bytes.push(result);
            }
            3 => {
                let left = self.pick(&scope.indices[..2]);
                let right = self.pick(&scope.indices[..2]);
                let result =
                    self.define(format_args!("arith.{op} {left}, {right} {flags} : index"));
                scope.indices.push(result);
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
        self.define_number(
            scope,
            format_args!("\"other.op\"({operand}) : (i64) -> i64"),
        );
    }

    /// Writes a region that runs later than its op, and stores to a buffer that is never passed as
    /// an operand.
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
