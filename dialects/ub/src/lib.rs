//! The `ub` dialect: values and places that stand for undefined behaviour.

use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Halt, Outcome};

/// Adds the dialect to a context.
pub fn register(registry: &mut Registry) {
    register_ops!(registry, Poison, Unreachable);
    registry.add_attribute(WholePoison::DEFINITION);
    registry.add_constant_maker("ub", make_constant);
}

/// Builds a `ub.poison` of type `ty`, if `value` is `#ub.poison`.
fn make_constant(builder: &mut Builder<'_>, value: Attr, ty: Type) -> Option<Value> {
    if value != PoisonKind::default().0 {
        return None;
    }
    Some(Poison::build(builder, ty).output(builder))
}

hir_core::define_attribute! {
    /// The only kind of poison that this dialect has.
    struct WholePoison = "ub.poison" {}
}

/// `#ub.poison`, or another dialect's kind of poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoisonKind(pub Attr);

impl Default for PoisonKind {
    fn default() -> Self {
        Self(WholePoison {}.to_attr())
    }
}

impl AttrValue for PoisonKind {
    const DESCRIPTION: &'static str = "a kind of poison";

    fn from_attr(attr: Attr) -> Option<Self> {
        let is_poison = attr.to::<WholePoison>().is_some() || attr.is_opaque();
        is_poison.then_some(Self(attr))
    }

    fn to_attr(self) -> Attr {
        self.0
    }
}

/// Gives poison. A program whose behaviour depends on poison is undefined.
#[op(
    name = "ub.poison",
    traits(ConstantLike),
    implements(Execute),
    format = "attr-dict (`<` $value^ `>`)? `:` type($output)"
)]
pub struct Poison {
    #[default]
    value: Property<PoisonKind>,
    output: OpResult,
}

/// Ends a block that must never be reached. Reaching it is undefined behaviour.
#[op(
    name = "ub.unreachable",
    traits(Terminator, NoMemoryEffect),
    implements(Execute),
    format = "attr-dict"
)]
pub struct Unreachable {}

impl Execute for Poison {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        frame.set(self.output(ir), Datum::Poison)
    }
}

impl Execute for Unreachable {
    fn execute(self, _: &Ir, _: &mut Frame<'_, '_>) -> Outcome {
        Err(Halt::undefined("this was promised never to be reached"))
    }
}
