//! `linalg.map` and `linalg.reduce`, whose body may be written as the name of one op: the payload.

use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_core::text::Argument;
use hir_interpreter::Execute;

use crate::structured::nest::indices_of;
use crate::structured::{element_type, shape_of, structured, structured_ops};
use crate::syntax::{Operands, name_elements, parse_with_list, print_operands, print_with_list};
use crate::{Nest, StructuredOpInterface, TensorOrMemRef, Yield, rank_of_last};

/// Computes each element of `init` from the elements of the inputs at the same indices.
#[op(
    name = "linalg.map",
    traits(RecursiveEffects, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub struct Map {
    inputs: Variadic<Operand<TensorOrMemRef>>,
    init: Operand<TensorOrMemRef>,
    updated: Variadic<OpResult<RankedTensor>>,
    mapper: Region,
}

/// Combines the elements of each input along `dimensions`, starting from those of its init. The
/// first half of the operands are the inputs, and the second half are the inits.
#[op(
    name = "linalg.reduce",
    traits(RecursiveEffects, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub struct Reduce {
    inputs_and_inits: Variadic<Operand<TensorOrMemRef>>,
    dimensions: Property<I64Array<'static>>,
    updated: Variadic<OpResult<RankedTensor>>,
    combiner: Region,
}

structured_ops!(Map, Reduce);

/// Checks that all of `types` have the same sizes, of which the same are dynamic.
fn check_same_shapes(ir: &Ir, op: Op, types: &[Type]) -> Result<()> {
    for pair in types.windows(2) {
        ensure!(
            ir,
            op,
            shape_of(pair[0]) == shape_of(pair[1]),
            "needs {} and {} to have the same shape",
            pair[0],
            pair[1]
        );
    }
    Ok(())
}

impl StructuredOpInterface for Map {
    fn input_count(self, ir: &Ir) -> usize {
        self.operands(ir).len().saturating_sub(1)
    }

    fn nest(self, ir: &Ir) -> Nest {
        let depth = rank_of_last(ir, *self);
        Nest::parallel(depth, self.operands(ir).map(|_| indices_of(0..depth)))
    }

    fn check_own_rules(self, ir: &Ir, types: &[Type]) -> Result<()> {
        check_same_shapes(ir, *self, types)
    }
}

impl Reduce {
    /// Returns the dimensions below `rank` that are not reduced.
    fn kept_dimensions(self, ir: &Ir, rank: usize) -> impl Iterator<Item = usize> + Clone {
        let reduced = Self::DIMENSIONS
            .get(ir, *self)
            .map_or(&[][..], |list| list.0);
        (0..rank).filter(move |&dimension| reduced.binary_search(&(dimension as i64)).is_err())
    }
}

impl StructuredOpInterface for Reduce {
    fn input_count(self, ir: &Ir) -> usize {
        self.operands(ir).len() / 2
    }

    fn nest(self, ir: &Ir) -> Nest {
        let mut types = self.operands(ir).types(ir);
        let depth = types.next().map_or(0, |ty| shape_of(ty).len());
        let count = self.input_count(ir);
        let inputs = std::iter::repeat_n(indices_of(0..depth), count);
        let inits = std::iter::repeat_n(indices_of(self.kept_dimensions(ir, depth)), count);
        Nest::reducing(depth, inputs.chain(inits))
    }

    fn check_own_rules(self, ir: &Ir, types: &[Type]) -> Result<()> {
        let (inputs, inits) = types.split_at(types.len() / 2);
        ensure!(
            ir,
            self,
            !inputs.is_empty() && inputs.len() == inits.len(),
            "needs at least one input, and an init for each"
        );
        check_same_shapes(ir, *self, inputs)?;
        check_same_shapes(ir, *self, inits)?;

        let shape = shape_of(inputs[0]);
        let I64Array(dimensions) = self.dimensions(ir);
        ensure!(
            ir,
            self,
            dimensions.is_sorted_by(|first, second| first < second)
                && dimensions
                    .iter()
                    .all(|at| (0..shape.len() as i64).contains(at)),
            "needs increasing dimensions of {}",
            inputs[0]
        );
        let kept = self.kept_dimensions(ir, shape.len()).map(|at| shape[at]);
        ensure!(
            ir,
            self,
            kept.eq(shape_of(inits[0]).iter().copied()),
            "needs {} to have the sizes of {} that are not reduced",
            inits[0],
            inputs[0]
        );
        Ok(())
    }
}

/// Which arguments of the body a payload takes.
#[derive(Clone, Copy)]
enum PayloadOperands {
    Inputs,
    LastInitFirst,
}

impl PayloadOperands {
    fn among(self, arguments: Values<'_>) -> Vec<Value> {
        let mut operands = arguments.to_vec();
        let last = operands.pop();
        if let (Self::LastInitFirst, Some(init)) = (self, last) {
            operands.insert(0, init);
        }
        operands
    }
}

/// Reads `{ dialect.op {attributes} }`, if it comes next.
fn parse_payload(parser: &mut Parser<'_>) -> Result<Option<OpState>> {
    if !parser.eat("{") {
        return Ok(None);
    }
    let mut payload = parser.mentioned_op()?;
    parser.attributes(&mut payload)?;
    parser.expect("}")?;
    Ok(Some(payload))
}

/// Reads `(%a: type, %b: type) {...}`.
fn parse_body(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let mut arguments = Vec::new();
    if parser.is_at("(") {
        arguments = parser.list(Brackets::Round, |parser| {
            let name = parser.defined_value_name()?;
            let ty = parser.colon_type()?;
            if parser.is_at("{") {
                // mlir-opt reads attributes here too, and drops them.
                parser.dictionary_entries()?;
            }
            let location = parser.trailing_location(name.location())?;
            Ok(Argument { name, ty, location })
        })?;
    }
    parser.region(state, &arguments)?;
    Ok(())
}

/// Gives `state` a body that yields the result of `payload`.
fn add_payload(
    ir: &mut Ir,
    state: &mut OpState,
    operands: &Operands,
    mut payload: OpState,
    taken: PayloadOperands,
) {
    let elements: Vec<_> = operands.types(ir).into_iter().map(element_type).collect();
    let region = ir.create_region();
    let block = region.add_block(ir);
    block.insert_arguments(ir, 0, &elements, state.location);
    payload.add_operands(taken.among(block.arguments(ir)));
    payload.result_types.extend(elements.last().copied());

    let mut builder = Builder::new(ir, Position::End(block), state.location);
    let results = builder.create(&payload).results(&builder).to_vec();
    Yield::build(&mut builder, &results);
    state.regions.push(region);
}

/// Returns the only op in the body of `op`, if its name and attributes say all about the body.
fn payload_of(ir: &Ir, op: Op, taken: PayloadOperands) -> Option<Op> {
    let body = structured(ir, op).body(ir);
    let payload = body.first_op(ir)?;
    let terminator = payload.next(ir)?;
    let has_foreign_properties = payload
        .cast::<hir_core::builtin::Unregistered>(ir)
        .is_some_and(|foreign| foreign.op_properties(ir).is_some());
    let says_all = terminator.next(ir).is_none()
        && terminator.attributes(ir).is_empty()
        && payload.results(ir).len() == 1
        && terminator.operands(ir).eq(payload.results(ir))
        && !payload.operands(ir).is_empty()
        && payload.operands(ir).eq(taken.among(body.arguments(ir)))
        && !payload.has_regions(ir)
        && !has_foreign_properties;
    if says_all { Some(payload) } else { None }
}

fn print_payload(ir: &Ir, payload: Op, printer: &mut Printer<'_>) {
    let mut entries = payload.attributes(ir).to_vec();
    if payload.is_registered(ir) {
        for property in payload.schema(ir).properties {
            if let Some(value) = payload.attribute(ir, property.name)
                && value != hir_arith::FastMath::default().to_attr()
            {
                entries.push((property.name.into(), value));
            }
        }
    }
    printer.text(" { ").text(&payload.name(ir));
    if !entries.is_empty() {
        printer.text(" ").attribute(Attr::dictionary(entries));
    }
    printer.text(" }");
}

fn print_body(ir: &Ir, body: Region, printer: &mut Printer<'_>) {
    printer.indented(|printer| {
        printer.newline().text("(");
        printer.list(body.arguments(ir), |printer, argument| {
            printer.value(argument).text(": ").ty(argument.ty(ir));
            printer.argument_location(argument)
        });
        printer.text(") ").body_with_terminator(body)
    });
}

/// The syntax of an op that may have a payload.
struct Form {
    taken: PayloadOperands,
    parse_operands: fn(&mut Parser<'_>, &mut OpState) -> Result<Operands>,
    print_operands: fn(&Ir, Op, &mut Printer<'_>),
}

impl Form {
    fn parse(&self, parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let payload = parse_payload(parser)?;
        let operands = (self.parse_operands)(parser, state)?;
        let Some(payload) = payload else {
            return parse_body(parser, state);
        };
        add_payload(parser.ir(), state, &operands, payload, self.taken);
        Ok(())
    }

    fn print(&self, ir: &Ir, op: Op, printer: &mut Printer<'_>) {
        let payload = payload_of(ir, op, self.taken);
        if let Some(payload) = payload {
            print_payload(ir, payload, printer);
        }
        (self.print_operands)(ir, op, printer);
        if payload.is_none() {
            print_body(ir, op.region(ir, 0), printer);
        }
    }
}

const MAP: Form = Form {
    taken: PayloadOperands::Inputs,
    parse_operands: |parser, state| {
        let operands = Operands::parse(parser, state)?;
        operands.infer_results(parser.ir(), state);
        parser.attributes(state)?;
        Ok(operands)
    },
    print_operands: |ir, op, printer| {
        print_operands(ir, op, printer);
        printer.attributes(op, &[]);
    },
};

const REDUCE: Form = Form {
    taken: PayloadOperands::LastInitFirst,
    parse_operands: |parser, state| parse_with_list(parser, state, "dimensions"),
    print_operands: |ir, op, printer| print_with_list(ir, op, printer, "dimensions"),
};

/// Gives each op its [`Form`], and a name for its first result.
macro_rules! forms {
    ($($op:ident $form:ident $result:literal;)*) => {$(
        impl Syntax for $op {
            fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
                $form.parse(parser, state)
            }

            fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
                $form.print(ir, *self, printer);
            }
        }

        impl NameResults for $op {
            fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
                name(self.result(ir, 0), format_args!($result));
            }

            fn name_arguments(self, ir: &Ir, _: Region, name: &mut ResultNamer<'_>) {
                name_elements(ir, *self, "init", name);
            }
        }
    )*};
}

forms! {
    Map MAP "mapped";
    Reduce REDUCE "reduced";
}
