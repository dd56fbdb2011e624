//! `cf.switch`.

use std::ops::Range;

use hir_core::attr::{DenseElements, I32Array};
use hir_core::prelude::*;

/// Goes to the block of the first case that equals an integer, or else to the default.
#[op(
    name = "cf.switch",
    traits(NoMemoryEffect, Terminator),
    implements(Syntax, Verify, BranchOpInterface)
)]
pub struct Switch {
    flag: Operand<AnyInteger>,
    default: Successor,
    default_values: Variadic<Operand>,
    targets: Variadic<Successor>,
    /// The values that are passed to the cases, one case after another.
    target_values: Variadic<Operand>,
    /// How many of `target_values` go to each case.
    case_operand_segments: Property<I32Array<'static>>,
    /// A vector of the integer of each case.
    case_values: Option<Property<Attr>>,
}

impl Switch {
    /// Returns the integer of each case.
    pub fn cases(self, ir: &Ir) -> impl Iterator<Item = Int> + use<> {
        let dense = match self.case_values(ir).map(Attr::kind) {
            Some(AttrKind::Dense(dense)) => Some(dense.numbers()),
            _ => None,
        };
        (0..self.targets(ir).len())
            .filter_map(move |position| Some(dense.as_ref()?.get(position).to_bits()))
    }

    /// Returns the attribute that holds `cases` for a flag of type `ty`, or `None` if there are no
    /// cases.
    pub fn case_attribute(ty: Type, cases: &[Int]) -> Option<Attr> {
        if cases.is_empty() {
            return None;
        }
        let mut bytes = Vec::new();
        for case in cases {
            case.write_bytes(&mut bytes);
        }
        let vector = Type::new(TypeKind::Vector {
            shape: &[cases.len() as i64],
            scalable: &[false],
            element: ty,
        });
        Some(Attr::new(AttrKind::Dense(DenseElements::new(
            vector, &bytes,
        ))))
    }
}

/// Reads the integer of a case. MLIR reads 64 bits with a sign, and keeps as many as the flag has.
fn parse_case(parser: &mut Parser<'_>, width: u32) -> Result<Int> {
    let location = parser.location();
    if !parser.is_at_number() {
        let bit = parser.one_of(&["false", "true"])?;
        return Ok(Int::new(width, bit as i64));
    }
    let is_negative = parser.is_at("-");
    let case = parser.number(Type::integer(width.max(64)))?.to_bits();
    let Some(small) = case.to_i64().filter(|&small| (small < 0) == is_negative) else {
        parser.warn(Diagnostic::error(
            location,
            "a case must fit 64 bits with its sign, except in generic form",
        ));
        return Ok(Int::from_big(width, &case.to_big(Sign::Signed)));
    };
    Ok(Int::new(width, small))
}

/// Reads `: ^block(%a : i32)`.
fn parse_target(parser: &mut Parser<'_>, state: &mut OpState) -> Result<SmallVec<[Value; 4]>> {
    parser.expect(":")?;
    state.successors.push(parser.successor()?);
    if !parser.is_at("(") {
        return Ok(SmallVec::new());
    }
    parser.enclosed(Brackets::Round, |parser| {
        let names = parser.value_names()?;
        parser.expect(":")?;
        let types = parser.separated(Parser::ty)?;
        parser.resolve_each(&names, &types)
    })
}

/// Prints `: ^block(%a : i32)`.
fn print_target(ir: &Ir, printer: &mut Printer<'_>, block: Block, passed: Values<'_>) {
    printer.text(": ").successor(block);
    if !passed.is_empty() {
        printer
            .text("(")
            .values(passed.clone())
            .text(" : ")
            .types(passed.types(ir))
            .text(")");
    }
}

impl Syntax for Switch {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let flag = parser.value_name()?;
        let ty = parser.colon_type()?;
        state.add_operands([parser.resolve(flag, ty)?]);
        parser.expect(",")?;
        parser.expect("[")?;
        parser.expect("default")?;
        let default_values = parse_target(parser, state)?;
        state.add_operands(default_values);

        let mut cases = Vec::new();
        let mut values = Vec::new();
        let mut sizes = Vec::new();
        while parser.eat(",") {
            cases.push(parse_case(parser, ty.width().unwrap_or(64))?);
            let passed = parse_target(parser, state)?;
            sizes.push(passed.len() as i64);
            values.extend(passed);
        }
        parser.expect("]")?;

