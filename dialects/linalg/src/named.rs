//! The named ops, which are the rows of a [table]. A row says how the op's loops index its
//! operands, and what its body computes. Three prototypes hold all the code.

mod table;

use hir_core::affine::AffineExpr;
use hir_core::prelude::*;
use hir_core::schema::Schema;
use hir_interpreter::Execute;

use crate::attributes::WindowSteps;
use crate::formula::{Formula, has_implied_body};
use crate::structured::nest::{Subscripts, indices_of};
use crate::structured::{is_indexed, shape_of, structured, structured_ops};
use crate::syntax::{Operands, parse_named, print_named};
use crate::{
    AnyShaped, IndexingMaps, Nest, StructuredOpInterface, TypeFn, Yield, contraction, rank_of_last,
};

/// The attribute in which mlir-opt keeps the maps of a named op. Only the generic form shows it.
pub(crate) const MEMOIZED_MAPS: &str = "linalg.memoized_indexing_maps";

pub(crate) const FILL: &str = "linalg.fill";

/// Finds a property or an attribute by name, in an op or in one that is being built.
type Attributes<'a> = &'a dyn Fn(&str) -> Option<Attr>;

/// One named op.
struct Row {
    formula: Formula,
    /// A letter for each loop, outermost first. Those that do not index the output reduce.
    loops: &'static str,
    /// The subscripts of the operands, which commas separate. `h+y` slides a window: it stands for
    /// `h * stride + y * dilation`. If this is empty, the op is elementwise, at any rank.
    subscripts: &'static str,
}

/// Returns the conversion that the property `cast` asks for.
pub(crate) fn cast_among(attributes: Attributes<'_>) -> TypeFn {
    attributes("cast")
        .and_then(Attr::to)
        .unwrap_or(TypeFn::Signed)
}

/// Returns the index of the loop that has `letter` among `loops`.
fn loop_index(loops: &str, letter: &str) -> AffineExpr {
    let position = loops
        .bytes()
        .position(|known| letter.as_bytes() == [known])
        .expect("a subscript names one of the loops");
    AffineExpr::dimension(position as u32)
}

/// Returns the subscripts of one operand, from the letters of its loops.
pub(crate) fn subscripts_of(loops: &str, letters: &str) -> Subscripts {
    let letters = letters.split_ascii_whitespace();
    letters.map(|letter| loop_index(loops, letter)).collect()
}

impl Row {
    fn of(schema: &Schema) -> &'static Self {
        let variant = schema.variant.expect("no prototype is registered");
        &table::rows_of(variant.prototype)[variant.row]
    }

    fn is_elementwise(&self) -> bool {
        self.subscripts.is_empty()
    }

    /// Returns the number of dimensions in which a window slides.
    fn window_rank(&self) -> usize {
        self.subscripts.matches('+').count()
    }

    /// Returns the loops of an op that is not elementwise.
    fn nest(&self, attributes: Attributes<'_>) -> Nest {
        let step = |name, dimension| {
            let steps = attributes(name).and_then(Attr::to::<WindowSteps>);
            steps
                .and_then(|steps| steps.get(dimension, self.window_rank()))
                .unwrap_or(1)
        };
        let mut windows = 0;
        let mut subscript = |text: &str| {
            let Some((position, offset)) = text.split_once('+') else {
                return loop_index(self.loops, text);
            };
            windows += 1;
            loop_index(self.loops, position) * step("strides", windows - 1)
                + loop_index(self.loops, offset) * step("dilations", windows - 1)
        };
        let operands = self.subscripts.split(',');
        let subscripts =
            operands.map(|text| text.split_ascii_whitespace().map(&mut subscript).collect());
        Nest::reducing(self.loops.len(), subscripts)
    }
}

fn has_strides(schema: &Schema) -> bool {
    schema
        .variant
        .is_some_and(|variant| variant.prototype == Windowed::SCHEMA)
}

