//! The loops of a random nest.

use super::accesses::Role;
use super::{
    GREATEST_OFFSET, GREATEST_SIZE, Linear, Loops, MOST_DEPTH, NestWriter, Scope, Unknown,
};

/// The values of a counter: from the greatest of `starts` to just before the least of `bounds`.
#[derive(Clone)]
pub(super) struct Range {
    starts: Vec<Linear>,
    bounds: Vec<Linear>,
    step: i64,
}

impl Range {
    fn ends(&self) -> impl Iterator<Item = &Linear> {
        self.starts.iter().chain(&self.bounds)
    }

    /// Whether the range depends on no counter, so that a loop at any place may have it.
    fn is_rectangular(&self) -> bool {
        let mut terms = self.ends().flat_map(|end| &end.terms);
        terms.all(|(unknown, _)| ["%n", "%m", "%k"].contains(&&*unknown.name))
    }

    fn counter(&self, name: String, is_affine: bool) -> Unknown {
        let low = self.starts.iter().map(Linear::low).max().unwrap_or(0);
        let stop = self.bounds.iter().map(Linear::high).min().unwrap_or(0);
        Unknown {
            name,
            low,
            high: low.max(stop - 1),
            is_affine,
        }
    }
}

/// A loop whose first line has been written.
struct OpenLoop {
    counter: Unknown,
    terminator: &'static str,
}

/// The text before and after the range of a loop that carries values.
#[derive(Default)]
struct Carrying {
    results: String,
    clause: String,
}

/// Returns `sums` as the map and the operands of an affine bound.
fn affine_bound(sums: &[Linear]) -> String {
    let mut operands = Vec::new();
    let mut dimension = |unknown: &Unknown| {
        operands.push(unknown.name.clone());
        format!("d{}", operands.len() - 1)
    };
    let results: Vec<_> = sums
        .iter()
        .map(|sum| sum.to_expression(&mut dimension))
        .collect();
    let dimensions: Vec<_> = (0..operands.len()).map(|at| format!("d{at}")).collect();
    format!(
        "affine_map<({}) -> ({})>({})",
        dimensions.join(", "),
        results.join(", "),
        operands.join(", ")
    )
}

impl NestWriter<'_, '_> {
    fn size(&mut self, depth: usize) -> Linear {
        if depth + 1 >= MOST_DEPTH {
            return Linear::number(self.out.pick(&[2, 3]));
        }
        if self.has_static_bounds || self.out.below(8) == 7 {
            return Linear::number(self.out.pick(&[8, 9, 5, 4, 7, 1, 0]));
        }
        Linear::parameter(self.out.pick(&["%n", "%n", "%m"]), GREATEST_SIZE)
    }

    fn range(&mut self, scope: &Scope) -> Range {
        let size = self.size(scope.counters.len());
        let mut range = Range {
            starts: vec![Linear::number(self.out.pick(&[0, 0, 0, 1]))],
            bounds: vec![size.clone()],
            step: self.out.pick(&[1, 1, 1, 1, 1, 1, 2, 3]),
        };
        if self.is_wild() {
            match self.out.below(3) {
                0 => range.starts[0] = Linear::parameter("%k", GREATEST_OFFSET),
                1 => range.starts[0] = Linear::number(-2),
                _ => range.bounds[0] = size.clone().plus(-1),
            }
        }
        if scope.counters.is_empty() || self.out.below(3) < 2 {
            return range;
        }

        let outer = self.out.pick(&scope.counters);
        let diagonal = Linear::of(&outer).plus(self.out.pick(&[0, 1]));
        match self.out.below(9) {
            0 | 1 => range.bounds[0] = diagonal,
            2 | 3 => range.starts[0] = diagonal,
            4 => range.bounds[0] = size.with(&outer, -1),
            5 => range.bounds.push(diagonal.plus(2)),
            6 => range.bounds.push(diagonal.with(&outer, 1)),
            7 => range.starts.push(diagonal.plus(-2)),
            _ => {
                range.starts[0] = diagonal.clone();
                range.bounds[0] = diagonal.plus(3);
            }
        }
        range
    }

    /// Writes the least or the greatest of `sums`, as the arithmetic op `pick` gives it.
    fn extreme(&mut self, sums: &[Linear], pick: &str) -> String {
        let mut extreme = self.index(&sums[0]);
        for sum in &sums[1..] {
            let other = self.index(sum);
            extreme = self.define(format_args!("arith.{pick} {extreme}, {other} : index"));
        }
        extreme
    }

