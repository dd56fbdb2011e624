//! How a dialect lets passes build its ops.
//!
//! A pass that needs a new op asks for a builder **by the type that the op works on**. So two
//! dialects can provide the same kind of builder in one context, and each gets its own ops back. A
//! dialect offers one with [`Registry::provide_for`]. A pass that finds none declines, and its remark
//! names the builder.
//!
//! | Builder | Found by the type of | Needed for |
//! |---|---|---|
//! | [`IntegerOps`] | the operands | guards, splitting, peeling, unrolling, folding |
//! | [`ConditionalOps`] | the condition | guards, unswitching, versioning |
//! | [`PlaceholderOps`] | the value | moving code from under a condition, lowering early exits |
//! | [`AddressOps`] | the reference | versioning |
//! | [`ContainerOps`] | the container | guarding or splitting a loop over elements |
//! | [`CountedLoopOps`] | the counter | splitting a loop over elements |
//! | [`WhileLoopOps`] | the condition | lowering early exits, splitting a loop that only an exit ends |

use std::any::Any;

use crate::number::{IntOp, Predicate, Sign};
use crate::schema::Schema;
use crate::{Arithmetic, Attr, Builder, IndexWidth, Ir, Op, Registry, Term, Type, Value};

/// Builds integer ops. `arith` provides this for the builtin types.
#[derive(Clone, Copy)]
pub struct IntegerOps {
    /// The type of what `compare` gives.
    pub boolean: Type,
    /// Builds a constant of the attribute's type. [`Attr::with_builtin_type`] gives what to store.
    pub constant: fn(&mut Builder<'_>, Attr) -> Value,
    /// Builds `left op right`. Passes ask for `Add`, `Sub`, `Mul`, `And`, `Or`, `Xor`, `Min`, `Max`,
    /// `Div` and `Rem`, and for others only where the dialect has used them.
    pub binary: fn(&mut Builder<'_>, IntOp, Value, Value) -> Value,
    /// Builds `left predicate right`.
    pub compare: fn(&mut Builder<'_>, Predicate, Value, Value) -> Value,
    /// Builds `condition ? first : second`, for values of any type.
    pub select: fn(&mut Builder<'_>, Value, Value, Value) -> Value,
    /// Truncates or extends to another of the types that these ops are provided for.
    pub cast: fn(&mut Builder<'_>, Value, Type, Sign) -> Value,
}

/// Builds conditionals. `scf` provides this for `i1`.
#[derive(Clone, Copy)]
pub struct ConditionalOps {
    /// The kind of op that `open` builds.
    pub schema: &'static Schema,
    /// Builds an op with results of the given types, whose first region runs if the condition holds
    /// and whose second runs otherwise. Each region has an empty block, or no block yet.
    pub open: fn(&mut Builder<'_>, Value, &[Type]) -> Op,
    /// Ends a block of such an op with the values that become the op's results.
    pub close: fn(&mut Builder<'_>, &[Value]),
}

/// Builds a value that no run will look at, such as the result of a branch that is not taken.
/// Integers need none, since zero will do. `arith` provides this for floats and
/// vectors, and `tensor` for tensors.
#[derive(Clone, Copy)]
pub struct PlaceholderOps {
    /// Builds any value of the type, without side effects. It may be poison.
    pub build: fn(&mut Builder<'_>, Type) -> Value,
}

/// The addresses that a reference can reach.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The address of the first byte.
    pub start: Term,
    /// The address after the last byte.
    pub end: Term,
}

/// Builds the addresses of a reference at run time. `memref` provides this.
#[derive(Clone, Copy)]
pub struct AddressOps {
    /// Whether `extent` works for references of this type.
    pub is_measurable: fn(Type, IndexWidth) -> bool,
    /// Builds the extent of a reference, in one integer type for all references of the dialect.
    pub extent: fn(&mut Arithmetic<'_>, Value) -> Extent,
}

/// Builds accesses to a container of one dimension, whose elements a loop goes through.
#[derive(Clone, Copy)]
pub struct ContainerOps {
    /// The integer type of a length and of an index.
    pub index: Type,
    /// Builds the number of elements, which is not negative.
    pub length: fn(&mut Builder<'_>, Value) -> Value,
    /// Builds a load of the container's element at an index.
    pub load: fn(&mut Builder<'_>, Value, Value) -> Value,
}

/// Builds a loop that counts up. `scf` provides this for the builtin integers.
#[derive(Clone, Copy)]
pub struct CountedLoopOps {
    /// The kind of op that `open` builds.
    pub schema: &'static Schema,
    /// Builds a loop from a start, a signed and exclusive bound, a step, and the initial values of
    /// what it carries. Its body has a block with the arguments, and no terminator yet.
    pub open: fn(&mut Builder<'_>, Value, Value, Value, &[Value]) -> Op,
    /// Ends the body with the values for the next iteration.
    pub close: fn(&mut Builder<'_>, &[Value]),
}

/// Builds a loop of two regions, like `scf.while`: the first ends with a test, and passes values
/// either to the second or to the results. `scf` provides this for `i1`.
#[derive(Clone, Copy)]
pub struct WhileLoopOps {
    /// The kind of op that `open` builds.
    pub schema: &'static Schema,
    /// Builds a loop from the initial values of what it carries, and the types of its results. The
    /// first region has a block that takes the former, and the second one that takes the latter.
    pub open: fn(&mut Builder<'_>, &[Value], &[Type]) -> Op,
    /// Ends the first region. The loop goes on while the condition holds.
    pub test: fn(&mut Builder<'_>, Value, &[Value]),
    /// Ends the second region with the values for the next iteration.
    pub close: fn(&mut Builder<'_>, &[Value]),
}

struct Provided<Ops> {
    dialect: &'static str,
    accepts: fn(Type) -> bool,
    ops: Ops,
}

/// The builders of one kind, in the order in which they were registered.
struct Providers<Ops>(Vec<Provided<Ops>>);

impl<Ops> Default for Providers<Ops> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Registry {
    /// Offers one of the [builders](crate::builders) of `dialect`, for the types that `accepts`
    /// allows. It replaces any earlier builder of that kind and that dialect.
    pub fn provide_for<Ops: Any + Copy + Send + Sync>(
        &mut self,
        dialect: &'static str,
        accepts: fn(Type) -> bool,
        ops: Ops,
    ) {
        let providers = &mut self.service_mut::<Providers<Ops>>().0;
        let provided = Provided {
            dialect,
            accepts,
            ops,
        };
        match providers.iter_mut().find(|known| known.dialect == dialect) {
            Some(known) => *known = provided,
            None => providers.push(provided),
        }
    }

    /// Returns a builder for `ty`. If several dialects have one, that of `preferred` is chosen, or
    /// else the first that was registered.
    pub fn builder<Ops: Any + Copy>(&self, ty: Type, preferred: Option<&str>) -> Option<Ops> {
        let mut found = None;
        for provided in self.provided::<Ops>() {
            if (provided.accepts)(ty) && (found.is_none() || Some(provided.dialect) == preferred) {
                found = Some(provided.ops);
            }
        }
        found
    }

    /// Returns the first dialect that has a builder of this kind for `ty`.
    pub fn provider<Ops: Any>(&self, ty: Type) -> Option<&'static str> {
        let mut providers = self.provided::<Ops>().iter();
        Some(providers.find(|provided| (provided.accepts)(ty))?.dialect)
    }

    /// Returns every builder of this kind, each after its dialect.
    pub fn builders<Ops: Any + Copy>(&self) -> impl Iterator<Item = (&'static str, Ops)> {
        self.provided::<Ops>()
            .iter()
            .map(|provided| (provided.dialect, provided.ops))
    }

    fn provided<Ops: Any>(&self) -> &[Provided<Ops>] {
        self.service::<Providers<Ops>>()
            .map_or(&[], |providers| &providers.0)
    }
}

impl Op {
    /// Returns a [builder](crate::builders) for `ty`, of this op's own dialect if that has one.
    pub fn builder_for<Ops: Any + Copy>(self, ir: &Ir, ty: Type) -> Option<Ops> {
        ir.context().builder(ty, Some(self.schema(ir).dialect()))
    }
}
