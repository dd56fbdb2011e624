//! Random programs that end, and are defined on most inputs.
//!
//! Only code in a loop may be undefined. So on empty arrays or a divisor of zero, a program whose
//! loops do not run shows whether a pass has moved such code too far.

use fastrand::Rng;

/// The arguments of `entry`: two lengths, whether the arrays are one, a bound, a divisor, a step and
/// a condition.
pub(crate) type Input = [i64; 7];

/// Calls `kernel`, and folds its result and all that it stored into one number.
const ENTRY: &str = "
fn entry(la: int, lb: int, same: int, n: int, d: int, s: int, c: int) -> int {
    let a = new int[la];
    let b = new int[lb];
    let f = new felt[4];
    for i in 0..la { a[i] = i * 5 % 7 - 2; }
    for i in 0..lb { b[i] = 9 - i * i; }
    if same != 0 { b = a; }
    let sum = kernel(a, b, f, n, d, s, c != 0);
    foreach e in a { sum = sum * 31 + e; }
    foreach e in b { sum = sum * 31 + e; }
    foreach e in f { sum = sum * 31 + int(e); }
    return sum;
}
";

const RESULT: &str = "x + y * 1009 + z * 65599 + int(p)";
const MAX_LOOP_DEPTH: usize = 3;
const MAX_STATEMENTS: usize = 22;

pub(crate) fn program(seed: u64) -> String {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        loops: Vec::new(),
        readable: Vec::new(),
        statements: 0,
        names: 0,
    };
    let helper = generator.pick(&[
        "return v * 3 + len(a);",
        "a[1] = a[1] + v; return v;",
        "foreach e, i in a { if e > v { return i; } } return -1;",
    ]);
    let mut body = generator.any_loop();
    if generator.random.bool() {
        body += &generator.any_loop();
    }
    format!(
        "fn helper(a: [int], v: int) -> int {{ {helper} }}
fn kernel(a: [int], b: [int], f: [felt], n: int, d: int, s: int, c: bool) -> int {{
let x = 1; let y = n; let z = 0; let p = felt(d); let own = new int[4]; let r = a;
{body}return {RESULT} + own[0] + own[1] * 7 + len(r);
}}{ENTRY}"
    )
}

pub(crate) fn inputs(seed: u64) -> Vec<Input> {
    let mut random = Rng::with_seed(!seed);
    let mut inputs = Vec::new();
    for position in 0..8 {
        let sign = if random.bool() { 1 } else { -1 };
        let mut input = [
            random.i64(4..9),
            random.i64(4..9),
            position % 2,
            random.i64(0..8),
            random.i64(1..5),
            sign * random.i64(1..4),
            random.i64(0..2),
        ];
        match position {
            5 => input[4] = 0,
            6 => input[..5].fill(0),
            7 => input[0] = 0,
            _ => {}
        }
        inputs.push(input);
    }
    inputs
}

struct OpenLoop {
    label: String,
    counter: String,
    /// The array for which the counter is a valid index, if any.
    indexed: Option<&'static str>,
    /// Whether the loop still ends if an iteration is cut short.
    can_continue: bool,
}

struct Generator {
    random: Rng,
    loops: Vec<OpenLoop>,
    /// The counters, elements and temporaries in scope.
    readable: Vec<String>,
    statements: usize,
    names: usize,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn some_loop(&mut self) -> &OpenLoop {
        let last = self.loops.len() - 1;
        let position = if self.random.bool() {
            last
        } else {
            self.random.usize(..=last)
        };
        &self.loops[position]
    }

    fn any_loop(&mut self) -> String {
        let label = self.fresh("l");
        let i = self.fresh("i");
        let array = self.pick(&["a", "b"]);
        let bound = self.pick(&["n", "n", "len(a)", "4", "1", "n - 2"]);
        let scope = self.readable.len();
        let mut open = OpenLoop {
            label: label.clone(),
            counter: i.clone(),
            indexed: None,
            can_continue: true,
        };
        let mut bottom = String::new();
        let mut after = String::new();
        let top = match self.random.u8(..12) {
            0 | 1 => format!("{label}: for {i} in {} {{", self.for_range()),
            2 | 3 => {
                open.indexed = Some(array);
                format!("{label}: for {i} in 0..len({array}) {{")
            }
            4 | 5 => {
                open.indexed = Some(array);
                self.readable.push(format!("e{i}"));
                format!("{label}: foreach e{i}, {i} in {array} {{")
            }
            6..=8 => {
                after = format!("z = z + {i};");
                format!("{label}: do {i} = {} {{", self.do_range())
            }
            kind => {
                let mut top = match kind {
                    9 => format!("let {i} = 0; {label}: while {i} < {bound} {{"),
                    _ => format!("let {i} = 0; {label}: loop {{ if {i} >= {bound} {{ break; }}"),
                };
                open.can_continue = self.random.bool();
                let place = if open.can_continue {
                    &mut top
                } else {
                    &mut bottom
                };
                *place += &format!(" {i} = {i} + 1;");
                top
            }
        };
        self.readable.push(i);
        self.loops.push(open);
        let body = self.block(4);
        if bottom.is_empty() && self.random.u8(..20) == 0 {
            bottom = self.exit();
        }
        self.loops.pop();
        self.readable.truncate(scope);
        format!("{top}\n{body}{bottom}}} {after}\n")
    }

