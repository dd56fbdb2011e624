//! The bodies that named ops imply.
//!
//! A [`Formula`] and the element types give a [`Recipe`]: the list of ops that mlir-opt builds for
//! them. The parser builds a body from the recipe, and the printer leaves out only a body that
//! matches it.

mod scalar;

use hir_core::builtin::Unregistered;
use hir_core::prelude::*;
use hir_core::{Location, OpState};

use crate::structured::{Structured, element_type};
use crate::{ElementwiseKind, TypeFn, Yield};

/// What the body of a named op computes. Inputs are converted to the type of the output where a
/// [`TypeFn`] is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The input, which must have the type of the output.
    Identity,
    /// The input.
    Copy(TypeFn),
    /// A function of the inputs.
    Apply(ElementwiseKind),
    /// `output + lhs * rhs`.
    MultiplyAdd(TypeFn),
    /// `output + (lhs - lhs_zero) * (rhs - rhs_zero)`.
    Quantized,
    /// A function of the output and the first input. The second input gives only its shape.
    Pool(ElementwiseKind, TypeFn),
    /// A number between the first two inputs, hashed from the third and the two indices.
    Random,
}

impl Formula {
    pub(crate) fn input_count(self) -> usize {
        match self {
            Self::Identity | Self::Copy(_) => 1,
            Self::Apply(function) => function.arity(),
            Self::MultiplyAdd(_) | Self::Pool(..) => 2,
            Self::Random => 3,
            Self::Quantized => 4,
        }
    }

    /// Checks that an op with this formula may have so many operands.
    pub(crate) fn check_counts(self, inputs: usize, outputs: usize) -> Result<(), String> {
        if inputs == self.input_count() && outputs == 1 {
            return Ok(());
        }
        let needed = hir_core::diagnostic::counted(self.input_count(), "input");
        Err(format!(
            "needs {needed} and 1 output, but has {inputs} and {outputs}"
        ))
    }

    /// Adds the body for operands of `types` to `state`. Fails with the reason why there is none.
    pub(crate) fn add_body(
        self,
        ir: &mut Ir,
        state: &mut OpState,
        types: &[Type],
    ) -> Result<(), String> {
        let recipe = Recipe::new(self, types.iter().copied())?;
        state.regions.push(recipe.build(ir, state.location));
        Ok(())
    }
}

/// Whether the body of `op` computes just what the op's custom syntax implies.
pub(crate) fn has_implied_body(ir: &Ir, op: Structured) -> bool {
    let Some(formula) = op.formula(ir) else {
        return false;
    };
    let Ok(recipe) = Recipe::new(formula, op.operands(ir).types(ir)) else {
        return false;
    };
    let body = op.body(ir);
    body.body(ir).all(|inner| inner.is_used(ir))
        && body.ops(ir).all(|inner| inner.attributes(ir).is_empty())
        && (op.yielded(ir).get(0))
            .is_some_and(|value| recipe.describes(ir, body, recipe.yielded, value))
}

/// An argument of the body, or the result of one of its ops.
#[derive(Clone, Copy, Default)]
struct Node(usize);

/// One op of the body.
struct Step {
    name: &'static str,
    operands: SmallVec<[Node; 3]>,
    property: Option<Property>,
}

#[derive(Clone, Copy)]
struct Property {
    name: &'static str,
    value: Attr,
}

/// A body as data.
struct Recipe {
    argument_count: usize,
    /// The type of each node: the arguments, and then the result of each step.
    types: Vec<Type>,
    steps: Vec<Step>,
    yielded: Node,
}

/// A node, or the reason why the element types allow no body.
type Computed = Result<Node, String>;

impl Recipe {
    fn new(formula: Formula, operands: impl Iterator<Item = Type>) -> Result<Self, String> {
        let types: Vec<_> = operands.map(element_type).collect();
        formula.check_counts(types.len().saturating_sub(1), types.len().min(1))?;
        let mut recipe = Self {
            argument_count: types.len(),
            types,
            steps: Vec::new(),
            yielded: Node::default(),
        };
        recipe.yielded = recipe.compute(formula)?;
        Ok(recipe)
    }