    fn is_affine_loop(&mut self, range: &Range) -> bool {
        let is_wanted = match self.loops {
            Loops::Affine => true,
            Loops::Structured => false,
            Loops::Mixed => self.out.below(3) > 0,
        };
        is_wanted && range.ends().all(Linear::is_affine)
    }

    fn open_loop(&mut self, range: &Range, carrying: &Carrying) -> OpenLoop {
        if !self.is_affine_loop(range) {
            return self.open_structured_loop(range, carrying);
        }
        let name = self.out.fresh_name();
        self.line(format_args!(
            "{}affine.for {name} = max {} to min {} step {}{} {{",
            carrying.results,
            affine_bound(&range.starts),
            affine_bound(&range.bounds),
            range.step,
            carrying.clause
        ));
        OpenLoop {
            counter: range.counter(name, true),
            terminator: "affine.yield",
        }
    }

    /// Opens a loop that may count in a narrow type, without a sign, downwards or near `%far`.
    fn open_structured_loop(&mut self, range: &Range, carrying: &Carrying) -> OpenLoop {
        let mut ends = [
            self.extreme(&range.starts, "maxsi"),
            self.extreme(&range.bounds, "minsi"),
        ];
        let is_far = self.is_wild() && self.out.below(2) == 1;
        let ty = if self.is_wild() {
            self.out.pick(&["i32", "i64", "i8"])
        } else {
            "index"
        };
        let is_descending = self.out.has_toy && ty != "index" && self.out.below(3) == 2;
        for end in &mut ends {
            if is_descending {
                let last = self.index_constant(-1);
                *end = self.define(format_args!("arith.addi {end}, {last} : index"));
            }
            if is_far {
                *end = self.define(format_args!("arith.addi {end}, %far : index"));
            }
            if ty != "index" {
                *end = self.define(format_args!("arith.index_cast {end} : index to {ty}"));
            }
        }

        let [start, bound] = ends;
        let Carrying { results, clause } = carrying;
        let mut name = self.out.fresh_name();
        let mut terminator = "scf.yield";
        if is_descending {
            terminator = "toy.next";
            self.line(format_args!(
                "{results}toy.countdown {name} = {bound} downto {start}{clause} : {ty} {{"
            ));
        } else {
            let may_be_unsigned = range.ends().all(|end| end.low() >= 0) && self.is_wild();
            let sign = if may_be_unsigned { "unsigned " } else { "" };
            let step = self.out.constant(&[range.step], ty);
            self.line(format_args!(
                "{results}scf.for {sign}{name} = {start} to {bound} step {step}{clause} : {ty} {{"
            ));
        }
        if ty != "index" {
            name = self.define(format_args!("arith.index_cast {name} : {ty} to index"));
        }
        if is_far {
            name = self.define(format_args!("arith.subi {name}, %far : index"));
        }
        OpenLoop {
            counter: range.counter(name, false),
            terminator,
        }
    }

    /// Writes a loop with `depth` levels. `ranges` holds the rectangular ranges of earlier loops,
    /// which later ones often share.
    pub(super) fn any_loop(&mut self, scope: &mut Scope, depth: usize, ranges: &mut Vec<Range>) {
        let level = scope.counters.len();
        let range = match ranges.get(level) {
            Some(earlier) if self.out.below(4) < 3 => earlier.clone(),
            _ => self.range(scope),
        };
        if ranges.len() == level && range.is_rectangular() {
            ranges.push(range.clone());
        }

        match self.out.below(12) {
            9 if depth == 2 => self.parallel_loop(scope, &range, ranges),
            7..=9 if depth == 1 => self.reduction(scope, &range, depth, ranges),
            10 => self.reduction(scope, &range, depth, ranges),
            11 if level > 0 => self.reduction_in_temporary(scope, &range, depth, ranges),
            _ => {
                let open = self.open_loop(&range, &Carrying::default());
                let inner = &mut scope.clone();
                inner.counters.push(open.counter);
                self.body(inner, depth - 1, ranges);
                self.line(format_args!("{}\n}}", open.terminator));
            }
        }
    }

    /// Writes statements, with loops of `depth` levels among them.
    fn body(&mut self, scope: &mut Scope, depth: usize, ranges: &mut Vec<Range>) {
        if depth == 0 {
            for _ in 0..self.out.pick(&[1, 1, 1, 1, 1, 2, 2, 2, 3, 0]) {
                self.statement(scope);
            }
            return;
        }
        for _ in 0..self.out.pick(&[1, 1, 1, 1, 2]) {
            if self.out.below(5) == 4 {
                self.statement(scope);
            }
            self.any_loop(scope, depth, ranges);
        }
        if self.out.below(5) == 4 {
            self.statement(scope);
        }
    }

