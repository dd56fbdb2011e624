//! Lets passes build `lang` ops, for guards, split loops, overlap tests and lowered exits.

use hir_core::Arithmetic;
use hir_core::builders::{
    AddressOps, ConditionalOps, ContainerOps, CountedLoopOps, Extent, IntegerOps, PlaceholderOps,
    WhileLoopOps,
};
use hir_core::prelude::*;

use super::*;

pub(super) fn register(registry: &mut Registry) {
    register_value_builders(registry);
    register_control_builders(registry);
}

fn register_value_builders(registry: &mut Registry) {
    let integers = IntegerOps {
        boolean: Bool {}.into(),
        constant,
        binary,
        compare: |builder, predicate, lhs, rhs| {
            Compare::build(builder, predicate, lhs, rhs).output(builder)
        },
        select: |builder, condition, if_true, if_false| {
            Select::build(builder, condition, if_true, if_false).output(builder)
        },
        cast: |builder, input, ty, sign| {
            let cast = Cast::build(builder, input, ty);
            cast.set_signed(builder, sign == Sign::Signed);
            cast.output(builder)
        },
    };
    let placeholders = PlaceholderOps {
        build: |builder, ty| Undefined::build(builder, ty).output(builder),
    };
    let containers = ContainerOps {
        index: Integer {}.into(),
        length: |builder, array| Length::build(builder, array).output(builder),
        load: |builder, array, index| Load::build(builder, array, index).output(builder),
    };
    let addresses = AddressOps {
        is_measurable: |_, _| true,
        extent,
    };
    registry.provide_for("lang", OwnInteger::allows, integers);
    registry.provide_for(
        "lang",
        |ty| Felt::allows(ty) || Array::allows(ty),
        placeholders,
    );
    registry.provide_for("lang", Array::allows, containers);
    registry.provide_for("lang", Array::allows, addresses);
}

fn register_control_builders(registry: &mut Registry) {
    let close = |builder: &mut Builder<'_>, values: &[Value]| _ = Yield::build(builder, values);
    let conditionals = ConditionalOps {
        schema: If::SCHEMA,
        open: |builder, condition, types| *If::build(builder, condition, types),
        close,
    };
    let counted_loops = CountedLoopOps {
        schema: For::SCHEMA,
        open: |builder, start, bound, step, inits| *For::build(builder, start, bound, step, inits),
        close,
    };
    let while_loops = WhileLoopOps {
        schema: While::SCHEMA,
        open: |builder, inits, types| *While::build(builder, inits, types),
        test: |builder, condition, values| _ = Condition::build(builder, condition, values),
        close,
    };
    registry.provide_for("lang", Bool::allows, conditionals);
    registry.provide_for("lang", Integer::allows, counted_loops);
    registry.provide_for("lang", Bool::allows, while_loops);
}

/// Builds the addresses that an array covers. No element takes more than eight bytes.
fn extent(build: &mut Arithmetic<'_>, array: Value) -> Extent {
    let long = Type::from(Long {});
    let element_bits = array.ty(build).element().integer_width().unwrap_or(64);
    let element_bytes = Term::integer(long, element_bits.div_ceil(8).into());
    let start = Address::build(build.builder(), array).output(build);
    let length = Length::build(build.builder(), array).output(build);
    let length = build.cast(length, long, Sign::Unsigned);
    let bytes = build.binary(IntOp::Mul, length, element_bytes);
    Extent {
        start: start.into(),
        end: build.binary(IntOp::Add, start, bytes),
    }
}