    fn build(&self, ir: &mut Ir, location: Location) -> Region {
        let region = ir.create_region();
        let block = region.add_block(ir);
        let (argument_types, result_types) = self.types.split_at(self.argument_count);
        block.insert_arguments(ir, 0, argument_types, location);

        let mut values = block.arguments(ir).to_vec();
        let mut builder = Builder::new(ir, Position::End(block), location);
        for (step, &ty) in self.steps.iter().zip(result_types) {
            let mut state = step.start(&builder, location);
            state.add_operands(step.operands.iter().map(|node| values[node.0]));
            state.result_types.push(ty);
            let op = builder.create(&state);
            values.push(op.result(&builder, 0));
        }
        Yield::build(&mut builder, &[values[self.yielded.0]]);
        region
    }

    /// Whether `value` is computed from the arguments of `body` as `node` is. A constant may have
    /// left the body, and the operands of a commutative op may have been swapped.
    fn describes(&self, ir: &Ir, body: Block, node: Node, value: Value) -> bool {
        let Some(position) = node.0.checked_sub(self.argument_count) else {
            return body.arguments(ir).get(node.0) == Some(value);
        };
        let step = &self.steps[position];
        let Some(op) = value.defining_op(ir) else {
            return false;
        };
        let are_operands = |values: &mut dyn Iterator<Item = Value>| {
            let mut pairs = step.operands.iter().zip(values);
            pairs.all(|(&node, value)| self.describes(ir, body, node, value))
        };
        step.describes(ir, op)
            && value.ty(ir) == self.ty(node)
            && (are_operands(&mut op.operands(ir))
                || op.has::<Commutative>(ir) && are_operands(&mut op.operands(ir).rev()))
    }

    fn ty(&self, node: Node) -> Type {
        self.types[node.0]
    }

    fn op(&mut self, name: &'static str, operands: &[Node], ty: Type) -> Node {
        // The ops of `complex` are not registered, so their default has to be spelled out.
        let mut property = None;
        if name.starts_with("complex.") && name != "complex.create" {
            property = Some(Property {
                name: "fastmath",
                value: hir_arith::FastMath::default().to_attr(),
            });
        }
        let step = Step {
            name,
            operands: operands.into(),
            property,
        };
        self.add(step, ty)
    }

    /// Adds an op that has one property, and no operands.
    fn leaf(&mut self, name: &'static str, property: Property, ty: Type) -> Node {
        let step = Step {
            name,
            operands: SmallVec::new(),
            property: Some(property),
        };
        self.add(step, ty)
    }

    fn add(&mut self, step: Step, ty: Type) -> Node {
        self.steps.push(step);
        self.types.push(ty);
        Node(self.types.len() - 1)
    }
}

impl Step {
    /// Starts the op, which passes through as unregistered if the context lacks its dialect.
    fn start(&self, ir: &Ir, location: Location) -> OpState {
        let properties = self.property.map(|it| (Name::new(it.name), it.value));
        if let Some(schema) = ir.context().op(self.name) {
            let mut state = OpState::new(schema, location);
            state.add_attributes(properties);
            return state;
        }
        let mut state = OpState::new(Unregistered::SCHEMA, location);
        state.set(Unregistered::OP_NAME, Name::new(self.name));
        if properties.is_some() {
            state.set(Unregistered::OP_PROPERTIES, Attr::dictionary(properties));
        }
        state
    }

    /// Whether `op` is of this kind, and has no property but the step's own.
    fn describes(&self, ir: &Ir, op: Op) -> bool {
        let has_same_properties = match self.property {
            Some(property) => op.attribute(ir, property.name) == Some(property.value),
            None => !op.is_registered(ir) || op.stored_properties(ir).iter().all(Option::is_none),
        };
        op.name(ir) == self.name
            && op.operands(ir).len() == self.operands.len()
            && has_same_properties
    }
}