/// Returns the loops of an op that is not elementwise, as its row and its properties give them.
fn declared_nest(schema: &Schema, attributes: Attributes<'_>) -> Nest {
    if has_strides(schema) {
        Row::of(schema).nest(attributes)
    } else {
        Row::of(schema).nest(&|_| None)
    }
}

/// Adds the memoized maps to `state`, if its op has them and they are missing.
fn memoize_maps(state: &mut OpState) {
    if !Row::of(state.schema).is_elementwise() && state.attribute(MEMOIZED_MAPS).is_none() {
        let maps = declared_nest(state.schema, &|name| state.attribute(name)).maps();
        state.add_attributes([(MEMOIZED_MAPS.into(), maps.to_attr())]);
    }
}

fn formula_of(schema: &Schema, attributes: Attributes<'_>) -> Formula {
    match Row::of(schema).formula {
        Formula::Copy(_) => Formula::Copy(cast_among(attributes)),
        formula => formula,
    }
}

fn nest_of(ir: &Ir, op: Op) -> Nest {
    let row = Row::of(op.schema(ir));
    if row.is_elementwise() {
        let depth = rank_of_last(ir, op);
        let subscripts = |ty| match shape_of(ty) {
            [] => Subscripts::new(),
            _ => indices_of(0..depth),
        };
        return Nest::parallel(depth, op.operands(ir).types(ir).map(subscripts));
    }
    match op
        .attribute(ir, MEMOIZED_MAPS)
        .and_then(Attr::to::<IndexingMaps>)
    {
        Some(maps) => Nest::reducing(row.loops.len(), maps.subscripts()),
        None => declared_nest(op.schema(ir), &|name| op.attribute(ir, name)),
    }
}

fn check_named(ir: &Ir, op: Op, types: &[Type]) -> Result<()> {
    let row = Row::of(op.schema(ir));
    let input_count = structured(ir, op).input_count(ir);
    row.formula
        .check_counts(input_count, types.len() - input_count)
        .map_err(|reason| op.error(ir, reason))?;
    if row.formula == Formula::Identity {
        ensure!(
            ir,
            op,
            !is_indexed(types[0]) && types[0] == types[1].element(),
            "needs an element of {} to fill it with, unlike {}",
            types[1],
            types[0]
        );
    }
    if has_strides(op.schema(ir)) {
        check_window(ir, op, row.window_rank())?;
    }
    if !row.is_elementwise()
        && let Some(memoized) = op.attribute(ir, MEMOIZED_MAPS)
    {
        ensure!(
            ir,
            op,
            memoized
                == declared_nest(op.schema(ir), &|name| op.attribute(ir, name))
                    .maps()
                    .to_attr(),
            "has '{MEMOIZED_MAPS}' that are not its indexing maps"
        );
    }
    Ok(())
}

fn check_window(ir: &Ir, op: Op, rank: usize) -> Result<()> {
    for name in ["strides", "dilations"] {
        let Some(steps) = op.attribute(ir, name).and_then(Attr::to::<WindowSteps>) else {
            continue;
        };
        ensure!(
            ir,
            op,
            (0..rank).all(|dimension| steps.get(dimension, rank).is_some_and(|step| step != 0)),
            "needs {rank} {name}, none of which is zero"
        );
    }
    Ok(())
}

/// Gives `state` the body and the maps that its row implies.
fn complete(ir: &mut Ir, state: &mut OpState, operands: &Operands) -> Result<()> {
    let formula = formula_of(state.schema, &|name| state.attribute(name));
    memoize_maps(state);
    operands.add_body(ir, state, formula)
}