        state.add_operands(values);
        state.set(Self::CASE_OPERAND_SEGMENTS, I32Array(&sizes));
        if let Some(cases) = Self::case_attribute(ty, &cases) {
            state.set(Self::CASE_VALUES, cases);
        }
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let flag = self.flag(ir);
        printer
            .text(" ")
            .value(flag)
            .text(" : ")
            .ty(flag.ty(ir))
            .text(", [");
        printer.newline().text("  default");
        print_target(ir, printer, self.default(ir), self.default_values(ir));

        let I32Array(sizes) = self.case_operand_segments(ir);
        let mut rest = self.target_values(ir);
        for ((case, block), &size) in self.cases(ir).zip(self.targets(ir)).zip(sizes) {
            let sign = if case.width() >= 64 {
                Sign::Signed
            } else {
                Sign::Unsigned
            };
            printer
                .text(",")
                .newline()
                .text("  ")
                .text(&case.to_big(sign).to_string());
            print_target(ir, printer, block, rest.slice(..size as usize));
            rest = rest.slice(size as usize..);
        }
        if !self.targets(ir).is_empty() {
            printer.newline();
        }
        printer
            .text("]")
            .attributes(*self, &["case_values", "case_operand_segments"]);
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        self.flag(ir).ty(ir).width() <= Some(64)
            || self.cases(ir).all(|case| case.to_i64().is_some())
    }
}

impl Verify for Switch {
    fn verify(self, ir: &Ir) -> Result<()> {
        let sizes = self.case_operand_segments(ir).0;
        let count = self.targets(ir).len();
        let ty = self.flag(ir).ty(ir);
        let is_divided = sizes.iter().all(|&size| size >= 0)
            && sizes.iter().sum::<i64>() == self.target_values(ir).len() as i64;
        ensure!(
            ir,
            self,
            sizes.len() == count && is_divided,
            "needs 'case_operand_segments' to share its operands among its cases"
        );
        let are_cases = |cases: Attr| {
            let AttrKind::Dense(dense) = cases.kind() else {
                return false;
            };
            dense.ty().element() == ty && dense.ty().element_count() == Some(count as u64)
        };
        ensure!(
            ir,
            self,
            self.case_values(ir).map_or(count == 0, are_cases),
            "needs one {ty} for each of its {count} cases"
        );
        Ok(())
    }
}

impl BranchOpInterface for Switch {
    fn successor_operands(self, ir: &Ir, position: usize) -> Range<usize> {
        let Some(case) = position.checked_sub(1) else {
            return Self::DEFAULT_VALUES.range(ir, *self);
        };
        let first = Self::TARGET_VALUES.range(ir, *self).start;
        let segment = self.case_operand_segments(ir).segment(case);
        first + segment.start..first + segment.end
    }

    fn set_successor_operands(self, ir: &mut Ir, position: usize, values: &[Value]) {
        self.set_each_successor_operands(ir, &[(position, values.to_vec())]);
    }

    fn set_each_successor_operands(self, ir: &mut Ir, lists: &[(usize, Vec<Value>)]) {
        let passed = |position| {
            self.operands(ir)
                .slice(self.successor_operands(ir, position))
                .to_vec()
        };
        let mut all: Vec<_> = (0..self.successors(ir).len()).map(passed).collect();
        for (position, values) in lists {
            all[*position].clone_from(values);
        }
        let default = &all[0];
        let cases = &all[1..];
        let sizes: Vec<_> = cases.iter().map(|values| values.len() as i64).collect();
        Self::DEFAULT_VALUES.set(ir, *self, default);
        Self::TARGET_VALUES.set(ir, *self, &cases.concat());
        Self::CASE_OPERAND_SEGMENTS.set(ir, *self, Some(I32Array(&sizes)));
    }

    fn taken_successor(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<usize> {
        if self.targets(ir).is_empty() {
            return Some(0);
        }
        let flag = constants[0]?.as_int()?;
        let case = self.cases(ir).position(|case| case == *flag);
        // The default is successor 0, and the cases follow it.
        Some(case.map_or(0, |case| case + 1))
    }
}
