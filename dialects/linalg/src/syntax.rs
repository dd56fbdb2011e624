//! The pieces of syntax that structured ops share: `ins(...) outs(...)`, and a hidden body.

use hir_core::attr::I64Array;
use hir_core::prelude::*;

use crate::formula::Formula;
use crate::named::MEMOIZED_MAPS;
use crate::structured::structured;

/// The operands of a structured op that is being read.
pub(crate) struct Operands {
    pub inputs: SmallVec<[Value; 4]>,
    pub outputs: SmallVec<[Value; 4]>,
}

impl Operands {
    /// Reads `<{properties}> {attributes} ins(...) outs(...)`, each of which is optional, and adds
    /// all of it to `state`.
    pub(crate) fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<Self> {
        if parser.is_at("<") {
            parser.enclosed(Brackets::Angle, |parser| parser.attributes(state))?;
        }
        parser.attributes(state)?;
        let operands = Self {
            inputs: parse_group(parser, "ins")?,
            outputs: parse_group(parser, "outs")?,
        };
        operands.add_to(state);
        Ok(operands)
    }

    pub(crate) fn add_to(&self, state: &mut OpState) {
        state.add_operands(self.inputs.iter().copied());
        state.add_operands(self.outputs.iter().copied());
    }

    pub(crate) fn types(&self, ir: &Ir) -> Vec<Type> {
        let values = self.inputs.iter().chain(&self.outputs);
        values.map(|value| value.ty(ir)).collect()
    }

    /// Gives `state` a result for each output that is a tensor.
    pub(crate) fn infer_results(&self, ir: &Ir, state: &mut OpState) {
        let types = self.outputs.iter().map(|output| output.ty(ir));
        state.result_types.extend(types.filter(|ty| ty.is_tensor()));
    }

    /// Gives `state` the body that computes `formula` on these operands.
    pub(crate) fn add_body(
        &self,
        ir: &mut Ir,
        state: &mut OpState,
        formula: Formula,
    ) -> Result<()> {
        let types = self.types(ir);
        let outcome = formula
            .check_counts(self.inputs.len(), self.outputs.len())
            .and_then(|()| formula.add_body(ir, state, &types));
        outcome.map_err(|reason| {
            let message = format!("'{}' {reason}", state.schema.name);
            Diagnostic::error(state.location, message)
        })
    }
}

/// Reads `keyword(%a, %b : type, type)`, if it comes next.
fn parse_group(parser: &mut Parser<'_>, keyword: &str) -> Result<SmallVec<[Value; 4]>> {
    if !parser.eat(keyword) {
        return Ok(SmallVec::new());
    }
    parser.enclosed(Brackets::Round, |parser| {
        let names = parser.value_names()?;
        parser.expect(":")?;
        let types = parser.separated(Parser::ty)?;
        parser.resolve_each(&names, &types)
    })
}

/// Prints ` ins(...) outs(...)`, without a group that is empty.
pub(crate) fn print_operands(ir: &Ir, op: Op, printer: &mut Printer<'_>) {
    let op = structured(ir, op);
    for (opening, values) in [(" ins(", op.inputs(ir)), (" outs(", op.outputs(ir))] {
        if !values.is_empty() {
            printer.text(opening).values(values.clone());
            printer.text(" : ").types(values.types(ir)).text(")");
        }
    }
}

/// Reads `{attributes} ins(...) outs(...) {attributes} -> types`, the syntax of a named op.
pub(crate) fn parse_named(parser: &mut Parser<'_>, state: &mut OpState) -> Result<Operands> {
    let operands = Operands::parse(parser, state)?;
    parser.attributes(state)?;
    state.result_types.extend(parser.optional_result_types()?);
    Ok(operands)
}

/// Prints what [`parse_named`] reads, without the properties that are `shown` already.
pub(crate) fn print_named(ir: &Ir, op: Op, printer: &mut Printer<'_>, shown: &[&str]) {
    printer.attributes(op, &[shown, &[MEMOIZED_MAPS]].concat());
    print_operands(ir, op, printer);
    printer.optional_result_types(op.results(ir));
}

/// Reads `indexing_maps = [...]`, if it comes next.
pub(crate) fn parse_indexing_maps(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    if parser.eat("indexing_maps") {
        parser.expect("=")?;
        state.add_attributes([("indexing_maps".into(), parser.attribute()?)]);
    }
    Ok(())
}

/// Reads `ins(...) outs(...) name = [1, 2] {attributes}`, and infers the results.
pub(crate) fn parse_with_list(
    parser: &mut Parser<'_>,
    state: &mut OpState,
    name: &str,
) -> Result<Operands> {
    let operands = Operands::parse(parser, state)?;
    operands.infer_results(parser.ir(), state);
    parser.expect(name)?;
    parser.expect("=")?;
    state.add_attributes([(name.into(), I64Array::parse(parser)?)]);
    parser.attributes(state)?;
    Ok(operands)
}

/// Prints what [`parse_with_list`] reads.
pub(crate) fn print_with_list(ir: &Ir, op: Op, printer: &mut Printer<'_>, name: &str) {
    print_operands(ir, op, printer);
    printer.text(" ").text(name).text(" = ");
    if let Some(list) = op.attribute(ir, name) {
        I64Array::print(list, printer);
    }
    printer.text(" ").attributes(op, &[name]);
}

/// Names the arguments of the body of `op` as `in`, or as `output` for those of its outputs.
pub(crate) fn name_elements(ir: &Ir, op: Op, output: &str, name: &mut ResultNamer<'_>) {
    let input_count = structured(ir, op).input_count(ir);
    let arguments = op.regions(ir).flat_map(|body| body.arguments(ir));
    for (position, argument) in arguments.enumerate() {
        let text = if position < input_count { "in" } else { output };
        name(argument, format_args!("{text}"));
    }
}
