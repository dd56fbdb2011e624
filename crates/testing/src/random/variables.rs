//! Random programs as a front end writes them: variables in small buffers, graphs of blocks, and
//! calls of private and declared functions.

use super::{Generator, MEMREF, Scope};

/// The depth of regions from which no more are nested.
const MOST_DEPTH: usize = 3;
/// How many private functions a program has.
const HELPER_COUNT: usize = 3;
/// The type of a local buffer with several elements.
const TRIPLE: &str = "memref<3xi64>";

pub(super) const PRELUDE: &str = r#"func.func private @external(i64) -> i64
func.func private @pure(i64) -> i64 attributes {llvm.readnone, llvm.willreturn, llvm.nounwind}
func.func private @reader(i64) -> i64 attributes {llvm.readonly, llvm.willreturn, llvm.nounwind}
func.func private @writer(memref<16xi64>, i64) attributes {passthrough = ["argmemonly", "willreturn", "nounwind"]}
func.func private @at(%m: memref<16xi64>, %i: index) -> i64 {
  %j = affine.apply affine_map<(d0) -> (d0 mod 4 + 1)>(%i)
  %v = affine.load %m[%j] : memref<16xi64>
  return %v : i64
}
func.func private @prefix(%m: memref<16xi64>, %n: index) -> i64 {
  %zero = arith.constant 0 : i64
  %sum = affine.for %i = 0 to min affine_map<()[s0] -> (s0, 3)>()[%n] iter_args(%s = %zero) -> i64 {
    %v = affine.load %m[%i] : memref<16xi64>
    %t = arith.addi %s, %v : i64
    affine.yield %t : i64
  }
  return %sum : i64
}
"#;

/// What a statement may use.
#[derive(Clone)]
struct Frame {
    scope: Scope,
    /// The text `memref[index] : type` of each cell.
    cells: Vec<String>,
    /// How many of the private functions may be called.
    helpers: usize,
}

impl Frame {
    fn inner(&self) -> Self {
        Self {
            scope: self.scope.inner(),
            ..self.clone()
        }
    }
}

