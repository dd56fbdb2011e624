//! Everything in a random program but its loops.

use super::{Generator, Scope};

const PREDICATES: [&str; 10] = [
    "slt", "sge", "sle", "sgt", "eq", "ne", "ult", "uge", "ule", "ugt",
];
pub(super) const MEMREF: &str = "memref<16xi64>";

impl Generator<'_> {
    pub(super) fn statements(&mut self, scope: &mut Scope, most: usize) {
        for _ in 0..self.below(most + 1) {
            match self.below(25) {
                0..3 => self.arithmetic(scope),
                3..5 => self.load(scope),
                5..7 => self.store(scope),
                7..9 => self.update(scope),
                9..12 => self.branch(scope),
                12 => self.choice(scope),
                13 => self.call(scope),
                14 if self.below(3) == 0 => self.stencil(scope),
                14 => self.rarity(scope),
                15 => self.affine(scope),
                16 => self.sweep(scope),
                17..21 => self.hazard(scope),
                _ if scope.depth < 3 => self.any_loop(scope),
                _ => self.division(scope),
            }
        }
    }

    /// A number that depends on all those of the scope from position `first` on.
    pub(super) fn digest(&mut self, scope: &Scope, first: usize) -> String {
        let factor = self.constant(&[31], "i64");
        let recent = scope.numbers[first.min(scope.numbers.len() - 1)..].to_vec();
        let mix = |total, next| {
            let scaled = self.define(format_args!("arith.muli {total}, {factor} : i64"));
            self.define(format_args!("arith.addi {scaled}, {next} : i64"))
        };
        recent.into_iter().reduce(mix).unwrap_or_default()
    }

    /// An operand or a constant of one of the integer types.
    pub(super) fn of_type(&mut self, scope: &Scope, ty: &str) -> String {
        match (self.below(3), ty) {
            (0, "i8") => self.constant(&[0, 1, 3, 7, -1, 100, 120, 126, 127, -128, -127, -100], ty),
            // A program with a larger index than 32 bits hold is run only at 64.
            (0, "index") if self.below(8) < 7 => self.constant(&[0, 1, 2, 3, 5, 9, -1, -4, 16], ty),
            (0, _) => self.constant(
                &[
                    0,
                    1,
                    2,
                    3,
                    5,
                    9,
                    -1,
                    -4,
                    16,
                    i64::MAX,
                    i64::MIN + 1,
                    -0x61C8_8646_80B5_83EB,
                ],
                ty,
            ),
            (_, "i8") => self.operand(&scope.bytes),
            (_, "index") => self.operand(&scope.indices),
            _ => self.pick(&scope.numbers[..2]),
        }
    }

    pub(super) fn arithmetic(&mut self, scope: &mut Scope) {
        let op = self.pick(&[
            "addi", "muli", "subi", "xori", "andi", "ori", "minsi", "maxui", "shrui", "nsw", "div",
        ]);
        let left = self.operand(&scope.numbers);
        let right = if self.below(3) == 2 {
            self.of_type(scope, "i64")
        } else {
            self.operand(&scope.numbers)
        };
        match op {
            "div" => self.division(scope),
            "nsw" => scope.numbers.push(self.define(format_args!(
                "arith.addi {left}, {right} overflow<nsw> : i64"
            ))),
            _ => scope
                .numbers
                .push(self.define(format_args!("arith.{op} {left}, {right} : i64"))),
        }
    }

    fn division(&mut self, scope: &mut Scope) {
        let op = self.pick(&["divsi", "remui", "floordivsi", "ceildivui"]);
        let left = self.operand(&scope.numbers);
        let right = self.pick(&scope.numbers[..2]);
        let bound = self.pick(&["", "", "maxsi", "ori", "minsi"]);
        let limit = self.constant(&[1, 0, -2, -1], "i64");
        let right = if bound.is_empty() {
            right
        } else {
            self.define(format_args!("arith.{bound} {right}, {limit} : i64"))
        };
        scope
            .numbers
            .push(self.define(format_args!("arith.{op} {left}, {right} : i64")));
    }

    /// A counter as it is, shifted, reversed or cast, with its type.
    fn moving(&mut self, scope: &Scope) -> (String, &'static str) {
        let (mut value, mut ty) = if scope.counters.is_empty() {
            ("%x".into(), "i64")
        } else {
            self.pick(&scope.counters.iter().rev().cloned().collect::<Vec<_>>())
        };
        for _ in 0..self.below(3) {
            let other = self.of_type(scope, ty);
            (value, ty) = match (self.below(6), ty) {
                (0, _) => (
                    self.define(format_args!("arith.addi {value}, {other} : {ty}")),
                    ty,
                ),
                (1, _) => (
                    self.define(format_args!("arith.subi {other}, {value} : {ty}")),
                    ty,
                ),
                (2, _) => (
                    self.define(format_args!("arith.subi {value}, {other} : {ty}")),
                    ty,
                ),
                (3, "i8") => (
                    self.define(format_args!("arith.extui {value} : i8 to i64")),
                    "i64",
                ),
                (3, "index") => (
                    self.define(format_args!("arith.index_cast {value} : index to i8")),
                    "i8",
                ),
                (_, "index") => (
                    self.define(format_args!("arith.index_cast {value} : index to i64")),
                    "i64",
                ),
                _ => (
                    self.define(format_args!("arith.index_cast {value} : {ty} to index")),
                    "index",
                ),
            };
        }
        (value, ty)
    }

    pub(super) fn condition(&mut self, scope: &mut Scope) -> String {
        let predicate = self.pick(&PREDICATES);
        let condition = match self.below(8) {
            0..4 => {
                let (value, ty) = self.moving(scope);
                let limit = self.of_type(scope, ty);
                self.define(format_args!(
                    "arith.cmpi {predicate}, {value}, {limit} : {ty}"
                ))
            }
            4 | 5 => return self.operand(&scope.conditions),
            6 => {
                let left = self.operand(&scope.numbers);
                let right = self.operand(&scope.numbers);
                self.define(format_args!(
                    "arith.cmpi {predicate}, {left}, {right} : i64"
                ))
            }
            _ => {
                let op = self.pick(&["andi", "ori", "xori"]);
                let left = self.condition(scope);
                let right = self.operand(&scope.conditions);
                self.define(format_args!("arith.{op} {left}, {right} : i1"))
            }
        };
        scope.conditions.push(condition.clone());
        condition
    }

    pub(super) fn widened(&mut self, value: &str, ty: &str) -> String {
        match ty {
            "i8" => self.define(format_args!("arith.extsi {value} : i8 to i64")),
            "index" => self.define(format_args!("arith.index_cast {value} : index to i64")),
            _ => value.into(),
        }
    }

    pub(super) fn choice(&mut self, scope: &mut Scope) {
        let chosen = if self.below(2) == 0 {
            let condition = self.condition(scope);
            let first = self.operand(&scope.numbers);
            let second = self.operand(&scope.numbers);
            self.define(format_args!(
                "arith.select {condition}, {first}, {second} : i64"
            ))
        } else {
            let op = self.pick(&["minsi", "maxsi", "minui", "maxui"]);
            let (value, ty) = self.moving(scope);
            let limit = self.of_type(scope, ty);
            let clamped = self.define(format_args!("arith.{op} {value}, {limit} : {ty}"));
            self.widened(&clamped, ty)
        };
        scope.numbers.push(chosen);
    }

    /// Writes `opening { ... } else { ... }`, with a number as its result.
    fn arms(&mut self, scope: &mut Scope, opening: &str, dialect: &str) {
        self.regions(
            scope,
            &format!("{opening} -> (i64) {{"),
            &["} else {", "}"],
            dialect,
        );
    }

    /// Writes an op that has a number as its result, and a region before each of `closings`.
    fn regions(&mut self, scope: &mut Scope, opening: &str, closings: &[&str], dialect: &str) {
        let result = self.define(opening);
        for closing in closings {
            let mut inner = scope.inner();
            self.statements(&mut inner, if scope.depth < 4 { 2 } else { 0 });
            let given = self.operand(&inner.numbers);
            self.line(format_args!("{dialect}.yield {given} : i64\n{closing}"));
        }
        scope.numbers.push(result);
    }

    fn branch(&mut self, scope: &mut Scope) {
        let condition = self.condition(scope);
        if self.below(2) == 1 {
            return self.arms(scope, &format!("scf.if {condition}"), "scf");
        }
        self.line(format_args!("scf.if {condition} {{"));
        let mut inner = scope.inner();
        self.statements(&mut inner, if scope.depth < 4 { 2 } else { 0 });
        self.update(&mut inner);
        self.line("}");
    }

    /// `memref[index] : type`.
    fn place(&mut self, scope: &Scope) -> String {
        let memref = self.operand(&scope.memrefs);
        let kind = self.below(8);
        let index = match kind {
            0..3 => self.constant(&[2, 3, 0], "index"),
            3 | 4 => self.operand(&scope.indices),
            _ => {
                let (index, mask) = (
                    self.operand(&scope.indices),
                    self.constant(&[7, 3], "index"),
                );
                self.define(format_args!("arith.andi {index}, {mask} : index"))
            }
        };
        match kind {
            2 => format!(
                "{}[] : memref<i64>",
                self.define("memref.get_global @cell : memref<i64>")
            ),
            7 => {
                let (offset, stride) = self.pick(&[(0, 1), (8, 1), (2, 1), (0, 2), (1, 2)]);
                let ty = format!("memref<8xi64, strided<[{stride}], offset: {offset}>>");
                format!(
                    "{}[{index}] : {ty}",
                    self.define(format_args!(
                        "memref.subview {memref}[{offset}] [8] [{stride}] : {MEMREF} to {ty}"
                    ))
                )
            }
            _ => format!("{memref}[{index}] : {MEMREF}"),
        }
    }

    pub(super) fn load(&mut self, scope: &mut Scope) {
        let place = self.place(scope);
        scope
            .numbers
            .push(self.define(format_args!("memref.load {place}")));
    }

    fn store(&mut self, scope: &Scope) {
        let place = self.place(scope);
        let value = self.operand(&scope.numbers);
        self.line(format_args!("memref.store {value}, {place}"));
    }

    pub(super) fn update(&mut self, scope: &mut Scope) {
        let place = self.place(scope);
        let term = self.operand(&scope.numbers);
        let old = self.define(format_args!("memref.load {place}"));
        let new = self.define(format_args!("arith.subi {term}, {old} : i64"));
        self.line(format_args!("memref.store {new}, {place}"));
    }

    /// Accesses to neighbouring elements.
    fn stencil(&mut self, scope: &mut Scope) {
        let index = scope.indices[scope.indices.len() - 1].clone();
        for _ in 0..2 + self.below(4) {
            let memref = self.pick(&["%a", "%a", "%b"]);
            let shift = self.constant(&[0, 1, 2, 3], "index");
            let place = format!(
                "{memref}[{}] : {MEMREF}",
                self.define(format_args!("arith.addi {index}, {shift} : index"))
            );
            if self.below(3) == 2 {
                let value = self.operand(&scope.numbers);
                self.line(format_args!("memref.store {value}, {place}"));
            } else {
                scope
                    .numbers
                    .push(self.define(format_args!("memref.load {place}")));
            }
        }
    }

    /// A small loop over memory that uses nothing from the loops around it, and may read what it writes.
    fn sweep(&mut self, scope: &mut Scope) {
        let [source, target] = [(); 2].map(|()| self.pick(&["%a", "%b"]));
        let [counter, sum] = [self.fresh(), self.fresh()];
        let [read, written] = [(); 2].map(|()| self.pick(&[0, 1, 8]));
        let total = self.define(format_args!(
            "affine.for {counter} = 0 to 3 iter_args({sum} = %x) -> (i64) {{"
        ));
        let element = self.define(format_args!(
            "affine.load {source}[{counter} + {read}] : {MEMREF}"
        ));
        let next = self.define(format_args!("arith.addi {sum}, {element} : i64"));
        if self.below(3) > 0 {
            self.line(format_args!(
                "affine.store {next}, {target}[{counter} + {written}] : {MEMREF}"
            ));
        }
        self.line(format_args!("affine.yield {next} : i64\n}}"));
        scope.numbers.push(total);
    }

    fn call(&mut self, scope: &mut Scope) {
        let memref = self.operand(&scope.memrefs);
        let first = self.operand(&scope.numbers);
        let second = self.operand(&scope.numbers);
        match self.below(5) {
            4 => scope
                .numbers
                .push(self.define(format_args!("func.call @square({first}) : (i64) -> i64"))),
            0 => scope.numbers.push(self.define(format_args!(
                "func.call @peek({memref}) : ({MEMREF}) -> i64"
            ))),
            1 => scope.numbers.push(self.define(format_args!(
                "func.call @quotient({first}, {second}) : (i64, i64) -> i64"
            ))),
            2 => self.line(format_args!(
                "func.call @poke({memref}, {first}) : ({MEMREF}, i64) -> ()"
            )),
            _ => scope
                .numbers
                .push(self.define(format_args!("func.call @external({first}) : (i64) -> i64"))),
        }
    }

    fn rarity(&mut self, scope: &mut Scope) {
        let condition = self.condition(scope);
        let first = self.operand(&scope.memrefs);
        let second = self.operand(&scope.memrefs);
        match self.below(7) {
            4 => {
                let index = self.operand(&scope.indices);
                let opening = format!("scf.index_switch {index} -> i64\ncase 1 {{");
                self.regions(
                    scope,
                    &opening,
                    &["}\ncase 2 {", "}\ndefault {", "}"],
                    "scf",
                );
            }
            5 => {
                let early = self.operand(&scope.numbers);
                let passed = self.fresh();
                let opening = format!(
                    "scf.execute_region -> i64 {{\ncf.cond_br {condition}, ^early({early} : i64), ^late\n\
                     ^early({passed}: i64):\nscf.yield {passed} : i64\n^late:"
                );
                self.regions(scope, &opening, &["}"], "scf");
            }
            6 => {
                let buffer = self.local_copy(scope, "alloca");
                scope.memrefs.push(buffer);
            }
            0 => self.line(format_args!("cf.assert {condition}, \"stopped\"")),
            1 => scope.memrefs.push(self.define(format_args!(
                "arith.select {condition}, {first}, {second} : {MEMREF}"
            ))),
            2 => {
                let table = self.define(format_args!("memref.get_global @table : {MEMREF}"));
                let index = self.operand(&scope.indices);
                scope
                    .numbers
                    .push(self.define(format_args!("memref.load {table}[{index}] : {MEMREF}")));
            }
            _ => {
                let buffer = self.local_copy(scope, "alloc");
                scope.memrefs.push(buffer.clone());
                self.update(scope);
                self.load(scope);
                scope.memrefs.pop();
                self.line(format_args!("memref.dealloc {buffer} : {MEMREF}"));
            }
        }
    }

    fn affine(&mut self, scope: &mut Scope) {
        let symbol = self.operand(&scope.symbols);
        let first = self.operand(&scope.dimensions);
        let second = self.operand(&scope.dimensions);
        let memref = self.operand(&scope.memrefs);
        let constraint = self.pick(&[
            "d0 - d1 >= 0",
            "d0 - 2 == 0",
            "d1 - d0 - 1 >= 0",
            "d0 - 1 >= 0, 4 - d0 >= 0",
            "d0 + d1 - 5 == 0",
            "d0 + d1 - s0 >= 0",
            "d0 - s0 >= 0",
        ]);
        match self.below(4) {
            0 => scope.numbers.push(self.define(format_args!("affine.load {memref}[{first} + 1] : {MEMREF}"))),
            1 => {
                let least =
                    self.define(format_args!("affine.min affine_map<(d0, d1) -> (3, d1 - d0)>({first}, {second})"));
                scope.numbers.push(self.widened(&least, "index"));
            }
            _ => self.arms(
                scope,
                &format!("affine.if affine_set<(d0, d1)[s0] : ({constraint})>({first}, {second})[{symbol}]"),
                "affine",
            ),
        }
    }
}
