//! Integer and float expressions, selects and digits that may simplify.

use super::{Generator, Scope};

const EDGES: [i64; 9] = [0, 1, -1, 2, 3, 8, 127, -128, 100];
const INTEGER_PREDICATES: [&str; 8] = ["eq", "ne", "eq", "ne", "slt", "sge", "ule", "ugt"];
const FLOAT_PREDICATES: [&str; 10] = [
    "oeq", "une", "olt", "ule", "ogt", "uge", "one", "ord", "uno", "false",
];
/// The literals of type `f32` that floats are compared with. The last is a NaN.
const FLOATS: [&str; 8] = [
    "0.0",
    "-0.0",
    "2.5",
    "3.0",
    "-128.0",
    "127.0",
    "33554432.0",
    "0x7FC00000",
];

impl Generator<'_> {
    pub(super) fn number_bait(&mut self, scope: &mut Scope) {
        match self.below(10) {
            0 | 1 => self.nested_operations(scope),
            2 => self.extended_operands(scope),
            3 => self.chain_of_casts(scope),
            4 => self.two_results(scope),
            5 => self.nested_selects(scope),
            6 => self.converted_float(scope),
            7 => self.affine_chain(scope),
            _ => self.digits(scope),
        }
    }

    /// Returns an `i8` that is a variable, a constant near an edge, or now and then poison.
    fn byte(&mut self, scope: &Scope) -> String {
        match self.below(16) {
            0..10 => self.operand(&scope.bytes),
            10..15 => self.constant(&EDGES, "i8"),
            _ => self.define("ub.poison : i8"),
        }
    }

    /// Writes two ops that share an operand, and a comparison of the first with a constant.
    fn nested_operations(&mut self, scope: &mut Scope) {
        let shared = self.operand(&scope.bytes);
        let other = self.byte(scope);
        let (inner, outer) = self.pick(&[
            ("subi", "subi"),
            ("muli", "addi"),
            ("xori", "andi"),
            ("xori", "ori"),
            ("muli", "divsi"),
            ("muli", "divui"),
            ("maxsi", "remsi"),
            ("minui", "subi"),
        ]);
        let flags = match inner {
            "subi" | "muli" => self.pick(&["", " overflow<nsw>", " overflow<nuw>"]),
            _ => "",
        };
        let first = self.define(format_args!("arith.{inner} {shared}, {other}{flags} : i8"));
        let repeated = self.pick(&[&shared, &other]);
        let operands = self.pick(&[
            format!("{first}, {repeated}"),
            format!("{repeated}, {first}"),
        ]);
        let second = self.define(format_args!("arith.{outer} {operands} : i8"));
        self.reveal(scope, &second, "i8");
        scope.bytes.push(second);
        if self.below(2) == 1 {
            let limit = self.constant(&EDGES, "i8");
            self.compare(scope, &first, &limit, "i8");
        }
    }

    fn compare(&mut self, scope: &mut Scope, left: &str, right: &str, ty: &str) {
        let predicate = self.pick(&INTEGER_PREDICATES);
        let outcome = self.define(format_args!(
            "arith.cmpi {predicate}, {left}, {right} : {ty}"
        ));
        self.reveal(scope, &outcome, "i1");
        scope.conditions.push(outcome);
    }

    fn extended_byte(&mut self, scope: &Scope, ty: &str) -> String {
        let op = self.pick(&["extsi", "extsi", "extui"]);
        let byte = self.byte(scope);
        self.define(format_args!("arith.{op} {byte} : i8 to {ty}"))
    }

    fn extended_operands(&mut self, scope: &mut Scope) {
        let ty = self.pick(&["i16", "i32", "i12"]);
        let left = self.extended_byte(scope, ty);
        let right = match self.below(3) {
            0 => self.constant(&[0, 1, -1, 127, 128, 255, -129], ty),
            _ => self.extended_byte(scope, ty),
        };
        let op = self.pick(&["cmpi", "andi", "ori", "xori", "muli"]);
        if op == "cmpi" {
            return self.compare(scope, &left, &right, ty);
        }
        let wide = self.define(format_args!("arith.{op} {left}, {right} : {ty}"));
        if op != "muli" {
            return self.reveal(scope, &wide, ty);
        }
        let shift = self.pick(&["shrui", "shrsi"]);
        let distance = self.constant(&[8, 8, 7], ty);
        let shifted = self.define(format_args!("arith.{shift} {wide}, {distance} : {ty}"));
        let high = self.define(format_args!("arith.trunci {shifted} : {ty} to i8"));
        self.reveal(scope, &high, "i8");
    }

    fn chain_of_casts(&mut self, scope: &mut Scope) {
        // Each type has its width, with 0 for `index`.
        const TYPES: [(&str, u32); 5] =
            [("i64", 64), ("index", 0), ("i32", 32), ("i8", 8), ("i1", 1)];
        // A constant `index` would fold at 64 bits, so the chain starts from an argument.
        let mut value = self.pick(&scope.numbers[..2]);
        let (mut from, mut from_width) = TYPES[0];
        for _ in 0..2 + self.below(3) {
            let (to, to_width) = self.pick(&TYPES);
            let op = match (from_width, to_width) {
                _ if from == to => continue,
                (0, _) | (_, 0) => self.pick(&["index_cast", "index_castui"]),
                _ if to_width < from_width => "trunci",
                _ => self.pick(&["extsi", "extui"]),
            };
            value = self.define(format_args!("arith.{op} {value} : {from} to {to}"));
            (from, from_width) = (to, to_width);
        }
        self.reveal(scope, &value, from);
    }

    fn two_results(&mut self, scope: &mut Scope) {
        let (op, types, second_type) = self.pick(&[
            ("addui_extended", "i8, i1", "i1"),
            ("mulsi_extended", "i8", "i8"),
            ("mului_extended", "i8", "i8"),
        ]);
        let left = self.byte(scope);
        let right = self.byte(scope);
        let name = self.fresh_name();
        self.line(format_args!(
            "{name}:2 = arith.{op} {left}, {right} : {types}"
        ));
        self.reveal(scope, &format!("{name}#0"), "i8");
        if self.below(2) == 0 {
            self.reveal(scope, &format!("{name}#1"), second_type);
        }
    }

    fn nested_selects(&mut self, scope: &mut Scope) {
        let ty = self.pick(&["i8", "i8", "i1"]);
        let arm = |generator: &mut Self| match ty {
            "i1" => generator.constant(&[0, 1], ty),
            _ => generator.byte(scope),
        };
        let [first, second, third] = [(); 3].map(|()| arm(self));
        let condition = self.operand(&scope.conditions);
        let inner = self.define(format_args!(
            "arith.select {condition}, {first}, {second} : {ty}"
        ));
        let condition = self.operand(&scope.conditions);
        let arms = self.pick(&[format!("{inner}, {third}"), format!("{third}, {inner}")]);
        let outer = self.define(format_args!("arith.select {condition}, {arms} : {ty}"));
        self.reveal(scope, &outer, ty);
    }

    fn converted_float(&mut self, scope: &mut Scope) {
        let ty = self.pick(&["i8", "i32", "i64"]);
        let mut integer = self.operand(&scope.numbers);
        if ty != "i64" {
            integer = self.define(format_args!("arith.trunci {integer} : i64 to {ty}"));
        }
        let convert = self.pick(&["sitofp", "uitofp"]);
        let via = self.pick(&["f32", "f32", "f64", "f16"]);
        let mut float = self.define(format_args!("arith.{convert} {integer} : {ty} to {via}"));
        if via == "f16" {
            float = self.define(format_args!("arith.extf {float} : f16 to f64"));
        }
        if via != "f32" {
            float = self.define(format_args!("arith.truncf {float} : f64 to f32"));
        }
        let constant = self.pick(&FLOATS);
        let constant = self.define(format_args!("arith.constant {constant} : f32"));
        if self.below(3) == 2 {
            let op = self.pick(&["mulf", "divf"]);
            let [left, right] = [&float, &float]
                .map(|operand| self.define(format_args!("arith.negf {operand} : f32")));
            float = self.define(format_args!("arith.{op} {left}, {right} : f32"));
        }
        let predicate = self.pick(&FLOAT_PREDICATES);
        let outcome = self.define(format_args!(
            "arith.cmpf {predicate}, {float}, {constant} : f32"
        ));
        self.reveal(scope, &outcome, "i1");

        // A NaN may have any sign and payload, so only the bits of other floats are shown.
        let is_nan = self.define(format_args!("arith.cmpf uno, {float}, {float} : f32"));
        let zero = self.define("arith.constant 0.0 : f32");
        let shown = self.define(format_args!("arith.select {is_nan}, {zero}, {float} : f32"));
        let bits = self.define(format_args!("arith.bitcast {shown} : f32 to i32"));
        self.reveal(scope, &bits, "i32");
    }

    /// Writes affine ops, each of which may use the results of those before it.
    fn affine_chain(&mut self, scope: &mut Scope) {
        let mut dimensions = scope.dimensions.clone();
        for _ in 0..1 + self.below(3) {
            let (op, results) = self.pick(&[
                ("apply", "d0 * 4 + d1"),
                ("apply", "d0 + d1 - 3 - d0"),
                ("apply", "(d0 + d1) floordiv 4"),
                ("apply", "(d0 * 2 + d1) mod 4"),
                ("apply", "d0 ceildiv 3 + d1 mod 8"),
                ("apply", "d0 mod 4 + (d1 floordiv 4) * 4"),
                ("min", "d0, d1 + 1, 4"),
                ("min", "8 - d0, 8 - d1"),
                ("max", "d0, d1 * 2, 0"),
            ]);
            let first = self.operand(&dimensions);
            let second = self.operand(&dimensions);
            let map = format!("affine_map<(d0, d1) -> ({results})>");
            let result = self.define(format_args!("affine.{op} {map}({first}, {second})"));
            dimensions.push(result);
        }
        self.reveal(scope, &dimensions[dimensions.len() - 1], "index");
    }

    /// Returns the inner sizes of `count` digits, as a list. A size is often that of the last time.
    fn basis(&mut self, sizes: &[i64], count: usize) -> String {
        let mut list = Vec::new();
        for &usual in &sizes[sizes.len() + 1 - count..] {
            list.push(match self.below(8) {
                0..5 => usual.to_string(),
                5 => self.constant(&[usual], "index"),
                _ => self.pick(&["1", "2", "12"]).to_owned(),
            });
        }
        list.join(", ")
    }

    /// Divides an index into digits, joins some of those, and divides again.
    fn digits(&mut self, scope: &mut Scope) {
        let sizes = [2, self.pick(&[3, 1]), 4];
        let mut linear = match self.below(5) {
            4 => self.constant(&[0, 29, -7], "index"),
            _ => self.operand(&scope.dimensions),
        };
        for _ in 0..1 + self.below(2) {
            let count = 1 + self.below(4);
            let basis = self.basis(&sizes, count);
            let name = self.fresh_name();
            let types = vec!["index"; count].join(", ");
            self.line(format_args!(
                "{name}:{count} = affine.delinearize_index {linear} into ({basis}) : {types}"
            ));
            let mut digits: Vec<_> = (0..count).map(|at| format!("{name}#{at}")).collect();
            let shown = self.pick(&digits);
            self.reveal(scope, &shown, "index");
            match self.below(6) {
                0 | 1 => {}
                2 => digits[0] = self.constant(&[0], "index"),
                3 => digits[count - 1] = self.operand(&scope.dimensions),
                4 if count < 4 => digits.insert(0, self.operand(&scope.dimensions)),
                _ => digits = digits.split_off(count / 2),
            }
            linear = self.join_digits(&digits, &sizes);
        }
        self.reveal(scope, &linear, "index");
    }

    fn join_digits(&mut self, digits: &[String], sizes: &[i64]) -> String {
        if let [high, low] = digits
            && self.below(3) == 2
        {
            let map = "affine_map<(d0, d1) -> (d0 * 4 + d1 + 1)>";
            return self.define(format_args!("affine.apply {map}({high}, {low})"));
        }
        let basis = self.basis(sizes, digits.len());
        let disjoint = self.pick(&["disjoint ", ""]);
        let digits = digits.join(", ");
        self.define(format_args!(
            "affine.linearize_index {disjoint}[{digits}] by ({basis}) : index"
        ))
    }
}
