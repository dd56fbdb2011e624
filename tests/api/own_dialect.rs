//! A small dialect with types, loops and exits of its own, most of which have no `Execute`.

mod control;

use control::{If, Next};
use hir_core::Context;
use hir_core::builders::{ConditionalOps, IntegerOps};
use hir_core::number::Assumptions;
use hir_core::prelude::*;
use hir_interpreter::{Datum, Execute, Frame, Lifetime, Outcome};

hir_core::define_type! { pub struct Whole = "own.int" { bits: i64 } }
hir_core::define_type! { pub struct Felt = "own.felt" {} }
hir_core::define_type! { pub struct Mute = "own.mute" {} }
hir_core::define_type! { pub struct Array = "own.array" { element: Type } }

impl IntegerTypeInterface for Whole {
    fn width(self) -> u32 {
        self.bits as u32
    }
}

impl ReferenceTypeInterface for Array {
    fn element(self) -> Type {
        self.element
    }
}

pub(crate) const MODULUS: u64 = 97;

impl ValueTypeInterface for Felt {
    type Value = u64;

    fn example(self, seed: u64) -> u64 {
        seed % MODULUS
    }
}

#[op(
    name = "own.const",
    traits(ConstantLike),
    format = "$value attr-dict `->` type($output)"
)]
struct Constant {
    value: Property<Attr>,
    output: OpResult,
}

const OPERATIONS: [(&str, IntOp); 14] = [
    ("add", IntOp::Add),
    ("sub", IntOp::Sub),
    ("mul", IntOp::Mul),
    ("and", IntOp::And),
    ("or", IntOp::Or),
    ("xor", IntOp::Xor),
    ("min", IntOp::Min(Sign::Signed)),
    ("max", IntOp::Max(Sign::Signed)),
    ("div", IntOp::Div(Sign::Signed)),
    ("minu", IntOp::Min(Sign::Unsigned)),
    ("rem", IntOp::Rem(Sign::Signed)),
    ("maxu", IntOp::Max(Sign::Unsigned)),
    ("divu", IntOp::Div(Sign::Unsigned)),
    ("remu", IntOp::Rem(Sign::Unsigned)),
];

#[op(
    name = "own.binary",
    traits(NoMemoryEffect),
    implements(ExpressionOpInterface),
    format = "$kind $left `,` $right attr-dict `:` type($left)"
)]
struct Binary {
    kind: Property<Name>,
    left: Operand,
    #[same_type(left)]
    right: Operand,
    #[same_type(left)]
    output: OpResult,
}

impl ExpressionOpInterface for Binary {
    fn expression(self, ir: &Ir) -> Expression {
        let found = OPERATIONS.iter().find(|(name, _)| self.kind(ir) == *name);
        Expression::Binary(
            found.unwrap().1,
            self.left(ir),
            self.right(ir),
            Assumptions::default(),
        )
    }
}

const PREDICATES: [Predicate; 10] = {
    use Predicate::*;
    [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge]
};

#[op(
    name = "own.compare",
    traits(Pure),
    implements(ExpressionOpInterface),
    format = "$kind $left `,` $right attr-dict `:` type($left) `->` type($output)"
)]
struct Compare {
    kind: Property<Name>,
    left: Operand,
    #[same_type(left)]
    right: Operand,
    output: OpResult,
}

impl ExpressionOpInterface for Compare {
    fn expression(self, ir: &Ir) -> Expression {
        let found = PREDICATES
            .iter()
            .find(|known| self.kind(ir) == known.keyword());
        Expression::Compare(*found.unwrap(), self.left(ir), self.right(ir))
    }
}

#[op(
    name = "own.select",
    traits(Pure),
    implements(ExpressionOpInterface),
    format = "$condition `,` $first `,` $second attr-dict `:` type($condition) `,` type($first)"
)]
struct Select {
    condition: Operand,
    first: Operand,
    #[same_type(first)]
    second: Operand,
    #[same_type(first)]
    output: OpResult,
}

impl ExpressionOpInterface for Select {
    fn expression(self, ir: &Ir) -> Expression {
        Expression::Select(self.condition(ir), self.first(ir), self.second(ir))
    }
}

#[op(name = "own.cast", traits(Pure), implements(ExpressionOpInterface))]
struct Cast {
    is_signed: Property<bool>,
    input: Operand,
    output: OpResult,
}

impl ExpressionOpInterface for Cast {
    fn expression(self, ir: &Ir) -> Expression {
        let sign = if self.is_signed(ir) {
            Sign::Signed
        } else {
            Sign::Unsigned
        };
        Expression::Cast(self.input(ir), sign, Assumptions::default())
    }
}

