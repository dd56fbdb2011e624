//! `--lift-cf-to-scf` on regions and loops that are left in many places.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::random::{cases, seed};
use crate::succeed;

/// Where a test goes when it holds. `#` stands for the test's number, and `@` for a loop's.
const JUMPS: [&str; 8] = [
    "^done",
    "^result(%v# : i64)",
    "^result(%x : i64)",
    "^own#",
    "^given#(%v#, %t# : i64, i1)",
    "^returns#",
    "^loop@(%v# : i64)",
    "^falls#",
];

/// Returns the block that only the test with this number jumps to, if `jump` has one.
fn own_block(jump: &str, number: usize) -> String {
    let block = match jump.split('#').next() {
        Some("^own") => "^own#: cf.br ^result(%v# : i64)",
        Some("^given") => {
            "^given#(%a#: i64, %b#: i1): %s# = arith.select %b#, %a#, %x : i64
             cf.br ^result(%s# : i64)"
        }
        Some("^returns") => "^returns#: return %v# : i64",
        Some("^falls") if number == 0 => "^falls0: cf.br ^done",
        Some("^falls") => &format!("^falls#: cf.br ^falls{}", number - 1),
        _ => "",
    };
    block.replace('#', &number.to_string()) + "\n"
}

/// Returns a program with `count` tests in a row inside `depth` loops, each of which may `jump`.
fn many_exits(jump: &str, count: usize, depth: usize) -> String {
    let mut text = "func.func @f(%x: i64) -> i64 { %one = arith.constant 1 : i64\n".to_owned();
    let mut latest = "%one".to_owned();
    for level in 0..depth {
        text += &format!("cf.br ^loop{level}({latest} : i64) ^loop{level}(%i{level}: i64):\n");
        latest = format!("%i{level}");
    }
    for at in 0..count {
        let level = (at % depth.max(1)).to_string();
        let target = jump.replace('#', &at.to_string()).replace('@', &level);
        text += &format!(
            "%v{at} = arith.addi {latest}, %one : i64  %t{at} = arith.cmpi eq, %v{at}, %x : i64
             cf.cond_br %t{at}, {target}, ^next{at} {} ^next{at}:\n",
            own_block(jump, at)
        );
        latest = format!("%v{at}");
    }
    text += &format!("%again = arith.cmpi slt, {latest}, %x : i64\n");
    for level in (0..depth).rev() {
        text += &format!(
            "cf.cond_br %again, ^loop{level}({latest} : i64), ^after{level} ^after{level}:\n"
        );
    }
    text + &format!(
        "cf.br ^result({latest} : i64) ^done: return %one : i64 ^result(%r: i64): return %r : i64 }}
         func.func @main() -> (i64, i64) {{
           %early = arith.constant 42 : i64  %a = call @f(%early) : (i64) -> i64
           %late = arith.constant 777 : i64  %b = call @f(%late) : (i64) -> i64
           return %a, %b : i64, i64
         }}"
    )
}

/// Returns a function whose switch has `count` cases, each of which falls through to another.
fn wide_switch(count: usize) -> String {
    let cases: String = (0..count).map(|at| format!(", {at}: ^falls{at}")).collect();
    let blocks: String = (0..count).map(|at| own_block("^falls#", at)).collect();
    format!(
        "func.func @main() -> i64 {{
           %x = arith.constant 50 : i64  %y = arith.addi %x, %x : i64
           cf.switch %y : i64, [default: ^done {cases}] {blocks} ^done: return %y : i64
         }}"
    )
}

/// Lifts `text`, and checks that no branch is left and that `@main` returns the same.
#[track_caller]
fn lift(text: &str) -> String {
    let lifted = succeed(&["--lift-cf-to-scf"], text);
    assert!(!lifted.contains(" cf."), "a branch is left of:\n{text}");
    let expected = succeed(&["--run=main"], text);
    assert_eq!(succeed(&["--run=main"], &lifted), expected, "{text}");
    lifted
}

#[track_caller]
fn assert_linear(name: &str, program: impl Fn(usize) -> String) {
    let small = lift(&program(100)).len();
    let large = lift(&program(400)).len();
    // Four times the input also has longer names.
    assert!(large < 5 * small, "{name}: {small} bytes, then {large}");
    assert!(large < 400 * 2000, "{name}: {large} bytes");
}

#[test]
fn output_is_linear_in_the_number_of_exits() {
    for jump in JUMPS {
        for depth in [0, 1, 4] {
            if depth > 0 || !jump.contains('@') {
                let name = format!("{jump} in {depth} loops");
                assert_linear(&name, |count| many_exits(jump, count, depth));
            }
        }
    }
}