/// Defines a prototype for each set of properties that a named op may have.
macro_rules! prototypes {
    ($($(#[$docs:meta])* $op:ident $text:literal { $($properties:tt)* })*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits(RecursiveEffects, SealedRegions, EndsWith<Yield>, Cost<1000>),
            implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
        )]
        pub(crate) struct $op {
            inputs: Variadic<Operand>,
            outputs: Variadic<Operand<AnyShaped>>,
            $($properties)*
            updated: Variadic<OpResult<RankedTensor>>,
            body: Region,
        }

        structured_ops!($op);

        impl StructuredOpInterface for $op {
            fn nest(self, ir: &Ir) -> Nest {
                nest_of(ir, *self)
            }

            fn formula(self, ir: &Ir) -> Option<Formula> {
                Some(formula_of(self.schema(ir), &|name| self.attribute(ir, name)))
            }

            fn check_own_rules(self, ir: &Ir, types: &[Type]) -> Result<()> {
                check_named(ir, *self, types)
            }

            fn is_contraction(self, ir: &Ir) -> bool {
                let row = Row::of(self.schema(ir));
                matches!(row.formula, Formula::MultiplyAdd(_)) && row.window_rank() == 0
            }
        }

        impl Syntax for $op {
            fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
                let operands = parse_named(parser, state)?;
                complete(parser.ir(), state, &operands)
            }

            fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
                print_named(ir, *self, printer, &[]);
            }

            fn fits_syntax(self, ir: &Ir) -> bool {
                has_implied_body(ir, structured(ir, *self))
            }

            fn complete_generic_form(state: &mut OpState) {
                memoize_maps(state);
            }
        }
    )*};
}

prototypes! {
    /// The prototype of the named ops without properties.
    Plain "linalg.plain" {}
    /// The prototype of the named ops that may read their input as unsigned.
    Converting "linalg.converting" {
        cast: Option<Property<TypeFn>>,
    }
    /// The prototype of the named ops whose window has strides and dilations.
    Windowed "linalg.windowed" {
        strides: Option<Property<WindowSteps>>,
        dilations: Option<Property<WindowSteps>>,
    }
}

/// Whether `op` is `linalg.fill`, and its body is the one that this implies.
pub(crate) fn is_fill(ir: &Ir, op: Op) -> bool {
    op.schema(ir).name == FILL && has_implied_body(ir, structured(ir, op))
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_variants::<Plain>(&table::PLAIN);
    registry.add_variants::<Converting>(&table::CONVERTING);
    registry.add_variants::<Windowed>(&table::WINDOWED);
}

/// Builds the named op or the matrix product called `name`, with its body and its results.
/// `attributes` may hold its `strides`, `dilations`, `cast` or `indexing_maps`.
///
/// ```
/// use hir_core::{Builder, Context, Module};
///
/// let text = "%0 = unrealized_conversion_cast to tensor<4x4xf32>";
/// let mut module = Module::parse(&Context::new(&[hir_linalg::register]), text).unwrap();
/// let last = module.body().last_op(&module).unwrap();
/// let matrix = last.result(&module, 0);
/// let builder = &mut Builder::after(&mut module, last);
/// hir_linalg::build_named(builder, "linalg.matmul", &[matrix, matrix], matrix, &[])?;
/// module.verify()?;
/// assert!(module.to_string().contains("%1 = linalg.matmul ins(%0, %0"));
/// # Ok::<(), hir_core::Diagnostic>(())
/// ```
///
/// # Errors
///
/// If there is no such op, or it has no body for these operands.
pub fn build_named(
    builder: &mut Builder<'_>,
    name: &str,
    inputs: &[Value],
    output: Value,
    attributes: &[(Name, Attr)],
) -> Result<Op> {
    let schema = builder.context().op(name);
    let Some(schema) =
        schema.filter(|schema| schema.dialect() == "linalg" && schema.variant.is_some())
    else {
        let message = format!("'{name}' is no named op of linalg");
        return Err(Diagnostic::error(builder.location(), message));
    };
    let operands = Operands {
        inputs: inputs.into(),
        outputs: smallvec![output],
    };
    let mut state = OpState::new(schema, builder.location());
    state.add_attributes(attributes.iter().copied());
    operands.add_to(&mut state);
    operands.infer_results(builder, &mut state);
    if contraction::SCHEMAS.contains(schema) {
        contraction::add_default_maps(&mut state);
        contraction::add_body(builder, &mut state, &operands)?;
    } else {
        complete(builder, &mut state, &operands)?;
    }
    Ok(builder.create(&state))
}