#[op(
    name = "own.square",
    traits(Pure),
    implements(Execute),
    format = "$input attr-dict `:` type($input)"
)]
struct Square {
    input: Operand,
    #[same_type(input)]
    output: OpResult,
}

impl Execute for Square {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let input: u64 = *frame.own(self.input(ir))?;
        frame.set(self.output(ir), Datum::own(input * input % MODULUS))
    }
}

#[op(
    name = "own.local",
    implements(Execute),
    format = "$length attr-dict `:` type($array)"
)]
struct Local {
    length: Property<i64>,
    #[allocates]
    array: OpResult,
}

impl Execute for Local {
    fn execute(self, ir: &Ir, frame: &mut Frame<'_, '_>) -> Outcome {
        let ty = self.array(ir).ty(ir);
        let array = frame
            .machine()
            .allocate(ty, &[self.length(ir)], Lifetime::Stack)?;
        frame.set(self.array(ir), array)
    }
}

#[op(
    name = "own.load",
    implements(MemoryAccessOpInterface),
    format = "$array `,` $index attr-dict `:` `(` type($array) `,` type($index) `)` `->` type($output)"
)]
struct Load {
    #[reads]
    array: Operand,
    index: Operand,
    output: OpResult,
}

#[op(
    name = "own.store",
    implements(MemoryAccessOpInterface),
    format = "$array `,` $index `,` $value attr-dict `:` type($array) `,` type($index) `,` type($value)"
)]
struct Store {
    #[writes]
    array: Operand,
    index: Operand,
    value: Operand,
}

macro_rules! accesses {
    ($($name:ident),*) => {$(
        impl MemoryAccessOpInterface for $name {
            fn access(self, ir: &Ir) -> Access<'_> {
                let operands = self.operands(ir);
                Access { memref: self.array(ir), map: None, stored: operands.get(2), operands: operands.slice(1..2) }
            }

            fn build_load(self, builder: &mut Builder<'_>) -> Value {
                let array = self.array(builder);
                Load::build(builder, array, self.index(builder), array.ty(builder).element()).output(builder)
            }

            fn build_store(self, builder: &mut Builder<'_>, value: Value) {
                Store::build(builder, self.array(builder), self.index(builder), value);
            }
        }
    )*};
}

accesses!(Load, Store);

fn provide_builders(registry: &mut Registry) {
    let integers = IntegerOps {
        boolean: Whole { bits: 1 }.into(),
        constant: |builder, value| {
            Constant::build(builder, value.with_builtin_type(), value.ty().unwrap()).output(builder)
        },
        binary: |builder, op, left, right| {
            let (name, _) = OPERATIONS.iter().find(|(_, known)| *known == op).unwrap();
            Binary::build(builder, Name::new(name), left, right).output(builder)
        },
        compare: |builder, predicate, left, right| {
            let boolean = Whole { bits: 1 }.into();
            Compare::build(
                builder,
                Name::new(predicate.keyword()),
                left,
                right,
                boolean,
            )
            .output(builder)
        },
        select: |builder, condition, first, second| {
            Select::build(builder, condition, first, second).output(builder)
        },
        cast: |builder, value, ty, sign| {
            Cast::build(builder, sign == Sign::Signed, value, ty).output(builder)
        },
    };
    let conditional = ConditionalOps {
        schema: If::SCHEMA,
        open: |builder, condition, types| *If::build(builder, condition, types),
        close: |builder, values| _ = Next::build(builder, values),
    };
    registry.provide_for("own", |ty| Whole::of(ty).is_some(), integers);
    registry.provide_for("own", |ty| ty == Whole { bits: 1 }.into(), conditional);
}

/// Registers the ops and types, without any builder.
pub(crate) fn register_bare(registry: &mut Registry) {
    register_ops!(
        registry, Constant, Binary, Compare, Select, Cast, Square, Local, Load, Store
    );
    control::register(registry);
    for definition in [
        Whole::DEFINITION,
        Felt::DEFINITION,
        Mute::DEFINITION,
        Array::DEFINITION,
    ] {
        registry.add_type(definition);
    }
}

pub(crate) fn register(registry: &mut Registry) {
    register_bare(registry);
    provide_builders(registry);
}

/// Returns a context with nothing but `func` and this dialect.
pub(crate) fn context() -> Context {
    Context::new(&[hir_func::register, register])
}

/// Puts the aliases that the tests use before `text`.
pub(crate) fn with_aliases(text: &str) -> String {
    format!(
        "!int = !own.int<8> !bool = !own.int<1> !felt = !own.felt \
         !ints = !own.array<!int> !felts = !own.array<!felt> {text}"
    )
}