#[test]
fn output_is_linear_in_the_cases_of_a_switch() {
    assert_linear("switch", wide_switch);
}

#[test]
fn a_constant_stays_an_affine_symbol_in_a_later_segment() {
    let text = many_exits("^done", 40, 0)
        .replace("^next2:", "^next2: %size = arith.constant 3 : index")
        .replace("^next30:", "^next30: affine.for %j = 0 to %size {}");
    assert!(lift(&text).contains("affine.for"));
}

/// Makes a random reducible graph, whose blocks hash their numbers and the values that they see.
struct RandomGraph {
    state: u64,
    /// The loops, which nest. Each is entered only at its first block.
    loops: Vec<Range<usize>>,
    /// How many arguments each block has.
    arities: Vec<usize>,
    /// The dominators of each block that has a branch to it so far.
    dominators: Vec<Option<BTreeSet<usize>>>,
}

impl RandomGraph {
    const TYPES: [&str; 3] = ["i64", "i32", "i64"];

    fn new(seed: u64) -> Self {
        let mut graph = Self {
            state: seed,
            loops: Vec::new(),
            arities: Vec::new(),
            dominators: Vec::new(),
        };
        let count = 5 + graph.below(70);
        graph.arities = (0..count).map(|_| graph.below(4)).collect();
        graph.dominators = vec![None; count];
        graph.dominators[0] = Some(BTreeSet::new());
        for _ in 0..graph.below(8) {
            let start = graph.below(count);
            let end = start + 1 + graph.below(count - start);
            let crosses = |other: &Range<usize>| {
                other.contains(&start) && other.end < end
                    || (start..end).contains(&other.start) && end < other.end
            };
            if !graph.loops.iter().any(crosses) {
                graph.loops.push(start..end);
            }
        }
        graph
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(0x5851_f42d_4c95_7f2d)
            .wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    fn pick(&mut self, blocks: impl IntoIterator<Item = usize>) -> Option<usize> {
        let blocks: Vec<_> = blocks.into_iter().collect();
        blocks.get(self.below(blocks.len().max(1))).copied()
    }

    /// Returns the block's own number and those of its dominators.
    fn visible(&self, block: usize) -> BTreeSet<usize> {
        let mut visible = self.dominators[block].clone().unwrap();
        visible.insert(block);
        visible
    }

    /// Returns a successor with its operands, and notes the edge.
    fn edge(&mut self, from: usize, to: usize) -> String {
        let visible = self.visible(from);
        if to > from {
            let dominators = self.dominators[to].get_or_insert_with(|| visible.clone());
            dominators.retain(|block| visible.contains(block));
        }
        let types = &Self::TYPES[..self.arities[to]];
        let mut values = Vec::new();
        for ty in types {
            values.push(format!("%{ty}_{}", self.pick(visible.clone()).unwrap()));
        }
        if values.is_empty() {
            return format!("^b{to}");
        }
        format!("^b{to}({} : {})", values.join(", "), types.join(", "))
    }

    fn forward_edge(&mut self, from: usize) -> String {
        let reach = [3, 1000][self.below(2)];
        let enters_midway = |to: usize| {
            let mut entered = self.loops.iter().filter(|blocks| blocks.contains(&to));
            entered.any(|blocks| from < blocks.start && to != blocks.start)
        };
        let later = (from + 1..self.arities.len()).filter(|&to| !enters_midway(to));
        let targets: Vec<_> = later.take(reach).collect();
        let to = self.pick(targets).unwrap();
        self.edge(from, to)
    }

    fn terminator(&mut self, at: usize) -> String {
        let is_next_reached = self.dominators.get(at + 1).map(Option::is_some);
        if is_next_reached.is_none_or(|is_reached| is_reached && self.below(3) == 0) {
            return format!("return %i64_{at} : i64");
        }
        let next = self.edge(at, at + 1);
        let around = self.loops.iter().filter(|blocks| blocks.contains(&at));
        let headers: Vec<_> = around.map(|blocks| blocks.start).collect();
        match (self.below(8), self.pick(headers)) {
            (0, _) => format!("cf.br {next}"),
            (1, _) => {
                let cases: String = (0..self.below(8))
                    .map(|case| format!(", {case}: {}", self.forward_edge(at)))
                    .collect();
                format!("cf.switch %die{at} : i64, [default: {next} {cases}]")
            }
            (2 | 3, Some(header)) => {
                format!("cf.cond_br %again{at}, {}, {next}", self.edge(at, header))
            }
            (4, _) => format!("cf.cond_br %often{at}, {next}, {}", self.forward_edge(at)),
            _ => format!("cf.cond_br %rare{at}, {}, {next}", self.forward_edge(at)),
        }
    }

    fn block(&mut self, at: usize) -> String {
        let mut arguments = Vec::new();
        let mut body = String::new();
        for (position, ty) in Self::TYPES[..self.arities[at]].iter().enumerate() {
            arguments.push(format!("%a{position}_{at}: {ty}"));
            body += &format!(
                "%m{position}_{at} = func.call @mix_{ty}(%state, %a{position}_{at}) : (memref<i64>, {ty}) -> i64\n"
            );
        }
        let earlier = self.pick(self.dominators[at].clone().unwrap());
        let seen = earlier.map_or("%seed".to_owned(), |block| format!("%i64_{block}"));
        let ops = "%k# = arith.constant # : i64  %sum# = arith.addi %k#, SEEN : i64
            %i64_# = func.call @mix_i64(%state, %sum#) : (memref<i64>, i64) -> i64
            %i32_# = arith.trunci %i64_# : i64 to i32
            %die#, %rare#, %often#, %again# = func.call @roll(%i64_#, %fuel) : (i64, memref<i64>) -> (i64, i1, i1, i1)";
        body += &ops.replace('#', &at.to_string()).replace("SEEN", &seen);
        format!(
            "^b{at}({}): {body}\n{}\n",
            arguments.join(", "),
            self.terminator(at)
        )
    }

    fn program(mut self) -> String {
        self.arities[0] = 0;
        let blocks: String = (0..self.arities.len()).map(|at| self.block(at)).collect();
        format!(
            "func.func @f(%seed: i64, %state: memref<i64>, %fuel: memref<i64>) -> i64 {{
               cf.br ^b0 {blocks}
             }} {DRIVER}"
        )
    }
}

