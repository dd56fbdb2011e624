//! The interfaces of described ops.
//!
//! Each interface is implemented once, for a prototype that is never registered. The code finds
//! an op's description through its schema, and a case gets only the interfaces that it describes.

use hir_core::attr::SymbolRef;
use hir_core::number::Assumptions;
use hir_core::prelude::*;
use hir_core::schema::Schema;
use hir_core::{OperandField, ResultField};
use hir_interpreter::{Executable, Execute};

use crate::conditionals::{self, DescribedConditional};
use crate::execute;
use crate::meaning::{AccessPlan, Formula, Role, Target, View};
use crate::op::{Case, Family};

const HAS_ROLE: &str = "an op has only the interface of its role";

/// The prototype of all described ops.
#[op(name = "described.op", implements(Execute))]
pub(crate) struct Described {}

pub(crate) fn register(registry: &mut Registry, families: &[&'static Family]) {
    Described::attach_interfaces(registry);
    DescribedConditional::attach_interfaces(registry);
    for family in families {
        registry.add_partial_dialect(family.base().dialect());
        registry.add_schema(family.base());
        for schema in family.schemas() {
            registry.add_case(schema);
            attach(registry, schema);
        }
    }
}

fn attach(registry: &mut Registry, schema: &'static Schema) {
    let meaning = &Case::of_schema(schema).meaning;
    registry.share_interface::<Verifiable, Described>(schema);
    if meaning.needs_effect_interface() {
        registry.share_interface::<MemoryEffects, Described>(schema);
    }
    if execute::can_run(meaning) {
        registry.share_interface::<Executable, Described>(schema);
    }
    match meaning.role {
        None => {}
        Some(Role::Loop(_)) => {
            registry.share_interface::<Loop, Described>(schema);
            registry.share_interface::<RegionBranch, Described>(schema);
        }
        Some(Role::Conditional) => conditionals::attach(registry, schema),
        Some(Role::Exit(..)) => registry.share_interface::<EarlyExit, Described>(schema),
        Some(Role::View(_)) => registry.share_interface::<ViewLike, Described>(schema),
        Some(Role::Global(_)) => registry.share_interface::<GlobalAddress, Described>(schema),
        Some(Role::Access(_)) => registry.share_interface::<MemoryAccess, Described>(schema),
        Some(Role::Expression(_)) => registry.share_interface::<Computation, Described>(schema),
    }
}

impl Described {
    pub(crate) fn role(self, ir: &Ir) -> Option<&'static Role> {
        Case::of(ir, *self).meaning.role.as_ref()
    }

    /// Returns the values of an operand or result field.
    pub(crate) fn slot(self, ir: &Ir, slot: u8) -> Values<'_> {
        let schema = self.schema(ir);
        match slot.checked_sub(schema.operands.fields.len() as u8) {
            None => OperandField::new(schema, slot).values(ir, *self),
            Some(index) => ResultField::new(schema, index).values(ir, *self),
        }
    }

    /// Returns the value of a field that holds one.
    pub(crate) fn single(self, ir: &Ir, slot: u8) -> Value {
        self.slot(ir, slot).at(0)
    }

    /// Builds an access to this op's element: a store of `stored`, or else a load.
    fn build_access(self, builder: &mut Builder<'_>, stored: Option<Value>) -> Op {
        let own = access_plan(self.schema(builder));
        let mut state = match own.counterpart() {
            Some(schema) if own.stored.is_some() != stored.is_some() => {
                OpState::new(schema, builder.location())
            }
            _ => OpState::like(builder, *self),
        };
        state.location = builder.location();
        let access = self.access(builder);
        let plan = access_plan(state.schema);
        for index in 0..state.schema.operands.fields.len() as u8 {
            if index == plan.reference {
                state.add_operands([access.memref]);
            } else if Some(index) == plan.indices {
                state.add_operands(access.operands.clone());
            } else {
                state.add_operands(stored);
            }
        }
        if stored.is_none() {
            state.result_types.push(access.memref.ty(builder).element());
        }
        builder.create(&state)
    }
}