impl Generator<'_> {
    pub(super) fn variable_program(&mut self) {
        // `@main` draws its choices first, since they may run out.
        self.line(format_args!(
            "func.func @main(%a: {MEMREF}, %b: {MEMREF}, %x: i64, %y: i64) -> i64 {{"
        ));
        let mut frame = self.start_function(HELPER_COUNT);
        self.variable_statements(&mut frame, 4);
        if self.below(2) == 1 {
            self.block_graph(&mut frame);
        }
        self.variable_statements(&mut frame, 3);
        self.read_variable(&mut frame);
        self.read_variable(&mut frame);
        let digest = self.digest(&frame.scope, 2);
        self.line(format_args!("return {digest} : i64\n}}"));

        for number in 0..HELPER_COUNT {
            self.helper(number);
        }
    }

    /// Writes the constants and the first variable of a function.
    fn start_function(&mut self, helpers: usize) -> Frame {
        for index in 0..4 {
            self.line(format_args!("%c{index} = arith.constant {index} : index"));
        }
        self.line("%zero = arith.constant 0 : i64\n%one = arith.constant 1 : i64");
        let scope = Scope {
            numbers: vec!["%x".into(), "%y".into()],
            indices: vec!["%c1".into(), "%c2".into()],
            ..Scope::default()
        };
        let cells = ["%a[%c1]", "%b[%c1]"].map(|cell| format!("{cell} : {MEMREF}"));
        let mut frame = Frame {
            scope,
            cells: cells.into(),
            helpers,
        };
        self.allocate_variable(&mut frame, "alloca");
        frame
    }

    /// Writes a private function, which may call those before it, and itself once.
    fn helper(&mut self, number: usize) {
        self.line(format_args!(
            "func.func private @helper{number}(%a: {MEMREF}, %b: {MEMREF}, %x: i64, %y: i64, %again: i1) -> (i64, i64) {{"
        ));
        let mut frame = self.start_function(number);
        frame.scope.numbers.push("%one".into());
        frame.scope.depth = MOST_DEPTH - 1;
        self.variable_statements(&mut frame, 2);
        if self.below(3) == 2 {
            let results = self.fresh_name();
            self.line(format_args!("{results}:2 = scf.if %again -> (i64, i64) {{"));
            let [first, second] = self.call_helper(&frame, number, false);
            self.line(format_args!("scf.yield {first}, {second} : i64, i64"));
            self.line("} else {\nscf.yield %x, %one : i64, i64\n}");
            frame
                .scope
                .numbers
                .extend([format!("{results}#0"), format!("{results}#1")]);
        }
        let first = self.operand(&frame.scope.numbers);
        let second = self.pick(&frame.scope.numbers);
        self.line(format_args!("return {first}, {second} : i64, i64\n}}"));
    }

    /// Writes a call of a private function, and returns its results.
    fn call_helper(&mut self, frame: &Frame, number: usize, may_recurse: bool) -> [String; 2] {
        let first = self.operand(&frame.scope.numbers);
        let second = self.pick(&["%one", "%y", "%zero"]);
        let again = self.define(format_args!("arith.constant {may_recurse}"));
        let results = self.fresh_name();
        self.line(format_args!(
            "{results}:2 = func.call @helper{number}(%a, %b, {first}, {second}, {again}) : \
             ({MEMREF}, {MEMREF}, i64, i64, i1) -> (i64, i64)"
        ));
        [format!("{results}#0"), format!("{results}#1")]
    }

    fn variable_statements(&mut self, frame: &mut Frame, most: usize) {
        for _ in 0..1 + self.below(most) {
            match self.below(16) {
                0..3 => self.read_variable(frame),
                3..7 => self.write_variable(frame),
                7 => _ = self.allocate_variable(frame, "alloca"),
                8 => self.heap_variable(frame),
                9 | 10 => self.variable_call(frame),
                _ if frame.scope.depth >= MOST_DEPTH => self.write_variable(frame),
                11 | 12 => self.variable_branch(frame),
                13 | 14 => self.variable_loop(frame),
                _ => {
                    self.line("scf.execute_region {");
                    self.block_graph(&mut frame.inner());
                    self.line("scf.yield\n}");
                }
            }
        }
    }

    /// Writes a buffer whose cells are mostly given values. Returns the buffer and its type.
    fn allocate_variable(&mut self, frame: &mut Frame, allocation: &str) -> String {
        let (ty, indices) = self.pick(&[
            ("memref<i64>", &[""][..]),
            ("memref<1xi64>", &["%c0"]),
            (TRIPLE, &["%c0", "%c2"]),
        ]);
        let buffer = self.define(format_args!("memref.{allocation}() : {ty}"));
        let mut cells: Vec<_> = indices
            .iter()
            .map(|at| format!("{buffer}[{at}] : {ty}"))
            .collect();
        if ty == TRIPLE && self.below(3) == 2 {
            let part = "memref<1xi64, strided<[1], offset: 2>>";
            let view = self.define(format_args!(
                "memref.subview {buffer}[2] [1] [1] : {ty} to {part}"
            ));
            cells.push(format!("{view}[%c0] : {part}"));
        }
        if indices == [""] && self.below(8) == 7 {
            let parts = self.fresh_name();
            self.line(format_args!(
                "{parts}:2 = memref.extract_strided_metadata {buffer} : {ty} -> {ty}, index"
            ));
            cells.push(format!("{parts}#0[] : {ty}"));
        }
        for cell in cells {
            if self.below(8) < 7 {
                let value = self.operand(&frame.scope.numbers);
                self.line(format_args!("memref.store {value}, {cell}"));
            }
            frame.cells.push(cell);
        }
        format!("{buffer} : {ty}")
    }

    fn heap_variable(&mut self, frame: &mut Frame) {
        let mut inner = frame.inner();
        let buffer = self.allocate_variable(&mut inner, "alloc");
        if frame.scope.depth < MOST_DEPTH {
            self.variable_statements(&mut inner, 3);
        }
        self.line(format_args!("memref.dealloc {buffer}"));
        frame.scope.numbers = inner.scope.numbers;
    }

    fn read_variable(&mut self, frame: &mut Frame) {
        let cell = self.operand(&frame.cells);
        self.define_number(&mut frame.scope, format_args!("memref.load {cell}"));
    }

    fn write_variable(&mut self, frame: &mut Frame) {
        let left = self.operand(&frame.scope.numbers);
        let right = self.pick(&frame.scope.numbers);
        let tripled = self.constant(&[3], "i64");
        let scaled = self.define(format_args!("arith.muli {left}, {tripled} : i64"));
        let value = self.define(format_args!("arith.subi {scaled}, {right} : i64"));
        let cell = self.operand(&frame.cells);
        self.line(format_args!("memref.store {value}, {cell}"));
    }

    fn variable_call(&mut self, frame: &mut Frame) {
        let number = self.operand(&frame.scope.numbers);
        let index = self.operand(&frame.scope.indices);
        let call = match self.below(10) {
            0..4 if frame.helpers > 0 => {
                let helper = self.below(frame.helpers);
                let may_recurse = self.below(2) == 1;
                let results = self.call_helper(frame, helper, may_recurse);
                return frame.scope.numbers.push(self.pick(&results));
            }
            0..6 => {
                let name = self.pick(&["at", "prefix"]);
                format!("@{name}(%a, {index}) : ({MEMREF}, index) -> i64")
            }
            6 => {
                return self.line(format_args!(
                    "func.call @writer(%b, {number}) : ({MEMREF}, i64) -> ()"
                ));
            }
            _ => {
                let name = self.pick(&["pure", "reader", "external"]);
                format!("@{name}({number}) : (i64) -> i64")
            }
        };
        self.define_number(&mut frame.scope, format_args!("func.call {call}"));
    }

    fn variable_test(&mut self, frame: &Frame) -> String {
        let left = self.operand(&frame.scope.numbers);
        let right = self.pick(&["%y", "%zero", "%x"]);
        self.define(format_args!("arith.cmpi slt, {left}, {right} : i64"))
    }

    fn variable_branch(&mut self, frame: &Frame) {
        let condition = self.variable_test(frame);
        self.line(format_args!("scf.if {condition} {{"));
        self.variable_statements(&mut frame.inner(), 3);
        if self.below(2) == 1 {
            self.line("} else {");
            self.variable_statements(&mut frame.inner(), 3);
        }
        self.line("}");
    }

    fn variable_loop(&mut self, frame: &Frame) {
        let mut inner = frame.inner();
        let counter = self.fresh_name();
        let bound = self.define("arith.index_cast %x : i64 to index");
        let bound = self.define(format_args!("arith.andi {bound}, %c3 : index"));
        inner.scope.indices.push(counter.clone());
        match self.below(3) {
            0 => self.line(format_args!(
                "scf.for {counter} = %c0 to {bound} step %c1 {{"
            )),
            1 => self.line(format_args!("affine.for {counter} = 0 to 3 {{")),
            _ => {
                self.line(format_args!(
                    "scf.while ({counter} = %c0) : (index) -> () {{"
                ));
                self.variable_statements(&mut inner, 2);
                let more = self.define(format_args!("arith.cmpi ne, {counter}, {bound} : index"));
                let once = self.define(format_args!("arith.cmpi eq, {counter}, %c0 : index"));
                let more = self.define(format_args!("arith.andi {more}, {once} : i1"));
                self.line(format_args!("scf.condition({more})\n}} do {{"));
                self.variable_statements(&mut frame.inner(), 2);
                return self.line("scf.yield %c1 : index\n}");
            }
        }
        self.variable_statements(&mut inner, 4);
        self.line("}");
    }

    /// Writes blocks that branch anywhere, until a count in memory runs out. The last stays open.
    fn block_graph(&mut self, frame: &mut Frame) {
        let fuel = self.define("memref.alloca() : memref<i64>");
        let amount = self.constant(&[4], "i64");
        self.line(format_args!(
            "memref.store {amount}, {fuel}[] : memref<i64>"
        ));
        let labels: Vec<_> = (0..2 + self.below(4))
            .map(|_| self.fresh_name().replace('%', "^"))
            .collect();
        self.line(format_args!("cf.br {}", labels[0]));
        for (position, label) in labels.iter().enumerate().take(labels.len() - 1) {
            self.line(format_args!("{label}:"));
            let mut inner = frame.inner();
            self.variable_statements(&mut inner, 2);
            let left = self.define(format_args!("memref.load {fuel}[] : memref<i64>"));
            let less = self.define(format_args!("arith.subi {left}, %one : i64"));
            self.line(format_args!("memref.store {less}, {fuel}[] : memref<i64>"));
            let has_fuel = self.define(format_args!("arith.cmpi sgt, {less}, %zero : i64"));
            let test = self.variable_test(&inner);
            let jumps = self.define(format_args!("arith.andi {has_fuel}, {test} : i1"));
            let anywhere = self.pick(&labels);
            let onwards = self.operand(&labels[position + 1..]);
            self.line(format_args!("cf.cond_br {jumps}, {anywhere}, {onwards}"));
        }
        self.line(format_args!("{}:", labels[labels.len() - 1]));
    }
}