/// What a random graph calls, and a `@main` that runs the graph many times. Back edges need fuel.
const DRIVER: &str = "
func.func @mix_i64(%state: memref<i64>, %x: i64) -> i64 {
  %factor = arith.constant 6364136223846793005 : i64  %shift = arith.constant 29 : i64
  %old = memref.load %state[] : memref<i64>
  %sum = arith.addi %old, %x : i64  %product = arith.muli %sum, %factor : i64
  %high = arith.shrui %product, %shift : i64  %new = arith.xori %product, %high : i64
  memref.store %new, %state[] : memref<i64>
  return %new : i64
}
func.func @mix_i32(%state: memref<i64>, %x: i32) -> i64 {
  %wide = arith.extui %x : i32 to i64
  %new = call @mix_i64(%state, %wide) : (memref<i64>, i64) -> i64
  return %new : i64
}
func.func @roll(%hash: i64, %fuel: memref<i64>) -> (i64, i1, i1, i1) {
  %one = arith.constant 1 : i64  %six = arith.constant 6 : i64  %sides = arith.constant 13 : i64
  %die = arith.remui %hash, %sides : i64
  %rare = arith.cmpi eq, %die, %one : i64  %often = arith.cmpi ne, %die, %one : i64
  %old = memref.load %fuel[] : memref<i64>  %left = arith.subi %old, %one : i64
  memref.store %left, %fuel[] : memref<i64>
  %has_fuel = arith.cmpi sgt, %left, %one : i64  %wants = arith.cmpi slt, %die, %six : i64
  %again = arith.andi %has_fuel, %wants : i1
  return %die, %rare, %often, %again : i64, i1, i1, i1
}
func.func @main() -> i64 {
  %one = arith.constant 1 : i64  %runs = arith.constant 25 : i64  %full = arith.constant 80 : i64
  %state = memref.alloca() : memref<i64>  %fuel = memref.alloca() : memref<i64>
  memref.store %one, %state[] : memref<i64>
  scf.for %seed = %one to %runs step %one : i64 {
    memref.store %full, %fuel[] : memref<i64>
    %result = func.call @f(%seed, %state, %fuel) : (i64, memref<i64>, memref<i64>) -> i64
    %mixed = func.call @mix_i64(%state, %result) : (memref<i64>, i64) -> i64
  }
  %hash = memref.load %state[] : memref<i64>
  return %hash : i64
}";

#[test]
fn random_graphs_do_the_same_when_lifted() {
    for case in 0..u64::from(cases()) {
        lift(&RandomGraph::new(seed().wrapping_mul(1_000_003).wrapping_add(case)).program());
    }
}