fn access_plan(schema: &Schema) -> &'static AccessPlan {
    match &Case::of_schema(schema).meaning.role {
        Some(Role::Access(plan)) => plan,
        _ => unreachable!("{HAS_ROLE}"),
    }
}

impl MemoryEffectOpInterface for Described {
    fn memory_effects(self, ir: &Ir) -> Effects {
        let mut effects = Effects::new();
        for effect in &Case::of(ir, *self).meaning.effects {
            let kind = effect.kind;
            match effect.slot {
                None => effects.push(Effect { kind, target: None }),
                Some(slot) => effects.extend(self.slot(ir, slot).map(|value| Effect {
                    kind,
                    target: Some(value),
                })),
            }
        }
        effects
    }
}

impl LoopLikeOpInterface for Described {
    fn shape(self, ir: &Ir) -> LoopShape {
        match self.role(ir) {
            Some(Role::Loop(plan)) => plan.shape(ir, *self),
            _ => unreachable!("{HAS_ROLE}"),
        }
    }
}

impl EarlyExitOpInterface for Described {
    fn target(self, ir: &Ir) -> Option<Op> {
        let mut around = self.ancestors(ir);
        match self.role(ir)? {
            Role::Exit(_, Target::Loop) => around.find(|op| op.interface::<Loop>(ir).is_some()),
            _ => around.find(|op| op.interface::<Function>(ir).is_some()),
        }
    }

    fn exit_kind(self, ir: &Ir) -> ExitKind {
        match self.role(ir) {
            Some(&Role::Exit(kind, _)) => kind,
            _ => unreachable!("{HAS_ROLE}"),
        }
    }
}

impl ViewLikeOpInterface for Described {
    fn view(self, ir: &Ir, _: usize) -> (Value, ViewKind) {
        match self.role(ir) {
            Some(Role::View(View::Of { source, kind })) => (self.single(ir, *source), kind.clone()),
            Some(&Role::View(View::Element { source, indices })) => {
                let axis = |index: Value| WindowAxis {
                    offset: index.into(),
                    dimension: None,
                    stride: Term::index(1),
                };
                (
                    self.single(ir, source),
                    ViewKind::Window(self.slot(ir, indices).map(axis).collect()),
                )
            }
            _ => unreachable!("{HAS_ROLE}"),
        }
    }
}

impl GlobalAddressOpInterface for Described {
    fn global_name(self, ir: &Ir) -> Name {
        match self.role(ir) {
            Some(&Role::Global(index)) => {
                hir_core::PropertyField::<SymbolRef>::new(index)
                    .required(ir, *self)
                    .0
            }
            _ => unreachable!("{HAS_ROLE}"),
        }
    }
}

impl MemoryAccessOpInterface for Described {
    fn access(self, ir: &Ir) -> Access<'_> {
        let plan = access_plan(self.schema(ir));
        Access {
            memref: self.single(ir, plan.reference),
            map: None,
            operands: plan
                .indices
                .map_or(Values::EMPTY, |indices| self.slot(ir, indices)),
            stored: plan.stored.map(|stored| self.single(ir, stored)),
        }
    }

    fn build_load(self, builder: &mut Builder<'_>) -> Value {
        self.build_access(builder, None).result(builder, 0)
    }

    fn build_store(self, builder: &mut Builder<'_>, value: Value) {
        self.build_access(builder, Some(value));
    }
}

impl ExpressionOpInterface for Described {
    fn expression(self, ir: &Ir) -> Expression {
        let Some(&Role::Expression(formula)) = self.role(ir) else {
            unreachable!("{HAS_ROLE}");
        };
        let value = |index| self.single(ir, index);
        let assumed = Assumptions::default();
        match formula {
            Formula::Binary(op, left, right) => {
                Expression::Binary(op, value(left), value(right), assumed)
            }
            Formula::Compare(predicate, left, right) => {
                Expression::Compare(predicate, value(left), value(right))
            }
            Formula::Select(condition, first, second) => {
                Expression::Select(value(condition), value(first), value(second))
            }
            Formula::Cast(sign, source) => Expression::Cast(value(source), sign, assumed),
        }
    }
}