    /// Writes a loop that carries one or two values, and mostly stores its results.
    fn reduction(
        &mut self,
        scope: &mut Scope,
        range: &Range,
        depth: usize,
        ranges: &mut Vec<Range>,
    ) {
        let mut cells = Vec::new();
        let mut arguments = Vec::new();
        let mut results = Vec::new();
        let mut pairs = Vec::new();
        for _ in 0..self.out.pick(&[1, 1, 1, 2]) {
            let cell = self.cell(scope, Role::Output);
            let init = match self.out.below(2) {
                0 if !scope.counters.is_empty() => self.load(&cell),
                _ => self.out.operand(&scope.numbers),
            };
            let argument = self.out.fresh_name();
            pairs.push(format!("{argument} = {init}"));
            cells.push(cell);
            arguments.push(argument);
            results.push(self.out.fresh_name());
        }
        let types = vec![self.element; cells.len()].join(", ");
        let carrying = Carrying {
            results: format!("{} = ", results.join(", ")),
            clause: format!(" iter_args({}) -> ({types})", pairs.join(", ")),
        };

        let open = self.open_loop(range, &carrying);
        let inner = &mut scope.clone();
        inner.counters.push(open.counter);
        inner.numbers.extend(arguments.iter().cloned());
        if depth > 1 || self.is_wild() {
            self.body(inner, depth - 1, ranges);
        }
        if self.is_wild() {
            arguments.reverse();
        }
        for argument in &mut arguments {
            let number = self.number(inner);
            *argument = self.mix(argument, &number);
        }
        self.line(format_args!(
            "{} {} : {types}\n}}",
            open.terminator,
            arguments.join(", ")
        ));

        for (result, cell) in results.iter().zip(&cells) {
            if !scope.counters.is_empty() && !self.is_wild() {
                self.store(result, cell);
            }
        }
        scope.numbers.extend(results);
    }

    /// Writes a loop that adds up in a cell which all iterations around it share.
    fn reduction_in_temporary(
        &mut self,
        scope: &mut Scope,
        range: &Range,
        depth: usize,
        ranges: &mut Vec<Range>,
    ) {
        let temporary = self.scalar_cell();
        let init = self.number(scope);
        self.store(&init, &temporary);

        let open = self.open_loop(range, &Carrying::default());
        let inner = &mut scope.clone();
        inner.counters.push(open.counter);
        if depth > 1 {
            self.body(inner, depth - 1, ranges);
        }
        self.update(inner, &temporary);
        self.line(format_args!("{}\n}}", open.terminator));

        let total = self.load(&temporary);
        let cell = self.cell(scope, Role::Output);
        self.store(&total, &cell);
    }

    /// Writes a parallel loop of two dimensions, in which each iteration changes a cell of its own.
    fn parallel_loop(&mut self, scope: &Scope, first: &Range, ranges: &[Range]) {
        let second = match ranges.get(scope.counters.len() + 1) {
            Some(earlier) => earlier.clone(),
            None => self.range(scope),
        };
        let is_affine = self.is_affine_loop(first) && second.ends().all(Linear::is_affine);
        let names = [self.out.fresh_name(), self.out.fresh_name()];
        let mut starts = Vec::new();
        let mut bounds = Vec::new();
        let mut steps = Vec::new();
        let inner = &mut scope.clone();
        for (range, name) in [first, &second].into_iter().zip(&names) {
            inner.counters.push(range.counter(name.clone(), is_affine));
            if is_affine {
                let list = |sums: &[Linear]| {
                    Vec::from_iter(sums.iter().map(Linear::to_subscript)).join(", ")
                };
                starts.push(format!("max({})", list(&range.starts)));
                bounds.push(format!("min({})", list(&range.bounds)));
                steps.push(range.step.to_string());
            } else {
                starts.push(self.extreme(&range.starts, "maxsi"));
                bounds.push(self.extreme(&range.bounds, "minsi"));
                steps.push(self.index_constant(range.step));
            }
        }
        let dialect = if is_affine { "affine" } else { "scf" };
        let [names, starts, bounds, steps] =
            [&names[..], &starts, &bounds, &steps].map(|list| list.join(", "));
        self.line(format_args!(
            "{dialect}.parallel ({names}) = ({starts}) to ({bounds}) step ({steps}) {{"
        ));
        self.independent_update(inner);
        self.line("}");
    }
}
