//! The interfaces of described conditionals, and how passes build one.

use hir_core::builders::ConditionalOps;
use hir_core::prelude::*;
use hir_core::schema::{Arity, Schema};
use hir_format::Kind;

use crate::op::Case;

/// The prototype of described conditionals, whose control flow is not that of a loop.
#[op(name = "described.conditional")]
pub(crate) struct DescribedConditional {}

impl ConditionalOpInterface for DescribedConditional {
    fn test(self, ir: &Ir) -> Test {
        Test::Value(self.operand(ir, 0))
    }

    fn set_test(self, ir: &mut Ir, _: Test, operands: &[Value]) {
        self.splice_operands(ir, 0..1, operands);
    }
}

impl RegionBranchOpInterface for DescribedConditional {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        from.one_of(ir, *self)
    }

    fn entry_successors(self, ir: &Ir, constants: &[Option<Attr>]) -> BranchPoints {
        match constants[0].and_then(Attr::to::<bool>) {
            Some(holds) => smallvec![BranchPoint::entering(
                ir,
                self.region(ir, usize::from(!holds))
            )],
            None => self.successor_regions(ir, BranchPoint::Parent),
        }
    }
}

/// The described conditionals of a context that passes may build.
#[derive(Default)]
struct Buildable(Vec<&'static Schema>);

/// A builder is a plain function, so each position in [`Buildable`] has its own. Passes use those of
/// other dialects in place of any further conditional.
const BUILDERS: [fn(&'static Schema) -> ConditionalOps; 4] =
    [builders::<0>, builders::<1>, builders::<2>, builders::<3>];

fn builders<const POSITION: usize>(schema: &'static Schema) -> ConditionalOps {
    ConditionalOps {
        schema,
        open: |builder, condition, types| {
            let mut state = OpState::new(buildable(builder, POSITION), builder.location());
            state.add_operands([condition]);
            state.result_types.extend_from_slice(types);
            builder.create_with_declared_regions(state, 0)
        },
        close: |builder, values| {
            let terminator = buildable(builder, POSITION).terminator();
            let mut state = OpState::new(
                terminator.expect("a conditional has a terminator"),
                builder.location(),
            );
            state.add_operands(values.iter().copied());
            builder.create(&state);
        },
    }
}

fn buildable(ir: &Ir, position: usize) -> &'static Schema {
    let service = ir.context().service::<Buildable>();
    service.expect("a builder is provided with its schema").0[position]
}

/// Whether an op of this kind can be made from an `i1` and any results, and ended with any values.
fn is_buildable(schema: &Schema) -> bool {
    let case = Case::of_schema(schema);
    let Some(ending) = case.meaning.terminator else {
        return false;
    };
    let needs_nothing = |layout: &crate::layout::Layout| {
        !layout
            .fields
            .of_kind(Kind::Property)
            .any(hir_format::Field::is_required)
            && layout.successors.is_empty()
    };
    let layout = &case.family.layout;
    let passes_anything = matches!(ending.base().operands.fields, [values] if values.arity == Arity::Variadic)
        && ending.layout.values.len() == 1
        && ending.layout.values[0].types.is_empty();
    case.conditions.is_empty()
        && case.meaning.parents.is_empty()
        && layout.values[0].allows(Type::I1)
        && layout.values[1].types.is_empty()
        && passes_anything
        && needs_nothing(layout)
        && needs_nothing(&ending.layout)
}

pub(crate) fn attach(registry: &mut Registry, schema: &'static Schema) {
    registry.share_interface::<Conditional, DescribedConditional>(schema);
    registry.share_interface::<RegionBranch, DescribedConditional>(schema);
    let known = &mut registry.service_mut::<Buildable>().0;
    if is_buildable(schema)
        && let Some(builders) = BUILDERS.get(known.len())
    {
        known.push(schema);
        registry.provide_for(schema.dialect(), |ty| ty == Type::I1, builders(schema));
    }
}
