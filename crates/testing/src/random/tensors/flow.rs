//! The loops and conditionals of a random program on tensors. Each passes on a running total and both
//! tensors.

use super::subsets::{Form, Slice, Subset};
use super::{Data, Generator, TENSOR_COUNT};

/// The start of a loop's body.
struct Body {
    data: Data,
    /// The position of the running total among the numbers.
    first_number: usize,
    /// The text that initializes the loop-carried values.
    assignments: String,
}

/// Makes the results of the op `result` the latest total and tensors.
fn receive(data: &mut Data, result: &str) {
    data.scalars.numbers.push(format!("{result}#0"));
    for position in 0..TENSOR_COUNT {
        data.replace(position, format!("{result}#{}", position + 1));
    }
}

impl Generator<'_> {
    /// Names the loop-carried values of a loop.
    fn start_body(&mut self, data: &Data) -> Body {
        let mut inner = data.inner();
        let total = self.fresh_name();
        let mut assignments = format!("{total} = {}", self.operand(&data.scalars.numbers));
        let first_number = inner.scalars.numbers.len();
        inner.scalars.numbers.push(total);
        for position in 0..TENSOR_COUNT {
            let carried = self.fresh_name();
            assignments += &format!(", {carried} = {}", data.containers[position].name);
            inner.replace(position, carried);
        }
        Body {
            data: inner,
            first_number,
            assignments,
        }
    }

    /// Returns the total and the tensors that a region passes on. Now and then the tensors are
    /// swapped, or one is an older version.
    fn passed_values(&mut self, mut data: Data, first_number: usize) -> String {
        let total = self.digest(&data.scalars, first_number);
        let are_whole = data.tensors().iter().all(|tensor| !tensor.is_tile);
        match self.below(20) {
            18 if are_whole => data.containers.swap(0, 1),
            19 if are_whole => {
                let ty = data.containers[0].ty.clone();
                data.stale.retain(|old| !old.is_tile && old.ty == ty);
                if !data.stale.is_empty() {
                    data.containers[0] = self.pick(&data.stale);
                }
            }
            _ => {}
        }
        format!("{total}, {}", data.names())
    }

    /// Writes the statements of a loop, and returns the values that it passes on.
    fn finish_body(&mut self, body: Body, counter: &str) -> String {
        let mut data = body.data;
        self.add_counter(&mut data.scalars, counter, "index");
        if self.below(4) < 3 {
            self.update_subset(&mut data);
        } else {
            self.tensor_statement(&mut data);
        }
        self.tensor_statements(&mut data, 3);
        self.passed_values(data, body.first_number)
    }

    pub(super) fn carrying_loop(&mut self, data: &mut Data) {
        let result = self.fresh_name();
        let counter = self.fresh_name();
        let types = format!("i64, {}", data.types());
        let start = self.constant(&[0, 0, 1], "index");
        let step = self.constant(&[1, 1, 2], "index");
        let bound = match self.below(4) {
            0 => self.constant(&[3, 4, 1, 0], "index"),
            1 | 2 => "%n".into(),
            _ => self.operand(&data.scalars.indices),
        };
        let body = self.start_body(data);
        let carried = format!("iter_args({}) -> ({types})", body.assignments);
        match self.below(6) {
            0..4 => {
                self.line(format_args!(
                    "{result}:3 = scf.for {counter} = {start} to {bound} step {step} {carried} {{"
                ));
                let passed = self.finish_body(body, &counter);
                self.line(format_args!("scf.yield {passed} : {types}\n}}"));
            }
            4 => {
                let bound = self.pick(&["3", "%n"]);
                self.line(format_args!(
                    "{result}:3 = affine.for {counter} = 0 to {bound} {carried} {{"
                ));
                let passed = self.finish_body(body, &counter);
                self.line(format_args!("affine.yield {passed} : {types}\n}}"));
            }
            _ => {
                self.line(format_args!(
                    "{result}:4 = scf.while ({}, {counter} = {start}) : ({types}, index) -> ({types}, index) {{",
                    body.assignments
                ));
                self.while_regions(body, &counter, &step, &bound);
            }
        }
        receive(data, &result);
    }

    /// Writes the regions of an `scf.while`, whose statements come before or after its test.
    fn while_regions(&mut self, mut body: Body, counter: &str, step: &str, bound: &str) {
        let types = format!("i64, {}, index", body.data.types());
        let [total, first, second, current] = [(); 4].map(|()| self.fresh_name());
        let header = format!(
            "}} do {{\n^bb0({total}: i64, {first}: {}, {second}: {}, {current}: index):",
            body.data.containers[0].ty, body.data.containers[1].ty
        );
        let goes_on = self.define(format_args!("arith.cmpi slt, {counter}, {bound} : index"));
        let yielded = if self.below(2) == 0 {
            let old_total =
                std::mem::replace(&mut body.data.scalars.numbers[body.first_number], total);
            self.line(format_args!(
                "scf.condition({goes_on}) {old_total}, {}, {counter} : {types}\n{header}",
                body.data.names()
            ));
            body.data.containers[0].name = first;
            body.data.containers[1].name = second;
            self.finish_body(body, &current)
        } else {
            let passed = self.finish_body(body, counter);
            self.line(format_args!(
                "scf.condition({goes_on}) {passed}, {counter} : {types}\n{header}"
            ));
            format!("{total}, {first}, {second}")
        };
        let next = self.define(format_args!("arith.addi {current}, {step} : index"));
        self.line(format_args!("scf.yield {yielded}, {next} : {types}\n}}"));
    }

    pub(super) fn carrying_conditional(&mut self, data: &mut Data) {
        let condition = self.condition(&mut data.scalars);
        let result = self.fresh_name();
        let types = format!("i64, {}", data.types());
        self.line(format_args!(
            "{result}:3 = scf.if {condition} -> ({types}) {{"
        ));
        for (least, closing) in [(1, "} else {"), (0, "}")] {
            let mut inner = data.inner();
            for _ in 0..least + self.below(2) {
                self.tensor_statement(&mut inner);
            }
            let passed = self.passed_values(inner, data.scalars.numbers.len());
            self.line(format_args!("scf.yield {passed} : {types}\n{closing}"));
        }
        receive(data, &result);
    }

    /// Writes a loop over tiles of the columns of a container, the last of which may be partial.
    pub(super) fn tiled_loop(&mut self, data: &mut Data) {
        let position = self.container(data);
        let result = self.fresh_name();
        let column = self.fresh_name();
        let types = format!("i64, {}", data.types());
        let zero = self.constant(&[0], "index");
        let width = self.pick(&[4, 3, 2]);
        let step = self.constant(&[width], "index");
        let bound = match self.below(3) {
            0 if !data.containers[position].is_tile => self.constant(&[7, 6], "index"),
            _ => self.size_of(&data.containers[position], 1),
        };
        let Body {
            data: mut inner,
            first_number,
            assignments,
        } = self.start_body(data);
        self.line(format_args!(
            "{result}:3 = scf.for {column} = {zero} to {bound} step {step} iter_args({assignments}) -> ({types}) {{"
        ));

        let size = if self.below(3) < 2 {
            let map = format!("affine_map<(d0)[s0] -> ({width}, s0 - d0)>");
            self.define(format_args!("affine.min {map}({column})[{bound}]"))
        } else {
            let rest = self.define(format_args!("arith.subi {bound}, {column} : index"));
            self.define(format_args!("arith.minsi {rest}, {step} : index"))
        };
        // Masks are often made of the latest index.
        inner.scalars.indices.push(size.clone());
        let whole = inner.containers[position].clone();
        let rows = if whole.is_tile { "1" } else { "2" };
        let slice = Slice {
            sizes: [rows.into(), size],
            column_stride: 1,
        };
        let subset = Subset {
            row: zero,
            column,
            form: Form::Slice(slice.clone()),
        };

        inner.containers[position] = self.slice_of(&whole, &subset, &slice);
        let favourite = std::mem::replace(&mut inner.favourite, position);
        self.tensor_statement(&mut inner);
        self.tensor_statements(&mut inner, 1);
        inner.favourite = favourite;
        let tile = std::mem::replace(&mut inner.containers[position], whole);
        self.write(&mut inner, position, &subset, &tile.name);

        let passed = self.passed_values(inner, first_number);
        self.line(format_args!("scf.yield {passed} : {types}\n}}"));
        receive(data, &result);
    }
}