    fn for_range(&mut self) -> &'static str {
        self.pick(&[
            "0..n",
            "0..n",
            "0..4",
            "1..n step 2",
            "-3..n step 3",
            "n..6",
            "0..n step max(s, 1)",
            "3..3",
            "2147483647 - n..2147483647",
            "2147483640..2147483647 step 3",
            "-2147483648..-2147483648 + n",
        ])
    }

    fn do_range(&mut self) -> &'static str {
        self.pick(&[
            "1, n",
            "n, 1, -1",
            "n, 3, s",
            "0, n * s, s",
            "2, n - 4, s",
            "0, 3",
            "7, 0, -2",
            "2147483647 - n, 2147483647",
            "2147483641, 2147483646, 2",
            "-2147483648 + n, -2147483648, -1",
            "2147483643, 2147483647 - n, s",
            "-2147483644, -2147483648 + n, s",
        ])
    }

    fn block(&mut self, most: usize) -> String {
        let scope = self.readable.len();
        let mut text = String::new();
        for _ in 0..self.random.usize(1..=most) {
            text += &self.statement();
            text.push('\n');
        }
        self.readable.truncate(scope);
        text
    }

    fn statement(&mut self) -> String {
        self.statements += 1;
        let kinds = if self.statements < MAX_STATEMENTS {
            22
        } else {
            11
        };
        let variable = self.pick(&["x", "y", "z"]);
        let value = self.integer(2);
        match self.random.u8(..kinds) {
            0 | 1 => format!("{variable} = {variable} * 3 + {value};"),
            // Only the last iteration's value is used, after the loop.
            2 => format!(
                "z = {} * 7 / {};",
                self.some_loop().counter.clone(),
                self.pick(&["3", "d"])
            ),
            3 => format!("{variable} = {value};"),
            4 => {
                let cell = self.element();
                let read = &self.readable[self.random.usize(..self.readable.len())];
                format!("own[0] = own[0] + 1; {cell} = {cell} + {read};")
            }
            5 | 6 => {
                let cell = self.element();
                format!("{cell} = {cell} + {value};")
            }
            7 => format!("{} = {value};", self.element()),
            8 => format!(
                "{} felt({value});",
                self.pick(&["p = p * p +", "f[1] = f[1] * p +", "f[2] ="])
            ),
            9 => {
                let name = self.fresh("t");
                self.readable.push(name.clone());
                format!("let {name} = {value};")
            }
            10 => self
                .pick(&[
                    "x = x + helper(b, y);",
                    "r = b;",
                    "y = y + r[0];",
                    "r = new int[4];",
                ])
                .into(),
            11..=13 => format!("if {} {{ {} }}", self.condition(), self.exit()),
            14 => format!(
                "if {} {{\n{}{} }}",
                self.condition(),
                self.block(2),
                self.exit()
            ),
            15 | 16 => format!("if {} {{\n{}}}", self.condition(), self.block(2)),
            19.. if self.loops.len() < MAX_LOOP_DEPTH => self.any_loop(),
            _ => format!(
                "if {} {{\n{}}} else {{\n{}}}",
                self.condition(),
                self.block(2),
                self.block(2)
            ),
        }
    }

    fn exit(&mut self) -> String {
        let kind = self.random.u8(..5);
        let target = self.some_loop();
        match kind {
            0 => format!("return {RESULT};"),
            1 | 2 if target.can_continue => format!("continue {};", target.label),
            _ => format!("break {};", target.label),
        }
    }

    fn condition(&mut self) -> String {
        let comparison = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.random.u8(..10) {
            0..=2 => self
                .pick(&[
                    "c",
                    "!c",
                    "d != 0",
                    "n > 3",
                    "len(a) > 0",
                    "c & s > 0",
                    "true",
                ])
                .into(),
            3..=6 => {
                let limit = self.pick(&["0", "1", "2", "3", "n", "n - 1", "d", "2147483645"]);
                format!("{} {comparison} {limit}", self.some_loop().counter)
            }
            7 => format!(
                "({}) {} ({})",
                self.condition(),
                self.pick(&["&", "|"]),
                self.condition()
            ),
            _ => format!("{} {comparison} {}", self.integer(1), self.integer(0)),
        }
    }

    fn element(&mut self) -> String {
        let kind = self.random.u8(..6);
        let array = self.pick(&["a", "a", "b", "b", "own"]);
        let fixed = self.pick(&["0", "0", "1", "3", "n & 3"]);
        let open = self.some_loop();
        match (kind, open.indexed) {
            (0 | 1, Some(indexed)) => format!("{indexed}[{}]", open.counter),
            (0, None) => format!("{array}[{} & 3]", open.counter),
            _ => format!("{array}[{fixed}]"),
        }
    }

    fn integer(&mut self, depth: u8) -> String {
        match self.random.u8(..if depth == 0 { 7 } else { 11 }) {
            0 => self
                .pick(&["1", "2", "-1", "5", "n", "d", "len(b)", "2147483647"])
                .into(),
            1 => self.pick(&["x", "y"]).into(),
            2 | 3 => self.readable[self.random.usize(..self.readable.len())].clone(),
            4 => self
                .pick(&["(100 / d)", "(n % d)", "(n / s)", "(n * d)"])
                .into(),
            5 | 6 => self.element(),
            7 => format!(
                "{}({}, {})",
                self.pick(&["min", "max"]),
                self.integer(depth - 1),
                self.integer(0)
            ),
            _ => {
                let operator = self.pick(&["+", "+", "-", "*", "^", "&"]);
                format!(
                    "({} {operator} {})",
                    self.integer(depth - 1),
                    self.integer(depth - 1)
                )
            }
        }
    }
}
